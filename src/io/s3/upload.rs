//! Writes an object as a multipart upload, a few parts at a time.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use arrow::array::RecordBatch;
use object_store::multipart::{MultipartStore, PartId};
use tokio::sync::RwLock;

use super::runtime::Task;
use super::{Bucket, Key, parse_key, seek_target};
use crate::Result;
use crate::io::source::Sink;
use crate::io::unfinished::{Undo, Unfinished, lock};

const PART_BYTES: usize = 8 << 20;

/// An upload has at most 10,000 parts, so they grow, for objects of up to 5 TB.
const PARTS_PER_DOUBLING: usize = 1000;

const PARTS_AT_ONCE: usize = 4;

/// A part that arrives after the abort may be stored, so those under way get this long to end.
const LAST_PARTS_TIME: Duration = Duration::from_secs(3);

/// An upload that the store knows of, and that is not an object yet.
#[derive(Clone)]
pub(in crate::io) struct Pending {
    bucket: Arc<Bucket>,
    key: Key,
    pub id: String,
    /// Each part holds it for reading while it is under way.
    is_aborted: Arc<RwLock<bool>>,
}

impl Pending {
    pub(in crate::io) fn new(bucket: &Arc<Bucket>, key: &str, id: String) -> Result<Self> {
        Ok(Self { bucket: bucket.clone(), key: parse_key(key)?, id, is_aborted: Arc::default() })
    }

    fn send(&self, number: usize, bytes: Vec<u8>) -> Task<PartId> {
        let Self { key, id, is_aborted, .. } = self.clone();
        self.bucket.spawn(|store| async move {
            let is_aborted = is_aborted.read().await;
            if *is_aborted {
                return Err(object_store::Error::Generic { store: "S3", source: "the upload was aborted".into() });
            }
            store.put_part(&key, &id, number, bytes.into()).await
        })
    }

    pub(in crate::io) fn complete(&self, parts: Vec<String>) -> Result<()> {
        let Self { key, id, .. } = self.clone();
        let parts = parts.into_iter().map(|content_id| PartId { content_id }).collect();
        self.bucket.run(|store| async move { store.complete_multipart(&key, &id, parts).await.map(drop) })
    }

    pub(in crate::io) fn abort(&self) {
        let Self { key, id, is_aborted, .. } = self.clone();
        let _ = self.bucket.run(|store| async move {
            if let Ok(mut is_aborted) = tokio::time::timeout(LAST_PARTS_TIME, is_aborted.write()).await {
                *is_aborted = true;
            }
            store.abort_multipart(&key, &id).await
        });
    }
}

/// The end of an upload that a sink writes to.
pub(crate) struct Upload(Arc<Mutex<Parts>>);

/// The end of an upload that decides its fate. Dropping it aborts the upload.
pub(in crate::io) struct Started {
    unfinished: Unfinished,
    pub pending: Pending,
    parts: Arc<Mutex<Parts>>,
}

struct Parts {
    pending: Pending,
    /// Sent last, so that a header can still be filled in.
    first: Vec<u8>,
    last: Vec<u8>,
    /// The parts between those two that have been given to the network.
    sent: usize,
    under_way: VecDeque<Task<PartId>>,
    tags: Vec<String>,
    position: u64,
    len: u64,
}

impl Parts {
    fn write(&mut self, bytes: &[u8]) -> Result<usize> {
        if self.position < self.len {
            let header = self.first.get_mut(self.position as usize..).filter(|rest| !rest.is_empty());
            let Some(mut header) = header else { bail!(Limit, "in S3 a header cannot exceed {PART_BYTES} bytes") };
            return Ok(header.write(bytes)?);
        }
        let (part, size) = if self.first.len() < PART_BYTES {
            (&mut self.first, PART_BYTES)
        } else {
            let size = PART_BYTES << (self.sent / PARTS_PER_DOUBLING);
            self.last.reserve_exact(size - self.last.len());
            (&mut self.last, size)
        };
        let count = bytes.len().min(size - part.len());
        part.extend_from_slice(&bytes[..count]);
        self.len += count as u64;
        if self.last.len() == size {
            self.send_last();
            self.wait_until(PARTS_AT_ONCE - 1)?;
        }
        Ok(count)
    }

    fn send_last(&mut self) {
        self.sent += 1;
        self.under_way.push_back(self.pending.send(self.sent, std::mem::take(&mut self.last)));
    }

    fn wait_until(&mut self, left: usize) -> Result<()> {
        while self.under_way.len() > left
            && let Some(oldest) = self.under_way.pop_front()
        {
            self.tags.push(oldest.wait()?.content_id);
        }
        Ok(())
    }
}

impl Upload {
    pub(in crate::io) fn start(bucket: &Arc<Bucket>, key: &str) -> Result<(Self, Started)> {
        let (pending, unfinished) = Unfinished::begin(|| {
            let place = parse_key(key)?;
            let id = bucket.run(|store| async move { store.create_multipart(&place).await })?;
            let pending = Pending::new(bucket, key, id)?;
            Ok((pending.clone(), Box::new(move || pending.abort()) as Undo))
        })?;
        let parts = Arc::new(Mutex::new(Parts {
            pending: pending.clone(),
            first: Vec::new(),
            last: Vec::new(),
            sent: 0,
            under_way: VecDeque::new(),
            tags: Vec::new(),
            position: 0,
            len: 0,
        }));
        Ok((Self(parts.clone()), Started { unfinished, pending, parts }))
    }

    /// A sink that writes a temporary file, and uploads that when it is complete.
    pub(in crate::io) fn through_scratch_file(
        self,
        create: impl FnOnce(File) -> Result<Box<dyn Sink>>,
    ) -> Result<Box<dyn Sink>> {
        let scratch = tempfile::tempfile()?;
        Ok(Box::new(ThroughScratch { sink: create(scratch.try_clone()?)?, scratch, upload: self }))
    }
}

impl Started {
    /// Gives what it takes to complete the upload, and what aborts it otherwise.
    pub(in crate::io) fn send_rest(self) -> Result<(Pending, Vec<String>, Unfinished)> {
        let mut parts = lock(&self.parts);
        if !parts.last.is_empty() {
            parts.send_last();
        }
        let first = self.pending.send(0, std::mem::take(&mut parts.first)).wait()?;
        parts.wait_until(0)?;
        ensure!(parts.tags.len() == parts.sent, Io, "an earlier write failed, so the upload cannot be completed");
        let tags = std::iter::once(first.content_id).chain(std::mem::take(&mut parts.tags)).collect();
        Ok((self.pending, tags, self.unfinished))
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut parts = lock(&self.0);
        parts.write(bytes).inspect(|&count| parts.position += count as u64).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Upload {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let mut parts = lock(&self.0);
        let target = seek_target(to, parts.position, parts.len)?;
        if target > parts.len {
            return Err(io::ErrorKind::Unsupported.into());
        }
        parts.position = target;
        Ok(target)
    }
}

struct ThroughScratch {
    sink: Box<dyn Sink>,
    scratch: File,
    upload: Upload,
}

impl Sink for ThroughScratch {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.sink.write(batch)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let Self { sink, mut scratch, mut upload } = *self;
        sink.finish()?;
        scratch.rewind()?;
        Ok(io::copy(&mut scratch, &mut upload).map(drop)?)
    }
}
