//! The names of a label column's classes, kept in its field.

use arrow::datatypes::Field;

use super::metadata::LABELS;
use crate::Result;

/// The class names that an integer column carries, in the order of their numbers.
pub fn label_names(field: &Field) -> Result<Option<Vec<String>>> {
    let parse = |text: &String| {
        serde_json::from_str(text)
            .map_err(|reason| error!(Format, "expected a JSON list of names in {LABELS}: {reason}"))
    };
    field.metadata().get(LABELS).map(parse).transpose()
}

/// The field with `names` as its class names.
pub fn with_label_names(mut field: Field, names: &[String]) -> Field {
    field.metadata_mut().insert(LABELS.into(), serde_json::json!(names).to_string());
    field
}
