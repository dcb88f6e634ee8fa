//! What the Parquet reader asks the store for.

use std::sync::{Condvar, Mutex};
use std::time::Duration;

use arrow::array::RecordBatch;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use tensorcol::dataset::Dataset;
use tensorcol::io::{ReadOptions, Table, write_file};

use super::library::{WIDTH, assert_same, collect, open, rows, write};
use super::proxy::{Traffic, library_test};

const MB: usize = 1 << 20;
const ROW_BYTES: usize = 4 * WIDTH;

#[track_caller]
fn assert_within(traffic: &Traffic, requests: usize, bytes: usize) {
    assert!(traffic.requests <= requests && traffic.bytes <= bytes && traffic.largest <= 2 * MB, "{traffic:?}");
}

fn take(path: &str, column: &str) -> impl Fn(&[i64]) -> RecordBatch + use<> {
    let view = Dataset::open([path], &ReadOptions::default()).unwrap().view(column).unwrap();
    move |rows| view.take(rows).unwrap()
}

library_test! {
    fn only_the_columns_and_pages_that_are_needed_are_fetched(server, proxy) {
        let (path, count) = (server.url("requests/wide.parquet"), 4000);
        write(&path, "", &rows(0..count)).unwrap();
        let (table, traffic) = proxy.watch(|| open(&path).unwrap());
        // For its size, for the marker of an unfinished split beside it, and for its footer.
        assert_within(&traffic, 3, 64 << 10);
        let read = |columns: &[usize]| {
            let (found, traffic) = proxy.watch(|| collect(table.read_columns(columns).unwrap()));
            assert_same(&found, &rows(0..count).project(columns).unwrap());
            traffic
        };
        // In each of the two row groups, the narrow columns share a request.
        assert_within(&read(&[0, 1]), 2, 100 << 10);
        assert_within(&read(&[3]), 16, count * ROW_BYTES * 101 / 100);
        assert_within(&read(&[0, 1, 2, 3]), 34, table.stored_bytes() as usize);

        let take = take(&path, "b");
        let (found, traffic) = proxy.watch(|| take(&[3500, 7, 8, 3500]));
        assert_same(&found, &rows([3500, 7, 8, 3500].into_iter()).project(&[3]).unwrap());
        assert_within(&traffic, 4, 3 * MB);
    }
}

library_test! {
    fn a_file_without_a_page_index_is_fetched_once(server, proxy) {
        let (path, count) = (server.url("requests/unindexed.parquet"), 1500);
        let properties = WriterProperties::builder()
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_dictionary_page_size_limit(4096)
            .set_data_page_size_limit(256 << 10);
        let batch = rows(0..count).project(&[0, 1, 2]).unwrap();
        let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
        (0..count).step_by(50).for_each(|first| writer.write(&batch.slice(first, 50)).unwrap());
        let file = writer.into_inner().unwrap();
        write_file(&path, &file).unwrap();
        for options in ["fast=true", "fast=false"] {
            let table = Table::open([&path], &options.parse().unwrap()).unwrap();
            let (found, traffic) = proxy.watch(|| collect(table.read()));
            assert_same(&found, &batch);
            assert_within(&traffic, 5, file.len());
        }
        let take = take(&path, "a");
        take(&[0]);
        let (found, traffic) = proxy.watch(|| take(&[1400]));
        assert_same(&found, &batch.project(&[2]).unwrap().slice(1400, 1));
        assert_within(&traffic, 2, MB);
    }
}

library_test! {
    fn requests_run_at_once_but_not_far_ahead(server, proxy) {
        static ARRIVED: (Mutex<usize>, Condvar) = (Mutex::new(0), Condvar::new());
        let path = server.url("requests/long.parquet");
        write(&path, "", &rows(0..10_000).project(&[2]).unwrap()).unwrap();
        let mut batches = open(&path).unwrap().read();
        // No request passes before four have come, so a reader that made one at a time would be refused.
        proxy.set_gate(|_| {
            let mut count = ARRIVED.0.lock().unwrap();
            *count += 1;
            ARRIVED.1.notify_all();
            !ARRIVED.1.wait_timeout_while(count, Duration::from_secs(20), |count| *count < 4).unwrap().1.timed_out()
        });
        let (first, traffic) = proxy.watch(|| batches.next().unwrap().unwrap());
        assert_within(&traffic, 20, 20 * MB);
        assert_eq!(first.num_rows() + batches.map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 10_000);
    }
}

#[cfg(feature = "sql")]
library_test! {
    fn a_filter_or_a_limit_fetches_few_pages(server, proxy) {
        let (path, session) = (server.url("requests/pruned.parquet"), tensorcol::sql::session());
        write(&path, "row_group_size=2MB", &rows(0..2000)).unwrap();
        let runtime = tokio::runtime::Runtime::new().unwrap();
        for (clause, id) in [("WHERE id = 1234", 1234), ("LIMIT 1", 0)] {
            let query = format!("SELECT id, a FROM '{path}' {clause}");
            let run = async { session.sql(&query).await.unwrap().collect().await.unwrap() };
            let (found, traffic) = proxy.watch(|| runtime.block_on(run));
            assert_same(&collect(found.into_iter().map(Ok)), &rows(id..id + 1).project(&[0, 2]).unwrap());
            assert_within(&traffic, 5, 3 * MB / 2);
        }
    }
}
