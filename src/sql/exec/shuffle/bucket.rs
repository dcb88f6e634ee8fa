//! Spill files that each take the rows of one range of destinations.

use std::fs::File;
use std::io::BufWriter;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::buffer::{Buffer, MutableBuffer};
use arrow::datatypes::SchemaRef;
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::StreamWriter;
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::Result;
use datafusion::execution::{SpillFile, SpillWriter, TaskContext};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, future, stream};

use super::held::{Held, Slot, copies_at_once};
use super::joined;

/// The most files that one pass writes. Each takes three descriptors, and many systems allow only 256.
pub(super) const MAX_FAN_OUT: usize = 32;

/// A finished file, which is gone once it is dropped.
pub(super) struct Bucket {
    reader: File,
    file: Arc<dyn SpillFile>,
    /// The bytes of each batch.
    places: Vec<Range<u64>>,
    /// From the lowest destination in the file to the highest.
    pub(crate) range: Range<usize>,
}

impl Bucket {
    pub(crate) fn bytes(&self) -> usize {
        self.places.last().map_or(0, |last| last.end as usize)
    }

    /// Its batches, of which several are fetched at a time.
    pub(crate) fn read(self, threads: usize) -> BoxStream<'static, Result<RecordBatch>> {
        let Self { reader, file, places, .. } = self;
        let largest = places.iter().map(|place| (place.end - place.start) as usize).max().unwrap_or(0);
        let (reader, mut decoder) = (Arc::new(reader), StreamDecoder::new());
        let last_handle = reader.clone();
        let fetches = stream::iter(places).map(move |place| {
            let (reader, _counted_by_the_disk_manager) = (reader.clone(), &file);
            joined(SpawnedTask::spawn(async move {
                let mut bytes = MutableBuffer::from_len_zeroed((place.end - place.start) as usize);
                read_at(&reader, place.start, &mut bytes).map_err(in_spill_file)?;
                Ok(Buffer::from(bytes))
            }))
        });
        let batches = fetches.buffered(copies_at_once(largest, threads)).try_filter_map(move |mut bytes| {
            future::ready(decoder.decode(&mut bytes).map_err(|error| in_spill_file(error).into()))
        });
        // Closing a file waits for whatever of it the system is writing back, which can take seconds.
        let close = stream::once(async { drop(tokio::task::spawn_blocking(|| drop(last_handle))) });
        batches.chain(close.filter_map(|()| future::ready(None))).boxed()
    }
}

#[cfg(unix)]
fn read_at(file: &File, position: u64, bytes: &mut [u8]) -> std::io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, position)
}

/// Threads that share a handle share its position here.
#[cfg(not(unix))]
fn read_at(mut file: &File, position: u64, bytes: &mut [u8]) -> std::io::Result<()> {
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = TURN.lock();
    std::io::Seek::seek(&mut file, std::io::SeekFrom::Start(position))?;
    std::io::Read::read_exact(&mut file, bytes)
}

fn in_spill_file(error: impl Into<crate::Error>) -> crate::Error {
    error.into().in_place("the shuffle's temporary file")
}

struct OpenBucket {
    writer: StreamWriter<BufWriter<Box<dyn SpillWriter>>>,
    bucket: Bucket,
}

impl OpenBucket {
    fn create(context: &TaskContext, schema: &SchemaRef, range: Range<usize>) -> Result<Self> {
        let file = context.runtime_env().disk_manager.create_tmp_file("shuffling")?;
        let path = file.path().ok_or_else(|| error!(Io, "a shuffle can spill only to local files"))?;
        let reader = File::open(path).map_err(in_spill_file)?;
        let writer = StreamWriter::try_new_buffered(file.open_writer()?, schema).map_err(in_spill_file)?;
        // An open file without a name goes away however the process ends.
        #[cfg(unix)]
        std::fs::remove_file(path).map_err(in_spill_file)?;
        Ok(Self { writer, bucket: Bucket { reader, file, places: Vec::new(), range } })
    }

    fn append(&mut self, schema: &SchemaRef, held: &Held, slots: &[Slot]) -> Result<()> {
        for piece in held.pieces(slots) {
            self.writer.write(&held.copy(schema.clone(), &slots[piece])?).map_err(in_spill_file)?;
            self.writer.flush().map_err(in_spill_file)?;
            let end = self.bucket.reader.metadata().map_err(in_spill_file)?.len();
            self.bucket.places.push(self.bucket.bytes() as u64..end);
        }
        Ok(())
    }

    fn finish(self) -> Result<Bucket> {
        let buffered = self.writer.into_inner().map_err(in_spill_file)?;
        buffered.into_inner().map_err(|error| in_spill_file(error.into_error()))?.finish()?;
        Ok(self.bucket)
    }
}

/// Files for equal shares of a range. Destinations outside it go to the first or the last.
pub(super) struct Buckets {
    schema: SchemaRef,
    start: usize,
    width: usize,
    open: Vec<Option<OpenBucket>>,
}

impl Buckets {
    pub(crate) fn new(schema: SchemaRef, range: Range<usize>, count: usize) -> Self {
        let width = range.len().div_ceil(count).max(1);
        Self { schema, start: range.start, width, open: (0..count).map(|_| None).collect() }
    }

    /// Writes each row to its file, several files at a time.
    pub(super) async fn spill(&mut self, held: Held, context: &Arc<TaskContext>) -> Result<()> {
        let mut shares = vec![(Vec::new(), usize::MAX, 0); self.open.len()];
        for (slot, to) in held.slots() {
            let number = (to.saturating_sub(self.start) / self.width).min(self.open.len() - 1);
            let (slots, start, end) = &mut shares[number];
            slots.push(slot);
            (*start, *end) = (to.min(*start), (to + 1).max(*end));
        }
        let parallelism = held.parallelism(context.session_config().target_partitions());
        let (held, mut writes) = (Arc::new(held), Vec::new());
        for (open, (slots, start, end)) in std::mem::take(&mut self.open).into_iter().zip(shares) {
            let (held, schema, context) = (held.clone(), self.schema.clone(), context.clone());
            let write = async move {
                if slots.is_empty() {
                    return Ok(open);
                }
                let mut open = open.map_or_else(|| OpenBucket::create(&context, &schema, start..end), Ok)?;
                let range = &mut open.bucket.range;
                *range = start.min(range.start)..end.max(range.end);
                open.append(&schema, &held, &slots)?;
                Ok(Some(open))
            };
            writes.push(async move { joined(SpawnedTask::spawn(write)).await });
        }
        // Linux moves the oldest files from its cache to the disk first. Those should be the ones that are read last:
        // a file that is deleted just after it was moved has made no room, and the next one follows it.
        self.open = stream::iter(writes.into_iter().rev()).buffered(parallelism).try_collect().await?;
        self.open.reverse();
        Ok(())
    }

    /// The files that got rows, lowest destinations first.
    pub(crate) fn finish(self) -> Result<Vec<Bucket>> {
        self.open.into_iter().flatten().map(OpenBucket::finish).collect()
    }
}
