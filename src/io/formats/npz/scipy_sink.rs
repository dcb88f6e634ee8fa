//! Writes a sparse column as `scipy.sparse.save_npz` would: CSR for vectors, and COO for more axes.

use std::fs::File;
use std::io::{Read, Write};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::FieldRef;

use super::archive::{ArchiveWriter, Compression};
use crate::io::batches::source::Sink;
use crate::io::formats::npy::column::{Scratch, UniformRows};
use crate::io::formats::npy::encoding::{Encoding, write_numbers};
use crate::types::shape;
use crate::{DType, Result};

pub(super) fn create(file: File, field: &FieldRef, compression: Compression) -> Result<Box<dyn Sink>> {
    let rows = UniformRows::new(field)?;
    let dtype = rows.tensor_type().dtype();
    if dtype.is_text() || dtype == DType::Float16 {
        let refusal = error!(Type, "SciPy's sparse arrays cannot hold {dtype}; convert with tensor_cast");
        return Err(refusal.in_column(field.name()));
    }
    let mut axes: Vec<_> = rows.shape().iter().map(|_| Scratch::new()).collect();
    if axes.len() == 2 {
        put(&mut axes[0], 0)?;
    }
    Ok(Box::new(ScipySink { file, compression, rows, axes, data: Scratch::new(), entries: 0 }))
}

struct ScipySink {
    file: File,
    compression: Compression,
    rows: UniformRows,
    /// The 64-bit coordinates on each axis. CSR has its row splits in place of the first.
    axes: Vec<Scratch>,
    data: Scratch,
    entries: usize,
}

fn put(out: &mut dyn Write, number: usize) -> Result<()> {
    Ok(out.write_all(&(number as u64).to_le_bytes())?)
}

/// Copies `count` numbers that [`put`] wrote, keeping the low bytes that `encoding` has room for.
fn copy_indices(scratch: Scratch, count: usize, encoding: Encoding, out: &mut dyn Write) -> Result<()> {
    let (mut input, mut number) = (scratch.into_reader()?, [0; 8]);
    for _ in 0..count {
        input.read_exact(&mut number)?;
        out.write_all(&number[..encoding.width])?;
    }
    Ok(())
}

impl ScipySink {
    fn write_column(&mut self, array: &ArrayRef) -> Result<()> {
        let first_row = self.rows.shape()[0];
        let tensors = self.rows.admit(array)?;
        let row_shape = self.rows.shape().split_off(1);
        for row in 0..tensors.len() {
            self.entries += tensors.span(row).len();
            if let [splits, columns] = &mut self.axes[..] {
                put(splits, self.entries)?;
                tensors.entries(row).try_for_each(|(column, _)| put(columns, column))?;
                continue;
            }
            for (index, _) in tensors.entries(row) {
                let coordinates = std::iter::once(first_row + row).chain(shape::coordinates(index, &row_shape));
                self.axes.iter_mut().zip(coordinates).try_for_each(|(axis, coordinate)| put(axis, coordinate))?;
            }
        }
        write_numbers(tensors.flat_values(), &mut self.data)
    }
}

impl Sink for ScipySink {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.write_column(batch.column(0)).map_err(|error| error.in_column(self.rows.name()))
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let Self { file, compression, rows, axes, data, entries } = *self;
        let shape = rows.shape();
        let is_narrow = shape.iter().chain([&entries]).all(|&size| i32::try_from(size).is_ok());
        let index = Encoding::number(if is_narrow { DType::Int32 } else { DType::Int64 });
        let mut archive = ArchiveWriter::new(file, compression);
        let format = if shape.len() == 2 {
            for ((name, count), axis) in [("indptr", shape[0] + 1), ("indices", entries)].into_iter().zip(axes) {
                archive.add(name, index, &[count], |out| copy_indices(axis, count, index, out))?;
            }
            b"csr"
        } else {
            archive.add("coords", index, &[shape.len(), entries], |out| {
                axes.into_iter().try_for_each(|axis| copy_indices(axis, entries, index, out))
            })?;
            b"coo"
        };
        archive.add("format", Encoding::text(DType::Bytes, format.len()), &[], |out| Ok(out.write_all(format)?))?;
        archive.add("shape", Encoding::number(DType::Int64), &[shape.len()], |out| {
            shape.iter().try_for_each(|&size| put(out, size))
        })?;
        archive.add("data", Encoding::number(rows.tensor_type().dtype()), &[entries], |out| data.copy_to(out))?;
        archive.add("_is_array", Encoding::number(DType::Bool), &[], |out| Ok(out.write_all(&[1])?))?;
        archive.finish()
    }
}
