//! Runs the sqllogictest files in `tests/slt`, each in a fresh session. `TENSORCOL_SLT=text` picks files by name.
//!
//! - `SCRATCH/` in a statement is an empty folder.
//! - Values are JSON, but for top-level text, which is bare, and NULL.
//! - Column types are F, V, G and S for fixed, variable, ragged and sparse tensors, L for other nested types, and
//!   I, R, B and T for integers, reals, booleans and text. N is the type of NULL, and `?` accepts any.
//! - An error raised before any row is read starts with `planning: `.

use std::path::Path;
use std::sync::Arc;

use datafusion_proto::bytes::{
    physical_plan_from_bytes_with_extension_codec, physical_plan_to_bytes_with_extension_codec,
};
use sqllogictest::{ColumnType, DB, DBOutput, Record, Runner};
use tensorcol::arrow::array::RecordBatch;
use tensorcol::arrow::datatypes::{DataType, Field};
use tensorcol::datafusion::common::tree_node::TreeNode;
use tensorcol::datafusion::error::Result;
use tensorcol::datafusion::logical_expr::LogicalPlan;
use tensorcol::datafusion::physical_plan::ExecutionPlan;
use tensorcol::sql;

use super::{Session, assert_untagged, cells};

#[derive(Clone, Debug, PartialEq, Eq)]
struct Letter(char);

impl ColumnType for Letter {
    fn from_char(letter: char) -> Option<Self> {
        "FVGSLIRBTN?".contains(letter).then_some(Self(letter))
    }

    fn to_char(&self) -> char {
        self.0
    }
}

fn letter(field: &Field) -> Letter {
    Letter(match (field.extension_type_name(), field.data_type()) {
        (Some("arrow.fixed_shape_tensor"), _) => 'F',
        (Some("arrow.variable_shape_tensor"), _) => 'V',
        (Some("tensorcol.sparse_tensor"), _) => 'S',
        _ if field.metadata().contains_key("tensorcol.ragged") => 'G',
        (_, DataType::Null) => 'N',
        (_, DataType::Boolean) => 'B',
        (_, nested) if nested.is_nested() => 'L',
        (_, integer) if integer.is_integer() => 'I',
        (_, real) if real.is_numeric() => 'R',
        _ => 'T',
    })
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Refusal(String);

/// The way that a plan takes before it runs.
#[derive(Clone, Copy)]
pub(crate) enum Route {
    Direct,
    Serialised,
    /// To the scheduler at this address.
    #[cfg(all(feature = "cli", feature = "cluster"))]
    Cluster(std::net::SocketAddr),
}

struct Database {
    session: Session,
    scratch: tempfile::TempDir,
    route: Route,
}

impl Database {
    fn new(route: Route) -> Self {
        let session = Session::new(3);
        #[cfg(all(feature = "cli", feature = "cluster"))]
        if let Route::Cluster(scheduler) = route {
            tensorcol::cluster::install(&session.context, &scheduler.to_string()).unwrap();
        }
        Self { session, scratch: tempfile::tempdir().unwrap(), route }
    }

    fn physical_plan(&self, statement: &str) -> Result<Arc<dyn ExecutionPlan>> {
        let frame = self.session.plan(statement)?;
        // DataFusion cannot serialise writes to a table in memory, recursion or the information schema.
        let is_local = |node: &LogicalPlan| Ok(matches!(node, LogicalPlan::Dml(_) | LogicalPlan::RecursiveQuery(_)));
        let stays = frame.logical_plan().exists(is_local)? || statement.contains("information_schema");
        let plan = self.session.runtime.block_on(frame.create_physical_plan())?;
        #[cfg(all(feature = "cli", feature = "cluster"))]
        if matches!(self.route, Route::Cluster(_)) && !stays && !plan.schema().fields().is_empty() {
            let is_sent = plan.exists(|node| Ok(node.name() == "ClusterExec"))?;
            assert!(is_sent || plan.name() == "ExplainExec", "this stayed on the client: {statement}");
        }
        if !matches!(self.route, Route::Serialised) || stays {
            return Ok(plan);
        }
        let _inside = self.session.runtime.enter();
        let bytes = physical_plan_to_bytes_with_extension_codec(plan, &*sql::codec())?;
        physical_plan_from_bytes_with_extension_codec(&bytes, &sql::session().task_ctx(), &*sql::codec())
    }
}

fn rows(batch: &RecordBatch) -> Vec<Vec<String>> {
    let shown = |cell: String| match serde_json::from_str::<Option<String>>(&cell) {
        Ok(Some(text)) if text.is_empty() => "(empty)".into(),
        Ok(text) => text.unwrap_or("NULL".into()),
        Err(_) => cell,
    };
    let columns: Vec<Vec<String>> =
        (0..batch.num_columns()).map(|column| cells(batch, column).into_iter().map(shown).collect()).collect();
    (0..batch.num_rows()).map(|row| columns.iter().map(|column| column[row].clone()).collect()).collect()
}

impl DB for Database {
    type Error = Refusal;
    type ColumnType = Letter;

    fn run(&mut self, statement: &str) -> Result<DBOutput<Letter>, Refusal> {
        let scratch = format!("{}/", self.scratch.path().display());
        let refusal = |stage: &str, error| {
            let message = sql::describe_error(&error).replace(&scratch, "SCRATCH/");
            assert_untagged(&message);
            Refusal(format!("{stage}{message}"))
        };
        let plan = self.physical_plan(&statement.replace("SCRATCH/", &scratch));
        let batch = self.session.execute(plan.map_err(|error| refusal("planning: ", error))?);
        let batch = batch.map_err(|error| refusal("", error))?;
        Ok(DBOutput::Rows {
            types: batch.schema().fields().iter().map(|field| letter(field)).collect(),
            rows: rows(&batch),
        })
    }
}

fn failures(script: &Path, route: Route) -> Vec<String> {
    let mut runner = Runner::new(|| async move { Ok(Database::new(route)) });
    runner.with_column_validator(|found, wanted| {
        found.len() == wanted.len()
            && found.iter().zip(wanted).all(|(found, wanted)| wanted.0 == '?' || found == wanted)
    });
    let records: Vec<Record<Letter>> = sqllogictest::parse_file(script).unwrap();
    records.into_iter().filter_map(|record| runner.run(record).err()).map(|error| error.to_string()).collect()
}

pub(crate) fn run_scripts(route: Route) {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/slt")).unwrap();
    let wanted = std::env::var("TENSORCOL_SLT").unwrap_or_default();
    let is_chosen = |name: &str| name.ends_with(".slt") && name.contains(&wanted);
    let scripts: Vec<_> =
        folder.map(Result::unwrap).filter(|entry| is_chosen(&entry.file_name().to_string_lossy())).collect();
    assert!(!scripts.is_empty());
    let failed: Vec<_> = scripts.iter().flat_map(|script| failures(&script.path(), route)).collect();
    assert!(failed.is_empty(), "{} records failed:\n\n{}", failed.len(), failed.join("\n"));
}

#[test]
fn as_planned() {
    run_scripts(Route::Direct);
}

#[test]
fn through_serialised_plans() {
    run_scripts(Route::Serialised);
}
