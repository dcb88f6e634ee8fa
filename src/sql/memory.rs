//! How the operators of a session share its memory.

use std::fmt;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use datafusion::common::config::ConfigExtension;
use datafusion::common::{extensions_options, human_readable_size, resources_err};
use datafusion::error::Result;
use datafusion::execution::disk_manager::DiskManagerBuilder;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation};
use datafusion::prelude::SessionConfig;

extensions_options! {
    /// What functions must know of their session.
    pub(super) struct Bounds {
        /// The most bytes that one call of a tensor function may make for one batch
        pub call_bytes: usize, default = usize::MAX
    }
}

impl ConfigExtension for Bounds {
    const PREFIX: &'static str = "tensorcol";
}

/// Tells the functions that run under `config` of its memory limit.
pub(crate) fn bound_calls(config: &mut SessionConfig, limit: usize) {
    config.options_mut().extensions.insert(Bounds { call_bytes: limit / 2 });
}

/// Spill files of any size. DataFusion would merge as many at once as the pool allows, which can leave none for the
/// aggregate that reads them.
pub(crate) fn spill_files(bytes_of_thread: usize) -> DiskManagerBuilder {
    /// Twice what a merge reserves for a file of usual batches.
    const BYTES_PER_MERGED_FILE: usize = 8 * COALESCED_BYTES;
    let merged_files = (bytes_of_thread / BYTES_PER_MERGED_FILE).max(4);
    DiskManagerBuilder::default().with_max_temp_directory_size(u64::MAX).with_max_spill_merge_fan_in(merged_files)
}

static RELEASE: OnceLock<fn()> = OnceLock::new();

/// Has `release` called whenever an operator in this process meets its memory limit. Only the first call counts.
///
/// An allocator that keeps freed memory for reuse should give it back then, or the process outgrows the limit.
pub fn on_memory_limit(release: fn()) {
    RELEASE.get_or_init(|| release);
}

/// The one operator of ours that spills. It counts all that it holds.
pub(crate) const OWN_SPILLER: &str = "ArrangeExec";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Sorts, aggregates and shuffles, which get equal shares and spill the rest.
    Spills,
    /// Merges and queues, which hold a few batches and have nothing to do without them.
    Passes,
    /// Joins and windows, which get what is free or fail.
    Holds,
}

/// DataFusion's consumers say what they are only by their names.
fn kind_of(consumer: &MemoryConsumer) -> Kind {
    match consumer.name() {
        name if name.starts_with("ExternalSorterMerge") || name.starts_with("SortPreservingMerge") => Kind::Passes,
        name if name.starts_with("RepartitionExec") => Kind::Passes,
        _ if consumer.can_spill() => Kind::Spills,
        _ => Kind::Holds,
    }
}

fn operator_of(consumer: &MemoryConsumer) -> &str {
    let known = [
        ("Join", "a join, which holds one of its sides,"),
        ("Aggregate", "GROUP BY, DISTINCT or an aggregate"),
        ("Sort", "a sort"),
        ("TopK", "ORDER BY with LIMIT"),
        ("Recursive", "a recursive query"),
    ];
    known.iter().find(|(part, _)| consumer.name().contains(part)).map_or(consumer.name(), |(_, operator)| operator)
}

#[derive(Debug, Default)]
struct Usage {
    total: usize,
    held: usize,
    spillers: usize,
}

/// What an operator that can spill is granted does not depend on which thread asks first.
#[derive(Debug)]
pub(crate) struct SharedMemory {
    limit: usize,
    usage: Mutex<Usage>,
}

impl SharedMemory {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, usage: Mutex::default() }
    }

    fn usage(&self) -> MutexGuard<'_, Usage> {
        self.usage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn allows(&self, usage: &Usage, reservation: &MemoryReservation, additional: usize) -> bool {
        let (wanted, free) = (reservation.size() + additional, self.limit.saturating_sub(usage.held));
        match kind_of(reservation.consumer()) {
            // With nothing in hand, an operator has nothing to spill.
            Kind::Spills if reservation.size() == 0 => wanted <= free,
            // DataFusion's operators copy what they hold to spill or to emit it, and do not count the copy.
            Kind::Spills if reservation.consumer().name() != OWN_SPILLER => wanted <= free / usage.spillers.max(1) / 2,
            Kind::Spills => wanted <= free / usage.spillers.max(1),
            Kind::Passes => wanted <= self.limit.max(COALESCED_BYTES * 8),
            Kind::Holds => additional <= free,
        }
    }
}

impl Usage {
    fn add(&mut self, consumer: &MemoryConsumer, bytes: usize) {
        self.total += bytes;
        self.held += if kind_of(consumer) == Kind::Holds { bytes } else { 0 };
    }
}

impl fmt::Display for SharedMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.name(), human_readable_size(self.limit))
    }
}

impl MemoryPool for SharedMemory {
    fn name(&self) -> &str {
        "tensorcol"
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.usage().spillers += usize::from(kind_of(consumer) == Kind::Spills);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.usage().spillers -= usize::from(kind_of(consumer) == Kind::Spills);
    }

    fn grow(&self, reservation: &MemoryReservation, additional: usize) {
        self.usage().add(reservation.consumer(), additional);
    }

    fn shrink(&self, reservation: &MemoryReservation, bytes: usize) {
        let mut usage = self.usage();
        usage.total -= bytes;
        usage.held -= if kind_of(reservation.consumer()) == Kind::Holds { bytes } else { 0 };
    }

    fn try_grow(&self, reservation: &MemoryReservation, additional: usize) -> Result<()> {
        let mut usage = self.usage();
        if additional > 0 && !self.allows(&usage, reservation, additional) {
            drop(usage);
            RELEASE.get().inspect(|release| release());
            return resources_err!(
                "{} does not fit in the memory limit of {}; raise --memory-limit, which is memory_limit in Python",
                operator_of(reservation.consumer()),
                human_readable_size(self.limit)
            );
        }
        usage.add(reservation.consumer(), additional);
        Ok(())
    }

    fn reserved(&self) -> usize {
        self.usage().total
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.limit)
    }
}

/// What DataFusion's operators may gather into one batch.
pub(crate) const COALESCED_BYTES: usize = 4 << 20;
