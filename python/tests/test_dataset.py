import datetime
import multiprocessing
import pickle
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse
import tensorcol as tc


def ids(batches):
    return [number for batch in batches for number in batch["id"].tolist()]


def test_indexing(digits_path, digits):
    dataset, images = tc.Dataset(digits_path), digits["image"]
    assert len(dataset) == 1797 and "image: fixed uint8 [8, 8]" in repr(dataset)
    np.testing.assert_array_equal(dataset["image", 3:5], images[3:5], strict=True)
    np.testing.assert_array_equal(dataset["image"][-1, 2:4, 0], images[-1, 2:4, 0], strict=True)
    np.testing.assert_array_equal(dataset.view("image", np.s_[::-500]), images[::-500], strict=True)
    np.testing.assert_array_equal(dataset[[7, 1, 7]]["image"], images[[7, 1, 7]])
    np.testing.assert_array_equal(dataset["image", [7, -1], 2], images[[7, -1], 2])
    assert dataset[np.int64(5)].keys() == digits.keys() and dataset[5]["label"] == digits["label"][5]
    assert dataset[10:12]["id"].tolist() == [record["id"] for record in dataset.view(np.s_[10:12])] == [10, 11]
    for key in 1797, "absent", 1.5, ("image", 0, 8):
        with pytest.raises(IndexError):
            dataset[key]
    with pytest.raises(IndexError):
        tc.Dataset(digits_path, bounds="strict")[1790:1800]
    with pytest.raises(FileNotFoundError):
        tc.Dataset(digits_path.with_name("absent.parquet"))


def test_paths_of_columns(write):
    dataset = tc.Dataset(write({"a/a": [1, 2], "g": [{"b": [1.5]}, None]}))
    assert dataset["a/a", 1] == dataset["a"]["a"][1] == 2
    assert dataset["a", 0] == {"a": 1}
    assert dataset[1] == {"a": {"a": 2}, "g": None}
    assert [row if row is None else row.tolist() for row in dataset["g/b", :]] == [[1.5], None]


def test_batches_of_every_kind_of_column(write):
    day = datetime.date(2020, 1, 2)
    tensors = {"fixed": [[1.0, 2.0], None], "sparse": scipy.sparse.eye(2), "ragged": [[1], [2, 3]], "text": ["a", "b"]}
    path = write({"id": [0, 1], "day": [day, None], **{name: pa.array(tc.column(x)) for name, x in tensors.items()}})
    [batch] = tc.Dataset(path).batches(2)
    order = batch["id"].argsort()
    assert batch["fixed"][order].tolist() == [[1, 2], [None, None]]
    assert batch["sparse"][order].toarray().tolist() == [[1, 0], [0, 1]]
    assert [row.tolist() for row in batch["ragged"][order]] == [[1], [2, 3]]
    assert batch["text"][order].tolist() == ["a", "b"]
    assert batch["day"].take(order).to_pylist() == [day, None]


def test_an_epoch_has_each_row_once_in_a_seeded_order(digits_path, digits):
    dataset = tc.Dataset(digits_path)
    batches = dataset.batches(500, seed=3, order="numpy")
    assert len(batches) == 4 and ids(batches) == ids(batches) == np.random.RandomState(3).permutation(1797).tolist()
    for batch in batches:
        np.testing.assert_array_equal(batch["image"], digits["image"][batch["id"]], strict=True)
        assert batch["image"].flags.writeable
    first, second = ids(dataset.batches(500, seed=3)), ids(dataset.batches(500, seed=3, epoch=1))
    assert first == tc.shuffle(digits["id"], seed=3).tolist() != second and sorted(first) == sorted(second)
    assert ids(dataset.batches(500, seed=3, start=2)) == first[1000:]
    assert ids(dataset.batches(500, seed=3, rank=1, world_size=2, drop_last=True)) == first[1:1000:2]
    begun = dataset.batches(500, seed=3)
    assert ids([next(begun), *begun]) == first
    for size in 0, -1:
        with pytest.raises(ValueError, match="size"):
            dataset.batches(size)


@pytest.mark.parametrize("workers", [1, 2, 4, 20])
def test_any_number_of_workers_give_the_same_batches(write, monkeypatch, workers):
    dataset = tc.Dataset(write({"id": range(50)}))
    rest = dataset.batches(4, seed=1, start=3)
    expected = [batch["id"].tolist() for batch in dataset.batches(4, seed=1)][3:]
    assert len(rest) == len(expected) == 10
    for worker in range(workers):
        place = SimpleNamespace(id=worker, num_workers=workers)
        monkeypatch.setitem(sys.modules, "torch.utils.data", SimpleNamespace(get_worker_info=lambda place=place: place))
        assert [batch["id"].tolist() for batch in rest] == expected[worker::workers]


def test_shards_take_as_many_steps(write):
    dataset = tc.Dataset(write({"id": range(9)}))
    shards = [dataset.batches(2, rank=rank, world_size=2) for rank in range(2)]
    assert [[len(batch["id"]) for batch in shard] for shard in shards] == [[2, 2, 1], [2, 1, 1]]
    assert sorted(ids(shards[0]) + ids(shards[1])) == list(range(9))
    with pytest.raises(ValueError, match="drop_last"):
        dataset.batches(1, rank=0, world_size=2)


def test_pickles_hold_paths_and_keys(digits_path, digits, monkeypatch, tmp_path):
    monkeypatch.chdir(digits_path.parent)
    dataset = tc.Dataset(digits_path.name)
    stored = pickle.dumps((dataset.view("image", np.s_[5:9], 0), dataset.batches(900, seed=1)))
    monkeypatch.chdir(tmp_path)
    view, batches = pickle.loads(stored)
    np.testing.assert_array_equal(view.read(), digits["image"][5:9, 0])
    assert len(stored) < 2000 and ids(batches) == ids(dataset.batches(900, seed=1))


def test_a_fork_in_the_middle_of_an_epoch(digits_path):
    dataset = tc.Dataset(digits_path)
    expected, running = ids(dataset.batches(600)), iter(dataset.batches(600, prefetch_bytes=1))
    first = next(running)

    def child():
        with pytest.raises(RuntimeError, match="fork"):
            next(running)
        assert ids(dataset.batches(600)) == expected

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0 and ids([first, *running]) == expected


def test_the_example_learns():
    example = Path(__file__).parents[1] / "examples" / "train_digits.py"
    report = subprocess.run([sys.executable, example], capture_output=True, text=True, check=True).stdout
    assert float(report.split("test accuracy: ")[1].split()[0]) > 0.9


def test_a_mask_picks_rows(digits_path, digits):
    dataset, mask = tc.Dataset(digits_path), digits["label"] == 3
    np.testing.assert_array_equal(dataset["id", mask], digits["id"][mask])
    np.testing.assert_array_equal(dataset[pa.array(mask)]["image"], digits["image"][mask])
    with pytest.raises(IndexError, match="mask of 5"):
        dataset["id", mask[:5]]


def test_in_tests_for_a_column_and_batches_take_integers(digits_path):
    dataset = tc.Dataset(digits_path)
    assert "id" in dataset and "absent" not in dataset
    with pytest.raises(TypeError, match="tests for a column"):
        assert 3 in dataset
    with pytest.raises(TypeError, match="integer for seed, but got None"):
        dataset.batches(2, seed=None)
    with pytest.raises(ValueError, match="seed of 0 or more and below"):
        dataset.batches(2, seed=2**64)


def test_a_dataset_reads_csv_by_row(tmp_path):
    rows = "".join(f'{n},"line\n{n}"\n' for n in range(50_000))
    (tmp_path / "a.csv").write_text(f"id,text\n{rows}")
    found = tc.Dataset(tmp_path / "a.csv")[[49_999, 3, 49_999]]
    assert (list(found["id"]), list(found["text"])) == ([49_999, 3, 49_999], ["line\n49999", "line\n3", "line\n49999"])


def test_another_process_refuses_a_file_that_was_replaced(tmp_path):
    np.save(path := tmp_path / "a.npy", np.zeros((4, 2)))
    pickled = pickle.dumps(tc.Dataset(path))
    assert len(pickle.loads(pickled)) == 4
    np.save(path, np.ones((5, 2)))
    with pytest.raises(OSError, match="has changed since it was opened"):
        pickle.loads(pickled)[0]
