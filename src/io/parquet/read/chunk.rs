//! One leaf of one row group: where its pages lie, which rows they hold, and its dictionary.

use std::ops::Range;
use std::sync::OnceLock;

use bytes::Bytes;
use parquet::basic::Compression;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::offset_index::PageLocation;

use super::input::Input;
use super::memory::Cached;
use super::page::Page;
use crate::Result;
use crate::io::parquet::faults::{damaged, require};
use crate::io::parquet::header::{Header, Kind};

/// What a page may claim even where the footer gives its chunk less, as some writers miscount.
const HARMLESS_BYTES: usize = 16 << 20;

/// Snappy cannot shrink data further than this.
const MAX_SNAPPY_RATIO: usize = 32;

/// What has been learned about a chunk, shared by all its readers.
#[derive(Default)]
pub(super) struct Knowledge {
    directory: OnceLock<Directory>,
    pub(super) dictionary: Cached<Bytes>,
}

pub(super) struct Directory {
    /// The data pages, each with its header.
    pub(super) pages: Vec<(Range<u64>, Cached<Page>)>,
    /// The first row of each page and then the number of rows, if all pages are known to hold whole rows.
    pub(super) first_rows: Option<Vec<usize>>,
    /// Empty if there is no dictionary.
    pub(super) dictionary: Range<u64>,
}

#[derive(Clone, Copy)]
pub(super) struct Chunk<'a> {
    pub(super) input: &'a Input,
    pub(super) metadata: &'a ColumnChunkMetaData,
    pub(super) offset_index: Option<&'a [PageLocation]>,
    pub(super) rows: usize,
    /// The elements of each row, if that is fixed.
    pub(super) row_size: Option<usize>,
    pub(super) knowledge: &'a Knowledge,
}

impl<'a> Chunk<'a> {
    pub(super) fn directory(&self) -> Result<&'a Directory> {
        if let Some(known) = self.knowledge.directory.get() {
            return Ok(known);
        }
        let found = match self.offset_index {
            Some(index) if !index.is_empty() => self.follow_index(index)?,
            _ => self.follow_headers()?,
        };
        Ok(self.knowledge.directory.get_or_init(|| found))
    }

    pub(super) fn extent(&self) -> Range<u64> {
        // Some writers give a missing dictionary the position 0.
        let dictionary = self.metadata.dictionary_page_offset().filter(|&position| position > 0);
        let start = dictionary.unwrap_or(self.metadata.data_page_offset()) as u64;
        start..start + self.metadata.compressed_size() as u64
    }

    fn follow_index(&self, index: &[PageLocation]) -> Result<Directory> {
        let place = |page: &PageLocation| {
            page.offset as u64..(page.offset as u64).saturating_add(page.compressed_page_size as u64)
        };
        let pages: Vec<_> = index.iter().map(|page| (place(page), Cached::default())).collect();
        let first_rows: Vec<_> = index.iter().map(|page| page.first_row_index as usize).chain([self.rows]).collect();
        let extent = self.extent();
        let edges = pages.iter().flat_map(|(place, _)| [place.start, place.end]);
        let in_order = [extent.start].into_iter().chain(edges).chain([extent.end]).is_sorted();
        require(in_order && first_rows[0] == 0 && first_rows.is_sorted(), "the page index is out of order")?;
        Ok(Directory { dictionary: extent.start..pages[0].0.start, pages, first_rows: Some(first_rows) })
    }

    fn follow_headers(&self) -> Result<Directory> {
        let (mut rest, declared) = (self.extent(), self.metadata.num_values() as usize);
        // A null row takes one entry instead of its size, so this total shows that there is none.
        let row_size = self.row_size.filter(|&size| size.checked_mul(self.rows) == Some(declared));
        let mut directory = Directory { pages: Vec::new(), first_rows: Some(vec![0]), dictionary: 0..0 };
        let (mut entries, mut rows) = (0, 0);
        while entries < declared {
            let (header, place) = self.next_page(&mut rest)?;
            let page_rows = match header.kind {
                Kind::V1 { .. } => {
                    row_size.filter(|&size| header.entries.is_multiple_of(size)).map(|size| header.entries / size)
                }
                Kind::V2 { rows, .. } => Some(rows),
                Kind::Dictionary => {
                    require(directory.dictionary.is_empty(), "a column has two dictionaries")?;
                    directory.dictionary = place;
                    continue;
                }
                Kind::Index => continue,
            };
            entries += header.entries;
            rows += page_rows.unwrap_or(0);
            directory.pages.push((place, Cached::default()));
            directory.first_rows.take_if(|_| page_rows.is_none());
            directory.first_rows.iter_mut().for_each(|first_rows| first_rows.push(rows));
        }
        require(entries == declared, "the pages hold more values than the footer declares")?;
        // Old writers let rows cross V2 pages and miscounted them. The levels still tell.
        directory.first_rows.take_if(|_| rows != self.rows);
        Ok(directory)
    }

    /// Whether finding the pages would take a request for each, because a remote file has no page index.
    pub(super) fn has_distant_headers(&self) -> bool {
        let has_index = self.offset_index.is_some_and(|index| !index.is_empty());
        self.input.file.is_remote() && !has_index && self.knowledge.directory.get().is_none()
    }

    /// Empty, or some other page, if there is no dictionary.
    pub(super) fn dictionary_place(&self) -> Result<Range<u64>> {
        if self.has_distant_headers() {
            return Ok(self.next_page(&mut self.extent())?.1);
        }
        Ok(self.directory()?.dictionary.clone())
    }

    /// Takes one page off the start of `rest`.
    pub(super) fn next_page(&self, rest: &mut Range<u64>) -> Result<(Header, Range<u64>)> {
        let (header, _) = self.read_header(rest.clone(), 128)?;
        let place = rest.start..rest.start + (header.len + header.stored_bytes) as u64;
        rest.start = place.end;
        Ok((header, place))
    }

    /// The header that starts `place`, and the bytes that were read for it: `wanted`, or more if it needs them.
    pub(super) fn read_header(&self, place: Range<u64>, mut wanted: usize) -> Result<(Header, Bytes)> {
        let room = (place.end - place.start) as usize;
        loop {
            let bytes = self.input.bytes(place.start, wanted.min(room))?;
            if let Some(header) = Header::parse(&bytes) {
                self.check_claims(&header, room)?;
                return Ok((header, bytes));
            }
            if wanted >= room.min(HARMLESS_BYTES) {
                return Err(damaged("a page header cannot be read"));
            }
            wanted *= 16;
        }
    }

    pub(super) fn check_claims(&self, header: &Header, room: usize) -> Result<()> {
        let most_bytes = match self.metadata.compression() {
            Compression::SNAPPY => header.stored_bytes * MAX_SNAPPY_RATIO,
            _ => (self.metadata.uncompressed_size() as usize).max(HARMLESS_BYTES),
        };
        let most_entries = match header.kind {
            Kind::Dictionary => header.plain_bytes * 8,
            _ => self.metadata.num_values() as usize,
        };
        let fits = header.len + header.stored_bytes <= room
            && header.level_bytes() <= header.stored_bytes.min(header.plain_bytes)
            && header.plain_bytes <= most_bytes
            && header.entries <= most_entries;
        require(fits, "a page claims more than its column holds")
    }
}
