//! Functions of text and of class names.

use super::shared::{T, unary};
use crate::compute::text::code_points::{from_text_type, to_text_type};
use crate::compute::text::labels::{label_id_type, label_name_type};
use crate::functions::{Args, Bound, FunctionSpec, Param, ParamKind};
use crate::{Result, compute, label_names};

const TEXTS: Param = Param::tensor("text", "Text or UTF-8 bytes, or lists of them.");
const NAMES: Param = Param::new("names", "The name of each class, as a list literal or JSON text.", ParamKind::Json);
const TOKENIZER: Param =
    Param::text("tokenizer", "The path of a Hugging Face `tokenizer.json`, or the name of a model.");
const TOKENIZE: &[Param] = &[
    TEXTS,
    TOKENIZER,
    Param::options(&[
        Param::flag("special_tokens", "Adds the model's own tokens.").or("false"),
        Param::integer("max_length", "The most tokens, special ones included. The end of the text is cut off.")
            .optional(),
    ]),
];
const DETOKENIZE: &[Param] = &[
    Param::tensor("t", "Token numbers, on the last axis."),
    TOKENIZER,
    Param::options(&[Param::flag("special_tokens", "Keeps the model's own tokens, such as padding.").or("false")]),
];

pub(super) const TEXT: &[FunctionSpec] = &[
    FunctionSpec::scalar("tensor_from_text", &[TEXTS], from_text)
        .with_summary("The code points of each text.")
        .with_example("tensor_from_text('hé')", "[104, 233]"),
    FunctionSpec::scalar("tensor_to_text", &[T], |args| unary(args, to_text_type, compute::to_text))
        .with_summary("The text that the code points on the last axis spell.")
        .with_example("tensor_to_text([104, 233])", r#""hé""#),
    FunctionSpec::scalar("tensor_tokenize", TOKENIZE, tokenize)
        .with_summary("Token numbers. The tokenizer is loaded once per query, without its padding and truncation.")
        .with_example("tensor_tokenize('hello world', 'google-bert/bert-base-cased')", "[19082, 1362]"),
    FunctionSpec::scalar("tensor_detokenize", DETOKENIZE, detokenize)
        .with_summary("The text that token numbers spell.")
        .with_example("tensor_detokenize([19082, 1362], 'google-bert/bert-base-cased')", r#""hello world""#),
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

/// Loading waits for the first batch, since a call is bound many times while it is planned.
#[cfg(feature = "tokenizers")]
fn lazy_tokenizer(
    args: &Args,
    max_length: Option<usize>,
) -> Result<impl Fn() -> Result<std::sync::Arc<compute::Tokenizer>> + use<>> {
    use std::sync::{Arc, Mutex, PoisonError};
    use std::time::{Duration, Instant};

    let (source, loaded) = (args.text("tokenizer")?.to_owned(), Mutex::new(None));
    Ok(move || {
        let mut kept = loaded.lock().unwrap_or_else(PoisonError::into_inner);
        // Folding tries a constant call again and again, and each failure may have waited for the network.
        kept.take_if(|(outcome, since): &mut (Result<_>, Instant)| {
            outcome.is_err() && since.elapsed() > Duration::from_secs(2)
        });
        let load =
            || Ok(Arc::new(compute::Tokenizer::load(&source)?.with_max_length(max_length.unwrap_or(usize::MAX))));
        kept.get_or_insert_with(|| (load(), Instant::now())).0.clone()
    })
}

#[cfg(feature = "tokenizers")]
fn tokenize(args: &Args) -> Result<Bound> {
    let tokenizer = lazy_tokenizer(args, args.given("max_length", Args::integer)?)?;
    let (ty, special_tokens) =
        (compute::text::code_points::encoded_type(args.tensor_type("text")?)?, args.flag("special_tokens")?);
    Bound::by(ty, move |given| compute::tokenize(&given[0], &*tokenizer()?, special_tokens))
}

#[cfg(feature = "tokenizers")]
fn detokenize(args: &Args) -> Result<Bound> {
    let (tokenizer, special_tokens) = (lazy_tokenizer(args, None)?, args.flag("special_tokens")?);
    let ty = compute::text::code_points::decoded_type(args.tensor_type("t")?, "token numbers")?;
    Bound::by(ty, move |given| compute::detokenize(&given[0], &*tokenizer()?, special_tokens))
}

#[cfg(not(feature = "tokenizers"))]
fn tokenize(_: &Args) -> Result<Bound> {
    bail!(Value, "this build lacks the cargo feature `tokenizers`")
}

#[cfg(not(feature = "tokenizers"))]
use tokenize as detokenize;
