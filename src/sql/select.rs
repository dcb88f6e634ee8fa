//! SQL expressions on the batches of a dataset, planned once.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::tree_node::TreeNode;
use datafusion::datasource::empty::EmptyTable;
use datafusion::error::{DataFusionError, Result};
use datafusion::logical_expr::{Expr, LogicalPlan, cast, ident};
use datafusion::physical_expr::PhysicalExprRef;

use super::errors::describe_error;
use super::session::session;
use super::statements::{run_with, statements};
use super::syntax::binding::Parameters;
use super::tags::schema_in_form;
use crate::array::interop::forms::array_in_form;
use crate::dataset::ShuffledBatches;
use crate::io::batches::conform::batch_of;
use crate::types::field::Form;
use crate::{Error, ErrorKind};

const TABLE: &str = "batch";
const ROW: &str = "$row";

/// The same batches, as the columns that a SELECT `list` computes from each row on background threads.
///
/// Only the columns that it names are read. Beside `parameters` it has `$seed`, `$epoch`, and `$row`, which counts
/// the rows of the files from 0.
///
/// ```no_run
/// use tensorcol::dataset::Dataset;
/// use tensorcol::sql::{Parameters, select_batches};
///
/// let batches = Dataset::open(["train/"], &Default::default())?.batches(256, 7, 0)?;
/// for batch in select_batches(batches, "image / 255 AS x, label", &Parameters::default())? {
///     println!("{} rows", batch?.num_rows());
/// }
/// # Ok::<(), tensorcol::Error>(())
/// ```
///
/// # Errors
/// If the list needs other rows, as aggregates do, or would differ from run to run, as `random()` does.
pub fn select_batches(batches: ShuffledBatches, list: &str, parameters: &Parameters) -> crate::Result<ShuffledBatches> {
    let own = ["$seed", "$epoch", ROW].into_iter().find(|name| parameters.has(name));
    own.map_or(Ok(()), |name| {
        Err(error!(Value, "select: {name} comes from the batches, so it cannot be a parameter"))
    })?;
    let (seed, epoch) = batches.seed_and_epoch();
    let parameters = parameters.clone().with_value("seed", seed).with_value("epoch", epoch);
    let parameters = parameters.with_expr("row", cast(ident(ROW), DataType::Int64));
    let given = batches.dataset().schema()?;
    let planned = futures::executor::block_on(Selection::plan(&given, list, &parameters));
    let selection = planned.map_err(|error| as_ours(&error).in_place("select"))?;
    let columns = Vec::from_iter(selection.read.iter().copied().filter(|&column| column < given.fields().len()));
    batches.with_transform(&columns, Arc::new(move |batch, rows| selection.apply(batch, rows)))
}

fn as_ours(error: &DataFusionError) -> Error {
    match error.find_root() {
        DataFusionError::External(cause) if let Some(ours) = cause.downcast_ref::<Error>() => ours.clone(),
        _ => Error::new(ErrorKind::Value, describe_error(error)),
    }
}

struct Selection {
    /// Columns of the dataset in ascending order, where the one past its last is the row's number.
    read: Vec<usize>,
    input: SchemaRef,
    /// Each works on the result of the one before.
    steps: Vec<(Vec<PhysicalExprRef>, SchemaRef)>,
}

impl Selection {
    async fn plan(given: &Schema, list: &str, parameters: &Parameters) -> Result<Self> {
        let (context, mut fields) = (session(), schema_in_form(given, Form::Tagged)?.fields().to_vec());
        fields.push(Field::new(ROW, DataType::Int64, false).into());
        let all = Arc::new(Schema::new(fields));
        context.register_table(TABLE, Arc::new(EmptyTable::new(all.clone())))?;
        let not_by_row = || error!(Value, "expected expressions of one row each, as in \"image / 255 AS x, label\"");
        // Alone, the list gives errors that speak of nothing else.
        let parsed = statements(&context, &format!("SELECT {list}"));
        let parsed =
            parsed.map(|_| statements(&context, &format!("SELECT {list}\nFROM {TABLE}")).unwrap_or_default())?;
        let [statement] = <[_; 1]>::try_from(parsed).map_err(|_| not_by_row())?;
        let (state, plan) = run_with(&context, statement, parameters).await?.into_parts();
        let plan = state.optimize(&plan)?;
        let (mut node, mut steps) = (&plan, Vec::new());
        while let LogicalPlan::Projection(step) = node {
            let mut exprs = Vec::new();
            for expr in &step.expr {
                let is_subquery = |part: &Expr| Ok(matches!(part, Expr::ScalarSubquery(_) | Expr::InSubquery(_)));
                if expr.exists(is_subquery)? {
                    return Err(not_by_row().into());
                }
                if expr.is_volatile() {
                    let advice = "draw with tensor_random_uniform(shuffle_key($epoch, $row))";
                    return Err(error!(Value, "{expr} would differ from run to run; {advice}").into());
                }
                exprs.push(state.create_physical_expr(expr.clone(), step.input.schema())?);
            }
            steps.insert(0, (exprs, step.schema.inner().clone()));
            node = &step.input;
        }
        match node {
            LogicalPlan::TableScan(scan) if scan.table_name.table() == TABLE && !plan.schema().fields().is_empty() => {
                let read = scan.projection.clone().unwrap_or_else(|| (0..all.fields().len()).collect());
                Ok(Self { input: all.project(&read)?.into(), read, steps })
            }
            _ => Err(not_by_row().into()),
        }
    }

    fn apply(&self, batch: &RecordBatch, rows: &[usize]) -> crate::Result<RecordBatch> {
        let tagged = batch.columns().iter().zip(batch.schema_ref().fields()).zip(self.input.fields());
        let tagged = tagged.map(|((column, from), to)| array_in_form(column, from, to.data_type(), Form::Tagged));
        let mut columns = tagged.collect::<crate::Result<Vec<ArrayRef>>>()?;
        if columns.len() < self.read.len() {
            columns.push(Arc::new(Int64Array::from_iter_values(rows.iter().map(|&row| row as i64))));
        }
        let mut batch = batch_of(&self.input, columns, rows.len())?;
        for (exprs, schema) in &self.steps {
            let columns = exprs.iter().map(|expr| expr.evaluate(&batch)?.into_array(rows.len()));
            let columns = columns.collect::<Result<Vec<_>>>().map_err(|error| {
                let error = as_ours(&error);
                let in_batch = error.in_table(0..rows.len());
                in_batch.map_or(error.without_row(), |error| error.map_row(|row| rows[row]))
            })?;
            let typed = schema.fields().iter().zip(&columns);
            let fields = typed.map(|(field, column)| Field::clone(field).with_data_type(column.data_type().clone()));
            let schema = Schema::new(Vec::from_iter(fields.map(|field| field.with_nullable(true))));
            batch = batch_of(&schema.into(), columns, rows.len())?;
        }
        // A star would show the numbers of the rows.
        let shown = (0..batch.num_columns()).filter(|&column| batch.schema_ref().field(column).name() != ROW);
        Ok(batch.project(&Vec::from_iter(shown))?)
    }
}
