//! Sizes past which input is refused before anything large is allocated.

use std::cell::Cell;

/// Axes of one tensor, which is also the deepest nesting of lists.
pub(crate) const MAX_RANK: usize = 32;

/// Elements of one dense tensor. Arrow counts them in 32 bits.
pub(crate) const MAX_DENSE_ELEMENTS: usize = i32::MAX as usize;

/// Logical elements of one sparse tensor.
pub(crate) const MAX_SPARSE_ELEMENTS: usize = i64::MAX as usize;

/// Pixels of an image that is decoded. Pillow refuses the same.
#[cfg(feature = "images")]
pub(crate) const MAX_IMAGE_PIXELS: usize = 178_956_970;

/// Bytes that one call may make beyond what it was given, as in padding or making sparse tensors dense.
pub(crate) const MAX_EXPANSION_BYTES: usize = 16 << 30;

/// Bytes of one file header, and of one line of a text file.
#[cfg(feature = "io")]
pub(crate) const MAX_HEADER_BYTES: usize = 256 << 20;

/// Paths that the braces in one may stand for.
#[cfg(feature = "io")]
pub(crate) const MAX_BRACED_PATHS: usize = 100_000;

/// Levels of lists and objects in JSON, which leaves room for objects around a tensor of the highest rank.
pub(crate) const MAX_JSON_DEPTH: usize = 2 * MAX_RANK;

/// Distinct keys in the JSON Lines files of a table. Each becomes a column with a value for every row, so objects
/// used as maps would fill the memory.
#[cfg(feature = "io")]
pub(crate) const MAX_JSON_KEYS: usize = 10_000;

/// Rows of a Matrix Market matrix. Empty rows take no room in a file, so its length does not bound them.
#[cfg(feature = "io")]
pub(crate) const MAX_MATRIX_MARKET_ROWS: usize = i32::MAX as usize;

/// So much is allowed under any memory limit, since ordinary batches need it.
const SMALL_EXPANSION_BYTES: usize = 64 << 20;

thread_local!(static ALLOWED_BYTES: Cell<usize> = const { Cell::new(usize::MAX) });

/// Three quarters of what the machine or the container has, and at most half of the address space allowed.
#[cfg(feature = "sql")]
pub(crate) fn default_memory_limit() -> usize {
    static BYTES: std::sync::LazyLock<u64> = std::sync::LazyLock::new(|| {
        let mut system = sysinfo::System::new();
        system.refresh_memory();
        let known = [Some(system.total_memory()), system.cgroup_limits().map(|container| container.total_memory)];
        let bytes = known.into_iter().flatten().filter(|&bytes| bytes > 0).min().unwrap_or(u64::MAX) / 4 * 3;
        #[cfg(unix)]
        let bytes = [rlimit::Resource::AS, rlimit::Resource::DATA]
            .into_iter()
            .filter_map(|resource| resource.get_soft().ok())
            .fold(bytes, |bytes, allowed| bytes.min(allowed / 2));
        bytes
    });
    usize::try_from(*BYTES).unwrap_or(usize::MAX)
}

/// Runs `work` with a lower bound for [`check_expansion`].
#[cfg(feature = "sql")]
pub(crate) fn expanding_at_most<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    let before = ALLOWED_BYTES.replace(bytes);
    let outcome = work();
    ALLOWED_BYTES.set(before);
    outcome
}

pub(crate) fn check_expansion(elements: usize, width: usize) -> crate::Result<()> {
    let bytes = elements as u128 * width as u128;
    if bytes <= SMALL_EXPANSION_BYTES as u128 {
        return Ok(());
    }
    let allowed = ALLOWED_BYTES.get().max(SMALL_EXPANSION_BYTES);
    #[cfg(feature = "sql")]
    let allowed = if allowed == usize::MAX { default_memory_limit() } else { allowed };
    let advice = if allowed < MAX_EXPANSION_BYTES { ", by the memory limit (--memory-limit)" } else { "" };
    let allowed = allowed.min(MAX_EXPANSION_BYTES);
    ensure!(
        bytes <= allowed as u128,
        Limit,
        "the result would take {bytes} bytes, and the limit for one batch is {allowed}{advice}"
    );
    Ok(())
}
