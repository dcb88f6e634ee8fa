//! Page headers. The `parquet` crate keeps its own private, and trusts the sizes in them.

use super::thrift::{FALSE, I32, Reader, STRUCT, push_varint};

pub(super) const PLAIN: usize = 0;
pub(super) const PLAIN_DICTIONARY: usize = 2;
pub(super) const DELTA_BINARY_PACKED: usize = 5;
pub(super) const BYTE_STREAM_SPLIT: usize = 9;
pub(super) const RLE: usize = 3;
pub(super) const RLE_DICTIONARY: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// Each section of levels starts with its length, and the whole body is compressed.
    V1 {
        repetition_encoding: usize,
        definition_encoding: usize,
    },
    /// The levels are never compressed, and the page holds whole rows.
    V2 {
        rows: usize,
        repetition_bytes: usize,
        definition_bytes: usize,
        compressed: bool,
    },
    Dictionary,
    Index,
}

pub(super) struct Header {
    pub(super) kind: Kind,
    /// The bytes of the header itself.
    pub(super) len: usize,
    pub(super) stored_bytes: usize,
    pub(super) plain_bytes: usize,
    /// Values, with nulls and empty lists counted as one each.
    pub(super) entries: usize,
    pub(super) encoding: usize,
    /// The CRC-32 of the body as it is stored.
    pub(super) checksum: Option<u32>,
}

impl Header {
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        let mut reader = Reader(bytes);
        let (mut outer, mut inner, mut compressed, mut checksum) = ([None; 4], [None; 7], true, None);
        reader.fields(|reader, id, kind| match (id, kind) {
            (1..=3, I32) => reader.count().map(|count| outer[id] = Some(count)),
            (4, I32) => reader
                .varint()
                .map(|zigzag| checksum = Some((zigzag >> 1) as u32 ^ ((zigzag & 1) as u32).wrapping_neg())),
            (5 | 7 | 8, STRUCT) => reader.fields(|reader, id, kind| match (id, kind) {
                (1..=6, I32) => reader.count().map(|count| inner[id] = Some(count)),
                _ => reader.skip(kind).map(|()| compressed &= (id, kind) != (7, FALSE)),
            }),
            _ => reader.skip(kind),
        })?;
        let (kind, entries, encoding) = match outer[1]? {
            0 => (Kind::V1 { definition_encoding: inner[3]?, repetition_encoding: inner[4]? }, inner[1]?, inner[2]?),
            1 => (Kind::Index, 0, PLAIN),
            2 => (Kind::Dictionary, inner[1]?, inner[2]?),
            3 => {
                let (definition_bytes, repetition_bytes) = (inner[5]?, inner[6]?);
                (Kind::V2 { rows: inner[3]?, repetition_bytes, definition_bytes, compressed }, inner[1]?, inner[4]?)
            }
            _ => return None,
        };
        let len = bytes.len() - reader.0.len();
        Some(Self { kind, len, plain_bytes: outer[2]?, stored_bytes: outer[3]?, entries, encoding, checksum })
    }

    /// The bytes at the start of the body that no codec touches.
    pub(super) fn level_bytes(&self) -> usize {
        match self.kind {
            Kind::V2 { repetition_bytes, definition_bytes, .. } => repetition_bytes + definition_bytes,
            _ => 0,
        }
    }
}

pub(super) fn data_page(
    plain_bytes: usize,
    stored_bytes: usize,
    entries: usize,
    encoding: usize,
    checksum: Option<u32>,
) -> Vec<u8> {
    encode([0, plain_bytes, stored_bytes], checksum, 5, &[entries, encoding, RLE, RLE])
}

pub(super) fn dictionary_page(
    plain_bytes: usize,
    stored_bytes: usize,
    entries: usize,
    checksum: Option<u32>,
) -> Vec<u8> {
    encode([2, plain_bytes, stored_bytes], checksum, 7, &[entries, PLAIN])
}

fn encode(outer: [usize; 3], checksum: Option<u32>, inner_id: u8, inner: &[usize]) -> Vec<u8> {
    fn push_fields(out: &mut Vec<u8>, counts: &[usize]) {
        for count in counts {
            out.push(1 << 4 | I32);
            push_varint(out, count * 2);
        }
    }
    let mut out = Vec::new();
    push_fields(&mut out, &outer);
    if let Some(checksum) = checksum {
        out.push(1 << 4 | I32);
        push_varint(&mut out, (checksum << 1 ^ (checksum as i32 >> 31) as u32) as usize);
    }
    out.push((inner_id - 3 - u8::from(checksum.is_some())) << 4 | STRUCT);
    push_fields(&mut out, inner);
    out.extend([0, 0]);
    out
}
