//! Element-wise operations of two or three columns, with NumPy's broadcasting and type promotion.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{ArrowNativeType, ArrowNativeTypeOp, DataType, Decimal128Type};

use crate::array::values::cast::{narrow, nonzero, one_nan, pack, to_dtype, zeros};
use crate::array::values::element::{Element, Number, slice, with_float, with_integer, with_number};
use crate::array::values::gather::take_values;
use crate::compute::convert::to_dense;
use crate::compute::loops::blocks::promoted;
use crate::compute::loops::broadcast::{elementwise, zip};
use crate::compute::loops::extremes::{larger, smaller};
use crate::compute::loops::sparse_entries::{at_stored_entries, without_zeros};
use crate::error::named;
use crate::{DType, Result, TensorArray};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Maximum,
    Minimum,
    Power,
    Greater,
    Less,
    Equal,
    NotEqual,
}

macro_rules! binary_kernels {
    ($($(#[$doc:meta])* $name:ident => $operation:ident;)+) => {$(
        $(#[$doc])*
        pub fn $name(a: &TensorArray, b: &TensorArray) -> Result<TensorArray> {
            named(stringify!($name), || Binary::$operation.apply(a, b))
        }
    )+};
}

binary_kernels! {
    /// `a + b`. Integers wrap around. A sparse tensor plus a dense one of its rank is dense, as in SciPy.
    add => Add;
    /// `a - b`. Integers wrap around.
    subtract => Subtract;
    /// `a * b`. Integers wrap around. The product is sparse if either is.
    multiply => Multiply;
    /// `a / b`, in floating point. Dividing a sparse tensor leaves its unstored entries zero, as in SciPy.
    divide => Divide;
    /// The larger element, or NaN if either is.
    maximum => Maximum;
    /// The smaller element, or NaN if either is.
    minimum => Minimum;
    /// `a` to the power `b`. An integer to a negative integer power is an error, as in NumPy.
    power => Power;
    /// `a > b`, as booleans.
    greater => Greater;
    /// `a < b`, as booleans.
    less => Less;
    /// `a == b` for each element, as booleans. Text compares with text.
    eq => Equal;
    /// `a != b` for each element, as booleans. NaN differs from everything.
    ne => NotEqual;
}

/// Limits each element to the range from `low` to `high`, like `numpy.clip`.
pub fn clip(tensors: &TensorArray, low: &TensorArray, high: &TensorArray) -> Result<TensorArray> {
    named("clip", || minimum(&maximum(tensors, low)?, high))
}

/// Elements of `a` where `condition` is true or non-zero, and of `b` elsewhere, like `numpy.where`.
pub fn select(condition: &TensorArray, a: &TensorArray, b: &TensorArray) -> Result<TensorArray> {
    named("select", || {
        let (_, choices) = promoted(&[a, b])?;
        condition.dtype().require_number()?;
        elementwise(&[condition, &choices[0], &choices[1]], &|operands, total| {
            let (wanted, a, b) = (nonzero(&operands[0])?, operands[1].len(), operands[2].len());
            let cycled = |len: usize| (0..len).cycle();
            let places = cycled(wanted.len()).zip(cycled(a)).zip(cycled(b)).take(total);
            let positions: Vec<_> =
                places.map(|((at, in_a), in_b)| if wanted.value(at) { in_a } else { a + in_b }).collect();
            take_values(&arrow::compute::concat(&[&operands[1], &operands[2]])?, &positions)
        })
    })
}

/// Whether promotion would compare two integer types as rounded floats.
pub(crate) fn needs_wide_integers(a: DType, b: DType) -> bool {
    a.is_integer() && b.is_integer() && a.promote(b).is_ok_and(DType::is_float)
}

pub(crate) fn wide_integers(values: &ArrayRef) -> Result<ArrayRef> {
    Ok(arrow::compute::cast(values, &DataType::Decimal128(38, 0))?)
}

impl Binary {
    fn compares(self) -> bool {
        matches!(self, Self::Greater | Self::Less) || self.tests_equality()
    }

    fn tests_equality(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual)
    }

    /// With the operands of `Less` swapped.
    fn compare<T: Copy + PartialOrd>(self, a: &[T], b: &[T], total: usize) -> ArrayRef {
        let negated = self == Self::NotEqual;
        match self.tests_equality() {
            true => pack(&zip(a, b, total, |a, b| u8::from((a == b) != negated))),
            false => pack(&zip(a, b, total, |a, b| u8::from(a > b))),
        }
    }

    fn compare_texts(self, a: &ArrayRef, b: &ArrayRef, total: usize) -> Result<ArrayRef> {
        let (a, b) = (to_dtype(a, DType::Bytes)?, to_dtype(b, DType::Bytes)?);
        let (a, b) = (a.as_binary::<i32>(), b.as_binary::<i32>());
        let same = |at: usize| a.value(at % a.len()) == b.value(at % b.len());
        Ok(bool::into_array((0..total).map(|at| same(at) == (self == Self::Equal)).collect()))
    }

    fn apply(self, a: &TensorArray, b: &TensorArray) -> Result<TensorArray> {
        if self.tests_equality() && a.dtype().is_text() && b.dtype().is_text() {
            return elementwise(&[a, b], &|texts, total| self.compare_texts(&texts[0], &texts[1], total));
        }
        let dtype = match (self, a.dtype().require_number()?.promote(b.dtype().require_number()?)?) {
            (Self::Subtract, DType::Bool) => bail!(Type, "booleans cannot be subtracted; cast them to integers first"),
            (Self::Divide, dtype) => dtype.mean_type(),
            (Self::Power, DType::Bool) => DType::Int8,
            (_, dtype) => dtype,
        };
        if self == Self::Power && dtype.is_integer() && b.dtype().is_signed() {
            let exponents = to_dtype(b.flat_values(), DType::Int64)?;
            let exponents = slice::<i64>(&exponents);
            b.check_values(
                |at| exponents[at] < 0,
                |at| error!(Value, "an integer cannot be raised to the power {}; cast it to a float", exponents[at]),
            )?;
        }
        let exact = self.compares() && needs_wide_integers(a.dtype(), b.dtype());
        let operation = |operands: &[ArrayRef], total| self.on_values(&operands[0], &operands[1], total, dtype, exact);
        if a.is_sparse() || b.is_sparse() { self.on_sparse(a, b, &operation) } else { elementwise(&[a, b], &operation) }
    }

    fn on_sparse(
        self,
        a: &TensorArray,
        b: &TensorArray,
        operation: crate::compute::loops::broadcast::Operation,
    ) -> Result<TensorArray> {
        let fills_in = || {
            error!(
                Layout,
                "the result would be dense, as unstored entries would not stay 0; convert with tensor_to_dense first"
            )
        };
        let (sparse, other) = if a.is_sparse() { (a, b) } else { (b, a) };
        match self {
            Self::Divide | Self::Power if b.is_sparse() => return Err(fills_in()),
            Self::Equal if other.is_sparse() => return Err(fills_in()),
            _ if other.is_sparse() => return without_zeros(&at_stored_entries([a, b], operation)?),
            Self::Add | Self::Subtract if other.ty.rank() < sparse.ty.rank() => return Err(fills_in()),
            Self::Add | Self::Subtract => {
                let whole =
                    |column: &TensorArray| if column.is_sparse() { to_dense(column) } else { Ok(column.clone()) };
                return elementwise(&[&whole(a)?, &whole(b)?], operation);
            }
            Self::Multiply | Self::Divide => {}
            _ => {
                let mut operands = [zeros(sparse.dtype(), 1)?, other.flat_values().clone()];
                if !a.is_sparse() {
                    operands.reverse();
                }
                let changed = nonzero(&operation(&operands, other.flat_values().len())?)?;
                other.check_values(|at| changed.value(at), |_| fills_in())?;
            }
        }
        at_stored_entries([a, b], operation)
    }

    fn on_values(self, a: &ArrayRef, b: &ArrayRef, total: usize, dtype: DType, exact: bool) -> Result<ArrayRef> {
        let (a, b) = if self == Self::Less { (b, a) } else { (a, b) };
        if exact {
            let (a, b) = (wide_integers(a)?, wide_integers(b)?);
            return Ok(self.compare(
                a.as_primitive::<Decimal128Type>().values(),
                b.as_primitive::<Decimal128Type>().values(),
                total,
            ));
        }
        let working = dtype.working_type();
        let (a, b) = (to_dtype(a, working)?, to_dtype(b, working)?);
        macro_rules! each {
            ($T:ident, $apply:expr) => {
                $T::into_array(zip(slice::<$T>(&a), slice::<$T>(&b), total, $apply))
            };
        }
        macro_rules! arithmetic {
            ($apply:ident) => {
                with_integer!(working, T => each!(T, T::$apply),
                float => with_float!(float, T => each!(T, |a: T, b: T| one_nan(a.$apply(b)))))
            };
        }
        let result = match self {
            Self::Greater | Self::Less | Self::Equal | Self::NotEqual => {
                return Ok(with_number!(working, T => self.compare(slice::<T>(&a), slice(&b), total)));
            }
            Self::Add => arithmetic!(add_wrapping),
            Self::Subtract => arithmetic!(sub_wrapping),
            Self::Multiply => arithmetic!(mul_wrapping),
            Self::Divide => with_float!(working, T => each!(T, |a: T, b: T| one_nan(a / b))),
            Self::Maximum => with_number!(working, T => each!(T, larger)),
            Self::Minimum => with_number!(working, T => each!(T, smaller)),
            Self::Power => {
                with_integer!(working, T => each!(T, |base, exponent| wrapping_power(base, exponent.as_usize())),
                float => with_float!(float, T => each!(T, |a: T, b: T| one_nan(a.powf(b)))))
            }
        };
        narrow(result, dtype)
    }
}

fn wrapping_power<T: Number>(mut base: T, mut exponent: usize) -> T {
    let mut result = T::ONE;
    while exponent > 0 {
        result = if exponent & 1 == 1 { result.mul_wrapping(base) } else { result };
        (base, exponent) = (base.mul_wrapping(base), exponent >> 1);
    }
    result
}
