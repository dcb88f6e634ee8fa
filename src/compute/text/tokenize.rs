//! Text to token numbers and back, by Hugging Face tokenizers.

use std::path::Path;

use super::code_points::{decode_each, encode_each};
use super::hub;
use crate::error::named;
use crate::{Result, TensorArray};

/// A loaded Hugging Face tokenizer. Padding and truncation stored in its file are switched off.
#[derive(Clone, Debug)]
pub struct Tokenizer {
    model: tokenizers::Tokenizer,
    max_length: usize,
}

impl Tokenizer {
    /// Loads a `tokenizer.json`, a folder that holds one, or else the model of that name from the Hugging Face hub.
    pub fn load(source: impl AsRef<str>) -> Result<Self> {
        let source = source.as_ref();
        let path = Path::new(source);
        let is_local =
            path.exists() || path.is_absolute() || source.starts_with('.') || source.to_lowercase().ends_with(".json");
        let loaded = match is_local {
            true if path.is_dir() => tokenizers::Tokenizer::from_file(path.join("tokenizer.json")),
            true => tokenizers::Tokenizer::from_file(path),
            false => hub::load(source, "tokenizer.json", |bytes| tokenizers::Tokenizer::from_bytes(bytes)),
        };
        let unpadded = loaded.and_then(|mut tokenizer| {
            tokenizer.with_padding(None).with_truncation(None)?;
            Ok(Self { model: tokenizer, max_length: usize::MAX })
        });
        unpadded.map_err(|reason| error!(Io, "cannot load the tokenizer {source:?}: {reason}"))
    }

    /// Cuts each text's tokens at the end to this many. The model's own tokens count, and are kept.
    pub fn with_max_length(self, max_length: usize) -> Self {
        Self { max_length, ..self }
    }
}

/// The token numbers of each text or UTF-8 element, as a last, ragged axis of `int64`. The elements are new.
///
/// # Errors
/// If the elements are not text, or the tokenizer refuses one.
pub fn tokenize(texts: &TensorArray, tokenizer: &Tokenizer, special_tokens: bool) -> Result<TensorArray> {
    named("tokenize", || {
        encode_each(texts, &mut |text, codes| {
            let tokens = tokenizer
                .model
                .encode_fast(text, special_tokens)
                .map_err(|reason| error!(Value, "cannot tokenize: {reason}"))?;
            let (is_added, most) = (tokens.get_special_tokens_mask(), tokenizer.max_length);
            let added = is_added.iter().filter(|&&mark| mark != 0).count();
            ensure!(added <= most, Value, "max_length={most} has no room for the model's {added} own tokens");
            let mut own = 0;
            for (&id, &mark) in tokens.get_ids().iter().zip(is_added) {
                own += usize::from(mark == 0);
                codes.extend((mark != 0 || own <= most - added).then_some(i64::from(id)));
            }
            Ok(())
        })
    })
}

/// The text that the token numbers on the last axis spell, with or without special tokens. The elements are new.
///
/// # Errors
/// If the tokenizer has no token of some number.
pub fn detokenize(tokens: &TensorArray, tokenizer: &Tokenizer, special_tokens: bool) -> Result<TensorArray> {
    named("detokenize", || {
        decode_each(tokens, "token numbers", &|codes| {
            // The library passes over a number that it does not know.
            let known = |&code: &i64| {
                let id = u32::try_from(code).ok().filter(|&id| tokenizer.model.id_to_token(id).is_some());
                id.ok_or_else(|| error!(Value, "the tokenizer has no token {code}"))
            };
            let ids = codes.iter().map(known).collect::<Result<Vec<_>>>()?;
            tokenizer.model.decode(&ids, !special_tokens).map_err(|reason| error!(Value, "cannot decode: {reason}"))
        })
    })
}
