//! A column in which each row is a list of tensors.

use arrow::array::{Array, ArrayRef, make_array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Field};

use super::decode::split_list;
use super::encode;
use crate::array::{Offsets, TensorArray};
use crate::types::field::Form;
use crate::types::tag::list_child;
use crate::{Result, TensorType};

/// Rows that each hold a list of tensors: what unstacking gives, and what stacking groups takes.
///
/// ```
/// use tensorcol::{TensorArray, compute};
///
/// let grids = TensorArray::from_values(1, &[2, 2], vec![1, 2, 3, 4])?;
/// let columns = compute::unstack(&grids, 1)?;
/// assert_eq!((columns.len(), columns.items().to_json(1)?.as_str()), (1, "[2, 4]"));
/// # Ok::<(), tensorcol::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TensorList {
    pub(crate) offsets: Offsets,
    pub(crate) nulls: Option<NullBuffer>,
    pub(crate) items: TensorArray,
}

impl TensorList {
    /// Groups consecutive rows of `items`.
    pub fn from_row_splits(splits: Offsets, items: TensorArray) -> Result<Self> {
        splits.check_covers(items.len())?;
        Ok(Self { offsets: splits, nulls: None, items })
    }

    /// Reads an Arrow list of tensors.
    pub fn from_arrow(array: &dyn Array) -> Result<Self> {
        let item = list_child(array.data_type())
            .ok_or_else(|| error!(Type, "expected a list, but found {}", array.data_type()))?;
        let (offsets, items) = split_list(&make_array(array.to_data()), array.nulls())?;
        Ok(Self { items: TensorArray::try_new(item, &items)?, offsets, nulls: array.nulls().cloned() })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.offsets.rows()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Where each row's tensors start among [`items`](Self::items).
    pub fn row_splits(&self) -> &Offsets {
        &self.offsets
    }

    /// The tensors of all rows, end to end.
    pub fn items(&self) -> &TensorArray {
        &self.items
    }

    /// The tensors of one row, or `None` if the row is null or past the end.
    pub fn row(&self, row: usize) -> Option<TensorArray> {
        let present = row < self.len() && self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        present.then(|| self.items.window(self.offsets.range(row)))
    }

    /// An Arrow list whose item field holds the tensor type.
    pub fn to_arrow(&self) -> Result<ArrayRef> {
        self.encode(Form::Standard)
    }

    pub(crate) fn storage(items: &TensorType, form: Form) -> DataType {
        DataType::List(items.field_in((items.rank() > 0).then_some(form), Field::LIST_FIELD_DEFAULT_NAME).into())
    }

    pub(crate) fn encode(&self, form: Form) -> Result<ArrayRef> {
        let items = self.items.encode((self.items.ty.rank() > 0).then_some(form))?;
        encode::list(&Self::storage(&self.items.ty, form), &self.offsets, items, self.nulls.clone())
    }
}
