"""Many fits on one table that is small enough for each worker to hold whole."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from functools import cached_property
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import numpy as np
import pandas as pd
from dask.sizeof import sizeof
from distributed.comm import CommClosedError
from distributed.system import MEMORY_LIMIT

from skewtree.cluster.client import (
    check_workers,
    checked,
    current_client,
    failures_explained,
    mapped,
)
from skewtree.cluster.partitions import Partition, partitions_of
from skewtree.data.dataset import Dataset
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.progress import Status

_MOST_SENDINGS = 8
#: Joining the partitions and encoding them each make another copy.
_MEMORY_SHARE = 0.25
_ALONE = threading.Lock()


class _Payload:
    """Pickled bytes, which Dask leaves whole. A task unpickles them, so only that task can fail."""

    def __init__(self, contents: Any) -> None:
        self._packed = cloudpickle.dumps(contents)

    def __getstate__(self) -> dict[str, bytes]:
        return {"_packed": self._packed}

    def __sizeof__(self) -> int:
        return len(self._packed)

    @cached_property
    def contents(self) -> Any:
        return cloudpickle.loads(self._packed)


def map_on_workers(
    client: Any,
    function: Callable[[Any, Any], Any],
    shared: Any,
    items: Sequence[Any],
    alone: bool = False,
    if_failed: Callable[[Any, Exception], Any] | None = None,
) -> Iterator[Any]:
    """`function(shared, item)` for each item, in order. `shared` goes to each worker once.

    With `alone`, a process runs one at a time. `if_failed` gives the result of an item that raises
    an error, or kills every worker that tries it.
    """
    done = 0
    with failures_explained():
        for sending in range(1, _MOST_SENDINGS + 1):
            check_workers(checked(client), Status(False))
            payload = client.scatter(_Payload((function, shared)), broadcast=True, hash=False)
            rest = list(map(_Payload, items[done:]))
            futures = client.map(_run, rest, payload=payload, alone=alone, pure=False)
            try:
                for future in futures:
                    yield _result(future, items[done], if_failed)
                    done += 1
                return
            except CancelledError:  # every copy of the payload went down with its worker
                if sending == _MOST_SENDINGS:
                    raise
            finally:
                for future in (*futures, payload):
                    future.release()


def _result(future: Any, item: Any, if_failed: Callable[[Any, Exception], Any] | None) -> Any:
    try:
        return future.result()
    except Exception as error:
        if if_failed is None or isinstance(error, CancelledError | CommClosedError):
            raise
        return if_failed(item, error)


def _run(item: _Payload, payload: _Payload, alone: bool) -> Any:
    function, shared = payload.contents
    with _ALONE if alone else contextlib.nullcontext():
        return function(shared, item.contents)


def collected(data: Dataset) -> Dataset:
    """A Dask table and its companions in this process's memory, if they fit."""
    partitions = partitions_of(data.X, y=data.y, **data.roles)
    parts, size = [], 0
    with current_client() as client:
        for part in mapped(client, _itself, partitions, "Collecting"):
            parts.append(vars(part))
            if (size := size + sizeof(part.X)) > _MEMORY_SHARE * MEMORY_LIMIT:
                raise SkewtreeError(
                    "Each of these fits needs the whole table in memory, and it is too large. "
                    "Choose the settings on a sample, and then fit them on all the rows."
                )
    return Dataset(**{name: own for name, own in _joined(parts).items() if name in Dataset._fields})


def _itself(partition: Partition) -> Partition:
    return partition


def _joined(parts: list[Any]) -> Any:
    if isinstance(first := parts[0], Mapping):
        return {name: _joined([part[name] for part in parts]) for name in first}
    if first is None or isinstance(first, np.ndarray):
        return first if first is None else np.concatenate(parts)
    return pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
