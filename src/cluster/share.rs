//! A scan that is shared out among tasks.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError};

use arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use serde::{Deserialize, Serialize};

use super::job::Job;
use super::piece::{Piece, ranges};
use super::task::{Assignment, Ticket, Workshop, setting};
use crate::io::Table;
use crate::sql::exec::operator::{Operator, Plan, Stage};
use crate::sql::exec::scan::{Part, Scan};
use crate::{ErrorKind, io};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Share {
    /// It has parts only if one task reads them all. Otherwise they are on the tickets.
    scan: Scan,
    number: u64,
    /// Of the files as the client found them.
    fingerprint: u64,
}

impl Job {
    pub(super) fn share(&self, whole: &Scan, schema: SchemaRef) -> Result<Piece> {
        let table = whole.table(&self.context)?;
        let bytes = whole.rows.map_or(table.stored_bytes() as usize, |rows| rows.saturating_mul(whole.row_bytes));
        let mut scan = Scan { partitions: self.tasks_for(bytes, whole.parts.len()), ..whole.clone() };
        let shares = scan.shares(0..scan.partitions);
        let rows_of =
            |part: &Part| part.rows.as_ref().map(Range::len).or_else(|| table.files()[part.file].source.rows());
        let counts: Option<Vec<usize>> = shares.iter().map(|share| share.iter().map(rows_of).sum()).collect();
        let mut rows = counts.into_iter().flat_map(ranges);
        let mut tickets: Vec<_> =
            shares.into_iter().map(|parts| Ticket { parts, rows: rows.next(), ..Ticket::default() }).collect();
        scan.parts = match &mut tickets[..] {
            [only] => std::mem::take(&mut only.parts).into(),
            _ => Arc::default(),
        };
        scan.paths = whole.paths.iter().map(|path| absolute(path)).collect::<crate::Result<Vec<_>>>()?.into();
        if scan.paths != whole.paths {
            self.note_relative_paths();
            scan.options.as_typed = Some((std::env::current_dir()?, whole.paths.to_vec()));
        }
        let share = Share { scan, number: RandomState::new().hash_one(()), fingerprint: table.fingerprint() };
        Ok(Piece { plan: Operator::plan(share, schema, Vec::new()), tickets, sources: Vec::new(), bytes })
    }
}

/// The name of the client's folder must not become part of a pattern.
fn absolute(path: &Path) -> crate::Result<PathBuf> {
    let absolute = io::absolute(path)?;
    if absolute == path || absolute.exists() {
        return Ok(absolute);
    }
    Ok(Path::new(&glob::Pattern::escape(&std::env::current_dir()?.to_string_lossy())).join(path))
}

impl Share {
    /// Tasks that run at the same time open the files once.
    fn table(&self, workshop: &Workshop) -> crate::Result<Arc<Table>> {
        let mut tables = workshop.tables.lock().unwrap_or_else(PoisonError::into_inner);
        tables.retain(|_, table| table.strong_count() > 0);
        if let Some(table) = tables.get(&self.number).and_then(|table| table.upgrade()) {
            return Ok(table);
        }
        let table = Table::open(self.scan.paths.iter(), &self.scan.options).map_err(|error| match error.kind() {
            ErrorKind::Io => error.with_remark("on an executor, which must see the same files as the client"),
            _ => error,
        })?;
        if table.fingerprint() != self.fingerprint {
            let names: Vec<_> = self.scan.paths.iter().map(|path| path.display().to_string()).collect();
            let error = error!(Io, "an executor found other files than the query was planned for; have they changed?");
            return Err(error.in_place(names.join(", ")));
        }
        let table = Arc::new(table);
        tables.insert(self.number, Arc::downgrade(&table));
        Ok(table)
    }
}

impl Stage for Share {
    const NAME: &'static str = "TensorShareExec";

    fn partitions(&self, _: &[Plan]) -> usize {
        self.scan.partitions
    }

    fn describe(&self) -> String {
        self.scan.to_string()
    }

    fn execute(operator: &Operator<Self>, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let share = &operator.stage;
        let mut scan = Scan { partitions: 1, rows: None, ..share.scan.clone() };
        if share.scan.partitions > 1 {
            scan.parts = setting::<Assignment>(&context)?.ticket.parts.clone().into();
        }
        scan.table = share.table(&*setting::<Workshop>(&context)?)?.into();
        scan.plan(operator.output_schema()).execute(0, context)
    }
}
