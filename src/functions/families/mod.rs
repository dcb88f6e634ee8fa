//! The functions of tensorcol, a file for each family.

mod across_rows;
mod build;
mod convert;
mod elementwise;
mod images;
mod inspect;
mod logic;
mod make;
mod manipulate;
mod order;
mod products;
mod ragged;
mod reduce;
mod shared;
mod tables;
mod text;
mod transcendental;

use super::FunctionSpec;
#[cfg(feature = "sql")]
pub(crate) use images::DECODE_RESIZED;

/// The title and the functions of each family, in the order of the reference.
pub fn families() -> impl Iterator<Item = (&'static str, &'static [FunctionSpec])> {
    [
        ("Make", make::MAKE),
        ("Build", build::BUILD),
        ("Inspect", inspect::INSPECT),
        ("Convert", convert::CONVERT),
        ("Move", manipulate::MOVE),
        ("Join and split", manipulate::JOIN),
        ("Ragged", ragged::RAGGED),
        ("Images", images::IMAGES),
        ("Text and labels", text::TEXT),
        ("Compare", reduce::COMPARE),
        ("Compare by element", logic::COMPARE_BY_ELEMENT),
        ("Logic, bits and bytes", logic::BITS),
        ("Element-wise", elementwise::ELEMENTWISE),
        ("Transcendental", transcendental::TRANSCENDENTAL),
        ("Order", order::ORDER),
        ("Select and count", order::SELECT),
        ("Scan", reduce::SCANS),
        ("Reduce", reduce::REDUCE),
        ("Products", products::PRODUCTS),
        ("Across rows", across_rows::ACROSS_ROWS),
        ("Tables", tables::TABLES),
    ]
    .into_iter()
}

/// Every function of tensorcol.
pub fn all() -> impl Iterator<Item = &'static FunctionSpec> {
    families().flat_map(|family| family.1)
}

pub(crate) fn find(name: &str) -> Option<&'static FunctionSpec> {
    all().find(|spec| spec.name() == name)
}
