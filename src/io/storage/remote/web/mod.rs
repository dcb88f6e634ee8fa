//! Files on web servers and on the Hugging Face hub, as object stores that can only be read.

mod client;
mod file;
mod repository;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use object_store::path::Path as Key;
use object_store::{
    CopyOptions, GetOptions, GetRange, GetResult, GetResultPayload, ListResult, MultipartUpload, ObjectMeta,
    ObjectStore, PutMultipartOptions, PutOptions, PutPayload, PutResult,
};
use url::Url;

use super::bucket::parse_key;
use super::runtime::Process;
use crate::Result;
use crate::io::storage::unfinished::lock;
use client::Client;
use file::WebFile;
use repository::Repository;

/// How long a server that is not the hub may be silent.
const PATIENCE: Duration = Duration::from_secs(30);

/// The key of the one file that a URL names.
const ONLY_KEY: &str = "file";

/// The store, its name and the key for what follows `scheme://`, where the scheme is `http`, `https` or `hf`.
pub(super) fn locate<'a>(scheme: &str, rest: &'a str) -> Result<(Arc<dyn ObjectStore>, String, &'a str)> {
    let connections = Process::current()?.web_connections.get_or_init(client::connections).clone()?;
    let (site, client, bucket, key) = if scheme == "hf" {
        let (repository, key) = Repository::parse(rest)?;
        let (client, name) = (Client::for_hub(connections, &repository.hub)?, repository.spelling.clone());
        (Site::Hub(repository.into()), client, name, key)
    } else {
        let url =
            Url::parse(&format!("{scheme}://{rest}")).map_err(|reason| error!(Value, "this is no URL: {reason}"))?;
        (Site::File(url), Client::new(connections, PATIENCE), String::new(), ONLY_KEY)
    };
    Ok((Arc::new(WebStore { site, client, files: Mutex::default() }), bucket, key))
}

enum Site {
    File(Url),
    Hub(Arc<Repository>),
}

struct WebStore {
    site: Site,
    client: Client,
    /// What is known of those that have been asked for.
    files: Mutex<HashMap<Key, Arc<WebFile>>>,
}

/// [`Bucket`] takes our error out of this again.
fn failure(error: crate::Error) -> object_store::Error {
    object_store::Error::Generic { store: "web", source: error.into() }
}

fn unserved<T>() -> object_store::Result<T> {
    Err(failure(error!(Io, "the web and the hub can only be read")))
}

fn described(location: Key, size: u64, e_tag: Option<String>) -> ObjectMeta {
    ObjectMeta { location, last_modified: Default::default(), size, e_tag, version: None }
}

impl WebStore {
    fn file(&self, key: &Key) -> Arc<WebFile> {
        let url = || match &self.site {
            Site::File(url) => url.clone(),
            Site::Hub(repository) => repository.file_url(key.as_ref()),
        };
        lock(&self.files).entry(key.clone()).or_insert_with(|| WebFile::new(url()).into()).clone()
    }
}

#[async_trait]
impl ObjectStore for WebStore {
    /// A file keeps to the version that it first saw, so the caller's condition is not needed.
    async fn get_opts(&self, key: &Key, options: GetOptions) -> object_store::Result<GetResult> {
        // A byte tells the size, and a signed URL may allow no HEAD.
        let range = if let Some(GetRange::Bounded(range)) = options.range { range } else { 0..1 };
        let is_pattern = options.head && key.as_ref().contains('*');
        let found =
            if is_pattern { None } else { self.file(key).read(&self.client, range.clone()).await.map_err(failure)? };
        let missing = || object_store::Error::NotFound { path: key.to_string(), source: "the server has none".into() };
        let (bytes, version) = found.ok_or_else(missing)?;
        let meta = described(key.clone(), version.len, version.tag.filter(|_| options.head));
        let payload = GetResultPayload::Stream(stream::iter([Ok(bytes)]).boxed());
        Ok(GetResult { payload, meta, range, attributes: Default::default() })
    }

    fn list(&self, folder: Option<&Key>) -> BoxStream<'static, object_store::Result<ObjectMeta>> {
        let Site::Hub(repository) = &self.site else { return stream::empty().boxed() };
        let files = repository.files(self.client.clone(), folder.map_or("", Key::as_ref));
        let listed =
            |file: repository::Entry| async move { Ok(described(parse_key(&file.path)?, file.size, file.oid)) };
        files.and_then(listed).map_err(failure).boxed()
    }

    async fn list_with_delimiter(&self, _: Option<&Key>) -> object_store::Result<ListResult> {
        unserved()
    }

    async fn put_opts(&self, _: &Key, _: PutPayload, _: PutOptions) -> object_store::Result<PutResult> {
        unserved()
    }

    async fn put_multipart_opts(
        &self,
        _: &Key,
        _: PutMultipartOptions,
    ) -> object_store::Result<Box<dyn MultipartUpload>> {
        unserved()
    }

    async fn copy_opts(&self, _: &Key, _: &Key, _: CopyOptions) -> object_store::Result<()> {
        unserved()
    }

    fn delete_stream(
        &self,
        _: BoxStream<'static, object_store::Result<Key>>,
    ) -> BoxStream<'static, object_store::Result<Key>> {
        stream::iter([unserved()]).boxed()
    }
}

/// It holds a token, and addresses that may be signed.
impl fmt::Debug for WebStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("WebStore")
    }
}

impl fmt::Display for WebStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
