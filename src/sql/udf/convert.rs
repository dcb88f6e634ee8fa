//! The checked conversion that stands in for a cast to a tensor type.

use arrow::array::AsArray;
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::internal_err;
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

use super::scalar::{answer, argument};
use crate::compute::convert::check_conversion;
use crate::error::named;
use crate::sql::tags::mixed;
use crate::types::field::Form;
use crate::types::tag::list_child;
use crate::types::{Shown, shape};
use crate::{DType, TensorArray, TensorType, compute};

/// A checked cast to the tensor type of its second argument, a typed null.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Convert {
    /// Whether a row that does not fit becomes null, as TRY_CAST wants.
    lenient: bool,
    signature: Signature,
}

impl Convert {
    pub(crate) fn udf(lenient: bool) -> ScalarUDF {
        ScalarUDF::new_from_impl(Self { lenient, signature: Signature::any(2, Volatility::Immutable) })
    }

    fn run(&self, source: &TensorArray, target: &TensorType) -> crate::Result<TensorArray> {
        let converted = named("cast", || {
            if !is_json(&source.ty) {
                return compute::convert(source, target);
            }
            let texts = source.flat_values().as_string::<i32>();
            let rows = (0..source.len).map(|row| (!source.is_null(row)).then(|| texts.value(row)));
            TensorArray::from_printed_rows(rows, target)
        });
        match (converted, source.len) {
            (Err(_), 1) if self.lenient => TensorArray::new_null(target, 1),
            (Err(_), rows @ 2..) if self.lenient => {
                let half = |rows| self.run(&source.window(rows), target);
                TensorArray::chain(&[&half(0..rows / 2)?, &half(rows / 2..rows)?])
            }
            (converted, _) => converted,
        }
    }
}

impl ScalarUDFImpl for Convert {
    fn name(&self) -> &str {
        if self.lenient { "tensorcol_try_convert" } else { "tensorcol_convert" }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        internal_err!("the type of {} depends on its fields", self.name())
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        let (from, to) = (&args.arg_fields[0], &args.arg_fields[1]);
        let literal = args.scalar_arguments[0].filter(|_| !self.lenient);
        let (source, target) = (argument(from, literal, true)?.tensor_type()?, TensorType::from_field(to)?);
        if !is_json(&source) && shape::unify(source.dims(), target.dims()).is_err() {
            return Err(mixed(Shown(target.dims()), Shown(source.dims())).into());
        }
        if holds_decimals(to.data_type()) {
            let advice = "give the tensors one element type with tensor_cast";
            return Err(
                error!(Type, "no element type holds all that is mixed with {}; {advice}", source.dtype()).into()
            );
        }
        if !is_json(&source) {
            named("cast", || check_conversion(&source, &target))?;
        }
        Ok(Field::new(self.name(), to.data_type().clone(), from.is_nullable() || self.lenient).into())
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let array = args.args[0].to_array(1)?;
        let convert = || {
            let source = TensorArray::try_new(&args.arg_fields[0], &array)?;
            self.run(&source, &TensorType::from_field(&args.arg_fields[1])?)?.encode(Some(Form::Tagged))
        };
        // Type coercion may have chosen another of Arrow's spellings, such as `Utf8View` elements.
        let converted =
            convert().and_then(|tensors| Ok(arrow::compute::cast(&tensors, args.return_field.data_type())?));
        answer(converted, &args.args[..1], args.number_rows)
    }
}

fn is_json(source: &TensorType) -> bool {
    *source == TensorType::scalar(DType::String)
}

/// SQL unifies `uint64` with signed integers as decimals, which tensors would round to `float64`.
fn holds_decimals(data_type: &DataType) -> bool {
    match data_type {
        DataType::Struct(members) => members.iter().any(|member| holds_decimals(member.data_type())),
        other => other.is_decimal() || list_child(other).is_some_and(|item| holds_decimals(item.data_type())),
    }
}
