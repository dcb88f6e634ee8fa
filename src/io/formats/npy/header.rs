//! The header of an `.npy` file.

use std::io::Read;
use std::sync::Arc;

use npyz::{Endianness, NpyHeader, Order, TypeChar};

use super::array::{PackedArray, Storage};
use super::encoding::Encoding;
use crate::types::{Shape, shape};
use crate::{DType, Result};

const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy itself stops at 10,000.
const MAX_TEXT_BYTES: usize = 1 << 16;

/// Reads the header at the start of `storage`, which has `length` bytes.
pub(crate) fn read(input: &mut dyn Read, length: u64, storage: Arc<dyn Storage>) -> Result<PackedArray> {
    let mut bytes = Vec::new();
    input.take(8).read_to_end(&mut bytes)?;
    ensure!(bytes.starts_with(MAGIC), Format, "expected a NumPy array, but the .npy signature is missing");
    let mut size = [0; 4];
    let size_bytes = if bytes.get(MAGIC.len()) == Some(&1) { 2 } else { 4 };
    input.read_exact(&mut size[..size_bytes])?;
    bytes.extend(&size[..size_bytes]);
    let (text_start, size) = (bytes.len(), u32::from_le_bytes(size) as usize);
    ensure!(size <= MAX_TEXT_BYTES, Limit, "the header claims {size} bytes, and the limit is {MAX_TEXT_BYTES}");
    bytes.resize(text_start + size, 0);
    input.read_exact(&mut bytes[text_start..])?;

    screen(&mut bytes[text_start..])?;
    let header = NpyHeader::from_reader(bytes.as_slice())?;
    let shape: Shape = header.shape().iter().map(|&size| size as usize).collect();
    let start = bytes.len() as u64;
    let array = PackedArray::new(storage, start..length, encoding(&header)?, &shape)?;
    Ok(if header.order() == Order::Fortran { array.in_fortran_order() } else { array })
}

/// Keeps from the parser what it cannot bear: nesting, which takes exponential time, and sizes that overflow.
fn screen(text: &mut [u8]) -> Result<()> {
    ensure!(
        !text.windows(2).any(|pair| pair == b"[("),
        Type,
        "expected an array of booleans, numbers or text, but it has named fields; save each field as an array"
    );
    let malformed = || error!(Format, "expected a header with an element type, an order and a shape");
    let count = |bracket| text.iter().filter(|&&byte| byte == bracket).count();
    if count(b'{') != 1 || count(b'(') != 1 || count(b'[') > 1 {
        return Err(malformed());
    }
    let key = text.windows(5).position(|word| word == b"shape").ok_or_else(malformed)?;
    let value = text[key..].splitn_mut(2, |&byte| byte == b':').nth(1).ok_or_else(malformed)?;
    let tuple = value.split_mut(|&byte| byte == b')').next().ok_or_else(malformed)?;
    // Python 2 wrote long integers as `3L`.
    tuple.iter_mut().filter(|byte| **byte == b'L').for_each(|byte| *byte = b' ');
    let tuple = String::from_utf8_lossy(tuple);
    let sizes = tuple.trim().strip_prefix('(').ok_or_else(malformed)?.split_terminator(',').map(str::trim);
    let sizes: Result<Shape, _> = sizes.filter(|size| !size.is_empty()).map(str::parse).collect();
    let sizes = sizes.map_err(|_| error!(Format, "expected sizes of 0 or more, but the shape is {})", tuple.trim()))?;
    shape::size(&sizes).map(drop)
}

fn encoding(header: &NpyHeader) -> Result<Encoding> {
    ensure!(
        !header.uses_pickled_array(),
        Type,
        "the array holds pickled Python objects, which are never loaded; save it with a numeric or text dtype"
    );
    let described = header.dtype();
    let unsupported =
        || error!(Type, "expected booleans, integers, floats or text, but the dtype is {}", described.descr());
    let npyz::DType::Plain(element) = &described else { return Err(unsupported()) };
    let width = element.num_bytes().filter(|&width| width > 0).ok_or_else(unsupported)?;
    let sized = |family: &str| format!("{family}{}", width * 8).parse::<DType>().map_err(|_| unsupported());
    let dtype = match element.type_char() {
        TypeChar::Bool => DType::Bool,
        TypeChar::Int => sized("int")?,
        TypeChar::Uint => sized("uint")?,
        TypeChar::Float => sized("float")?,
        TypeChar::UnicodeStr => DType::String,
        TypeChar::ByteStr => DType::Bytes,
        _ => return Err(unsupported()),
    };
    Ok(Encoding { dtype, width, big_endian: element.endianness() == Endianness::Big, widening: None })
}

/// A version 1 header for little-endian elements in C order.
///
/// Its length depends on the rank alone, so it can be written again in place once the sizes are known.
pub(crate) fn write(encoding: Encoding, shape: &[usize]) -> Vec<u8> {
    const ROOM_FOR_THE_REST: usize = 84;
    const ROOM_PER_SIZE: usize = 21;
    let (kind, size) = match encoding.dtype {
        DType::Bool => ('b', 1),
        DType::String => ('U', encoding.width / 4),
        DType::Bytes => ('S', encoding.width),
        dtype if dtype.is_float() => ('f', encoding.width),
        dtype if dtype.is_signed() => ('i', encoding.width),
        _ => ('u', encoding.width),
    };
    let order = if encoding.word() == 1 { '|' } else { '<' };
    let sizes = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let comma = if shape.len() == 1 { "," } else { "" };
    let text = format!("{{'descr': '{order}{kind}{size}', 'fortran_order': False, 'shape': ({sizes}{comma}), }}");
    let length = (ROOM_FOR_THE_REST + ROOM_PER_SIZE * shape.len()).next_multiple_of(64);
    let mut header = [MAGIC, &[1, 0], &(length as u16 - 10).to_le_bytes(), text.as_bytes()].concat();
    header.resize(length - 1, b' ');
    header.push(b'\n');
    header
}
