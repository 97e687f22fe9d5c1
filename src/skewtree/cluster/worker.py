"""A worker's side: it holds partitions, applies the client's steps to each, and answers queries.

Dask decides where a partition is loaded, and for how long it stays: it is dropped when the task
that loaded it is released, as happens when a fit ends or its client goes away.
"""

import asyncio
import pickle
import threading
import traceback
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from distributed import WorkerPlugin, get_worker

import skewtree
from skewtree.cluster.partitions import Partition, located
from skewtree.cluster.protocol import (
    OPENED,
    SPILL,
    Checksum,
    Each,
    Failure,
    Held,
    Lazy,
    Reply,
    WorkerQuery,
    WorkerRequest,
    WorkerStep,
    packed,
)
from skewtree.cluster.spill import Disk, SpillStore
from skewtree.runtime.errors import SkewtreeError


class Shard:
    """A partition on a worker, with the objects that the steps so far have made from it."""

    def __init__(
        self, job: str, number: int, place: str, checksum: Checksum, opened: Any, spill: SpillStore
    ) -> None:
        self.job, self.number, self.place, self.checksum = job, number, place, checksum
        self.objects = {OPENED.number: opened, SPILL.number: spill}
        self.steps_taken, self.spill, self.lock = 0, spill, threading.Lock()

    def value(self, argument: Any) -> Any:
        kind = type(argument)
        if kind is Held:
            return self.objects[argument.number]
        if kind is Each:
            return argument.values[self.number]
        if kind is Lazy:
            return argument.function(*map(self.value, argument.arguments))
        return list(map(self.value, argument)) if kind is list else argument

    def catch_up(self, first: int, steps: Sequence[WorkerStep]) -> None:
        for number, call in steps[self.steps_taken - first :]:
            result = self.value(call)
            if number is not None and call is None:
                del self.objects[number]
            elif number is not None:
                self.objects[number] = result
            self.steps_taken += 1


class ShardPlugin(WorkerPlugin):
    """Holds shards under the keys of the tasks that loaded them."""

    name = "skewtree"
    idempotent = True

    def setup(self, worker: Any) -> None:
        self.shards: dict[Any, Shard] = {}
        self.disks: weakref.WeakValueDictionary[str, Disk] = weakref.WeakValueDictionary()

    def transition(self, key: Any, start: str, finish: str, **_: Any) -> None:
        if finish in ("released", "forgotten"):
            self.shards.pop(key, None)


def version() -> str:
    return skewtree.__version__


def load(
    partition: Partition,
    job: str,
    number: int,
    read: Callable[[SpillStore, Partition], tuple[Any, Checksum]],
) -> Checksum | SkewtreeError:
    """A Dask task. Bad input is returned: raised, it would also fill the worker's log."""
    worker = get_worker()
    plugin, place = worker.plugins[ShardPlugin.name], partition.place(number)
    disk = Disk(worker.local_directory, worker.memory_manager.memory_limit)
    spill = SpillStore(plugin.disks.setdefault(job, disk))
    try:
        opened, checksum = read(spill, partition)
    except SkewtreeError as error:
        return located(error, place)
    spill.release_pages()
    if checksum.n_rows:
        plugin.shards[worker.get_current_task()] = Shard(
            job, number, place, checksum, opened, spill
        )
    return checksum


async def answer(worker_request: bytes, dask_worker: Any) -> bytes:
    """For `Client.run`, which calls it on the worker's event loop. That must stay free."""
    plugin = dask_worker.plugins.get(ShardPlugin.name)
    shards = list(plugin.shards.values()) if plugin else []
    return await asyncio.to_thread(_answer, worker_request, shards, dask_worker.state.nthreads)


def _answer(message: bytes, held: list[Shard], n_threads: int) -> bytes:
    worker_request: WorkerRequest = pickle.loads(message)
    # A shard that was loaded anew cannot follow these steps. The client will send them all.
    ready = {
        shard.number: shard
        for shard in held
        if shard.job == worker_request.job
        and shard.steps_taken >= worker_request.first_step
        and (worker_request.wanted is None or shard.number in worker_request.wanted)
    }
    if not ready:
        return packed(Reply({}, None))
    steps, query = list(map(pickle.loads, worker_request.steps)), worker_request.query
    shards, count = [ready[number] for number in sorted(ready)], min(n_threads, len(ready))

    def work(thread: int) -> Any:
        found: Any = None
        for shard in shards[thread::count]:
            try:
                with shard.lock:
                    shard.catch_up(worker_request.first_step, steps)
                    found = _with_shard(found, shard, query)
            except Exception as error:
                return Failure(shard.number, _for_the_client(error, shard.place))
            finally:
                shard.spill.release_pages()
        return found

    with ThreadPoolExecutor(count) as pool:
        results = list(pool.map(work, range(count))) if count > 1 else [work(0)]
    if failures := [result for result in results if type(result) is Failure]:
        return packed(min(failures, key=lambda failure: failure.partition))
    checksums = {shard.number: shard.checksum for shard in shards}
    if query.combine is None:
        return packed(Reply(checksums, {n: r for result in results for n, r in result.items()}))
    return packed(Reply(checksums, query.combine(results) if count > 1 else results[0]))


def _with_shard(found: Any, shard: Shard, query: WorkerQuery) -> Any:
    function, arguments = query.call
    if query.accumulates:
        return function(found, *map(shard.value, arguments))
    result = shard.value(query.call)
    if query.combine is None:
        found = found or {}
        found[shard.number] = result
        return found
    return query.combine([result] if found is None else [found, result])


def _for_the_client(error: Exception, place: str) -> Exception:
    if isinstance(error, SkewtreeError):
        return located(error, place)
    error.add_note(f"On a worker, in {place}:\n{traceback.format_exc()}")
    return error
