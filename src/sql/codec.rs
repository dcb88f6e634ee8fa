//! Physical plans with our operators and functions, to bytes and back.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use arrow::ipc::convert::IpcSchemaEncoder;
use arrow::ipc::writer::DictionaryTracker;
use datafusion::common::{internal_datafusion_err, internal_err};
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::AggregateUDF;
use datafusion::logical_expr::ScalarUDF;
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use serde::{Deserialize, Serialize};

use super::exec::contenders::Contenders;
use super::exec::frames::Frames;
use super::exec::in_order::InOrder;
use super::exec::name_rows::NameRows;
use super::exec::nearest::{Rank, Search};
use super::exec::operator::{Operator, Plan, Stage};
use super::exec::pack::Pack;
use super::exec::pairs::Pairs;
use super::exec::per_batch::PerBatch;
use super::exec::portions::Portions;
use super::exec::scan::Scan;
use super::exec::shuffle::{Arrange, Scatter, ShuffleInside};
use super::exec::windows::ByPartitions;
use super::exec::write::Write;
use super::guard::inherited::Touch;
use super::udf::aggregate::TensorAggregate;
use super::udf::convert::Convert;
use super::udf::keys::Key;
use super::udf::scalar::{THEN, TensorFunction};
use super::udf::to_form::ToForm;
use crate::functions::{self, FunctionSpec};
use crate::types::field::Form;

/// The codec that datafusion-proto needs for plans of a tensorcol session. Both ends must run the same release.
pub fn codec() -> Arc<dyn PhysicalExtensionCodec> {
    codec_with(&[])
}

/// Like [`codec`], for plans that call functions which were added with [`register`](super::register).
pub fn codec_with(functions: &[&'static FunctionSpec]) -> Arc<dyn PhysicalExtensionCodec> {
    Arc::new(Codec { functions: functions.to_vec(), ..Codec::with([]) })
}

#[derive(Debug)]
pub(crate) struct Codec {
    codings: Vec<Coding>,
    functions: Vec<&'static FunctionSpec>,
}

#[derive(Serialize, Deserialize)]
struct Envelope {
    release: String,
    operator: String,
    stage: serde_json::Value,
    schema: Vec<u8>,
}

pub(crate) const RELEASE: &str = env!("CARGO_PKG_VERSION");

pub(crate) fn garbled(error: serde_json::Error) -> datafusion::error::DataFusionError {
    internal_datafusion_err!("cannot pass a tensorcol plan on: {error}")
}

/// How the operator of one stage travels.
#[derive(Debug)]
pub(crate) struct Coding {
    name: &'static str,
    encode: fn(&Plan) -> Option<serde_json::Result<serde_json::Value>>,
    decode: fn(serde_json::Value, SchemaRef, Vec<Plan>) -> serde_json::Result<Plan>,
}

impl Coding {
    fn of_scan() -> Self {
        Self {
            name: "DataSourceExec",
            encode: |plan| Scan::of(plan).map(serde_json::to_value),
            decode: |scan, schema, _| Ok(serde_json::from_value::<Scan>(scan)?.plan(schema)),
        }
    }

    pub(crate) fn of<S: Stage>() -> Self {
        Self {
            name: S::NAME,
            encode: |plan| plan.downcast_ref::<Operator<S>>().map(|operator| serde_json::to_value(&operator.stage)),
            decode: |stage, schema, inputs| Ok(Operator::<S>::plan(serde_json::from_value(stage)?, schema, inputs)),
        }
    }
}

impl Codec {
    /// For the operators of a session, and `more`.
    pub(crate) fn with(more: impl IntoIterator<Item = Coding>) -> Self {
        let own = [
            Coding::of_scan(),
            Coding::of::<NameRows>(),
            Coding::of::<InOrder>(),
            Coding::of::<PerBatch>(),
            Coding::of::<Write>(),
            Coding::of::<Scatter>(),
            Coding::of::<Arrange>(),
            Coding::of::<ShuffleInside>(),
            Coding::of::<Pack>(),
            Coding::of::<Search>(),
            Coding::of::<Rank>(),
            Coding::of::<Pairs>(),
            Coding::of::<Contenders>(),
            Coding::of::<Frames>(),
            Coding::of::<Portions>(),
            Coding::of::<ByPartitions>(),
        ];
        Self { codings: own.into_iter().chain(more).collect(), functions: Vec::new() }
    }

    pub(crate) fn coding(&self, operator: &str) -> Option<&Coding> {
        self.codings.iter().find(|coding| coding.name == operator)
    }
}

impl PhysicalExtensionCodec for Codec {
    fn try_encode(&self, plan: Plan, buffer: &mut Vec<u8>, _: &dyn PhysicalProtoConverterExtension) -> Result<()> {
        let Some(stage) = self.coding(plan.name()).and_then(|coding| (coding.encode)(&plan)) else {
            return internal_err!("{} is no operator of tensorcol", plan.name());
        };
        let schema = IpcSchemaEncoder::new()
            .with_dictionary_tracker(&mut DictionaryTracker::new(false))
            .schema_to_fb(&plan.schema())
            .finished_data()
            .to_vec();
        let envelope =
            Envelope { release: RELEASE.into(), operator: plan.name().into(), stage: stage.map_err(garbled)?, schema };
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
        let Some(coding) = self.coding(&operator) else {
            return internal_err!("{operator} is no operator of tensorcol");
        };
        (coding.decode)(stage, arrow::ipc::convert::fb_to_schema(schema).into(), inputs.to_vec()).map_err(garbled)
    }

    fn try_encode_udf(&self, function: &ScalarUDF, buffer: &mut Vec<u8>) -> Result<()> {
        let settled = function.inner().downcast_ref::<TensorFunction>().and_then(|ours| ours.bare.as_ref());
        settled.map_or(Ok(()), |bare| serde_json::to_writer(buffer, bare).map_err(garbled))
    }

    fn try_encode_udaf(&self, function: &AggregateUDF, buffer: &mut Vec<u8>) -> Result<()> {
        let ours = function.inner().downcast_ref::<TensorAggregate>();
        ours.map_or(Ok(()), |ours| serde_json::to_writer(buffer, &ours.constants).map_err(garbled))
    }

    fn try_decode_udaf(&self, name: &str, buffer: &[u8]) -> Result<Arc<AggregateUDF>> {
        let spec = functions::find(name).ok_or_else(|| error!(Value, "there is no aggregate {name}"))?;
        Ok(TensorAggregate::udaf(spec, serde_json::from_slice(buffer).map_err(garbled)?))
    }

    fn try_decode_udf(&self, name: &str, buffer: &[u8]) -> Result<Arc<ScalarUDF>> {
        // These are in no registry, from where errors would suggest them to users.
        let internal =
            [ToForm::udf(Form::Tagged), ToForm::udf(Form::Standard), Convert::udf(false), Convert::udf(true)];
        let mut internal = internal.into_iter().chain(Touch::ALL.map(Touch::udf)).chain(Key::ALL.map(Key::udf));
        if let Some(found) = internal.find(|udf| udf.name() == name) {
            return Ok(found.into());
        }
        let find = |name: &str| {
            let mut known = self.functions.iter().copied().chain(functions::all()).chain([functions::DECODE_RESIZED]);
            let spec = known.find(|spec| spec.name() == name);
            spec.ok_or_else(|| error!(Value, "the plan calls {name}, which this process does not have"))
        };
        let specs = name.split(THEN).map(find).collect::<crate::Result<Vec<_>>>()?;
        let bare = (!buffer.is_empty()).then(|| serde_json::from_slice(buffer)).transpose().map_err(garbled)?;
        let function = specs[1..].iter().fold(TensorFunction::new(specs[0], bare), |chain, next| chain.then(next));
        Ok(Arc::new(function.into()))
    }
}
