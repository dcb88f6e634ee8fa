//! The kernels, held to slow and obvious references in every layout.

mod examples;
mod huge;
mod math;
mod model;
mod moves;
mod ragged;
mod stored;
mod text;
