//! The columns that an external table declares, to which each file is cast on its own.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StringArray, new_empty_array, new_null_array};
use arrow::compute::can_cast_types;
use arrow::datatypes::{DataType, Field, FieldRef, Fields};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use super::converted::{Column, convert_source};
use super::decode_arrow_schema;
use crate::array::interop::forms::holds_tensors;
use crate::io::batches::conform::describe;
use crate::io::batches::retype::{retype, strict_cast};
use crate::io::batches::source::Source;
use crate::types::field::is_declared;
use crate::types::tag::list_child;
use crate::{Layout, Result, TensorArray, TensorType, compute};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Declared {
    /// As Parquet keeps an Arrow schema, so that it can travel with a plan.
    schema: String,
    /// The columns that folder names hold.
    pub keys: Vec<String>,
    /// Whether the user wrote the types. Otherwise they are what the files once had, and must still have.
    pub casts: bool,
}

impl Declared {
    #[cfg(feature = "sql")]
    pub(crate) fn new(fields: &Fields, keys: Vec<String>, casts: bool) -> Result<Self> {
        let fields = crate::io::batches::conform::fields_in_form(fields, crate::types::field::Form::Standard)?;
        let schema = parquet::arrow::encode_arrow_schema(&arrow::datatypes::Schema::new(fields));
        Ok(Self { schema, keys, casts })
    }

    pub(crate) fn fields(&self) -> Result<Fields> {
        let bytes = BASE64_STANDARD.decode(&self.schema).map_err(|reason| error!(Format, "{reason}"))?;
        Ok(decode_arrow_schema(&bytes)?.fields)
    }

    /// `source` with each column that is among `fields` under its name and in its type there.
    pub(crate) fn impose(&self, source: Arc<dyn Source>, fields: &Fields) -> Result<Arc<dyn Source>> {
        let in_file = source.schema();
        let column = |field: &FieldRef| {
            // SQL puts unquoted names in lower case.
            let is_loosely = |wanted: &&FieldRef| {
                wanted.name().eq_ignore_ascii_case(field.name()) && in_file.column_with_name(wanted.name()).is_none()
            };
            let wanted = fields.find(field.name()).map(|found| found.1).or_else(|| fields.iter().find(is_loosely));
            let is_key = || self.keys.iter().any(|key| key == field.name());
            let Some(wanted) = wanted.filter(|_| self.casts || is_key()) else { return Ok(Column::unchanged(field)) };
            let mut column = cast(field, wanted).map_err(|error| error.in_column(field.name()))?;
            column.field = column.field.with_name(wanted.name()).with_nullable(wanted.is_nullable());
            Ok(column)
        };
        let columns = in_file.fields().iter().map(column).collect::<Result<_>>()?;
        Ok(convert_source(source, columns))
    }

    /// A plan cannot take columns that have grown since it was made.
    pub(crate) fn check_unchanged(&self, merged: &Fields) -> Result<()> {
        match self.fields()?.iter().zip(merged).find(|(declared, now)| declared.data_type() != now.data_type()) {
            Some((declared, now)) => Err(error!(
                Type,
                "the files now hold {}, where the table has {}; create the table again",
                describe(now),
                describe(declared)
            )
            .in_column(now.name())),
            None => Ok(()),
        }
    }
}

fn cast(in_file: &Field, wanted: &Field) -> Result<Column> {
    let (from, to) = (in_file.data_type(), wanted.data_type().clone());
    let refusal = || error!(Type, "cannot cast {} to {}", describe(in_file), describe(wanted));
    let field = in_file.clone();
    let tensors = move |array: &ArrayRef| TensorArray::try_new(&field, array);
    if from.is_null() {
        return Ok(Column::new(wanted.clone(), move |array| Ok(new_null_array(&to, array.len()))));
    }
    if is_declared(wanted) {
        let convert = move |array: &ArrayRef, ty: &TensorType| match array.data_type().is_string() {
            true => TensorArray::from_printed_rows(strict_cast(array, &DataType::Utf8)?.as_string::<i32>(), ty),
            false => compute::convert(&tensors(array)?, ty),
        };
        let ty = TensorType::from_field(wanted)?;
        convert(&new_empty_array(from), &ty)?;
        return Ok(Column::of_tensors(in_file, ty, convert));
    }
    if is_declared(in_file) {
        let ty = TensorType::from_field(in_file)?;
        let levels = std::iter::successors(list_child(&to), |item| list_child(item.data_type())).count();
        if !to.is_string() && (levels != ty.rank() || ty.layout() == Layout::Sparse) {
            return Err(refusal());
        }
        return Ok(Column::new(wanted.clone(), move |array| {
            let tensors = tensors(array)?;
            if !to.is_string() {
                return strict_cast(&compute::to_ragged(&tensors, levels - 1)?.encode(None)?, &to);
            }
            let json = (0..tensors.len()).map(|row| (!tensors.is_null(row)).then(|| tensors.to_json(row)).transpose());
            strict_cast(&(Arc::new(json.collect::<Result<StringArray>>()?) as ArrayRef), &to)
        }));
    }
    match (from, &to) {
        (DataType::Struct(members), DataType::Struct(declared)) if holds_tensors(in_file) || holds_tensors(wanted) => {
            let member = |member: &FieldRef| cast(member, declared.find(member.name()).ok_or_else(refusal)?.1);
            Ok(Column::of_members(in_file, members.iter().map(member).collect::<Result<_>>()?))
        }
        _ if let (Some(item), Some(declared)) = (list_child(from), list_child(&to))
            && (holds_tensors(in_file) || holds_tensors(wanted)) =>
        {
            Ok(Column::of_items(in_file, cast(item, declared)?))
        }
        _ if *from == to => Ok(Column::unchanged(in_file)),
        _ if !(can_cast_types(from, &to) || from.is_nested() && to.is_nested()) => Err(refusal()),
        _ => Ok(Column::new(wanted.clone(), move |array| retype(array, &to, &cast_values))),
    }
}

/// Blank text is no number or date, and space around one does not count.
fn cast_values(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let Some(texts) = array.as_string_opt::<i32>().filter(|_| to.is_primitive() || *to == DataType::Boolean) else {
        return strict_cast(array, to);
    };
    let trimmed: StringArray = texts.iter().map(|text| text.map(str::trim).filter(|text| !text.is_empty())).collect();
    let trimmed: ArrayRef = Arc::new(trimmed);
    let failing_row = || (0..trimmed.len()).find(|&row| strict_cast(&trimmed.slice(row, 1), to).is_err());
    strict_cast(&trimmed, to).map_err(|error| failing_row().into_iter().fold(error, crate::Error::at_row))
}
