//! Reads a file's metadata, and checks it so that later code can trust its sizes and positions.

use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parquet::arrow::{ARROW_SCHEMA_META_KEY, encode_arrow_schema};
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, PageIndexPolicy, ParquetMetaData, ParquetMetaDataBuilder, ParquetMetaDataReader,
};
use parquet::file::reader::Length;

use super::input::Input;
use super::quirks;
use crate::Result;
use crate::io::parquet::faults::{damaged, require};
use crate::io::parquet::thrift::{I32, LIST, Reader, STRUCT, push_varint};
use crate::io::parquet::types::usable_hint;
use crate::io::producers::decode_arrow_schema;
use crate::limits::{MAX_HEADER_BYTES, MAX_RANK};

/// A list takes two levels of a Parquet schema, and a tensor may lie inside structs.
const MAX_SCHEMA_DEPTH: usize = 3 * MAX_RANK;

/// The `parquet` crate numbers the row groups of a footer in 16 bits with a sign.
const GROUPS_AT_ONCE: usize = 1 << 15;

/// With its page index.
const USUAL_FOOTER_BYTES: u64 = 64 << 10;

pub(super) fn read(input: &Input) -> Result<ParquetMetaData> {
    ensure!(input.len() >= 12, Format, "a Parquet file has at least 12 bytes, but this has {}", input.len());
    input.file.expect(std::iter::once(input.len().saturating_sub(USUAL_FOOTER_BYTES)..input.len()));
    let mut tail = [0; 8];
    input.fill(input.len() - 8, &mut tail)?;
    let [length @ .., b'P', b'A', b'R', b'1'] = tail else {
        ensure!(!tail.ends_with(b"PARE"), Format, "encrypted Parquet files are not supported");
        bail!(Format, "the file does not end in PAR1, so it is cut short or is not Parquet");
    };
    let length = u32::from_le_bytes(length) as usize;
    let start =
        (input.len() - 8).checked_sub(length as u64).ok_or_else(|| damaged("the footer is longer than the file"))?;
    ensure!(length <= MAX_HEADER_BYTES, Limit, "the footer has {length} bytes, and the limit is {MAX_HEADER_BYTES}");

    let footer = input.bytes(start, length)?;
    let depth = schema_depth(&footer).ok_or_else(|| damaged("the footer cannot be read"))?;
    ensure!(depth <= MAX_SCHEMA_DEPTH, Limit, "the schema nests {depth} deep, and the limit is {MAX_SCHEMA_DEPTH}");
    let metadata = decode(&footer).or_else(|error| decode(&quirks::without_disputed_field(&footer).ok_or(error)?))?;
    let rows = check_row_groups(&metadata, input.len())?;
    with_page_index(quirks::with_true_sizes(repaired(metadata, rows)?, input)?, input)
}

fn decode(footer: &[u8]) -> Result<ParquetMetaData> {
    let Some((list, groups)) = find_row_groups(footer).filter(|found| found.1.len() > GROUPS_AT_ONCE) else {
        return Ok(ParquetMetaDataReader::decode_metadata(footer)?);
    };
    let decode_some = |groups: &[Range<usize>]| {
        let mut shorter = [&footer[..list.start], &[0xf0 | STRUCT]].concat();
        push_varint(&mut shorter, groups.len());
        shorter.extend_from_slice(&footer[groups[0].start..groups[groups.len() - 1].end]);
        shorter.extend_from_slice(&footer[list.end..]);
        ParquetMetaDataReader::decode_metadata(&shorter).map(ParquetMetaData::into_builder)
    };
    let mut whole = decode_some(&groups[..GROUPS_AT_ONCE])?;
    for some in groups[GROUPS_AT_ONCE..].chunks(GROUPS_AT_ONCE) {
        whole = decode_some(some)?.take_row_groups().into_iter().fold(whole, ParquetMetaDataBuilder::add_row_group);
    }
    Ok(whole.build())
}

/// Where the list of row groups lies in a footer that could hold too many, and each of them.
fn find_row_groups(footer: &[u8]) -> Option<(Range<usize>, Vec<Range<usize>>)> {
    let (mut found, position) = (None, |reader: &Reader| footer.len() - reader.0.len());
    Reader(Some(footer).filter(|footer| footer.len() > GROUPS_AT_ONCE)?).fields(|reader, id, kind| {
        if (id, kind) != (4, LIST) {
            return reader.skip(kind);
        }
        let (start, (count, _)) = (position(reader), reader.list().filter(|list| list.0 > GROUPS_AT_ONCE)?);
        let groups = (0..count).map(|_| Some(position(reader)..reader.skip(STRUCT).map(|()| position(reader))?));
        let groups = groups.collect::<Option<_>>()?;
        found = Some((start..position(reader), groups));
        Some(())
    })?;
    found
}

/// The `parquet` crate recurses over the schema and reserves what lists claim, so the footer is walked first.
fn schema_depth(footer: &[u8]) -> Option<usize> {
    let mut deepest = 0;
    Reader(footer).fields(|reader, id, kind| {
        if id != 2 {
            return reader.skip(kind);
        }
        let (elements, _) = reader.list().filter(|list| (kind, list.1) == (LIST, STRUCT))?;
        let mut children_left: Vec<usize> = Vec::new();
        for _ in 0..elements {
            while children_left.pop_if(|left| *left == 0).is_some() {}
            if let Some(left) = children_left.last_mut() {
                *left -= 1;
            }
            reader.fields(|reader, id, kind| match id {
                5 => reader
                    .count()
                    .filter(|count| kind == I32 && *count < elements)
                    .map(|count| children_left.push(count)),
                _ => reader.skip(kind),
            })?;
            deepest = children_left.len().max(deepest);
        }
        Some(())
    })?;
    Some(deepest)
}

/// Some producers put bytes that are not UTF-8 into the stored Arrow schema, and the `parquet` crate refuses those.
/// It also reads no more than the total of `rows`, which some writers leave at zero.
fn repaired(metadata: ParquetMetaData, rows: i64) -> Result<ParquetMetaData> {
    let file = metadata.file_metadata();
    let mut pairs = file.key_value_metadata().cloned();
    let hints = pairs.iter_mut().flatten().filter(|pair| pair.key == ARROW_SCHEMA_META_KEY);
    for hint in hints.filter_map(|pair| pair.value.as_mut()) {
        let bytes = BASE64_STANDARD.decode(&*hint).map_err(|_| damaged("the stored Arrow schema is not base64"))?;
        *hint = encode_arrow_schema(&usable_hint(decode_arrow_schema(&bytes)?, file.schema_descr()));
    }
    let (writer, orders) = (file.created_by().map(String::from), file.column_orders().cloned());
    let file = FileMetaData::new(file.version(), rows, writer, pairs, file.schema_descr_ptr(), orders);
    Ok(ParquetMetaDataBuilder::new(file).set_row_groups(metadata.into_builder().take_row_groups()).build())
}

/// Gives the number of rows.
fn check_row_groups(metadata: &ParquetMetaData, file_bytes: u64) -> Result<i64> {
    let mut rows = 0;
    for group in metadata.row_groups() {
        require(group.num_rows() >= 0, "a row group has a negative number of rows")?;
        rows += i128::from(group.num_rows());
        for chunk in group.columns() {
            ensure!(chunk.file_path().is_none_or(str::is_empty), Format, "the columns are stored in other files");
            let starts = [chunk.data_page_offset(), chunk.dictionary_page_offset().unwrap_or(0)];
            let sizes = [chunk.compressed_size(), chunk.uncompressed_size()];
            require(starts.iter().chain(&sizes).all(|&count| count >= 0), "a column has a negative size or position")?;
            let (start, len) = chunk.byte_range();
            require(start + len <= file_bytes, "a column lies outside the file")?;
            require(chunk.num_values() >= group.num_rows(), "a column has fewer values than rows")?;
        }
    }
    let total = metadata.file_metadata().num_rows();
    let agrees = rows == total.into() || total == 0 && rows <= i64::MAX.into();
    require(agrees, "the row groups do not add up to the rows of the file").map(|()| rows as i64)
}

fn with_page_index(metadata: ParquetMetaData, input: &Input) -> Result<ParquetMetaData> {
    let indexes = |chunk: &ColumnChunkMetaData| {
        let offsets = chunk.offset_index_offset().zip(chunk.offset_index_length());
        offsets.into_iter().chain(chunk.column_index_offset().zip(chunk.column_index_length()))
    };
    let places = metadata.row_groups().iter().flat_map(|group| group.columns()).flat_map(indexes);
    let places: Vec<_> = places.map(|(start, len)| (i128::from(start), i128::from(start) + i128::from(len))).collect();
    let (Some(first), Some(last)) =
        (places.iter().map(|place| place.0).min(), places.iter().map(|place| place.1).max())
    else {
        return Ok(metadata);
    };
    let inside = first >= 0 && last <= input.len().into() && places.iter().all(|(start, end)| start <= end);
    require(inside, "the page index lies outside the file")?;
    if last - first > MAX_HEADER_BYTES as i128 {
        return Ok(metadata);
    }
    let bytes = input.bytes(first as u64, (last - first) as usize)?;
    for (start, end) in places {
        let index = &bytes[(start - first) as usize..(end - first) as usize];
        Reader(index).skip(STRUCT).ok_or_else(|| damaged("the page index cannot be read"))?;
    }
    let mut reader =
        ParquetMetaDataReader::new_with_metadata(metadata).with_page_index_policy(PageIndexPolicy::Optional);
    reader.read_page_indexes(input)?;
    Ok(reader.finish()?)
}
