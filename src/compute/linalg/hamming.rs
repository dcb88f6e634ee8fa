//! The number of bits in which two tensors differ.

use arrow::array::{ArrayRef, AsArray};

use crate::array::values::cast::{bits_of, count_marks};
use crate::array::values::element::{Element, vectorized, with_width};
use crate::compute::elementwise::arithmetic::{Binary, bitwise_xor};
use crate::compute::loops::blocks::own_row;
use crate::error::named;
use crate::types::shape;
use crate::{DType, Result, TensorArray, TensorType};

pub(crate) fn hamming_distance_type(a: &TensorType, b: &TensorType) -> Result<TensorType> {
    shape::unify(a.dims(), b.dims())?;
    Binary::BitXor.result_type(a, b).map(|_| TensorType::scalar(DType::Int64))
}

/// How many bits differ between two tensors of one shape, in the integer or boolean type that they promote to.
/// The elements are new.
///
/// # Errors
/// If the shapes differ, or the elements are not integers or booleans.
pub fn hamming_distance(a: &TensorArray, b: &TensorArray) -> Result<TensorArray> {
    named("hamming_distance", || {
        hamming_distance_type(&a.ty, &b.ty)?;
        let differing = bitwise_xor(a, b)?;
        for row in differing.valid_rows().take_while(|_| a.ty.size().is_none() || b.ty.size().is_none()) {
            let [one, other] = [a, b].map(|tensors| shape::dims_of(&tensors.row_shape(own_row(tensors, row))));
            shape::unify(&one, &other).map_err(|error| error.at_row(row))?;
        }
        TensorArray::scalars(set_bits(&differing), differing.nulls.clone())
    })
}

fn set_bits(tensors: &TensorArray) -> ArrayRef {
    let (values, width) = (tensors.flat_values(), tensors.dtype().width());
    let spans = (0..tensors.len).map(|row| tensors.span(row));
    if let Some(flags) = values.as_boolean_opt() {
        return i64::into_array(spans.map(|span| count_marks(flags.values(), span) as i64).collect());
    }
    let (bytes, mut counts) =
        (with_width!(tensors.dtype(), B => bits_of::<B>(values).into_inner()), Vec::with_capacity(tensors.len));
    vectorized(
        #[inline(always)]
        || {
            for span in spans {
                let (words, rest) = bytes[span.start * width..span.end * width].as_chunks::<8>();
                let ones = words.iter().map(|&word| u64::from_ne_bytes(word).count_ones());
                counts.push(ones.chain(rest.iter().map(|byte| byte.count_ones())).map(i64::from).sum());
            }
        },
    );
    i64::into_array(counts)
}
