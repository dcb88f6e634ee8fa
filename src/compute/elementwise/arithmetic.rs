//! Element-wise operations of two columns, with NumPy's broadcasting and type promotion.

use arrow::array::Array;

use crate::array::values::cast::{nonzero, to_dtype, zeros};
use crate::array::values::element::slice;
use crate::compute::convert::{to_dense, to_dense_type};
use crate::compute::loops::broadcast::{Operation, elementwise, elementwise_type};
use crate::compute::loops::sparse_entries::{at_stored_entries, stored_entries_type, without_zeros};
use crate::error::named;
use crate::{DType, Error, Result, TensorArray, TensorType};

macro_rules! binary_kernels {
    ($($(#[$doc:meta])* $name:ident => $operation:ident;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(crate) enum Binary {
            $($operation,)+
        }

        $(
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
    /// `a >= b`, as booleans.
    greater_equal => GreaterEqual;
    /// `a <= b`, as booleans.
    less_equal => LessEqual;
    /// Whether both are true or non-zero.
    logical_and => And;
    /// Whether either is true or non-zero.
    logical_or => Or;
    /// Whether exactly one is true or non-zero.
    logical_xor => Xor;
    /// `a & b`, of integers or booleans.
    bitwise_and => BitAnd;
    /// `a | b`, of integers or booleans.
    bitwise_or => BitOr;
    /// `a ^ b`, of integers or booleans.
    bitwise_xor => BitXor;
    /// `a << b`. A shift that is negative or past the width gives 0, as in NumPy.
    left_shift => LeftShift;
    /// `a >> b`. A shift that is negative or past the width leaves only the sign, as in NumPy.
    right_shift => RightShift;
    /// What [`floor_divide`] leaves, which has the sign of `b`. For integers it is 0 where `b` is, as in NumPy.
    remainder => Remainder;
    /// `a / b`, rounded down. For integers it is 0 where `b` is, as in NumPy.
    floor_divide => FloorDivide;
    /// The size of `a` with the sign of `b`, in floating point.
    copysign => CopySign;
    /// `sqrt(a * a + b * b)`, without overflow.
    hypot => Hypot;
    /// The float next to `a` in the direction of `b`.
    nextafter => NextAfter;
    /// `log(exp(a) + exp(b))`, without overflow.
    logaddexp => LogAddExp;
    /// The angle of the point whose y is `a` and whose x is `b`.
    atan2 => Atan2;
}

impl Binary {
    pub(super) fn compares(self) -> bool {
        matches!(self, Self::Greater | Self::Less | Self::GreaterEqual | Self::LessEqual) || self.tests_equality()
    }

    pub(super) fn tests_equality(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual)
    }

    /// The type that the operands are brought to.
    pub(super) fn operand_dtype(self, a: DType, b: DType) -> Result<DType> {
        if self.tests_equality() && a.is_text() && b.is_text() {
            return Ok(DType::Bytes);
        }
        Ok(match (self, a.require_number()?.promote(b.require_number()?)?) {
            (Self::Subtract, DType::Bool) => bail!(Type, "booleans cannot be subtracted; cast them to integers first"),
            (Self::Divide, dtype) => dtype.mean_type(),
            (Self::And | Self::Or | Self::Xor, _) => DType::Bool,
            (Self::BitAnd | Self::BitOr | Self::BitXor | Self::LeftShift | Self::RightShift, dtype)
                if dtype.is_float() =>
            {
                bail!(Type, "expected integers or booleans of a common type, but the elements are {a} and {b}")
            }
            (Self::Power | Self::LeftShift | Self::RightShift | Self::Remainder | Self::FloorDivide, DType::Bool) => {
                DType::Int8
            }
            (Self::CopySign | Self::Hypot | Self::NextAfter | Self::LogAddExp | Self::Atan2, _) => {
                a.smallest_float().promote(b.smallest_float())?
            }
            (_, dtype) => dtype,
        })
    }

    fn route(self, a: &TensorType, b: &TensorType) -> Result<Route> {
        let (sparse, other) = if a.is_sparse() { (a, b) } else { (b, a) };
        Ok(match self {
            _ if !sparse.is_sparse() || a.dtype().is_text() => Route::Broadcast,
            Self::Divide | Self::Power | Self::Remainder | Self::FloorDivide if b.is_sparse() => return Err(fills_in()),
            Self::Equal | Self::GreaterEqual | Self::LessEqual | Self::LogAddExp if other.is_sparse() => {
                return Err(fills_in());
            }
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
