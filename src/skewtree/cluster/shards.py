"""The client's side: partitions that stay on the workers, steps that change them, and queries.

Every change to a partition is a step in one journal. Steps cost no round trip: they travel with the
next query. So a partition that is lost with its worker is simply loaded again and given the whole
journal.
"""

import itertools
import logging
import pickle
import uuid
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import dask

from skewtree.cluster import worker
from skewtree.cluster.client import check_workers, current_client, failures_explained, results_of
from skewtree.cluster.protocol import (
    SPILL,
    Checksum,
    Each,
    Failure,
    Held,
    Lazy,
    WorkerQuery,
    WorkerRequest,
    WorkerStep,
    packed,
)
from skewtree.runtime.errors import SkewtreeError, counted
from skewtree.runtime.progress import Shown, Status

#: At the DEBUG level it has a record for each round trip.
_LOG = logging.getLogger("skewtree.cluster")
#: How often partitions are loaded again for one query.
_MOST_RELOADS = 4


class Remote:
    """Something that each partition holds for as long as this object lives."""

    def __init__(self, number: int, journal: list[bytes]) -> None:
        self._number = number
        weakref.finalize(self, journal.append, packed(WorkerStep(number, None)))

    def __reduce__(self) -> tuple[type[Held], tuple[int]]:
        return Held, (self._number,)


class Shards:
    """One job's partitions. Arguments may be `Remote`, `Held`, `Lazy`, `Each` or lists of them."""

    def __init__(self, client: Any, status: Status) -> None:
        self.status, self._client, self._job = status, client, uuid.uuid4().hex
        self._journal: list[bytes] = []
        #: How many of the steps every partition has taken.
        self._taken = 0
        self._numbers, self._loads = itertools.count(SPILL.number + 1), itertools.count()
        self._futures: dict[int, Any] = {}
        #: Those of the partitions that have rows, in order.
        self._checksums: dict[int, Checksum] = {}

    def load(self, partitions: list[Any], read: Callable[..., tuple[Any, Checksum]]) -> list[int]:
        """Have `read(spill, partition)` give each its `OPENED`. The sizes leave out zeros."""
        self._partitions, self._read = partitions, read
        check_workers(self._client, self.status)
        self._client.register_plugin(worker.ShardPlugin())
        checksums = self._load(list(range(len(partitions))), "Reading")
        self._checksums = {number: own for number, own in enumerate(checksums) if own.n_rows}
        return [checksum.n_rows for checksum in self._checksums.values()]

    def _load(self, numbers: list[int], title: str) -> list[Checksum]:
        name, load = f"skewtree-load-{self._job}{next(self._loads):04x}", dask.delayed(worker.load)
        tasks = [
            load(self._partitions[n], self._job, n, self._read, dask_key_name=(name, n))
            for n in numbers
        ]
        self._futures |= zip(numbers, futures := self._client.compute(tasks), strict=True)
        title = f"{title} {counted(len(numbers), 'partition')}"
        return results_of(futures, lambda done: self.status.show(title, done, len(numbers)))

    def close(self) -> None:
        while self._futures:
            self._futures.popitem()[1].release()

    def each(self, items: Any) -> Each:
        """An argument of which the partitions, in order, get one item each."""
        return Each(dict(zip(self._checksums, items, strict=True)))

    def keep(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """A `Remote` for each partition's result."""
        self._journal.append(
            packed(WorkerStep(number := next(self._numbers), Lazy(function, arguments)))
        )
        return Remote(number, self._journal)

    def change(self, function: Callable[..., None], *arguments: Any) -> None:
        self._journal.append(packed(WorkerStep(None, Lazy(function, arguments))))

    def drop(self, held: Held) -> None:
        self._journal.append(packed(WorkerStep(held.number, None)))

    def gathered(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        results: dict[int, Any] = {}
        for answer in self._ask(WorkerQuery(Lazy(function, arguments))):
            results |= answer
        return [results[number] for number in self._checksums]

    def summed(
        self,
        function: Callable[..., Any],
        *arguments: Any,
        combine: Callable[[list[Any]], Any] = sum,
        accumulates: bool = False,
    ) -> Any:
        """Each worker sends one result for all its partitions. See `WorkerQuery`."""
        total = None
        for answer in self._ask(WorkerQuery(Lazy(function, arguments), combine, accumulates)):
            total = answer if total is None else combine([total, answer])
        return total

    def _ask(self, query: WorkerQuery) -> Iterator[Any]:
        """Answers that together cover each partition once."""
        missing, stop = set(self._checksums), len(self._journal)
        for attempt in range(_MOST_RELOADS + 2):
            if attempt > 1:  # by the second try, Dask might have computed them again by itself
                self.status.show("A worker was lost. Its rows are being read again", notable=True)
                self._load(sorted(missing), "Reading again")
            first, wanted = (0, missing) if attempt else (self._taken, None)
            worker_request = WorkerRequest(
                self._job, wanted, first, self._journal[first:stop], query
            )
            failures = []
            for reply in self._round_trip(worker_request):
                if type(reply) is Failure:
                    failures.append(reply)
                elif reply.checksums and missing.issuperset(reply.checksums):
                    self._check_unchanged(reply.checksums)
                    missing.difference_update(reply.checksums)
                    yield reply.answer
            if failures:
                raise min(failures, key=lambda failure: failure.partition).error
            if not missing:
                self._taken = stop
                return
        raise SkewtreeError(
            f"Workers were lost {_MOST_RELOADS + 1} times in a row, most likely for want of "
            "memory. Make the partitions smaller, or give the workers more."
        )

    def _round_trip(self, worker_request: WorkerRequest) -> Iterator[Any]:
        message = packed(worker_request)
        replies = list(self._client.run(worker.answer, message, on_error="return").values())
        for error in replies:  # an OSError is a worker that has gone
            if isinstance(error, Exception) and not isinstance(error, OSError):
                raise error
        replies = [reply for reply in replies if not isinstance(reply, OSError)]
        sizes = len(message) * len(replies), sum(map(len, replies))
        _LOG.debug("%s: %d bytes out, %d back", worker_request.query.call.function.__name__, *sizes)
        while replies:
            yield pickle.loads(replies.pop())

    def _check_unchanged(self, checksums: dict[int, Checksum]) -> None:
        for number in (n for n, checksum in checksums.items() if checksum != self._checksums[n]):
            raise SkewtreeError(
                f"Partition {number} was lost with its worker, and had other rows when it was "
                "computed again. Write the table to Parquet first, and leave its files alone."
            )


@contextmanager
def shards_on_cluster(n_jobs: int | None, progress: Shown) -> Iterator[Shards]:
    with current_client(n_jobs) as client, Status(progress) as status, failures_explained():
        shards = Shards(client, status)
        try:
            yield shards
        finally:
            shards.close()
