//! The table of functions, and functions of your own.
//!
//! A [`FunctionSpec`] names and describes a function and its [`Param`]s. Its `bind` sees the types and the constants of
//! one call, and gives a [`Bound`]: the type of the result, and the kernel that makes it. SQL, the expression builders,
//! the shell's help, the reference and Python's wrappers all come from the specs of [`all`].
//!
//! ```
//! use tensorcol::functions::{Bound, FunctionSpec, Param};
//!
//! const PARAMS: &[Param] = &[Param::tensor("t", "The tensors."), Param::number("slope", "Scales negatives.").or("0.01")];
//!
//! static LEAKY_RELU: FunctionSpec = FunctionSpec::scalar("leaky_relu", PARAMS, |args| {
//!     let slope = args.number("slope")? as f32;
//!     Bound::each_element(args.tensor_type("t")?, move |x: f32| if x < 0.0 { x * slope } else { x })
//! });
//! assert_eq!(LEAKY_RELU.signature(), "leaky_relu(t [, slope])");
//! ```
//!
//! `sql::register` adds such a function to a session.

// Only SQL asks a spec how its results grow, and what it needs of a shape.
#![cfg_attr(not(feature = "sql"), allow(dead_code))]

mod bind;
mod by_name;
mod call;
mod families;
mod help;
mod param;
mod spec;

pub(crate) use bind::Argument;
pub use bind::{Args, Bound};
#[doc(hidden)]
pub use by_name::{Operand, call};
#[cfg(feature = "sql")]
pub(crate) use call::Call;
#[cfg(feature = "sql")]
pub(crate) use families::DECODE_RESIZED;
pub(crate) use families::find;
pub use families::{all, families};
#[doc(hidden)]
pub use help::help;
pub use param::{Arity, Param, ParamKind};
pub use spec::FunctionSpec;
pub(crate) use spec::{Binder, Growth, ShapeUse};
