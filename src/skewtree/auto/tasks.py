"""Steps that build on each other, shared among threads."""

import threading
from collections.abc import Callable
from functools import cache
from operator import call
from typing import Any, TypeVar

from skewtree.runtime.threads import Threads

Result = TypeVar("Result")


class Tasks:
    """Tasks start in the order in which they were added, and each may use any earlier one."""

    def __init__(self) -> None:
        self._tasks: list[Callable[[], Any]] = []

    def add(self, task: Callable[[], Result]) -> Callable[[], Result]:
        """Returns a function that gives the task's result, and waits if it is being worked out."""
        lock, remembered = threading.Lock(), cache(task)

        def result() -> Result:
            with lock:
                return remembered()

        self._tasks.append(result)
        return result

    def run(self, threads: Threads) -> None:
        for _ in threads.each(call, self._tasks):
            pass
