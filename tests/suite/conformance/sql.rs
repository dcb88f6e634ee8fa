//! The dense cases again, as queries over a table that holds each tensor in a column.

use std::sync::Arc;

use serde_json::Value;
use tensorcol::arrow::array::{RecordBatch, RecordBatchOptions};
use tensorcol::arrow::datatypes::Schema;
use tensorcol::datafusion::prelude::SessionContext;
use tensorcol::{Error, TensorArray, TensorList};

use super::forms::{axes, dense, dense_form, list, outputs_form, value_form};
use super::{Outcome, Stop, run_file};

/// The expression for a case, over the columns `t0`, `t1` and so on.
fn expression(op: &str, args: &Value, columns: usize) -> Outcome<String> {
    let mut arguments: Vec<String> = (0..columns).map(|column| format!("t{column}")).collect();
    let mut options = Vec::new();
    let mut name = op;
    let given = |keys: &[&str]| -> Vec<String> {
        let shown = |value: &Value| match value {
            Value::String(word) => format!("'{word}'"),
            other => other.to_string(),
        };
        keys.iter().map(|&key| &args[key]).filter(|value| !value.is_null()).map(shown).collect()
    };
    match op {
        "slice" => arguments.extend(given(&["index"])),
        "reshape" => arguments.push(format!("'{}'", args["shape"])),
        "transpose" => arguments.extend(given(&["axes"])),
        "take" => {
            arguments.extend([vec![format!("tensor('{}', 'int64')", args["indices"])], given(&["axis"])].concat())
        }
        "pad" => arguments.extend([vec![format!("'{}'", args["widths"])], given(&["mode", "value"])].concat()),
        // SQL takes no axis after one tensor.
        "concatenate" if arguments.len() == 1 && args["axis"] == 0 => name = "concat",
        "stack" | "concatenate" | "unstack" => {
            name = op.trim_end_matches("enate");
            arguments.extend(given(&["axis"]));
        }
        "array_equal" | "allclose" => {
            name = op.trim_start_matches("array_");
            arguments.extend(given(&["rtol", "atol", "equal_nan"]));
        }
        "squeeze" | "reduce" | "norm" if args["axis"].as_array().is_some_and(Vec::is_empty) => {
            name = args["reduction"].as_str().unwrap_or(op);
            arguments = vec!["tensor_expand_dims(t0, 0)".into(), "0".into()];
        }
        "squeeze" | "reduce" | "norm" => {
            name = args["reduction"].as_str().unwrap_or(op);
            arguments.extend(axes(&args["axis"])?.iter().map(isize::to_string));
            options.extend((args["keepdims"] == true).then(|| "keepdims".to_string()));
        }
        "add" | "subtract" | "multiply" | "divide" | "maximum" | "minimum" | "matmul" => {}
        _ => return Err(Stop::Elsewhere("run in Rust only")),
    }
    for key in ["ddof", "ord"] {
        options.extend(given(&[key]).iter().map(|value| format!("{key}={}", value.trim_matches('\''))));
    }
    arguments.extend((!options.is_empty()).then(|| format!("'{}'", options.join(", "))));
    Ok(format!("tensor_{name}({})", arguments.join(", ")))
}

async fn in_sql(context: &SessionContext, op: &str, args: &Value) -> Outcome {
    let single = ["input", "a", "b"].into_iter().filter_map(|key| args.get(key));
    let forms: Vec<&Value> = single.chain(args.get("inputs").map(list).unwrap_or_default()).collect();
    let query = format!("SELECT {} AS answer FROM cases", expression(op, args, forms.len())?);
    let (mut fields, mut arrays) = (Vec::new(), Vec::new());
    for (at, form) in forms.into_iter().enumerate() {
        let tensor = dense(form)?;
        fields.push(tensor.to_field(format!("t{at}")));
        arrays.push(tensor.to_arrow()?);
    }
    let one_row = RecordBatchOptions::new().with_row_count(Some(1));
    let table = RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &one_row).unwrap();
    context.deregister_table("cases").unwrap();
    context.register_batch("cases", table).unwrap();

    let batches = async { context.sql(&query).await?.collect().await }.await;
    let batch =
        batches.map_err(|error| refusal(&query, &error))?.into_iter().find(|batch| batch.num_rows() > 0).unwrap();
    if op == "unstack" {
        return outputs_form(&TensorList::from_arrow(batch.column(0))?);
    }
    let answer = TensorArray::try_new(batch.schema().field(0), batch.column(0))?;
    if args.get("equal_nan").is_some() { value_form(&answer) } else { dense_form(&answer) }
}

/// The crate's own error inside DataFusion's. Any other means that the query itself is at fault.
fn refusal(query: &str, error: &(dyn std::error::Error + 'static)) -> Stop {
    let mut causes = std::iter::successors(Some(error), |error| error.source());
    let own = causes.find_map(|cause| cause.downcast_ref::<Error>()).unwrap_or_else(|| panic!("{query}: {error}"));
    Stop::Refused(Error::new(own.kind(), format!("{query}: {own}")))
}

fn passing_in_sql(file: &str) -> usize {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let context = tensorcol::sql::session();
    run_file(file, |op, args| runtime.block_on(in_sql(&context, op, args)))
}

#[test]
fn slices() {
    assert_eq!(passing_in_sql("slice"), 300);
}

#[test]
fn math() {
    assert_eq!(passing_in_sql("math"), 220);
}

#[test]
fn stacks() {
    assert_eq!(passing_in_sql("stack"), 60);
}

#[test]
fn equality() {
    assert_eq!(passing_in_sql("equality"), 58);
}
