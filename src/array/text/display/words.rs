//! Elements as NumPy spells them.

use arrow::array::{Array, AsArray};
use half::f16;

use crate::array::text::json::shortest_half;
use crate::array::values::cast::show;
use crate::array::values::element::slice;
use crate::{DType, Result};

/// Smaller floats take an exponent.
const LEAST_PLAIN: f64 = 1e-4;

/// A tensor of rank 0, which keeps all its digits.
pub(super) fn alone(values: &dyn Array, position: usize) -> Result<String> {
    let dtype = DType::from_arrow(values.data_type())?;
    if values.is_null(position) {
        return Ok("null".into());
    }
    if !dtype.is_float() {
        let word = if dtype == DType::String { show(values, position) } else { word(dtype, values, position) };
        return Ok(word.replace(char::is_control, " "));
    }
    let float = Float::read(dtype, values, position);
    Ok(match float.shortest {
        value if !value.is_finite() => float.special(),
        _ if float.needs_exponent(dtype, 1e16) => with_exponent(&format!("{:e}", float.shortest), 2),
        value => format!("{value:?}"),
    })
}

/// The elements at `positions`, where `None` is null. Booleans and numbers are padded to line up.
pub(super) fn aligned(values: &dyn Array, positions: &[Option<usize>], precision: usize) -> Result<Vec<String>> {
    let dtype = DType::from_arrow(values.data_type())?;
    let positions = positions.iter().map(|position| position.filter(|&at| values.is_valid(at)));
    let present = positions.clone().flatten();
    let mut words = if dtype.is_float() {
        floats(dtype, precision, &present.map(|at| Float::read(dtype, values, at)).collect::<Vec<_>>()).into_iter()
    } else {
        present.map(|at| word(dtype, values, at)).collect::<Vec<_>>().into_iter()
    };
    let words: Vec<_> = positions.map(|at| at.and_then(|_| words.next()).unwrap_or_else(|| "null".into())).collect();
    let width = match dtype {
        DType::String | DType::Bytes => 0,
        DType::Bool => "False".len(),
        _ => words.iter().map(String::len).max().unwrap_or(0),
    };
    Ok(words.iter().map(|word| format!("{word:>width$}")).collect())
}

fn word(dtype: DType, values: &dyn Array, position: usize) -> String {
    match dtype {
        DType::Bool => if values.as_boolean().value(position) { "True" } else { "False" }.into(),
        DType::String => quoted(values.as_string::<i32>().value(position), char::is_control),
        DType::Bytes => {
            let letters: String = values.as_binary::<i32>().value(position).iter().copied().map(char::from).collect();
            format!("b{}", quoted(&letters, |letter| !matches!(letter, ' '..='~')))
        }
        _ => show(values, position),
    }
}

/// Text as Python's `repr` quotes it.
fn quoted(text: &str, is_unprintable: fn(char) -> bool) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let escape = |letter: char| match letter {
        _ if letter == quote || matches!(letter, '\\' | '\n' | '\r' | '\t') => letter.escape_default().to_string(),
        _ if is_unprintable(letter) => format!("\\x{:02x}", letter as u32),
        _ => letter.into(),
    };
    format!("{quote}{}{quote}", text.chars().map(escape).collect::<String>())
}

struct Float {
    exact: f64,
    /// The decimal with the fewest digits that rounds to the element in its own type.
    shortest: f64,
}

impl Float {
    fn read(dtype: DType, values: &dyn Array, position: usize) -> Self {
        match dtype {
            DType::Float16 => {
                let value = slice::<f16>(values)[position];
                Self { exact: value.into(), shortest: shortest_half(value) }
            }
            DType::Float32 => {
                let value = slice::<f32>(values)[position];
                Self { exact: value.into(), shortest: value.to_string().parse().unwrap_or(value.into()) }
            }
            _ => Self { exact: slice(values)[position], shortest: slice(values)[position] },
        }
    }

    fn special(&self) -> String {
        self.exact.to_string().to_ascii_lowercase()
    }

    /// The narrower types take an exponent as soon as their digits no longer reach the point.
    fn needs_exponent(&self, dtype: DType, widest_limit: f64) -> bool {
        let limit = match dtype {
            DType::Float16 => 1e3,
            DType::Float32 => 1e6,
            _ => widest_limit,
        };
        self.exact.is_finite() && self.exact != 0.0 && !(LEAST_PLAIN..limit).contains(&self.shortest.abs())
    }

    /// The digits that are needed after the point, up to `precision`.
    fn decimals(&self, precision: usize, exponent: bool) -> usize {
        let mut text = if exponent { format!("{:e}", self.shortest) } else { self.shortest.to_string() };
        if fraction(&text).len() > precision {
            text =
                if exponent { format!("{:.precision$e}", self.exact) } else { format!("{:.precision$}", self.exact) };
        }
        fraction(&text).trim_end_matches('0').len()
    }

    /// The value with `decimals` digits after the point, which is there even if they are none.
    fn rounded(&self, decimals: usize, exponent: bool) -> String {
        let shortest = if exponent { format!("{:e}", self.shortest) } else { self.shortest.to_string() };
        let text = match exponent {
            _ if fraction(&shortest).len() == decimals => shortest,
            true => format!("{:.decimals$e}", self.exact),
            false => format!("{:.decimals$}", self.exact),
        };
        match (decimals, exponent) {
            (0, true) => text.replace('e', ".e"),
            (0, false) => text + ".",
            _ => text,
        }
    }
}

fn fraction(number: &str) -> &str {
    number.split_once('.').and_then(|(_, rest)| rest.split('e').next()).unwrap_or("")
}

/// Writes Rust's `1e-5` as `1e-05`.
fn with_exponent(number: &str, digits: usize) -> String {
    let (mantissa, exponent) = number.split_once('e').unwrap_or((number, "0"));
    let (sign, exponent) = exponent.strip_prefix('-').map_or(('+', exponent), |exponent| ('-', exponent));
    format!("{mantissa}e{sign}{exponent:0>digits$}")
}

/// Floats that are equally long from the point on.
fn floats(dtype: DType, precision: usize, floats: &[Float]) -> Vec<String> {
    let finite = floats.iter().filter(|float| float.exact.is_finite());
    let exponent = floats.iter().any(|float| float.needs_exponent(dtype, 1e8));
    let decimals = finite.clone().map(|float| float.decimals(precision, exponent)).max().unwrap_or(0);
    let exponent_digits = |float: &Float| float.rounded(decimals, true).rsplit(['e', '-']).next().map_or(0, str::len);
    let digits = finite.map(exponent_digits).fold(2, usize::max);
    let spell = |float: &Float| match float.exact.is_finite() {
        false => float.special(),
        true if exponent => with_exponent(&float.rounded(decimals, true), digits),
        true => {
            let own = float.decimals(precision, false);
            float.rounded(own, false) + &" ".repeat(decimals - own)
        }
    };
    floats.iter().map(spell).collect()
}
