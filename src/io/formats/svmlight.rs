//! The svmlight and LIBSVM format: `label qid:7 index:value ... # comment` on each line.

mod write;

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use arrow::datatypes::{DataType, Field, Schema};

use super::text::lines::{Decoder, Framing, RowIndex};
use crate::array::text::json::elements::parse_float;
use crate::io::batches::source::Source;
use crate::io::storage::compression::TextFile;
use crate::io::storage::input_file::InputFile;
use crate::options::Options;
use crate::{DType, Element, Indices, Offsets, Result, TensorArray, TensorType};
pub(crate) use write::create;

const FEATURES: &str = "features";
const LABEL: &str = "label";
const QID: &str = "qid";

/// Starts the comment in which we record options that could not be told from the rows.
const DECLARATION: &str = " tensorcol:";

/// What a file does not say about itself.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Settings {
    base: Option<usize>,
    width: Option<usize>,
    multilabel: Option<bool>,
}

impl Settings {
    fn read(options: &mut Options) -> Result<Self> {
        Ok(Self { base: read_base(options)?, width: options.value("width")?, multilabel: options.value("multilabel")? })
    }

    fn or(self, other: Self) -> Self {
        let multilabel = self.multilabel.or(other.multilabel);
        Self { base: self.base.or(other.base), width: self.width.or(other.width), multilabel }
    }
}

fn read_base(options: &mut Options) -> Result<Option<usize>> {
    let base = options.value("base")?;
    ensure!(base.is_none_or(|base| base <= 1), Value, "expected base=0 or base=1");
    Ok(base)
}

/// The least and the greatest index in a file.
#[derive(Clone, Copy, Debug, Default)]
struct IndexRange(Option<(usize, usize)>);

impl IndexRange {
    fn add(&mut self, index: usize) {
        self.0 = Some(self.0.map_or((index, index), |(least, most)| (least.min(index), most.max(index))));
    }

    /// As in scikit-learn, indices start at 1 unless one is 0.
    fn base(self) -> usize {
        self.0.map_or(0, |(least, _)| least.min(1))
    }

    /// As in scikit-learn, vectors are just wide enough, and never empty.
    fn width(self, base: usize) -> usize {
        self.0.map_or(1, |(_, most)| most.saturating_add(1) - base)
    }
}

/// Opens files of one table. What they do not declare is found from all of them together, as in scikit-learn.
pub(crate) fn open_all(files: &[InputFile], options: &mut Options) -> Result<Vec<Arc<dyn Source>>> {
    let given = Settings::read(options)?;
    let scan = |file: &InputFile| Scan::read(file).map_err(|error| error.in_place(file.path().display()));
    let scans = files.iter().map(scan).collect::<Result<Vec<_>>>()?;
    let (mut range, has_qid) = (IndexRange::default(), scans.iter().any(|scan| scan.has_qid));
    for (least, most) in scans.iter().filter(|scan| scan.declared.base.is_none()).filter_map(|scan| scan.range.0) {
        range.add(least);
        range.add(most);
    }
    let open = |(scan, file): (Scan, &InputFile)| {
        let settings = given.or(scan.declared);
        let base = settings.base.unwrap_or(range.base());
        let width = settings.width.unwrap_or(range.width(base));
        let rows = LineDecoder { base, width, multilabel: settings.multilabel.unwrap_or(false) };
        let schema = rows.schema(has_qid).map_err(|error| error.in_place(file.path().display()))?;
        Ok(scan.index.into_source(Arc::new(schema), rows))
    };
    scans.into_iter().zip(files).map(open).collect()
}

/// What one pass over a file tells.
struct Scan {
    index: RowIndex,
    declared: Settings,
    range: IndexRange,
    has_qid: bool,
}

impl Scan {
    fn read(file: &InputFile) -> Result<Self> {
        let (mut declared, mut range, mut has_qid) = (Settings::default(), IndexRange::default(), false);
        let index = RowIndex::scan(TextFile::open(file)?, Framing::lines(Some(b'#')), |text, comment| {
            if let Some(declaration) = comment.strip_prefix(DECLARATION.as_bytes()) {
                let found = Settings::read(&mut Options::parse(&String::from_utf8_lossy(declaration))?)?;
                ensure!(
                    declared.or(found) == found,
                    Format,
                    "the comment contradicts an earlier one about the features"
                );
                declared = found;
            }
            let row = Row::parse(text)?;
            has_qid |= row.qid.is_some();
            row.features().try_for_each(|feature| feature.map(|(index, _)| range.add(index)))
        })?;
        Ok(Self { index, declared, range, has_qid })
    }
}

struct Row<'a> {
    label: &'a str,
    qid: Option<i64>,
    features: &'a str,
}

impl<'a> Row<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let first_word = |text: &'a str| text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let (label, rest) = Some(first_word(text)).filter(|(word, _)| !word.contains(':')).unwrap_or(("", text));
        let (word, after) = first_word(rest.trim_start());
        let Some((_, id)) = word.split_once(':').filter(|(name, _)| name.eq_ignore_ascii_case(QID)) else {
            return Ok(Self { label, qid: None, features: rest });
        };
        let qid = id.parse().map_err(|_| error!(Format, "expected an integer after qid:, but found `{id:.40}`"))?;
        Ok(Self { label, qid: Some(qid), features: after })
    }

    fn features(&self) -> impl Iterator<Item = Result<(usize, &'a str)>> + use<'a> {
        self.features.split_ascii_whitespace().map(|word| {
            let pair = word.split_once(':').and_then(|(index, value)| Some((index.parse().ok()?, value)));
            pair.ok_or_else(|| {
                error!(Format, "expected index:value with an index of 0 or more, but found `{word:.40}`")
            })
        })
    }
}

#[derive(Debug)]
struct LineDecoder {
    base: usize,
    width: usize,
    multilabel: bool,
}

impl LineDecoder {
    fn schema(&self, has_qid: bool) -> Result<Schema> {
        let label = TensorType::scalar(DType::Float64);
        let label = if self.multilabel { label.listed()? } else { label };
        let mut fields = vec![self.feature_type()?.to_field(FEATURES), label.to_field(LABEL)];
        fields.extend(has_qid.then(|| Field::new(QID, DataType::Int64, true)));
        Ok(Schema::new(fields))
    }

    fn feature_type(&self) -> Result<TensorType> {
        TensorType::sparse(DType::Float64, &[Some(self.width)])
    }

    fn features(&self, rows: &[&str]) -> Result<ArrayRef> {
        let (base, width, mut positions, mut values) = (self.base, self.width, Vec::new(), Vec::new());
        let lengths = each_row(rows, |row| {
            let before = values.len();
            for feature in row.features() {
                let (index, value) = feature?;
                let position = index.checked_sub(base).filter(|&position| position < width);
                let outside = || error!(Index, "index {index} is out of range for base={base} and width={width}");
                positions.push(position.ok_or_else(outside)?);
                let unreadable = || error!(Format, "expected a number after {index}:, but found `{value:.40}`");
                values.push(parse_float(value).ok_or_else(unreadable)?);
            }
            Ok(values.len() - before)
        })?;
        let splits = Offsets::Small(Offsets::from_lengths(lengths).to_small()?);
        let indices = Indices::from_positions(&self.feature_type()?, positions);
        TensorArray::from_sparse_rows(&[width], splits, indices, &f64::into_array(values))?.to_arrow()
    }

    fn labels(&self, rows: &[&str]) -> Result<ArrayRef> {
        let number = |word: &str| {
            let hint = if word.is_empty() || word.contains(',') { "; for lists of labels, set multilabel" } else { "" };
            parse_float(word)
                .ok_or_else(|| error!(Format, "expected a number as the label, but found `{word:.40}`{hint}"))
        };
        if !self.multilabel {
            return each_row(rows, |row| number(row.label)).map(f64::into_array);
        }
        let lists = each_row(rows, |row| row.label.split_terminator(',').map(number).collect::<Result<Vec<f64>>>())?;
        let labels = TensorArray::scalars(f64::into_array(lists.concat()), None)?;
        TensorArray::ragged(Offsets::from_lengths(lists.iter().map(Vec::len)), labels, None)?.to_arrow()
    }
}

fn each_row<T>(rows: &[&str], mut read: impl FnMut(Row) -> Result<T>) -> Result<Vec<T>> {
    let read = |(at, text): (usize, &&str)| Row::parse(text).and_then(&mut read).map_err(|error| error.at_row(at));
    rows.iter().enumerate().map(read).collect()
}

impl Decoder for LineDecoder {
    fn decode(&self, rows: &[&str], columns: &[usize]) -> Result<Vec<ArrayRef>> {
        let column = |column: &usize| match column {
            0 => self.features(rows),
            1 => self.labels(rows),
            _ => Ok(Arc::new(Int64Array::from(each_row(rows, |row| Ok(row.qid))?)) as ArrayRef),
        };
        columns.iter().map(column).collect()
    }
}
