//! The client of one bucket, and its simple requests.

use std::fmt;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::client::SpawnedReqwestConnector;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::{ClientConfigKey, ObjectStore, ObjectStoreExt};

use super::runtime::{Process, Task};
use super::settings::Settings;
use super::{Object, parse_key};
use crate::io::unfinished::lock;
use crate::{Error, Result};

const COPIES_AT_ONCE: usize = 32;

/// The store answers a copy only when it has moved all the bytes.
const COPY_TIME: &str = "15m";

pub(in crate::io) struct Bucket {
    name: String,
    settings: Settings,
    process: &'static Process,
    pub(super) store: AmazonS3,
}

impl Bucket {
    /// Connections are used again for as long as the environment stays the same.
    pub(super) fn named(name: &str) -> Result<Arc<Self>> {
        let (process, settings) = (Process::current()?, Settings::from_environment());
        let mut buckets = lock(&process.buckets);
        buckets.retain(|bucket| bucket.settings == settings);
        if let Some(known) = buckets.iter().find(|bucket| bucket.name == name) {
            return Ok(known.clone());
        }
        let store = connect(settings.builder()?, name, process)?;
        let bucket = Arc::new(Self { name: name.into(), settings, process, store });
        buckets.push(bucket.clone());
        Ok(bucket)
    }

    pub(super) fn explain(&self, failure: &object_store::Error) -> Error {
        self.settings.explain(failure)
    }

    pub(super) fn spawn<T, F>(self: &Arc<Self>, request: impl FnOnce(AmazonS3) -> F) -> Task<T>
    where
        T: Send + 'static,
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        let (answer, bucket) = (request(self.store.clone()), self.clone());
        self.process.spawn(async move { answer.await.map_err(|failure| bucket.explain(&failure)) })
    }

    pub(super) fn run<T, F>(self: &Arc<Self>, request: impl FnOnce(AmazonS3) -> F) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        self.spawn(request).wait()
    }

    /// The objects whose keys start with `prefix`, fetched a page at a time.
    pub(in crate::io) fn list(self: Arc<Self>, prefix: String) -> impl Iterator<Item = Result<Object>> {
        let mut next = Some(PaginatedListOptions::default());
        let pages = std::iter::from_fn(move || {
            let (options, prefix) = (next.take()?, prefix.clone());
            Some(match self.run(|store| async move { store.list_paginated(Some(&prefix), options).await }) {
                Ok(page) => {
                    next =
                        page.page_token.map(|token| PaginatedListOptions { page_token: Some(token), ..<_>::default() });
                    page.result.objects.into_iter().map(|found| Ok(Object::new(&self.name, found))).collect()
                }
                Err(error) => vec![Err(error)],
            })
        });
        pages.flatten()
    }

    /// Someone who may write but not list is told that there are none.
    pub(super) fn has_keys(self: &Arc<Self>, prefix: String) -> Result<bool> {
        self.run(|store| async move {
            let options = PaginatedListOptions { max_keys: Some(1), ..PaginatedListOptions::default() };
            match store.list_paginated(Some(&prefix), options).await {
                Err(failure) if failure.to_string().contains("<Code>AccessDenied<") => Ok(false),
                other => other.map(|page| !page.result.objects.is_empty()),
            }
        })
    }

    pub(in crate::io) fn put(self: &Arc<Self>, key: &str, text: String) -> Result<()> {
        let key = parse_key(key)?;
        self.run(|store| async move { store.put(&key, text.into()).await.map(drop) })
    }

    pub(in crate::io) fn get_text(self: &Arc<Self>, key: &str) -> Result<String> {
        let key = parse_key(key)?;
        let bytes = self.run(|store| async move { store.get(&key).await?.bytes().await })?;
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    pub(in crate::io) fn delete(self: &Arc<Self>, keys: impl IntoIterator<Item = String>) -> Result<()> {
        let keys = keys.into_iter().map(|key| parse_key(&key)).collect::<Result<Vec<_>>>()?;
        self.run(|store| store.delete_stream(stream::iter(keys).map(Ok).boxed()).map_ok(drop).try_collect::<()>())
    }

    /// Copies each first key to the second. Even after a failure, none is still under way when this returns.
    pub(in crate::io) fn copy(self: &Arc<Self>, pairs: &[(String, String)]) -> Result<()> {
        let patient =
            self.settings.builder()?.with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), COPY_TIME);
        let store = connect(patient, &self.name, self.process)?;
        for lot in pairs.chunks(COPIES_AT_ONCE) {
            let start = |(from, to): &(String, String)| {
                let (from, to, store) = (parse_key(from)?, parse_key(to)?, store.clone());
                Ok(self.spawn(|_| async move { store.copy(&from, &to).await }))
            };
            let copies = lot.iter().map(start).collect::<Result<Vec<_>>>()?;
            let outcomes: Vec<_> = copies.into_iter().map(Task::wait).collect();
            outcomes.into_iter().collect::<Result<()>>()?;
        }
        Ok(())
    }
}

/// Its connections live on our threads, whichever runtime polls a request.
fn connect(builder: AmazonS3Builder, name: &str, process: &Process) -> Result<AmazonS3> {
    let connector = SpawnedReqwestConnector::new(process.runtime.handle().clone());
    let built = builder.with_bucket_name(name).with_http_connector(connector).build();
    built.map_err(|reason| error!(Value, "an AWS variable is wrong: {reason}"))
}

impl fmt::Debug for Bucket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Bucket").field(&self.name).finish()
    }
}
