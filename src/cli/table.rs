//! Tables for people to read, with tensors as NumPy prints them.

use std::sync::Arc;

use crate::{DType, DisplayOptions, Layout, TensorArray, TensorType};
use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Fields, Schema};
use arrow::util::display::array_value_to_string;
use arrow::util::pretty::pretty_format_batches;

use super::failure::Result;
use super::inputs::{list_item, list_row, tensor_type};

/// Letters kept of a column's name, which for an unnamed expression is its whole text, and of a binary value.
const MAX_LETTERS: usize = 60;

/// Items shown of a list that is no tensor.
const MAX_ITEMS: usize = 6;

/// A grid of text, given column by column with the heading first. A cell may have several lines.
pub fn draw(columns: impl IntoIterator<Item = (String, Vec<String>)>) -> Result<String> {
    let as_array = |cells: &[String]| Arc::new(StringArray::from_iter_values(cells.iter().map(|cell| printable(cell))));
    let columns = columns.into_iter().map(|(heading, cells)| (printable(&heading), as_array(&cells) as ArrayRef));
    Ok(pretty_format_batches(&[RecordBatch::try_from_iter(columns)?])?.to_string())
}

/// Spells out control characters, which would otherwise steer the terminal.
fn printable(text: &str) -> String {
    let spelt = |letter: char| match letter {
        _ if letter.is_control() && letter != '\n' => letter.escape_default().to_string(),
        _ => letter.into(),
    };
    if text.contains(char::is_control) { text.chars().map(spelt).collect() } else { text.into() }
}

pub fn type_name(field: &Field) -> String {
    match (tensor_type(field), field.data_type(), list_item(field)) {
        (Some(tensors), ..) => tensors.to_string(),
        (_, DataType::Struct(_), _) => "struct".into(),
        (_, _, Some(item)) => format!("list of {}", type_name(item)),
        (_, other, _) => match DType::from_arrow(other) {
            Ok(dtype) if !other.is_null() && !other.is_decimal() => dtype.to_string(),
            _ => other.to_string(),
        },
    }
}

/// The rows of a query's result, as text.
pub struct ResultTable {
    fields: Fields,
    rows: Vec<Vec<String>>,
}

impl ResultTable {
    pub fn new(schema: &Schema) -> Self {
        Self { fields: schema.fields().clone(), rows: Vec::new() }
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    pub fn push(&mut self, batch: &RecordBatch) -> Result<()> {
        for row in 0..batch.num_rows() {
            let cells = self.fields.iter().zip(batch.columns()).map(|(field, array)| cell(field, array, row));
            self.rows.push(cells.collect::<Result<_>>()?);
        }
        Ok(())
    }

    pub fn draw(&self) -> Result<String> {
        let is_tall = self.rows.iter().flatten().any(|cell| cell.contains('\n'));
        draw(self.fields.iter().enumerate().map(|(column, field)| {
            let (name, type_name) = (shortened(field.name()), type_name(field));
            let cells = self.rows.iter().map(|row| &row[column]);
            let widest = cells.clone().chain([&name, &type_name]).map(|text| text.chars().count()).max();
            let right_edge = widest.filter(|_| field.data_type().is_numeric()).unwrap_or(0);
            let gap = |row| if is_tall && row + 1 < self.rows.len() { "\n" } else { "" };
            let cells = cells.enumerate().map(|(row, cell)| format!("{cell:>right_edge$}{}", gap(row))).collect();
            (format!("{name}\n{type_name}"), cells)
        }))
    }
}

fn shortened(text: &str) -> String {
    text.char_indices().nth(MAX_LETTERS).map_or_else(|| text.into(), |(end, _)| format!("{}...", &text[..end]))
}

fn cell(field: &Field, array: &ArrayRef, row: usize) -> Result<String> {
    let value = array.slice(row, 1);
    if value.logical_null_count() > 0 {
        return Ok("NULL".into());
    }
    if let Some(tensors) = tensor_type(field) {
        return tensor_cell(&tensors, &TensorArray::try_new(field, &value)?);
    }
    if let Some(members) = value.as_struct_opt() {
        let members = members.fields().iter().zip(members.columns());
        let lines =
            members.map(|(member, array)| Ok(hanging(&format!("{}: ", member.name()), &cell(member, array, 0)?)));
        return Ok(lines.collect::<Result<Vec<_>>>()?.join("\n"));
    }
    if let Some((item, items)) = list_item(field).zip(list_row(&value, 0)).filter(|(_, items)| !items.is_empty()) {
        let lines = (0..items.len().min(MAX_ITEMS)).map(|at| Ok(hanging("- ", &cell(item, &items, at)?)));
        let rest = (items.len() > MAX_ITEMS).then(|| Ok(format!("... {} more", items.len() - MAX_ITEMS)));
        return Ok(lines.chain(rest).collect::<Result<Vec<_>>>()?.join("\n"));
    }
    let text = array_value_to_string(&value, 0)?;
    Ok(if DType::from_arrow(field.data_type()).is_ok_and(|dtype| dtype == DType::Bytes) {
        shortened(&text)
    } else {
        text
    })
}

/// Where the heading cannot give the shape and the printed values may not either, the cell does.
fn tensor_cell(tensors: &TensorType, row: &TensorArray) -> Result<String> {
    // NumPy's three items at each end would make a colour image 50 lines tall.
    let edge_items = if tensors.rank() > 2 { 2 } else { 3 };
    let text = row.display_with(0, &DisplayOptions::default().with_edge_items(edge_items))?;
    let hides_shape = match tensors.layout() {
        Layout::Variable => true,
        Layout::Ragged => text.contains("..."),
        _ => false,
    };
    Ok(match row.shape(0)? {
        Some(shape) if hides_shape => format!("{text}\nshape {shape:?}"),
        _ => text,
    })
}

fn hanging(label: &str, text: &str) -> String {
    format!("{label}{}", text.replace('\n', &format!("\n{}", " ".repeat(label.chars().count()))))
}
