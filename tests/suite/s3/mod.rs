//! Object storage, against SeaweedFS on loopback.

#[cfg(feature = "cli")]
mod commands;
#[cfg(all(unix, feature = "cli"))]
mod failures;
#[cfg(unix)]
mod library;
#[cfg(unix)]
mod proxy;
#[cfg(unix)]
mod requests;
mod server;
#[cfg(all(unix, feature = "cli"))]
mod service;

pub(crate) use server::Server;
