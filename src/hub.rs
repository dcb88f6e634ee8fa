//! The variables of the Hugging Face hub's own client.

use std::path::PathBuf;
use std::time::Duration;

use crate::Result;

pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

pub(crate) fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| ["1", "on", "yes", "true"].iter().any(|word| value.eq_ignore_ascii_case(word)))
}

pub(crate) fn home() -> Option<PathBuf> {
    let caches =
        || variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cache")));
    variable("HF_HOME").map(PathBuf::from).or_else(|| Some(caches()?.join("huggingface")))
}

pub(crate) fn token() -> Result<Option<String>> {
    let path = || variable("HF_TOKEN_PATH").map(PathBuf::from).or_else(|| Some(home()?.join("token")));
    let token = variable("HF_TOKEN").or_else(|| std::fs::read_to_string(path()?).ok());
    let token = token.map(|token| token.trim().to_owned());
    let token = token.filter(|token| !token.is_empty() && !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN"));
    let is_plain = token.iter().flat_map(|token| token.bytes()).all(|byte| byte.is_ascii_graphic());
    ensure!(is_plain, Value, "the hub's token holds a space or a character that is not ASCII");
    Ok(token)
}

/// Without a slash at its end.
pub(crate) fn endpoint() -> String {
    variable("HF_ENDPOINT").as_deref().unwrap_or("https://huggingface.co").trim().trim_end_matches('/').into()
}

/// How long the hub may be silent.
pub(crate) fn patience() -> Duration {
    Duration::from_secs(variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.parse().ok()).unwrap_or(10))
}

/// Whether this may be the name of an owner or a repository.
pub(crate) fn is_name(name: &str) -> bool {
    !matches!(name, "" | ".")
        && !name.contains("..")
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
}
