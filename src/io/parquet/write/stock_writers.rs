//! The `parquet` crate's column writers for each row group, without the dictionaries that have proved useless.

use std::io::{Write, sink};

use arrow::datatypes::SchemaRef;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory};
use parquet::basic::Type;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;

use crate::Result;

pub(super) struct StockWriters {
    with_dictionary: ArrowRowGroupWriterFactory,
    plain: ArrowRowGroupWriterFactory,
    /// For each leaf.
    is_plain: Vec<bool>,
}

impl StockWriters {
    pub(super) fn new(file: &SerializedFileWriter<impl Write + Send>, schema: SchemaRef) -> Result<Self> {
        // A factory can take its settings only from a file.
        let settings = WriterProperties::clone(file.properties()).into_builder().set_dictionary_enabled(false).build();
        let stand_in = SerializedFileWriter::new(sink(), file.schema_descr().root_schema_ptr(), settings.into())?;
        Ok(Self {
            with_dictionary: ArrowRowGroupWriterFactory::new(file, schema.clone()),
            plain: ArrowRowGroupWriterFactory::new(&stand_in, schema),
            is_plain: vec![false; file.schema_descr().num_columns()],
        })
    }

    /// One for each leaf.
    pub(super) fn for_group(&self, group: usize) -> Result<Vec<ArrowColumnWriter>> {
        let both = self
            .with_dictionary
            .create_column_writers(group)?
            .into_iter()
            .zip(self.plain.create_column_writers(group)?);
        Ok(both
            .zip(&self.is_plain)
            .map(|((indexed, plain), &is_plain)| if is_plain { plain } else { indexed })
            .collect())
    }

    /// Numbers that seldom repeat, such as ids, grow in a dictionary, and hashing them costs more than the tensors do.
    pub(super) fn learn(&mut self, leaf: usize, chunk: &ColumnChunkMetaData) {
        let width = match chunk.column_type() {
            Type::INT32 | Type::FLOAT => 4,
            Type::INT64 | Type::DOUBLE => 8,
            _ => return,
        };
        self.is_plain[leaf] |= chunk.uncompressed_size() > width * chunk.num_values();
    }
}
