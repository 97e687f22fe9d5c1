"""Progress, on standard error."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

_LOG = logging.getLogger("skewtree")
_SECONDS_BETWEEN_LOGS = 5


#: A function is told the share of the work that is done, in place of a bar.
Shown = bool | Callable[[float], None] | None


def tracked[Item](items: Iterable[Item], total: int, title: str, shown: Shown) -> Iterable[Item]:
    """The items, with a transient progress bar. None shows it only in a terminal or notebook."""
    if shown is False:
        return items
    if callable(shown):
        return _reported(items, total, shown)
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    if console.is_terminal or console.is_jupyter:
        return track(items, title, total=total, console=console, transient=True)
    return track(items, title, total=total, console=console) if shown else items


def _reported[Item](
    items: Iterable[Item], total: int, tell: Callable[[float], None]
) -> Iterator[Item]:
    for done, item in enumerate(items, 1):
        tell(min(done / total, 1))
        yield item


class Status:
    """What a long job of unknown length is doing.

    A terminal shows one line that changes. Otherwise it is logged every few seconds, at the INFO
    level, which the commands print. `shown` is as in `tracked`.
    """

    def __init__(self, shown: Shown = None) -> None:
        self._shown, self._logged = shown, -float("inf")
        self._line: Any = None

    def __enter__(self) -> Self:
        from rich import progress
        from rich.console import Console

        console = Console(stderr=True)
        if self._shown is not False and (console.is_terminal or console.is_jupyter):
            self._line = progress.Progress(
                progress.SpinnerColumn(),
                progress.TextColumn("{task.description}", markup=False),
                progress.TimeElapsedColumn(),
                console=console,
                transient=True,
                redirect_stdout=False,
            )
            self._task = self._line.add_task("Starting", total=None)
            self._line.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._line is not None:
            self._line.stop()

    def show(self, text: str, done: int = 0, total: int = 0, notable: bool = False) -> None:
        """What is `notable` is logged however recent the last message is."""
        text += f": {done / total:.0%}" if done else ""
        due = self._shown is not False and time.monotonic() > self._logged + _SECONDS_BETWEEN_LOGS
        if self._line is not None:
            self._line.update(self._task, description=text)
        if notable or (due and self._line is None):
            self._logged = time.monotonic()
            _LOG.info("%s.", text)
