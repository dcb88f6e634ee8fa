//! Copies chosen rows of Arrow arrays of any type, once each.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, FixedSizeListArray, MutableArrayData, RecordBatch, RecordBatchOptions, make_array,
};
use arrow::datatypes::{DataType, SchemaRef};

use crate::array::values::element::{Number, dispatch};
use crate::array::values::gather::append_scattered;
use crate::types::tag::list_child;
use crate::{DType, Result};

fn contains(data_type: &DataType, wanted: fn(&DataType) -> bool) -> bool {
    wanted(data_type)
        || match data_type {
            DataType::Struct(members) => members.iter().any(|member| contains(member.data_type(), wanted)),
            DataType::Map(entries, _) => contains(entries.data_type(), wanted),
            other => list_child(other).is_some_and(|item| contains(item.data_type(), wanted)),
        }
}

/// `interleave` loses the row count of zero-size lists, and makes an index per item for lists of anything but numbers.
fn defeats_interleave(data_type: &DataType) -> bool {
    matches!(data_type, DataType::FixedSizeList(_, 0))
        || list_child(data_type).is_some_and(|item| !item.data_type().is_primitive())
}

/// Rows of fixed-size lists of numbers, unless there are nulls. Unlike `interleave`, it fetches rows ahead.
fn gather_fixed(arrays: &[&dyn Array], picks: &[(usize, usize)]) -> Option<ArrayRef> {
    fn values<T: Number>(arrays: &[&dyn Array], picks: &[(usize, usize)], size: usize) -> Option<ArrayRef> {
        let sources = arrays.iter().map(|array| {
            let lists = array.as_fixed_size_list_opt().filter(|lists| lists.value_length() as usize == size)?;
            let values = lists.values().as_primitive_opt::<T::Arrow>()?;
            (lists.null_count() + values.null_count() == 0).then(|| &values.values()[..])
        });
        let (sources, mut out) = (sources.collect::<Option<Vec<_>>>()?, Vec::with_capacity(picks.len() * size));
        append_scattered(&mut out, picks.iter().map(|&(source, row)| &sources[source][row * size..][..size]));
        Some(T::into_array(out))
    }
    let &DataType::FixedSizeList(ref item, size @ 1..) = arrays[0].data_type() else { return None };
    let values = dispatch!(DType::from_arrow(item.data_type()).ok()?, T => values::<T>(arrays, picks, size as usize)?,
        [Int8: i8, Int16: i16, Int32: i32, Int64: i64, UInt8: u8, UInt16: u16, UInt32: u32, UInt64: u64,
            Float16: half::f16, Float32: f32, Float64: f64], _ => return None);
    Some(Arc::new(FixedSizeListArray::try_new(item.clone(), size, values, None).ok()?))
}

/// The rows that `picks` name, as (array, row), among `arrays`, of which there is at least one.
pub(crate) fn gather_rows(arrays: &[&dyn Array], picks: &[(usize, usize)]) -> Result<ArrayRef> {
    if let Some(rows) = gather_fixed(arrays, picks) {
        return Ok(rows);
    }
    let data_type = arrays[0].data_type();
    // Only `interleave` merges dictionaries.
    let merges = arrays.len() > 1 && contains(data_type, |inner| matches!(inner, DataType::Dictionary(..)));
    if merges || !contains(data_type, defeats_interleave) {
        return Ok(arrow::compute::interleave(arrays, picks)?);
    }
    let sources: Vec<_> = arrays.iter().map(|array| array.to_data()).collect();
    let mut gathered = MutableArrayData::new(sources.iter().collect(), false, picks.len());
    picks.iter().try_for_each(|&(source, row)| gathered.try_extend(source, row, row + 1))?;
    Ok(make_array(gathered.freeze()))
}

/// Like [`gather_rows`], for the leading columns of `batches` that `schema` describes.
pub(crate) fn gather_batch(
    schema: SchemaRef,
    batches: &[&RecordBatch],
    picks: &[(usize, usize)],
) -> Result<RecordBatch> {
    let column = |at| gather_rows(&batches.iter().map(|batch| batch.column(at).as_ref()).collect::<Vec<_>>(), picks);
    let columns = (0..schema.fields().len()).map(column).collect::<Result<_>>()?;
    batch_of(schema, columns, picks.len())
}

/// A batch that keeps its row count without columns too.
pub(crate) fn batch_of(schema: SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    Ok(RecordBatch::try_new_with_options(schema, columns, &RecordBatchOptions::new().with_row_count(Some(rows)))?)
}
