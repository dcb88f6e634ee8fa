//! GET, with the redirects, retries and waits of the hub's own client.
//!
//! Addresses may be signed, so messages name their hosts alone.

use std::ops::Range;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{ACCEPT_ENCODING, LOCATION, RANGE, RETRY_AFTER};
use reqwest::{Response, StatusCode};
use tokio::time::{sleep, timeout};
use url::{Origin, Url};

use crate::{Error, Result, hub};

const MOST_REDIRECTS: usize = 20;

/// The seconds before each further attempt, unless the server names a time.
const PAUSES: [f64; 5] = [1.0, 2.0, 4.0, 8.0, 8.0];

/// The same for a server that takes no connection.
const CONNECTING_PAUSES: [f64; 3] = [0.2, 0.6, 1.8];

/// The hub counts requests in windows of five minutes.
const LONGEST_WAIT_SECONDS: u64 = 600;

pub(super) fn connections() -> Result<reqwest::Client> {
    let builder = reqwest::Client::builder().user_agent(concat!("tensorcol/", env!("CARGO_PKG_VERSION")));
    let builder = builder.redirect(reqwest::redirect::Policy::none()).no_gzip().no_brotli().no_zstd().no_deflate();
    builder.http1_only().build().map_err(|reason| error!(Io, "cannot make a client for the web: {reason}"))
}

/// Why an attempt failed.
pub(super) enum Setback {
    Lasting(Error),
    Unreachable(Error),
    /// With the seconds that the server asks to be left alone.
    Passing(Error, Option<u64>),
}

impl<E: Into<Error>> From<E> for Setback {
    fn from(error: E) -> Self {
        Self::Lasting(error.into())
    }
}

pub(super) type Attempt<T> = std::result::Result<T, Setback>;

pub(super) async fn persisting<T, F: Future<Output = Attempt<T>>>(mut attempt: impl FnMut() -> F) -> Result<T> {
    let (mut pauses, mut connecting_pauses) = (PAUSES.into_iter(), CONNECTING_PAUSES.into_iter());
    loop {
        let seconds = match attempt().await {
            Ok(outcome) => return Ok(outcome),
            Err(Setback::Lasting(error)) => Err(error),
            Err(Setback::Unreachable(error)) => connecting_pauses.next().ok_or(error),
            Err(Setback::Passing(error, Some(asked))) if asked > LONGEST_WAIT_SECONDS => Err(error),
            Err(Setback::Passing(error, asked)) => {
                pauses.next().map(|usual| asked.map_or(usual, |asked| asked as f64 + 1.0)).ok_or(error)
            }
        };
        sleep(Duration::from_secs_f64(seconds?)).await;
    }
}

pub(super) fn header(response: &Response, name: impl reqwest::header::AsHeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

/// The hub writes `RateLimit: "api";r=0;t=55` for no requests remaining, and 55 seconds to go.
fn asked_wait(response: &Response) -> Option<u64> {
    let limit = header(response, "ratelimit").filter(|_| response.status() == StatusCode::TOO_MANY_REQUESTS);
    let number = |name: &str| {
        let mut pairs = limit?.split([';', ',']).filter_map(|pair| pair.split_once('='));
        pairs.find(|pair| pair.0.trim() == name)?.1.trim().parse::<u64>().ok()
    };
    number("t").filter(|_| number("r") == Some(0)).or_else(|| header(response, RETRY_AFTER)?.trim().parse().ok())
}

fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default()
}

#[derive(Clone)]
pub(super) struct Client {
    connections: reqwest::Client,
    patience: Duration,
    /// The hub, and the token for it.
    hub: Option<(Origin, Option<String>)>,
}

impl Client {
    pub(super) fn new(connections: reqwest::Client, patience: Duration) -> Self {
        Self { connections, patience, hub: None }
    }

    pub(super) fn for_hub(connections: reqwest::Client, address: &Url) -> Result<Self> {
        ensure!(!hub::is_on("HF_HUB_OFFLINE"), Io, "HF_HUB_OFFLINE is set, and hf:// paths are never cached");
        Ok(Self { hub: Some((address.origin(), hub::token()?)), ..Self::new(connections, hub::patience()) })
    }

    async fn in_time<T>(&self, host: &str, step: impl Future<Output = reqwest::Result<T>>) -> Attempt<T> {
        let silent = |_| Setback::Passing(error!(Io, "{host} was silent for {} s", self.patience.as_secs()), None);
        timeout(self.patience, step).await.map_err(silent)?.map_err(|failure| {
            let (is_connecting, failure) = (failure.is_connect(), failure.without_url());
            let cause =
                std::iter::successors(Some(&failure as &dyn std::error::Error), |failure| failure.source()).last();
            let error = error!(Io, "a request to {host} failed: {}", cause.unwrap_or(&failure));
            if is_connecting { Setback::Unreachable(error) } else { Setback::Passing(error, None) }
        })
    }

    /// The next bytes of a body.
    pub(super) async fn chunk(&self, response: &mut Response) -> Attempt<Option<Bytes>> {
        let host = host(response.url()).to_owned();
        self.in_time(&host, response.chunk()).await
    }

    /// All of a body, unless it is longer than `most`.
    pub(super) async fn body(&self, response: &mut Response, most: u64) -> Attempt<Bytes> {
        let mut body = Vec::with_capacity(response.content_length().unwrap_or(0).min(most) as usize);
        while let Some(chunk) = self.chunk(response).await? {
            body.extend_from_slice(&chunk);
            if body.len() as u64 > most {
                return Err(error!(Io, "{} sent more than was asked for", host(response.url())).into());
            }
        }
        Ok(body.into())
    }

    /// The answer at the end of all redirects, or `None` if there is no such file or folder.
    ///
    /// The token goes to the hub alone, and never to an address that `is_redirected` or that a redirect names.
    pub(super) async fn get(
        &self,
        url: &Url,
        range: Option<&Range<u64>>,
        mut is_redirected: bool,
    ) -> Attempt<Option<Response>> {
        let mut url = url.clone();
        for _ in 0..=MOST_REDIRECTS {
            let hub = self.hub.as_ref().filter(|hub| hub.0 == url.origin());
            let mut request = self.connections.get(url.clone()).header(ACCEPT_ENCODING, "identity");
            if let Some(token) = hub.filter(|_| !is_redirected).and_then(|hub| hub.1.as_ref()) {
                request = request.bearer_auth(token);
            }
            if let Some(range) = range {
                request = request.header(RANGE, format!("bytes={}-{}", range.start, range.end - 1));
            }
            let response = self.in_time(host(&url), request.send()).await?;
            let Some(location) = header(&response, LOCATION).filter(|_| response.status().is_redirection()) else {
                return settled(response, hub.is_some(), is_redirected);
            };
            let next = url.join(location).ok().filter(|next| next.scheme() == "https" || next.scheme() == url.scheme());
            url = next.ok_or_else(|| error!(Io, "{} redirects to an address that is not https", host(&url)))?;
            is_redirected = true;
        }
        Err(error!(Io, "{} redirects without end", host(&url)).into())
    }
}

fn settled(response: Response, is_hub: bool, is_redirected: bool) -> Attempt<Option<Response>> {
    let (status, code) = (response.status(), header(&response, "x-error-code").filter(|_| is_hub));
    let answered = format!("{} answered {status}", if is_hub { "the hub" } else { host(response.url()) });
    let advice = match (status.as_u16(), code) {
        (200 | 206 | 416, _) => return Ok(Some(response)),
        (408 | 429 | 500 | 502 | 503 | 504, _) => {
            return Err(Setback::Passing(error!(Io, "{answered}; try again later"), asked_wait(&response)));
        }
        (_, Some("RevisionNotFound")) => "; the repository has no such revision",
        (404, None | Some("EntryNotFound")) => return Ok(None),
        (401 | 403 | 404, _) if is_hub && is_redirected => {
            " after a redirect, which no token follows; if the repository was renamed, give its new name"
        }
        (_, Some("GatedRepo")) => "; the repository is gated, so ask for access on its page, and set HF_TOKEN",
        (401 | 403 | 404, _) if is_hub => "; check the name, and HF_TOKEN if the repository is private or gated",
        _ => "",
    };
    Err(error!(Io, "{answered}{advice}").into())
}
