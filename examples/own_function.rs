//! A tensor function of your own in SQL: `cargo run --example own_function`.

use tensorcol::datafusion::error::Result;
use tensorcol::functions::{Args, Bound, FunctionSpec, Param};
use tensorcol::sql;

const PARAMS: &[Param] = &[Param::tensor("t", "Brightness."), Param::number("above", "The threshold.").or("0")];

static INKED: FunctionSpec = FunctionSpec::scalar("inked", PARAMS, bind).with_summary("Whether each pixel has ink.");

/// This sees types and constants, and no rows. What it gives serves every layout, and leaves null rows null.
fn bind(args: &Args) -> tensorcol::Result<Bound> {
    let above = args.number("above")?;
    Bound::each_element(args.tensor_type("t")?, move |brightness: f64| brightness > above)
}

#[tokio::main]
async fn main() -> Result<()> {
    let context = sql::session();
    sql::register(&context, &INKED)?;
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/data/digits.parquet");
    context.register_table("digits", sql::file_table([path], &Default::default())?)?;

    let query = "SELECT label, tensor_sum(inked(image, above => 8), 1) AS pixels_by_line FROM digits LIMIT 3";
    context.sql(query).await?.show().await
}
