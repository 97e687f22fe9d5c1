"""Keeping matrix products on one thread.

Small products are quicker so, above all beside our own threads, and they round the same however
many cores there are.

Some libraries have a limit for each thread. Others have one for the process, which threadpoolctl
lets only one thread set and lift, and which must last until its last user has left.
"""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any


@cache
def _libraries() -> Any:
    """Finding them takes milliseconds, so it is done once, with SciPy's own loaded too."""
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _ProcessLimit:
    """A thread of its own holds it, since the first user may not be the last."""

    def __init__(self) -> None:
        self._lock, self._users, self._held = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                keeper, limit = self._held.enter_context(ThreadPoolExecutor(1)), ExitStack()
                self._held.callback(keeper.submit, limit.close)
                libraries = _libraries()
                keeper.submit(lambda: limit.enter_context(libraries.limit(limits=1))).result()
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._held.close()


_PROCESS_LIMIT = _ProcessLimit()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Every thread that multiplies matrices enters this for itself."""
    with _PROCESS_LIMIT, _libraries().limit(limits=1):
        yield
