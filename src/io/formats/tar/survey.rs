//! What a shard holds, from its headers.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::members::Members;
use crate::Result;
use crate::io::storage::compression::TextFile;
use crate::io::storage::input_file::InputFile;

/// Names such as `photo.0001.jpg` would make a column of each number.
const MAX_EXTENSIONS: usize = 1000;

/// The samples that are looked at, however large they are.
const LEAST_SAMPLES: usize = 5;

/// Where the members of each sample lie, which need not be together.
#[derive(Debug)]
pub(super) struct Index {
    /// From the start of each header to the end of its data, sample after sample.
    spans: Vec<Range<u64>>,
    /// Each sample's first span, and then their number.
    firsts: Vec<usize>,
}

impl Index {
    pub(super) fn samples(&self) -> usize {
        self.firsts.len() - 1
    }

    pub(super) fn spans(&self, sample: usize) -> &[Range<u64>] {
        &self.spans[self.firsts[sample]..self.firsts[sample + 1]]
    }
}

#[derive(Debug)]
pub(super) struct Survey {
    pub extensions: BTreeSet<String>,
    pub sample_bytes: usize,
    /// For a plain file that was surveyed to its end.
    pub index: Option<Index>,
}

/// A local file that is not compressed is surveyed whole, since only its headers are read. Of any other, about `budget`
/// bytes.
pub(super) fn survey(file: &InputFile, text: &TextFile, budget: u64) -> Result<Survey> {
    let budget = if file.is_remote() || text.is_compressed() { budget } else { u64::MAX };
    let (mut members, mut extensions) = (Members::open(file, text, 0..budget)?, BTreeSet::new());
    let (mut samples, mut spans, mut is_whole) = (HashMap::new(), Vec::new(), true);
    while let Some(member) = members.next()? {
        let count = samples.len();
        let sample = *samples.entry(member.key).or_insert(count);
        if sample == count && count >= LEAST_SAMPLES && member.start > budget {
            is_whole = false;
            break;
        }
        extensions.insert(member.extension);
        let advice = "a name's key ends at its first dot, and the rest names a column";
        ensure!(extensions.len() <= MAX_EXTENSIONS, Limit, "there are over {MAX_EXTENSIONS} extensions; {advice}");
        spans.push((sample, member.start..member.data.end));
    }
    let sample_bytes = spans.last().map_or(0, |last| last.1.end as usize / samples.len());
    spans.sort_by_key(|span| span.0);
    let firsts = (0..=samples.len()).map(|sample| spans.partition_point(|span| span.0 < sample)).collect();
    let index = Index { spans: spans.into_iter().map(|span| span.1).collect(), firsts };
    Ok(Survey { extensions, sample_bytes, index: (is_whole && !text.is_compressed()).then_some(index) })
}
