//! Physical plans with our operators and functions, to bytes and back.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use arrow::ipc::convert::IpcSchemaEncoder;
use arrow::ipc::writer::DictionaryTracker;
use datafusion::common::{internal_datafusion_err, internal_err};
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::ScalarUDF;
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use serde::{Deserialize, Serialize};

use super::copy::Write;
use super::in_order::InOrder;
use super::operator::{Operator, Plan, Stage};
use super::packed::Pack;
use super::relay::Relay;
use super::scalar::TensorFunction;
use super::scan::Scan;
use super::shuffle::{Arrange, Scatter, ShuffleInside};
use crate::functions;

/// The codec that datafusion-proto needs for plans of a tensorcol session. Both ends must run the same release.
pub fn codec() -> Arc<dyn PhysicalExtensionCodec> {
    Arc::new(Codec)
}

#[derive(Debug)]
struct Codec;

#[derive(Serialize, Deserialize)]
struct Envelope {
    release: String,
    operator: String,
    stage: serde_json::Value,
    schema: Vec<u8>,
}

const RELEASE: &str = env!("CARGO_PKG_VERSION");

fn garbled(error: serde_json::Error) -> datafusion::error::DataFusionError {
    internal_datafusion_err!("cannot pass a tensorcol plan on: {error}")
}

macro_rules! operators {
    ($($stage:ty),+) => {
        fn stage_of(plan: &Plan) -> Result<serde_json::Value> {
            $(if let Some(operator) = plan.downcast_ref::<Operator<$stage>>() {
                return serde_json::to_value(&operator.stage).map_err(garbled);
            })+
            internal_err!("{} is no operator of tensorcol", plan.name())
        }

        fn operator_of(name: &str, stage: serde_json::Value, schema: SchemaRef, inputs: Vec<Plan>) -> Result<Plan> {
            match name {
                $(<$stage>::NAME => Ok(Operator::<$stage>::plan(serde_json::from_value(stage).map_err(garbled)?, schema, inputs)),)+
                other => internal_err!("{other} is no operator of tensorcol"),
            }
        }
    };
}

operators!(Scan, InOrder, Relay, Write, Scatter, Arrange, ShuffleInside, Pack);

impl PhysicalExtensionCodec for Codec {
    fn try_encode(&self, plan: Plan, buffer: &mut Vec<u8>, _: &dyn PhysicalProtoConverterExtension) -> Result<()> {
        let schema = IpcSchemaEncoder::new()
            .with_dictionary_tracker(&mut DictionaryTracker::new(false))
            .schema_to_fb(&plan.schema())
            .finished_data()
            .to_vec();
        let envelope =
            Envelope { release: RELEASE.into(), operator: plan.name().into(), stage: stage_of(&plan)?, schema };
        serde_json::to_writer(buffer, &envelope).map_err(garbled)
    }

    fn try_decode(
        &self,
        buffer: &[u8],
        inputs: &[Plan],
        _: &TaskContext,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Plan> {
        let Envelope { release, operator, stage, schema } = serde_json::from_slice(buffer).map_err(garbled)?;
        if release != RELEASE {
            return Err(error!(Format, "the plan is from tensorcol {release}, and this is {RELEASE}").into());
        }
        let schema = arrow::ipc::root_as_schema(&schema)
            .map_err(|error| internal_datafusion_err!("cannot read a plan's schema: {error}"))?;
        operator_of(&operator, stage, arrow::ipc::convert::fb_to_schema(schema).into(), inputs.to_vec())
    }

    fn try_encode_udf(&self, function: &ScalarUDF, buffer: &mut Vec<u8>) -> Result<()> {
        let settled = function.inner().downcast_ref::<TensorFunction>().and_then(|ours| ours.bare.as_ref());
        settled.map_or(Ok(()), |bare| serde_json::to_writer(buffer, bare).map_err(garbled))
    }

    fn try_decode_udf(&self, name: &str, buffer: &[u8]) -> Result<Arc<ScalarUDF>> {
        let spec =
            functions::find(name).ok_or_else(|| internal_datafusion_err!("{name} is no function of tensorcol"))?;
        Ok(TensorFunction::udf(
            spec,
            (!buffer.is_empty()).then(|| serde_json::from_slice(buffer)).transpose().map_err(garbled)?,
        ))
    }
}
