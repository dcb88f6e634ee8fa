//! Random columns of plain tensors, each of which can be stored in every layout, and the check that uses them.

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde_json::{Value, json};
use tensorcol::arrow::array::{Array, ArrayRef, Int32Array};
use tensorcol::{DType, Error, ErrorKind, Layout, Result, TensorArray, TensorType};

use crate::arrays::support::{array_of, checked_rows, column, fill_of, fixed_lists, float, lists, nest, structs};

pub const ANY: &[DType] = &[
    DType::Bool,
    DType::UInt8,
    DType::Int16,
    DType::Int32,
    DType::UInt64,
    DType::Float16,
    DType::Float32,
    DType::Float64,
    DType::String,
];
/// Types in which arithmetic on the small random values neither wraps nor loses much.
pub const WIDE: &[DType] = &[DType::Int32, DType::Int64, DType::Float32, DType::Float64];

pub struct Dice(RefCell<rand_mt::Mt>);

/// Runs a property once for each of a fixed range of seeds.
pub fn for_seeds(count: u32, property: impl Fn(&Dice)) {
    (0..count).for_each(|seed| property(&Dice(RefCell::new(rand_mt::Mt::new(seed)))));
}

impl Dice {
    pub fn below(&self, bound: usize) -> usize {
        self.0.borrow_mut().next_u32() as usize % bound
    }

    pub fn one_in(&self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn within(&self, range: RangeInclusive<i64>) -> i64 {
        range.start() + self.below((range.end() - range.start() + 1) as usize) as i64
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// Some distinct axes in any order.
    pub fn axes(&self, rank: usize, count: usize) -> Vec<usize> {
        let mut left: Vec<usize> = (0..rank).collect();
        (0..count).map(|_| left.remove(self.below(left.len()))).collect()
    }

    /// The same axes, some of them counted from the end.
    pub fn signed(&self, axes: &[usize], rank: usize) -> Vec<isize> {
        axes.iter().map(|&axis| axis as isize - if self.one_in(2) { rank as isize } else { 0 }).collect()
    }

    pub fn size(&self) -> usize {
        if self.one_in(12) { 0 } else { self.pick(&[1, 2, 2, 3, 3, 4, 5]) }
    }

    pub fn shape(&self, ranks: RangeInclusive<i64>) -> Vec<usize> {
        (0..self.within(ranks)).map(|_| self.size()).collect()
    }

    pub fn value(&self, dtype: DType) -> Value {
        match dtype {
            _ if self.one_in(3) => fill_of(dtype),
            DType::Bool => json!(true),
            DType::String => json!(self.pick(&["a", "bc", "é", "long enough"])),
            DType::UInt8 | DType::UInt64 => json!(self.within(1..=99)),
            _ if dtype.is_float() => json!(self.within(-20..=20) as f64 / 4.0),
            _ => json!(self.within(-5..=5)),
        }
    }

    /// Up to four rows, some of them null, that either share a shape or vary on one axis.
    pub fn sample(&self, dtypes: &[DType], ranks: RangeInclusive<i64>) -> Sample {
        let shape = self.shape(ranks);
        let varying = (!shape.is_empty() && self.one_in(3)).then(|| self.below(shape.len()));
        let size = |axis| if Some(axis) == varying { self.size() } else { shape[axis] };
        let shapes = (0..self.below(5)).map(|_| (0..shape.len()).map(size).collect()).collect();
        self.sample_of(self.pick(dtypes), shape.len(), shapes)
    }

    pub fn sample_of(&self, dtype: DType, rank: usize, shapes: Vec<Vec<usize>>) -> Sample {
        let row = |shape: &Vec<usize>| (!self.one_in(6)).then(|| Tensor::from_fn(shape, |_| self.value(dtype)));
        Sample { dtype, rank, rows: shapes.iter().map(row).collect(), shapes }
    }

    /// A column whose shapes follow from those of `other`.
    pub fn beside(&self, other: &Sample, dtype: DType, shape: impl Fn(&[usize]) -> Vec<usize>) -> Sample {
        let rank = shape(&vec![1; other.rank]).len();
        self.sample_of(dtype, rank, other.shapes.iter().map(|own| shape(own)).collect())
    }
}

/// One tensor, read and built an element at a time.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    pub shape: Vec<usize>,
    pub values: Vec<Value>,
}

/// Each index of a shape in row-major order.
pub fn indices(shape: &[usize]) -> Vec<Vec<usize>> {
    shape.iter().fold(vec![vec![]], |outer, &size| {
        outer.iter().flat_map(|index: &Vec<usize>| (0..size).map(move |at| [index, &[at][..]].concat())).collect()
    })
}

pub fn number(value: &Value) -> f64 {
    value.as_bool().map(f64::from).or_else(|| float(value)).unwrap()
}

pub fn numeric(value: f64) -> Value {
    if value.is_finite() { json!(value) } else { json!(value.to_string()) }
}

impl Tensor {
    pub fn from_fn(shape: &[usize], element: impl Fn(&[usize]) -> Value) -> Self {
        Self { shape: shape.to_vec(), values: indices(shape).iter().map(|index| element(index)).collect() }
    }

    pub fn scalar(value: Value) -> Self {
        Self { shape: vec![], values: vec![value] }
    }

    pub fn at(&self, index: &[usize]) -> Value {
        assert!(index.len() == self.shape.len() && index.iter().zip(&self.shape).all(|(at, size)| at < size));
        self.values[index.iter().zip(&self.shape).fold(0, |flat, (at, size)| flat * size + at)].clone()
    }

    pub fn numbers(&self) -> Vec<f64> {
        self.values.iter().map(number).collect()
    }
}

#[derive(Clone, Debug)]
pub struct Sample {
    pub dtype: DType,
    pub rank: usize,
    /// Null rows have one too.
    pub shapes: Vec<Vec<usize>>,
    pub rows: Vec<Option<Tensor>>,
}

impl Sample {
    pub fn valid(&self) -> impl Iterator<Item = &Tensor> {
        self.rows.iter().flatten()
    }

    /// The column in each layout that can hold it, as a slice of a longer Arrow array.
    pub fn layouts(&self, dice: &Dice) -> Vec<TensorArray> {
        let common = |axis: usize| {
            let first = self.shapes.first().map_or(2, |shape| shape[axis]);
            self.shapes.iter().all(|shape| shape[axis] == first).then_some(first)
        };
        let known: Vec<_> = (0..self.rank).map(common).collect();
        let mut types = vec![TensorType::dense(self.dtype, &known)];
        if self.rank > 0 {
            let mut vague = known.clone();
            vague[dice.below(self.rank)] = None;
            types.extend([TensorType::dense(self.dtype, &vague), TensorType::sparse(self.dtype, &known)]);
            types.extend(dice.one_in(2).then(|| TensorType::sparse(self.dtype, &vague)));
            let least = known.iter().rposition(Option::is_none).unwrap_or(0);
            let ragged_rank = least + dice.below(self.rank - least);
            // An empty list cannot tell the lengths of the lists that it would hold.
            if self.shapes.iter().all(|shape| !shape[..ragged_rank].contains(&0)) {
                let inner: Vec<usize> = known[ragged_rank + 1..].iter().flatten().copied().collect();
                let large = dice.one_in(2);
                types.push(TensorType::ragged(self.dtype, ragged_rank, &inner).map(|ty| ty.with_large_offsets(large)));
            }
        }
        types.into_iter().map(|ty| self.stored_as(ty.unwrap(), dice)).collect()
    }

    fn stored_as(&self, ty: TensorType, dice: &Dice) -> TensorArray {
        let spare: Vec<_> = self.valid().take(dice.below(3)).cloned().map(Some).collect();
        let rows = [&spare[..], &self.rows, &spare].concat();
        let text = |tensor: &Tensor| match ty.layout() {
            Layout::Sparse => {
                let is_stored = |&at: &usize| tensor.values[at] != fill_of(self.dtype) || dice.one_in(4);
                let indices: Vec<_> = (0..tensor.values.len()).filter(is_stored).collect();
                let values: Value = indices.iter().map(|&at| tensor.values[at].clone()).collect();
                json!({"shape": tensor.shape, "indices": indices, "values": values})
            }
            _ => nest(&tensor.shape, &tensor.values),
        };
        let whole = match ty.layout() {
            // Nested JSON cannot tell the sizes inside an empty axis.
            Layout::Variable => {
                let shapes = rows.iter().map(|row| row.as_ref().map(|tensor| &tensor.shape[..]));
                let values: Vec<_> = rows.iter().flatten().flat_map(|tensor| tensor.values.clone()).collect();
                variable_column(&ty, &shapes.collect::<Vec<_>>(), array_of(self.dtype, &values))
            }
            _ => column(Ok(ty.clone()), rows.iter().map(|row| row.as_ref().map_or(Value::Null, text)).collect()),
        };
        let array = whole.to_arrow().unwrap().slice(spare.len(), self.rows.len());
        TensorArray::try_new(&whole.to_field("t"), &array).unwrap()
    }
}

fn variable_column(ty: &TensorType, shapes: &[Option<&[usize]>], values: ArrayRef) -> TensorArray {
    let lengths = shapes.iter().map(|shape| shape.map_or(0, |shape| shape.iter().product()));
    let data = lists(&lengths.collect::<Vec<_>>(), values);
    let sizes =
        shapes.iter().flat_map(|shape| (0..ty.rank()).map(move |axis| shape.map_or(9, |shape| shape[axis] as i32)));
    let members =
        vec![("data", data), ("shape", fixed_lists(ty.rank(), Arc::new(Int32Array::from_iter_values(sizes))))];
    let rows = structs(members, &shapes.iter().map(Option::is_some).collect::<Vec<_>>());
    TensorArray::try_new(&ty.to_field("t").with_data_type(rows.data_type().clone()), &rows).unwrap()
}

fn nested(row: &Option<Tensor>) -> Value {
    row.as_ref().map_or(Value::Null, |tensor| nest(&tensor.shape, &tensor.values))
}

/// Equality of nested values, where a reference's `f64` stands for a number of any type.
pub fn alike(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Array(found), Value::Array(expected)) => {
            found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| alike(a, b))
        }
        (Value::Bool(_) | Value::Number(_), Value::Number(_)) if expected.is_f64() => {
            (number(found) - number(expected)).abs() <= 1e-5 * number(expected).abs().max(1.0)
        }
        _ => found == expected,
    }
}

/// The refusals that a layout is entitled to.
pub type Excuse = fn(&[&TensorArray], &Error) -> bool;

pub const NO_EXCUSE: Excuse = |_, _| false;
pub const NOT_SPARSE: Excuse = |inputs, error| error.kind() == ErrorKind::Layout && any_is(Layout::Sparse, inputs);

pub fn any_is(layout: Layout, inputs: &[&TensorArray]) -> bool {
    inputs.iter().any(|input| input.tensor_type().layout() == layout)
}

/// Holds `kernel`, in many mixes of layouts and with constants, to what `reference` gives for each row.
///
/// `None` means an error.
#[track_caller]
pub fn check_rows(
    (dice, call, excuse): (&Dice, String, Excuse),
    samples: &[&Sample],
    kernel: impl Fn(&[&TensorArray]) -> Result<TensorArray>,
    reference: impl Fn(&[&Tensor]) -> Option<Tensor>,
) {
    let row = |samples: &[&Sample], at: usize| {
        let tensors = samples.iter().map(|sample| sample.rows[at % sample.rows.len()].as_ref());
        tensors.collect::<Option<Vec<_>>>().map_or(Some(None), |tensors| reference(&tensors).map(Some))
    };
    let len = samples[0].rows.len();
    check_column((dice, call.clone(), excuse), samples, &kernel, (0..len).map(|at| row(samples, at)).collect());
    if samples.len() > 1 && len > 1 && dice.one_in(2) {
        let (constant, mut mixed) = (dice.below(samples.len()), samples.to_vec());
        let (shapes, rows) = (samples[constant].shapes[..1].to_vec(), samples[constant].rows[..1].to_vec());
        let first = Sample { shapes, rows, ..*samples[constant] };
        mixed[constant] = &first;
        // Rows of other shapes would ask for broadcasting that the caller did not mean to test.
        if samples[constant].shapes.iter().all(|shape| *shape == first.shapes[0]) {
            check_column((dice, call, excuse), &mixed, &kernel, (0..len).map(|at| row(&mixed, at)).collect());
        }
    }
}

/// Like [`check_rows`], given all the rows of the answer.
#[track_caller]
pub fn check_column(
    (dice, call, excuse): (&Dice, String, Excuse),
    samples: &[&Sample],
    kernel: impl Fn(&[&TensorArray]) -> Result<TensorArray>,
    expected: Option<Vec<Option<Tensor>>>,
) {
    let stored: Vec<_> = samples.iter().map(|sample| sample.layouts(dice)).collect();
    let mut dtypes = Vec::new();
    for round in 0..10 {
        let choose = |layouts: &'_ Vec<TensorArray>| if round < 5 { round } else { dice.below(layouts.len()) };
        let inputs: Option<Vec<&TensorArray>> = stored.iter().map(|layouts| layouts.get(choose(layouts))).collect();
        let Some(inputs) = inputs.filter(|inputs| round < 5 || inputs.len() > 1) else { continue };
        let context = || {
            let rows = samples.iter().map(|sample| sample.rows.iter().map(nested).collect::<Value>());
            let shown = inputs.iter().zip(rows).map(|(input, rows)| format!("\n  {}: {rows}", input.tensor_type()));
            format!("{call} of{}", shown.collect::<String>())
        };
        match (kernel(&inputs), &expected) {
            (Err(_), None) => {}
            (Err(error), _) if excuse(&inputs, &error) => {}
            // Without a valid row the reference cannot tell what the types alone rule out.
            (Err(_), Some(rows)) if rows.iter().all(Option::is_none) => {}
            (Err(error), _) => panic!("{}\nwas refused: {error}", context()),
            (Ok(result), None) => panic!("{}\nshould be refused, but gave {}", context(), checked_rows(Ok(result))),
            (Ok(result), Some(rows)) => {
                let (found, wanted) = (checked_rows(Ok(result.clone())), rows.iter().map(nested).collect());
                assert!(alike(&found, &wanted), "{}\ngave {found}\nnot  {wanted}", context());
                for (row, tensor) in rows.iter().enumerate().filter(|_| !any_is(Layout::Ragged, &inputs)) {
                    let (found, wanted) = (result.shape(row).unwrap(), tensor.as_ref().map(|tensor| &tensor.shape));
                    assert!(found.as_ref() == wanted || result.items().is_some(), "{}\ngave {found:?}", context());
                }
                let empty: Vec<_> = inputs.iter().map(|input| input.slice_rows(0..0).unwrap()).collect();
                let planned = kernel(&empty.iter().collect::<Vec<_>>()).map(|result| result.tensor_type().clone());
                assert_eq!(planned.ok().as_ref(), Some(result.tensor_type()), "the type without rows: {}", context());
                dtypes.push(result.dtype());
                assert_eq!(result.dtype(), dtypes[0], "{}", context());
            }
        }
    }
}
