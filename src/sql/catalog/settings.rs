//! The OPTIONS of a statement, and DataFusion's settings for a format, as our options.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;

use datafusion::common::config::{ConfigField, ConfigOptions, ParquetOptions, Visit};
use datafusion::datasource::file_format::csv::CsvFormatFactory;
use datafusion::datasource::file_format::file_type_to_format;
use datafusion::datasource::file_format::json::JsonFormatFactory;
use datafusion::datasource::file_format::parquet::ParquetFormatFactory;
use datafusion::error::Result;
use datafusion::logical_expr::dml::CopyTo;

use crate::io::{Format, ReadOptions, WriteOptions};

/// These tune DataFusion's own code, and change no value and no file.
const WITHOUT_EFFECT: [&str; 18] = [
    "allow_single_file_parallelism",
    "bloom_filter_on_read",
    "enable_page_index",
    "force_filter_selections",
    "max_in_list_size",
    "max_predicate_cache_size",
    "maximum_buffered_record_batches_per_stream",
    "maximum_parallel_row_group_writers",
    "metadata_size_hint",
    "newline_delimited",
    "newlines_in_values",
    "pruning",
    "pushdown_filters",
    "reorder_filters",
    "schema_force_view_types",
    "schema_infer_max_rec",
    "single_file_output",
    "skip_metadata",
];

/// An external table has one list of options. These tell how to read it, and hold for what INSERT writes as it is.
const READING_ONLY: [&str; 7] =
    ["allow_unfinished", "coerce_int96", "column", "empty_rows", "missing", "shape", "truncated_rows"];

/// These are for INSERT alone.
const WRITING_ONLY: [&str; 26] = [
    "bloom_filter_fpp",
    "bloom_filter_ndv",
    "bloom_filter_on_write",
    "checksums",
    "column_index_truncate_length",
    "compression",
    "compression_level",
    "created_by",
    "data_page_row_count_limit",
    "data_pagesize_limit",
    "datetime_format",
    "dictionary_enabled",
    "dictionary_page_size_limit",
    "double_quote",
    "encoding",
    "keep_partition_by_columns",
    "max_row_group_bytes",
    "max_row_group_size",
    "part_size",
    "row_group_size",
    "statistics_enabled",
    "statistics_truncate_length",
    "time_format",
    "upload_part_size",
    "write_batch_size",
    "writer_version",
];

#[derive(Default)]
pub(crate) struct Settings(BTreeMap<String, String>);

impl Visit for Settings {
    fn some<V: Display>(&mut self, key: &str, value: V, _: &'static str) {
        let (name, mut value) = (key.trim_start_matches("format.").trim_start_matches("execution."), value.to_string());
        // DataFusion also takes a character by its number.
        if let ("delimiter" | "quote" | "escape" | "comment", Ok(code)) = (name, value.parse::<u8>()) {
            value = char::from(code).into();
        }
        self.0.insert(name.into(), value);
    }

    fn none(&mut self, _: &str, _: &'static str) {}
}

impl Settings {
    pub(crate) fn given(options: &HashMap<String, String>) -> Self {
        let mut settings = Self::default();
        options.iter().for_each(|(name, value)| settings.some(name, value, ""));
        settings
    }

    /// Those that differ from DataFusion's defaults.
    pub(crate) fn changed<T: ConfigField + Default>(options: &T) -> Self {
        let [mut given, usual] = [options, &T::default()].map(|options| {
            let mut settings = Self::default();
            options.visit(&mut settings, "format", "");
            settings
        });
        given.0.retain(|name, value| usual.0.get(name) != Some(value));
        given
    }

    /// The statement's own come first, then those that a DataFrame's writer was given, and then the session's.
    pub(crate) fn of_copy(copy: &CopyTo, format: Option<Format>, config: &ConfigOptions) -> Result<Self> {
        let (mut settings, factory) = (Self::given(&copy.options), file_type_to_format(&copy.file_type)?);
        let mut defaults = Vec::new();
        defaults
            .extend(factory.downcast_ref::<CsvFormatFactory>().and_then(|csv| csv.options.as_ref()).map(Self::changed));
        defaults.extend(
            factory.downcast_ref::<JsonFormatFactory>().and_then(|json| json.options.as_ref()).map(Self::changed),
        );
        if let Some(options) =
            factory.downcast_ref::<ParquetFormatFactory>().and_then(|parquet| parquet.options.as_ref())
        {
            let pairs = options.key_value_metadata.iter();
            defaults.push(Self(
                pairs.map(|(key, value)| (format!("metadata::{key}"), value.clone().unwrap_or_default())).collect(),
            ));
            defaults.push(Self::changed(options));
        }
        if format == Some(Format::Parquet) {
            let mut session = Self::changed::<ParquetOptions>(&config.execution.parquet);
            session.0.retain(|name, _| WRITING_ONLY.contains(&name.as_str()));
            defaults.push(session);
        }
        if format == Some(Format::Csv) && !config.catalog.has_header {
            settings.suggest("has_header", "false");
        }
        if config.execution.keep_partition_by_columns {
            settings.suggest("keep_partition_by_columns", "true");
        }
        defaults.iter().flat_map(|defaults| &defaults.0).for_each(|(name, value)| settings.suggest(name, value));
        Ok(settings)
    }

    /// Sets an option unless it has been given.
    pub(crate) fn suggest(&mut self, name: &str, value: &str) {
        self.0.entry(name.into()).or_insert_with(|| value.into());
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    fn effective(&self) -> impl Iterator<Item = (&str, &String)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value)).filter(|(name, _)| !WITHOUT_EFFECT.contains(name))
    }

    /// The format refuses by name whatever it does not take.
    pub(crate) fn for_writing(&self, options: WriteOptions) -> WriteOptions {
        self.effective().fold(options, |mut options, (name, value)| match name.strip_prefix("metadata::") {
            Some(key) => {
                options.metadata.insert(key.into(), value.clone());
                options
            }
            None => options.with(name, value),
        })
    }

    pub(crate) fn for_inserting(&self, format: Format, options: WriteOptions) -> WriteOptions {
        let kept = self.0.iter().filter(|(name, _)| !READING_ONLY.contains(&name.as_str()));
        Self(kept.map(|(name, value)| (name.clone(), value.clone())).collect())
            .for_writing(options.with("format", format))
    }

    pub(crate) fn for_reading(&self, format: Format, options: ReadOptions) -> ReadOptions {
        let read = self.effective().filter(|(name, _)| !WRITING_ONLY.contains(name) && !name.contains("::"));
        read.fold(options.with("format", format), |options, (name, value)| options.with(name, value))
    }
}

/// The keys of PARTITIONED BY, on which DataFusion leaves the quotes.
pub(crate) fn unquoted(keys: &[String]) -> Vec<String> {
    let inside =
        |key: &str, quote: &str| Some(key.strip_prefix(quote)?.strip_suffix(quote)?.replace(&quote.repeat(2), quote));
    keys.iter().map(|key| ["\"", "`", "'"].iter().find_map(|quote| inside(key, quote)).unwrap_or(key.clone())).collect()
}
