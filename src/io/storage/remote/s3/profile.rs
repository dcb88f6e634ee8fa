//! What a profile in `~/.aws` says, as the variables that would say the same.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ini::{Ini, ParseOption};

use crate::Result;

const KEYS: [(&str, &str); 3] = [
    ("aws_access_key_id", "AWS_ACCESS_KEY_ID"),
    ("aws_secret_access_key", "AWS_SECRET_ACCESS_KEY"),
    ("aws_session_token", "AWS_SESSION_TOKEN"),
];

/// Settings by which the AWS tools fetch credentials. Keys beside them belong to another identity.
const FETCHING: [&str; 5] = ["role_arn", "sso_session", "sso_start_url", "login_session", "credential_process"];

pub(super) struct Profile {
    name: String,
    settings: BTreeMap<String, String>,
}

impl Profile {
    /// The profile that `AWS_PROFILE` names, or else the default one, which need not exist.
    pub(crate) fn read(variables: &BTreeMap<String, String>) -> Result<Self> {
        let named = variables.get("AWS_PROFILE");
        let name = named.map_or("default", String::as_str);
        let (mut settings, mut exists) = (BTreeMap::new(), false);
        for (variable, file) in [("AWS_CONFIG_FILE", "config"), ("AWS_SHARED_CREDENTIALS_FILE", "credentials")] {
            let at_home = || Some(std::env::home_dir()?.join(".aws").join(file));
            let Some(path) = variables.get(variable).map(PathBuf::from).or_else(at_home).filter(|path| path.is_file())
            else {
                continue;
            };
            let literal = ParseOption { enabled_quote: false, enabled_escape: false, ..ParseOption::default() };
            // The parser's own message could quote a secret.
            let sections = Ini::load_from_file_opt(&path, literal)
                .map_err(|_| error!(Format, "cannot read {} as a file of AWS profiles", path.display()))?;
            let is_ours = |heading: &str| match heading.split_whitespace().collect::<Vec<_>>()[..] {
                ["profile", found] if file == "config" => found == name,
                _ => heading.trim() == name && (file != "config" || name == "default"),
            };
            for (_, section) in sections.iter().filter(|section| section.0.is_some_and(is_ours)) {
                exists = true;
                settings.extend(section.iter().map(|(key, value)| (key.to_ascii_lowercase(), value.to_owned())));
            }
        }
        ensure!(exists || named.is_none(), Value, "AWS_PROFILE is {name:?}, but the AWS files have no such profile");
        settings.retain(|_, value| !value.is_empty());
        Ok(Self { name: name.into(), settings })
    }

    pub(crate) fn get(&self, key: &str) -> Option<String> {
        self.settings.get(key).cloned()
    }

    pub(super) fn credentials(&self) -> Result<Vec<(String, String)>> {
        if let Some(setting) = FETCHING.iter().find(|setting| self.settings.contains_key(**setting)) {
            bail!(
                Value,
                "the AWS profile {:?} gets its credentials by {setting}, which is not supported; \
                 `aws configure export-credentials --format env` prints them as variables",
                self.name
            );
        }
        Ok(KEYS.iter().filter_map(|(key, variable)| Some((variable.to_string(), self.get(key)?))).collect())
    }
}
