//! Footers that break the format in a way that is known, and that the `parquet` crate does not forgive.

use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};

use super::input::Input;
use crate::Result;
use crate::io::parquet::header::{Header, Kind};
use crate::io::parquet::thrift::{I32, LIST, Reader, STRUCT};

/// The fields that lead from a footer to the metadata of each column chunk.
const TO_COLUMNS: [usize; 3] = [4, 1, 3];

/// Dremio kept a list of its own under the id that `bloom_filter_length` got later.
const DISPUTED_ID: usize = 15;

/// The footer with that list under an id that readers skip, if it has one.
pub(super) fn without_disputed_field(footer: &[u8]) -> Option<Vec<u8>> {
    fn search(reader: &mut Reader, path: &[usize], bytes_after: &mut Vec<usize>) -> Option<()> {
        reader.fields(|reader, id, kind| match (path.split_first(), kind) {
            (Some((&next, rest)), LIST) if id == next => {
                (0..reader.list()?.0).try_for_each(|_| search(reader, rest, bytes_after))
            }
            (Some((&next, rest)), STRUCT) if id == next => search(reader, rest, bytes_after),
            _ => {
                bytes_after.extend((path.is_empty() && id == DISPUTED_ID && kind != I32).then_some(reader.0.len()));
                reader.skip(kind)
            }
        })
    }
    let (mut bytes_after, mut mended) = (Vec::new(), footer.to_vec());
    search(&mut Reader(footer), &TO_COLUMNS, &mut bytes_after)?;
    // The upper half of a field's first byte is the step from the id before.
    bytes_after.iter().for_each(|count| mended[footer.len() - count - 1] |= 0xf0);
    (!bytes_after.is_empty()).then_some(mended)
}

/// Before version 1.2.9, parquet-mr left the header of a dictionary out of the size of its chunk.
pub(super) fn with_true_sizes(metadata: ParquetMetaData, input: &Input) -> Result<ParquetMetaData> {
    let Some(rest) = metadata.file_metadata().created_by().and_then(|writer| writer.strip_prefix("parquet-mr")) else {
        return Ok(metadata);
    };
    let numbers = rest.trim_start_matches(" version ").split(['.', ' ', '-']).take(3);
    let version: Vec<u32> = numbers.map_while(|number| number.parse().ok()).collect();
    if !(rest.is_empty() || version.len() == 3 && version[..] < [1, 2, 9][..]) {
        return Ok(metadata);
    }
    let chunk = |chunk: &ColumnChunkMetaData| {
        let (start, bytes) = chunk.byte_range();
        let header = Header::parse(&input.bytes(start, bytes.min(128) as usize)?);
        let uncounted = header.filter(|header| header.kind == Kind::Dictionary).map_or(0, |header| header.len);
        Ok(chunk
            .clone()
            .into_builder()
            .set_total_compressed_size(chunk.compressed_size() + uncounted as i64)
            .build()?)
    };
    let group = |group: RowGroupMetaData| {
        let chunks = group.columns().iter().map(chunk).collect::<Result<_>>()?;
        Ok(group.into_builder().set_column_metadata(chunks).build()?)
    };
    let mut builder = metadata.into_builder();
    let groups = builder.take_row_groups().into_iter().map(group).collect::<Result<_>>()?;
    Ok(builder.set_row_groups(groups).build())
}
