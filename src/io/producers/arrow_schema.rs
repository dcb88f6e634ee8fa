//! Arrow schemas whose metadata need not be UTF-8.
//!
//! arrow-ipc refuses a whole schema over one such value, and Ray 2.49 to 2.54 wrote pickles there. So the values are
//! mended in the flatbuffer before arrow-ipc verifies it.

use std::ops::Range;

use arrow::datatypes::Schema;
use arrow::ipc;

use super::ray::pickle_to_json;
use crate::Result;
use crate::io::guard::guarded;

// Positions of members in the tables of Message.fbs, File.fbs and Schema.fbs.
const MESSAGE_HEADER: usize = 2;
const FOOTER_SCHEMA: usize = 1;
const SCHEMA_FIELDS: usize = 1;
const SCHEMA_METADATA: usize = 2;
const FIELD_CHILDREN: usize = 5;
const FIELD_METADATA: usize = 6;
const PAIR_VALUE: usize = 1;

/// The schema in an IPC message, with or without the marker and length that precede it in a stream.
pub(crate) fn decode_arrow_schema(ipc_message_bytes: &[u8]) -> Result<Schema> {
    let framed = ipc_message_bytes.strip_prefix(&[0xff; 4]).and_then(|rest| rest.get(4..));
    let bytes = mend(framed.unwrap_or(ipc_message_bytes).to_vec(), MESSAGE_HEADER);
    convert(ipc::root_as_message(&bytes).ok().and_then(|message| message.header_as_schema()))
}

/// The schema in the footer of an IPC file, and where its messages start, dictionaries first.
pub(crate) fn decode_footer(footer: Vec<u8>) -> Result<(Schema, Vec<u64>)> {
    let bytes = mend(footer, FOOTER_SCHEMA);
    let footer = ipc::root_as_footer(&bytes).map_err(|_| error!(Format, "the footer is damaged"))?;
    let blocks = footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten();
    Ok((convert(footer.schema())?, blocks.map(|block| block.offset() as u64).collect()))
}

fn convert(schema: Option<ipc::Schema>) -> Result<Schema> {
    let schema = schema.ok_or_else(|| error!(Format, "the Arrow schema is damaged, missing or nested too deeply"))?;
    ensure!(schema.endianness().equals_to_target_endianness(), Format, "the Arrow data has the other byte order");
    guarded(|| Ok(ipc::convert::fb_to_schema(schema)))
}

/// Turns pickled integers into JSON, and empties other values that are not text.
fn mend(mut bytes: Vec<u8>, schema_member: usize) -> Vec<u8> {
    // Whatever is wrong with a buffer that cannot be walked, the verifier finds too.
    for value in Flatbuffer(&bytes).metadata_values(schema_member).unwrap_or_default() {
        if str::from_utf8(&bytes[value.clone()]).is_err() {
            let text =
                pickle_to_json(&bytes[value.clone()]).filter(|text| text.len() <= value.len()).unwrap_or_default();
            bytes[value.clone()].fill(0);
            bytes[value.start - 4..value.start].copy_from_slice(&(text.len() as u32).to_le_bytes());
            bytes[value.start..][..text.len()].copy_from_slice(text.as_bytes());
        }
    }
    bytes
}

/// Tables, vectors and strings, each known by its position.
#[derive(Clone, Copy)]
struct Flatbuffer<'a>(&'a [u8]);

impl Flatbuffer<'_> {
    fn bytes<const N: usize>(self, at: usize) -> Option<[u8; N]> {
        self.0.get(at..)?.first_chunk().copied()
    }

    fn word(self, at: usize) -> Option<usize> {
        self.bytes(at).map(|bytes| u32::from_le_bytes(bytes) as usize)
    }

    fn follow(self, at: usize) -> Option<usize> {
        at.checked_add(self.word(at)?)
    }

    /// What a table's member points at, if it is present.
    fn member(self, table: usize, member: usize) -> Option<usize> {
        let layout = table.checked_add_signed(-(i32::from_le_bytes(self.bytes(table)?) as isize))?;
        let entry = |at: usize| self.bytes(layout + at).map(|bytes| usize::from(u16::from_le_bytes(bytes)));
        let at = 4 + 2 * member;
        let offset = entry(at).filter(|&offset| offset > 0 && entry(0).is_some_and(|size| at < size))?;
        self.follow(table + offset)
    }

    /// The tables in a member that is a vector.
    fn tables(self, table: usize, member: usize) -> impl Iterator<Item = usize> {
        let vector = self.member(table, member).and_then(|vector| Some((vector, self.word(vector)?)));
        let (vector, count) = vector.unwrap_or_default();
        (1..=count).map_while(move |nth| self.follow(vector + 4 * nth))
    }

    fn metadata_values(self, schema_member: usize) -> Option<Vec<Range<usize>>> {
        let mut holders = vec![(self.member(self.follow(0)?, schema_member)?, SCHEMA_FIELDS, SCHEMA_METADATA)];
        let (mut values, mut next) = (Vec::new(), 0);
        while let Some(&(table, children, metadata)) = holders.get(next) {
            next += 1;
            holders.extend(self.tables(table, children).map(|field| (field, FIELD_CHILDREN, FIELD_METADATA)));
            for pair in self.tables(table, metadata) {
                let string = self.member(pair, PAIR_VALUE)?;
                let value = string + 4..string + 4 + self.word(string)?;
                values.push(self.0.get(value.clone()).map(|_| value)?);
            }
            // Each has four bytes to itself, unless tables are shared to make a small buffer look endless.
            if holders.len() + values.len() > self.0.len() / 4 {
                return None;
            }
        }
        Some(values)
    }
}
