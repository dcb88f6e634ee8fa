//! Loads one page: its levels decoded, and its values ready to be shared, gathered or fetched.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::Compression;
use parquet::column::page::PageReader;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::chunk::Chunk;
use super::input::Input;
use super::levels::Levels;
use super::memory::Block;
use super::transforms::{from_deltas, from_streams};
use super::values::narrow;
use crate::Result;
use crate::io::parquet::faults::{damaged, require};
use crate::io::parquet::header::{
    BYTE_STREAM_SPLIT, DELTA_BINARY_PACKED, Header, Kind, PLAIN, PLAIN_DICTIONARY, RLE, RLE_DICTIONARY,
};
use crate::io::parquet::hybrid::Run;
use crate::io::parquet::leaf::Leaf;
use crate::io::parquet::thrift::Reader;

/// Enough for the header and the levels of a usual page of tensors.
const FRONT_BYTES: usize = 2048;

pub(super) struct Page {
    pub(super) levels: Levels,
    pub(super) values: Values,
}

pub(super) enum Values {
    /// Elements of `width` bytes, end to end.
    Plain { body: Body, width: usize },
    /// Runs of `width` bits, which are indices into the dictionary or else booleans.
    Runs { data: Bytes, width: usize, first: Run },
}

/// Uncompressed bytes of a page, of which the front or all is in memory and the rest in the file.
pub(super) struct Body {
    front: Bytes,
    position: u64,
    len: usize,
}

impl Body {
    fn in_memory(bytes: Bytes) -> Self {
        Self { len: bytes.len(), front: bytes, position: 0 }
    }

    pub(super) fn is_loaded(&self) -> bool {
        self.front.len() == self.len
    }

    /// Where a byte lies in the file, unless the body is loaded.
    pub(super) fn position(&self, byte: usize) -> u64 {
        self.position + byte as u64
    }

    pub(super) fn bytes(&self, input: &Input, range: Range<usize>) -> Result<Bytes> {
        require(range.end <= self.len, "a page is shorter than its content")?;
        if range.end <= self.front.len() {
            return Ok(self.front.slice(range));
        }
        Ok(input.bytes(self.position(range.start), range.len())?)
    }

    fn skip(&mut self, count: usize) {
        self.front = if count < self.front.len() { self.front.slice(count..) } else { Bytes::new() };
        self.position += count as u64;
        self.len -= count;
    }

    fn take(&mut self, input: &Input, count: usize) -> Result<Bytes> {
        self.bytes(input, 0..count).inspect(|_| self.skip(count))
    }

    /// A section that starts with its length.
    fn take_section(&mut self, input: &Input) -> Result<Bytes> {
        let len = u32::from_le_bytes(bytemuck::pod_read_unaligned(&self.take(input, 4)?));
        self.take(input, len as usize)
    }
}

impl Page {
    /// With `lazily`, values that are stored plain stay in the file.
    pub(super) fn load(chunk: &Chunk, leaf: &Leaf, place: Range<u64>, lazily: bool) -> Result<Self> {
        let input = chunk.input;
        let (header, mut body) = read_body(chunk, place, lazily)?;
        let (repetition, definition) = match header.kind {
            Kind::V1 { repetition_encoding, definition_encoding } => {
                let mut section = |max_level, encoding| match (max_level, encoding) {
                    (0, _) => Ok(Bytes::new()),
                    (_, RLE) => body.take_section(input),
                    _ => bail!(Format, "the levels have an obsolete encoding; read the file with fast=false"),
                };
                (section(leaf.max_repetition, repetition_encoding)?, section(leaf.max_definition, definition_encoding)?)
            }
            Kind::V2 { repetition_bytes, definition_bytes, .. } => {
                (body.take(input, repetition_bytes)?, body.take(input, definition_bytes)?)
            }
            Kind::Dictionary | Kind::Index => return Err(damaged("a data page is missing")),
        };
        let levels = Levels::decode(leaf, header.entries, &repetition, &definition)?;
        let values = Values::find(chunk, leaf, header.encoding, body, levels.values_before(levels.entries))?;
        Ok(Self { levels, values })
    }

    pub(super) fn memory(&self) -> usize {
        self.levels.memory()
            + match &self.values {
                Values::Plain { body, .. } => body.front.len() + FRONT_BYTES,
                Values::Runs { data, .. } => data.len() + FRONT_BYTES,
            }
    }
}

impl Values {
    fn find(chunk: &Chunk, leaf: &Leaf, encoding: usize, mut body: Body, count: usize) -> Result<Self> {
        let input = chunk.input;
        let (data, width, first) = match (encoding, leaf.is_boolean()) {
            _ if count == 0 => (Bytes::new(), 0, Run::default()),
            (PLAIN, false) => return Self::plain(body, leaf.stored_width, count),
            (BYTE_STREAM_SPLIT | DELTA_BINARY_PACKED, false) => {
                let decode = if encoding == BYTE_STREAM_SPLIT { from_streams } else { from_deltas };
                let plain = decode(&body.bytes(input, 0..body.len)?, leaf.stored_width, count)?;
                return Self::plain(Body::in_memory(plain), leaf.stored_width, count);
            }
            (PLAIN, true) => (body.bytes(input, 0..body.len)?, 1, Run::of_bits(body.len)),
            (RLE, true) => (body.take_section(input)?, 1, Run::default()),
            (PLAIN_DICTIONARY | RLE_DICTIONARY, false) => {
                let width = usize::from(body.take(input, 1)?[0]);
                require(width <= 32, "dictionary indices are wider than 32 bits")?;
                if (leaf.width, width) == (1, 8) {
                    // One packed run of indices into 0, 1, ..., 255 is the bytes themselves.
                    let front = body.bytes(input, 0..body.len.min(5))?;
                    let mut reader = Reader(&front);
                    let is_one_run = reader.varint().is_some_and(|run| run % 2 == 1 && run / 2 * 8 >= count as u64);
                    if is_one_run && dictionary(chunk, leaf)?.iter().copied().eq(0..=u8::MAX) {
                        body.skip(front.len() - reader.0.len());
                        return Self::plain(body, 1, count);
                    }
                }
                (body.bytes(input, 0..body.len)?, width, Run::default())
            }
            _ => return Err(damaged("a page has an encoding that the footer does not list")),
        };
        Ok(Self::Runs { data, width, first })
    }

    fn plain(body: Body, width: usize, count: usize) -> Result<Self> {
        require(count * width <= body.len, "a page has fewer values than it declares")?;
        Ok(Self::Plain { body, width })
    }
}

/// The entries of the chunk's dictionary, aligned and as wide as decoded elements.
pub(super) fn dictionary(chunk: &Chunk, leaf: &Leaf) -> Result<Arc<Bytes>> {
    if leaf.is_boolean() {
        return Ok(Arc::new(Bytes::from_static(&[0, 1])));
    }
    chunk.knowledge.dictionary.get_or_load(|| {
        let place = chunk.dictionary_place()?;
        require(!place.is_empty(), "a dictionary is missing")?;
        let (header, body) = read_body(chunk, place, false)?;
        let is_dictionary = header.kind == Kind::Dictionary && matches!(header.encoding, PLAIN | PLAIN_DICTIONARY);
        require(is_dictionary, "a dictionary is missing")?;
        let in_file = body.bytes(chunk.input, 0..header.entries * leaf.stored_width)?;
        let mut entries = Block::new(header.entries * leaf.width);
        narrow(&in_file, leaf.stored_width, &mut entries, leaf.width);
        Ok((entries.freeze(), Some(header.entries * leaf.width)))
    })
}

fn read_body(chunk: &Chunk, place: Range<u64>, lazily: bool) -> Result<(Header, Body)> {
    let (header, mut bytes) = chunk.read_header(place.clone(), if lazily { FRONT_BYTES } else { usize::MAX })?;
    let end = header.len + header.stored_bytes;
    bytes.truncate(end);
    let is_plain = matches!(header.kind, Kind::V2 { compressed: false, .. })
        || chunk.metadata.compression() == Compression::UNCOMPRESSED;
    if !is_plain && bytes.len() < end {
        bytes = chunk.input.bytes(place.start, end)?;
    }
    if let Some(checksum) = header.checksum.filter(|_| bytes.len() == end) {
        require(crc32fast::hash(&bytes[header.len..]) == checksum, "a page does not match its checksum")?;
    }
    let body = if is_plain {
        Body { front: bytes.slice(header.len..), position: place.start + header.len as u64, len: header.stored_bytes }
    } else {
        Body::in_memory(decompress(chunk.metadata, &header, bytes)?)
    };
    Ok((header, body))
}

/// The body of a whole `page`. The two usual codecs write straight into an aligned block.
fn decompress(chunk: &ColumnChunkMetaData, header: &Header, page: Bytes) -> Result<Bytes> {
    let codec = chunk.compression();
    if !matches!(codec, Compression::SNAPPY | Compression::ZSTD(_)) {
        let alone = ColumnChunkMetaData::builder(chunk.column_descr_ptr()).set_compression(codec);
        let alone = alone.set_total_compressed_size(page.len() as i64).build()?;
        let page = SerializedPageReader::new(Arc::new(page), &alone, 0, None)?.get_next_page()?;
        return page.map(|page| page.buffer().clone()).ok_or_else(|| damaged("a data page is missing"));
    }
    let (levels, compressed) = page[header.len..].split_at(header.level_bytes());
    let mut body = Block::for_page(header.plain_bytes);
    let (front, out) = body.split_at_mut(levels.len());
    front.copy_from_slice(levels);
    let written = match codec {
        _ if out.is_empty() => Some(0),
        Compression::SNAPPY => snap::raw::Decoder::new().decompress(compressed, out).ok(),
        _ => zstd::bulk::decompress_to_buffer(compressed, out).ok(),
    };
    require(written == Some(out.len()), "a page cannot be decompressed")?;
    Ok(body.freeze())
}
