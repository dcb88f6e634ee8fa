//! Seeded shuffles whose order depends on the seed and the length alone.

pub(crate) mod axes;
mod inputs;
pub(crate) mod key;
pub(crate) mod keyed;
mod permutation;
pub(crate) mod rows;

pub use axes::shuffle_axes;
pub use inputs::{ShuffleInput, shuffle};
pub use key::shuffle_key;
pub use permutation::{Order, Permutation};
