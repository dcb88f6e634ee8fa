//! The table function `packed`.

use tensorcol::datafusion::prelude::SessionContext;
use tensorcol::{DType, TensorType};

use super::tables::*;
use super::{assert_mentions, column, texts};

fn with_tokens(step: usize) -> SessionContext {
    let lists = |dtype, rows: &[&str]| column(&TensorType::ragged(dtype, 0, &[]).unwrap(), rows);
    let rows = batch(&[
        ("tokens", &lists(DType::UInt8, &["[1, 2, 3]", "null", "[4, 5]", "[6]"])),
        ("labels", &lists(DType::Float32, &["[10, 20, 30]", "[]", "[40, 50]", "[60]"])),
        ("a, b", &lists(DType::String, &[r#"["x"]"#, "[]", "[]", "[]"])),
        ("other", &lists(DType::Int64, &["[1, 2, 3]", "[]", "[4]", "[6]"])),
        ("id", &scalars(0..4)),
    ]);
    let ctx = session(2, 1 << 30);
    ctx.register_table("source", table(&rows, step)).unwrap();
    ctx
}

#[tokio::test]
async fn options_shape_the_blocks_at_any_batch_size() {
    for (wanted, call, expected) in [
        ("tokens", "'tokens', 4", &["[1, 2, 3, 4]", "[5, 6, 0, 0]"][..]),
        ("document_ids", "'tokens', 4", &["[1, 1, 1, 2]", "[1, 2, 0, 0]"]),
        ("positions", "'tokens', 4", &["[0, 1, 2, 0]", "[0, 0, 0, 0]"]),
        ("tokens", "'tokens', 4, 'whole, pad=255'", &["[1, 2, 3, 255]", "[4, 5, 6, 255]"]),
        ("tokens", "'tokens', 4, 'remainder=drop'", &["[1, 2, 3, 4]"]),
        ("tokens", "'tokens', 2, 'overlong=truncate'", &["[1, 2]", "[4, 5]", "[6, 0]"]),
        ("tokens", "'tokens', 2, 'overlong=drop'", &["[4, 5]", "[6, 0]"]),
        ("tokens", "'tokens', 7, 'remainder=drop'", &[]),
        (
            "labels",
            "'labels,tokens', 4, 'pad=[-100, 0]'",
            &["[10.0, 20.0, 30.0, 40.0]", "[50.0, 60.0, -100.0, -100.0]"],
        ),
        ("labels", "'labels', 7, 'pad=NaN'", &[r#"[10.0, 20.0, 30.0, 40.0, 50.0, 60.0, "NaN"]"#]),
        ("\"a, b\"", "'a, b', 2, 'pad=[PAD]'", &[r#"["x", "[PAD]"]"#]),
        ("tensor_sum(tokens)", "'tokens', 3", &["6", "15"]),
        ("count(*)", "'tokens', 1", &["6"]),
    ] {
        for step in [1, 3, 4] {
            let sql = format!("SELECT {wanted} FROM packed('source', {call})");
            assert_eq!(texts(&tensors(&query(&with_tokens(step), &sql).await.unwrap(), 0)), expected, "{sql}");
        }
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn blocks_follow_the_row_order_of_many_files() {
    let folder = tempfile::tempdir().unwrap();
    write_files(folder.path(), &numbered(9000, 2), 7);
    let sql = format!("SELECT * FROM packed('{}', 't', 9)", folder.path().display());
    let found = query(&session(2, 1 << 30), &sql).await.unwrap();
    let types: Vec<_> = (0..3).map(|at| tensors(&found, at).tensor_type().to_string()).collect();
    assert_eq!(types, ["fixed int32 [9, 1]", "fixed int32 [9]", "fixed int32 [9]"]);
    assert!(tensors(&found, 0).values::<i32>().unwrap().iter().copied().eq(0..18_000));
}

#[tokio::test]
async fn wrong_calls_are_refused() {
    for (call, message) in [
        ("'tokens'", "expected packed(source, column, length [, options])"),
        ("'tokens', -1", "packed: expected a block length of 1 or more"),
        ("'token', 4", "there is no column \"token\""),
        ("'tokens, tokens', 4", "named twice"),
        ("'id', 4", "expected lists"),
        ("'tokens, other', 4", "packed: row 2: expected aligned lists, but they have 2 and 1 items"),
        ("'tokens', 2, 'overlong=error'", "row 0: 3 items do not fit a block of 2"),
        ("'tokens', 4, 'remainder=error'", "the last block has 2 of 4 items"),
        ("'tokens', 4, 'pad=-1'", "the option pad"),
        ("'tokens', 4, 'pad=0.5'", "the option pad"),
        ("'tokens', 4, 'pad=[1, 2]'", "2 values to pad with for 1 columns"),
        ("'tokens', 4, 'hole'", "unknown option \"hole\""),
    ] {
        let sql = format!("SELECT * FROM packed('source', {call})");
        assert_mentions(query(&with_tokens(1), &sql).await.unwrap_err(), message);
    }
}
