//! One row as nested values.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{DataType, Field, Fields};

use super::selection::{members, steps};
use crate::{DType, Element, Result, TensorArray};

/// What a key leads to.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "most values are the large one")]
pub enum Value {
    /// A null row, group or plain value.
    Null,
    /// A boolean of rank 0.
    Bool(bool),
    /// A signed integer of rank 0.
    Int(i64),
    /// An unsigned integer of rank 0.
    UInt(u64),
    /// A float of rank 0.
    Float(f64),
    /// A string of rank 0, such as the name of a label.
    Text(String),
    /// Bytes of rank 0.
    Bytes(Vec<u8>),
    /// A tensor with at least one axis, as a column of one row.
    Tensor(TensorArray),
    /// A value that is no tensor, such as a timestamp, as an array of one row.
    Other(ArrayRef),
    /// A group of columns in one row.
    Record(Record),
    /// The rows of a view that no integer has narrowed to one.
    Rows(RecordBatch),
}

/// Named values in the order of their columns. Structs, and names with a `/` in them, become nested records.
#[derive(Clone, Debug, Default)]
pub struct Record(Vec<(String, Value)>);

impl Record {
    /// The value at a path such as `a/b`.
    pub fn get(&self, path: &str) -> Option<&Value> {
        let steps = steps(path);
        let (last, groups) = steps.split_last()?;
        let inner = groups.iter().try_fold(self, |record, step| match record.entry(step)? {
            Value::Record(inner) => Some(inner),
            _ => None,
        });
        inner?.entry(last)
    }

    /// Each name with its value.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    fn entry(&self, name: &str) -> Option<&Value> {
        self.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }

    /// The first row of `arrays`.
    pub(super) fn read(fields: &Fields, arrays: &[ArrayRef]) -> Result<Self> {
        let mut record = Self::default();
        for (field, array) in fields.iter().zip(arrays) {
            let inserted = Value::read(field, array).and_then(|value| record.insert(&steps(field.name()), value));
            inserted.map_err(|error| error.in_column(field.name()))?;
        }
        Ok(record)
    }

    fn insert(&mut self, path: &[&str], value: Value) -> Result<()> {
        let (name, rest) = (path[0], &path[1..]);
        match (self.0.iter_mut().find(|entry| entry.0 == name), value) {
            (None, value) => {
                let nest = |value, step: &&str| Value::Record(Self(vec![(step.to_string(), value)]));
                self.0.push((name.into(), rest.iter().rev().fold(value, nest)));
                Ok(())
            }
            (Some((_, Value::Record(group))), value) if !rest.is_empty() => group.insert(rest, value),
            (Some((_, Value::Record(group))), Value::Record(more)) => {
                more.0.into_iter().try_for_each(|(name, value)| group.insert(&[&name], value))
            }
            _ => bail!(Value, "another column is also named {name:?}, so one record cannot hold both"),
        }
    }
}

impl Value {
    /// The first row of `array`.
    pub(super) fn read(field: &Field, array: &ArrayRef) -> Result<Self> {
        if array.logical_nulls().is_some_and(|nulls| nulls.is_null(0)) {
            return Ok(Self::Null);
        }
        if let Some(members) = members(field) {
            return Record::read(members, array.as_struct().columns()).map(Self::Record);
        }
        // A decimal would be rounded on its way into a tensor.
        if matches!(field.data_type(), DataType::Decimal128(..)) || crate::TensorType::from_field(field).is_err() {
            return Ok(Self::Other(array.clone()));
        }
        let tensor = TensorArray::try_new(field, array)?;
        match tensor.dtype() {
            _ if tensor.tensor_type().rank() > 0 => Ok(Self::Tensor(tensor)),
            DType::Bool => unwrap(&tensor, Self::Bool),
            DType::String => unwrap(&tensor, Self::Text),
            DType::Bytes => unwrap(&tensor, Self::Bytes),
            dtype if dtype.is_signed() => unwrap(&tensor, Self::Int),
            dtype if dtype.is_unsigned() => unwrap(&tensor, Self::UInt),
            _ => unwrap(&tensor, Self::Float),
        }
    }
}

fn unwrap<T: Element>(scalar: &TensorArray, variant: fn(T) -> Value) -> Result<Value> {
    Ok(scalar.astype(T::DTYPE)?.get(0, &[])?.map_or(Value::Null, variant))
}
