//! The tables that a query is given.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3_arrow::{PyRecordBatchReader, PyTable};
use tensorcol::arrow::array::{RecordBatch, RecordBatchReader};
use tensorcol::arrow::datatypes::SchemaRef;
use tensorcol::datafusion::catalog::streaming::StreamingTable;
use tensorcol::datafusion::datasource::{MemTable, TableProvider};
use tensorcol::datafusion::error::{DataFusionError, Result};
use tensorcol::datafusion::execution::{SendableRecordBatchStream, TaskContext};
use tensorcol::datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use tensorcol::datafusion::physical_plan::streaming::PartitionStream;
use tensorcol::io::ReadOptions;

type Reader = Box<dyn RecordBatchReader + Send>;

pub enum Source {
    Files(PathBuf),
    Memory(Vec<RecordBatch>, SchemaRef),
    Stream(Reader),
}

impl Source {
    /// What has a length is in memory already. Anything else may be endless, and is read as the query goes.
    pub fn new(table: &Bound<'_, PyAny>) -> PyResult<Self> {
        if !table.hasattr("__arrow_c_stream__")? {
            return table.extract().map(Self::Files);
        }
        if !table.hasattr("__len__")? {
            return table.extract::<PyRecordBatchReader>()?.into_reader().map(Self::Stream);
        }
        let (batches, schema) = table.extract::<PyTable>()?.into_inner();
        Ok(Self::Memory(batches, schema))
    }

    pub fn into_provider(self, name: &str) -> Result<Arc<dyn TableProvider>> {
        match self {
            Self::Files(path) => tensorcol::sql::file_table([path], &ReadOptions::default()),
            Self::Memory(batches, schema) => Ok(Arc::new(MemTable::try_new(schema, vec![batches])?)),
            Self::Stream(reader) => {
                let schema = reader.schema();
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
        let message = format!("the query reads {:?} twice, but it is a stream; give it as a table", self.name);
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
