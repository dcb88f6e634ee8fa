//! Our errors inside DataFusion's, and back out as plain messages.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use arrow::array::{Array, ArrayRef};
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
                    in its WHERE, and use IN and EXISTS only in WHERE or HAVING"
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
    format!("{reason}\nTensors have functions of their own, such as tensor_mean_agg, and CAST changes their layout.")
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

thread_local! {
    /// The table's row at which the last batch scanned on this thread begins, and the columns known to be row for row
    /// with that batch. Filters and joins make new columns, which are therefore never taken for these.
    static SCANNED: RefCell<(usize, Vec<Weak<dyn Array>>)> = const { RefCell::new((0, Vec::new())) };
}

/// Operators pull from a scan and evaluate on the same thread, which lets a function name a row of the table.
pub(crate) fn note_scanned(first_row: usize, columns: &[ArrayRef]) {
    SCANNED.set((first_row, columns.iter().map(Arc::downgrade).collect()));
}

fn first_row(columns: &[ArrayRef]) -> Option<usize> {
    SCANNED.with_borrow(|(first, known)| {
        let is_known =
            |column: &ArrayRef| known.iter().any(|known| std::ptr::addr_eq(known.as_ptr(), Arc::as_ptr(column)));
        columns.iter().any(is_known).then_some(*first)
    })
}

/// Says that the row of an error is only one of a batch of `rows`.
pub(crate) fn locate(error: Error, rows: usize) -> Error {
    if error.row().is_some() {
        error.with_remark(format_args!("rows count from 0 in a batch of {rows}"))
    } else {
        error
    }
}

/// Restates the row of an error about `columns` as a row of the table, or says that it cannot. Constants have no row.
pub(crate) fn locate_in_table(error: Error, columns: &[ArrayRef]) -> Error {
    match (first_row(columns), columns.first()) {
        (Some(first), _) => error.map_row(|row| first + row),
        (None, Some(column)) => locate(error, column.len()),
        (None, None) => error.without_row(),
    }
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

/// The outcome of a function of `columns`, with an error located, or the result noted for the function around it.
pub(crate) fn traced(outcome: crate::Result<ArrayRef>, columns: &[ArrayRef]) -> crate::Result<ArrayRef> {
    let result = outcome.map_err(|error| locate_in_table(error, columns))?;
    if first_row(columns).is_some() {
        SCANNED.with_borrow_mut(|(_, known)| known.push(Arc::downgrade(&result)));
    }
    Ok(result)
}
