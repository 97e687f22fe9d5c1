"""Counting the training rows and the teacher's by a card's bands and totals."""

import numpy as np
from numba import uint64

from skewtree.auto.finish import SoftLabels
from skewtree.auto.sample import TEACHERS_ROWS
from skewtree.data.table import Table
from skewtree.runtime.arrays import Array, Floats, Integers, summed_by_cell
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.jit import kernel
from skewtree.scorecard.curve import probabilities
from skewtree.scorecard.table import Totals
from skewtree.training.training_set import TrainingSet
from skewtree.tree.card import Item, total_range
from skewtree.tree.regions import Clause
from skewtree.tree.rule_matching import Matcher

MOST_TOTALS = 200_000

#: An item's conditions, without their points.
_Key = tuple[tuple[Clause, ...], ...]


class Counter:
    """Counts any number of cards. Those of one search have most of their bands in common."""

    def __init__(self, training: TrainingSet, soft: SoftLabels | None, sign: int) -> None:
        """The second class grows likelier with the total, or less so if `sign` is -1."""
        self._training, self._sign = training.with_fixed_costs(), sign
        self._real = self._training.per_part(_real_rows)
        self._soft = soft and _Rows(soft.table, None, np.ascontiguousarray(soft.shares.T))

    def totals(self, base: int, items: tuple[Item, ...], n_questions: int) -> Totals:
        (lowest, highest), training = total_range(base, items), self._training
        if (n_totals := highest - lowest + 1) > MOST_TOTALS:
            raise SkewtreeError(
                f"A card's totals may span {MOST_TOTALS:,} points, not {n_totals:,}."
            )
        sums = training.summed(_sums, self._real, base - lowest, items, n_totals)
        counts, weights, squares = (sums[:n_totals, start : start + 2] for start in (0, 2, 4))
        ends = np.cumsum([n_totals, *(len(item.bands) + 1 for item in items)]).tolist()
        counted = tuple(
            item._replace(counts=sums[start:stop, :2], weights=sums[start:stop, 2:4])
            for item, start, stop in zip(items, ends, ends[1:], strict=False)
        )
        whole, squares, blended = weights.sum(axis=0), squares * training.design_effect, weights
        rows = whole**2 / np.maximum(squares.sum(axis=0), 1e-300)
        if self._soft is not None:
            taught = self._soft.summed(self._soft.totals(base - lowest, items), n_totals)
            own = rows / (rows + TEACHERS_ROWS)
            blended = own * weights + (1 - own) * taught * whole
        second = probabilities(blended[:: self._sign], float(rows.min()))[:: self._sign]
        values, regrets = np.column_stack([1 - second, second]), sums[:n_totals, 6:]
        return Totals(
            base, counted, n_questions, lowest, counts, weights, squares, values, blended, regrets,
            self._sign,
        )  # fmt: skip


class _Rows:
    """Some rows of a table, with lines of `amounts` to add up. It remembers their bands."""

    def __init__(self, table: Table, rows: Array | None, amounts: Floats) -> None:
        self._table, self._rows, self._amounts = table, rows, amounts
        self._bands: dict[_Key, Array] = {}
        self._by_band: dict[_Key, Floats] = {}

    def _bands_of(self, item: Item) -> Array:
        if (key := _key(item)) not in self._bands:
            matcher = Matcher([band.conditions for band in item.bands])
            self._bands[key] = matcher.first_met(self._table, self._rows).astype(np.uint16)
        return self._bands[key]

    def totals(self, base: int, items: tuple[Item, ...]) -> Integers:
        totals = np.full(self._amounts.shape[1], base)
        for item in items:
            _add_points(item.points, self._bands_of(item), totals)
        return totals

    def summed(self, places: Integers, count: int) -> Floats:
        """By place and line of amounts."""
        sums = np.zeros((count, len(self._amounts)))
        _add_amounts(places, self._amounts, sums)
        return sums

    def by_band(self, item: Item) -> Floats:
        if (key := _key(item)) not in self._by_band:
            places = self._bands_of(item).astype(np.int64)
            self._by_band[key] = self.summed(places, len(item.bands) + 1)
        return self._by_band[key]


def _key(item: Item) -> _Key:
    return tuple(tuple(band.conditions.values()) for band in item.bands)


def _real_rows(part: TrainingSet) -> _Rows:
    """Their amounts are by class: cases, and unless those are all, weights and their squares."""
    amounts = [part.row_counts]
    if part.weights is not None:
        amounts += [part.row_weights, part.row_weights**2 / part.row_counts]
    lines = [each * (part.labels == label) for each in amounts for label in (0, 1)]
    return _Rows(part.table, part.rows, np.array(lines, dtype=np.float64))


def _sums(
    part: TrainingSet, rows: _Rows, base: int, items: tuple[Item, ...], n_totals: int
) -> Floats:
    """By total, and then by each item's bands: cases, weights and their squares, and regrets."""
    totals = rows.totals(base, items)
    sums = np.vstack([rows.summed(totals, n_totals), *map(rows.by_band, items)])
    sums = np.tile(sums, 3) if part.weights is None else sums
    regrets = sums[:, 2:4] @ part.decision_costs.regret
    if part.row_costs is not None and part.n_rows:
        own = summed_by_cell(totals, part.decision_regrets())
        regrets = np.pad(own, ((0, len(sums) - len(own)), (0, 0)))
    return np.hstack([sums, regrets])


@kernel
def _add_points(points: Integers, bands: Array, totals: Integers) -> None:
    for i in range(len(totals)):
        totals[i] += points[bands[i]]


@kernel
def _add_amounts(places: Integers, amounts: Floats, sums: Floats) -> None:
    for i in range(len(places)):
        for j in range(len(amounts)):
            sums[uint64(places[i]), j] += amounts[j, i]
