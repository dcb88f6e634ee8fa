//! Sizes past which input is refused before anything large is allocated.

/// Axes of one tensor, which is also the deepest nesting of lists.
pub(crate) const MAX_RANK: usize = 32;

/// Elements of one dense tensor. Arrow counts them in 32 bits.
pub(crate) const MAX_DENSE_ELEMENTS: usize = i32::MAX as usize;

/// Logical elements of one sparse tensor.
pub(crate) const MAX_SPARSE_ELEMENTS: usize = i64::MAX as usize;

/// Bytes that one call may make beyond what it was given, as in padding or making sparse tensors dense.
pub(crate) const MAX_EXPANSION_BYTES: usize = 16 << 30;

/// Bytes of one file header, and of one line of a text file.
#[cfg(feature = "io")]
pub(crate) const MAX_HEADER_BYTES: usize = 256 << 20;

/// Levels of lists and objects in JSON, which leaves room for objects around a tensor of the highest rank.
pub(crate) const MAX_JSON_DEPTH: usize = 2 * MAX_RANK;

/// Distinct keys in the JSON Lines files of a table. Each becomes a column with a value for every row, so objects
/// used as maps would fill the memory.
#[cfg(feature = "io")]
pub(crate) const MAX_JSON_KEYS: usize = 10_000;

/// Rows of a Matrix Market matrix. Empty rows take no room in a file, so its length does not bound them.
#[cfg(feature = "io")]
pub(crate) const MAX_MATRIX_MARKET_ROWS: usize = i32::MAX as usize;

pub(crate) fn check_expansion(elements: usize, width: usize) -> crate::Result<()> {
    let bytes = elements as u128 * width as u128;
    ensure!(
        bytes <= MAX_EXPANSION_BYTES as u128,
        Limit,
        "the result would take {bytes} bytes, and the limit for one batch is {MAX_EXPANSION_BYTES}"
    );
    Ok(())
}
