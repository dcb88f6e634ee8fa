//! CSV as in RFC 4180, with LF line ends. It is only written.

use arrow::datatypes::SchemaRef;

use super::text_writer::{Style, TextWriter};
use crate::Result;
use crate::io::output_file::OutputFile;
use crate::io::source::Sink;
use crate::options::Options;

pub(crate) fn create(file: OutputFile, schema: SchemaRef, options: &mut Options) -> Result<Box<dyn Sink>> {
    let style = Style::Csv { escape_formulas: options.flag("escape_formulas")? };
    Ok(Box::new(TextWriter::with_style(file, schema, style)?))
}

/// Appends a cell given as JSON. Null is nothing at all, and text loses its JSON quoting.
pub(super) fn push_cell(json: &[u8], is_float: bool, escape_formulas: bool, out: &mut Vec<u8>) -> Result<()> {
    match json {
        b"null" => {}
        [b'"', special @ .., b'"'] if is_float => out.extend_from_slice(special),
        [b'"', ..] => {
            let text: String = serde_json::from_slice(json).map_err(|reason| error!(Format, "{reason}"))?;
            push_text(&text, escape_formulas, out);
        }
        [b'[' | b'{', ..] => push_quoted(json, out),
        _ => out.extend_from_slice(json),
    }
    Ok(())
}

/// Quotes text wherever a reader might split it, trim it, or take it for a null or a number.
pub(super) fn push_text(text: &str, escape_formulas: bool, out: &mut Vec<u8>) {
    let is_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']);
    let is_mistakable = text.is_empty() || text.trim() != text || text.parse::<f64>().is_ok();
    if is_formula && escape_formulas {
        push_quoted(format!("'{text}").as_bytes(), out);
    } else if is_formula || is_mistakable || text.contains([',', ';', '"', '\n', '\r', '\t']) {
        push_quoted(text.as_bytes(), out);
    } else {
        out.extend_from_slice(text.as_bytes());
    }
}

fn push_quoted(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    for piece in text.split_inclusive(|&byte| byte == b'"') {
        out.extend_from_slice(piece);
        out.extend(piece.last().filter(|&&byte| byte == b'"'));
    }
    out.push(b'"');
}
