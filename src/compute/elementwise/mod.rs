//! Kernels that make each element from those at the same position.

pub(crate) mod arithmetic;
pub(crate) mod choose;
pub(crate) mod one_hot;
pub(crate) mod pairs;
pub(crate) mod single;
pub(crate) mod transcendental;
pub(crate) mod unary;
