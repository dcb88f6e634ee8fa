//! One array of packed elements in a file, read by rows of its first axis.

use std::fmt::Debug;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;

use super::encoding::Encoding;
use crate::array::values::strided;
use crate::array::values::strided::{Stride, Strides};
use crate::io::batches::source::BATCH_BYTES;
use crate::io::storage::input_file::{InputFile, OpenFile};
use crate::limits::MAX_DENSE_ELEMENTS;
use crate::types::{Shape, Shown, shape};
use crate::{Result, TensorArray, TensorType};

/// What one read in Fortran order aims at. A power of two would crowd the transposition into few cache sets.
const FORTRAN_RUN_BYTES: usize = 4160;

/// The most of an array in Fortran order that is transposed at once, unless one row is larger.
const FORTRAN_BLOCK_BYTES: usize = 32 << 20;

/// The most room that is made for bytes before they have arrived.
const TRUSTED_BYTES: usize = 64 << 20;

/// Where the bytes of an array are: a file, or a member of an archive.
pub(crate) trait Storage: Debug + Send + Sync {
    /// The bytes of `span`. Any checksum is verified when the reader reports its end.
    fn stream(&self, span: Range<u64>) -> Result<Box<dyn Read + Send>>;

    /// Lends a file that has the bytes from the given position on, for reads in any order.
    fn with_file(&self, read: &mut dyn FnMut(&mut OpenFile, u64) -> Result<()>) -> Result<()>;

    /// Whether a stream costs no more when it starts in the middle.
    fn splits(&self) -> bool;
}

impl Storage for InputFile {
    fn stream(&self, span: Range<u64>) -> Result<Box<dyn Read + Send>> {
        Ok(self.open()?.into_span(span)?)
    }

    fn with_file(&self, read: &mut dyn FnMut(&mut OpenFile, u64) -> Result<()>) -> Result<()> {
        read(&mut self.open()?, 0)
    }

    fn splits(&self) -> bool {
        true
    }
}

/// An array whose size has been checked against its storage. One of rank 0 counts as one row.
#[derive(Clone, Debug)]
pub(crate) struct PackedArray {
    storage: Arc<dyn Storage>,
    start: u64,
    encoding: Encoding,
    shape: Shape,
    fortran: bool,
}

impl PackedArray {
    /// An array in C order that must fill `span` exactly.
    pub(crate) fn new(
        storage: Arc<dyn Storage>,
        span: Range<u64>,
        encoding: Encoding,
        shape: &[usize],
    ) -> Result<Self> {
        shape::check_rank(shape.len().saturating_sub(1))?;
        let needed = shape::size(shape)? as u128 * encoding.width as u128;
        let found = u128::from(span.end.saturating_sub(span.start));
        let what = format_args!("{} {} takes {needed} bytes, but there are {found}", encoding.dtype, Shown(shape));
        ensure!(needed <= found, Format, "the file is cut short: {what}");
        ensure!(needed == found, Format, "more data follows the array: {what}");
        ensure!(
            needed > 0 || shape.iter().all(|&size| size <= MAX_DENSE_ELEMENTS),
            Limit,
            "an empty array claims the shape {}, and the limit for each axis is {MAX_DENSE_ELEMENTS}",
            Shown(shape)
        );
        Ok(Self { storage, start: span.start, encoding, shape: shape.into(), fortran: false })
    }

    /// The same bytes with the first axis varying fastest.
    pub(crate) fn in_fortran_order(mut self) -> Self {
        self.fortran = self.shape.len() > 1 && !self.shape.contains(&0);
        self
    }

    pub(crate) fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub(crate) fn encoding(&self) -> Encoding {
        self.encoding
    }

    pub(crate) fn rows(&self) -> usize {
        self.shape.first().copied().unwrap_or(1)
    }

    fn row_shape(&self) -> &[usize] {
        self.shape.get(1..).unwrap_or_default()
    }

    fn row_size(&self) -> usize {
        self.row_shape().iter().product()
    }

    pub(crate) fn row_type(&self) -> Result<TensorType> {
        TensorType::fixed(self.encoding.dtype, self.row_shape())
    }

    pub(crate) fn row_bytes(&self) -> usize {
        self.row_size().saturating_mul(self.encoding.width)
    }

    /// The fewest rows that are worth reading on their own, if the array can be read in parts.
    pub(crate) fn least_part(&self) -> Option<usize> {
        let rows = if self.fortran { self.fortran_block_rows() } else { 1 };
        // Several readers would each hold a block.
        let modest = !self.fortran || rows.saturating_mul(self.row_bytes()) <= FORTRAN_BLOCK_BYTES / 4;
        (self.storage.splits() && modest).then_some(rows)
    }

    fn fortran_block_rows(&self) -> usize {
        let wanted = (FORTRAN_RUN_BYTES / self.encoding.width).max(BATCH_BYTES / self.row_bytes());
        wanted.min(FORTRAN_BLOCK_BYTES / self.row_bytes()).max(1)
    }

    pub(crate) fn reader(&self, rows: Range<usize>) -> Result<RowReader> {
        let input: Box<dyn Read + Send> = if self.fortran {
            Box::new(FortranRows { array: self.clone(), rows: rows.clone(), block: io::Cursor::default() })
        } else {
            self.storage.stream(self.position(rows.start)..self.position(rows.end))?
        };
        Ok(RowReader { array: self.clone(), input, rows })
    }

    fn position(&self, row: usize) -> u64 {
        self.start + row as u64 * self.row_bytes() as u64
    }

    /// All elements in row-major order.
    pub(crate) fn read_all(&self) -> Result<ArrayRef> {
        self.reader(0..self.rows())?.values(self.rows())
    }

    /// The elements of `rows`, which must exist, in the order given.
    pub(crate) fn take(&self, rows: &[usize]) -> Result<ArrayRef> {
        let mut bytes = Vec::with_capacity(rows.len().saturating_mul(self.row_bytes()).min(TRUSTED_BYTES));
        self.storage.with_file(&mut |file, base| {
            file.expect(rows.iter().map(|&row| base + self.position(row)..base + self.position(row + 1)));
            let mut runs = rows.chunk_by(|row, next| row + 1 == *next);
            runs.try_for_each(|run| self.fetch(file, base, run[0]..run[0] + run.len(), &mut bytes))
        })?;
        self.encoding.decode(bytes).map_err(|error| error.map_row(|element| rows[element / self.row_size()]))
    }

    /// `values` as `rows` rows of this array.
    pub(crate) fn column(&self, rows: usize, values: ArrayRef) -> Result<ArrayRef> {
        TensorArray::fixed(self.row_type()?, rows, None, values).to_arrow()
    }

    /// Appends the bytes of `rows` in row-major order.
    fn fetch(&self, file: &mut OpenFile, base: u64, rows: Range<usize>, out: &mut Vec<u8>) -> Result<()> {
        let (filled, size) = (out.len(), rows.len() * self.row_bytes());
        if !self.fortran {
            file.seek(SeekFrom::Start(base + self.position(rows.start)))?;
            out.resize(filled + size, 0);
            return Ok(file.read_exact(&mut out[filled..])?);
        }
        let width = self.encoding.width;
        let (run, gap) = (rows.len() * width, (self.rows() - rows.len()) * width);
        let first = file.seek(SeekFrom::Start(base + self.start + (rows.start * width) as u64))?;
        let starts = (0..self.row_size()).map(|element| first + (element * (run + gap)) as u64);
        file.expect(starts.map(|start| start..start + run as u64));
        // Reading through a short gap is cheaper than a system call to skip it.
        let mut input = BufReader::with_capacity(if gap < FORTRAN_RUN_BYTES { 1 << 16 } else { 0 }, file);
        let mut block = vec![0; size];
        for run in block.chunks_exact_mut(run) {
            input.read_exact(run)?;
            input.seek_relative(gap as i64)?;
        }

        let words = width / self.encoding.word();
        let (mut axes, mut step) = (Strides::new(), words);
        for &count in std::iter::once(&rows.len()).chain(self.row_shape()) {
            axes.push(Stride { count, step: step as isize });
            step *= count;
        }
        axes.push(Stride { count: words, step: 1 });
        let transposed = match self.encoding.word() {
            1 => rearrange::<1>(block, &axes),
            2 => rearrange::<2>(block, &axes),
            4 => rearrange::<4>(block, &axes),
            _ => rearrange::<8>(block, &axes),
        };
        match filled {
            0 => *out = transposed,
            _ => out.extend_from_slice(&transposed),
        }
        Ok(())
    }
}

fn rearrange<const N: usize>(bytes: Vec<u8>, axes: &[Stride]) -> Vec<u8>
where
    [u8; N]: Default + bytemuck::Pod,
{
    let mut words = Vec::with_capacity(bytes.len() / N);
    strided::copy(bytes.as_chunks::<N>().0, 0, axes, &mut words);
    words.into_flattened()
}

/// The bytes of an array in Fortran order, as C order would have them.
struct FortranRows {
    array: PackedArray,
    rows: Range<usize>,
    block: io::Cursor<Vec<u8>>,
}

impl Read for FortranRows {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.block.position() == self.block.get_ref().len() as u64 && !self.rows.is_empty() {
            let next = self.rows.start..self.rows.end.min(self.rows.start + self.array.fortran_block_rows());
            self.rows.start = next.end;
            self.block = io::Cursor::default();
            let mut fetch =
                |file: &mut OpenFile, base| self.array.fetch(file, base, next.clone(), self.block.get_mut());
            self.array.storage.with_file(&mut fetch).map_err(|error| match error.kind() {
                crate::ErrorKind::Io => io::Error::other(error),
                _ => io::Error::new(io::ErrorKind::InvalidData, error),
            })?;
        }
        self.block.read(out)
    }
}

/// Reads the rows of an array in order.
pub(crate) struct RowReader {
    array: PackedArray,
    input: Box<dyn Read + Send>,
    rows: Range<usize>,
}

impl RowReader {
    /// The elements of the next `count` rows, which must exist.
    pub(crate) fn values(&mut self, count: usize) -> Result<ArrayRef> {
        let (first, size) = (self.rows.start, count * self.array.row_bytes());
        let mut bytes = Vec::with_capacity(size.min(TRUSTED_BYTES));
        self.input.by_ref().take(size as u64).read_to_end(&mut bytes)?;
        ensure!(bytes.len() == size, Format, "the file is cut short");
        self.rows.start += count;
        if self.rows.is_empty() {
            self.finish()?;
        }
        let values = self.array.encoding.decode(bytes);
        values.map_err(|error| error.map_row(|element| first + element / self.array.row_size()))
    }

    /// The next `count` rows as a column.
    pub(crate) fn column(&mut self, count: usize) -> Result<ArrayRef> {
        let values = self.values(count)?;
        self.array.column(count, values)
    }

    /// Skips to the end, where a checksum is verified.
    pub(crate) fn finish(&mut self) -> Result<()> {
        Ok(io::copy(&mut self.input, &mut io::sink()).map(drop)?)
    }
}
