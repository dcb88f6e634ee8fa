//! The table function `packed`.

use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, TableType};

use super::sources::{find_column, integer_argument, plan_columns, text_argument};
use crate::error::named;
use crate::sql::exec::operator::{Operator, Plan};
use crate::sql::exec::pack::{ADDED_COLUMNS, Pack};
use crate::sql::forward::forward;

const NAME: &str = "packed";

#[derive(Debug)]
struct Packed {
    source: Arc<dyn TableProvider>,
    columns: Vec<usize>,
    stage: Pack,
    schema: SchemaRef,
}

impl Packed {
    async fn plan(
        &self,
        session: &dyn Session,
        wanted: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Plan> {
        let input = plan_columns(session, &self.source, &self.columns).await?;
        let stage = Pack { projection: wanted.unwrap_or(&self.stage.projection).clone(), ..self.stage.clone() };
        let schema = stage.schema(&input.schema())?;
        Ok(Operator::plan(stage, schema, vec![input]))
    }
}

impl TableProvider for Packed {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    forward!(Packed, scan = plan);
}

/// The column called `text`, or else those that it lists between commas.
fn find_columns(schema: &Schema, text: &str) -> crate::Result<Vec<usize>> {
    let names = if schema.index_of(text).is_ok() { vec![text] } else { text.split(',').map(str::trim).collect() };
    let find = |(at, name): (usize, &&str)| {
        ensure!(!names[..at].contains(name), Value, "the column {name:?} is named twice");
        ensure!(!ADDED_COLUMNS.contains(name), Value, "the result has its own column {name:?}; rename this one");
        find_column(schema, name)
    };
    names.iter().enumerate().map(find).collect()
}

pub(crate) fn call(sources: &[Arc<dyn TableProvider>], args: &[Expr]) -> Result<Arc<dyn TableProvider>> {
    let given = (sources, text_argument(NAME, args, 1)?, integer_argument(NAME, args, 2)?);
    let (([source], Some(names), Some(length)), ..=4) = (given, args.len()) else {
        return Err(error!(Value, "expected packed(source, column, length [, options])").into());
    };
    let options = text_argument(NAME, args, 3)?.unwrap_or_default();
    Ok(Arc::new(named(NAME, || {
        let columns = find_columns(&source.schema(), &names)?;
        let projection = (0..columns.len() + ADDED_COLUMNS.len()).collect();
        let stage = Pack { length: length.max(0) as usize, options, projection };
        let schema = stage.schema(&source.schema().project(&columns)?)?;
        Ok(Packed { source: source.clone(), columns, stage, schema })
    })?))
}
