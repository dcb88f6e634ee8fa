//! Reads one version of an object by range requests, several at once and ahead of the reader.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use object_store::{GetOptions, ObjectStore};

use super::runtime::Task;
use super::{Bucket, Key, Object, parse_key, seek_target};
use crate::Result;
use crate::io::storage::read_plan::{ReadPlan, Request};
use crate::io::storage::unfinished::lock;

/// The most that has been asked for and not yet looked at.
const AHEAD_BYTES: u64 = 16 << 20;
const AHEAD_REQUESTS: usize = 32;

/// The least that a stream fetches outside the plan, since its next small read is likely near.
const BLOCK_BYTES: u64 = 64 << 10;

pub(crate) struct Download {
    object: Object,
    key: Key,
    bucket: Arc<Bucket>,
    state: Mutex<State>,
    /// Of the stream.
    position: u64,
}

#[derive(Default)]
struct State {
    /// In the order of the file. The other fields hold positions in this list.
    requests: Vec<Request>,
    /// Not yet made, in the order of need.
    waiting: VecDeque<usize>,
    ahead: BTreeMap<usize, Task<Bytes>>,
    in_use: BTreeMap<usize, Bytes>,
    /// The last read outside the plan, and where it starts.
    unplanned: (u64, Bytes),
}

impl State {
    fn release(&mut self, is_done: impl Fn(&Request) -> bool) {
        let requests = &self.requests;
        self.ahead.retain(|&nth, _| !is_done(&requests[nth]));
        self.in_use.retain(|&nth, _| !is_done(&requests[nth]));
        while self.waiting.pop_front_if(|nth| is_done(&requests[*nth])).is_some() {}
    }
}

impl Download {
    pub(crate) fn new(object: Object) -> Result<Self> {
        let (key, bucket) = (parse_key(&object.address.key)?, object.address.bucket()?);
        Ok(Self { object, key, bucket, state: Mutex::default(), position: 0 })
    }

    pub(crate) fn follow(&self, plan: ReadPlan) {
        let requests = plan.into_requests();
        let mut waiting: Vec<_> = (0..requests.len()).collect();
        waiting.sort_by_key(|&nth| requests[nth].steps.start);
        let mut state = lock(&self.state);
        let unplanned = std::mem::take(&mut state.unplanned);
        *state = State { requests, waiting: waiting.into(), unplanned, ..State::default() };
    }

    /// Makes the first requests of the plan, before anything is read.
    pub(crate) fn start(&self) {
        self.fetch_ahead(&mut lock(&self.state));
    }

    pub(crate) fn reach(&self, step: usize) {
        lock(&self.state).release(|request| request.steps.end <= step);
    }

    pub(crate) fn fill(&self, position: u64, out: &mut [u8]) -> io::Result<()> {
        let end = position.checked_add(out.len() as u64).filter(|&end| end <= self.object.len);
        let (end, mut filled) = (end.ok_or(io::ErrorKind::UnexpectedEof)?, 0);
        while filled < out.len() {
            filled += self.copy(position + filled as u64..end, position, &mut out[filled..])?;
        }
        Ok(())
    }

    /// Copies some bytes from the start of `wanted`. The reader will not come back to anything before `passed`.
    fn copy(&self, wanted: Range<u64>, passed: u64, out: &mut [u8]) -> io::Result<usize> {
        let bytes = self.bytes_at(wanted, passed).map_err(io::Error::other)?;
        let count = bytes.len().min(out.len());
        out[..count].copy_from_slice(&bytes[..count]);
        Ok(count)
    }

    /// At least one byte, from the start of `wanted` on.
    fn bytes_at(&self, mut wanted: Range<u64>, passed: u64) -> Result<Bytes> {
        let state = &mut *lock(&self.state);
        let nth = state.requests.partition_point(|request| request.bytes.end <= wanted.start);
        match state.requests.get(nth).map(|request| request.bytes.start) {
            Some(start) if start > wanted.start => wanted.end = wanted.end.min(start),
            Some(start) if let Some(bytes) = self.planned(state, nth, passed)? => {
                return Ok(bytes.slice((wanted.start - start) as usize..));
            }
            _ => {}
        }
        let (start, known) = &state.unplanned;
        if !(*start..start + known.len() as u64).contains(&wanted.start) {
            state.unplanned = (wanted.start, self.request(wanted.clone()).wait()?);
        }
        Ok(state.unplanned.1.slice((wanted.start - state.unplanned.0) as usize..))
    }

    /// The bytes of a request of the plan, unless they have been freed.
    fn planned(&self, state: &mut State, nth: usize, passed: u64) -> Result<Option<Bytes>> {
        if let Some(lane) = state.requests[nth].lane {
            state.release(|request| request.lane == Some(lane) && request.bytes.end <= passed);
        }
        if let Some(bytes) = state.in_use.get(&nth) {
            return Ok(Some(bytes.clone()));
        }
        let task = state.ahead.remove(&nth).or_else(|| {
            state.waiting.remove(state.waiting.iter().position(|&other| other == nth)?);
            Some(self.request(state.requests[nth].bytes.clone()))
        });
        let Some(task) = task else { return Ok(None) };
        self.fetch_ahead(state);
        Ok(Some(state.in_use.entry(nth).or_insert(task.wait()?).clone()))
    }

    fn fetch_ahead(&self, state: &mut State) {
        let size = |nth: usize| state.requests[nth].bytes.end - state.requests[nth].bytes.start;
        let mut bytes: u64 = state.ahead.keys().map(|&nth| size(nth)).sum();
        while bytes < AHEAD_BYTES
            && state.ahead.len() < AHEAD_REQUESTS
            && let Some(nth) = state.waiting.pop_front()
        {
            bytes += size(nth);
            state.ahead.insert(nth, self.request(state.requests[nth].bytes.clone()));
        }
    }

    fn request(&self, range: Range<u64>) -> Task<Bytes> {
        let (key, Object { tag, len, .. }) = (self.key.clone(), self.object.clone());
        self.bucket.spawn(|store| async move {
            let options = GetOptions { if_match: tag.clone(), range: Some(range.clone().into()), ..<_>::default() };
            let answer = store.get_opts(&key, options).await?;
            // Not every store heeds the condition, or quotes a tag the same way in a listing.
            let mut tags = tag.iter().zip(&answer.meta.e_tag);
            let is_same = answer.meta.size == len && tags.all(|(a, b)| a.trim_matches('"') == b.trim_matches('"'));
            let bytes = answer.bytes().await?;
            if is_same && bytes.len() as u64 == range.end - range.start {
                return Ok(bytes);
            }
            Err(object_store::Error::Precondition { path: key.into(), source: "another version came".into() })
        })
    }
}

impl Read for Download {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let end = self.position.saturating_add(BLOCK_BYTES.max(out.len() as u64)).min(self.object.len);
        if out.is_empty() || self.position >= end {
            return Ok(0);
        }
        self.copy(self.position..end, self.position, out).inspect(|&count| self.position += count as u64)
    }
}

impl Seek for Download {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        seek_target(to, self.position, self.object.len).inspect(|&target| self.position = target)
    }
}

impl fmt::Debug for Download {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Download").field(&self.object).finish()
    }
}
