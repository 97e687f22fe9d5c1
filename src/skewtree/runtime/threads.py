"""Threads that live for one call, so that nothing is left to break after a `fork`."""

import contextvars
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise
from numbers import Integral
from typing import Any, Self

from skewtree.runtime.errors import SkewtreeError

#: Handing work to a thread costs about as much as this many simple steps.
_WORTH_A_THREAD = 150_000
_worker = threading.local()


def _checked(n_jobs: int | None) -> int | None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise SkewtreeError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    return n_jobs


def thread_count(n_jobs: int | None) -> int:
    """All cores for `None` or -1, all but one for -2, and so on.

    The cores are those that the process's affinity and its container's CPU quota allow.
    """
    if _checked(n_jobs) == 1:
        return 1
    from joblib import cpu_count

    cores: int = cpu_count()
    if n_jobs is None:
        return cores
    return min(int(n_jobs), cores) if n_jobs > 0 else max(1, cores + 1 + int(n_jobs))


def give_up_if_abandoned() -> None:
    """Only the main thread hears Ctrl-C. A long task calls this between steps, to end with it."""
    for abandoned in getattr(_worker, "signals", ()):
        if abandoned.is_set():
            raise CancelledError


@contextmanager
def abandoned_on(signal: threading.Event) -> Iterator[None]:
    """Once the signal is set, work that this thread does in the block gives up."""
    earlier = getattr(_worker, "signals", ())
    _worker.signals = (*earlier, signal)
    try:
        yield
    finally:
        _worker.signals = earlier


class _Pool(ThreadPoolExecutor):
    """On leaving, it abandons its running tasks and those of any pools within them."""

    def __init__(self, count: int) -> None:
        self._abandoned = threading.Event()
        signals = (*getattr(_worker, "signals", ()), self._abandoned)
        super().__init__(count, initializer=setattr, initargs=(_worker, "signals", signals))

    def submit(self, task: Any, /, *arguments: Any, **named: Any) -> Any:
        """The task's notices go where the caller's do."""
        return super().submit(contextvars.copy_context().run, task, *arguments, **named)

    def __exit__(self, *_: object) -> None:
        self._abandoned.set()
        self.shutdown(cancel_futures=True)


class Threads:
    """Runs a task on several threads when the work is large enough to repay them."""

    def __init__(self, n_jobs: int | None = 1) -> None:
        self.n_jobs = _checked(n_jobs)
        self._pool: _Pool | None = None

    @cached_property
    def count(self) -> int:
        """Work that is too small to share never asks, and so does not wait for an import."""
        return thread_count(self.n_jobs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._pool.__exit__()
            self._pool = None

    def both[Item, Result](
        self, first: Callable[[], Item], second: Callable[[], Result]
    ) -> tuple[Item, Result]:
        """Run two tasks side by side."""
        if self.count == 1:
            return first(), second()
        self._pool = self._pool or _Pool(self.count - 1)
        pending = self._pool.submit(second)
        return first(), pending.result()

    def each[Item, Result](
        self, task: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        """Run `task` on every item, yielding as each is done."""
        if len(items) == 1 or self.count == 1:
            yield from map(task, items)
            return
        with _Pool(self.count) as pool:
            yield from pool.map(task, items)

    def share(self, task: Callable[[int, int, int], object], items: int, steps: float) -> None:
        """Call `task(thread, start, stop)` on ranges that cover `items`, `steps` of work in all."""
        worth = _WORTH_A_THREAD if self._pool else 2 * _WORTH_A_THREAD  # threads must first start
        parts = min(items, int(steps // worth))
        if parts < 2 or (parts := min(parts, self.count)) < 2:
            task(0, 0, items)
            return
        self._pool = self._pool or _Pool(self.count - 1)
        own, *others = enumerate(pairwise(items * part // parts for part in range(parts + 1)))
        pending = [self._pool.submit(task, thread, *span) for thread, span in others]
        task(0, *own[1])
        for future in pending:
            future.result()
