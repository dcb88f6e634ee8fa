//! Copies chosen rows of Arrow arrays of any type, once each.

use arrow::array::{Array, ArrayRef, MutableArrayData, RecordBatch, RecordBatchOptions, make_array};
use arrow::datatypes::{DataType, SchemaRef};

use crate::Result;
use crate::types::tag::list_child;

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

/// The rows that `picks` name, as (array, row), among `arrays`, of which there is at least one.
pub(crate) fn gather_rows(arrays: &[&dyn Array], picks: &[(usize, usize)]) -> Result<ArrayRef> {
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
