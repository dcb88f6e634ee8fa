//! Collects the decoded values of a leaf, sharing a page's bytes where it can.

use std::ops::Range;

use arrow::array::{ArrayData, ArrayRef, make_array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow::datatypes::DataType;
use bytemuck::{cast_slice, cast_slice_mut};
use bytes::Bytes;

use super::input::Input;
use super::memory::Block;
use super::page::Body;
use crate::Result;
use crate::array::values::element::vectorized;
use crate::io::parquet::hybrid::Run;
use crate::limits::check_expansion;

pub(super) struct ValueBuilder {
    width: usize,
    /// All values so far, while they are one stretch of one page. `owned` is empty until then.
    shared: Option<Bytes>,
    owned: Block,
    /// The bytes to make room for at once, if any must be copied.
    pub(super) expected_bytes: usize,
}

impl ValueBuilder {
    pub(super) fn new(width: usize) -> Self {
        Self { width, shared: None, owned: Block::default(), expected_bytes: 0 }
    }

    fn grow(&mut self, count: usize) -> Result<&mut [u8]> {
        check_expansion(self.owned.len() / self.width + count, self.width)?;
        if self.owned.is_empty() && self.expected_bytes > 0 {
            self.owned = Block::with_room(std::mem::take(&mut self.expected_bytes));
        }
        let earlier = self.shared.take().unwrap_or_default();
        let (front, rest) = self.owned.grow(earlier.len() + count * self.width).split_at_mut(earlier.len());
        front.copy_from_slice(&earlier);
        Ok(rest)
    }

    pub(super) fn push_plain(
        &mut self,
        input: &Input,
        body: &Body,
        in_file: usize,
        values: Range<usize>,
    ) -> Result<()> {
        let (width, bytes) = (self.width, values.start * in_file..values.end * in_file);
        if in_file == width && !body.is_loaded() {
            input.fill(body.position(bytes.start), self.grow(values.len())?)?;
        } else if in_file == width && self.shared.is_none() && self.owned.is_empty() {
            self.shared = Some(body.bytes(input, bytes)?);
        } else {
            narrow(&body.bytes(input, bytes)?, in_file, self.grow(values.len())?, width);
        }
        Ok(())
    }

    pub(super) fn push_indexed(
        &mut self,
        run: &mut Run,
        indices: (&[u8], usize),
        dictionary: &[u8],
        values: Range<usize>,
    ) -> Result<()> {
        let (width, out) = (self.width, self.grow(values.len())?);
        match width {
            1 => run.gather::<u8>(indices, dictionary, values.start, out),
            2 => run.gather::<u16>(indices, cast_slice(dictionary), values.start, cast_slice_mut(out)),
            4 => run.gather::<u32>(indices, cast_slice(dictionary), values.start, cast_slice_mut(out)),
            _ => run.gather::<u64>(indices, cast_slice(dictionary), values.start, cast_slice_mut(out)),
        }
    }

    /// An array of `len` slots, with zeros in the `holes` and the values in all others.
    pub(super) fn finish(
        self,
        data_type: &DataType,
        len: usize,
        holes: &[Range<usize>],
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef> {
        let width = self.width;
        let mut bytes = self.shared.unwrap_or_else(|| self.owned.freeze());
        if !holes.is_empty() {
            check_expansion(len, width)?;
            let (mut spread, mut rest, mut filled) = (Block::new(len * width), &bytes[..], 0);
            for hole in holes.iter().chain([&(len..len)]) {
                let (values, later) = rest.split_at(hole.start * width - filled);
                spread[filled..hole.start * width].copy_from_slice(values);
                spread[hole.start * width..hole.end * width].fill(0);
                (rest, filled) = (later, hole.end * width);
            }
            bytes = spread.freeze();
        }
        let buffer = match data_type {
            DataType::Boolean => BooleanBuffer::collect_bool(len, |at| bytes[at] != 0).into_inner(),
            _ => Buffer::from(bytes),
        };
        let data = ArrayData::builder(data_type.clone()).len(len).add_buffer(buffer).nulls(nulls);
        Ok(make_array(data.align_buffers(true).build()?))
    }
}

/// Copies elements, dropping the upper bytes that Parquet adds to 8- and 16-bit integers.
pub(super) fn narrow(in_file: &[u8], stored_width: usize, out: &mut [u8], width: usize) {
    if stored_width == width {
        return out.copy_from_slice(in_file);
    }
    let words = in_file.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
    vectorized(
        #[inline(always)]
        || match width {
            1 => out.iter_mut().zip(words).for_each(|(slot, word)| *slot = word as u8),
            _ => {
                out.as_chunks_mut().0.iter_mut().zip(words).for_each(|(slot, word)| *slot = (word as u16).to_le_bytes())
            }
        },
    );
}
