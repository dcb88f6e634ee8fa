//! Values of any Arrow type as JSON.

use std::collections::HashSet;
use std::io::Write;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::NullBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Fields};
use arrow::util::display::{ArrayFormatter, FormatOptions};

use crate::array::interop::decode::split_list;
use crate::array::text::json::parse::SPECIAL_FLOATS;
use crate::array::text::json::{push_list, push_plain};
use crate::types::field::is_declared;
use crate::types::tag::list_child;
use crate::{DType, Offsets, Result, TensorArray};

/// Appends the JSON of a row.
pub(crate) type Cell = Box<dyn Fn(usize, &mut Vec<u8>) -> Result<()>>;

/// When `exact`, values are spelt so that they read back equal without their types.
pub(crate) fn json_cell(field: &Field, array: &ArrayRef, exact: bool) -> Result<Cell> {
    let data_type = field.data_type();
    if is_declared(field) || is_plain_tensor(field) {
        return tensor_cell(TensorArray::try_new(field, array)?, exact);
    }
    let nulls = array.logical_nulls();
    let retyped = |to: &DataType| json_cell(&Field::new("", to.clone(), true), &cast(array, to)?, exact);
    let cell = match (data_type, list_child(data_type)) {
        (_, Some(item)) => {
            let (offsets, items) = split_list(array, nulls.as_ref())?;
            let item = json_cell(item, &items, exact).map_err(|error| error.map_row(|item| offsets.row_of(item)))?;
            Box::new(move |row: usize, out: &mut Vec<u8>| push_list(offsets.range(row), out, &item)) as Cell
        }
        (DataType::Dictionary(_, values), _) => return retyped(values),
        (DataType::RunEndEncoded(_, values), _) => return retyped(values.data_type()),
        (DataType::Struct(members), _) => {
            require_distinct_names(members)?;
            // Flattening hides whatever lies beneath a null struct from the checks.
            let arrays = array.as_struct().flatten().1;
            let cells = members.iter().zip(&arrays).map(|(member, array)| json_cell(member, array, exact));
            object_cell(members, cells.collect::<Result<_>>()?)?
        }
        (DataType::Map(entries, _), _) => map_cell(entries, array, exact)?,
        (DataType::Union(members, _), _) => {
            let union = array.as_union().clone();
            let cell = |(id, member): (i8, &Arc<Field>)| Ok((id, json_cell(member, union.child(id), exact)?));
            let cells = members.iter().map(cell).collect::<Result<Vec<_>>>()?;
            Box::new(move |row: usize, out: &mut Vec<u8>| {
                let mut chosen = cells.iter().filter(|(id, _)| *id == union.type_id(row));
                chosen.try_for_each(|(_, cell)| cell(union.value_offset(row), out))
            })
        }
        _ => return formatted_cell(array, FormatOptions::new()),
    };
    Ok(or_null(nulls, cell))
}

/// Whether a tensor can carry the values as they are. Decimals would lose digits in one, and an inner list of a fixed
/// size could not be null.
fn is_plain_tensor(field: &Field) -> bool {
    let levels =
        || std::iter::successors(Some(field.data_type()), |outer| list_child(outer).map(|item| item.data_type()));
    let is_exact = |leaf: &DataType| !leaf.is_decimal() && !matches!(leaf, DataType::Dictionary(..));
    levels().last().is_some_and(is_exact)
        && !levels().skip(1).any(|inner| matches!(inner, DataType::FixedSizeList(..)))
        && crate::TensorType::from_field(field).is_ok()
}

fn tensor_cell(tensors: TensorArray, exact: bool) -> Result<Cell> {
    // A reader takes every float as float64, where the shortest digits of a narrower one mean another number.
    let widen = exact && tensors.dtype().is_float();
    let tensors = if widen { tensors.astype(DType::Float64)?.into_owned() } else { tensors };
    let protect = exact && tensors.dtype().is_text();
    Ok(Box::new(move |row, out| {
        let start = out.len();
        tensors.push_json(row, out)?;
        if protect {
            escape_special_floats(out, start);
        }
        Ok(())
    }))
}

/// Gives text such as `"NaN"` an escape, which every reader undoes and ours takes to mean that it is no float.
fn escape_special_floats(out: &mut Vec<u8>, start: usize) {
    let mut at = start;
    while let Some(quote) = out[at..].iter().position(|&byte| byte == b'"') {
        at += quote + 1;
        let follows = |word: &&str| matches!(out[at..].strip_prefix(word.as_bytes()), Some([b'"', ..]));
        if SPECIAL_FLOATS.iter().any(follows) {
            let escape = format!("\\u{:04x}", out[at]);
            out.splice(at..=at, escape.into_bytes());
        }
    }
}

pub(crate) fn require_distinct_names(fields: &Fields) -> Result<()> {
    let mut seen = HashSet::new();
    match fields.iter().find(|field| !seen.insert(field.name())) {
        Some(field) => bail!(Value, "a JSON object cannot hold the name {:?} twice; rename one", field.name()),
        None => Ok(()),
    }
}

pub(crate) fn object_cell(fields: &Fields, cells: Vec<Cell>) -> Result<Cell> {
    let mut members = Vec::new();
    for (field, cell) in fields.iter().zip(cells) {
        let mut key = if members.is_empty() { Vec::new() } else { b", ".to_vec() };
        push_plain(field.name(), &mut key)?;
        key.extend_from_slice(b": ");
        members.push((key, cell));
    }
    Ok(Box::new(move |row, out| {
        out.push(b'{');
        for (key, cell) in &members {
            out.extend_from_slice(key);
            cell(row, out)?;
        }
        Ok(out.write_all(b"}")?)
    }))
}

/// An object, whose keys are the JSON of the map's keys wherever that is not text already.
fn map_cell(entries: &Field, array: &ArrayRef, exact: bool) -> Result<Cell> {
    let (DataType::Struct(members), map) = (entries.data_type(), array.as_map()) else {
        bail!(Type, "expected the entries of a map, but found {}", entries.data_type());
    };
    let (keys, values) = (json_cell(&members[0], map.keys(), false)?, json_cell(&members[1], map.values(), exact)?);
    let offsets = Offsets::Small(map.offsets().clone());
    Ok(Box::new(move |row, out| {
        out.push(b'{');
        for (nth, entry) in offsets.range(row).enumerate() {
            out.extend_from_slice(if nth > 0 { b", " } else { b"" });
            let start = out.len();
            keys(entry, out)?;
            if out[start] != b'"' {
                let key = out.split_off(start);
                push_plain(&String::from_utf8_lossy(&key), out)?;
            }
            out.extend_from_slice(b": ");
            values(entry, out)?;
        }
        Ok(out.write_all(b"}")?)
    }))
}

/// Decimals as numbers with all their digits, and dates, times and durations as ISO 8601 text.
pub(crate) fn formatted_cell(array: &ArrayRef, options: FormatOptions) -> Result<Cell> {
    let options = options.with_display_error(false);
    let formatter = ArrayFormatter::try_new(array, &options)?;
    let texts = (0..array.len()).map(|row| formatter.value(row).try_to_string());
    let (texts, is_number) = (texts.collect::<Result<Vec<_>, _>>()?, array.data_type().is_decimal());
    let cell = move |row: usize, out: &mut Vec<u8>| {
        if is_number { Ok(out.write_all(texts[row].as_bytes())?) } else { push_plain(&texts[row], out) }
    };
    Ok(or_null(array.logical_nulls(), Box::new(cell)))
}

fn or_null(nulls: Option<NullBuffer>, cell: Cell) -> Cell {
    let Some(nulls) = nulls else { return cell };
    Box::new(move |row, out| if nulls.is_null(row) { Ok(out.write_all(b"null")?) } else { cell(row, out) })
}
