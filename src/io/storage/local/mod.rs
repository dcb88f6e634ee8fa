//! Changing this machine's folders without showing half a change or widening access.

pub(crate) mod access;
pub(crate) mod update;
