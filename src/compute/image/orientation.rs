//! How EXIF says that stored pixels must be turned to stand upright.

use exif::{In, Reader, Tag};

use super::picture::Picture;
use crate::array::values::strided::{Stride, copy};

/// EXIF's number, from 1 to 8, or 0 where there is none.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Orientation(u32);

impl Orientation {
    pub(super) const UNSTATED: Self = Self(0);

    /// Cameras write many faulty tags, which must not hide this one.
    pub(super) fn in_exif(block: Option<&[u8]>) -> Self {
        let read = |block: &[u8]| {
            let tiff = block.strip_prefix(b"Exif\0\0").unwrap_or(block).to_vec();
            let tags = Reader::new().continue_on_error(true).read_raw(tiff);
            let tags = tags.or_else(|faults| faults.distill_partial_result(drop)).ok()?;
            tags.get_field(Tag::Orientation, In::PRIMARY)?.value.get_uint(0)
        };
        block.and_then(read).filter(|number| (1..=8).contains(number)).map_or(Self::UNSTATED, Self)
    }

    /// Editors may note it in XMP alone.
    pub(super) fn or_in_xmp(self, xmp: Option<&[u8]>) -> Self {
        let read = |xmp: &[u8]| {
            let text = String::from_utf8_lossy(xmp);
            let value = text.split_once("tiff:Orientation")?.1.trim_start_matches(['=', '"', '\'', '>']);
            value.chars().next()?.to_digit(10)
        };
        let noted = xmp.filter(|_| self == Self::UNSTATED).and_then(read);
        noted.filter(|number| (1..=8).contains(number)).map_or(self, Self)
    }

    /// A height and a width after turning, or before it.
    pub(super) fn sides(self, [height, width]: [usize; 2]) -> [usize; 2] {
        if self.0 >= 5 { [width, height] } else { [height, width] }
    }

    pub(super) fn turned(self, picture: Picture) -> Picture {
        if self.0 <= 1 {
            return picture;
        }
        let ([height, width, channels], mut start) = (picture.shape, 0);
        let mut walk = |count: usize, step: usize, is_backwards: bool| {
            start += if is_backwards { (count - 1) * step } else { 0 };
            Stride { count, step: if is_backwards { -(step as isize) } else { step as isize } }
        };
        let down = walk(height, width * channels, matches!(self.0, 3 | 4 | 6 | 7));
        let across = walk(width, channels, matches!(self.0, 2 | 3 | 7 | 8));
        let [outer, inner] = if self.0 >= 5 { [across, down] } else { [down, across] };
        let mut pixels = Vec::with_capacity(picture.pixels.len());
        copy(&picture.pixels, start, &[outer, inner, Stride { count: channels, step: 1 }], &mut pixels);
        Picture { shape: [outer.count, inner.count, channels], pixels }
    }
}
