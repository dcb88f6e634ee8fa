//! Cuts the files of a table into parts, and leaves out those that no wanted row is in.

use std::ops::Range;

use datafusion::catalog::Session;
use datafusion::error::Result;
use datafusion::logical_expr::Expr;

use super::pruning::surviving_rows;
use super::{Part, Pruned, Pruning, key_filters};
use crate::io::Table;
use crate::io::batches::source::Footer;

/// The decoded size of the pieces that threads take turns on.
const PART_BYTES: usize = 4 << 20;

/// The requests for a piece run at once, and it takes several to hide their latency.
const REMOTE_PART_BYTES: usize = 16 << 20;

/// The parts that can hold wanted rows, as far as the first `limit` of them.
pub(crate) fn choose_parts(
    table: &Table,
    session: &dyn Session,
    columns: &[usize],
    filters: &[Expr],
    mut limit: usize,
) -> Result<(Vec<Part>, Pruning)> {
    let mut pruning = Pruning { filters: filters.iter().map(Expr::to_string).collect(), ..Pruning::default() };
    let (mut parts, mut rows_before) = (Vec::new(), Some(0));
    for (position, file) in table.files().iter().enumerate() {
        if limit == 0 {
            break;
        }
        let bytes = if file.input_file.is_remote() { REMOTE_PART_BYTES } else { PART_BYTES };
        let mut ranges = file.attempt(|| file.source.split(columns, bytes))?;
        if !filters.is_empty() {
            let first_row = ranges.as_ref().map(|ranges| 0..ranges.len().min(1));
            match (key_filters::for_file(table, position, first_row, filters)?, &mut ranges, file.source.footer()) {
                (None, ranges, _) => *ranges = Some(Vec::new()),
                (Some(left), Some(whole), Some(footer)) => {
                    let kept = file.attempt(|| Ok(surviving_rows(footer, &table.schema(), &left, session)))?;
                    kept.inspect(|kept| *whole = overlaps(whole, kept));
                }
                _ => {}
            }
            pruning.count(ranges.as_deref(), file.source.rows(), file.source.footer());
        }
        let part = |rows: Option<Range<usize>>| Part {
            file: position,
            first_row: rows_before.map(|before| before + rows.as_ref().map_or(0, |rows| rows.start)),
            rows,
        };
        parts.extend(ranges.is_none().then(|| part(None)));
        for range in ranges.into_iter().flatten() {
            let wanted = range.len().min(limit);
            parts.extend((wanted > 0).then(|| part(Some(range.start..range.start + wanted))));
            limit -= wanted;
        }
        rows_before = rows_before.zip(file.source.rows()).map(|(before, rows)| before + rows);
    }
    Ok((parts, pruning))
}

impl Pruned {
    fn add(&mut self, total: usize, kept: usize) {
        (self.total, self.pruned) = (self.total + total, self.pruned + total - kept);
    }
}

impl Pruning {
    /// Counts a file of which `kept` is left, or all.
    fn count(&mut self, kept: Option<&[Range<usize>]>, rows: Option<usize>, footer: Option<Footer>) {
        self.files.add(1, kept.is_none_or(|kept| !kept.is_empty()).into());
        let Some((kept, rows)) = kept.zip(rows) else { return };
        self.rows.add(rows, kept.iter().map(Range::len).sum());
        let mut start = 0;
        for group in footer.iter().flat_map(|footer| footer.metadata.row_groups()) {
            let (end, next) = (start + group.num_rows() as usize, kept.partition_point(|kept| kept.end <= start));
            self.row_groups.add(1, kept.get(next).is_some_and(|kept| kept.start < end).into());
            start = end;
        }
    }
}

/// The intersections of two ascending lists of ranges.
fn overlaps(ranges: &[Range<usize>], kept: &[Range<usize>]) -> Vec<Range<usize>> {
    let within = |range: &Range<usize>| {
        let (start, end) = (range.start, range.end);
        let reaching = kept[kept.partition_point(|kept| kept.end <= start)..].iter();
        reaching.take_while(move |kept| kept.start < end).map(move |kept| kept.start.max(start)..kept.end.min(end))
    };
    ranges.iter().flat_map(within).collect()
}
