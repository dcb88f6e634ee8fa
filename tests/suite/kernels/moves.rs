//! Kernels that move elements, in every layout, against a reference that fetches one element at a time.

use serde_json::{Value, json};
use tensorcol::compute::{self, PadMode, Side};
use tensorcol::{DType, ErrorKind, Index, IndexItem, Layout, Slice, TensorArray};

use super::model::{ANY, Dice, Excuse, NO_EXCUSE, NOT_SPARSE, Tensor, any_is, check_column, check_rows, for_seeds};
use crate::arrays::support::{array_of, fill_of};

fn from_end(index: i64, size: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + size as i64 } else { index }).ok().filter(|&at| at < size)
}

/// The positions of Python's `range(size)[slice]`, by walking.
pub fn walked(slice: Slice, size: usize) -> Vec<usize> {
    let (size, step) = (size as i64, slice.step());
    let (low, high) = if step > 0 { (0, size) } else { (-1, size - 1) };
    let bound =
        |given: Option<i64>, default| given.map_or(default, |at| (at + size * i64::from(at < 0)).clamp(low, high));
    let (start, stop) = if step > 0 { (low, high) } else { (high, low) };
    let (start, stop) = (bound(slice.start(), start), bound(slice.stop(), stop));
    (0..).map(|nth| start + nth * step).take_while(|at| (stop - at) * step > 0).map(|at| at as usize).collect()
}

pub fn random_slice(dice: &Dice) -> Slice {
    let bound = || dice.one_in(2).then(|| dice.within(-6..=6));
    Slice::try_new(bound(), bound(), dice.pick(&[None, None, Some(-1), Some(-1), Some(2), Some(-2), Some(3)])).unwrap()
}

/// `items` has no ellipsis, and one item for each axis.
fn sliced(tensor: &Tensor, items: &[IndexItem]) -> Option<Tensor> {
    let (mut sizes, mut shape, mut picks) = (tensor.shape.iter(), Vec::new(), Vec::new());
    for item in items {
        match *item {
            IndexItem::At(at) => picks.push((None, vec![from_end(at, *sizes.next()?)?])),
            IndexItem::Slice(slice) => {
                let positions = walked(slice, *sizes.next()?);
                shape.push(positions.len());
                picks.push((Some(shape.len() - 1), positions));
            }
            _ => shape.push(1),
        }
    }
    let source = |index: &[usize]| -> Vec<usize> {
        picks.iter().map(|(axis, positions)| positions[axis.map_or(0, |axis: usize| index[axis])]).collect()
    };
    Some(Tensor::from_fn(&shape, |index| tensor.at(&source(index))))
}

fn transposed(tensor: &Tensor, order: &[usize]) -> Tensor {
    let shape: Vec<_> = order.iter().map(|&axis| tensor.shape[axis]).collect();
    let place = |axis| order.iter().position(|&other| other == axis).unwrap();
    Tensor::from_fn(&shape, |index| tensor.at(&(0..order.len()).map(|axis| index[place(axis)]).collect::<Vec<_>>()))
}

fn reshaped(tensor: &Tensor, shape: Vec<usize>) -> Tensor {
    Tensor { shape, values: tensor.values.clone() }
}

fn expanded(tensor: &Tensor, axis: usize) -> Tensor {
    reshaped(tensor, [&tensor.shape[..axis], &[1], &tensor.shape[axis..]].concat())
}

fn replaced(index: &[usize], axis: usize, at: usize) -> Vec<usize> {
    [&index[..axis], &[at], &index[axis + 1..]].concat()
}

fn joined(parts: &[&Tensor], axis: usize) -> Option<Tensor> {
    let outline = replaced(&parts.first()?.shape, axis, 0);
    parts.iter().all(|part| replaced(&part.shape, axis, 0) == outline).then_some(())?;
    let origins: Vec<_> = parts.iter().flat_map(|part| (0..part.shape[axis]).map(move |at| (part, at))).collect();
    Some(Tensor::from_fn(&replaced(&outline, axis, origins.len()), |index| {
        let (part, at) = origins[index[axis]];
        part.at(&replaced(index, axis, at))
    }))
}

fn stacked(parts: &[&Tensor], axis: usize) -> Option<Tensor> {
    let parts: Vec<_> = parts.iter().map(|part| expanded(part, axis)).collect();
    joined(&parts.iter().collect::<Vec<_>>(), axis)
}

fn plain(dtype: DType, value: &Value) -> TensorArray {
    TensorArray::from_flat(1, &[], &array_of(dtype, std::slice::from_ref(value))).unwrap()
}

const ACROSS_LISTS: Excuse = |inputs, error| {
    error.kind() == ErrorKind::Index && inputs[0].tensor_type().ragged_rank().is_some_and(|rank| rank > 0)
};

#[test]
fn slice() {
    for_seeds(200, |dice| {
        let sample = dice.sample(ANY, 0..=3);
        let mut items = Vec::new();
        for _ in 0..sample.rank {
            items.extend(dice.one_in(6).then_some(IndexItem::NewAxis));
            items.push(if dice.one_in(4) { dice.within(-2..=1).into() } else { random_slice(dice).into() });
        }
        let is_at = |item: &IndexItem| matches!(item, IndexItem::At(_));
        let crosses = items.iter().skip_while(|item| !matches!(item, IndexItem::Slice(_))).any(is_at);
        let (index, excuse) = (Index::new(items.clone()), if crosses { ACROSS_LISTS } else { NO_EXCUSE });
        let call = (dice, format!("slice {items:?}"), excuse);
        check_rows(call, &[&sample], |t| compute::slice(t[0], &index), |t| sliced(t[0], &items));
    });
}

#[test]
fn flip_and_transpose() {
    for_seeds(80, |dice| {
        let sample = dice.sample(ANY, 1..=3);
        let (rank, order) = (sample.rank, dice.axes(sample.rank, sample.rank));
        let axes = dice.signed(&order, rank);
        let call = (dice, format!("transpose {axes:?}"), NO_EXCUSE);
        check_rows(call, &[&sample], |t| compute::transpose(t[0], &axes), |t| Some(transposed(t[0], &order)));

        let count = 1 + dice.below(rank);
        let direction = |axis| if order[..count].contains(&axis) { Slice::REVERSED } else { Slice::ALL }.into();
        let items: Vec<IndexItem> = (0..rank).map(direction).collect();
        let call = (dice, format!("flip {:?}", &axes[..count]), NO_EXCUSE);
        check_rows(call, &[&sample], |t| compute::flip(t[0], &axes[..count]), |t| sliced(t[0], &items));
    });
}

#[test]
fn image_sized_moves_take_the_special_loops() {
    for_seeds(30, |dice| {
        let sizes = [dice.within(2..=9) as usize, dice.within(5..=37) as usize, dice.within(1..=5) as usize];
        let shape: Vec<usize> = dice.pick(&[[0, 1, 2], [2, 0, 1]]).iter().map(|&axis| sizes[axis]).collect();
        let count = 2 * shape.iter().product::<usize>();
        let values: Vec<Value> = (0..count).map(|at| json!(at % 251)).collect();
        let signed: Vec<i64> = shape.iter().map(|&size| size as i64).collect();
        let dtype = dice.pick(&[DType::UInt8, DType::Int16, DType::Int32, DType::Int64]);
        let images = TensorArray::from_flat(2, &signed, &array_of(dtype, &values)).unwrap();
        let whole = Tensor { shape: [&[2], &shape[..]].concat(), values };
        let flat =
            |result: tensorcol::Result<TensorArray>| crate::arrays::support::values_of(result.unwrap().flat_values());

        let order = dice.axes(3, 3);
        let expected = transposed(&whole, &[0, order[0] + 1, order[1] + 1, order[2] + 1]);
        assert_eq!(flat(compute::transpose(&images, &dice.signed(&order, 3))), expected.values, "{shape:?} {order:?}");
        for _ in 0..3 {
            let items = [(); 3]
                .map(|()| IndexItem::from(Slice::try_new(None, None, Some(dice.pick(&[1, 1, -1, 2, 4]))).unwrap()));
            let expected = sliced(&whole, &[&[Slice::ALL.into()], &items[..]].concat()).unwrap();
            assert_eq!(flat(compute::slice(&images, &Index::new(items))), expected.values, "{shape:?} {items:?}");
        }
    });
}

#[test]
fn colour_images_of_every_width_flip() {
    for width in 1..=40 {
        let bytes: Vec<u8> = (0..2 * width * 3).map(|at| at as u8).collect();
        let expected: Vec<u8> = bytes.chunks(width * 3).flat_map(|line| line.rchunks(3).flatten()).copied().collect();
        let image = TensorArray::from_values(1, &[2, -1, 3], bytes).unwrap();
        assert_eq!(compute::flip(&image, &[1]).unwrap().values::<u8>().unwrap(), expected, "{width}");
    }
}

#[test]
fn reshape_squeeze_expand_and_merge() {
    for_seeds(60, |dice| {
        let sample = dice.sample(ANY, 1..=3);
        let (rank, axis, width) = (sample.rank, dice.below(sample.rank), dice.pick(&[1, 1, 2, 3]));
        let call = |name: &str| (dice, format!("{name} with axis {axis} and width {width}"), NO_EXCUSE);
        let in_lines = |t: &[&Tensor]| {
            t[0].values.len().is_multiple_of(width).then(|| reshaped(t[0], vec![t[0].values.len() / width, width]))
        };
        check_rows(call("reshape"), &[&sample], |t| compute::reshape(t[0], &[-1, width as i64]), in_lines);

        let (signed, new) = (dice.signed(&[axis], rank), dice.below(rank + 1));
        let squeezed = |t: &[&Tensor]| {
            let shape = &t[0].shape;
            (shape[axis] == 1).then(|| reshaped(t[0], [&shape[..axis], &shape[axis + 1..]].concat()))
        };
        check_rows(call("squeeze"), &[&sample], |t| compute::squeeze(t[0], &signed), squeezed);
        let signed = dice.signed(&[new], rank + 1);
        check_rows(call("expand"), &[&sample], |t| compute::expand_dims(t[0], &signed), |t| Some(expanded(t[0], new)));

        let inner = axis + dice.below(rank - axis);
        let merged = |t: &[&Tensor]| {
            let shape = &t[0].shape;
            let size = shape[axis..=inner].iter().product();
            Some(reshaped(t[0], [&shape[..axis], &[size], &shape[inner + 1..]].concat()))
        };
        check_rows(call("merge"), &[&sample], |t| compute::merge_dims(t[0], axis as isize, inner as isize), merged);
    });
}

#[test]
fn take_get_and_crop() {
    for_seeds(60, |dice| {
        let sample = dice.sample(ANY, 1..=3);
        let (rank, axis) = (sample.rank, dice.below(sample.rank));
        let picks: Vec<i64> = (0..dice.within(1..=4)).map(|_| dice.within(-2..=1)).collect();
        let taken = |t: &[&Tensor]| {
            let picks = picks.iter().map(|&at| from_end(at, t[0].shape[axis])).collect::<Option<Vec<_>>>()?;
            let shape = replaced(&t[0].shape, axis, picks.len());
            Some(Tensor::from_fn(&shape, |index| t[0].at(&replaced(index, axis, picks[index[axis]]))))
        };
        let indices = TensorArray::from_values(1, &[-1], picks.clone()).unwrap();
        let call = (dice, format!("take {picks:?} on axis {axis}"), NO_EXCUSE);
        check_rows(call, &[&sample], |t| compute::take(t[0], &indices, Some(axis as isize)), taken);

        let index: Vec<i64> = (0..rank).map(|_| dice.within(-2..=1)).collect();
        let columns: Vec<_> = index.iter().copied().map(TensorArray::scalar).collect();
        let items: Vec<IndexItem> = index.iter().copied().map(IndexItem::At).collect();
        let call = (dice, format!("get {index:?}"), NO_EXCUSE);
        check_rows(
            call,
            &[&sample],
            |t| compute::get(t[0], &columns.iter().collect::<Vec<_>>()),
            |t| sliced(t[0], &items),
        );

        let [corner, size] = [2, 3].map(|bound| (0..rank).map(|_| dice.below(bound)).collect::<Vec<_>>());
        let columns: Vec<_> = corner.iter().map(|&at| TensorArray::scalar(at as i64)).collect();
        let cropped = |t: &[&Tensor]| {
            let shifted = |index: &[usize]| index.iter().zip(&corner).map(|(a, b)| a + b).collect::<Vec<_>>();
            let fits = shifted(&size).iter().zip(&t[0].shape).all(|(end, size)| end <= size);
            fits.then(|| Tensor::from_fn(&size, |index| t[0].at(&shifted(index))))
        };
        let call = (dice, format!("crop {size:?} at {corner:?}"), NOT_SPARSE);
        check_rows(call, &[&sample], |t| compute::crop(t[0], &columns.iter().collect::<Vec<_>>(), &size), cropped);
    });
}

/// Where position `at` of an axis reads from, found by bouncing off or wrapping round its ends one step at a time.
fn padded_source(mode: PadMode, mut at: i64, size: i64) -> Option<usize> {
    while !(0..size).contains(&at) {
        at = match mode {
            PadMode::Wrap => at - size * at.signum(),
            PadMode::Symmetric => {
                if at < 0 {
                    -at - 1
                } else {
                    2 * size - 1 - at
                }
            }
            PadMode::Reflect if size > 1 => {
                if at < 0 {
                    -at
                } else {
                    2 * size - 2 - at
                }
            }
            PadMode::Reflect | PadMode::Edge => at.clamp(0, size - 1),
            _ => return None,
        };
    }
    Some(at as usize)
}

#[test]
fn pad() {
    for_seeds(80, |dice| {
        let sample = dice.sample(ANY, 1..=2);
        let mode = dice.pick(&[PadMode::Constant, PadMode::Edge, PadMode::Reflect, PadMode::Symmetric, PadMode::Wrap]);
        let widths: Vec<_> = (0..sample.rank).map(|_| (dice.below(6), dice.below(3))).collect();
        let (constant, fill) = (mode == PadMode::Constant, dice.value(sample.dtype));
        let padded = |t: &[&Tensor]| {
            let axes = || t[0].shape.iter().zip(&widths);
            (constant || axes().all(|(&size, &widths)| size > 0 || widths == (0, 0))).then_some(())?;
            let shape: Vec<_> = axes().map(|(size, (before, after))| before + size + after).collect();
            Some(Tensor::from_fn(&shape, |index| {
                let source = axes()
                    .zip(index)
                    .map(|((&size, widths), &at)| padded_source(mode, at as i64 - widths.0 as i64, size as i64));
                source.collect::<Option<Vec<_>>>().map_or(fill.clone(), |source| t[0].at(&source))
            }))
        };
        let value = constant.then(|| plain(sample.dtype, &fill));
        let call = (dice, format!("pad {widths:?} {mode:?} with {fill}"), NOT_SPARSE);
        check_rows(call, &[&sample], |t| compute::pad(t[0], &widths, mode, value.as_ref()), padded);
    });
}

/// As in TensorFlow, the fixed inner shape of a ragged tensor is neither padded nor cut.
const NOT_INNER_SHAPE: Excuse = |inputs, error| {
    NOT_SPARSE(inputs, error) || (any_is(Layout::Ragged, inputs) && error.to_string().contains("inner shape"))
};

#[test]
fn pad_to_and_its_mask() {
    for_seeds(80, |dice| {
        let sample = dice.sample(ANY, 1..=3);
        let lengths: Vec<_> = (0..=dice.below(sample.rank)).map(|_| (!dice.one_in(4)).then(|| dice.size())).collect();
        let [pad, cut] = [(); 2].map(|()| dice.pick(&[Side::Left, Side::Right]));
        let fitted = |tensor: &Tensor, fill: &Value| {
            let wanted = |axis: usize| lengths.get(axis).copied().flatten().unwrap_or(tensor.shape[axis]);
            let shape: Vec<_> = (0..sample.rank).map(wanted).collect();
            Tensor::from_fn(&shape, |index| {
                let source = index.iter().zip(&shape).zip(&tensor.shape).map(|((&at, &wanted), &size)| {
                    let side = if wanted > size { pad } else { cut };
                    (if side == Side::Left { (at + size).checked_sub(wanted) } else { Some(at) })
                        .filter(|&at| at < size)
                });
                source.collect::<Option<Vec<_>>>().map_or(fill.clone(), |source| tensor.at(&source))
            })
        };
        let fill = if dice.one_in(2) { fill_of(sample.dtype) } else { dice.value(sample.dtype) };
        let value = (fill != fill_of(sample.dtype)).then(|| plain(sample.dtype, &fill));
        let call = (dice, format!("pad_to {lengths:?} with {fill}, pad {pad:?}, cut {cut:?}"), NOT_INNER_SHAPE);
        let kernel = |t: &[&TensorArray]| compute::pad_to(t[0], &lengths, value.as_ref(), pad, cut);
        check_rows(call, &[&sample], kernel, |t| Some(fitted(t[0], &fill)));

        if lengths.len() == sample.rank && lengths[sample.rank - 1].is_some() {
            let mask = |t: &[&Tensor]| Some(fitted(&Tensor::from_fn(&t[0].shape, |_| json!(true)), &json!(false)));
            let call = (dice, format!("pad_mask {lengths:?}, pad {pad:?}, cut {cut:?}"), NOT_INNER_SHAPE);
            check_rows(call, &[&sample], |t| compute::pad_mask(t[0], &lengths, pad, cut), mask);
        }
    });
}

/// Appending sparse with other tensors would have to change the layout of one of them.
const MIXED: Excuse =
    |inputs, error| NOT_SPARSE(inputs, error) && inputs.iter().any(|input| !any_is(Layout::Sparse, &[input]));

#[test]
fn stack_concat_and_unstack() {
    for_seeds(60, |dice| {
        let a = dice.sample(ANY, 1..=3);
        let (axis, new, size) = (dice.below(a.rank), dice.below(a.rank + 1), dice.size());
        let b = dice.beside(&a, a.dtype, <[usize]>::to_vec);
        let signed = dice.signed(&[new], a.rank + 1)[0];
        let call = (dice, format!("stack on {signed}"), NO_EXCUSE);
        check_rows(call, &[&a, &b], |t| compute::stack(t, signed), |t| stacked(t, new));

        let b = dice.beside(&a, a.dtype, |shape| replaced(shape, axis, size));
        let signed = dice.signed(&[axis], a.rank)[0];
        let call = (dice, format!("concat on {signed}"), NO_EXCUSE);
        check_rows(call, &[&a, &b, &a], |t| compute::concat(t, signed), |t| joined(t, axis));

        let slices = |tensor: &Tensor| -> Vec<_> {
            let item = |own, at: usize| if own == axis { IndexItem::At(at as i64) } else { Slice::ALL.into() };
            let items = |at| (0..a.rank).map(|own| item(own, at)).collect::<Vec<_>>();
            (0..tensor.shape[axis]).map(|at| sliced(tensor, &items(at))).collect()
        };
        let call = (dice, format!("unstack on {signed}"), if a.rank == 1 { NOT_SPARSE } else { NO_EXCUSE });
        let kernel = |t: &[&TensorArray]| Ok(compute::unstack(t[0], signed)?.items().clone());
        check_column(call, &[&a], kernel, Some(a.valid().flat_map(slices).collect()));
    });
}

#[test]
fn whole_rows() {
    for_seeds(60, |dice| {
        let a = dice.sample(ANY, 0..=3);
        let picks: Vec<_> = (0..a.rows.len() * 2).map(|_| dice.below(a.rows.len())).collect();
        let picked = picks.iter().map(|&row| a.rows[row].clone()).collect();
        let call = |name: &str, excuse| (dice, name.to_string(), excuse);
        check_column(
            call("take_rows", NO_EXCUSE),
            &[&a],
            |t| compute::take_rows(t[0], &picks[..2 * t[0].len()]),
            Some(picked),
        );

        let b = dice.beside(&a, a.dtype, <[usize]>::to_vec);
        check_column(call("append", MIXED), &[&a, &b], compute::append_rows, Some([&a.rows[..], &b.rows].concat()));

        let valid: Vec<_> = a.valid().collect();
        if let Some(whole) = stacked(&valid, 0) {
            check_column(call("stack_rows", NO_EXCUSE), &[&a], |t| compute::stack_rows(t[0]), Some(vec![Some(whole)]));
        }
        if let Some(whole) = (a.rank > 0).then(|| joined(&valid, 0)).flatten() {
            check_column(
                call("concat_rows", NO_EXCUSE),
                &[&a],
                |t| compute::concat_rows(t[0]),
                Some(vec![Some(whole)]),
            );
        }
    });
}

#[test]
fn changes_of_layout_keep_the_tensors() {
    for_seeds(40, |dice| {
        let sample = dice.sample(ANY, 1..=3);
        let (same, call) = (|t: &[&Tensor]| Some(t[0].clone()), |name: &str, excuse| (dice, name.to_string(), excuse));
        check_rows(call("to_dense", NO_EXCUSE), &[&sample], |t| compute::to_dense(t[0]), same);
        check_rows(call("to_sparse", NO_EXCUSE), &[&sample], |t| compute::to_sparse(t[0]), same);
        check_rows(call("to_ragged", NOT_SPARSE), &[&sample], |t| compute::to_ragged(t[0], sample.rank - 1), same);
        let target = dice.pick(&sample.layouts(dice)).tensor_type().clone();
        check_rows(
            call(&format!("convert to {target}"), NO_EXCUSE),
            &[&sample],
            |t| compute::convert(t[0], &target),
            same,
        );

        let shape = |t: &[&Tensor]| Some(Tensor::from_fn(&[sample.rank], |axis| json!(t[0].shape[axis[0]])));
        check_rows(call("shape", NO_EXCUSE), &[&sample], |t| compute::shape(t[0]), shape);
        check_rows(call("bounding_shape", NO_EXCUSE), &[&sample], |t| compute::bounding_shape(t[0]), shape);
        let size = |t: &[&Tensor]| Some(Tensor::scalar(json!(t[0].values.len())));
        check_rows(call("size", NO_EXCUSE), &[&sample], |t| compute::size(t[0]), size);
    });
}
