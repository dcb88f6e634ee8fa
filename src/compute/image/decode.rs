//! Columns of encoded images, as tensors.

use arrow::array::{Array, AsArray, BinaryViewArray};
use arrow::buffer::NullBuffer;
use arrow::compute::cast;
use arrow::datatypes::DataType;

use super::codecs;
use super::picture::{ImageMode, Picture};
#[cfg(feature = "sql")]
use super::resize::{Resampler, ResizeMethod, Target};
use crate::array::Frame;
use crate::array::values::element::Element;
use crate::error::named;
use crate::limits::check_expansion;
use crate::{DType, ErrorKind, Result, TensorArray, TensorType};

/// A JPEG is decoded smaller only while it stays this many times as large as the result, so that little changes.
#[cfg(feature = "sql")]
const SHRINK_MARGIN: usize = 4;

words! {
    /// What becomes of an image that cannot be decoded.
    pub enum OnError {
        /// An error that names its row.
        Error = "error",
        /// A null row.
        Null = "null",
    }
}

/// Refuses a type that is neither bytes nor Hugging Face's struct of `bytes` and `path`.
pub(crate) fn check_encoded(data_type: &DataType) -> Result<()> {
    use DataType::*;
    match data_type {
        Null | Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Ok(()),
        Dictionary(_, values) => check_encoded(values),
        Struct(members) if let Some((_, bytes)) = members.find("bytes") => check_encoded(bytes.data_type()),
        Utf8 | LargeUtf8 | Utf8View => bail!(Type, "expected bytes, but got text; read_files gives the bytes of paths"),
        other => bail!(Type, "expected bytes, or a struct with the member bytes, but got {other}"),
    }
}

struct Encoded {
    bytes: BinaryViewArray,
    /// The rows that have an image, if only by its path.
    present: Option<NullBuffer>,
}

impl Encoded {
    fn new(column: &dyn Array) -> Result<Self> {
        check_encoded(column.data_type())?;
        let member = |name: &str| column.as_struct_opt()?.column_by_name(name).map(|member| &**member);
        let bytes = member("bytes").unwrap_or(column);
        let views = match bytes.data_type() {
            DataType::FixedSizeBinary(_) => cast(&cast(bytes, &DataType::Binary)?, &DataType::BinaryView)?,
            _ => cast(bytes, &DataType::BinaryView)?,
        };
        let has_something = match member("path") {
            Some(paths) => {
                views.logical_nulls().zip(paths.logical_nulls()).map(|(a, b)| (a.inner() | b.inner()).into())
            }
            None => views.logical_nulls(),
        };
        let present = NullBuffer::union(column.logical_nulls().as_ref(), has_something.as_ref());
        Ok(Self { bytes: views.as_binary_view().clone(), present })
    }

    fn get(&self, row: usize) -> Option<Result<&[u8]>> {
        let only_path = || error!(Value, "the image has a path but no bytes; join it with read_files on that path");
        let is_present = self.present.as_ref().is_none_or(|present| present.is_valid(row));
        is_present.then(|| self.bytes.is_valid(row).then(|| self.bytes.value(row)).ok_or_else(only_path))
    }

    /// Rows of the type `ty`, each with the shape and the elements that `read` gives.
    fn map<T: Element, S: AsRef<[usize]>>(
        &self,
        ty: TensorType,
        on_error: OnError,
        mut read: impl FnMut(&[u8]) -> Result<(S, Vec<T>)>,
    ) -> Result<TensorArray> {
        let (mut frame, mut values) = (Frame::default(), Vec::new());
        for row in 0..self.bytes.len() {
            match self.get(row).map(|bytes| read(bytes?)) {
                Some(Ok((shape, mut own))) => {
                    frame.push(shape.as_ref());
                    check_expansion(values.len() + own.len(), size_of::<T>())?;
                    if values.is_empty() { values = own } else { values.append(&mut own) }
                }
                // The mode does not suit the image, which is no fault of that.
                Some(Err(error)) if error.kind() == ErrorKind::Type => return Err(error.at_row(row)),
                Some(Err(error)) if on_error == OnError::Error => {
                    return Err(error.with_remark("the option on_error=null gives null for such a row").at_row(row));
                }
                _ => frame.push_null(&ty),
            }
        }
        frame.finish(ty, T::into_array(values))
    }
}

pub(crate) fn decoded_type(mode: ImageMode) -> Result<TensorType> {
    TensorType::dense(
        if mode == ImageMode::I16 { DType::UInt16 } else { DType::UInt8 },
        &[None, None, Some(mode.channels())],
    )
}

/// Decodes JPEG, PNG, WebP and GIF, known by their content, to `uint8` [height, width, channels], turned as EXIF says.
///
/// `images` holds bytes, or Hugging Face's structs of `bytes` and `path`.
///
/// ```
/// use tensorcol::TensorArray;
/// use tensorcol::compute::{ImageFormat, ImageMode, OnError, decode_image, encode_image};
///
/// let grey = TensorArray::from_values(1, &[1, 2], vec![0u8, 200])?;
/// let png = encode_image(&grey, ImageFormat::Png, None)?.to_arrow()?;
/// assert_eq!(decode_image(&png, ImageMode::L, OnError::Error)?.to_json(0)?, "[[[0], [200]]]");
/// # Ok::<(), tensorcol::Error>(())
/// ```
///
/// # Errors
/// If an image is broken, cut short, of another format or has more than 178,956,970 pixels, unless `on_error` says null.
pub fn decode_image(images: &dyn Array, mode: ImageMode, on_error: OnError) -> Result<TensorArray> {
    named("decode_image", || {
        let (images, ty) = (Encoded::new(images)?, decoded_type(mode)?);
        match mode {
            ImageMode::P => images.map(ty, on_error, |bytes| stored_numbers(bytes, u8::from_be_bytes)),
            ImageMode::I16 => images.map(ty, on_error, |bytes| stored_numbers(bytes, u16::from_be_bytes)),
            _ => images.map(ty, on_error, |bytes| {
                let header = codecs::header(bytes)?;
                let picture = header.orientation.turned(codecs::decode(bytes, &header, 1)?.0.in_mode(mode));
                Ok((picture.shape, picture.pixels))
            }),
        }
    })
}

fn stored_numbers<T, const WIDTH: usize>(bytes: &[u8], read: fn([u8; WIDTH]) -> T) -> Result<([usize; 3], Vec<T>)> {
    let header = codecs::header(bytes)?;
    let unfit = || error!(Type, "the modes P and I;16 take a PNG with a palette, or a grey one of up to 8 and 16 bits");
    let Picture { shape, pixels } =
        header.orientation.turned(codecs::numbers(bytes, &header, WIDTH)?.ok_or_else(unfit)?);
    Ok(([shape[0], shape[1], 1], pixels.as_chunks().0.iter().map(|&number| read(number)).collect()))
}

/// Decodes and resizes one image at a time, and a large JPEG at a smaller scale. `method` is not `nearest`, and
/// `mode` has colours.
#[cfg(feature = "sql")]
pub(crate) fn decode_resized(
    images: &dyn Array,
    (mode, on_error): (ImageMode, OnError),
    target: Target,
    method: ResizeMethod,
) -> Result<TensorArray> {
    let (ty, mut resampler) = (target.result_type(&decoded_type(mode)?, method)?, Resampler::new(method));
    check_expansion(ty.size().unwrap_or(0).saturating_mul(images.len()), 1)?;
    Encoded::new(images)?.map(ty, on_error, |bytes| {
        let header = codecs::header(bytes)?;
        let ([height, width, _], upright) = (header.shape, target.sides_for(header.upright_sides())?);
        let [new_height, new_width] = header.orientation.sides(upright);
        let (picture, shrink) =
            codecs::decode(bytes, &header, (height / new_height).min(width / new_width) / SHRINK_MARGIN)?;
        let picture = picture.in_mode(mode);
        check_expansion(new_height.saturating_mul(new_width), mode.channels())?;
        let mut resized = Picture::blank([new_height, new_width, mode.channels()]);
        // A smaller scale rounds each side up.
        let extent = [height, width].map(|side| side as f64 / shrink as f64);
        resampler.bytes((&picture.pixels, picture.shape), extent, (&mut resized.pixels, resized.shape))?;
        let resized = header.orientation.turned(resized);
        Ok((resized.shape, resized.pixels))
    })
}

pub(crate) fn image_shape_type() -> Result<TensorType> {
    TensorType::fixed(DType::Int64, &[3])
}

/// The height and width that [`decode_image`] would give, and the channels that are stored, from the header alone.
///
/// # Errors
/// If a header is broken or of another format, unless `on_error` says null.
pub fn image_shape(images: &dyn Array, on_error: OnError) -> Result<TensorArray> {
    named("image_shape", || {
        Encoded::new(images)?.map(image_shape_type()?, on_error, |bytes| {
            let header = codecs::header(bytes)?;
            let [height, width] = header.upright_sides();
            Ok(([3], vec![height as i64, width as i64, header.shape[2] as i64]))
        })
    })
}

/// The pixels that the header of each row claims, or none for a column that holds no images.
#[cfg(feature = "sql")]
pub(crate) fn claimed_pixels(column: &dyn Array) -> Vec<usize> {
    let Ok(images) = Encoded::new(column) else { return Vec::new() };
    let pixels = |row: usize| {
        let bytes = images.get(row)?.ok()?;
        codecs::header(bytes).ok().map(|header| header.shape[0].saturating_mul(header.shape[1]))
    };
    (0..column.len()).map(|row| pixels(row).unwrap_or(0)).collect()
}
