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
    InFile(usize),
    /// The one value of all rows.
    Constant(FieldRef, ArrayRef),
    Null(FieldRef),
}

pub(crate) fn rearranged(file: Arc<dyn Source>, origins: Vec<Origin>) -> Arc<dyn Source> {
    let in_file = file.schema();
    let is_in_place = |(place, origin): (usize, &Origin)| matches!(origin, Origin::InFile(column) if *column == place);
    if origins.len() == in_file.fields().len() && origins.iter().enumerate().all(is_in_place) {
        return file;
    }
    let field = |origin: &Origin| match origin {
        Origin::InFile(column) => in_file.fields()[*column].clone(),
        Origin::Constant(field, _) | Origin::Null(field) => field.clone(),
    };
    let schema = Schema::new_with_metadata(origins.iter().map(field).collect::<Fields>(), in_file.metadata().clone());
    Arc::new(Rearranged { file, schema: schema.into(), origins: origins.into() })
}

#[derive(Clone, Debug)]
struct Rearranged {
    file: Arc<dyn Source>,
    schema: SchemaRef,
    origins: Arc<[Origin]>,
}

impl Rearranged {
    fn in_file(&self, columns: &[usize]) -> Vec<usize> {
        let in_file = |&column: &usize| if let Origin::InFile(at) = self.origins[column] { Some(at) } else { None };
        columns.iter().filter_map(in_file).collect()
    }

    /// `columns`, given a batch of those that are stored.
    fn complete(&self, columns: &[usize], in_file: &RecordBatch) -> Result<RecordBatch> {
        let (rows, mut arrays) = (in_file.num_rows(), in_file.columns().to_vec());
        for (place, &column) in columns.iter().enumerate() {
            match &self.origins[column] {
                Origin::InFile(_) => {}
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
        let in_file = self.in_file(columns);
        self.file.row_bytes(&in_file) + (columns.len() - in_file.len()) * size_of::<i64>()
    }

    fn find_pages(&self, bytes: usize) -> Result<()> {
        self.file.find_pages(bytes)
    }

    fn split(&self, columns: &[usize], bytes: usize) -> Result<Option<Vec<Range<usize>>>> {
        self.file.split(&self.in_file(columns), bytes)
    }

    fn read(&self, columns: &[usize], rows: Option<Range<usize>>) -> Result<Batches> {
        let (batches, this, columns) = (self.file.read(&self.in_file(columns), rows)?, self.clone(), columns.to_vec());
        Ok(convert_each(batches, 0, move |in_file| this.complete(&columns, in_file)))
    }

    fn take(&self, columns: &[usize], rows: &[usize]) -> Result<Vec<RecordBatch>> {
        self.file.take(&self.in_file(columns), rows)?.iter().map(|piece| self.complete(columns, piece)).collect()
    }

    fn footer(&self) -> Option<Footer<'_>> {
        self.file.footer()
    }
}
