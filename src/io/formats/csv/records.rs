//! Where records and their cells begin and end.
//!
//! Arrow's reader does not tell that, nor which cells were quoted, and it accepts a quote that is never closed.

use memchr::{memchr, memchr2, memchr2_iter, memrchr2};

use crate::Result;
use crate::io::formats::text::blocks::last_line_end;

#[derive(Clone, Copy, Debug)]
pub(super) struct Syntax {
    pub delimiter: u8,
    pub quote: u8,
    pub escape: Option<u8>,
    pub comment: Option<u8>,
    /// Whether spaces after a delimiter belong to it.
    pub skips_spaces: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Cell<'a> {
    /// Without the quotes around it, but with those inside still doubled or escaped.
    pub text: &'a [u8],
    pub is_quoted: bool,
}

impl Cell<'_> {
    pub(super) fn is_blank(&self) -> bool {
        self.text.trim_ascii().is_empty()
    }
}

impl Syntax {
    /// The end of the last whole record in `text`, which starts with one. Only quotes need to be looked at for that.
    pub(super) fn last_record_end(&self, text: &[u8]) -> Option<usize> {
        let (mut at, mut end) = (0, None);
        while let Some(quote) = memchr(self.quote, &text[at..]).map(|found| at + found) {
            end = memrchr2(b'\n', b'\r', &text[at..quote]).map(|found| at + found + 1).or(end);
            let before = text[..quote].iter().rev().find(|&&byte| !(self.skips_spaces && byte == b' '));
            let is_comment = self.comment == Some(text[end.unwrap_or(0)]);
            let opens = !is_comment && before.is_none_or(|byte| [self.delimiter, b'\n', b'\r'].contains(byte));
            match if opens { self.closing_quote(text, quote + 1) } else { Some(quote) } {
                Some(closing) => at = closing + 1,
                None => return end,
            }
        }
        last_line_end(&text[at..]).map(|found| at + found).or(end)
    }

    fn closing_quote(&self, text: &[u8], mut at: usize) -> Option<usize> {
        loop {
            at += memchr2(self.quote, self.escape.unwrap_or(self.quote), text.get(at..)?)?;
            if text[at] == self.quote && text.get(at + 1) != Some(&self.quote) {
                return Some(at);
            }
            at += 2;
        }
    }

    /// The text that a cell stands for.
    pub(super) fn unquoted(&self, cell: Cell) -> String {
        let (mut text, mut is_escaped) = (cell.text.to_vec(), false);
        text.retain(|&byte| {
            is_escaped = cell.is_quoted && !is_escaped && (byte == self.quote || Some(byte) == self.escape);
            !is_escaped
        });
        String::from_utf8_lossy(&text).into()
    }
}

pub(super) fn count_lines(text: &[u8]) -> usize {
    memchr2_iter(b'\n', b'\r', text).filter(|&at| !text[at..].starts_with(b"\r\n")).count()
}

pub(super) struct Records<'a> {
    text: &'a [u8],
    syntax: Syntax,
    /// Where the next record starts.
    pub at: usize,
}

impl<'a> Records<'a> {
    pub(super) fn new(text: &'a [u8], syntax: Syntax) -> Self {
        Self { text, syntax, at: 0 }
    }

    /// Gives where the record starts, and fills `cells`. An empty line has one cell, and a comment has none.
    #[inline]
    pub(super) fn next(&mut self, cells: &mut Vec<Cell<'a>>) -> Result<Option<usize>> {
        let (text, start, Syntax { delimiter, quote, comment, skips_spaces, .. }) = (self.text, self.at, self.syntax);
        let Some(&first) = text.get(start) else { return Ok(None) };
        cells.clear();
        let mut at = start;
        if Some(first) == comment {
            at += memchr2(b'\n', b'\r', &text[at..]).unwrap_or(text.len() - at);
        } else {
            loop {
                while skips_spaces && text.get(at) == Some(&b' ') {
                    at += 1;
                }
                if text.get(at) == Some(&quote) {
                    at = self.quoted_cell(at + 1, cells)?;
                } else {
                    let end = plain_end(text, at, delimiter);
                    cells.push(Cell { text: &text[at..end], is_quoted: false });
                    at = end;
                }
                if text.get(at) != Some(&delimiter) {
                    break;
                }
                at += 1;
            }
        }
        self.at = text.len().min(at + 1 + usize::from(text[at..].starts_with(b"\r\n")));
        Ok(Some(start))
    }

    fn quoted_cell(&self, start: usize, cells: &mut Vec<Cell<'a>>) -> Result<usize> {
        let Some(end) = self.syntax.closing_quote(self.text, start) else {
            bail!(
                Format,
                "a quote is opened and never closed; if it is part of the text, name another with the option quote"
            )
        };
        ensure!(
            self.text.get(end + 1).is_none_or(|next| [self.syntax.delimiter, b'\n', b'\r'].contains(next)),
            Format,
            "expected a delimiter after a closing quote; a quote inside quoted text is doubled, or follows the option escape"
        );
        cells.push(Cell { text: &self.text[start..end], is_quoted: true });
        Ok(end + 1)
    }
}

/// The first delimiter or line end from `at` on. Cells are too short for a call of `memchr` to pay.
#[inline]
fn plain_end(text: &[u8], mut at: usize, delimiter: u8) -> usize {
    const ONES: u128 = u128::MAX / 255;
    while let Some(chunk) = text[at..].first_chunk() {
        let word = u128::from_le_bytes(*chunk);
        // The lowest byte that is zero is the lowest whose top bit this sets.
        let zeros = |sign: u8| {
            let difference = word ^ (ONES * u128::from(sign));
            difference.wrapping_sub(ONES) & !difference & (ONES << 7)
        };
        let found = zeros(delimiter) | zeros(b'\n') | zeros(b'\r');
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += chunk.len();
    }
    at + text[at..].iter().take_while(|byte| ![delimiter, b'\n', b'\r'].contains(byte)).count()
}
