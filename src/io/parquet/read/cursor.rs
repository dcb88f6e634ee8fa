//! Moves forward through the pages of one chunk, handing rows to an assembler.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::assemble::Assembler;
use super::chunk::Chunk;
use super::page::{Page, Values, dictionary};
use crate::Result;
use crate::io::parquet::faults::{damaged, require};
use crate::io::parquet::header::Kind;
use crate::io::parquet::hybrid::Run;
use crate::io::parquet::leaf::Leaf;

/// Pages that hold more are loaded again for each take, so that they do not push many small ones from memory.
const KEPT_PAGE_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Access {
    /// Most rows of each page are wanted.
    #[default]
    Dense,
    /// Few rows are wanted: plain values are fetched by the row, and pages are remembered for the next call.
    Scattered,
    /// Pages are found as they come, so that a remote chunk is fetched once, from its start on.
    Streamed,
}

/// Rows count from the start of the row group.
#[derive(Default)]
pub(super) struct Cursor {
    access: Access,
    page: Option<Arc<Page>>,
    next_page: usize,
    /// The bytes and the entries of the pages that have been streamed.
    streamed: (u64, usize),
    /// The rows that begin in `page`.
    rows: Range<usize>,
    run: Run,
    dictionary: Option<Arc<Bytes>>,
}

impl Cursor {
    pub(super) fn new(access: Access) -> Self {
        Self { access, ..Self::default() }
    }

    fn first_rows<'a>(&self, chunk: &Chunk<'a>) -> Result<Option<&'a [usize]>> {
        Ok(if self.access == Access::Streamed { None } else { chunk.directory()?.first_rows.as_deref() })
    }

    fn has_next_page(&self, chunk: &Chunk) -> Result<bool> {
        Ok(match self.access {
            Access::Streamed => self.streamed.1 < chunk.metadata.num_values() as usize,
            _ => self.next_page < chunk.directory()?.pages.len(),
        })
    }

    fn stream_page(&mut self, chunk: &Chunk, leaf: &Leaf) -> Result<Arc<Page>> {
        require(self.has_next_page(chunk)?, "a column ends before its last row")?;
        let extent = chunk.extent();
        let mut rest = extent.start + self.streamed.0..extent.end;
        loop {
            let (header, place) = chunk.next_page(&mut rest)?;
            if !matches!(header.kind, Kind::Dictionary | Kind::Index) {
                self.streamed = (rest.start - extent.start, self.streamed.1 + header.entries);
                let fits = self.streamed.1 <= chunk.metadata.num_values() as usize;
                require(fits, "the pages hold more values than the footer declares")?;
                return Page::load(chunk, leaf, place, false).map(Arc::new);
            }
        }
    }

    fn look_up_page(&self, chunk: &Chunk, leaf: &Leaf, index: usize) -> Result<Arc<Page>> {
        let pages = &chunk.directory()?.pages;
        let (place, cached) = pages.get(index).ok_or_else(|| damaged("a column ends before its last row"))?;
        let scattered = self.access == Access::Scattered;
        cached.get_or_load(|| {
            let page = Page::load(chunk, leaf, place.clone(), scattered)?;
            let kept = Some(page.memory()).filter(|&bytes| scattered && bytes <= KEPT_PAGE_BYTES);
            Ok((page, kept))
        })
    }

    fn load(&mut self, chunk: &Chunk, leaf: &Leaf, index: usize) -> Result<Arc<Page>> {
        // Freed first, so that the next page gets the block that is still in the processor's cache.
        self.page = None;
        let page = match self.access {
            Access::Streamed => self.stream_page(chunk, leaf)?,
            _ => self.look_up_page(chunk, leaf, index)?,
        };
        let first_rows = self.first_rows(chunk)?;
        let first = first_rows.map_or(self.rows.end, |first_rows| first_rows[index]);
        self.rows = first..first + page.levels.rows();
        self.next_page = index + 1;
        let starts_a_row = page.levels.row_start(0) == 0;
        let agrees = match first_rows {
            Some(first_rows) => starts_a_row && self.rows.end == first_rows[index + 1],
            None => (starts_a_row || first > 0) && (self.has_next_page(chunk)? || self.rows.end == chunk.rows),
        };
        require(agrees && self.rows.end <= chunk.rows, "a page does not hold the rows that the file declares")?;
        if let Values::Runs { first, .. } = page.values {
            self.run = first;
        }
        Ok(self.page.insert(page).clone())
    }

    /// The page in which `row` begins.
    fn seek(&mut self, chunk: &Chunk, leaf: &Leaf, row: usize) -> Result<Arc<Page>> {
        loop {
            if let Some(page) = self.page.as_ref().filter(|_| row < self.rows.end) {
                return Ok(page.clone());
            }
            let index = match self.first_rows(chunk)? {
                Some(first_rows) => first_rows.partition_point(|&first| first <= row) - 1,
                None => self.next_page,
            };
            self.load(chunk, leaf, index)?;
        }
    }

    /// How many rows from `row` make a batch of about `bytes` that needs no second page, or `None` if pages are tiny.
    pub(super) fn batch_rows(&mut self, chunk: &Chunk, leaf: &Leaf, row: usize, bytes: usize) -> Result<Option<usize>> {
        let page = self.seek(chunk, leaf, row)?;
        let (levels, row, budget) = (&page.levels, row - self.rows.start, (bytes / leaf.width).max(1));
        // Equal parts leave no small batch at the end of the page.
        let share = |total: usize| total.div_ceil(((total + budget / 2) / budget).max(1));
        let (elements, rows) = match leaf.row_size().map(|size| size.min(bytes + bytes / 2)) {
            Some(size) => (size * levels.rows(), share(size * (levels.rows() - row)).div_ceil(size.max(1))),
            None => {
                let start = levels.row_start(row);
                (levels.entries, levels.rows_before(start + share(levels.entries - start)) - row)
            }
        };
        Ok((elements > budget / 16).then_some(rows.max(1)))
    }

    /// Adds `rows`, which must lie after those read before. Errors name the row if they can.
    pub(super) fn read(&mut self, chunk: &Chunk, leaf: &Leaf, rows: Range<usize>, out: &mut Assembler) -> Result<()> {
        let earlier = out.rows();
        let read = self.read_pages(chunk, leaf, rows.clone(), out);
        let read = read.and_then(|()| out.close_lists(0).map_err(|error| error.at_row(0)));
        // A fault of structure is marked with any row, and lies in the last one begun.
        read.map_err(|error| error.map_row(|_| rows.start + (out.rows() - earlier).saturating_sub(1)))
    }

    fn read_pages(&mut self, chunk: &Chunk, leaf: &Leaf, mut rows: Range<usize>, out: &mut Assembler) -> Result<()> {
        let rows_may_cross = self.first_rows(chunk)?.is_none();
        while !rows.is_empty() {
            let page = self.seek(chunk, leaf, rows.start)?;
            let end = rows.end.min(self.rows.end);
            let [from, to] = [rows.start, end].map(|row| page.levels.row_start(row - self.rows.start));
            self.push(chunk, leaf, &page, from..to, out)?;
            rows.start = end;
            // The last row of a page may go on in the following ones.
            while rows_may_cross && self.rows.end == end && self.has_next_page(chunk)? {
                let page = self.load(chunk, leaf, self.next_page)?;
                self.push(chunk, leaf, &page, 0..page.levels.row_start(0), out)?;
            }
        }
        Ok(())
    }

    fn push(
        &mut self,
        chunk: &Chunk,
        leaf: &Leaf,
        page: &Page,
        entries: Range<usize>,
        out: &mut Assembler,
    ) -> Result<()> {
        let values = page.levels.values_before(entries.start)..page.levels.values_before(entries.end);
        out.push(&page.levels, entries).map_err(|error| error.at_row(0))?;
        match &page.values {
            _ if values.is_empty() => Ok(()),
            Values::Plain { body, width } => out.values.push_plain(chunk.input, body, *width, values),
            Values::Runs { data, width, .. } => {
                let entries = match &self.dictionary {
                    Some(entries) => entries,
                    None => self.dictionary.insert(dictionary(chunk, leaf)?),
                };
                out.values.push_indexed(&mut self.run, (data, *width), entries, values)
            }
        }
    }
}
