//! Hugging Face datasets: `Array2D` to `Array5D`, and class labels.

use arrow::datatypes::Field;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::converted::Column;
use super::extension_metadata;
use super::shaping::shaped_lists;
use crate::types::tag::list_child;
use crate::{Result, TensorType, with_label_names};

pub(crate) const FOOTER: &str = "huggingface";

fn kind(feature: &Value) -> &str {
    feature["_type"].as_str().unwrap_or_default()
}

/// The feature of a struct's member. A `Sequence` of a dict is stored as a struct of lists, so a list's feature may
/// be that of its items.
pub(super) fn member<'a>(feature: &'a Value, name: &str) -> &'a Value {
    if kind(feature) == "Sequence" { &feature["feature"][name] } else { &feature[name] }
}

/// The feature of a list's items.
pub(super) fn item(feature: &Value) -> &Value {
    match kind(feature) {
        "Sequence" | "List" | "LargeList" => &feature["feature"],
        _ => feature.get(0).unwrap_or(feature),
    }
}

pub(super) fn recognise(field: &Field, feature: &Value) -> Result<Option<Column>> {
    let is_array = |name: &str| matches!(name, "Array2D" | "Array3D" | "Array4D" | "Array5D");
    let extension = field.extension_type_name().and_then(|name| name.strip_suffix("ExtensionType"));
    if extension.and_then(|name| name.strip_prefix("datasets.")?.rsplit('.').next()).is_some_and(is_array) {
        let (dims, _): (Vec<Option<usize>>, IgnoredAny) = extension_metadata(field)?;
        return shaped_lists(field, &dims).map(Some);
    }
    if !is_array(kind(feature)) {
        return Ok(None);
    }
    let dims = Vec::<Option<usize>>::deserialize(&feature["shape"])
        .map_err(|reason| error!(Format, "cannot read the shape in the feature {feature}: {reason}"))?;
    // Only the footer is left where another tool has rewritten the file, and it may by now describe something else.
    let fits = TensorType::from_field(field).is_ok_and(|in_file| in_file.rank() == dims.len());
    fits.then(|| shaped_lists(field, &dims)).transpose()
}

/// Gives a column of class numbers, or of lists of them, its class names.
pub(super) fn add_labels(mut column: Column, mut feature: &Value) -> Result<Column> {
    let mut data_type = column.field.data_type();
    while let Some(child) = list_child(data_type) {
        (data_type, feature) = (child.data_type(), item(feature));
    }
    if kind(feature) == "ClassLabel" && data_type.is_integer() && !feature["names"].is_null() {
        let names = Vec::<String>::deserialize(&feature["names"])
            .map_err(|reason| error!(Format, "cannot read the names of a ClassLabel: {reason}"))?;
        column.field = with_label_names(column.field, &names);
    }
    Ok(column)
}
