//! The one adapter from the function table to DataFusion's aggregates.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, new_empty_array};
use arrow::datatypes::{DataType, Field, FieldRef, Schema};
use arrow::row::{RowConverter, SortField};
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{ScalarValue, internal_err, not_impl_err};
use datafusion::error::Result;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::{AggregateOrderSensitivity, format_state_name};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, Documentation, EmitTo, Expr, GroupsAccumulator, LogicalPlan, Signature,
};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use datafusion::physical_expr::expressions::Literal;

use super::described::Described;
use super::scalar::argument;
use crate::compute::reduce::across_rows::{Across, Aggregator};
use crate::error::named;
use crate::functions::{FunctionSpec, ShapeUse};
use crate::{TensorArray, TensorType};

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct TensorAggregate {
    described: Described,
    /// The axes and options as text, since DataFusion does not show an aggregate its constants while it is typed.
    pub constants: Vec<String>,
}

impl TensorAggregate {
    pub(super) fn new(spec: &'static FunctionSpec) -> Self {
        Self { described: Described::new(spec), constants: Vec::new() }
    }

    pub(crate) fn udaf(spec: &'static FunctionSpec, constants: Vec<String>) -> Arc<AggregateUDF> {
        Arc::new(Self { constants, ..Self::new(spec) }.into())
    }

    /// The function for a call with these arguments.
    pub(crate) fn for_call(spec: &'static FunctionSpec, arguments: &[Expr]) -> Arc<AggregateUDF> {
        let constants = arguments.iter().skip(1).map_while(Expr::as_literal).filter(|value| !value.is_null());
        Self::udaf(spec, constants.map(ScalarValue::to_string).collect())
    }

    pub(crate) fn spec(&self) -> &'static FunctionSpec {
        self.described.spec
    }

    /// Whether the order of the rows shows in the result.
    pub(crate) fn joins(&self) -> bool {
        self.spec().shape_use == ShapeUse::Needed
    }

    fn bind_types(&self, fields: &[FieldRef]) -> Result<(Across, TensorType)> {
        let text: FieldRef = Field::new("", DataType::Utf8, true).into();
        let given =
            fields.iter().enumerate().map(|(nth, field)| match nth.checked_sub(1).map(|at| self.constants.get(at)) {
                None => argument(field, None, true),
                Some(Some(constant)) => argument(&text, Some(&constant.as_str().into()), true),
                Some(None) => argument(&text, Some(&ScalarValue::Utf8(None)), true),
            });
        Ok(self.spec().bind_aggregate(&given.collect::<Result<Vec<_>>>()?)?)
    }

    fn aggregator(&self, across: Across, input: &Field, is_ordered: bool) -> Result<Aggregator> {
        Ok(named(self.spec().name(), || Aggregator::new(across, &TensorType::from_field(input)?, is_ordered))?)
    }

    fn across(&self, exprs: &[PhysicalExprRef], fields: &[FieldRef], is_distinct: bool) -> Result<Across> {
        if is_distinct {
            return not_impl_err!("{} does not take DISTINCT; use it in a subquery", self.name());
        }
        let literals =
            exprs.iter().enumerate().map(|(nth, expr)| expr.downcast_ref().filter(|_| nth > 0).map(Literal::value));
        let given = fields.iter().zip(literals).map(|(field, literal)| argument(field, literal, true));
        let (across, _) = self.spec().bind_aggregate(&given.collect::<Result<Vec<_>>>()?)?;
        if matches!(across, Across::Pooled(_)) && self.constants.is_empty() {
            return not_impl_err!(
                "{} takes axes and skipnan only as literals, in a session of tensorcol's",
                self.name()
            );
        }
        Ok(across)
    }

    /// The name and the kernel of a planned call.
    pub(crate) fn across_of(call: &AggregateFunctionExpr, input: &Schema) -> Result<(&'static str, Across)> {
        let Some(ours) = call.fun().inner().downcast_ref::<Self>() else {
            return internal_err!("{} is no tensor aggregate", call.name());
        };
        let exprs = call.expressions();
        let fields = exprs.iter().map(|expr| expr.return_field(input)).collect::<Result<Vec<_>>>()?;
        Ok((ours.spec().name(), ours.across(&exprs, &fields, call.is_distinct())?))
    }

    fn groups(&self, args: &AccumulatorArgs) -> Result<Groups> {
        let across = self.across(args.exprs, args.expr_fields, args.is_distinct)?;
        let sorts = args
            .order_bys
            .iter()
            .map(|order| Ok(SortField::new_with_options(order.expr.data_type(args.schema)?, order.options)));
        let sorts = sorts.collect::<Result<Vec<_>>>()?;
        let ordered = !sorts.is_empty() && self.joins();
        let keys = ordered.then(|| RowConverter::new(sorts)).transpose()?.map(Arc::new);
        let blank = self.aggregator(across, &args.expr_fields[0], keys.is_some())?;
        Ok(Groups {
            name: self.spec().name(),
            field: args.expr_fields[0].clone(),
            keys,
            aggregator: blank.clone(),
            blank,
            count: 0,
        })
    }
}

/// Whether a plan stacks or concatenates a whole table, which without an ORDER BY goes by the order of its rows.
pub(crate) fn joins_in_row_order(plan: &LogicalPlan) -> Result<bool> {
    let is_join = |expr: &Expr| match expr {
        Expr::AggregateFunction(call) => {
            Ok(call.func.inner().downcast_ref().is_some_and(TensorAggregate::joins) && call.params.order_by.is_empty())
        }
        _ => Ok(false),
    };
    plan.exists(|node| match node {
        LogicalPlan::Aggregate(whole) if whole.group_expr.is_empty() => {
            whole.aggr_expr.iter().try_fold(false, |found, expr| Ok(found || expr.exists(is_join)?))
        }
        _ => Ok(false),
    })
}

impl AggregateUDFImpl for TensorAggregate {
    fn name(&self) -> &str {
        self.spec().name()
    }

    fn signature(&self) -> &Signature {
        &self.described.signature
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(self.described.documentation())
    }

    fn coerce_types(&self, arguments: &[DataType]) -> Result<Vec<DataType>> {
        Ok(arguments.to_vec())
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        let fields: Vec<FieldRef> =
            arguments.iter().map(|data_type| Field::new("", data_type.clone(), true).into()).collect();
        Ok(self.return_field(&fields)?.data_type().clone())
    }

    fn return_field(&self, fields: &[FieldRef]) -> Result<FieldRef> {
        Ok(Field::new(self.name(), self.bind_types(fields)?.1.tagged_storage(), true).into())
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let (across, is_ordered) =
            (self.bind_types(args.input_fields)?.0, !args.ordering_fields.is_empty() && self.joins());
        let types = self.aggregator(across, &args.input_fields[0], is_ordered)?.state_types()?;
        let field = |(nth, data_type): (usize, _)| {
            Field::new(format_state_name(args.name, &nth.to_string()), data_type, true).into()
        };
        Ok(types.into_iter().enumerate().map(field).collect())
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(OneGroup(self.groups(&args)?)))
    }

    fn create_sliding_accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let blank = self.groups(&args)?;
        Ok(Box::new(Sliding { frame: new_empty_array(blank.field.data_type()), blank }))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(self.groups(&args)?))
    }

    /// Joining sorts by keys that it keeps itself, so that wide rows never pass through a sort.
    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        if self.joins() { AggregateOrderSensitivity::Beneficial } else { AggregateOrderSensitivity::Insensitive }
    }

    fn with_beneficial_ordering(self: Arc<Self>, _: bool) -> Result<Option<Arc<dyn AggregateUDFImpl>>> {
        Ok(Some(self))
    }
}

#[derive(Clone, Debug)]
struct Groups {
    name: &'static str,
    field: FieldRef,
    keys: Option<Arc<RowConverter>>,
    aggregator: Aggregator,
    blank: Aggregator,
    count: usize,
}

impl Groups {
    fn emit(&mut self, emit_to: EmitTo) -> usize {
        let emitted = if let EmitTo::First(count) = emit_to { count } else { self.count };
        self.count -= emitted;
        emitted
    }
}

impl GroupsAccumulator for Groups {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        self.count = total;
        let keys = self.keys.as_ref().map(|keys| keys.convert_columns(&values[1..])?.try_into_binary()).transpose()?;
        let added = named(self.name, || {
            let (tensors, keys) = (
                TensorArray::try_new(&self.field, &values[0])?,
                keys.map(|keys| TensorArray::from_arrow(&keys)).transpose()?,
            );
            let passes = |row: usize| filter.is_none_or(|filter| filter.is_valid(row) && filter.value(row));
            let members: Vec<_> =
                tensors.valid_rows().filter(|&row| passes(row)).map(|row| (row, groups[row])).collect();
            self.aggregator.update(&tensors, keys.as_ref(), &members)
        });
        Ok(added.map_err(|error| error.in_batch_of(values[0].len()))?)
    }

    fn merge_batch(&mut self, state: &[ArrayRef], groups: &[usize], total: usize) -> Result<()> {
        self.count = total;
        Ok(named(self.name, || self.aggregator.merge(state, groups))?)
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        let count = self.emit(emit_to);
        Ok(named(self.name, || self.aggregator.state(count))?)
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        let count = self.emit(emit_to);
        Ok(named(self.name, || self.aggregator.finish(count)?.to_tagged())?)
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let (name, field, keys, rows) = (self.name, self.field.clone(), self.keys.clone(), values[0].len());
        let mut alone = Self { name, field, keys, aggregator: self.blank.clone(), blank: self.blank.clone(), count: 0 };
        alone.update_batch(values, &(0..rows).collect::<Vec<_>>(), filter, rows)?;
        alone.state(EmitTo::All)
    }

    fn size(&self) -> usize {
        self.aggregator.bytes()
    }
}

/// For aggregates without GROUP BY, and for windows, which ask for the result again and again.
#[derive(Debug)]
struct OneGroup(Groups);

impl OneGroup {
    fn snapshot(&self) -> Groups {
        Groups { count: 1, ..self.0.clone() }
    }
}

impl Accumulator for OneGroup {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.0.update_batch(values, &vec![0; values[0].len()], None, 1)
    }

    fn merge_batch(&mut self, state: &[ArrayRef]) -> Result<()> {
        self.0.merge_batch(state, &vec![0; state[0].len()], 1)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.snapshot().state(EmitTo::All)?.iter().map(|column| ScalarValue::try_from_array(column, 0)).collect()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        named(self.0.name, || self.0.aggregator.settle())?;
        ScalarValue::try_from_array(&self.snapshot().evaluate(EmitTo::All)?, 0)
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.0.size()
    }
}

/// For windows whose start moves, where `FramesExec` cannot serve. Each frame is aggregated afresh.
#[derive(Debug)]
struct Sliding {
    blank: Groups,
    frame: ArrayRef,
}

impl Accumulator for Sliding {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.frame = arrow::compute::concat(&[&self.frame, &values[0]])?;
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.frame = self.frame.slice(values[0].len(), self.frame.len() - values[0].len());
        Ok(())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let mut group = OneGroup(self.blank.clone());
        group.update_batch(std::slice::from_ref(&self.frame))?;
        group.evaluate()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        internal_err!("a window has no partial results")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        internal_err!("a window has no partial results")
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.frame.get_array_memory_size()
    }
}
