//! The distinct elements of each row.

use super::keys::{Key, Ordered, with_order};
use super::network::Sorter;
use crate::array::values::element::Element;
use crate::array::values::gather::take_values;
use crate::compute::loops::lines::pieces;
use crate::error::named;
use crate::{DType, Offsets, Result, TensorArray, TensorType};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Distinct {
    Values,
    Counts,
    Firsts,
    Inverse,
}

impl Distinct {
    pub(crate) fn result_type(self, ty: &TensorType) -> Result<TensorType> {
        ty.refuse_sparse()?;
        match self {
            Self::Values => ty.one_list(ty.dtype()),
            Self::Inverse => Ok(ty.clone().with_dtype(DType::Int64)),
            _ => ty.one_list(DType::Int64),
        }
    }

    pub(crate) fn apply(self, tensors: &TensorArray) -> Result<TensorArray> {
        self.result_type(&tensors.require_complete()?.ty)?;
        TensorArray::on_valid_rows(&[tensors], |valid| {
            let (tensors, values) = (&valid[0], valid[0].flat_values());
            let rows = Offsets::from_lengths((0..tensors.len).map(|row| tensors.span(row).len()));
            let (lengths, found) = with_order!(values, false, ordered => self.find(&ordered, &rows));
            let items = match self {
                Self::Values => take_values(values, &Vec::from_iter(found.into_iter().map(|at| at as usize)))?,
                Self::Inverse => return tensors.with_values(i64::into_array(found)),
                _ => i64::into_array(found),
            };
            tensors.relisted(Offsets::from_lengths(lengths), TensorArray::scalars(items, None)?)
        })
    }

    /// How many each row has, and the numbers asked for. For the values, those are their flat positions.
    fn find<K: Key>(self, ordered: &Ordered<K>, rows: &Offsets) -> (Vec<usize>, Vec<i64>) {
        let (mut lengths, mut found) = (Vec::new(), vec![0; if self == Self::Inverse { ordered.len() } else { 0 }]);
        let (mut keys, mut placed, mut sorter) = (Vec::new(), Vec::new(), Sorter::default());
        for (rows, values) in pieces(rows) {
            keys.clear();
            placed.clear();
            ordered.push_keys(values.clone(), true, &mut keys);
            rows.ranges().for_each(|row| placed.extend(keys[row].iter().enumerate().map(|(at, key)| key.placed(at))));
            sorter.sort(&mut placed, &rows);
            for row in rows.ranges() {
                let (keys, start, mut count) = (&keys[row.clone()], values.start + row.start, 0);
                for equals in placed[row].chunk_by(|&a, &b| keys[K::position(a)] == keys[K::position(b)]) {
                    match self {
                        Self::Values => found.push((start + K::position(equals[0])) as i64),
                        Self::Counts => found.push(equals.len() as i64),
                        Self::Firsts => found.push(K::position(equals[0]) as i64),
                        Self::Inverse => {
                            equals.iter().for_each(|&each| found[start + K::position(each)] = count as i64)
                        }
                    }
                    count += 1;
                }
                lengths.push(count);
            }
        }
        (lengths, found)
    }
}

/// The distinct elements of each row, in order, as a list, like `numpy.unique`. Every NaN counts as one.
/// The elements are copied.
///
/// # Errors
/// If the tensors are sparse.
pub fn unique(tensors: &TensorArray) -> Result<TensorArray> {
    named("unique", || Distinct::Values.apply(tensors))
}

/// How often each of [`unique`] occurs.
pub fn unique_counts(tensors: &TensorArray) -> Result<TensorArray> {
    named("unique_counts", || Distinct::Counts.apply(tensors))
}

/// The flat position at which each of [`unique`] first occurs.
pub fn unique_indices(tensors: &TensorArray) -> Result<TensorArray> {
    named("unique_indices", || Distinct::Firsts.apply(tensors))
}

/// For each element, its position in [`unique`].
pub fn unique_inverse(tensors: &TensorArray) -> Result<TensorArray> {
    named("unique_inverse", || Distinct::Inverse.apply(tensors))
}
