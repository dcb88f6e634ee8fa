//! Writes a Parquet file in row groups sized by bytes, with tensor columns on the fast path.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, ArrowWriterOptions, compute_leaves};
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::Compression;
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::KeyValue;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::SchemaDescriptor;

use super::encode;
use super::properties::Settings;
use super::shred::Shredder;
use super::spool::{Blank, Spool};
use super::stock_writers::StockWriters;
use crate::Result;
use crate::io::batches::retype::retype;
use crate::io::batches::source::{BATCH_BYTES, Sink};
use crate::io::batches::weight::{bytes_of, rows_within};
use crate::io::parquet::leaf::Leaf;
use crate::io::parquet::{leaf, types};
use crate::io::storage::output_file::OutputFile;
use crate::options::Options;

/// The stock encoder expands its input many times over, so large batches are fed in steps.
const STEP_BYTES: usize = 4 * BATCH_BYTES;

enum ColumnWriter {
    Fast(Vec<Shredder>),
    /// The positions of its leaves.
    Stock(Vec<usize>),
}

enum FinishedChunk {
    Fast(ColumnCloseResult),
    Stock(ArrowColumnChunk),
}

pub(crate) struct ParquetSink {
    file: SerializedFileWriter<Spool>,
    schema: SchemaRef,
    columns: Vec<ColumnWriter>,
    factory: StockWriters,
    /// One for each leaf of the open row group. Those of fast columns stay idle.
    stock: Vec<ArrowColumnWriter>,
    fast_codec: Compression,
    has_checksums: bool,
    row_group_bytes: usize,
    row_group_rows: usize,
    /// Of the open row group.
    rows: usize,
    bytes: usize,
}

impl ParquetSink {
    pub(crate) fn new(file: OutputFile, schema: SchemaRef, options: &mut Options) -> Result<Self> {
        ensure!(!schema.fields().is_empty(), Type, "a Parquet file needs at least one column");
        let fields: Fields = schema.fields().iter().map(|field| types::storable(field)).collect();
        let schema = Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()));
        let in_file = types::with_logical_types(stored_schema(schema.fields())?, schema.fields())?;
        // Readers that know nothing of Arrow look in the footer itself.
        let mut metadata: Vec<_> =
            schema.metadata().iter().map(|(key, text)| KeyValue::new(key.clone(), text.clone())).collect();
        metadata.sort_by(|a, b| a.key.cmp(&b.key));
        let Settings { properties, fast_codec, has_checksums, row_group_bytes, row_group_rows } =
            Settings::read(options, &in_file, metadata)?;
        let (fast, fast_codec) = (fast_codec.is_some(), fast_codec.unwrap_or(Compression::UNCOMPRESSED));
        let columns = leaf::by_column(&in_file).into_iter().zip(schema.fields()).map(|(indices, field)| {
            // Plain values go to the stock writer, whose statistics let readers skip them.
            let has_lists = |leaves: &Vec<Leaf>| leaves.iter().any(|leaf| leaf.max_repetition > 0);
            match Leaf::all_of(field, &indices, &in_file).filter(|leaves| fast && has_lists(leaves)) {
                Some(leaves) => ColumnWriter::Fast(leaves.into_iter().map(Shredder::new).collect()),
                None => ColumnWriter::Stock(indices),
            }
        });
        let columns = columns.collect();
        let settings = ArrowWriterOptions::new().with_properties(properties).with_parquet_schema(in_file);
        let writer = ArrowWriter::try_new_with_options(Spool::new(file)?, schema.clone(), settings)?;
        let (file, _) = writer.into_serialized_writer()?;
        let schema =
            Arc::new(Schema::new(schema.fields().iter().map(|field| types::encodable(field)).collect::<Fields>()));
        let factory = StockWriters::new(&file, schema.clone())?;
        let stock = factory.for_group(0)?;
        Ok(Self {
            file,
            schema,
            columns,
            factory,
            stock,
            fast_codec,
            has_checksums,
            row_group_bytes,
            row_group_rows,
            rows: 0,
            bytes: 0,
        })
    }

    fn write_step(&mut self, batch: &RecordBatch) -> Result<()> {
        for ((writer, field), array) in self.columns.iter_mut().zip(self.schema.fields()).zip(batch.columns()) {
            write_column(writer, &mut self.stock, field, array).map_err(|error| error.in_column(field.name()))?;
        }
        Ok(())
    }

    fn end_row_group(&mut self) -> Result<()> {
        (self.rows, self.bytes) = (0, 0);
        let mut shredders = self
            .columns
            .iter_mut()
            .flat_map(|column| match column {
                ColumnWriter::Fast(shredders) => &mut shredders[..],
                ColumnWriter::Stock(_) => &mut [],
            })
            .peekable();
        let (mut position, mut chunks) = (self.file.bytes_written(), Vec::new());
        for (index, stock) in std::mem::take(&mut self.stock).into_iter().enumerate() {
            if let Some(shredder) = shredders.next_if(|shredder| shredder.leaf.index == index) {
                let (segments, close) = encode::finish_chunk(
                    shredder,
                    self.file.schema_descr().column(index),
                    self.fast_codec,
                    self.has_checksums,
                )?;
                self.file.inner_mut().splice(position, segments);
                position += close.metadata.compressed_size() as usize;
                chunks.push(FinishedChunk::Fast(close));
            } else {
                let chunk = stock.close()?;
                self.factory.learn(index, &chunk.close().metadata);
                position += chunk.close().metadata.compressed_size() as usize;
                chunks.push(FinishedChunk::Stock(chunk));
            }
        }
        let mut group = self.file.next_row_group()?;
        for chunk in chunks {
            match chunk {
                FinishedChunk::Fast(close) => group.append_column(&Blank, close)?,
                FinishedChunk::Stock(chunk) => chunk.append_to_row_group(&mut group)?,
            }
        }
        group.close()?;
        self.stock = self.factory.for_group(self.file.flushed_row_groups().len())?;
        ensure!(self.file.bytes_written() == position, Format, "a row group was not laid out as its columns declared");
        self.file.flush()?;
        Ok(self.file.inner_mut().send()?)
    }
}

fn write_column(
    writer: &mut ColumnWriter,
    stock: &mut [ArrowColumnWriter],
    field: &Field,
    array: &ArrayRef,
) -> Result<()> {
    let array = &retype(array, field.data_type(), &types::to_storable)?;
    let (expected, found) = (field.data_type(), array.data_type());
    match writer {
        ColumnWriter::Fast(shredders) => {
            ensure!(found.equals_datatype(expected), Type, "expected {expected}, but found {found}");
            shredders.iter_mut().try_for_each(|shredder| shredder.write(array))
        }
        ColumnWriter::Stock(indices) => {
            let leaves = compute_leaves(field, array)?;
            Ok(indices.iter().zip(&leaves).try_for_each(|(&index, leaf)| stock[index].write(leaf))?)
        }
    }
}

impl Sink for ParquetSink {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let mut start = 0;
        while start < batch.num_rows() {
            let room = (self.row_group_bytes - self.bytes).min(STEP_BYTES);
            // One row more than fits, so that a full row group is seen to be full.
            let count = (rows_within(batch, start, room) + 1)
                .min(batch.num_rows() - start)
                .min(self.row_group_rows - self.rows);
            self.bytes += bytes_of(batch, start..start + count);
            self.rows += count;
            self.write_step(&batch.slice(start, count)).map_err(|error| error.map_row(|row| start + row))?;
            if self.bytes >= self.row_group_bytes || self.rows == self.row_group_rows {
                self.end_row_group()?;
            }
            start += count;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        if self.rows > 0 {
            self.end_row_group()?;
        }
        self.file.finish()?;
        self.file.inner_mut().send()?;
        Ok(self.file.inner_mut().join()?)
    }
}

fn stored_schema(fields: &Fields) -> Result<SchemaDescriptor> {
    let convert = |fields: &[FieldRef]| {
        let fields = fields.iter().map(standard_names).collect::<Result<Vec<_>>>()?;
        Ok(ArrowSchemaConverter::new().convert(&Schema::new(fields))?)
    };
    let at_fault = |field: &FieldRef| {
        convert(std::slice::from_ref(field)).map_err(|error: crate::Error| error.in_column(field.name())).err()
    };
    convert(fields).map_err(|error| fields.iter().find_map(at_fault).unwrap_or(error))
}

/// The field with the items of its lists named `element`, as the Parquet format asks.
fn standard_names(field: &FieldRef) -> Result<FieldRef> {
    use DataType::*;
    let element = |item| standard_names(item).map(|item| Arc::new(Arc::unwrap_or_clone(item).with_name("element")));
    let data_type = match field.data_type() {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) => {
            List(element(item)?)
        }
        Struct(members) => Struct(members.iter().map(standard_names).collect::<Result<_>>()?),
        Map(entries, sorted) => Map(standard_names(entries)?, *sorted),
        Union(..) => bail!(Type, "Parquet cannot hold the type {}", field.data_type()),
        other => other.clone(),
    };
    Ok(Arc::new(field.as_ref().clone().with_data_type(data_type)))
}
