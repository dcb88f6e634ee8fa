//! A column on its way into one rectangular array.

use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Field, FieldRef, Schema};
use tempfile::SpooledTempFile;

use super::encoding::{Encoding, write_numbers};
use crate::array::values::cast::to_dtype;
use crate::types::tag::list_child;
use crate::types::{Shape, Shown};
use crate::{DType, Layout, Result, TensorArray, TensorType};

const BUFFER_BYTES: usize = 1 << 16;

/// Bytes that wait for their turn in the output: in memory while they are few, and then in a nameless file.
pub(crate) struct Scratch(BufWriter<SpooledTempFile>);

impl Scratch {
    pub(crate) fn new() -> Self {
        Self(BufWriter::new(SpooledTempFile::new(BUFFER_BYTES)))
    }

    pub(crate) fn into_reader(self) -> Result<impl Read> {
        let mut file = self.0.into_inner().map_err(io::IntoInnerError::into_error)?;
        file.rewind()?;
        Ok(BufReader::with_capacity(BUFFER_BYTES, file))
    }

    pub(crate) fn copy_to(self, out: &mut dyn Write) -> Result<()> {
        Ok(io::copy(&mut self.into_reader()?, out).map(drop)?)
    }
}

impl Write for Scratch {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Admits the rows that one array can hold: whole ones, all of the shape of the first.
pub(crate) struct UniformRows {
    field: FieldRef,
    ty: TensorType,
    row_shape: Option<Shape>,
    rows: usize,
}

impl UniformRows {
    pub(crate) fn new(field: &FieldRef) -> Result<Self> {
        let ty = array_type(field).map_err(|error| error.in_column(field.name()))?;
        Ok(Self { field: field.clone(), row_shape: ty.shape().map(Shape::from_vec), ty, rows: 0 })
    }

    pub(crate) fn name(&self) -> &str {
        self.field.name()
    }

    pub(crate) fn tensor_type(&self) -> &TensorType {
        &self.ty
    }

    /// The shape of the array so far, rows first. Without rows, a size that varies is 0.
    pub(crate) fn shape(&self) -> Vec<usize> {
        let declared = || self.ty.dims().iter().map(|size| size.unwrap_or(0)).collect();
        std::iter::once(self.rows).chain(self.row_shape.clone().unwrap_or_else(declared)).collect()
    }

    pub(crate) fn admit(&mut self, array: &ArrayRef) -> Result<TensorArray> {
        let tensors = TensorArray::try_new(&self.field, array)?;
        if let Some(row) = tensors.nulls().and_then(|valid| valid.iter().position(|valid| !valid)) {
            let advice = "leave such rows out, or write Parquet or Arrow";
            return Err(error!(Null, "the row is null, which this format cannot hold; {advice}").at_row(row));
        }
        tensors.require_complete()?;
        for row in (0..tensors.len()).filter(|_| self.ty.size().is_none()) {
            let shape = tensors.row_shape(row);
            let expected = self.row_shape.get_or_insert_with(|| shape.clone());
            let fault = if !tensors.is_rectangular(row, &shape) {
                "its lists differ in length".into()
            } else if shape != *expected {
                format!("it has shape {} and earlier rows have {}", Shown(&shape), Shown(expected))
            } else {
                continue;
            };
            let advice = "pad with tensor_pad_to, or write Parquet or Arrow";
            return Err(error!(Shape, "this format needs one shape for all rows, but {fault}; {advice}").at_row(row));
        }
        self.rows += tensors.len();
        Ok(tensors)
    }
}

fn array_type(field: &Field) -> Result<TensorType> {
    let mut element = field.data_type();
    while let Some(item) = list_child(element) {
        element = item.data_type();
    }
    ensure!(!matches!(element, DataType::Decimal128(..)), Type, "this format has no decimals; cast them to a float");
    TensorType::from_field(field)
}

/// Writes the elements of a dense column.
pub(crate) struct DenseColumn {
    rows: UniformRows,
    longest_text: usize,
}

impl DenseColumn {
    pub(crate) fn new(field: &FieldRef) -> Result<Self> {
        let rows = UniformRows::new(field)?;
        if rows.ty.layout() == Layout::Sparse {
            let advice = "convert them with tensor_to_dense, or write this column alone to an .npz file";
            return Err(error!(Layout, "sparse tensors cannot go in a dense array; {advice}").in_column(field.name()));
        }
        Ok(Self { rows, longest_text: 0 })
    }

    /// One for each column.
    pub(crate) fn all(schema: &Schema) -> Result<Vec<Self>> {
        ensure!(!schema.fields().is_empty(), Layout, "expected at least one column");
        schema.fields().iter().map(Self::new).collect()
    }

    pub(crate) fn name(&self) -> &str {
        self.rows.name()
    }

    pub(crate) fn dtype(&self) -> DType {
        self.rows.ty.dtype()
    }

    pub(crate) fn shape(&self) -> Vec<usize> {
        self.rows.shape()
    }

    pub(crate) fn encoding(&self) -> Encoding {
        match self.dtype() {
            text if text.is_text() => Encoding::text(text, self.longest_text),
            number => Encoding::number(number),
        }
    }

    /// Writes numbers in their final form. Text still has to pass through [`copy`](Self::copy).
    pub(crate) fn write(&mut self, array: &ArrayRef, out: &mut dyn Write) -> Result<()> {
        let written = self.rows.admit(array).and_then(|tensors| match tensors.dtype() {
            DType::String | DType::Bytes => self.write_text(&tensors, out),
            _ => write_numbers(tensors.flat_values(), out),
        });
        written.map_err(|error| error.in_column(self.name()))
    }

    /// Each element behind its length in bytes.
    fn write_text(&mut self, tensors: &TensorArray, out: &mut dyn Write) -> Result<()> {
        let values = to_dtype(tensors.flat_values(), DType::Bytes)?;
        let values = values.as_binary::<i32>();
        tensors.check_values(
            |position| values.value(position).ends_with(&[0]),
            |_| error!(Value, "an element ends with a zero byte, which NumPy would take for padding"),
        )?;
        for text in values.iter().flatten() {
            let is_string = tensors.dtype() == DType::String;
            let length = if is_string { String::from_utf8_lossy(text).chars().count() } else { text.len() };
            self.longest_text = self.longest_text.max(length);
            out.write_all(&(text.len() as u32).to_le_bytes())?;
            out.write_all(text)?;
        }
        Ok(())
    }

    /// Moves what [`write`](Self::write) put in `scratch` to the output.
    pub(crate) fn copy(&self, scratch: Scratch, out: &mut dyn Write) -> Result<()> {
        if !self.dtype().is_text() {
            return scratch.copy_to(out);
        }
        let (mut input, mut text, mut padded) = (scratch.into_reader()?, Vec::new(), Vec::new());
        for _ in 0..self.shape().iter().product::<usize>() {
            let mut length = [0; 4];
            input.read_exact(&mut length)?;
            text.resize(u32::from_le_bytes(length) as usize, 0);
            input.read_exact(&mut text)?;
            padded.clear();
            if self.dtype() == DType::String {
                padded.extend(String::from_utf8_lossy(&text).chars().flat_map(|letter| (letter as u32).to_le_bytes()));
            } else {
                padded.extend(&text);
            }
            padded.resize(self.encoding().width, 0);
            out.write_all(&padded)?;
        }
        Ok(())
    }
}
