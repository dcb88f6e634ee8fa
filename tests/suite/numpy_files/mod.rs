//! `.npy`, `.npz`, SciPy's `.npz` and safetensors, against files put together byte by byte and files of their makers.

mod npy;
mod npz;
mod safetensors;
mod scipy;
mod writing;

use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use tempfile::TempDir;
use tensorcol::arrow::array::RecordBatch;
use tensorcol::arrow::datatypes::Schema;
use tensorcol::io::{Table, Writer};
use tensorcol::{Result, TensorArray};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::arrays::support::rows_of;

/// A file in a folder that goes away with it.
pub struct Saved {
    pub path: PathBuf,
    _folder: TempDir,
}

impl Saved {
    pub fn named(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { path: folder.path().join(name), _folder: folder }
    }

    pub fn bytes(name: &str, bytes: &[u8]) -> Self {
        let saved = Self::named(name);
        std::fs::write(&saved.path, bytes).unwrap();
        saved
    }

    pub fn batches(name: &str, options: &str, batches: &[RecordBatch]) -> Result<Self> {
        let saved = Self::named(name);
        let mut writer = Writer::create(&saved.path, batches[0].schema(), &options.parse()?)?;
        batches.iter().try_for_each(|batch| writer.write(batch))?;
        writer.finish().map(|_| saved)
    }

    fn read(&self, options: &str) -> Result<Value> {
        read(&self.path, options)
    }
}

pub fn batch(columns: &[(&str, &TensorArray)]) -> RecordBatch {
    let fields: Vec<_> = columns.iter().map(|(name, column)| column.to_field(*name)).collect();
    let arrays = columns.iter().map(|(_, column)| column.to_arrow().unwrap()).collect();
    RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays).unwrap()
}

pub fn column(batch: &RecordBatch, place: usize) -> TensorArray {
    TensorArray::try_new(batch.schema().field(place), batch.column(place)).unwrap()
}

/// Each column by name, as nested arrays.
fn read(path: &Path, options: &str) -> Result<Value> {
    let table = Table::open([path], &options.parse()?)?;
    let batches = table.read().collect::<Result<Vec<_>>>()?;
    assert_eq!(table.rows(), Some(batches.iter().map(RecordBatch::num_rows).sum()));
    let rows = |place| -> Value {
        batches.iter().flat_map(|batch| rows_of(&column(batch, place)).as_array().unwrap().clone()).collect()
    };
    Ok(table.schema().fields().iter().enumerate().map(|(place, field)| (field.name().clone(), rows(place))).collect())
}

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/interop/files").join(name)
}

#[track_caller]
pub fn refused<T>(outcome: Result<T>, parts: &[&str]) {
    let Err(error) = outcome else { panic!("expected an error with {parts:?}") };
    let message = error.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "expected {parts:?} in {message:?}");
}

fn npy_with_header(header: &str, data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x01\x00", &(header.len() as u16 + 1).to_le_bytes()[..], header.as_bytes(), b"\n", data].concat()
}

pub fn npy(descr: &str, fortran: bool, shape: &[usize], data: &[u8]) -> Vec<u8> {
    let sizes: String = shape.iter().map(|size| format!("{size}, ")).collect();
    let order = if fortran { "True" } else { "False" };
    npy_with_header(&format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': ({sizes}), }}"), data)
}

fn int32(shape: &[usize], values: &[i32]) -> Vec<u8> {
    npy("<i4", false, shape, &values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())
}

fn npz(method: CompressionMethod, members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive.start_file(format!("{name}.npy"), SimpleFileOptions::DEFAULT.compression_method(method)).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn no_cut_or_changed_byte_panics_and_no_cut_file_is_read() {
    let samples = [
        ("numpy_big_endian_fortran.npy", ""),
        ("numpy_unicode.npy", ""),
        ("numpy_compressed.npz", "member=images"),
        ("scipy_bsr.npz", ""),
        ("safetensors_several.safetensors", "member=ids"),
    ];
    for (name, options) in samples {
        let whole = std::fs::read(sample(name)).unwrap();
        let (saved, expected) = (Saved::named(name), read(&sample(name), options).unwrap());
        for at in (0..whole.len()).step_by(3) {
            std::fs::write(&saved.path, &whole[..at]).unwrap();
            refused(saved.read(options), &[name]);

            let mut changed = whole.clone();
            changed[at] ^= 1 << (at % 8);
            std::fs::write(&saved.path, changed).unwrap();
            match saved.read(options) {
                Ok(found) => assert!(found == expected || !name.ends_with(".npz"), "{name}: byte {at} went unnoticed"),
                Err(error) => assert!(!error.to_string().contains("panic"), "{name}: byte {at}: {error}"),
            }
        }
    }
}
