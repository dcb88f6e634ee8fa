//! safetensors: a JSON header, and then the little-endian elements of each tensor.

use std::cmp::Reverse;
use std::io::{BufWriter, Read, Seek, Write};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::npy::array::PackedArray;
use super::npy::column::{DenseColumn, Scratch};
use super::npy::encoding::{Encoding, Widening};
use super::npy::source::ArraySource;
use crate::io::batches::source::{Sink, Source};
use crate::io::storage::input_file::InputFile;
use crate::io::storage::output_file::OutputFile;
use crate::options::Options;
use crate::{DType, Result};

/// The limit that the format itself sets.
const MAX_HEADER_BYTES: u64 = 100_000_000;
const LENGTH_BYTES: usize = 8;
const METADATA_KEY: &str = "__metadata__";

const DTYPES: [(Dtype, DType); 12] = [
    (Dtype::BOOL, DType::Bool),
    (Dtype::I8, DType::Int8),
    (Dtype::I16, DType::Int16),
    (Dtype::I32, DType::Int32),
    (Dtype::I64, DType::Int64),
    (Dtype::U8, DType::UInt8),
    (Dtype::U16, DType::UInt16),
    (Dtype::U32, DType::UInt32),
    (Dtype::U64, DType::UInt64),
    (Dtype::F16, DType::Float16),
    (Dtype::F32, DType::Float32),
    (Dtype::F64, DType::Float64),
];

/// The names and places of the tensors, in the order of the header, and where their data starts.
fn read_header(input_file: &InputFile) -> Result<(Vec<String>, Vec<TensorInfo>, u64)> {
    let mut file = input_file.open()?;
    let length = file.len();
    let mut claimed = [0; LENGTH_BYTES];
    file.read_exact(&mut claimed)?;
    let claimed = u64::from_le_bytes(claimed);
    let start = claimed.saturating_add(LENGTH_BYTES as u64);
    ensure!(
        start <= length,
        Format,
        "expected safetensors, but the header claims {claimed} of the file's {length} bytes"
    );
    ensure!(claimed <= MAX_HEADER_BYTES, Limit, "the header has {claimed} bytes, and the limit is {MAX_HEADER_BYTES}");
    let mut text = vec![0; claimed as usize];
    file.read_exact(&mut text)?;

    let unreadable = |reason| error!(Format, "cannot read the safetensors header: {reason}");
    let header: Map<String, Value> = serde_json::from_slice(&text).map_err(unreadable)?;
    let metadata = Metadata::deserialize(&header).map_err(unreadable)?;
    let (needed, found) = (metadata.data_len() as u64, length - start);
    let fault = if found < needed { "the file is cut short" } else { "more data follows the tensors" };
    ensure!(needed == found, Format, "{fault}: the header describes {needed} bytes, but there are {found}");

    let (names, tensors) = header.keys().filter_map(|name| Some((name.clone(), metadata.info(name)?.clone()))).unzip();
    Ok((names, tensors, start))
}

/// The names of the tensors, in the order of the header.
pub(crate) fn members(input_file: &InputFile) -> Result<Vec<String>> {
    read_header(input_file).map(|(names, ..)| names)
}

pub(crate) fn open(input_file: &InputFile, options: &mut Options) -> Result<Arc<dyn Source>> {
    let (names, tensors, start) = read_header(input_file)?;
    let storage = Arc::new(input_file.clone());
    ArraySource::open_members(&names, options.text("member").as_deref(), |place| {
        let TensorInfo { dtype, shape, data_offsets: (from, to) } = &tensors[place];
        let encoding = match DTYPES.iter().find(|pair| pair.0 == *dtype) {
            Some(pair) => Encoding::number(pair.1),
            None if *dtype == Dtype::BF16 => Encoding::widened(Widening::BFloat16),
            None if *dtype == Dtype::F8_E4M3 => Encoding::widened(Widening::E4M3),
            None if *dtype == Dtype::F8_E5M2 => Encoding::widened(Widening::E5M2),
            None => bail!(
                Type,
                "expected booleans, integers, floats of 16 bits or more, F8_E4M3 or F8_E5M2, but the dtype is {dtype}"
            ),
        };
        PackedArray::new(storage.clone(), start + *from as u64..start + *to as u64, encoding, shape)
    })
}

pub(crate) fn create(mut file: OutputFile, schema: SchemaRef, _options: &mut Options) -> Result<Box<dyn Sink>> {
    let mut tensors = Vec::new();
    for (place, column) in DenseColumn::all(&schema)?.into_iter().enumerate() {
        ensure!(
            column.name() != METADATA_KEY,
            Value,
            "safetensors reserves the name {METADATA_KEY}; rename the column"
        );
        let Some(&(dtype, _)) = DTYPES.iter().find(|pair| pair.1 == column.dtype()) else {
            let refusal = error!(Type, "safetensors holds booleans and numbers, not {}", column.dtype());
            return Err(refusal.in_column(column.name()));
        };
        tensors.push(Tensor { place, dtype, column, scratch: Some(Scratch::new()) });
    }
    // With the widest elements first, each tensor is aligned for readers that map the file.
    tensors.sort_by_key(|tensor| Reverse(tensor.dtype.bitsize()));
    tensors[0].scratch = None;
    let longest = tensors.iter().map(|tensor| {
        let shape = vec![usize::MAX; tensor.column.shape().len()];
        (tensor, TensorInfo { dtype: tensor.dtype, shape, data_offsets: (usize::MAX, usize::MAX) })
    });
    let header_bytes = header(longest.collect()).len().next_multiple_of(LENGTH_BYTES);
    file.write_all(&(header_bytes as u64).to_le_bytes())?;
    file.write_all(&vec![b' '; header_bytes])?;
    Ok(Box::new(SafetensorsSink { file: BufWriter::new(file), tensors }))
}

struct Tensor {
    /// The position among the columns.
    place: usize,
    dtype: Dtype,
    column: DenseColumn,
    /// Absent for the first tensor, which goes straight into the file.
    scratch: Option<Scratch>,
}

/// Lists the tensors in the order of the columns, in which they are read back.
fn header(mut tensors: Vec<(&Tensor, TensorInfo)>) -> String {
    tensors.sort_by_key(|(tensor, _)| tensor.place);
    let entries = tensors.iter().map(|(tensor, info)| (tensor.column.name().to_owned(), json!(info)));
    Value::Object(entries.collect()).to_string()
}

/// The file starts with blanks for the longest possible header, which the format allows as padding.
struct SafetensorsSink {
    file: BufWriter<OutputFile>,
    /// In the order of their data.
    tensors: Vec<Tensor>,
}

impl Sink for SafetensorsSink {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.tensors.iter_mut().try_for_each(|Tensor { place, column, scratch, .. }| match scratch {
            Some(scratch) => column.write(batch.column(*place), scratch),
            None => column.write(batch.column(*place), &mut self.file),
        })
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        for scratch in self.tensors.iter_mut().filter_map(|tensor| tensor.scratch.take()) {
            scratch.copy_to(&mut self.file)?;
        }
        let mut end = 0;
        let described = self.tensors.iter().map(|tensor| {
            let (start, shape) = (end, tensor.column.shape());
            end += shape.iter().product::<usize>() * tensor.column.encoding().width;
            (tensor, TensorInfo { dtype: tensor.dtype, shape, data_offsets: (start, end) })
        });
        let header = header(described.collect());
        self.file.seek(std::io::SeekFrom::Start(LENGTH_BYTES as u64))?;
        self.file.write_all(header.as_bytes())?;
        Ok(self.file.flush()?)
    }
}
