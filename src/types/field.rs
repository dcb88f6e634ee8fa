//! Tensor types to and from Arrow fields.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields};

use super::tag::{Tag, list_child};
use super::{DType, Dims, Layout, Shape, Shown, TensorType, metadata, shape, tag};
use crate::Result;

/// The two ways to spell a tensor column in Arrow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// Extension metadata on the field, as in files and results.
    Standard,
    /// A tag in the data type, as inside a query plan.
    Tagged,
}

/// A tensor type as its field declares it, before any permutation is applied.
#[derive(Debug)]
pub(crate) struct Declaration {
    /// What the storage looks like. A variable-shape column can have sizes that are all known.
    pub layout: Layout,
    pub physical: TensorType,
    pub permutation: Option<Shape>,
}

impl Declaration {
    pub(crate) fn read(field: &Field) -> Result<Self> {
        let data_type = field.data_type();
        if let Some(declared) = Self::from_tag(data_type) {
            return Ok(declared);
        }
        let Some(layout) = metadata::declared_layout(field).filter(|&layout| layout != Layout::Ragged) else {
            let physical = of_plain_storage(data_type, 0)?;
            return Ok(Self { layout: physical.layout(), physical, permutation: None });
        };
        let metadata = metadata::read(field)?;
        let dims = match (layout, metadata.shape, metadata.uniform_shape) {
            (Layout::Variable, _, Some(uniform)) => uniform.into(),
            (Layout::Variable, _, None) => Dims::from_elem(None, rank_in_storage(data_type)?),
            (_, Some(shape), _) => shape.into(),
            _ => bail!(Format, "the tensor metadata has no shape"),
        };
        let physical = of_declared_storage(Tag { layout, dims, dim_names: metadata.dim_names }, data_type)?;
        let permutation = metadata.permutation.filter(|order| !order.iter().copied().eq(0..physical.rank()));
        if let Some(order) = &permutation {
            let complete = order.len() == physical.rank() && (0..order.len()).all(|axis| order.contains(&axis));
            ensure!(complete, Format, "{order:?} is no permutation of the axes of {}", Shown(physical.dims()));
        }
        Ok(Self { layout, physical, permutation: permutation.map(Shape::from_vec) })
    }

    /// List functions can leave a stale tag behind, so one counts only where the storage agrees.
    pub(crate) fn from_tag(data_type: &DataType) -> Option<Self> {
        let tag = tag::find(data_type)?;
        let physical = match tag.layout {
            Layout::Ragged => of_plain_storage(data_type, 0).ok().filter(|found| found.layout() == Layout::Ragged)?,
            _ => of_declared_storage(tag, data_type).ok()?,
        };
        Some(Self { layout: physical.layout(), physical, permutation: None })
    }

    pub(crate) fn logical(&self) -> Result<TensorType> {
        let Some(order) = &self.permutation else { return Ok(self.physical.clone()) };
        let dims: Dims = order.iter().map(|&axis| self.physical.dims()[axis]).collect();
        self.physical.with_dims(&dims)?.named_from(&self.physical, order.iter().copied().map(Some))
    }
}

fn member<'a>(data_type: &'a DataType, name: &str) -> Option<&'a DataType> {
    let DataType::Struct(members) = data_type else { return None };
    members.find(name).map(|(_, member)| member.data_type())
}

fn rank_in_storage(data_type: &DataType) -> Result<usize> {
    match member(data_type, "shape") {
        Some(DataType::FixedSizeList(size, rank)) if size.data_type().is_integer() => {
            shape::check_rank(*rank as usize).map(|()| *rank as usize)
        }
        _ => bail!(Format, "expected a fixed-size list of integers named shape in {data_type}"),
    }
}

fn of_declared_storage(declared: Tag, data_type: &DataType) -> Result<TensorType> {
    let Tag { layout, dims, dim_names } = declared;
    let unfit = || error!(Format, "{data_type} cannot store {layout} tensors of shape {}", Shown(&dims));
    let elements =
        |list: Option<&DataType>| DType::from_arrow(list.and_then(list_child).ok_or_else(unfit)?.data_type());
    let (tensor_type, fits) = match layout {
        Layout::Sparse => {
            let values = member(data_type, "values");
            let found = TensorType::sparse(elements(values)?, &dims)?;
            let has_shapes = !dims.contains(&None) || rank_in_storage(data_type)? == dims.len();
            let fits = has_shapes && elements(member(data_type, "indices"))?.is_integer();
            (found.with_large_offsets(matches!(values, Some(DataType::LargeList(_)))), fits)
        }
        Layout::Variable => {
            (TensorType::dense(elements(member(data_type, "data"))?, &dims)?, rank_in_storage(data_type)? == dims.len())
        }
        _ => {
            let found = TensorType::dense(elements(Some(data_type))?, &dims)?;
            let list_size = if let DataType::FixedSizeList(_, size) = data_type { *size as usize } else { 0 };
            let fits = found.size() == Some(list_size);
            (found, fits)
        }
    };
    match dim_names {
        _ if !fits => Err(unfit()),
        Some(names) => tensor_type.with_dim_names(names),
        None => Ok(tensor_type),
    }
}

fn of_plain_storage(data_type: &DataType, depth: usize) -> Result<TensorType> {
    shape::check_rank(depth)?;
    let Some(child) = list_child(data_type) else { return DType::from_arrow(data_type).map(TensorType::scalar) };
    let item = if is_declared(child) && !tag::find(child.data_type()).is_some_and(|tag| tag.layout == Layout::Ragged) {
        TensorType::from_field(child)?
    } else {
        of_plain_storage(child.data_type(), depth + 1)?
    };
    match (data_type, item.layout()) {
        (_, Layout::Variable | Layout::Sparse) => bail!(Type, "expected a tensor, but found a list of {item} tensors"),
        (DataType::FixedSizeList(_, size), Layout::Fixed) => {
            TensorType::dense(item.dtype(), &[&[Some(*size as usize)], item.dims()].concat())
        }
        _ => {
            let large = matches!(data_type, DataType::LargeList(_) | DataType::LargeListView(_));
            Ok(item.listed()?.with_large_offsets(large))
        }
    }
}

/// Whether a field says that it holds tensors, as opposed to merely being usable as one.
pub(crate) fn is_declared(field: &Field) -> bool {
    metadata::declared_layout(field).is_some() || Declaration::from_tag(field.data_type()).is_some()
}

pub(crate) fn item(data_type: DataType) -> FieldRef {
    Arc::new(Field::new_list_field(data_type, true))
}

impl TensorType {
    /// The type of a column: a tensor extension type, nested lists, or plain values, which have rank 0.
    pub fn from_field(field: &Field) -> Result<Self> {
        Declaration::read(field)?.logical()
    }

    /// A nullable field that stores this type in the standard way. Rank 0 gives a plain value.
    pub fn to_field(&self, name: impl Into<String>) -> Field {
        self.field_in(if self.rank() == 0 { None } else { Some(Form::Standard) }, name)
    }

    /// With no form the field is plain nested lists, which only fixed and ragged types have.
    pub(crate) fn field_in(&self, form: Option<Form>, name: impl Into<String>) -> Field {
        let field = Field::new(name, self.storage(form), true);
        if form == Some(Form::Standard) { field.with_metadata(metadata::write(self)) } else { field }
    }

    /// How a query plan carries this type. Rank 0 gives a plain value.
    pub(crate) fn tagged_storage(&self) -> DataType {
        self.storage((self.rank() > 0).then_some(Form::Tagged))
    }

    pub(crate) fn storage(&self, form: Option<Form>) -> DataType {
        let list = |child| if self.has_large_offsets() { DataType::LargeList(child) } else { DataType::List(child) };
        let tagged = |data_type| match form {
            Some(Form::Tagged) => Arc::new(Field::new(tag::write(self), data_type, true)),
            _ => item(data_type),
        };
        let sizes = |width| Field::new("shape", DataType::FixedSizeList(item(width), self.rank() as i32), true);
        let elements = self.dtype().to_arrow();
        let nested = |dims: &[Option<usize>]| {
            dims.iter().rev().fold(elements.clone(), |inner, size| match size {
                Some(size) => DataType::FixedSizeList(item(inner), *size as i32),
                None => list(item(inner)),
            })
        };
        match (self.layout(), self.size()) {
            (Layout::Fixed, _) if form.is_none() => nested(self.dims()),
            // Arrow's `take` and `interleave` lose the row count of a zero-size FixedSizeList.
            (Layout::Fixed, Some(0)) if form == Some(Form::Tagged) => DataType::List(tagged(elements)),
            (Layout::Fixed, size) => DataType::FixedSizeList(tagged(elements), size.unwrap_or(0) as i32),
            (Layout::Ragged, _) => list(tagged(nested(&self.dims()[1..]))),
            (Layout::Variable, _) => {
                DataType::Struct(vec![Field::new("data", list(tagged(elements)), true), sizes(DataType::Int32)].into())
            }
            (Layout::Sparse, size) => {
                let index = if self.has_large_indices() { DataType::Int64 } else { DataType::Int32 };
                let lists = [("indices", item(index)), ("values", tagged(elements))];
                let lists = lists.map(|(name, child)| Field::new(name, list(child), true));
                DataType::Struct(Fields::from_iter(
                    lists.into_iter().chain(size.is_none().then(|| sizes(DataType::Int64))),
                ))
            }
        }
    }
}

/// The field with every declared tensor in it, at any depth, spelt in `form`.
pub(crate) fn field_in_form(field: &Field, form: Form) -> Result<Field> {
    if is_declared(field) {
        let spelt = TensorType::from_field(field)?.field_in(Some(form), field.name());
        let mut metadata = metadata::others(field);
        metadata.extend(spelt.metadata().clone());
        return Ok(spelt.with_metadata(metadata).with_nullable(field.is_nullable()));
    }
    let child = |child: &FieldRef| {
        let spelt = field_in_form(child, form)?;
        Ok::<_, crate::Error>(Arc::new(if tag::read(child.name()).is_some() { spelt.with_name("item") } else { spelt }))
    };
    let data_type = match field.data_type() {
        DataType::List(inner) => DataType::List(child(inner)?),
        DataType::LargeList(inner) => DataType::LargeList(child(inner)?),
        DataType::FixedSizeList(inner, size) => DataType::FixedSizeList(child(inner)?, *size),
        DataType::Map(entries, sorted) => DataType::Map(child(entries)?, *sorted),
        DataType::Struct(members) => {
            DataType::Struct(members.iter().map(|member| field_in_form(member, form)).collect::<Result<_>>()?)
        }
        other => other.clone(),
    };
    Ok(field.clone().with_data_type(data_type))
}

/// Whether a field is what remains of a fixed tensor's when its metadata is dropped.
pub(crate) fn is_shapeless(field: &Field) -> bool {
    matches!(field.data_type(), DataType::FixedSizeList(item, _) if !item.data_type().is_nested())
        && !is_declared(field)
}
