//! One pass over a file, on all cores, that checks each record and gathers what its values say of their types.

use std::num::NonZero;
use std::ops::Range;
use std::sync::Mutex;

use super::dialect::{Dialect, EmptyRows, Settings};
use super::kinds::Evidence;
use super::records::{Cell, Records, count_lines};
use crate::io::formats::text::blocks::{Block, Cutter, at_line, not_utf8};
use crate::io::producers::Declared;
use crate::io::storage::compression::TextFile;
use crate::io::storage::input_file::InputFile;
use crate::io::storage::unfinished::lock;
use crate::{Error, Result};

/// Arrow's reader keeps a copy of a block and an offset for each cell, and all that should stay in cache.
const BLOCK_BYTES: usize = 256 << 10;

/// More would wait for the one that reads.
const MOST_THREADS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// Arrow's reader takes it as it stands.
    Row,
    /// It is one once [`Dialect::tidy`] has been through its cells.
    UntidyRow,
    /// Nothing but delimiters, which may or may not be a row of nulls.
    Delimiters,
    Nothing,
}

impl Dialect {
    #[inline]
    pub(super) fn role(&self, cells: &[Cell], settings: &Settings) -> Result<Role> {
        let width = self.names.len();
        let is_usual = cells.len() == width && !cells[0].text.is_empty() && settings.null_value.is_none();
        if is_usual && !self.syntax.skips_spaces && !cells[0].text[0].is_ascii_whitespace() {
            return Ok(Role::Row);
        }
        let is_empty = |cell: &Cell| cell.is_blank() && !cell.is_quoted;
        if cells.iter().all(is_empty) {
            return Ok(match settings.empty_rows {
                _ if cells.len() != width => Role::Nothing,
                EmptyRows::Skip => Role::Nothing,
                EmptyRows::Error if width > 1 => Role::Delimiters,
                _ => Role::UntidyRow,
            });
        }
        ensure!(
            cells.len() >= width || settings.truncated_rows,
            Format,
            "expected {width} cells, but found {}; the option truncated_rows fills a short row with nulls",
            cells.len()
        );
        let has_surplus = !cells.iter().skip(width).all(is_empty);
        ensure!(
            !has_surplus,
            Format,
            "expected {width} cells, but found {}; is a delimiter not in quotes, or does a title need the option skip?",
            cells.len()
        );
        let is_tidy = cells.len() == width && settings.null_value.is_none() && !self.syntax.skips_spaces;
        Ok(if is_tidy { Role::Row } else { Role::UntidyRow })
    }

    /// Gives a row a cell for each column, and empties those that spell null.
    pub(super) fn tidy(&self, cells: &mut Vec<Cell>, settings: &Settings) {
        const NULL: Cell = Cell { text: &[], is_quoted: false };
        cells.resize(self.names.len(), NULL);
        let is_null = |cell: &&mut Cell| {
            !cell.is_quoted && settings.null_value.as_ref().is_some_and(|null| null.as_bytes() == cell.text)
        };
        cells.iter_mut().filter(is_null).for_each(|cell| *cell = NULL);
    }
}

/// What one block holds. Lines count from its start.
#[derive(Default)]
struct Findings {
    bytes: Range<u64>,
    lines: usize,
    rows: usize,
    is_untidy: bool,
    has_empty_quotes: bool,
    /// The first line of nothing but delimiters, and whether a row follows it in the block.
    delimiters: Option<(usize, bool)>,
    fault: Option<(usize, Error)>,
}

pub(super) struct Survey {
    pub text: TextFile,
    pub dialect: Dialect,
    pub evidence: Vec<Evidence>,
    pub blocks: Vec<Block>,
    /// The starts of the blocks that have more than rows for Arrow's reader to take.
    pub untidy: Vec<u64>,
    /// The starts of the blocks in which `""` is empty text.
    pub with_empty_text: Vec<u64>,
}

impl Survey {
    pub(super) fn of(input_file: &InputFile, settings: &Settings, declared: Option<&Declared>) -> Result<Self> {
        let text = TextFile::open(input_file)?;
        let dialect = Dialect::find(&text, input_file.path(), settings, declared)?;
        let cutter = Mutex::new((Some(Cutter::open(&text, dialect.data_start.0..u64::MAX, BLOCK_BYTES)?), 0));
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let threads = cores.min(MOST_THREADS).min(1 + input_file.len() as usize / BLOCK_BYTES);
        let work = || work(&cutter, &dialect, settings);
        let ((mut found, mut evidence), others) = std::thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
            let join = |thread: std::thread::ScopedJoinHandle<_>| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            (work(), others.into_iter().map(join).collect::<Vec<_>>())
        });
        for (findings, seen) in others {
            found.extend(findings);
            evidence.iter_mut().zip(&seen).for_each(|(evidence, seen)| evidence.merge(seen));
        }
        found.sort_by_key(|found| found.0);
        // Some tools quote every cell, and then a quote says nothing.
        let quotes_count = evidence.iter().any(Evidence::has_unquoted) || !dialect.is_header_quoted;
        evidence.iter_mut().filter(|_| quotes_count).for_each(|column| column.heed_quotes(settings.decimal.is_some()));
        let survey =
            Self { text, dialect, evidence, blocks: Vec::new(), untidy: Vec::new(), with_empty_text: Vec::new() };
        survey.with_blocks(found.into_iter().map(|found| found.1), quotes_count)
    }

    fn with_blocks(mut self, found: impl Iterator<Item = Findings>, quotes_count: bool) -> Result<Self> {
        let (mut lines_before, mut rows, mut delimiters) = (self.dialect.data_start.1, 0, None);
        let doubt = |line: usize| {
            let advice = "give the option empty_rows=skip, or empty_rows=keep for a row of nulls";
            at_line(line)(error!(Format, "the line has nothing but delimiters; {advice}"))
        };
        for block in found {
            if let Some((line, error)) = block.fault {
                return Err(at_line(lines_before + line)(error));
            }
            let is_followed = block.delimiters.is_some_and(|found| found.1) || delimiters.is_some() && block.rows > 0;
            delimiters = delimiters.or(block.delimiters.map(|found| lines_before + found.0));
            if let Some(line) = delimiters.filter(|_| is_followed) {
                return Err(doubt(line));
            }
            self.untidy.extend(block.is_untidy.then_some(block.bytes.start));
            self.with_empty_text.extend((block.has_empty_quotes && quotes_count).then_some(block.bytes.start));
            self.blocks.extend((block.rows > 0).then_some(Block {
                bytes: block.bytes,
                lines_before,
                rows: rows..rows + block.rows,
            }));
            (lines_before, rows) = (lines_before + block.lines, rows + block.rows);
        }
        // Spreadsheets end their lines with CRLF, and save the unused rows beneath a table.
        delimiters.filter(|_| !self.dialect.has_crlf).map_or(Ok(self), |line| Err(doubt(line)))
    }
}

/// Takes blocks until there are none, or one of the threads has met a fault. It gives each with its number.
fn work(
    cutter: &Mutex<(Option<Cutter>, usize)>,
    dialect: &Dialect,
    settings: &Settings,
) -> (Vec<(usize, Findings)>, Vec<Evidence>) {
    let (mut found, mut evidence) = (Vec::new(), vec![Evidence::default(); dialect.names.len()]);
    loop {
        let (block, number) = {
            let (cutter, count) = &mut *lock(cutter);
            *count += 1;
            let block =
                cutter.as_mut().and_then(|cutter| cutter.next(|text| dialect.syntax.last_record_end(text)).transpose());
            cutter.take_if(|_| !matches!(block, Some(Ok(_))));
            (block, *count)
        };
        let mut findings = Findings::default();
        match block {
            None => return (found, evidence),
            Some(Err(error)) => findings.fault = Some((1, error)),
            Some(Ok((bytes, text))) => {
                (findings.bytes, findings.lines) = (bytes, count_lines(&text));
                if let Err((at, error)) = examine(&text, dialect, settings, &mut evidence, &mut findings) {
                    findings.fault = Some((count_lines(&text[..at]) + 1, error));
                    lock(cutter).0 = None;
                }
            }
        }
        found.push((number, findings));
    }
}

/// An error comes with the byte at which its line starts or that is at fault.
fn examine(
    text: &[u8],
    dialect: &Dialect,
    settings: &Settings,
    evidence: &mut [Evidence],
    findings: &mut Findings,
) -> Result<(), (usize, Error)> {
    simdutf8::compat::from_utf8(text).map_err(|fault| (fault.valid_up_to(), not_utf8()))?;
    let (mut records, mut cells) = (Records::new(text, dialect.syntax), Vec::new());
    let date_format = settings.date_format.as_deref();
    while let Some(start) = records.next(&mut cells).map_err(|error| (records.at, error))? {
        let role = if cells.is_empty() {
            Role::Nothing
        } else {
            dialect.role(&cells, settings).map_err(|error| (start, error))?
        };
        findings.is_untidy |= role != Role::Row;
        match role {
            Role::Row => {}
            Role::UntidyRow => dialect.tidy(&mut cells, settings),
            Role::Delimiters => {
                findings.delimiters.get_or_insert_with(|| (count_lines(&text[..start]) + 1, false));
                continue;
            }
            Role::Nothing => continue,
        }
        findings.rows += 1;
        findings.delimiters.iter_mut().for_each(|found| found.1 = true);
        for (cell, evidence) in cells.iter().zip(&mut *evidence) {
            findings.has_empty_quotes |= cell.is_quoted && cell.text.is_empty();
            evidence.add(*cell, date_format);
        }
    }
    Ok(())
}
