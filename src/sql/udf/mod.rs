//! The function table and our internal functions, as DataFusion calls them.

pub(crate) mod aggregate;
pub(crate) mod convert;
pub mod expr_fn;
pub(crate) mod foreign;
pub(crate) mod scalar;
pub(crate) mod to_form;
pub(crate) mod witness;
