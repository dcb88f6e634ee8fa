//! Tar shards as WebDataset lays them out: a row for each key, and a column of bytes for each extension.

mod members;
mod survey;

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, RecordBatch, StringArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};

use crate::Result;
use crate::io::batches::conform::batch_of;
use crate::io::batches::source::{BATCH_BYTES, BATCH_ROWS, Batches, Source, runs_within};
use crate::io::opening::open_each;
use crate::io::storage::compression::TextFile;
use crate::io::storage::input_file::InputFile;
use crate::options::Options;
use members::{Member, Members};
use survey::{Index, Survey, survey};

const KEY: &str = "key";

/// What is read of all remote or compressed shards together to find their extensions.
const SURVEYED_BYTES: u64 = 256 << 20;

pub(super) fn open_all(files: &[InputFile], options: &mut Options) -> Result<Vec<Arc<dyn Source>>> {
    let surveyed = open_each(files, |file| {
        let text = TextFile::open(file)?;
        Ok((survey(file, &text, SURVEYED_BYTES / files.len() as u64)?, text))
    })?;
    let named = options.text("extensions").unwrap_or_default().to_lowercase();
    let named = named
        .split(['[', ']', ',', '"'])
        .map(|name| name.trim().trim_start_matches('.'))
        .filter(|name| !name.is_empty());
    let found = surveyed.iter().flat_map(|(survey, _)| &survey.extensions).map(String::as_str);
    let extensions: BTreeSet<_> = found.chain(named).collect();
    let clash =
        || error!(Value, "the extension {KEY} would hide the column of keys").in_place(files[0].path().display());
    (!extensions.contains(KEY)).then_some(()).ok_or_else(clash)?;
    let fields = extensions.into_iter().map(|name| Field::new(name, DataType::Binary, true));
    let schema =
        Arc::new(Schema::new(Vec::from_iter(std::iter::once(Field::new(KEY, DataType::Utf8, false)).chain(fields))));
    let shard = |(file, (Survey { sample_bytes, index, .. }, text)): (&InputFile, _)| -> Arc<dyn Source> {
        Arc::new(Shard { file: file.clone(), text, schema: schema.clone(), sample_bytes, index: index.map(Arc::new) })
    };
    Ok(files.iter().zip(surveyed).map(shard).collect())
}

#[derive(Clone, Debug)]
struct Shard {
    file: InputFile,
    text: TextFile,
    schema: SchemaRef,
    sample_bytes: usize,
    index: Option<Arc<Index>>,
}

/// A batch that is being filled.
struct Samples {
    schema: SchemaRef,
    columns: Vec<usize>,
    keys: Vec<String>,
    /// For each column of the shard, its bytes and the length that each sample has of them.
    values: Vec<(Vec<u8>, Vec<Option<usize>>)>,
    bytes: usize,
}

impl Samples {
    fn new(schema: &SchemaRef, columns: &[usize]) -> Self {
        let values = vec![Default::default(); schema.fields().len()];
        Self { schema: schema.clone(), columns: columns.into(), keys: Vec::new(), values, bytes: 0 }
    }

    fn start(&mut self, key: &str) {
        self.keys.push(key.into());
        self.values.iter_mut().for_each(|(_, lengths)| lengths.push(None));
    }

    /// Adds a member to the last sample.
    fn add(&mut self, member: &Member, from: &mut Members) -> Result<()> {
        let Member { key, extension, .. } = member;
        let Some(column) = self.schema.index_of(extension).ok().filter(|&column| column > 0) else {
            let advice = format!("name it with the option extensions=[{extension}]");
            bail!(Format, "{key:?} has the extension {extension:?}, which the start of no shard showed; {advice}");
        };
        let ((bytes, lengths), last) = (&mut self.values[column], self.keys.len() - 1);
        ensure!(lengths[last].is_none(), Format, "{key:?} has two files with the extension {extension:?}");
        let before = bytes.len();
        if self.columns.contains(&column) {
            from.read(member, bytes)?;
        }
        lengths[last] = Some(bytes.len() - before);
        self.bytes += bytes.len() - before;
        Ok(())
    }

    fn finish(self) -> Result<RecordBatch> {
        let array = |(bytes, lengths): (Vec<u8>, Vec<Option<usize>>)| -> Result<ArrayRef> {
            let offsets = OffsetBuffer::from_lengths(lengths.iter().map(|length| length.unwrap_or(0)));
            Ok(Arc::new(BinaryArray::try_new(
                offsets,
                bytes.into(),
                Some(lengths.iter().map(Option::is_some).collect()),
            )?))
        };
        let mut arrays = self.values.into_iter().map(array).collect::<Result<Vec<_>>>()?;
        arrays[0] = Arc::new(StringArray::from_iter_values(&self.keys));
        let wanted = self.columns.iter().map(|&column| arrays[column].clone()).collect();
        batch_of(&self.schema.project(&self.columns)?.into(), wanted, self.keys.len())
    }
}

impl Shard {
    fn gather(
        &self,
        index: &Index,
        members: &mut Members,
        columns: &[usize],
        rows: impl Iterator<Item = usize>,
    ) -> Result<RecordBatch> {
        let mut samples = Samples::new(&self.schema, columns);
        for (nth, span) in rows.flat_map(|row| index.spans(row).iter().enumerate()) {
            let member = members.at(span.start)?;
            if nth == 0 {
                samples.start(&member.key);
            }
            samples.add(&member, members)?;
        }
        samples.finish()
    }

    /// Reads from the start, and so needs the files of a key together.
    fn stream(&self, columns: Vec<usize>) -> Result<Batches> {
        let (mut members, schema) = (Members::open(&self.file, &self.text, 0..u64::MAX)?, self.schema.clone());
        let (mut next, mut seen) = (members.next()?, HashSet::new());
        let mut batch = move || {
            let mut samples = Samples::new(&schema, &columns);
            while let Some(member) = &next {
                if samples.keys.last() != Some(&member.key) {
                    if samples.bytes >= BATCH_BYTES || samples.keys.len() >= BATCH_ROWS {
                        break;
                    }
                    let advice = "make the tar with --sort=name, or read it uncompressed from a disk";
                    ensure!(
                        seen.insert(member.key.clone()),
                        Format,
                        "the files of {:?} lie apart; {advice}",
                        member.key
                    );
                    samples.start(&member.key);
                }
                samples.add(member, &mut members)?;
                next = members.next()?;
            }
            (!samples.keys.is_empty()).then(|| samples.finish()).transpose()
        };
        Ok(Box::new(std::iter::from_fn(move || batch().transpose())))
    }
}

fn runs(index: &Index, rows: Range<usize>, bytes: usize) -> Vec<Range<usize>> {
    runs_within(rows, bytes, |row| index.spans(row).iter().map(|span| (span.end - span.start) as usize).sum())
}

impl Source for Shard {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Option<usize> {
        self.index.as_deref().map(Index::samples)
    }

    fn row_bytes(&self, columns: &[usize]) -> usize {
        if columns.iter().any(|&column| column > 0) { self.sample_bytes } else { size_of::<String>() }
    }

    fn split(&self, _: &[usize], bytes: usize) -> Result<Option<Vec<Range<usize>>>> {
        Ok(self.index.as_ref().map(|index| runs(index, 0..index.samples(), bytes)))
    }

    fn read(&self, columns: &[usize], rows: Option<Range<usize>>) -> Result<Batches> {
        let Some(index) = self.index.clone() else { return self.stream(columns.into()) };
        let rows = rows.unwrap_or(0..index.samples());
        let spans = rows.clone().flat_map(|row| index.spans(row)).cloned();
        let expected = spans.reduce(|all, span| all.start.min(span.start)..all.end.max(span.end)).unwrap_or_default();
        let (mut members, shard, columns) =
            (Members::open(&self.file, &self.text, expected)?, self.clone(), columns.to_vec());
        let runs = runs(&index, rows, BATCH_BYTES).into_iter();
        Ok(Box::new(runs.map(move |run| shard.gather(&index, &mut members, &columns, run))))
    }

    fn take(&self, columns: &[usize], rows: &[usize]) -> Result<Vec<RecordBatch>> {
        let advice = "convert a compressed or large remote shard to Parquet first";
        let index =
            self.index.as_ref().ok_or_else(|| error!(Format, "its rows cannot be taken by number; {advice}"))?;
        Ok(vec![self.gather(
            index,
            &mut Members::open(&self.file, &self.text, 0..0)?,
            columns,
            rows.iter().copied(),
        )?])
    }
}
