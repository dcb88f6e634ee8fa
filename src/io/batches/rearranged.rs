//! A file with its columns in another order, and with constant ones among them.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array, new_null_array};
use arrow::compute::take;
use arrow::datatypes::{FieldRef, Fields, Schema, SchemaRef};

use super::conform::{batch_of, convert_each};
use super::source::{Batches, Footer, Source};
use crate::Result;

/// Where a column comes from.
#[derive(Clone, Debug)]
pub(crate) enum Origin {
    Stored(usize),
    /// The one value of all rows.
    Constant(FieldRef, ArrayRef),
    Null(FieldRef),
}

pub(crate) fn rearranged(file: Arc<dyn Source>, origins: Vec<Origin>) -> Arc<dyn Source> {
    let stored = file.schema();
    let is_in_place = |(place, origin): (usize, &Origin)| matches!(origin, Origin::Stored(column) if *column == place);
    if origins.len() == stored.fields().len() && origins.iter().enumerate().all(is_in_place) {
        return file;
    }
    let field = |origin: &Origin| match origin {
        Origin::Stored(column) => stored.fields()[*column].clone(),
        Origin::Constant(field, _) | Origin::Null(field) => field.clone(),
    };
    let schema = Schema::new_with_metadata(origins.iter().map(field).collect::<Fields>(), stored.metadata().clone());
    Arc::new(Rearranged { file, schema: schema.into(), origins: origins.into() })
}

#[derive(Clone, Debug)]
struct Rearranged {
    file: Arc<dyn Source>,
    schema: SchemaRef,
    origins: Arc<[Origin]>,
}

impl Rearranged {
    fn stored(&self, columns: &[usize]) -> Vec<usize> {
        let stored = |&column: &usize| if let Origin::Stored(at) = self.origins[column] { Some(at) } else { None };
        columns.iter().filter_map(stored).collect()
    }

    /// `columns`, given a batch of those that are stored.
    fn complete(&self, columns: &[usize], stored: &RecordBatch) -> Result<RecordBatch> {
        let (rows, mut arrays) = (stored.num_rows(), stored.columns().to_vec());
        for (place, &column) in columns.iter().enumerate() {
            match &self.origins[column] {
                Origin::Stored(_) => {}
                Origin::Constant(_, value) => {
                    arrays.insert(place, take(value.as_ref(), &UInt32Array::from(vec![0; rows]), None)?)
                }
                Origin::Null(field) => arrays.insert(place, new_null_array(field.data_type(), rows)),
            }
        }
        batch_of(&Arc::new(self.schema.project(columns)?), arrays, rows)
    }
}

impl Source for Rearranged {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Option<usize> {
        self.file.rows()
    }

    fn row_bytes(&self, columns: &[usize]) -> usize {
        let stored = self.stored(columns);
        self.file.row_bytes(&stored) + (columns.len() - stored.len()) * size_of::<i64>()
    }

    fn split(&self, columns: &[usize], bytes: usize) -> Result<Option<Vec<Range<usize>>>> {
        self.file.split(&self.stored(columns), bytes)
    }

    fn read(&self, columns: &[usize], rows: Option<Range<usize>>) -> Result<Batches> {
        let (batches, this, columns) = (self.file.read(&self.stored(columns), rows)?, self.clone(), columns.to_vec());
        Ok(convert_each(batches, 0, move |stored| this.complete(&columns, stored)))
    }

    fn take(&self, columns: &[usize], rows: &[usize]) -> Result<RecordBatch> {
        self.complete(columns, &self.file.take(&self.stored(columns), rows)?)
    }

    fn footer(&self) -> Option<Footer<'_>> {
        self.file.footer()
    }
}
