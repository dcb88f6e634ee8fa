//! Class numbers as flags on a new axis.

use crate::array::values::cast::{bits_of, from_bits, to_dtype};
use crate::array::values::element::{Element, Number, with_width};
use crate::error::named;
use crate::limits::check_expansion;
use crate::types::shape;
use crate::{DType, Result, TensorArray, TensorType};

fn flags<B: Number>(ids: &[i64], depth: usize, one: B) -> arrow::buffer::Buffer {
    let mut flags = vec![B::ZERO; ids.len() * depth];
    ids.iter().enumerate().for_each(|(nth, &id)| flags[nth * depth + id as usize] = one);
    flags.into()
}

pub(crate) fn one_hot_type(ty: &TensorType, depth: usize, dtype: DType) -> Result<TensorType> {
    ty.refuse_sparse()?;
    ty.dtype().require_integer("classes")?;
    let result = ty.with_list_dims(&shape::joined(&[ty.dims(), &[Some(depth)]]))?.with_dtype(dtype.require_number()?);
    result.named_from(ty, (0..ty.rank()).map(Some).chain([None]))
}

/// Adds a last axis of `depth` that is 1 at each integer's position and 0 elsewhere. The elements are new.
///
/// # Errors
/// If an element is not an integer below `depth`, or the tensors are sparse.
pub fn one_hot(tensors: &TensorArray, depth: usize, dtype: DType) -> Result<TensorArray> {
    named("one_hot", || {
        let (ty, item) =
            (one_hot_type(&tensors.require_complete()?.ty, depth, dtype)?, TensorType::fixed(dtype, &[depth])?);
        let result = TensorArray::on_valid_rows(&[tensors], |valid| {
            let classes = valid[0].astype(DType::Int64)?;
            let ids = classes.values::<i64>()?;
            classes.check_values(
                |at| ids[at] as u64 >= depth as u64,
                |at| error!(Index, "class {} is out of range for depth {depth}", ids[at]),
            )?;
            check_expansion(ids.len().saturating_mul(depth), dtype.width())?;
            let one = to_dtype(&u8::into_array(vec![1]), dtype)?;
            let values = from_bits(with_width!(dtype, B => flags::<B>(ids, depth, bits_of(&one)[0])), dtype)?;
            if classes.lists().is_some() {
                let levels = classes.ty.levels();
                let inner = [&classes.ty.dims()[levels..], item.dims()].concat();
                return classes.map_inside(levels, &mut |leaf| {
                    Ok(TensorArray::fixed(item.with_dims(&inner)?, leaf.len, None, values.clone()))
                });
            }
            let rule = |dims: &[crate::types::Dims]| Ok(shape::joined(&[&dims[0], item.dims()]));
            crate::compute::loops::blocks::each_block(&[&classes], &rule, &mut |_| Ok(()))?.fill(values)
        })?;
        Ok(result.typed(ty))
    })
}
