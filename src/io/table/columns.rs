//! The columns of a table, found by matching those of its files by name.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{Field, Fields};

use crate::Result;
use crate::io::batches::conform::{fields_in_form, merge_field};
use crate::io::batches::rearranged::{Origin, rearranged};
use crate::io::producers::Declared;
use crate::io::table_file::TableFile;
use crate::types::field::Form;
use crate::types::metadata::others;

words! {
    /// What a column holds in a file that lacks it.
    pub(super) enum Missing {
        Error = "error",
        Null = "null",
    }
}

pub(crate) struct Columns {
    pub fields: Fields,
    /// For each column, why it cannot be read.
    pub gaps: Vec<Option<String>>,
}

/// A name, and how many columns before it in its file have the same.
type Key = (String, usize);

fn keys_of(fields: &Fields) -> impl Iterator<Item = Key> {
    let mut seen: HashMap<&str, usize> = HashMap::new();
    fields
        .iter()
        .map(move |field| (field.name().clone(), *seen.entry(field.name()).and_modify(|n| *n += 1).or_default()))
}

/// A column, and what first had it.
struct Column {
    field: Field,
    origin: Arc<str>,
    gap: Option<String>,
    is_stored: bool,
}

impl Columns {
    /// Gives every file the columns of all, in the order in which they first appear, or just those that are declared.
    pub(super) fn align(files: &mut [TableFile], declared: Option<&Declared>, missing: Missing) -> Result<Self> {
        let (mut columns, mut places) = (Vec::<Column>::new(), HashMap::<Key, usize>::new());
        if let Some(declared) = declared {
            let (fields, origin) = (declared.fields()?, Arc::<str>::from("the table's declaration"));
            places.extend(keys_of(&fields).zip(0..));
            columns.extend(fields.iter().map(|field| Column {
                field: Field::clone(field),
                origin: origin.clone(),
                gap: None,
                is_stored: false,
            }));
            for file in files.iter_mut() {
                file.source = file.attempt(|| declared.impose(file.source.clone(), &fields))?;
            }
        }
        let mut stored_at = Vec::with_capacity(files.len());
        for file in files.iter() {
            stored_at.push(file.attempt(|| add_file(file, &mut columns, &mut places, declared.is_some()))?);
        }
        for (file, stored_at) in files.iter().zip(&stored_at) {
            let has_rows = file.source.rows() != Some(0);
            for (_, column) in columns.iter_mut().enumerate().filter(|found| !stored_at.contains_key(&found.0)) {
                let (path, name, origin) = (file.input_file.path().display(), column.field.name(), &column.origin);
                let gap = || format!("{path}: there is no column {name:?}, which {origin} has");
                column.gap = column.gap.take().or_else(|| has_rows.then(gap));
                column.field.set_nullable(true);
            }
        }
        let fields: Fields = columns.iter().map(|column| column.field.clone()).collect();
        if let Some(declared) = declared {
            declared.check_unchanged(&fields)?;
        }
        for (file, stored_at) in files.iter_mut().zip(&stored_at) {
            let origin = |place| {
                stored_at.get(&place).map_or_else(|| Origin::Null(fields[place].clone()), |&at| Origin::InFile(at))
            };
            file.source = rearranged(file.source.clone(), (0..fields.len()).map(origin).collect());
        }
        let gap = |column: Column| {
            Some(column.gap.filter(|_| missing == Missing::Error)? + "; the option missing=null fills it")
        };
        Ok(Self { fields, gaps: columns.into_iter().map(gap).collect() })
    }
}

/// Merges a file's columns into the table's, and gives the position in the file of each that it has.
fn add_file(
    file: &TableFile,
    columns: &mut Vec<Column>,
    places: &mut HashMap<Key, usize>,
    is_closed: bool,
) -> Result<HashMap<usize, usize>> {
    let (fields, before) = (fields_in_form(file.source.schema().fields(), Form::Standard)?, columns.len());
    let origin: Arc<str> = file.input_file.path().display().to_string().into();
    let mut stored_at = HashMap::with_capacity(fields.len());
    for (position, (key, field)) in keys_of(&fields).zip(&fields).enumerate() {
        match places.get(&key) {
            Some(&place) => {
                let (column, mut gap) = (&mut columns[place], None);
                // A declaration gives types, and leaves the rest, such as label names, to the files.
                if !std::mem::replace(&mut column.is_stored, true) {
                    column.field.metadata_mut().extend(others(field));
                }
                column.field = merge_field(&column.field, field, &column.origin, &mut gap)
                    .map_err(|e| e.in_column(field.name()))?;
                column.gap = column.gap.take().or(gap.map(|gap| format!("{origin}: column {:?}: {gap}", field.name())));
                stored_at.insert(place, position);
            }
            None if is_closed => {}
            None => {
                stored_at.insert(columns.len(), position);
                places.insert(key, columns.len());
                columns.push(Column { field: Field::clone(field), origin: origin.clone(), gap: None, is_stored: true });
            }
        }
    }
    // Files that share no column are different tables, such as images and their labels.
    if before > 0 && !fields.is_empty() && stored_at.keys().all(|&place| place >= before) {
        let wanted: Vec<_> = columns[..before].iter().map(|column| column.field.name()).collect();
        let given: Vec<_> = file.source.schema().fields().iter().map(|field| field.name().clone()).collect();
        bail!(Type, "expected the columns {wanted:?} as in {}, but found {given:?}", columns[0].origin);
    }
    Ok(stored_at)
}
