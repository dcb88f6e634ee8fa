//! The function table as the shell shows it.

use super::{FunctionSpec, all, families};

/// Plain-text help for one function, named with or without `tensor_`, or with no name a list of them all.
pub fn help(name: Option<&str>) -> Option<String> {
    let Some(name) = name.map(|name| name.trim().to_ascii_lowercase()) else {
        let family = |(title, specs): (&str, &[FunctionSpec])| {
            format!("{title}\n{}", specs.iter().map(|spec| format!("  {}\n", spec.signature())).collect::<String>())
        };
        return Some(families().map(family).collect());
    };
    let spec = all().find(|spec| spec.name() == name || spec.name().strip_prefix("tensor_") == Some(&name))?;
    let params: String = spec.param_docs().iter().map(|(name, about)| format!("  {name}: {about}\n")).collect();
    let (signature, summary) = (spec.signature(), spec.summary());
    Some(format!("{signature}\n\n{summary}\n\n{params}\n{};\n-- {}\n", spec.example(), spec.example_result()))
}
