//! Memory that is used again: blocks for pages and values, and things decoded a moment ago.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut, Range};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use bytes::Bytes;

use crate::Result;

const ALIGNMENT: usize = 64;

/// Smaller blocks come quickly enough from the allocator.
const POOLED_BYTES: usize = 32 << 10;

static FREE_BLOCKS: Mutex<Shelf<Vec<u8>>> = Mutex::new(Shelf::new(12 << 20));
static RECENT: Mutex<Shelf<Arc<dyn Send + Sync>>> = Mutex::new(Shelf::new(8 << 20));

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The newest items that fit a number of bytes.
struct Shelf<T> {
    items: VecDeque<(T, usize)>,
    bytes: usize,
    limit: usize,
}

impl<T> Shelf<T> {
    const fn new(limit: usize) -> Self {
        Self { items: VecDeque::new(), bytes: 0, limit }
    }

    fn put(&mut self, item: T, bytes: usize) {
        if bytes > self.limit {
            return;
        }
        self.items.push_back((item, bytes));
        self.bytes += bytes;
        while self.bytes > self.limit {
            self.remove(0);
        }
    }

    fn remove(&mut self, at: usize) -> Option<T> {
        let (item, bytes) = self.items.remove(at)?;
        self.bytes -= bytes;
        Some(item)
    }
}

/// Bytes that start out with arbitrary content, because clearing or faulting in memory costs as much as filling it.
#[derive(Default)]
pub(super) struct Block {
    storage: Vec<u8>,
    used: Range<usize>,
}

impl Block {
    /// A block whose start is aligned for any element.
    pub(super) fn new(len: usize) -> Self {
        Self::aligned_at(0, len)
    }

    /// An empty block that can grow by `len` bytes in place.
    pub(super) fn with_room(len: usize) -> Self {
        let mut block = Self::new(len);
        block.used.end = block.used.start;
        block
    }

    /// A block whose end is aligned. Plain values end a page, so they are then aligned too.
    pub(super) fn for_page(len: usize) -> Self {
        Self::aligned_at(len, len)
    }

    fn aligned_at(position: usize, len: usize) -> Self {
        let needed = len + ALIGNMENT;
        // Pages differ a little in size. New blocks are rounded up less than that, since a shuffle holds them all.
        let size = needed.next_multiple_of(needed.next_power_of_two() / 64);
        let reuse = || {
            let mut free = lock(&FREE_BLOCKS);
            let newest = free.items.iter().rposition(|item| (size..=size + size / 8).contains(&item.1))?;
            free.remove(newest)
        };
        let storage = (size >= POOLED_BYTES).then(reuse).flatten().unwrap_or_else(|| vec![0; size]);
        let start = (storage.as_ptr().addr() + position).wrapping_neg() % ALIGNMENT;
        Self { storage, used: start..start + len }
    }

    /// Adds `count` bytes for the caller to fill.
    pub(super) fn grow(&mut self, count: usize) -> &mut [u8] {
        let len = self.len();
        if self.used.end + count > self.storage.len() {
            let mut larger = Self::new((len + count).max(2 * len));
            larger[..len].copy_from_slice(self);
            *self = larger;
        }
        self.used.end = self.used.start + len + count;
        &mut self[len..]
    }

    pub(super) fn freeze(self) -> Bytes {
        Bytes::from_owner(self)
    }
}

impl Deref for Block {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.storage[self.used.clone()]
    }
}

impl DerefMut for Block {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.storage[self.used.clone()]
    }
}

impl AsRef<[u8]> for Block {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let size = self.storage.len();
        if size >= POOLED_BYTES {
            lock(&FREE_BLOCKS).put(std::mem::take(&mut self.storage), size);
        }
    }
}

/// A value that is remembered while it is in use or recent. All files share one budget, so memory stays flat.
pub(super) struct Cached<T>(Mutex<Weak<T>>);

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self(Mutex::new(Weak::new()))
    }
}

impl<T: Send + Sync + 'static> Cached<T> {
    /// `load` also gives the bytes that the value holds, or `None` if it is not worth keeping.
    pub(super) fn get_or_load(&self, load: impl FnOnce() -> Result<(T, Option<usize>)>) -> Result<Arc<T>> {
        let mut slot = lock(&self.0);
        if let Some(value) = slot.upgrade() {
            return Ok(value);
        }
        let (value, bytes) = load()?;
        let value = Arc::new(value);
        if let Some(bytes) = bytes {
            *slot = Arc::downgrade(&value);
            lock(&RECENT).put(value.clone(), bytes + size_of::<T>() + 2 * ALIGNMENT);
        }
        Ok(value)
    }
}
