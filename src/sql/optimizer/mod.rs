//! Rules for speed, memory and the order of rows.

pub(crate) mod keep_order;
mod short_labels;
pub(crate) mod sort_keys;
pub(crate) mod wide_rows;
