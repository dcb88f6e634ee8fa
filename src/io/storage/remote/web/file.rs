//! Ranges of one version of a file on the web.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Mutex;

use bytes::Bytes;
use reqwest::header::{CONTENT_RANGE, ETAG, LAST_MODIFIED};
use reqwest::{Response, StatusCode};
use url::Url;

use super::client::{Attempt, Client, Setback, header, persisting};
use crate::Result;
use crate::io::storage::location::CHANGED;
use crate::io::storage::unfinished::lock;

#[derive(Clone, PartialEq)]
pub(super) struct Version {
    pub len: u64,
    pub tag: Option<String>,
}

pub(super) struct WebFile {
    url: Url,
    known: Mutex<Known>,
    /// Held by the requests that may have to fetch the whole file, so that only one does.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Known {
    version: Option<Version>,
    /// Where the redirects ended, once a range has come from there. Going straight there spares the hub's rate limit.
    ranged_at: Option<Url>,
    /// All of the file, from a server without ranges.
    copy: Option<File>,
}

/// The range and the length that an answer to a range names.
fn content_range(response: &Response) -> Option<(Range<u64>, u64)> {
    let (range, len) = header(response, CONTENT_RANGE)?.strip_prefix("bytes ")?.split_once('/')?;
    let range = range
        .split_once('-')
        .map_or(Some(0..0), |(first, last)| Some(first.parse().ok()?..last.parse::<u64>().ok()?.checked_add(1)?));
    Some((range?, len.parse().ok()?))
}

impl WebFile {
    pub(super) fn new(url: Url) -> Self {
        Self { url, known: Mutex::default(), turn: tokio::sync::Mutex::new(()) }
    }

    /// What the file has of `range`, or `None` if there is no such file.
    pub(super) async fn read(&self, client: &Client, range: Range<u64>) -> Result<Option<(Bytes, Version)>> {
        let turn = self.turn.lock().await;
        let _turn = lock(&self.known).ranged_at.is_none().then_some(turn);
        match self.read_copy(&range)? {
            None => persisting(|| self.attempt(client, range.clone())).await,
            copied => Ok(copied),
        }
    }

    fn read_copy(&self, range: &Range<u64>) -> Result<Option<(Bytes, Version)>> {
        let Known { copy: Some(copy), version: Some(version), .. } = &mut *lock(&self.known) else { return Ok(None) };
        let mut bytes = Vec::new();
        copy.seek(SeekFrom::Start(range.start))?;
        copy.take(range.end - range.start).read_to_end(&mut bytes)?;
        Ok(Some((bytes.into(), version.clone())))
    }

    async fn attempt(&self, client: &Client, range: Range<u64>) -> Attempt<Option<(Bytes, Version)>> {
        let shortcut = lock(&self.known).ranged_at.clone().filter(|url| *url != self.url);
        let direct = match shortcut {
            Some(url) => client.get(&url, Some(&range), true).await,
            None => Ok(None),
        };
        let answer = match direct {
            // A signed address expires.
            Ok(None) | Err(Setback::Lasting(_)) => client.get(&self.url, Some(&range), false).await?,
            other => other?,
        };
        let Some(mut response) = answer else { return Ok(None) };
        let tag = header(&response, ETAG).or_else(|| header(&response, LAST_MODIFIED)).map(String::from);
        if response.status() == StatusCode::OK {
            return self.receive_whole(client, response, range, tag).await.map(Some);
        }
        let is_past_end = response.status() == StatusCode::RANGE_NOT_SATISFIABLE;
        let named = content_range(&response).or((is_past_end && range.start == 0).then_some((0..0, 0)));
        let (sent, len) =
            named.ok_or_else(|| error!(Io, "the server does not say which bytes it sent, or of how many"))?;
        let version = self.settle(Version { len, tag })?;
        if sent != (range.start..range.end.min(len)) {
            return Err(error!(Io, "the server sent the bytes {sent:?} in place of {range:?}").into());
        }
        let bytes = if is_past_end { Bytes::new() } else { client.body(&mut response, sent.end - sent.start).await? };
        if (bytes.len() as u64) < sent.end - sent.start {
            return Err(Setback::Passing(error!(Io, "the server's answer was cut short"), None));
        }
        lock(&self.known).ranged_at = Some(response.url().clone());
        Ok(Some((bytes, version)))
    }

    async fn receive_whole(
        &self,
        client: &Client,
        mut response: Response,
        range: Range<u64>,
        tag: Option<String>,
    ) -> Attempt<(Bytes, Version)> {
        let (mut copy, mut len) = (tempfile::tempfile()?, 0);
        while let Some(chunk) = client.chunk(&mut response).await? {
            copy.write_all(&chunk)?;
            len += chunk.len() as u64;
        }
        self.settle(Version { len, tag })?;
        lock(&self.known).copy = Some(copy);
        let wanted = self.read_copy(&range)?.ok_or_else(|| error!(Io, "the copy of the file was lost"))?;
        // Thousands of small files, each read at once, must not each keep a handle.
        lock(&self.known).copy.take_if(|_| range.start == 0 && range.end >= len);
        Ok(wanted)
    }

    fn settle(&self, found: Version) -> Result<Version> {
        ensure!(*lock(&self.known).version.get_or_insert_with(|| found.clone()) == found, Io, "{CHANGED}");
        Ok(found)
    }
}
