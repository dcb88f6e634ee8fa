//! Kernels that compute, in every layout, against a reference in `f64`.

use serde_json::json;
use tensorcol::compute::{self, Reduction};
use tensorcol::{DType, ErrorKind, Layout, Result, TensorArray};

use super::model::{
    ANY, Dice, Excuse, NO_EXCUSE, NOT_SPARSE, Sample, Tensor, WIDE, any_is, check_column, check_rows, for_seeds,
    indices, number, numeric,
};

type Binary = fn(&TensorArray, &TensorArray) -> Result<TensorArray>;
type Unary = fn(&TensorArray) -> Result<TensorArray>;
type OfOne = fn(f64) -> f64;
type OfTwo = fn(f64, f64) -> f64;
type OfVectors = fn(&[f64], &[f64]) -> f64;

fn broadcast_shape(a: &[usize], b: &[usize]) -> Option<Vec<usize>> {
    let rank = a.len().max(b.len());
    let widened = |shape: &[usize]| [&vec![1; rank - shape.len()], shape].concat();
    let size = |(a, b): (usize, usize)| if a == 1 { Some(b) } else { (b == 1 || a == b).then_some(a) };
    widened(a).into_iter().zip(widened(b)).map(size).collect()
}

fn broadcast_at(tensor: &Tensor, index: &[usize]) -> f64 {
    let own = index[index.len() - tensor.shape.len()..].iter().zip(&tensor.shape);
    number(&tensor.at(&own.map(|(&at, &size)| if size == 1 { 0 } else { at }).collect::<Vec<_>>()))
}

fn elementwise(tensors: &[&Tensor], operation: impl Fn(&[f64]) -> f64) -> Option<Tensor> {
    let shape = tensors.iter().try_fold(vec![], |shape, tensor| broadcast_shape(&shape, &tensor.shape))?;
    let operands = |index: &[usize]| tensors.iter().map(|tensor| broadcast_at(tensor, index)).collect::<Vec<_>>();
    Some(Tensor::from_fn(&shape, |index| numeric(operation(&operands(index)))))
}

/// A column that broadcasts against `other`: half of the time with fewer axes or some of size 1.
fn partner(dice: &Dice, other: &Sample) -> Sample {
    let (skipped, single) = if dice.one_in(2) { (0, None) } else { (dice.below(other.rank + 1), Some(dice.below(3))) };
    let size = |(axis, &size): (usize, &usize)| if Some(axis) == single { 1 } else { size };
    dice.beside(other, dice.pick(WIDE), |shape| shape.iter().enumerate().skip(skipped).map(size).collect())
}

/// Broadcasting never repeats the entries of a sparse tensor.
const NOT_STRETCHED: Excuse =
    |inputs, error| NOT_SPARSE(inputs, error) || (error.kind() == ErrorKind::Shape && any_is(Layout::Sparse, inputs));

#[test]
fn binary_operations_broadcast() {
    let operations: [(&str, Binary, OfTwo); 8] = [
        ("add", compute::add, |a, b| a + b),
        ("subtract", compute::subtract, |a, b| a - b),
        ("multiply", compute::multiply, |a, b| a * b),
        ("divide", |a, b| compute::divide(a, &compute::add(b, &TensorArray::scalar(0.125))?), |a, b| a / (b + 0.125)),
        ("maximum", compute::maximum, f64::max),
        ("minimum", compute::minimum, f64::min),
        ("greater", compute::greater, |a, b| f64::from(a > b)),
        ("less", compute::less, |a, b| f64::from(a < b)),
    ];
    for_seeds(200, |dice| {
        let (name, kernel, operation) = dice.pick(&operations);
        let a = dice.sample(WIDE, 0..=3);
        let b = partner(dice, &a);
        let samples = if dice.one_in(2) { [&a, &b] } else { [&b, &a] };
        let reference = |t: &[&Tensor]| elementwise(t, |x| operation(x[0], x[1]));
        let excuse = if a.shapes == b.shapes { NOT_SPARSE } else { NOT_STRETCHED };
        check_rows((dice, name.into(), excuse), &samples, |t| kernel(t[0], t[1]), reference);
    });
}

#[test]
fn sparse_tensors_add_multiply_and_scale() {
    for_seeds(30, |dice| {
        let a = dice.sample(WIDE, 1..=3);
        let b = dice.beside(&a, dice.pick(WIDE), <[usize]>::to_vec);
        let sparse = |kernel: Binary| {
            move |t: &[&TensorArray]| {
                let result = kernel(&compute::to_sparse(t[0])?, &compute::to_sparse(t[1])?)?;
                assert_eq!(result.tensor_type().layout(), Layout::Sparse);
                Ok(result)
            }
        };
        let call = |name: &str| (dice, name.to_string(), NO_EXCUSE);
        check_rows(call("add"), &[&a, &b], sparse(compute::add), |t| elementwise(t, |x| x[0] + x[1]));
        check_rows(call("subtract"), &[&a, &b], sparse(compute::subtract), |t| elementwise(t, |x| x[0] - x[1]));
        check_rows(call("multiply"), &[&a, &b], |t| compute::multiply(t[0], t[1]), |t| elementwise(t, |x| x[0] * x[1]));
        let two = TensorArray::scalar(2.0);
        check_rows(call("scale"), &[&a], |t| compute::multiply(&two, t[0]), |t| elementwise(t, |x| x[0] * 2.0));
        check_rows(call("halve"), &[&a], |t| compute::divide(t[0], &two), |t| elementwise(t, |x| x[0] / 2.0));
    });
}

#[test]
fn unary_operations() {
    let operations: [(&str, Unary, OfOne); 9] = [
        ("abs", compute::abs, f64::abs),
        ("sqrt", compute::sqrt, f64::sqrt),
        ("exp", compute::exp, f64::exp),
        ("log", compute::log, f64::ln),
        ("isnan", |t| compute::isnan(&compute::sqrt(t)?), |x| f64::from(x < 0.0)),
        ("round", |t| compute::round(t, 0), f64::round_ties_even),
        ("square", |t| compute::power(t, &TensorArray::scalar(2)), |x| x * x),
        ("clip", |t| compute::clip(t, &TensorArray::scalar(-1), &TensorArray::scalar(2)), |x| x.clamp(-1.0, 2.0)),
        ("cast", |t| compute::cast(t, DType::Int16), f64::trunc),
    ];
    for_seeds(80, |dice| {
        let ((name, kernel, operation), sample) = (dice.pick(&operations), dice.sample(WIDE, 0..=3));
        let excuse = if operation(0.0) == 0.0 { NO_EXCUSE } else { NOT_SPARSE };
        check_rows((dice, name.into(), excuse), &[&sample], |t| kernel(t[0]), |t| elementwise(t, |x| operation(x[0])));
    });
}

#[test]
fn select_broadcasts_three_ways() {
    for_seeds(40, |dice| {
        let condition = dice.sample(&[DType::Bool], 0..=3);
        let (a, b) = (partner(dice, &condition), partner(dice, &condition));
        let chosen = |t: &[&Tensor]| elementwise(t, |x| if x[0] == 1.0 { x[1] } else { x[2] });
        let call = (dice, "select".into(), NOT_SPARSE);
        check_rows(call, &[&condition, &a, &b], |t| compute::select(t[0], t[1], t[2]), chosen);
    });
}

/// `None` where NumPy refuses to reduce nothing.
pub fn folded(reduction: Reduction, values: &[f64]) -> Option<f64> {
    let (count, each) = (values.len() as f64, values.iter().copied());
    let (mean, first) =
        (each.clone().sum::<f64>() / count, |best| values.iter().position(|&x| x == best).unwrap() as f64);
    match reduction {
        Reduction::Sum => Some(each.sum()),
        Reduction::Prod => Some(each.product()),
        Reduction::Mean => Some(mean),
        Reduction::Min => each.reduce(f64::min),
        Reduction::Max => each.reduce(f64::max),
        Reduction::ArgMin => each.reduce(f64::min).map(first),
        Reduction::ArgMax => each.reduce(f64::max).map(first),
        Reduction::Any => Some(f64::from(values.iter().any(|&x| x != 0.0))),
        Reduction::All => Some(f64::from(values.iter().all(|&x| x != 0.0))),
        Reduction::Std { ddof } => {
            Some((each.map(|x| (x - mean).powi(2)).sum::<f64>() / (count - ddof as f64).max(0.0)).sqrt())
        }
        other => panic!("no reference for {other:?}"),
    }
}

/// The elements that share all coordinates but `axes` with `index`.
fn lane(tensor: &Tensor, axes: &[usize], index: &[usize]) -> Vec<f64> {
    let agrees = |other: &Vec<usize>| (0..index.len()).all(|axis| axes.contains(&axis) || other[axis] == index[axis]);
    indices(&tensor.shape).iter().filter(|other| agrees(other)).map(|other| number(&tensor.at(other))).collect()
}

fn reduced(tensor: &Tensor, axes: &[usize], keep: bool, fold: impl Fn(&[f64]) -> Option<f64>) -> Option<Tensor> {
    if axes.iter().any(|&axis| tensor.shape[axis] == 0) {
        fold(&[])?;
    }
    let sizes = || tensor.shape.iter().enumerate();
    let kept: Vec<_> = sizes().map(|(axis, &size)| if axes.contains(&axis) { 1 } else { size }).collect();
    let values = Tensor::from_fn(&kept, |index| numeric(fold(&lane(tensor, axes, index)).unwrap())).values;
    let dropped = sizes().filter(|(axis, _)| !axes.contains(axis)).map(|(_, &size)| size).collect();
    Some(Tensor { shape: if keep { kept } else { dropped }, values })
}

pub const REDUCTIONS: [Reduction; 11] = [
    Reduction::Sum,
    Reduction::Prod,
    Reduction::Mean,
    Reduction::Min,
    Reduction::Max,
    Reduction::Any,
    Reduction::All,
    Reduction::Std { ddof: 0 },
    Reduction::Std { ddof: 1 },
    Reduction::ArgMin,
    Reduction::ArgMax,
];

#[test]
fn reductions() {
    for_seeds(250, |dice| {
        let reduction = dice.pick(&REDUCTIONS);
        let dtypes = [WIDE, &[DType::Bool, DType::UInt8]].concat();
        let sample =
            dice.sample(if reduction == Reduction::Prod { &[DType::Float64, DType::Bool] } else { &dtypes }, 1..=3);
        let positional = matches!(reduction, Reduction::ArgMin | Reduction::ArgMax);
        let axes = dice.axes(sample.rank, if positional { 1 } else { 1 + dice.below(sample.rank) });
        let (signed, keep) = (dice.signed(&axes, sample.rank), dice.one_in(3));
        let reduces_nothing = sample.valid().any(|tensor| axes.iter().any(|&axis| tensor.shape[axis] == 0));
        let kernel = |t: &[&TensorArray]| match reduction {
            // An empty list has a minimum and a maximum, unlike an empty dense axis.
            Reduction::Min | Reduction::Max if reduces_nothing && any_is(Layout::Ragged, t) => {
                compute::reduce(&compute::to_dense(t[0])?, reduction, &signed, keep)
            }
            _ => compute::reduce(t[0], reduction, &signed, keep),
        };
        let leaves_zeros = !reduces_nothing && reduction != Reduction::Std { ddof: 1 };
        let call = (
            dice,
            format!("{reduction:?} over {signed:?}, keeping {keep}"),
            if leaves_zeros { NO_EXCUSE } else { NOT_SPARSE },
        );
        check_rows(call, &[&sample], kernel, |t| reduced(t[0], &axes, keep, |values| folded(reduction, values)));
    });
}

#[test]
fn long_axes_take_the_vector_loops() {
    for_seeds(30, |dice| {
        let shape = dice.pick(&[vec![67, 3], vec![3, 67], vec![2, 35, 2], vec![300], vec![9, 4, 4]]);
        let sample =
            dice.sample_of(dice.pick(&[DType::UInt8, DType::Int16, DType::Float32]), shape.len(), vec![shape; 2]);
        let reduction = dice.pick(&[Reduction::Sum, Reduction::Mean, Reduction::Max, Reduction::Std { ddof: 0 }]);
        let axes = dice.axes(sample.rank, 1 + dice.below(sample.rank));
        let signed = dice.signed(&axes, sample.rank);
        let call = (dice, format!("{reduction:?} over {axes:?}"), NO_EXCUSE);
        let reference = |t: &[&Tensor]| reduced(t[0], &axes, false, |values| folded(reduction, values));
        check_rows(call, &[&sample], |t| compute::reduce(t[0], reduction, &signed, false), reference);
    });
}

#[test]
fn reductions_across_rows_skip_null_rows() {
    for_seeds(60, |dice| {
        let shape = dice.shape(0..=2);
        let sample = dice.sample_of(dice.pick(WIDE), shape.len(), vec![shape.clone(); dice.below(6)]);
        let reduction =
            dice.pick(&[Reduction::Sum, Reduction::Mean, Reduction::Min, Reduction::Max, Reduction::Std { ddof: 0 }]);
        let across = |index: &[usize]| sample.valid().map(|tensor| number(&tensor.at(index))).collect::<Vec<_>>();
        let expected = sample
            .valid()
            .next()
            .map(|_| Tensor::from_fn(&shape, |index| numeric(folded(reduction, &across(index)).unwrap())));
        let call = (dice, format!("{reduction:?} across rows"), NO_EXCUSE);
        check_column(call, &[&sample], |t| compute::reduce_rows(t[0], reduction), Some(vec![expected]));
    });
}

fn length(values: &[f64]) -> f64 {
    values.iter().map(|x| x * x).sum::<f64>().sqrt()
}

#[test]
fn norms_and_softmax() {
    for_seeds(60, |dice| {
        let sample = dice.sample(WIDE, 1..=3);
        let (axes, order) = (dice.axes(sample.rank, 1), dice.pick(&[1.0, 2.0, 3.0, f64::INFINITY]));
        let signed = dice.signed(&axes, sample.rank);
        let norm = |values: &[f64]| match values.iter().map(|x| x.abs()) {
            sizes if order.is_infinite() => Some(sizes.fold(0.0, f64::max)),
            sizes => Some(sizes.map(|x| x.powf(order)).sum::<f64>().powf(order.recip())),
        };
        let call = |name: &str, excuse| (dice, format!("{name} of order {order} over {signed:?}"), excuse);
        let kernel = |t: &[&TensorArray]| compute::norm(t[0], Some(order), &signed, false);
        check_rows(call("norm", NO_EXCUSE), &[&sample], kernel, |t| reduced(t[0], &axes, false, norm));

        let by_lane = |tensor: &Tensor, map: fn(f64, &[f64]) -> f64| {
            Some(Tensor::from_fn(&tensor.shape, |at| numeric(map(number(&tensor.at(at)), &lane(tensor, &axes, at)))))
        };
        let unit = |t: &[&Tensor]| by_lane(t[0], |x, lane| if x == 0.0 { 0.0 } else { x / length(lane) });
        check_rows(call("normalize", NO_EXCUSE), &[&sample], |t| compute::normalize(t[0], &signed), unit);
        let share = |t: &[&Tensor]| by_lane(t[0], |x, lane| x.exp() / lane.iter().map(|x| x.exp()).sum::<f64>());
        if sample.shapes.iter().all(|shape| shape[axes[0]] > 0) {
            check_rows(call("softmax", NOT_SPARSE), &[&sample], |t| compute::softmax(t[0], &signed), share);
        }
    });
}

#[test]
fn products_of_vectors() {
    fn dot(a: &[f64], b: &[f64]) -> f64 {
        a.iter().zip(b).map(|(a, b)| a * b).sum()
    }
    let operations: [(&str, Binary, OfVectors); 3] =
        [
            ("dot", compute::dot, dot),
            ("cosine", compute::cosine_similarity, |a, b| {
                if dot(a, b) == 0.0 { 0.0 } else { dot(a, b) / length(a) / length(b) }
            }),
            ("l2", compute::l2_distance, |a, b| length(&a.iter().zip(b).map(|(a, b)| a - b).collect::<Vec<_>>())),
        ];
    for_seeds(60, |dice| {
        let (name, kernel, operation) = dice.pick(&operations);
        let a = if dice.one_in(3) {
            dice.sample_of(dice.pick(WIDE), 1, vec![vec![77]; 3])
        } else {
            dice.sample(WIDE, 1..=1)
        };
        let longer = usize::from(dice.one_in(10));
        let b = dice.beside(&a, dice.pick(WIDE), |shape| vec![shape[0] + 2 * longer]);
        let reference =
            |t: &[&Tensor]| (longer == 0).then(|| Tensor::scalar(numeric(operation(&t[0].numbers(), &t[1].numbers()))));
        check_rows((dice, name.into(), NO_EXCUSE), &[&a, &b], |t| kernel(t[0], t[1]), reference);
    });
}

#[test]
fn matmul() {
    for_seeds(60, |dice| {
        let a = if dice.one_in(6) {
            dice.sample_of(dice.pick(WIDE), 2, vec![vec![9, 17]; 2])
        } else {
            dice.sample(WIDE, 1..=3)
        };
        let columns = if dice.one_in(3) { vec![] } else { vec![dice.pick(&[0, 1, 3, 11])] };
        let b = dice.beside(&a, dice.pick(WIDE), |shape| [&shape[shape.len() - 1..], &columns].concat());
        let product = |t: &[&Tensor]| {
            let (&inner, outer) = t[0].shape.split_last()?;
            Some(Tensor::from_fn(&[outer, &columns].concat(), |index| {
                let (row, column) = index.split_at(outer.len());
                let term = |k| number(&t[0].at(&[row, &[k]].concat())) * number(&t[1].at(&[&[k], column].concat()));
                numeric((0..inner).map(term).sum())
            }))
        };
        let call = (dice, "matmul".into(), if a.rank > 2 { NOT_SPARSE } else { NO_EXCUSE });
        check_rows(call, &[&a, &b], |t| compute::matmul(t[0], t[1]), product);
    });
}

#[test]
fn equality_goes_by_shape_and_values_across_layouts() {
    for_seeds(80, |dice| {
        let a = dice.sample(ANY, 0..=3);
        let mut b = if dice.one_in(4) {
            dice.beside(&a, a.dtype, |shape| shape.iter().rev().copied().collect())
        } else {
            a.clone()
        };
        for tensor in b.rows.iter_mut().flatten().filter(|tensor| !tensor.values.is_empty() && dice.one_in(2)) {
            let at = dice.below(tensor.values.len());
            tensor.values[at] = dice.value(a.dtype);
        }
        let same = |t: &[&Tensor]| Some(Tensor::scalar(json!(t[0] == t[1])));
        check_rows((dice, "equal".into(), NO_EXCUSE), &[&a, &b], |t| compute::equal(t[0], t[1], false), same);
        if a.dtype != DType::String && a.shapes == b.shapes {
            let kernel = |t: &[&TensorArray]| compute::allclose(t[0], t[1], 1e-5, 1e-8, false);
            check_rows((dice, "allclose".into(), NO_EXCUSE), &[&a, &b], kernel, same);
        }
    });
}

#[test]
fn identical_tensors_hash_alike_wherever_they_stand() {
    for_seeds(30, |dice| {
        let sample = dice.sample(ANY, 0..=3);
        let backwards: Vec<usize> = (0..sample.rows.len()).rev().collect();
        for column in sample.layouts(dice) {
            let hashes = compute::hash_rows(&column, 7).unwrap();
            let moved = compute::take_rows(&column, &backwards).unwrap();
            assert!(compute::hash_rows(&moved, 7).unwrap().iter().eq(hashes.iter().rev()));
            let identical = compute::identical(&column, &moved).unwrap();
            for (row, &other) in backwards.iter().enumerate() {
                let Some(same) = identical.get::<bool>(row, &[]).unwrap() else { continue };
                assert_eq!(same, hashes[row] == hashes[other], "rows {row} and {other} of {sample:?}");
                assert!(!same || sample.rows[row] == sample.rows[other]);
            }
        }
    });
}
