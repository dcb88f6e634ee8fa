//! A store that the user registered comes before the AWS variables.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use datafusion::prelude::SessionContext;
use object_store::ObjectStoreExt;
use object_store::memory::InMemory;

#[tokio::test]
async fn a_registered_store_keeps_working() {
    for registers_first in [true, false] {
        let (session, store) = (SessionContext::new(), Arc::new(InMemory::new()));
        let register = || session.register_object_store(&"s3://mine".parse().unwrap(), store.clone());
        registers_first.then(register);
        tensorcol::sql::install(&session).unwrap();
        (!registers_first).then(register);
        let run = async |query: &str| session.sql(query).await?.collect().await;
        run("COPY (SELECT 7 AS id) TO 's3://mine/x.parquet'").await.unwrap();
        store.head(&"x.parquet".into()).await.unwrap();
        run("CREATE EXTERNAL TABLE t STORED AS PARQUET LOCATION 's3://mine/x.parquet'").await.unwrap();
        for source in ["t", "'s3://mine/x.parquet'"] {
            let found = run(&format!("SELECT id FROM {source}")).await.unwrap();
            assert_eq!(found[0].column(0).as_primitive::<Int64Type>().values(), &[7]);
        }
        let refusal = run("SELECT * FROM read_tensors('s3://mine/x.parquet')").await.unwrap_err().to_string();
        assert!(refusal.contains("only DataFusion's own readers"), "{refusal}");
    }
}
