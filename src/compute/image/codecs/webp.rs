//! WebP.

use std::io::Cursor;

use image_webp::{ColorType, WebPDecoder, WebPEncoder};

use super::{Header, Orientation, Outcome, Picture};

pub(super) fn header(bytes: &[u8]) -> Outcome<Header> {
    let mut decoder = WebPDecoder::new(Cursor::new(bytes))?;
    decoder.set_memory_limit(bytes.len());
    let ((width, height), exif) = (decoder.dimensions(), decoder.exif_metadata()?);
    let shape = [height as usize, width as usize, if decoder.has_alpha() { 4 } else { 3 }];
    Ok(Header { shape, orientation: Orientation::in_exif(exif.as_deref()) })
}

pub(super) fn decode(bytes: &[u8], header: &Header) -> Outcome<Picture> {
    // The decoder takes zeros for some of what is missing.
    let length = bytes[4..].first_chunk().map_or(0, |&length| u32::from_le_bytes(length) as usize);
    if bytes.len() - 8 < length {
        return Err(format!("it has {} of its {} bytes", bytes.len(), length + 8).into());
    }
    let mut picture = Picture::blank(header.shape);
    WebPDecoder::new(Cursor::new(bytes))?.read_image(&mut picture.pixels)?;
    Ok(picture)
}

pub(super) fn encode([height, width, channels]: [usize; 3], pixels: &[u8]) -> Outcome<Vec<u8>> {
    let (colours, mut bytes) =
        ([ColorType::L8, ColorType::La8, ColorType::Rgb8, ColorType::Rgba8][channels - 1], Vec::new());
    WebPEncoder::new(&mut bytes).encode(pixels, width.try_into()?, height.try_into()?, colours)?;
    Ok(bytes)
}
