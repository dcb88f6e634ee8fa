"""Random access to files, and shuffled batches for training."""

import copy
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from . import _native
from ._batches import batch_value, describe, row_records
from ._column import Column, html_table
from ._indexing import is_array, positions
from ._operands import integer, option_text, slice_bounds
from ._parts import NDArray
from ._sources import Params, parameters

Path = str | os.PathLike[str]
_KeyItem = str | int | tuple[int | None, int | None, int | None]


def _key_items(key: Any) -> list[_KeyItem]:
    def item(given: Any) -> _KeyItem:
        if isinstance(given, slice):
            return slice_bounds(given)
        if isinstance(given, str):
            return given
        position = integer(given, "a name, an integer or a slice")
        if not -(2**63) <= position < 2**63:
            raise IndexError(f"index {position} is out of range")
        return position

    return [item(given) for given in (key if isinstance(key, tuple) else [key])]


class Dataset:
    """Parquet, NumPy, safetensors or text files, folders or globs, of which only the rows asked for are read.

    `ds[3]` is a record, `ds["image", 3:5]` an array, `ds[3:5]` a dict of arrays, and `ds["image"]` a narrower
    dataset. It pickles as its paths, and opens them again in each process, where they must be unchanged.

    With `bounds="strict"` a slice outside its axis is an error, and with `label_names` classes come by name. Other
    keywords are read options, such as `member="x"`.
    """

    def __init__(
        self, path: Path | Sequence[Path], *, bounds: str = "clamp", label_names: bool = False, **options: Any
    ) -> None:
        paths = [os.fspath(each) for each in ([path] if isinstance(path, str | os.PathLike) else path)]
        # A worker may have another working directory. Joining keeps the meaning of links and of a last slash.
        absolute = [
            each if "://" in each or each.startswith("s3:") else os.path.join(os.getcwd(), each) for each in paths
        ]
        self._arguments = absolute, option_text(options), bounds, label_names
        self._keys: list[list[_KeyItem]] = []
        self._opened: tuple[int, _native.Dataset] | None = None
        self._fingerprint: int | None = None
        self._native_view()

    def _native_view(self) -> _native.Dataset:
        if self._opened is None or self._opened[0] != os.getpid():
            view = _native.Dataset(*self._arguments)
            if self._fingerprint not in (None, view.fingerprint()):
                raise OSError(f"{', '.join(self._arguments[0])}: the file has changed since it was opened")
            self._fingerprint = view.fingerprint()
            for key in self._keys:
                view = view.view(key)
            self._opened = os.getpid(), view
        return self._opened[1]

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_opened": None}

    def __len__(self) -> int:
        return len(self._native_view())

    @property
    def schema(self) -> Any:
        """The columns as a `pyarrow.Schema`."""
        return pa.record_batch(self._native_view().empty()).schema

    def view(self, *key: Any) -> "Dataset":
        """A narrower dataset, by names, then an index for the rows, then indices inside them. Nothing is read."""
        items, narrower = _key_items(key), copy.copy(self)
        narrower._keys = [*self._keys, items]
        narrower._opened = os.getpid(), self._native_view().view(items)
        return narrower

    def _is_row(self) -> bool:
        firsts = (next((item for item in key if not isinstance(item, str)), None) for key in self._keys)
        return any(isinstance(first, int) for first in firsts)

    def _unwrapped(self, batch: _native.Array) -> _native.Array:
        """The only column of the batch if the path ends at it, which is when no name leads further."""
        members = batch.members() or []
        if len(members) == 1:
            try:
                self._native_view().view([members[0].name()])
            except IndexError:
                return members[0]
        return batch

    def read(self) -> Any:
        """Everything in this view: an array for one column and otherwise a dict, or the value of its one row."""
        found = self._unwrapped(self._native_view().read())
        return row_records(found)[0] if self._is_row() else batch_value(found)

    def to_column(self) -> Column:
        """A view of one column, read without a copy for NumPy."""
        members = self._native_view().read().members() or []
        if len(members) != 1:
            raise ValueError(f"expected a view of one column, but it has {self.schema.names}")
        return Column(members[0].standard())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        rows = self.to_column().__array__(dtype, copy)
        return np.asarray(rows[0]) if self._is_row() else rows

    def __getitem__(self, key: Any) -> Any:
        items = list(key) if isinstance(key, tuple) else [key]
        place = next((place for place, item in enumerate(items) if not isinstance(item, str)), None)
        if place is None:
            return self.view(*items)
        if self._is_row() or not is_array(items[place]):
            return self.view(*items).read()
        rows, items[place] = items[place], slice(None)
        return batch_value(self.view(*items)._take(rows))

    def __contains__(self, path: object) -> bool:
        """Whether there is a column with this name or path."""
        if not isinstance(path, str):
            raise TypeError(f"`in` tests for a column, so it expected a name, but got {type(path).__name__}")
        try:
            self.view(path)
        except LookupError:
            return False
        return True

    def _take(self, rows: Any) -> _native.Array:
        return self._unwrapped(self._native_view().take(positions(rows, len(self)).tolist()))

    def __getitems__(self, rows: Sequence[int]) -> list[Any]:
        """The records of several rows in one read, which is how torch's `DataLoader` asks for a batch."""
        return row_records(self._take(rows))

    def batches(
        self,
        size: int,
        seed: int = 0,
        epoch: int = 0,
        *,
        shuffle: bool = True,
        order: str = "keyed",
        select: str | None = None,
        params: Params | None = None,
        drop_last: bool = False,
        rank: int = 0,
        world_size: int = 1,
        start: int = 0,
        prefetch_bytes: int | None = None,
    ) -> "Batches":
        """One pass as dicts of arrays, in an order that depends on `seed`, `epoch` and the row count.

        `shuffle=False` keeps the order of the files. `order="blocks"` reads compressed or remote files only once.
        `select` is a list of SQL expressions to compute from each row on background threads, which may use `$epoch`,
        `$seed`, `$row` and `params`.

        `rank` picks one of `world_size` disjoint shards, which all have as many batches. `drop_last` keeps only
        full ones. `start` resumes after that many batches. `prefetch_bytes` bounds the rows that are held.
        """
        if not isinstance(select, str | None):
            raise TypeError(f"expected one text for select, as in 'image / 255 AS x, label', but got {select!r}")
        if not shuffle and order != "keyed":
            raise ValueError(f"the order {order!r} is a way to shuffle, so it cannot go with shuffle=False")
        plan = _Epoch(
            size, seed, epoch, bool(shuffle), order, select, params, drop_last, rank, world_size, start, prefetch_bytes
        )
        for name in "size", "seed", "epoch", "rank", "world_size", "start", "prefetch_bytes":
            value = getattr(plan, name)
            if name == "prefetch_bytes" and value is None:
                continue
            if not hasattr(value, "__index__"):
                raise TypeError(f"expected an integer for {name}, but got {value!r}")
            if not 0 <= value < 2**64:
                raise ValueError(f"expected a {name} of 0 or more and below 2**64, but got {value}")
        return Batches(self, plan)

    def __repr__(self) -> str:
        columns = [f"  {name}: {text}" for name, text in describe(self._native_view().empty())]
        return "\n".join([f"Dataset: {len(self)} rows", *columns])

    def _repr_html_(self) -> str:
        return html_table(f"Dataset: {len(self)} rows", describe(self._native_view().empty()))


@dataclass(frozen=True)
class _Epoch:
    size: int
    seed: int
    epoch: int
    shuffle: bool
    order: str
    select: str | None
    params: Params | None
    drop_last: bool
    rank: int
    world_size: int
    start: int
    prefetch_bytes: int | None
    step: int = 1

    def for_worker(self, worker: int, workers: int) -> "_Epoch":
        """Whole batches of this shard, in the turns in which a loader asks its workers."""
        return replace(self, start=self.start + worker, step=workers)


class Batches:
    """One epoch of `Dataset.batches`, which can be iterated more than once.

    It is an `IterableDataset` to torch, if torch was imported first: `DataLoader(batches, batch_size=None)` shares it
    out among the workers.
    """

    def __init__(self, dataset: Dataset, plan: _Epoch) -> None:
        self._dataset, self._plan = dataset, plan
        self._count = len(dataset._native_view().batches(plan, parameters(plan.params)))
        self._started: Iterator[dict[str, Any]] | None = None
        if loading := sys.modules.get("torch.utils.data"):
            loading.IterableDataset.register(Batches)

    def __reduce__(self) -> tuple[Any, ...]:
        return Batches, (self._dataset, self._plan)

    def __len__(self) -> int:
        return self._count

    def _read(self) -> Iterator[dict[str, Any]]:
        loading = sys.modules.get("torch.utils.data")
        worker = loading.get_worker_info() if loading else None
        plan = self._plan if worker is None else self._plan.for_worker(worker.id, worker.num_workers)
        batches = self._dataset._native_view().batches(plan, parameters(plan.params))
        while (batch := batches.next()) is not None:
            yield batch_value(batch, is_fresh=True)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """A new pass, or the rest of the one that `next` began."""
        started, self._started = self._started, None
        return started or self._read()

    def __next__(self) -> dict[str, Any]:
        self._started = self._started or self._read()
        return next(self._started)
