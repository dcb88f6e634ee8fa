//! Rows of lists and structs as bytes and back. Two rows have the same bytes only if they store the same.
//!
//! A run of items starts with a byte that says whether any is null. If none is, their values follow in bulk. Otherwise
//! each has a byte of its own, and then its value unless it is null. Lists give their lengths before their items.

use std::ops::Range;

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, BinaryViewArray, NullBufferBuilder, make_array, make_view};
use arrow::buffer::{BooleanBuffer, Buffer, MutableBuffer, NullBuffer};
use arrow::datatypes::DataType;

use crate::{Offsets, Result};

/// Views count in 32 bits, with a sign in some readers.
const MAX_BUFFER_BYTES: usize = i32::MAX as usize;

/// Whether a type has lists in it, and nothing that cannot be written.
pub(crate) fn is_wide_key(data_type: &DataType) -> bool {
    fn is_writable(data_type: &DataType) -> bool {
        use DataType::*;
        match data_type {
            List(item) | LargeList(item) | FixedSizeList(item, 1..) => is_writable(item.data_type()),
            Struct(members) => !members.is_empty() && members.iter().all(|member| is_writable(member.data_type())),
            other => other.is_primitive() || matches!(other, Boolean | Utf8 | Binary | LargeUtf8 | LargeBinary),
        }
    }
    match data_type {
        DataType::Struct(members) => is_writable(data_type) && members.iter().any(|one| is_wide_key(one.data_type())),
        other => other.is_nested() && is_writable(other),
    }
}

struct Reader {
    nulls: Option<NullBuffer>,
    values: Values,
}

enum Values {
    Plain(Buffer, usize),
    Flags(BooleanBuffer),
    /// Structs have several children, and fixed-size lists several items of one.
    Fixed(Vec<Reader>, usize),
    Lists(Vec<usize>, Box<Reader>),
}

impl Reader {
    fn new(array: &dyn Array) -> Self {
        fn lists<O: arrow::array::OffsetSizeTrait>(offsets: &[O], items: Reader) -> Values {
            Values::Lists(offsets.iter().map(|offset| offset.as_usize()).collect(), items.into())
        }
        let data = array.to_data();
        let text = || Self { nulls: None, values: Values::Plain(data.buffers()[1].clone(), 1) };
        let values = match array.data_type() {
            DataType::Boolean => Values::Flags(array.as_boolean().values().clone()),
            DataType::Utf8 | DataType::Binary => lists(data.buffer::<i32>(0), text()),
            DataType::LargeUtf8 | DataType::LargeBinary => lists(data.buffer::<i64>(0), text()),
            DataType::List(_) => lists(data.buffer::<i32>(0), Self::new(array.as_list::<i32>().values())),
            DataType::LargeList(_) => lists(data.buffer::<i64>(0), Self::new(array.as_list::<i64>().values())),
            DataType::FixedSizeList(_, size) => {
                Values::Fixed(vec![Self::new(array.as_fixed_size_list().values())], *size as usize)
            }
            DataType::Struct(_) => {
                Values::Fixed(array.as_struct().columns().iter().map(|one| Self::new(one)).collect(), 1)
            }
            plain => {
                let width = plain.primitive_width().unwrap_or(0);
                Values::Plain(data.buffers()[0].slice(data.offset() * width), width)
            }
        };
        Self { nulls: array.nulls().filter(|nulls| nulls.null_count() > 0).cloned(), values }
    }

    fn write_run(&self, items: Range<usize>, out: &mut Vec<u8>) {
        let nulls = self.nulls.as_ref().filter(|nulls| items.clone().any(|item| nulls.is_null(item)));
        out.push(nulls.is_some().into());
        let Some(nulls) = nulls else { return self.write_values(items, out) };
        for item in items {
            out.push(nulls.is_null(item).into());
            if nulls.is_valid(item) {
                self.write_values(item..item + 1, out);
            }
        }
    }

    fn write_values(&self, Range { start, end }: Range<usize>, out: &mut Vec<u8>) {
        match &self.values {
            Values::Plain(bytes, width) => out.extend_from_slice(&bytes[start * width..end * width]),
            Values::Flags(flags) => out.extend((start..end).map(|item| u8::from(flags.value(item)))),
            Values::Fixed(children, size) => {
                children.iter().for_each(|one| one.write_run(start * size..end * size, out))
            }
            Values::Lists(offsets, items) => {
                (start..end).for_each(|list| out.extend(((offsets[list + 1] - offsets[list]) as u64).to_le_bytes()));
                items.write_run(offsets[start]..offsets[end], out);
            }
        }
    }
}

/// `bytes` is about what the rows weigh.
pub(super) fn to_bytes(array: &dyn Array, bytes: usize) -> Result<BinaryViewArray> {
    let (reader, mut views, mut buffers) = (Reader::new(array), Vec::with_capacity(array.len()), Vec::new());
    let mut out = Vec::with_capacity(bytes.min(MAX_BUFFER_BYTES) + 16 * array.len());
    for row in 0..array.len() {
        if out.len() > MAX_BUFFER_BYTES / 2 {
            buffers.push(Buffer::from_vec(std::mem::take(&mut out)));
        }
        let start = out.len();
        if array.is_valid(row) {
            reader.write_values(row..row + 1, &mut out);
        }
        ensure!(out.len() <= MAX_BUFFER_BYTES, Limit, "a key of GROUP BY, DISTINCT or a join may have at most 1 GB");
        views.push(make_view(&out[start..], buffers.len() as u32, start as u32));
    }
    buffers.push(Buffer::from_vec(out));
    Ok(BinaryViewArray::try_new(views.into(), buffers, array.nulls().cloned())?)
}

struct Builder {
    data_type: DataType,
    nulls: NullBufferBuilder,
    /// Plain values, or a byte for each flag.
    values: MutableBuffer,
    lengths: Vec<usize>,
    children: Vec<Builder>,
}

fn take<'a>(bytes: &mut &'a [u8], count: usize) -> &'a [u8] {
    bytes.split_off(..count).expect("the bytes are those of a row of this type")
}

impl Builder {
    fn new(data_type: &DataType) -> Self {
        use DataType::*;
        let children = match data_type {
            List(item) | LargeList(item) | FixedSizeList(item, _) => vec![Self::new(item.data_type())],
            Struct(members) => members.iter().map(|member| Self::new(member.data_type())).collect(),
            Utf8 | Binary | LargeUtf8 | LargeBinary => vec![Self::new(&UInt8)],
            _ => Vec::new(),
        };
        let (nulls, values) = (NullBufferBuilder::new(0), MutableBuffer::new(0));
        Self { data_type: data_type.clone(), nulls, values, lengths: Vec::new(), children }
    }

    /// The items that each child has for one of this, unless that varies.
    fn size(&self) -> Option<usize> {
        match self.data_type {
            DataType::FixedSizeList(_, size) => Some(size as usize),
            DataType::Struct(_) => Some(1),
            _ => None,
        }
    }

    fn width(&self) -> usize {
        self.data_type.primitive_width().unwrap_or(1)
    }

    fn read_run(&mut self, count: usize, bytes: &mut &[u8]) {
        if take(bytes, 1) == [0] {
            return self.read_values(count, bytes);
        }
        (0..count).for_each(|_| if take(bytes, 1) == [0] { self.read_values(1, bytes) } else { self.push_null() });
    }

    fn read_values(&mut self, count: usize, bytes: &mut &[u8]) {
        self.nulls.append_n_non_nulls(count);
        let items = match self.size() {
            _ if self.children.is_empty() => return self.values.extend_from_slice(take(bytes, count * self.width())),
            Some(size) => count * size,
            None => {
                let lengths =
                    take(bytes, 8 * count).as_chunks().0.iter().map(|&length| u64::from_le_bytes(length) as usize);
                self.lengths.extend(lengths.clone());
                lengths.sum()
            }
        };
        self.children.iter_mut().for_each(|child| child.read_run(items, bytes));
    }

    fn push_null(&mut self) {
        self.nulls.append_null();
        self.make_room(1);
    }

    fn make_room(&mut self, count: usize) {
        match self.size() {
            _ if self.children.is_empty() => self.values.extend_zeros(count * self.width()),
            Some(size) => self.children.iter_mut().for_each(|child| {
                child.nulls.append_n_non_nulls(count * size);
                child.make_room(count * size);
            }),
            None => self.lengths.resize(self.lengths.len() + count, 0),
        }
    }

    fn finish(mut self) -> Result<ArrayData> {
        use DataType::*;
        let offsets = Offsets::from_lengths(self.lengths);
        let mut buffers = match &self.data_type {
            List(_) | Utf8 | Binary => vec![offsets.to_small()?.into_inner().into_inner()],
            LargeList(_) | LargeUtf8 | LargeBinary => vec![offsets.to_large().into_inner().into_inner()],
            FixedSizeList(..) | Struct(_) => Vec::new(),
            Boolean => vec![self.values.iter().map(|&flag| flag != 0).collect::<BooleanBuffer>().into_inner()],
            _ => vec![self.values.into()],
        };
        if !self.data_type.is_nested() {
            buffers.extend(self.children.pop().map(|text| Buffer::from(text.values)));
        }
        let children = self.children.into_iter().map(Self::finish).collect::<Result<_>>()?;
        let data = ArrayData::builder(self.data_type).len(self.nulls.len()).nulls(self.nulls.finish());
        Ok(data.buffers(buffers).child_data(children).build()?)
    }
}

pub(super) fn from_bytes(rows: &BinaryViewArray, data_type: &DataType) -> Result<ArrayRef> {
    let mut builder = Builder::new(data_type);
    if let [elements] = &mut builder.children[..] {
        elements.values.reserve(rows.lengths().map(|length| length as usize).sum());
    }
    for row in rows {
        match row {
            Some(mut bytes) => builder.read_values(1, &mut bytes),
            None => builder.push_null(),
        }
    }
    builder.finish().map(make_array)
}
