//! Exact nearest neighbours, over a corpus that comes a batch at a time.
//!
//! Each pair has one score, computed in `float64`, and the best are chosen by score and position. Quicker arithmetic
//! only rules out pairs that cannot be among them, so nothing depends on batches, threads or the processor.

mod best;
mod bits;
#[cfg(target_arch = "x86_64")]
mod byte_screen;
mod dense;
mod screen;
mod sparse;

use serde::{Deserialize, Serialize};

use crate::compute::convert::to_sparse;
use crate::error::named;
use crate::types::{Dims, Shown, shape};
use crate::{DType, Offsets, Result, TensorArray, TensorType};
use best::{Best, Offers};

words! {
    /// How two vectors are scored.
    pub enum Metric {
        /// The cosine of their angle, which is 0 if either is zero. Higher is better.
        Cosine = "cosine",
        /// Their dot product. Higher is better.
        Dot = "dot",
        /// Their Euclidean distance. Lower is better.
        L2 = "l2",
        /// The number of bits in which their integers or booleans differ. Lower is better.
        Hamming = "hamming",
    }
}

impl Metric {
    pub(crate) fn is_distance(self) -> bool {
        matches!(self, Self::L2 | Self::Hamming)
    }

    /// Turns a score into a merit, of which higher is always better, and back. Neither is ever -0.0.
    fn oriented(self, score: f64) -> f64 {
        if self.is_distance() { 0.0 - score } else { score + 0.0 }
    }
}

/// What a search looks for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct NearestOptions {
    pub(crate) k: Option<usize>,
    pub(crate) metric: Metric,
    threshold: Option<f64>,
    /// The position in the corpus of the first query, if queries leave out their own rows.
    pub(crate) own_rows: Option<usize>,
}

impl NearestOptions {
    /// The `k` best rows for each query, by cosine. `None` asks for all that reach a threshold.
    pub fn new(k: impl Into<Option<usize>>) -> Self {
        Self { k: k.into(), metric: Metric::Cosine, threshold: None, own_rows: None }
    }

    /// Chooses the score.
    pub fn with_metric(self, metric: Metric) -> Self {
        Self { metric, ..self }
    }

    /// Keeps only scores that are at least this good.
    pub fn with_threshold(self, threshold: f64) -> Self {
        Self { threshold: Some(threshold), ..self }
    }

    /// Leaves out the corpus row at each query's own position.
    pub fn with_exclude_self(self, exclude_self: bool) -> Self {
        Self { own_rows: exclude_self.then_some(0), ..self }
    }

    /// For queries that follow `earlier` others.
    #[cfg(feature = "sql")]
    pub(crate) fn after(self, earlier: usize) -> Self {
        Self { own_rows: self.own_rows.map(|_| earlier), ..self }
    }

    /// Refuses what the types reveal, and gives the type in which their elements are compared.
    pub(crate) fn check(&self, queries: &TensorType, corpus: &TensorType) -> Result<DType> {
        ensure!(self.k != Some(0), Value, "expected a k of 1 or more, but got 0");
        ensure!(self.k.is_some() || self.threshold.is_some(), Value, "k may be null only with a threshold");
        ensure!(self.threshold.is_none_or(f64::is_finite), Value, "expected a finite threshold");
        if shape::unify(queries.dims(), corpus.dims()).is_err() {
            let (queries, corpus) = (Shown(queries.dims()), Shown(corpus.dims()));
            bail!(Shape, "the queries have the shape {queries} and the corpus {corpus}; expected one shape");
        }
        let (ours, theirs) = (queries.dtype().require_number()?, corpus.dtype().require_number()?);
        let (metric, is_sparse) = (self.metric, queries.is_sparse() || corpus.is_sparse());
        ensure!(!is_sparse || !metric.is_distance(), Layout, "sparse rows take the metric cosine or dot, not {metric}");
        if metric == Metric::Hamming {
            let common = ours.promote(theirs)?;
            let advice = "tensor_packbits(tensor_greater(t, 0)) makes bits of floats";
            ensure!(!common.is_float(), Type, "hamming takes integers or booleans, not {ours} and {theirs}; {advice}");
            let is_extended = |dtype: DType| dtype != common && dtype.to_arrow().is_signed_integer();
            let advice = "a widened sign would count as more bits, so cast both to one type";
            ensure!(
                !is_extended(ours) && !is_extended(theirs),
                Type,
                "hamming cannot mix {ours} and {theirs}; {advice}"
            );
            return Ok(common);
        }
        let fits_single = |dtype: DType| dtype == DType::Float32 || dtype.width() <= 2;
        Ok(if !is_sparse && fits_single(ours) && fits_single(theirs) { DType::Float32 } else { DType::Float64 })
    }
}

/// The matches of each query, best first, with ties in corpus order.
#[derive(Clone, Debug)]
pub struct Neighbors {
    offsets: Offsets,
    positions: Vec<usize>,
    scores: Vec<f64>,
}

impl Neighbors {
    /// Where the matches of each query lie among [`positions`](Self::positions) and [`scores`](Self::scores).
    pub fn offsets(&self) -> &Offsets {
        &self.offsets
    }

    /// The corpus row of each match.
    pub fn positions(&self) -> &[usize] {
        &self.positions
    }

    /// The score of each match.
    pub fn scores(&self) -> &[f64] {
        &self.scores
    }
}

/// For each query, the best rows of `corpus`: the same as comparing every pair in `float64` would give.
///
/// Tensors of any rank are taken flat. Null rows and NaN scores never match.
///
/// ```
/// use tensorcol::TensorArray;
/// use tensorcol::compute::{Metric, NearestOptions, nearest};
///
/// let corpus = TensorArray::from_values(3, &[2], vec![0f32, 0., 3., 4., 6., 8.])?;
/// let query = TensorArray::from_values(1, &[2], vec![6f32, 8.])?;
/// let found = nearest(&query, &corpus, &NearestOptions::new(2).with_metric(Metric::L2))?;
/// assert_eq!((found.positions(), found.scores()), (&[2, 1][..], &[0., 5.][..]));
/// # Ok::<(), tensorcol::Error>(())
/// ```
///
/// # Errors
/// If shapes differ, or the metric does not take the elements or the layout.
pub fn nearest(queries: &TensorArray, corpus: &TensorArray, options: &NearestOptions) -> Result<Neighbors> {
    let search = NearestSearch::try_new(queries, &corpus.ty, options)?;
    search.push(corpus, 0)?;
    Ok(search.finish())
}

/// [`nearest`] for a corpus that comes in batches, in any order and from any number of threads.
pub struct NearestSearch {
    form: Form,
    corpus: TensorType,
    /// Absent if no query is valid.
    scorer: Option<Box<dyn Scorer>>,
    best: Best,
}

trait Scorer: Send + Sync {
    /// Offers each pair that may be among the best. `corpus` has the search's [`Form`].
    fn score(&self, corpus: &TensorArray, offers: &mut Offers) -> Result<()>;

    fn bytes(&self) -> usize;
}

/// What scorers get from both sides: valid rows of one shape and element type.
struct Form {
    dtype: DType,
    is_sparse: bool,
    dims: Dims,
}

impl Form {
    /// The valid rows, and their numbers. The first settles the sizes that vary.
    fn vectors(&self, tensors: &TensorArray) -> Result<(TensorArray, Vec<usize>)> {
        let tensors = if tensors.is_sparse() { tensors.require_complete()? } else { &*tensors.as_dense()? };
        let (rows, mut dims): (Vec<_>, _) = (tensors.valid_rows().collect(), self.dims.clone());
        for &row in rows.iter().take(if tensors.ty.size().is_some() { 1 } else { usize::MAX }) {
            let own = shape::dims_of(&tensors.row_shape(row));
            let differs = |_| {
                error!(Shape, "expected the shape {} of the queries, but found {}", Shown(&dims), Shown(&own))
                    .at_row(row)
            };
            dims = shape::unify(&dims, &own).map_err(differs)?;
        }
        let valid = tensors.only(tensors.len, tensors.nulls())?;
        let valid = if self.is_sparse { to_sparse(&valid)? } else { valid };
        Ok((valid.astype(self.dtype)?.into_owned(), rows))
    }
}

impl NearestSearch {
    /// Prepares `queries` for batches of the type `corpus`.
    ///
    /// # Errors
    /// As for [`nearest`].
    pub fn try_new(queries: &TensorArray, corpus: &TensorType, options: &NearestOptions) -> Result<Self> {
        named("nearest", || {
            let (dtype, is_sparse) = (options.check(&queries.ty, corpus)?, queries.is_sparse() || corpus.is_sparse());
            let mut form = Form { dtype, is_sparse, dims: queries.ty.dims().into() };
            let (vectors, rows) = form.vectors(queries)?;
            let scorer = (!rows.is_empty()).then(|| -> Result<Box<dyn Scorer>> {
                form.dims = shape::dims_of(&vectors.row_shape(0));
                Ok(match (options.metric, dtype) {
                    (Metric::Hamming, _) => Box::new(bits::Bits::new(&vectors)?),
                    (metric, _) if is_sparse => Box::new(sparse::Postings::new(&vectors, metric)?),
                    (metric, DType::Float32) => Box::new(dense::Dense::<f32>::new(&vectors, metric)),
                    (metric, _) => Box::new(dense::Dense::<f64>::new(&vectors, metric)),
                })
            });
            let (scorer, best) = (scorer.transpose()?, Best::new(rows, queries.len, options));
            Ok(Self { form, corpus: corpus.clone(), scorer, best })
        })
    }

    /// Searches the rows of the corpus from `first_row` on, and gives those of `batch` that are now among the best.
    ///
    /// # Errors
    /// If the batch has another type than was declared, or a row another shape than the queries.
    pub fn push(&self, batch: &TensorArray, first_row: usize) -> Result<Vec<usize>> {
        named("nearest", || {
            let (declared, found) = (&self.corpus, &batch.ty);
            let is_alike = declared.dtype() == found.dtype() && declared.is_sparse() == found.is_sparse();
            ensure!(is_alike, Type, "expected a corpus of {declared}, but got {found}");
            let Some(scorer) = &self.scorer else { return Ok(Vec::new()) };
            let (vectors, rows) = self.form.vectors(batch).map_err(|error| error.map_row(|row| first_row + row))?;
            let mut offers = Offers::new(&self.best, rows, first_row);
            scorer.score(&vectors, &mut offers)?;
            Ok(offers.accepted_rows())
        })
    }

    /// The matches among all that was pushed.
    pub fn finish(self) -> Neighbors {
        self.best.finish()
    }

    /// What it holds, without the queries that it was given.
    pub fn bytes(&self) -> usize {
        self.scorer.as_ref().map_or(0, |scorer| scorer.bytes()) + self.best.bytes()
    }

    /// The corpus rows that are among the best so far, in order.
    #[cfg(feature = "sql")]
    pub(crate) fn leading_rows(&self) -> Vec<usize> {
        self.best.positions()
    }
}
