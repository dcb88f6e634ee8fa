//! Which locations are ours to read and write, and S3 for what is left to DataFusion.

use std::path::Path;
use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::execution::runtime_env::RuntimeEnv;

use crate::io::{ReadOptions, is_s3, list_files, names_folder};

/// The path that a location names, or `None` if it lies in a store that only DataFusion knows.
pub(crate) fn own_path<'a>(location: &'a str, runtime: &RuntimeEnv) -> Option<&'a str> {
    if is_s3(Path::new(location)) {
        return (!has_users_store(location, runtime)).then_some(location);
    }
    location.strip_prefix("file://").or((!location.contains("://")).then_some(location))
}

fn has_users_store(location: &str, runtime: &RuntimeEnv) -> bool {
    let bucket = location.split('/').nth(2).unwrap_or_default();
    let store = ObjectStoreUrl::parse(format!("s3://{bucket}")).and_then(|url| runtime.object_store(url));
    #[cfg(feature = "s3")]
    let store = store.ok().filter(|store| store.to_string() != crate::io::s3::Store::NAME).ok_or(());
    store.is_ok()
}

/// Whether a location is in S3 and its key is plain text, as opposed to a URL for a store of the user's.
pub(super) fn is_own_s3(location: &str, runtime: &RuntimeEnv) -> bool {
    own_path(location, runtime).is_some_and(|path| is_s3(Path::new(path)))
}

/// A location as DataFusion needs it, to which `%`, `#` and `?` in a key have a meaning.
pub(crate) fn stock_location(location: &str, runtime: &RuntimeEnv) -> Result<String> {
    if !is_own_s3(location, runtime) {
        return Ok(location.into());
    }
    let is_folder = names_folder(Path::new(location)).map_err(|error| error.in_place(location))?;
    Ok(escape(location) + if is_folder && !location.ends_with('/') { "/" } else { "" })
}

/// Like [`stock_location`], for reading. DataFusion has no globs in a store, so a glob becomes its files.
pub(super) fn stock_inputs(location: &str, format: &str, runtime: &RuntimeEnv) -> Result<Vec<String>> {
    let literal = stock_location(location, runtime)?;
    if !is_own_s3(location, runtime) || !location.contains(['*', '?', '[']) || literal.ends_with('/') {
        return Ok(vec![literal]);
    }
    let files = list_files(location, &ReadOptions::default().with("format", format))?;
    Ok(files.iter().map(|file| escape(&file.to_string_lossy())).collect())
}

fn escape(location: &str) -> String {
    let escape = |letter: char| match letter {
        '%' | '#' | '?' | ' ' | '\\' => format!("%{:02X}", letter as u8),
        other => other.into(),
    };
    let url: String = location.chars().map(escape).collect();
    // A URL may start with a space and a path in S3 may not, so a plan that is analysed again is not escaped twice.
    if url == location { url } else { format!(" {url}") }
}

/// The same runtime, in which a bucket without a registered store is reached as the AWS variables say.
#[cfg(feature = "s3")]
pub(crate) fn with_s3(runtime: &Arc<RuntimeEnv>) -> Arc<RuntimeEnv> {
    let object_store_registry = Arc::new(registry::WithS3(runtime.object_store_registry.clone()));
    Arc::new(RuntimeEnv { object_store_registry, ..RuntimeEnv::clone(runtime) })
}

#[cfg(not(feature = "s3"))]
pub(crate) fn with_s3(runtime: &Arc<RuntimeEnv>) -> Arc<RuntimeEnv> {
    runtime.clone()
}

#[cfg(feature = "s3")]
mod registry {
    use std::sync::Arc;

    use datafusion::error::Result;
    use datafusion::execution::object_store::ObjectStoreRegistry;
    use object_store::ObjectStore;
    use url::Url;

    use crate::io::s3::Store;

    #[derive(Debug)]
    pub(super) struct WithS3(pub Arc<dyn ObjectStoreRegistry>);

    impl ObjectStoreRegistry for WithS3 {
        fn register_store(&self, url: &Url, store: Arc<dyn ObjectStore>) -> Option<Arc<dyn ObjectStore>> {
            self.0.register_store(url, store)
        }

        fn deregister_store(&self, url: &Url) -> Result<Arc<dyn ObjectStore>> {
            self.0.deregister_store(url)
        }

        fn get_store(&self, url: &Url) -> Result<Arc<dyn ObjectStore>> {
            match (self.0.get_store(url), url.scheme(), url.host_str()) {
                (Err(_), "s3", Some(bucket)) => Ok(Arc::new(Store::new(bucket)?)),
                (registered, ..) => registered,
            }
        }
    }
}
