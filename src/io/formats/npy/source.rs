//! Arrays of one length as the columns of a table.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{Schema, SchemaRef};

use super::array::PackedArray;
use crate::Result;
use crate::io::batches::conform::batch_of;
use crate::io::batches::source::{Batches, Source, rows_per_batch};

const MEMBER_HINT: &str = "choose one with the option member=NAME";

#[derive(Debug)]
pub(crate) struct ArraySource {
    schema: SchemaRef,
    arrays: Vec<PackedArray>,
    rows: usize,
}

impl ArraySource {
    pub(crate) fn open(named: Vec<(String, PackedArray)>) -> Result<Arc<dyn Source>> {
        let Some((first_name, first)) = named.first() else { bail!(Format, "the file holds no arrays") };
        let rows = first.rows();
        if let Some((name, other)) = named.iter().find(|(_, array)| array.rows() != rows) {
            let lengths = format!("{first_name:?} has {rows} rows and {name:?} has {}", other.rows());
            let names = list(named.iter().map(|(name, _)| name));
            bail!(Shape, "the arrays differ in length: {lengths}; {MEMBER_HINT}, out of {names}");
        }
        let fields = named.iter().map(|(name, array)| match array.row_type() {
            Ok(row_type) => Ok(row_type.to_field(name)),
            Err(error) => Err(error.in_column(name)),
        });
        let schema = Arc::new(Schema::new(fields.collect::<Result<Vec<_>>>()?));
        Ok(Arc::new(Self { schema, arrays: named.into_iter().map(|(_, array)| array).collect(), rows }))
    }

    /// The array called `member`, or else all. Only those that are wanted are opened, by their place in `names`.
    pub(crate) fn open_members(
        names: &[String],
        member: Option<&str>,
        mut open: impl FnMut(usize) -> Result<PackedArray>,
    ) -> Result<Arc<dyn Source>> {
        let wanted = names.iter().enumerate().filter(|(_, name)| member.is_none_or(|member| member == *name));
        let arrays = wanted.map(|(place, name)| match open(place) {
            Ok(array) => Ok((name.clone(), array)),
            Err(error) => Err(error.in_place(format_args!("member {name:?}"))),
        });
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        match member {
            Some(member) if arrays.is_empty() => {
                bail!(Value, "there is no member {member:?}; the file has {}", list(names.iter()))
            }
            _ => Self::open(arrays),
        }
    }
}

fn list<'a>(names: impl ExactSizeIterator<Item = &'a String>) -> String {
    const SHOWN: usize = 20;
    let more = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
    format!("{:?}{more}", names.take(SHOWN).collect::<Vec<_>>())
}

/// A batch of `rows` rows, which may have no columns. Errors get the name of their column.
pub(crate) fn batch(
    schema: &SchemaRef,
    rows: usize,
    columns: impl IntoIterator<Item = Result<ArrayRef>>,
) -> Result<RecordBatch> {
    let columns = columns.into_iter().zip(schema.fields());
    let columns = columns.map(|(column, field)| column.map_err(|error| error.in_column(field.name())));
    batch_of(schema, columns.collect::<Result<_>>()?, rows)
}

/// Calls `read` with the rows that are left until there are none, or until it fails.
pub(crate) fn batches(
    mut rows: Range<usize>,
    mut read: impl FnMut(Range<usize>) -> Result<RecordBatch> + Send + 'static,
) -> Batches {
    Box::new(std::iter::from_fn(move || {
        let batch = (!rows.is_empty()).then(|| read(rows.clone()))?;
        rows.start = batch.as_ref().map_or(rows.end, |batch| rows.start + batch.num_rows());
        Some(batch)
    }))
}

pub(crate) fn check_rows(rows: &[usize], length: usize) -> Result<()> {
    match rows.iter().find(|&&row| row >= length) {
        Some(row) => bail!(Index, "row {row} is out of range for {length} rows"),
        None => Ok(()),
    }
}

impl Source for ArraySource {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Option<usize> {
        Some(self.rows)
    }

    fn row_bytes(&self, columns: &[usize]) -> usize {
        let decoded = |array: &PackedArray| {
            let encoding = array.encoding();
            array.row_bytes().saturating_mul(encoding.dtype.width().div_ceil(encoding.width))
        };
        columns.iter().map(|&column| decoded(&self.arrays[column])).fold(0, usize::saturating_add)
    }

    fn split(&self, columns: &[usize], bytes: usize) -> Result<Option<Vec<Range<usize>>>> {
        let wanted = (bytes / self.row_bytes(columns).max(1)).max(1);
        let step = columns.iter().try_fold(wanted, |step, &column| Some(step.max(self.arrays[column].least_part()?)));
        let part = |start: usize, step| start..start.saturating_add(step).min(self.rows);
        Ok(step.map(|step| (0..self.rows).step_by(step).map(|start| part(start, step)).collect()))
    }

    fn read(&self, columns: &[usize], rows: Option<Range<usize>>) -> Result<Batches> {
        let rows = rows.unwrap_or(0..self.rows);
        ensure!(rows.end <= self.rows, Index, "rows {rows:?} are out of range for {} rows", self.rows);
        let (schema, step) = (Arc::new(self.schema.project(columns)?), rows_per_batch(self.row_bytes(columns)));
        let readers = columns.iter().map(|&column| self.arrays[column].reader(rows.clone()));
        let mut readers = readers.collect::<Result<Vec<_>>>()?;
        Ok(batches(rows, move |left| {
            let count = left.len().min(step);
            batch(&schema, count, readers.iter_mut().map(|reader| reader.column(count)))
        }))
    }

    fn take(&self, columns: &[usize], rows: &[usize]) -> Result<Vec<RecordBatch>> {
        check_rows(rows, self.rows)?;
        let schema = Arc::new(self.schema.project(columns)?);
        let arrays = columns.iter().map(|&column| &self.arrays[column]);
        Ok(vec![batch(&schema, rows.len(), arrays.map(|array| array.column(rows.len(), array.take(rows)?)))?])
    }
}
