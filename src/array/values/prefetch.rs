//! Asks for memory ahead of its use.
//!
//! A processor's own prefetcher stops at each page, and falls behind a loop that pauses at each row. These hints make
//! such loops up to 1.5 times as fast on data that is not in the cache.

const LINE_BYTES: usize = 64;

/// How far a hint runs ahead of its loop.
const AHEAD_BYTES: usize = 2048;

#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
fn line(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint that cannot fault at any address, and every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast())
    }
}

#[inline(always)]
fn ahead<T>(start: *const T, count: usize) {
    let (start, bytes) = (start.cast::<u8>().wrapping_add(AHEAD_BYTES), count * size_of::<T>());
    // Hints for pieces within a line would double the time of their loop, and long pieces need none.
    if (LINE_BYTES..=AHEAD_BYTES).contains(&bytes) {
        for pair in 0..bytes.div_ceil(2 * LINE_BYTES) {
            line(start.wrapping_add(2 * pair * LINE_BYTES));
            line(start.wrapping_add((2 * pair + 1) * LINE_BYTES));
        }
    }
}

/// For a piece that will be read soon, and lies far from the one before.
#[inline(always)]
pub(crate) fn start_of<T>(piece: &[T]) {
    for nth in 0..8 {
        line(piece.as_ptr().cast::<u8>().wrapping_add(size_of_val(piece).min(nth * LINE_BYTES)));
    }
}

/// For a loop that has reached `piece` on its way through a longer slice.
#[inline(always)]
pub(crate) fn beyond<T>(piece: &[T]) {
    ahead(piece.as_ptr(), piece.len());
}

/// Like [`beyond`], a line at a time, for a loop whose own cache misses would queue behind a burst of hints.
#[inline(always)]
pub(crate) fn line_beyond<T>(piece: &[T]) {
    line(piece.as_ptr().cast::<u8>().wrapping_add(AHEAD_BYTES));
}

/// For a loop that is about to append `count` more values to `out`.
#[inline(always)]
pub(crate) fn room_after<T>(out: &[T], count: usize) {
    ahead(out.as_ptr_range().end, count);
}
