//! From the arguments of a call to its result type and its kernel.

mod args;
mod argument;
mod bound;
mod constant;
mod input;

pub use args::Args;
pub(crate) use argument::Argument;
pub(super) use argument::place;
pub use bound::Bound;
pub(super) use input::Input;
