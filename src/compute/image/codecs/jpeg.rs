//! JPEG.

use jpeg_encoder::{ColorType, Encoder};
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, JpegScale};

use super::{Header, Orientation, Outcome, Picture};

/// Stray bytes between headers are common, and harmless.
fn after_headers(bytes: &[u8]) -> Outcome<JpegDecoder<ZCursor<&[u8]>>> {
    let options = DecoderOptions::default().set_strict_mode(false).set_max_width(1 << 16).set_max_height(1 << 16);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers()?;
    Ok(decoder)
}

pub(super) fn header(bytes: &[u8]) -> Outcome<Header> {
    let decoder = after_headers(bytes)?;
    let (info, exif) = (decoder.info().ok_or("it has no frame")?, decoder.exif().map(Vec::as_slice));
    let shape = [info.height.into(), info.width.into(), info.components.into()];
    Ok(Header { shape, orientation: Orientation::in_exif(exif).or_in_xmp(decoder.xmp().map(Vec::as_slice)) })
}

pub(super) fn decode(bytes: &[u8], most_shrink: usize) -> Outcome<(Picture, usize)> {
    let mut decoder = after_headers(bytes)?;
    let scales = [(JpegScale::Eighth, 8), (JpegScale::Quarter, 4), (JpegScale::Half, 2)];
    let fits =
        |&(scale, shrink): &(JpegScale, usize)| shrink <= most_shrink && decoder.scaled_dimensions(scale).is_some();
    let (scale, shrink) = scales.into_iter().find(fits).unzip();
    let colours = decoder.input_colorspace().filter(|&stored| stored == ColorSpace::Luma).unwrap_or(ColorSpace::RGB);
    // Otherwise what is missing or damaged would be filled with grey.
    let options = decoder.options().set_strict_mode(true).jpeg_set_out_colorspace(colours).jpeg_set_scale(scale);
    decoder.set_options(options);
    let (width, height) = decoder.output_dimensions().ok_or("it has no frame")?;
    let mut picture = Picture::blank([height, width, colours.num_components()]);
    decoder.decode_into(&mut picture.pixels)?;
    Ok((picture, shrink.unwrap_or(1)))
}

pub(super) fn encode([height, width, channels]: [usize; 3], pixels: &[u8], quality: u8) -> Outcome<Vec<u8>> {
    let sides = u16::try_from(width).ok().zip(u16::try_from(height).ok());
    let ((width, height), mut bytes) = (sides.ok_or("a side may have 65,535 pixels")?, Vec::new());
    let colours = if channels == 1 { ColorType::Luma } else { ColorType::Rgb };
    Encoder::new(&mut bytes, quality).encode(pixels, width, height, colours)?;
    Ok(bytes)
}
