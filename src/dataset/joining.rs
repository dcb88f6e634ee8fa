//! One batch from its pieces, in memory of its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, FixedSizeListArray, NullBufferBuilder, RecordBatch, make_array,
};
use arrow::buffer::MutableBuffer;
use arrow::datatypes::{DataType, FieldRef, SchemaRef};

use crate::Result;
use crate::compute::shuffle::rows::{batch_of, gather_rows};
use crate::limits::check_expansion;

enum Column {
    /// Fixed tensors of numbers, which are copied while their piece is still in cache.
    Numbers {
        item: FieldRef,
        size: i32,
        bytes: MutableBuffer,
        rows: NullBufferBuilder,
        elements: NullBufferBuilder,
    },
    Other(Vec<ArrayRef>),
}

impl Column {
    fn new(data_type: &DataType, rows: usize) -> Result<Self> {
        Ok(match data_type {
            &DataType::FixedSizeList(ref item, size @ 1..) if let Some(width) = item.data_type().primitive_width() => {
                check_expansion(rows, size as usize * width)?;
                let elements = rows * size as usize;
                let (rows, bytes) = (NullBufferBuilder::new(rows), MutableBuffer::with_capacity(elements * width));
                Self::Numbers { item: item.clone(), size, bytes, rows, elements: NullBufferBuilder::new(elements) }
            }
            _ => Self::Other(Vec::new()),
        })
    }

    fn push(&mut self, piece: &ArrayRef) {
        match self {
            Self::Other(pieces) => pieces.push(piece.clone()),
            Self::Numbers { bytes, rows, elements, .. } => {
                let values = piece.as_fixed_size_list().values();
                bytes.extend_from_slice(&values.to_data().buffers()[0]);
                for (nulls, array) in [(rows, piece), (elements, values)] {
                    match array.nulls() {
                        Some(own) => nulls.append_buffer(own),
                        None => nulls.append_n_non_nulls(array.len()),
                    }
                }
            }
        }
    }

    fn finish(self) -> Result<ArrayRef> {
        match self {
            Self::Other(pieces) => {
                let picks =
                    pieces.iter().enumerate().flat_map(|(nth, piece)| (0..piece.len()).map(move |row| (nth, row)));
                gather_rows(&Vec::from_iter(pieces.iter().map(AsRef::as_ref)), &Vec::from_iter(picks))
            }
            Self::Numbers { item, size, bytes, mut rows, mut elements } => {
                let values = ArrayData::builder(item.data_type().clone()).len(elements.len()).nulls(elements.finish());
                let values = make_array(values.add_buffer(bytes.into()).build()?);
                Ok(Arc::new(FixedSizeListArray::try_new(item, size, values, rows.finish())?))
            }
        }
    }
}

/// Takes pieces in any order, and joins each as soon as all before it are there.
#[derive(Default)]
pub(super) struct Joining {
    rows: usize,
    joined_rows: usize,
    early: BTreeMap<usize, Result<RecordBatch>>,
    columns: Option<(SchemaRef, Vec<Column>)>,
}

impl Joining {
    pub(super) fn new(rows: usize) -> Self {
        Self { rows, ..Self::default() }
    }

    /// Gives the batch once it is whole, or the error of its first faulty piece.
    pub(super) fn push(&mut self, first_row: usize, piece: Result<RecordBatch>) -> Result<Option<RecordBatch>> {
        self.early.insert(first_row, piece);
        while let Some(piece) = self.early.remove(&self.joined_rows).transpose()? {
            if self.columns.is_none() {
                let columns = piece.columns().iter().map(|column| Column::new(column.data_type(), self.rows));
                self.columns = Some((piece.schema(), columns.collect::<Result<_>>()?));
            }
            let columns = self.columns.iter_mut().flat_map(|(_, columns)| columns);
            columns.zip(piece.columns()).for_each(|(column, array)| column.push(array));
            self.joined_rows += piece.num_rows();
        }
        let finish = |(schema, columns): (_, Vec<Column>)| {
            batch_of(schema, columns.into_iter().map(Column::finish).collect::<Result<_>>()?, self.rows)
        };
        self.columns.take_if(|_| self.joined_rows == self.rows).map(finish).transpose()
    }
}
