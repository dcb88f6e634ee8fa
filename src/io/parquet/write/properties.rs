//! The options for writing Parquet. Most have the names that DataFusion gives them.

use parquet::basic::{BrotliLevel, Compression, Encoding, GzipLevel, Type, ZstdLevel};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{BloomFilterPosition, WriterProperties, WriterPropertiesBuilder as Builder};
use parquet::schema::types::{ColumnPath, SchemaDescriptor};

use crate::Result;
use crate::io::parse_size;
use crate::options::Options;

const ROW_GROUP_BYTES: usize = 16 << 20;
const ROW_GROUP_ROWS: usize = 1 << 20;

/// Those that may be given for one column, as in `compression::label`.
const FOR_COLUMNS: [&str; 7] = [
    "compression",
    "dictionary_enabled",
    "encoding",
    "statistics_enabled",
    "bloom_filter_enabled",
    "bloom_filter_fpp",
    "bloom_filter_ndv",
];

/// Our own encoder has no such settings, so any of these leaves all columns to the `parquet` crate.
const FOR_PAGES: [&str; 5] = [
    "writer_version",
    "data_pagesize_limit",
    "data_page_row_count_limit",
    "dictionary_page_size_limit",
    "write_batch_size",
];

pub(super) struct Settings {
    /// For the columns of the `parquet` crate.
    pub properties: WriterProperties,
    /// For our own encoder, unless it cannot do what is asked.
    pub fast_codec: Option<Compression>,
    pub has_checksums: bool,
    pub row_group_bytes: usize,
    pub row_group_rows: usize,
}

impl Settings {
    pub(super) fn read(options: &mut Options, in_file: &SchemaDescriptor, metadata: Vec<KeyValue>) -> Result<Self> {
        let codec = options.text("compression").as_deref().map(parse_codec).transpose()?;
        let sizes = ["row_group_size", "max_row_group_bytes"].map(|name| options.text(name));
        let row_group_bytes = sizes.iter().flatten().next().map_or(Ok(ROW_GROUP_BYTES), |size| parse_size(size))?;
        let row_group_rows =
            options.text("max_row_group_size").map_or(Ok(ROW_GROUP_ROWS), |text| count("max_row_group_size", &text))?;
        let (mut is_fast, has_checksums) =
            (crate::io::parquet::leaf::wants_fast_path(options)?, options.flag("checksums")?);
        let mut builder = WriterProperties::builder()
            .set_compression(codec.unwrap_or(Compression::SNAPPY))
            .set_key_value_metadata(Some(metadata))
            // Between row groups they would shift the places that our encoder has worked out.
            .set_bloom_filter_position(BloomFilterPosition::End);
        let whole_file = ["created_by", "column_index_truncate_length", "statistics_truncate_length"];
        for name in whole_file.into_iter().chain(FOR_PAGES) {
            let Some(text) = options.text(name) else { continue };
            is_fast &= !FOR_PAGES.contains(&name);
            builder = for_file(builder, name, &text)?;
        }
        let has_filters = options.flag("bloom_filter_on_write")?;
        for name in FOR_COLUMNS {
            let for_all = match name {
                "compression" => None,
                "bloom_filter_enabled" => has_filters.then(|| "true".into()),
                _ => options.text(name).filter(|_| has_filters || !name.starts_with("bloom")),
            };
            for (column, text) in for_all
                .map(|text| (None, text))
                .into_iter()
                .chain(options.by_column(name).into_iter().map(|(column, text)| (Some(column), text)))
            {
                let is_meant = |path: &ColumnPath| {
                    column.as_ref().is_none_or(|column| {
                        [path.string(), path.parts()[0].clone()].iter().any(|name| name.eq_ignore_ascii_case(column))
                    })
                };
                let leaves: Vec<_> = in_file.columns().iter().filter(|leaf| is_meant(leaf.path())).collect();
                ensure!(
                    !leaves.is_empty(),
                    Value,
                    "the option {name} names no column: {:?}",
                    column.unwrap_or_default()
                );
                for leaf in leaves {
                    is_fast &= leaf.max_rep_level() == 0
                        || name == "statistics_enabled"
                        || name.starts_with("bloom") && column.is_none();
                    builder = for_column(
                        builder,
                        leaf.path().clone(),
                        leaf.physical_type(),
                        name,
                        &text.to_ascii_lowercase(),
                    )?;
                }
            }
        }
        let fast_codec =
            Some(codec.unwrap_or(Compression::UNCOMPRESSED)).filter(|&codec| is_fast && super::encode::supports(codec));
        Ok(Self { properties: builder.build(), fast_codec, has_checksums, row_group_bytes, row_group_rows })
    }
}

fn parsed<T: std::str::FromStr>(name: &str, text: &str) -> Result<T> {
    text.parse().map_err(|_| error!(Value, "cannot read the option {name}={text}"))
}

fn count(name: &str, text: &str) -> Result<usize> {
    parsed(name, text).map(std::num::NonZero::<usize>::get)
}

fn for_file(builder: Builder, name: &str, text: &str) -> Result<Builder> {
    Ok(match name {
        "created_by" => builder.set_created_by(text.into()),
        "writer_version" => {
            builder.set_writer_version(parsed(name, &text.replace("1.0", "PARQUET_1_0").replace("2.0", "PARQUET_2_0"))?)
        }
        "column_index_truncate_length" => builder.set_column_index_truncate_length(Some(count(name, text)?)),
        "statistics_truncate_length" => builder.set_statistics_truncate_length(Some(count(name, text)?)),
        "data_pagesize_limit" => builder.set_data_page_size_limit(count(name, text)?),
        "data_page_row_count_limit" => builder.set_data_page_row_count_limit(count(name, text)?),
        "dictionary_page_size_limit" => builder.set_dictionary_page_size_limit(count(name, text)?),
        _ => builder.set_write_batch_size(count(name, text)?),
    })
}

/// The crate panics on a value that it cannot use.
fn for_column(builder: Builder, path: ColumnPath, in_file: Type, name: &str, text: &str) -> Result<Builder> {
    Ok(match name {
        "compression" => builder.set_column_compression(path, parse_codec(text)?),
        "dictionary_enabled" => builder.set_column_dictionary_enabled(path, parsed(name, text)?),
        "statistics_enabled" => builder.set_column_statistics_enabled(path, parsed(name, text)?),
        "bloom_filter_enabled" => builder.set_column_bloom_filter_enabled(path, parsed(name, text)?),
        "bloom_filter_ndv" => builder.set_column_bloom_filter_max_ndv(path, count(name, text)? as u64),
        "bloom_filter_fpp" => {
            let share: f64 = parsed(name, text)?;
            ensure!(share > 0.0 && share < 1.0, Value, "expected bloom_filter_fpp between 0 and 1, but got {text}");
            builder.set_column_bloom_filter_fpp(path, share)
        }
        _ => {
            let encoding = parsed(name, text)?;
            let fits = match encoding {
                Encoding::PLAIN => true,
                Encoding::RLE => in_file == Type::BOOLEAN,
                Encoding::DELTA_BINARY_PACKED => matches!(in_file, Type::INT32 | Type::INT64),
                Encoding::DELTA_LENGTH_BYTE_ARRAY => in_file == Type::BYTE_ARRAY,
                Encoding::DELTA_BYTE_ARRAY => matches!(in_file, Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY),
                Encoding::BYTE_STREAM_SPLIT => !matches!(in_file, Type::BOOLEAN | Type::BYTE_ARRAY),
                _ => false,
            };
            ensure!(
                fits,
                Value,
                "the option encoding={text} does not suit the column {path}; give it as encoding::COLUMN"
            );
            builder.set_column_encoding(path, encoding)
        }
    })
}

fn parse_codec(text: &str) -> Result<Compression> {
    let codec = match text.to_ascii_lowercase().as_str() {
        "none" | "uncompressed" => Some(Compression::UNCOMPRESSED),
        "snappy" => Some(Compression::SNAPPY),
        "lz4" | "lz4_raw" => Some(Compression::LZ4_RAW),
        "zstd" => Some(Compression::ZSTD(Default::default())),
        "gzip" => Some(Compression::GZIP(Default::default())),
        "brotli" => Some(Compression::BROTLI(Default::default())),
        other => other.strip_suffix(')').and_then(|call| call.split_once('(')).and_then(|(name, level)| {
            match (name.trim(), level.trim()) {
                ("zstd", level) => ZstdLevel::try_new(level.parse().ok()?).ok().map(Compression::ZSTD),
                ("gzip", level) => GzipLevel::try_new(level.parse().ok()?).ok().map(Compression::GZIP),
                ("brotli", level) => BrotliLevel::try_new(level.parse().ok()?).ok().map(Compression::BROTLI),
                _ => None,
            }
        }),
    };
    codec.ok_or_else(|| {
        error!(
            Value,
            "unknown compression {text:?}; expected none, snappy, zstd, gzip, brotli, lz4, or a level as in zstd(3)"
        )
    })
}
