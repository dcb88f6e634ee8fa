"""Batches in file order, in shuffled blocks, and through SQL expressions."""

import os
import pickle
import subprocess
import sys

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tensorcol as tc

ROWS = 6000
X = np.random.default_rng(0).standard_normal((ROWS, 256)).astype("float32")
SMALL = {"order": "blocks", "prefetch_bytes": 2 << 20}


@pytest.fixture(scope="module", params=["ours", "polars", "pyarrow lists", "npz"])
def dataset(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for nth, rows in enumerate(np.split(np.arange(ROWS), [1000, 1000])):
        path, columns = folder / f"{nth}.parquet", {"id": rows, "x": X[rows]}
        if request.param == "ours":
            tc.sql("FROM t", t=columns).write(path)
        elif request.param == "polars":
            pl.DataFrame(columns).write_parquet(path, data_page_size=20_000)
        elif request.param == "npz":
            np.savez(folder / f"{nth}.npz", **columns)
        else:
            pq.write_table(pa.table({"id": rows, "x": pa.array(list(X[rows]), pa.list_(pa.float32()))}), path)
    return tc.Dataset(folder)


def ids(batches):
    found = list(batches)
    for batch in found:
        if "x" in batch:
            np.testing.assert_array_equal(np.stack(batch["x"]), X[batch["id"]])
    return [batch["id"].tolist() for batch in found]


def test_file_order(dataset):
    assert ids(dataset.batches(1000, 7, 3, shuffle=False, prefetch_bytes=1)) == np.arange(ROWS).reshape(6, -1).tolist()
    assert sum(ids(dataset.batches(700, shuffle=False, rank=1, world_size=4)), []) == list(range(1, ROWS, 4))
    with pytest.raises(ValueError, match="shuffle=False"):
        dataset.batches(1, shuffle=False, order="blocks")


def test_blocks_give_each_row_once(dataset):
    batches = ids(dataset.batches(256, 7, **SMALL))
    order = sum(batches, [])
    assert sorted(order) == list(range(ROWS)) and [len(batch) for batch in batches[:-1]] == [256] * 23
    assert 0.4 < np.mean(np.diff(order) > 0) < 0.6
    assert sum(ids(dataset.batches(100, 7, select="id", **SMALL)), []) == order
    assert ids(dataset.batches(256, 7, start=9, drop_last=True, **SMALL)) == batches[9:-1]
    assert set(ids(dataset.batches(256, 7, 1, **SMALL))[0]) != set(batches[0])
    shards = [ids(dataset.batches(128, 7, rank=rank, world_size=7, **SMALL)) for rank in range(7)]
    assert {len(shard) for shard in shards} == {7}
    assert sorted(row for shard in shards for batch in shard for row in batch) == list(range(ROWS))
    for rows in slice(5000, 10, -3), slice(999, None, 2), slice(0):
        assert sorted(sum(ids(dataset.view(rows).batches(99, **SMALL)), [])) == sorted(range(ROWS)[rows])


def test_select_reads_only_what_it_names(tmp_path):
    pq.write_table(pa.table({"id": [0, 1], "only_here": [1, 2]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"id": [2]}), tmp_path / "b.parquet")
    select = "id * $n AS a, $row AS b, $epoch + $seed AS c, 'x' AS d"
    [batch] = tc.Dataset(tmp_path).batches(5, 10, 3, shuffle=False, select=select, params={"n": 2})
    assert {name: list(column) for name, column in batch.items()} == {
        "a": [0, 2, 4], "b": [0, 1, 2], "c": [13] * 3, "d": ["x"] * 3
    }  # fmt: skip


CROPS = (
    """id, tensor_crop(image, CAST(floor(tensor_random_uniform(shuffle_key($epoch, $row)) * 5) AS INT), 0, 4, 8) AS x"""
)


def test_random_crops_repeat_for_an_epoch(digits_path, digits):
    def crops(epoch, **options):
        return list(pickle.loads(pickle.dumps(tc.Dataset(digits_path).batches(600, 1, epoch, select=CROPS, **options))))

    first = crops(0)
    tops = set()
    for row, crop in zip(first[0]["id"], first[0]["x"], strict=True):
        [top, *_] = [top for top in range(5) if np.array_equal(crop, digits["image"][row, top : top + 4])]
        tops.add(top)
    assert tops == set(range(5))
    np.testing.assert_equal(crops(0, start=1, prefetch_bytes=1), first[1:])
    assert not np.array_equal(crops(1, shuffle=False)[0]["x"], crops(0, shuffle=False)[0]["x"])
    batches = f"tc.Dataset({str(digits_path)!r}).batches(600, 1, select={CROPS!r})"
    script = f"import tensorcol as tc; print(next({batches})['x'].tolist())"
    one_core = {min(os.sched_getaffinity(0))}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], preexec_fn=lambda: os.sched_setaffinity(0, one_core)
    )
    assert printed.decode().strip() == str(first[0]["x"].tolist())


def test_columns_of_a_batch_are_writable_and_apart(digits_path, digits):
    batch = next(tc.Dataset(digits_path).batches(3, shuffle=False, select="*, image AS again"))
    batch["image"][:] = 0
    assert list(batch) == [*tc.Dataset(digits_path).schema.names, "again"]
    np.testing.assert_array_equal(batch["again"], digits["image"][:3])


@pytest.mark.parametrize(
    ("select", "cause"),
    [
        ("max(id)", "one row each"),
        ("id FROM batch WHERE id > 1 --", "SQL error|one row each"),
        ("id; SELECT 1", "one row each"),
        ("row_number() OVER ()", "one row each"),
        ("(SELECT max(id) FROM batch)", "one row each"),
        ("random()", "shuffle_key"),
        ("nothing", "nothing"),
    ],
)
def test_select_is_checked_at_once(digits_path, select, cause):
    with pytest.raises(ValueError, match=f"select: .*({cause})"):
        tc.Dataset(digits_path).batches(4, select=select)


def test_an_error_comes_in_its_turn_with_its_row(digits_path):
    select = "tensor_get(image, CASE WHEN id = 1300 THEN 9 ELSE 0 END, 0)"
    batches = iter(tc.Dataset(digits_path).batches(600, shuffle=False, select=select))
    next(batches), next(batches)
    with pytest.raises(IndexError, match="row 1300"):
        next(batches)


def test_an_epoch_can_be_left_early(digits_path, digits):
    dataset, weights = tc.Dataset(digits_path), np.full((8, 8), 2.0)
    for batch in dataset.batches(200, shuffle=False, select="image * $w AS x", params={"w": weights}):
        np.testing.assert_array_equal(batch["x"], digits["image"][:200] * weights)
        break
    with pytest.raises(ValueError, match="epoch comes from the batches"):
        dataset.batches(2, select="$epoch", params={"epoch": 3})


def test_null_rows_survive_the_joining_of_pieces(digits_path, digits):
    select = "CASE WHEN id % 400 < 399 THEN image END AS x"
    found = next(tc.Dataset(digits_path).batches(1000, shuffle=False, select=select))["x"]
    assert np.flatnonzero(found.mask.any(axis=(1, 2))).tolist() == [399, 799]
    assert (found == digits["image"][:1000]).all()


def test_heavy_rows_stay_beside_their_other_columns(tmp_path):
    rng, rows = np.random.default_rng(0), range(300)
    columns = {
        "id": rows,
        "image": [{"bytes": rng.bytes(rng.integers(40_000)), "path": str(row)} if row % 7 else None for row in rows],
        "sound": [rng.bytes(9000) for _ in rows],
        "words": [[str(row)] * (row % 3) for row in rows],
        "tokens": [[row] * (row % 4) for row in rows],
    }
    pq.write_table(pa.table(columns), tmp_path / "heavy.parquet", row_group_size=130)
    dataset = tc.Dataset(tmp_path / "heavy.parquet")
    for options in {}, {"order": "blocks"}, {"shuffle": False}, {"prefetch_bytes": 1 << 22}:
        batches = list(dataset.batches(32, **options))
        assert sorted(np.concatenate(ids(batches))) == list(rows)
        for batch in batches:
            found = {**batch, "image": batch["image"]["bytes"]}
            for nth, row in enumerate(batch["id"]):
                assert found["image"].tolist()[nth] == (columns["image"][row] or {}).get("bytes")
                assert all(list(found[name][nth]) == list(columns[name][row]) for name in ("sound", "words", "tokens"))
