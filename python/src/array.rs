//! An Arrow array with its field, which may hold tensors, plain values or the columns of a table.

use std::sync::{Arc, OnceLock};

use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyTuple};
use pyo3_arrow::ffi::{to_array_pycapsules, to_schema_pycapsule};
use pyo3_arrow::{PyArray, PyChunkedArray};
use tensorcol::arrow::array::{
    Array as _, ArrayRef, AsArray, MutableArrayData, RecordBatch, StructArray, make_array, new_empty_array,
};
use tensorcol::arrow::compute::concat;
use tensorcol::arrow::datatypes::{Field, FieldRef};
use tensorcol::{DType, ErrorKind, Layout, TensorArray, TensorType, compute, label_names, with_label_names};

use crate::errors::{Failure, Result};

type Dims = Vec<Option<usize>>;

#[pyclass(frozen, from_py_object, module = "tensorcol._native")]
#[derive(Clone)]
pub struct Array {
    pub field: FieldRef,
    pub array: ArrayRef,
    checked: OnceLock<TensorArray>,
}

impl Array {
    pub fn new(field: impl Into<FieldRef>, array: ArrayRef) -> Self {
        Self { field: field.into(), array, checked: OnceLock::new() }
    }

    pub fn plain(array: ArrayRef) -> Self {
        Self::new(Field::new("", array.data_type().clone(), true), array)
    }

    pub fn of_batch(batch: RecordBatch) -> Self {
        Self::plain(Arc::new(StructArray::from(batch)))
    }

    pub fn of_tensors(tensors: TensorArray) -> Result<Self> {
        Ok(Self { field: tensors.to_field("").into(), array: tensors.to_arrow()?, checked: tensors.into() })
    }

    pub fn tensors(&self) -> Result<&TensorArray> {
        if let Some(tensors) = self.checked.get() {
            return Ok(tensors);
        }
        let tensors = TensorArray::try_new(&self.field, &self.array)?;
        Ok(self.checked.get_or_init(|| tensors))
    }

    /// Other rows of the same column, which keep its label names.
    pub fn with_rows(&self, tensors: TensorArray) -> Result<Self> {
        let mut result = Self::of_tensors(tensors)?;
        if let Some(names) = label_names(&self.field)? {
            result.field = with_label_names(Field::clone(&result.field), &names).into();
        }
        Ok(result)
    }
}

fn tensor_type(layout: &str, dtype: DType, dims: &[Option<usize>]) -> tensorcol::Result<TensorType> {
    if layout == "sparse" { TensorType::sparse(dtype, dims) } else { TensorType::dense(dtype, dims) }
}

#[pymethods]
impl Array {
    #[staticmethod]
    fn from_array(source: PyArray) -> Self {
        let (array, field) = source.into_inner();
        Self::new(field, array)
    }

    #[staticmethod]
    fn from_stream(py: Python<'_>, source: PyChunkedArray) -> Result<Self> {
        let (chunks, field) = source.into_inner();
        py.detach(|| {
            let array = match &chunks[..] {
                [] => new_empty_array(field.data_type()),
                [only] => only.clone(),
                _ => concat(&chunks.iter().map(AsRef::as_ref).collect::<Vec<_>>())?,
            };
            Ok(Self::new(field, array))
        })
    }

    fn __len__(&self) -> usize {
        self.array.len()
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        Ok(to_schema_pycapsule(py, self.field.as_ref())?)
    }

    /// A requested type is left to the consumer, as the protocol allows: a cast here could relabel a shape.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        drop(requested_schema);
        Ok(to_array_pycapsules(py, self.field.clone(), &self.array, None)?)
    }

    fn name(&self) -> &str {
        self.field.name()
    }

    fn label_names(&self) -> Result<Option<Vec<String>>> {
        Ok(label_names(&self.field)?)
    }

    /// The layout, element type and sizes.
    fn tensor_type(&self) -> Option<(String, &'static str, Dims)> {
        let found = TensorType::from_field(&self.field).ok()?;
        Some((found.layout().to_string(), found.dtype().name(), found.dims().to_vec()))
    }

    /// The same rows in memory of their own.
    pub fn copied(&self) -> Result<Self> {
        let data = self.array.to_data();
        let mut copy = MutableArrayData::new(vec![&data], false, data.len());
        copy.try_extend(0, 0, data.len())?;
        Ok(Self::new(self.field.clone(), make_array(copy.freeze())))
    }

    fn storage(&self) -> Self {
        Self::plain(self.array.clone())
    }

    fn members(&self) -> Option<Vec<Self>> {
        let (fields, arrays) = self.array.as_struct_opt()?.flatten();
        Some(fields.iter().zip(arrays).map(|(field, array)| Self::new(field.clone(), array)).collect())
    }

    fn standard(&self, py: Python<'_>) -> Result<Self> {
        py.detach(|| self.with_rows(self.tensors()?.clone()))
    }

    fn flat_values(&self) -> Result<Self> {
        Ok(Self::plain(self.tensors()?.flat_values().clone()))
    }

    /// The address, element type and shape of a fixed column of numbers without nulls. It lives as long as `self`.
    fn memory(&self) -> Option<(usize, &'static str, Vec<usize>)> {
        let found = self.checked.get().map(|tensors| tensors.tensor_type().clone());
        let found = found.or_else(|| TensorType::from_field(&self.field).ok())?;
        let (dtype, shape) = (found.dtype(), [vec![self.array.len()], found.shape()?].concat());
        let is_number = (dtype.is_integer() || dtype.is_float()) && !self.array.data_type().is_decimal();
        if !is_number || found.layout() != Layout::Fixed {
            return None;
        }
        let tensors = self.tensors().ok().filter(|tensors| tensors.nulls().is_none())?;
        let values = Some(tensors.flat_values().to_data()).filter(|values| values.null_count() == 0)?;
        Some((values.buffers().first()?.as_ptr().expose_provenance(), dtype.name(), shape))
    }

    fn as_fixed(&self, rows: usize, shape: Vec<i64>) -> Result<Self> {
        Self::of_tensors(TensorArray::from_flat(rows, &shape, &self.array)?)
    }

    /// Reads a struct as the storage of variable-shape or sparse tensors.
    fn declare(&self, py: Python<'_>, layout: &str, dtype: &str, dims: Dims) -> Result<Self> {
        let field = tensor_type(layout, dtype.parse()?, &dims)?.to_field("");
        Self::new(field.with_data_type(self.array.data_type().clone()), self.array.clone()).standard(py)
    }

    fn as_dense(&self, py: Python<'_>, dims: Dims) -> Result<Self> {
        let tensors = self.tensors()?;
        py.detach(|| Self::of_tensors(compute::convert(tensors, &TensorType::dense(tensors.dtype(), &dims)?)?))
    }

    /// Unlike the function `cast`, this carries null elements along.
    fn as_dtype(&self, py: Python<'_>, dtype: &str) -> Result<Self> {
        let tensors = self.tensors()?;
        let wanted = tensors.tensor_type().clone().with_dtype(dtype.parse()?);
        py.detach(|| self.with_rows(compute::convert(tensors, &wanted)?))
    }

    /// The same rows in the type of `other`.
    fn like(&self, other: &Self) -> Result<Self> {
        Self::of_tensors(compute::convert(self.tensors()?, other.tensors()?.tensor_type())?)
    }

    fn slice_rows(&self, start: usize, stop: usize) -> Result<Self> {
        self.with_rows(self.tensors()?.slice_rows(start..stop)?)
    }

    fn take_rows(&self, py: Python<'_>, positions: &Self) -> Result<Self> {
        py.detach(|| {
            let rows = self.array.len() as i64;
            let resolve = |&row: &i64| match row {
                _ if (-rows..rows).contains(&row) => Ok(row.rem_euclid(rows) as usize),
                _ => Err(Failure::new(ErrorKind::Index, format!("row {row} is out of range for {rows} rows"))),
            };
            let positions = positions.tensors()?.values::<i64>()?.iter().map(resolve).collect::<Result<Vec<_>>>()?;
            self.with_rows(compute::take_rows(self.tensors()?, &positions)?)
        })
    }

    fn display(&self, row: usize) -> Result<String> {
        Ok(self.tensors()?.display(row)?)
    }
}
