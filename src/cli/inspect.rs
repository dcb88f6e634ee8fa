//! `tensorcol inspect`: what each column of a file holds.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::compute::{ImageFormat, OnError, image_shape};
use crate::{DType, TensorArray, TensorType, label_names};
use arrow::array::{Array, ArrayRef, AsArray};
use clap::Args;
use indicatif::HumanBytes;

use super::engine::Resources;
use super::failure::Result;
use super::inputs::{Column, Reading};
use super::output::{self, counted};
use super::rows::{Block, Rows, Scalar};
use super::table;

const HEADINGS: [&str; 9] = ["column", "type", "nulls", "shapes", "size", "density", "range", "mean", "notes"];

/// Class names listed of a label column.
const MAX_LABELS: usize = 5;

#[derive(Args)]
pub struct Inspect {
    /// A file, or files, folders and globs that make one table
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

impl Inspect {
    pub fn run(self, resources: Resources) -> Result<()> {
        let input = self.reading.open(&self.inputs)?;
        let mut summaries = Vec::new();
        for columns in input.leaves().chunk_by(|a, b| a.table == b.table) {
            let first = summaries.len();
            summaries.extend(columns.iter().map(|column| Summary::new(column)));
            for arrays in input.read(columns, resources)? {
                summaries[first..].iter_mut().zip(arrays?).try_for_each(|(summary, array)| summary.add(&array))?;
            }
        }
        let rows = summaries.first().map_or(0, |summary| summary.rows);
        let is_even = summaries.iter().all(|summary| summary.rows == rows);
        let lines = summaries.iter().map(|summary| summary.cells(!is_even)).collect::<Result<Vec<_>>>()?;
        let columns = HEADINGS.iter().enumerate().filter_map(|(at, heading)| {
            let cells: Vec<String> = lines.iter().map(|line| line[at].clone()).collect();
            (at == 0 || cells.iter().any(|cell| !cell.is_empty())).then(|| (heading.to_string(), cells))
        });
        let length = if is_even { counted(rows, "row") } else { "members of different lengths".into() };
        let size = HumanBytes(input.tables[0].stored_bytes());
        let title = format!("{}: {length}, {}, {size} on disk", self.name(), counted(lines.len(), "column"));
        Ok(output::print(format_args!("{title}\n{}", table::draw(columns)?))?)
    }

    fn name(&self) -> String {
        match &self.inputs[..] {
            [path] => path.display().to_string(),
            several => format!("{} inputs", several.len()),
        }
    }
}

struct Summary {
    column: Column,
    /// Absent for a column that is no tensor, such as one of dates.
    tensors: Option<TensorType>,
    rows: usize,
    null_rows: usize,
    /// Nulls that stand in a ragged row's lists.
    null_items: usize,
    /// The least and the greatest size of each axis, where shapes vary.
    sizes: Vec<(usize, usize)>,
    bytes: usize,
    elements: Elements,
    /// How many rows of bytes are images of each format.
    images: BTreeMap<ImageFormat, usize>,
}

#[derive(Default)]
struct Elements {
    /// Sparse tensors can have more than 64 bits count.
    logical: u128,
    stored: u128,
    nonzero: u64,
    nulls: u64,
    nans: u64,
    sum: f64,
    range: Option<(Scalar<'static>, Scalar<'static>)>,
}

impl Summary {
    fn new(column: &Column) -> Self {
        let (column, tensors) = (column.clone(), TensorType::from_field(&column.field).ok());
        Self {
            column,
            tensors,
            rows: 0,
            null_rows: 0,
            null_items: 0,
            sizes: Vec::new(),
            bytes: 0,
            elements: Elements::default(),
            images: BTreeMap::new(),
        }
    }

    fn add(&mut self, array: &ArrayRef) -> Result<()> {
        self.rows += array.len();
        self.null_rows += array.logical_null_count();
        let mut weigh = |array: &ArrayRef| array.to_data().get_slice_memory_size().map(|bytes| self.bytes += bytes);
        if self.tensors.is_none() {
            return Ok(weigh(array)?);
        }
        let tensors = TensorArray::try_new(&self.column.field, array)?;
        weigh(tensors.flat_values())?;
        tensors.indices().map_or(Ok(()), |indices| weigh(&indices.to_arrow()))?;
        let levels = std::iter::successors(tensors.items(), |items| items.items());
        self.null_items += levels.filter_map(TensorArray::nulls).map(|nulls| nulls.null_count()).sum::<usize>();
        let shape_varies = tensors.tensor_type().shape().is_none();
        let rows = Rows::new(&tensors)?;
        for row in 0..tensors.len() {
            rows.row(row).each_block(&[], 0, &mut |_, block| self.elements.add(block));
            if shape_varies && let Some(shape) = tensors.shape(row)? {
                self.add_shape(&shape);
            }
        }
        if tensors.dtype() == DType::Bytes && tensors.tensor_type().rank() == 0 {
            self.add_images(&tensors)
        } else {
            Ok(())
        }
    }

    fn add_shape(&mut self, shape: &[usize]) {
        self.sizes.resize(shape.len(), (usize::MAX, 0));
        for ((least, greatest), &size) in self.sizes.iter_mut().zip(shape) {
            (*least, *greatest) = (size.min(*least), size.max(*greatest));
        }
    }

    fn add_images(&mut self, files: &TensorArray) -> Result<()> {
        let shapes = image_shape(&files.to_arrow()?, OnError::Null)?;
        let formats = files.flat_values().as_binary::<i32>().iter().map(|bytes| ImageFormat::of(bytes?));
        for (row, (format, shape)) in formats.zip(shapes.values::<i64>()?.as_chunks::<3>().0).enumerate() {
            if let Some(format) = format.filter(|_| !shapes.is_null(row)) {
                *self.images.entry(format).or_default() += 1;
                self.add_shape(&shape.map(|size| size as usize));
            }
        }
        Ok(())
    }

    fn cells(&self, with_rows: bool) -> Result<[String; HEADINGS.len()]> {
        let Elements { logical, nonzero, nulls, nans, sum, range, .. } = self.elements;
        let dtype = self.tensors.as_ref().map_or(DType::Float64, TensorType::dtype);
        let span = |&(least, greatest): &(usize, usize)| {
            if least == greatest { least.to_string() } else { format!("{least}..{greatest}") }
        };
        let shapes = self.sizes.iter().map(span).reduce(|all, axis| format!("{all}, {axis}"));
        let density = (logical > 0 && self.images.is_empty())
            .then(|| format!("{}%", rounded(100.0 * nonzero as f64 / logical as f64)));
        let mean = range.map(|_| rounded(sum / (logical - u128::from(nulls + nans)) as f64));
        let range = range.map(|(least, greatest)| format!("{} to {}", least.shown_as(dtype), greatest.shown_as(dtype)));
        Ok([
            self.column.name.clone(),
            table::type_name(&self.column.field),
            self.null_rows.to_string(),
            shapes.map(|axes| format!("[{axes}]")).unwrap_or_default(),
            HumanBytes(self.bytes as u64).to_string(),
            density.unwrap_or_default(),
            range.unwrap_or_default(),
            mean.unwrap_or_default(),
            self.notes(with_rows)?,
        ])
    }

    fn notes(&self, with_rows: bool) -> Result<String> {
        let Elements { logical, stored, nulls, nans, .. } = self.elements;
        let nulls = nulls as usize + self.null_items;
        let labels = label_names(&self.column.field)?.map(|names| {
            let more = if names.len() > MAX_LABELS { ", ..." } else { "" };
            format!("{}: {}{more}", counted(names.len(), "label"), names[..names.len().min(MAX_LABELS)].join(", "))
        });
        let kinds = self.images.iter().map(|(format, count)| format!("{count} {format}"));
        let others = self.rows - self.null_rows - self.images.values().sum::<usize>();
        let notes = [
            kinds.reduce(|all, kind| format!("{all}, {kind}")).map(|kinds| format!("images: {kinds}")),
            (others > 0 && !self.images.is_empty()).then(|| format!("{others} without an image's header")),
            with_rows.then(|| counted(self.rows, "row")),
            self.tensors.as_ref().and_then(TensorType::dim_names).map(|names| format!("axes {}", names.join(", "))),
            (stored < logical).then(|| format!("{stored} stored")),
            (nans > 0).then(|| format!("{nans} NaN")),
            (nulls > 0).then(|| counted(nulls, "null element")),
            labels,
        ];
        Ok(notes.into_iter().flatten().collect::<Vec<_>>().join("\n"))
    }
}

impl Elements {
    fn add(&mut self, block: &Block) {
        let (size, entries, fill) = (block.shape.iter().product::<usize>(), block.entries(), block.fill());
        self.logical += size as u128;
        self.stored += entries.len() as u128;
        if entries.len() < size {
            self.add_value(fill, fill);
        }
        entries.for_each(|(_, value)| self.add_value(value, fill));
    }

    #[inline]
    fn add_value(&mut self, value: Scalar, fill: Scalar) {
        self.nonzero += u64::from(value != fill && value != Scalar::Null);
        let number = match value {
            Scalar::Null => return self.nulls += 1,
            Scalar::Float(float) if float.is_nan() => return self.nans += 1,
            Scalar::Text(_) => return,
            Scalar::Float(float) => Scalar::Float(float),
            Scalar::Integer(integer) => Scalar::Integer(integer),
        };
        self.sum += number.number().unwrap_or(0.0);
        let (least, greatest) = self.range.get_or_insert((number, number));
        if number < *least {
            *least = number;
        } else if number > *greatest {
            *greatest = number;
        }
    }
}

/// To four significant digits.
pub fn rounded(number: f64) -> String {
    let near: f64 = format!("{number:.3e}").parse().unwrap_or(number);
    format!("{near:?}").trim_end_matches(".0").into()
}
