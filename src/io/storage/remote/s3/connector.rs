//! Connections that live on our threads, and that give up sooner on a store that is not there than on a busy one.

use std::sync::OnceLock;
use std::time::Duration;

use async_trait::async_trait;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    SpawnedReqwestConnector,
};
use object_store::{ClientOptions, Result};
use tokio::runtime::Handle;

/// The waits before further attempts to connect.
const PAUSES: [Duration; 3] = [Duration::from_millis(200), Duration::from_millis(600), Duration::from_millis(1800)];

#[derive(Debug)]
pub(super) struct Connector(pub Handle);

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> Result<HttpClient> {
        Ok(HttpClient::new(Service { runtime: self.0.clone(), options: options.clone(), client: OnceLock::new() }))
    }
}

#[derive(Debug)]
struct Service {
    runtime: Handle,
    options: ClientOptions,
    /// Made on first use, since it loads the system's certificates.
    client: OnceLock<HttpClient>,
}

impl Service {
    fn client(&self) -> Result<&HttpClient> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let made = SpawnedReqwestConnector::new(self.runtime.clone()).connect(&self.options)?;
        Ok(self.client.get_or_init(|| made))
    }
}

#[async_trait]
impl HttpService for Service {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        // The client above tries no error of this kind again.
        let client = self.client().map_err(|failure| HttpError::new(HttpErrorKind::Unknown, failure))?;
        let mut pauses = PAUSES.into_iter();
        loop {
            match client.execute(request.clone()).await {
                Err(failure) if failure.kind() == HttpErrorKind::Connect => match pauses.next() {
                    Some(pause) => tokio::time::sleep(pause).await,
                    None => return Err(HttpError::new(HttpErrorKind::Unknown, failure)),
                },
                outcome => return outcome,
            }
        }
    }
}
