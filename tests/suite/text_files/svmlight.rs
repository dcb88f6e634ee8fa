use tensorcol::DType::{Bool, Float32, Float64, Int32};
use tensorcol::TensorType;

use super::{Column, Scratch, assert_refused, batch, plain, read, rows_at, sparse_json, tensors, write};

fn row(width: usize, indices: &str, values: &str, rest: &str) -> String {
    format!("{{\"features\": {}, \"label\": {rest}}}", sparse_json(width, indices, values))
}

fn labels() -> Column {
    plain("label", Int32, &["1", "-1"])
}

fn features(rows: &[&str]) -> Column {
    tensors("features", TensorType::sparse(Float32, &[Some(3)]), rows)
}

#[test]
fn base_and_width_are_found_as_in_scikit_learn_unless_given() {
    for (text, options, wanted) in [
        ("+1 2:.5 4:1e2", "", row(4, "1, 3", "0.5, 100.0", "1.0")),
        ("+1 0:.5 4:1e2", "", row(5, "0, 4", "0.5, 100.0", "1.0")),
        ("1 2:5", "base=0", row(3, "2", "5.0", "1.0")),
        ("1 2:5", "width=9", row(9, "1", "5.0", "1.0")),
        ("1", "", row(1, "", "", "1.0")),
        ("1 3:1 1:nan 3:2", "", row(3, "0, 2", "\"NaN\", 3.0", "1.0")),
        ("1 3000000000:1", "", row(3_000_000_000, "2999999999", "1.0", "1.0")),
        ("1,2 1:5", "multilabel", row(1, "0", "5.0", "[1.0, 2.0]")),
        (" 1:5", "multilabel", row(1, "0", "5.0", "[]")),
    ] {
        assert_eq!(read("t.svm", text, options).unwrap(), [wanted], "{text}");
    }
}

#[test]
fn the_last_line_counts_for_base_width_and_qid() {
    let rows = read("t.svm", "1 1:2 # 9:9\n".repeat(20_000) + "2 qid:7 0:1 2:1", "").unwrap();
    assert_eq!(rows.len(), 20_001);
    assert_eq!(rows[9000], row(3, "1", "2.0", "1.0, \"qid\": null"));
    assert_eq!(rows[20_000], row(3, "0, 2", "1.0, 1.0", "2.0, \"qid\": 7"));
}

#[test]
fn the_files_of_a_folder_share_their_base_and_width() {
    let first = Scratch::holding("a.svm", "1 0:5");
    std::fs::write(first.0.with_file_name("b.svm"), "2 2:6").unwrap();
    let rows = rows_at(first.0.parent().unwrap(), "").unwrap();
    assert_eq!(rows, [row(3, "0", "5.0", "1.0"), row(3, "2", "6.0", "2.0")]);
}

#[test]
fn errors_name_the_line() {
    for (line, options, message) in [
        ("1 0:1", "base=1", "index 0 is out of range for base=1 and width=1"),
        ("1 4:1", "width=3", "index 4 is out of range for base=1 and width=3"),
        ("1 -1:1", "", "expected index:value with an index of 0 or more, but found `-1:1`"),
        ("1 2 3", "", "expected index:value"),
        ("1 2:1,5", "", "expected a number after 2:, but found `1,5`"),
        ("1 2:", "", "expected a number after 2:"),
        ("1 qid:a", "", "expected an integer after qid:"),
        ("cat 1:1", "", "expected a number as the label, but found `cat`"),
        ("1,2 1:1", "", "expected a number as the label, but found `1,2`; for lists of labels, set multilabel"),
    ] {
        assert_refused(read("t.svm", format!("# é\n1 1:1\n{line}"), options), &format!("t.svm: line 3: {message}"));
    }
    assert_refused(read("t.svm", "# tensorcol: base=0\n# tensorcol: base=1", ""), "line 2: the comment contradicts");
    assert_refused(read("t.svm", "1 1:1", "base=2"), "expected base=0 or base=1");
    assert_refused(read("t.svm", "1 18446744073709551615:1", ""), "more elements than the limit");
}

#[test]
fn rows_are_written_from_index_1_without_comments() {
    let rows = batch([labels(), plain("qid", Int32, &["4", "5"]), features(&[r#"[0.1, 0, "-inf"]"#, "[0, 0, 0]"])]);
    assert_eq!(write("t.svm", &[rows], "").unwrap(), "1 qid:4 1:0.10000000149011612 3:-inf\n-1 qid:5\n");
    let dense = tensors("x", TensorType::fixed(Bool, &[2]), &["[1, 0]", "[0, 1]"]);
    assert_eq!(write("t.svm", &[batch([dense, labels()])], "base=0").unwrap(), "1 0:1\n-1 1:1\n");
}

#[test]
fn empty_outer_columns_and_label_lists_survive() {
    let middle = || features(&["[0, 2, 0]", "[0, 0, 0]"]);
    for options in ["", "base=0"] {
        let text = write("t.svm", &[batch([middle(), labels()])], options).unwrap();
        assert_eq!(read("t.svm", text, "").unwrap(), [row(3, "1", "2.0", "1.0"), row(3, "", "", "-1.0")]);
    }
    let lists = tensors("label", TensorType::ragged(Int32, 0, &[]), &["[]", "[1, 2]"]);
    let text = write("t.svm", &[batch([middle(), lists])], "").unwrap();
    assert_eq!(read("t.svm", text, "").unwrap(), [row(3, "1", "2.0", "[]"), row(3, "", "", "[1.0, 2.0]")]);
}

#[test]
fn what_the_format_cannot_hold_is_refused() {
    let good = || features(&["[1, 2, 3]", "[0, 0, 0]"]);
    let lists = |name, rows| tensors(name, TensorType::ragged(Int32, 0, &[]), rows);
    for (columns, message) in [
        (vec![good()], "one named label"),
        (vec![good(), labels(), plain("id", Int32, &["1", "2"])], "\"id\""),
        (vec![good(), plain("label", Int32, &["1", "null"])], "column \"label\": row 1: svmlight cannot hold a null"),
        (vec![good(), labels(), plain("qid", Float64, &["1", "2"])], "expected integers as qid"),
        (vec![lists("x", &["[1]", "[1, 2]"]), labels()], "row 1: svmlight needs rows of one shape"),
        (vec![lists("x", &["[1]", "[null]"]), labels()], "row 1: the tensor holds a null"),
        (vec![good(), lists("label", &["[1]", "[]"])], "row 1: svmlight cannot hold a row with neither"),
        (vec![plain("x", Int32, &["1", "2"]), labels()], "needs a vector of numbers"),
    ] {
        assert_refused(write("t.svm", &[batch(columns)], ""), message);
    }
}
