//! Calling a function of the table by its name, without a query engine.

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::{Field, FieldRef};

use super::{Argument, Binder, find};
use crate::array::interop::forms::array_in_form;
use crate::compute::reduce::across_rows::Across;
use crate::compute::{concat_rows, reduce_rows, stack_rows};
use crate::error::named;
use crate::types::field::{Form, field_in_form};
use crate::{Result, TensorArray};

/// An argument of [`call`].
#[derive(Clone, Debug)]
pub struct Operand(Argument, ArrayRef);

impl Operand {
    /// A column. One of a single row stands for every row.
    pub fn column(field: FieldRef, array: ArrayRef) -> Self {
        Self(Argument::new(field, None, false), array)
    }

    /// An array of one value, read as if it stood in a query's text: as an axis, a shape, a name or options, or as a
    /// number that adapts to the type of the other operands.
    pub fn literal(value: ArrayRef) -> Result<Self> {
        ensure!(value.len() == 1, Value, "expected a literal to have one value, but it has {}", value.len());
        let field = Field::new("", value.data_type().clone(), true).into();
        Ok(Self(Argument::new(field, Some(value.clone()), true), value))
    }
}

/// Runs the scalar or aggregate function that SQL knows as `name`. An aggregate gives one row.
///
/// ```
/// use tensorcol::TensorArray;
/// use tensorcol::functions::{Operand, call};
///
/// let grids = TensorArray::from_values(1, &[2, 2], vec![1, 2, 3, 4])?;
/// let axis = Operand::literal(TensorArray::scalar(1).to_arrow()?)?;
/// let (field, array) = call("tensor_flip", [Operand::column(grids.to_field("t").into(), grids.to_arrow()?), axis])?;
/// assert_eq!(TensorArray::try_new(&field, &array)?.to_json(0)?, "[[2, 1], [4, 3]]");
/// # Ok::<(), tensorcol::Error>(())
/// ```
pub fn call(name: &str, operands: impl IntoIterator<Item = Operand>) -> Result<(Field, ArrayRef)> {
    let spec = find(name).ok_or_else(|| error!(Value, "there is no function {name:?}"))?;
    let (arguments, arrays): (Vec<_>, Vec<_>) = operands.into_iter().map(|operand| (operand.0, operand.1)).unzip();
    if !matches!(spec.binder, Binder::Aggregate(_)) {
        let call = spec.bind(&arguments)?;
        let (array, standard) = (call.run(&arrays)?, field_in_form(&call.field, Form::Standard)?);
        return array_in_form(&array, &call.field, standard.data_type(), Form::Standard).map(|array| (standard, array));
    }
    let (across, _) = spec.bind_aggregate(&arguments)?;
    named(spec.name(), || {
        let result = across_rows(across, &TensorArray::try_new(&arguments[0].field, &arrays[0])?)?;
        Ok((result.to_field(name), result.to_arrow()?))
    })
}

fn across_rows(across: Across, tensors: &TensorArray) -> Result<TensorArray> {
    let joined = match across {
        Across::Stack => stack_rows(tensors)?,
        Across::Concat => concat_rows(tensors)?,
        Across::Reduce(reduction) => return reduce_rows(tensors, reduction),
        other => return other.of_all(tensors),
    };
    if tensors.valid_rows().next().is_some() { Ok(joined) } else { TensorArray::new_null(&joined.ty, 1) }
}
