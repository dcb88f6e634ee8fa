//! The function table as text.

use super::{FAMILIES, FunctionSpec, all};

const PREFACE: &str = "\
# Functions

This page is generated from the function table, and its examples run as tests. [sql.md](sql.md) has the types,
the operators and the rules that all functions share.

Shapes and axes are trailing integers, a list literal or JSON text. Rarer options go in one last text argument, such
as `'keepdims, ddof=1'`. Results are shown as `--format jsonl` prints them.
";

fn example(spec: &FunctionSpec) -> String {
    format!("{};\n-- {}", spec.example(), spec.gives)
}

/// The reference of all functions, in Markdown.
pub fn reference() -> String {
    let entry = |spec: &FunctionSpec| {
        format!("\n### `{}`\n\n{}\n\n```sql\n{}\n```\n", spec.signature(), spec.summary, example(spec))
    };
    let family = |&(title, specs): &(&str, &[FunctionSpec])| {
        format!("\n## {title}\n{}", specs.iter().map(entry).collect::<String>())
    };
    PREFACE.to_string() + &FAMILIES.iter().map(family).collect::<String>()
}

/// Plain-text help for one function, named with or without `tensor_`, or with no name a list of them all.
pub fn help(name: Option<&str>) -> Option<String> {
    let Some(name) = name.map(|name| name.trim().to_ascii_lowercase()) else {
        let family = |&(title, specs): &(&str, &[FunctionSpec])| {
            format!("{title}\n{}", specs.iter().map(|spec| format!("  {}\n", spec.signature())).collect::<String>())
        };
        return Some(FAMILIES.iter().map(family).collect());
    };
    let spec = all().find(|spec| spec.name == name || spec.name.strip_prefix("tensor_") == Some(&name))?;
    Some(format!("{}\n\n{}\n\n{}\n", spec.signature(), spec.summary, example(spec)))
}
