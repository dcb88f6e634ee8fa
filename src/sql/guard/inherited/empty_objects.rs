//! Grouping by a struct without members, which JSON's `{}` becomes, panics in Arrow's row format.

use std::sync::Arc;

use arrow::array::ArrayData;
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::not_impl_err;
use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::logical_expr::{Aggregate, Expr, LogicalPlan};

use super::Touch;
use crate::sql::rewriting::{columns_of, projected};
use crate::types::tag::list_child;

const PADDING: &str = "tensorcol.padding";

pub(super) fn cure(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Aggregate(aggregate) = &node else { return Ok(Transformed::no(node)) };
    let keys = &aggregate.schema.fields()[..aggregate.schema.fields().len() - aggregate.aggr_expr.len()];
    let affected: Vec<_> =
        (0..keys.len()).filter(|&at| with_padding(keys[at].data_type(), true) != *keys[at].data_type()).collect();
    if affected.is_empty() {
        return Ok(Transformed::no(node));
    }
    if matches!(aggregate.group_expr[..], [Expr::GroupingSet(_)]) {
        return not_impl_err!("ROLLUP, CUBE and GROUPING SETS cannot have an empty object in a key; use GROUP BY");
    }
    let (mut groups, mut results) = (aggregate.group_expr.clone(), columns_of(&node));
    for at in affected {
        let (qualifier, name) = results[at].qualified_name();
        groups[at] = Touch::Padded.around(groups[at].clone().unalias()).alias_qualified(qualifier.clone(), &name);
        results[at] = Touch::Unpadded.around(results[at].clone()).alias_qualified(qualifier, name);
    }
    let padded = Aggregate::try_new(aggregate.input.clone(), groups, aggregate.aggr_expr.clone())?;
    projected(LogicalPlan::Aggregate(padded), results).map(Transformed::yes)
}

pub(crate) fn with_padding(data_type: &DataType, wanted: bool) -> DataType {
    let inner =
        |field: &FieldRef| Arc::new(field.as_ref().clone().with_data_type(with_padding(field.data_type(), wanted)));
    match data_type {
        DataType::Struct(members) if wanted && members.is_empty() => {
            DataType::Struct(vec![Field::new(PADDING, DataType::Boolean, true)].into())
        }
        DataType::Struct(members) => {
            DataType::Struct(members.iter().filter(|member| wanted || member.name() != PADDING).map(inner).collect())
        }
        DataType::List(item) => DataType::List(inner(item)),
        DataType::LargeList(item) => DataType::LargeList(inner(item)),
        DataType::FixedSizeList(item, size) => DataType::FixedSizeList(inner(item), *size),
        DataType::Map(entry, sorted) => DataType::Map(inner(entry), *sorted),
        other => other.clone(),
    }
}

/// The data in a type that differs from its own by padding alone.
pub(super) fn retyped(data: ArrayData, to: &DataType) -> Result<ArrayData> {
    if data.data_type() == to {
        return Ok(data);
    }
    let fields: Vec<_> = match to {
        DataType::Struct(members) => members.iter().collect(),
        DataType::Map(entry, _) => vec![entry],
        lists => list_child(lists).into_iter().collect(),
    };
    let children = fields.iter().enumerate().map(|(at, field)| match data.child_data().get(at) {
        Some(child) => retyped(child.clone(), field.data_type()),
        None => Ok(ArrayData::new_null(field.data_type(), data.offset() + data.len())),
    });
    let children = children.collect::<Result<_>>()?;
    Ok(data.into_builder().data_type(to.clone()).child_data(children).build()?)
}
