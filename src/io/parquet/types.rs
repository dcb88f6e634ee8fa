//! The types that the `parquet` crate would read or write wrongly, or whose meaning it would drop.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, FixedSizeBinaryArray, Int64Array, IntervalMonthDayNanoArray};
use arrow::datatypes::{
    DataType, Date64Type, Field, FieldRef, Fields, IntervalMonthDayNano, IntervalMonthDayNanoType, IntervalUnit,
    Schema, SchemaRef, TimeUnit,
};
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit as StoredUnit, Type as Physical};
use parquet::file::metadata::{FileMetaData, ParquetMetaData, ParquetMetaDataBuilder};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor, Type, TypePtr};

use super::leaf;
use crate::Result;
use crate::io::batches::retype::{replace_leaves, strict_cast};

/// Field metadata for the logical types that Arrow has no name for: a JSON object with the name of each, by the
/// position of its leaf in the column.
const STORED_TYPES: &str = "tensorcol.parquet_types";

/// Those that are bytes with a name, and need nothing more to be written again.
const NAMED_BYTES: [ConvertedType; 2] = [ConvertedType::ENUM, ConvertedType::BSON];

const WHOLE_INTERVAL: DataType = DataType::Interval(IntervalUnit::MonthDayNano);
const DAY_MILLISECONDS: i64 = 86_400_000;
const JULIAN_DAY_OF_1970: i128 = 2_440_588;

words! {
    pub(crate) enum Int96Unit {
        Nanosecond = "ns",
        Microsecond = "us",
        Millisecond = "ms",
        Second = "s",
    }
}

/// The `parquet` crate corrupts or refuses a dictionary of other values.
fn keeps_dictionary(values: &DataType) -> bool {
    use DataType::*;
    values.is_integer()
        || matches!(values, Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView | Float32 | Float64)
}

/// The Arrow schema that a file keeps, so that the crate can follow it. It would drop a zone along with a wrong unit.
pub(super) fn usable_hint(hint: Schema, in_file: &SchemaDescriptor) -> Schema {
    let mut leaves = in_file.columns().iter();
    let mut usable = |leaf: &DataType| {
        let leaf = match leaf {
            DataType::Dictionary(_, values) if !keeps_dictionary(values) => values,
            other => other,
        };
        match (leaf, leaves.next().and_then(|in_file| in_file.logical_type_ref())) {
            (DataType::Timestamp(_, zone), Some(LogicalType::Timestamp(in_file))) => {
                let unit = match in_file.unit {
                    StoredUnit::MILLIS => TimeUnit::Millisecond,
                    StoredUnit::MICROS => TimeUnit::Microsecond,
                    StoredUnit::NANOS => TimeUnit::Nanosecond,
                };
                DataType::Timestamp(unit, zone.clone())
            }
            _ => leaf.clone(),
        }
    };
    let fields: Fields = hint.fields().iter().map(|field| replace_leaves(field, &mut usable)).collect();
    Schema::new_with_metadata(fields, hint.metadata)
}

/// What the crate is to decode, and the columns that [`from_raw`] makes of that.
///
/// The crate lets an INT96 timestamp overflow, and drops the months of an interval, so both are read as twelve bytes.
pub(super) fn for_reading(
    footer: ParquetMetaData,
    int96: Option<Int96Unit>,
) -> Result<(ArrowReaderMetadata, SchemaRef)> {
    let usual = ArrowReaderMetadata::try_new(Arc::new(footer), ArrowReaderOptions::new())?;
    let (footer, in_file) = (usual.metadata(), usual.parquet_schema());
    let file = footer.file_metadata();
    // Arrow's writer keeps either months or days, with a sign, and its schema says which.
    let has_hint =
        file.key_value_metadata().is_some_and(|pairs| pairs.iter().any(|pair| pair.key == ARROW_SCHEMA_META_KEY));
    let mut raw_leaves = BTreeSet::new();
    let column = |(field, leaves): (&FieldRef, Vec<usize>)| {
        let mut places = leaves.iter().copied();
        let mut retype = |leaf: &DataType| {
            let is_raw = |&place: &usize| match leaf {
                DataType::Interval(_) => !has_hint || *leaf == WHOLE_INTERVAL,
                _ => in_file.column(place).physical_type() == Physical::INT96,
            };
            let Some(place) = places.next().filter(is_raw) else { return leaf.clone() };
            raw_leaves.insert(place);
            match (leaf, int96) {
                (DataType::Interval(_), _) => WHOLE_INTERVAL,
                (DataType::Timestamp(_, zone), Some(unit)) => DataType::Timestamp(unit.into(), zone.clone()),
                _ => leaf.clone(),
            }
        };
        with_stored_types(replace_leaves(field, &mut retype), &leaves, in_file)
    };
    let leaves = leaf::by_column(in_file);
    super::faults::require(
        leaves.len() == usual.schema().fields().len(),
        "the stored Arrow schema has other columns than the file",
    )?;
    let fields: Fields = usual.schema().fields().iter().zip(leaves).map(column).collect();
    let schema = Arc::new(Schema::new_with_metadata(fields, usual.schema().metadata().clone()));
    if raw_leaves.is_empty() {
        return Ok((usual, schema));
    }
    let twelve_bytes =
        |leaf: usize| raw_leaves.contains(&leaf).then_some((Physical::FIXED_LEN_BYTE_ARRAY, ConvertedType::NONE));
    let raw = SchemaDescriptor::new(with_leaves(&in_file.root_schema_ptr(), &mut 0, &twelve_bytes)?);
    let (writer, pairs) = (file.created_by().map(String::from), file.key_value_metadata().cloned());
    let file =
        FileMetaData::new(file.version(), file.num_rows(), writer, pairs, raw.into(), file.column_orders().cloned());
    let raw = ParquetMetaDataBuilder::new(file).set_row_groups(footer.row_groups().to_vec());
    let raw = raw.set_offset_index(footer.offset_index().cloned()).set_column_index(footer.column_index().cloned());
    Ok((ArrowReaderMetadata::try_new(Arc::new(raw.build()), ArrowReaderOptions::new())?, schema))
}

impl From<Int96Unit> for TimeUnit {
    fn from(unit: Int96Unit) -> Self {
        match unit {
            Int96Unit::Nanosecond => Self::Nanosecond,
            Int96Unit::Microsecond => Self::Microsecond,
            Int96Unit::Millisecond => Self::Millisecond,
            Int96Unit::Second => Self::Second,
        }
    }
}

pub(super) fn from_raw(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let Some(raw) = array.as_fixed_size_binary_opt().filter(|raw| raw.value_length() == 12) else {
        return strict_cast(array, to);
    };
    let words = raw
        .iter()
        .map(|bytes| bytes.map(bytemuck::pod_read_unaligned::<[u32; 3]>).map(|words| words.map(u32::from_le)));
    let DataType::Timestamp(unit, _) = to else {
        let interval = |[months, days, milliseconds]: [u32; 3]| {
            IntervalMonthDayNano::new(months as i32, days as i32, i64::from(milliseconds) * 1_000_000)
        };
        return strict_cast(
            &(Arc::new(words.map(|words| words.map(interval)).collect::<IntervalMonthDayNanoArray>()) as ArrayRef),
            to,
        );
    };
    let tick = match unit {
        TimeUnit::Nanosecond => 1,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Second => 1_000_000_000,
    };
    let count = |[low, high, day]: [u32; 3]| {
        let (days, within) =
            (i128::from(day as i32) - JULIAN_DAY_OF_1970, i128::from(i64::from(high) << 32 | i64::from(low)));
        i64::try_from((days * i128::from(DAY_MILLISECONDS) * 1_000_000 + within).div_euclid(tick)).map_err(|_| {
            error!(
                Value,
                "a timestamp around the year {} does not fit {unit:?}s; give the option coerce_int96=us or ms",
                1970 + days * 400 / 146_097
            )
        })
    };
    let counts: Int64Array = words.map(|words| words.map(count).transpose()).collect::<Result<_>>()?;
    strict_cast(&(Arc::new(counts) as ArrayRef), to)
}

fn has_variant(node: &Type) -> bool {
    matches!(node.get_basic_info().logical_type_ref(), Some(LogicalType::Variant(_)))
        || node.is_group() && node.get_fields().iter().any(|field| has_variant(field))
}

fn with_stored_types(mut field: Field, leaves: &[usize], in_file: &SchemaDescriptor) -> Field {
    let name = |(position, &leaf): (usize, &usize)| {
        let column = in_file.column(leaf);
        let name = match column.logical_type_ref() {
            _ if position == 0 && has_variant(in_file.get_column_root(leaf)) => "VARIANT".into(),
            Some(LogicalType::Geometry(_)) => "GEOMETRY".into(),
            Some(LogicalType::Geography(_)) => "GEOGRAPHY".into(),
            Some(LogicalType::_Unknown { field_id }) => format!("number {field_id}"),
            _ => NAMED_BYTES.contains(&column.converted_type()).then(|| column.converted_type().to_string())?,
        };
        Some((position, name))
    };
    let names: BTreeMap<usize, String> = leaves.iter().enumerate().filter_map(name).collect();
    if !names.is_empty() {
        field.metadata_mut().insert(STORED_TYPES.into(), serde_json::json!(names).to_string());
    }
    field
}

fn stored_types(field: &Field) -> BTreeMap<usize, String> {
    field.metadata().get(STORED_TYPES).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

fn named_bytes(name: &str) -> Option<ConvertedType> {
    NAMED_BYTES.into_iter().find(|known| known.to_string() == name)
}

/// Refuses a column that came from Parquet with a logical type that an output would lose.
pub(crate) fn refuse_unwritable(field: &Field) -> Result<()> {
    match stored_types(field).into_values().find(|name| named_bytes(name).is_none()) {
        Some(name) => {
            Err(error!(Type, "its type {name} cannot be written, and would become plain bytes; leave the column out")
                .in_column(field.name()))
        }
        None => Ok(()),
    }
}

/// `in_file` with the logical types that its `fields` had in the files that they came from.
pub(super) fn with_logical_types(in_file: SchemaDescriptor, fields: &Fields) -> Result<SchemaDescriptor> {
    let mut named = BTreeMap::new();
    for (field, leaves) in fields.iter().zip(leaf::by_column(&in_file)) {
        named.extend(stored_types(field).iter().filter_map(|(&at, name)| Some((*leaves.get(at)?, named_bytes(name)?))));
    }
    let is_bytes = |column: &ColumnDescriptor| {
        column.physical_type() == Physical::BYTE_ARRAY && column.logical_type_ref().is_none()
    };
    named.retain(|&leaf, _| is_bytes(&in_file.column(leaf)));
    if named.is_empty() {
        return Ok(in_file);
    }
    let replace = |leaf| Some((Physical::BYTE_ARRAY, *named.get(&leaf)?));
    Ok(SchemaDescriptor::new(with_leaves(&in_file.root_schema_ptr(), &mut 0, &replace)?))
}

/// `node` with another type for each leaf for which `replace` has one. Fixed-size ones have twelve bytes.
fn with_leaves(
    node: &TypePtr,
    next: &mut usize,
    replace: &dyn Fn(usize) -> Option<(Physical, ConvertedType)>,
) -> Result<TypePtr> {
    if let Type::GroupType { basic_info, fields } = &**node {
        let fields = fields.iter().map(|field| with_leaves(field, next, replace)).collect::<Result<_>>()?;
        return Ok(Arc::new(Type::GroupType { basic_info: basic_info.clone(), fields }));
    }
    *next += 1;
    let (Some((physical, converted)), info) = (replace(*next - 1), node.get_basic_info()) else {
        return Ok(node.clone());
    };
    let logical = [(ConvertedType::ENUM, LogicalType::Enum), (ConvertedType::BSON, LogicalType::Bson)];
    let logical = logical.into_iter().find(|pair| pair.0 == converted).map(|pair| pair.1);
    let leaf = Type::primitive_type_builder(info.name(), physical)
        .with_repetition(info.repetition())
        .with_logical_type(logical);
    let length = if physical == Physical::FIXED_LEN_BYTE_ARRAY { 12 } else { -1 };
    Ok(Arc::new(leaf.with_length(length).with_id(info.has_id().then(|| info.id())).build()?))
}

/// `field` in types that every reader of Parquet knows. The crate would write seconds and `date64` as bare integers.
pub(super) fn storable(field: &Field) -> Field {
    replace_leaves(field, &mut |leaf| match leaf {
        DataType::Timestamp(TimeUnit::Second, zone) => DataType::Timestamp(TimeUnit::Millisecond, zone.clone()),
        DataType::Time32(TimeUnit::Second) => DataType::Time32(TimeUnit::Millisecond),
        DataType::Date64 => DataType::Date32,
        DataType::Dictionary(_, values) if !keeps_dictionary(values) => {
            storable(&Field::new("", *values.clone(), true)).data_type().clone()
        }
        DataType::RunEndEncoded(_, values) => storable(values).data_type().clone(),
        other => other.clone(),
    })
}

/// A [`storable`] field as the crate can encode it, which has no encoder for whole intervals.
pub(super) fn encodable(field: &Field) -> Field {
    replace_leaves(field, &mut |leaf| {
        if *leaf == WHOLE_INTERVAL { DataType::FixedSizeBinary(12) } else { leaf.clone() }
    })
}

fn interval_bytes(intervals: &IntervalMonthDayNanoArray) -> Result<ArrayRef> {
    let words = |IntervalMonthDayNano { months, days, nanoseconds }| {
        let milliseconds = (nanoseconds % 1_000_000 == 0).then_some(nanoseconds / 1_000_000)?;
        Some([u32::try_from(months).ok()?, u32::try_from(days).ok()?, u32::try_from(milliseconds).ok()?])
    };
    let mut bytes = Vec::with_capacity(12 * intervals.len());
    for (row, interval) in intervals.iter().enumerate() {
        let Some(words) = words(interval.unwrap_or_default()) else {
            let expected = "Parquet's intervals have no negative part, and a time of whole milliseconds under 49 days";
            return Err(error!(Value, "{expected}; cast the column to text, or write Arrow IPC").at_row(row));
        };
        bytes.extend(words.into_iter().flat_map(u32::to_le_bytes));
    }
    Ok(Arc::new(FixedSizeBinaryArray::try_new(12, bytes.into(), intervals.nulls().cloned())?))
}

/// Converts a leaf for [`storable`] and [`encodable`], and refuses a value that this would change.
pub(super) fn to_storable(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let values = match array.data_type() {
        DataType::Dictionary(_, values) => values,
        DataType::RunEndEncoded(_, values) => values.data_type(),
        DataType::Interval(IntervalUnit::MonthDayNano) => {
            return interval_bytes(array.as_primitive::<IntervalMonthDayNanoType>());
        }
        DataType::Date64 => {
            let is_day = |time: i64| time % DAY_MILLISECONDS == 0 && i32::try_from(time / DAY_MILLISECONDS).is_ok();
            return match array.as_primitive::<Date64Type>().iter().position(|time| !time.is_none_or(is_day)) {
                Some(row) => {
                    Err(error!(Value, "Parquet's dates are whole days; cast the column to a timestamp").at_row(row))
                }
                None => strict_cast(array, to),
            };
        }
        _ => return strict_cast(array, to),
    };
    crate::io::batches::retype::retype(&strict_cast(array, values)?, to, &to_storable)
}
