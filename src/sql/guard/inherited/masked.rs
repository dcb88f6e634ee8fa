//! Bits that mean nothing, but that DataFusion lets show: what lies beneath a null row, and the sign of a NaN.
//!
//! `get_field` and `unnest` ignore the nulls of a struct, and list functions such as `array_append` those of a list.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef, AsArray, GenericListArray, OffsetSizeTrait, StructArray, UInt64Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Fields};
use datafusion::common::DFSchema;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::functions_nested::all_default_nested_functions;
use datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, Operator};

use super::Touch;

static LIST_FUNCTIONS: LazyLock<HashSet<String>> =
    LazyLock::new(|| all_default_nested_functions().iter().map(|function| function.name().into()).collect());

const NAN_MAKERS: [&str; 8] = ["sqrt", "ln", "log", "log2", "log10", "power", "acos", "asin"];

pub(super) fn cure(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    let may_hide = |expr: &Expr, is_kind: fn(&DataType) -> bool| {
        let is_clear = matches!(expr, Expr::Literal(..)) || Touch::Unmasked.inside(expr).is_some();
        !is_clear && expr.to_field(schema).is_ok_and(|(_, field)| field.is_nullable() && is_kind(field.data_type()))
    };
    let unmask = |expr: Expr, is_kind| match may_hide(&expr, is_kind) {
        true => Transformed::yes(Touch::Unmasked.around(expr)),
        false => Transformed::no(expr),
    };
    match expr {
        Expr::ScalarFunction(mut call) if call.name() == "get_field" && call.args.len() > 1 => {
            let base = call.args.remove(0);
            let is_struct = |data_type: &DataType| matches!(data_type, DataType::Struct(_));
            let member = |base: Expr, key: Expr| call.func.call(vec![unmask(base, is_struct).data, key]);
            Ok(Transformed::yes(call.args.iter().cloned().fold(base, member)))
        }
        Expr::ScalarFunction(ref call) if LIST_FUNCTIONS.contains(call.name()) => {
            expr.map_children(|argument| Ok(unmask(argument, is_list)))
        }
        _ if may_make_nan(&expr) && expr.get_type(schema).is_ok_and(|data_type| data_type.is_floating()) => {
            Ok(Transformed::yes(Touch::OneNan.around(expr)))
        }
        // Estimating a filter would negate a column's least value, and fail where that overflows.
        Expr::Negative(_)
            if expr.any_column_refs() && expr.get_type(schema).is_ok_and(|data_type| data_type.is_integer()) =>
        {
            Ok(Transformed::yes(Touch::Same.around(expr)))
        }
        _ => Ok(Transformed::no(expr)),
    }
}

fn may_make_nan(expr: &Expr) -> bool {
    match expr {
        Expr::BinaryExpr(BinaryExpr { op: Operator::Divide | Operator::Modulo, .. }) | Expr::Negative(_) => true,
        Expr::ScalarFunction(call) => NAN_MAKERS.contains(&call.name()),
        _ => false,
    }
}

fn is_list(data_type: &DataType) -> bool {
    matches!(data_type, DataType::List(_) | DataType::LargeList(_))
}

pub(super) fn nullable(members: &Fields) -> Fields {
    members.iter().map(|member| member.as_ref().clone().with_nullable(true)).collect()
}

/// A struct whose members are null where it is, or lists of which the null ones are empty.
pub(super) fn unmasked(array: &ArrayRef) -> Result<ArrayRef> {
    match array.data_type() {
        DataType::Struct(members) => {
            let columns = array.as_struct().columns().iter().map(|member| null_like(member, array));
            let (columns, nulls) = (columns.collect::<Result<_>>()?, array.nulls().cloned());
            Ok(Arc::new(StructArray::try_new_with_length(nullable(members), columns, nulls, array.len())?))
        }
        DataType::List(_) => emptied::<i32>(array.as_list()),
        DataType::LargeList(_) => emptied::<i64>(array.as_list()),
        _ => Ok(array.clone()),
    }
}

fn null_like(array: &ArrayRef, model: &dyn Array) -> Result<ArrayRef> {
    if model.null_count() == 0 {
        return Ok(array.clone());
    }
    Ok(take(array, &UInt64Array::new((0..array.len() as u64).collect(), model.nulls().cloned()), None)?)
}

fn emptied<O: OffsetSizeTrait>(lists: &GenericListArray<O>) -> Result<ArrayRef> {
    let (item, offsets, items, nulls) = lists.clone().into_parts();
    let hides = nulls.iter().flatten().zip(offsets.lengths()).any(|(is_valid, length)| !is_valid && length > 0);
    let items = if is_list(items.data_type()) { unmasked(&items)? } else { items };
    let rebuilt: ArrayRef = Arc::new(GenericListArray::try_new(item, offsets, items, nulls)?);
    if hides { null_like(&rebuilt, lists) } else { Ok(rebuilt) }
}
