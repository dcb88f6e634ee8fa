//! Calls a Python function from a query's threads, holding the interpreter's lock as briefly as it can.

use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use tensorcol::arrow::array::{ArrayData, ArrayRef, RecordBatch, make_array};
use tensorcol::arrow::buffer::Buffer;
use tensorcol::{DType, TensorArray};

use crate::array::Array;
use crate::errors::Result;
use crate::threads::in_python;

enum Returned {
    Column(Box<Array>),
    Numbers(Buffer, DType, Vec<i64>),
}

/// A NumPy array's bytes are copied, since its owner may fill it again, unless they are those of an argument.
fn returned(value: &Bound<'_, PyAny>, given: &[Buffer]) -> Result<Returned> {
    if !value.is_instance_of::<PyTuple>() {
        return Ok(Returned::Column(Box::new(value.extract().map_err(PyErr::from)?)));
    }
    let (bytes, dtype, shape): (PyBuffer<u8>, String, _) = value.extract()?;
    let is_same = |own: &&Buffer| own.as_ptr().addr() == bytes.buf_ptr().addr() && own.len() == bytes.len_bytes();
    let copy = || bytes.to_vec(value.py()).map(Buffer::from);
    Ok(Returned::Numbers(given.iter().find(is_same).cloned().map_or_else(copy, Ok)?, dtype.parse()?, shape))
}

/// `function` takes a list of arrays. It gives one, or the bytes, the element type and the shape of a NumPy array.
pub fn call(function: &Py<PyAny>, batch: &RecordBatch) -> Result<TensorArray> {
    let columns = batch.schema_ref().fields().iter().zip(batch.columns());
    let arguments = Vec::from_iter(columns.map(|(field, array)| Array::new(field.clone(), array.clone())));
    let elements = |array: &Array| array.tensors().ok()?.flat_values().to_data().buffers().first().cloned();
    let given = Vec::from_iter(arguments.iter().filter_map(elements));
    match in_python(|py| returned(&function.bind(py).call1((arguments,))?, &given))? {
        Returned::Column(array) => array.tensors().cloned(),
        Returned::Numbers(bytes, dtype, shape) => {
            let data = ArrayData::builder(dtype.to_arrow()).len(shape.iter().product::<i64>() as usize);
            let values: ArrayRef = make_array(data.add_buffer(bytes).align_buffers(true).build()?);
            Ok(TensorArray::from_flat(shape[0] as usize, &shape[1..], &values)?)
        }
    }
}
