//! Writes an object as a multipart upload, a few parts at a time.

use std::collections::VecDeque;
use std::io::{self, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use object_store::multipart::{MultipartStore, PartId};
use tokio::sync::RwLock;

use super::bucket::MAX_UPLOAD_PARTS;
use super::runtime::Task;
use super::s3::Client;
use super::{Bucket, Key, parse_key, seek_target};
use crate::Result;
use crate::io::storage::unfinished::{Undo, Unfinished, lock};

/// Cloudflare R2 takes only parts of one size, so they grow no sooner than the limit on their number demands.
const EQUAL_PARTS: usize = MAX_UPLOAD_PARTS - 1000;
const PARTS_PER_DOUBLING: usize = 125;
const MAX_PART_BYTES: usize = 4 << 30;

/// The size of a part after the first, when `sent` of them have gone before it.
fn part_size(usual: usize, sent: usize) -> usize {
    let doublings = (sent + 2).saturating_sub(EQUAL_PARTS).div_ceil(PARTS_PER_DOUBLING);
    usual.saturating_mul(1 << doublings.min(16)).min(MAX_PART_BYTES.max(usual))
}

const PARTS_AT_ONCE: usize = 4;

/// A part that arrives after the abort may be stored, so those under way get this long to end.
const LAST_PARTS_TIME: Duration = Duration::from_secs(3);

/// An upload that the store knows of, and that is not an object yet.
#[derive(Clone)]
pub(crate) struct Pending {
    bucket: Arc<Bucket>,
    client: Arc<Client>,
    key: Key,
    pub id: String,
    /// Each part holds it for reading while it is under way.
    is_aborted: Arc<RwLock<bool>>,
}

impl Pending {
    pub(crate) fn new(bucket: &Arc<Bucket>, key: &str, id: String) -> Result<Self> {
        let Some(client) = bucket.s3.clone() else { bail!(Io, "the upload belongs to another store") };
        Ok(Self { bucket: bucket.clone(), client, key: parse_key(key)?, id, is_aborted: Arc::default() })
    }

    fn send(&self, number: usize, bytes: Vec<u8>) -> Task<PartId> {
        let Self { client, key, id, is_aborted, .. } = self.clone();
        self.bucket.spawn(|_| async move {
            let is_aborted = is_aborted.read().await;
            if *is_aborted {
                return Err(object_store::Error::Generic { store: "S3", source: "the upload was aborted".into() });
            }
            client.store.put_part(&key, &id, number, bytes.into()).await
        })
    }

    pub(crate) fn complete(&self, parts: Vec<String>) -> Result<()> {
        let Self { client, key, id, .. } = self.clone();
        let parts = parts.into_iter().map(|content_id| PartId { content_id }).collect();
        self.bucket.run(|_| async move { client.patient.complete_multipart(&key, &id, parts).await.map(drop) })
    }

    pub(crate) fn abort(&self) {
        let Self { client, key, id, is_aborted, .. } = self.clone();
        let _ = self.bucket.run(|_| async move {
            if let Ok(mut is_aborted) = tokio::time::timeout(LAST_PARTS_TIME, is_aborted.write()).await {
                *is_aborted = true;
            }
            client.store.abort_multipart(&key, &id).await
        });
    }
}

/// The end of an upload that a sink writes to.
pub(crate) struct Upload(Arc<Mutex<Parts>>);

/// The end of an upload that decides its fate. Dropping it aborts the upload.
pub(crate) struct Started {
    unfinished: Unfinished,
    pub pending: Pending,
    parts: Arc<Mutex<Parts>>,
}

struct Parts {
    pending: Pending,
    part_bytes: usize,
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
            let Some(mut header) = header else {
                bail!(Limit, "in S3 a header cannot exceed {} bytes", self.part_bytes)
            };
            return Ok(header.write(bytes)?);
        }
        let (part, size) = if self.first.len() < self.part_bytes {
            (&mut self.first, self.part_bytes)
        } else {
            let has_room = self.sent + 2 <= MAX_UPLOAD_PARTS;
            ensure!(has_room, Limit, "an upload has at most {MAX_UPLOAD_PARTS} parts; raise upload_part_size");
            let size = part_size(self.part_bytes, self.sent);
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
    pub(crate) fn start(bucket: &Arc<Bucket>, key: &str, part_bytes: usize) -> Result<(Self, Started)> {
        let (pending, unfinished) = Unfinished::begin(|| {
            let mut pending = Pending::new(bucket, key, String::new())?;
            let Pending { client, key, .. } = pending.clone();
            pending.id = bucket.run(|_| async move { client.store.create_multipart(&key).await })?;
            Ok((pending.clone(), Box::new(move || pending.abort()) as Undo))
        })?;
        let parts = Arc::new(Mutex::new(Parts {
            pending: pending.clone(),
            part_bytes,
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
}

impl Started {
    /// Gives what it takes to complete the upload, and what aborts it otherwise.
    pub(crate) fn send_rest(self) -> Result<(Pending, Vec<String>, Unfinished)> {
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

#[cfg(test)]
mod tests {
    use super::super::UPLOAD_PART_BYTES;
    use super::*;

    #[test]
    fn parts_are_equal_for_70_gb_and_still_reach_500() {
        let sizes: Vec<_> = (0..MAX_UPLOAD_PARTS - 1).map(|sent| part_size(UPLOAD_PART_BYTES, sent)).collect();
        let equal = sizes.iter().take_while(|&&size| size == UPLOAD_PART_BYTES).count();
        assert!(equal * UPLOAD_PART_BYTES > 70 << 30 && sizes.iter().sum::<usize>() > 500 << 30);
    }
}
