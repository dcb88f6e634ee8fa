//! Lists that really differ in length, against a reference that recurses through JSON.

use serde_json::{Value, json};
use tensorcol::compute::{self, Reduction, Side};
use tensorcol::{DType, ErrorKind, Index, IndexItem, Slice, TensorArray, TensorType};

use super::examples::{lists, tensor};
use super::math::folded;
use super::model::{Dice, alike, for_seeds, number, numeric};
use super::moves::{random_slice, walked};
use crate::arrays::support::{checked_rows, column, refused};

fn random_lists(dice: &Dice, dims: &[Option<usize>]) -> Value {
    let Some((size, inner)) = dims.split_first() else { return dice.value(DType::Float64) };
    (0..size.unwrap_or_else(|| dice.below(4))).map(|_| random_lists(dice, inner)).collect()
}

/// A column that is the tail of a longer one, and its rows.
fn random_column(dice: &Dice) -> (TensorArray, Vec<Value>) {
    let ty = TensorType::ragged(DType::Float64, dice.below(3), dice.pick(&[&[][..], &[], &[2]])).unwrap();
    let rows: Vec<_> =
        (0..5).map(|_| if dice.one_in(5) { Value::Null } else { random_lists(dice, ty.dims()) }).collect();
    (column(Ok(ty), json!(rows)).slice_rows(1..5).unwrap(), rows[1..].to_vec())
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

/// Applies `change` to what lies `depth` axes inside a value.
fn inside(value: &Value, depth: usize, change: &dyn Fn(&Value) -> Value) -> Value {
    match (value, depth) {
        (Value::Null, _) => Value::Null,
        (_, 0) => change(value),
        _ => items(value).iter().map(|item| inside(item, depth - 1, change)).collect(),
    }
}

fn sliced(value: &Value, slices: &[Slice]) -> Value {
    let Some((&slice, rest)) = slices.split_first() else { return value.clone() };
    walked(slice, items(value).len()).into_iter().map(|at| sliced(&value[at], rest)).collect()
}

/// Reduces values that have `dims` position by position, each position over the lists that reach it.
fn merged(parts: &[&Value], dims: &[Option<usize>], reduction: Reduction) -> Value {
    let Some((size, inner)) = dims.split_first() else {
        return folded(reduction, &parts.iter().copied().map(number).collect::<Vec<_>>()).map_or(Value::Null, numeric);
    };
    let length = size.unwrap_or_else(|| parts.iter().map(|part| items(part).len()).max().unwrap_or(0));
    let at = |at| merged(&parts.iter().filter_map(|part| part.get(at)).collect::<Vec<_>>(), inner, reduction);
    (0..length).map(at).collect()
}

#[track_caller]
fn check(
    call: String,
    result: tensorcol::Result<TensorArray>,
    rows: &[Value],
    depth: usize,
    change: impl Fn(&Value) -> Value,
) {
    let found = checked_rows(Ok(result.unwrap_or_else(|error| panic!("{call} of {}: {error}", json!(rows)))));
    let expected = inside(&json!(rows), depth + 1, &change);
    assert!(alike(&found, &expected), "{call} of {}\ngave {found}\nnot  {expected}", json!(rows));
}

#[test]
fn moves_on_any_axis() {
    for_seeds(150, |dice| {
        let (t, rows) = random_column(dice);
        let rank = t.tensor_type().rank();
        let (depth, slices) =
            (dice.below(rank), (0..=dice.below(rank)).map(|_| random_slice(dice)).collect::<Vec<_>>());
        let (axis, index) = (depth as isize, Index::new(slices.iter().copied().map(IndexItem::from)));
        let call = |name: &str| format!("{name} on axis {axis}, as {}", t.tensor_type());
        check(format!("{index:?}"), compute::slice(&t, &index), &rows, 0, |row| sliced(row, &slices));
        check(call("flip"), compute::flip(&t, &[axis]), &rows, depth, |list| sliced(list, &[Slice::REVERSED]));
        check(call("expand"), compute::expand_dims(&t, &[axis]), &rows, depth, |list| json!([list]));
        check(call("stack"), compute::stack(&[&t, &t], axis), &rows, depth, |list| json!([list, list]));
        check(call("concat"), compute::concat(&[&t, &t], axis), &rows, depth, |list| {
            json!([items(list), items(list)].concat())
        });
        check(call("lengths"), compute::row_lengths(&t, axis), &rows, depth, |list| json!(items(list).len()));
        if depth + 1 < rank {
            let flattened = |list: &Value| items(list).iter().flat_map(items).cloned().collect();
            check(call("merge"), compute::merge_dims(&t, axis, axis + 1), &rows, depth, flattened);
        }
    });
}

#[test]
fn arithmetic_on_any_axis() {
    for_seeds(200, |dice| {
        let (t, rows) = random_column(dice);
        let dims = t.tensor_type().dims();
        let depth = dice.below(dims.len());
        let reduction = dice.pick(&[Reduction::Sum, Reduction::Prod, Reduction::Mean, Reduction::Min, Reduction::Max]);
        let result = compute::reduce(&t, reduction, &[depth as isize], false);
        let is_row = depth == 0 && !dims[1..].contains(&None) && !dims.contains(&Some(0));
        let reduced = |list: &Value| match reduction {
            Reduction::Min | Reduction::Max if is_row && items(list).is_empty() => Value::Null,
            _ => merged(&items(list).iter().collect::<Vec<_>>(), &dims[depth + 1..], reduction),
        };
        check(format!("{reduction:?} on axis {depth} of {dims:?}"), result, &rows, depth, reduced);
        check("square".into(), compute::multiply(&t, &t), &rows, dims.len(), |x| numeric(number(x) * number(x)));
        check("equal".into(), compute::equal(&t, &t, false), &rows, 0, |_| json!(true));
    });
}

#[test]
fn lists_must_line_up() {
    let (a, b) = (lists(1, json!([[[1]], [[1], [2, 3]]])), lists(1, json!([[[1]], [[1, 2], [3]]])));
    assert_eq!(checked_rows(compute::equal(&a, &b, false)), json!([true, false]));
    refused(compute::add(&a, &b), ErrorKind::Shape, &["row 1"]);
    refused(compute::add(&a, &tensor(DType::Int32, json!([10, 20]))), ErrorKind::Shape, &["row 1"]);
    refused(compute::transpose(&a, &[]), ErrorKind::Shape, &["row 1", "tensor_pad_to"]);
    refused(compute::slice(&a, &":, 0".parse().unwrap()), ErrorKind::Index, &[]);
    assert_eq!(checked_rows(compute::add(&a, &lists(0, json!([[10], [20]])))), json!([[[11]], [[21], [22, 23]]]));
    let centred = compute::reduce(&a, Reduction::Max, &[1], true).and_then(|largest| compute::subtract(&a, &largest));
    assert_eq!(checked_rows(centred), json!([[[0]], [[0], [-1, 0]]]));
}

#[test]
fn scaling_across_uneven_lists_is_refused() {
    let uneven = lists(1, json!([[[0], [3, 4]]]));
    assert_eq!(checked_rows(compute::normalize(&uneven, &[1])), json!([[[0.0], [0.6, 0.8]]]));
    assert_eq!(checked_rows(compute::normalize(&uneven, &[])), json!([[[0.0], [0.6, 0.8]]]));
    for result in [
        compute::softmax(&uneven, &[0]),
        compute::normalize(&uneven, &[0]),
        compute::reduce(&uneven, Reduction::ArgMax, &[0], false),
    ] {
        refused(result, ErrorKind::Shape, &["row 0", "rectangular"]);
    }
}

#[test]
fn padding_and_trimming_undo_each_other() {
    let rows = json!([[[1], [], [2, 3]], null, [[4, 5]]]);
    let nested = lists(1, rows.clone());
    let dense = compute::to_dense(&nested).unwrap();
    assert_eq!(checked_rows(Ok(dense.clone())), json!([[[1, 0], [0, 0], [2, 3]], null, [[4, 5]]]));
    assert_eq!(checked_rows(compute::trim(&dense, &TensorArray::scalar(0))), rows);
    assert_eq!(checked_rows(compute::truncate(&dense, &compute::row_lengths(&nested, 1).unwrap())), rows);
    let mask = compute::pad_mask(&nested, &[Some(2), Some(2)], Side::Left, Side::Right);
    assert_eq!(checked_rows(mask), json!([[[false, true], [false, false]], null, [[false, false], [true, true]]]));
    let fill = tensor(DType::Int64, json!(1u64 << 40));
    refused(compute::pad_to(&nested, &[], Some(&fill), Side::Right, Side::Right), ErrorKind::Value, &["int32"]);
}
