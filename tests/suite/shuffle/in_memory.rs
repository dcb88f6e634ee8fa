//! Several inputs and several axes at once.

use std::sync::Arc;

use tensorcol::arrow::array::*;
use tensorcol::arrow::datatypes::{DataType, Field, Int8Type, Int32Type};
use tensorcol::compute::{Order, Permutation, ShuffleInput, shuffle, shuffle_axes, to_dense, to_sparse};
use tensorcol::{DType, ErrorKind, TensorArray, TensorType};

use super::{assert_mentions, column, texts};

fn lists(ragged_rank: usize, rows: &[&str]) -> TensorArray {
    column(&TensorType::ragged(DType::Int32, ragged_rank, &[]).unwrap(), rows)
}

fn cube() -> TensorArray {
    TensorArray::from_values(5, &[3, 4], (0..60).map(|value| value * (value % 3)).collect::<Vec<i32>>()).unwrap()
}

fn tensors(inputs: &[&TensorArray], axes: &[isize], order: Order) -> tensorcol::Result<Vec<TensorArray>> {
    let inputs: Vec<ShuffleInput> = inputs.iter().map(|&input| input.clone().into()).collect();
    Ok(shuffle(&inputs, 0, axes, order)?.iter().map(|output| output.as_tensors().unwrap().clone()).collect())
}

#[test]
fn rows_of_every_arrow_type_move_together() {
    let item = Arc::new(Field::new_list_field(DataType::Int32, true));
    let nothing = Arc::new(Int32Array::from(Vec::<i32>::new()));
    let mut masks = FixedSizeListBuilder::new(BooleanBuilder::new(), 3);
    for row in 0..6 {
        masks.values().append_slice(&[row & 1 > 0, row & 2 > 0, row & 4 > 0]);
        masks.append(row != 3);
    }
    let words = ["a", "b", "a text that is too long for a view", "d", "a", "f"];
    let arrays: [ArrayRef; 5] = [
        Arc::new(StringViewArray::from_iter_values(words)),
        Arc::new(words.into_iter().collect::<DictionaryArray<Int8Type>>()),
        Arc::new(FixedSizeListArray::try_new_with_length(item, 0, nothing, None, 6).unwrap()),
        Arc::new(masks.finish()),
        Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>((0..6).map(|row| Some((0..row).map(Some))))),
    ];
    let arrays = arrays.map(|array| array.slice(1, 5));
    let batch = RecordBatch::try_from_iter(["a", "b", "c", "d", "e"].into_iter().zip(arrays.clone())).unwrap();
    let mut inputs: Vec<ShuffleInput> = arrays.iter().cloned().map(Into::into).collect();
    inputs.extend([batch.project(&[]).unwrap().into(), batch.into(), cube().into()]);

    let outputs = shuffle(&inputs, 3, &[0], Order::Keyed).unwrap();
    assert_eq!(outputs[5].as_batch().unwrap().num_rows(), 5);
    for (position, source) in Permutation::try_new(Order::Keyed, 3, 5).unwrap().sources().enumerate() {
        for (at, array) in arrays.iter().enumerate() {
            assert_eq!(&outputs[at].as_array().unwrap().slice(position, 1), &array.slice(source, 1));
            assert_eq!(&outputs[6].as_batch().unwrap().column(at).slice(position, 1), &array.slice(source, 1));
        }
        assert_eq!(texts(outputs[7].as_tensors().unwrap())[position], texts(&cube())[source]);
    }
}

/// NumPy's permutations of 2, 3 and 4 under seed 0 are `[1, 0]`, `[2, 1, 0]` and `[2, 3, 1, 0]`.
#[test]
fn the_second_axis_of_a_batch_is_its_columns() {
    let columns = ["a", "b", "c", "d"].map(|name| (name, Arc::new(StringArray::from(vec![name])) as ArrayRef));
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let row = TensorArray::from_values(1, &[4], vec![0, 1, 2, 3]).unwrap();
    let plain = ListArray::from_iter_primitive::<Int32Type, _, _>([Some([0, 1, 2, 3].map(Some))]);
    let inputs = [batch.clone().into(), row.into(), ShuffleInput::Array(Arc::new(plain))];
    let outputs = shuffle(&inputs, 0, &[-1], Order::Numpy).unwrap();
    assert_eq!(outputs[0], batch.project(&[2, 3, 1, 0]).unwrap().into());
    assert_eq!(texts(outputs[1].as_tensors().unwrap()), ["[2, 3, 1, 0]"]);
    assert_eq!(texts(&TensorArray::from_arrow(outputs[2].as_array().unwrap()).unwrap()), ["[2, 3, 1, 0]"]);

    let refusal = shuffle(&[batch.into(), cube().into()], 0, &[1], Order::Numpy).unwrap_err();
    assert_eq!(refusal.to_string(), "shuffle: axis 1 has length 4 in input 0, but 3 in input 1");
}

#[test]
fn a_varying_axis_has_one_permutation_per_length() {
    let tokens = lists(0, &["[1, 2, 3]", "null", "[]", "[4, 5, 6, 7]", "[8, 9, 10]"]);
    let tags = lists(1, &["[[1], [2, 2], []]", "[[0], [1]]", "[]", "[[4], [5], [6], [7]]", "null"]);
    let outputs = tensors(&[&tokens, &tags], &[1], Order::Numpy).unwrap();
    assert_eq!(texts(&outputs[0]), ["[3, 2, 1]", "null", "[]", "[6, 7, 5, 4]", "[10, 9, 8]"]);
    assert_eq!(texts(&outputs[1]), ["[[], [2, 2], [1]]", "[[1], [0]]", "[]", "[[6], [7], [5], [4]]", "null"]);
}

#[test]
fn varying_lengths_must_agree_row_by_row() {
    let refusal = tensors(&[&lists(0, &["[1]", "[1, 2]"]), &lists(0, &["[1]", "[1, 2, 3]"])], &[1], Order::Keyed);
    assert_eq!(refusal.unwrap_err().to_string(), "shuffle: row 1: axis 1 has length 2 in input 0, but 3 in input 1");

    let fixed = TensorArray::from_values(1, &[2, 2], vec![1, 2, 3, 4]).unwrap();
    let (even, uneven) = (lists(1, &["[[1, 2], [3, 4]]"]), lists(1, &["[[1, 2], [3]]"]));
    assert_eq!(texts(&tensors(&[&fixed, &even], &[2], Order::Numpy).unwrap()[1]), ["[[2, 1], [4, 3]]"]);
    assert_eq!(texts(&tensors(&[&uneven, &uneven], &[2], Order::Numpy).unwrap()[1]), ["[[2, 1], [3]]"]);
    for other in [&fixed, &even] {
        assert_mentions(tensors(&[other, &uneven], &[2], Order::Keyed).unwrap_err(), "row 0: axis 2 has length 2");
    }
}

#[test]
fn every_layout_gives_the_same_tensors() {
    let rows = texts(&cube());
    let rows: Vec<_> = rows.iter().map(String::as_str).collect();
    let variable = column(&TensorType::dense(DType::Int32, &[None, None]).unwrap(), &rows);
    let inputs = [&cube(), &variable, &lists(1, &rows), &to_sparse(&cube()).unwrap()];
    for order in [Order::Keyed, Order::Numpy, Order::Mars] {
        let outputs = tensors(&inputs, &[0, 1, 2], order).unwrap();
        assert_ne!(outputs[0], cube());
        for (input, output) in inputs.iter().zip(&outputs) {
            assert_eq!(output.tensor_type(), input.tensor_type());
            assert_eq!(texts(&to_dense(output).unwrap()), texts(&outputs[0]));
        }
    }
}

#[test]
fn axes_inside_a_row_count_from_the_second_of_the_dataset() {
    for order in [Order::Keyed, Order::Numpy, Order::Mars] {
        for (inside, dataset) in [(&[0][..], &[1][..]), (&[-1, 1], &[2]), (&[1, 0], &[1, 2]), (&[], &[2, 1])] {
            assert_eq!(
                shuffle_axes(&cube(), 0, inside, order).unwrap(),
                tensors(&[&cube()], dataset, order).unwrap()[0]
            );
        }
    }
    assert_eq!(shuffle_axes(&cube(), 0, &[2], Order::Keyed).unwrap_err().kind(), ErrorKind::Axis);
}

#[test]
fn a_huge_sparse_axis_costs_only_its_entries() {
    let ty = TensorType::sparse(DType::Int32, &[Some(1 << 40)]).unwrap();
    let row = column(&ty, &[r#"{"shape": [1099511627776], "indices": [0, 5], "values": [1, 2]}"#]);
    let shuffled = shuffle_axes(&row, 1, &[0], Order::Keyed).unwrap();
    assert_eq!(shuffled.values::<i32>().unwrap().iter().sum::<i32>(), 3);
    assert!(shuffled.indices().unwrap().iter().all(|index| index > 5));
    assert_eq!(shuffle_axes(&row, 1, &[0], Order::Numpy).unwrap_err().kind(), ErrorKind::Limit);
}
