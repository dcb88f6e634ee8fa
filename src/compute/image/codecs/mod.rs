//! One module for each format. Each offers `header` and `decode`, and all but GIF `encode`.

mod gif;
mod jpeg;
mod png;
mod webp;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::str::FromStr;

use super::orientation::Orientation;
use super::picture::Picture;
use crate::limits::MAX_IMAGE_PIXELS;
use crate::{Error, Result};

/// What a codec's crate says.
type Outcome<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// How an image is encoded. It parses from its name in any letter case, and from `jpg`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum ImageFormat {
    /// Baseline or progressive.
    Jpeg,
    /// Of an animation, the default image.
    Png,
    /// Of an animation, the first frame. It is written without loss.
    WebP,
    /// The first frame. It is not written.
    Gif,
}

/// What an image says of itself before its pixels.
pub(super) struct Header {
    /// Height, width and channels, as they are stored.
    pub shape: [usize; 3],
    pub orientation: Orientation,
}

impl Header {
    pub(super) fn upright_sides(&self) -> [usize; 2] {
        self.orientation.sides([self.shape[0], self.shape[1]])
    }
}

impl ImageFormat {
    /// The format that these bytes start as, whatever their file was called.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0xff, 0xd8, 0xff, ..] => Some(Self::Jpeg),
            [0x89, b'P', b'N', b'G', ..] => Some(Self::Png),
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some(Self::WebP),
            [b'G', b'I', b'F', b'8', ..] => Some(Self::Gif),
            _ => None,
        }
    }

    fn require(bytes: &[u8]) -> Result<Self> {
        Self::of(bytes).ok_or_else(|| {
            let start = bytes[..bytes.len().min(12)].escape_ascii();
            error!(Value, "expected a JPEG, PNG, WebP or GIF, but found {} bytes that start \"{start}\"", bytes.len())
        })
    }

    fn reading<T>(self, read: impl FnOnce() -> Outcome<T>) -> Result<T> {
        let outcome = catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err("its decoder gave up".into()));
        outcome.map_err(|reason| error!(Value, "the {self} is broken or cut short: {}", reason.to_string().trim()))
    }

    pub(super) fn encode(self, shape: [usize; 3], pixels: &[u8], quality: u8) -> Result<Vec<u8>> {
        let outcome = match self {
            Self::Jpeg => jpeg::encode(shape, pixels, quality),
            Self::Png => png::encode(shape, pixels),
            Self::WebP => webp::encode(shape, pixels),
            Self::Gif => Err("it is only read".into()),
        };
        outcome.map_err(|reason| error!(Value, "cannot make a {self} of the shape {shape:?}: {reason}"))
    }
}

impl std::fmt::Display for ImageFormat {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(["JPEG", "PNG", "WebP", "GIF"][*self as usize])
    }
}

impl FromStr for ImageFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match text.trim().trim_start_matches('.').to_ascii_lowercase().as_str() {
            "jpeg" | "jpg" => Self::Jpeg,
            "png" => Self::Png,
            "webp" => Self::WebP,
            "gif" => Self::Gif,
            _ => bail!(Value, "expected one of jpeg, png, webp, but got {text:?}"),
        })
    }
}

pub(super) fn header(bytes: &[u8]) -> Result<Header> {
    let format = ImageFormat::require(bytes)?;
    format.reading(|| match format {
        ImageFormat::Jpeg => jpeg::header(bytes),
        ImageFormat::Png => png::header(bytes),
        ImageFormat::WebP => webp::header(bytes),
        ImageFormat::Gif => gif::header(bytes),
    })
}

fn checked_format(bytes: &[u8], header: &Header) -> Result<ImageFormat> {
    let (format, [height, width, _]) = (ImageFormat::require(bytes)?, header.shape);
    ensure!(height > 0 && width > 0, Value, "the {format} has no pixels");
    ensure!(
        height.saturating_mul(width) <= MAX_IMAGE_PIXELS,
        Limit,
        "the {format} claims {height} by {width} pixels, and the limit is {MAX_IMAGE_PIXELS} in all"
    );
    Ok(format)
}

/// The one number that each pixel stores, as `width` channels of big-endian bytes. `None` if the image has no such.
pub(super) fn numbers(bytes: &[u8], header: &Header, width: usize) -> Result<Option<Picture>> {
    match checked_format(bytes, header)? {
        ImageFormat::Png => ImageFormat::Png.reading(|| png::numbers(bytes, width)),
        _ => Ok(None),
    }
}

/// The pixels as they are stored, and how many times smaller than that they were decoded.
///
/// Only a JPEG is decoded smaller, and at most by `most_shrink`.
pub(super) fn decode(bytes: &[u8], header: &Header, most_shrink: usize) -> Result<(Picture, usize)> {
    let format = checked_format(bytes, header)?;
    format.reading(|| match format {
        ImageFormat::Jpeg => jpeg::decode(bytes, most_shrink),
        ImageFormat::Png => Ok((png::decode(bytes)?, 1)),
        ImageFormat::WebP => Ok((webp::decode(bytes, header)?, 1)),
        ImageFormat::Gif => Ok((gif::decode(bytes, header)?, 1)),
    })
}
