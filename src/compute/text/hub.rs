//! One file of a model on the Hugging Face hub, by way of the cache and the variables of the hub's own client.

use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use url::Url;

use crate::hub::{endpoint, home, is_name, is_on, patience, token, variable};

type Result<T> = tokenizers::Result<T>;

const MOST_REDIRECTS: usize = 10;
const MOST_BYTES: u64 = 1 << 30;

/// What `parse` makes of the file. Only a download that it accepts is kept.
pub(super) fn load<T>(model: &str, file: &str, parse: impl Fn(&[u8]) -> Result<T>) -> Result<T> {
    if model.split('/').count() > 2 || !model.split('/').all(is_name) {
        return Err("there is no such file, and a model on the hub is named as in owner/name".into());
    }
    let cache = variable("HF_HUB_CACHE").map(PathBuf::from).or_else(|| Some(home()?.join("hub")));
    let folder = cache.map(|cache| cache.join(format!("models--{}", model.replace('/', "--"))));
    let cached = |folder: &PathBuf| {
        let commit = fs::read_to_string(folder.join("refs/main")).ok()?;
        fs::read(folder.join("snapshots").join(commit.trim()).join(file)).ok()
    };
    if let Some(bytes) = folder.as_ref().and_then(cached) {
        return parse(&bytes);
    }
    if is_on("HF_HUB_OFFLINE") {
        return Err("HF_HUB_OFFLINE is set, and the model is not in the cache".into());
    }
    let (bytes, commit) = download(model, file)?;
    let parsed = parse(&bytes)?;
    // Some mirrors of the hub do not name the commit, and a cache that cannot be written only costs time.
    if let Some((folder, commit)) = folder.zip(commit) {
        let _ = save(&folder.join("snapshots").join(&commit).join(file), &bytes)
            .and_then(|()| save(&folder.join("refs/main"), commit.as_bytes()));
    }
    Ok(parsed)
}

fn save(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    file.write_all(bytes)?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

/// The bytes, and the commit that they belong to.
fn download(model: &str, file: &str) -> Result<(Vec<u8>, Option<String>)> {
    let (first, patience) = (Url::parse(&format!("{}/{model}/resolve/main/{file}", endpoint()))?, patience());
    let agent = ureq::AgentBuilder::new().try_proxy_from_env(true).redirects(0);
    let agent = agent.timeout_connect(patience).timeout_read(patience).timeout_write(patience).build();
    let (mut url, mut token, mut commit) = (first.clone(), token()?, None);
    for _ in 0..=MOST_REDIRECTS {
        // The token is for the hub alone, and not for the store to which it redirects.
        token.take_if(|_| url.origin() != first.origin());
        let request = token.iter().fold(agent.request_url("GET", &url), |request, token| {
            request.set("Authorization", &format!("Bearer {token}"))
        });
        // A redirect's address is signed, so no message quotes it.
        let answer = request.call().map_err(|failure| match failure {
            ureq::Error::Status(status @ (401 | 403 | 404), _) => {
                format!("the hub answered {status}; check the name, and HF_TOKEN if the model is private or gated")
            }
            ureq::Error::Status(status, _) => format!("the hub answered {status}"),
            ureq::Error::Transport(failure) => {
                let cause = std::error::Error::source(&failure).map_or(failure.kind().to_string(), ToString::to_string);
                format!("a request to {} failed: {cause}", url.host_str().unwrap_or_default())
            }
        })?;
        let is_commit = |text: &&str| text.len() == 40 && text.bytes().all(|digit| digit.is_ascii_hexdigit());
        commit = commit.or(answer.header("x-repo-commit").filter(is_commit).map(String::from));
        match answer.header("location").filter(|_| (300..400).contains(&answer.status())) {
            Some(location) => url = url.join(location)?,
            None => {
                let mut bytes = Vec::new();
                answer.into_reader().take(MOST_BYTES).read_to_end(&mut bytes)?;
                return Ok((bytes, commit));
            }
        }
    }
    Err("the hub redirects without end".into())
}
