//! Einstein summation of one or two operands, as a rearrangement and a sum or a matrix product.

use super::matmul::{matmul, product_dtype};
use crate::array::values::gather::Gather;
use crate::array::values::strided::{Stride, Strides};
use crate::compute::elementwise::arithmetic::multiply;
use crate::compute::loops::blocks::{each_block, types_of};
use crate::compute::loops::segments::Reduction;
use crate::compute::reduce::along_axes::reduce;
use crate::error::named;
use crate::types::{Dims, Shown, shape};
use crate::{DType, Result, TensorArray, TensorType};

/// A letter, or for an axis under `...` its distance from the last of them, which is below every letter.
type Label = u8;

#[derive(Clone, Debug)]
pub(crate) struct Contraction {
    inputs: Vec<Vec<Label>>,
    output: Vec<Label>,
}

fn labels(term: &str, hidden: usize) -> Result<Vec<Label>> {
    let (before, after) = term.split_once("...").unwrap_or((term, ""));
    let is_sound = before.bytes().chain(after.bytes()).all(|letter| letter.is_ascii_alphabetic());
    ensure!(is_sound, Value, "expected letters and at most one ... in {term:?}");
    Ok(before
        .bytes()
        .chain((0..if term.contains("...") { hidden as u8 } else { 0 }).rev())
        .chain(after.bytes())
        .collect())
}

impl Contraction {
    pub(crate) fn parse(subscripts: &str, operands: &[&TensorType]) -> Result<Self> {
        let text = subscripts.replace(' ', "");
        let (given, wanted) = text.split_once("->").map_or((&*text, None), |(given, wanted)| (given, Some(wanted)));
        let (terms, count) = (Vec::from_iter(given.split(',')), operands.len());
        ensure!(
            terms.len() == count && count <= 2,
            Value,
            "{subscripts:?} names {} operands, and {count} are given; there can be two",
            terms.len()
        );
        let input = |(term, ty): (&&str, &&TensorType)| {
            let found = labels(term, ty.rank().saturating_sub(term.len().saturating_sub(3)))?;
            ensure!(found.len() == ty.rank(), Shape, "{term:?} does not fit shape {}", Shown(ty.dims()));
            Ok(found)
        };
        let inputs = terms.iter().zip(operands).map(input).collect::<Result<Vec<_>>>()?;
        let all = inputs.concat();
        let hidden = all.iter().filter(|label| !label.is_ascii_alphabetic()).max().map_or(0, |most| most + 1);
        let uses = |labels: &[Label], label: Label| labels.iter().filter(|&&other| other == label).count();
        let output = match wanted {
            Some(term) => labels(term, hidden.into())?,
            None => (0..hidden).rev().chain((b'A'..=b'z').filter(|&letter| uses(&all, letter) == 1)).collect(),
        };
        let is_sound = output.iter().all(|&label| all.contains(&label) && uses(&output, label) == 1);
        ensure!(
            is_sound && (0..hidden).all(|label| output.contains(&label)),
            Value,
            "the result of {subscripts:?} needs distinct letters of the operands, and their ..."
        );
        Ok(Self { inputs, output })
    }

    /// That of the last `count` axes of `a` with the first of `b`.
    pub(crate) fn of_ends(a: &TensorType, b: &TensorType, count: usize) -> Result<Self> {
        ensure!(
            count <= a.rank().min(b.rank()),
            Axis,
            "shapes {} and {} do not both have {count} axes",
            Shown(a.dims()),
            Shown(b.dims())
        );
        let (kept, end) = ((a.rank() - count) as u8, (a.rank() + b.rank() - count) as u8);
        let output = (0..kept).chain(a.rank() as u8..end).collect();
        Ok(Self { inputs: vec![(0..a.rank() as u8).collect(), (kept..end).collect()], output })
    }

    /// A size of 1 stretches, but only on an axis that stays.
    fn dims(&self, operands: &[Dims]) -> Result<Dims> {
        let size = |label: Label| {
            let mut both = None::<Dims>;
            for (labels, dims) in self.inputs.iter().zip(operands) {
                let mut sizes = labels.iter().zip(dims).filter(|axis| *axis.0 == label).map(|axis| *axis.1);
                let Some(first) = sizes.next() else { continue };
                let own = sizes.try_fold(Dims::from_elem(first, 1), |own, size| shape::unify(&own, &[size]))?;
                let join = if self.output.contains(&label) { shape::broadcast } else { shape::unify };
                both = Some(both.map_or(Ok(own.clone()), |other| join(&other, &own))?);
            }
            Ok(both.and_then(|size| size[0]))
        };
        let unfit = |_: crate::Error| {
            let shapes: Vec<_> = operands.iter().map(|dims| Shown(dims).to_string()).collect();
            error!(Shape, "axes that go together differ in size in {}", shapes.join(" and "))
        };
        self.inputs.iter().flatten().try_for_each(|&label| size(label).map(drop)).map_err(unfit)?;
        self.output.iter().map(|&label| size(label)).collect()
    }

    pub(crate) fn result_type(&self, operands: &[&TensorType]) -> Result<TensorType> {
        operands.iter().try_for_each(|ty| ty.refuse_sparse())?;
        let dims: Vec<Dims> = operands.iter().map(|ty| ty.dims().into()).collect();
        let only_moves = self.inputs.len() == 1 && self.inputs[0].iter().all(|label| self.output.contains(label));
        let dtype =
            if only_moves { operands[0].dtype() } else { product_dtype(operands[0], operands[operands.len() - 1])? };
        TensorType::dense(dtype, &self.dims(&dims)?)
    }

    pub(crate) fn apply(&self, operands: &[&TensorArray]) -> Result<TensorArray> {
        let ty = self.result_type(&types_of(operands))?;
        let dense = operands.iter().map(|operand| operand.as_dense()?.astype(ty.dtype()).map(|own| own.into_owned()));
        let dense = dense.collect::<Result<Vec<_>>>()?;
        each_block(&Vec::from_iter(&dense), &|dims| self.dims(dims), &mut |_| Ok(()))?;
        let alone = |labels: &[Label]| Vec::from_iter(labels.iter().map(|&label| vec![label]));
        let (result, labels) = match &dense[..] {
            [a, b] => self.product(self.summed(a, 0)?, self.summed(b, 1)?)?,
            _ => self.summed(&dense[0], 0)?,
        };
        arranged(&result, &labels, &alone(&self.output))?.as_rectangular(ty.dims()).map(|result| result.typed(ty))
    }

    /// An operand with its diagonals taken, and summed over what it alone has, and the labels that are left.
    fn summed(&self, operand: &TensorArray, nth: usize) -> Result<(TensorArray, Vec<Label>)> {
        let (own, other) = (&self.inputs[nth], self.inputs.get(1 - nth));
        let distinct: Vec<_> = (0..own.len()).filter(|&at| !own[..at].contains(&own[at])).map(|at| own[at]).collect();
        let is_needed = |label: &Label| self.output.contains(label) || other.is_some_and(|other| other.contains(label));
        let gone: Vec<_> = (0..).zip(&distinct).filter(|axis| !is_needed(axis.1)).map(|axis| axis.0).collect();
        let mut result = arranged(operand, own, &Vec::from_iter(distinct.iter().map(|&label| vec![label])))?;
        if !gone.is_empty() {
            result = reduce(
                &result,
                if operand.dtype() == DType::Bool { Reduction::Any } else { Reduction::Sum },
                &gone,
                false,
            )?;
        }
        Ok((result, distinct.into_iter().filter(is_needed).collect()))
    }

    /// Of the labels that one operand alone has, the last is an axis of its matrices, and the others are broadcast.
    fn product(
        &self,
        (a, left): (TensorArray, Vec<Label>),
        (b, right): (TensorArray, Vec<Label>),
    ) -> Result<(TensorArray, Vec<Label>)> {
        let summed: Vec<_> = left.iter().copied().filter(|label| !self.output.contains(label)).collect();
        let last_own =
            |other: &[Label]| self.output.iter().rfind(|label| !other.contains(label) && !summed.is_empty()).copied();
        let (row, column) = (last_own(&right), last_own(&left));
        let batch: Vec<_> =
            self.output.iter().copied().filter(|&label| Some(label) != row && Some(label) != column).collect();
        let groups =
            |ends: &[Vec<Label>]| Vec::from_iter(batch.iter().map(|&label| vec![label]).chain(ends.iter().cloned()));
        if summed.is_empty() {
            return Ok((multiply(&arranged(&a, &left, &groups(&[]))?, &arranged(&b, &right, &groups(&[]))?)?, batch));
        }
        let a = arranged(&a, &left, &groups(&[Vec::from_iter(row), summed.clone()]))?;
        let b = arranged(&b, &right, &groups(&[summed, Vec::from_iter(column)]))?;
        let ends = [row, column].map(|label| label.unwrap_or(Label::MAX));
        Ok((matmul(&a, &b)?, [&batch[..], &ends].concat()))
    }
}

/// Tensors with an axis for each group of labels. A label that they lack has size 1, and one that they repeat is a diagonal.
fn arranged(tensors: &TensorArray, labels: &[Label], groups: &[Vec<Label>]) -> Result<TensorArray> {
    let axes_of = |label: Label| (0..labels.len()).filter(move |&axis| labels[axis] == label);
    let rule = |dims: &[Dims]| {
        let size = |&label: &Label| axes_of(label).next().map_or(Some(1), |axis| dims[0][axis]);
        Ok(groups.iter().map(|group| group.iter().map(size).product()).collect())
    };
    let order: Vec<_> = groups.concat().into_iter().filter(|label| labels.contains(label)).collect();
    if labels.iter().filter(|&&label| label != Label::MAX).eq(&order) {
        return each_block(&[tensors], &rule, &mut |_| Ok(()))?.fill(tensors.flat_values().clone());
    }
    let mut out = Gather::new(tensors.dtype(), &[tensors.flat_values()])?;
    let outline = each_block(&[tensors], &rule, &mut |block| {
        let (part, steps) = (&block.parts[0], shape::strides(&block.parts[0].shape));
        let stride = |&label: &Label| Stride {
            count: axes_of(label).next().map_or(1, |axis| part.shape[axis]),
            step: axes_of(label).map(|axis| steps[axis] as isize).sum(),
        };
        out.expect(block.total())?;
        out.strided(
            0,
            part.start,
            &std::iter::once(block.rows_of(0)).chain(order.iter().map(stride)).collect::<Strides>(),
        );
        Ok(())
    })?;
    outline.fill(out.finish()?)
}

/// Like `numpy.einsum` for one or two operands, but sums of integers widen to 64 bits. The elements are new.
///
/// # Errors
/// If the subscripts do not fit the operands, axes of one letter differ in size, or an operand is sparse.
pub fn einsum(subscripts: &str, operands: &[&TensorArray]) -> Result<TensorArray> {
    named("einsum", || Contraction::parse(subscripts, &types_of(operands))?.apply(operands))
}

/// The sum of products over the last `axes` of `a` and the first of `b`, like `numpy.tensordot`. See [`einsum`].
pub fn tensordot(a: &TensorArray, b: &TensorArray, axes: usize) -> Result<TensorArray> {
    named("tensordot", || Contraction::of_ends(&a.ty, &b.ty, axes)?.apply(&[a, b]))
}

pub(crate) const VECDOT: &str = "...i,...i";

/// The dot products along the last axis, with the others broadcast, like `numpy.vecdot`. See [`einsum`].
pub fn vecdot(a: &TensorArray, b: &TensorArray) -> Result<TensorArray> {
    named("vecdot", || einsum(VECDOT, &[a, b]))
}
