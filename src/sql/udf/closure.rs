//! A user's closure over batches, such as a model, as a SQL function whose results are checked.

use std::hash::{Hash, Hasher};
use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow::array::{Array, BooleanArray, RecordBatch};
use arrow::buffer::NullBuffer;
use arrow::compute::filter;
use arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::{DFSchema, plan_err};
use datafusion::error::{DataFusionError, Result};
use datafusion::logical_expr::{
    ColumnarValue, ExprSchemable, ScalarFunctionArgs, ScalarUDFImpl, Signature, Volatility,
};
use datafusion::prelude::SessionContext;
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::Token;

use crate::array::interop::forms::array_in_form;
use crate::io::batches::conform::batch_of;
use crate::sql::errors::describe_error;
use crate::types::field::{Form, field_in_form};
use crate::{TensorArray, TensorType, compute, functions};

type Outcome = std::result::Result<TensorArray, Box<dyn std::error::Error + Send + Sync>>;
type Body = dyn Fn(&RecordBatch) -> Outcome + Send + Sync;

/// What [`register_closure`] must know of a function.
#[derive(Clone, Debug)]
pub struct ClosureOptions {
    name: String,
    returns: String,
    batch_size: NonZeroUsize,
}

impl ClosureOptions {
    /// A function whose rows have the SQL type `returns`, such as `TENSOR(float32, 8)` or `DOUBLE`.
    pub fn new(name: &str, returns: &str) -> Self {
        Self { name: name.to_lowercase(), returns: returns.into(), batch_size: NonZeroUsize::MAX }
    }

    /// The most rows of one call.
    pub fn with_batch_size(self, batch_size: NonZeroUsize) -> Self {
        Self { batch_size, ..self }
    }
}

/// Adds a function that gets a batch with a column for each argument, and gives as many rows.
///
/// It never sees a row with a null argument, whose result is null. It runs on several threads at once.
/// Another element type, shape or number of rows than declared fails the query, as does its own error.
///
/// ```
/// # #[tokio::main]
/// # async fn main() -> tensorcol::datafusion::error::Result<()> {
/// use tensorcol::sql::{ClosureOptions, register_closure, session};
/// use tensorcol::{TensorArray, compute};
///
/// let (context, weights) = (session(), TensorArray::from_values(1, &[2], vec![10i64, 1])?);
/// register_closure(&context, &ClosureOptions::new("weighed", "TENSOR(int64, 2)"), move |batch| {
///     Ok(compute::multiply(&TensorArray::try_new(batch.schema().field(0), batch.column(0))?, &weights)?)
/// })?;
/// let batches = context.sql("SELECT tensor_sum(weighed(tensor('[4, 2]')))").await?.collect().await?;
/// assert_eq!(TensorArray::from_arrow(batches[0].column(0))?.values::<i64>()?, [42]);
/// # Ok(())
/// # }
/// ```
pub fn register_closure(
    context: &SessionContext,
    options: &ClosureOptions,
    body: impl Fn(&RecordBatch) -> Outcome + Send + Sync + 'static,
) -> Result<()> {
    let ClosureOptions { name, returns, batch_size } = options.clone();
    if name.is_empty() || name.starts_with("tensorcol_") || functions::find(&name).is_some() {
        return plan_err!("a function cannot be named {name:?}, which is empty or one of tensorcol's own");
    }
    let returns = read_type(context, &returns).map_err(|reason| {
        let expected = "a SQL type of tensors, numbers, booleans, text or bytes, such as TENSOR(float32, 8)";
        error!(Type, "{name}: expected {expected}, but got {returns:?}: {}", describe_error(&reason))
    })?;
    // DataFusion calls any other kind of function again wherever it moves a filter on its result.
    let signature = Signature::variadic_any(Volatility::Volatile);
    context.register_udf(Closure { name, returns, batch_size, body: Arc::new(body), signature }.into());
    Ok(())
}

fn read_type(context: &SessionContext, text: &str) -> Result<TensorType> {
    let mut parser = Parser::new(&GenericDialect).try_with_sql(text)?;
    let sql_type = parser.parse_data_type()?;
    parser.expect_token(&Token::EOF)?;
    let no_columns = DFSchema::empty();
    match context.parse_sql_expr(&format!("CAST(NULL AS {sql_type})"), &no_columns) {
        Ok(null) if null.get_type(&no_columns)?.is_decimal() => plan_err!("a decimal would be rounded"),
        Ok(null) => Ok(TensorType::from_field(&null.to_field(&no_columns)?.1)?),
        Err(unknown) => text.parse().map(TensorType::scalar).map_err(|_| unknown),
    }
}

pub(crate) struct Closure {
    name: String,
    returns: TensorType,
    batch_size: NonZeroUsize,
    body: Arc<Body>,
    signature: Signature,
}

impl Closure {
    fn form(&self) -> Option<Form> {
        (self.returns.rank() > 0).then_some(Form::Tagged)
    }

    fn checked_call(&self, batch: &RecordBatch) -> Result<TensorArray> {
        let result = (self.body)(batch).map_err(DataFusionError::External)?;
        let (declared, found, rows) = (&self.returns, result.tensor_type(), batch.num_rows());
        let check = || {
            ensure!(result.len() == rows, Shape, "it was given {rows} rows, but returned {}", result.len());
            if result.nulls().is_some_and(|nulls| nulls.null_count() == rows) {
                return TensorArray::new_null(declared, rows);
            }
            let mismatch = || format!("it was declared to return {declared}, but returned {found}");
            // Rows without any element say nothing of a type.
            let has_type = !result.flat_values().is_empty();
            ensure!(found.dtype() == declared.dtype() || !has_type, Type, "{}", mismatch());
            match found == declared {
                true => Ok(result.clone()),
                false => compute::convert(&result, declared).map_err(|_| error!(Shape, "{}", mismatch())),
            }
        };
        Ok(check().map_err(|error: crate::Error| error.in_place(&self.name))?)
    }
}

impl std::fmt::Debug for Closure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Closure").field(&self.name).finish()
    }
}

impl PartialEq for Closure {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.body, &other.body)
    }
}

impl Eq for Closure {}

impl Hash for Closure {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl ScalarUDFImpl for Closure {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.returns.storage(self.form()))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let rows = call.number_rows;
        let arrays = call.args.iter().map(|value| value.to_array(rows)).collect::<Result<Vec<_>>>()?;
        let nulls =
            arrays.iter().fold(None, |nulls, array| NullBuffer::union(nulls.as_ref(), array.logical_nulls().as_ref()));
        let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
        let complete = rows - nulls.as_ref().map_or(0, NullBuffer::null_count);
        let (mut fields, mut columns) = (Vec::<Field>::new(), Vec::new());
        for (nth, (field, mut array)) in call.arg_fields.iter().zip(arrays).enumerate() {
            if let Some(nulls) = &nulls {
                array = filter(&array, &BooleanArray::new(nulls.inner().clone(), None))?;
            }
            let standard = field_in_form(field, Form::Standard)?.with_name(format!("argument {}", nth + 1));
            columns.push(array_in_form(&array, field, standard.data_type(), Form::Standard)?);
            fields.push(standard.with_nullable(true));
        }
        let (batch, size) = (batch_of(&Schema::new(fields).into(), columns, complete)?, self.batch_size.get());
        let portions = (0..complete).step_by(size).map(|start| batch.slice(start, size.min(complete - start)));
        let results = portions.map(|portion| self.checked_call(&portion)).collect::<Result<Vec<_>>>()?;
        let joined = match &results[..] {
            [] => TensorArray::new_null(&self.returns, rows)?,
            _ => joined(&results, nulls.as_ref())?,
        };
        Ok(ColumnarValue::Array(joined.encode(self.form())?))
    }
}

/// The rows of `results` in turn, with null rows between them where `nulls` says.
fn joined(results: &[TensorArray], nulls: Option<&NullBuffer>) -> crate::Result<TensorArray> {
    let whole = Vec::from_iter(results.iter().enumerate().map(|(nth, result)| (nth, 0..result.len())));
    let all = TensorArray::gather(&Vec::from_iter(results), &whole)?;
    let Some(nulls) = nulls else { return Ok(all) };
    let mut seen = 0;
    let runs = nulls.iter().map(|is_valid| {
        seen += usize::from(is_valid);
        if is_valid { (0, seen - 1..seen) } else { (1, 0..1) }
    });
    TensorArray::gather(&[&all, &TensorArray::new_null(&all.ty, 1)?], &Vec::from_iter(runs))
}
