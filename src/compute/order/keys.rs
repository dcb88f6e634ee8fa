//! Elements of any type as unsigned integers in the same order, so that two widths of loops serve them all.

use std::ops::Range;

use arrow::array::ArrayRef;
use arrow::buffer::ScalarBuffer;
use num_traits::PrimInt;

use crate::array::values::cast::{bits_of, to_dtype};
use crate::array::values::element::{Element, Number, widely};
use crate::array::values::prefetch;
use crate::{DType, Result};

pub(super) trait Key: Number + PrimInt {
    /// A key above its position, which makes any sort of them stable.
    type Placed: PrimInt + Default;
    const SIGN: Self;
    const INFINITY: Self;

    fn placed(self, position: usize) -> Self::Placed;
    fn position(placed: Self::Placed) -> usize;
}

macro_rules! keys {
    ($($key:ty, $placed:ty, $float:ty;)+) => {$(
        impl Key for $key {
            type Placed = $placed;
            const SIGN: Self = 1 << (Self::BITS - 1);
            const INFINITY: Self = <$float>::INFINITY.to_bits();

            #[inline(always)]
            fn placed(self, position: usize) -> $placed {
                <$placed>::from(self) << Self::BITS | position as $placed
            }

            #[inline(always)]
            fn position(placed: $placed) -> usize {
                placed as $key as usize
            }
        }
    )+};
}

keys! {
    u32, u64, f32;
    u64, u128, f64;
}

/// Values, and the masks that turn their bits into keys.
pub(super) struct Ordered<K: Key> {
    bits: ScalarBuffer<K>,
    /// That of the bits.
    pub dtype: DType,
    flip: K,
    /// What a negative float has flipped besides.
    flip_of_negatives: K,
}

pub(super) enum AnyOrdered {
    Narrow(Ordered<u32>),
    Wide(Ordered<u64>),
}

/// Evaluates `$body` with `$ordered` as the [`Ordered`] of some values.
macro_rules! with_order {
    ($values:expr, $descending:expr, $ordered:ident => $body:expr) => {
        match super::keys::AnyOrdered::new($values, $descending)? {
            super::keys::AnyOrdered::Narrow($ordered) => $body,
            super::keys::AnyOrdered::Wide($ordered) => $body,
        }
    };
}

pub(super) use with_order;

impl AnyOrdered {
    pub(super) fn new(values: &ArrayRef, descending: bool) -> Result<Self> {
        let given = DType::from_arrow(values.data_type())?;
        let dtype = match given {
            _ if given.is_text() => {
                return Self::new(&u32::into_array(arrow::compute::rank(values, None)?), descending);
            }
            _ if given.width() == 8 => return Ok(Self::Wide(Ordered::new(values, given, descending))),
            _ if given.is_float() => DType::Float32,
            _ if given.is_signed() => DType::Int32,
            _ => DType::UInt32,
        };
        Ok(Self::Narrow(Ordered::new(&to_dtype(values, dtype)?, dtype, descending)))
    }
}

impl<K: Key> Ordered<K> {
    fn new(values: &ArrayRef, dtype: DType, descending: bool) -> Self {
        let flip = if dtype.is_unsigned() { K::zero() } else { K::SIGN };
        let flip_of_negatives = if dtype.is_float() { !K::SIGN } else { K::zero() };
        Self { bits: bits_of(values), dtype, flip: if descending { !flip } else { flip }, flip_of_negatives }
    }

    pub(super) fn len(&self) -> usize {
        self.bits.len()
    }

    /// Appends the keys of some values. Every NaN has one key, and with `merges_zeros` so have both zeros.
    pub(super) fn push_keys(&self, values: Range<usize>, merges_zeros: bool, keys: &mut Vec<K>) {
        let (bits, start, is_float) = (&self.bits[values], keys.len(), self.dtype.is_float());
        let (most, nan) =
            (if is_float { K::INFINITY } else { K::max_value() }, (K::INFINITY | K::INFINITY >> 1) & !K::SIGN);
        let other_zero = if is_float && merges_zeros { K::SIGN } else { K::zero() };
        keys.resize(start + bits.len(), K::zero());
        let (keys, flip, flip_of_negatives) = (&mut keys[start..], self.flip, self.flip_of_negatives);
        widely(
            #[inline(always)]
            move || {
                for (keys, bits) in keys.chunks_mut(256).zip(bits.chunks(256)) {
                    prefetch::beyond(bits);
                    for (key, &bits) in keys.iter_mut().zip(bits) {
                        let bits = if bits & !K::SIGN > most {
                            nan
                        } else if bits == other_zero {
                            K::zero()
                        } else {
                            bits
                        };
                        *key = bits ^ flip ^ if bits >= K::SIGN { flip_of_negatives } else { K::zero() };
                    }
                }
            },
        );
    }

    /// Turns keys back into the bits of their values.
    pub(super) fn restore(&self, keys: &mut [K]) {
        let (flip, flip_of_negatives) = (self.flip, self.flip_of_negatives);
        widely(
            #[inline(always)]
            move || {
                for key in keys {
                    let bits = *key ^ flip;
                    *key = bits ^ if bits >= K::SIGN { flip_of_negatives } else { K::zero() };
                }
            },
        );
    }
}
