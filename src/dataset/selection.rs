//! The columns that a view shows, and what it does to their tensors.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StructArray};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema};

use super::Bounds;
use crate::array::interop::forms::array_in_form;
use crate::io::batches::conform::batch_of;
use crate::types::field::{Form, field_in_form, is_declared};
use crate::types::metadata;
use crate::types::metadata::LABELS;
use crate::{Index, IndexItem, Result, TensorArray, compute, label_names};

/// The steps of a path. A name without any, such as the empty one, is its own only step.
pub(super) fn steps(name: &str) -> Vec<&str> {
    let steps: Vec<_> = name.split('/').filter(|step| !step.is_empty()).collect();
    if steps.is_empty() { vec![name] } else { steps }
}

/// The members of a struct that is not the storage of a tensor.
pub(super) fn members(field: &Field) -> Option<&Fields> {
    match field.data_type() {
        DataType::Struct(members) if !is_declared(field) => Some(members),
        _ => None,
    }
}

/// A column of the table, or a member of one at any depth.
#[derive(Clone, Debug)]
struct Part {
    column: usize,
    members: Vec<usize>,
    /// In the tagged form, and named by its path from the view.
    field: FieldRef,
}

impl Part {
    fn renamed(&self, name: String) -> Self {
        Self { field: Arc::new(Field::clone(&self.field).with_name(name)), ..self.clone() }
    }

    fn children(&self) -> Option<Vec<Self>> {
        let child = |(place, field): (usize, &FieldRef)| Self {
            column: self.column,
            members: [&self.members[..], &[place]].concat(),
            field: Arc::new(Field::clone(field).with_nullable(field.is_nullable() || self.field.is_nullable())),
        };
        Some(members(&self.field)?.iter().enumerate().map(child).collect())
    }
}

#[derive(Clone, Debug)]
pub(super) struct Selection {
    parts: Vec<Part>,
    /// Whether the path ends at one column rather than at a group.
    is_column: bool,
    /// Applied in turn, each with the bounds that held when it was given.
    indices: Vec<(Index, Bounds)>,
    pub with_label_names: bool,
}

impl Selection {
    pub(super) fn all(tagged: &Schema) -> Self {
        let part = |(column, field): (usize, &FieldRef)| Part { column, members: Vec::new(), field: field.clone() };
        let parts = tagged.fields().iter().enumerate().map(part).collect();
        Self { parts, is_column: false, indices: Vec::new(), with_label_names: false }
    }

    pub(super) fn is_column(&self) -> bool {
        self.is_column
    }

    /// The table's columns that have to be read, in ascending order.
    pub(super) fn columns(&self) -> Vec<usize> {
        let mut columns: Vec<_> = self.parts.iter().map(|part| part.column).collect();
        columns.dedup();
        columns
    }

    #[cfg(feature = "sql")]
    pub(super) fn keep(&mut self, shown: &[usize]) {
        self.parts = shown.iter().map(|&at| self.parts[at].clone()).collect();
    }

    pub(super) fn descend(&mut self, path: &str) -> Result<()> {
        let wanted: Vec<_> = path.split('/').filter(|step| !step.is_empty()).collect();
        if wanted.is_empty() {
            return Ok(());
        }
        let (mut columns, mut below) = (Vec::new(), Vec::new());
        if !self.is_column {
            find(&self.parts, &wanted, &mut columns, &mut below);
        }
        let names: Vec<_> = self.parts.iter().map(|part| part.field.name()).collect();
        ensure!(columns.len() <= 1, Index, "the path {path:?} names {} columns", columns.len());
        ensure!(columns.len() + below.len() > 0, Index, "there is no column {path:?}; the view has {names:?}");
        self.is_column = !columns.is_empty();
        self.parts = if self.is_column { columns } else { below };
        Ok(())
    }

    pub(super) fn index(&mut self, items: &[IndexItem], bounds: Bounds) {
        if !items.is_empty() {
            self.indices.push((Index::new(items.iter().copied()), bounds));
        }
    }

    /// The view of a batch of the tagged [`columns`](Self::columns), in the standard form.
    pub(super) fn apply(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let columns = self.columns();
        let shown = self.parts.iter().map(|part| {
            let column = batch.column(columns.partition_point(|&column| column < part.column));
            let member = |array: ArrayRef, &place: &usize| array.as_struct().flatten().1.swap_remove(place);
            let array = part.members.iter().fold(column.clone(), member);
            self.transform(&part.field, &array).map_err(|error| error.in_column(part.field.name()))
        });
        let (fields, arrays): (Vec<_>, Vec<_>) = shown.collect::<Result<_>>()?;
        batch_of(&Arc::new(Schema::new(fields)), arrays, batch.num_rows())
    }

    fn transform(&self, field: &Field, array: &ArrayRef) -> Result<(Field, ArrayRef)> {
        if let Some(members) = members(field) {
            let changed = members
                .iter()
                .zip(array.as_struct().flatten().1)
                .map(|(member, array)| self.transform(member, &array).map_err(|error| error.in_place(member.name())));
            let (members, arrays): (Vec<_>, Vec<_>) = changed.collect::<Result<_>>()?;
            let group = StructArray::try_new_with_length(members.into(), arrays, array.nulls().cloned(), array.len())?;
            return Ok((field.clone().with_data_type(group.data_type().clone()), Arc::new(group)));
        }
        let names = if self.with_label_names { label_names(field)? } else { None };
        if self.indices.is_empty() && names.is_none() {
            let standard = field_in_form(field, Form::Standard)?;
            let array = array_in_form(array, field, standard.data_type(), Form::Standard)?;
            return Ok((standard, array));
        }
        let (mut tensors, mut kept) = (TensorArray::try_new(field, array)?, metadata::others(field));
        for (index, bounds) in &self.indices {
            if *bounds == Bounds::Strict {
                check_strictly(&tensors, index.items())?;
            }
            tensors = compute::slice(&tensors, index)?;
        }
        if let Some(names) = names {
            tensors = compute::label_name(&tensors, &names)?;
            kept.remove(LABELS);
        }
        let result = tensors.to_field(field.name());
        kept.extend(result.metadata().clone());
        Ok((result.with_metadata(kept), tensors.to_arrow()?))
    }
}

/// Collects the columns that `wanted` names, and what lies below it if it names a group.
fn find(parts: &[Part], wanted: &[&str], columns: &mut Vec<Part>, below: &mut Vec<Part>) {
    for part in parts {
        let own = steps(part.field.name());
        match (wanted.strip_prefix(&own[..]), part.children()) {
            (Some([]), None) => columns.push(part.renamed(own[own.len() - 1].into())),
            (Some([]), Some(children)) => below.extend(children),
            (Some(rest), Some(children)) => find(&children, rest, columns, below),
            (Some(_), None) => {}
            (None, _) => below.extend(own.strip_prefix(wanted).map(|rest| part.renamed(rest.join("/")))),
        }
    }
}

fn check_strictly(tensors: &TensorArray, items: &[IndexItem]) -> Result<()> {
    for (place, &item) in items.iter().enumerate() {
        let before = &items[..place];
        // Only the lists that the earlier indices pick have to be long enough.
        if place > 0 && place < tensors.tensor_type().levels() {
            let axis = before.iter().filter(|item| matches!(item, IndexItem::Slice(_))).count();
            Bounds::Strict.check_axis(&compute::slice(tensors, &Index::new(before.iter().copied()))?, axis, item)?;
        } else {
            Bounds::Strict.check_axis(tensors, place, item)?;
        }
    }
    Ok(())
}
