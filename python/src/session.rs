//! A lasting SQL session, and the functions that Python adds to it.

use std::num::NonZero;

use pyo3::prelude::*;
use tensorcol::datafusion::prelude::SessionContext;
use tensorcol::datafusion::scalar::ScalarValue;
use tensorcol::sql::{ClosureOptions, Parameters, SessionOptions};

use crate::array::Array;
use crate::errors::{Raised, Result};
use crate::registered;
use crate::stream::{Script, Stream};
use crate::tables::Source;
use crate::work::ProcessBound;

/// Each name with an array of one row, and whether that counts as a literal.
pub type Params = Vec<(String, Array, bool)>;

/// Values are copied: a view may outlast the call, and a thread that frees Python's memory needs its lock.
pub fn parameters(given: &Params) -> Result<Parameters> {
    given.iter().try_fold(Parameters::default(), |parameters, (name, value, is_literal)| match is_literal {
        true => Ok(parameters.with_value(name, ScalarValue::try_from_array(&value.copied()?.array, 0)?)),
        false => Ok(parameters.with_tensor(name, value.copied()?.tensors()?)?),
    })
}

#[pyclass(frozen, module = "tensorcol._native")]
pub struct Session {
    /// Dropped in a forked child, it would remove the folder that its parent spills to.
    context: ProcessBound<SessionContext>,
    threads: usize,
}

#[pymethods]
impl Session {
    #[new]
    fn new(threads: Option<NonZero<usize>>, memory_limit: Option<&str>) -> Result<Self> {
        let threads = threads.map_or_else(std::thread::available_parallelism, Ok).map_or(1, NonZero::get);
        let memory_limit = memory_limit.map(tensorcol::io::parse_size).transpose()?;
        let options = memory_limit.into_iter().fold(SessionOptions::default(), SessionOptions::with_memory_limit);
        Ok(Self { context: ProcessBound::new(tensorcol::sql::session_with(&options.with_threads(threads))?), threads })
    }

    fn sql(
        &self,
        py: Python<'_>,
        text: String,
        tables: Vec<(Vec<String>, Bound<'_, PyAny>)>,
        params: Params,
        meter: Option<Py<PyAny>>,
    ) -> Result<Stream> {
        let tables = tables.into_iter().map(|(names, table)| Ok((names, Source::new(&table)?)));
        let script = Script { text, tables: tables.collect::<PyResult<_>>()?, parameters: parameters(&params)? };
        Stream::start(py, self.context.shared()?, self.threads, script, meter)
    }

    fn register(
        &self,
        name: &str,
        function: Py<PyAny>,
        returns: &str,
        batch_size: Option<NonZero<usize>>,
    ) -> Result<()> {
        let options = batch_size.into_iter().fold(ClosureOptions::new(name, returns), ClosureOptions::with_batch_size);
        Ok(tensorcol::sql::register_closure(self.context.shared()?, &options, move |batch| {
            registered::call(&function, batch).map_err(|failure| Raised::from(PyErr::from(failure)).into())
        })?)
    }
}
