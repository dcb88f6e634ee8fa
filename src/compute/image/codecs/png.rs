//! PNG. Palettes and transparent colours are expanded, and samples of 16 bits keep their high byte.

use std::io::Cursor;

use png::{ColorType, Compression, Decoder, Encoder, Limits, Reader, Transformations};

use super::{Header, Orientation, Outcome, Picture};

fn after_headers(bytes: &[u8]) -> Outcome<Reader<Cursor<&[u8]>>> {
    // The number of pixels has its own limit, and what else could be large is skipped.
    let mut decoder = Decoder::new_with_limits(Cursor::new(bytes), Limits { bytes: usize::MAX });
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    decoder.set_transformations(Transformations::normalize_to_color8());
    Ok(decoder.read_info()?)
}

fn shape_of(reader: &Reader<Cursor<&[u8]>>) -> [usize; 3] {
    [reader.info().height as usize, reader.info().width as usize, reader.output_color_type().0.samples()]
}

pub(super) fn header(bytes: &[u8]) -> Outcome<Header> {
    let reader = after_headers(bytes)?;
    Ok(Header { shape: shape_of(&reader), orientation: Orientation::in_exif(reader.info().exif_metadata.as_deref()) })
}

pub(super) fn decode(bytes: &[u8]) -> Outcome<Picture> {
    let mut reader = after_headers(bytes)?;
    let mut picture = Picture::blank(shape_of(&reader));
    let is_whole = reader.next_frame(&mut picture.pixels)?.buffer_size() == picture.pixels.len();
    if is_whole { Ok(picture) } else { Err("its first frame is smaller than the image".into()) }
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
