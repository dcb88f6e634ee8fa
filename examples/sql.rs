//! Tensor SQL from Rust: `cargo run --example sql`.

use tensorcol::datafusion::error::Result;
use tensorcol::datafusion::prelude::{SessionContext, col, lit};
use tensorcol::io::ReadOptions;
use tensorcol::sql::expr_fn::{tensor_flip, tensor_mean_agg};
use tensorcol::{TensorArray, sql};

#[tokio::main]
async fn main() -> Result<()> {
    // Any context will do. `sql::session()` gives a new one that is equipped already.
    let context = SessionContext::new();
    sql::install(&context)?;
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/data/digits.parquet");
    context.register_table("digits", sql::file_table([path], &ReadOptions::default())?)?;

    let nearest = "
        SELECT id, label, tensor_cosine_similarity(image, (SELECT image FROM digits WHERE id = 3)) AS similarity
        FROM digits ORDER BY similarity DESC LIMIT 5";
    context.sql(nearest).await?.show().await?;

    // The DataFrame API has a builder for each function, with the arguments of SQL.
    let threes = context.table("digits").await?.filter(col("label").eq(lit(3)))?;
    let mirrored_mean = tensor_mean_agg([tensor_flip([col("image"), lit(1)])]);
    for batch in threes.aggregate(vec![], vec![mirrored_mean])?.collect().await? {
        // The shape is in the field, so take that from the batch and not from the DataFrame.
        println!("{}", TensorArray::try_new(batch.schema().field(0), batch.column(0))?);
    }
    Ok(())
}
