"""SQL over files and tables, and the functions for a stock DataFusion."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from . import _native
from ._progress import meter
from ._registered import adapted
from ._result import Result
from ._sources import Params, parameters, source


class Engine:
    """A lasting session: what SQL creates or sets, and registered functions, stay between its calls.

    `threads` and `memory_limit`, such as `"512MB"`, bound its queries. `progress=False` keeps long ones silent.
    """

    def __init__(
        self, *, threads: int | None = None, memory_limit: int | str | None = None, progress: bool = True
    ) -> None:
        if threads is not None and threads < 1:
            raise ValueError(f"expected 1 or more threads, but got {threads}")
        self._bounds, self._shows_progress = (threads, memory_limit), progress
        self._session = _native.Session(threads, None if memory_limit is None else str(memory_limit))

    @property
    def threads(self) -> int | None:
        """The threads of each query, or `None` for one on each core."""
        return self._bounds[0]

    @property
    def memory_limit(self) -> int | str | None:
        """The memory that its queries share, as it was given."""
        return self._bounds[1]

    def sql(self, query: str, /, params: Params | None = None, **tables: Any) -> Result:
        """Like `tensorcol.sql`, in this session. The keywords' tables last for this call."""
        # SQL folds a name without quotes to lower case.
        sources = [
            ([name] if name.lower() in tables else [name, name.lower()], source(name, table))
            for name, table in tables.items()
        ]
        shown = meter() if self._shows_progress else None
        return Result(self._session.sql(query, sources, parameters(params), shown), shown)

    def register_function(
        self, name: str, function: Callable[..., Any], returns: str, *, batch_size: int | None = None
    ) -> None:
        """Lets SQL call `function` with a read-only array for each argument, whose axis 0 is at most `batch_size` rows.

        It returns an array of as many rows of the SQL type `returns`, such as `"TENSOR(float32, 8)"`. It may run on
        several threads at once. It never sees a row with a null argument, whose result is null.
        """
        if not callable(function):
            raise TypeError(f"{name}: expected a function, but got {type(function).__qualname__}")
        if not isinstance(returns, str):
            raise TypeError(
                f"{name}: expected a SQL type, such as 'TENSOR(float32, 8)' or 'DOUBLE', but got {returns!r}"
            )
        if batch_size is not None and batch_size < 1:
            raise ValueError(f"{name}: expected a batch size of 1 or more, but got {batch_size}")
        self._session.register(name, adapted(name, function), returns, batch_size)

    def __repr__(self) -> str:
        return f"Engine(threads={self.threads!r}, memory_limit={self.memory_limit!r})"


def sql(query: str, /, params: Params | None = None, **tables: Any) -> Result:
    """Runs statements separated by `;`, and gives the rows of the last as an Arrow stream. COPY runs at once.

    `params` has a value for each `$name`. `FROM 'path'` reads files. Each other keyword names a table: paths, a
    pyarrow, Polars or pandas table, or a dict of whatever `column` takes. An Arrow stream, or an iterator of such
    tables, is read as the query goes.
    """
    return Engine().sql(query, params, **tables)


def register(context: Any) -> None:
    """Adds the scalar and aggregate functions to a stock `datafusion.SessionContext`.

    Operators, SQL types, table functions, file formats and the guards on shapes cannot cross that boundary. They
    are only in `tensorcol.sql`.
    """
    datafusion = import_module("datafusion")
    if not isinstance(context, datafusion.SessionContext):
        raise TypeError(f"expected a datafusion.SessionContext, but got {type(context).__qualname__}")
    wanted = _native.DATAFUSION_MAJOR
    if datafusion.__version__.partition(".")[0] != str(wanted):
        raise RuntimeError(
            f"tensorcol can join datafusion {wanted} only, but {datafusion.__version__} is installed; "
            f"install 'datafusion=={wanted}.*', or use tensorcol.sql"
        )
    scalars, aggregates = _native.foreign_capsules()
    for capsule in scalars:
        context.register_udf(datafusion.udf(capsule))
    for capsule in aggregates:
        context.register_udaf(datafusion.udaf(capsule))
