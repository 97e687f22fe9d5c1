"""The messages between the client and the workers."""

import io
import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from skewtree.runtime.arrays import Array, Integers

#: Smaller arrays are not worth narrowing.
_LEAST_NARROWED = 256


class Held(NamedTuple):
    """As an argument: the object that each partition holds under this number."""

    number: int


#: Each partition's rows as they were read, and its `SpillStore`.
OPENED, SPILL = Held(0), Held(1)


class Lazy(NamedTuple):
    """As an argument: what each partition gets from this call."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]


class Each(NamedTuple):
    """As an argument: a value for each partition, by its number."""

    values: dict[int, Any]


class WorkerStep(NamedTuple):
    """A change to what a partition holds: a call, whose result is kept if there is a `number`.

    Without a call, that number's object is dropped.
    """

    number: int | None
    call: Lazy | None


class WorkerQuery(NamedTuple):
    """A call that changes nothing. Without `combine`, each partition's result is sent."""

    call: Lazy
    combine: Callable[[list[Any]], Any] | None = None
    #: Whether the function adds to its first argument, which is None or its own last result.
    accumulates: bool = False


class WorkerRequest(NamedTuple):
    """One round trip: the steps from `first_step` on, each as bytes, and then a query."""

    job: str
    #: The partitions that are meant, or None for all.
    wanted: set[int] | None
    first_step: int
    steps: list[bytes]
    query: WorkerQuery


class Checksum(NamedTuple):
    """Shows whether a partition that was computed again has the same rows."""

    n_rows: int
    digest: int


class Failure(NamedTuple):
    partition: int
    error: BaseException


class Reply(NamedTuple):
    #: The partitions that `answer` covers.
    checksums: dict[int, Checksum]
    answer: Any


def _widened(narrow: Array) -> Integers:
    return narrow.astype(np.int64)


class _Packer(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if type(value) is np.ndarray and value.dtype == np.int64 and value.size >= _LEAST_NARROWED:
            kind = np.result_type(*map(np.min_scalar_type, (value.min(), value.max())))
            if kind.itemsize < 8:
                return _widened, (value.astype(kind),)
        return NotImplemented


def packed(message: Any) -> bytes:
    """Counts travel in the narrowest type that holds them.

    Protocol 4 copies arrays, so that they arrive writable, as the kernels' one signature has them.
    """
    _Packer(stream := io.BytesIO(), 4).dump(message)
    return stream.getvalue()
