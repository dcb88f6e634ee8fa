//! A whole sparse column as one matrix, in SciPy's formats: COO, CSR, CSC and BSR.

use arrow::array::{Array, ArrayRef};

use crate::array::values::cast::{to_dtype, zeros};
use crate::array::values::gather::{Gather, take_values};
use crate::array::{Body, Indices, Offsets, TensorArray};
use crate::error::named;
use crate::limits::check_expansion;
use crate::types::{Shown, shape};
use crate::{DType, Result, TensorType};

/// Entries of any rank with one coordinate per axis, in any order and perhaps repeated: SciPy's COO.
#[derive(Clone, Debug)]
pub struct CoordinateMatrix {
    shape: Vec<usize>,
    coordinates: Vec<Indices>,
    values: ArrayRef,
}

/// Entries grouped by row or by column: SciPy's CSR or CSC, according to the function that takes or gives it.
#[derive(Clone, Debug)]
pub struct CompressedMatrix {
    shape: [usize; 2],
    offsets: Offsets,
    indices: Indices,
    values: ArrayRef,
}

/// Dense row-major blocks grouped by their row of blocks: SciPy's BSR.
#[derive(Clone, Debug)]
pub struct BlockMatrix {
    block: [usize; 2],
    /// Its offsets and indices count blocks.
    blocks: CompressedMatrix,
}

impl CoordinateMatrix {
    /// Checks that each axis has one coordinate inside `shape` for each value.
    pub fn try_new(shape: &[usize], coordinates: Vec<Indices>, values: ArrayRef) -> Result<Self> {
        shape::check_rank(shape.len())?;
        shape::check_index_count(coordinates.len(), shape)?;
        for (axis, (along, &size)) in coordinates.iter().zip(shape).enumerate() {
            check_count(along, 1, &values)?;
            check_range(along, size, &format!("axis {axis} of shape {}", Shown(shape)))?;
        }
        Ok(Self { shape: shape.to_vec(), coordinates, values: elements(&values)? })
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// For each axis, where the entries lie on it.
    pub fn coordinates(&self) -> &[Indices] {
        &self.coordinates
    }

    /// The value of each entry.
    pub fn values(&self) -> &ArrayRef {
        &self.values
    }
}

impl CompressedMatrix {
    /// Takes SciPy's `indptr`, `indices` and `data`. They are checked against `shape` once it is known which axis
    /// is compressed, in [`TensorArray::from_csr_rows`] or [`TensorArray::from_csc_rows`].
    pub fn try_new(shape: [usize; 2], offsets: Offsets, indices: Indices, values: ArrayRef) -> Result<Self> {
        Self::with_values_per_index(1, shape, offsets, indices, &values)
    }

    fn with_values_per_index(
        count: usize,
        shape: [usize; 2],
        offsets: Offsets,
        indices: Indices,
        values: &ArrayRef,
    ) -> Result<Self> {
        check_count(&indices, count, values)?;
        offsets.check_covers(indices.len())?;
        Ok(Self { shape, offsets, indices, values: elements(values)? })
    }

    /// Rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// Where the entries of each row (CSR) or column (CSC) start.
    pub fn offsets(&self) -> &Offsets {
        &self.offsets
    }

    /// The column (CSR) or row (CSC) of each entry.
    pub fn indices(&self) -> &Indices {
        &self.indices
    }

    /// The value of each entry.
    pub fn values(&self) -> &ArrayRef {
        &self.values
    }

    fn check_groups(&self, expected: usize, name: &str) -> Result<()> {
        let found = self.offsets.rows();
        ensure!(found == expected, Shape, "shape {:?} has {expected} {name}, but the offsets span {found}", self.shape);
        Ok(())
    }
}

impl BlockMatrix {
    /// Takes SciPy's `blocksize`, `indptr`, `indices` and flattened `data`, and checks them against `shape`.
    pub fn try_new(
        shape: [usize; 2],
        block: [usize; 2],
        offsets: Offsets,
        indices: Indices,
        values: ArrayRef,
    ) -> Result<Self> {
        let [down, across] = block_grid(shape, block)?;
        let blocks = CompressedMatrix::with_values_per_index(shape::size(&block)?, shape, offsets, indices, &values)?;
        blocks.check_groups(down, "rows of blocks")?;
        check_range(&blocks.indices, across, &format!("{across} columns of blocks"))?;
        Ok(Self { block, blocks })
    }

    /// Rows and columns of the whole matrix.
    pub fn shape(&self) -> [usize; 2] {
        self.blocks.shape
    }

    /// Rows and columns of one block.
    pub fn block(&self) -> [usize; 2] {
        self.block
    }

    /// Where each row of blocks starts among the blocks.
    pub fn offsets(&self) -> &Offsets {
        &self.blocks.offsets
    }

    /// The column of blocks that each block lies in.
    pub fn indices(&self) -> &Indices {
        &self.blocks.indices
    }

    /// The values of all blocks, end to end.
    pub fn values(&self) -> &ArrayRef {
        &self.blocks.values
    }
}

impl TensorArray {
    /// A sparse row for each slice along axis 0 of `matrix`. Duplicates add up, and stored zeros stay.
    pub fn from_coo_rows(matrix: &CoordinateMatrix) -> Result<Self> {
        named("from_coo_rows", || {
            let [rows, ref inner @ ..] = matrix.shape[..] else { bail!(Axis, "rank 0 has no axis to take rows from") };
            shape::size(inner)?;
            let (offsets, order) = group_by(&matrix.coordinates[0], rows)?;
            let axes = || matrix.coordinates[1..].iter().zip(inner);
            let flat = |entry| axes().fold(0, |flat, (along, size)| flat * size + along.get(entry));
            Self::from_picked_entries(inner, offsets, &order, |nth| flat(order[nth]), &matrix.values)
        })
    }

    /// A sparse vector for each row of a CSR matrix.
    ///
    /// Sorted, unique entries are shared, though indices are first brought to the width that the row size calls for.
    ///
    /// ```
    /// use std::sync::Arc;
    /// use tensorcol::arrow::array::Float32Array;
    /// use tensorcol::{CompressedMatrix, Indices, Offsets, TensorArray};
    ///
    /// let (offsets, indices) = (Offsets::try_small(vec![0, 2, 2])?, Indices::Small(vec![1, 4].into()));
    /// let matrix = CompressedMatrix::try_new([2, 5], offsets, indices, Arc::new(Float32Array::from(vec![0.5, 2.0])))?;
    /// let features = TensorArray::from_csr_rows(&matrix)?;
    /// assert_eq!(features.get::<f32>(0, &[4])?, Some(2.0));
    /// # Ok::<(), tensorcol::Error>(())
    /// ```
    pub fn from_csr_rows(matrix: &CompressedMatrix) -> Result<Self> {
        named("from_csr_rows", || {
            matrix.check_groups(matrix.shape[0], "rows")?;
            Self::from_sparse_rows(&matrix.shape[1..], matrix.offsets.clone(), matrix.indices.clone(), &matrix.values)
        })
    }

    /// A sparse vector for each row of a CSC matrix.
    pub fn from_csc_rows(matrix: &CompressedMatrix) -> Result<Self> {
        named("from_csc_rows", || {
            let [rows, width] = matrix.shape;
            matrix.check_groups(width, "columns")?;
            check_range(&matrix.indices, rows, &format!("{rows} rows"))?;
            let ((offsets, order), columns) = (group_by(&matrix.indices, rows)?, matrix.offsets.row_ids());
            Self::from_picked_entries(&[width], offsets, &order, |nth| columns[order[nth]], &matrix.values)
        })
    }

    /// A sparse vector for each row of a BSR matrix. The zeros inside its blocks stay stored, as in SciPy.
    pub fn from_bsr_rows(matrix: &BlockMatrix) -> Result<Self> {
        named("from_bsr_rows", || {
            let ([rows, columns], [height, width]) = (matrix.shape(), matrix.block);
            check_group_count(rows)?;
            let blocks_of = |row: usize| matrix.offsets().range(row / height);
            let line =
                |row: usize, block: usize| (0..width).map(move |at| (block * height + row % height) * width + at);
            let order: Vec<_> =
                (0..rows).flat_map(|row| blocks_of(row).flat_map(move |block| line(row, block))).collect();
            let offsets = Offsets::from_lengths((0..rows).map(|row| blocks_of(row).len() * width));
            let column = |nth: usize| matrix.indices().get(order[nth] / (height * width)) * width + order[nth] % width;
            Self::from_picked_entries(&[columns], offsets, &order, column, matrix.values())
        })
    }

    /// Sparse rows whose `nth` entry has the flat index `index(nth)` and the value at `order[nth]`.
    fn from_picked_entries(
        shape: &[usize],
        offsets: Offsets,
        order: &[usize],
        index: impl Fn(usize) -> usize,
        values: &ArrayRef,
    ) -> Result<Self> {
        let indices = positions_below(shape::size(shape)?, (0..order.len()).map(index))?;
        let values = if order.is_sorted() { values.clone() } else { take_values(values, order)? };
        Self::from_sparse_rows(shape, narrowed(offsets), indices, &values)
    }

    /// The column as one COO array whose axis 0 is the rows, with its entries in row-major order.
    ///
    /// # Errors
    /// Here and in the other formats: if the rows are not sparse and of one shape, or anything in them is null.
    pub fn rows_to_coo(&self) -> Result<CoordinateMatrix> {
        named("rows_to_coo", || {
            let (inner, offsets, indices) = self.matrix_parts()?;
            let mut coordinates = vec![positions_below(self.len, offsets.row_ids())?];
            for (&size, stride) in inner.iter().zip(shape::strides(&inner)) {
                let along = (0..indices.len()).map(|entry| indices.get(entry) / stride % size);
                coordinates.push(positions_below(size, along)?);
            }
            let shape = [vec![self.len], inner].concat();
            Ok(CoordinateMatrix { shape, coordinates, values: self.flat_values().clone() })
        })
    }

    /// A column of sparse vectors as one CSR matrix, which shares its indices and values.
    pub fn rows_to_csr(&self) -> Result<CompressedMatrix> {
        named("rows_to_csr", || {
            let (inner, offsets, indices) = self.matrix_parts()?;
            let [width] = inner[..] else { bail!(Shape, "expected sparse vectors, but the rows are {}", self.ty) };
            let offsets = if self.ty.has_large_offsets() { offsets.clone() } else { narrowed(offsets.clone()) };
            let (indices, values) = (indices.clone(), self.flat_values().clone());
            Ok(CompressedMatrix { shape: [self.len, width], offsets, indices, values })
        })
    }

    /// A column of sparse vectors as one CSC matrix.
    pub fn rows_to_csc(&self) -> Result<CompressedMatrix> {
        named("rows_to_csc", || {
            let csr = self.rows_to_csr()?;
            let ((offsets, order), rows) = (group_by(&csr.indices, csr.shape[1])?, csr.offsets.row_ids());
            let indices = positions_below(self.len, order.iter().map(|&entry| rows[entry]))?;
            let values = take_values(&csr.values, &order)?;
            Ok(CompressedMatrix { shape: csr.shape, offsets: narrowed(offsets), indices, values })
        })
    }

    /// A column of sparse vectors as one BSR matrix, which stores each block that has a stored entry.
    pub fn rows_to_bsr(&self, block: [usize; 2]) -> Result<BlockMatrix> {
        named("rows_to_bsr", || {
            let csr = self.rows_to_csr()?;
            let ([down, across], [height, width]) = (block_grid(csr.shape, block)?, block);
            let area = shape::size(&block)?;
            let mut placed = Vec::with_capacity(csr.indices.len());
            for row in 0..self.len {
                placed.extend(self.entries(row).map(|(column, entry)| {
                    ([row / height, column / width], row % height * width + column % width, entry)
                }));
            }
            placed.sort_unstable();
            let blocks = || placed.chunk_by(|a, b| a.0 == b.0);
            let mut gather = Gather::new(self.dtype(), &[&csr.values, &zeros(self.dtype(), 1)?])?;
            gather.expect(blocks().count().saturating_mul(area))?;
            let mut lengths = vec![0; down];
            for entries in blocks() {
                lengths[entries[0].0[0]] += 1;
                let mut filled = 0;
                for &(_, slot, entry) in entries {
                    gather.cycle(1, 0..1, slot - filled);
                    gather.range(0, entry..entry + 1);
                    filled = slot + 1;
                }
                gather.cycle(1, 0..1, area - filled);
            }
            let indices = positions_below(across, blocks().map(|entries| entries[0].0[1]))?;
            let (offsets, values) = (narrowed(Offsets::from_lengths(lengths)), gather.finish()?);
            Ok(BlockMatrix { block, blocks: CompressedMatrix { shape: csr.shape, offsets, indices, values } })
        })
    }

    fn matrix_parts(&self) -> Result<(Vec<usize>, &Offsets, &Indices)> {
        let (Some(shape), Body::Sparse { offsets, indices, .. }) = (self.ty.shape(), &self.body) else {
            bail!(Layout, "expected sparse tensors of one shape, but they are {}", self.ty);
        };
        if let Some(row) = self.nulls().and_then(|nulls| nulls.iter().position(|valid| !valid)) {
            return Err(error!(Null, "a matrix cannot hold a null row").at_row(row));
        }
        self.require_complete().map(|_| (shape, offsets, indices))
    }
}

/// The values in the Arrow type that their element type is stored as.
fn elements(values: &ArrayRef) -> Result<ArrayRef> {
    let values = to_dtype(values, DType::from_arrow(values.data_type())?)?;
    ensure!(values.null_count() == 0, Null, "a matrix cannot hold null values");
    Ok(values)
}

fn check_count(indices: &Indices, values_per_index: usize, values: &ArrayRef) -> Result<()> {
    let (count, found) = (indices.len(), values.len());
    let expected = count as u128 * values_per_index as u128;
    ensure!(expected == found as u128, Shape, "{count} indices need {expected} values, but there are {found}");
    Ok(())
}

fn check_range(indices: &Indices, size: usize, bound: &str) -> Result<()> {
    match indices.iter().enumerate().find(|&(_, index)| !usize::try_from(index).is_ok_and(|index| index < size)) {
        Some((entry, index)) => bail!(Index, "index {index} of entry {entry} is out of range for {bound}"),
        None => Ok(()),
    }
}

/// Empty rows cost nothing in the input, but up to four words each while a column is built.
fn check_group_count(groups: usize) -> Result<()> {
    check_expansion(groups, 4 * size_of::<usize>())
}

/// The number of blocks on each axis.
fn block_grid(shape: [usize; 2], block: [usize; 2]) -> Result<[usize; 2]> {
    let tiles = shape.iter().zip(block).all(|(size, side)| side > 0 && size.is_multiple_of(side));
    ensure!(tiles, Shape, "blocks of {block:?} do not tile shape {shape:?}");
    Ok([shape[0] / block[0], shape[1] / block[1]])
}

/// A stable counting sort of entries by their keys, which lie below `groups`.
fn group_by(keys: &Indices, groups: usize) -> Result<(Offsets, Vec<usize>)> {
    check_group_count(groups)?;
    let mut counts = vec![0; groups];
    keys.iter().for_each(|key| counts[key as usize] += 1);
    let offsets = Offsets::from_lengths(counts.iter().copied());
    let mut order = vec![0; keys.len()];
    for entry in (0..keys.len()).rev() {
        let key = keys.get(entry);
        counts[key] -= 1;
        order[offsets.start(key) + counts[key]] = entry;
    }
    Ok((offsets, order))
}

/// Positions in the width that a sparse vector of `size` stores.
fn positions_below(size: usize, positions: impl IntoIterator<Item = usize>) -> Result<Indices> {
    Ok(Indices::from_positions(&TensorType::sparse(DType::Bool, &[Some(size)])?, positions))
}

fn narrowed(offsets: Offsets) -> Offsets {
    offsets.to_small().map_or(offsets, Offsets::Small)
}
