//! One ragged tensor by the rules of TensorFlow's `ragged.constant`.

use super::{from_trees, leading_shape};
use crate::array::TensorArray;
use crate::array::text::json::Json;
use crate::array::text::json::elements::{Kind, cannot_hold};
use crate::array::values::cast::round_to;
use crate::types::{Shown, shape};
use crate::{DType, Result, TensorType};

/// The arguments of [`TensorArray::ragged_from_json`]. What is not given is inferred as TensorFlow infers it.
#[derive(Clone, Debug, Default)]
pub struct RaggedOptions {
    dtype: Option<DType>,
    ragged_rank: Option<usize>,
    inner_shape: Option<Vec<usize>>,
    large_offsets: bool,
    wide_defaults: bool,
}

impl RaggedOptions {
    /// The element type. By default it is `bool`, `int32` (`int64` if needed), `float32` or `string`.
    pub fn with_dtype(mut self, dtype: DType) -> Self {
        self.dtype = Some(dtype);
        self
    }

    /// How many axes after the first are ragged. By default all are, but for those of the inner shape.
    pub fn with_ragged_rank(mut self, ragged_rank: usize) -> Self {
        self.ragged_rank = Some(ragged_rank);
        self
    }

    /// The shape of each item of the innermost ragged lists.
    pub fn with_inner_shape(mut self, inner_shape: &[usize]) -> Self {
        self.inner_shape = Some(inner_shape.to_vec());
        self
    }

    /// Whether row splits have 64 bits. By default they have 32, like Arrow's `List`.
    pub fn with_large_offsets(mut self, large: bool) -> Self {
        self.large_offsets = large;
        self
    }

    /// Whether numbers are `int64` and `float64` by default, as in `ragged.constant_value`.
    pub fn with_wide_defaults(mut self, wide: bool) -> Self {
        self.wide_defaults = wide;
        self
    }

    fn dtype_for(&self, elements: &[&Json]) -> Result<DType> {
        let Some(dtype) = self.dtype else {
            let narrow = |value| !self.wide_defaults && i32::try_from(value).is_ok();
            return Ok(match Kind::of(elements)? {
                Kind::Integer { least, most } if narrow(least) && narrow(most) => DType::Int32,
                Kind::Integer { .. } => DType::Int64,
                kind if kind.dtype().is_float() && !self.wide_defaults => DType::Float32,
                kind => kind.dtype(),
            });
        };
        let refused = |element: &Json| match element {
            Json::Integer(_) => dtype == DType::Bool,
            Json::Float(_) => !dtype.is_float(),
            _ => false,
        };
        elements.iter().find(|element| refused(element)).map_or(Ok(dtype), |element| Err(cannot_hold(dtype, element)))
    }

    fn type_for(&self, root: &Json, survey: &Survey, dtype: DType) -> Result<TensorType> {
        let (depth, has_elements) = (survey.list_depth, !survey.elements.is_empty());
        let inner = self.inner_shape.as_deref();
        let Some(rows) = root.as_list() else {
            let plain = self.ragged_rank.unwrap_or(0) == 0 && inner.is_none_or(<[_]>::is_empty);
            ensure!(plain, Shape, "a value outside any list cannot have a ragged rank or an inner shape");
            return Ok(TensorType::scalar(dtype));
        };
        if let Some(rank) = self.ragged_rank {
            shape::check_rank(rank)?;
            let needed = rank + 1 + inner.map_or(0, <[_]>::len);
            let fits = (needed <= depth || !has_elements) && (needed >= depth || inner.is_none());
            let with = inner.map(|inner| format!(" with inner shape {}", Shown(inner))).unwrap_or_default();
            ensure!(
                fits,
                Shape,
                "ragged rank {rank}{with} needs lists nested {needed} deep, but they are {depth} deep"
            );
        }
        let rank = self.ragged_rank.unwrap_or_else(|| match depth.saturating_sub(1 + inner.map_or(0, <[_]>::len)) {
            1.. if !has_elements => depth - 1,
            rank => rank,
        });
        let found = first_item(root, rank + 1).map(leading_shape).unwrap_or_default();
        let inner = match inner {
            None if self.ragged_rank.is_some() => &found[..],
            None => &[][..],
            Some(inner) if rank > 0 || inner == &found[..] => inner,
            // Without a ragged axis, TensorFlow also takes the whole shape.
            Some([first, inner @ ..]) if *first == rows.len() && inner.starts_with(&found) => inner,
            Some(inner) => bail!(Shape, "expected inner shape {}, but found {}", Shown(inner), Shown(&found)),
        };
        Ok(TensorType::ragged(dtype, rank, inner)?.with_large_offsets(self.large_offsets))
    }
}

impl TensorArray {
    /// One ragged row from nested JSON, like TensorFlow's `ragged.constant`.
    ///
    /// Ragged rank r gives r + 1 list levels, so what TensorFlow makes dense has one. A value outside any list has
    /// rank 0. As in TensorFlow, a float too large for a `dtype` that was given becomes infinite.
    ///
    /// # Errors
    /// If the elements lie at different depths, are null or of mixed kinds, or do not fit `options`.
    ///
    /// ```
    /// use tensorcol::{RaggedOptions, TensorArray};
    ///
    /// let options = RaggedOptions::default().with_ragged_rank(1);
    /// let pairs = TensorArray::ragged_from_json("[[[1, 2], [3, 4]], [], [[5, 6]]]", &options)?;
    /// assert_eq!(pairs.tensor_type().to_string(), "ragged int32 [?, ?, 2]");
    /// # Ok::<(), tensorcol::Error>(())
    /// ```
    pub fn ragged_from_json(text: &str, options: &RaggedOptions) -> Result<Self> {
        let root = Json::parse(text)?;
        let mut survey = Survey::default();
        survey.visit(&root, 0)?;
        let ty = options.type_for(&root, &survey, options.dtype_for(&survey.elements)?)?;
        let read = |ty: &TensorType| from_trees(&[&root], ty).map_err(|error| error.without_row());
        if !options.dtype.is_some_and(DType::is_float) {
            return read(&ty);
        }
        let wide = read(&ty.clone().with_dtype(DType::Float64))?;
        wide.with_values(round_to(wide.flat_values().clone(), ty.dtype())?)
    }
}

/// The elements of a tree, which all lie inside its deepest lists.
#[derive(Default)]
struct Survey<'a> {
    elements: Vec<&'a Json<'a>>,
    element_depth: Option<usize>,
    list_depth: usize,
}

impl<'a> Survey<'a> {
    fn visit(&mut self, tree: &'a Json<'a>, depth: usize) -> Result<()> {
        match tree {
            Json::Null => bail!(Null, "a ragged constant cannot hold null"),
            Json::List(items) => {
                self.list_depth = self.list_depth.max(depth + 1);
                items.iter().try_for_each(|item| self.visit(item, depth + 1))?;
            }
            _ => {
                self.element_depth = Some(self.element_depth.map_or(depth, |other| other.min(depth)));
                self.elements.push(tree);
            }
        }
        let (deepest, found) = (self.list_depth, self.element_depth.unwrap_or(self.list_depth));
        ensure!(found == deepest, Shape, "lists are nested {deepest} deep, but there is an element at depth {found}");
        Ok(())
    }
}

/// The first value that lies inside `depth` lists.
fn first_item<'a>(tree: &'a Json<'a>, depth: usize) -> Option<&'a Json<'a>> {
    if depth == 0 { Some(tree) } else { tree.as_list()?.iter().find_map(|item| first_item(item, depth - 1)) }
}
