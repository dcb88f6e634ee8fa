//! A constant fixed-size list of no items becomes a column of no rows, since Arrow's `take` loses its length.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, FixedSizeListArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::logical_expr::{ColumnarValue, Expr, LogicalPlan};

use super::Touch;

pub(super) fn cure(mut node: LogicalPlan) -> Transformed<LogicalPlan> {
    let LogicalPlan::Projection(projection) = &mut node else { return Transformed::no(node) };
    let mut is_changed = false;
    for (expr, (qualifier, field)) in projection.expr.iter_mut().zip(projection.schema.iter()) {
        let is_constant = matches!(field.data_type(), DataType::FixedSizeList(_, 0)) && !expr.any_column_refs();
        if let Some(value) =
            is_constant.then(|| expr.clone().unalias()).filter(|value| Touch::Same.inside(value).is_none())
        {
            *expr = Expr::alias_qualified(Touch::Same.around(value), qualifier.cloned(), field.name());
            is_changed = true;
        }
    }
    Transformed::new_transformed(node, is_changed)
}

pub(super) fn as_column(value: &ColumnarValue, rows: usize) -> Result<ArrayRef> {
    match value {
        ColumnarValue::Scalar(ScalarValue::FixedSizeList(list)) if list.value_length() == 0 => {
            let nulls = (list.null_count() > 0).then(|| NullBuffer::new_null(rows));
            let (item, size, items, _) = list.as_ref().clone().into_parts();
            Ok(Arc::new(FixedSizeListArray::try_new_with_length(item, size, items, nulls, rows)?))
        }
        other => other.to_array(rows),
    }
}
