//! Some queries, their search, and the corpus rows that they have matched so far.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::{ArrayRef, AsArray, Float64Array, RecordBatch, UInt64Array};
use arrow::datatypes::{Schema, SchemaRef};

use super::{Search, Side};
use crate::compute::NearestSearch;
use crate::compute::shuffle::rows::{batch_of, gather_batch};
use crate::io::batches::weight::bytes_of;
use crate::sql::memory::COALESCED_BYTES;
use crate::{Error, Result, TensorArray, TensorType};

pub(super) struct Group {
    pub queries: RecordBatch,
    first_query: usize,
    stage: Search,
    search: NearestSearch,
    matched: Mutex<Matched>,
    held_bytes: AtomicUsize,
}

/// The carried columns of corpus rows that are, or once were, among the best.
#[derive(Default)]
struct Matched {
    pieces: Vec<RecordBatch>,
    /// Each row's position in the corpus, its piece and its row there.
    places: Vec<(usize, usize, usize)>,
    bytes: usize,
    settled_bytes: usize,
}

impl Matched {
    fn add(&mut self, piece: RecordBatch, positions: impl Iterator<Item = usize>) {
        self.bytes += weigh(&piece) + piece.num_rows() * size_of::<(usize, usize, usize)>();
        self.places.extend(positions.enumerate().map(|(row, position)| (position, self.pieces.len(), row)));
        self.pieces.push(piece);
    }

    fn keep_only(&mut self, positions: &[usize]) -> Result<()> {
        let Self { pieces, mut places, .. } = std::mem::take(self);
        places.retain(|place| positions.binary_search(&place.0).is_ok());
        let pieces: Vec<_> = pieces.iter().collect();
        let picks: Vec<_> = places.iter().map(|&(_, piece, row)| (piece, row)).collect();
        self.add(gather_batch(pieces[0].schema(), &pieces, &picks)?, places.iter().map(|place| place.0));
        self.settled_bytes = self.bytes;
        Ok(())
    }
}

/// With what an array costs beside its values.
fn weigh(batch: &RecordBatch) -> usize {
    bytes_of(batch, 0..batch.num_rows()) + 256 * batch.num_columns()
}

impl Side {
    pub(super) fn read(&self, batch: &RecordBatch) -> Result<TensorArray> {
        TensorArray::try_new(batch.schema_ref().field(self.vectors), batch.column(self.vectors))
    }

    fn blame(&self, error: Error, schema: &Schema, role: &str) -> Error {
        error.in_function("nearest").in_place(format_args!("column {:?} of {role}", schema.field(self.vectors).name()))
    }
}

impl Group {
    pub(super) fn new(stage: Search, queries: RecordBatch, first_query: usize, corpus: &Schema) -> Result<Self> {
        let (corpus, options) = (TensorType::from_field(corpus.field(stage.corpus.vectors))?, stage.options);
        let search = stage.queries.read(&queries);
        let search = search.and_then(|vectors| NearestSearch::try_new(&vectors, &corpus, &options.after(first_query)));
        let blame = |error: Error| error.map_row(|row| first_query + row);
        let search = search.map_err(|error| stage.queries.blame(blame(error), queries.schema_ref(), "the queries"))?;
        let held_bytes = weigh(&queries).into();
        Ok(Self { queries, first_query, stage, search, matched: Mutex::default(), held_bytes })
    }

    pub(super) fn bytes(&self) -> usize {
        self.search.bytes() + self.held_bytes.load(Relaxed)
    }

    pub(super) fn push(&self, corpus: &RecordBatch, first_row: usize) -> Result<()> {
        const WORTH_SETTLING: usize = 1 << 20;
        let side = &self.stage.corpus;
        let vectors = side.read(corpus).map_err(|error| error.map_row(|row| first_row + row));
        let rows = vectors.and_then(|vectors| self.search.push(&vectors, first_row));
        let rows = rows.map_err(|error| side.blame(error, corpus.schema_ref(), "the corpus"))?;
        if rows.is_empty() || side.carried.is_empty() {
            return Ok(());
        }
        let (carried, picks) = (corpus.project(&side.carried)?, Vec::from_iter(rows.iter().map(|&row| (0, row))));
        let piece = compact(gather_batch(carried.schema(), &[&carried], &picks)?)?;
        let mut matched = self.matched.lock().unwrap_or_else(PoisonError::into_inner);
        matched.add(piece, rows.iter().map(|row| first_row + row));
        if self.stage.options.k.is_some() && matched.bytes > 2 * matched.settled_bytes + WORTH_SETTLING {
            matched.keep_only(&self.search.leading_rows())?;
        }
        self.held_bytes.store(weigh(&self.queries) + matched.bytes, Relaxed);
        Ok(())
    }

    /// The rows of the result, in batches of at most `batch_rows`.
    pub(super) fn finish(self, schema: SchemaRef, batch_rows: usize) -> impl Iterator<Item = Result<RecordBatch>> {
        let mut matched = self.matched.into_inner().unwrap_or_else(PoisonError::into_inner);
        matched.places.sort_unstable();
        let row_bytes = weigh(&self.queries) / self.queries.num_rows() + matched.bytes / matched.places.len().max(1);
        let batch_rows = (COALESCED_BYTES / row_bytes.max(1)).clamp(1, batch_rows);
        let (found, queries, first_query, stage) = (self.search.finish(), self.queries, self.first_query, self.stage);
        let total = found.positions().len();
        (0..total).step_by(batch_rows).map(move |start| {
            let rows = start..total.min(start + batch_rows);
            let (positions, scores) = (&found.positions()[rows.clone()], &found.scores()[rows.clone()]);
            let askers: Vec<_> = rows.clone().map(|row| (0, found.offsets().row_of(row))).collect();
            let carried = queries.project(&stage.queries.carried)?;
            let mut columns = gather_batch(carried.schema(), &[&carried], &askers)?.columns().to_vec();
            if let Some(first) = matched.pieces.first() {
                let place = |&position: &usize| matched.places[matched.places.partition_point(|at| at.0 < position)];
                let picks: Vec<_> = positions.iter().map(place).map(|(_, piece, row)| (piece, row)).collect();
                let neighbors = gather_batch(first.schema(), &Vec::from_iter(&matched.pieces), &picks)?;
                columns.extend_from_slice(neighbors.columns());
            }
            let own: [ArrayRef; 3] = [
                Arc::new(UInt64Array::from_iter_values(askers.iter().map(|asker| (first_query + asker.1) as u64))),
                Arc::new(Float64Array::from(scores.to_vec())),
                Arc::new(UInt64Array::from_iter_values(positions.iter().map(|&position| position as u64))),
            ];
            batch_of(schema.clone(), columns.into_iter().chain(own).collect(), rows.len())
        })
    }
}

/// Views of text or bytes would keep the whole of the batch that they were picked from.
fn compact(batch: RecordBatch) -> Result<RecordBatch> {
    let owned = |column: &ArrayRef| -> ArrayRef {
        match (column.as_string_view_opt(), column.as_binary_view_opt()) {
            (Some(texts), _) => Arc::new(texts.gc()),
            (_, Some(bytes)) => Arc::new(bytes.gc()),
            _ => column.clone(),
        }
    };
    batch_of(batch.schema(), batch.columns().iter().map(owned).collect(), batch.num_rows())
}
