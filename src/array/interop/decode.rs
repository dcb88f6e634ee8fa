//! Arrow arrays to tensor columns, with every claim of their metadata checked.

use arrow::array::{Array, ArrayRef, AsArray, StructArray, make_array};
use arrow::buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Int64Type};

use crate::array::values::cast::{to_dtype, without_nulls};
use crate::array::values::gather::Gather;
use crate::array::values::strided::{Stride, Strides};
use crate::array::{Body, Frame, Indices, Offsets, TensorArray};
use crate::types::field::{Declaration, is_shapeless};
use crate::types::tag::list_child;
use crate::types::{Shown, shape};
use crate::{DType, Layout, Result, TensorType};

impl TensorArray {
    /// Reads a column of tensors, nested lists or plain values. Its elements are shared where its layout allows.
    ///
    /// A stored permutation is applied, and sparse entries are made canonical.
    ///
    /// # Errors
    /// If the field is no tensor, or the data disagrees with it. The error names the row.
    pub fn try_new(field: &Field, array: &dyn Array) -> Result<Self> {
        let (declared, found) = (field.data_type(), array.data_type());
        ensure!(declared.equals_datatype(found), Type, "the field says {declared}, but the array is {found}");
        let declared = Declaration::read(field)?;
        let (ty, array) = (declared.physical.clone(), make_array(array.to_data()));
        let column = match declared.layout {
            Layout::Variable => variable(ty, array.as_struct())?,
            Layout::Sparse => sparse(ty, array.as_struct())?,
            Layout::Fixed if !crate::types::field::is_declared(field) => plain(&array, ty)?,
            Layout::Fixed => fixed(ty, &array)?,
            Layout::Ragged => plain(&array, ty)?,
        };
        match &declared.permutation {
            Some(order) => permute(&column, order, declared.logical()?),
            None => Ok(column),
        }
    }

    /// Reads nested lists or plain values, which need no field.
    ///
    /// # Errors
    /// A tensor extension type keeps its shape in its field, so its array must go to [`try_new`](Self::try_new).
    /// So must any fixed-size list of plain values, which cannot be told from the storage of a fixed tensor.
    pub fn from_arrow(array: &dyn Array) -> Result<Self> {
        let field = Field::new("", array.data_type().clone(), true);
        ensure!(
            !is_shapeless(&field),
            Type,
            "a fixed-size list may be the storage of tensors of any shape; give it to try_new with its field"
        );
        Self::try_new(&field, array)
    }
}

/// Any kind of list as splits from 0 and the items that they cover. Rows that are null in `nulls` come out empty.
pub(crate) fn split_list(array: &ArrayRef, nulls: Option<&NullBuffer>) -> Result<(Offsets, ArrayRef)> {
    let (offsets, items) = match array.data_type() {
        DataType::List(_) => {
            (Offsets::Small(array.as_list::<i32>().offsets().clone()), array.as_list::<i32>().values())
        }
        DataType::LargeList(_) => {
            (Offsets::Large(array.as_list::<i64>().offsets().clone()), array.as_list::<i64>().values())
        }
        DataType::FixedSizeList(_, size) => {
            (Offsets::uniform(array.len(), *size as usize), array.as_fixed_size_list().values())
        }
        DataType::ListView(item) | DataType::LargeListView(item) => {
            return split_list(&cast(array, &DataType::LargeList(item.clone()))?, nulls);
        }
        other => bail!(Type, "expected a list, but found {other}"),
    };
    let (offsets, covered) = offsets.window(0..array.len());
    let items = items.slice(covered.start, covered.len());
    let Some(valid) = nulls.filter(|valid| offsets.lengths().zip(*valid).any(|(length, valid)| length > 0 && !valid))
    else {
        return Ok((offsets, items));
    };
    let kept: BooleanBuffer =
        offsets.lengths().zip(valid).flat_map(|(length, valid)| std::iter::repeat_n(valid, length)).collect();
    let lengths = offsets.lengths().zip(valid).map(|(length, valid)| if valid { length } else { 0 });
    Ok((Offsets::from_lengths(lengths), arrow::compute::filter(&items, &kept.into())?))
}

/// Fixed rows whose values may have nulls beneath null rows, which do not count as null elements.
fn fixed_rows(ty: TensorType, len: usize, nulls: Option<NullBuffer>, values: &ArrayRef) -> Result<TensorArray> {
    let mut values = to_dtype(values, ty.dtype())?;
    if let (Some(rows), Some(elements)) = (&nulls, values.nulls()) {
        let real = elements.inner() | &!rows.expand(ty.size().unwrap_or(0)).inner();
        values = make_array(values.to_data().into_builder().nulls(Some(real.into())).build()?);
    }
    Ok(TensorArray::fixed(ty, len, nulls, values))
}

fn fixed(ty: TensorType, array: &ArrayRef) -> Result<TensorArray> {
    let values = match array.as_fixed_size_list_opt() {
        Some(lists) => lists.values().slice(0, array.len() * lists.value_length() as usize),
        None => split_list(array, array.nulls())?.1,
    };
    ensure!(
        ty.size() != Some(0) || values.is_empty(),
        Shape,
        "expected shape {}, but the rows are not empty",
        Shown(ty.dims())
    );
    fixed_rows(ty, array.len(), array.nulls().cloned(), &values)
}

fn plain(array: &ArrayRef, ty: TensorType) -> Result<TensorArray> {
    let nulls = array.logical_nulls();
    let Some(child) = list_child(array.data_type()) else {
        return TensorArray::scalars(without_nulls(&to_dtype(array, ty.dtype())?)?, nulls);
    };
    if let (Layout::Fixed, Some(lists)) = (ty.layout(), array.as_fixed_size_list_opt()) {
        let items = TensorArray::try_new(child, &lists.values().slice(0, array.len() * lists.value_length() as usize))?;
        return fixed_rows(ty, array.len(), nulls, &items.values_with_null_rows()?);
    }
    let (offsets, items) = split_list(array, nulls.as_ref())?;
    let items = TensorArray::try_new(child, &items).map_err(|error| error.map_row(|item| offsets.row_of(item)))?;
    Ok(TensorArray::ragged(offsets, items, nulls)?.with_large_offsets(ty.has_large_offsets()))
}

/// A member of a tensor's struct, which may be null only where the row is.
fn member(rows: &StructArray, name: &str) -> Result<(Offsets, ArrayRef)> {
    let member = rows.column_by_name(name).ok_or_else(|| error!(Format, "the storage has no member {name}"))?;
    if let Some(row) =
        (0..rows.len()).take_while(|_| member.null_count() > 0).find(|&row| member.is_null(row) && rows.is_valid(row))
    {
        return Err(error!(Format, "the tensor is not null, but its {name} is").at_row(row));
    }
    split_list(member, rows.nulls())
}

/// Each row's shape, checked against the type. Null rows get the smallest shape that fits it.
fn shapes(ty: &TensorType, rows: &StructArray) -> Result<ScalarBuffer<i64>> {
    let (offsets, sizes) = member(rows, "shape")?;
    let sizes = to_dtype(&sizes, DType::Int64)?;
    let sizes = sizes.as_primitive::<Int64Type>();
    let mut shapes = Vec::with_capacity(rows.len() * ty.rank());
    for (row, range) in offsets.ranges().enumerate() {
        if rows.is_null(row) {
            shapes.extend(ty.dims().iter().map(|size| size.unwrap_or(0) as i64));
            continue;
        }
        let given = &sizes.values()[range.clone()];
        let check = || {
            ensure!(range.clone().all(|at| sizes.is_valid(at)), Format, "a size in the shape is null");
            let shape = shape::from_signed(given)?;
            let fits = shape.iter().zip(ty.dims()).all(|(&size, wanted)| wanted.is_none_or(|wanted| wanted == size));
            ensure!(fits, Shape, "expected shape {}, but found {}", Shown(ty.dims()), Shown(&shape));
            if ty.layout() == Layout::Sparse { shape::size(&shape) } else { shape::dense_size(&shape) }
        };
        check().map_err(|error| error.at_row(row))?;
        shapes.extend_from_slice(given);
    }
    Ok(shapes.into())
}

fn variable(ty: TensorType, rows: &StructArray) -> Result<TensorArray> {
    let ((offsets, values), shapes) = (member(rows, "data")?, shapes(&ty, rows)?);
    for (row, count) in offsets.lengths().enumerate().filter(|(row, _)| rows.is_valid(*row)) {
        let shape = &shapes[row * ty.rank()..][..ty.rank()];
        if shape.iter().product::<i64>() != count as i64 {
            return Err(error!(Shape, "shape {shape:?} does not fit the row's {count} values").at_row(row));
        }
    }
    let values = to_dtype(&values, ty.dtype())?;
    if ty.layout() == Layout::Fixed {
        return TensorArray::fixed(ty, rows.len() - rows.null_count(), None, values).spread(rows.nulls());
    }
    Ok(TensorArray::assemble(ty, rows.len(), rows.nulls().cloned(), Body::Variable { offsets, shapes, values }))
}

fn sparse(ty: TensorType, rows: &StructArray) -> Result<TensorArray> {
    let ((offsets, indices), (value_offsets, values)) = (member(rows, "indices")?, member(rows, "values")?);
    check_pairs(&offsets, &value_offsets)?;
    let shapes = if ty.size().is_none() { shapes(&ty, rows)? } else { Vec::new().into() };
    let indices = Indices::from_arrow(&indices).map_err(|error| error.map_row(|entry| offsets.row_of(entry)))?;
    let values = to_dtype(&values, ty.dtype())?;
    TensorArray::sparse(ty, rows.nulls().cloned(), offsets, shapes, indices, values)
}

pub(crate) fn check_pairs(indices: &Offsets, values: &Offsets) -> Result<()> {
    match indices.first_difference(values) {
        Some(row) => {
            let (indices, values) = (indices.range(row).len(), values.range(row).len());
            Err(error!(Shape, "there are {indices} indices for {values} values").at_row(row))
        }
        None => Ok(()),
    }
}

/// Unlike the transpose kernel, this carries null elements along.
fn permute(column: &TensorArray, order: &[usize], logical: TensorType) -> Result<TensorArray> {
    ensure!(!column.is_sparse(), Format, "sparse tensors cannot have a permutation");
    let (mut gather, mut frame) = (Gather::new(column.dtype(), &[column.flat_values()])?, Frame::default());
    gather.expect(column.flat_values().len())?;
    for row in 0..column.len {
        if column.is_null(row) {
            frame.push_null(&logical);
            continue;
        }
        let physical = column.row_shape(row);
        let steps = shape::strides(&physical);
        let axes: Strides =
            order.iter().map(|&axis| Stride { count: physical[axis], step: steps[axis] as isize }).collect();
        gather.strided(0, column.first_value(row), &axes);
        frame.push(&axes.iter().map(|axis| axis.count).collect::<shape::Shape>());
    }
    frame.finish(logical, gather.finish()?)
}
