//! A hash of a row's values that does not depend on how they are stored. docs/shuffling.md specifies it.

use std::hash::Hasher;

use arrow::array::{Array, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Float64Type, Int64Type, TimeUnit, UInt64Type};
use twox_hash::XxHash64;

use crate::compute::hash_rows;
use crate::error::named;
use crate::types::field::is_declared;
use crate::types::tag::list_child;
use crate::{Result, TensorArray};

/// The byte that is hashed before a value.
#[derive(Clone, Copy)]
enum Kind {
    Null = 0,
    Integer = 1,
    Float = 2,
    Text = 3,
    Tensor = 4,
    Struct = 5,
}

/// A seeded hash of each row of `columns`, for a random order or a split that stays put as rows are added.
///
/// It is frozen, and depends on values alone: not on the width of numbers, the encoding of text or the unit of times.
/// A null has a key of its own.
///
/// ```
/// use tensorcol::arrow::array::{Array, Int8Array, UInt64Array};
/// use tensorcol::arrow::datatypes::Field;
/// use tensorcol::compute::shuffle_key;
///
/// let keys = |ids: &dyn Array| shuffle_key(7, &[(&Field::new("id", ids.data_type().clone(), true), ids)]);
/// assert_eq!(keys(&Int8Array::from(vec![1, 2]))?, keys(&UInt64Array::from(vec![1, 2]))?);
/// # Ok::<(), tensorcol::Error>(())
/// ```
pub fn shuffle_key(seed: u64, columns: &[(&Field, &dyn Array)]) -> Result<Vec<u64>> {
    named("shuffle_key", || {
        let Some(rows) = columns.iter().map(|column| column.1.len()).reduce(|a, b| if a == 1 { b } else { a }) else {
            bail!(Value, "expected at least one column")
        };
        let mut keys = vec![seed; rows];
        for &(field, array) in columns {
            ensure!(array.len() == rows || array.len() == 1, Shape, "the columns have {rows} and {} rows", array.len());
            absorb_column(&mut keys, field, array)?;
        }
        Ok(keys)
    })
}

/// Refuses a column that [`shuffle_key`] would refuse for its type.
pub(crate) fn check_hashable(field: &Field) -> Result<()> {
    match field.data_type() {
        lists if is_declared(field) || list_child(lists).is_some() => crate::TensorType::from_field(field).map(drop),
        DataType::Dictionary(_, values) => check_hashable(&Field::new("", DataType::clone(values), true)),
        DataType::RunEndEncoded(_, values) => check_hashable(values),
        DataType::Struct(members) => members.iter().try_for_each(|member| check_hashable(member)),
        plain if plain.is_string() || plain.is_binary() || plain.is_numeric() => Ok(()),
        other => integer_factor(other).map(drop).ok_or_else(|| unhashable(other)),
    }
}

fn unhashable(data_type: &DataType) -> crate::Error {
    error!(Type, "cannot hash values of type {data_type}; cast them to text")
}

fn chain(key: u64, kind: Kind, value: &[u8]) -> u64 {
    let mut hasher = XxHash64::with_seed(key);
    hasher.write(&[kind as u8]);
    hasher.write(value);
    hasher.finish()
}

/// Hashes the value of each row into its key. An array of one row stands for every row.
fn absorb_values<V: AsRef<[u8]>>(keys: &mut [u64], array: &dyn Array, kind: Kind, value: impl Fn(usize) -> V) {
    let nulls = array.logical_nulls();
    for (key, row) in keys.iter_mut().zip((0..array.len()).cycle()) {
        let is_null = nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
        *key = if is_null { chain(*key, Kind::Null, &[]) } else { chain(*key, kind, value(row).as_ref()) };
    }
}

fn absorb_column(keys: &mut [u64], field: &Field, array: &dyn Array) -> Result<()> {
    let data_type = array.data_type();
    match data_type {
        _ if is_declared(field) || list_child(data_type).is_some() => {
            let hashes = hash_rows(&TensorArray::try_new(field, array)?, 0)?;
            absorb_values(keys, array, Kind::Tensor, |row| hashes[row].to_le_bytes());
        }
        DataType::Dictionary(_, values) => absorb_as(keys, array, values)?,
        DataType::RunEndEncoded(_, values) => absorb_as(keys, array, values.data_type())?,
        DataType::Struct(_) => {
            let (fields, members) = array.as_struct().flatten();
            let mut hashes = vec![0; array.len()];
            fields.iter().zip(members).try_for_each(|(field, member)| absorb_column(&mut hashes, field, &member))?;
            absorb_values(keys, array, Kind::Struct, |row| hashes[row].to_le_bytes());
        }
        DataType::UInt64 => {
            let values = array.as_primitive::<UInt64Type>();
            absorb_values(keys, array, Kind::Integer, |row| i128::from(values.value(row)).to_le_bytes());
        }
        DataType::LargeBinary => {
            let values = array.as_binary::<i64>();
            absorb_values(keys, array, Kind::Text, |row| values.value(row));
        }
        DataType::Binary | DataType::BinaryView | DataType::FixedSizeBinary(_) | DataType::LargeUtf8 => {
            absorb_as(keys, array, &DataType::LargeBinary)?
        }
        _ if data_type.is_string() || data_type.is_decimal() => absorb_as(keys, array, &DataType::LargeUtf8)?,
        _ if data_type.is_floating() => {
            let values = cast(array, &DataType::Float64)?;
            let values = values.as_primitive::<Float64Type>();
            absorb_values(keys, array, Kind::Float, |row| float_bits(values.value(row)).to_le_bytes());
        }
        _ => {
            let factor = integer_factor(data_type).ok_or_else(|| unhashable(data_type))?;
            let values = cast(array, &DataType::Int64)?;
            let values = values.as_primitive::<Int64Type>();
            absorb_values(keys, array, Kind::Integer, |row| (i128::from(values.value(row)) * factor).to_le_bytes());
        }
    }
    Ok(())
}

fn absorb_as(keys: &mut [u64], array: &dyn Array, data_type: &DataType) -> Result<()> {
    absorb_column(keys, &Field::new("", data_type.clone(), true), &cast(array, data_type)?)
}

/// Both zeros are one value, and so are all NaNs.
fn float_bits(value: f64) -> u64 {
    if value.is_nan() { 0x7FF8 << 48 } else { (value + 0.0).to_bits() }
}

/// What one step of a type that counts is worth: 1, or its nanoseconds for a time.
fn integer_factor(data_type: &DataType) -> Option<i128> {
    let nanoseconds = |unit: &TimeUnit| match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    };
    match data_type {
        DataType::Date32 => Some(86_400 * nanoseconds(&TimeUnit::Second)),
        DataType::Date64 => Some(nanoseconds(&TimeUnit::Millisecond)),
        DataType::Timestamp(unit, _) | DataType::Time32(unit) | DataType::Time64(unit) | DataType::Duration(unit) => {
            Some(nanoseconds(unit))
        }
        DataType::Null | DataType::Boolean => Some(1),
        other => other.is_integer().then_some(1),
    }
}
