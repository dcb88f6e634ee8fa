//! The dense row view: walks columns in blocks of rows that share their shapes.

use arrow::array::ArrayRef;
use arrow::buffer::NullBuffer;
use smallvec::SmallVec;

use crate::array::values::strided::Stride;
use crate::array::{Frame, valid_in_all};
use crate::types::{Dims, Shape, shape};
use crate::{DType, Layout, Result, TensorArray, TensorType};

/// The sizes of a result from those of the arguments. It runs on the types, and again on each row's shapes.
pub(super) type Rule<'a> = &'a dyn Fn(&[Dims]) -> Result<Dims>;

/// Where one argument's rows lie among its flat values.
#[derive(Debug, Default)]
pub(crate) struct Part {
    pub shape: Shape,
    pub start: usize,
    /// Elements from one row to the next; 0 for a constant.
    pub step: usize,
}

impl Part {
    pub(crate) fn size(&self) -> usize {
        self.shape.iter().product()
    }

    pub(crate) fn start_of(&self, nth: usize) -> usize {
        self.start + nth * self.step
    }
}

/// `count` rows whose results all have `shape`. Fixed columns are one block, null rows included.
pub(crate) struct Block<'a> {
    pub count: usize,
    pub parts: &'a [Part],
    pub shape: &'a [usize],
}

impl Block<'_> {
    /// Elements in the results of all its rows.
    pub(crate) fn total(&self) -> usize {
        self.shape.iter().product::<usize>().saturating_mul(self.count)
    }

    pub(crate) fn rows_of(&self, argument: usize) -> Stride {
        Stride { count: self.count, step: self.parts[argument].step as isize }
    }
}

/// A result that lacks only its values.
pub(crate) struct Outline {
    pub ty: TensorType,
    len: usize,
    nulls: Option<NullBuffer>,
    frame: Option<Frame>,
}

impl Outline {
    pub(crate) fn fill(self, values: ArrayRef) -> Result<TensorArray> {
        let ty = self.ty.with_dtype(DType::from_arrow(values.data_type())?);
        match self.frame {
            Some(frame) => frame.finish(ty, values),
            None => Ok(TensorArray::fixed(ty, self.len, self.nulls, values)),
        }
    }
}

/// Calls `visit` for each block of `inputs`, which must be dense or have one list level.
pub(crate) fn each_block(
    inputs: &[&TensorArray],
    rule: Rule,
    visit: &mut dyn FnMut(&Block) -> Result<()>,
) -> Result<Outline> {
    walk(inputs, inputs.iter().all(|input| input.ty.layout() == Layout::Fixed), rule, visit)
}

/// Like [`each_block`] with one valid row to a block, for kernels that act on the values of an argument.
pub(crate) fn each_row(
    inputs: &[&TensorArray],
    rule: Rule,
    visit: &mut dyn FnMut(&Block) -> Result<()>,
) -> Result<Outline> {
    walk(inputs, false, rule, visit)
}

/// Like [`each_row`], but fixed columns are one block if all after the first are valid constants.
pub(crate) fn each_row_unless_constant(
    inputs: &[&TensorArray],
    rule: Rule,
    visit: &mut dyn FnMut(&Block) -> Result<()>,
) -> Result<Outline> {
    let are_constant = inputs[1..].iter().all(|input| input.len == 1 && !input.is_null(0));
    if are_constant && inputs[0].nulls.is_none() {
        each_block(inputs, rule, visit)
    } else {
        each_row(inputs, rule, visit)
    }
}

/// The type that [`each_block`] and [`each_row`] outline.
pub(crate) fn block_type(inputs: &[&TensorType], rule: Rule) -> Result<TensorType> {
    let dims: SmallVec<[Dims; 2]> = inputs.iter().map(|input| input.dims().into()).collect();
    inputs.iter().find(|input| input.layout() == Layout::Ragged).unwrap_or(&inputs[0]).with_dims(&rule(&dims)?)
}

pub(crate) fn types_of<'a>(columns: &[&'a TensorArray]) -> SmallVec<[&'a TensorType; 4]> {
    columns.iter().map(|column| &column.ty).collect()
}

fn walk(
    inputs: &[&TensorArray],
    at_once: bool,
    rule: Rule,
    visit: &mut dyn FnMut(&Block) -> Result<()>,
) -> Result<Outline> {
    let (len, nulls) = valid_in_all(inputs)?;
    let mut dims: SmallVec<[Dims; 2]> = inputs.iter().map(|input| input.ty.dims().into()).collect();
    let ty = block_type(&types_of(inputs), rule)?;
    let mut parts: SmallVec<[Part; 2]> = inputs.iter().map(|_| Part::default()).collect();
    if let Some(shape) = shape::known(ty.dims()).filter(|_| at_once) {
        for (part, input) in parts.iter_mut().zip(inputs) {
            part.shape = input.row_shape(0);
            part.step = if input.len == len { part.size() } else { 0 };
        }
        if len > 0 {
            visit(&Block { count: len, parts: &parts, shape: &shape })?;
        }
        return Ok(Outline { ty, len, nulls, frame: None });
    }
    let (mut frame, mut result) = (Frame::default(), None);
    for row in 0..len {
        if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            frame.push_null(&ty);
            continue;
        }
        for ((part, input), dims) in parts.iter_mut().zip(inputs).zip(&mut dims) {
            let row = row.min(input.len - 1);
            part.start = input.first_value(row);
            // An earlier row has given the shape, which cannot change.
            if result.is_some() && input.ty.layout() == Layout::Fixed {
                continue;
            }
            let shape = input.row_shape(row);
            if shape != part.shape {
                (*dims, result, part.shape) = (shape::dims_of(&shape), None, shape);
            }
        }
        let mut run = || {
            let shape: &Shape = match &mut result {
                Some(unchanged) => unchanged,
                stale => {
                    let shape: Shape = rule(&dims)?.iter().map(|size| size.unwrap_or(0)).collect();
                    shape::dense_size(&shape)?;
                    stale.insert(shape)
                }
            };
            frame.push(shape);
            visit(&Block { count: 1, parts: &parts, shape })
        };
        run().map_err(|error| error.at_row(row))?;
    }
    Ok(Outline { ty, len, nulls, frame: Some(frame) })
}

pub(crate) fn promoted_dtype(types: &[&TensorType]) -> Result<DType> {
    let Some(first) = types.first() else { bail!(Value, "expected at least one tensor") };
    // Floats first, as NumPy does: int8 with uint8 would otherwise widen before meeting float16.
    let start = types.iter().map(|ty| ty.dtype()).find(|dtype| dtype.is_float()).unwrap_or(first.dtype());
    types.iter().try_fold(start, |dtype, ty| dtype.promote(ty.dtype()))
}

/// The columns in the type that they promote to.
pub(crate) fn promoted(columns: &[&TensorArray]) -> Result<Vec<TensorArray>> {
    let dtype = promoted_dtype(&types_of(columns))?;
    columns.iter().map(|column| Ok(column.astype(dtype)?.into_owned())).collect()
}

/// The rows of a result, each as `Some` of the arguments' rows that make it, or `None` if it is null.
pub(crate) fn paired_rows<'a>(len: usize, nulls: Option<&'a NullBuffer>) -> impl Iterator<Item = Option<usize>> + 'a {
    (0..len).map(move |row| nulls.is_none_or(|nulls| nulls.is_valid(row)).then_some(row))
}

/// The row of `column` that goes with `row` of the result.
#[inline]
pub(crate) fn own_row(column: &TensorArray, row: usize) -> usize {
    if column.len == 1 { 0 } else { row }
}
