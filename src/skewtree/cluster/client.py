"""Finding or starting a Dask cluster, and waiting for its tasks."""

import logging
import signal
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any

import dask
from distributed import KilledWorker
from distributed.comm import CommClosedError

import skewtree
from skewtree.cluster import worker
from skewtree.cluster.partitions import Partition, located
from skewtree.runtime.errors import SkewtreeError, counted
from skewtree.runtime.extras import optional
from skewtree.runtime.progress import Status
from skewtree.runtime.threads import thread_count

#: In place of an address: start worker processes on this machine.
LOCAL = "local"
_SECONDS_TO_CONNECT = 10
#: Each process costs memory, so a large machine gets several threads in each.
_MOST_PROCESSES = 8
_POLL_SECONDS = 0.005
#: Where results are large, partitions are submitted in groups of this many for each thread.
_GROUP = 2


@contextmanager
def connected(scheduler: str, n_jobs: int | None = None) -> Iterator[Any]:
    """The default client, for a scheduler's address or `LOCAL`. It is closed afterwards."""
    distributed = optional("distributed", "dask")
    with ExitStack() as stack:
        target = scheduler
        if scheduler == LOCAL:
            cores = thread_count(n_jobs)
            count = min(cores, _MOST_PROCESSES)
            target = stack.enter_context(_on_loopback(count, cores // count, processes=True))
        try:
            client = distributed.Client(target, timeout=_SECONDS_TO_CONNECT)
        except (OSError, ValueError) as error:
            raise SkewtreeError(
                f"Cannot reach a Dask scheduler at {scheduler!r}: {error}. Is it running, and is "
                "its address written like tcp://HOST:8786?"
            ) from error
        yield stack.enter_context(client)


@contextmanager
def current_client(n_jobs: int | None = None) -> Iterator[Any]:
    """The user's client, or else one for a worker that runs on this process's own threads."""
    distributed = optional("distributed", "dask")
    if (client := users_client()) is not None:
        yield client
        return
    # Processes would need the user's script to guard its main code. Kernels release the GIL.
    with (
        _on_loopback(1, thread_count(n_jobs), processes=False) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def users_client() -> Any:
    """Dask's current client, which as a rule is the last one made, or None."""
    distributed = optional("distributed", "dask")
    try:
        client = distributed.Client.current()
    except ValueError:
        return None
    return checked(client)


def checked(client: Any) -> Any:
    if not isinstance(client, optional("distributed", "dask").Client):
        raise SkewtreeError(f"client must be a dask.distributed.Client, not {client!r}.")
    if client.asynchronous or client.status != "running":
        state = "asynchronous" if client.asynchronous else client.status
        raise SkewtreeError(f"The Dask client is {state}. Make an ordinary, open one.")
    return client


def _on_loopback(n_workers: int, n_threads: int, processes: bool) -> Any:
    # Even without a dashboard the scheduler serves HTTP, so that needs an address too.
    return optional("distributed", "dask").LocalCluster(
        n_workers=n_workers,
        threads_per_worker=n_threads,
        processes=processes,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
        preload=[__name__] if processes else [],
    )


def dask_setup(_: Any) -> None:
    """Dask calls this in our worker processes. Ctrl-C is for the client, which ends them."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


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
    except KilledWorker, CommClosedError, CancelledError, SkewtreeError:
        raise
    except Exception as error:
        raise SkewtreeError(
            f"Dask could not compute a partition: {type(error).__name__}: {error}"
        ) from error
    if isinstance(result, SkewtreeError):
        raise result
    return result


def mapped[Result](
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
