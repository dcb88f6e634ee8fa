//! Random access to files, and shuffled batches.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use tensorcol::arrow::array::RecordBatch;
use tensorcol::dataset::{self, Key, ShuffledBatches};
use tensorcol::io::ReadOptions;
use tensorcol::{ErrorKind, Slice};

use crate::array::Array;
use crate::errors::{Failure, Result};
use crate::session::{Params, parameters};
use crate::work::{ProcessBound, interruptible};

#[derive(FromPyObject)]
enum KeyItem {
    Name(String),
    At(i64),
    Slice(Option<i64>, Option<i64>, Option<i64>),
}

#[derive(FromPyObject)]
struct Epoch {
    size: usize,
    seed: u64,
    epoch: u64,
    shuffle: bool,
    order: String,
    select: Option<String>,
    drop_last: bool,
    rank: usize,
    world_size: usize,
    start: usize,
    prefetch_bytes: Option<usize>,
    step: NonZeroUsize,
}

#[pyclass(frozen, module = "tensorcol._native")]
pub struct Dataset(dataset::Dataset);

#[pymethods]
impl Dataset {
    #[new]
    fn open(py: Python<'_>, paths: Vec<PathBuf>, options: &str, bounds: &str, label_names: bool) -> Result<Self> {
        let (options, bounds): (ReadOptions, _) = (options.parse()?, bounds.parse()?);
        let files = interruptible(py, move || Ok(dataset::Dataset::open(paths, &options)?))?;
        Ok(Self(files.with_bounds(bounds).with_label_names(label_names)))
    }

    fn fingerprint(&self) -> u64 {
        self.0.fingerprint()
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn view(&self, items: Vec<KeyItem>) -> Result<Self> {
        let mut key = Key::default();
        for item in items {
            key = match item {
                KeyItem::Name(name) => key.and(name.as_str()),
                KeyItem::At(at) => key.and(at),
                KeyItem::Slice(start, stop, step) => key.and(Slice::try_new(start, stop, step)?),
            };
        }
        Ok(Self(self.0.view(key)?))
    }

    fn empty(&self) -> Result<Array> {
        Ok(Array::of_batch(RecordBatch::new_empty(self.0.schema()?)))
    }

    fn read(&self, py: Python<'_>) -> Result<Array> {
        let view = self.0.clone();
        interruptible(py, move || Ok(Array::of_batch(view.read()?)))
    }

    fn take(&self, py: Python<'_>, rows: Vec<i64>) -> Result<Array> {
        let view = self.0.clone();
        interruptible(py, move || Ok(Array::of_batch(view.take(&rows)?)))
    }

    fn batches(&self, plan: Epoch, params: Params) -> Result<Batches> {
        let batches = self.0.batches(plan.size, plan.seed, plan.epoch)?.with_shard(plan.rank, plan.world_size)?;
        let batches = plan.prefetch_bytes.into_iter().fold(batches, ShuffledBatches::with_prefetch_bytes);
        let batches = match plan.order.as_str() {
            _ if !plan.shuffle => batches.in_file_order(),
            "blocks" => batches.in_blocks(),
            other => {
                let unknown = format!("expected the order keyed, blocks, numpy or mars, but got {other:?}");
                batches.with_order(other.parse().map_err(|_| Failure::new(ErrorKind::Value, unknown))?)
            }
        };
        let mut batches = batches.with_drop_last(plan.drop_last).resume_at(plan.start).with_step(plan.step);
        if let Some(list) = &plan.select {
            batches = tensorcol::sql::select_batches(batches, list, &parameters(&params)?)?;
        }
        batches.check()?;
        Ok(Batches { count: batches.remaining(), batches: Mutex::new(ProcessBound::new(batches)) })
    }
}

#[pyclass(frozen, module = "tensorcol._native")]
pub struct Batches {
    count: usize,
    batches: Mutex<ProcessBound<ShuffledBatches>>,
}

#[pymethods]
impl Batches {
    fn __len__(&self) -> usize {
        self.count
    }

    /// The wait is for one window of rows at most, so Ctrl-C is seen between batches.
    fn next(&self, py: Python<'_>) -> Result<Option<Array>> {
        py.detach(|| {
            let mut batches = self.batches.lock().unwrap_or_else(PoisonError::into_inner);
            Ok(batches.get()?.next().transpose()?.map(Array::of_batch))
        })
    }
}
