"""A node's best splits, where growth needs only the very best."""

import heapq
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skewtree.data.schema import Column, Schema
from skewtree.data.table import Table
from skewtree.editing.gains import ranking
from skewtree.growth.choosing import ColumnSelector
from skewtree.growth.examining import SplitCandidate, SplitFinder
from skewtree.growth.grower import Grower
from skewtree.growth.offers import ordered_split, split_at
from skewtree.runtime.arrays import Floats
from skewtree.search.binning import ORDERED, bin_table
from skewtree.search.searcher import SearchRequest
from skewtree.tree.conditions import IsMissing, Split


class RankedSplit(NamedTuple):
    split: Split
    gain: float
    #: The criterion's score, and the same after the guard and the test costs.
    score: float
    merit: float
    #: The values on either side of a cut. NaN if it is no cut along one column.
    low: float = np.nan
    high: float = np.nan

    @property
    def rank(self) -> tuple[float, float, int, float]:
        """Growth's order: scores that differ by rounding tie, and the first column wins."""
        merit, score = (float(f"{-value:.9e}") for value in (self.merit, self.score))
        return merit, score, self.split.columns[0], np.nan_to_num(self.low, nan=np.inf)


class AllSplitsFinder(SplitFinder):
    """Examines one leaf of a grower's scaffold."""

    def __init__(self, grower: Grower, node: int) -> None:
        super().__init__(grower.searched, grower.settings, grower.task, grower.store)
        self.paths, self._node = grower.split_finder.paths, node
        self._ranking = ranking(grower, grower.first_leaves)  # the request holds its address
        self._selector = ColumnSelector(
            grower.searched, grower.settings, grower.task, grower.store, every_column=True
        )
        self._asked = self._request_for([node], self._ranking, None)._replace(
            groups=self._selector.groups
        )

    def by_column(self) -> list[RankedSplit]:
        """Each column's best split and the best oblique one, best first."""
        training, node = self._training, self._node
        found = next(self._store.search([node], self._asked))
        sums = self._store.sums[found.nodes]
        merits = self._selector.merits(found, sums, self._selector.scores(found, sums))[0]
        options = []
        for column in np.flatnonzero(found.cuts["score"][0] > 0).tolist():
            score, gain, low, high, _, _ = found.cuts.item(0, column)
            split = split_at(found, 0, column, training.schema, training.bins)
            merit = merits[column] * self._price_factor(node, [column])
            ends = (low, high) if training.bins.kinds[column] == ORDERED else ()
            options.append(RankedSplit(split, gain, score, merit, *ends))
        oblique: list[SplitCandidate | None] = [None]
        if self._oblique:
            self._try_directions([node], sums, oblique, self._asked)
        options += [RankedSplit(o.split, o.gain, o.score, o.merit) for o in oblique if o]
        return sorted(options, key=lambda option: option.rank)

    def overall(self) -> Iterator[RankedSplit]:
        """Every cut of the ordered columns too, best first.

        Once a cut is given, the next best of its column lies in the range to its left or right.
        """
        order, firsts = itertools.count(), self.by_column()
        waiting = [(o.rank, next(order), o, -np.inf, np.inf) for o in firsts]
        while waiting:
            _, _, option, least, most = heapq.heappop(waiting)
            yield option
            if option.low != option.low:
                continue
            rivals = [(least, most)]
            if option.split.orders_values:
                rivals = [(least, option.low), (option.high, most)]
                if option in firsts and (rival := self._by_presence(option)):
                    heapq.heappush(waiting, (rival.rank, next(order), rival, least, most))
            for ends in rivals:
                if rival := self._best_between(option, *ends):
                    heapq.heappush(waiting, (rival.rank, next(order), rival, *ends))

    def _best_between(self, like: RankedSplit, least: float, most: float) -> RankedSplit | None:
        """Values beyond the range are moved to its ends, which leaves only the cuts inside it."""
        training, split_params, column = (
            self._training,
            self._asked.split_params,
            like.split.columns[0],
        )
        values = training.table.columns[column]
        own = values[self._store.rows_of(self._node)]
        least, most = max(least, np.nanmin(own)), min(most, np.nanmax(own))
        if least == most:
            return None
        lines, sided = (
            [np.clip(values, least, most)],
            np.isnan(own).any() and not split_params.known_only,
        )
        if sided:
            lines = [np.where(np.isnan(values), end, lines[0]) for end in (least, most)]
        sign = split_params.directions[column] if len(split_params.directions) else 0
        side, (score, gain, low, high, _, _) = self._best_cut(lines, sign)
        if not score > 0:
            return None
        split = ordered_split(column, low, high, side if sided else None, training.schema)
        return RankedSplit(split, gain, score, like.merit * score / like.score, low, high)

    def _by_presence(self, like: RankedSplit) -> RankedSplit | None:
        """The split between the rows with a value in that column and those without."""
        if like.split.missing is None or self._asked.split_params.known_only:
            return None
        column = like.split.columns[0]
        _, (score, gain, *_) = self._best_cut(
            [np.isnan(self._training.table.columns[column]) * 1.0], 0
        )
        merit = like.merit * score / like.score
        return RankedSplit(Split(IsMissing(column)), gain, score, merit) if score > 0 else None

    def _best_cut(self, lines: list[Floats], sign: int) -> tuple[int, tuple[float, ...]]:
        """Of these columns for the whole table, the best on the node's rows, and its cut."""
        table, count, split_params = (
            Table(lines, len(lines[0])),
            len(lines),
            self._asked.split_params,
        )
        bins = bin_table(table, Schema((Column("", "numeric"),) * count), self._store.threads)
        if len(split_params.directions):
            split_params = split_params._replace(directions=np.full(count, sign))
        cuts = next(
            self._store.search([self._node], SearchRequest(split_params, np.arange(count)), bins)
        ).cuts
        best = int(cuts["score"][0].argmax())
        return best, cuts.item(0, best)
