//! Element-wise operations of two or three columns, with NumPy's broadcasting and type promotion.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Decimal128Type};
use num_traits::Float;

use crate::array::values::cast::{narrow, nonzero, one_nan, pack, to_dtype, zeros};
use crate::array::values::element::{Element, Number, slice, with_float, with_integer, with_number};
use crate::array::values::gather::take_values;
use crate::compute::convert::{to_dense, to_dense_type};
use crate::compute::loops::blocks::{promoted, promoted_dtype};
use crate::compute::loops::broadcast::{Operation, elementwise, elementwise_type, zip};
use crate::compute::loops::extremes::{larger, smaller};
use crate::compute::loops::sparse_entries::{at_stored_entries, stored_entries_type, without_zeros};
use crate::error::named;
use crate::{DType, Error, Result, TensorArray, TensorType};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Binary {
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
        ///
        /// The elements are new. Beside a plain constant, offsets and nulls are shared.
        ///
        /// # Errors
        /// If the shapes cannot be broadcast, the element types do not suit, or unstored entries would not stay zero.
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

/// Limits each element to the range from `low` to `high`, like `numpy.clip`. The elements are new.
///
/// # Errors
/// If the shapes cannot be broadcast, the elements are not numbers, or unstored entries would not stay zero.
pub fn clip(tensors: &TensorArray, low: &TensorArray, high: &TensorArray) -> Result<TensorArray> {
    named("clip", || minimum(&maximum(tensors, low)?, high))
}

pub(crate) fn clip_type(ty: &TensorType, low: &TensorType, high: &TensorType) -> Result<TensorType> {
    Binary::Minimum.result_type(&Binary::Maximum.result_type(ty, low)?, high)
}

pub(crate) fn select_type(condition: &TensorType, a: &TensorType, b: &TensorType) -> Result<TensorType> {
    let dtype = promoted_dtype(&[a, b])?;
    condition.dtype().require_number()?;
    Ok(elementwise_type(&[condition, a, b])?.with_dtype(dtype))
}

/// Elements of `a` where `condition` is true or non-zero, and of `b` elsewhere, like `numpy.where`.
/// The elements are copied.
///
/// # Errors
/// If the shapes cannot be broadcast, `a` and `b` have no common type, or an operand is sparse.
///
/// ```
/// # use tensorcol::{TensorArray, compute};
/// let (mask, values) = (TensorArray::from_json("[true, false]", None)?, TensorArray::from_json("[5, 6]", None)?);
/// assert_eq!(compute::select(&mask, &values, &TensorArray::scalar(0i64))?.to_json(0)?, "[5, 0]");
/// # Ok::<(), tensorcol::Error>(())
/// ```
pub fn select(condition: &TensorArray, a: &TensorArray, b: &TensorArray) -> Result<TensorArray> {
    named("select", || {
        select_type(&condition.ty, &a.ty, &b.ty)?;
        let choices = promoted(&[a, b])?;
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

    /// The type that the operands are brought to.
    fn operand_dtype(self, a: DType, b: DType) -> Result<DType> {
        if self.tests_equality() && a.is_text() && b.is_text() {
            return Ok(DType::Bytes);
        }
        Ok(match (self, a.require_number()?.promote(b.require_number()?)?) {
            (Self::Subtract, DType::Bool) => bail!(Type, "booleans cannot be subtracted; cast them to integers first"),
            (Self::Divide, dtype) => dtype.mean_type(),
            (Self::Power, DType::Bool) => DType::Int8,
            (_, dtype) => dtype,
        })
    }

    fn route(self, a: &TensorType, b: &TensorType) -> Result<Route> {
        let (sparse, other) = if a.is_sparse() { (a, b) } else { (b, a) };
        Ok(match self {
            _ if !sparse.is_sparse() || a.dtype().is_text() => Route::Broadcast,
            Self::Divide | Self::Power if b.is_sparse() => return Err(fills_in()),
            Self::Equal if other.is_sparse() => return Err(fills_in()),
            _ if other.is_sparse() => Route::EitherEntries,
            Self::Add | Self::Subtract if other.rank() < sparse.rank() => return Err(fills_in()),
            Self::Add | Self::Subtract => Route::MadeDense,
            _ => Route::OwnEntries,
        })
    }

    pub(crate) fn result_type(self, a: &TensorType, b: &TensorType) -> Result<TensorType> {
        let dtype = self.operand_dtype(a.dtype(), b.dtype())?;
        let whole = |ty: &TensorType| if ty.is_sparse() { to_dense_type(ty) } else { Ok(ty.clone()) };
        let outline = match self.route(a, b)? {
            Route::Broadcast => elementwise_type(&[a, b]),
            Route::MadeDense => elementwise_type(&[&whole(a)?, &whole(b)?]),
            Route::OwnEntries | Route::EitherEntries => stored_entries_type([a, b]),
        };
        Ok(outline?.with_dtype(if self.compares() { DType::Bool } else { dtype }))
    }

    /// Refuses the values of the operand on `side`, 0 or 1, that are wrong whatever the other one holds.
    pub(crate) fn check_operand(self, side: usize, operand: &TensorArray, other: &TensorType) -> Result<()> {
        let dtype = self.operand_dtype(operand.dtype(), other.dtype())?;
        if (self, side) == (Self::Power, 1) && dtype.is_integer() && operand.dtype().is_signed() {
            let exponents = to_dtype(operand.flat_values(), DType::Int64)?;
            let exponents = slice::<i64>(&exponents);
            operand.check_values(
                |at| exponents[at] < 0,
                |at| error!(Value, "an integer cannot be raised to the power {}; cast it to a float", exponents[at]),
            )?;
        }
        let keeps_zero = matches!(self, Self::Add | Self::Subtract | Self::Multiply | Self::Divide);
        if keeps_zero || operand.is_sparse() || !other.is_sparse() || dtype.is_text() {
            return Ok(());
        }
        let mut pair = [operand.flat_values().clone(), zeros(other.dtype(), 1)?];
        pair.swap(0, side);
        let changed = nonzero(&self.on_values(&pair, operand.flat_values().len())?)?;
        operand.check_values(|at| changed.value(at), |_| fills_in())
    }

    pub(crate) fn apply(self, a: &TensorArray, b: &TensorArray) -> Result<TensorArray> {
        self.operand_dtype(a.dtype(), b.dtype())?;
        let route = self.route(&a.ty, &b.ty)?;
        self.check_operand(0, a, &b.ty).and_then(|()| self.check_operand(1, b, &a.ty))?;
        let operation: Operation = &|operands, total| self.on_values(operands, total);
        let whole = |column: &TensorArray| if column.is_sparse() { to_dense(column) } else { Ok(column.clone()) };
        match route {
            Route::Broadcast => elementwise(&[a, b], operation),
            Route::MadeDense => elementwise(&[&whole(a)?, &whole(b)?], operation),
            Route::OwnEntries => at_stored_entries([a, b], operation),
            Route::EitherEntries => without_zeros(&at_stored_entries([a, b], operation)?),
        }
    }

    fn on_values(self, operands: &[ArrayRef], total: usize) -> Result<ArrayRef> {
        let (a, b) = if self == Self::Less { (&operands[1], &operands[0]) } else { (&operands[0], &operands[1]) };
        let (left, right) = (DType::from_arrow(a.data_type())?, DType::from_arrow(b.data_type())?);
        let dtype = self.operand_dtype(left, right)?;
        if dtype.is_text() {
            return self.compare_texts(a, b, total);
        }
        if self.compares() && needs_wide_integers(left, right) {
            let (a, b) = (wide_integers(a)?, wide_integers(b)?);
            let [a, b] = [&a, &b].map(|wide| wide.as_primitive::<Decimal128Type>().values());
            return Ok(self.compare(a, b, total));
        }
        let working = dtype.working_type();
        let (a, b) = (to_dtype(a, working)?, to_dtype(b, working)?);
        if self.compares() {
            return Ok(with_number!(working, T => self.compare::<T>(slice(&a), slice(&b), total)));
        }
        let result = with_integer!(working, T => self.on_integers::<T>(slice(&a), slice(&b), total),
            float => with_float!(float, T => self.on_floats::<T>(slice(&a), slice(&b), total)));
        narrow(result, dtype)
    }

    fn on_integers<T: Number>(self, a: &[T], b: &[T], total: usize) -> ArrayRef {
        T::into_array(match self {
            Self::Add => zip(a, b, total, T::add_wrapping),
            Self::Subtract => zip(a, b, total, T::sub_wrapping),
            Self::Multiply => zip(a, b, total, T::mul_wrapping),
            Self::Maximum => zip(a, b, total, larger),
            Self::Minimum => zip(a, b, total, smaller),
            _ => zip(a, b, total, |base, exponent| wrapping_power(base, exponent.as_usize())),
        })
    }

    fn on_floats<T: Number + Float>(self, a: &[T], b: &[T], total: usize) -> ArrayRef {
        T::into_array(match self {
            Self::Add => zip(a, b, total, |a, b| one_nan(a + b)),
            Self::Subtract => zip(a, b, total, |a, b| one_nan(a - b)),
            Self::Multiply => zip(a, b, total, |a, b| one_nan(a * b)),
            Self::Divide => zip(a, b, total, |a, b| one_nan(a / b)),
            Self::Maximum => zip(a, b, total, larger),
            Self::Minimum => zip(a, b, total, smaller),
            _ => zip(a, b, total, |a, b| one_nan(a.powf(b))),
        })
    }
}

/// Which elements of two operands meet.
enum Route {
    Broadcast,
    /// All, once the sparse operand is dense.
    MadeDense,
    /// Those that the one sparse operand stores.
    OwnEntries,
    /// Those that either of two sparse operands stores.
    EitherEntries,
}

fn fills_in() -> Error {
    error!(
        Layout,
        "the result would be dense, as unstored entries would not stay 0; convert with tensor_to_dense first"
    )
}

fn wrapping_power<T: Number>(mut base: T, mut exponent: usize) -> T {
    let mut result = T::ONE;
    while exponent > 0 {
        result = if exponent & 1 == 1 { result.mul_wrapping(base) } else { result };
        (base, exponent) = (base.mul_wrapping(base), exponent >> 1);
    }
    result
}
