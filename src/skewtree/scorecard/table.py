"""A card's table from total to probability and decision, and its counts of the training rows."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from skewtree.auto.finish import SoftLabels
from skewtree.auto.sample import TEACHERS_ROWS
from skewtree.auto.support import supported
from skewtree.runtime.arrays import Floats, Integers, summed_by_cell
from skewtree.runtime.errors import SkewtreeError
from skewtree.training.training_set import TrainingSet
from skewtree.tree.card import Item, Scorecard, total_range
from skewtree.tree.scoring import Scorer

#: The table has about so many lines at most, and one for so many rows of the rarer class.
_MOST_RANGES, _LEAST_RANGES, _ROWS_A_RANGE = 28, 22, 4
MOST_TOTALS = 200_000
#: In rows, how firmly the log-odds are held to one straight line in the total.
_STRAIGHT = 10.0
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
    #: The curve's probabilities, and the weight that the real and synthetic rows together have there.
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
        rows, shares = self.counts.sum(axis=1), (self.blended / self.blended.sum(axis=0)).mean(1)
        count = np.clip(self.counts.sum(axis=0).min() // _ROWS_A_RANGE, _LEAST_RANGES, _MOST_RANGES)
        wanted = np.floor((shares.cumsum() - shares / 2) * count)
        filled = np.flatnonzero(rows)
        is_new = (np.diff(wanted[filled]) > 0) | every_total
        starts = (filled[:-1] + filled[1:] + 1)[is_new] // 2
        turns = np.flatnonzero(np.diff(labels)) + 1
        # Where the decision turns between two totals that rows have, that is the only edge there.
        starts = starts[~np.isin(filled.searchsorted(starts), filled.searchsorted(turns))]
        if not every_total:  # nor is a sliver left beside it
            below = (shares.cumsum() - shares) * count
            starts = starts[(abs(below[starts, None] - below[turns]) > 0.4).all(axis=1)]
        return np.union1d(starts, np.append(0, turns)).astype(np.int64)

    def _means(self, starts: Integers) -> Floats:
        """The curve's probabilities, averaged over each range."""
        mass = self.blended.sum(axis=1, keepdims=True) + 1e-12 * self.blended.sum()
        values = np.add.reduceat(self.values * mass, starts)
        return values / values.sum(axis=1, keepdims=True)

    def _with_table(self, starts: Integers, values: Floats, labels: Integers) -> Scorecard:
        def by_node(by_total: Floats) -> Floats:
            return np.vstack([by_total.sum(axis=0), np.add.reduceat(by_total, starts)])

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


def totals_of(
    base: int,
    items: tuple[Item, ...],
    n_questions: int,
    training: TrainingSet,
    soft: SoftLabels | None,
    sign: int,
) -> Totals:
    """The second class grows likelier with the total, or less so if `sign` is -1."""
    (lowest, highest), scorer = total_range(base, items), Scorer(base, items)
    if (n_totals := highest - lowest + 1) > MOST_TOTALS:
        raise SkewtreeError(f"A card's totals may span {MOST_TOTALS:,} points, not {n_totals:,}.")
    sums = training.with_fixed_costs().summed(_sums, base, items, lowest, n_totals)
    by_total, *by_item = np.split(sums, np.cumsum([n_totals, *(len(i.points) for i in items)])[:-1])
    counts, weights, squares, regrets = np.split(by_total, [2, 4, 6], axis=1)
    items = tuple(
        item._replace(counts=own[:, :2], weights=own[:, 2:4])
        for item, own in zip(items, by_item, strict=True)
    )
    whole = weights.sum(axis=0)
    rows = whole**2 / np.maximum(squares.sum(axis=0), 1e-300) / training.design_effect
    blended = weights
    if soft is not None:
        reached, own = scorer.totals(soft.table) - lowest, rows / (rows + TEACHERS_ROWS)
        taught = np.column_stack([np.bincount(reached, each, n_totals) for each in soft.shares.T])
        blended = own * weights + (1 - own) * taught * whole
    second = _probabilities(blended[::sign], float(rows.min()))[::sign]
    values = np.column_stack([1 - second, second])
    squares = squares * training.design_effect
    return Totals(
        base, items, n_questions, lowest, counts, weights, squares, values, blended, regrets, sign
    )


def _sums(
    part: TrainingSet, base: int, items: tuple[Item, ...], lowest: int, n_totals: int
) -> Floats:
    """By total, and then by each item's bands: cases, weights and their squares, and regrets."""
    scorer, labels = Scorer(base, items), part.labels.astype(np.int64)
    bands = scorer.bands(part.table, part.rows)
    amounts = (part.row_counts, part.row_weights, part.row_weights**2 / part.row_counts)
    is_plain = part.counts is None and part.weights is None

    def by_class(places: Integers, count: int) -> Floats:
        cells = 2 * places + labels
        own = [np.bincount(cells, None if is_plain else amounts[0], 2 * count)]
        own += own * 2 if is_plain else [np.bincount(cells, a, 2 * count) for a in amounts[1:]]
        return np.hstack([each.reshape(count, 2) for each in own]).astype(np.float64)

    totals = scorer.added(bands, part.n_rows) - lowest
    by_total = by_class(totals, n_totals)
    regrets = by_total[:, 2:4] @ part.decision_costs.regret
    if part.row_costs is not None and part.n_rows:
        own = summed_by_cell(totals, part.decision_regrets())
        regrets = np.pad(own, ((0, n_totals - len(own)), (0, 0)))
    by_item = [by_class(own, len(item.points)) for own, item in zip(bands, items, strict=True)]
    padding = ((0, 0), (0, regrets.shape[1]))
    return np.vstack([np.hstack([by_total, regrets]), *(np.pad(each, padding) for each in by_item)])


def _probabilities(weights: Floats, n_rows: float) -> Floats:
    """Of the second class at each total. They never fall, and average to its share.

    The log-odds are a straight line in the total, which bends at three places as far as `n_rows`
    of the rarer class can show.
    """
    whole, places = weights.sum(axis=0), np.arange(len(weights), dtype=np.float64)
    if not whole.all() or len(weights) == 1:
        return np.full(len(weights), whole[1] / whole.sum())
    balanced = (weights / whole).mean(axis=1)
    centre = places @ balanced
    scaled = (places - centre) / (np.sqrt((places - centre) ** 2 @ balanced) or 1)
    knots = [-np.inf, -1.0, 0.0, 1.0, np.inf]
    pieces = [scaled.clip(low, high) for low, high in pairwise(knots)]
    design = np.column_stack([*(each - each @ balanced for each in pieces), np.ones(len(scaled))])
    masses = weights * (n_rows / whole.min())

    def loss(x: Floats) -> tuple[float, Floats]:
        odds, bends = design @ x, np.append(x[:-1] - x[:-1].mean(), 0)
        value = -masses[:, 1] @ log_expit(odds) - masses[:, 0] @ log_expit(-odds)
        slope = (masses.sum(axis=1) * expit(odds) - masses[:, 1]) @ design
        steep = np.append(x[:-1], 0) * 0.01  # which keeps a clean split's log-odds finite
        penalty = _STRAIGHT * bends + steep
        return (value + penalty @ x / 2) / n_rows, (slope + penalty) / n_rows

    start, bounds = np.append(np.ones(4), np.log(whole[1] / whole[0])), [(1e-3, None)] * 4
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[*bounds, (None, None)])
    return expit(design @ found.x).clip(1e-12, 1 - 1e-12)
