//! Amazon S3 and the stores that speak its protocol, reached as the AWS variables and profiles say.

mod connector;
mod profile;
mod settings;

use std::sync::{Arc, Mutex};

use object_store::aws::{AmazonS3, AmazonS3ConfigKey};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::{ClientConfigKey, ObjectMeta};

use crate::Result;
use crate::io::storage::unfinished::lock;
use settings::Settings;
use tokio::runtime::Handle;

/// The store answers a copy, or the completion of an upload, only when it has moved all the bytes.
const PATIENT_TIME: &str = "15m";

pub(crate) struct Client {
    bucket: String,
    pub(crate) settings: Settings,
    pub(super) store: AmazonS3,
    /// The same store, with time for requests that take minutes.
    pub(super) patient: AmazonS3,
}

impl Client {
    /// Connections are used again for as long as the settings stay the same.
    pub(super) fn for_bucket(bucket: &str, clients: &Mutex<Vec<Arc<Self>>>, runtime: &Handle) -> Result<Arc<Self>> {
        let settings = Settings::read()?;
        let mut clients = lock(clients);
        clients.retain(|client| client.settings == settings);
        if let Some(known) = clients.iter().find(|client| client.bucket == bucket) {
            return Ok(known.clone());
        }
        let connector = connector::Connector(runtime.clone());
        let usual = settings.builder()?.with_bucket_name(bucket).with_http_connector(connector);
        let patient = usual.clone().with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), PATIENT_TIME);
        let [store, patient] =
            [usual, patient].map(|builder| builder.build().map_err(|e| error!(Value, "an AWS variable is wrong: {e}")));
        let client = Arc::new(Self { bucket: bucket.into(), settings, store: store?, patient: patient? });
        clients.push(client.clone());
        Ok(client)
    }

    /// With `most` it is a mere look, and someone who may write but not list is told that there is nothing.
    pub(crate) async fn list(
        self: Arc<Self>,
        prefix: String,
        most: Option<usize>,
    ) -> object_store::Result<Vec<ObjectMeta>> {
        let (mut objects, mut page_token) = (Vec::new(), None);
        loop {
            let options = PaginatedListOptions { max_keys: most, page_token, ..PaginatedListOptions::default() };
            let page = match self.store.list_paginated(Some(&prefix), options).await {
                Err(failure) if most.is_some() && failure.to_string().contains("<Code>AccessDenied<") => break,
                other => other?,
            };
            objects.extend(page.result.objects);
            page_token = page.page_token;
            if page_token.is_none() || most.is_some_and(|most| objects.len() >= most) {
                break;
            }
        }
        Ok(objects)
    }
}
