//! One open file of a table.

use std::sync::Arc;

use super::batches::source::Source;
use super::guard::attempt;
use super::storage::input_file::InputFile;
use crate::Result;

/// One file of a table.
#[derive(Clone, Debug)]
pub(crate) struct TableFile {
    pub input_file: InputFile,
    pub source: Arc<dyn Source>,
    /// The columns that come from the names of its folders.
    #[cfg_attr(not(feature = "sql"), allow(dead_code, reason = "only SQL prunes"))]
    pub keys: Vec<String>,
}

impl TableFile {
    /// Runs `work`, so that its errors and panics become errors that name this file.
    pub(crate) fn attempt<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        attempt(self.input_file.path(), work)
    }

    /// Like [`attempt`](Self::attempt), for work whose outcome means nothing if the file was rewritten meanwhile.
    pub(crate) fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let outcome = self.attempt(work);
        self.attempt(|| self.input_file.check_unchanged()).and(outcome)
    }
}
