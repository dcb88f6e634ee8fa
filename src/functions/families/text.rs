//! Functions of text and of class names.

use super::shared::{T, unary};
use crate::compute::text::code_points::{from_text_type, to_text_type};
use crate::compute::text::labels::{label_id_type, label_name_type};
use crate::functions::{Args, Bound, FunctionSpec, Param, ParamKind};
use crate::{Result, compute, label_names};

const TEXTS: Param = Param::tensor("text", "Text or UTF-8 bytes, or lists of them.");
const NAMES: Param = Param::new("names", "The name of each class, as a list literal or JSON text.", ParamKind::Json);
const TOKENIZE: &[Param] = &[
    TEXTS,
    Param::text("tokenizer", "The path of a Hugging Face `tokenizer.json`, or the name of a model."),
    Param::options(&[Param::flag("special_tokens", "Adds the model's own tokens.").or("false")]),
];

pub(super) const TEXT: &[FunctionSpec] = &[
    FunctionSpec::scalar("tensor_from_text", &[TEXTS], from_text)
        .with_summary("The code points of each text.")
        .with_example("tensor_from_text('hé')", "[104, 233]"),
    FunctionSpec::scalar("tensor_to_text", &[T], |args| unary(args, to_text_type, compute::to_text))
        .with_summary("The text that the code points on the last axis spell.")
        .with_example("tensor_to_text([104, 233])", r#""hé""#),
    FunctionSpec::scalar("tensor_tokenize", TOKENIZE, tokenize)
        .with_summary("Token numbers. The tokenizer is loaded once per query.")
        .with_example("tensor_tokenize('hello world', 'google-bert/bert-base-cased')", "[19082, 1362]"),
    FunctionSpec::scalar("label_name", &[Param::positions("id", "Class numbers."), NAMES.optional()], label_name)
        .with_summary("The name of a class number. By default the names come from the column's metadata.")
        .with_example("label_name(1, ['cat', 'dog'])", r#""dog""#),
    FunctionSpec::scalar("label_id", &[Param::tensor("name", "Class names."), NAMES], label_id)
        .with_summary("The number of a class name. The result carries the names in its metadata.")
        .with_example("label_id('dog', ['cat', 'dog'])", "1"),
];

fn from_text(args: &Args) -> Result<Bound> {
    Bound::by(from_text_type(args.tensor_type("text")?)?, |given| compute::from_text(&given[0]))
}

fn names(args: &Args, name: &str) -> Result<Vec<String>> {
    args.json(name, "a list of names")
}

fn label_name(args: &Args) -> Result<Bound> {
    let of_column = || args.fields("id").next().map_or(Ok(None), label_names);
    let Some(names) = args.given("names", names)?.map_or_else(of_column, |given| Ok(Some(given)))? else {
        bail!(Value, "the column carries no label names; give them as a second argument")
    };
    Bound::by(label_name_type(args.tensor_type("id")?)?, move |given| compute::label_name(&given[0], &names))
}

fn label_id(args: &Args) -> Result<Bound> {
    let names = names(args, "names")?;
    let (ty, carried) = (label_id_type(args.tensor_type("name")?, &names)?, names.clone());
    Ok(Bound::by(ty, move |given| compute::label_id(&given[0], &names))?.with_label_names(carried))
}

#[cfg(feature = "tokenizers")]
fn tokenize(args: &Args) -> Result<Bound> {
    use std::sync::{Arc, Mutex, PoisonError};
    use std::time::{Duration, Instant};

    let (source, special_tokens) = (args.text("tokenizer")?.to_owned(), args.flag("special_tokens")?);
    // Loading waits for the first batch, since a call is bound many times while it is planned.
    let kept = Mutex::new(None);
    Bound::by(compute::text::code_points::encoded_type(args.tensor_type("text")?)?, move |given| {
        let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
        // Folding tries a constant call again and again, and each failure may have waited for the network.
        kept.take_if(|(loaded, time): &mut (Result<_>, Instant)| {
            loaded.is_err() && time.elapsed() > Duration::from_secs(2)
        });
        let tokenizer =
            kept.get_or_insert_with(|| (compute::Tokenizer::load(&source).map(Arc::new), Instant::now())).0.clone()?;
        drop(kept);
        compute::tokenize(&given[0], &tokenizer, special_tokens)
    })
}

#[cfg(not(feature = "tokenizers"))]
fn tokenize(_: &Args) -> Result<Bound> {
    bail!(Value, "this build lacks the cargo feature `tokenizers`")
}
