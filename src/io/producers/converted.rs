//! A source with some of its columns converted, at any depth.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, FixedSizeListArray, RecordBatch, StructArray};
use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef};

use crate::array::interop::decode::split_list;
use crate::array::interop::encode::list;
use crate::io::batches::conform::{batch_of, convert_each, convert_taken};
use crate::io::batches::source::{Batches, Footer, Source};
use crate::types::field::Form;
use crate::types::metadata::{EXTENSION_METADATA, EXTENSION_NAME, RAGGED};
use crate::{Result, TensorArray, TensorType};

type Conversion = Arc<dyn Fn(&ArrayRef) -> Result<ArrayRef> + Send + Sync>;

/// The field that a stored one becomes, and how its arrays get there.
#[derive(Clone)]
pub(super) struct Column {
    pub field: Field,
    conversion: Option<Conversion>,
}

impl Column {
    pub(super) fn unchanged(in_file: &Field) -> Self {
        Self { field: in_file.clone(), conversion: None }
    }

    pub(super) fn new(field: Field, convert: impl Fn(&ArrayRef) -> Result<ArrayRef> + Send + Sync + 'static) -> Self {
        Self { field, conversion: Some(Arc::new(convert)) }
    }

    /// A column of the tensors that `decode` finds, which have type `ty`.
    pub(super) fn of_tensors(
        in_file: &Field,
        ty: TensorType,
        decode: impl Fn(&ArrayRef, &TensorType) -> Result<TensorArray> + Send + Sync + 'static,
    ) -> Self {
        let mut field = ty.field_in(Some(Form::Standard), in_file.name());
        let others = in_file
            .metadata()
            .iter()
            .filter(|(key, _)| ![EXTENSION_NAME, EXTENSION_METADATA, RAGGED].contains(&key.as_str()));
        field.metadata_mut().extend(others.map(|(key, value)| (key.clone(), value.clone())));
        Self { field, conversion: Some(Arc::new(move |array| decode(array, &ty)?.encode(Some(Form::Standard)))) }
    }

    pub(super) fn of_members(in_file: &Field, members: Vec<Self>) -> Self {
        let fields: Fields = members.iter().map(|member| member.field.clone()).collect();
        let data_type = DataType::Struct(fields.clone());
        Self::around(in_file, data_type, members.iter().any(|member| member.conversion.is_some()), move |array| {
            // Flattening hides whatever lies beneath a null struct from the checks.
            let arrays = array.as_struct().flatten().1;
            let arrays = members.iter().zip(&arrays);
            let arrays =
                arrays.map(|(member, array)| member.convert(array).map_err(|e| e.in_place(member.field.name())));
            let arrays = arrays.collect::<Result<_>>()?;
            Ok(Arc::new(StructArray::try_new_with_length(fields.clone(), arrays, array.nulls().cloned(), array.len())?))
        })
    }

    /// `in_file` is a `List`, a `LargeList` or a `FixedSizeList`.
    pub(super) fn of_items(in_file: &Field, item: Self) -> Self {
        let child = Arc::new(item.field.clone());
        let data_type = match in_file.data_type() {
            DataType::FixedSizeList(_, size) => DataType::FixedSizeList(child.clone(), *size),
            DataType::LargeList(_) => DataType::LargeList(child.clone()),
            _ => DataType::List(child.clone()),
        };
        Self::around(in_file, data_type.clone(), item.conversion.is_some(), move |array| {
            let (nulls, fixed) = (array.nulls().cloned(), array.as_fixed_size_list_opt());
            let (offsets, items) = split_list(array, nulls.as_ref().filter(|_| fixed.is_none()))?;
            let items = item.convert(&items).map_err(|error| error.map_row(|item| offsets.row_of(item)))?;
            let Some(size) = fixed.map(FixedSizeListArray::value_length) else {
                return list(&data_type, &offsets, items, nulls);
            };
            Ok(Arc::new(FixedSizeListArray::try_new_with_length(child.clone(), size, items, nulls, array.len())?))
        })
    }

    fn around(
        in_file: &Field,
        data_type: DataType,
        converts_inside: bool,
        rebuild: impl Fn(&ArrayRef) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        let differs = converts_inside || data_type != *in_file.data_type();
        Self { field: in_file.clone().with_data_type(data_type), conversion: differs.then(|| Arc::new(rebuild) as _) }
    }

    fn convert(&self, array: &ArrayRef) -> Result<ArrayRef> {
        self.conversion.as_ref().map_or_else(|| Ok(array.clone()), |convert| convert(array))
    }
}

impl fmt::Debug for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.field.fmt(f)
    }
}

/// `source` with `columns` in place of its own, one for one.
pub(super) fn convert_source(source: Arc<dyn Source>, columns: Vec<Column>) -> Arc<dyn Source> {
    let in_file = source.schema();
    let fields: Fields = columns.iter().map(|column| column.field.clone()).collect();
    if fields == *in_file.fields() && columns.iter().all(|column| column.conversion.is_none()) {
        return source;
    }
    let schema = Arc::new(Schema::new_with_metadata(fields, in_file.metadata().clone()));
    Arc::new(Converted { source, schema, columns })
}

#[derive(Debug)]
struct Converted {
    source: Arc<dyn Source>,
    schema: SchemaRef,
    columns: Vec<Column>,
}

impl Converted {
    fn converter(&self, columns: &[usize]) -> Result<impl Fn(&RecordBatch) -> Result<RecordBatch> + Send + use<>> {
        let schema = Arc::new(self.schema.project(columns)?);
        let columns: Vec<_> = columns.iter().map(|&column| self.columns[column].clone()).collect();
        Ok(move |batch: &RecordBatch| {
            let arrays = columns.iter().zip(batch.columns());
            let arrays =
                arrays.map(|(column, array)| column.convert(array).map_err(|e| e.in_column(column.field.name())));
            batch_of(&schema, arrays.collect::<Result<_>>()?, batch.num_rows())
        })
    }
}

impl Source for Converted {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Option<usize> {
        self.source.rows()
    }

    fn row_bytes(&self, columns: &[usize]) -> usize {
        self.source.row_bytes(columns)
    }

    fn find_pages(&self, bytes: usize) -> Result<()> {
        self.source.find_pages(bytes)
    }

    fn split(&self, columns: &[usize], bytes: usize) -> Result<Option<Vec<Range<usize>>>> {
        self.source.split(columns, bytes)
    }

    fn read(&self, columns: &[usize], rows: Option<Range<usize>>) -> Result<Batches> {
        let first = rows.as_ref().map_or(0, |rows| rows.start);
        Ok(convert_each(self.source.read(columns, rows)?, first, self.converter(columns)?))
    }

    fn take(&self, columns: &[usize], rows: &[usize]) -> Result<Vec<RecordBatch>> {
        convert_taken(self.source.take(columns, rows)?, rows, self.converter(columns)?)
    }

    fn footer(&self) -> Option<Footer<'_>> {
        self.source.footer()
    }
}
