//! Tensors as JSON text.

pub(crate) mod elements;
pub(crate) mod parse;

use std::io::Write;
use std::ops::Range;

use arrow::array::{Array, AsArray};
use half::f16;
use serde::Serialize;

use crate::array::values::element::{slice, with_integer};
use crate::array::{Body, TensorArray};
use crate::limits::check_expansion;
use crate::{DType, Result};
pub(crate) use parse::Json;

impl TensorArray {
    /// One row as JSON: nested arrays, `{"shape": [5], "indices": [1], "values": [2.0]}` if sparse, or `null`.
    ///
    /// A float has the fewest digits that tell it from its neighbours in its own type, and always a point or an
    /// exponent. The special ones are `"NaN"`, `"inf"` and `"-inf"`. Bytes are text if they are valid UTF-8, and
    /// otherwise hexadecimal, as in `{"$bytes": "ff00"}`. [`from_json_rows`](Self::from_json_rows) reads all of it.
    ///
    /// ```
    /// use tensorcol::TensorArray;
    ///
    /// let grid = TensorArray::from_values(1, &[2, 2], vec![0.1f32, 2.0, f32::NAN, -0.0])?;
    /// assert_eq!(grid.to_json(0)?, r#"[[0.1, 2.0], ["NaN", -0.0]]"#);
    /// # Ok::<(), tensorcol::Error>(())
    /// ```
    pub fn to_json(&self, row: usize) -> Result<String> {
        let mut text = String::new();
        self.write_json(row, &mut text).map(|()| text)
    }

    pub(crate) fn write_json(&self, row: usize, out: &mut String) -> Result<()> {
        self.shape(row)?;
        let mut bytes = Vec::with_capacity(8 * self.span(row).len() + 8);
        self.push_json(row, &mut bytes)?;
        out.push_str(str::from_utf8(&bytes).map_err(|reason| error!(Format, "{reason}"))?);
        Ok(())
    }

    /// Appends a row, which must exist, as UTF-8.
    pub(crate) fn push_json(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        if self.is_null(row) {
            return Ok(out.write_all(b"null")?);
        }
        let (values, span) = (self.flat_values(), self.span(row));
        match &self.body {
            Body::Ragged { offsets, items } if items.ty.rank() > 0 || items.nulls.is_some() => {
                push_list(offsets.range(row), out, |item, out| items.push_json(item, out))
            }
            Body::Sparse { indices, .. } => {
                out.extend_from_slice(b"{\"shape\": ");
                push_list(self.row_shape(row), out, |size, out| push_plain(&size, out))?;
                out.extend_from_slice(b", \"indices\": ");
                push_list(span.clone(), out, |entry, out| push_plain(&indices.get(entry), out))?;
                out.extend_from_slice(b", \"values\": ");
                push_block(self.dtype(), values, span.start, &[span.len()], out)?;
                Ok(out.write_all(b"}")?)
            }
            _ => {
                let shape = self.row_shape(row);
                if span.is_empty() {
                    // Empty lists take no room in a column, but they do as text.
                    let lists = shape.iter().take_while(|&&size| size > 0).product();
                    check_expansion(lists, 64).map_err(|error| error.at_row(row))?;
                }
                push_block(self.dtype(), values, span.start, &shape, out)
            }
        }
    }
}

pub(crate) fn push_list<T>(
    items: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    mut push_item: impl FnMut(T, &mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    out.push(b'[');
    for (nth, item) in items.into_iter().enumerate() {
        if nth > 0 {
            out.extend_from_slice(b", ");
        }
        push_item(item, out)?;
    }
    out.push(b']');
    Ok(())
}

/// Appends a boolean, an integer, a finite float or text.
pub(crate) fn push_plain(value: &(impl Serialize + ?Sized), out: &mut Vec<u8>) -> Result<()> {
    serde_json::to_writer(out, value).map_err(|reason| error!(Format, "{reason}"))
}

/// Appends the values from `start` on as nested lists of `shape`.
fn push_block(dtype: DType, values: &dyn Array, start: usize, shape: &[usize], out: &mut Vec<u8>) -> Result<()> {
    match shape {
        [] => push_run(dtype, values, start..start + 1, out),
        [size] => {
            out.push(b'[');
            push_run(dtype, values, start..start + size, out)?;
            Ok(out.write_all(b"]")?)
        }
        [size, inner @ ..] => {
            let step: usize = inner.iter().product();
            push_list(0..*size, out, |nth, out| push_block(dtype, values, start + nth * step, inner, out))
        }
    }
}

/// Appends consecutive values with commas between them.
fn push_run(dtype: DType, values: &dyn Array, run: Range<usize>, out: &mut Vec<u8>) -> Result<()> {
    let nulls = values.nulls();
    let mut each = |push: &dyn Fn(usize, &mut Vec<u8>) -> Result<()>| {
        run.clone().try_for_each(|at| {
            if at > run.start {
                out.extend_from_slice(b", ");
            }
            if nulls.is_some_and(|nulls| nulls.is_null(at)) { Ok(out.write_all(b"null")?) } else { push(at, out) }
        })
    };
    macro_rules! each {
        ($typed:expr, |$values:ident, $at:ident, $out:ident| $push:expr) => {{
            let $values = $typed;
            each(&|$at, $out| $push)
        }};
    }
    match dtype {
        DType::Bool => each!(values.as_boolean(), |values, at, out| push_plain(&values.value(at), out)),
        DType::String => each!(values.as_string::<i32>(), |values, at, out| push_plain(values.value(at), out)),
        DType::Bytes => each!(values.as_binary::<i32>(), |values, at, out| push_bytes(values.value(at), out)),
        DType::Float16 => each!(slice::<f16>(values), |values, at, out| push_float(shortest_half(values[at]), out)),
        DType::Float32 => each!(slice::<f32>(values), |values, at, out| push_float(values[at], out)),
        DType::Float64 => each!(slice::<f64>(values), |values, at, out| push_float(values[at], out)),
        _ => with_integer!(dtype, T => each!(slice::<T>(values), |values, at, out| push_plain(&values[at], out)),
            other => bail!(Type, "cannot write {other} as JSON")),
    }
}

fn push_float<T: Copy + Into<f64> + Serialize>(value: T, out: &mut Vec<u8>) -> Result<()> {
    let wide: f64 = value.into();
    if wide.is_finite() { push_plain(&value, out) } else { Ok(write!(out, "\"{wide}\"")?) }
}

fn push_bytes(bytes: &[u8], out: &mut Vec<u8>) -> Result<()> {
    if let Ok(text) = str::from_utf8(bytes) {
        return push_plain(text, out);
    }
    write!(out, "{{\"{}\": \"", parse::BYTES_KEY)?;
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    out.extend(digits.map(|digit| b"0123456789abcdef"[usize::from(digit)]));
    Ok(out.write_all(b"\"}")?)
}

/// The decimal with the fewest digits that rounds to `value`.
pub(super) fn shortest_half(value: f16) -> f64 {
    let exact = value.to_f64();
    if !exact.is_normal() {
        return exact;
    }
    let first = -exact.abs().log10().floor() as i32;
    let mut candidates = (first..first + 5).flat_map(|decimals| {
        // Whole powers of ten are exact, so the result is the float nearest to the decimal.
        let (up, down) = (10u64.pow(decimals.max(0) as u32) as f64, 10u64.pow((-decimals).max(0) as u32) as f64);
        let scaled = exact * up / down;
        // At a power of two, more numbers round to the value from above than from below.
        [scaled.round_ties_even(), scaled.abs().ceil().copysign(scaled)].map(|digits| digits * down / up)
    });
    candidates.find(|&candidate| f16::from_f64(candidate) == value).unwrap_or(exact)
}
