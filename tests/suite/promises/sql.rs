//! SQL's functions with their parameters, and the options of functions and formats.
//!
//! No table holds the options, so they are learnt from the messages that refuse an unknown one.

use tensorcol::functions;

use super::printed;
use super::snapshot::assert_current;

/// The words of a message such as `expected one of a, b, but got "?"`.
fn choices(message: &str) -> Vec<&str> {
    let list = message.split_once("one of ").and_then(|(_, rest)| rest.split_once(", but got"));
    list.map(|(words, _)| words.split(", ").collect()).unwrap_or_default()
}

/// The options that `attempt` takes, and the words that each may be. Those of `format` are listed once, elsewhere.
fn options(owner: &str, attempt: impl Fn(&str) -> String) -> Vec<String> {
    let refusal = attempt("unheard_of");
    let (_, names) = refusal.trim().split_once("unknown option \"unheard_of\"; expected ").expect(&refusal);
    let mut lines = Vec::new();
    for name in names.split(", ") {
        lines.push(format!("{owner}: {name}"));
        if name != "format" {
            let refusal = attempt(&format!("{name}=?"));
            lines.extend(choices(&refusal).iter().map(|word| format!("{owner}: {name}={word}")));
        }
    }
    lines
}

fn call(name: &str, options: &str) -> String {
    let query = match name {
        "shuffled" => format!("* FROM shuffled('fixed.npy', 0, '{options}')"),
        "packed" => format!("* FROM packed('values.jsonl', 'ragged', 4, '{options}')"),
        "nearest" => format!("* FROM nearest('fixed.npy', 'tensor', 'fixed.npy', 'tensor', 1, '{options}')"),
        "tensor_decode_image" => format!("tensor_decode_image(X'00', 'RGB', '{options}')"),
        "tensor_image_shape" => format!("tensor_image_shape(X'00', '{options}')"),
        "tensor_encode_image" => format!("tensor_encode_image(tensor('[[0]]', 'uint8'), 'jpeg', '{options}')"),
        "tensor_tokenize" => format!("tensor_tokenize('a', './tokenizer.json', '{options}')"),
        "tensor_detokenize" => format!("tensor_detokenize([0], './tokenizer.json', '{options}')"),
        "tensor_shuffle" => format!("tensor_shuffle([1, 2], 0, 0, '{options}')"),
        "tensor_trim" => format!("tensor_trim([1, 2], 0, '{options}')"),
        "tensor_quantile" => format!("tensor_quantile([1, 2], 0, '{options}')"),
        _ => format!("{name}([1, 2], '{options}')"),
    };
    printed(&["sql", &format!("SELECT {query}")])
}

#[test]
fn functions_and_their_options_stay() {
    let mut lines = Vec::new();
    for spec in functions::all() {
        lines.push(spec.signature());
        if spec.signature().contains("options") && spec.name() != "read_tensors" {
            lines.extend(options(spec.name(), |options| call(spec.name(), options)));
        }
    }
    assert_current("functions.txt", lines);
}

#[test]
fn formats_and_their_options_stay() {
    let folder = tempfile::tempdir().unwrap();
    let sheet = folder.path().join("sheet.csv");
    std::fs::write(&sheet, "a,b\n1,2\n").unwrap();
    let samples = [
        ("parquet", "numbers.parquet"),
        ("arrow", "numbers.arrow"),
        ("arrows", "layouts.arrows"),
        ("npy", "fixed.npy"),
        ("npz", "numbers.npz"),
        ("safetensors", "numbers.safetensors"),
        ("mtx", "sparse.mtx"),
        ("svm", "sparse.svm"),
        ("jsonl", "values.jsonl"),
        ("csv", sheet.to_str().unwrap()),
    ];
    let read = |file: &str, options: &str| {
        printed(&["sql", &format!("SELECT count(*) FROM read_tensors('{file}', NULL, '{options}')")])
    };
    let write = |format: &str, file: &str, options: &str| {
        let output = folder.path().join(format!("out.{format}"));
        printed(&["convert", file, "--output", output.to_str().unwrap(), "--write-options", options])
    };

    let refusal = read("fixed.npy", "format=?");
    let mut lines: Vec<_> = choices(&refusal).iter().map(|format| format!("format={format}")).collect();
    for (format, file) in samples {
        lines.extend(options(&format!("reading {format}"), |options| read(file, options)));
    }
    for (format, file) in samples {
        lines.extend(options(&format!("writing {format}"), |options| write(format, file, options)));
    }
    assert_current("formats.txt", lines);
}
