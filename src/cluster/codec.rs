//! Plans with the operators of tensorcol and of Ballista, to bytes and back.

use std::path::Path;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use ballista_core::serde::BallistaPhysicalExtensionCodec;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::AggregateUDF;
use datafusion::logical_expr::{ColumnarValue, ScalarUDF};
use datafusion::physical_expr::expressions::Literal;
use datafusion::physical_expr::scalar_subquery::ScalarSubqueryExpr;
use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};
use datafusion_proto::bytes::{
    physical_plan_from_bytes_with_extension_codec, physical_plan_to_bytes_with_proto_converter,
};
use datafusion_proto::physical_plan::to_proto::serialize_physical_expr_with_converter;
use datafusion_proto::physical_plan::{
    PhysicalExtensionCodec, PhysicalPlanDecodeContext, PhysicalPlanNodeExt, PhysicalProtoConverterExtension,
};
use datafusion_proto::protobuf::{PhysicalExprNode, PhysicalPlanNode};
use prost::Message;

use super::exchange::Input;
use super::share::Share;
use super::step::Step;
use super::task::Task;
use crate::sql::codec::{Codec, Coding};
use crate::sql::exec::operator::Plan;

pub(super) fn encode(plan: &Plan) -> Result<Vec<u8>> {
    let bytes = physical_plan_to_bytes_with_proto_converter(plan.clone(), &ClusterCodec::default(), &SelfContained)?;
    check_depth(&bytes)?;
    Ok(bytes.into())
}

pub(super) fn decode(bytes: &[u8], context: &TaskContext) -> Result<Plan> {
    physical_plan_from_bytes_with_extension_codec(bytes, context, &ClusterCodec::default())
}

/// Refuses what the other end could not read, since Protocol Buffers nest only 100 deep.
fn check_depth(bytes: &[u8]) -> crate::Result<()> {
    let advice = "store a part of it in a table or a file first";
    ensure!(
        PhysicalPlanNode::decode(bytes).is_ok(),
        Limit,
        "the query nests too deeply for a cluster, which takes about 40 functions and steps inside one another; {advice}"
    );
    Ok(())
}

#[derive(Debug)]
pub(super) struct ClusterCodec {
    ours: Codec,
    ballista: BallistaPhysicalExtensionCodec,
}

impl Default for ClusterCodec {
    fn default() -> Self {
        let stages = [Coding::of::<Task>(), Coding::of::<Input>(), Coding::of::<Share>(), Coding::of::<Step>()];
        Self { ours: Codec::with(stages), ballista: BallistaPhysicalExtensionCodec::default() }
    }
}

impl ClusterCodec {
    fn chosen(&self, is_ours: bool) -> &dyn PhysicalExtensionCodec {
        if is_ours { &self.ours } else { &self.ballista }
    }
}

impl PhysicalExtensionCodec for ClusterCodec {
    fn try_encode(
        &self,
        plan: Plan,
        buffer: &mut Vec<u8>,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        self.chosen(self.ours.coding(plan.name()).is_some()).try_encode(plan, buffer, converter)
    }

    fn try_decode(
        &self,
        buffer: &[u8],
        inputs: &[Plan],
        context: &TaskContext,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Plan> {
        // Ours are JSON, and none of Ballista's messages can begin as that does.
        self.chosen(buffer.starts_with(b"{")).try_decode(buffer, inputs, context, converter)
    }

    fn try_encode_udf(&self, function: &ScalarUDF, buffer: &mut Vec<u8>) -> Result<()> {
        self.ours.try_encode_udf(function, buffer)
    }

    fn try_encode_udaf(&self, function: &AggregateUDF, buffer: &mut Vec<u8>) -> Result<()> {
        self.ours.try_encode_udaf(function, buffer)
    }

    fn try_decode_udaf(&self, name: &str, buffer: &[u8]) -> Result<Arc<AggregateUDF>> {
        self.ours.try_decode_udaf(name, buffer)
    }

    fn try_decode_udf(&self, name: &str, buffer: &[u8]) -> Result<Arc<ScalarUDF>> {
        self.ours.try_decode_udf(name, buffer)
    }
}

/// Writes expressions so that they need nothing from the client: neither a subquery's result nor its folder.
struct SelfContained;

impl PhysicalProtoConverterExtension for SelfContained {
    fn execution_plan_to_proto(&self, plan: &Plan, codec: &dyn PhysicalExtensionCodec) -> Result<PhysicalPlanNode> {
        PhysicalPlanNode::try_from_physical_plan_with_converter(plan.clone(), codec, self)
    }

    fn physical_expr_to_proto(
        &self,
        expr: &Arc<dyn PhysicalExpr>,
        codec: &dyn PhysicalExtensionCodec,
    ) -> Result<PhysicalExprNode> {
        let settled = subquery_result(expr).or_else(|| with_absolute_tokenizer(expr));
        serialize_physical_expr_with_converter(settled.as_ref().unwrap_or(expr), codec, self)
    }

    fn proto_to_execution_plan(
        &self,
        node: &PhysicalPlanNode,
        context: &PhysicalPlanDecodeContext<'_>,
    ) -> Result<Plan> {
        self.default_proto_to_execution_plan(node, context)
    }

    fn proto_to_physical_expr(
        &self,
        node: &PhysicalExprNode,
        schema: &Schema,
        context: &PhysicalPlanDecodeContext<'_>,
    ) -> Result<Arc<dyn PhysicalExpr>> {
        self.default_proto_to_physical_expr(node, schema, context)
    }
}

fn subquery_result(expr: &Arc<dyn PhysicalExpr>) -> Option<Arc<dyn PhysicalExpr>> {
    let subquery = expr.downcast_ref::<ScalarSubqueryExpr>()?;
    match subquery.evaluate(&RecordBatch::new_empty(Schema::empty().into())).ok()? {
        ColumnarValue::Scalar(result) => Some(Arc::new(Literal::new(result))),
        ColumnarValue::Array(_) => None,
    }
}

fn with_absolute_tokenizer(expr: &Arc<dyn PhysicalExpr>) -> Option<Arc<dyn PhysicalExpr>> {
    let call = expr.downcast_ref::<ScalarFunctionExpr>().filter(|call| call.name() == "tensor_tokenize")?;
    let mut arguments = call.args().to_vec();
    let given = arguments.get(1)?.downcast_ref::<Literal>()?.value().try_as_str()??;
    let found = Path::new(given).canonicalize().ok()?;
    arguments[1] = Arc::new(Literal::new(ScalarValue::from(found.to_str()?)));
    expr.clone().with_new_children(arguments).ok()
}
