//! The AWS variables of the environment and of a profile, and messages that keep their secrets.

use std::collections::BTreeMap;
use std::time::Duration;

use object_store::aws::AmazonS3Builder;
use object_store::{BackoffConfig, RetryConfig};

use super::profile::Profile;
use crate::io::storage::location::CHANGED;
use crate::{Error, Result};

const ATTEMPTS: usize = 10;

/// The waits between attempts add up to about half a minute, in which a store that says SlowDown can make room.
const BACKOFF: BackoffConfig =
    BackoffConfig { init_backoff: Duration::from_millis(500), max_backoff: Duration::from_secs(10), base: 3.0 };

/// After this no request is tried again. It outlasts several that time out.
const RETRY_TIME: Duration = Duration::from_secs(20 * 60);

const ENDPOINTS: [&str; 3] = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"];
const CHECK_CREDENTIALS: &str = "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and their rights";

/// It has no `Debug`, so that it cannot be printed by mistake.
#[derive(PartialEq)]
pub(crate) struct Settings(BTreeMap<String, String>);

impl Settings {
    /// An empty variable counts as unset, and the profile gives what the variables do not.
    pub(crate) fn read() -> Result<Self> {
        let texts = std::env::vars_os().filter_map(|(name, value)| {
            let name = name.into_string().ok().filter(|name| name.starts_with("AWS_"))?;
            Some((name, value.to_str()?.trim().to_owned()))
        });
        let mut settings = Self(texts.filter(|(_, value)| !value.is_empty()).collect());
        let profile = Profile::read(&settings.0)?;
        let is_keyed = settings.0.contains_key("AWS_SECRET_ACCESS_KEY");
        if !is_keyed && !settings.has_credentials() {
            settings.0.extend(profile.credentials()?);
        }
        let defaults: [(&[&str], _); 3] = [
            (&["AWS_REGION", "AWS_DEFAULT_REGION"], "region"),
            (&ENDPOINTS, "endpoint_url"),
            (&["AWS_MAX_ATTEMPTS"], "max_attempts"),
        ];
        for (variables, key) in defaults {
            if variables.iter().all(|name| settings.get(name).is_none()) {
                settings.0.extend(profile.get(key).map(|value| (variables[0].into(), value)));
            }
        }
        Ok(settings)
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// The variable that names the endpoint, and its value.
    fn endpoint(&self) -> Option<(&str, &str)> {
        ENDPOINTS.into_iter().find_map(|name| Some((name, self.get(name)?)))
    }

    pub(crate) fn builder(&self) -> Result<AmazonS3Builder> {
        self.check()?;
        let is_http = self.endpoint().is_some_and(|(_, url)| url.to_ascii_lowercase().starts_with("http://"));
        let attempts = self.get("AWS_MAX_ATTEMPTS").map_or(Some(ATTEMPTS), |count| count.parse().ok());
        let Some(max_retries) = attempts.and_then(|count| count.checked_sub(1)) else {
            bail!(Value, "expected AWS_MAX_ATTEMPTS to be 1 or more")
        };
        let retry = RetryConfig { max_retries, retry_timeout: RETRY_TIME, backoff: BACKOFF };
        let known = self.0.iter().filter_map(|(name, value)| Some((name.to_ascii_lowercase().parse().ok()?, value)));
        let defaults = AmazonS3Builder::new().with_allow_http(is_http).with_retry(retry);
        Ok(known.fold(defaults, |builder, (name, value)| builder.with_config(name, value)))
    }

    /// Refuses what the client would panic on, or take long to find out.
    fn check(&self) -> Result<()> {
        for name in ["AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_DEFAULT_REGION"] {
            let is_plain = self.get(name).is_none_or(|value| value.bytes().all(|byte| byte.is_ascii_graphic()));
            ensure!(is_plain, Value, "{name} holds a space, a line break or a character that is not ASCII");
        }
        if let Some((name, text)) = self.endpoint() {
            let is_url = url::Url::parse(text).is_ok_and(|url| ["http", "https"].contains(&url.scheme()));
            let is_plain = text.contains("://") && text.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'@');
            ensure!(is_url && is_plain, Value, "expected {name} to look like https://host:port, without a password");
        }
        ensure!(
            self.get("AWS_ACCESS_KEY_ID").is_some() == self.get("AWS_SECRET_ACCESS_KEY").is_some(),
            Value,
            "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        );
        // The client's last resort is the metadata address of EC2, where other machines wait in vain.
        ensure!(
            self.has_credentials() || self.says("AWS_EC2_METADATA_DISABLED", "false"),
            Io,
            "there are no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, or \
             AWS_SKIP_SIGNATURE=true for a public bucket, or AWS_EC2_METADATA_DISABLED=false for the role of an EC2 machine"
        );
        Ok(())
    }

    fn says(&self, name: &str, word: &str) -> bool {
        self.get(name).is_some_and(|value| value.eq_ignore_ascii_case(word))
    }

    fn has_credentials(&self) -> bool {
        let has = |name| self.get(name).is_some();
        has("AWS_ACCESS_KEY_ID")
            || has("AWS_WEB_IDENTITY_TOKEN_FILE") && has("AWS_ROLE_ARN")
            || has("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")
            || has("AWS_CONTAINER_CREDENTIALS_FULL_URI") && has("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")
            || self.says("AWS_SKIP_SIGNATURE", "true")
    }

    /// The gist of a failure. The store's whole answer can quote the request, with its session token.
    pub(crate) fn explain(&self, failure: &object_store::Error) -> Error {
        use object_store::Error::{NotFound, PermissionDenied, Precondition, Unauthenticated};
        let text = failure.to_string();
        let element = |name: &str| Some(text.split_once(&format!("<{name}>"))?.1.split_once('<')?.0);
        let message = match (failure, element("Code")) {
            (_, Some("NoSuchBucket")) => "there is no such bucket".into(),
            (Precondition { .. }, _) => CHANGED.into(),
            (NotFound { .. }, None | Some("NoSuchKey")) => "there is no such object".into(),
            (_, Some(code @ ("AccessDenied" | "InvalidAccessKeyId" | "SignatureDoesNotMatch"))) => {
                format!("the store refused access ({code}); {CHECK_CREDENTIALS}")
            }
            (_, Some(code)) => format!("the store answered {code}: {}", element("Message").unwrap_or_default()),
            (PermissionDenied { .. } | Unauthenticated { .. }, None) => {
                format!("the store refused access; {CHECK_CREDENTIALS}")
            }
            _ => {
                let causes = std::iter::successors(Some(failure as &dyn std::error::Error), |cause| cause.source());
                let endpoint = self.endpoint().map_or("Amazon S3", |endpoint| endpoint.1);
                format!("a request to {endpoint} failed: {}", causes.last().unwrap_or(failure))
            }
        };
        let is_secret = |name: &str| ["SECRET", "TOKEN", "KEY"].iter().any(|word| name.contains(word));
        // A value of a few letters is no secret, and would match inside ordinary words.
        let secrets = self.0.iter().filter(|(name, value)| is_secret(name) && value.len() >= 8);
        error!(Io, "{}", secrets.fold(message, |message, (_, secret)| message.replace(secret, "***")))
    }
}
