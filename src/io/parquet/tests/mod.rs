//! The fast path against the `parquet` crate, on what only the crate itself can ask of a file.

mod samples;

use std::fs::{self, File};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, FixedSizeListArray, Int32Array, ListArray, RecordBatch, UInt32Array};
use arrow::compute::concat_batches;
use arrow::datatypes::{DataType, Field, Int32Type};
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::properties::WriterProperties;
use tempfile::NamedTempFile;

use super::hybrid::Run;
use super::thrift::push_varint;
use super::{ParquetFile, create, header};
use crate::Result;
use crate::io::batches::source::{BATCH_BYTES, Source};
use crate::io::guard::guarded;
use crate::io::storage::input_file::InputFile;
use crate::io::storage::output_file::OutputFile;
use crate::options::Options;
use samples::Dice;

fn open(path: &Path) -> Result<ParquetFile> {
    ParquetFile::open(&InputFile::local(path)?, true, None)
}

fn write_stock(batch: &RecordBatch, properties: WriterProperties) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    let mut writer = ArrowWriter::try_new(file.reopen().unwrap(), batch.schema(), Some(properties)).unwrap();
    writer.write(batch).unwrap();
    writer.close().unwrap();
    file
}

fn write_fast(batch: &RecordBatch, step: usize, options: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    let mut sink =
        create(OutputFile::Local(file.reopen().unwrap()), batch.schema(), &mut Options::parse(options).unwrap())
            .unwrap();
    for start in (0..batch.num_rows()).step_by(step) {
        sink.write(&batch.slice(start, step.min(batch.num_rows() - start))).unwrap();
    }
    sink.finish().unwrap();
    file
}

fn read_stock(path: &Path) -> RecordBatch {
    let builder = ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap()).unwrap();
    let schema = builder.schema().clone();
    concat_batches(&schema, &builder.build().unwrap().map(|batch| batch.unwrap()).collect::<Vec<_>>()).unwrap()
}

fn read(file: &ParquetFile, columns: &[usize], rows: Option<Range<usize>>) -> Result<Vec<RecordBatch>> {
    file.read(columns, rows)?.collect()
}

#[track_caller]
fn assert_rows(batches: &[RecordBatch], expected: &RecordBatch, context: &str) {
    let mut start = 0;
    for batch in batches {
        for (found, expected) in batch.columns().iter().zip(expected.columns()) {
            found.to_data().validate_full().unwrap();
            assert_eq!(found, &expected.slice(start, found.len()), "{context}, from row {start}");
        }
        start += batch.num_rows();
    }
    assert_eq!(start, expected.num_rows(), "{context}");
}

/// Whole reads, ranges, splits and takes all give `expected`.
fn check_all_access(path: &Path, expected: &RecordBatch, dice: &mut Dice, context: &str) {
    let (file, rows) = (open(path).unwrap(), expected.num_rows());
    let all: Vec<_> = (0..expected.num_columns()).collect();
    assert_rows(&read(&file, &all, None).expect(context), expected, context);

    let columns: Vec<_> = (0..dice.below(4)).map(|_| dice.pick(&all)).collect();
    let (start, projected) = (dice.below(rows), expected.project(&columns).unwrap());
    let len = dice.below(rows - start + 1);
    assert_rows(
        &read(&file, &columns, Some(start..start + len)).expect(context),
        &projected.slice(start, len),
        context,
    );

    let ranges = file.split(&columns, 1 + file.row_bytes(&columns) * rows / 5).unwrap().unwrap();
    let parts: Vec<_> = ranges.into_iter().flat_map(|range| read(&file, &columns, Some(range)).unwrap()).collect();
    assert_rows(&parts, &projected, context);

    for count in [1, 3, 3, 40] {
        let wanted: Vec<_> = (0..count).map(|_| dice.below(rows)).collect();
        let taken = file.take(&all, &wanted).expect(context);
        let taken = Vec::from_iter(taken.iter().flat_map(|piece| (0..piece.num_rows()).map(|at| piece.slice(at, 1))));
        assert_eq!(taken.len(), count);
        for (found, &row) in taken.into_iter().zip(&wanted) {
            assert_rows(&[found], &expected.slice(row, 1), context);
        }
    }
}

#[test]
fn fast_reader_equals_stock_reader() {
    let mut fast_columns = 0;
    for seed in 0..80 {
        let mut dice = Dice::new(seed);
        let file = write_stock(&dice.batch(120), dice.properties());
        check_all_access(file.path(), &read_stock(file.path()), &mut dice, &format!("seed {seed}"));
        let opened = open(file.path()).unwrap();
        fast_columns += (0..3).filter(|&column| opened.column(column).fast.is_some()).count();
    }
    assert!(fast_columns > 120, "only {fast_columns} of 160 columns took the fast path");
}

#[test]
fn both_readers_give_what_the_fast_writer_got() {
    for seed in 1000..1080 {
        let mut dice = Dice::new(seed);
        let (batch, codec) = (dice.batch(120), dice.pick(&["none", "none", "snappy", "zstd"]));
        let options = format!("compression={codec}, row_group_size={}", dice.pick(&["2KB", "32MB"]));
        let file = write_fast(&batch, dice.pick(&[1, 13, 500]), &options);
        assert_eq!(read_stock(file.path()).columns(), batch.columns(), "seed {seed}");
        check_all_access(file.path(), &batch, &mut dice, &format!("seed {seed}"));
    }
}

fn tensors(data_type: &DataType, rows: usize, size: usize) -> RecordBatch {
    let values = UInt32Array::from_iter_values((0..rows * size).map(|at| (at % 127) as u32));
    let values = arrow::compute::cast(&values, data_type).unwrap();
    let item = Arc::new(Field::new("element", data_type.clone(), true));
    let array: ArrayRef = Arc::new(FixedSizeListArray::new(item, size as i32, values, None));
    RecordBatch::try_from_iter([("t", array)]).unwrap()
}

#[test]
fn many_large_pages_are_borrowed_split_and_fetched_by_the_row() {
    for (data_type, size) in [(DataType::UInt8, 2003), (DataType::Int16, 501), (DataType::Float32, 501)] {
        let batch = tensors(&data_type, 900, size);
        for options in ["", "compression=zstd"] {
            let file = write_fast(&batch, 100, options);
            check_all_access(file.path(), &batch, &mut Dice::new(1), &format!("{data_type} {options}"));
            let opened = open(file.path()).unwrap();
            assert_eq!(opened.metadata().num_row_groups(), 1);
            assert_eq!(opened.split(&[0], 1).unwrap().unwrap().len(), 4);
        }
    }
}

#[test]
fn a_page_that_expands_greatly_is_read_in_small_batches() {
    let batch = tensors(&DataType::Float64, 400, 1000);
    let file = write_stock(&batch, WriterProperties::default());
    let batches = read(&open(file.path()).unwrap(), &[0], None).unwrap();
    assert_rows(&batches, &batch, "one page");
    assert!(batches.iter().all(|batch| (BATCH_BYTES / 2..BATCH_BYTES * 3 / 2).contains(&(batch.num_rows() * 8000))));
}

/// A file of V1 pages of `page_entries`, cut with no regard for rows, as the `parquet` crate never writes them.
fn write_crossing(field: Field, rows: &[Option<Vec<Option<i32>>>], page_entries: usize) -> NamedTempFile {
    let entries = rows.iter().flat_map(|row| match row {
        None => vec![(0, 0, None)],
        Some(row) if row.is_empty() => vec![(0, 1, None)],
        Some(row) => row
            .iter()
            .enumerate()
            .map(|(at, &value)| (u8::from(at > 0), 2 + u8::from(value.is_some()), value))
            .collect(),
    });
    let entries: Vec<(u8, u8, Option<i32>)> = entries.collect();
    let mut chunk = Vec::new();
    for page in entries.chunks(page_entries) {
        let length = (2 * page.len() as u32).to_le_bytes();
        let mut body = length.to_vec();
        body.extend(page.iter().flat_map(|entry| [2, entry.0]).chain(length));
        body.extend(page.iter().flat_map(|entry| [2, entry.1]));
        body.extend(page.iter().filter_map(|entry| entry.2).flat_map(i32::to_le_bytes));
        chunk.extend(header::data_page(body.len(), body.len(), page.len(), header::PLAIN, None));
        chunk.extend(body);
    }
    let file = NamedTempFile::new().unwrap();
    let schema = Arc::new(arrow::datatypes::Schema::new(vec![field]));
    let mut writer =
        ArrowWriter::try_new(file.reopen().unwrap(), schema, None).unwrap().into_serialized_writer().unwrap().0;
    let metadata = ColumnChunkMetaData::builder(writer.schema_descr().column(0))
        .set_num_values(entries.len() as i64)
        .set_total_compressed_size(chunk.len() as i64);
    let close = ColumnCloseResult {
        bytes_written: chunk.len() as u64,
        rows_written: rows.len() as u64,
        metadata: metadata.build().unwrap(),
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    };
    let mut group = writer.next_row_group().unwrap();
    group.append_column(&Bytes::from(chunk), close).unwrap();
    group.close().unwrap();
    writer.close().unwrap();
    file
}

#[test]
fn rows_may_cross_v1_pages() {
    for seed in 0..40 {
        let (mut dice, fixed) = (Dice::new(seed), seed % 2 == 0);
        let mut row = |_| {
            let len = if fixed { 6 } else { dice.below(20) };
            let values = (0..len).map(|_| Some(dice.below(1000) as i32).filter(|value| value % 9 != 0)).collect();
            (seed % 4 < 2 || !dice.one_in(6)).then_some(values)
        };
        let rows: Vec<Option<Vec<_>>> = (0..30).map(&mut row).collect();
        let array: ArrayRef = match fixed {
            true => Arc::new(FixedSizeListArray::from_iter_primitive::<Int32Type, _, _>(rows.clone(), 6)),
            false => Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(rows.clone())),
        };
        let file = write_crossing(Field::new("t", array.data_type().clone(), true), &rows, dice.pick(&[1, 4, 12, 50]));
        check_all_access(
            file.path(),
            &RecordBatch::try_from_iter([("t", array)]).unwrap(),
            &mut dice,
            &format!("seed {seed}"),
        );
    }
}

#[test]
fn a_list_of_the_wrong_size_is_refused_with_its_row() {
    let field = Field::new_fixed_size_list("t", Field::new_list_field(DataType::Int32, true), 2, true);
    for (lengths, row, found) in [([2, 2, 1, 3], 2, 1), ([2, 2, 2, 3], 3, 3), ([0, 2, 2, 2], 0, 0)] {
        let file = write_crossing(field.clone(), &lengths.map(|len| Some(vec![Some(7); len])), 100);
        let error = read(&open(file.path()).unwrap(), &[0], None).unwrap_err();
        let expected = "expected a list of 2 elements, as the schema declares, but found";
        assert_eq!(error.to_string(), format!("column \"t\": row {row}: {expected} {found}"));
    }
}

#[test]
fn indices_of_every_width_are_gathered_from_any_position() {
    let dictionary: Vec<u32> = (0..1 << 21).map(|index| !index).collect();
    for width in 1..=32 {
        let (mut dice, mut data) = (Dice::new(width as u64), Vec::new());
        let indices: Vec<_> = (0..104).map(|_| dice.below(1 << width.min(21))).collect();
        let bits: Vec<_> =
            indices.iter().flat_map(|index| (0..width).map(move |bit| (index >> bit & 1) as u8)).collect();
        push_varint(&mut data, 13 << 1 | 1);
        data.extend(bits.chunks(8).map(|bits| bits.iter().rev().fold(0, |byte, bit| byte << 1 | bit)));
        for range in [0..104, 3..101, 9..11, 103..104] {
            let mut out = vec![0; range.len()];
            Run::default().gather((&data, width), &dictionary, range.start, &mut out).unwrap();
            assert!(out.iter().map(|&value| !value as usize).eq(indices[range].iter().copied()), "width {width}");
        }
        let too_short = &dictionary[..*indices.iter().max().unwrap()];
        assert!(Run::default().gather((&data, width), too_short, 0, &mut [0; 104]).is_err());
    }
}

#[test]
fn damaged_pages_give_errors_or_valid_arrays() {
    let (mut refused, damaged) = (0, NamedTempFile::new().unwrap());
    for seed in 0..40 {
        let mut dice = Dice::new(seed);
        let batch = dice.batch(30).project(&[0, 2]).unwrap();
        let file = if seed % 3 == 0 { write_fast(&batch, 9, "") } else { write_stock(&batch, dice.properties()) };
        let original = fs::read(file.path()).unwrap();
        for _ in 0..40 {
            let mut bytes = original.clone();
            for _ in 0..=dice.below(3) {
                let (at, any) = (dice.below(bytes.len()), dice.below(256) as u8);
                bytes[at] = dice.pick(&[any, 0, 0xff, bytes[at] ^ 1 << (any % 8)]);
            }
            fs::write(damaged.path(), bytes).unwrap();
            // Only other crates' code may need the guard.
            let Ok(file) = guarded(|| open(damaged.path())) else { continue };
            for column in (0..file.schema().fields().len()).filter(|&column| file.column(column).fast.is_some()) {
                let _ = file.split(&[column], 1);
                let taken = file.take(&[column], &[batch.num_rows() - 1, 0]);
                for outcome in [read(&file, &[column], None), taken] {
                    refused += usize::from(outcome.is_err());
                    outcome.iter().flatten().for_each(|batch| batch.column(0).to_data().validate_full().unwrap());
                }
            }
        }
    }
    assert!(refused > 80, "only {refused} reads were refused");
}

#[test]
fn a_file_that_was_replaced_is_not_read_with_the_old_footer() {
    let column = |len| RecordBatch::try_from_iter([("x", Arc::new(Int32Array::from_iter_values(0..len)) as ArrayRef)]);
    let (old, new) = (write_fast(&column(3).unwrap(), 9, ""), write_fast(&column(90).unwrap(), 9, ""));
    let file = open(old.path()).unwrap();
    fs::copy(new.path(), old.path()).unwrap();
    assert_eq!(file.take(&[0], &[1]).unwrap_err().to_string(), "the file has changed since it was opened");
}

#[test]
fn even_rows_of_any_size_are_written_whole() {
    // Levels change their encoding at 24 elements, and pages end at 512 KB or 65,536 rows.
    let small = [1, 2, 7, 8, 23, 24, 25, 26, 31, 32, 33, 129, 130].map(|size| (150, size));
    for (rows, size) in small.into_iter().chain([(66_000, 1), (3000, 25), (3, 70_000)]) {
        let batch = tensors(&DataType::Float64, rows, size);
        for step in [1, 2, 3, 4, 61, 66_000].into_iter().filter(|step| rows / step <= 150) {
            let file = write_fast(&batch, step, "");
            assert_eq!(read_stock(file.path()).columns(), batch.columns(), "{rows} rows of {size}, {step} at a time");
        }
    }
}
