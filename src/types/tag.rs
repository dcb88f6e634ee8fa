//! The tensor type as the name of a child field, such as `t[2,3]`.
//!
//! A query plan drops field metadata in many places but keeps data types whole, so inside one the shape travels
//! here. Tags are put on where data enters a plan and taken off where it leaves.

use arrow::datatypes::{DataType, FieldRef};

use super::{Dims, Layout, TensorType};

/// What a tag says. Nothing here has been checked against the storage.
#[derive(Debug)]
pub(crate) struct Tag {
    pub layout: Layout,
    pub dims: Dims,
    pub dim_names: Option<Vec<String>>,
}

/// Lists describe themselves, so their tag only says that they are meant as tensors.
const RAGGED: &str = "t[ragged]";

pub(crate) fn write(tensor_type: &TensorType) -> String {
    let letter = match tensor_type.layout() {
        Layout::Ragged => return RAGGED.into(),
        Layout::Sparse => 's',
        Layout::Fixed | Layout::Variable => 't',
    };
    let sizes: Vec<_> = tensor_type.dims().iter().map(|size| size.map_or("?".into(), |n| n.to_string())).collect();
    let names = tensor_type.dim_names().map(|names| serde_json::json!(names).to_string());
    format!("{letter}[{}]{}", sizes.join(","), names.unwrap_or_default())
}

pub(crate) fn read(name: &str) -> Option<Tag> {
    if name == RAGGED {
        return Some(Tag { layout: Layout::Ragged, dims: Dims::new(), dim_names: None });
    }
    let (sizes, names) = name.strip_prefix(['t', 's'])?.strip_prefix('[')?.split_once(']')?;
    let size = |text: &str| if text == "?" { Some(None) } else { text.parse().ok().map(Some) };
    let dims: Dims = sizes.split_terminator(',').map(size).collect::<Option<_>>()?;
    let dim_names = if names.is_empty() { None } else { Some(serde_json::from_str(names).ok()?) };
    let dense = if dims.contains(&None) { Layout::Variable } else { Layout::Fixed };
    Some(Tag { layout: if name.starts_with('s') { Layout::Sparse } else { dense }, dims, dim_names })
}

/// The child field of any kind of list.
pub(crate) fn list_child(data_type: &DataType) -> Option<&FieldRef> {
    match data_type {
        DataType::List(child)
        | DataType::LargeList(child)
        | DataType::FixedSizeList(child, _)
        | DataType::ListView(child)
        | DataType::LargeListView(child) => Some(child),
        _ => None,
    }
}

/// The tag that a data type carries, whether or not its storage still agrees.
pub(crate) fn find(data_type: &DataType) -> Option<Tag> {
    match data_type {
        DataType::Struct(members) => {
            let (_, holder) = members.find("data").or_else(|| members.find("values"))?;
            let tag = read(list_child(holder.data_type())?.name())?;
            matches!(tag.layout, Layout::Variable | Layout::Sparse).then_some(tag)
        }
        other => read(list_child(other)?.name()).filter(|tag| matches!(tag.layout, Layout::Fixed | Layout::Ragged)),
    }
}
