//! Text to token numbers, by Hugging Face tokenizers.

use std::path::Path;

use super::code_points::encode_each;
use super::hub;
use crate::error::named;
use crate::{Result, TensorArray};

/// A loaded Hugging Face tokenizer. Padding and truncation stored in its file are switched off.
#[derive(Clone, Debug)]
pub struct Tokenizer(tokenizers::Tokenizer);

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
            Ok(Self(tokenizer))
        });
        unpadded.map_err(|reason| error!(Io, "cannot load the tokenizer {source:?}: {reason}"))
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
                .0
                .encode_fast(text, special_tokens)
                .map_err(|reason| error!(Value, "cannot tokenize: {reason}"))?;
            codes.extend(tokens.get_ids().iter().map(|&id| i64::from(id)));
            Ok(())
        })
    })
}
