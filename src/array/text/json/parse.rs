//! JSON text as a tree that borrows from it.
//!
//! serde_json's tree does not serve tensors: it rounds every number to 64 bits before the element type is known,
//! turns long integers into floats, and refuses the bare `NaN` and `Infinity` that Python writes.

use std::borrow::Cow;

use crate::limits::MAX_JSON_DEPTH;
use crate::{Error, Result};

/// The only key of an object that holds bytes, in hexadecimal.
pub(super) const BYTES_KEY: &str = "$bytes";

/// How the floats that JSON lacks are spelt, between quotes.
pub(crate) const SPECIAL_FLOATS: [&str; 3] = ["NaN", "inf", "-inf"];

/// Numbers keep their text until their type is known.
#[derive(Debug)]
pub(crate) enum Json<'a> {
    Null,
    Bool(bool),
    Integer(&'a str),
    Float(&'a str),
    /// One of [`SPECIAL_FLOATS`] without escapes, which is a float or text as its type or its company decides.
    Special(&'a str),
    Text(Cow<'a, str>),
    Bytes(Vec<u8>),
    List(Vec<Json<'a>>),
    Object(Vec<(Cow<'a, str>, Json<'a>)>),
}

impl<'a> Json<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self> {
        Parser { text, at: 0, is_printed: false }.whole()
    }

    /// JSON, or a list as NumPy or Python prints it, such as `[1. 2. nan]` and `[True, None]`.
    #[cfg(feature = "io")]
    pub(crate) fn parse_printed(text: &'a str) -> Result<Self> {
        Parser { text, at: 0, is_printed: true }.whole()
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub(crate) fn as_list(&self) -> Option<&[Self]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub(crate) fn require_list(&self) -> Result<&[Self]> {
        self.as_list().ok_or_else(|| error!(Shape, "expected a list, but found {}", self.describe()))
    }

    /// The value as a message names it.
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Null => "null".into(),
            Self::Bool(value) => format!("the value {value}"),
            Self::Integer(text) | Self::Float(text) => format!("the value {text:.60}"),
            Self::Special(text) => format!("the value {text:?}"),
            Self::Text(text) => format!("the text {:?}", format!("{text:.60}")),
            Self::Bytes(_) => "bytes".into(),
            Self::List(items) => format!("a list of length {}", items.len()),
            Self::Object(_) => "an object".into(),
        }
    }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    /// Whether NumPy's and Python's spellings are taken too.
    is_printed: bool,
}

impl<'a> Parser<'a> {
    fn whole(mut self) -> Result<Json<'a>> {
        let value = self.value(0)?;
        if self.peek().is_some() { Err(self.expected("nothing more")) } else { Ok(value) }
    }

    fn value(&mut self, depth: usize) -> Result<Json<'a>> {
        ensure!(depth <= MAX_JSON_DEPTH, Limit, "the JSON is nested deeper than the limit of {MAX_JSON_DEPTH} levels");
        Ok(match self.peek() {
            Some(b'[') => Json::List(self.sequence(b']', |parser| parser.value(depth + 1))?),
            Some(b'{') => {
                let members = self.sequence(b'}', |parser| Ok((parser.key()?, parser.value(depth + 1)?)))?;
                match &members[..] {
                    [(key, Json::Text(digits))] if key == BYTES_KEY => Json::Bytes(from_hexadecimal(digits)?),
                    _ => Json::Object(members),
                }
            }
            Some(b'"') => match self.string()? {
                Cow::Borrowed(text) if SPECIAL_FLOATS.contains(&text) => Json::Special(text),
                text => Json::Text(text),
            },
            Some(b'\'') if self.is_printed => self.single_quoted()?,
            _ => self.word()?,
        })
    }

    fn sequence<T>(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.at += 1;
        let (mut items, mut has_commas) = (Vec::new(), true);
        while !self.skip(close) {
            // NumPy has space where commas would be. A list with both, such as `[1,5 2,5]`, may have decimal commas.
            let is_spaced =
                self.is_printed && self.text.as_bytes()[self.at - 1].is_ascii_whitespace() && self.peek() != Some(b',');
            has_commas &= !(items.len() == 1 && close == b']' && is_spaced);
            if !items.is_empty() && !if has_commas { self.skip(b',') } else { is_spaced } {
                return Err(self.expected(&format!(
                    "{} or '{}'",
                    if has_commas { "','" } else { "a space" },
                    close as char
                )));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn key(&mut self) -> Result<Cow<'a, str>> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a key in double quotes"));
        }
        let key = self.string()?;
        if self.skip(b':') { Ok(key) } else { Err(self.expected("':'")) }
    }

    fn string(&mut self) -> Result<Cow<'a, str>> {
        let (mut end, mut plain) = (self.at + 1, true);
        loop {
            match self.text.as_bytes().get(end) {
                None => return Err(self.expected("text with a closing quote")),
                Some(b'"') => break,
                Some(b'\\') => (end, plain) = (end + 2, false),
                Some(_) => end += 1,
            }
        }
        let text = if plain {
            Cow::Borrowed(&self.text[self.at + 1..end])
        } else {
            let unescaped = serde_json::from_str(&self.text[self.at..=end]);
            Cow::Owned(unescaped.map_err(|_| self.expected("text with valid escapes"))?)
        };
        self.at = end + 1;
        Ok(text)
    }

    /// Python's escapes are not JSON's, so text that has any is refused.
    fn single_quoted(&mut self) -> Result<Json<'a>> {
        let text = self.text[self.at + 1..].split_once('\'').map(|halves| halves.0).filter(|text| !text.contains('\\'));
        let text = text.ok_or_else(|| self.expected("text without escapes, or in double quotes"))?;
        self.at += text.len() + 2;
        Ok(Json::Text(text.into()))
    }

    fn word(&mut self) -> Result<Json<'a>> {
        let rest = &self.text[self.at..];
        let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.');
        let word = &rest[..rest.bytes().take_while(in_word).count()];
        let value = number(word).or(match word {
            "null" => Some(Json::Null),
            "true" => Some(Json::Bool(true)),
            "false" => Some(Json::Bool(false)),
            "NaN" | "Infinity" | "-Infinity" => Some(Json::Float(word)),
            _ if !self.is_printed => None,
            "None" => Some(Json::Null),
            "True" => Some(Json::Bool(true)),
            "False" => Some(Json::Bool(false)),
            "..." => bail!(Value, "the text was shortened with ..., so values are missing; print the array in full"),
            _ => word.parse::<f64>().ok().map(|_| Json::Float(word)),
        });
        let value = value.ok_or_else(|| self.expected("a value"))?;
        self.at += word.len();
        Ok(value)
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        let rest = self.text.as_bytes()[self.at..].trim_ascii_start();
        self.at = self.text.len() - rest.len();
        rest.first().copied()
    }

    fn skip(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn expected(&self, what: &str) -> Error {
        let (before, rest) = self.text.split_at(self.at);
        let found = if rest.is_empty() { "the end".into() } else { format!("`{rest:.20}`") };
        error!(Format, "invalid JSON at character {}: expected {what}, but found {found}", before.chars().count() + 1)
    }
}

fn number(word: &str) -> Option<Json<'_>> {
    fn after_digits(text: &[u8]) -> Option<&[u8]> {
        let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| &text[count..])
    }
    let mut rest = after_digits(word.strip_prefix('-').unwrap_or(word).as_bytes())?;
    if rest.is_empty() {
        return Some(Json::Integer(word));
    }
    if let [b'.', fraction @ ..] = rest {
        rest = after_digits(fraction)?;
    }
    if let [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] = rest {
        rest = after_digits(exponent)?;
    }
    rest.is_empty().then_some(Json::Float(word))
}

fn from_hexadecimal(digits: &str) -> Result<Vec<u8>> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let bytes = digits.as_bytes().chunks(2).map(|pair| Some((digit(&pair[0])? * 16 + digit(pair.get(1)?)?) as u8));
    let bytes: Option<_> = bytes.collect();
    bytes.ok_or_else(|| error!(Format, "expected pairs of hexadecimal digits in {BYTES_KEY}, but found {digits:.60}"))
}
