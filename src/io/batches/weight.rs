//! What rows weigh in memory, counting only the part of each buffer that they use.

use std::ops::Range;

use arrow::array::{Array, AsArray, OffsetSizeTrait, RecordBatch};
use arrow::datatypes::DataType;

/// The decoded size of some rows.
pub(crate) fn bytes_of(batch: &RecordBatch, rows: Range<usize>) -> usize {
    batch.columns().iter().map(|column| weigh(column, rows.clone())).sum()
}

/// How many rows from `start` on fit in `bytes`, which may be none.
pub(crate) fn rows_within(batch: &RecordBatch, start: usize, bytes: usize) -> usize {
    let (mut fitting, mut most) = (0, batch.num_rows() - start);
    while fitting < most {
        let tried = (fitting + most).div_ceil(2);
        if bytes_of(batch, start..start + tried) <= bytes { fitting = tried } else { most = tried - 1 }
    }
    fitting
}

pub(crate) fn weigh(array: &dyn Array, rows: Range<usize>) -> usize {
    fn listed<O: OffsetSizeTrait>(offsets: &[O], rows: Range<usize>, items: Option<&dyn Array>) -> usize {
        let covered = offsets[rows.start].as_usize()..offsets[rows.end].as_usize();
        rows.len() * size_of::<O>() + items.map_or(covered.len(), |items| weigh(items, covered))
    }
    match array.data_type() {
        DataType::Boolean => rows.len().div_ceil(8),
        DataType::Utf8 => listed(array.as_string::<i32>().offsets(), rows, None),
        DataType::LargeUtf8 => listed(array.as_string::<i64>().offsets(), rows, None),
        DataType::Binary => listed(array.as_binary::<i32>().offsets(), rows, None),
        DataType::LargeBinary => listed(array.as_binary::<i64>().offsets(), rows, None),
        DataType::List(_) => listed(array.as_list::<i32>().offsets(), rows, Some(array.as_list::<i32>().values())),
        DataType::LargeList(_) => listed(array.as_list::<i64>().offsets(), rows, Some(array.as_list::<i64>().values())),
        DataType::Map(..) => listed(array.as_map().offsets(), rows, Some(array.as_map().entries())),
        DataType::FixedSizeList(_, size) => {
            weigh(array.as_fixed_size_list().values(), rows.start * *size as usize..rows.end * *size as usize)
        }
        DataType::Struct(_) => array.as_struct().columns().iter().map(|member| weigh(member, rows.clone())).sum(),
        DataType::Utf8View => viewed(&array.as_string_view().views()[rows]),
        DataType::BinaryView => viewed(&array.as_binary_view().views()[rows]),
        DataType::Dictionary(keys, _) => rows.len() * keys.primitive_width().unwrap_or(0),
        other => rows.len() * other.primitive_width().unwrap_or(array.get_buffer_memory_size() / array.len().max(1)),
    }
}

/// A view starts with the length of its value.
fn viewed(views: &[u128]) -> usize {
    views.iter().map(|&view| size_of::<u32>() + view as u32 as usize).sum()
}
