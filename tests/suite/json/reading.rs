use tensorcol::{DType, ErrorKind, TensorArray, TensorType};

use super::{rows, sparse};

fn read(text: &str, dtype: Option<DType>) -> (String, String) {
    let tensor = TensorArray::from_json(text, dtype).unwrap();
    (tensor.tensor_type().to_string(), tensor.to_json(0).unwrap())
}

#[test]
fn default_types_have_64_bits() {
    for (text, ty, back) in [
        ("7", "int64 []", "7"),
        ("[true,false]", "bool [2]", "[true, false]"),
        (" [ [1 ,\n2],\t[3,4]]\r\n", "int64 [2, 2]", "[[1, 2], [3, 4]]"),
        ("[-9223372036854775808, 9223372036854775807]", "int64 [2]", "[-9223372036854775808, 9223372036854775807]"),
        ("[0, 18446744073709551615]", "uint64 [2]", "[0, 18446744073709551615]"),
        ("[1, 2.5, 1E2, -0.0]", "float64 [4]", "[1.0, 2.5, 100.0, -0.0]"),
        (r#"["NaN", "inf", "-inf"]"#, "float64 [3]", r#"["NaN", "inf", "-inf"]"#),
        ("[NaN, Infinity, -Infinity]", "float64 [3]", r#"["NaN", "inf", "-inf"]"#),
        (r#"["NaN", "\u00e9\ud83d\ude42\n"]"#, "string [2]", r#"["NaN", "é🙂\n"]"#),
        (r#"["a", {"$bytes": "FF00"}]"#, "bytes [2]", r#"["a", {"$bytes": "ff00"}]"#),
        ("[]", "float64 [0]", "[]"),
        ("[[], []]", "float64 [2, 0]", "[[], []]"),
        ("[1, null]", "int64 [2]", "[1, null]"),
        ("null", "float64 []", "null"),
    ] {
        assert_eq!(read(text, None), (format!("fixed {ty}"), back.into()), "{text}");
    }
}

#[test]
fn values_are_converted_to_the_given_type() {
    for (text, dtype, back) in [
        ("[1.0, true, -0]", DType::Int8, "[1, 1, 0]"),
        ("[1, 0]", DType::Bool, "[true, false]"),
        ("[16777217, 7.038531e-26]", DType::Float32, "[16777216.0, 7.038531e-26]"),
        (r#"[65519, 0.1, null, "inf"]"#, DType::Float16, r#"[65500.0, 0.1, null, "inf"]"#),
        (r#"["inf"]"#, DType::String, r#"["inf"]"#),
    ] {
        assert_eq!(read(text, Some(dtype)).1, back);
    }
}

#[test]
fn bad_text_says_what_is_wrong() {
    for (text, dtype, message) in [
        ("[300]", Some(DType::UInt8), "uint8 cannot hold the value 300"),
        ("[1.5]", Some(DType::Int32), "int32 cannot hold the value 1.5"),
        ("[9007199254740993.0]", Some(DType::Int64), "int64 cannot hold the value 9007199254740993.0"),
        (r#"["NaN"]"#, Some(DType::Int32), "int32 cannot hold the value \"NaN\""),
        ("[2]", Some(DType::Bool), "bool cannot hold the value 2"),
        ("[1e39]", Some(DType::Float32), "float32 cannot hold the value 1e39"),
        ("[65520]", Some(DType::Float16), "float16 cannot hold the value 65520"),
        ("[1]", Some(DType::String), "string cannot hold the value 1"),
        (r#"["1"]"#, Some(DType::Float64), "float64 cannot hold the text \"1\""),
        ("[1e999]", None, "float64 cannot hold the value 1e999"),
        ("[18446744073709551616]", None, "uint64 cannot hold the value 18446744073709551616"),
        ("[-1, 9223372036854775808]", None, "int64 cannot hold the value 9223372036854775808"),
        (r#"[1, "a"]"#, None, "expected a number like those before, but found the text \"a\""),
        (r#"["N/A", 1]"#, None, "found the value 1 after text"),
        ("[[1, 2], [3]]", None, "expected a list of length 2, but found a list of length 1"),
        ("[[1], null]", None, "expected a list of length 1, but found null"),
        ("[1, [2]]", None, "expected an element, but found a list of length 1"),
        ("{}", None, "but found an object"),
        ("", None, "character 1: expected a value, but found the end"),
        ("[1,]", None, "character 4: expected a value, but found `]`"),
        ("[1 2]", None, "character 4: expected ',' or ']'"),
        ("[1] é", None, "character 5: expected nothing more, but found `é`"),
        ("[1.]", None, "expected a value"),
        ("[\"a\\", None, "a closing quote"),
        (r#"["\é"]"#, None, "valid escapes"),
        (r#"{"$bytes": "f"}"#, None, "hexadecimal"),
    ] {
        let error = TensorArray::from_json(text, dtype).unwrap_err().to_string();
        assert!(error.contains(message), "{text}: {error}");
    }
}

#[test]
fn deep_nesting_meets_a_limit() {
    let nested = |depth| format!("{}1{}", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(TensorArray::from_json(&nested(32), None).unwrap().tensor_type().rank(), 32);
    for depth in [33, 1_000_000] {
        assert_eq!(TensorArray::from_json(&nested(depth), None).unwrap_err().kind(), ErrorKind::Limit);
    }
}

#[test]
fn rows_of_every_layout_read_back() {
    let int = DType::Int32;
    for (ty, texts) in [
        (TensorType::scalar(int), vec!["1", "null", "3"]),
        (TensorType::fixed(int, &[2]).unwrap(), vec!["[1, null]", "null", "[3, 4]", "null"]),
        (TensorType::fixed(int, &[0, 2]).unwrap(), vec!["[]", "null", "[]"]),
        (TensorType::dense(int, &[None, Some(2)]).unwrap(), vec!["[[1, 2]]", "null", "[]", "[[3, 4], [5, 6]]"]),
        (TensorType::ragged(int, 1, &[]).unwrap(), vec!["[[1, null], null, []]", "null", "[]", "[[2]]"]),
        (TensorType::ragged(int, 0, &[2]).unwrap().with_large_offsets(true), vec!["[[1, 2], null]", "[]"]),
        (
            TensorType::sparse(int, &[None, Some(1 << 40)]).unwrap(),
            vec![r#"{"shape": [2, 1099511627776], "indices": [1099511627777], "values": [0]}"#, "null"],
        ),
    ] {
        let column = rows(&texts, &ty);
        assert_eq!(column.tensor_type(), &ty);
        let array = column.to_arrow().unwrap();
        array.to_data().validate_full().unwrap();
        for start in 0..texts.len() {
            let part = TensorArray::try_new(&column.to_field("t"), &array.slice(start, texts.len() - start)).unwrap();
            assert_eq!((0..part.len()).map(|row| part.to_json(row).unwrap()).collect::<Vec<_>>(), texts[start..]);
        }
        assert!(TensorArray::from_json_rows([], &ty).unwrap().is_empty());
        assert!(TensorArray::from_json_rows([None], &ty).unwrap().is_null(0));
    }
}

#[test]
fn sparse_rows_are_made_canonical() {
    let texts = [
        "[[0, 5], [7, 0]]",
        r#"{"values": [3, 5, 4], "indices": [2, 1, 2], "shape": [2, 2]}"#,
        r#"{"shape": [2, 2], "indices": [[1, 0], [0, 1]], "values": [7, 5]}"#,
    ];
    let column = rows(&texts, &sparse(DType::Int8, &[2, 2]));
    for row in 0..3 {
        assert_eq!(column.to_json(row).unwrap(), r#"{"shape": [2, 2], "indices": [1, 2], "values": [5, 7]}"#);
    }
}

#[test]
fn a_row_that_does_not_fit_is_named() {
    let (fixed, vector) = (TensorType::fixed(DType::UInt8, &[2]).unwrap(), sparse(DType::UInt8, &[2]));
    let ragged = TensorType::ragged(DType::UInt8, 1, &[]).unwrap();
    for (ty, good, bad, message) in [
        (&fixed, "[1, 2]", "[1, 2, 3]", "expected shape [2], but found [3]"),
        (&fixed, "[1, 2]", "[1, 300]", "uint8 cannot hold the value 300"),
        (&fixed, "[1, 2]", "[1, 2", "invalid JSON"),
        (&ragged, "[[1], [2, 3]]", "[[], [], [-1]]", "uint8 cannot hold the value -1"),
        (&ragged, "[[1], [2, 3]]", "[1]", "expected a list"),
        (&vector, "[1, 2]", r#"{"shape": [3], "indices": [], "values": []}"#, "expected shape [2], but found [3]"),
        (&vector, "[1, 2]", r#"{"shape": [2], "indices": [2], "values": [1]}"#, "index 2 is out of range"),
        (&vector, "[1, 2]", r#"{"shape": [2], "indices": [-1], "values": [1]}"#, "expected an index of 0 or more"),
        (&vector, "[1, 2]", r#"{"shape": [2], "indices": [0], "values": []}"#, "there are 1 indices for 0 values"),
        (&vector, "[1, 2]", r#"{"shape": [2]}"#, "a sparse tensor has just"),
    ] {
        let error = TensorArray::from_json_rows([Some(good), None, Some(bad)], ty).unwrap_err().to_string();
        assert!(error.starts_with(&format!("row 2: {message}")), "{bad}: {error}");
    }
}

#[test]
fn damaged_text_is_read_as_serde_json_reads_it() {
    let text = r#"[["a\"\u00e9é", "b"], ["c", null]] [[1.5e-3, -20], [3, 4E+2]] [true, false]"#;
    for sample in text.split_inclusive("]] ") {
        for (at, letter) in sample.char_indices() {
            for new in ["", "\"", "\\", ",", "[", "]", "-", "e", ".", "{", "é"] {
                let damaged = format!("{}{new}{}", &sample[..at], &sample[at + letter.len_utf8()..]);
                let invalid = TensorArray::from_json(&damaged, None).is_err_and(|e| e.kind() == ErrorKind::Format);
                assert_eq!(invalid, serde_json::from_str::<serde_json::Value>(&damaged).is_err(), "{damaged}");
            }
        }
    }
}
