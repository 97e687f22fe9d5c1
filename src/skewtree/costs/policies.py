"""Decisions set by a policy rather than by prices: a recall floor and an alert budget.

Rows are flagged from the most probable down. The rest get the cheapest other label.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from skewtree.costs.decisions import Evidence, FittedDecision, Rule
from skewtree.costs.matrix import Costs, class_position
from skewtree.runtime.arrays import Flags, Floats
from skewtree.tree.structure import TIE
from skewtree.tree.thresholds import short_decimal
from skewtree.tree.wording import number, quoted

#: A threshold that no probability reaches.
_NOBODY = 2.0
_NO_LEAF = "no leaf is small enough, so no row is flagged. Allow more leaves or more alerts."


@dataclasses.dataclass(frozen=True)
class Policy(FittedDecision):
    label: Any

    def threshold(self, scores: Floats, weights: Floats, is_label: Floats) -> float:
        raise NotImplementedError

    def stricter(self, first: float, second: float) -> float:
        """The threshold that keeps the promise on both sets of rows."""
        raise NotImplementedError

    def promise(self) -> str:
        raise NotImplementedError

    def for_table(self, classes: Sequence[Any], n_rows: int) -> Self:
        self.require(len(classes) > 1, "the table has only one class")
        return dataclasses.replace(
            self, label=classes[class_position(self.label, classes, "decision")]
        )

    def fit(self, evidence: Evidence, costs: Costs, classes: Sequence[Any], seed: int) -> Rule:
        flagged, weights = classes.index(self.label), evidence.weights
        is_label, scores = (evidence.labels == flagged) * 1.0, evidence.held_out[:, flagged]

        def set_on(rows: Flags | slice, fitted: Floats) -> float:
            return self.stricter(
                self.threshold(scores[rows], weights[rows], is_label[rows]),
                self.threshold(fitted[:, flagged], weights[rows], is_label[rows]),
            )

        threshold = set_on(slice(None), evidence.fitted)
        alerts = evidence.fitted[:, flagged] >= threshold
        name = quoted(self.label)
        account = [
            f"{self.promise()}: "
            + (f"{name} where P({name}) >= {number(threshold)}." if alerts.any() else _NO_LEAF),
            f"On the training rows {_reached(alerts, weights, is_label, name)}.",
        ]
        if self.out_of_fold and alerts.any() and not alerts.all():
            # Each fold is judged by a threshold that the other folds set, in the same way.
            for fold, fitted in enumerate(evidence.fitted_by_fold):
                own = evidence.folds == fold
                alerts[own] = scores[own] >= set_on(~own, fitted)
            account.append(
                f"Cross-validated, on held-out rows, {_reached(alerts, weights, is_label, name)}."
            )
        return Rule(costs.regret, flagged, threshold, tuple(account))


def _reached(alerts: Floats, weights: Floats, is_label: Floats, name: str) -> str:
    recall = (weights * is_label) @ alerts / ((weights @ is_label) or 1)
    flagged = weights @ alerts / weights.sum()
    return f"that flags {flagged:.1%} of all rows and finds {recall:.1%} of {name}"


def _running_shares(scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The distinct scores from the highest down, and the share of weight at or above each."""
    distinct, place = np.unique(-scores, return_inverse=True)
    last_of_tie = np.append(np.diff(distinct) > TIE * -distinct[:-1], True)
    shares = np.bincount(place, weights).cumsum() / (weights.sum() or 1)
    return -distinct[last_of_tie], shares[last_of_tie]


def _below(distinct: Floats, last: int) -> float:
    """A short threshold that flags the scores up to position `last`."""
    if last < 0:
        return _NOBODY
    return short_decimal(*distinct[[last + 1, last]].tolist()) if last + 1 < len(distinct) else 0.0


@dataclasses.dataclass(frozen=True)
class RecallFloor(Policy):
    """Flag as few rows as will find this share of the class `label`."""

    name = "recall"
    recall: float
    on: str = "folds"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_numbers(self.recall)
        self.require(0 < self.recall <= 1, "the recall must be above 0 and at most 1")

    def threshold(self, scores: Floats, weights: Floats, is_label: Floats) -> float:
        distinct, recalls = _running_shares(scores, weights * is_label)
        return _below(distinct, int(np.searchsorted(recalls, self.recall * (1 - TIE))))

    def stricter(self, first: float, second: float) -> float:
        return min(first, second)

    def promise(self) -> str:
        return f"A recall of at least {self.recall:.4g}"


@dataclasses.dataclass(frozen=True)
class AlertBudget(Policy):
    """Flag as `label` at most this many rows: a share below 1, or a count of the training rows."""

    name = "budget"
    alerts: float
    on: str = "folds"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_numbers(self.alerts)
        self.require(self.alerts > 0, "the budget must be a share or a count above 0")

    def for_table(self, classes: Sequence[Any], n_rows: int) -> Self:
        self.require(self.alerts < max(n_rows, 1), f"the table has only {n_rows:,} rows")
        share = self.alerts / n_rows if self.alerts >= 1 else self.alerts
        return dataclasses.replace(super().for_table(classes, n_rows), alerts=share)

    def threshold(self, scores: Floats, weights: Floats, is_label: Floats) -> float:
        distinct, shares = _running_shares(scores, weights)
        return _below(distinct, int(np.searchsorted(shares, self.alerts * (1 + TIE))) - 1)

    def stricter(self, first: float, second: float) -> float:
        return max(first, second)

    def promise(self) -> str:
        return f"An alert budget of {100 * self.alerts:.4g}% of rows"
