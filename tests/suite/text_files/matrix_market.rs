use tensorcol::DType::{Float32, Int8, String as Text, UInt64};
use tensorcol::{TensorArray, TensorType};

use super::{assert_refused, batch, plain, read, sparse_json, tensors, write};

fn matrix(text: &str) -> tensorcol::Result<Vec<String>> {
    let rows = read("t.mtx", format!("%%MatrixMarket matrix {text}"), "")?;
    Ok(rows.iter().map(|row| row["{\"tensor\": ".len()..row.len() - 1].into()).collect())
}

#[test]
fn arrays_are_read_column_by_column() {
    for (text, rows) in [
        ("integer general\n2 3\n1\n2\n3\n4\n5\n6", &["[1, 3, 5]", "[2, 4, 6]"][..]),
        ("integer symmetric\n3 3\n1\n2\n3\n4\n5\n6", &["[1, 2, 3]", "[2, 4, 5]", "[3, 5, 6]"]),
        ("integer skew-symmetric\n3 3\n1\n2\n3", &["[0, -1, -2]", "[1, 0, -3]", "[2, 3, 0]"]),
        ("real general\n1 4\n1.5D+01\n+.5\n-Infinity\nNaN", &[r#"[15.0, 0.5, "-inf", "NaN"]"#]),
        ("unsigned-integer general\n1 1\n18446744073709551615", &["[18446744073709551615]"]),
        ("real general\n2 0", &["[]", "[]"]),
        ("real general\n0 2", &[]),
    ] {
        assert_eq!(matrix(&format!("array {text}")).unwrap(), rows, "{text}");
    }
}

#[test]
fn entries_come_in_any_order_and_duplicates_add_up() {
    for (text, first, second) in [
        ("integer general\n2 2 4\n2 2 1\n1 2 0\n2 1 3\n2 2 4", ("1", "0"), ("0, 1", "3, 5")),
        ("pattern symmetric\n2 2 2\n1 1\n2 1", ("0, 1", "1.0, 1.0"), ("0", "1.0")),
        ("integer hermitian\n2 2 1\n1 2 7", ("1", "7"), ("0", "7")),
        ("integer skew-symmetric\n2 2 1\n2 1 7", ("1", "-7"), ("0", "7")),
        ("real general\n2 2 0", ("", ""), ("", "")),
    ] {
        let rows = [first, second].map(|(indices, values)| sparse_json(2, indices, values));
        assert_eq!(matrix(&format!("coordinate {text}")).unwrap(), rows, "{text}");
    }
}

#[test]
fn long_files_give_the_same_rows_in_order_and_out_of_it() {
    // One row fills several blocks of lines, and a run of empty rows fills several batches.
    let length = |row: usize| if row == 5 { 17_000 } else { usize::from(!(3000..20_000).contains(&row)) * (row % 3) };
    let entries = |row| (1..=length(row)).map(move |column| format!("{} {column} {row}\n", row + 1));
    let mut lines: Vec<_> = (0..22_000).flat_map(entries).collect();
    let row = |row| {
        let (indices, values) =
            (format!("{:?}", Vec::from_iter(0..length(row))), format!("{:?}", vec![row; length(row)]));
        sparse_json(17_000, indices.trim_matches(['[', ']']), values.trim_matches(['[', ']']))
    };
    for _ in 0..2 {
        let text = format!("coordinate integer general\n22000 17000 {}\n{}", lines.len(), lines.concat());
        assert!(matrix(&text).unwrap().into_iter().eq((0..22_000).map(row)));
        lines.rotate_left(1);
    }
}

#[test]
fn errors_name_the_line() {
    for (text, message) in [
        ("coordinate complex general\n1 1 0", "line 1: expected real, integer or pattern values, but they are complex"),
        ("coordinate real\n1 1 0", "line 1: expected a banner"),
        ("coordinate real upper\n1 1 0", "line 1: expected one of general, symmetric"),
        ("array pattern general\n1 1", "line 1: an array cannot be a pattern"),
        ("coordinate real general\n%\n2 -2 1", "line 3: expected the numbers of rows, columns and entries"),
        ("coordinate real symmetric\n2 3 0", "line 2: a symmetric matrix must be square"),
        ("coordinate real general\n2 2 1\n0 1 1", "line 3: expected a row from 1 to 2, but found `0`"),
        ("coordinate real general\n2 2 1\n1 3 1", "line 3: expected a column from 1 to 2, but found `3`"),
        ("coordinate real general\n2 2 1\n1 1", "line 3: expected one float64 value"),
        ("coordinate real general\n2 2 1\n1 1 1 1", "line 3: expected the end of the entry"),
        ("coordinate integer general\n2 2 1\n1 1 1.5", "line 3: expected one int64 value, but found `1.5`"),
        ("coordinate real general\n2 2 1\n1 1 1\n\n2 2 1", "line 5: there are more entries than the 1"),
        ("coordinate real general\n0 0 0\n1 1 1", "line 3: there are more entries than the 0"),
        ("coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1", "line 4: expected one triangle"),
        ("coordinate real skew-symmetric\n2 2 1\n1 1 1", "line 3: expected zeros on the diagonal"),
        ("array integer skew-symmetric\n2 2\n-9223372036854775808", "line 3: int64 cannot hold the negative"),
        ("array real general\n2 2\n1 2\n3 4", "line 3: expected one float64 value, but found `1 2`"),
        ("coordinate real general\n% no sizes", "the file ends before"),
    ] {
        assert_refused(matrix(text), &format!("t.mtx: {message}"));
    }
}

#[test]
fn absurd_claims_allocate_nothing() {
    assert_refused(matrix("coordinate real general\n1000000000000 1 0"), "the limit is");
    assert_refused(matrix("array real general\n1 1000000000000"), "the limit is");
    assert_refused(matrix("coordinate real general\n9 9 1000000000000000\n1 1 1"), "cut short");
    assert_refused(matrix("array real symmetric\n2000000000 2000000000\n1"), "cut short");
}

/// The lines of a written file, without its blank comment.
fn written(batches: &[tensorcol::arrow::array::RecordBatch]) -> Vec<String> {
    let text = write("t.mtx", batches, "").unwrap();
    text.lines().filter(|line| line.trim() != "%").map(|line| line.replace("%%MatrixMarket matrix ", "")).collect()
}

#[test]
fn sparse_rows_are_written_as_entries_and_dense_ones_as_an_array() {
    let twice = |ty, rows| written(&vec![batch([tensors("t", ty, rows)]); 2]);
    assert_eq!(
        twice(TensorType::sparse(Float32, &[Some(3)]), &["[0, 0.1, 0]", "[0, 0, 0]"]),
        ["coordinate real general", "4 3 2", "1 2 0.10000000149011612", "3 2 0.10000000149011612"]
    );
    assert_eq!(
        twice(TensorType::fixed(Int8, &[2]), &["[1, -2]"]),
        ["array integer general", "2 2", "1", "1", "-2", "-2"]
    );
    assert_eq!(
        twice(TensorType::ragged(UInt64, 0, &[]), &["[7]"]),
        ["array unsigned-integer general", "2 1", "7", "7"]
    );
    assert_eq!(twice(TensorType::fixed(Int8, &[2]), &[]), ["array integer general", "0 2"]);
}

#[test]
fn an_array_too_large_to_hold_keeps_its_order() {
    let (rows, width) = (2150, 1000);
    let column = TensorArray::from_values(rows, &[-1], (0..(rows * width) as i32).collect()).unwrap();
    let whole = batch([(column.to_field("t"), column.to_arrow().unwrap())]);
    let text = write("t.mtx", &[whole.slice(0, 1050), whole.slice(1050, 1050), whole.slice(2100, 50)], "").unwrap();
    let wanted = (0..width).flat_map(|column| (0..rows).map(move |row| row * width + column));
    assert!(text.lines().skip(3).map(|line| line.parse::<usize>().unwrap()).eq(wanted));
}

#[test]
fn what_the_format_cannot_hold_is_refused() {
    let vectors = |rows| tensors("t", TensorType::ragged(Int8, 0, &[]), rows);
    for (columns, message) in [
        (vec![vectors(&["[1]"]), plain("id", Int8, &["1"])], "holds one column"),
        (vec![vectors(&["[1]", "null"])], "column \"t\": row 1: Matrix Market cannot hold a null"),
        (vec![vectors(&["[1]", "[1, 2]"])], "row 1: Matrix Market needs rows of one shape, but found [2] after [1]"),
        (vec![tensors("t", TensorType::fixed(Int8, &[1, 1]), &["[[1]]"])], "but found fixed int8 [1, 1]"),
        (vec![tensors("t", TensorType::fixed(Text, &[1]), &["[\"a\"]"])], "but found fixed string [1]"),
    ] {
        assert_refused(write("t.mtx", &[batch(columns)], ""), message);
    }
}
