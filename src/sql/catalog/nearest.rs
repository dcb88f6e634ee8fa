//! The table function `nearest`.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::tree_node::TreeNode;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, TableType};

use super::sources::{find_column, integer_argument, plan_columns, text_argument};
use crate::TensorType;
use crate::compute::{Metric, NearestOptions};
use crate::error::named;
use crate::options::Options;
use crate::sql::exec::nearest::{Rank, Search, Side};
use crate::sql::exec::operator::{Operator, Plan};
use crate::sql::forward::forward;
use crate::sql::udf::closure::Closure;

const NAME: &str = "nearest";

const USAGE: &str = "nearest(queries, query_column, corpus, corpus_column, k [, options])";

/// The names of the structs that hold the rows of the two sources.
const STRUCTS: [&str; 2] = ["query", "neighbor"];

#[derive(Clone, Debug)]
struct Source {
    table: Arc<dyn TableProvider>,
    vectors: usize,
    members: Vec<usize>,
}

impl Source {
    fn new(table: Arc<dyn TableProvider>, column: &str, role: &str) -> crate::Result<(Self, TensorType)> {
        let schema = table.schema();
        let vectors = find_column(&schema, column).map_err(|error| error.in_place(role))?;
        let ty =
            TensorType::from_field(schema.field(vectors)).map_err(|error| error.in_column(column).in_place(role))?;
        Ok((Self { table, vectors, members: (0..schema.fields().len()).collect() }, ty))
    }

    fn field(&self, name: &str) -> Field {
        let schema = self.table.schema();
        Field::new_struct(name, Vec::from_iter(self.members.iter().map(|&at| schema.fields()[at].clone())), false)
    }

    async fn plan(&self, session: &dyn Session, is_wanted: bool) -> Result<(Plan, Side)> {
        let members = if is_wanted { &self.members[..] } else { &[] };
        let columns = Vec::from_iter(BTreeSet::from_iter(members.iter().copied().chain([self.vectors])));
        let place = |column: &usize| columns.partition_point(|other| other < column);
        let side = Side { vectors: place(&self.vectors), carried: members.iter().map(place).collect() };
        Ok((plan_columns(session, &self.table, &columns).await?, side))
    }
}

#[derive(Debug)]
pub(crate) struct Nearest {
    sources: [Source; 2],
    options: NearestOptions,
}

impl Nearest {
    /// The same search, whose structs have only the members that `is_used` says, by column and name.
    pub(crate) fn with_members(&self, is_used: impl Fn(&str, &str) -> bool) -> Arc<dyn TableProvider> {
        let mut sources = self.sources.clone();
        for (source, column) in sources.iter_mut().zip(STRUCTS) {
            let schema = source.table.schema();
            source.members.retain(|&at| is_used(column, schema.field(at).name()));
        }
        Arc::new(Self { sources, options: self.options })
    }

    async fn plan(
        &self,
        session: &dyn Session,
        wanted: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Plan> {
        let is_wanted = |column: usize| wanted.is_none_or(|wanted| wanted.contains(&column));
        let (asking, queries) = self.sources[0].plan(session, is_wanted(0)).await?;
        let (searched, corpus) = self.sources[1].plan(session, is_wanted(1)).await?;
        let rank = Rank { k: self.options.k, query_members: queries.carried.len() };
        let search = Search { options: self.options, queries, corpus };
        let matches = search.schema(&asking.schema(), &searched.schema());
        let schema = wanted.map_or(Ok(self.schema()), |wanted| self.schema().project(wanted).map(Arc::new))?;
        Ok(Operator::plan(rank, schema, vec![Operator::plan(search, matches, vec![asking, searched])]))
    }
}

impl TableProvider for Nearest {
    fn schema(&self) -> SchemaRef {
        let score = if self.options.metric == Metric::Hamming { DataType::Int64 } else { DataType::Float64 };
        let structs = self.sources.iter().zip(STRUCTS).map(|(source, name)| source.field(name));
        let own = [Field::new("score", score, false), Field::new("rank", DataType::Int64, false)];
        Schema::new(structs.chain(own).collect::<Vec<_>>()).into()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    forward!(Nearest, scan = plan);
}

fn options_of(k: Option<i64>, text: &str) -> crate::Result<NearestOptions> {
    let count = |k: i64| usize::try_from(k).map_err(|_| error!(Value, "expected a k of 1 or more, but got {k}"));
    let mut given = Options::parse(text)?;
    let options = NearestOptions::new(k.map(count).transpose()?)
        .with_metric(given.value("metric")?.unwrap_or_default())
        .with_exclude_self(given.flag("exclude_self")?);
    let options = given.value("threshold")?.into_iter().fold(options, NearestOptions::with_threshold);
    given.finish().map(|()| options)
}

/// A registered closure is volatile only so that filters do not call it again.
fn is_random(source: &Arc<dyn TableProvider>) -> bool {
    let draws = |expr: &Expr| {
        Ok(expr.is_volatile_node() && !matches!(expr, Expr::ScalarFunction(call) if call.func.inner().is::<Closure>()))
    };
    let has_draws = |node: &LogicalPlan| Ok(node.expressions().iter().any(|expr| expr.exists(draws).unwrap_or(true)));
    source.get_logical_plan().is_some_and(|plan| plan.exists(has_draws).unwrap_or(true))
}

pub(crate) fn call(sources: &[Arc<dyn TableProvider>], args: &[Expr]) -> Result<Arc<dyn TableProvider>> {
    let columns = (text_argument(NAME, args, 1)?, text_argument(NAME, args, 3)?);
    let ([queries, corpus], (Some(query_column), Some(corpus_column)), 5..=6) = (sources, columns, args.len()) else {
        return Err(error!(Value, "expected {USAGE}").into());
    };
    let (k, text) = (integer_argument(NAME, args, 4)?, text_argument(NAME, args, 5)?.unwrap_or_default());
    Ok(Arc::new(named(NAME, || {
        let options = options_of(k, &text)?;
        let advice = "exclude_self needs sources that give the same rows twice; store the random rows first";
        ensure!(options.own_rows.is_none() || !sources.iter().any(is_random), Value, "{advice}");
        let (queries, ours) = Source::new(queries.clone(), &query_column, "the queries")?;
        let (corpus, theirs) = Source::new(corpus.clone(), &corpus_column, "the corpus")?;
        options.check(&ours, &theirs).map(|_| Nearest { sources: [queries, corpus], options })
    })?))
}
