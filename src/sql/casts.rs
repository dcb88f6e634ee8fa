//! Casts that touch a tag. Every way of mixing two shapes in a plan comes down to one.

use std::collections::HashMap;
use std::fmt::Display;

use arrow::array::AsArray;
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{ScalarValue, internal_err};
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility, cast,
    lit, try_cast,
};

use super::errors::traced;
use super::expr_fn::call;
use super::scalar::{columns_of, planned_argument};
use crate::error::named;
use crate::types::field::{Form, Stored};
use crate::types::tag::list_child;
use crate::types::{Dims, Shown, shape, tag};
use crate::{DType, Error, Layout, TensorArray, TensorType, compute};

pub(crate) fn declared(data_type: &DataType) -> Option<TensorType> {
    Stored::from_tag(data_type).map(|stored| stored.physical)
}

/// The sizes that a type claims: by its tag, even a stale one, or else by its lists.
fn claimed_dims(data_type: &DataType) -> Option<Dims> {
    match tag::find(data_type) {
        Some(tag) if tag.layout != Layout::Ragged => Some(tag.dims),
        _ => TensorType::from_field(&Field::new("", data_type.clone(), true)).ok().map(|ty| ty.dims().into()),
    }
}

fn mixed(first: impl Display, second: impl Display) -> Error {
    error!(Shape, "tensors of shapes {first} and {second} cannot be mixed; give them one shape with tensor_reshape")
}

fn mixed_types(from: &DataType, to: &DataType) -> Error {
    let show = |data_type: &DataType| {
        claimed_dims(data_type).map_or_else(|| data_type.to_string(), |dims| Shown(&dims).to_string())
    };
    mixed(show(to), show(from))
}

/// Refuses a cast of Arrow's that would drop a shape or put another in its place, at any depth.
pub(crate) fn check_cast(from: &DataType, to: &DataType) -> crate::Result<()> {
    if from == to || from.is_null() {
        return Ok(());
    }
    let (before, after) = (tag::find(from), tag::find(to));
    if declared(from).is_some() || after.is_some() {
        // A list with a stale tag is no tensor, so a list function may turn a tensor into one.
        let same_tag =
            before.zip(after).is_some_and(|(before, after)| (before.layout, before.dims) == (after.layout, after.dims));
        let agree = claimed_dims(from).zip(claimed_dims(to)).is_some_and(|(from, to)| shape::unify(&from, &to).is_ok());
        let stale_source = declared(from).is_none() && tag::find(from).is_some();
        let keeps_meaning = if declared(to).is_some() {
            agree && !stale_source
        } else {
            same_tag || (agree && !matches!(from, DataType::Struct(_)))
        };
        if !keeps_meaning {
            return Err(mixed_types(from, to));
        }
    }
    match (from, to) {
        (DataType::Struct(before), DataType::Struct(after)) if tag::find(from).is_none() => {
            let by_name = before.iter().any(|member| after.find(member.name()).is_some());
            before.iter().enumerate().try_for_each(|(position, member)| {
                let target = if by_name { after.find(member.name()).map(|found| found.1) } else { after.get(position) };
                target.map_or(Ok(()), |target| check_nested(member.data_type(), target.data_type()))
            })
        }
        (DataType::Map(before, _), DataType::Map(after, _)) => check_cast(before.data_type(), after.data_type()),
        _ => list_child(from)
            .zip(list_child(to))
            .map_or(Ok(()), |(from, to)| check_nested(from.data_type(), to.data_type())),
    }
}

/// Inside a list or struct nothing checks row by row, so a declared shape must be the same already.
fn check_nested(from: &DataType, to: &DataType) -> crate::Result<()> {
    if let Some(target) = declared(to).filter(|_| !from.is_null())
        && claimed_dims(from).is_none_or(|dims| *dims != *target.dims())
    {
        return Err(mixed_types(from, to));
    }
    check_cast(from, to)
}

/// What to run in place of casting `source`, of type `from`, or `None` if Arrow's cast is right.
pub(crate) fn replace_cast(source: &Expr, from: &DataType, to: &DataType, lenient: bool) -> Result<Option<Expr>> {
    if from == to || from.is_null() {
        return Ok(None);
    }
    if declared(to).is_some() {
        return Ok(Some(Convert::udf(lenient).call(vec![source.clone(), lit(ScalarValue::try_from(to)?)])));
    }
    let is_text = DType::from_arrow(to).is_ok_and(|dtype| dtype == DType::String);
    let is_nested_alike = |ty: &TensorType| {
        tag::find(to).is_none() && ty.rank() > 1 && claimed_dims(to).is_some_and(|dims| dims.len() == ty.rank())
    };
    let bridge = match declared(from) {
        Some(_) if is_text => "tensor_to_json",
        Some(ty)
            if is_nested_alike(&ty)
                || (ty.rank() == 1 && ty.layout() == Layout::Variable && list_child(to).is_some()) =>
        {
            "tensor_to_list"
        }
        _ => return Ok(check_cast(from, to).map(|()| None)?),
    };
    let plain = call(bridge, [source.clone()]);
    Ok(Some(if lenient { try_cast(plain, to.clone()) } else { cast(plain, to.clone()) }))
}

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
            if !is_json(source) {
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

fn is_json(source: &TensorArray) -> bool {
    source.ty == TensorType::scalar(DType::String)
}

/// SQL unifies `uint64` with signed integers as decimals, which tensors would round to `float64`.
fn holds_decimals(data_type: &DataType) -> bool {
    match data_type {
        DataType::Struct(members) => members.iter().any(|member| holds_decimals(member.data_type())),
        other => other.is_decimal() || list_child(other).is_some_and(|item| holds_decimals(item.data_type())),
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
        let (source, target) = (planned_argument(from, literal, true)?.tensors()?, TensorType::from_field(to)?);
        if !is_json(&source) && shape::unify(source.ty.dims(), target.dims()).is_err() {
            return Err(mixed(Shown(target.dims()), Shown(source.ty.dims())).into());
        }
        if holds_decimals(to.data_type()) {
            let advice = "give the tensors one element type with tensor_cast";
            return Err(
                error!(Type, "no element type holds all that is mixed with {}; {advice}", source.dtype()).into()
            );
        }
        self.run(&source.window(0..0), &target)?;
        Ok(Field::new(self.name(), to.data_type().clone(), from.is_nullable() || self.lenient).into())
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let (columns, array) = (columns_of(&args.args[..1]), args.args[0].to_array(1)?);
        let convert = || {
            let source = TensorArray::try_new(&args.arg_fields[0], &array)?;
            self.run(&source, &TensorType::from_field(&args.arg_fields[1])?)?.encode(Some(Form::Tagged))
        };
        // Type coercion may have chosen another of Arrow's spellings, such as `Utf8View` elements.
        let respelt = convert().and_then(|tensors| Ok(arrow::compute::cast(&tensors, args.return_field.data_type())?));
        let result = traced(respelt, &columns)?;
        Ok(if columns.is_empty() {
            ColumnarValue::Scalar(ScalarValue::try_from_array(&result, 0)?)
        } else {
            ColumnarValue::Array(result)
        })
    }
}

/// EXECUTE folds each parameter and casts it to the declared type with no hook between, but keeps its metadata.
/// A tensor folded outside any plan therefore records its sizes there, for [`check_witness`] to compare.
const WITNESS: &str = "tensorcol.folded_shape";

pub(crate) fn with_witness(field: Field, arguments: &[FieldRef]) -> Field {
    // Physical literals are all named so. Metadata on a logical expression would make VALUES refuse a NULL beside it.
    match declared(field.data_type()).filter(|_| arguments.iter().all(|argument| argument.name() == "lit")) {
        Some(ty) => field.with_metadata(HashMap::from([(WITNESS.into(), serde_json::json!(ty.dims()).to_string())])),
        None => field,
    }
}

pub(crate) fn has_witness(expr: &Expr) -> bool {
    matches!(expr, Expr::Literal(_, Some(metadata)) if metadata.inner().contains_key(WITNESS))
}

/// The literal without its witness, if it has one and still has that shape.
pub(crate) fn check_witness(expr: &Expr) -> crate::Result<Option<Expr>> {
    let Expr::Literal(value, Some(metadata)) = expr else { return Ok(None) };
    let Some(made) =
        metadata.inner().get(WITNESS).and_then(|text| serde_json::from_str::<Vec<Option<usize>>>(text).ok())
    else {
        return Ok(None);
    };
    if let Some(now) = claimed_dims(&value.data_type()) {
        ensure!(
            shape::unify(&made, &now).is_ok(),
            Shape,
            "a parameter of shape {} was given shape {}",
            Shown(&now),
            Shown(&made)
        );
    }
    Ok(Some(lit(value.clone())))
}
