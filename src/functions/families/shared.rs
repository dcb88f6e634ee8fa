//! Parameters and ways to bind that several families have.

use crate::compute::loops::padding::filler;
use crate::functions::{Args, Arity, Bound, Param, ParamKind};
use crate::{Index, IndexItem, Result, TensorArray, TensorType, compute};

pub(super) const T: Param = Param::tensor("t", "The tensors.");
pub(super) const OPERANDS: &[Param] =
    &[Param::operand("a", "The first operand."), Param::operand("b", "The second operand.")];
pub(super) const PAIR: &[Param] =
    &[Param::tensor("a", "The first operand."), Param::tensor("b", "The second operand.")];
pub(super) const LAST_AXIS: Param = Param::axis("axis", "The axis to work along.").or("-1");
/// It repeats only so that options can follow without it.
pub(super) const AXIS_BEFORE_OPTIONS: Param = Param::axes("The one axis to work along.").or("-1").times(Arity::Any);
pub(super) const COMPARANDS: &[Param] = &[
    Param::new("a", "The first operand.", ParamKind::Comparand),
    Param::new("b", "The second operand.", ParamKind::Comparand),
];

/// Binds a kernel of `t` alone.
pub(super) fn unary(
    args: &Args,
    result_type: impl FnOnce(&TensorType) -> Result<TensorType>,
    kernel: fn(&TensorArray) -> Result<TensorArray>,
) -> Result<Bound> {
    Bound::by(result_type(args.tensor_type("t")?)?, move |given| kernel(&given[0]))
}

/// Binds a kernel of `t` and one constant.
pub(super) fn with_constant<C: std::borrow::Borrow<B> + Send + Sync + 'static, B: ?Sized + 'static>(
    args: &Args,
    constant: C,
    result_type: fn(&TensorType, &B) -> Result<TensorType>,
    kernel: fn(&TensorArray, &B) -> Result<TensorArray>,
) -> Result<Bound> {
    Bound::by(result_type(args.tensor_type("t")?, constant.borrow())?, move |given| {
        kernel(&given[0], constant.borrow())
    })
}

/// Binds a kernel of `a` and `b`.
pub(super) fn binary(
    args: &Args,
    result_type: impl FnOnce(&TensorType, &TensorType) -> Result<TensorType>,
    kernel: impl Fn(&TensorArray, &TensorArray) -> Result<TensorArray> + Send + Sync + 'static,
) -> Result<Bound> {
    Bound::by(result_type(args.tensor_type("a")?, args.tensor_type("b")?)?, move |given| kernel(&given[0], &given[1]))
}

/// The type of the filler `name`, if it is given. A constant one must fit the elements of `t`.
pub(super) fn filler_type<'a>(args: &'a Args, name: &str) -> Result<Option<&'a TensorType>> {
    filler(args.constant(name), args.tensor_type("t")?.dtype())?;
    args.given(name, Args::tensor_type)
}

/// Positions on `count` axes, which may come one by one or as one list.
#[derive(Clone, Copy)]
pub(super) struct PerAxis {
    listed: Option<usize>,
}

impl PerAxis {
    /// With the type of the positions on each axis.
    pub(super) fn new(given: &[&TensorType], count: usize) -> Result<(Self, Vec<TensorType>)> {
        match given {
            [list] if list.rank() == 1 => {
                crate::types::shape::unify(list.as_dense()?.dims(), &[Some(count)])?;
                Ok((Self { listed: Some(count) }, vec![TensorType::scalar(list.dtype()); count]))
            }
            _ => Ok((Self { listed: None }, given.iter().copied().cloned().collect())),
        }
    }

    pub(super) fn split(self, given: &[TensorArray]) -> Result<Vec<TensorArray>> {
        let Some(count) = self.listed else { return Ok(given.to_vec()) };
        let list = given[0].as_rectangular(&[Some(count)])?;
        (0..count as i64).map(|nth| compute::slice(&list, &Index::new([IndexItem::At(nth)]))).collect()
    }
}
