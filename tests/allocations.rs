//! Kernels allocate for a column, never for a row. Counting takes over the allocator, so this is a binary of its own.

use tensorcol::compute::{self, Order, PadMode, Reduction, Side};
use tensorcol::{DType, Result, TensorArray, TensorBuilder};

const FEW_ROWS: usize = 200;
const MANY_ROWS: usize = 2 * FEW_ROWS;

/// Twice the rows make each growing buffer double once more, and that is all.
const MOST_BUFFERS: u64 = 30;

type Kernel = fn(&TensorArray) -> Result<TensorArray>;

/// No row is as long as the one before, every seventh is null, and a third of the elements are zero.
fn variable(rows: usize, inner: &[usize]) -> TensorArray {
    let dims: Vec<_> = [None].into_iter().chain(inner.iter().copied().map(Some)).collect();
    let mut builder = TensorBuilder::try_new(&dims).unwrap();
    for row in 0..rows {
        if row % 7 == 6 {
            builder.append_null();
            continue;
        }
        let shape = [&[2 + row % 5], inner].concat();
        let values: Vec<_> = (0..shape.iter().product()).map(|at: usize| ((row + at) % 3) as f32).collect();
        builder.append(&shape.iter().map(|&size| size as i64).collect::<Vec<_>>(), &values).unwrap();
    }
    builder.finish().unwrap()
}

fn columns(rows: usize) -> Result<Vec<(&'static str, TensorArray)>> {
    let (vectors, matrices) = (variable(rows, &[]), variable(rows, &[3]));
    let even = |tensors| compute::pad_to(tensors, &[Some(6)], None, Side::Right, Side::Right);
    Ok(vec![
        ("ragged lists", compute::to_ragged(&vectors, 0)?),
        ("ragged lists of vectors", compute::to_ragged(&matrices, 0)?),
        ("ragged lists of lists", compute::to_ragged(&matrices, 1)?),
        ("sparse vectors", compute::to_sparse(&even(&vectors)?)?),
        ("sparse matrices", compute::to_sparse(&even(&matrices)?)?),
        ("sparse matrices of variable shape", compute::to_sparse(&matrices)?),
        ("variable-shape vectors", vectors),
        ("variable-shape matrices", matrices),
    ])
}

/// 0, 1, 0, 1 and so on, with one for each row of `tensors`.
fn alternating(tensors: &TensorArray, shape: &[i64]) -> Result<TensorArray> {
    TensorArray::from_values(tensors.len(), shape, (0..tensors.len() as i64).map(|row| row % 2).collect())
}

const KERNELS: &[(&str, Kernel)] = &[
    ("abs", compute::abs),
    ("add", |x| compute::add(x, x)),
    ("add a value for each row", |x| compute::add(x, &alternating(x, &[])?)),
    ("allclose", |x| compute::allclose(x, x, 0.1, 0.1, false)),
    ("append_rows", |x| compute::append_rows(&[x, x])),
    ("argmax", |x| compute::reduce(x, Reduction::ArgMax, &[-1], false)),
    ("Arrow and back", |x| TensorArray::try_new(&x.tensor_type().to_field("x"), x.to_arrow()?.as_ref())),
    ("bounding_shape", compute::bounding_shape),
    ("cast", |x| compute::cast(x, DType::Float64)),
    ("clip", |x| compute::clip(x, &TensorArray::scalar(0f32), &TensorArray::scalar(1f32))),
    ("concat", |x| compute::concat(&[x, x], 0)),
    ("concat on the last axis", |x| compute::concat(&[x, x], -1)),
    ("concat_rows", compute::concat_rows),
    ("cosine_similarity", |x| compute::cosine_similarity(x, x)),
    ("crop", |x| compute::crop(x, &[&alternating(x, &[])?], &[1])),
    ("dot", |x| compute::dot(x, x)),
    ("equal", |x| compute::equal(x, x, false)),
    ("equal to dense", |x| compute::equal(x, &compute::to_dense(x)?, false)),
    ("exp", compute::exp),
    ("expand_dims", |x| compute::expand_dims(x, &[0])),
    ("fill_null", |x| compute::fill_null(x, &TensorArray::scalar(0f32))),
    ("flip", |x| compute::flip(x, &[])),
    ("get", |x| compute::get(x, &[&alternating(x, &[])?])),
    ("greater", |x| compute::greater(x, &TensorArray::scalar(1f32))),
    ("hash_rows", |x| TensorArray::from_values(x.len(), &[], compute::hash_rows(x, 7)?)),
    ("identical", |x| compute::identical(x, x)),
    ("l2_distance", |x| compute::l2_distance(x, x)),
    ("l2_distance to dense", |x| compute::l2_distance(x, &compute::to_dense(x)?)),
    ("matmul", |x| compute::matmul(x, &compute::transpose(x, &[])?)),
    ("matmul by a constant", |x| compute::matmul(x, &TensorArray::from_values(1, &[3, 2], vec![1f32; 6])?)),
    ("max", |x| compute::max(x, &[0])),
    ("mean", |x| compute::mean(x, &[-1])),
    ("merge_dims", |x| compute::merge_dims(x, 0, -1)),
    ("multiply", |x| compute::multiply(x, &TensorArray::scalar(2f32))),
    ("multiply by dense", |x| compute::multiply(x, &compute::to_dense(x)?)),
    ("nnz", compute::nnz),
    ("norm", |x| compute::norm(x, None, &[], false)),
    ("normalize", |x| compute::normalize(x, &[-1])),
    ("one_hot", |x| compute::one_hot(&compute::cast(x, DType::Int32)?, 3, DType::Float32)),
    ("pad", |x| compute::pad(x, &[(1, 2)], PadMode::Constant, None)),
    ("pad by reflection", |x| compute::pad(x, &[(1, 2)], PadMode::Reflect, None)),
    ("pad_mask", |x| compute::pad_mask(x, &[Some(4)], Side::Right, Side::Right)),
    ("pad_to", |x| compute::pad_to(x, &[Some(4)], None, Side::Left, Side::Right)),
    ("reduce_rows", |x| compute::reduce_rows(x, Reduction::Sum)),
    ("reshape", |x| compute::reshape(x, &[-1])),
    ("row_lengths", |x| compute::row_lengths(x, 0)),
    ("select", |x| compute::select(&compute::greater(x, &TensorArray::scalar(1f32))?, x, x)),
    ("shape", compute::shape),
    ("shuffle_axes", |x| compute::shuffle_axes(x, 7, &[0], Order::default())),
    ("size", compute::size),
    ("slice", |x| compute::slice(x, &"1:3".parse()?)),
    ("slice with a step", |x| compute::slice(x, &"..., ::-2".parse()?)),
    ("softmax", |x| compute::softmax(x, &[-1])),
    ("squeeze", |x| compute::squeeze(&compute::expand_dims(x, &[-1])?, &[-1])),
    ("stack", |x| compute::stack(&[x, x], 0)),
    ("stack on the last axis", |x| compute::stack(&[x, x], -1)),
    ("stack_groups", |x| compute::stack_groups(&compute::unstack(x, 0)?)),
    ("stack_rows", compute::stack_rows),
    ("std", |x| compute::reduce(x, Reduction::Std { ddof: 0 }, &[0], false)),
    ("stored_indices", compute::stored_indices),
    ("sum", |x| compute::sum(x, &[])),
    ("take", |x| compute::take(x, &TensorArray::from_values(1, &[2], vec![1, 0])?, Some(0))),
    ("take by row", |x| compute::take(x, &alternating(x, &[1])?, Some(-1))),
    ("take flat", |x| compute::take(x, &alternating(x, &[])?, None)),
    ("take_rows", |x| compute::take_rows(x, &(0..x.len()).rev().collect::<Vec<_>>())),
    ("to_dense", compute::to_dense),
    ("to_ragged", |x| compute::to_ragged(x, 0)),
    ("to_sparse", compute::to_sparse),
    ("transpose", |x| compute::transpose(x, &[])),
    ("trim", |x| compute::trim(x, &TensorArray::scalar(0f32))),
    ("truncate", |x| compute::truncate(x, &TensorArray::scalar(3))),
    ("unstack", |x| Ok(compute::unstack(x, -1)?.items().clone())),
];

/// `None` if the kernel is not for such a column.
fn allocations(kernel: Kernel, column: &TensorArray) -> Option<u64> {
    let mut accepted = false;
    let counted = allocation_counter::measure(|| accepted = kernel(column).is_ok());
    accepted.then_some(counted.count_total)
}

#[test]
fn kernels_allocate_nothing_for_each_row() {
    let (few, many) = (columns(FEW_ROWS).unwrap(), columns(MANY_ROWS).unwrap());
    let mut faults = Vec::new();
    for &(name, kernel) in KERNELS {
        let counts = few.iter().zip(&many).filter_map(|((kind, few), (_, many))| {
            Some((kind, allocations(kernel, few)?, allocations(kernel, many).unwrap()))
        });
        let counts: Vec<_> = counts.collect();
        assert!(!counts.is_empty(), "{name} refused every column");
        let growing = counts.iter().filter(|&&(_, few, many)| many > few + MOST_BUFFERS);
        faults.extend(growing.map(|(kind, few, many)| format!("{name} of {kind}: {few}, then {many}")));
    }
    assert!(faults.is_empty(), "allocations for {FEW_ROWS} rows, then {MANY_ROWS}:\n{}", faults.join("\n"));
}
