//! Opens files for the commands that look at them, and finds their columns, inside structs too.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use crate::TensorType;
use crate::io::{self, ReadOptions, Table};
use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{DataType, Field, FieldRef, Fields};
use clap::Args;

use super::engine::Resources;
use super::failure::{Failure, Result, catching};
use super::progress;

#[derive(Args)]
pub struct Reading {
    /// Read only this member of an .npz or .safetensors file
    #[arg(long, value_name = "NAME")]
    member: Option<String>,
    /// What a file does not say itself, such as 'format=svmlight, width=8, base=0'
    #[arg(long, value_name = "TEXT")]
    read_options: Option<ReadOptions>,
}

impl Reading {
    /// The same flags, with `options` in place of `--read-options` if there are any.
    pub fn with_options(&self, options: Option<ReadOptions>) -> Self {
        Self { member: self.member.clone(), read_options: options.or_else(|| self.read_options.clone()) }
    }

    pub fn options(&self) -> ReadOptions {
        self.member
            .iter()
            .fold(self.read_options.clone().unwrap_or_default(), |options, name| options.with_member(name))
    }

    /// The files as one table, or a table for each member of a file whose members differ in length.
    pub fn open(&self, paths: &[PathBuf]) -> Result<Input> {
        let options = self.options();
        let tables = Table::open(paths, &options).map(|table| vec![table]).or_else(|refusal| {
            let members = match paths {
                [path] if self.member.is_none() => io::list_members(path, &options).unwrap_or_default(),
                _ => Vec::new(),
            };
            let tables = members.iter().map(|name| Table::open(paths, &options.clone().with_member(name)));
            if members.is_empty() { Err(refusal) } else { tables.collect() }
        })?;
        let mut columns = Vec::new();
        for (number, table) in tables.iter().enumerate() {
            add_columns(table.schema().fields(), number, None, &mut columns);
        }
        Ok(Input { path: paths[0].clone(), tables, columns })
    }
}

pub struct Input {
    pub path: PathBuf,
    pub tables: Vec<Table>,
    /// Each struct comes before its members.
    columns: Vec<Column>,
}

/// A column, or a member of a struct under a name such as `sample.image`.
#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub field: FieldRef,
    /// Which of the input's tables holds it.
    pub table: usize,
    /// Its position in the table, and then in each struct on the way.
    route: Vec<usize>,
}

fn add_columns(fields: &Fields, table: usize, parent: Option<&Column>, columns: &mut Vec<Column>) {
    for (position, field) in fields.iter().enumerate() {
        let name = parent.map_or_else(|| field.name().clone(), |parent| format!("{}.{}", parent.name, field.name()));
        let route = parent.iter().flat_map(|parent| &parent.route).copied().chain([position]).collect();
        let column = Column { name, field: field.clone(), table, route };
        columns.push(column.clone());
        if let Some(members) = struct_members(field) {
            add_columns(members, table, Some(&column), columns);
        }
    }
}

impl Input {
    pub fn top_columns(&self) -> Vec<&Column> {
        self.columns.iter().filter(|column| column.route.len() == 1).collect()
    }

    /// The columns with each struct replaced by its members.
    pub fn leaves(&self) -> Vec<&Column> {
        self.columns.iter().filter(|column| struct_members(&column.field).is_none()).collect()
    }

    pub fn column(&self, name: &str) -> Result<&Column> {
        let named = self.columns.iter().filter(|column| column.name == name).min_by_key(|column| column.route.len());
        named.ok_or_else(|| no_such_column(&self.path, name, self.leaves().iter().map(|leaf| leaf.name.as_str())))
    }

    /// Streams `columns`, which are of one table, as an array each per batch, and shows the progress.
    pub fn read(&self, columns: &[&Column], resources: Resources) -> Result<Stream> {
        let table = &self.tables[columns.first().map_or(0, |column| column.table)];
        let mut outermost: Vec<usize> = columns.iter().map(|column| column.route[0]).collect();
        outermost.sort_unstable();
        outermost.dedup();
        let batches = table.read_columns(&outermost)?;
        let routes: Vec<Vec<usize>> = columns.iter().map(|column| column.route.clone()).collect();
        let (rows_read, expected) = (Arc::new(AtomicUsize::new(0)), table.rows());
        let counter = rows_read.clone();
        progress::show(move || (rows_read.load(Ordering::Relaxed), expected));
        let arrays = batches.map(move |batch| {
            let batch: RecordBatch = batch?;
            counter.fetch_add(batch.num_rows(), Ordering::Relaxed);
            let follow = |route: &Vec<usize>| {
                let outer = batch.column(outermost.partition_point(|&position| position < route[0])).clone();
                // Flattening makes a member null wherever its struct is.
                route[1..].iter().fold(outer, |array, &member| array.as_struct().flatten().1.swap_remove(member))
            };
            Ok(routes.iter().map(follow).collect())
        });
        if resources.threads() > 1 { read_ahead(Box::new(arrays)) } else { Ok(Box::new(arrays)) }
    }
}

pub type Stream = Box<dyn Iterator<Item = Result<Vec<ArrayRef>>> + Send>;

fn read_ahead(mut stream: Stream) -> Result<Stream> {
    let (sender, receiver) = mpsc::sync_channel(1);
    thread::Builder::new().spawn(move || {
        // A panic must not pass for the end of the file.
        if let Err(failure) = catching(|| Ok(stream.all(|arrays| sender.send(arrays).is_ok()))) {
            let _ = sender.send(Err(failure));
        }
    })?;
    Ok(Box::new(receiver.into_iter()))
}

pub fn no_such_column<'a>(path: &Path, name: &str, known: impl IntoIterator<Item = &'a str>) -> Failure {
    let known: Vec<&str> = known.into_iter().collect();
    Failure::in_file(path, format_args!("there is no column {name:?}; the columns are {known:?}"))
}

/// The type of a column that holds tensors or lists of plain values, as opposed to plain values themselves.
pub fn tensor_type(field: &Field) -> Option<TensorType> {
    TensorType::from_field(field).ok().filter(|_| field.data_type().is_nested())
}

/// The members of a struct that is not itself the storage of a tensor.
pub fn struct_members(field: &Field) -> Option<&Fields> {
    match field.data_type() {
        DataType::Struct(members) if tensor_type(field).is_none() => Some(members),
        _ => None,
    }
}

pub fn list_item(field: &Field) -> Option<&Field> {
    match field.data_type() {
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::FixedSizeList(item, _)
        | DataType::Map(item, _) => Some(item),
        _ => None,
    }
}

/// The items in a row of an array whose field has a [`list_item`].
pub fn list_row(array: &ArrayRef, row: usize) -> Option<ArrayRef> {
    match array.data_type() {
        DataType::List(_) => Some(array.as_list::<i32>().value(row)),
        DataType::LargeList(_) => Some(array.as_list::<i64>().value(row)),
        DataType::FixedSizeList(..) => Some(array.as_fixed_size_list().value(row)),
        DataType::Map(..) => Some(Arc::new(array.as_map().value(row))),
        _ => None,
    }
}
