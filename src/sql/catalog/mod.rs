//! Tables: files, views and table functions, each with its tensors tagged.

pub(crate) mod describe;
pub(crate) mod external;
pub(crate) mod file_table;
pub(crate) mod layer;
pub(crate) mod nearest;
pub(crate) mod packed;
pub(crate) mod read_tensors;
pub(crate) mod settings;
pub(crate) mod shuffled;
pub(crate) mod sources;
pub(crate) mod tagged_table;
pub(crate) mod type_names;
