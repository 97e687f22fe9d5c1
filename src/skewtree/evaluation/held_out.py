"""The held-out predictions as one list, and 95% intervals for means and rates over parts of it."""

from typing import NamedTuple

import numpy as np

from skewtree.costs.matrix import balanced
from skewtree.evaluation.metrics import Predictions, cases_of, times_held_out
from skewtree.fitting.targets import Targets
from skewtree.runtime.arrays import Array, Floats, Integers, cells_of

Z = 1.959963984540054


class Estimate(NamedTuple):
    """A figure for each part, with the ends of its interval."""

    value: Floats
    low: Floats
    high: Floats

    def columns(self, name: str) -> dict[str, Floats]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}

    def over(self, reference: int) -> Estimate:
        """Each rate's ratio to that of one part, by Donner and Zou's recovery of variances."""
        (p, low, high), (q, q_low, q_high) = self, (each[reference] for each in self)
        with np.errstate(divide="ignore", invalid="ignore"):
            lower, upper = low * (2 * p - low), q_low * (2 * q - q_low)
            least = lower / (p * q + np.sqrt((p * q) ** 2 - lower * q_high * (2 * q - q_high)))
            most = (p * q + np.sqrt((p * q) ** 2 - high * (2 * p - high) * upper)) / upper
            ends = [p / q, np.where(low > 0, least, 0), most]
        for each in ends:
            each[reference] = 1
        return Estimate(*(each if q > 0 else np.full(len(p), np.nan) for each in ends))


class HeldOut:
    """An entry for each time that a row was held out.

    Repeated folds make the sample no larger, so `cases` and `weights` are divided by the repeats.
    The weights are scaled to add up to the cases, which makes a weighted sum a total in money.
    """

    def __init__(self, targets: Targets, parts: list[Predictions]) -> None:
        self.targets, self.rows = targets, np.concatenate([part.rows for part in parts])
        sizes, each = cases_of(targets, parts)
        self.cases = sizes / times_held_out(targets, parts)
        self.weights = self.cases * each * (self.cases.sum() / (self.cases @ each))
        self.labels = targets.labels[self.rows]
        self.predicted = np.concatenate([part.predicted for part in parts])
        scores = [part.scores for part in parts if part.scores is not None]
        self.scores = np.concatenate(scores) if len(scores) == len(parts) else None
        self.calibrated = all(part.calibrated for part in parts)
        self.costs = self.costs_of(parts)

    @property
    def prices(self) -> Floats:
        """What each decision would cost each entry."""
        if self.targets.costs.kind != "balanced":
            return self.targets.prices(self.rows)
        class_weights = np.bincount(self.labels, self.weights, len(self.targets.classes))
        return balanced(class_weights).matrix[self.labels]

    def costs_of(self, parts: list[Predictions]) -> Floats:
        """What a case of each entry costs under these predictions, with the tests it pays for."""
        predicted = np.concatenate([part.predicted for part in parts])
        if (values := self.targets.values) is not None:
            return (values[self.rows] - predicted) ** 2
        costs = self.prices[np.arange(len(predicted)), predicted]
        paid = [part.test_costs for part in parts if part.test_costs is not None]
        is_priced = len(paid) == len(parts) and self.targets.costs.kind not in ("balanced", "equal")
        return costs + np.concatenate(paid) if is_priced else costs


class Parts:
    """The entries, divided by `codes`. Only the entries `among` count, if that is given."""

    def __init__(
        self, held: HeldOut, codes: Integers, count: int, among: Array | None = None
    ) -> None:
        self._codes, self._count = codes, count
        self._cases = held.cases
        self._weights = held.weights if among is None else held.weights * among
        self._units = None
        if (groups := held.targets.groups) is not None:
            cell, example = cells_of([codes, groups[held.rows]])
            self._units = cell, codes[example]
        self.weight = self.total(1.0)
        #: How many independent rows of equal weight each part is worth at least.
        self.effective = _ratio(self.weight**2, self._squares(self._weights))

    def total(self, values: Array | float) -> Floats:
        return np.bincount(self._codes, self._weights * values, self._count)

    def _squares(self, amounts: Floats) -> Floats:
        """The sum of squares over independent units: groups, or else cases."""
        if self._units is None:
            return np.bincount(self._codes, amounts**2 / self._cases, self._count)
        cell, codes = self._units
        return np.bincount(codes, np.bincount(cell, amounts) ** 2, self._count)

    def _variance(self, values: Array, means: Floats) -> Floats:
        gaps = self._weights * (values - np.nan_to_num(means)[self._codes])
        scatter = _ratio(self._squares(gaps), self.weight**2)
        return scatter * _ratio(self.effective, self.effective - 1 - 1e-9)

    def mean(self, values: Array) -> Estimate:
        """With Student's interval, from the variance between units."""
        from scipy.special import stdtrit

        means = _ratio(self.total(values), self.weight)
        reach = (
            stdtrit(np.fmax(self.effective - 1, 1), 0.975) * self._variance(values, means) ** 0.5
        )
        return Estimate(means, means - reach, means + reach)

    def rate(self, flags: Array) -> Estimate:
        """With Wilson's interval, for as many rows as would give the same variance."""
        p = np.clip(_ratio(self.total(flags), self.weight), 0, 1)
        n = np.nan_to_num(self.effective)
        if self._units is not None:  # the rows of a group need not be alike
            rows = np.bincount(self._codes, self._cases * (self._weights > 0), self._count)
            n = np.fmax(n, np.minimum(_ratio(p * (1 - p), self._variance(flags, p)), rows))
        middle, reach = n * p + Z**2 / 2, Z * np.sqrt(n * p * (1 - p) + Z**2 / 4)
        low, high = ((middle + sign * reach) / (n + Z**2) for sign in (-1, 1))
        return Estimate(p, np.where(p == 0, 0, low), np.where(p == 1, 1, high))


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.full(len(above), np.nan), where=below > 0)


def sure_decisions(held: HeldOut, event: int) -> tuple[int, int]:
    """The decisions for a row that is known to be of the class `event`, and known not to be."""
    matrix, classes = held.targets.costs.matrix, held.targets.classes
    flag = int(matrix[event].argmin()) if held.targets.costs.actions else event
    others = np.bincount(held.labels, held.weights, len(classes)) + 1e-9
    others[event] = 0
    costs = others @ matrix
    costs[flag] = np.inf
    return flag, int(costs.argmin())


def whole_if_possible(counts: Floats) -> Floats:
    return counts.round().astype(np.int64) if np.allclose(counts, counts.round(), 0) else counts
