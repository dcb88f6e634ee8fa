import numpy as np
import pytest
import tensorcol as tc
import torch
from torch.utils.data import DataLoader


def ids(loader):
    return [number for batch in loader for number in batch["id"].tolist()]


@pytest.mark.parametrize("start", ["fork", "spawn"])
@pytest.mark.parametrize("by_rows", [False, True])
def test_workers_deliver_each_row_once(digits_path, digits, start, by_rows):
    dataset = tc.Dataset(digits_path)
    next(dataset.batches(8))
    source, size = (dataset, 256) if by_rows else (dataset.batches(256, seed=1), None)
    batches = list(DataLoader(source, size, shuffle=by_rows or None, num_workers=2, multiprocessing_context=start))
    assert sorted(ids(batches)) == list(range(1797))
    for batch in batches:
        assert batch["image"].dtype == torch.uint8
        np.testing.assert_array_equal(batch["image"], digits["image"][batch["id"]])


def test_ranks_and_workers_shard_together_and_resume(digits_path):
    def loader(**options):
        return DataLoader(tc.Dataset(digits_path).batches(100, seed=1, **options), batch_size=None, num_workers=2)

    shards = [ids(loader(rank=rank, world_size=2)) for rank in range(2)]
    assert sorted(shards[0] + shards[1]) == list(range(1797))
    assert ids(loader(rank=1, world_size=2, start=3)) == shards[1][300:]
