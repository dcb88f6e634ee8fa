//! The native half of the Python package: Arrow data in and out, and one entry for each job of the engine.
//!
//! `tensorcol/_native.pyi` describes it. Frameworks, records and conversions are Python's business.

mod array;
mod dataset;
mod errors;
mod functions;
mod matrix;
mod registered;
mod session;
mod stream;
mod tables;
mod threads;
mod work;

use std::ffi::{OsString, c_long};
use std::sync::OnceLock;

use mimalloc::sys::mi_option_arena_purge_immediate_size;
use pyo3::prelude::*;

/// It asks for huge pages, as NumPy does; with the system allocator, page faults take longer than most kernels.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Freed blocks below this size stay a moment for the next result, as in pyarrow, which spares clearing new pages.
const REUSED_KILOBYTES: c_long = 256 << 10;

/// The allocator's own value, for the command, whose memory limit counts such blocks too.
static USUAL_KILOBYTES: OnceLock<c_long> = OnceLock::new();

/// Runs the command line, and ends the process.
#[pyfunction]
fn run_command(py: Python<'_>, words: Vec<OsString>) {
    USUAL_KILOBYTES.get().iter().for_each(|&&usual| mimalloc::option_set(mi_option_arena_purge_immediate_size, usual));
    py.detach(|| {
        tensorcol::cli::main(words);
    })
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    USUAL_KILOBYTES.get_or_init(|| mimalloc::option_get(mi_option_arena_purge_immediate_size));
    mimalloc::option_set(mi_option_arena_purge_immediate_size, REUSED_KILOBYTES);
    tensorcol::sql::on_memory_limit(|| mimalloc::collect(true));
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("DATAFUSION_MAJOR", datafusion_ffi::version())?;
    module.add_class::<array::Array>()?;
    module.add_class::<dataset::Batches>()?;
    module.add_class::<dataset::Dataset>()?;
    module.add_class::<session::Session>()?;
    module.add_class::<stream::Stream>()?;
    module.add_function(wrap_pyfunction!(functions::call, module)?)?;
    module.add_function(wrap_pyfunction!(functions::describe_functions, module)?)?;
    module.add_function(wrap_pyfunction!(functions::foreign_capsules, module)?)?;
    module.add_function(wrap_pyfunction!(functions::shuffle, module)?)?;
    module.add_function(wrap_pyfunction!(matrix::from_coo, module)?)?;
    module.add_function(wrap_pyfunction!(matrix::from_csr, module)?)?;
    module.add_function(wrap_pyfunction!(matrix::to_coo, module)?)?;
    module.add_function(wrap_pyfunction!(matrix::to_csr, module)?)?;
    module.py().import("atexit")?.call_method1("register", (wrap_pyfunction!(threads::end_queries, module)?,))?;
    module.add_function(wrap_pyfunction!(run_command, module)?)
}
