//! Tensors from nested JSON lists.

mod constant;

use arrow::array::Array;
use arrow::buffer::NullBuffer;

use super::json::Json;
use super::json::elements::{Kind, integer, to_values};
use crate::array::layout::sparse::SparseRows;
use crate::array::values::cast::{nonzero, without_nulls};
use crate::array::{Frame, Offsets, TensorArray};
use crate::types::{Shape, Shown, flat_index, shape};
use crate::{DType, Layout, Result, TensorType};
pub use constant::RaggedOptions;

impl TensorArray {
    /// One fixed row from rectangular nested JSON, like `numpy.array`.
    ///
    /// Without `dtype` the elements are `bool`, `int64` (`uint64` if they need it), `float64` or `string`, and
    /// `float64` if there are none. `"NaN"`, `"inf"` and `"-inf"` are floats unless the type or another element is
    /// text. A `null` among the elements is a null element.
    ///
    /// # Errors
    /// If the lists are uneven, the elements are of mixed kinds, or the type cannot hold one of them.
    ///
    /// ```
    /// use tensorcol::{DType, TensorArray};
    ///
    /// let grid = TensorArray::from_json("[[1, 2], [3, 4]]", Some(DType::UInt8))?;
    /// assert_eq!(grid.tensor_type().to_string(), "fixed uint8 [2, 2]");
    /// assert!(TensorArray::from_json("[300]", Some(DType::UInt8)).is_err());
    /// # Ok::<(), tensorcol::Error>(())
    /// ```
    pub fn from_json(text: &str, dtype: Option<DType>) -> Result<Self> {
        let root = Json::parse(text)?;
        let (shape, mut elements) = (leading_shape(&root), Vec::new());
        flatten(&root, &shape, &mut elements)?;
        let dtype = dtype.map_or_else(|| Kind::of(&elements).map(Kind::dtype), Ok)?;
        from_trees(&[&root], &TensorType::fixed(dtype, &shape)?).map_err(|error| error.without_row())
    }

    /// A column of type `ty` with a row for each JSON text. `None` and `null` are null rows.
    ///
    /// A sparse row is nested lists, or `{"shape": [5], "indices": [1], "values": [2.0]}` with flat indices or a list
    /// for each entry.
    ///
    /// # Errors
    /// If a row does not fit `ty`. The error names the row.
    pub fn from_json_rows<'a>(rows: impl IntoIterator<Item = Option<&'a str>>, ty: &TensorType) -> Result<Self> {
        Self::from_texts(rows, Json::parse, ty)
    }

    /// Like [`from_json_rows`](Self::from_json_rows), and also for lists as NumPy and Python print them.
    #[cfg(feature = "io")]
    pub(crate) fn from_printed_rows<'a>(
        rows: impl IntoIterator<Item = Option<&'a str>>,
        ty: &TensorType,
    ) -> Result<Self> {
        Self::from_texts(rows, Json::parse_printed, ty)
    }

    fn from_texts<'a>(
        rows: impl IntoIterator<Item = Option<&'a str>>,
        parse: fn(&'a str) -> Result<Json<'a>>,
        ty: &TensorType,
    ) -> Result<Self> {
        let parse = |(row, text): (usize, Option<&'a str>)| {
            text.map_or(Ok(Json::Null), parse).map_err(|error| error.at_row(row))
        };
        let trees = rows.into_iter().enumerate().map(parse).collect::<Result<Vec<_>>>()?;
        from_trees(&trees.iter().collect::<Vec<_>>(), ty)
    }
}

/// A column of type `ty` with a row for each tree.
pub(crate) fn from_trees(rows: &[&Json], ty: &TensorType) -> Result<TensorArray> {
    match ty.layout() {
        Layout::Ragged => ragged(rows, ty),
        Layout::Sparse => sparse(rows, ty),
        _ if ty.rank() == 0 => TensorArray::scalars(without_nulls(&to_values(rows, ty.dtype())?)?, nulls_of(rows)),
        _ => dense(rows, ty),
    }
}

pub(crate) fn nulls_of(rows: &[&Json]) -> Option<NullBuffer> {
    rows.iter().any(|row| row.is_null()).then(|| rows.iter().map(|row| !row.is_null()).collect())
}

/// The items of rows that are lists or null, and where each row starts among them.
pub(crate) fn split_lists<'a>(rows: &[&'a Json<'a>]) -> Result<(Offsets, Vec<&'a Json<'a>>)> {
    collect_rows(rows, |row, items| {
        if !row.is_null() {
            items.extend(row.require_list()?);
        }
        Ok(())
    })
}

/// What `visit` collects from each row, end to end, and where each row starts.
fn collect_rows<'a>(
    rows: &[&'a Json<'a>],
    mut visit: impl FnMut(&'a Json<'a>, &mut Vec<&'a Json<'a>>) -> Result<()>,
) -> Result<(Offsets, Vec<&'a Json<'a>>)> {
    let (mut lengths, mut items) = (Vec::with_capacity(rows.len()), Vec::new());
    for (at, row) in rows.iter().enumerate() {
        let before = items.len();
        visit(row, &mut items).map_err(|error| error.at_row(at))?;
        lengths.push(items.len() - before);
    }
    Ok((Offsets::from_lengths(lengths), items))
}

fn ragged(rows: &[&Json], ty: &TensorType) -> Result<TensorArray> {
    let item_type = match ty.levels() {
        1 => TensorType::dense(ty.dtype(), &ty.dims()[1..])?,
        levels => TensorType::ragged(ty.dtype(), levels - 2, &shape::known(&ty.dims()[levels..]).unwrap_or_default())?,
    };
    let (offsets, items) = split_lists(rows)?;
    let items = from_trees(&items, &item_type).map_err(|error| error.map_row(|item| offsets.row_of(item)))?;
    Ok(TensorArray::ragged(offsets, items, nulls_of(rows))?.with_large_offsets(ty.has_large_offsets()))
}

fn dense(rows: &[&Json], ty: &TensorType) -> Result<TensorArray> {
    let mut frame = Frame::default();
    let (offsets, elements) = collect_rows(rows, |row, elements| {
        if row.is_null() {
            frame.push_null(ty);
        } else {
            frame.push(&flatten_row(row, ty, elements)?);
        }
        Ok(())
    })?;
    let values = to_values(&elements, ty.dtype()).map_err(|error| error.map_row(|at| offsets.row_of(at)))?;
    frame.finish(ty.clone(), values)
}

fn sparse(rows: &[&Json], ty: &TensorType) -> Result<TensorArray> {
    // Each row's shape and, unless it is nested lists, its indices.
    let mut outlines = Vec::with_capacity(rows.len());
    let (offsets, elements) = collect_rows(rows, |row, elements| {
        outlines.push(match row {
            Json::Null => None,
            Json::Object(_) => {
                let advice = "a sparse tensor has just the lists \"shape\", \"indices\" and \"values\"";
                let parts = SparseParts::find(row).ok_or_else(|| error!(Format, "{advice}"))?;
                let shape = parts.shape().and_then(|shape| check_shape(shape, ty))?;
                elements.extend(parts.values);
                Some((Some(parts.flat_indices(&shape)?), shape))
            }
            _ => Some((None, flatten_row(row, ty, elements)?)),
        });
        Ok(())
    })?;
    let values = to_values(&elements, ty.dtype()).map_err(|error| error.map_row(|at| offsets.row_of(at)))?;
    let (kept, mut column) = (nonzero(&values)?, SparseRows::new(ty.clone()));
    for (outline, span) in outlines.into_iter().zip(offsets.ranges()) {
        let Some((indices, shape)) = outline else {
            column.end_null_row();
            continue;
        };
        for (nth, at) in span.enumerate() {
            match &indices {
                Some(indices) => column.push(indices[nth], at),
                None if kept.value(at) || values.is_null(at) => column.push(nth, at),
                None => {}
            }
        }
        column.end_row(&shape);
    }
    column.finish(&values, nulls_of(rows))
}

/// The members of an object that spells a sparse tensor.
pub(crate) struct SparseParts<'a> {
    shape: &'a [Json<'a>],
    indices: &'a [Json<'a>],
    pub values: &'a [Json<'a>],
}

impl<'a> SparseParts<'a> {
    pub(crate) fn find(object: &'a Json<'a>) -> Option<Self> {
        let Json::Object(members) = object else { return None };
        let members: &[_; 3] = members.as_slice().try_into().ok()?;
        let list = |name: &str| members.iter().find(|member| member.0 == name)?.1.as_list();
        Some(Self { shape: list("shape")?, indices: list("indices")?, values: list("values")? })
    }

    pub(crate) fn shape(&self) -> Result<Shape> {
        self.shape.iter().map(|size| count(size, "a size")).collect()
    }

    fn flat_indices(&self, shape: &[usize]) -> Result<Vec<usize>> {
        let (size, indices, values) = (shape::size(shape)?, self.indices.len(), self.values.len());
        ensure!(indices == values, Shape, "there are {indices} indices for {values} values");
        let flat = |index: &Json| {
            if let Some(axes) = index.as_list() {
                return flat_index(&axes.iter().map(|at| count(at, "an index")).collect::<Result<Shape>>()?, shape);
            }
            let index = count(index, "an index")?;
            ensure!(index < size, Index, "index {index} is out of range for shape {}", Shown(shape));
            Ok(index)
        };
        self.indices.iter().map(flat).collect()
    }
}

fn count(value: &Json, role: &str) -> Result<usize> {
    let count = integer(value).filter(|_| !matches!(value, Json::Bool(_))).and_then(|count| count.try_into().ok());
    count.ok_or_else(|| error!(Value, "expected {role} of 0 or more, but found {}", value.describe()))
}

/// The lengths of a list, its first item, that item's first, and so on.
fn leading_shape(tree: &Json) -> Shape {
    std::iter::successors(tree.as_list(), |items| items.first()?.as_list()).map(<[_]>::len).collect()
}

fn check_shape(shape: Shape, ty: &TensorType) -> Result<Shape> {
    let fits = shape::unify(ty.dims(), &shape::dims_of(&shape)).is_ok();
    ensure!(fits, Shape, "expected shape {}, but found {}", Shown(ty.dims()), Shown(&shape));
    Ok(shape)
}

/// Appends the elements of a rectangular row that fits `ty`, and gives its shape.
fn flatten_row<'a>(row: &'a Json<'a>, ty: &TensorType, elements: &mut Vec<&'a Json<'a>>) -> Result<Shape> {
    let mut shape = leading_shape(row);
    if shape.last() == Some(&0) {
        // An empty list says nothing about the lists that it might have held.
        let seen = shape.len();
        shape.extend(ty.dims().iter().skip(seen).map(|size| size.unwrap_or(0)));
    }
    let shape = check_shape(shape, ty)?;
    flatten(row, &shape, elements).map(|()| shape)
}

fn flatten<'a>(tree: &'a Json<'a>, shape: &[usize], elements: &mut Vec<&'a Json<'a>>) -> Result<()> {
    match (tree.as_list(), shape) {
        (None, []) => elements.push(tree),
        (Some(items), [size, inner @ ..]) if items.len() == *size => {
            items.iter().try_for_each(|item| flatten(item, inner, elements))?;
        }
        _ => {
            let wanted = shape.first().map_or("an element".into(), |size| format!("a list of length {size}"));
            bail!(Shape, "the lists are not rectangular: expected {wanted}, but found {}", tree.describe());
        }
    }
    Ok(())
}
