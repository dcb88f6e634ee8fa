//! Calling a function of the table by its name, without a query engine.

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::{Field, FieldRef};

use super::{Argument, Body, Call, Prepared, find};
use crate::array::interop::forms::array_in_form;
use crate::compute::reduce::across_rows::Across;
use crate::compute::{concat_rows, reduce_rows, stack_rows};
use crate::error::named;
use crate::types::field::{Form, field_in_form};
use crate::{Result, TensorArray};

/// An argument of [`call`].
#[derive(Clone, Debug)]
pub struct Operand(Argument);

impl Operand {
    /// A column. One of a single row stands for every row.
    pub fn column(field: FieldRef, array: ArrayRef) -> Self {
        Self(Argument { field, array, is_constant: false, is_bare: false })
    }

    /// An array of one value, read as if it stood in a query's text: as an axis, a shape, a name or options, or as a
    /// number that adapts to the type of the other operands.
    pub fn literal(value: ArrayRef) -> Result<Self> {
        ensure!(value.len() == 1, Value, "expected a literal to have one value, but it has {}", value.len());
        let field = Field::new("", value.data_type().clone(), true).into();
        Ok(Self(Argument { field, array: value, is_constant: true, is_bare: true }))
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
    let arguments: Vec<_> = operands.into_iter().map(|operand| operand.0).collect();
    let rows = arguments.iter().map(|argument| argument.array.len()).find(|&rows| rows != 1).unwrap_or(1);
    let call = Call { arguments, rows: Some(rows), prepared: &Prepared::default() };
    let Body::Aggregate(body) = spec.body else {
        let (tagged, array) = spec.call(&call)?;
        let standard = field_in_form(&tagged, Form::Standard)?;
        return array_in_form(&array, &tagged, standard.data_type(), Form::Standard).map(|array| (standard, array));
    };
    named(spec.name, || {
        spec.check_count(call.len())?;
        let result = across_rows(body(&call)?, &call.tensor(0)?)?;
        Ok((result.to_field(name), result.to_arrow()?))
    })
}

fn across_rows(across: Across, tensors: &TensorArray) -> Result<TensorArray> {
    let joined = match across {
        Across::Stack => stack_rows(tensors)?,
        Across::Concat => concat_rows(tensors)?,
        Across::Reduce(reduction) => return reduce_rows(tensors, reduction),
    };
    if tensors.valid_rows().next().is_some() { Ok(joined) } else { TensorArray::new_null(&joined.ty, 1) }
}
