//! Sparse columns to and from the arrays of a COO or CSR matrix.

use std::sync::Arc;

use pyo3::prelude::*;
use tensorcol::arrow::array::{ArrayRef, Int32Array, Int64Array};
use tensorcol::{CompressedMatrix, CoordinateMatrix, Indices, Offsets, TensorArray};

use crate::array::Array;
use crate::errors::Result;

#[pyfunction]
pub fn from_coo(py: Python<'_>, shape: Vec<usize>, coordinates: Vec<Array>, values: Array) -> Result<Array> {
    py.detach(|| {
        let coordinates = coordinates.iter().map(|along| Indices::from_arrow(&along.array));
        let matrix = CoordinateMatrix::try_new(&shape, coordinates.collect::<tensorcol::Result<_>>()?, values.array)?;
        Array::of_tensors(TensorArray::from_coo_rows(&matrix)?)
    })
}

#[pyfunction]
pub fn from_csr(py: Python<'_>, shape: [usize; 2], splits: Array, indices: Array, values: Array) -> Result<Array> {
    py.detach(|| {
        let offsets = match Indices::from_arrow(&splits.array)? {
            Indices::Small(splits) => Offsets::try_small(splits),
            Indices::Large(splits) => Offsets::try_large(splits),
        };
        let matrix = CompressedMatrix::try_new(shape, offsets?, Indices::from_arrow(&indices.array)?, values.array)?;
        Array::of_tensors(TensorArray::from_csr_rows(&matrix)?)
    })
}

/// The coordinates along each axis, and the values.
#[pyfunction]
pub fn to_coo(py: Python<'_>, column: &Array) -> Result<(Vec<Array>, Array)> {
    py.detach(|| {
        let matrix = column.tensors()?.rows_to_coo()?;
        let coordinates = matrix.coordinates().iter().map(|along| Array::plain(along.to_arrow()));
        Ok((coordinates.collect(), Array::plain(matrix.values().clone())))
    })
}

/// The values, indices and row splits, in SciPy's order.
#[pyfunction]
pub fn to_csr(py: Python<'_>, column: &Array) -> Result<(Array, Array, Array)> {
    py.detach(|| {
        let matrix = column.tensors()?.rows_to_csr()?;
        // SciPy copies the indices unless the splits are as wide as they are.
        let splits: ArrayRef = match (matrix.indices(), matrix.offsets().to_small()) {
            (Indices::Small(_), Ok(splits)) => Arc::new(Int32Array::new(splits.into_inner(), None)),
            _ => Arc::new(Int64Array::new(matrix.offsets().to_large().into_inner(), None)),
        };
        Ok((Array::plain(matrix.values().clone()), Array::plain(matrix.indices().to_arrow()), Array::plain(splits)))
    })
}
