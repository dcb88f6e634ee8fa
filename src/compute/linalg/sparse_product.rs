//! The product of two sparse columns, line by line, as in Gustavson's algorithm.

use std::ops::Range;

use super::matmul::row_product;
use crate::array::values::element::{Number, slice};
use crate::array::{Body, valid_in_all};
use crate::compute::convert::to_dense;
use crate::compute::loops::blocks::{own_row, paired_rows};
use crate::compute::manipulate::slice::squeeze;
use crate::limits::check_expansion;
use crate::types::shape;
use crate::{Indices, Offsets, Result, TensorArray};

/// One row of the second operand. Tables by line and by column are kept only while they are no larger than it is.
#[derive(Default)]
struct Factor<T> {
    /// The line of each entry, if `starts` is not kept.
    lines: Vec<usize>,
    starts: Vec<usize>,
    /// The column of each entry, as a place among `columns` unless that is empty, and its value.
    entries: Vec<(usize, T)>,
    columns: Vec<usize>,
    sums: Vec<T>,
    /// A bit for each of `sums` that has been added to.
    touched: Vec<u64>,
    /// The words of `touched` that are not 0.
    words: Vec<usize>,
}

impl<T: Number> Factor<T> {
    fn load(&mut self, tensors: &TensorArray, row: usize, [k, n]: [usize; 2], reuses: usize) {
        let values = slice::<T>(tensors.flat_values());
        let affordable = 4 * (tensors.span(row).len() + reuses);
        self.lines.clear();
        self.entries.clear();
        for (index, entry) in tensors.entries(row) {
            self.lines.push(index / n);
            self.entries.push((index % n, values[entry]));
        }
        self.starts.clear();
        if k <= affordable {
            self.starts.resize(k + 1, 0);
            self.lines.iter().for_each(|line| self.starts[line + 1] += 1);
            (0..k).for_each(|line| self.starts[line + 1] += self.starts[line]);
        }
        self.columns.clear();
        if n > affordable {
            self.columns.extend(self.entries.iter().map(|entry| entry.0));
            self.columns.sort_unstable();
            self.columns.dedup();
            self.entries
                .iter_mut()
                .for_each(|entry| entry.0 = self.columns.partition_point(|&column| column < entry.0));
        }
        let places = if n > affordable { self.columns.len() } else { n };
        self.sums.resize(places, T::ZERO);
        self.touched.resize(places.div_ceil(64), 0);
    }

    #[inline]
    fn line(&self, line: usize) -> Range<usize> {
        let first =
            |line| self.starts.get(line).copied().unwrap_or_else(|| self.lines.partition_point(|&other| other < line));
        first(line)..first(line + 1)
    }

    /// At most how many entries the product has with a first operand that has entries at these flat indices.
    fn most_entries(&self, indices: impl Iterator<Item = usize>, [k, n]: [usize; 2]) -> usize {
        let (mut earlier, mut line, mut terms) = (0, 0, 0usize);
        for index in indices {
            if index / k != line {
                (earlier, line, terms) = (earlier + terms.min(n), index / k, 0);
            }
            terms += self.line(index % k).len();
        }
        earlier + terms.min(n)
    }

    #[inline]
    fn add_line(&mut self, line: usize, factor: T) {
        let (own, is_small) = (self.line(line), self.is_small());
        for &(place, value) in &self.entries[own] {
            self.sums[place] = self.sums[place].add_wrapping(factor.mul_wrapping(value));
            if !is_small && self.touched[place / 64] == 0 {
                self.words.push(place / 64);
            }
            self.touched[place / 64] |= 1 << (place % 64);
        }
    }

    /// Whether to look through all of `touched` for each line of the result.
    fn is_small(&self) -> bool {
        self.touched.len() <= 64
    }

    /// Moves the sums that are not zero out, in order, as the line that starts at the flat index `start`.
    fn take_sums(&mut self, start: usize, indices: &mut Vec<usize>, values: &mut Vec<T>) {
        if self.is_small() {
            self.words.extend(0..self.touched.len());
        }
        self.words.sort_unstable();
        for word in self.words.drain(..) {
            let mut bits = std::mem::take(&mut self.touched[word]);
            while bits != 0 {
                let place = word * 64 + bits.trailing_zeros() as usize;
                let sum = std::mem::take(&mut self.sums[place]);
                if !sum.is_zero() {
                    indices.push(start + self.columns.get(place).copied().unwrap_or(place));
                    values.push(sum);
                }
                bits &= bits - 1;
            }
        }
    }
}

pub(super) fn both_sparse<T: Number>(a: &TensorArray, b: &TensorArray, dims: &[Option<usize>]) -> Result<TensorArray> {
    let (len, nulls) = valid_in_all(&[a, b])?;
    let (left, ty) = (slice::<T>(a.flat_values()), a.ty.with_dims(if dims.is_empty() { &[Some(1)] } else { dims })?);
    let (mut indices, mut values, mut lengths, mut shapes) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let (mut factor, mut loaded, mut sizes) = (Factor::<T>::default(), None, None);
    for row in paired_rows(len, nulls.as_ref()) {
        let Some(row) = row else {
            lengths.push(0);
            shapes.extend(ty.dims().iter().filter(|_| ty.size().is_none()).map(|size| size.unwrap_or(0) as i64));
            continue;
        };
        if sizes.is_none() || a.ty.size().is_none() || b.ty.size().is_none() {
            let found = sizes.insert(row_product(a, b, row)?);
            shape::size(&found.0).map_err(|error| error.at_row(row))?;
        }
        let Some((shape, k, n)) = &sizes else { continue };
        shapes.extend(shape.iter().filter(|_| ty.size().is_none()).map(|&size| size as i64));
        if loaded.replace(own_row(b, row)) != Some(own_row(b, row)) {
            factor.load(b, own_row(b, row), [*k, *n], if b.len == 1 { left.len() } else { 0 });
        }
        let (before, mut line) = (indices.len(), 0);
        // Terms are counted only if every pair of entries would be too many.
        let pairs = a.span(own_row(a, row)).len().saturating_mul(factor.entries.len());
        check_expansion(before.saturating_add(pairs), 16).or_else(|_| {
            let own = a.entries(own_row(a, row)).map(|(index, _)| index);
            check_expansion(before + factor.most_entries(own, [*k, *n]), 16)
        })?;
        for (index, entry) in a.entries(own_row(a, row)) {
            if index >= (line + 1) * k {
                factor.take_sums(line * n, &mut indices, &mut values);
                line = index / k;
            }
            factor.add_line(index - line * k, left[entry]);
        }
        factor.take_sums(line * n, &mut indices, &mut values);
        lengths.push(indices.len() - before);
    }
    let (offsets, indices) = (Offsets::from_lengths(lengths), Indices::from_positions(&ty, indices));
    let body = Body::Sparse { offsets, shapes: shapes.into(), indices, values: T::into_array(values) };
    let product = TensorArray::assemble(ty, len, nulls, body);
    if dims.is_empty() { squeeze(&to_dense(&product)?, &[0]) } else { Ok(product) }
}
