//! The JSON that tensor extension types keep in field metadata.
//!
//! arrow-schema's own parsers misspell `permutation`, write nulls that pyarrow refuses, and refuse what pyarrow
//! writes, so they are not used.

use std::collections::HashMap;

use arrow::datatypes::Field;
use serde::{Deserialize, Serialize};

use super::{Layout, TensorType};
use crate::Result;

pub(crate) const EXTENSION_NAME: &str = "ARROW:extension:name";
pub(crate) const EXTENSION_METADATA: &str = "ARROW:extension:metadata";
pub(crate) const FIXED: &str = "arrow.fixed_shape_tensor";
pub(crate) const VARIABLE: &str = "arrow.variable_shape_tensor";
pub(crate) const SPARSE: &str = "tensorcol.sparse_tensor";
/// Marks a plain list as a declared tensor, which gives it the tensor operators in SQL.
pub(crate) const RAGGED: &str = "tensorcol.ragged";
pub(crate) const LABELS: &str = "tensorcol.labels";
const SPARSE_VERSION: u64 = 1;

#[derive(Debug, Default, Deserialize, Serialize)]
pub(crate) struct Metadata {
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape: Option<Vec<Option<usize>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dim_names: Option<Vec<String>>,
    #[serde(alias = "permutations", skip_serializing_if = "Option::is_none")]
    pub permutation: Option<Vec<usize>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uniform_shape: Option<Vec<Option<usize>>>,
}

pub(crate) fn declared_layout(field: &Field) -> Option<Layout> {
    match field.extension_type_name() {
        Some(FIXED) => Some(Layout::Fixed),
        Some(VARIABLE) => Some(Layout::Variable),
        Some(SPARSE) => Some(Layout::Sparse),
        _ => field.metadata().contains_key(RAGGED).then_some(Layout::Ragged),
    }
}

pub(crate) fn read(field: &Field) -> Result<Metadata> {
    let text = field.extension_type_metadata().filter(|text| !text.trim().is_empty()).unwrap_or("{}");
    let metadata: Metadata = serde_json::from_str(text)
        .map_err(|reason| error!(Format, "cannot read the tensor metadata {text}: {reason}"))?;
    ensure!(
        field.extension_type_name() != Some(SPARSE) || metadata.version == Some(SPARSE_VERSION),
        Format,
        "expected sparse storage of version {SPARSE_VERSION}, but the metadata is {text}; a newer tensorcol may read it"
    );
    Ok(metadata)
}

pub(crate) fn write(tensor_type: &TensorType) -> HashMap<String, String> {
    let dims = Some(tensor_type.dims().to_vec());
    let base = Metadata { dim_names: tensor_type.dim_names().map(<[_]>::to_vec), ..Metadata::default() };
    let (name, metadata) = match tensor_type.layout() {
        Layout::Ragged => return HashMap::from([(RAGGED.into(), "true".into())]),
        Layout::Fixed => (FIXED, Metadata { shape: dims, ..base }),
        Layout::Variable => {
            (VARIABLE, Metadata { uniform_shape: dims.filter(|dims| dims.iter().any(Option::is_some)), ..base })
        }
        Layout::Sparse => (SPARSE, Metadata { version: Some(SPARSE_VERSION), shape: dims, ..base }),
    };
    let text = serde_json::json!(metadata).to_string();
    HashMap::from([(EXTENSION_NAME.into(), name.into()), (EXTENSION_METADATA.into(), text)])
}

/// A field's metadata without what declares it a tensor.
pub(crate) fn others(field: &Field) -> HashMap<String, String> {
    let mut metadata = field.metadata().clone();
    if declared_layout(field).is_some() {
        metadata.retain(|key, _| ![EXTENSION_NAME, EXTENSION_METADATA, RAGGED].contains(&key.as_str()));
    }
    metadata
}
