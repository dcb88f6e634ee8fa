//! The table function `packed`, which fills blocks of one length from list columns.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{TryStreamExt, future, stream};
use serde::{Deserialize, Serialize};

use super::operator::{Operator, Stage};
use crate::compute::shuffle::rows::batch_of;
use crate::compute::{Blocks, PackOptions, Packer};
use crate::options::Options;
use crate::types::field::Form;
use crate::{DType, TensorArray, TensorType, label_names, with_label_names};

pub(crate) const ADDED_COLUMNS: [&str; 2] = ["document_ids", "positions"];

/// Packs all columns of its input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pack {
    pub length: usize,
    pub options: String,
    /// Which of the packed and the added columns are wanted.
    pub projection: Vec<usize>,
}

impl Pack {
    fn packer(&self, input: &Schema) -> crate::Result<Packer> {
        let read = |field: &Arc<Field>| TensorType::from_field(field).map_err(|error| error.in_column(field.name()));
        let types = input.fields().iter().map(read).collect::<crate::Result<Vec<_>>>()?;
        let mut given = Options::parse(&self.options)?;
        let options = PackOptions::new(self.length)
            .with_overlong(given.value("overlong")?.unwrap_or_default())
            .with_remainder(given.value("remainder")?.unwrap_or_default())
            .with_strategy(given.value("strategy")?.unwrap_or_default())
            .with_whole(given.flag("whole")?)
            .with_padding(given.text("pad").map_or(Ok(Vec::new()), |text| padding(&text, &types))?);
        given.finish()?;
        Packer::try_new(&types.iter().collect::<Vec<_>>(), &options)
    }

    pub(crate) fn schema(&self, input: &Schema) -> crate::Result<SchemaRef> {
        let blocks = self.packer(input)?.finish()?;
        let names = input.fields().iter().map(|field| field.name().as_str()).chain(ADDED_COLUMNS);
        let fields = columns_of(&blocks).zip(names).map(|(column, name)| column.ty.field_in(Some(Form::Tagged), name));
        let mut fields: Vec<_> = fields.collect();
        for (field, source) in fields.iter_mut().zip(input.fields()) {
            if let Some(labels) = label_names(source)? {
                *field = with_label_names(field.clone(), &labels);
            }
        }
        Ok(Arc::new(Schema::new(fields).project(&self.projection)?))
    }

    fn batch(&self, blocks: &Blocks, schema: &SchemaRef) -> crate::Result<RecordBatch> {
        let all: Vec<_> = columns_of(blocks).collect();
        let columns = self.projection.iter().map(|&at| all[at].encode(Some(Form::Tagged)));
        batch_of(schema.clone(), columns.collect::<crate::Result<_>>()?, blocks.positions().len())
    }
}

fn columns_of(blocks: &Blocks) -> impl Iterator<Item = &TensorArray> {
    blocks.columns().iter().chain([blocks.document_ids(), blocks.positions()])
}

/// The value for each column that `pad=VALUE` or `pad=[VALUE, ...]` names.
fn padding(text: &str, types: &[TensorType]) -> crate::Result<Vec<TensorArray>> {
    let values = match serde_json::from_str::<Vec<serde_json::Value>>(text) {
        Ok(each) => each.iter().map(|value| value.as_str().map_or_else(|| value.to_string(), Into::into)).collect(),
        Err(_) => vec![text.to_string(); types.len()],
    };
    let (given, wanted) = (values.len(), types.len());
    ensure!(given == wanted, Value, "there are {given} values to pad with for {wanted} columns");
    let read = |(value, ty): (String, &TensorType)| match ty.dtype() {
        DType::String | DType::Bytes => Ok(TensorArray::scalar(value)),
        dtype => {
            // NaN and the infinities are text in JSON.
            let is_json = serde_json::from_str::<serde_json::Value>(&value).is_ok();
            let json = if is_json { value } else { serde_json::Value::from(value).to_string() };
            TensorArray::from_json(&json, Some(dtype)).map_err(|error| error.without_row().in_place("the option pad"))
        }
    };
    values.into_iter().zip(types).map(read).collect()
}

impl Stage for Pack {
    const NAME: &'static str = "PackExec";

    fn describe(&self) -> String {
        format!("length={}, options={:?}", self.length, self.options)
    }

    fn execute(operator: &Operator<Self>, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (stage, input) = (operator.stage.clone(), operator.inputs[0].execute(0, context)?);
        let (packer, schema) = (stage.packer(&input.schema())?, stage.schema(&input.schema())?);
        let blocks = stream::try_unfold(Some((input, packer)), |state| async move {
            let Some((mut input, mut packer)) = state else { return Result::<_>::Ok(None) };
            let Some(batch) = input.try_next().await? else { return Ok(Some((packer.finish()?, None))) };
            let columns = batch.schema_ref().fields().iter().zip(batch.columns());
            let columns = columns.map(|(field, array)| TensorArray::try_new(field, array));
            let columns = columns.collect::<crate::Result<Vec<_>>>()?;
            Ok(Some((packer.push(&columns.iter().collect::<Vec<_>>())?, Some((input, packer)))))
        });
        let output = schema.clone();
        let batches = blocks
            .try_filter(|blocks| future::ready(!blocks.positions().is_empty()))
            .and_then(move |blocks| future::ready(stage.batch(&blocks, &output).map_err(Into::into)));
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema, batches)))
    }
}
