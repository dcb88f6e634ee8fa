//! PNG. Palettes and transparent colours are expanded, and samples of 16 bits keep their high byte.

use std::io::Cursor;

use png::{ColorType, Compression, Decoder, Encoder, Limits, Reader, Transformations};

use super::{Header, Orientation, Outcome, Picture};

const PARTIAL_FRAME: &str = "its first frame is smaller than the image";

fn after_headers(bytes: &[u8], transformations: Transformations) -> Outcome<Reader<Cursor<&[u8]>>> {
    // The number of pixels has its own limit, and what else could be large is skipped.
    let mut decoder = Decoder::new_with_limits(Cursor::new(bytes), Limits { bytes: usize::MAX });
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    decoder.set_transformations(transformations);
    Ok(decoder.read_info()?)
}

fn shape_of(reader: &Reader<Cursor<&[u8]>>) -> [usize; 3] {
    [reader.info().height as usize, reader.info().width as usize, reader.output_color_type().0.samples()]
}

/// It may follow the pixels, where the decoder would find it only after them.
fn exif_chunk(bytes: &[u8]) -> Option<&[u8]> {
    let mut rest = bytes.get(8..)?;
    loop {
        let (length, after) = rest.split_first_chunk()?;
        let (chunk, after) = after.split_at_checked(u32::from_be_bytes(*length) as usize + 4)?;
        match chunk.strip_prefix(b"eXIf") {
            None => rest = after.get(4..)?,
            found => return found,
        }
    }
}

pub(super) fn header(bytes: &[u8]) -> Outcome<Header> {
    let reader = after_headers(bytes, Transformations::normalize_to_color8())?;
    Ok(Header { shape: shape_of(&reader), orientation: Orientation::in_exif(exif_chunk(bytes)) })
}

pub(super) fn decode(bytes: &[u8]) -> Outcome<Picture> {
    let mut reader = after_headers(bytes, Transformations::normalize_to_color8())?;
    let mut picture = Picture::blank(shape_of(&reader));
    let is_whole = reader.next_frame(&mut picture.pixels)?.buffer_size() == picture.pixels.len();
    if is_whole { Ok(picture) } else { Err(PARTIAL_FRAME.into()) }
}

/// The stored number of each pixel, in `width` big-endian bytes. `None` if there are several, or it needs more bytes.
pub(super) fn numbers(bytes: &[u8], width: usize) -> Outcome<Option<Picture>> {
    let mut reader = after_headers(bytes, Transformations::IDENTITY)?;
    let ([height, columns, samples], bits) = (shape_of(&reader), reader.output_color_type().1 as usize);
    if samples > 1 || bits > 8 * width {
        return Ok(None);
    }
    let line_bytes = (columns * bits).div_ceil(8);
    let (mut stored, mut picture) = (vec![0; height * line_bytes], Picture::blank([height, columns, width]));
    if reader.next_frame(&mut stored)?.buffer_size() != stored.len() {
        return Err(PARTIAL_FRAME.into());
    }
    for (line, packed) in picture.pixels.chunks_mut(columns * width).zip(stored.chunks(line_bytes)) {
        if bits == 8 * width {
            line.copy_from_slice(packed);
            continue;
        }
        for (pixel, bit) in line.chunks_mut(width).zip((0..).step_by(bits)) {
            pixel[width - 1] = packed[bit / 8] << (bit % 8) >> (8 - bits);
        }
    }
    Ok(Some(picture))
}

pub(super) fn encode([height, width, channels]: [usize; 3], pixels: &[u8]) -> Outcome<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = Encoder::new(&mut bytes, width.try_into()?, height.try_into()?);
    encoder.set_color([ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba][channels - 1]);
    encoder.set_compression(Compression::Balanced);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()?;
    Ok(bytes)
}
