//! Tensor columns out of record batches, and back in.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;

use crate::{Result, TensorArray};

impl TensorArray {
    /// The column `name` of a batch, with the shape that its field declares. Nothing is copied.
    ///
    /// # Errors
    /// If there is no such column, or it holds no valid tensors.
    ///
    /// ```
    /// use tensorcol::arrow::array::RecordBatch;
    /// use tensorcol::arrow::error::ArrowError;
    /// use tensorcol::{TensorArray, compute};
    ///
    /// fn mirrored(batch: &RecordBatch) -> Result<RecordBatch, ArrowError> {
    ///     let images = TensorArray::from_batch(batch, "image")?;
    ///     Ok(compute::flip(&images, &[-1])?.put_in(batch, "image")?)
    /// }
    ///
    /// let ids = RecordBatch::try_from_iter([("id", TensorArray::scalar(7).to_arrow()?)])?;
    /// let batch = TensorArray::from_values(1, &[2, 2], vec![1, 2, 3, 4])?.put_in(&ids, "image")?;
    /// assert_eq!(TensorArray::from_batch(&mirrored(&batch)?, "image")?.to_json(0)?, "[[2, 1], [4, 3]]");
    /// # Ok::<(), tensorcol::Error>(())
    /// ```
    pub fn from_batch(batch: &RecordBatch, name: &str) -> Result<Self> {
        let Some((column, field)) = batch.schema_ref().column_with_name(name) else {
            let known: Vec<_> = batch.schema_ref().fields().iter().map(|field| field.name()).collect();
            bail!(Index, "there is no column {name:?}; expected one of {known:?}")
        };
        Self::try_new(field, batch.column(column)).map_err(|error| error.in_column(name))
    }

    /// `batch` with these tensors in place of its column `name`, or after its last if it has none. Nothing is copied.
    ///
    /// The field is new, since what the earlier one said, such as label names, need not hold for these tensors.
    ///
    /// # Errors
    /// If the batch has another number of rows.
    pub fn put_in(&self, batch: &RecordBatch, name: &str) -> Result<RecordBatch> {
        let (schema, rows) = (batch.schema_ref(), batch.num_rows());
        ensure!(self.len == rows, Shape, "column {name:?} has {} rows, but the batch has {rows}", self.len);
        let (mut fields, mut columns) = (schema.fields().to_vec(), batch.columns().to_vec());
        let place = schema.index_of(name).map_or(fields.len()..fields.len(), |column| column..column + 1);
        fields.splice(place.clone(), [Arc::new(self.to_field(name))]);
        columns.splice(place, [self.to_arrow()?]);
        Ok(RecordBatch::try_new(Schema::new_with_metadata(fields, schema.metadata().clone()).into(), columns)?)
    }
}
