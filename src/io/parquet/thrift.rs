//! As much of Thrift's compact protocol as page headers and a check of the footer need.

pub(super) const TRUE: u8 = 1;
pub(super) const FALSE: u8 = 2;
pub(super) const I32: u8 = 5;
pub(super) const LIST: u8 = 9;
pub(super) const STRUCT: u8 = 12;

/// Parquet's own structures nest far less.
const MAX_DEPTH: usize = 16;

/// The bytes not yet read. Each method gives `None` for bytes that are cut short or malformed.
pub(super) struct Reader<'a>(pub(super) &'a [u8]);

impl Reader<'_> {
    #[inline]
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    #[inline]
    pub(super) fn varint(&mut self) -> Option<u64> {
        let (mut value, mut shift) = (0, 0);
        while shift < u64::BITS {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
            shift += 7;
        }
        None
    }

    /// An `i32` that must not be negative.
    pub(super) fn count(&mut self) -> Option<usize> {
        self.varint()
            .filter(|&zigzag| zigzag.is_multiple_of(2) && zigzag <= u32::MAX.into())
            .map(|zigzag| zigzag as usize / 2)
    }

    /// Hands the id and type of each field of a struct to `read`, which must read or skip its value.
    pub(super) fn fields(&mut self, mut read: impl FnMut(&mut Self, usize, u8) -> Option<()>) -> Option<()> {
        let mut id = 0;
        loop {
            let byte = self.byte()?;
            id = match usize::from(byte >> 4) {
                _ if byte & 15 == 0 => return Some(()),
                // The id of an extension is negative, and no field that we read has such a high one.
                0 => self
                    .varint()
                    .map(|zigzag| if zigzag % 2 == 0 { (zigzag / 2).min(1 << 15) as usize } else { 1 << 15 })?,
                step => id + step,
            };
            read(self, id, byte & 15)?;
        }
    }

    /// The length and the type of the items of a list.
    pub(super) fn list(&mut self) -> Option<(usize, u8)> {
        let byte = self.byte()?;
        let len = if byte >> 4 == 15 { usize::try_from(self.varint()?).ok()? } else { usize::from(byte >> 4) };
        (len <= self.0.len()).then_some((len, byte & 15))
    }

    pub(super) fn skip(&mut self, kind: u8) -> Option<()> {
        self.skip_within(kind, MAX_DEPTH)
    }

    fn skip_within(&mut self, kind: u8, depth: usize) -> Option<()> {
        let depth = depth.checked_sub(1)?;
        let bytes = match kind {
            TRUE | FALSE => 0,
            3 => 1,
            4..=6 => self.varint().map(|_| 0)?,
            7 => 8,
            8 => usize::try_from(self.varint()?).ok()?,
            LIST => match self.list()? {
                (len, TRUE | FALSE) => len,
                (len, item) => return (0..len).try_for_each(|_| self.skip_within(item, depth)),
            },
            STRUCT => return self.fields(|reader, _, kind| reader.skip_within(kind, depth)),
            _ => return None,
        };
        self.0.split_off(..bytes).map(drop)
    }
}

pub(super) fn push_varint(out: &mut Vec<u8>, mut value: usize) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}
