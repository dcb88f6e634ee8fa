//! Refuses to mix numbers whose label names differ.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields};
use datafusion::common::{DFSchema, plan_err};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, WriteOp};

use super::branches::alike_parts;
use crate::label_names;
use crate::types::tag::list_child;

pub(super) fn check_labels(node: &LogicalPlan) -> Result<()> {
    match node {
        LogicalPlan::Union(union) => {
            check_label_names(&union.inputs.iter().map(|input| input.schema().fields()).collect::<Vec<_>>())?;
            union.inputs.iter().try_for_each(|input| check_lost_names(union.schema.fields(), input))
        }
        LogicalPlan::Dml(insert) if matches!(insert.op, WriteOp::Insert(_)) => {
            check_label_names(&[insert.target.schema().fields(), insert.input.schema().fields()])?;
            check_lost_names(insert.target.schema().fields(), &insert.input)
        }
        _ => Ok(()),
    }
}

/// An expression drops the names of its own value, but those of the members inside are part of its type.
pub(super) fn check_member_labels(expr: &Expr, schema: &DFSchema) -> Result<()> {
    let parts = match expr {
        Expr::ScalarFunction(call) if call.name() == "array_concat" => call.args.iter().collect(),
        other => alike_parts(other),
    };
    let types = Vec::from_iter(parts.iter().filter_map(|part| part.get_type(schema).ok()));
    check_inside(&Vec::from_iter(&types))
}

/// Refuses to give a target's label names to numbers that were computed from labels of other names.
fn check_lost_names(target: &Fields, input: &LogicalPlan) -> Result<()> {
    let LogicalPlan::Projection(projection) = input else { return Ok(()) };
    for (position, (field, expr)) in target.iter().zip(&projection.expr).enumerate() {
        if label_names(field)?.is_none() || label_names(projection.schema.field(position))?.is_some() {
            continue;
        }
        for column in expr.column_refs() {
            let (schema, source) = (projection.input.schema(), &projection.input);
            let at = schema.index_of_column(column)?;
            check_label_names(&[&Fields::from([field.clone()]), &Fields::from([schema.fields()[at].clone()])])?;
            let unlabelled = Arc::new(field.as_ref().clone().with_metadata(Default::default()));
            let only_there = (0..=at).map(|other| if other == at { field.clone() } else { unlabelled.clone() });
            check_lost_names(&only_there.collect(), source)?;
        }
    }
    Ok(())
}

/// Columns go by position.
fn check_label_names(tables: &[&Fields]) -> Result<()> {
    let column =
        |position: usize| tables.iter().filter_map(|fields| Some(&**fields.get(position)?)).collect::<Vec<_>>();
    (0..tables[0].len()).try_for_each(|position| check_alike(&column(position)))
}

fn check_alike(fields: &[&Field]) -> Result<()> {
    let each = fields.iter().map(|field| label_names(field));
    let named: Vec<_> = each.collect::<crate::Result<Vec<_>>>()?.into_iter().flatten().collect();
    if let Some(other) = named.iter().find(|names| **names != named[0]) {
        return plan_err!("the label names of column {:?} differ: {:?} and {other:?}", fields[0].name(), named[0]);
    }
    check_inside(&Vec::from_iter(fields.iter().map(|field| field.data_type())))
}

/// Members go by name.
pub(super) fn check_inside(types: &[&DataType]) -> Result<()> {
    let items = Vec::from_iter(types.iter().filter_map(|lists| Some(&**list_child(lists)?)));
    if items.len() > 1 {
        check_alike(&items)?;
    }
    let structs =
        types.iter().filter_map(|each| if let DataType::Struct(members) = each { Some(members) } else { None });
    structs.clone().next().into_iter().flatten().try_for_each(|member| {
        check_alike(&Vec::from_iter(structs.clone().filter_map(|members| Some(&**members.find(member.name())?.1))))
    })
}
