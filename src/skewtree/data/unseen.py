"""Telling the user about levels that training never saw."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from skewtree.runtime.errors import SkewtreeError, counted, listing, notify

_SHOWN = 5


@dataclasses.dataclass
class Unseen:
    """By column: how many rows have new levels, and the first few of those in sorted order."""

    columns: dict[str, tuple[int, list[Any]]] = dataclasses.field(default_factory=dict)

    def add(self, name: str, n_rows: int, levels: list[Any]) -> None:
        count, earlier = self.columns.get(name, (0, []))
        self.columns[name] = count + n_rows, sorted({*earlier, *levels}, key=str)[: _SHOWN + 1]

    def include(self, other: "Unseen") -> None:
        for name, (n_rows, levels) in other.columns.items():
            self.add(name, n_rows, levels)

    def report(self, strict: bool) -> None:
        if not self.columns:
            return
        if not strict and (pool := _POOL.get()) is not None:
            pool.include(self)
            return
        parts = (
            f"{counted(n_rows, 'row')} in column {name!r} "
            f"({listing(levels[:_SHOWN])}{' and more' if levels[_SHOWN:] else ''})"
            for name, (n_rows, levels) in sorted(self.columns.items())
        )
        found = f"Levels that training never saw: {'; '.join(parts)}."
        if strict:
            raise SkewtreeError(f"{found} This model was fitted with unseen='error'.")
        notify(f"{found} In a tree, each follows the branch with the most training weight.")


_POOL: ContextVar[Unseen | None] = ContextVar("unseen", default=None)


@contextmanager
def unseen_gathered() -> Iterator[Unseen]:
    """The new levels of all the predictions in the block, in place of their notices."""
    token = _POOL.set(pool := Unseen())
    try:
        yield pool
    finally:
        _POOL.reset(token)


@contextmanager
def one_unseen_notice() -> Iterator[None]:
    """Count over all the predictions in the block, for a table that is scored in chunks."""
    with unseen_gathered() as pool:
        yield
    pool.report(strict=False)
