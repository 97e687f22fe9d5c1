"""A card's table from total to probability and decision."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skewtree.auto.support import supported
from skewtree.runtime.arrays import Floats, Integers
from skewtree.tree.card import Item, Scorecard

#: The table has about so many lines at most, and one for so many rows of the rarer class.
_MOST_RANGES, _LEAST_RANGES, _ROWS_A_RANGE = 28, 22, 4
#: A range's probability stays in the 95% likelihood interval of its own rows, however few.
_DEVIANCE = 3.84
#: A fall in probability as small as this comes from floating point alone.
_ROUNDING = 1e-14

#: Gives ranges of the total their decisions, from their probabilities, class weights and regrets.
Decider = Callable[[Floats, Floats, Floats], Integers]


class Totals(NamedTuple):
    """A card without its table: for each total from `lowest` up, sums over the training rows."""

    base: int
    items: tuple[Item, ...]
    n_questions: int
    lowest: int
    #: By total and class.
    counts: Floats
    weights: Floats
    #: The squared weights, times the design effect.
    squares: Floats
    #: The curve's probabilities, and the weight of the real and synthetic rows together.
    values: Floats
    blended: Floats
    #: By total and decision, the regret of the rows.
    regrets: Floats
    #: 1 if the second class grows likelier with the total, or else -1.
    sign: int

    def card(self, decider: Decider) -> Scorecard:
        """The card to print. Each range of its table has one decision.

        Probabilities never fall along the table, and each is borne out by its own range's rows.
        Where both cannot hold, ranges are joined until they do.
        """
        labels = decider(self.values, self.weights, self.regrets)
        starts = self._starts(labels, every_total=False)
        while True:
            weights = np.add.reduceat(self.weights, starts)
            squares = np.add.reduceat(self.squares, starts).sum(axis=1)
            n_rows = weights.sum(axis=1) ** 2 / np.maximum(squares, 1e-300)
            values = supported(self._means(starts), weights, n_rows, _DEVIANCE)
            falls = np.flatnonzero(np.diff(values[:, 1]) * self.sign < -_ROUNDING)
            if not len(falls):
                break
            starts = np.delete(starts, _edge_to_drop(int(falls[0]) + 1, labels[starts], n_rows))
        labels = decider(values, weights, np.add.reduceat(self.regrets, starts))
        return self._with_table(starts, values, labels)

    def finest_card(self, decider: Decider) -> Scorecard:
        """With a range for every total that rows have, and the curve's own probabilities.

        It is never shown. It ranks the rows, so that a cut-off can fall between any two totals.
        """
        labels = decider(self.values, self.weights, self.regrets)
        starts = self._starts(labels, every_total=True)
        return self._with_table(starts, self._means(starts), labels[starts])

    def _starts(self, labels: Integers, every_total: bool) -> Integers:
        """The place of each range's lowest total. There is an edge wherever `labels` change.

        Ranges hold about the same share of the two classes together, so they are short where the
        rarer class is. Each has training rows, unless its decision has none.
        """
        rows, shares = self.counts.sum(axis=1), self.blended @ (0.5 / self.blended.sum(axis=0))
        count = min(
            max(self.counts.sum(axis=0).min() // _ROWS_A_RANGE, _LEAST_RANGES), _MOST_RANGES
        )
        wanted = np.floor((shares.cumsum() - shares / 2) * count)
        filled = np.flatnonzero(rows)
        is_new = (np.diff(wanted[filled]) > 0) | every_total
        starts = (filled[:-1] + filled[1:] + 1)[is_new] // 2
        turns = np.flatnonzero(np.diff(labels)) + 1
        # Where the decision turns between two totals that rows have, that is the only edge there.
        starts = starts[
            (filled.searchsorted(starts)[:, None] != filled.searchsorted(turns)).all(axis=1)
        ]
        if not every_total:  # nor is a sliver left beside it
            below = (shares.cumsum() - shares) * count
            starts = starts[(abs(below[starts, None] - below[turns]) > 0.4).all(axis=1)]
        return np.sort(np.concatenate([[0], starts, turns]))

    def _means(self, starts: Integers) -> Floats:
        """The curve's probabilities, averaged over each range."""
        mass = self.blended.sum(axis=1, keepdims=True) + 1e-12 * self.blended.sum()
        values = np.add.reduceat(self.values * mass, starts)
        return values / values.sum(axis=1, keepdims=True)

    def _with_table(self, starts: Integers, values: Floats, labels: Integers) -> Scorecard:
        def by_node(by_total: Floats) -> Floats:
            return np.concatenate(
                [by_total.sum(axis=0, keepdims=True), np.add.reduceat(by_total, starts)]
            )

        weights = by_node(self.weights)
        return Scorecard(
            (None,) * len(weights),
            by_node(self.counts),
            weights,
            np.vstack([weights[0] / weights[0].sum(), values]),
            np.append(self.regrets.sum(axis=0).argmin(), labels),
            np.zeros(len(weights)),
            self.base,
            self.items,
            tuple((starts[1:] - 1 + self.lowest).tolist()),
            self.n_questions,
        )


def _edge_to_drop(edge: int, labels: Integers, n_rows: Floats) -> int:
    """The edge to do without, if the range that starts at `edge` is out of order with the last.

    A cut-off may be what keeps to a capacity, so the ranges beside it grow away from it while
    they can, the smaller first.
    """
    if labels[edge - 1] == labels[edge]:
        return edge
    outer = (edge - 1, edge + 1) if n_rows[edge - 1] <= n_rows[edge] else (edge + 1, edge - 1)
    free = (each for each in outer if 0 < each < len(labels) and labels[each - 1] == labels[each])
    return next(free, edge)
