//! An open Parquet file: its columns, which of them take the fast path, and how its rows divide.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::basic::{Encoding, Type};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};

use super::chunk::{Chunk, Knowledge};
use super::input::Input;
use super::{footer, scan, take};
use crate::Result;
use crate::io::batches::source::{Batches, Footer, Source};
use crate::io::parquet::leaf::Leaf;
use crate::io::parquet::types::Int96Unit;
use crate::io::parquet::{leaf, types};
use crate::io::storage::input_file::InputFile;

/// A range inside a row group is at least this many times what it decodes in vain at its ends.
const USEFUL_PER_WASTED: usize = 8;

/// Clones share everything.
#[derive(Clone)]
pub(crate) struct ParquetFile(Arc<Shared>);

struct Shared {
    input_file: InputFile,
    metadata: ArrowReaderMetadata,
    schema: SchemaRef,
    columns: Vec<Column>,
    /// The first row of each row group, and then the number of rows.
    first_rows: Vec<usize>,
    /// By row group and leaf.
    knowledge: Vec<Vec<Knowledge>>,
}

pub(crate) struct Column {
    pub(super) leaf_indices: Vec<usize>,
    /// `None` if the `parquet` crate reads the column.
    pub(crate) fast: Option<Vec<Leaf>>,
}

/// A column, and the position of one of its leaves within it.
pub(super) type LeafId = (usize, usize);

impl ParquetFile {
    pub(crate) fn open(input_file: &InputFile, fast: bool, int96: Option<Int96Unit>) -> Result<Self> {
        let input = Input::open(input_file)?;
        let (metadata, schema) = types::for_reading(footer::read(&input)?, int96)?;
        let (groups, fields) = (metadata.metadata().row_groups(), schema.fields());
        let leaves = leaf::by_column(metadata.parquet_schema());
        let columns = leaves.into_iter().zip(fields).map(|(leaf_indices, field)| {
            let mut chunks = groups.iter().flat_map(|group| leaf_indices.iter().map(|&leaf| group.column(leaf)));
            let suits = fast && chunks.all(has_fast_encodings);
            let fast = Leaf::all_of(field, &leaf_indices, metadata.parquet_schema()).filter(|_| suits);
            Column { leaf_indices, fast }
        });
        let ends = groups.iter().scan(0, |rows, group| {
            *rows += group.num_rows() as usize;
            Some(*rows)
        });
        Ok(Self(Arc::new(Shared {
            input_file: input_file.clone(),
            columns: columns.collect(),
            first_rows: [0].into_iter().chain(ends).collect(),
            knowledge: groups
                .iter()
                .map(|group| group.columns().iter().map(|_| Knowledge::default()).collect())
                .collect(),
            metadata,
            schema,
        })))
    }

    /// The footer, with the page index if the file has one.
    pub(crate) fn metadata(&self) -> &Arc<ParquetMetaData> {
        self.0.metadata.metadata()
    }

    /// The columns as stored. Its metadata includes the footer's keys and values.
    pub(crate) fn arrow_schema(&self) -> &SchemaRef {
        &self.0.schema
    }

    pub(super) fn stock_metadata(&self) -> ArrowReaderMetadata {
        self.0.metadata.clone()
    }

    pub(super) fn input(&self) -> Result<Input> {
        Ok(Input::open(&self.0.input_file)?)
    }

    pub(crate) fn column(&self, column: usize) -> &Column {
        &self.0.columns[column]
    }

    pub(super) fn column_name(&self, column: usize) -> &str {
        self.arrow_schema().field(column).name()
    }

    pub(crate) fn row_count(&self) -> usize {
        self.0.first_rows[self.0.first_rows.len() - 1]
    }

    pub(super) fn group_of(&self, row: usize) -> usize {
        self.0.first_rows.partition_point(|&first| first <= row) - 1
    }

    pub(super) fn group_rows(&self, group: usize) -> Range<usize> {
        self.0.first_rows[group]..self.0.first_rows[group + 1]
    }

    pub(super) fn leaves_of<'a>(&'a self, columns: &'a [usize]) -> impl Iterator<Item = LeafId> + 'a {
        columns.iter().flat_map(|&column| (0..self.column(column).leaf_indices.len()).map(move |leaf| (column, leaf)))
    }

    pub(super) fn fast_leaf(&self, (column, leaf): LeafId) -> Option<&Leaf> {
        self.column(column).fast.as_ref().map(|leaves| &leaves[leaf])
    }

    pub(super) fn chunk<'a>(&'a self, input: &'a Input, group: usize, id: LeafId) -> Chunk<'a> {
        let index = self.column(id.0).leaf_indices[id.1];
        let metadata = self.metadata().row_group(group).column(index);
        let offset_index = self.metadata().offset_index().and_then(|groups| groups.get(group)?.get(index));
        let is_flat = metadata.column_descr().max_rep_level() == 0;
        Chunk {
            input,
            metadata,
            offset_index: offset_index.map(|index| &index.page_locations()[..]),
            rows: self.group_rows(group).len(),
            row_size: self.fast_leaf(id).map_or(is_flat.then_some(1), Leaf::row_size),
            knowledge: &self.0.knowledge[group][index],
        }
    }

    /// Roughly what a chunk weighs once decoded. The cap keeps sums of absurd claims from overflowing.
    pub(super) fn chunk_bytes(&self, group: usize, id: LeafId) -> usize {
        let chunk = self.metadata().row_group(group).column(self.column(id.0).leaf_indices[id.1]);
        let (rows, entries) = (self.group_rows(group).len(), chunk.num_values() as usize);
        let bytes = match self.fast_leaf(id) {
            Some(leaf) => leaf.row_size().map_or(entries, |size| size.saturating_mul(rows)).saturating_mul(leaf.width),
            None => {
                let is_wide = matches!(chunk.column_type(), Type::INT64 | Type::DOUBLE);
                let text = chunk.unencoded_byte_array_data_bytes().unwrap_or(0).max(chunk.uncompressed_size());
                entries.saturating_mul(if is_wide { 8 } else { 4 }).max(text as usize)
            }
        };
        bytes.min(1 << 40)
    }

    pub(super) fn group_bytes(&self, group: usize, columns: &[usize]) -> usize {
        self.leaves_of(columns).map(|id| self.chunk_bytes(group, id)).sum()
    }

    pub(super) fn heaviest_leaf(&self, group: usize, columns: &[usize]) -> Option<LeafId> {
        self.leaves_of(columns).max_by_key(|&id| self.chunk_bytes(group, id))
    }

    /// Rows inside a group at which to cut it into parts of about `bytes`: page starts of its heaviest leaf.
    fn cuts(&self, input: &Input, group: usize, columns: &[usize], bytes: usize) -> Result<Vec<usize>> {
        let Some(lead) = self.heaviest_leaf(group, columns) else { return Ok(Vec::new()) };
        if self.leaves_of(columns).any(|id| self.chunk(input, group, id).has_distant_headers()) {
            return Ok(Vec::new());
        }
        let directory = |id: LeafId| {
            self.chunk(input, group, id).directory().map_err(|error| error.in_column(self.column_name(id.0)))
        };
        let (pages, Some(first_rows)) = (&directory(lead)?.pages, &directory(lead)?.first_rows) else {
            return Ok(Vec::new());
        };
        let mut wasted = 0;
        for id in self.leaves_of(columns).filter(|&id| id != lead) {
            let (other, bytes) = (directory(id)?, self.chunk(input, group, id).metadata.uncompressed_size() as usize);
            wasted += match (&other.first_rows, self.fast_leaf(id)) {
                (Some(rows), Some(_)) if rows == first_rows => 0,
                (Some(_), Some(_)) => bytes / other.pages.len(),
                (Some(_), None) => bytes / other.pages.len() + (other.dictionary.end - other.dictionary.start) as usize,
                (None, _) => bytes / 2,
            }
            .min(1 << 40);
        }
        let step = bytes.max(wasted * USEFUL_PER_WASTED).max(1);
        let parts = ((self.group_bytes(group, columns) + step / 2) / step).clamp(1, pages.len());
        let mut cuts: Vec<_> = (1..parts).map(|part| first_rows[part * pages.len() / parts]).collect();
        cuts.dedup();
        cuts.retain(|row| (1..self.group_rows(group).len()).contains(row));
        Ok(cuts)
    }
}

fn has_fast_encodings(chunk: &ColumnChunkMetaData) -> bool {
    use Encoding::*;
    // Writers list BIT_PACKED for levels that they do not write.
    #[allow(deprecated)]
    let is_fast = |encoding| {
        matches!(
            encoding,
            PLAIN | PLAIN_DICTIONARY | RLE | RLE_DICTIONARY | BIT_PACKED | BYTE_STREAM_SPLIT | DELTA_BINARY_PACKED
        )
    };
    chunk.encodings().all(is_fast)
}

impl Source for ParquetFile {
    fn schema(&self) -> SchemaRef {
        self.arrow_schema().clone()
    }

    fn rows(&self) -> Option<usize> {
        Some(self.row_count())
    }

    fn row_bytes(&self, columns: &[usize]) -> usize {
        let groups = 0..self.metadata().num_row_groups();
        groups
            .map(|group| self.group_bytes(group, columns))
            .fold(0, usize::saturating_add)
            .div_ceil(self.row_count().max(1))
    }

    fn find_pages(&self, bytes: usize) -> Result<()> {
        let (input, columns) = (self.input()?, Vec::from_iter(0..self.0.columns.len()));
        for group in (0..self.metadata().num_row_groups()).filter(|&group| self.group_bytes(group, &columns) > bytes) {
            for id in self.leaves_of(&columns) {
                self.chunk(&input, group, id).directory().map_err(|error| error.in_column(self.column_name(id.0)))?;
            }
        }
        Ok(())
    }

    fn split(&self, columns: &[usize], bytes: usize) -> Result<Option<Vec<Range<usize>>>> {
        let (input, mut ends, mut gathered) = (self.input()?, vec![0], 0);
        for group in 0..self.metadata().num_row_groups() {
            let (rows, weight) = (self.group_rows(group), self.group_bytes(group, columns));
            if gathered + weight > bytes {
                ends.push(rows.start);
                gathered = 0;
            }
            gathered += weight;
            if weight > bytes && !rows.is_empty() {
                ends.extend(self.cuts(&input, group, columns, bytes)?.iter().map(|cut| rows.start + cut));
            }
        }
        ends.push(self.row_count());
        ends.dedup();
        Ok(Some(ends.windows(2).map(|pair| pair[0]..pair[1]).collect()))
    }

    fn read(&self, columns: &[usize], rows: Option<Range<usize>>) -> Result<Batches> {
        let (count, rows) = (self.row_count(), rows.unwrap_or(0..self.row_count()));
        ensure!(rows.end <= count, Index, "rows {rows:?} are out of range for a file of {count} rows");
        Ok(Box::new(scan::Scan::new(self.clone(), columns, rows)?))
    }

    fn take(&self, columns: &[usize], rows: &[usize]) -> Result<Vec<RecordBatch>> {
        take::take(self, columns, rows)
    }

    fn footer(&self) -> Option<Footer<'_>> {
        Some(Footer { metadata: self.metadata(), schema: self.arrow_schema() })
    }
}

impl fmt::Debug for ParquetFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ParquetFile").field(&self.0.input_file.path()).finish()
    }
}
