//! What every row of a tensor column has in common.

use std::fmt;
use std::sync::Arc;

use super::{DType, Dims, Shape, Shown, shape};
use crate::Result;

/// How a column stores its tensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Layout {
    /// Dense, and every row has the same shape.
    Fixed,
    /// Dense, and each row has its own shape, of one rank.
    Variable,
    /// Nested lists of any lengths, over scalars or a fixed inner shape.
    Ragged,
    /// Stored entries at flat, sorted, unique indices; the rest is zero.
    Sparse,
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Fixed => "fixed",
            Self::Variable => "variable",
            Self::Ragged => "ragged",
            Self::Sparse => "sparse",
        })
    }
}

/// The element type, layout and known sizes of a column's tensors. It prints as `fixed float32 [2, 3]`.
///
/// ```
/// use tensorcol::{DType, TensorType};
///
/// let points = TensorType::dense(DType::Float32, &[None, Some(3)])?;
/// assert_eq!(points.to_string(), "variable float32 [?, 3]");
/// assert_eq!(TensorType::from_field(&points.to_field("points"))?, points);
/// # Ok::<(), tensorcol::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TensorType {
    dtype: DType,
    layout: Layout,
    dims: Dims,
    dim_names: Option<Arc<[String]>>,
    large_offsets: bool,
}

impl TensorType {
    fn checked(dtype: DType, layout: Layout, dims: Dims) -> Result<Self> {
        shape::check_rank(dims.len())?;
        let given: Shape = dims.iter().flatten().copied().collect();
        if layout == Layout::Sparse { shape::size(&given) } else { shape::dense_size(&given) }?;
        Ok(Self { dtype, layout, dims, dim_names: None, large_offsets: false })
    }

    /// A plain value: a tensor of rank 0.
    pub fn scalar(dtype: DType) -> Self {
        Self { dtype, layout: Layout::Fixed, dims: Dims::new(), dim_names: None, large_offsets: false }
    }

    /// Dense tensors of one shape.
    pub fn fixed(dtype: DType, shape: &[usize]) -> Result<Self> {
        Self::checked(dtype, Layout::Fixed, shape::dims_of(shape))
    }

    /// Dense tensors, where `None` is a size that varies by row. With no such size the layout is fixed.
    pub fn dense(dtype: DType, dims: &[Option<usize>]) -> Result<Self> {
        Self::checked(dtype, if dims.contains(&None) { Layout::Variable } else { Layout::Fixed }, dims.into())
    }

    /// Rows of `ragged_rank + 1` list levels over tensors of `inner_shape`.
    pub fn ragged(dtype: DType, ragged_rank: usize, inner_shape: &[usize]) -> Result<Self> {
        shape::check_rank(ragged_rank)?;
        let dims = std::iter::repeat_n(None, ragged_rank + 1).chain(shape::dims_of(inner_shape)).collect();
        Self::checked(dtype, Layout::Ragged, dims)
    }

    /// Sparse tensors, where `None` is a size that varies by row.
    pub fn sparse(dtype: DType, dims: &[Option<usize>]) -> Result<Self> {
        ensure!(!dims.is_empty(), Shape, "a sparse tensor needs at least one axis");
        Self::checked(dtype, Layout::Sparse, dims.into())
    }

    /// The same type with a name for each axis.
    pub fn with_dim_names<S: Into<String>>(mut self, names: impl IntoIterator<Item = S>) -> Result<Self> {
        let names: Arc<[String]> = names.into_iter().map(Into::into).collect();
        ensure!(names.len() == self.rank(), Shape, "dim_names {names:?} do not fit shape {}", Shown(&self.dims));
        ensure!(self.layout != Layout::Ragged, Layout, "ragged tensors are plain lists, which cannot name their axes");
        self.dim_names = Some(names).filter(|names| names.iter().any(|name| !name.is_empty()));
        Ok(self)
    }

    /// The same type with 64-bit row splits (Arrow's `LargeList`). Only ragged and sparse types have the choice.
    pub fn with_large_offsets(mut self, large: bool) -> Self {
        self.large_offsets = large && matches!(self.layout, Layout::Ragged | Layout::Sparse);
        self
    }

    /// The same type with other elements.
    pub fn with_dtype(mut self, dtype: DType) -> Self {
        self.dtype = dtype;
        self
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// How the tensors are stored.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The size of each axis, or `None` where it varies.
    pub fn dims(&self) -> &[Option<usize>] {
        &self.dims
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.dims.len()
    }

    /// The shape, if every row has the same.
    pub fn shape(&self) -> Option<Vec<usize>> {
        self.dims.iter().copied().collect()
    }

    /// The names of the axes, if they have any. An axis without one has an empty name.
    pub fn dim_names(&self) -> Option<&[String]> {
        self.dim_names.as_deref()
    }

    /// One less than the number of list levels, for a ragged type.
    pub fn ragged_rank(&self) -> Option<usize> {
        self.levels().checked_sub(1)
    }

    /// Whether row splits have 64 bits.
    pub fn has_large_offsets(&self) -> bool {
        self.large_offsets
    }

    /// List levels of a ragged type, and 0 for any other.
    pub(crate) fn levels(&self) -> usize {
        if self.layout == Layout::Ragged { self.dims.iter().filter(|size| size.is_none()).count() } else { 0 }
    }

    /// Logical elements per row, if every row has as many.
    pub(crate) fn size(&self) -> Option<usize> {
        self.dims.iter().copied().product()
    }

    /// The type of a result with other sizes: sparse stays sparse, and lists stay lists where the sizes allow.
    pub(crate) fn with_dims(&self, dims: &[Option<usize>]) -> Result<Self> {
        let result = match (self.layout, dims) {
            (Layout::Sparse, [_, ..]) => Self::sparse(self.dtype, dims),
            (Layout::Ragged, [None, inner @ ..]) if !inner.contains(&None) => {
                Self::checked(self.dtype, Layout::Ragged, dims.into())
            }
            _ => Self::dense(self.dtype, dims),
        };
        Ok(result?.with_large_offsets(self.large_offsets))
    }

    /// Gives each axis the name of the axis of `source` that it came from.
    pub(crate) fn named_from(self, source: &Self, origins: impl IntoIterator<Item = Option<usize>>) -> Result<Self> {
        match &source.dim_names {
            Some(names) if self.layout != Layout::Ragged => {
                self.with_dim_names(origins.into_iter().map(|axis| axis.map_or("", |axis| names[axis].as_str())))
            }
            _ => Ok(self),
        }
    }

    /// Takes the names of the first of `sources` that has names and as many axes.
    pub(crate) fn named_like<'a>(mut self, sources: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut alike = sources.into_iter().filter(|source| source.rank() == self.dims.len());
        self.dim_names = alike.find_map(|source| source.dim_names.clone()).filter(|_| self.layout != Layout::Ragged);
        self
    }

    /// A ragged type with one more list level around this fixed or ragged one.
    pub(crate) fn listed(&self) -> Result<Self> {
        let dims = std::iter::once(None).chain(self.dims.iter().copied()).collect();
        Self::checked(self.dtype, Layout::Ragged, dims)
    }

    /// Whether sparse indices need 64 bits.
    pub(crate) fn has_large_indices(&self) -> bool {
        self.size().is_none_or(|size| size > i32::MAX as usize)
    }

    pub(crate) fn is_sparse(&self) -> bool {
        self.layout == Layout::Sparse
    }

    pub(crate) fn refuse_sparse(&self) -> Result<()> {
        ensure!(
            self.layout != Layout::Sparse,
            Layout,
            "cannot serve sparse tensors; make them dense with tensor_to_dense first, after tensor_slice if they are large"
        );
        Ok(())
    }
}

impl fmt::Display for TensorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.layout, self.dtype, Shown(&self.dims))
    }
}
