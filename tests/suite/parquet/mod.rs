//! Parquet as users meet it: options, the standard layout of written files, and damaged files.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int64Array, RecordBatch};
use arrow::compute::concat_batches;
use arrow::datatypes::{DataType, Field, Schema};
use parquet::basic::Compression;
use parquet::file::metadata::{PageIndexPolicy, ParquetMetaData, ParquetMetaDataReader};
use tensorcol::io::{Table, Writer};
use tensorcol::{Result, TensorArray};

/// An `id` and a uint8 `image` of the given shape.
fn images(rows: usize, shape: &[i64]) -> RecordBatch {
    let pixels = (0..rows * shape.iter().product::<i64>() as usize).map(|at| (at % 251) as u8).collect();
    let images = TensorArray::from_values::<u8>(rows, shape, pixels).unwrap();
    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(0..rows as i64));
    let schema = Schema::new(vec![Field::new("id", DataType::Int64, true), images.to_field("image")]);
    RecordBatch::try_new(Arc::new(schema), vec![ids, images.to_arrow().unwrap()]).unwrap()
}

fn write(path: &Path, batch: &RecordBatch, options: &str) -> Result<ParquetMetaData> {
    let mut writer = Writer::create(path, batch.schema(), &options.parse()?)?;
    writer.write(batch)?;
    writer.finish()?;
    let reader = ParquetMetaDataReader::new().with_offset_index_policy(PageIndexPolicy::Required);
    Ok(reader.parse_and_finish(&File::open(path)?)?)
}

fn read(path: &Path, options: &str) -> Result<RecordBatch> {
    let table = Table::open([path], &options.parse()?)?;
    Ok(concat_batches(&table.schema(), &table.read().collect::<Result<Vec<_>>>()?)?)
}

#[test]
fn every_codec_reads_back_on_both_paths() {
    let folder = tempfile::tempdir().unwrap();
    let (path, batch) = (folder.path().join("images.parquet"), images(20, &[4, 5]));
    let codecs = ["none", "Snappy", "zstd", "ZSTD(3)", "gzip", "gzip(9)", "brotli", "lz4"];
    for options in codecs.map(|codec| format!("compression={codec}")).iter().chain([&"fast=false".into()]) {
        write(&path, &batch, options).unwrap();
        assert_eq!(read(&path, "").unwrap().columns(), batch.columns(), "{options}");
        assert_eq!(read(&path, "fast=false").unwrap().columns(), batch.columns(), "{options}");
    }
    for codec in ["lzo", "zstd(99)", "snappy(1)", "zstd("] {
        let error = write(&path, &batch, &format!("compression=\"{codec}\"")).unwrap_err().to_string();
        assert!(error.contains("expected none, snappy, zstd"), "{error}");
    }
}

#[test]
fn written_files_are_standard_and_compact() {
    let folder = tempfile::tempdir().unwrap();
    let (path, batch) = (folder.path().join("images.parquet"), images(1024, &[32, 32, 3]));
    let metadata = write(&path, &batch, "row_group_size=1MB").unwrap();
    assert_eq!(metadata.num_row_groups(), 4);
    let [id, image] = metadata.row_group(0).columns() else { panic!("expected two leaves") };
    assert_eq!(image.column_path().string(), "image.list.element");
    assert_eq!((id.compression(), image.compression()), (Compression::SNAPPY, Compression::UNCOMPRESSED));
    assert_eq!(image.statistics().unwrap().null_count_opt(), Some(0));
    assert_eq!(metadata.offset_index().unwrap()[0][1].page_locations().len(), 2);
    assert!(fs::metadata(&path).unwrap().len() < 1024 * 3072 * 101 / 100);
    assert_eq!(read(&path, "").unwrap().columns(), batch.columns());
}

#[test]
fn no_rows_and_no_elements_survive() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("empty.parquet");
    for batch in [images(0, &[2, 2]), images(3, &[0]), images(3, &[2, 0])] {
        write(&path, &batch, "").unwrap();
        let found = read(&path, "").unwrap();
        assert_eq!(found.schema().fields(), batch.schema().fields());
        assert_eq!(found.column(1).len(), batch.num_rows());
    }
}

#[test]
fn files_of_other_producers_read_alike_on_both_paths() {
    let mut compared = 0;
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/interop/files")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "parquet")
            && let Ok(stock) = read(&path, "fast=false")
        {
            assert_eq!(read(&path, "").unwrap(), stock, "{}", path.display());
            compared += 1;
        }
    }
    assert!(compared > 75, "only {compared} files were compared");
}

#[test]
fn a_cut_or_damaged_file_is_named_in_its_error() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("broken.parquet");
    write(&path, &images(3, &[2, 2]), "compression=snappy").unwrap();
    let whole = fs::read(&path).unwrap();
    for len in (0..whole.len()).step_by(41) {
        fs::write(&path, &whole[..len]).unwrap();
        assert!(read(&path, "").unwrap_err().to_string().contains("broken.parquet"));
    }
    for at in 0..whole.len() {
        let mut bytes = whole.clone();
        bytes[at] ^= [0xff, 0x01, 0x10][at % 3];
        fs::write(&path, bytes).unwrap();
        for error in ["", "fast=false"].iter().filter_map(|options| read(&path, options).err()) {
            assert!(error.to_string().contains("broken.parquet"), "byte {at}: {error}");
        }
    }
}

#[test]
fn numbers_that_never_repeat_lose_their_dictionary() {
    let folder = tempfile::tempdir().unwrap();
    let column = |period: i64| Arc::new(Int64Array::from_iter_values((0..6000).map(|row| row % period))) as ArrayRef;
    let batch = RecordBatch::try_from_iter([("id", column(6000)), ("label", column(10))]).unwrap();
    let path = folder.path().join("labels.parquet");
    let metadata = write(&path, &batch, "row_group_size=32KB").unwrap();
    let has_dictionary = |column| -> Vec<bool> {
        metadata.row_groups().iter().map(|group| group.column(column).dictionary_page_offset().is_some()).collect()
    };
    assert_eq!((has_dictionary(0), has_dictionary(1)), (vec![true, false, false], vec![true; 3]));
    assert!(metadata.row_group(2).column(0).statistics().unwrap().max_bytes_opt().is_some());
    assert_eq!(read(&path, "fast=false").unwrap().columns(), batch.columns());
}
