//! A bucket as an `ObjectStore`, for DataFusion's own readers and writers.

use std::fmt;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt, future};
use object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta, ObjectStore,
    PutMultipartOptions, PutOptions, PutPayload, PutResult, Result, UploadPart,
};

use super::{Address, Bucket, Key, MARKER, incomplete};
use crate::io::staging::HIDDEN_PREFIX;
use crate::io::unfinished::{Undo, Unfinished, lock};

/// Unlike the client inside, it keeps secrets out of errors, and aborts an upload that is dropped or discarded.
#[derive(Clone, Debug)]
pub(crate) struct Store {
    name: String,
    bucket: Arc<Bucket>,
}

impl Store {
    /// How it prints, which is all that tells it from a user's store.
    pub(crate) const NAME: &str = "tensorcol S3";

    pub(crate) fn new(name: &str) -> crate::Result<Self> {
        let bucket = Bucket::named(name).map_err(|error| error.in_place(format_args!("s3://{name}")))?;
        Ok(Self { name: name.into(), bucket })
    }

    /// DataFusion reads all that a folder holds, so it must not see parts that are staged.
    fn committed(&self, object: ObjectMeta) -> Result<Option<ObjectMeta>> {
        match object.location.filename() {
            Some(MARKER) => {
                Err(generic(incomplete(&Address { bucket: self.name.clone(), key: object.location.into() }.parent())))
            }
            name => Ok((!name.is_some_and(|name| name.starts_with(HIDDEN_PREFIX))).then_some(object)),
        }
    }

    /// DataFusion takes a key that is not found for a folder.
    fn explainer(&self, key: Option<&Key>) -> impl Fn(Error) -> Error + Send + use<> {
        let (bucket, path) = (self.bucket.clone(), format!("s3://{}/{}", self.name, key.unwrap_or(&Key::ROOT)));
        move |failure| match failure {
            Error::NotFound { .. } => Error::NotFound { path: path.clone(), source: bucket.explain(&failure).into() },
            _ => generic(bucket.explain(&failure).in_place(&path)),
        }
    }
}

fn generic(error: crate::Error) -> Error {
    Error::Generic { store: "S3", source: error.into() }
}

impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAME)
    }
}

#[async_trait]
impl ObjectStore for Store {
    async fn put_opts(&self, key: &Key, payload: PutPayload, options: PutOptions) -> Result<PutResult> {
        self.bucket.store.put_opts(key, payload, options).await.map_err(self.explainer(Some(key)))
    }

    async fn put_multipart_opts(&self, key: &Key, options: PutMultipartOptions) -> Result<Box<dyn MultipartUpload>> {
        let begun = Unfinished::begin(|| {
            let (bucket, key) = (self.bucket.clone(), key.clone());
            let upload = bucket.run(|store| async move { store.put_multipart_opts(&key, options).await })?;
            let slot = Arc::new(Mutex::new(Some(upload)));
            let shared = slot.clone();
            let abort = move || {
                if let Some(mut upload) = lock(&shared).take() {
                    let _ = bucket.run(|_| async move { upload.abort().await });
                }
            };
            Ok((slot, Box::new(abort) as Undo))
        });
        let (slot, unfinished) = begun.map_err(generic)?;
        Ok(Box::new(Guarded { store: self.clone(), key: key.clone(), slot, unfinished: Some(unfinished) }))
    }

    async fn get_opts(&self, key: &Key, options: GetOptions) -> Result<GetResult> {
        self.bucket.store.get_opts(key, options).await.map_err(self.explainer(Some(key)))
    }

    fn delete_stream(&self, keys: BoxStream<'static, Result<Key>>) -> BoxStream<'static, Result<Key>> {
        self.bucket.store.delete_stream(keys).map_err(self.explainer(None)).boxed()
    }

    fn list(&self, prefix: Option<&Key>) -> BoxStream<'static, Result<ObjectMeta>> {
        let (store, objects) = (self.clone(), self.bucket.store.list(prefix).map_err(self.explainer(prefix)));
        objects.try_filter_map(move |object| future::ready(store.committed(object))).boxed()
    }

    async fn list_with_delimiter(&self, prefix: Option<&Key>) -> Result<ListResult> {
        let listed = self.bucket.store.list_with_delimiter(prefix).await.map_err(self.explainer(prefix))?;
        let objects = listed.objects.into_iter().filter_map(|object| self.committed(object).transpose());
        Ok(ListResult { objects: objects.collect::<Result<_>>()?, common_prefixes: listed.common_prefixes })
    }

    async fn copy_opts(&self, from: &Key, to: &Key, options: CopyOptions) -> Result<()> {
        self.bucket.store.copy_opts(from, to, options).await.map_err(self.explainer(Some(from)))
    }
}

#[derive(Debug)]
struct Guarded {
    store: Store,
    key: Key,
    /// Empty once the upload has been aborted or completed.
    slot: Arc<Mutex<Option<Box<dyn MultipartUpload>>>>,
    unfinished: Option<Unfinished>,
}

fn discarded() -> Error {
    generic(error!(Io, "the output was discarded"))
}

#[async_trait]
impl MultipartUpload for Guarded {
    fn put_part(&mut self, data: PutPayload) -> UploadPart {
        match lock(&self.slot).as_mut() {
            Some(upload) => upload.put_part(data).map_err(self.store.explainer(Some(&self.key))).boxed(),
            None => future::err(discarded()).boxed(),
        }
    }

    /// It blocks, since a future that is dropped halfway would leave the upload neither completed nor aborted.
    async fn complete(&mut self) -> Result<PutResult> {
        let _not_discarded_meanwhile = self.unfinished.as_ref().ok_or_else(discarded)?.hold().map_err(generic)?;
        let mut upload = lock(&self.slot).take().ok_or_else(discarded)?;
        let completed = self.store.bucket.run(|_| async move {
            let outcome = upload.complete().await;
            if outcome.is_err() {
                let _ = upload.abort().await;
            }
            outcome
        });
        completed.map_err(generic)
    }

    async fn abort(&mut self) -> Result<()> {
        self.unfinished = None;
        Ok(())
    }
}
