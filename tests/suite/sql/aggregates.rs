//! Aggregates over many rows, groups and partitions, against sums worked out one element at a time.

use std::collections::BTreeMap;
use std::sync::Arc;

use tensorcol::arrow::array::RecordBatch;
use tensorcol::datafusion::datasource::MemTable;
use tensorcol::datafusion::physical_plan::ExecutionPlan;
use tensorcol::sql::{self, SessionOptions};
use tensorcol::{TensorArray, TensorBuilder};

use super::{Session, cells, table};

type Row = [f64; 3];

/// Small whole numbers, a third of them zero. Every seventh row is null.
fn row(id: usize) -> Option<Row> {
    (id % 7 != 3).then(|| [(id * 37 % 101) as f64 - 50.0, (id % 3) as f64, (id * id % 13) as f64])
}

/// Registers `rows` rows as `v`, dealt out in small batches over four partitions.
fn register(session: &Session, rows: usize) {
    let batch = |start: usize| {
        let mut tensors = TensorBuilder::<f64>::try_new(&[Some(3)]).unwrap();
        for id in start..rows.min(start + 100) {
            match row(id) {
                Some(values) => tensors.append(&[3], &values).unwrap(),
                None => tensors.append_null(),
            }
        }
        table(start, &tensors.finish().unwrap())
    };
    let partitions: Vec<Vec<RecordBatch>> =
        (0..4).map(|partition| (partition * 100..rows).step_by(400).map(batch).collect()).collect();
    let table = MemTable::try_new(partitions[0][0].schema(), partitions).unwrap();
    session.context.register_table("v", Arc::new(table)).unwrap();
}

/// The elements of the aggregate `name` over rows that come in falling order of their ids.
fn expected(name: &str, rows: &[Row]) -> Option<Vec<f64>> {
    let count = rows.len() as f64;
    let at = |position: usize| {
        let values = rows.iter().map(|row| row[position]);
        let mean = values.clone().sum::<f64>() / count;
        match name {
            "sum" => values.sum(),
            "mean" => mean,
            "min" => values.fold(f64::MAX, f64::min),
            "max" => values.fold(f64::MIN, f64::max),
            _ => (values.map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt(),
        }
    };
    (!rows.is_empty())
        .then(|| if ["stack", "concat"].contains(&name) { rows.concat() } else { (0..3).map(at).collect() })
}

/// Compares a column of flat lists with the aggregates of the rows that have these ids.
fn check(query: &str, result: &RecordBatch, name: &str, groups: impl IntoIterator<Item = Vec<usize>>) {
    let (found, groups) = (cells(result, 0), Vec::from_iter(groups));
    assert_eq!(found.len(), groups.len(), "{query}");
    for (found, ids) in found.iter().zip(groups) {
        let wanted = expected(name, &ids.iter().copied().filter_map(row).collect::<Vec<_>>());
        let found: Option<Vec<f64>> = serde_json::from_str(found).unwrap();
        assert_eq!(found.as_ref().map(Vec::len), wanted.as_ref().map(Vec::len), "{query}: {ids:?}");
        let mut pairs = found.iter().flatten().zip(wanted.iter().flatten());
        assert!(pairs.all(|(found, wanted)| (found - wanted).abs() < 1e-9), "{query}: {found:?}, not {wanted:?}");
    }
}

/// The ids in each group of `id % groups` that pass the filter `id % 5 > 0`, falling.
fn filtered_groups(rows: usize, groups: usize) -> impl Iterator<Item = Vec<usize>> {
    let mut members = BTreeMap::<usize, Vec<usize>>::new();
    (0..rows).rev().for_each(|id| members.entry(id % groups).or_default().extend((id % 5 > 0).then_some(id)));
    members.into_values()
}

fn grouped(name: &str, input: &str, groups: usize) -> String {
    let aggregate = format!("tensor_{name}_agg({input} ORDER BY id DESC) FILTER (WHERE id % 5 > 0)");
    let grouping = if groups > 1 { format!("GROUP BY id % {groups} ORDER BY id % {groups}") } else { String::new() };
    format!("SELECT tensor_values(tensor_to_dense({aggregate})) FROM v {grouping}")
}

const NAMES: [&str; 7] = ["sum", "mean", "min", "max", "std", "stack", "concat"];
const LAYOUTS: [&str; 4] = ["t", "CAST(t AS TENSOR(float64, NULL))", "tensor_ragged(t)", "tensor_to_sparse(t)"];

#[test]
fn groups_over_several_partitions_in_every_layout() {
    let session = Session::new(4);
    register(&session, 900);
    for (name, input) in NAMES.into_iter().flat_map(|name| LAYOUTS.map(|input| (name, input))) {
        for groups in [1, 10, 400] {
            let query = grouped(name, input, groups);
            check(&query, &session.query(&query), name, filtered_groups(900, groups));
        }
    }
}

/// DataFusion stops aggregating early when groups are nearly all distinct, and emits early when its input is sorted.
#[test]
fn groups_that_skip_the_partial_step_or_leave_early() {
    let session = Session::new(2);
    register(&session, 1200);
    session.query("SET datafusion.execution.batch_size = 64");
    session.query("SET datafusion.execution.skip_partial_aggregation_probe_rows_threshold = 50");
    for (name, input) in NAMES.into_iter().flat_map(|name| [(name, LAYOUTS[0]), (name, LAYOUTS[2])]) {
        let query = grouped(name, input, 501);
        check(&query, &session.query(&query), name, filtered_groups(1200, 501));

        let sorted = "SELECT id / 9 AS g, * FROM v ORDER BY g LIMIT 1200";
        let aggregate = format!("tensor_values(tensor_{name}_agg({input} ORDER BY id DESC))");
        let query = format!("SELECT {aggregate} FROM ({sorted}) GROUP BY g ORDER BY g");
        let groups = (0..1200).step_by(9).map(|start| (start..1200.min(start + 9)).rev().collect());
        check(&query, &session.query(&query), name, groups);
    }
}

fn spills(plan: &Arc<dyn ExecutionPlan>) -> usize {
    let own = plan.metrics().and_then(|metrics| metrics.spill_count()).filter(|_| plan.name() == "AggregateExec");
    own.unwrap_or(0) + plan.children().into_iter().map(spills).sum::<usize>()
}

#[test]
fn groups_that_spill() {
    let options = SessionOptions::default().with_threads(1).with_memory_limit(400 << 10);
    let session = Session::around(sql::session_with(&options).unwrap());
    register(&session, 20_000);
    session.query("SET datafusion.execution.batch_size = 100");
    for (name, input) in [("mean", LAYOUTS[0]), ("std", LAYOUTS[0]), ("stack", LAYOUTS[0]), ("sum", LAYOUTS[3])] {
        // Sorting the groups in SQL would need more than the limit.
        let query =
            grouped(name, input, 9001).replace(" FROM v", ", id % 9001 FROM v").replace("ORDER BY id % 9001", "");
        let plan = session.runtime.block_on(session.plan(&query).unwrap().create_physical_plan()).unwrap();
        let result = session.execute(plan.clone()).unwrap();
        assert!(spills(&plan) > 0, "{query}");
        let groups: Vec<_> = filtered_groups(20_000, 9001).collect();
        assert_eq!(result.num_rows(), groups.len());
        check(&query, &result, name, cells(&result, 1).iter().map(|key| groups[key.parse::<usize>().unwrap()].clone()));
    }
}

#[test]
fn growing_and_sliding_windows() {
    let session = Session::new(2);
    register(&session, 110);
    for (name, input) in NAMES.into_iter().flat_map(|name| LAYOUTS.map(|input| (name, input))) {
        for (start, reach) in [("UNBOUNDED", 110), ("2", 2)] {
            let window = format!("tensor_{name}_agg({input}) OVER (ORDER BY id DESC ROWS {start} PRECEDING)");
            let query = format!("SELECT tensor_values(tensor_to_dense({window})) FROM v ORDER BY id");
            let frames = (0..110).map(|id| (id..110.min(id + reach + 1)).rev().collect());
            check(&query, &session.query(&query), name, frames);
        }
    }
}

#[test]
fn sums_are_accurate() {
    let session = Session::new(4);
    let register = |name: &str, tensors: TensorArray| session.context.register_batch(name, table(0, &tensors)).unwrap();
    // Added one by one in their own type, the small values would all be lost.
    let singles = std::iter::once(16_777_216f32).chain([1.0; 20_000]).collect();
    register("singles", TensorArray::from_values(20_001, &[1], singles).unwrap());
    let doubles = std::iter::once(1e17).chain([1.0; 20_000]).chain([-1e17]).collect();
    register("doubles", TensorArray::from_values(20_002, &[1], doubles).unwrap());
    register("bytes", TensorArray::from_values(20_000, &[1], vec![255u8; 20_000]).unwrap());
    let offset = (0..20_000).map(|id| 1e9 + f64::from(id % 2)).collect();
    register("far", TensorArray::from_values(20_000, &[1], offset).unwrap());

    assert_eq!(session.column("SELECT tensor_sum_agg(t) = [16797216] FROM singles"), ["true"]);
    assert_eq!(session.column("SELECT tensor_sum_agg(t) FROM doubles"), ["[20000.0]"]);
    assert_eq!(session.column("SELECT tensor_sum_agg(t) FROM doubles GROUP BY id < 0"), ["[20000.0]"]);
    assert_eq!(session.column("SELECT tensor_sum_agg(t) FROM bytes"), ["[5100000]"]);
    assert_eq!(session.column("SELECT tensor_allclose(tensor_std_agg(t), [0.5], 1e-6) FROM far"), ["true"]);
}
