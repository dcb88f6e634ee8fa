//! Makes a column chunk of raw pages: compression, headers, the offset index and the chunk's metadata.

use std::num::NonZero;

use bytes::Bytes;
use parquet::basic::{Compression, Encoding, Type};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::{ColumnChunkMetaData, OffsetIndexBuilder};
use parquet::file::statistics::Statistics;
use parquet::schema::types::ColumnDescPtr;

use super::shred::{RawPage, Shredder};
use crate::Result;
use crate::io::parquet::header;

pub(super) fn supports(codec: Compression) -> bool {
    matches!(codec, Compression::UNCOMPRESSED | Compression::SNAPPY | Compression::ZSTD(_))
}

fn total_len(segments: &[Bytes]) -> usize {
    segments.iter().map(Bytes::len).sum()
}

fn checksum(segments: &[Bytes]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    segments.iter().for_each(|segment| hasher.update(segment));
    hasher.finalize()
}

/// The bytes of the chunk that ends here, and its description with positions counted from its start.
pub(super) fn finish_chunk(
    shredder: &mut Shredder,
    column: ColumnDescPtr,
    codec: Compression,
    has_checksums: bool,
) -> Result<(Vec<Bytes>, ColumnCloseResult)> {
    let mut pages = shredder.finish()?;
    let sum = |count: fn(&RawPage) -> usize| pages.iter().map(count).sum::<usize>();
    let (rows, entries, nulls) = (sum(|page| page.rows), sum(|page| page.entries), sum(|page| page.nulls));
    let has_dictionary = shredder.uses_dictionary();
    if has_dictionary {
        let is_signed = shredder.leaf.nodes.last().is_some_and(|node| node.field.data_type().is_signed_integer());
        let widen = |byte: u8| if is_signed { i32::from(byte as i8) } else { i32::from(byte) };
        let identity = (0..=u8::MAX).flat_map(|byte| widen(byte).to_le_bytes()).collect();
        pages.insert(0, RawPage { segments: vec![identity], rows: 0, entries: 256, nulls: 0 });
    }
    let plain_sizes: Vec<_> = pages.iter().map(|page| total_len(&page.segments)).collect();
    compress_all(&mut pages, codec)?;

    let encoding = if has_dictionary { header::RLE_DICTIONARY } else { header::PLAIN };
    let (mut segments, mut index) = (Vec::new(), OffsetIndexBuilder::new());
    let (mut position, mut plain_total, mut data_start) = (0, 0, 0);
    for (page, plain) in pages.into_iter().zip(plain_sizes) {
        let in_file = total_len(&page.segments);
        let checksum = has_checksums.then(|| checksum(&page.segments));
        let header = match page.rows {
            0 => header::dictionary_page(plain, in_file, page.entries, checksum),
            _ => header::data_page(plain, in_file, page.entries, encoding, checksum),
        };
        let size = i32::try_from(header.len() + in_file).map_err(|_| error!(Limit, "a Parquet page is over 2 GB"))?;
        if page.rows == 0 {
            data_start = size.into();
        } else {
            index.append_offset_and_size(position, size);
            index.append_row_count(page.rows as i64);
        }
        position += i64::from(size);
        plain_total += header.len() + plain;
        segments.push(header.into());
        segments.extend(page.segments);
    }

    let encodings =
        [Encoding::PLAIN, Encoding::RLE].into_iter().chain(has_dictionary.then_some(Encoding::RLE_DICTIONARY));
    let metadata = ColumnChunkMetaData::builder(column.clone())
        .set_compression(codec)
        .set_encodings(encodings.collect())
        .set_num_values(entries as i64)
        .set_total_compressed_size(position)
        .set_total_uncompressed_size(plain_total as i64)
        .set_dictionary_page_offset(has_dictionary.then_some(0))
        .set_data_page_offset(data_start)
        .set_statistics(null_count(column.physical_type(), Some(nulls as u64)))
        .build()?;
    let close = ColumnCloseResult {
        bytes_written: position as u64,
        rows_written: rows as u64,
        metadata,
        bloom_filter: None,
        column_index: None,
        offset_index: Some(index.build()),
    };
    Ok((segments, close))
}

/// Bounds on a tensor's elements would cost a pass over them and prune nothing.
fn null_count(in_file: Type, nulls: Option<u64>) -> Statistics {
    match in_file {
        Type::BOOLEAN => Statistics::boolean(None, None, None, nulls, false),
        Type::INT32 => Statistics::int32(None, None, None, nulls, false),
        Type::INT64 => Statistics::int64(None, None, None, nulls, false),
        Type::FLOAT => Statistics::float(None, None, None, nulls, false),
        Type::DOUBLE => Statistics::double(None, None, None, nulls, false),
        _ => Statistics::fixed_len_byte_array(None, None, None, nulls, false),
    }
}

fn compress_all(pages: &mut [RawPage], codec: Compression) -> Result<()> {
    if codec == Compression::UNCOMPRESSED {
        return Ok(());
    }
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get);
    let mut shares = pages.chunks_mut(pages.len().div_ceil(threads).max(2));
    std::thread::scope(|scope| {
        let own = shares.next();
        let others: Vec<_> = shares.map(|share| scope.spawn(move || compress(share, codec))).collect();
        own.map_or(Ok(()), |share| compress(share, codec))?;
        others.into_iter().try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn compress(pages: &mut [RawPage], codec: Compression) -> Result<()> {
    let mut zstd = match codec {
        Compression::ZSTD(level) => Some(zstd::bulk::Compressor::new(level.compression_level())?),
        _ => None,
    };
    let mut body = Vec::new();
    for page in pages {
        body.clear();
        page.segments.drain(..).for_each(|segment| body.extend_from_slice(&segment));
        let mut compressed = match &mut zstd {
            Some(zstd) => zstd.compress(&body)?,
            None => snap::raw::Encoder::new().compress_vec(&body).map_err(std::io::Error::from)?,
        };
        compressed.shrink_to_fit();
        page.segments.push(compressed.into());
    }
    Ok(())
}
