//! The options for reading, and what the start of a file tells of its delimiter and its header.

use std::collections::HashSet;
use std::path::Path;

use super::kinds::{Evidence, is_text};
use super::records::{Cell, Records, Syntax, count_lines};
use super::sign;
use crate::Result;
use crate::io::Format;
use crate::io::formats::text::blocks::{BYTE_ORDER_MARK, Cutter, at_line, last_line_end, not_utf8};
use crate::io::producers::Declared;
use crate::io::storage::compression::TextFile;
use crate::io::storage::staging::is_part;
use crate::options::Options;

const SAMPLE_BYTES: usize = 1 << 20;
const SAMPLE_RECORDS: usize = 200;

words! {
    /// What becomes of a line that has nothing but delimiters.
    pub(super) enum EmptyRows {
        Error = "error",
        Skip = "skip",
        Keep = "keep",
    }
}

words! {
    /// The files in which `'` before a formula is taken for the writer's.
    enum Escaped {
        None = "false",
        All = "true",
        Parts = "parts",
    }
}

#[derive(Debug)]
pub(super) struct Settings {
    /// That of a file whose name does not tell.
    format: Format,
    delimiter: Option<u8>,
    quote: u8,
    escape: Option<u8>,
    comment: Option<u8>,
    has_header: Option<bool>,
    skip: Option<usize>,
    pub empty_rows: EmptyRows,
    pub truncated_rows: bool,
    pub null_value: Option<String>,
    pub decimal: Option<u8>,
    pub date_format: Option<String>,
    escaped: Escaped,
}

impl Settings {
    pub(super) fn read(format: Format, is_declared: bool, options: &mut Options) -> Result<Self> {
        let settings = Self {
            format,
            delimiter: sign(options, "delimiter")?,
            quote: sign(options, "quote")?.unwrap_or(b'"'),
            escape: sign(options, "escape")?,
            comment: sign(options, "comment")?,
            has_header: options.value("has_header")?,
            skip: options.value("skip")?,
            // INSERT can write such a row.
            empty_rows: options.value("empty_rows")?.unwrap_or(if is_declared {
                EmptyRows::Keep
            } else {
                EmptyRows::Error
            }),
            truncated_rows: options.flag("truncated_rows")?,
            null_value: options.text("null_value").filter(|text| !text.is_empty()),
            decimal: sign(options, "decimal")?,
            date_format: options.text("date_format"),
            escaped: options.value("escape_formulas")?.unwrap_or_default(),
        };
        ensure!(matches!(settings.decimal, None | Some(b'.' | b',')), Value, "expected decimal=\".\" or decimal=\",\"");
        ensure!(settings.delimiter != Some(settings.quote), Value, "the delimiter and the quote must differ");
        Ok(Self { escape: settings.escape.filter(|&escape| escape != settings.quote), ..settings })
    }

    fn syntax(&self, delimiter: u8) -> Syntax {
        Syntax { delimiter, quote: self.quote, escape: self.escape, comment: self.comment, skips_spaces: false }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Dialect {
    pub syntax: Syntax,
    pub names: Vec<String>,
    /// The header, if a declaration has replaced its names by position.
    pub replaced: Option<Vec<String>>,
    pub has_escaped_formulas: bool,
    /// The first byte after the header, and the lines before it.
    pub data_start: (u64, usize),
    pub is_header_quoted: bool,
    pub has_crlf: bool,
}

/// A record of the sample that is not blank.
struct Row<'a> {
    cells: Vec<Cell<'a>>,
    start: usize,
    end: usize,
}

impl Row<'_> {
    /// The cells up to the last that holds something.
    fn filled(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_blank()).map_or(0, |last| last + 1)
    }

    fn is_all_text(&self) -> bool {
        self.cells.iter().all(|cell| cell.is_blank() || is_text(cell.text))
    }
}

/// How the sample reads with one delimiter.
struct Reading<'a> {
    syntax: Syntax,
    rows: Vec<Row<'a>>,
    /// The rows above the header.
    titles: usize,
    /// Whether the row after those could as well be data.
    is_doubtful: bool,
}

impl<'a> Reading<'a> {
    fn new(sample: &'a [u8], syntax: Syntax, may_have_titles: bool) -> Self {
        let (mut records, mut cells, mut rows) = (Records::new(sample, syntax), Vec::new(), Vec::new());
        while rows.len() < SAMPLE_RECORDS
            && let Ok(Some(start)) = records.next(&mut cells)
        {
            if cells.iter().any(|cell| !cell.is_blank() || cell.is_quoted) {
                rows.push(Row { cells: cells.clone(), start, end: records.at });
            }
        }
        let mut reading = Self { syntax, rows, titles: 0, is_doubtful: false };
        if may_have_titles {
            reading.find_titles();
        }
        reading
    }

    fn usual_length(&self) -> usize {
        let share = |row: &&Row| self.rows.iter().filter(|other| other.cells.len() == row.cells.len()).count();
        self.rows.iter().max_by_key(share).map_or(0, |row| row.cells.len())
    }

    /// A title is shorter than the rows, or a spreadsheet has padded it with empty cells.
    fn find_titles(&mut self) {
        let length = self.usual_length();
        let width = self.rows.iter().filter(|row| row.cells.len() == length).map(Row::filled).max().unwrap_or(0);
        let is_title = |row: &&Row| {
            let values = row.cells.iter().filter(|cell| !cell.is_blank()).count();
            row.filled() < width && (row.cells.len() != length || 2 * values <= width)
                || row.cells.len() > length && values < 2
        };
        let titles = self.rows.iter().take_while(is_title).count();
        // One that fills most of its cells looks like a header whose last name is empty.
        let short = titles + self.rows[titles..].iter().take_while(|row| row.filled() < width).count();
        let padded = self.rows[..titles].last().filter(|title| title.cells.len() == length);
        (self.titles, self.is_doubtful) = match self.names_types(titles) {
            None | Some(false) if short > titles && self.names_types(short) == Some(true) => (short, true),
            Some(is_sure) if titles > 0 => (titles, !is_sure || padded.is_some_and(|row| row.filled() + 1 == width)),
            // The names beneath may be years.
            None if padded.is_some() && titles < self.rows.len() => (titles, true),
            _ => (0, false),
        };
    }

    /// Whether a row has text above a column of another type. `None` if it is not all text.
    fn names_types(&self, row: usize) -> Option<bool> {
        let (header, data) = self.rows[row..].split_first().filter(|found| found.0.is_all_text())?;
        let is_typed = |column: usize| {
            let mut evidence = Evidence::default();
            data.iter().filter_map(|row| row.cells.get(column)).for_each(|cell| evidence.add(*cell, None));
            evidence.is_typed() && is_text(header.cells[column].text)
        };
        Some((0..header.filled()).any(is_typed))
    }

    /// Whether the header has several columns, and nearly all rows agree with it.
    fn is_table(&self) -> bool {
        let Some((header, data)) = self.rows[self.titles..].split_first() else { return false };
        let fits = |row: &&Row| row.cells.len() >= header.filled() && row.filled() <= header.cells.len();
        header.cells.len() > 1 && 5 * data.iter().filter(fits).count() >= 4 * data.len()
    }

    /// `|` turns up in plain text, which does not have to quote it.
    fn choose(sample: &'a [u8], settings: &Settings, given: Option<u8>, usual: u8) -> Result<Self> {
        let may_have_titles = settings.skip.is_none() && settings.has_header != Some(false);
        let others = b",\t;|".iter().copied().filter(|&other| given.is_none() && other != usual);
        let delimiters = [given.unwrap_or(usual)].into_iter().chain(others);
        let mut readings: Vec<_> =
            delimiters.map(|sign| Self::new(sample, settings.syntax(sign), may_have_titles)).collect();
        readings.retain(|reading| !(given.is_none() && reading.syntax.delimiter == b'|' && reading.is_doubtful));
        let rank = |reading: &Self| match reading.is_table() {
            true => (0, reading.titles, reading.syntax.delimiter == b'|'),
            false => (1 + usize::from(reading.rows.first().is_none_or(|row| row.cells.len() < 2)), 0, false),
        };
        readings.sort_by_key(rank);
        if let [best, rival, ..] = &readings[..]
            && best.is_table()
            && rank(best) == rank(rival)
            && !(best.syntax.delimiter == b'\t' && usual == b'\t')
        {
            let [one, other] = [best, rival].map(|reading| char::from(reading.syntax.delimiter));
            bail!(Format, "both {one:?} and {other:?} could be the delimiter; give the option delimiter");
        }
        Ok(readings.swap_remove(0))
    }
}

impl Dialect {
    pub(super) fn find(file: &TextFile, path: &Path, settings: &Settings, declared: Option<&Declared>) -> Result<Self> {
        let cut = |text: &[u8]| last_line_end(text).filter(|_| text.len() >= SAMPLE_BYTES);
        let first = Cutter::open(file, 0..SAMPLE_BYTES as u64, SAMPLE_BYTES)?.next(cut).map_err(at_line(1))?;
        let whole = first.map(|block| block.1).unwrap_or_default();
        if let Err(fault) = str::from_utf8(&whole) {
            return Err(at_line(count_lines(&whole[..fault.valid_up_to()]) + 1)(not_utf8()));
        }
        // UTF-16 without its mark passes for UTF-8.
        if whole.iter().take(2).any(|&byte| byte == 0) {
            return Err(not_utf8());
        }
        let mut sample = whole.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&whole);
        for _ in 0..settings.skip.unwrap_or(0).min(SAMPLE_BYTES) {
            sample = after_line(sample);
        }
        ensure!(
            !sample.is_empty() || whole.len() < SAMPLE_BYTES / 2,
            Limit,
            "skip must stay within the first megabyte"
        );
        // Excel names the delimiter on a line of its own.
        let mut given = settings.delimiter;
        if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', named, b'\r' | b'\n', ..] = *sample {
            (given, sample) = (given.or(Some(named)), after_line(sample));
        }
        let usual = if Format::from_path(path).unwrap_or(settings.format) == Format::Tsv { b'\t' } else { b',' };
        let offset = whole.len() - sample.len();
        let Reading { mut syntax, rows, titles, is_doubtful } = Reading::choose(sample, settings, given, usual)?;
        let line_at = |at: usize| count_lines(&whole[..offset + at]);
        let has_crlf = memchr::memmem::find(&whole, b"\r\n").is_some();
        let has_escaped_formulas =
            settings.escaped == Escaped::All || settings.escaped == Escaped::Parts && is_part(path);
        let Some(first) = rows.get(titles) else {
            Records::new(sample.trim_ascii_start(), syntax).next(&mut Vec::new()).map_err(at_line(1))?;
            let data_start = (whole.len() as u64, count_lines(&whole));
            return Ok(Self {
                syntax,
                names: Vec::new(),
                replaced: None,
                has_escaped_formulas,
                data_start,
                is_header_quoted: false,
                has_crlf,
            });
        };
        let skipped = line_at(first.start);
        ensure!(
            !is_doubtful,
            Format,
            "line {} could be the header beneath a title, or the first row; give the option skip={skipped} for a title, \
             and otherwise skip=0 or the number of lines above the header",
            skipped + 1
        );
        if settings.has_header.is_none() && lacks_names(first) {
            let advice = "give the option has_header=false, or has_header=true if these are names";
            return Err(at_line(skipped + 1)(error!(
                Format,
                "expected the names of the columns, but found values; {advice}"
            )));
        }
        let has_header = settings.has_header != Some(false);
        let is_spaced = |cell: &Cell| !cell.is_quoted && cell.text.starts_with(b" ");
        syntax.skips_spaces = has_header && first.cells.len() > 1 && first.cells[1..].iter().all(is_spaced);
        let mut cells = Vec::new();
        Records::new(&sample[first.start..], syntax).next(&mut cells).map_err(at_line(skipped + 1))?;
        // A delimiter may end each line.
        let width = rows[titles..].iter().map(Row::filled).max().unwrap_or(0).clamp(1, cells.len());
        let width = if has_header { width } else { cells.len() };
        let name = |(place, cell): (usize, &Cell)| {
            let text = Some(syntax.unquoted(*cell)).filter(|_| has_header && !cell.is_blank());
            let text = text.map(|text| if cell.is_quoted { text } else { text.trim().into() });
            let text =
                text.map(|text| if has_escaped_formulas { super::decode::unescaped(&text).into() } else { text });
            text.unwrap_or_else(|| format!("column_{}", place + 1))
        };
        let header: Vec<_> = cells[..width].iter().enumerate().map(name).collect();
        let names = as_declared(header.clone(), declared).map_err(at_line(skipped + 1))?;
        let replaced = (names != header).then(|| header.iter().map(|name| name.to_lowercase()).collect());
        let start = if has_header { first.end } else { 0 };
        let data_start = ((offset + start) as u64, line_at(start));
        Ok(Self {
            syntax,
            names,
            replaced,
            has_escaped_formulas,
            data_start,
            is_header_quoted: cells.iter().all(|cell| cell.is_quoted),
            has_crlf,
        })
    }
}

fn after_line(text: &[u8]) -> &[u8] {
    let rest = &text[memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len())..];
    rest.strip_prefix(b"\r\n").unwrap_or(rest.get(1..).unwrap_or_default())
}

/// pandas names columns 0, 1, 2 and so on.
fn lacks_names(row: &Row) -> bool {
    let values = || row.cells.iter().filter(|cell| !cell.is_blank());
    let is_numbered = values().enumerate().all(|(nth, cell)| cell.text == nth.to_string().as_bytes());
    !is_numbered && values().all(|cell| !cell.is_quoted && !is_text(cell.text))
}

/// A declaration whose names the header does not have names the columns by position.
fn as_declared(names: Vec<String>, declared: Option<&Declared>) -> Result<Vec<String>> {
    if let Some(declared) = declared {
        let fields = declared.fields()?;
        let wanted: Vec<_> =
            fields.iter().map(|field| field.name().clone()).filter(|name| !declared.keys.contains(name)).collect();
        let place = |name: &String| names.iter().position(|found| found.eq_ignore_ascii_case(name));
        let is_in_place = |(nth, name): (usize, &String)| place(name).is_none_or(|found| found == nth);
        if wanted.iter().any(|name| place(name).is_none())
            && wanted.len() == names.len()
            && wanted.iter().enumerate().all(is_in_place)
        {
            return Ok(wanted);
        }
    }
    let mut seen = HashSet::new();
    match names.iter().find(|name| !seen.insert(*name)) {
        Some(name) => {
            bail!(Format, "two columns are named {name:?}; rename one, or give the options has_header=false, skip=1")
        }
        None => Ok(names),
    }
}
