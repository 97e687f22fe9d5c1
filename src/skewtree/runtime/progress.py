"""A progress bar on standard error."""

from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def tracked(items: Iterable[Item], total: int, title: str, shown: bool | None) -> Iterable[Item]:
    """The items, with a bar that leaves nothing behind. None shows it only to a person."""
    if shown is False:
        return items
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    if console.is_terminal or console.is_jupyter:
        return track(items, title, total=total, console=console, transient=True)
    return track(items, title, total=total, console=console) if shown else items
