//! One revision of a repository on the hub: its addresses, and the list of its files.

use futures::{Stream, TryStreamExt, stream};
use percent_encoding::percent_decode_str;
use reqwest::header::LINK;
use serde::Deserialize;
use url::Url;

use super::client::{Client, persisting};
use crate::limits::MAX_HEADER_BYTES;
use crate::{Result, hub};

pub(super) struct Repository {
    pub hub: Url,
    /// What stands between `hf://` and the path inside.
    pub spelling: String,
    /// `models`, `datasets` or `spaces`.
    kind: String,
    name: [String; 2],
    revision: String,
}

#[derive(Deserialize)]
pub(super) struct Entry {
    #[serde(rename = "type")]
    kind: String,
    pub path: String,
    #[serde(default)]
    pub size: u64,
    pub oid: Option<String>,
}

impl Repository {
    /// The repository that what follows `hf://` names, and the path inside it.
    pub(super) fn parse(text: &str) -> Result<(Self, &str)> {
        let parts: Vec<_> = text.split('/').collect();
        let (kind, named) = match parts[..] {
            [kind @ ("models" | "datasets" | "spaces"), ref named @ ..] => (kind, named),
            _ => ("models", &parts[..]),
        };
        let wrong =
            || error!(Value, "expected hf://datasets/owner/name[@revision]/path, or hf://owner/name/path for a model");
        let [owner, name, inside @ ..] = named else { return Err(wrong()) };
        let (name, revision) = name.split_once('@').unwrap_or((name, "main"));
        // Only these revisions may hold slashes that are not escaped.
        let (revision, inside) = match (revision, inside) {
            ("refs", [kind @ ("pr" | "convert"), which, inside @ ..]) => (format!("refs/{kind}/{which}"), inside),
            ("~parquet", _) => ("refs/convert/parquet".into(), inside),
            _ => (percent_decode_str(revision).decode_utf8().map_err(|_| wrong())?.into(), inside),
        };
        if !hub::is_name(owner) || !hub::is_name(name) || matches!(&*revision, "" | "." | "..") {
            return Err(wrong());
        }
        let spelling = parts[..parts.len() - inside.len()].join("/");
        let address = Url::parse(&hub::endpoint()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let hub = address.ok_or_else(|| error!(Value, "expected HF_ENDPOINT to start with https:// or http://"))?;
        let inside = text.get(spelling.len() + 1..).unwrap_or_default();
        Ok((Self { hub, spelling, kind: kind.into(), name: [owner.to_string(), name.into()], revision }, inside))
    }

    /// Each step is escaped, its slashes too.
    fn url<'a>(&self, steps: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = self.hub.clone();
        url.path_segments_mut().into_iter().for_each(|mut path| _ = path.pop_if_empty());
        steps.into_iter().for_each(|step| url.path_segments_mut().into_iter().for_each(|mut path| _ = path.push(step)));
        url
    }

    pub(super) fn file_url(&self, path: &str) -> Url {
        let kind = (self.kind != "models").then_some(&*self.kind);
        self.url(
            kind.into_iter().chain([&*self.name[0], &self.name[1], "resolve", &self.revision]).chain(path.split('/')),
        )
    }

    /// The files in a folder, at any depth. Pages are fetched as they are needed.
    pub(super) fn files(&self, client: Client, folder: &str) -> impl Stream<Item = Result<Entry>> + use<> {
        let steps = ["api", &self.kind, &self.name[0], &self.name[1], "tree", &self.revision, folder];
        let mut first = self.url(steps.into_iter().filter(|step| !step.is_empty()));
        first.set_query(Some("recursive=true&expand=false"));
        let pages = stream::try_unfold((Some(first), true), move |(url, is_first)| {
            let client = client.clone();
            async move {
                let Some(url) = url else { return Ok(None) };
                let found = page(&client, &url).await?;
                ensure!(found.is_some() || is_first, Io, "the hub lacks a page of its own listing");
                Ok(found.map(|(entries, next)| (stream::iter(entries.into_iter().map(Ok)), (next, false))))
            }
        });
        pages.try_flatten().try_filter(|entry: &Entry| std::future::ready(entry.kind == "file"))
    }
}

/// Some entries and the address of the next, or `None` if there is no such folder.
async fn page(client: &Client, url: &Url) -> Result<Option<(Vec<Entry>, Option<Url>)>> {
    persisting(|| async {
        let Some(mut response) = client.get(url, None, false).await? else { return Ok(None) };
        let links = response.headers().get_all(LINK).iter().filter_map(|links| links.to_str().ok());
        let links = links.flat_map(|links| links.split('<')).filter_map(|link| link.split_once('>'));
        let next = links.into_iter().find(|(_, about)| about.replace(['"', ' '], "").contains("rel=next"));
        let next = next.map(|(next, _)| response.url().join(next)).transpose();
        let next = next.map_err(|reason| error!(Format, "cannot read the address of the hub's next page: {reason}"))?;
        if next.as_ref() == Some(url) {
            return Err(error!(Format, "the hub's listing has no end").into());
        }
        let entries = serde_json::from_slice(&client.body(&mut response, MAX_HEADER_BYTES as u64).await?);
        Ok(Some((entries.map_err(|reason| error!(Format, "cannot read the hub's listing: {reason}"))?, next)))
    })
    .await
}
