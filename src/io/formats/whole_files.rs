//! A row for each file, with its bytes as they are.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, Int64Array, RecordBatch, StringArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};

use crate::Result;
use crate::io::batches::conform::batch_of;
use crate::io::batches::source::{BATCH_BYTES, Batches, Source, runs_within};
use crate::io::guard::naming;
use crate::io::storage::input_file::{InputFile, OpenFile};
use crate::io::storage::listing::Listed;

const BYTES_COLUMN: usize = 2;

/// Remote files that are fetched together, since each is mostly waiting.
const FETCHED_AT_ONCE: usize = 32;

/// What a row weighs without its bytes, and what opening a file is worth.
const ROW_BYTES: usize = 256;

#[derive(Clone, Debug)]
struct WholeFiles {
    /// With the paths that the table shows.
    files: Arc<[(InputFile, String)]>,
    schema: SchemaRef,
}

pub(crate) fn open(listed: Vec<Listed>) -> Result<Arc<dyn Source>> {
    let files = listed.into_iter().map(|found| Ok((found.file.clone(), found.name()?.into())));
    let fields = [("path", DataType::Utf8), ("size", DataType::Int64), ("bytes", DataType::Binary)];
    let schema = Schema::new(fields.map(|(name, data_type)| Field::new(name, data_type, false)).to_vec());
    Ok(Arc::new(WholeFiles { files: files.collect::<Result<_>>()?, schema: schema.into() }))
}

fn contents(files: &[&InputFile]) -> Result<BinaryArray> {
    let total = files.iter().try_fold(0, |total, file| {
        ensure!(total + file.len() <= i32::MAX as u64, Limit, "{} takes its batch past 2 GB", file.path().display());
        Ok(total + file.len())
    })?;
    let mut bytes = Vec::with_capacity(total as usize);
    for lot in files.chunks(FETCHED_AT_ONCE) {
        let start = |file: &&InputFile| naming(file.path(), || Ok(file.open().inspect(OpenFile::fetch_all)?));
        for (file, open) in lot.iter().zip(lot.iter().map(start).collect::<Result<Vec<_>>>()?) {
            naming(file.path(), || {
                let count = open.take(file.len()).read_to_end(&mut bytes)?;
                file.check_unchanged()?;
                ensure!(count as u64 == file.len(), Io, "expected {} bytes, but there are {count}", file.len());
                Ok(())
            })?;
        }
    }
    Ok(BinaryArray::try_new(
        OffsetBuffer::from_lengths(files.iter().map(|file| file.len() as usize)),
        bytes.into(),
        None,
    )?)
}

impl WholeFiles {
    fn runs(&self, columns: &[usize], rows: Range<usize>, bytes: usize) -> Vec<Range<usize>> {
        let has_bytes = columns.contains(&BYTES_COLUMN);
        runs_within(rows, bytes, |row| ROW_BYTES + if has_bytes { self.files[row].0.len() as usize } else { 0 })
    }

    fn gather(&self, columns: &[usize], rows: &[usize]) -> Result<RecordBatch> {
        let files = || rows.iter().map(|&row| &self.files[row]);
        let column = |&column: &usize| -> Result<ArrayRef> {
            Ok(match column {
                0 => Arc::new(StringArray::from_iter_values(files().map(|(_, path)| path))),
                1 => Arc::new(Int64Array::from_iter_values(files().map(|(file, _)| file.len() as i64))),
                _ => Arc::new(contents(&Vec::from_iter(files().map(|(file, _)| file)))?),
            })
        };
        batch_of(&self.schema.project(columns)?.into(), columns.iter().map(column).collect::<Result<_>>()?, rows.len())
    }
}

impl Source for WholeFiles {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Option<usize> {
        Some(self.files.len())
    }

    fn row_bytes(&self, columns: &[usize]) -> usize {
        let stored = self.files.iter().filter(|_| columns.contains(&BYTES_COLUMN)).map(|(file, _)| file.len() as usize);
        ROW_BYTES + stored.sum::<usize>() / self.files.len().max(1)
    }

    fn split(&self, columns: &[usize], bytes: usize) -> Result<Option<Vec<Range<usize>>>> {
        Ok(Some(self.runs(columns, 0..self.files.len(), bytes)))
    }

    fn read(&self, columns: &[usize], rows: Option<Range<usize>>) -> Result<Batches> {
        let is_remote = self.files.iter().take(1).any(|(file, _)| file.is_remote());
        let runs = self.runs(columns, rows.unwrap_or(0..self.files.len()), BATCH_BYTES * if is_remote { 4 } else { 1 });
        let (this, columns) = (self.clone(), columns.to_vec());
        Ok(Box::new(runs.into_iter().map(move |run| this.gather(&columns, &Vec::from_iter(run)))))
    }

    fn take(&self, columns: &[usize], rows: &[usize]) -> Result<Vec<RecordBatch>> {
        Ok(vec![self.gather(columns, rows)?])
    }
}
