//! Spark ML's vectors and matrices, in which each row is dense or sparse as it pleases.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::datatypes::{Field, Int64Type};
use serde_json::Value;

use super::converted::Column;
use super::shaping::{element_type, member, member_type};
use super::survey::{Place, Survey};
use crate::array::Frame;
use crate::array::interop::decode::split_list;
use crate::array::layout::sparse::SparseRows;
use crate::array::values::cast::{nonzero, to_dtype};
use crate::array::values::gather::take_values;
use crate::types::{Shape, Shown, shape};
use crate::{DType, Layout, Offsets, Result, TensorArray, TensorType};

pub(super) const FOOTER: &str = "org.apache.spark.sql.parquet.row.metadata";

const SPARSE: i64 = 0;
const DENSE: i64 = 1;

/// The Spark type of a struct's member.
pub(super) fn member_of<'a>(spark_type: &'a Value, name: &str) -> &'a Value {
    let found = spark_type["fields"].as_array().and_then(|fields| fields.iter().find(|field| field["name"] == name));
    found.map_or(&Value::Null, |field| &field["type"])
}

/// The column is dense if the statistics of all files show that every row is, and otherwise sparse. A size is fixed
/// if they show that it never varies.
pub(super) fn recognise(field: &Field, udt: &Value, place: &Place, survey: &mut Survey) -> Result<Option<Column>> {
    let class = udt["class"].as_str().unwrap_or_default();
    let is_matrix = match class.strip_prefix("org.apache.spark.") {
        Some("ml.linalg.VectorUDT" | "mllib.linalg.VectorUDT") => false,
        Some("ml.linalg.MatrixUDT" | "mllib.linalg.MatrixUDT") => true,
        _ => return Ok(None),
    };
    // Tools that rewrite a file keep Spark's footer, whatever they have made of the column.
    let (Ok(_), Ok(values)) = (member_type(field, "type"), member_type(field, "values")) else { return Ok(None) };
    let dtype = element_type(values)?;
    let mut constant = |name| survey.constant(&place.member(name));
    let storage = constant("type");
    let sizes = match storage {
        _ if is_matrix => vec![constant("numRows"), constant("numCols")],
        Some(SPARSE) => vec![constant("size")],
        _ => vec![None],
    };
    let dims: Vec<_> = sizes.into_iter().map(|size| usize::try_from(size?).ok()).collect();
    let ty = if storage == Some(DENSE) { TensorType::dense(dtype, &dims) } else { TensorType::sparse(dtype, &dims) }?;
    Ok(Some(Column::of_tensors(field, ty, decode)))
}

/// The members of a batch of vectors or matrices.
struct Members {
    storage: Int64Array,
    /// `size`, or `numRows` and `numCols`.
    sizes: Vec<Int64Array>,
    /// Where each row's values are.
    values: Offsets,
    /// `indices`, or `rowIndices`.
    indices: (Offsets, Int64Array),
    /// `colPtrs` and `isTransposed`.
    matrix: Option<((Offsets, Int64Array), Int64Array)>,
}

fn integers(array: &ArrayRef) -> Result<Int64Array> {
    Ok(to_dtype(array, DType::Int64)?.as_primitive::<Int64Type>().clone())
}

fn required(numbers: &Int64Array, at: usize) -> Result<i64> {
    ensure!(numbers.is_valid(at), Format, "a type, size or index is null");
    Ok(numbers.value(at))
}

fn index(numbers: &Int64Array, at: usize, size: usize) -> Result<usize> {
    let index = required(numbers, at)?;
    ensure!((index as u64) < size as u64, Index, "index {index} is out of range for an axis of size {size}");
    Ok(index as usize)
}

impl Members {
    fn new(rows: &ArrayRef, values: Offsets, is_matrix: bool) -> Result<Self> {
        let numbers = |name: &&str| integers(&member(rows, name)?);
        let lists = |name| {
            let lists = member(rows, name)?;
            split_list(&lists, lists.nulls()).and_then(|(offsets, items)| Ok((offsets, integers(&items)?)))
        };
        let sizes: &[&str] = if is_matrix { &["numRows", "numCols"] } else { &["size"] };
        Ok(Self {
            storage: numbers(&"type")?,
            sizes: sizes.iter().map(numbers).collect::<Result<_>>()?,
            values,
            indices: lists(if is_matrix { "rowIndices" } else { "indices" })?,
            matrix: if is_matrix { Some((lists("colPtrs")?, numbers(&"isTransposed")?)) } else { None },
        })
    }

    fn is_dense(&self, row: usize) -> Result<bool> {
        let storage = required(&self.storage, row)?;
        ensure!([SPARSE, DENSE].contains(&storage), Format, "expected the type 0 or 1, but found {storage}");
        Ok(storage == DENSE)
    }

    fn shape(&self, row: usize) -> Result<Shape> {
        if self.matrix.is_none() && self.is_dense(row)? {
            return Ok(Shape::from_slice(&[self.values.range(row).len()]));
        }
        shape::from_signed(&self.sizes.iter().map(|sizes| required(sizes, row)).collect::<Result<Vec<_>>>()?)
    }

    /// Visits the flat row-major index and the value position of each stored element; of a dense row, in that order.
    fn entries(&self, row: usize, shape: &[usize], mut visit: impl FnMut(usize, usize)) -> Result<()> {
        let (values, (index_splits, indices)) = (self.values.range(row), &self.indices);
        let by_columns = self.matrix.as_ref().map(|matrix| required(&matrix.1, row)).transpose()? == Some(0);
        let (width, count) = (shape[shape.len() - 1], values.len());
        if self.is_dense(row)? {
            ensure!(
                shape::size(shape)? == count,
                Shape,
                "shape {} does not fit the row's {count} values",
                Shown(shape)
            );
            let stored = |at: usize| if by_columns { at % width * shape[0] + at / width } else { at };
            (0..count).for_each(|at| visit(at, values.start + stored(at)));
            return Ok(());
        }
        let given = index_splits.range(row);
        ensure!(given.len() == count, Shape, "there are {} indices for {count} values", given.len());
        let (lines, line_length) = if by_columns { (width, shape[0]) } else { (shape[0], width) };
        for (line, entries) in self.lines(row, lines, count)?.into_iter().enumerate() {
            for entry in entries {
                let along = index(indices, given.start + entry, line_length)?;
                visit(if by_columns { along * width + line } else { line * width + along }, values.start + entry);
            }
        }
        Ok(())
    }

    /// The entries of each compressed column or row of a matrix. A vector is one line.
    fn lines(&self, row: usize, lines: usize, count: usize) -> Result<Vec<Range<usize>>> {
        let Some(((splits, pointers), _)) = &self.matrix else { return Ok(std::iter::once(0..count).collect()) };
        let pointers = splits.range(row).map(|at| required(pointers, at)).collect::<Result<Vec<_>>>()?;
        let fits = pointers.len() == lines + 1 && pointers[0] == 0 && pointers[lines] == count as i64;
        ensure!(fits && pointers.is_sorted(), Format, "expected {} colPtrs that rise from 0 to {count}", lines + 1);
        Ok(pointers.windows(2).map(|pair| pair[0] as usize..pair[1] as usize).collect())
    }
}

fn decode(array: &ArrayRef, ty: &TensorType) -> Result<TensorArray> {
    let lists = member(array, "values")?;
    let (offsets, values) = split_list(&lists, lists.nulls())?;
    let (rows, values) = (Members::new(array, offsets, ty.rank() == 2)?, to_dtype(&values, ty.dtype())?);
    let checked_shape = |row| {
        ensure!(lists.is_valid(row), Format, "the tensor is not null, but its values are");
        let shape = rows.shape(row)?;
        shape::size(&shape)?;
        shape::unify(ty.dims(), &shape::dims_of(&shape)).map(|_| shape)
    };
    if ty.layout() == Layout::Sparse {
        let (mut sparse, is_nonzero) = (SparseRows::new(ty.clone()), nonzero(&values)?);
        each_row(array, |row| {
            let Some(row) = row else {
                sparse.end_null_row();
                return Ok(());
            };
            let (shape, keeps_zeros) = (checked_shape(row)?, !rows.is_dense(row)?);
            rows.entries(row, &shape, |index, position| {
                if keeps_zeros || is_nonzero.value(position) || values.is_null(position) {
                    sparse.push(index, position);
                }
            })?;
            sparse.end_row(&shape);
            Ok(())
        })?;
        return sparse.finish(&values, array.nulls().cloned());
    }
    let (mut frame, mut positions) = (Frame::default(), Vec::with_capacity(values.len()));
    each_row(array, |row| {
        let Some(row) = row else {
            frame.push_null(ty);
            return Ok(());
        };
        ensure!(rows.is_dense(row)?, Format, "the row is sparse, but the file's statistics say that none is");
        let shape = checked_shape(row)?;
        frame.push(&shape);
        rows.entries(row, &shape, |_, position| positions.push(position))
    })?;
    frame.finish(ty.clone(), take_values(&values, &positions)?)
}

/// A null row is `None`.
fn each_row(array: &ArrayRef, mut visit: impl FnMut(Option<usize>) -> Result<()>) -> Result<()> {
    (0..array.len()).try_for_each(|row| visit(array.is_valid(row).then_some(row)).map_err(|error| error.at_row(row)))
}
