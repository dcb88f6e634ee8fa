//! Looking for each element among others.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, BooleanBufferBuilder};

use super::keys::{AnyOrdered, Key, Ordered};
use crate::array::valid_in_all;
use crate::array::values::cast::{has_nan, nonzero, nonzero_bits, to_dtype};
use crate::array::values::element::{Element, widely};
use crate::compute::elementwise::pairs::needs_wide_integers;
use crate::compute::elementwise::unary::isnan;
use crate::compute::loops::padding::Side;
use crate::error::named;
use crate::{DType, Result, TensorArray, TensorType};

/// The values of both in one order. Text and unlike integers are ranked together.
fn in_one_order(pair: [&TensorArray; 2]) -> Result<[AnyOrdered; 2]> {
    let ([a, b], [first, second]) = (pair.map(TensorArray::dtype), pair.map(TensorArray::flat_values));
    let dtype = a.promote(b)?;
    let [first, second]: [ArrayRef; 2] = if dtype.is_text() || needs_wide_integers(a, b) {
        let common = if dtype.is_text() { dtype.to_arrow() } else { arrow::datatypes::DataType::Decimal128(38, 0) };
        let both =
            arrow::compute::concat(&[&arrow::compute::cast(first, &common)?, &arrow::compute::cast(second, &common)?])?;
        let ranks = u32::into_array(arrow::compute::rank(&both, None)?);
        [ranks.slice(0, first.len()), ranks.slice(first.len(), second.len())]
    } else {
        [to_dtype(first, dtype)?, to_dtype(second, dtype)?]
    };
    Ok([AnyOrdered::new(&first, false)?, AnyOrdered::new(&second, false)?])
}

/// For each row of the set: the row, its values, and the values to look for in it.
type Searches = Vec<(usize, Range<usize>, Range<usize>)>;

/// Runs `kernel` for the valid rows, without repeating a set that serves all of them.
fn searching(
    set: &TensorArray,
    sought: &TensorArray,
    kernel: &dyn Fn([&TensorArray; 2], Searches) -> Result<ArrayRef>,
) -> Result<TensorArray> {
    valid_in_all(&[set.require_complete()?, sought.require_complete()?])?;
    let is_shared = set.len == 1 && !set.is_null(0);
    TensorArray::on_valid_rows(&[sought, set][..if is_shared { 1 } else { 2 }], |valid| {
        let (sought, set) = (&valid[0], valid.get(1).unwrap_or(set));
        let own = |row| if is_shared { 0..sought.flat_values().len() } else { sought.span(row) };
        sought.with_values(kernel([set, sought], (0..set.len).map(|row| (row, set.span(row), own(row))).collect())?)
    })
}

macro_rules! with_both {
    ($pair:expr, $search:ident($($argument:expr),*)) => {
        match in_one_order($pair)? {
            [AnyOrdered::Narrow(set), AnyOrdered::Narrow(sought)] => $search(&set, &sought, $($argument),*),
            [AnyOrdered::Wide(set), AnyOrdered::Wide(sought)] => $search(&set, &sought, $($argument),*),
            _ => bail!(Type, "the operands have no common order"),
        }
    };
}

const AT_ONCE: usize = 2048;

pub(crate) fn searchsorted_type(sorted: &TensorType, sought: &TensorType) -> Result<TensorType> {
    sorted.refuse_sparse().and(sought.refuse_sparse())?;
    ensure!(sorted.rank() == 1, Shape, "expected a vector to search, but found {sorted}");
    sorted.dtype().promote(sought.dtype())?;
    Ok(sought.clone().with_dtype(DType::Int64))
}

/// For each element of `sought`, where it would go in the ascending vector `sorted`, on that `side` of its equals.
/// The elements are new.
///
/// # Errors
/// If `sorted` is no vector or not in order, or an operand is sparse.
pub fn searchsorted(sorted: &TensorArray, sought: &TensorArray, side: Side) -> Result<TensorArray> {
    named("searchsorted", || {
        searchsorted_type(&sorted.ty, &sought.ty)?;
        searching(sorted, sought, &|pair, searches| with_both!(pair, insertions(searches, side == Side::Right)))
    })
}

fn insertions<K: Key>(set: &Ordered<K>, sought: &Ordered<K>, searches: Searches, goes_after: bool) -> Result<ArrayRef> {
    let (mut out, mut known, mut keys) = (Vec::with_capacity(sought.len()), Vec::new(), Vec::new());
    for (row, members, values) in searches {
        known.clear();
        set.push_keys(members, true, &mut known);
        if !known.is_sorted() {
            return Err(
                error!(Value, "the vector to search is not in ascending order; use tensor_sort first").at_row(row)
            );
        }
        for start in values.clone().step_by(AT_ONCE) {
            keys.clear();
            sought.push_keys(start..values.end.min(start + AT_ONCE), true, &mut keys);
            let place = |&key: &K| known.partition_point(|&other| (other < key) | goes_after & (other == key));
            out.extend(keys.iter().map(|key| place(key) as i64));
        }
    }
    Ok(i64::into_array(out))
}

pub(crate) fn isin_type(ty: &TensorType, set: &TensorType) -> Result<TensorType> {
    set.refuse_sparse()?;
    if set.size() != Some(0) {
        ty.dtype().promote(set.dtype())?;
    }
    Ok(ty.clone().with_dtype(DType::Bool))
}

/// Whether each element equals any in its row of `set`, like `numpy.isin`. NaN equals nothing. The elements are new.
///
/// # Errors
/// If text meets numbers, `set` is sparse, or it holds 0 and the tensors are sparse.
pub fn isin(tensors: &TensorArray, set: &TensorArray) -> Result<TensorArray> {
    named("isin", || {
        isin_type(&tensors.ty, &set.ty)?;
        let set = if set.flat_values().is_empty() {
            Cow::Owned(set.with_values(tensors.flat_values().slice(0, 0))?)
        } else {
            Cow::Borrowed(set)
        };
        if tensors.is_sparse() {
            let stays = nonzero(set.flat_values())?;
            set.check_values(
                |at| !stays.value(at),
                |_| error!(Layout, "the set holds 0, so the result would be dense; convert with tensor_to_dense first"),
            )?;
        }
        searching(&set, tensors, &|pair @ [set, sought], searches| {
            let found = with_both!(pair, memberships(searches));
            if !has_nan(set.flat_values()) {
                return Ok(Arc::new(found));
            }
            Ok(Arc::new(BooleanArray::from(found.values() & &!isnan(sought)?.flat_values().as_boolean().values())))
        })
    })
}

fn memberships<K: Key>(set: &Ordered<K>, sought: &Ordered<K>, searches: Searches) -> BooleanArray {
    const FEW: usize = 64;
    let (mut out, mut known, mut keys, mut hits) =
        (BooleanBufferBuilder::new(sought.len()), Vec::new(), Vec::new(), Vec::new());
    for (_, members, values) in searches {
        known.clear();
        set.push_keys(members, true, &mut known);
        if known.len() > FEW {
            known.sort_unstable();
        }
        for start in values.clone().step_by(AT_ONCE) {
            keys.clear();
            sought.push_keys(start..values.end.min(start + AT_ONCE), true, &mut keys);
            hits.clear();
            if known.len() > FEW {
                hits.extend(keys.iter().map(|key| u8::from(known.binary_search(key).is_ok())));
            } else {
                hits.resize(keys.len(), 0);
                mark(&known, &keys, &mut hits);
            }
            out.append_buffer(&nonzero_bits(&hits));
        }
    }
    out.finish().into()
}

fn mark<K: Key>(known: &[K], keys: &[K], hits: &mut [u8]) {
    widely(
        #[inline(always)]
        move || {
            for &member in known {
                for (hit, &key) in hits.iter_mut().zip(keys) {
                    *hit |= u8::from(key == member);
                }
            }
        },
    );
}
