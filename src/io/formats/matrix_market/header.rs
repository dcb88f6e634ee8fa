//! The banner and the size line.

use crate::io::batches::source::BATCH_BYTES;
use crate::io::formats::text::blocks::at_line;
use crate::io::formats::text::lines::{Framing, Lines};
use crate::io::storage::compression::TextFile;
use crate::limits::MAX_MATRIX_MARKET_ROWS;
use crate::types::shape;
use crate::{DType, Result, TensorType};

words! {
    pub(super) enum Storage {
        Coordinate = "coordinate",
        Array = "array",
    }
}

words! {
    pub(super) enum Symmetry {
        General = "general",
        Symmetric = "symmetric",
        Skew = "skew-symmetric",
        Hermitian = "hermitian",
    }
}

#[derive(Clone, Debug)]
pub(super) struct Header {
    pub storage: Storage,
    pub symmetry: Symmetry,
    pub dtype: DType,
    /// Whether entries have no value, and mean 1.
    pub is_pattern: bool,
    pub rows: usize,
    pub columns: usize,
    /// The lines of data that follow.
    pub entries: usize,
    pub size_line: usize,
}

impl Header {
    pub(super) fn read(file: &TextFile) -> Result<Self> {
        let (mut blocks, mut banner) = (Lines::open(file, Framing::lines(None), 2 * BATCH_BYTES as u64)?, None::<Self>);
        loop {
            let lines = blocks.next()?.unwrap_or_default();
            ensure!(!lines.is_empty(), Format, "the file ends before its Matrix Market header is complete");
            for line in lines {
                let text = line.split_comment(banner.as_ref().map(|_| b'%'))?.0;
                match banner {
                    _ if text.is_empty() => {}
                    None => banner = Some(Self::from_banner(text).map_err(at_line(line.number))?),
                    Some(header) => return header.with_sizes(text, line.number).map_err(at_line(line.number)),
                }
            }
        }
    }

    fn from_banner(text: &str) -> Result<Self> {
        let lower = text.to_ascii_lowercase();
        let words: Vec<_> = lower.split_ascii_whitespace().collect();
        let ["%%matrixmarket" | "%matrixmarket", "matrix", storage, field, symmetry] = words[..] else {
            bail!(
                Format,
                "expected a banner like `%%MatrixMarket matrix coordinate real general`, but found `{text:.80}`"
            );
        };
        let (storage, is_pattern) = (storage.parse()?, field == "pattern");
        let dtype = match field {
            "real" | "double" | "pattern" => DType::Float64,
            "integer" => DType::Int64,
            "unsigned-integer" => DType::UInt64,
            _ => bail!(Type, "expected real, integer or pattern values, but they are {field:.40}"),
        };
        ensure!(!is_pattern || storage == Storage::Coordinate, Format, "an array cannot be a pattern");
        Ok(Self {
            storage,
            symmetry: symmetry.parse()?,
            dtype,
            is_pattern,
            rows: 0,
            columns: 0,
            entries: 0,
            size_line: 0,
        })
    }

    fn with_sizes(self, text: &str, size_line: usize) -> Result<Self> {
        let sizes: Option<Vec<usize>> = text.split_ascii_whitespace().map(|word| word.parse().ok()).collect();
        let (rows, columns, entries) = match (self.storage, sizes.as_deref()) {
            (Storage::Coordinate, Some(&[rows, columns, entries])) => (rows, columns, Some(entries)),
            (Storage::Array, Some(&[rows, columns])) => (rows, columns, None),
            (Storage::Coordinate, _) => {
                bail!(Format, "expected the numbers of rows, columns and entries, but found `{text:.80}`")
            }
            _ => bail!(Format, "expected the numbers of rows and columns, but found `{text:.80}`"),
        };
        ensure!(
            rows <= MAX_MATRIX_MARKET_ROWS,
            Limit,
            "the matrix has {rows} rows, and the limit is {MAX_MATRIX_MARKET_ROWS}"
        );
        let square = rows == columns || self.symmetry == Symmetry::General;
        ensure!(square, Format, "a {} matrix must be square, but its shape is [{rows}, {columns}]", self.symmetry);
        let entries = match (entries, self.symmetry) {
            (Some(entries), _) => entries,
            (None, Symmetry::General) => shape::size(&[rows, columns])?,
            (None, Symmetry::Skew) => rows * rows.saturating_sub(1) / 2,
            (None, _) => rows * (rows + 1) / 2,
        };
        let header = Self { rows, columns, entries, size_line, ..self };
        header.row_type().map(|_| header)
    }

    pub(super) fn row_type(&self) -> Result<TensorType> {
        match self.storage {
            Storage::Coordinate => TensorType::sparse(self.dtype, &[Some(self.columns)]),
            Storage::Array => TensorType::fixed(self.dtype, &[self.columns]),
        }
    }
}
