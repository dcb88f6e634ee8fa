//! The tables that a query is given.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyTuple};
use pyo3_arrow::{PyRecordBatchReader, PyTable};
use tensorcol::arrow::array::{AsArray, RecordBatch, RecordBatchReader};
use tensorcol::arrow::datatypes::SchemaRef;
use tensorcol::datafusion::catalog::streaming::StreamingTable;
use tensorcol::datafusion::datasource::{MemTable, TableProvider};
use tensorcol::datafusion::error::{DataFusionError, Result};
use tensorcol::datafusion::execution::{SendableRecordBatchStream, TaskContext};
use tensorcol::datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use tensorcol::datafusion::physical_plan::streaming::PartitionStream;
use tensorcol::io::ReadOptions;

use crate::array::Array;
use crate::errors::Raised;
use crate::threads::in_python;

type Reader = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

pub enum Source {
    Files(Vec<PathBuf>),
    Memory(Vec<RecordBatch>, SchemaRef),
    Stream(Reader, SchemaRef),
}

fn as_batch(batch: &Array) -> RecordBatch {
    batch.array.as_struct().into()
}

/// Unlike an Arrow stream, this lets the iterator's exception through as it is.
fn read_iterator(batches: Py<PyIterator>) -> Reader {
    Box::new(std::iter::from_fn(move || {
        let next = in_python(|py| {
            let Some(batch) = batches.bind(py).clone().next().transpose()? else { return Ok(None) };
            Ok(Some(as_batch(&batch.extract().map_err(PyErr::from)?)))
        });
        next.map_err(|failure| DataFusionError::External(Box::new(Raised::from(PyErr::from(failure))))).transpose()
    }))
}

impl Source {
    /// It takes paths, a batch with an iterator of more like it, or Arrow data. Such data is in memory already if it
    /// has a length. Otherwise it may be endless, and is read as the query goes.
    pub fn new(table: &Bound<'_, PyAny>) -> PyResult<Self> {
        if table.is_instance_of::<PyTuple>() {
            let (like, batches): (Array, Py<PyIterator>) = table.extract()?;
            return Ok(Self::Stream(read_iterator(batches), as_batch(&like).schema()));
        }
        if !table.hasattr("__arrow_c_stream__")? {
            return table.extract().map(Self::Files);
        }
        if !table.hasattr("__len__")? {
            let reader = table.extract::<PyRecordBatchReader>()?.into_reader()?;
            let schema = reader.schema();
            return Ok(Self::Stream(Box::new(reader.map(|batch| Ok(batch?))), schema));
        }
        let (batches, schema) = table.extract::<PyTable>()?.into_inner();
        Ok(Self::Memory(batches, schema))
    }

    /// The same rows, which a later write to the caller's arrays does not change.
    pub fn copied(self) -> crate::errors::Result<Self> {
        let Self::Memory(batches, schema) = self else { return Ok(self) };
        let copy = |batch: RecordBatch| Ok(as_batch(&Array::of_batch(batch).copied()?));
        Ok(Self::Memory(batches.into_iter().map(copy).collect::<crate::errors::Result<_>>()?, schema))
    }

    pub fn into_provider(self, name: &str) -> Result<Arc<dyn TableProvider>> {
        match self {
            Self::Files(paths) => tensorcol::sql::file_table(paths, &ReadOptions::default()),
            Self::Memory(batches, schema) => Ok(Arc::new(MemTable::try_new(schema, vec![batches])?)),
            Self::Stream(reader, schema) => {
                let once = ReadOnce { name: name.into(), schema: schema.clone(), reader: Mutex::new(Some(reader)) };
                Ok(Arc::new(StreamingTable::try_new(schema, vec![Arc::new(once)])?))
            }
        }
    }
}

struct ReadOnce {
    name: String,
    schema: SchemaRef,
    reader: Mutex<Option<Reader>>,
}

impl fmt::Debug for ReadOnce {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ReadOnce").field(&self.name).finish()
    }
}

impl PartitionStream for ReadOnce {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let message = format!("{:?} is read twice, or in passes, but it is a stream; give it as a table", self.name);
        let reader = self.reader.lock().unwrap_or_else(PoisonError::into_inner).take();
        let mut stream = RecordBatchReceiverStreamBuilder::new(self.schema.clone(), 1);
        let sender = stream.tx();
        stream.spawn_blocking(move || {
            for batch in reader.ok_or(DataFusionError::Execution(message))? {
                if sender.blocking_send(Ok(batch?)).is_err() {
                    break;
                }
            }
            Ok(())
        });
        stream.build()
    }
}
