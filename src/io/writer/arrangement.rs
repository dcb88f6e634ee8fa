//! What a path and its options say about the files of an output.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use serde::{Deserialize, Serialize};

use super::dialect::{Dialect, for_huggingface};
use super::partitioner::Partitioner;
use crate::Result;
use crate::io::batches::conform::fields_in_form;
use crate::io::batches::source::Sink;
use crate::io::codec::Codec;
use crate::io::guard::naming;
use crate::io::storage::compression::Compressor;
use crate::io::storage::listing::names_folder;
use crate::io::storage::output_file::OutputFile;
use crate::io::storage::staging::{Kind, Mode, Parts, Staging};
use crate::io::{Format, WriteOptions, parquet, parse_size, producers};
use crate::options::Options;
use crate::types::field::Form;

const DEFAULT_PART_BYTES: usize = 512 << 20;

/// What S3 allows a part of an upload.
const UPLOAD_PART_BYTES: std::ops::RangeInclusive<usize> = 5 << 20..=5 << 30;

/// The options that hold for every format.
const COMMON: [&str; 6] =
    ["part_size", "format", "mode", "partition_by", "keep_partition_by_columns", "upload_part_size"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Arrangement {
    format: Format,
    codec: Option<Codec>,
    /// Present if the output is a folder of parts.
    pub part_bytes: Option<usize>,
    pub partition_by: Vec<String>,
    keeps_keys: bool,
    kind: Kind,
    options: WriteOptions,
}

impl Arrangement {
    /// Unless `as_folder` is set, the path and the options decide between a file and a folder.
    pub(crate) fn new(path: &Path, options: &WriteOptions, as_folder: bool) -> Result<Self> {
        ensure!(!path.as_os_str().is_empty(), Value, "the output path is empty");
        let mut unread = options.unread()?;
        naming(path, || {
            let mut size = |name| unread.text(name).map(|size| parse_size(&size)).transpose();
            let (part_bytes, upload_part_bytes) = (size("part_size")?, size("upload_part_size")?);
            let is_allowed = upload_part_bytes.is_none_or(|bytes| UPLOAD_PART_BYTES.contains(&bytes));
            ensure!(is_allowed, Value, "expected an upload_part_size from 5MB to 5GB");
            let partition_by = unread.text("partition_by").map(|list| names_in(&list)).unwrap_or_default();
            let is_partitioned = !partition_by.is_empty();
            let is_folder = as_folder || is_partitioned || part_bytes.is_some() || names_folder(path, &options.stores)?;
            let format = match unread.value("format")? {
                Some(format) => format,
                None if is_folder => Format::from_path(path).unwrap_or(Format::Parquet),
                None => Format::require(path)?,
            };
            let codec = if format.is_text() { Codec::for_output(path, &mut unread)? } else { None };
            let mode = unread.value("mode")?;
            ensure!(
                is_folder || mode != Some(Mode::Append),
                Value,
                "only a folder takes more parts; end the path in /"
            );
            let extension = options.extension.clone().unwrap_or_else(|| format.extension(codec));
            let parts = is_folder.then_some(Parts { extension, mode, is_partitioned });
            Ok(Self {
                format,
                codec,
                part_bytes: part_bytes.or(is_folder.then_some(DEFAULT_PART_BYTES)),
                partition_by,
                keeps_keys: unread.flag("keep_partition_by_columns")?,
                kind: Kind { parts, together_in: options.together_in.clone(), is_shared: false, upload_part_bytes },
                options: options.clone(),
            })
        })
    }

    #[cfg(feature = "cluster")]
    pub(crate) fn is_folder(&self) -> bool {
        self.part_bytes.is_some()
    }

    pub(super) fn appends(&self) -> bool {
        self.kind.parts.as_ref().is_some_and(|parts| parts.mode == Some(Mode::Append))
    }

    pub(super) fn stage(&self, path: &Path, is_shared: bool) -> Result<Staging> {
        naming(path, || Staging::new(path, Kind { is_shared, ..self.kind.clone() }, &self.options.stores))
    }

    pub(super) fn partitioner(&self, in_file: &Schema) -> Result<Option<Partitioner>> {
        let names = &self.partition_by;
        (!names.is_empty()).then(|| Partitioner::new(in_file, names, self.keeps_keys)).transpose()
    }

    /// Refuses options and columns that the format does not take, without touching the output.
    pub(crate) fn check(&self, given: &Schema) -> Result<()> {
        let in_file = self.stored_schema(given)?;
        let in_files = self.partitioner(&in_file)?.map_or(in_file, |partitioner| partitioner.schema);
        self.sink(OutputFile::Local(tempfile::tempfile()?), in_files).map(drop)
    }

    pub(crate) fn sink(&self, file: OutputFile, in_file: SchemaRef) -> Result<Box<dyn Sink>> {
        let mut options = self.options.unread()?;
        let _settled = COMMON.map(|name| options.text(name));
        let level = if self.format.is_text() { text_level(&mut options)? } else { None };
        let is_columnar = matches!(self.format, Format::Parquet | Format::Arrow | Format::ArrowStream);
        let dialect = if is_columnar { options.value("dialect")? } else { None };
        let create = |file| match dialect.unwrap_or_default() {
            Dialect::Standard => self.format.create(file, in_file, &mut options),
            Dialect::HuggingFace => for_huggingface(&in_file, |schema| self.format.create(file, schema, &mut options)),
        };
        let sink = match self.codec {
            Some(codec) => Compressor::around(file, codec, level, create)?,
            None => create(file)?,
        };
        options.finish().map(|()| sink)
    }

    pub(crate) fn stored_schema(&self, given: &Schema) -> Result<SchemaRef> {
        let mut names = HashSet::new();
        if let Some(repeated) = given.fields().iter().find(|field| !names.insert(field.name())) {
            bail!(Value, "two columns are named {:?}; rename one", repeated.name());
        }
        if matches!(self.format, Format::Parquet | Format::Arrow | Format::ArrowStream) {
            given.fields().iter().try_for_each(|field| parquet::refuse_unwritable(field))?;
        }
        let mut metadata = producers::without_foreign_keys(given.metadata());
        metadata.extend(self.options.metadata.clone());
        Ok(Arc::new(Schema::new_with_metadata(fields_in_form(given.fields(), Form::Standard)?, metadata)))
    }
}

fn text_level(options: &mut Options) -> Result<Option<u32>> {
    let _settled = options.text("compression");
    options.value("compression_level")
}

/// One name, several as `[a, b]`, or a JSON list for names that hold commas or brackets.
fn names_in(list: &str) -> Vec<String> {
    let plain = || list.trim_matches(['[', ']']).split(',').map(|name| name.trim().into()).collect();
    serde_json::from_str(list).unwrap_or_else(|_| plain())
}
