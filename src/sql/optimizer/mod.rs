//! Rules for speed, memory and the order of rows.

pub(crate) mod keep_order;
mod short_labels;
pub(crate) mod sort_keys;
mod tensor_keys;
mod used_members;
mod whole_groups;
pub(crate) mod wide_rows;
