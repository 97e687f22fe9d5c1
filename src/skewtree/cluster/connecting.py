"""Finding a Dask cluster, or starting one on this machine."""

import logging
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.extras import optional
from skewtree.runtime.threads import thread_count

#: In place of an address: start worker processes on this machine.
LOCAL = "local"
_SECONDS_TO_CONNECT = 10
#: Each process costs memory, so a large machine gets several threads in each.
_MOST_PROCESSES = 8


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
