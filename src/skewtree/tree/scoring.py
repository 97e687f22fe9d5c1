"""Adding up a scorecard's points for the rows of a table."""

import numpy as np

from skewtree.data.table import Table
from skewtree.runtime.arrays import Array, Integers
from skewtree.runtime.threads import Threads
from skewtree.tree.card import Item
from skewtree.tree.rule_matching import Matcher

#: Rows are scored so many at a time, so that their values stay in the cache.
_BLOCK = 32_768


class Scorer:
    def __init__(self, base: int, items: tuple[Item, ...]) -> None:
        self._base, self._points = base, [item.points for item in items]
        self._matchers = [Matcher([band.conditions for band in item.bands]) for item in items]

    def bands(self, table: Table, rows: Array | None = None) -> list[Integers]:
        """For each item, each row's place in `Item.points`."""
        return [matcher.first_met(table, rows) for matcher in self._matchers]

    def added(self, bands: list[Integers], n_rows: int) -> Integers:
        totals = np.full(n_rows, self._base)
        for points, places in zip(self._points, bands, strict=True):
            totals += points.take(places)
        return totals

    def totals(self, table: Table, rows: Array | None = None, n_jobs: int | None = 1) -> Integers:
        listed = np.arange(table.n_rows) if rows is None else rows
        totals = np.empty(len(listed), dtype=np.int64)

        def task(_: int, first: int, stop: int) -> None:
            for start in range(first, stop, _BLOCK):
                block = slice(start, min(start + _BLOCK, stop))
                totals[block] = self.added(self.bands(table, listed[block]), len(listed[block]))

        with Threads(n_jobs) as threads:
            threads.share(task, len(listed), 5 * len(listed) * len(self._points))
        return totals
