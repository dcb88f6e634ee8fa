//! Seeded random columns, and the ways that the `parquet` crate can write them.

use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType, Field, FieldRef, Schema};
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};
use rand_mt::Mt64;

pub(super) struct Dice(Mt64);

impl Dice {
    pub(super) fn new(seed: u64) -> Self {
        Self(Mt64::new(seed))
    }

    pub(super) fn below(&mut self, limit: usize) -> usize {
        self.0.next_u64() as usize % limit
    }

    pub(super) fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub(super) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    fn lists(&mut self, name: &str, depth: usize) -> FieldRef {
        use DataType::*;
        let data_type = match (depth, self.below(4)) {
            (0, _) => self.pick(&[
                Boolean, Int8, Int16, Int32, Int64, UInt8, UInt8, UInt16, UInt32, UInt64, Float16, Float32, Float64,
            ]),
            (_, 0) => List(self.lists("element", depth - 1)),
            (_, 1) => LargeList(self.lists("element", depth - 1)),
            _ => FixedSizeList(
                self.lists("element", depth - 1),
                self.pick(&[0, 1, 2, 3, 8, 9, 40 / depth.pow(2) as i32]),
            ),
        };
        Field::new(name, data_type, !self.one_in(4)).into()
    }

    /// A column that the fast path serves.
    fn field(&mut self, name: &str) -> FieldRef {
        if self.one_in(4) {
            let members: Vec<_> = ["a", "b"].iter().map(|name| self.field(name)).collect();
            return Field::new_struct(name, members, !self.one_in(4)).into();
        }
        let depth = self.pick(&[0, 1, 1, 1, 1, 2, 2, 3]);
        self.lists(name, depth)
    }

    fn array(&mut self, field: &Field, len: usize) -> ArrayRef {
        let odds = self.pick(&[0, 0, 0, 1, 2, 10, 100]);
        let nulls =
            (field.is_nullable() && odds > 0).then(|| (0..len).map(|_| !self.one_in(odds)).collect::<NullBuffer>());
        let longest = self.pick(&[2, 4, 4, (3000 / (len + 1)).clamp(2, 80)]);
        let lengths: Vec<_> = (0..len).map(|_| self.below(longest)).collect();
        let total = lengths.iter().sum();
        match field.data_type() {
            DataType::Struct(members) => {
                let arrays = members.iter().map(|member| self.array(member, len)).collect();
                Arc::new(StructArray::new(members.clone(), arrays, nulls))
            }
            DataType::List(item) => Arc::new(ListArray::new(
                item.clone(),
                OffsetBuffer::from_lengths(lengths),
                self.array(item, total),
                nulls,
            )),
            DataType::LargeList(item) => {
                let items = self.array(item, total);
                Arc::new(LargeListArray::new(item.clone(), OffsetBuffer::from_lengths(lengths), items, nulls))
            }
            DataType::FixedSizeList(item, size) => {
                let items = self.array(item, len * *size as usize);
                Arc::new(FixedSizeListArray::try_new_with_length(item.clone(), *size, items, nulls, len).unwrap())
            }
            DataType::Utf8 => Arc::new(StringArray::from_iter_values(lengths.iter().map(|&len| "é".repeat(len)))),
            number => {
                let width = number.primitive_width().unwrap_or(1);
                let (distinct, repeats) = (self.pick(&[1, 3, 200, 5000, usize::MAX]), self.pick(&[1, 1, 1, 30]));
                let mut bytes = Vec::new();
                while bytes.len() < len * width {
                    let value = (self.below(distinct) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                    bytes.extend(value.to_le_bytes()[..width].repeat(1 + self.below(repeats)));
                }
                let data = ArrayData::builder(number.clone()).len(len).add_buffer(Buffer::from_slice_ref(bytes));
                make_array(data.nulls(nulls).build().unwrap())
            }
        }
    }

    /// Sliced columns, with one of text among them.
    pub(super) fn batch(&mut self, most_rows: usize) -> RecordBatch {
        let fields = [self.field("x"), Field::new("text", DataType::Utf8, true).into(), self.field("y")];
        let rows = 1 + self.below(most_rows);
        let arrays = fields.iter().map(|field| self.array(field, rows + 5).slice(3, rows)).collect();
        RecordBatch::try_new(Arc::new(Schema::new(fields.to_vec())), arrays).unwrap()
    }

    pub(super) fn properties(&mut self) -> WriterProperties {
        use Compression::*;
        let codecs = [UNCOMPRESSED, UNCOMPRESSED, SNAPPY, ZSTD(Default::default()), LZ4_RAW];
        let (version, dictionary) =
            (self.pick(&[WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0]), self.one_in(2));
        let builder = WriterProperties::builder()
            .set_writer_version(version)
            .set_compression(self.pick(&codecs))
            .set_dictionary_enabled(dictionary)
            .set_dictionary_page_size_limit(self.pick(&[100, 1 << 20]))
            .set_data_page_size_limit(self.pick(&[64, 1000, 1 << 20]))
            .set_write_batch_size(self.pick(&[7, 1024]))
            .set_max_row_group_row_count(Some(self.pick(&[37, 1000])));
        // Otherwise V2 falls back to encodings that the stock reader serves.
        let builder = if self.one_in(4) { builder } else { builder.set_encoding(Encoding::PLAIN) };
        let has_index = self.one_in(2);
        let statistics = if has_index { EnabledStatistics::Page } else { EnabledStatistics::Chunk };
        builder.set_statistics_enabled(statistics).set_offset_index_disabled(!has_index).build()
    }
}
