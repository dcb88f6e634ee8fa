//! Writes svmlight files.

use std::io::Write;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use super::{DECLARATION, FEATURES, IndexRange, LABEL, QID, read_base};
use crate::Result;
use crate::array::text::json::push_plain;
use crate::array::values::cast::nonzero;
use crate::io::batches::source::Sink;
use crate::io::formats::text::output::Output;
use crate::io::formats::text::vectors::{NumberColumn, push_number};
use crate::io::storage::output_file::OutputFile;
use crate::options::Options;

const FORMAT: &str = "svmlight";

pub(crate) fn create(file: OutputFile, schema: SchemaRef, options: &mut Options) -> Result<Box<dyn Sink>> {
    let named = |name| schema.fields().iter().position(|field| field.name().eq_ignore_ascii_case(name));
    let (label, qid) = (named(LABEL), named(QID));
    let others: Vec<_> = (0..schema.fields().len()).filter(|&at| ![label, qid].contains(&Some(at))).collect();
    let (Some(label), &[features]) = (label, &others[..]) else {
        let names: Vec<_> = schema.fields().iter().map(|field| field.name()).collect();
        bail!(
            Format,
            "{FORMAT} holds one column of {FEATURES}, one named {LABEL} and perhaps one named {QID}, but found {names:?}"
        );
    };
    let column = |at: usize, ranks| Ok::<_, crate::Error>((at, NumberColumn::new(schema.field(at), ranks, FORMAT)?));
    let (features, label) = (column(features, &[1][..])?, column(label, &[0, 1])?);
    label.1.ty.refuse_sparse().map_err(|error| error.in_column(LABEL))?;
    let qid = qid.map(|qid| column(qid, &[0])).transpose()?;
    qid.as_ref().map(|(_, qid)| qid.dtype.require_integer(QID)).transpose()?;
    let base = read_base(options)?.unwrap_or(1);
    Ok(Box::new(Writer { out: Output::new(file), features, label, qid, base, range: IndexRange::default() }))
}

struct Writer {
    out: Output<OutputFile>,
    features: (usize, NumberColumn),
    label: (usize, NumberColumn),
    qid: Option<(usize, NumberColumn)>,
    base: usize,
    range: IndexRange,
}

impl Sink for Writer {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let features = self.features.1.read_matrix(batch.column(self.features.0))?;
        let labels = self.label.1.read(batch.column(self.label.0))?;
        let qids = self.qid.as_ref().map(|(at, qid)| qid.read(batch.column(*at))).transpose()?;
        let in_file = (!features.is_sparse()).then(|| nonzero(features.flat_values())).transpose()?;
        for row in 0..batch.num_rows() {
            let text = &mut self.out.text;
            let start = text.len();
            for (nth, position) in labels.span(row).enumerate() {
                text.extend((nth > 0).then_some(b','));
                push_number(&labels, position, text)?;
            }
            if let Some(qids) = &qids {
                write!(text, " {QID}:")?;
                push_number(qids, row, text)?;
            }
            for (index, position) in features.entries(row) {
                if in_file.as_ref().is_none_or(|in_file| in_file.value(position)) {
                    self.range.add(index + self.base);
                    text.push(b' ');
                    push_plain(&(index + self.base), text)?;
                    text.push(b':');
                    push_number(&features, position, text)?;
                }
            }
            if text.len() == start {
                return Err(error!(Value, "{FORMAT} cannot hold a row with neither labels nor features").at_row(row));
            }
            self.out.end_line()?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        let (base, width) = (self.base, self.features.1.width.unwrap_or(0));
        let multilabel = self.label.1.ty.rank() > 0;
        // LIBSVM knows no comments, so there is one only where the rows would read back as something else.
        if multilabel || self.range.base() != base || self.range.width(base) != width {
            writeln!(self.out.text, "#{DECLARATION} base={base}, width={width}, multilabel={multilabel}")?;
        }
        self.out.finish().map(drop)
    }
}
