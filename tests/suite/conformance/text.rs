//! Hub's conversion of text to integers.

use serde_json::{Value, json};
use tensorcol::{DType, TensorArray, compute};

use super::forms::{dense_form, each_row, read};
use super::{Outcome, Stop};
use crate::arrays::support::rows_of;

const TOKENIZER: &str = "TENSORCOL_TEST_TOKENIZER";

pub fn real_tokenizer_is_named() -> bool {
    cfg!(feature = "tokenizers") && std::env::var_os(TOKENIZER).is_some()
}

fn input(value: &Value) -> Outcome<TensorArray> {
    let (items, shape) = match value.as_array() {
        Some(items) => (items.as_slice(), vec![items.len() as i64]),
        None => (std::slice::from_ref(value), vec![]),
    };
    Ok(match items.first() {
        Some(Value::Object(_)) => {
            let bytes = items.iter().map(|item| read::<Vec<u8>>(&item["bytes"])).collect::<Outcome<_>>()?;
            TensorArray::from_values(1, &shape, bytes)?
        }
        first => TensorArray::from_json(&value.to_string(), first.is_none().then_some(DType::String))?,
    })
}

#[cfg(feature = "tokenizers")]
fn tokenize(texts: &TensorArray) -> Option<tensorcol::Result<TensorArray>> {
    static LOADED: std::sync::OnceLock<compute::Tokenizer> = std::sync::OnceLock::new();
    let name = std::env::var(TOKENIZER).ok()?;
    Some(compute::tokenize(texts, LOADED.get_or_init(|| compute::Tokenizer::load(&name).unwrap()), false))
}

#[cfg(not(feature = "tokenizers"))]
fn tokenize(_: &TensorArray) -> Option<tensorcol::Result<TensorArray>> {
    None
}

pub fn run(args: &Value) -> Outcome {
    let input = input(&args["value"])?;
    let result = if args["tokenizer"].is_null() {
        compute::from_text(&input)?
    } else {
        tokenize(&input)
            .ok_or(Stop::Elsewhere("waiting for TENSORCOL_TEST_TOKENIZER=google-bert/bert-base-cased"))??
    };
    if input.dtype().is_integer() {
        Ok(json!({"unchanged": result.tensor_type() == input.tensor_type() && rows_of(&result) == rows_of(&input)}))
    } else if args["value"].is_array() {
        Ok(json!({"rows": each_row(result.items().unwrap(), dense_form)?}))
    } else {
        dense_form(&result)
    }
}
