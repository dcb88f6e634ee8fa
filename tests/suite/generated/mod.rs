//! The files that are made from the function table. `TENSORCOL_BLESS=1` rewrites them.

mod python;

use std::path::Path;

use tensorcol::functions::{self, FunctionSpec};

const NOTICE: &str = "Generated from the function table by `TENSORCOL_BLESS=1 cargo test generated`.";

fn read(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

fn assert_current(path: &str, text: String) {
    if read(path) != text {
        let is_blessed = std::env::var("TENSORCOL_BLESS").is_ok_and(|value| value == "1");
        assert!(is_blessed, "{path} is stale; run this test with TENSORCOL_BLESS=1");
        std::fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join(path), text).unwrap();
    }
}

/// Lines of at most 120 columns, each after `indent`.
fn wrapped(text: &str, indent: &str) -> String {
    let mut lines = vec![indent.to_owned()];
    for word in text.split(' ') {
        if lines[lines.len() - 1].len() + word.len() > 120 {
            lines.push(indent.into());
        }
        lines.last_mut().unwrap().extend([word, " "]);
    }
    lines.iter().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

#[test]
fn the_reference_is_current() {
    let mut text = String::from(
        "# Functions

This page is generated from the function table, and its examples run as tests. [sql.md](sql.md) has the types,
the operators and the rules that all functions share.

Shapes and axes are trailing integers, a list literal or JSON text. Options go in one last text argument, such as
`'keepdims, ddof=1'`. Any parameter or option may also be named, as in `tensor_std(t, axis => 0, ddof => 1)`. Results
are shown as `--format jsonl` prints them.
",
    );
    for (title, specs) in functions::families() {
        text += &format!("\n## {title}\n");
        for spec in specs {
            text += &format!("\n### `{}`\n\n{}\n", spec.signature(), wrapped(spec.summary(), ""));
            let docs = spec.param_docs().into_iter().filter(|docs| !["t", "a", "b"].contains(&docs.0));
            let docs: String = docs.map(|(name, about)| format!("- `{name}`: {about}\n")).collect();
            let gap = if docs.is_empty() { "" } else { "\n" };
            text += &format!("{docs}{gap}```sql\n{};\n-- {}\n```\n", spec.example(), spec.example_result());
        }
    }
    assert_current("docs/functions.md", text);
}

#[test]
fn the_expression_builders_are_current() {
    let builder = |spec: &FunctionSpec| {
        let docs = format!("`{}`: {}", spec.signature(), spec.summary());
        format!("{}    {};\n", wrapped(&docs, "    /// "), spec.name())
    };
    let builders: String = functions::all().filter(|spec| !spec.gives_a_table()).map(builder).collect();
    assert_current("src/sql/udf/builders.generated.rs", format!("// {NOTICE}\nbuilders! {{\n{builders}}}\n"));
}
