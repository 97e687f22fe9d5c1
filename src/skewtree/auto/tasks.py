"""Steps that build on each other, shared among threads."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any

from skewtree.runtime.blas import one_blas_thread
from skewtree.runtime.threads import Threads


class Tasks:
    """Tasks start in the order in which they were added, and each may use any earlier one."""

    def __init__(self) -> None:
        self._tasks: list[Callable[[], Any]] = []

    def add[Result](self, task: Callable[[], Result]) -> Callable[[], Result]:
        """Returns a function that gives the task's result, and waits if it is being worked out."""
        lock, remembered = threading.Lock(), cache(task)

        def result() -> Result:
            with lock:
                return remembered()

        self._tasks.append(result)
        return result

    def run(self, threads: Threads) -> None:
        def alone(task: Callable[[], Any]) -> None:
            with one_blas_thread():
                task()

        for _ in threads.each(alone, self._tasks):
            pass
