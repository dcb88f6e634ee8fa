//! Tensor kernels over Arrow arrays, without DataFusion: `cargo run --no-default-features --example embed`.

use std::sync::Arc;

use tensorcol::arrow::array::{Array, Float32Array, ListArray, RecordBatch};
use tensorcol::arrow::datatypes::{Int32Type, Schema};
use tensorcol::compute::{self, Side};
use tensorcol::{CompressedMatrix, Indices, Offsets, TensorArray};

fn main() -> tensorcol::Result<()> {
    // Two RGB images of 2x2 pixels, mirrored, scaled to [0, 1] and with the channels first.
    let images = TensorArray::from_values(2, &[2, 2, 3], (0..24).map(|n| n * 10).collect::<Vec<u8>>())?;
    let mirrored = compute::flip(&images.with_dim_names(["height", "width", "channel"])?, &[1])?;
    let scaled = compute::divide(&mirrored, &TensorArray::scalar(255f32))?;
    let planes = compute::transpose(&scaled, &[2, 0, 1])?;
    println!("Channel means: {}\n", compute::mean(&planes, &[1, 2])?);

    // A plain Arrow list column is a ragged tensor as it stands.
    let lists = ListArray::from_iter_primitive::<Int32Type, _, _>([Some(vec![Some(7), Some(8)]), None]);
    let padded = compute::pad_to(&TensorArray::from_arrow(&lists)?, &[Some(4)], None, Side::Left, Side::Right)?;
    println!("Padded tokens: {padded}\n");

    // A CSR matrix is a column of sparse vectors, and a column of one row broadcasts over it.
    let (offsets, indices) = (Offsets::try_small(vec![0, 2, 3])?, Indices::Small(vec![0, 3, 1].into()));
    let matrix =
        CompressedMatrix::try_new([2, 4], offsets, indices, Arc::new(Float32Array::from(vec![1.0, 2.0, 3.0])))?;
    let weights = TensorArray::from_values(1, &[4], vec![0.5f32, -1.0, 0.0, 2.0])?;
    println!("Scores: {}\n", compute::dot(&TensorArray::from_csr_rows(&matrix)?, &weights)?);

    // The field holds the shape, so it travels with the array.
    let schema = Arc::new(Schema::new(vec![planes.to_field("image"), padded.to_field("tokens")]));
    let batch = RecordBatch::try_new(schema.clone(), vec![planes.to_arrow()?, padded.to_arrow()?])?;
    let second = TensorArray::try_new(schema.field(0), &batch.column(0).slice(1, 1))?;
    println!("Back from Arrow, as an ndarray view:\n{:.2}", second.rows_view::<f32>()?);
    Ok(())
}
