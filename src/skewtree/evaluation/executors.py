"""Where many fits run: one after another, on threads, in processes or on a Dask cluster.

The results do not depend on which.
"""

import pickle
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from functools import partial
from typing import Any, Literal, NamedTuple

from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.parallel import Parallel, delayed

from skewtree.data.dask_tables import is_lazy
from skewtree.runtime.extras import dask_backend
from skewtree.runtime.progress import Shown, tracked
from skewtree.runtime.threads import Threads

#: Takes what all the items share, an item, and the threads that it may use.
Task = Callable[[Any, Any, Threads], Any]


class Died(Exception):
    """The process that ran an item crashed or was killed."""


class Recovery(NamedTuple):
    """How to go on after an item fails to run."""

    #: Gives the result of an item from its error.
    result: Callable[[Any, Exception], Any]
    #: Items with the same key are likely to fail together.
    key: Callable[[Any], Hashable]


def client_for(client: Any, X: Any) -> Any:
    """The client whose workers run the fits: the given one, or for a Dask table the user's."""
    if client is None and not is_lazy(X):
        return None
    return dask_backend().users_client() if client is None else dask_backend().checked(client)


class Executor(NamedTuple):
    """Maps a task over items, such as folds or points of a grid."""

    #: "serial" gives each item all the threads in turn. Only "processes" suits code that is not
    #: safe in threads, and on a cluster a process then runs one item at a time.
    mode: Literal["serial", "threads", "processes"]
    n_jobs: int | None
    #: If there is one, its workers run the items.
    client: Any = None
    progress: Shown = False

    def run(
        self,
        title: str,
        task: Task,
        shared: Any,
        items: Sequence[Any],
        recovery: Recovery | None = None,
    ) -> list[Any]:
        """Each item's result, in order."""
        # scikit-learn swaps the process's warning filters in and out, and threads that do so side
        # by side leave the wrong ones in place.
        with warnings.catch_warnings():
            if self.mode == "threads":
                warnings.simplefilter("ignore", ConvergenceWarning)
            done = self._numbered(task, shared, items, recovery)
            results = dict(tracked(done, len(items), title, self.progress))
        return [results[number] for number in range(len(items))]

    def _numbered(
        self, task: Task, shared: Any, items: Sequence[Any], recovery: Recovery | None
    ) -> Iterator[tuple[int, Any]]:
        alone = partial(_on_one_thread, task)
        if self.client is not None:
            yield from enumerate(self._on_cluster(alone, shared, items, recovery))
        elif self.mode == "processes":
            yield from self._in_processes(alone, shared, dict(enumerate(items)), recovery)
        elif self.mode == "threads" and len(items) > 1:
            yield from enumerate(Threads(self.n_jobs).each(partial(alone, shared), items))
        else:
            with Threads(self.n_jobs) as threads:
                yield from enumerate(task(shared, item, threads) for item in items)

    def _on_cluster(
        self, task: Any, shared: Any, items: Sequence[Any], recovery: Recovery | None
    ) -> Iterator[Any]:
        from distributed import KilledWorker

        def failed(item: Any, error: Exception) -> Any:
            assert recovery is not None
            return recovery.result(item, Died() if isinstance(error, KilledWorker) else error)

        alone = self.mode == "processes"
        return dask_backend().map_on_workers(
            self.client, task, shared, items, alone, failed if recovery else None
        )

    def _in_processes(
        self, task: Any, shared: Any, waiting: dict[int, Any], recovery: Recovery | None
    ) -> Iterator[tuple[int, Any]]:
        """Run items in a process pool. An item may crash its process, or fail to be pickled.

        The items that were lost with it are run again, grouped by `Recovery.key`, so that only
        those with the same key as the culprit fail.
        """
        batches: dict[Hashable, list[int]] = {}
        for number, item in waiting.items() if recovery else ():
            batches.setdefault(recovery and recovery.key(item), []).append(number)
        for attempt, batch in enumerate([list(waiting), *batches.values()]):
            calls = [
                delayed(_with_number)(n, task, shared, waiting[n]) for n in batch if n in waiting
            ]
            pool = Parallel(self.n_jobs, return_as="generator_unordered", batch_size=1)
            try:
                for number, result in pool(calls) if calls else ():
                    del waiting[number]
                    yield number, result
            except (BrokenExecutor, pickle.PicklingError) as error:
                if recovery is None:
                    raise
                for number in [n for n in batch if attempt and n in waiting]:
                    item = waiting.pop(number)
                    died = isinstance(error, BrokenExecutor)
                    yield number, recovery.result(item, Died()) if died else task(shared, item)


def _on_one_thread(task: Task, shared: Any, item: Any) -> Any:
    return task(shared, item, Threads())


def _with_number(number: int, task: Any, shared: Any, item: Any) -> tuple[int, Any]:
    return number, task(shared, item)
