//! Outputs that tasks write, and that the client makes visible once all of them are done.

use std::sync::Arc;

use datafusion::common::runtime::SpawnedTask;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};

use super::job::Job;
use super::step::Step;
use super::task::note_schema;
use crate::io::{Delivery, Inbox, InboxWriter, SharedFolder};
use crate::sql::errors::locate_in_task;
use crate::sql::exec::operator::Plan;
use crate::sql::exec::shuffle::joined;
use crate::sql::exec::write::{Write, feed};

impl Job {
    /// Each task writes parts of a folder, while one task writes a single file.
    pub(super) async fn write(&self, write: &Write, input: &Plan) -> Result<usize> {
        let (Write { path, options }, schema) = (write.clone(), input.schema());
        if crate::io::absolute(&path)? != path {
            self.note_relative_paths();
        }
        let names_format = path.extension().is_some() || options.unread()?.text("format").is_some();
        let folder = blocking(move || match names_format {
            true => SharedFolder::for_output(path, schema, &options),
            false => SharedFolder::create(path, schema, &options),
        });
        let folder = folder.await?;
        let mut piece = self.cut(input).await?;
        if !folder.is_folder() || !piece.is_spread() {
            piece = piece.gathered()?.in_order();
        }
        let deliveries = self.notes(piece.then(Step::Deliver(vec![(folder.inbox(), 0)]), note_schema())).await?;
        blocking(move || folder.prepare(deliveries)?.commit()).await
    }
}

/// Writes the rows of a task to an output that begins at the row `first`.
pub(super) async fn deliver(
    rows: SendableRecordBatchStream,
    inbox: Inbox,
    first: usize,
    context: Arc<TaskContext>,
) -> Result<Delivery> {
    let schema = rows.schema();
    let writer = blocking(move || inbox.writer(schema)).await?;
    let write = move |writer: &mut InboxWriter, batch: &_| {
        writer.write(batch).map_err(|error| locate_in_task(error, &context).map_row(|row| row - first))
    };
    let writer = feed(writer, write, rows).await?;
    blocking(move || writer.finish()).await
}

/// Waits for storage on a thread that may block.
pub(super) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> crate::Result<T> + Send + 'static) -> Result<T> {
    joined(SpawnedTask::spawn_blocking(move || work().map_err(DataFusionError::from))).await
}
