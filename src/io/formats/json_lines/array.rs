//! A file that is one JSON array of objects, however it is indented, read an object at a time.

use std::io::Read;
use std::ops::Range;

use crate::Result;
use crate::io::batches::source::BATCH_ROWS;
use crate::io::formats::text::blocks::{BYTE_ORDER_MARK, at_line};
use crate::io::formats::text::lines::{Framing, Line};
use crate::io::storage::compression::TextFile;

pub(super) const FRAMING: Framing = Framing { cut, pieces, comment: None };

const GLANCE_BYTES: u64 = 4096;

/// A list that starts with bytes is a row of its own, as are all other lists.
pub(super) fn is_array(file: &TextFile, may_be_empty: bool) -> Result<bool> {
    let mut start = Vec::new();
    file.reader(0..GLANCE_BYTES)?.take(GLANCE_BYTES).read_to_end(&mut start)?;
    start.retain(|byte| !byte.is_ascii_whitespace());
    let start = start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&start);
    Ok(start.starts_with(b"[{") && !start.starts_with(b"[{\"$bytes\"") || may_be_empty && start == b"[]")
}

/// The outermost objects that are whole.
fn objects(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let (start, mut depth) = (at + memchr::memchr(b'{', &text[at..])?, 0usize);
        at = start;
        loop {
            at += memchr::memchr3(b'{', b'}', b'"', &text[at..])? + 1;
            match text[at - 1] {
                b'{' => depth += 1,
                b'}' if depth == 1 => return Some(start..at),
                b'}' => depth -= 1,
                _ => at = end_of_string(text, at)?,
            }
        }
    })
}

fn end_of_string(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr2(b'"', b'\\', text.get(at..)?)? + 1;
        if text[at - 1] == b'"' {
            return Some(at);
        }
        at += 1;
    }
}

fn cut(text: &[u8]) -> Option<usize> {
    objects(text).take(BATCH_ROWS).last().map(|object| object.end)
}

/// Only the last block has no object, and it closes the array.
fn pieces<'a>(text: &'a [u8], is_first: bool, lines_before: &mut usize) -> Result<Vec<Line<'a>>> {
    let count_lines = |text: &[u8]| memchr::memchr_iter(b'\n', text).count();
    let squeezed = |gap: &[u8]| {
        let signs = gap.strip_prefix(BYTE_ORDER_MARK).unwrap_or(gap).iter().filter(|byte| !byte.is_ascii_whitespace());
        String::from_utf8_lossy(&signs.copied().take(20).collect::<Vec<_>>()).into_owned()
    };
    let (mut lines, mut end) = (Vec::new(), 0);
    for object in objects(text) {
        let gap = &text[end..object.start];
        *lines_before += count_lines(gap);
        if gap.trim_ascii() != b"," && !(is_first && end == 0) {
            let error = match squeezed(gap) {
                found if found.starts_with(']') => {
                    error!(Format, "expected an object on each line, but found a list of objects")
                }
                found => error!(Format, "expected a comma and the next object of the array, but found `{found}`"),
            };
            return Err(at_line(*lines_before + 1)(error));
        }
        lines.push(Line { number: *lines_before + 1, bytes: &text[object.clone()] });
        *lines_before += count_lines(&text[object.clone()]);
        end = object.end;
    }
    let tail = squeezed(&text[end..]);
    if lines.is_empty() && !["]", "[]", ""].contains(&&*tail) {
        let error = error!(Format, "expected a whole object or the end of the array, but found `{tail}`");
        return Err(at_line(*lines_before + 1)(error));
    }
    Ok(lines)
}
