//! Reads what `scipy.sparse.save_npz` writes, as a sparse row for each slice of axis 0.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{Int64Type, Schema, SchemaRef};

use super::archive::Archive;
use crate::array::values::cast::{nonzero, to_dtype};
use crate::array::values::gather::take_values;
use crate::io::batches::source::{BATCH_BYTES, BATCH_ROWS, Batches, Source, rows_per_batch};
use crate::io::formats::npy::ONLY_COLUMN;
use crate::io::formats::npy::array::PackedArray;
use crate::io::formats::npy::source::{batch, batches, check_rows};
use crate::limits::MAX_RANK;
use crate::types::{Shown, shape};
use crate::{
    BlockMatrix, CompressedMatrix, CoordinateMatrix, DType, Indices, Offsets, Result, TensorArray, TensorType,
};

/// Rows beyond the number of values. They take no room in the file, but they do while it is sorted into rows.
const MAX_UNBACKED_ROWS: usize = 1 << 25;

#[derive(Debug)]
enum Structure {
    Csr {
        splits: PackedArray,
        indices: PackedArray,
    },
    Csc {
        splits: PackedArray,
        indices: PackedArray,
    },
    Bsr {
        splits: PackedArray,
        indices: PackedArray,
    },
    Dia {
        offsets: PackedArray,
    },
    /// Either `row` and `col`, or `coords` with a line for each axis.
    Coo {
        coordinates: Vec<PackedArray>,
    },
}

#[derive(Debug)]
struct ScipySource {
    schema: SchemaRef,
    /// An array of rank 1 is a matrix of one row.
    shape: Vec<usize>,
    structure: Structure,
    data: PackedArray,
    /// Kept only for rows that are taken in any order.
    loaded: OnceLock<TensorArray>,
}

/// `None` for an archive of ordinary arrays, where a member named `format` is no single word.
pub(super) fn open(archive: &mut Archive) -> Result<Option<Arc<dyn Source>>> {
    if !["format", "shape", "data"].iter().all(|name| archive.names().iter().any(|found| found == name)) {
        return Ok(None);
    }
    let is_word = |array: &PackedArray| array.shape().is_empty() && array.encoding().dtype.is_text();
    let Some(format) = archive.find("format")?.filter(is_word) else { return Ok(None) };
    ensure!(format.row_bytes() <= 64, Format, "expected the name of a sparse format in the member \"format\"");
    let format = to_dtype(&format.read_all()?, DType::Bytes)?;
    let format = String::from_utf8_lossy(format.as_binary::<i32>().value(0));

    let has_coords = archive.names().iter().any(|name| name == "coords");
    let mut member = |name: &str, rank: usize| {
        let array = archive.find(name)?.ok_or_else(|| error!(Format, "a {format} matrix needs the member {name:?}"))?;
        let (dtype, found) = (array.encoding().dtype, Shown(array.shape()));
        let (fits, wanted) =
            if name == "data" { (!dtype.is_text(), "numbers") } else { (dtype.is_integer(), "integers") };
        let fits = fits && array.shape().len() == rank;
        ensure!(fits, Format, "expected {wanted} of rank {rank} in the member {name:?}, but found {dtype} {found}");
        Ok(array)
    };
    let sizes = member("shape", 1)?;
    ensure!((1..=MAX_RANK).contains(&sizes.rows()), Limit, "expected 1 to {MAX_RANK} axes, but found {}", sizes.rows());
    let mut shape = shape::from_signed(&indices(&sizes)?.iter().collect::<Vec<_>>())?.to_vec();
    let rank = shape.len();
    let (structure, data_rank) = match (&*format, rank) {
        ("csr", 1 | 2) => (Structure::Csr { splits: member("indptr", 1)?, indices: member("indices", 1)? }, 1),
        ("csc", 2) => (Structure::Csc { splits: member("indptr", 1)?, indices: member("indices", 1)? }, 1),
        ("bsr", 2) => (Structure::Bsr { splits: member("indptr", 1)?, indices: member("indices", 1)? }, 3),
        ("dia", 2) => (Structure::Dia { offsets: member("offsets", 1)? }, 2),
        ("coo", 2) if !has_coords => (Structure::Coo { coordinates: vec![member("row", 1)?, member("col", 1)?] }, 1),
        ("coo", _) => {
            let coords = member("coords", 2)?;
            ensure!(coords.rows() == rank, Format, "{} lines of coords do not fit shape {shape:?}", coords.rows());
            (Structure::Coo { coordinates: vec![coords] }, 1)
        }
        _ => bail!(Format, "expected coo, or a csr, csc, bsr or dia matrix, but found {format:?} of shape {shape:?}"),
    };
    let data = member("data", data_rank)?;
    if rank == 1 {
        shape.insert(0, 1);
    }
    let values: usize = data.shape().iter().product();
    ensure!(
        matches!(structure, Structure::Csr { .. }) || shape[0].saturating_sub(values) <= MAX_UNBACKED_ROWS,
        Limit,
        "the matrix claims {} rows for {values} values, and the limit is {MAX_UNBACKED_ROWS} more rows than values",
        shape[0]
    );
    if let Structure::Csr { splits, .. } = &structure {
        let (rows, found) = (shape[0], splits.rows());
        ensure!(rows + 1 == found, Format, "{rows} rows need {} numbers in indptr, but there are {found}", rows + 1);
    }
    let field = TensorType::sparse(data.encoding().dtype, &shape::dims_of(&shape[1..]))?.to_field(ONLY_COLUMN);
    let schema = Arc::new(Schema::new(vec![field]));
    Ok(Some(Arc::new(ScipySource { schema, shape, structure, data, loaded: OnceLock::new() })))
}

fn indices(array: &PackedArray) -> Result<Indices> {
    Indices::from_arrow(&array.read_all()?).map_err(|error| error.without_row())
}

impl ScipySource {
    /// Like SciPy, this lets `indices` and `data` go on past the last split.
    fn splits(&self, splits: &PackedArray, indices: &PackedArray) -> Result<Offsets> {
        let (stored, values) = (indices.rows(), self.data.rows());
        ensure!(stored == values, Format, "there are {stored} indices for {values} values");
        let splits = to_dtype(&self::indices(splits)?.to_arrow(), DType::Int64)?;
        let splits = Offsets::try_large(splits.as_primitive::<Int64Type>().values().clone())?;
        ensure!(splits.end() <= stored, Format, "indptr ends at {}, but there are {stored} indices", splits.end());
        Ok(splits)
    }

    fn load(&self) -> Result<TensorArray> {
        let (shape, values) = ([self.shape[0], self.shape[1]], self.data.read_all()?);
        let compressed = |splits, positions| {
            let splits = self.splits(splits, positions)?;
            let per_index: usize = self.data.shape()[1..].iter().product();
            let (positions, values) =
                (indices(positions)?.slice(0..splits.end()), values.slice(0, splits.end() * per_index));
            Ok::<_, crate::Error>((splits, positions, values))
        };
        let rows = match &self.structure {
            Structure::Csr { splits, indices } => {
                let (splits, indices, values) = compressed(splits, indices)?;
                TensorArray::from_csr_rows(&CompressedMatrix::try_new(shape, splits, indices, values)?)
            }
            Structure::Csc { splits, indices } => {
                let (splits, indices, values) = compressed(splits, indices)?;
                TensorArray::from_csc_rows(&CompressedMatrix::try_new(shape, splits, indices, values)?)
            }
            Structure::Bsr { splits, indices } => {
                let (splits, indices, values) = compressed(splits, indices)?;
                let block = [self.data.shape()[1], self.data.shape()[2]];
                TensorArray::from_bsr_rows(&BlockMatrix::try_new(shape, block, splits, indices, values)?)
            }
            Structure::Dia { offsets } => TensorArray::from_coo_rows(&self.diagonals(offsets, &values)?),
            Structure::Coo { coordinates } => {
                let mut axes = Vec::new();
                for array in coordinates {
                    let (all, length) = (indices(array)?, array.shape()[array.shape().len() - 1]);
                    let lines = if array.shape().len() == 2 { array.rows() } else { 1 };
                    axes.extend((0..lines).map(|line| all.slice(line * length..(line + 1) * length)));
                }
                if axes.len() == 1 {
                    axes.insert(0, Indices::Small(vec![0; values.len()].into()));
                }
                TensorArray::from_coo_rows(&CoordinateMatrix::try_new(&self.shape, axes, values.clone())?)
            }
        };
        Ok(rows?.with_large_offsets(false))
    }

    /// `data[k, j]` lies in column `j` of diagonal `offsets[k]`. Zeros are padding, as in SciPy's `tocoo`.
    fn diagonals(&self, offsets: &PackedArray, values: &ArrayRef) -> Result<CoordinateMatrix> {
        let (count, length) = (self.data.rows(), self.data.shape()[1]);
        ensure!(offsets.rows() == count, Format, "there are {} offsets for {count} diagonals", offsets.rows());
        let offsets: Vec<i64> = indices(offsets)?.iter().collect();
        let (mut rows, mut columns, mut kept) = (Vec::new(), Vec::new(), Vec::new());
        for position in nonzero(values)?.set_indices() {
            let column = (position % length) as i64;
            let row = column.saturating_sub(offsets[position / length]);
            if (0..self.shape[0] as i64).contains(&row) && column < self.shape[1] as i64 {
                rows.push(row);
                columns.push(column);
                kept.push(position);
            }
        }
        let coordinates = vec![Indices::Large(rows.into()), Indices::Large(columns.into())];
        CoordinateMatrix::try_new(&self.shape, coordinates, take_values(values, &kept)?)
    }

    /// Holds only the row splits and one batch.
    fn stream_csr(&self, schema: SchemaRef, splits: &PackedArray, indices: &PackedArray) -> Result<Batches> {
        let (splits, width) = (self.splits(splits, indices)?, self.shape[1]);
        let (mut indices, mut data) = (indices.reader(0..indices.rows())?, self.data.reader(0..self.data.rows())?);
        let batch_entries = BATCH_BYTES / self.entry_bytes();
        Ok(batches(0..self.shape[0], move |left| {
            let first = splits.start(left.start);
            let end = splits.row_of(first + batch_entries).clamp(left.start + 1, left.start + BATCH_ROWS).min(left.end);
            let mut read = || {
                let (own, entries) = splits.window(left.start..end);
                let positions = Indices::from_arrow(&indices.values(entries.len())?);
                let positions = positions.map_err(|error| error.map_row(|entry| splits.row_of(first + entry)))?;
                let values = data.values(entries.len())?;
                if end == left.end {
                    indices.finish().and_then(|()| data.finish())?;
                }
                let rows = TensorArray::from_sparse_rows(&[width], own, positions, &values);
                rows.map_err(|error| error.map_row(|row| left.start + row))?.with_large_offsets(false).to_arrow()
            };
            let column = read();
            batch(&schema, end - left.start, [column])
        }))
    }

    fn entry_bytes(&self) -> usize {
        self.data.encoding().width + size_of::<i32>()
    }
}

/// The one column, as often as `schema` has it.
fn repeated(schema: &SchemaRef, rows: &TensorArray) -> Result<RecordBatch> {
    batch(schema, rows.len(), schema.fields().iter().map(|_| rows.to_arrow()))
}

impl Source for ScipySource {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Option<usize> {
        Some(self.shape[0])
    }

    fn row_bytes(&self, columns: &[usize]) -> usize {
        let entries = self.data.shape().iter().product::<usize>().div_ceil(self.shape[0].max(1));
        columns.len() * (entries * self.entry_bytes() + 2 * size_of::<i32>())
    }

    fn read(&self, columns: &[usize], _rows: Option<Range<usize>>) -> Result<Batches> {
        let (schema, step) = (Arc::new(self.schema.project(columns)?), rows_per_batch(self.row_bytes(columns)));
        match (&self.structure, columns) {
            (_, []) => Ok(batches(0..self.shape[0], move |left| batch(&schema, left.len().min(step), []))),
            (Structure::Csr { splits, indices }, [_]) => self.stream_csr(schema, splits, indices),
            _ => {
                let all = self.load()?;
                let part = move |left: Range<usize>| all.window(left.start..left.end.min(left.start + step));
                Ok(batches(0..self.shape[0], move |left| repeated(&schema, &part(left))))
            }
        }
    }

    fn take(&self, columns: &[usize], rows: &[usize]) -> Result<Vec<RecordBatch>> {
        check_rows(rows, self.shape[0])?;
        let all = match self.loaded.get() {
            Some(all) => all,
            None => self.load().map(|all| self.loaded.get_or_init(|| all))?,
        };
        Ok(vec![repeated(&Arc::new(self.schema.project(columns)?), &all.pick(rows.iter().copied())?)?])
    }
}
