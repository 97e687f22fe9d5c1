"""Waiting for Dask tasks, with errors that say what went wrong."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

import dask
from distributed import KilledWorker
from distributed.comm import CommClosedError

import skewtree
from skewtree.cluster import worker
from skewtree.cluster.partitions import Partition, located
from skewtree.runtime.errors import SkewtreeError, counted
from skewtree.runtime.progress import Status

Result = TypeVar("Result")
_POLL_SECONDS = 0.005
#: Where results are large, partitions are submitted in groups of this many for each thread.
_GROUP = 2


@contextmanager
def failures_explained() -> Iterator[None]:
    try:
        yield
    except KilledWorker as error:
        raise SkewtreeError(
            "Workers die each time they run one of the tasks, most likely for want of memory. "
            "Make the partitions smaller, or give the workers more."
        ) from error
    except (CommClosedError, CancelledError) as error:
        raise SkewtreeError(
            f"The connection to the Dask scheduler was lost, or the work was cancelled: {error}"
        ) from error


def check_workers(client: Any, status: Status) -> int:
    """Make sure that the workers have our version of the package, and count their threads."""
    if not client.nthreads():
        status.show("Waiting for the cluster to have a worker", notable=True)
        client.wait_for_workers(1)
    for address, found in client.run(worker.version, on_error="return").items():
        if found != skewtree.__version__ and not isinstance(found, OSError):
            has = f"cannot import it ({found})" if isinstance(found, Exception) else f"has {found}"
            raise SkewtreeError(
                f"Every worker needs skewtree {skewtree.__version__}, but {address} {has}."
            )
    return max(sum(client.nthreads().values()), 1)


def results_of(futures: Sequence[Any], show: Callable[[int], None]) -> list[Any]:
    """Wait for all the futures, or for the first to fail. `show` gets how many are done."""
    pending = list(futures)
    while pending:
        show(len(futures) - len(pending))
        time.sleep(_POLL_SECONDS)
        waiting = []
        for future in pending:
            if not future.done():
                waiting.append(future)
            elif future.status != "finished" or future.type is SkewtreeError:
                result_of(future)  # which raises it
        pending = waiting
    results = futures[0].client.gather(list(futures)) if futures else []
    for error in (result for result in results if isinstance(result, SkewtreeError)):
        raise error
    return list(results)


def result_of(future: Any) -> Any:
    try:
        result = future.result()
    except (KilledWorker, CommClosedError, CancelledError, SkewtreeError):
        raise
    except Exception as error:
        raise SkewtreeError(
            f"Dask could not compute a partition: {type(error).__name__}: {error}"
        ) from error
    if isinstance(result, SkewtreeError):
        raise result
    return result


def mapped(
    client: Any,
    function: Callable[[Partition], Result],
    partitions: list[Any],
    title: str,
    progress: bool | None = None,
    few: bool = False,
) -> Iterator[Result]:
    """`function` of each partition, in order. With `few`, only some results exist at a time."""
    running: deque[Any] = deque()
    with Status(progress) as status, failures_explained():
        n_threads = check_workers(client, status)
        size = _GROUP * n_threads if few else len(partitions)
        call, title = dask.delayed(_call), f"{title} {counted(len(partitions), 'partition')}"
        task = dask.delayed(function)  # in the graph once, however large a model it holds
        tasks = (call(task, partition, number) for number, partition in enumerate(partitions))
        try:
            for done in range(len(partitions)):
                status.show(title, done, len(partitions))
                while len(running) <= size and (group := list(islice(tasks, size))):
                    running += client.compute(group)
                yield result_of(running.popleft())
        finally:
            for future in running:
                future.release()


def _call(function: Callable[[Partition], Any], partition: Partition, number: int) -> Any:
    try:
        return function(partition)
    except SkewtreeError as error:
        return located(error, partition.place(number))
