//! Other tools' tensor layouts, recognised from their metadata and converted to the standard ones.
//!
//! Awkward, pandas, Polars and DuckDB write plain lists, which need no conversion.

mod arrow_schema;
mod converted;
mod daft;
mod declared;
mod description;
mod given_shape;
mod huggingface;
mod ray;
mod shaping;
mod spark;
mod survey;

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::batches::source::Source;
use crate::Result;
pub(crate) use arrow_schema::{decode_arrow_schema, decode_footer};
use converted::{Column, convert_source};
pub(crate) use declared::Declared;
#[cfg(feature = "sql")]
pub(crate) use description::Kinship;
pub(super) use description::common_description;
pub(crate) use description::without_foreign_keys;
pub(super) use given_shape::GivenShape;
pub(super) use huggingface::FOOTER as HUGGINGFACE_FOOTER;
use survey::Place;
pub(super) use survey::Survey;

/// `source` with every foreign tensor in it converted.
pub(super) fn adopt(source: Arc<dyn Source>, survey: &mut Survey) -> Result<Arc<dyn Source>> {
    let schema = source.schema();
    let footer = |key: &str| schema.metadata().get(key).map(|text| parse_json::<Value>(key, text)).transpose();
    let (datasets, spark) =
        (footer(huggingface::FOOTER)?.unwrap_or_default(), footer(spark::FOOTER)?.unwrap_or_default());
    let hints = Hints { feature: &datasets["info"]["features"], spark: &spark };
    let columns = schema.fields().iter().map(|field| {
        let place = Place::column(field.name());
        recognise(field, hints.member(field.name()), &place, survey).map_err(|error| error.in_column(field.name()))
    });
    Ok(convert_source(source, columns.collect::<Result<_>>()?))
}

/// What the footers say of one field; null where they say nothing.
#[derive(Clone, Copy)]
struct Hints<'a> {
    feature: &'a Value,
    spark: &'a Value,
}

impl Hints<'_> {
    fn member(self, name: &str) -> Self {
        Self { feature: huggingface::member(self.feature, name), spark: spark::member_of(self.spark, name) }
    }

    fn item(self) -> Self {
        Self { feature: huggingface::item(self.feature), spark: &self.spark["elementType"] }
    }
}

fn recognise(field: &Field, hints: Hints, place: &Place, survey: &mut Survey) -> Result<Column> {
    let extension = field.extension_type_name().unwrap_or_default();
    let found = match extension {
        daft::EXTENSION => daft::recognise(field, place, survey)?,
        _ if extension.starts_with(ray::EXTENSION_PREFIX) => ray::recognise(field)?,
        _ if crate::types::field::is_declared(field) => Some(Column::unchanged(field)),
        _ if hints.spark["type"] == "udt" => spark::recognise(field, hints.spark, place, survey)?,
        _ => huggingface::recognise(field, hints.feature)?,
    };
    let column = match (found, field.data_type()) {
        (Some(column), _) => column,
        (None, DataType::Struct(members)) => {
            let members = members.iter().map(|member| {
                let name = member.name();
                recognise(member, hints.member(name), &place.member(name), survey).map_err(|error| error.in_place(name))
            });
            Column::of_members(field, members.collect::<Result<_>>()?)
        }
        (None, DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _)) => {
            Column::of_items(field, recognise(item, hints.item(), place, survey)?)
        }
        _ => Column::unchanged(field),
    };
    huggingface::add_labels(column, hints.feature)
}

fn parse_json<T: DeserializeOwned>(what: &str, text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|reason| error!(Format, "cannot read the metadata of {what}: {reason}"))
}

fn extension_metadata<T: DeserializeOwned>(field: &Field) -> Result<T> {
    parse_json(field.extension_type_name().unwrap_or_default(), field.extension_type_metadata().unwrap_or_default())
}
