//! The client of one bucket, and its simple requests.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use object_store::path::Path as Key;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, WriteMultipart};

use super::runtime::{Process, Task};
#[cfg(feature = "s3")]
use super::s3::Client;
use crate::io::storage::location::CHANGED;
use crate::{Error, Result};

pub(crate) const UPLOAD_PART_BYTES: usize = 8 << 20;

/// S3's limit for one upload.
pub(super) const MAX_UPLOAD_PARTS: usize = 10_000;

const COPIES_AT_ONCE: usize = 32;
const UPLOAD_PARTS_AT_ONCE: usize = 4;

pub(crate) struct Bucket {
    process: &'static Process,
    store: Arc<dyn ObjectStore>,
    /// Absent for a store that a user registered, which offers only what every `ObjectStore` does.
    #[cfg(feature = "s3")]
    pub s3: Option<Arc<Client>>,
}

impl Bucket {
    pub(super) fn registered(store: Arc<dyn ObjectStore>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            process: Process::current()?,
            store,
            #[cfg(feature = "s3")]
            s3: None,
        }))
    }

    #[cfg(feature = "s3")]
    pub(super) fn in_s3(name: &str) -> Result<Arc<Self>> {
        let process = Process::current()?;
        let client = Client::for_bucket(name, &process.clients, process.runtime.handle())?;
        Ok(Arc::new(Self { process, store: Arc::new(client.store.clone()), s3: Some(client) }))
    }

    fn explain(&self, failure: &object_store::Error) -> Error {
        #[cfg(feature = "s3")]
        if let Some(client) = &self.s3 {
            return client.settings.explain(failure);
        }
        match failure {
            object_store::Error::NotFound { .. } => error!(Io, "there is no such object"),
            object_store::Error::Precondition { .. } => error!(Io, "{CHANGED}"),
            object_store::Error::Generic { source, .. } if let Some(ours) = source.downcast_ref::<Error>() => {
                ours.clone()
            }
            other => error!(Io, "{other}"),
        }
    }

    pub(super) fn spawn<T, F>(self: &Arc<Self>, request: impl FnOnce(Arc<dyn ObjectStore>) -> F) -> Task<T>
    where
        T: Send + 'static,
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        let _a_store_may_need_its_runtime_at_once = self.process.runtime.enter();
        let (answer, bucket) = (request(self.store.clone()), self.clone());
        self.process.spawn(async move { answer.await.map_err(|failure| bucket.explain(&failure)) })
    }

    pub(crate) fn run<T, F>(self: &Arc<Self>, request: impl FnOnce(Arc<dyn ObjectStore>) -> F) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        self.spawn(request).wait()
    }

    /// The objects whose keys start with `prefix`, or the first `most` of them.
    pub(crate) fn list(self: &Arc<Self>, prefix: String, most: Option<usize>) -> Result<Vec<ObjectMeta>> {
        #[cfg(feature = "s3")]
        if let Some(client) = self.s3.clone() {
            return self.run(|_| client.list(prefix, most));
        }
        let folder = parse_key(prefix.rsplit_once('/').map_or("", |halves| halves.0))?;
        let is_wanted = move |found: &ObjectMeta| std::future::ready(found.location.as_ref().starts_with(&prefix));
        self.run(|store| store.list(Some(&folder)).try_filter(is_wanted).take(most.unwrap_or(usize::MAX)).try_collect())
    }

    pub(crate) fn put(self: &Arc<Self>, key: &str, text: String) -> Result<()> {
        let key = parse_key(key)?;
        self.run(|store| async move { store.put(&key, text.into()).await.map(drop) })
    }

    /// Makes an empty object, and says whether the key was free. A store that cannot tell says that it was.
    pub(crate) fn claim(self: &Arc<Self>, key: &str) -> Result<bool> {
        let key = parse_key(key)?;
        self.run(|store| async move {
            match store.put_opts(&key, "".into(), PutMode::Create.into()).await {
                Ok(_) => Ok(true),
                Err(object_store::Error::AlreadyExists { .. }) => Ok(false),
                Err(_) => store.put(&key, "".into()).await.map(|_| true),
            }
        })
    }

    /// Makes an object of a file, whole or not at all.
    pub(crate) fn put_file(self: &Arc<Self>, key: &str, file: Arc<File>) -> Result<()> {
        let (key, length) = (parse_key(key)?, file.metadata()?.len() as usize);
        (&*file).rewind()?;
        let part_bytes = UPLOAD_PART_BYTES.max(length.div_ceil(MAX_UPLOAD_PARTS));
        let next_part = move || {
            let mut bytes = Vec::with_capacity(part_bytes.min(length));
            let unreadable =
                |reason: io::Error| object_store::Error::Generic { store: "TMPDIR", source: reason.into() };
            (&*file).take(part_bytes as u64).read_to_end(&mut bytes).map(|_| bytes).map_err(unreadable)
        };
        self.run(|store| async move {
            if length <= part_bytes {
                return store.put(&key, next_part()?.into()).await.map(drop);
            }
            let mut upload = WriteMultipart::new_with_chunk_size(store.put_multipart(&key).await?, part_bytes);
            for _ in 0..length.div_ceil(part_bytes) {
                match upload.wait_for_capacity(UPLOAD_PARTS_AT_ONCE).await.and_then(|()| next_part()) {
                    Ok(bytes) => upload.put(bytes.into()),
                    Err(failure) => {
                        let _ = upload.abort().await;
                        return Err(failure);
                    }
                }
            }
            upload.finish().await.map(drop)
        })
    }

    #[cfg(feature = "s3")]
    pub(crate) fn get_text(self: &Arc<Self>, key: &str) -> Result<String> {
        let key = parse_key(key)?;
        let bytes = self.run(|store| async move { store.get(&key).await?.bytes().await })?;
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    /// A key that is not there is no failure.
    pub(crate) fn delete(self: &Arc<Self>, keys: impl IntoIterator<Item = String>) -> Result<()> {
        let keys = keys.into_iter().map(|key| parse_key(&key)).collect::<Result<Vec<_>>>()?;
        let counts = |outcome: &object_store::Result<()>| {
            std::future::ready(!matches!(outcome, Err(object_store::Error::NotFound { .. })))
        };
        self.run(|store| {
            store.delete_stream(stream::iter(keys).map(Ok).boxed()).map_ok(drop).filter(counts).try_collect::<()>()
        })
    }

    /// Copies each first key to the second. Even after a failure, none is still under way when this returns.
    pub(crate) fn copy(self: &Arc<Self>, pairs: &[(String, String)]) -> Result<()> {
        let store = self.store.clone();
        #[cfg(feature = "s3")]
        let store = self.s3.as_ref().map_or(store, |client| Arc::new(client.patient.clone()));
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

/// A user's store might print its secrets.
impl fmt::Debug for Bucket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Bucket")
    }
}

/// Nothing is escaped or unescaped.
pub(super) fn parse_key(key: &str) -> Result<Key> {
    Key::parse(key).map_err(|_| error!(Value, "a key cannot hold //, a control character, or a folder named . or .."))
}
