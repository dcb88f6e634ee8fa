//! `shuffled` gives one order, whatever the threads, the memory and the files.

use std::sync::Arc;

use tensorcol::arrow::array::*;
use tensorcol::arrow::compute::{cast, concat_batches};
use tensorcol::arrow::datatypes::{DataType, Field, Int8Type};
use tensorcol::compute::{Order, Permutation, ShuffleInput, shuffle, to_sparse};
use tensorcol::datafusion::common::tree_node::{Transformed, TreeNode};
use tensorcol::datafusion::datasource::memory::MemorySourceConfig;
use tensorcol::datafusion::error::Result;
use tensorcol::datafusion::physical_plan::collect;
use tensorcol::datafusion::prelude::SessionContext;
use tensorcol::sql::{ShuffleOptions, shuffled};
use tensorcol::{DType, TensorArray, TensorType};

use super::tables::*;
use super::{assert_mentions, column};

const ROOMY: usize = 1 << 30;

fn keyed(rows: usize) -> Vec<usize> {
    Permutation::try_new(Order::Keyed, 7, rows).unwrap().sources().collect()
}

fn with_table(rows: &RecordBatch, step: usize, memory_limit: usize) -> SessionContext {
    let ctx = session(2, memory_limit);
    ctx.register_table("source", table(rows, step)).unwrap();
    ctx
}

fn assert_nothing_is_left(ctx: &SessionContext) {
    let runtime = ctx.runtime_env();
    assert_eq!(runtime.memory_pool.reserved(), 0);
    assert_eq!(runtime.disk_manager.spilling_progress().active_files_count, 0);
    assert_eq!(runtime.disk_manager.used_disk_space(), 0);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn threads_memory_and_files_do_not_change_the_order() {
    let rows = numbered(3001, 128);
    for files in [1, 7] {
        let folder = tempfile::tempdir().unwrap();
        write_files(folder.path(), &rows, files);
        let sql = format!("SELECT * FROM shuffled('{}', 7)", folder.path().display());
        // The rows fit, take one pass over the disk, and take two.
        for (threads, limit) in
            [1, 2].into_iter().flat_map(|threads| [ROOMY, 400 << 10, 30 << 10].map(|limit| (threads, limit)))
        {
            let ctx = session(threads, limit);
            assert_numbered(&query(&ctx, &sql).await.unwrap(), &keyed(3001));
            assert_nothing_is_left(&ctx);
        }
    }
}

#[tokio::test]
async fn the_disk_is_used_only_when_memory_is_short() {
    let rows = numbered(2000, 128);
    for (limit, sql, fits) in [
        (1300 << 10, "SELECT * FROM shuffled('source', 7)", true),
        (800 << 10, "SELECT * FROM shuffled('source', 7)", false),
        (100 << 10, "SELECT * FROM shuffled('source', 7) LIMIT 20", true),
        (100 << 10, "SELECT id FROM shuffled('source', 7)", true),
    ] {
        let ctx = with_table(&rows, 200, limit);
        ctx.runtime_env().disk_manager.set_max_temp_directory_size(1).unwrap();
        match query(&ctx, sql).await {
            Ok(found) => assert!(fits && keyed(2000).starts_with(&integers(found.column(0))), "{sql} in {limit}"),
            Err(error) => assert!(!fits && error.to_string().contains("temporary file"), "{sql} in {limit}: {error}"),
        }
        assert_nothing_is_left(&ctx);
    }
}

#[tokio::test]
async fn very_uneven_rows_fit_and_a_row_that_cannot_says_what_it_needs() {
    let lengths: Vec<_> = (0..600).map(|row| if row % 97 == 5 { 90_000 } else { row % 4 }).collect();
    let total = lengths.iter().sum();
    let bytes = TensorArray::from_values(total, &[], (0..total).map(|at| at as u8).collect()).unwrap();
    let lists = TensorArray::from_row_lengths(&lengths, bytes).unwrap();
    let rows = batch(&[("lists", &lists)]);
    let sql = "SELECT * FROM shuffled('source', 7)";

    let refusal = query(&with_table(&rows, 50, 50 << 10), sql).await.unwrap_err();
    assert_mentions(refusal, "it needs a memory limit of at least 88KB");
    let found = query(&with_table(&rows, 50, 88 << 10), sql).await.unwrap();
    assert!(ShuffleInput::from(tensors(&found, 0)) == shuffle(&[lists.into()], 7, &[0], Order::Keyed).unwrap()[0]);
}

#[tokio::test]
async fn columns_of_any_type_survive_spilling() {
    let words = (0..400).map(|row| (row % 7 > 0).then(|| format!("a text that is too long for a view, {}", row % 50)));
    let words: ArrayRef = Arc::new(StringArray::from_iter(words));
    let views = cast(&words, &DataType::Utf8View).unwrap();
    let names: DictionaryArray<Int8Type> = words.as_string::<i32>().iter().collect();
    let nested =
        StructArray::try_from(vec![("views", views.clone()), ("names", Arc::new(names.clone()) as _)]).unwrap();
    let varying: Vec<_> = (0..400)
        .map(|row| if row % 9 == 0 { "null".into() } else { format!("{:?}", vec![[row, 0]; row % 3]) })
        .collect();
    let varying: Vec<_> = varying.iter().map(String::as_str).collect();
    let variable = column(&TensorType::dense(DType::Int16, &[None, Some(2)]).unwrap(), &varying);
    let tensor_columns = batch(&[
        ("variable", &variable),
        ("ragged", &column(&TensorType::ragged(DType::Float32, 1, &[]).unwrap(), &varying)),
        ("sparse", &to_sparse(&variable).unwrap()),
        ("empty", &TensorArray::from_values(400, &[0, 3], Vec::<f32>::new()).unwrap()),
        ("masks", &TensorArray::from_values(400, &[3], (0..1200).map(|at| at % 7 < 3).collect()).unwrap()),
    ]);
    let plain: [ArrayRef; 5] = [words, views, Arc::new(names), Arc::new(nested), Arc::new(NullArray::new(400))];
    let fields = plain
        .iter()
        .enumerate()
        .map(|(at, array)| Arc::new(Field::new(format!("c{at}"), array.data_type().clone(), true)));
    let fields: Vec<_> = tensor_columns.schema_ref().fields().iter().cloned().chain(fields).collect();
    let schema = Arc::new(tensorcol::arrow::datatypes::Schema::new(fields));
    let rows = RecordBatch::try_new(schema, [tensor_columns.columns(), &plain].concat()).unwrap();

    for limit in [ROOMY, 60 << 10] {
        let stream = with_table(&rows, 150, limit).sql("SELECT * FROM shuffled('source', 7)").await.unwrap();
        let batches = stream.collect().await.unwrap();
        let found = batches.iter().flat_map(|batch| (0..batch.num_rows()).map(|row| batch.slice(row, 1)));
        assert_eq!(found.clone().count(), 400);
        for (found, source) in found.zip(keyed(400)) {
            let expected = rows.slice(source, 1);
            (0..5).for_each(|at| assert_eq!(tensors(&found, at), tensors(&expected, at)));
            assert_eq!(found.columns()[5..], expected.columns()[5..]);
        }
    }
}

#[tokio::test]
async fn inner_axes_equal_the_shuffle_in_memory() {
    let rows = numbered(500, 24);
    let inputs = [tensors(&rows, 0).into(), tensors(&rows, 1).into()];
    for order in [Order::Keyed, Order::Numpy, Order::Mars] {
        for axes in [&[0][..], &[-1], &[2, 0], &[0, 1, 2]] {
            let ctx = with_table(&rows, 70, 30 << 10);
            let options = ShuffleOptions::new(5).with_order(order).with_axes(axes);
            ctx.register_table("in_rust", shuffled(table(&rows, 33), &options).unwrap()).unwrap();
            for from in [format!("shuffled('source', 5, 'order={order}, axes={axes:?}')"), "in_rust".into()] {
                let found = query(&ctx, &format!("SELECT * FROM {from}")).await.unwrap();
                let found: [ShuffleInput; 2] = [tensors(&found, 0).into(), tensors(&found, 1).into()];
                assert!(found[..] == shuffle(&inputs, 5, axes, order).unwrap(), "{from} by {order} on {axes:?}");
            }
        }
    }
    let ctx = with_table(&rows, 70, ROOMY);
    let by_function = query(&ctx, "SELECT tensor_shuffle(t, 5, 1) FROM source").await.unwrap();
    let by_table = query(&ctx, "SELECT t FROM shuffled('source', 5, 'axes=2')").await.unwrap();
    assert_eq!(tensors(&by_function, 0), tensors(&by_table, 0));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn queries_over_a_shuffle_see_its_order() {
    let folder = tempfile::tempdir().unwrap();
    write_files(folder.path(), &numbered(20_000, 2), 3);
    let ctx = session(2, ROOMY);
    let path = folder.path().display();
    query(&ctx, &format!("CREATE VIEW source AS SELECT * FROM '{path}'")).await.unwrap();
    query(&ctx, "CREATE VIEW thirds AS SELECT * FROM source WHERE id % 3 = 0").await.unwrap();
    query(&ctx, "CREATE VIEW falling AS SELECT * FROM source ORDER BY id DESC").await.unwrap();
    query(&ctx, "CREATE VIEW nothing AS SELECT * FROM source WHERE id % 3 = 4").await.unwrap();
    query(&ctx, "CREATE VIEW once AS SELECT * FROM shuffled('source', 7)").await.unwrap();
    let order = keyed(20_000);
    for (sql, expected) in [
        ("SELECT id FROM shuffled('source', 7) LIMIT 5 OFFSET 3", order[3..8].to_vec()),
        ("SELECT id FROM shuffled('source', 7) LIMIT 16000", order[..16_000].to_vec()),
        ("SELECT id FROM shuffled('source', 7) OFFSET 16000", order[16_000..].to_vec()),
        ("SELECT id FROM shuffled('source', 7) LIMIT 99999", order.clone()),
        (
            "SELECT id + 0 FROM shuffled('source', 7) WHERE id < 900",
            order.iter().copied().filter(|&id| id < 900).collect(),
        ),
        ("SELECT id FROM shuffled('source', 7) ORDER BY id", (0..20_000).collect()),
        ("SELECT id FROM shuffled('source', 7) ORDER BY id DESC LIMIT 2", vec![19_999, 19_998]),
        ("SELECT count(*) FROM shuffled('source', 7)", vec![20_000]),
        ("SELECT count(*) FROM shuffled('thirds', 7)", vec![6667]),
        ("SELECT 1 FROM shuffled('source', 7) LIMIT 3", vec![1; 3]),
        ("SELECT id FROM shuffled('thirds', 7)", keyed(6667).iter().map(|row| 3 * row).collect()),
        ("SELECT id FROM shuffled('thirds', 7) LIMIT 4", keyed(6667)[..4].iter().map(|row| 3 * row).collect()),
        ("SELECT id FROM shuffled('falling', 7)", order.iter().map(|row| 19_999 - row).collect()),
        ("SELECT id FROM shuffled('once', 7)", order.iter().map(|&row| order[row]).collect()),
        ("SELECT id FROM shuffled('nothing', 7)", vec![]),
    ] {
        assert!(integers(query(&ctx, sql).await.unwrap().column(0)) == expected, "{sql}");
    }
    let ctx = with_table(&numbered(0, 2), 1, ROOMY);
    assert_eq!(query(&ctx, "SELECT * FROM shuffled('source', 18446744073709551615)").await.unwrap().num_rows(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_view_that_groups_or_joins_has_one_order_at_any_thread_count() {
    let folder = tempfile::tempdir().unwrap();
    write_files(folder.path(), &numbered(20_000, 2), 3);
    let path = folder.path().display();
    for view in [
        "SELECT DISTINCT id FROM source",
        "SELECT a.id FROM source a JOIN source b ON a.id = 19999 - b.id",
        "SELECT id FROM source WHERE id IN (SELECT id FROM source)",
    ] {
        let mut orders = Vec::new();
        for threads in [1, 2, 4] {
            let ctx = session(threads, ROOMY);
            query(&ctx, &format!("CREATE VIEW source AS SELECT * FROM '{path}'")).await.unwrap();
            query(&ctx, &format!("CREATE VIEW derived AS {view}")).await.unwrap();
            orders.push(integers(query(&ctx, "SELECT id FROM shuffled('derived', 7)").await.unwrap().column(0)));
        }
        assert!(orders[0].len() == 20_000 && orders.iter().all(|order| *order == orders[0]), "{view}");
    }
}

#[tokio::test]
async fn a_source_of_unknown_length_spills_too() {
    let ctx = with_table(&numbered(4000, 64), 100, 100 << 10);
    query(&ctx, "CREATE VIEW evens AS SELECT * FROM source WHERE id % 2 = 0").await.unwrap();
    let ids: Vec<_> = keyed(2000).iter().map(|row| 2 * row).collect();
    assert_numbered(&query(&ctx, "SELECT * FROM shuffled('evens', 7)").await.unwrap(), &ids);
}

#[tokio::test]
async fn keys_do_not_restart_with_each_batch() {
    let (rows, sql) = (numbered(10_000, 2), "SELECT shuffle_key(7, id) FROM source");
    let expected = tensorcol::compute::shuffle_key(7, &[(rows.schema_ref().field(0), rows.column(0))]).unwrap();
    for step in [100, 8192] {
        let found = query(&with_table(&rows, step, ROOMY), sql).await.unwrap();
        assert!(tensors(&found, 0).values::<u64>().unwrap() == expected);
    }
}

/// Runs a shuffle whose first stage's batches pass through `exchange`.
async fn through(exchange: impl Fn(&mut Vec<RecordBatch>)) -> Result<RecordBatch> {
    let ctx = with_table(&numbered(1000, 64), 100, 100 << 10);
    let plan = ctx.sql("SELECT * FROM shuffled('source', 7)").await?.create_physical_plan().await?;
    let mut scatter = plan.clone();
    while scatter.name() != "ScatterExec" {
        scatter = scatter.children()[0].clone();
    }
    let mut batches = collect(scatter.clone(), ctx.task_ctx()).await?;
    exchange(&mut batches);
    let received = MemorySourceConfig::try_new_exec(&[batches], scatter.schema(), None)?;
    let replace = |node| {
        Ok(if Arc::ptr_eq(&node, &scatter) { Transformed::yes(received.clone() as _) } else { Transformed::no(node) })
    };
    let batches = collect(plan.transform_down(replace)?.data, ctx.task_ctx()).await?;
    Ok(concat_batches(&batches[0].schema(), &batches)?)
}

#[tokio::test]
async fn an_exchange_may_reorder_rows_but_not_lose_or_double_them() {
    assert_numbered(&through(|batches| batches.reverse()).await.unwrap(), &keyed(1000));
    assert_mentions(through(|batches| drop(batches.pop())).await.unwrap_err(), "lost or doubled");
    assert_mentions(through(|batches| batches.push(batches[0].slice(0, 1))).await.unwrap_err(), "lost or doubled");
}

#[tokio::test]
async fn wrong_calls_are_refused() {
    let ctx = with_table(&numbered(5000, 8), 1000, 16 << 10);
    query(&ctx, "CREATE VIEW unlike AS SELECT t, tensor_transpose(t) AS u FROM source").await.unwrap();
    query(&ctx, "CREATE VIEW nested AS SELECT t, named_struct('u', t) AS s FROM source").await.unwrap();
    for (from, message) in [
        ("shuffled('source')", "expected shuffled(source, seed [, options])"),
        ("shuffled('source', -1)", "shuffled: expected a seed of 0 or more, but got -1"),
        ("shuffled('source', 4294967296, 'order=numpy')", "the numpy order needs a seed from 0 to 4294967295"),
        ("shuffled('source', 1, 'order=best')", "expected one of keyed, numpy, mars"),
        ("shuffled('source', 1, 'n_samples=2')", "unknown option \"n_samples\""),
        ("shuffled('source', 1, 'axes=x')", "expected axes such as [0, 1]"),
        ("shuffled('source', 1, 'axes=3')", "axis 3 is out of range: the axes are 0 (the rows) to 2"),
        ("shuffled('unlike', 1, 'axes=1')", "axis 1 has length 2 in column \"t\", but 4 in column \"u\""),
        ("shuffled('nested', 1, 'axes=1')", "tensors nested in column \"s\""),
        ("shuffled('source', 1, 'order=numpy')", "at least 20KB, or use keyed"),
    ] {
        assert_mentions(query(&ctx, &format!("SELECT * FROM {from}")).await.unwrap_err(), message);
    }
}
