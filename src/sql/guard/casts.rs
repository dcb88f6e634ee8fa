//! Casts that touch a tag. Every way of mixing two shapes in a plan comes down to one.

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, cast, lit, try_cast};

use crate::sql::tags::{claimed_dims, declared, mixed};
use crate::sql::udf::call;
use crate::sql::udf::convert::Convert;
use crate::types::tag::list_child;
use crate::types::{Shown, shape, tag};
use crate::{DType, Error, Layout, TensorType};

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
