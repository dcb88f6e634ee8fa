//! The parameters of prepared statements, which DataFusion casts with no regard for shapes.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, FieldRef, Schema};
use datafusion::common::metadata::FieldMetadata;
use datafusion::common::tree_node::Transformed;
use datafusion::common::{DFSchema, ScalarValue, plan_err};
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Execute, Expr, cast};

use super::guarded;
use super::inherited::Touch;
use crate::Layout;
use crate::array::interop::forms::holds_tensors;
use crate::sql::tags::declared;
use crate::sql::udf::witness::{has_witness, with_witness};

/// The declared parameters of each prepared statement, which DataFusion keeps to itself.
#[derive(Debug, Default)]
pub(crate) struct ParameterTypes(Mutex<HashMap<String, Vec<FieldRef>>>);

impl ParameterTypes {
    pub(crate) fn lock(&self) -> MutexGuard<'_, HashMap<String, Vec<FieldRef>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// DataFusion would apply Arrow's cast, which takes any list of the right length for a tensor.
    pub(crate) fn cast_parameters(&self, execute: &mut Execute, state: &SessionState) -> Result<()> {
        let fields = self.lock().get(&execute.name).cloned().unwrap_or_default();
        for (position, value) in execute.parameters.iter_mut().enumerate() {
            let typed = match fields.get(position).filter(|field| holds_tensors(field)) {
                Some(field) => cast(value.clone(), field.data_type().clone()),
                None => value.clone(),
            };
            let checked = guarded(typed, &DFSchema::empty())?;
            // Left to fold it, DataFusion would hide the reason for a failure.
            if checked != *value {
                let constant = evaluate(checked, state)?;
                let field = with_witness(Field::new("", constant.data_type(), true), &[]);
                *value = Expr::Literal(constant, Some(FieldMetadata::from(&field)).filter(|found| !found.is_empty()));
            }
        }
        Ok(())
    }
}

fn evaluate(constant: Expr, state: &SessionState) -> Result<ScalarValue> {
    let options = RecordBatchOptions::new().with_row_count(Some(1));
    let one_row = RecordBatch::try_new_with_options(Schema::empty().into(), Vec::new(), &options)?;
    let value = state.create_physical_expr(constant, &DFSchema::empty())?.evaluate(&one_row)?;
    ScalarValue::try_from_array(&value.into_array(1)?, 0)
}

/// While a statement is prepared, marks each parameter that a flat list would fit.
pub(super) fn mark_parameter(expr: Expr, _: &DFSchema) -> Result<Transformed<Expr>> {
    if let Some(marked) = Touch::Parameter.inside(&expr).filter(|inner| Touch::Parameter.inside(inner).is_some()) {
        return Ok(Transformed::yes(marked.clone()));
    }
    let Expr::Placeholder(parameter) = &expr else { return Ok(Transformed::no(expr)) };
    let ty = parameter.field.as_ref().and_then(|field| declared(field.data_type()));
    Ok(match ty.is_some_and(|ty| ty.layout() == Layout::Fixed && ty.rank() > 1) {
        true => Transformed::yes(Touch::Parameter.around(expr)),
        false => Transformed::no(expr),
    })
}

/// Once it is executed, refuses a value there that was no tensor.
pub(super) fn check_parameter(expr: Expr, _: &DFSchema) -> Result<Transformed<Expr>> {
    match Touch::Parameter.inside(&expr) {
        Some(given @ Expr::Literal(value, _)) if value.is_null() || has_witness(given) => {
            Ok(Transformed::yes(given.clone()))
        }
        Some(Expr::Literal(..)) => plan_err!(
            "a parameter of a tensor type was given a plain list; write tensor(...), or use tensorcol::sql::run"
        ),
        _ => Ok(Transformed::no(expr)),
    }
}
