//! Columns as Hugging Face datasets stores them, with the features that name them.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StructArray, make_array};
use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef};
use serde_json::{Map, Value, json};

use crate::array::interop::forms::holds_tensors;
use crate::io::batches::conform::batch_of;
use crate::io::batches::retype::{retype, strict_cast};
use crate::io::batches::source::Sink;
use crate::io::producers::HUGGINGFACE_FOOTER;
use crate::types::field::{is_declared, item};
use crate::types::tag::list_child;
use crate::{DType, Layout, Result, TensorArray, TensorType, compute, label_names};

words! {
    /// Whose way of storing tensors an output follows.
    pub(super) enum Dialect {
        Standard = "standard",
        HuggingFace = "huggingface",
    }
}

/// A field as datasets wants it, and its feature, unless that is left for datasets to infer.
type Spelt = (Field, Option<Value>);

fn value_name(data_type: &DataType) -> Option<&'static str> {
    Some(match DType::from_arrow(data_type).ok().filter(|dtype| dtype.to_arrow() == *data_type)? {
        DType::Bytes => "binary",
        other => other.name(),
    })
}

/// `ArrayND` lets only its first size vary.
fn array_feature(ty: &TensorType) -> Option<Value> {
    let is_array = (2..=5).contains(&ty.rank()) && ty.layout() != Layout::Ragged && !ty.dims()[1..].contains(&None);
    let dtype = value_name(&ty.dtype().to_arrow()).filter(|_| is_array && !ty.dims().contains(&Some(0)))?;
    Some(json!({"shape": ty.dims(), "dtype": dtype, "_type": format!("Array{}D", ty.rank())}))
}

fn spell_tensor(field: &Field, labels: Option<&[String]>) -> Result<Spelt> {
    let (ty, name) = (TensorType::from_field(field)?, field.name());
    let lists =
        |levels: usize, dtype: DType| (0..levels).fold(dtype.to_arrow(), |inner, _| DataType::List(item(inner)));
    if ty.is_sparse() {
        let members = [("shape", DType::Int64), ("indices", DType::Int64), ("values", ty.dtype())];
        let members = members.map(|(name, dtype)| Field::new(name, lists(1, dtype), true));
        return spell(&Field::new_struct(name, members.to_vec(), true), &Value::Null, None);
    }
    if let Some(feature) = array_feature(&ty).filter(|_| labels.is_none()) {
        let extension = format!("datasets.features.features.Array{}DExtensionType", ty.rank());
        let about = json!([feature["shape"], feature["dtype"]]).to_string();
        let metadata = [("ARROW:extension:name".into(), extension), ("ARROW:extension:metadata".into(), about)];
        let field = Field::new(name, lists(ty.rank(), ty.dtype()), true).with_metadata(HashMap::from(metadata));
        return Ok((field, Some(feature)));
    }
    let keeps_sizes = ty.layout() != Layout::Variable && !ty.dims().contains(&Some(0));
    let storage = if keeps_sizes { ty.storage(None) } else { lists(ty.rank(), ty.dtype()) };
    spell(&Field::new(name, storage, true), &Value::Null, labels)
}

/// `inherited` is what the file that the column came from said of it.
fn spell(field: &Field, inherited: &Value, labels: Option<&[String]>) -> Result<Spelt> {
    let own_labels = label_names(field)?;
    let labels = own_labels.as_deref().or(labels);
    if is_declared(field) {
        return spell_tensor(field, labels);
    }
    let spelt = |data_type: DataType, feature: Option<Value>| Ok((Field::new(field.name(), data_type, true), feature));
    match (field.data_type(), labels) {
        (DataType::Struct(members), _) if is_media(members) => {
            // Audio and other media are stored in the same way.
            let feature = if inherited["_type"].is_string() { inherited.clone() } else { json!({"_type": "Image"}) };
            let members = [Field::new("bytes", DataType::Binary, true), Field::new("path", DataType::Utf8, true)];
            spelt(DataType::Struct(members.to_vec().into()), Some(feature))
        }
        (DataType::Struct(members), _) => {
            let (fields, features) = spell_all(members, inherited)?;
            let is_complete = features.len() == fields.len();
            spelt(DataType::Struct(fields), is_complete.then(|| features.into()))
        }
        (lists @ (DataType::List(child) | DataType::LargeList(child) | DataType::FixedSizeList(child, _)), _) => {
            let (child, feature) = spell(child, &inherited["feature"], labels)?;
            let child = Arc::new(child.with_name("item"));
            let (data_type, kind, length) = match lists {
                DataType::FixedSizeList(_, size) => (DataType::FixedSizeList(child, *size), "List", Some(*size)),
                DataType::LargeList(_) => (DataType::LargeList(child), "LargeList", None),
                _ => (DataType::List(child), "List", None),
            };
            let mut feature = feature.map(|feature| json!({"feature": feature, "_type": kind}));
            feature.iter_mut().zip(length).for_each(|(feature, length)| feature["length"] = length.into());
            spelt(data_type, feature)
        }
        (integers, Some(names)) if integers.is_integer() => {
            spelt(DataType::Int64, Some(json!({"names": names, "_type": "ClassLabel"})))
        }
        (other, _) => {
            let plain = match other {
                DataType::Utf8View => DataType::Utf8,
                DataType::BinaryView => DataType::Binary,
                _ => other.clone(),
            };
            let feature = value_name(&plain).map(|name| json!({"dtype": name, "_type": "Value"}));
            Ok((field.clone().with_data_type(plain).with_nullable(true), feature))
        }
    }
}

fn is_media(members: &Fields) -> bool {
    members.len() == 2 && ["bytes", "path"].iter().all(|name| members.find(name).is_some())
}

/// datasets fails on an image that has neither bytes nor a path.
fn null_where_empty(media: &StructArray) -> ArrayRef {
    let has_something = |row| media.is_valid(row) && media.columns().iter().any(|member| member.is_valid(row));
    let present = (0..media.len()).map(has_something).collect();
    Arc::new(StructArray::new(media.fields().clone(), media.columns().to_vec(), Some(present)))
}

fn spell_all(fields: &Fields, inherited: &Value) -> Result<(Fields, Map<String, Value>)> {
    let (mut spelt, mut features) = (Vec::new(), Map::new());
    for field in fields {
        let (field, feature) =
            spell(field, &inherited[field.name()], None).map_err(|error| error.in_column(field.name()))?;
        features.extend(feature.map(|feature| (field.name().clone(), feature)));
        spelt.push(field);
    }
    Ok((spelt.into(), features))
}

fn convert(array: &ArrayRef, from: &Field, to: &DataType) -> Result<ArrayRef> {
    let plain = |array: &ArrayRef, to: &DataType| retype(array, to, &|array, to| strict_cast(array, to));
    if is_declared(from) {
        let tensors = TensorArray::try_new(from, array)?;
        let as_lists = |tensors: &TensorArray, to| plain(&tensors.as_ragged(tensors.ty.rank())?.encode(None)?, to);
        let DataType::Struct(members) = to else {
            let keeps_sizes = std::iter::successors(Some(to), |lists| list_child(lists).map(|item| item.data_type()))
                .any(|level| matches!(level, DataType::FixedSizeList(..)));
            return if keeps_sizes { plain(&tensors.encode(None)?, to) } else { as_lists(&tensors, to) };
        };
        let parts = [compute::shape(&tensors)?, compute::stored_indices(&tensors)?, compute::stored_values(&tensors)?];
        let columns = parts.iter().zip(members).map(|(part, member)| as_lists(part, member.data_type()));
        return Ok(Arc::new(StructArray::try_new(
            members.clone(),
            columns.collect::<Result<_>>()?,
            tensors.nulls.clone(),
        )?));
    }
    let children = match (from.data_type(), to) {
        (_, DataType::Struct(members)) if is_media(members) && !holds_tensors(from) => {
            return Ok(null_where_empty(plain(array, to)?.as_struct()));
        }
        _ if !holds_tensors(from) => return plain(array, to),
        (DataType::Struct(ours), DataType::Struct(theirs)) => {
            let members = array.as_struct().columns().iter().zip(ours.iter().zip(theirs));
            members
                .map(|(member, (from, to))| Ok(convert(member, from, to.data_type())?.to_data()))
                .collect::<Result<_>>()?
        }
        (ours, theirs) => {
            let (from, to) =
                list_child(ours).zip(list_child(theirs)).ok_or_else(|| error!(Type, "datasets has no {ours}"))?;
            vec![convert(&make_array(array.to_data().child_data()[0].clone()), from, to.data_type())?.to_data()]
        }
    };
    Ok(make_array(array.to_data().into_builder().data_type(to.clone()).child_data(children).build()?))
}

struct Translating {
    sink: Box<dyn Sink>,
    schema: SchemaRef,
}

/// A sink for the standard columns of `schema`, around the one that `create` makes for those of datasets.
pub(super) fn for_huggingface(
    schema: &Schema,
    create: impl FnOnce(SchemaRef) -> Result<Box<dyn Sink>>,
) -> Result<Box<dyn Sink>> {
    let inherited = schema.metadata().get(HUGGINGFACE_FOOTER).and_then(|text| serde_json::from_str::<Value>(text).ok());
    let (fields, features) = spell_all(schema.fields(), &inherited.unwrap_or_default()["info"]["features"])?;
    let footer = [(HUGGINGFACE_FOOTER.into(), json!({"info": {"features": features}}).to_string())];
    let schema = Arc::new(Schema::new_with_metadata(fields, footer.into()));
    Ok(Box::new(Translating { sink: create(schema.clone())?, schema }))
}

impl Sink for Translating {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let columns = batch.columns().iter().zip(batch.schema_ref().fields().iter().zip(self.schema.fields()));
        let columns = columns.map(|(array, (from, to))| {
            convert(array, from, to.data_type()).map_err(|error| error.in_column(from.name()))
        });
        self.sink.write(&batch_of(&self.schema, columns.collect::<Result<_>>()?, batch.num_rows())?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.sink.finish()
    }
}
