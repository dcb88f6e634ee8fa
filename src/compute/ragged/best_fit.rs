//! Best-fit decreasing: which documents share a block.

use std::cmp::Reverse;
use std::collections::BTreeSet;

/// The documents of each block, by their positions in `lengths`, none of which exceeds `block_length`.
///
/// Blocks and their documents keep the order of the input as far as they can, so that lengths show no trend. The
/// emptiest block comes last.
pub(super) fn best_fit(lengths: &[usize], block_length: usize) -> Vec<Vec<usize>> {
    let mut longest_first = Vec::from_iter(0..lengths.len());
    longest_first.sort_by_key(|&document| Reverse(lengths[document]));
    let (mut blocks, mut by_room) = (Vec::<Vec<usize>>::new(), BTreeSet::new());
    for document in longest_first {
        let tightest = by_room.range((lengths[document], 0)..).next().copied();
        let (room, block) = tightest.unwrap_or((block_length, blocks.len()));
        if !by_room.remove(&(room, block)) {
            blocks.push(Vec::new());
        }
        blocks[block].push(document);
        by_room.insert((room - lengths[document], block));
    }
    blocks.iter_mut().for_each(|documents| documents.sort_unstable());
    let emptiest = by_room.last().filter(|&&(room, _)| room > 0).map(|&(_, block)| blocks[block][0]);
    blocks.sort_unstable_by_key(|documents| (Some(documents[0]) == emptiest, documents[0]));
    blocks
}
