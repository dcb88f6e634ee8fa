//! The function table, for Python itself and for a stock DataFusion, and the shuffle of several columns.

use datafusion_ffi::udaf::FFI_AggregateUDF;
use datafusion_ffi::udf::FFI_ScalarUDF;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use tensorcol::compute::{self, ShuffleInput};
use tensorcol::functions::{self, FunctionSpec, Operand};

use crate::array::Array;
use crate::errors::Result;
use crate::work::interruptible;

/// Each argument comes with whether it is a literal.
#[pyfunction]
pub fn call(py: Python<'_>, name: String, arguments: Vec<(Array, bool)>) -> Result<Array> {
    interruptible(py, move || {
        let operands = arguments.into_iter().map(|(argument, is_literal)| match is_literal {
            true => Operand::literal(argument.array),
            false => Ok(Operand::column(argument.field, argument.array)),
        });
        let (field, array) = functions::call(&name, operands.collect::<tensorcol::Result<Vec<_>>>()?)?;
        Ok(Array::new(field, array))
    })
}

/// The name, summary and usage in SQL of each function.
#[pyfunction]
pub fn describe_functions() -> Vec<(&'static str, &'static str, String)> {
    let describe = |spec: &FunctionSpec| {
        let params: String = spec.param_docs().iter().map(|(name, about)| format!("\n- `{name}`: {about}")).collect();
        (spec.name(), spec.summary(), format!("In SQL: `{}`.\n{params}", spec.signature()))
    };
    functions::all().map(describe).collect()
}

type Capsules<'py> = Vec<Bound<'py, PyCapsule>>;

/// The scalar functions and the aggregates, as datafusion-python takes them.
#[pyfunction]
pub fn foreign_capsules(py: Python<'_>) -> PyResult<(Capsules<'_>, Capsules<'_>)> {
    let scalar = |udf| PyCapsule::new_with_value(py, FFI_ScalarUDF::from(udf), c"datafusion_scalar_udf");
    let aggregate = |udaf| PyCapsule::new_with_value(py, FFI_AggregateUDF::from(udaf), c"datafusion_aggregate_udf");
    Ok((
        tensorcol::sql::foreign_scalars().into_iter().map(scalar).collect::<PyResult<_>>()?,
        tensorcol::sql::foreign_aggregates().into_iter().map(aggregate).collect::<PyResult<_>>()?,
    ))
}

#[pyfunction]
pub fn shuffle(py: Python<'_>, columns: Vec<Array>, seed: u64, axes: Vec<isize>, order: String) -> Result<Vec<Array>> {
    interruptible(py, move || {
        let inputs = columns.iter().map(|column| Ok(ShuffleInput::from(column.tensors()?.clone())));
        let moved = compute::shuffle(&inputs.collect::<Result<Vec<_>>>()?, seed, &axes, order.parse()?)?;
        let moved = moved.iter().filter_map(ShuffleInput::as_tensors);
        columns.iter().zip(moved).map(|(column, tensors)| column.with_rows(tensors.clone())).collect()
    })
}
