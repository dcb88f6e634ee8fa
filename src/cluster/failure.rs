//! Errors on their way from a task to the client. Ballista passes on only their debug text, inside text of its own.

use ballista_core::error::BallistaError;
use base64::prelude::{BASE64_STANDARD, Engine};
use datafusion::error::DataFusionError;

use crate::sql::describe_error;
use crate::{Error, ErrorKind};

const OPENING: &str = "<tensorcol:";

/// What a task says when only running its whole job again gives the right rows.
pub(super) const START_OVER: &str = "an executor was lost in the middle of an exchange";

const KINDS: [ErrorKind; 10] = {
    use ErrorKind::*;
    [Value, Shape, Axis, Index, Type, Layout, Null, Limit, Format, Io]
};

/// Wraps the error of a task so that it arrives as it reads here. Ballista's own stay, since it recovers from some.
pub(super) fn pack(error: DataFusionError) -> DataFusionError {
    let kind = match error.find_root() {
        DataFusionError::External(inner) if inner.is::<BallistaError>() => return error,
        DataFusionError::External(inner) => inner.downcast_ref().map_or(ErrorKind::Value, Error::kind),
        DataFusionError::ResourcesExhausted(_) => ErrorKind::Limit,
        DataFusionError::IoError(_) => ErrorKind::Io,
        _ => ErrorKind::Value,
    };
    let (kind, message) = (KINDS.iter().position(|&known| known == kind).unwrap_or(0), describe_error(&error));
    log::warn!("a task failed: {message}");
    DataFusionError::Execution(format!("{OPENING}{kind}:{}>", BASE64_STANDARD.encode(message)))
}

/// The error that Ballista's report on a job speaks of.
pub(super) fn unpack(report: &str) -> Error {
    let packed = || {
        let (kind, message) = report.split_once(OPENING)?.1.split_once('>')?.0.split_once(':')?;
        let message = String::from_utf8(BASE64_STANDARD.decode(message).ok()?).ok()?;
        Some(Error::new(*KINDS.get(kind.parse::<usize>().ok()?)?, message))
    };
    packed().unwrap_or_else(|| error!(Io, "the job failed on the cluster: {}", report.trim()))
}
