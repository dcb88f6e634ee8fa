//! The bytes of a file that will be read, as few requests of a good size.

#![cfg_attr(not(feature = "_remote"), allow(dead_code, reason = "only remote files follow a plan"))]

use std::ops::Range;

/// Large enough to pay for a request's latency, and small enough for several to run at once.
const REQUEST_BYTES: u64 = 2 << 20;

/// Unwanted bytes between two spans are fetched, up to this many, to save a request.
const GAP_BYTES: u64 = 32 << 10;

#[derive(Debug)]
pub(super) struct Request {
    pub bytes: Range<u64>,
    /// From about when it is needed, and from when it certainly no longer is. The reader gives steps their meaning.
    pub steps: Range<usize>,
    /// The requests of one lane are read in order, so that reaching one frees those before it.
    pub lane: Option<usize>,
}

#[derive(Debug, Default)]
pub(crate) struct ReadPlan {
    requests: Vec<Request>,
    /// Lanes of one request, which may still be merged with their neighbours.
    short: Vec<Request>,
}

fn can_join(earlier: &Range<u64>, later: &Range<u64>) -> bool {
    (earlier.start..=earlier.end + GAP_BYTES).contains(&later.start) && later.end <= earlier.start + REQUEST_BYTES
}

impl ReadPlan {
    /// Adds ascending `spans`, which one reader goes through at an even pace during `steps`.
    pub(crate) fn add(&mut self, spans: impl IntoIterator<Item = Range<u64>>, steps: Range<usize>) {
        let mut pieces: Vec<Range<u64>> = Vec::new();
        for span in spans {
            for start in span.clone().step_by(REQUEST_BYTES as usize) {
                let piece = start..span.end.min(start + REQUEST_BYTES);
                match pieces.last_mut() {
                    Some(last) if can_join(last, &piece) => last.end = last.end.max(piece.end),
                    _ => pieces.push(piece),
                }
            }
        }
        let (count, lane) = (pieces.len(), (pieces.len() > 1).then_some(self.requests.len()));
        let requests = pieces.into_iter().enumerate().map(|(nth, bytes)| {
            let passed = (steps.len() as u128 * nth as u128 / count as u128) as usize;
            Request { bytes, steps: steps.start + passed..steps.end, lane }
        });
        if lane.is_some() { self.requests.extend(requests) } else { self.short.extend(requests) }
    }

    /// Merges what has been added, and keeps it apart from what is still to come, which is needed much later.
    pub(crate) fn merge(&mut self) {
        self.short.sort_by_key(|request| request.bytes.start);
        self.short.dedup_by(|later, earlier| {
            let joins = can_join(&earlier.bytes, &later.bytes);
            if joins {
                earlier.bytes.end = earlier.bytes.end.max(later.bytes.end);
                earlier.steps = earlier.steps.start.min(later.steps.start)..earlier.steps.end.max(later.steps.end);
            }
            joins
        });
        self.requests.append(&mut self.short);
    }

    /// In the order of the file, and without overlap.
    pub(super) fn into_requests(mut self) -> Vec<Request> {
        self.merge();
        self.requests.sort_by_key(|request| request.bytes.start);
        self.requests.dedup_by(|later, earlier| {
            later.bytes.start = later.bytes.start.max(earlier.bytes.end);
            later.bytes.is_empty()
        });
        self.requests
    }
}
