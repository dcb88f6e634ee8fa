//! Whether two fields hold the same thing however they spell it, and moving arrays between such fields.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, SchemaRef};

use super::retype::{replace_leaves, retype, strict_cast};
use crate::array::interop::forms::array_in_form;
use crate::types::field::{Form, field_in_form, is_declared};
use crate::{Result, TensorType, label_names};

/// Columns that can hold both `expected` and `found`, which pair by position. Both have standard fields.
///
/// `origin` tells in errors where `expected` comes from.
pub(crate) fn merge_in_order(expected: &Fields, found: &Fields, origin: &str) -> Result<Fields> {
    let merged = expected.iter().zip(found).map(|(a, b)| {
        let mut gap = None;
        let merged = merge_field(a, b, origin, &mut gap).map_err(|error| error.in_column(a.name()))?;
        gap.map_or(Ok(merged), |gap| Err(error!(Type, "{gap}").in_column(a.name())))
    });
    merged.collect()
}

/// The members of both structs, by name. `gap` is told of one that only one side has.
fn merge_members(expected: &Fields, found: &Fields, origin: &str, gap: &mut Option<String>) -> Result<Fields> {
    let mut lacking = |member: &FieldRef, place: &str| {
        gap.get_or_insert(format!("the member {:?} is missing {place}", member.name()));
        member.as_ref().clone().with_nullable(true)
    };
    let extra: Vec<_> = found.iter().filter(|member| expected.find(member.name()).is_none()).collect();
    let extra: Vec<_> = extra.into_iter().map(|member| lacking(member, &format!("in {origin}"))).collect();
    let partner = |(place, member): (usize, &FieldRef)| {
        let in_place = found.get(place).filter(|other| other.name() == member.name());
        in_place
            .or_else(|| Some(found.find(member.name())?.1))
            .ok_or_else(|| lacking(member, &format!("here, but not in {origin}")))
    };
    let partners: Vec<_> = expected.iter().enumerate().map(partner).collect();
    let merged = expected.iter().zip(partners).map(|(member, partner)| match partner {
        Ok(other) => merge_field(member, other, origin, gap).map_err(|error| error.in_column(member.name())),
        Err(alone) => Ok(alone),
    });
    merged.chain(extra.into_iter().map(Ok)).collect()
}

/// A field that can hold both, spelt as `expected`.
pub(crate) fn merge_field(expected: &Field, found: &Field, origin: &str, gap: &mut Option<String>) -> Result<Field> {
    match (expected.data_type(), found.data_type()) {
        (DataType::Null, _) => return Ok(found.clone().with_name(expected.name()).with_nullable(true)),
        (_, DataType::Null) => return Ok(expected.clone().with_nullable(true)),
        _ => {}
    }
    let (wanted, given) = (label_names(expected)?, label_names(found)?);
    let shown = |names: &Option<Vec<String>>| names.as_ref().map_or("none".into(), |names| format!("{names:?}"));
    ensure!(
        wanted == given,
        Type,
        "expected the label names {} as in {origin}, but found {}",
        shown(&wanted),
        shown(&given)
    );

    let parsed = |field| TensorType::from_field(field).ok().map(|ty| ty.with_large_offsets(false));
    let unlike = || error!(Shape, "expected {} as in {origin}, but found {}", describe(expected), describe(found));
    if (is_declared(expected) || is_declared(found)) && parsed(expected) != parsed(found) {
        return Err(unlike());
    }
    // Lists are described whole, as their sizes make one shape.
    let mut item = |a, b| match merge_field(a, b, origin, gap) {
        Err(error) if error.kind() == crate::ErrorKind::Shape && parsed(expected).is_some() => Err(unlike()),
        other => other.map(Arc::new),
    };
    use DataType::{Binary, BinaryView, FixedSizeList, LargeBinary, LargeList, LargeUtf8, List, Map, Utf8, Utf8View};
    let data_type = match (expected.data_type(), found.data_type()) {
        (List(a), List(b) | LargeList(b)) => List(item(a, b)?),
        (LargeList(a), List(b) | LargeList(b)) => LargeList(item(a, b)?),
        (FixedSizeList(a, m), FixedSizeList(b, n)) if m == n => FixedSizeList(item(a, b)?, *m),
        (DataType::Struct(a), DataType::Struct(b)) => DataType::Struct(merge_members(a, b, origin, gap)?),
        (Map(a, sorted), Map(b, _)) => Map(merge_field(a, &with_members_of(b, a), origin, gap)?.into(), *sorted),
        (same @ (Utf8 | LargeUtf8 | Utf8View), Utf8 | LargeUtf8 | Utf8View)
        | (same @ (Binary | LargeBinary | BinaryView), Binary | LargeBinary | BinaryView) => same.clone(),
        (a, b) if a == b => a.clone(),
        (DataType::Dictionary(_, values), _) => return merge_field(&retyped(expected, values), found, origin, gap),
        (_, DataType::Dictionary(_, values)) => return merge_field(expected, &retyped(found, values), origin, gap),
        _ => return Err(unlike()),
    };
    Ok(expected.clone().with_data_type(data_type).with_nullable(expected.is_nullable() || found.is_nullable()))
}

/// The entries of a map under the names that those of another have, since tools differ in them.
fn with_members_of(entries: &Field, other: &Field) -> Field {
    let (DataType::Struct(members), DataType::Struct(named)) = (entries.data_type(), other.data_type()) else {
        return entries.clone();
    };
    let renamed = members.iter().zip(named).map(|(member, named)| member.as_ref().clone().with_name(named.name()));
    retyped(entries, &DataType::Struct(renamed.collect()))
}

fn retyped(field: &Field, data_type: &DataType) -> Field {
    field.clone().with_data_type(data_type.clone())
}

/// `field` with each dictionary, at any depth, turned into the type that `replace` gives for its type of values.
///
/// None stays marked as ordered, as merging batches and encoding Parquet both list the values as they come.
pub(crate) fn replace_dictionaries(field: &Field, replace: fn(&DataType) -> DataType) -> Field {
    replace_leaves(field, &mut |leaf| match leaf {
        DataType::Dictionary(_, values) => {
            replace(replace_dictionaries(&retyped(field, values), DataType::clone).data_type())
        }
        other => other.clone(),
    })
}

/// Narrow keys, which pandas picks for each file, overflow when the values of several batches meet in a row group, and
/// leave a file that nothing can read. The Parquet encoder also panics on a dictionary of views, as Polars makes them.
fn roomy_dictionary(values: &DataType) -> DataType {
    let values = match values {
        DataType::Utf8View => DataType::Utf8,
        DataType::BinaryView => DataType::Binary,
        other => other.clone(),
    };
    DataType::Dictionary(DataType::Int32.into(), values.into())
}

pub(crate) fn describe(field: &Field) -> String {
    match TensorType::from_field(field) {
        Ok(ty) if is_declared(field) => {
            ty.dim_names().map_or(ty.to_string(), |names| format!("{ty} with the axes {names:?}"))
        }
        Ok(ty) if ty.rank() > 0 => format!("plain lists of {ty}"),
        Ok(ty) if field.data_type().is_numeric() => ty.dtype().to_string(),
        _ => field.data_type().to_string(),
    }
}

/// Turns batches of some fields into batches of a schema that [`merge_field`] accepts for them, checking their tensors.
pub(crate) struct Conformer {
    /// Each incoming field, and its type once it is spelt in `form`.
    incoming: Vec<(Field, DataType)>,
    schema: SchemaRef,
    form: Form,
}

impl Conformer {
    pub(crate) fn new<'a>(from: impl IntoIterator<Item = &'a Field>, schema: SchemaRef, form: Form) -> Result<Self> {
        let incoming =
            from.into_iter().map(|field| Ok((field.clone(), field_in_form(field, form)?.data_type().clone())));
        Ok(Self { incoming: incoming.collect::<Result<_>>()?, schema, form })
    }

    pub(crate) fn apply(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let convert = |column: &ArrayRef, (from, spelt): &(Field, DataType), to: &Field| {
            let column = array_in_form(column, from, spelt, self.form)?;
            retype(&column, to.data_type(), &strict_cast)
        };
        let columns = batch.columns().iter().zip(&self.incoming).zip(self.schema.fields());
        let columns = columns.map(|((column, from), to)| {
            convert(column, from, to).map_err(|error: crate::Error| error.in_column(to.name()))
        });
        batch_of(&self.schema, columns.collect::<Result<_>>()?, batch.num_rows())
    }
}

/// A batch that knows its row count even without columns.
pub(crate) fn batch_of(schema: &SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &options)?)
}

/// Every field spelt in `form`, with dictionaries that can hold the values of all batches.
pub(crate) fn fields_in_form(fields: &Fields, form: Form) -> Result<Fields> {
    let spell = |field: &FieldRef| {
        let spelt = field_in_form(field, form).map_err(|error| error.in_column(field.name()))?;
        Ok(replace_dictionaries(&spelt, roomy_dictionary))
    };
    fields.iter().map(spell).collect()
}

/// `batches`, which start at row `first` of their file, through a conversion whose errors count rows from 0.
pub(crate) fn convert_each(
    batches: super::source::Batches,
    mut first: usize,
    convert: impl Fn(&RecordBatch) -> Result<RecordBatch> + Send + 'static,
) -> super::source::Batches {
    Box::new(batches.map(move |batch| {
        let batch = batch?;
        let converted = convert(&batch).map_err(|error| error.map_row(|row| first + row));
        first += batch.num_rows();
        converted
    }))
}

/// Converts the pieces that hold the `rows` of a file, which errors name.
pub(crate) fn convert_taken(
    pieces: Vec<RecordBatch>,
    rows: &[usize],
    convert: impl Fn(&RecordBatch) -> Result<RecordBatch>,
) -> Result<Vec<RecordBatch>> {
    let mut first = 0;
    let converted = pieces.into_iter().map(|piece| {
        let own = &rows[first..][..piece.num_rows()];
        first += own.len();
        convert(&piece).map_err(|error| error.map_row(|nth| own[nth]))
    });
    converted.collect()
}
