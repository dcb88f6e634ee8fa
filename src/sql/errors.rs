//! Our errors inside DataFusion's, and back out as plain messages.

use datafusion::error::DataFusionError;
use datafusion::execution::TaskContext;
use datafusion::sql::sqlparser::parser::ParserError;

use crate::types::{Shown, tag};
use crate::{Error, Layout};

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}

/// The message of an error without the wrappers that DataFusion puts around it.
pub fn describe_error(error: &DataFusionError) -> String {
    let message = match error.find_root() {
        DataFusionError::External(inner) => return without_tags(&inner.to_string()),
        DataFusionError::Plan(message) | DataFusionError::Execution(message) => message.clone(),
        DataFusionError::SQL(error, _) => match &**error {
            ParserError::ParserError(text) | ParserError::TokenizerError(text) => format!("SQL error: {text}"),
            other => other.to_string(),
        },
        DataFusionError::NotImplemented(message) if is_unjoined_subquery(message) => {
            return "this subquery cannot be made a join; write the join yourself, or refer to the outer row only by = \
                    between plain values in its WHERE, and use IN and EXISTS only in WHERE or HAVING"
                .into();
        }
        other => other.strip_backtrace(),
    };
    let plain = without_tags(&message);
    if plain == message {
        return plain;
    }
    // For `avg(image)` DataFusion lists every signature and asks for a bug report.
    let function = plain.split_once("' failed to match any signature").and_then(|(start, _)| start.rsplit_once('\''));
    let reason = function.map_or_else(|| plain.clone(), |(_, name)| format!("{name} does not take tensors"));
    format!(
        "{reason}\nTensors have functions of their own, such as tensor_any, tensor_all and tensor_mean_agg, and CAST changes their layout."
    )
}

fn is_unjoined_subquery(message: &str) -> bool {
    let expression = message.strip_prefix("Physical plan does not support logical expression ").unwrap_or_default();
    ["ScalarSubquery", "InSubquery", "Exists"].iter().any(|kind| expression.starts_with(kind))
}

/// Arrow prints a tag as the name of a list's field.
fn without_tags(message: &str) -> String {
    const OPENING: &str = "field: '";
    let reword = |piece: &str| {
        let (name, rest) = piece.split_once('\'')?;
        let tag = tag::read(name)?;
        Some(match tag.layout {
            Layout::Ragged => format!("a ragged tensor{rest}"),
            layout => format!("a {layout} tensor of shape {}{rest}", Shown(&tag.dims)),
        })
    };
    let mut pieces = message.split(OPENING);
    let first = pieces.next().unwrap_or_default().to_string();
    pieces.fold(first, |text, piece| text + &reword(piece).unwrap_or_else(|| format!("{OPENING}{piece}")))
}

/// A setting for a task that has only a stretch of a table: the row at which that begins, if it is known.
#[cfg_attr(not(feature = "cluster"), allow(dead_code, reason = "only a cluster has such tasks"))]
pub(crate) struct Stretch(pub Option<usize>);

/// Restates a row that was counted from the start of a task.
pub(crate) fn locate_in_task(error: Error, context: &TaskContext) -> Error {
    match context.session_config().get_extension::<Stretch>().map_or(Some(0), |stretch| stretch.0) {
        Some(first) => error.map_row(|row| first + row),
        None => error.without_row(),
    }
}
