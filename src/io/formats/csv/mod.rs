//! CSV and TSV.
//!
//! Opening a file finds its dialect, and then surveys every value for the types. Arrow's CSV crate decodes its blocks.

mod decode;
mod dialect;
mod kinds;
mod records;
mod survey;
mod typing;
pub(crate) mod write;

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields, Schema};

use super::text::blocks::BlockFile;
use crate::Result;
use crate::io::Format;
use crate::io::batches::source::Source;
use crate::io::guard::attempt;
use crate::io::producers::Declared;
use crate::io::storage::input_file::InputFile;
use crate::options::Options;
use decode::Columns;
use dialect::Settings;
use kinds::Kind;
use survey::Survey;
use typing::Typing;
pub(crate) use write::report_formulas;
pub(super) use write::{Cells, Spelling};

/// Opens files of one table. Each has its own dialect, and their columns are typed together, by name.
pub(crate) fn open_all(
    format: Format,
    files: &[InputFile],
    declared: Option<&Declared>,
    options: &mut Options,
) -> Result<Vec<Arc<dyn Source>>> {
    let declared = declared.filter(|declared| declared.casts);
    let settings = Arc::new(attempt(files[0].path(), || Settings::read(format, declared.is_some(), options))?);
    let survey = |file: &InputFile| attempt(file.path(), || Survey::of(file, &settings, declared));
    let surveys = files.iter().map(survey).collect::<Result<Vec<_>>>()?;
    check_positions(files, &surveys)?;
    let typing = Typing::new(&surveys, &settings);
    let wanted = declared.map(Declared::fields).transpose()?.unwrap_or_default();
    let kind_of = |name: &String, delimiter: u8| {
        let found = typing.kind(name, delimiter);
        // A declared type is cast to from the text, unless ours has the same values.
        let wanted = wanted.iter().find(|field| field.name().eq_ignore_ascii_case(name));
        if wanted.is_none_or(|wanted| is_alike(&found.data_type(), wanted.data_type())) { found } else { Kind::Text }
    };
    let open = |survey: Survey| {
        let kinds: Vec<_> =
            survey.dialect.names.iter().map(|name| kind_of(name, survey.dialect.syntax.delimiter)).collect();
        let fields: Fields = survey
            .dialect
            .names
            .iter()
            .zip(&kinds)
            .map(|(name, kind)| Field::new(name, kind.data_type(), true))
            .collect();
        let decoder = Arc::new(Columns::new(&survey, kinds, settings.clone()));
        let (text, blocks) = (survey.text, survey.blocks.into());
        Arc::new(BlockFile { text, blocks, schema: Arc::new(Schema::new(fields)), decoder }) as Arc<dyn Source>
    };
    Ok(surveys.into_iter().map(open).collect())
}

/// Columns that a declaration names by position must be the same ones in every file.
fn check_positions(files: &[InputFile], surveys: &[Survey]) -> Result<()> {
    let mut headers =
        files.iter().zip(surveys).filter_map(|(file, survey)| Some((file, survey.dialect.replaced.as_ref()?)));
    let Some((first, header)) = headers.next() else { return Ok(()) };
    headers.find(|other| other.1 != header).map_or(Ok(()), |(file, own)| {
        let first = first.path().display();
        let error = error!(
            Format,
            "expected the header {header:?} of {first}, but found {own:?}; declare the columns by these names"
        );
        Err(error.in_place(file.path().display()))
    })
}

fn is_alike(found: &DataType, wanted: &DataType) -> bool {
    found == wanted
        || found.is_integer() && wanted.is_integer()
        || found.is_numeric() && wanted.is_floating()
        || *found == DataType::Date32 && matches!(wanted, DataType::Timestamp(..))
        || matches!((found, wanted), (DataType::Timestamp(_, None), DataType::Timestamp(_, None)))
}

/// An option that is one character, such as the delimiter.
fn sign(options: &mut Options, name: &'static str) -> Result<Option<u8>> {
    let Some(text) = options.text(name) else { return Ok(None) };
    match text.to_ascii_lowercase().as_bytes() {
        b"\\t" | b"tab" => Ok(Some(b'\t')),
        [sign] if !b"\r\n".contains(sign) && !sign.is_ascii_alphanumeric() => Ok(Some(*sign)),
        _ => {
            bail!(Value, "expected {name} to be one ASCII sign or tab, in quotes as in {name}=\",\", but got {text:?}")
        }
    }
}

/// Whether a spreadsheet would run `text`, or it could be taken for one that has been given apostrophes against that.
fn is_formula(text: &str) -> bool {
    let is_number = text.ends_with(|last: char| last.is_ascii_digit() || last == '.') && text.parse::<f64>().is_ok();
    text.trim_start_matches('\'').starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_number
}
