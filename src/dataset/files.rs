//! Rows by their number among all the files of a table.

use std::num::NonZero;
use std::ops::Range;

use arrow::array::RecordBatch;

use crate::Result;
use crate::compute::shuffle::rows::gather_batch;
use crate::io::Table;
use crate::types::field::Form;

/// Fewer bytes are not worth a thread.
const SHARE_BYTES: usize = 1 << 20;

/// Whether two rows, the earlier one first, may be read apart.
pub(super) type MayPart<'a> = &'a dyn Fn(usize, usize) -> bool;

#[derive(Debug)]
pub(super) struct Files {
    pub table: Table,
    /// The number of rows before each file, and then of all.
    starts: Vec<usize>,
}

impl Files {
    pub(super) fn new(table: Table) -> Result<Self> {
        let mut starts = vec![0usize];
        for file in table.files() {
            let advice = "a dataset needs to know its rows without reading them; convert the file to Parquet";
            let rows = file
                .source
                .rows()
                .ok_or_else(|| error!(Format, "{advice}").in_place(file.input_file.path().display()))?;
            let end = starts[starts.len() - 1].checked_add(rows).filter(|&end| i64::try_from(end).is_ok());
            starts.push(end.ok_or_else(|| error!(Limit, "the files claim more than {} rows", i64::MAX))?);
        }
        Ok(Self { table, starts })
    }

    pub(super) fn rows(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    /// What the average decoded row of these columns weighs.
    pub(super) fn row_bytes(&self, columns: &[usize]) -> usize {
        let files = self.table.files().iter().zip(self.starts.windows(2));
        let total: u128 =
            files.map(|(file, span)| file.source.row_bytes(columns) as u128 * (span[1] - span[0]) as u128).sum();
        total.div_ceil(self.rows().max(1) as u128) as usize
    }

    /// No rows of these columns, in the tagged form.
    pub(super) fn empty(&self, columns: &[usize]) -> Result<RecordBatch> {
        Ok(RecordBatch::new_empty(self.table.schema_in(Form::Tagged).project(columns)?.into()))
    }

    fn all_columns(&self) -> Vec<usize> {
        (0..self.table.schema().fields().len()).collect()
    }

    /// What a fetched row of all columns weighs.
    pub(super) fn whole_row_bytes(&self) -> usize {
        self.row_bytes(&self.all_columns()).saturating_add(6 * size_of::<usize>())
    }

    /// Ranges of rows that cover the table and share few pages, each of about `bytes` where the files allow.
    pub(super) fn parts(&self, bytes: usize) -> Result<Vec<Range<usize>>> {
        let columns = self.all_columns();
        let of_file = |&nth: &usize| {
            let (file, start) = (&self.table.files()[nth], self.starts[nth]);
            let parts =
                file.read(|| file.source.find_pages(bytes).and_then(|()| file.source.split(&columns, bytes)))?;
            let in_table = |part: Range<usize>| start + part.start..start + part.end;
            let whole = || Vec::from_iter(std::iter::once(start..self.starts[nth + 1]));
            Ok(parts.map_or_else(whole, |parts| parts.into_iter().map(in_table).collect()))
        };
        let files = Vec::from_iter(0..self.table.files().len());
        Ok(each_at_once(&Vec::from_iter(files.chunks(files.len().div_ceil(cores()).max(1))), &of_file)?.concat())
    }

    /// Reads `rows`, which must exist, with one request to each file that has some, or to each core's share of it.
    pub(super) fn fetch(&self, columns: &[usize], rows: Vec<usize>, may_part: Option<MayPart>) -> Result<Fetched> {
        // Asked in file order, a source reads forwards and has nothing to rearrange.
        let mut sorted: Vec<(usize, usize)> = rows.iter().copied().zip(0..).collect();
        sorted.sort_unstable();
        let file_of = |row: usize| self.starts.partition_point(|&start| start <= row) - 1;
        let (mut shares, mut rest) = (Vec::new(), &sorted[..]);
        while !rest.is_empty() {
            let end = may_part.and_then(|may_part| {
                let least = rows.len().div_ceil(cores()).max(SHARE_BYTES.div_ceil(self.row_bytes(columns).max(1)));
                (least..rest.len()).find(|&end| may_part(rest[end - 1].0, rest[end].0))
            });
            let share;
            (share, rest) = rest.split_at(end.unwrap_or(rest.len()));
            shares.push(Vec::from_iter(share.chunk_by(|a, b| file_of(a.0) == file_of(b.0))));
        }
        let mut parts = each_at_once(&Vec::from_iter(shares.iter().map(Vec::as_slice)), &|wanted| {
            let file = file_of(wanted[0].0);
            let own: Vec<_> = wanted.iter().map(|(row, _)| row - self.starts[file]).collect();
            self.table.take_part(file, columns, &own, Form::Tagged)
        })?
        .concat();
        let mut places = vec![(0, 0); rows.len()];
        let found =
            parts.iter().enumerate().flat_map(|(part, batch)| (0..batch.num_rows()).map(move |nth| (part, nth)));
        sorted.iter().zip(found).for_each(|(&(_, place), found)| places[place] = found);
        if parts.is_empty() {
            parts.push(self.empty(columns)?);
        }
        Ok(Fetched { parts, places, rows })
    }
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// The outcome of each item in order, with a thread for each share of them but the first.
fn each_at_once<T: Sync, U: Send>(shares: &[&[T]], work: &(impl Fn(&T) -> Result<U> + Sync)) -> Result<Vec<U>> {
    let of_share = |share: &[T]| share.iter().map(work).collect::<Result<Vec<_>>>();
    std::thread::scope(|scope| {
        let others = Vec::from_iter(shares.iter().skip(1).map(|share| scope.spawn(move || of_share(share))));
        let mut outcomes = shares.first().map_or(Ok(Vec::new()), |share| of_share(share))?;
        for thread in others {
            outcomes.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(outcomes)
    })
}

/// Rows in memory, in the tagged form, which Arrow's kernels can move even where tensors have no elements.
pub(super) struct Fetched {
    parts: Vec<RecordBatch>,
    /// The part of each row, and its position there.
    places: Vec<(usize, usize)>,
    /// The number of each row in the table.
    pub rows: Vec<usize>,
}

impl Fetched {
    /// All rows, in the order asked for.
    pub(super) fn whole(&self) -> Result<RecordBatch> {
        match &self.parts[..] {
            [only] if self.places.is_sorted() => Ok(only.clone()),
            _ => self.copy(0..self.rows.len()),
        }
    }

    /// Some of the rows, in memory of their own: a kept batch keeps only itself, and a loader may write into it.
    pub(super) fn copy(&self, range: Range<usize>) -> Result<RecordBatch> {
        gather_batch(self.parts[0].schema(), &Vec::from_iter(&self.parts), &self.places[range])
    }
}
