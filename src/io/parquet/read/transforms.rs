//! The encodings whose pages are turned into plain ones as a whole.

use bytes::Bytes;

use super::memory::Block;
use crate::Result;
use crate::array::values::element::vectorized;
use crate::io::parquet::faults::{damaged, require};
use crate::io::parquet::hybrid::word_at;
use crate::io::parquet::thrift::Reader;
use crate::limits::check_expansion;

const TOO_FEW: &str = "a page has fewer values than it declares";

/// BYTE_STREAM_SPLIT has the first bytes of all values, then the second, and so on.
pub(super) fn from_streams(data: &[u8], width: usize, count: usize) -> Result<Bytes> {
    require(data.len() == count * width, "a page has another number of values than it declares")?;
    let mut plain = Block::for_page(data.len());
    match width {
        2 => interleave::<2>(data, &mut plain),
        4 => interleave::<4>(data, &mut plain),
        8 => interleave::<8>(data, &mut plain),
        _ => return Err(damaged("a page has an encoding that does not suit its type")),
    }
    Ok(plain.freeze())
}

fn interleave<const WIDTH: usize>(data: &[u8], plain: &mut [u8]) {
    let values = plain.as_chunks_mut::<WIDTH>().0;
    let count = values.len();
    vectorized(
        #[inline(always)]
        || {
            let streams: [&[u8]; WIDTH] = std::array::from_fn(|byte| &data[byte * count..][..count]);
            for at in 0..count {
                let word = (0..WIDTH).fold(0u64, |word, byte| word | u64::from(streams[byte][at]) << (8 * byte));
                values[at].copy_from_slice(&word.to_le_bytes()[..WIDTH]);
            }
        },
    );
}

/// DELTA_BINARY_PACKED has blocks of differences above their least, in miniblocks that each have their own width.
pub(super) fn from_deltas(data: &[u8], width: usize, count: usize) -> Result<Bytes> {
    check_expansion(count, width)?;
    let mut plain = Block::for_page(count * width);
    match width {
        4 => add_up::<4>(data, plain.as_chunks_mut().0),
        8 => add_up::<8>(data, plain.as_chunks_mut().0),
        _ => return Err(damaged("a page has an encoding that does not suit its type")),
    }
    .ok_or_else(|| damaged(TOO_FEW))?;
    Ok(plain.freeze())
}

fn add_up<const WIDTH: usize>(data: &[u8], values: &mut [[u8; WIDTH]]) -> Option<()> {
    let signed = |zigzag: u64| (zigzag >> 1) ^ (zigzag & 1).wrapping_neg();
    let mut reader = Reader(data);
    let mut size = || usize::try_from(reader.varint()?).ok();
    let (per_block, miniblocks, declared) = (size()?, size()?, size()?);
    let per_miniblock =
        per_block.checked_div(miniblocks).filter(|&each| each > 0 && each % 8 == 0 && declared >= values.len())?;
    let (first, rest) = values.split_first_mut()?;
    let mut value = signed(reader.varint()?);
    first.copy_from_slice(&value.to_le_bytes()[..WIDTH]);
    for block in rest.chunks_mut(per_miniblock * miniblocks) {
        let least = signed(reader.varint()?);
        let widths;
        (widths, reader.0) = reader.0.split_at_checked(miniblocks)?;
        for (miniblock, &bits) in block.chunks_mut(per_miniblock).zip(widths) {
            let (packed, bits) = (reader.0, usize::from(bits));
            (bits <= 64 && (miniblock.len() * bits).div_ceil(8) <= packed.len()).then_some(())?;
            let mask = u64::MAX.checked_shr(64 - bits as u32).unwrap_or(0);
            for (nth, slot) in miniblock.iter_mut().enumerate() {
                let (byte, shift) = (nth * bits / 8, nth * bits % 8);
                let spilt = if shift + bits > 64 { u64::from(packed[byte + 8]) << (64 - shift) } else { 0 };
                value = value.wrapping_add(least).wrapping_add((word_at(packed, byte) >> shift | spilt) & mask);
                slot.copy_from_slice(&value.to_le_bytes()[..WIDTH]);
            }
            reader.0 = packed.get((per_miniblock / 8).saturating_mul(bits)..).unwrap_or_default();
        }
    }
    Some(())
}
