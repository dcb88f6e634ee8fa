//! JSON Lines: an object on each line, whose keys are the columns. One array of such objects is read too.

mod array;
mod infer;

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, LargeStringArray, NullArray, StructArray};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};

use super::text::lines::{Decoder, Framing, RowIndex};
use super::text_writer::{Style, TextWriter};
use crate::array::interop::encode::list;
use crate::array::text::json::Json;
use crate::array::text::nested::{from_trees, nulls_of, split_lists};
use crate::io::batches::source::{Sink, Source};
use crate::io::codec::without_codec;
use crate::io::producers::Declared;
use crate::io::storage::compression::TextFile;
use crate::io::storage::input_file::InputFile;
use crate::io::storage::output_file::OutputFile;
use crate::limits::{MAX_RANK, check_expansion};
use crate::options::Options;
use crate::types::field::is_declared;
use crate::{Result, TensorType};
use infer::Inferred;

/// The type of numbers that stay text on their way to a decimal, since a float would round them.
const DIGITS: DataType = DataType::LargeUtf8;

static NULL: Json<'static> = Json::Null;

/// Opens files of one table, which are typed together, as if they were one file.
pub(crate) fn open_all(files: &[InputFile], declared: Option<&Declared>) -> Result<Vec<Arc<dyn Source>>> {
    let (mut inferred, mut keys) = (Inferred::default(), 0);
    let index =
        |file: &InputFile| scan(file, &mut inferred, &mut keys).map_err(|error| error.in_place(file.path().display()));
    let indices = files.iter().map(index).collect::<Result<Vec<_>>>()?;
    let (fields, bare) = inferred.columns().map_err(|error| error.in_place(files[0].path().display()))?;
    let wanted = declared.map(Declared::fields).transpose()?.unwrap_or_default();
    let for_declaration =
        |field: &FieldRef| match wanted.iter().find(|wanted| wanted.name().eq_ignore_ascii_case(field.name())) {
            Some(_) if inferred.is_all_null(field.name()) => Field::new(field.name(), DataType::Null, true).into(),
            Some(wanted) if wanted.data_type().is_decimal() && field.data_type().is_floating() => {
                Field::new(field.name(), DIGITS, true).into()
            }
            _ => field.clone(),
        };
    let fields: Fields = fields.iter().map(for_declaration).collect();
    let schema = Arc::new(Schema::new(fields.clone()));
    Ok(indices
        .into_iter()
        .map(|index| index.into_source(schema.clone(), LineDecoder { fields: fields.clone(), bare }))
        .collect())
}

fn scan(file: &InputFile, inferred: &mut Inferred, keys: &mut usize) -> Result<RowIndex> {
    let is_plain_json = without_codec(file.path()).extension().is_some_and(|found| found.eq_ignore_ascii_case("json"));
    let text = TextFile::open(file)?;
    let is_array = array::is_array(&text, is_plain_json)?;
    let index = RowIndex::scan(text, if is_array { array::FRAMING } else { Framing::lines(None) }, |text, _| {
        if text.is_empty() {
            return Ok(());
        }
        let is_unfinished = text.ends_with(['[', '{', ',']);
        ensure!(!is_unfinished, Format, "expected one whole JSON value on each line, but this one is unfinished");
        let row = Json::parse(text)?;
        let is_table = matches!(row.as_list(), Some([Json::Object(_), ..]));
        ensure!(!is_table, Format, "expected an object on each line, but found a list of objects");
        inferred.add_row(&row, keys)
    })?;
    ensure!(index.has_tail || !is_array, Format, "the file is cut short: its array is never closed");
    let depth = inferred.list_depth();
    ensure!(depth <= MAX_RANK, Limit, "lists are nested {depth} deep, and the limit is {MAX_RANK}");
    Ok(index)
}

pub(crate) fn create(file: OutputFile, schema: SchemaRef, _options: &mut Options) -> Result<Box<dyn Sink>> {
    Ok(Box::new(TextWriter::with_style(file, schema, Style::JsonLines { exact: true })?))
}

#[derive(Debug)]
struct LineDecoder {
    fields: Fields,
    /// Whether each line is the value of the only column, without an object around it.
    bare: bool,
}

impl Decoder for LineDecoder {
    fn decode(&self, rows: &[&str], columns: &[usize]) -> Result<Vec<ArrayRef>> {
        let trees = rows.iter().enumerate().map(|(row, text)| Json::parse(text).map_err(|error| error.at_row(row)));
        let trees = trees.collect::<Result<Vec<_>>>()?;
        let trees: Vec<_> = trees.iter().collect();
        let fields: Vec<_> = columns.iter().map(|&column| self.fields[column].clone()).collect();
        if self.bare {
            fields.iter().map(|field| decode(field, &trees)).collect()
        } else {
            decode_members(&fields, &trees, true)
        }
    }
}

fn decode<'a>(field: &Field, rows: &[&'a Json<'a>]) -> Result<ArrayRef> {
    match field.data_type() {
        DataType::List(item) => {
            let (offsets, items) = split_lists(rows)?;
            let items = decode(item, &items).map_err(|error| error.map_row(|item| offsets.row_of(item)))?;
            list(field.data_type(), &offsets, items, nulls_of(rows))
        }
        DataType::Struct(members) if !is_declared(field) => {
            let arrays = decode_members(members, rows, false)?;
            Ok(Arc::new(StructArray::try_new_with_length(members.clone(), arrays, nulls_of(rows), rows.len())?))
        }
        DataType::Null => Ok(Arc::new(NullArray::new(rows.len()))),
        &DIGITS => {
            let digits = |row: &&'a Json<'a>| {
                if let Json::Integer(text) | Json::Float(text) | Json::Special(text) = row { Some(*text) } else { None }
            };
            Ok(Arc::new(rows.iter().map(digits).collect::<LargeStringArray>()))
        }
        _ => from_trees(rows, &TensorType::from_field(field)?)?.to_arrow(),
    }
}

/// An array for each of `fields` from objects, in which a missing key is null.
fn decode_members<'a>(fields: &[FieldRef], objects: &[&'a Json<'a>], are_columns: bool) -> Result<Vec<ArrayRef>> {
    check_expansion(objects.len().saturating_mul(fields.len()), 2 * size_of::<usize>())?;
    let mut members: HashMap<&str, Vec<&Json>> =
        fields.iter().map(|field| (field.name().as_str(), vec![&NULL; objects.len()])).collect();
    for (row, object) in objects.iter().enumerate() {
        let Json::Object(pairs) = object else { continue };
        for (key, value) in pairs {
            if let Some(values) = members.get_mut(key.as_ref()) {
                values[row] = value;
            }
        }
    }
    let array = |field: &FieldRef| {
        let name = field.name().as_str();
        decode(field, &members[name]).map_err(|error| infer::in_member(error, name, are_columns))
    };
    fields.iter().map(array).collect()
}
