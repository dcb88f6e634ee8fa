use tensorcol::compute::{Order, Permutation};
use tensorcol::dataset::{Key, ShuffledBatches};

use super::{example, example_dataset, ids, image, save};
use crate::arrays::support::rows_of;
use crate::numpy_files::{column, refused};

fn all(batches: ShuffledBatches) -> Vec<Vec<i64>> {
    batches.map(|batch| ids(&batch.unwrap())).collect()
}

#[test]
fn each_row_comes_once_and_whole_in_the_order_of_a_shuffle() {
    let (_folder, dataset) = example_dataset(103);
    let batches: Vec<_> = dataset.batches(10, 5, 0).unwrap().map(Result::unwrap).collect();
    assert_eq!(batches.iter().map(|batch| batch.num_rows()).collect::<Vec<_>>(), [[10; 10].as_slice(), &[3]].concat());
    let order: Vec<_> = Permutation::try_new(Order::Keyed, 5, 103).unwrap().sources().map(|row| row as i64).collect();
    assert_eq!(batches.iter().flat_map(ids).collect::<Vec<_>>(), order);
    for batch in &batches {
        for (place, id) in ids(batch).into_iter().enumerate() {
            assert_eq!(batch.slice(place, 1).columns(), example(id..id + 1).columns());
        }
    }
}

#[test]
fn the_numpy_order_is_numpys() {
    let (_folder, dataset) = example_dataset(10);
    let epoch = |epoch| all(dataset.batches(4, 0, epoch).unwrap().with_order(Order::Numpy)).concat();
    // numpy.random.RandomState(0).permutation(10)
    assert_eq!(epoch(0), [2, 8, 4, 9, 1, 6, 7, 3, 0, 5]);
    // The same, seeded with the upper half of XXH64 over the epoch.
    assert_eq!(epoch(1), [6, 2, 0, 4, 5, 1, 7, 9, 8, 3]);
}

#[test]
fn the_order_depends_on_seed_and_epoch_alone() {
    let (_folder, dataset) = example_dataset(50);
    let (_other, one_file) = save(&[example(0..50)], "compression=zstd");
    let expected = all(dataset.batches(7, 1, 2).unwrap()).concat();
    for (size, bytes) in [(1, 0), (7, 5000), (usize::MAX, usize::MAX)] {
        assert_eq!(all(one_file.batches(size, 1, 2).unwrap().with_prefetch_bytes(bytes)).concat(), expected);
    }
    for (seed, epoch) in [(1, 3), (2, 2), (2, 1), (3, 0)] {
        let mut other = all(dataset.batches(7, seed, epoch).unwrap()).concat();
        assert_ne!(other, expected);
        other.sort();
        assert_eq!(other, Vec::from_iter(0..50));
    }
}

#[test]
fn shards_deal_out_the_global_order() {
    let (_folder, dataset) = example_dataset(25);
    let order = all(dataset.batches(4, 9, 1).unwrap()).concat();
    for world_size in [2, 3, 6, 13] {
        for rank in 0..world_size {
            let shard = || dataset.batches(4, 9, 1).unwrap().with_shard(rank, world_size).unwrap();
            let expected: Vec<_> = order.iter().copied().skip(rank).step_by(world_size).collect();
            assert_eq!(all(shard()).concat(), expected);
            assert_eq!(all(shard().with_drop_last(true)).concat(), expected[..25 / (4 * world_size) * 4]);
        }
    }
    refused(dataset.batches(4, 9, 1).unwrap().with_shard(2, 2), &["world size 2"]);
    refused(dataset.batches(0, 9, 1), &["batch size"]);
}

#[test]
fn resuming_gives_the_batches_that_were_left() {
    let (_folder, dataset) = example_dataset(50);
    let shard = || dataset.batches(4, 3, 2).unwrap().with_shard(1, 2).unwrap().with_prefetch_bytes(4000);
    let (whole, mut running) = (all(shard()), shard());
    for done in 0..=whole.len() {
        assert_eq!((running.next_batch_number(), running.remaining()), (done, whole.len() - done));
        assert_eq!(all(shard().resume_at(done)), whole[done..]);
        running.next();
    }
    assert!(shard().resume_at(usize::MAX).next().is_none());
}

#[test]
fn batches_of_a_view_have_its_rows_and_axes() {
    let (_folder, dataset) = example_dataset(20);
    let view = dataset.view(Key::from("image").and(5..9).and(1)).unwrap();
    let batch = view.batches(4, 0, 0).unwrap().next().unwrap().unwrap();
    let order = Permutation::try_new(Order::Keyed, 0, 4).unwrap();
    let expected: serde_json::Value = order.sources().map(|row| image(5 + row as i64)[1].clone()).collect();
    assert_eq!(rows_of(&column(&batch, 0)), expected);
    assert!(dataset.view(0..0).unwrap().batches(4, 0, 0).unwrap().next().is_none());
}

#[test]
fn nothing_is_read_before_the_first_batch_and_nothing_follows_an_error() {
    let (folder, dataset) = example_dataset(20);
    let mut batches = dataset.batches(4, 0, 0).unwrap();
    std::fs::write(folder.path().join("2.parquet"), "").unwrap();
    refused(batches.next().unwrap(), &["2.parquet"]);
    assert!(batches.next().is_none());
    assert_eq!(batches.next_batch_number(), 0);
}

#[test]
fn only_the_next_window_is_read_ahead() {
    let (folder, dataset) = save(&[example(0..40)], "");
    let mut batches = dataset.batches(4, 0, 0).unwrap().with_prefetch_bytes(0);
    batches.next().unwrap().unwrap();
    std::fs::write(folder.path().join("0.parquet"), "").unwrap();
    assert!(batches.take_while(Result::is_ok).count() <= 1);
}

#[test]
fn all_shards_have_as_many_batches_and_none_is_empty() {
    let (_folder, dataset) = example_dataset(9);
    let shard = |size, rank, shards| dataset.batches(size, 0, 0).unwrap().with_shard(rank, shards).unwrap();
    let sizes = |rank| all(shard(2, rank, 2)).iter().map(Vec::len).collect::<Vec<_>>();
    assert_eq!([sizes(0), sizes(1)], [[2, 2, 1], [2, 1, 1]]);
    for mut uneven in [shard(1, 0, 2), shard(1, 1, 2), shard(4, 0, 10)] {
        assert!(uneven.next().unwrap().unwrap_err().to_string().contains("drop_last"));
    }
}

#[test]
fn any_number_of_readers_gets_the_same_batches() {
    let (_folder, dataset) = example_dataset(50);
    let shard = || dataset.batches(4, 0, 0).unwrap().with_shard(1, 3).unwrap();
    let whole = all(shard());
    for (readers, first) in [(2, 0), (2, 1), (4, 3), (3, 7)] {
        let share = shard().with_step(readers.try_into().unwrap()).resume_at(first);
        let expected: Vec<_> = whole.iter().skip(first).step_by(readers).cloned().collect();
        assert_eq!((share.remaining(), all(share)), (expected.len(), expected));
    }
}
