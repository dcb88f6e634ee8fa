//! Python's wrappers, for each function that the package does not define by hand.

use tensorcol::functions::{self, Arity, FunctionSpec, Param, ParamKind};

use super::{NOTICE, assert_current, read, wrapped};

const PACKAGE: &str = "python/tensorcol/__init__.py";
const END_OF_HANDWRITTEN: &str = "# isort: split\n";

fn short_name(spec: &FunctionSpec) -> &'static str {
    spec.name().strip_prefix("tensor_").unwrap_or(spec.name())
}

fn annotation(param: &Param) -> &'static str {
    match param.kind {
        ParamKind::Integer | ParamKind::Axis => "int",
        ParamKind::Number => "float",
        ParamKind::Flag => "bool",
        ParamKind::Text => "str",
        ParamKind::Integers => "Sizes",
        _ => "Any",
    }
}

fn declaration(param: &Param) -> String {
    let (name, annotation) = (param.name, annotation(param));
    match (param.default, param.kind) {
        _ if param.arity == Arity::One => format!("{name}: {annotation}"),
        (Some(default), ParamKind::Text) => format!("{name}: str = {default:?}"),
        (Some(default), ParamKind::Flag) => {
            format!("{name}: bool = {}", if default == "true" { "True" } else { "False" })
        }
        (Some(default), ParamKind::Integer | ParamKind::Axis | ParamKind::Number) => {
            format!("{name}: {annotation} = {default}")
        }
        _ if annotation == "Any" => format!("{name}: Any = None"),
        _ => format!("{name}: {annotation} | None = None"),
    }
}

/// The parameters of a wrapper, and the arguments that it passes on.
fn plumbing(params: &[Param]) -> (Vec<String>, Vec<String>) {
    let (mut declared, mut passed, mut literals) = (Vec::new(), Vec::new(), Vec::new());
    let is_operand =
        |param: &&Param| matches!(param.kind, ParamKind::Tensor | ParamKind::Operand | ParamKind::Comparand);
    let operands: Vec<_> = params.iter().take_while(is_operand).collect();
    let aligned = if operands.len() > 1 { operands.len() } else { 0 };
    if aligned > 0 {
        declared.extend(operands.iter().copied().map(declaration));
        passed.push(format!("*aligned({})", Vec::from_iter(operands.iter().map(|param| param.name)).join(", ")));
    }
    let options = params.last().map_or(&[][..], Param::settings);
    let keywords: String = options.iter().map(|option| format!(", {0}={0}", option.name)).collect();
    for (nth, param @ Param { name, .. }) in params.iter().enumerate().skip(aligned) {
        match (param.kind, param.arity.repeats()) {
            (ParamKind::Axes, _) if param.default.is_some() => {
                declared.extend(["*axes: int | str".into(), "axis: int = -1".into()]);
                passed.push(format!("*axes_and_options(axes, one_axis(axes, axis){keywords})"));
            }
            (ParamKind::Axes, _) => {
                declared.extend([
                    format!("*axes: Axes{}", if options.is_empty() { "" } else { " | str" }),
                    "axis: Axes = None".into(),
                ]);
                passed.push(format!("*axes_and_options(axes, axis{keywords})"));
            }
            (ParamKind::Options(_), _) => {
                if params[nth - 1].kind != ParamKind::Axes {
                    passed.extend(literals.drain(..).map(|value| format!("literal({value})")));
                    declared.push("*options: str".into());
                    passed.push(format!("*axes_and_options(options, None{keywords})"));
                }
                // An option of text may be a word or a number.
                let annotation = |option| if annotation(option) == "str" { "float | str" } else { annotation(option) };
                declared.extend(
                    options.iter().map(|option| format!("{}: {} | None = None", option.name, annotation(option))),
                );
            }
            (ParamKind::Integers, true) => {
                let keyword = if *name == "dim" { "shape" } else { name };
                declared.extend(["*sizes: Sizes".into(), format!("{keyword}: Sizes | None = None")]);
                passed.push(format!("*sizes_of(sizes, {keyword})"));
            }
            (_, true) => {
                declared.push(format!("*{name}: Any"));
                passed.push(format!("*map(constant, {name})"));
            }
            (kind, false) => {
                declared.push(declaration(param));
                let value = if kind == ParamKind::DType { format!("named_dtype({name})") } else { name.to_string() };
                match (kind.is_constant(), param.arity) {
                    (true, Arity::One) => passed.push(format!("literal({value})")),
                    (true, _) => literals.push(value),
                    (false, Arity::One) if kind == ParamKind::Column => passed.push(format!("any_rows({name})")),
                    (false, Arity::One) => {
                        passed.push(format!("{}({name})", if nth == 0 { "rows" } else { "constant" }))
                    }
                    _ => panic!("the optional tensor {name} needs a wrapper by hand"),
                }
            }
        }
    }
    passed.extend((!literals.is_empty()).then(|| format!("*literals({})", literals.join(", "))));
    (declared, passed)
}

fn wrapper(spec: &FunctionSpec) -> String {
    let (name, (declared, passed)) = (short_name(spec), plumbing(spec.params()));
    let mut header = format!("def {name}({}) -> Column:", declared.join(", "));
    if header.len() > 120 {
        header = format!("def {name}(\n    {},\n) -> Column:", declared.join(",\n    "));
    }
    let summary = wrapped(&format!("\"\"\"{}", spec.summary()), "    ");
    let params: String =
        spec.param_docs().iter().map(|(name, about)| wrapped(&format!("- `{name}`: {about}"), "    ")).collect();
    let docs = format!("{summary}\n    In SQL: `{}`, with:\n\n{params}    \"\"\"", spec.signature());
    let mut body = format!("    return run({name:?}, {})", passed.join(", "));
    if body.len() > 120 {
        body = format!("    return run(\n        {name:?},\n        {},\n    )", passed.join(",\n        "));
    }
    format!("\n\n{header}\n{docs}\n{body}\n")
}

#[test]
fn the_python_wrappers_are_current() {
    let package = read(PACKAGE);
    let head = package.split_inclusive(END_OF_HANDWRITTEN).next().unwrap();
    let imports = head.split("\nfrom ._").skip(1).map(|import| import.split_once(" import ").unwrap().1);
    let names = imports.flat_map(|names| names.split('#').next().unwrap().split(['(', ')', ',', ' ', '\n']));
    let mut exported: Vec<_> = names.filter(|name| !name.is_empty()).collect();
    let generated: Vec<_> = functions::all().filter(|spec| !exported.contains(&short_name(spec))).collect();

    let wrappers: String = generated.iter().copied().map(wrapper).collect();
    let module = format!(
        r#""""{NOTICE}

Axis 0 is the first axis inside a row. Several names hide builtins here, as they do in NumPy.
"""

from typing import Any

from ._column import Column
from ._operands import aligned, any_rows, axes_and_options, constant, literal, literals, named_dtype, one_axis, rows
from ._table import Axes, Sizes, run, sizes_of
{wrappers}"#
    );
    assert_current("python/tensorcol/_generated.py", module);

    let mut names: Vec<_> = generated.into_iter().map(short_name).collect();
    // As ruff has it, `log2` comes before `log10`.
    names.sort_by_key(|name| name.replace("10", "90"));
    exported.extend(&names);
    exported.sort();
    let all = wrapped(&Vec::from_iter(exported.iter().map(|name| format!("{name:?},"))).join(" "), "    ");
    let imports = format!("from ._generated import (\n    {},\n)", names.join(",\n    "));
    let tail = format!("{imports}\n\n__version__ = _native.VERSION\n\n__all__ = [\n{all}]  # fmt: skip\n");
    assert_current(PACKAGE, format!("{head}# The rest: {NOTICE}\n{tail}"));
}
