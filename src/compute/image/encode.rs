//! Tensors as encoded images.

use super::codecs::ImageFormat;
use super::resize::sides_and_channels;
use crate::array::values::element::Element;
use crate::error::named;
use crate::{DType, Result, TensorArray, TensorType};

const USUAL_QUALITY: u8 = 90;

fn check_channels(channels: usize, format: ImageFormat) -> Result<()> {
    let (fits, expected) = match format {
        ImageFormat::Jpeg => (matches!(channels, 1 | 3), "1 or 3"),
        _ => (matches!(channels, 1..=4), "1 to 4"),
    };
    ensure!(fits, Shape, "a {format} has {expected} channels on the last axis, but there are {channels}");
    Ok(())
}

pub(crate) fn encoded_type(images: &TensorType, format: ImageFormat, quality: Option<u8>) -> Result<TensorType> {
    ensure!(format != ImageFormat::Gif, Value, "GIF is only read; expected one of jpeg, png, webp");
    ensure!(quality.is_none() || format == ImageFormat::Jpeg, Value, "only JPEG has a quality; {format} loses nothing");
    ensure!(quality.is_none_or(|quality| (1..=100).contains(&quality)), Value, "expected a quality from 1 to 100");
    let (dtype, advice) = (images.dtype(), "scale them to 0 to 255, and use tensor_cast");
    ensure!(dtype == DType::UInt8, Type, "expected uint8 elements, but they are {dtype}; {advice}");
    let [.., channels] = sides_and_channels(images.as_dense()?.dims(), Some(1))?;
    channels.map_or(Ok(()), |channels| check_channels(channels, format))?;
    Ok(TensorType::scalar(DType::Bytes))
}

/// The bytes of a JPEG, a PNG or a lossless WebP of each `uint8` [height, width] or [height, width, channels].
///
/// Only a JPEG has a `quality`, from 1 to 100, which is 90 by default.
///
/// # Errors
/// If the format cannot hold the elements, the channels or the size.
pub fn encode_image(images: &TensorArray, format: ImageFormat, quality: Option<u8>) -> Result<TensorArray> {
    named("encode_image", || {
        encoded_type(&images.ty, format, quality)?;
        let (images, mut total) = (images.as_dense()?, 0);
        let pixels = images.values::<u8>()?;
        let mut encode = |row: usize| {
            let shape = sides_and_channels(&images.row_shape(row), 1)?;
            check_channels(shape[2], format)?;
            let bytes = format.encode(shape, &pixels[images.span(row)], quality.unwrap_or(USUAL_QUALITY))?;
            total += bytes.len();
            ensure!(total <= i32::MAX as usize, Limit, "the images of one batch may take 2 GB");
            Ok(bytes)
        };
        let encoded = images.valid_rows().map(|row| encode(row).map_err(|error| error.at_row(row)));
        TensorArray::scalars(Vec::<u8>::into_array(encoded.collect::<Result<_>>()?), None)?.spread(images.nulls())
    })
}
