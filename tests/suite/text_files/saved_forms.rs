//! Files as editors and other systems save them, and damaged ones.

use std::path::Path;

use super::{assert_refused, read, rows_at};

const SAMPLES: [&str; 5] =
    ["json_ragged.jsonl", "json_fixed.jsonl", "scipy_symmetric.mtx", "scipy_dense.mtx", "sklearn_qid_comment.svm"];

fn sample(name: &str) -> (String, Vec<String>) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/interop/files").join(name);
    (std::fs::read_to_string(&path).unwrap(), rows_at(&path, "").unwrap())
}

#[test]
fn every_saved_form_reads_like_the_clean_file() {
    for name in SAMPLES {
        let (text, clean) = sample(name);
        assert!(clean.len() >= 3);
        let mut forms = vec![
            ("CRLF", text.replace('\n', "\r\n")),
            ("CR", text.replace('\n', "\r")),
            ("byte-order mark", format!("\u{feff}{text}")),
            ("blank lines", format!("\n{}\n\n", text.replace('\n', "\n \t\n\n"))),
            ("tabs", text.replace(' ', "\t")),
            ("extra spaces", text.replace(' ', "   ").replace('\n', "  \n  ")),
            ("no final newline", text.trim_end().into()),
        ];
        if !name.ends_with("jsonl") {
            forms.extend([("upper case", text.to_uppercase()), ("lower case", text.to_lowercase())]);
        }
        for (form, saved) in forms {
            assert_eq!(read(name, saved, "").unwrap(), clean, "{name} with {form}");
        }
        for renamed in [name.to_uppercase(), format!("mes données (1) {name}")] {
            assert_eq!(read(&renamed, &text, "").unwrap(), clean, "{renamed}");
        }
    }
}

#[test]
fn comments_may_be_in_any_encoding() {
    assert_eq!(read("t.svm", b"# caf\xe9\n1 1:2 # \xe9", "").unwrap(), read("t.svm", "1 1:2", "").unwrap());
    let matrix = b"%%MatrixMarket matrix array integer general\n% caf\xe9\n1 1\n% \xe9\n5";
    assert_eq!(read("t.mtx", matrix, "").unwrap(), [r#"{"tensor": [5]}"#]);
}

#[test]
fn utf_16_is_refused_with_the_remedy() {
    for name in SAMPLES {
        let wide: Vec<u8> = format!("\u{feff}{}", sample(name).0).encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_refused(read(name, wide, ""), "line 1: expected UTF-8 text; save the file as UTF-8");
    }
}

#[test]
fn line_numbers_do_not_depend_on_the_line_ends() {
    for end in ["\n", "\r\n", "\r"] {
        assert_refused(read("t.svm", ["1 1:1", "", "x 1:1", ""].join(end), ""), "line 3:");
    }
}

#[test]
fn a_cut_or_damaged_file_is_read_or_refused_by_name() {
    for name in SAMPLES {
        let bytes = sample(name).0.into_bytes();
        for at in 0..bytes.len() {
            let mut damaged = bytes.clone();
            damaged[at] = b"9-\"[\n \xff:0.{"[at % 11];
            for error in [&bytes[..at], &damaged[..]].into_iter().filter_map(|bytes| read(name, bytes, "").err()) {
                let message = error.to_string();
                assert!(
                    message.contains(name) && (message.contains("line ") || message.contains("header")),
                    "{message}"
                );
            }
        }
    }
}
