//! How the locations of SQL become our paths.

use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::execution::runtime_env::RuntimeEnv;

use crate::io::Stores;

pub(crate) fn path_of(location: &str) -> &str {
    location.strip_prefix("file://").unwrap_or(location)
}

/// The stores that a session has now or is given later.
pub(crate) fn stores_of(runtime: &RuntimeEnv) -> Stores {
    let registry = runtime.object_store_registry.clone();
    Stores::new(Box::new(move |root| registry.get_store(ObjectStoreUrl::parse(root).ok()?.as_ref()).ok()))
}
