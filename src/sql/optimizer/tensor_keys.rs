//! Has groups, joins and window partitions go by the bytes of a tensor. DataFusion would go element by element.

use std::collections::HashMap;

use arrow::datatypes::FieldRef;
use datafusion::common::metadata::FieldMetadata;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, ExprSchema, ScalarValue};
use datafusion::error::Result;
use datafusion::logical_expr::utils::{find_valid_equijoin_key_pair, split_conjunction};
use datafusion::logical_expr::{Expr, ExprSchemable, Join, LogicalPlan};

use crate::sql::rewriting::projected;
use crate::sql::udf::keys::{Key, is_wide_key};

/// For a plan that no rule will change any more.
pub(super) fn with_tensor_keys(plan: LogicalPlan) -> Result<LogicalPlan> {
    plan.transform_up_with_subqueries(|node| by_bytes(node)?.transform_data(by_hashes)).data()
}

fn to_bytes(key: Expr) -> Expr {
    Key::ToBytes.udf().call(vec![key])
}

fn from_bytes(bytes: Expr, field: &FieldRef) -> Result<Expr> {
    let metadata = Some(FieldMetadata::from(&**field)).filter(|metadata| !metadata.is_empty());
    Ok(Key::FromBytes.udf().call(vec![bytes, Expr::Literal(ScalarValue::try_from(field.data_type())?, metadata)]))
}

/// `DISTINCT ON` sorts each group by its own key first, which changes nothing.
fn drop_sorts_by_keys(expr: &mut Expr, keys: &[Expr], schema: &DFSchema) {
    let is_wide = |key: &Expr| keys.contains(key) && key.get_type(schema).is_ok_and(|found| is_wide_key(&found));
    match expr {
        Expr::Alias(alias) => drop_sorts_by_keys(&mut alias.expr, keys, schema),
        Expr::AggregateFunction(call) if call.func.name() == "first_value" => {
            call.params.order_by.retain(|sort| !is_wide(&sort.expr));
        }
        _ => {}
    }
}

/// Wraps each wide key of `node` in [`to_bytes`], and leaves its schema stale.
fn wrap_keys(node: &mut LogicalPlan) -> Result<Vec<Expr>> {
    let mut wrapped = Vec::new();
    let mut wrap = |key: &mut Expr, schema: &DFSchema| {
        if key.get_type(schema).is_ok_and(|data_type| is_wide_key(&data_type)) {
            wrapped.push(key.clone().unalias());
            *key = to_bytes(std::mem::take(key).unalias());
        }
    };
    let mut in_calls = |exprs: &mut [Expr], schema: &DFSchema| {
        for mut expr in exprs.iter_mut() {
            while let Expr::Alias(alias) = expr {
                expr = &mut alias.expr;
            }
            match expr {
                Expr::WindowFunction(call) => call.params.partition_by.iter_mut().for_each(|key| wrap(key, schema)),
                Expr::AggregateFunction(call) if call.params.distinct && call.func.name() == "count" => {
                    call.params.args.iter_mut().for_each(|key| wrap(key, schema));
                }
                _ => {}
            }
        }
    };
    match node {
        LogicalPlan::Window(window) => in_calls(&mut window.window_expr, window.input.schema()),
        LogicalPlan::Aggregate(aggregate) => {
            let schema = aggregate.input.schema();
            aggregate.aggr_expr.iter_mut().for_each(|call| drop_sorts_by_keys(call, &aggregate.group_expr, schema));
            in_calls(&mut aggregate.aggr_expr, schema);
            for key in &mut aggregate.group_expr {
                if !matches!(key, Expr::GroupingSet(_)) {
                    wrap(key, schema);
                    continue;
                }
                let in_set = |mut key: Expr| {
                    wrap(&mut key, schema);
                    Ok(Transformed::yes(key))
                };
                *key = std::mem::take(key).map_children(in_set)?.data;
            }
        }
        LogicalPlan::Join(Join { on, left, right, .. }) => {
            for (ours, theirs) in on {
                if ours.get_type(left.schema())?.equals_datatype(&theirs.get_type(right.schema())?) {
                    wrap(ours, left.schema());
                    wrap(theirs, right.schema());
                }
            }
        }
        _ => {}
    }
    Ok(wrapped)
}

/// A key that is a column passes through the node as bytes alone, so that it is not held twice.
fn by_bytes(mut node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let (schema, keys) = (node.schema().clone(), wrap_keys(&mut node)?);
    if keys.is_empty() {
        return Ok(Transformed::no(node));
    }
    let only_field = |column: &Column| {
        let found = node.inputs().into_iter().filter_map(|input| input.schema().field_from_column(column).ok());
        if let [field] = found.collect::<Vec<_>>()[..] { Some((column.clone(), field.clone())) } else { None }
    };
    let carried: HashMap<_, _> = keys.iter().filter_map(Expr::try_as_col).filter_map(only_field).collect();
    let rewrite = |expr: Expr| {
        let replacement = match &expr {
            Expr::ScalarFunction(call) if call.name() == Key::ToBytes.name() => {
                call.args[0].try_as_col().filter(|column| carried.contains_key(column)).cloned().map(Expr::Column)
            }
            Expr::Column(column) => carried.get(column).map(|field| from_bytes(expr.clone(), field)).transpose()?,
            _ => None,
        };
        Ok(replacement.map_or(Transformed::no(expr), |new| Transformed::new(new, true, TreeNodeRecursion::Jump)))
    };
    let as_bytes = |input: LogicalPlan| {
        let is_carried = |at: usize| carried.keys().any(|key| input.schema().maybe_index_of_column(key) == Some(at));
        let columns = input.schema().columns().into_iter().enumerate().map(|(at, column)| match is_carried(at) {
            true => to_bytes(column.clone().into()).alias_qualified(column.relation, column.name),
            false => column.into(),
        });
        projected(input.clone(), columns.collect()).map(Transformed::yes)
    };
    let node = node.map_expressions(|expr| expr.transform_down(rewrite))?.data;
    let node = node.map_children(as_bytes)?.data.recompute_schema()?;
    let now = node.schema().columns().into_iter().zip(node.schema().fields());
    let restored = now.zip(schema.iter()).map(|((column, found), (qualifier, field))| {
        let is_same = found.data_type() == field.data_type();
        let value = if is_same { column.into() } else { from_bytes(column.into(), field)? };
        Ok(value.alias_qualified(qualifier.cloned(), field.name()))
    });
    let restored = restored.collect::<Result<_>>()?;
    projected(node, restored).map(Transformed::yes)
}

/// `a = b` goes by values, so a join on it finds candidates by a hash of those, and still tests each.
fn by_hashes(mut node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Join(Join { on, filter: Some(filter), left, right, null_aware: false, .. }) = &mut node else {
        return Ok(Transformed::no(node));
    };
    let keys_before = on.len();
    for condition in split_conjunction(filter).into_iter().filter(|condition| !condition.is_volatile()) {
        if let Expr::ScalarFunction(call) = condition
            && let ("tensor_equal", [a, b, ..]) = (call.name(), &call.args[..])
            && let Some(pair) = find_valid_equijoin_key_pair(a, b, left.schema(), right.schema())?
            && pair.0.get_type(left.schema())?.is_nested()
            && pair.1.get_type(right.schema())?.is_nested()
        {
            on.push(<[Expr; 2]>::from(pair).map(|side| Key::ValueHash.udf().call(vec![side])).into());
        }
    }
    let has_changed = on.len() > keys_before;
    Ok(Transformed::new_transformed(node, has_changed))
}
