//! The types of the columns, from every value in the files.

use std::collections::HashMap;

use arrow::datatypes::{DataType, Field, Fields};

use crate::array::text::json::Json;
use crate::array::text::json::elements::Kind;
use crate::array::text::nested::SparseParts;
use crate::limits::{MAX_JSON_KEYS, MAX_RANK};
use crate::types::{Dims, Shown, shape};
use crate::{Error, Result, TensorType};

/// What the values at one place in the rows have in common.
pub(super) enum Inferred {
    Elements(Kind),
    List(Box<Inferred>),
    Object(Members),
    Sparse(Dims, Kind),
}

impl Default for Inferred {
    fn default() -> Self {
        Self::Elements(Kind::Unknown)
    }
}

/// The keys of objects, in the order in which they first appear.
#[derive(Default)]
pub(super) struct Members {
    members: Vec<Member>,
    positions: HashMap<String, usize>,
    objects: usize,
}

struct Member {
    name: String,
    inferred: Inferred,
    last_object: usize,
}

pub(super) fn in_member(error: Error, name: &str, is_column: bool) -> Error {
    if is_column { error.in_column(name) } else { error.in_place(format_args!("key {name:?}")) }
}

impl Inferred {
    /// `keys` counts the distinct keys at all depths.
    pub(super) fn add_row(&mut self, row: &Json, keys: &mut usize) -> Result<()> {
        match (&mut *self, row) {
            // A whole line is never a sparse tensor, whatever its columns are called.
            (Self::Elements(Kind::Unknown), Json::Object(_)) => {
                *self = Self::Object(Members::default());
                self.add_row(row, keys)
            }
            (Self::Object(members), Json::Object(_)) => members.add(row, keys, true),
            _ => self.add(row, keys),
        }
    }

    fn add(&mut self, value: &Json, keys: &mut usize) -> Result<()> {
        if matches!(self, Self::Elements(Kind::Unknown)) {
            match (value, sparse_dims(value)) {
                (_, Some((dims, _))) => *self = Self::Sparse(dims, Kind::Unknown),
                (Json::Object(_), _) => *self = Self::Object(Members::default()),
                (Json::List(_), _) => *self = Self::List(Box::default()),
                _ => {}
            }
        }
        match (self, value) {
            (_, Json::Null) => {}
            (Self::Elements(kind), _) => *kind = kind.with(value)?,
            (Self::List(item), Json::List(items)) => items.iter().try_for_each(|value| item.add(value, keys))?,
            (Self::Object(members), Json::Object(_)) => members.add(value, keys, false)?,
            (Self::List(_), _) => bail!(Type, "expected a list like those before, but found {}", value.describe()),
            (Self::Object(_), _) => bail!(Type, "expected an object like those before, but found {}", value.describe()),
            (Self::Sparse(dims, kind), _) => {
                let Some((found, values)) = sparse_dims(value).filter(|found| found.0.len() == dims.len()) else {
                    let (shape, found) = (Shown(dims), value.describe());
                    bail!(Type, "expected a sparse tensor like those before, of shape {shape}, but found {found}");
                };
                dims.iter_mut().zip(found).for_each(|(size, found)| *size = size.filter(|_| *size == found));
                *kind = values.iter().try_fold(*kind, Kind::with)?;
            }
        }
        Ok(())
    }

    /// The columns, and whether the lines are bare values and not objects.
    pub(super) fn columns(&self) -> Result<(Fields, bool)> {
        Ok(match self {
            Self::Object(members) => (members.fields()?, false),
            Self::Elements(Kind::Unknown) => (Fields::empty(), false),
            bare => (vec![bare.field("tensor")?].into(), true),
        })
    }

    pub(super) fn is_all_null(&self, column: &str) -> bool {
        let Self::Object(object) = self else { return false };
        object
            .positions
            .get(column)
            .is_some_and(|&at| matches!(object.members[at].inferred, Self::Elements(Kind::Unknown)))
    }

    /// The most lists that lie inside one another, with or without objects between them.
    pub(super) fn list_depth(&self) -> usize {
        match self {
            Self::List(item) => 1 + item.list_depth(),
            Self::Object(object) => object.members.iter().map(|member| member.inferred.list_depth()).max().unwrap_or(0),
            Self::Elements(_) | Self::Sparse(..) => 0,
        }
    }

    fn field(&self, name: &str) -> Result<Field> {
        let data_type = match self {
            Self::Elements(kind) => kind.dtype().to_arrow(),
            Self::List(item) => DataType::List(item.field(Field::LIST_FIELD_DEFAULT_NAME)?.into()),
            Self::Object(members) => DataType::Struct(members.fields()?),
            Self::Sparse(dims, kind) => {
                return Ok(TensorType::sparse(kind.dtype(), dims)
                    .map_err(|error| error.in_column(name))?
                    .to_field(name));
            }
        };
        Ok(Field::new(name, data_type, true))
    }
}

/// The shape and the values of an object that spells a sparse tensor.
fn sparse_dims<'a>(value: &'a Json<'a>) -> Option<(Dims, &'a [Json<'a>])> {
    let parts = SparseParts::find(value)?;
    let shape = parts.shape().ok().filter(|shape| (1..=MAX_RANK).contains(&shape.len()))?;
    Some((shape::dims_of(&shape), parts.values))
}

impl Members {
    fn add(&mut self, object: &Json, keys: &mut usize, are_columns: bool) -> Result<()> {
        let Json::Object(pairs) = object else { return Ok(()) };
        self.objects += 1;
        for (name, value) in pairs {
            let position = match self.positions.get(name.as_ref()) {
                Some(&position) => position,
                None => self.insert(name, keys)?,
            };
            let member = &mut self.members[position];
            ensure!(member.last_object < self.objects, Format, "the key {name:?} is repeated in one object");
            member.last_object = self.objects;
            member.inferred.add(value, keys).map_err(|error| in_member(error, name, are_columns))?;
        }
        Ok(())
    }

    fn insert(&mut self, name: &str, keys: &mut usize) -> Result<usize> {
        *keys += 1;
        ensure!(*keys <= MAX_JSON_KEYS, Limit, "the objects have more distinct keys than the limit of {MAX_JSON_KEYS}");
        self.positions.insert(name.into(), self.members.len());
        self.members.push(Member { name: name.into(), inferred: Inferred::default(), last_object: 0 });
        Ok(self.members.len() - 1)
    }

    fn fields(&self) -> Result<Fields> {
        self.members.iter().map(|member| member.inferred.field(&member.name)).collect()
    }
}
