"""Decisions set by a policy rather than by prices: a recall floor and an alert budget.

Rows are flagged from the most probable down. The rest get the cheapest other label.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from skewtree.costs.decisions import DecisionRule, FittedDecision, OutOfFoldPredictions, ScoredRows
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

    @classmethod
    def arguments_in(cls, text: str) -> list[str]:
        """They are counted from the end, because a label may hold commas."""
        ends_in_a_word = text.rpartition(",")[2].strip().isalpha()
        label, *rest = text.rsplit(",", 2 if ends_in_a_word else 1)
        return [label, *(word.strip() for word in rest)]

    def threshold(self, scores: Floats, weights: Floats, is_label: Floats) -> float:
        raise NotImplementedError

    def stricter(self, first: float, second: float) -> float:
        """The threshold that keeps the promise on both sets of rows."""
        raise NotImplementedError

    def promise(self) -> str:
        raise NotImplementedError

    def flagged(self, classes: Sequence[Any]) -> int:
        return class_position(self.label, classes, "decision")

    def for_table(self, classes: Sequence[Any], n_rows: int) -> Self:
        self.require(len(classes) > 1, "the table has only one class")
        return dataclasses.replace(self, label=classes[self.flagged(classes)])

    def fit(
        self, evidence: OutOfFoldPredictions, costs: Costs, classes: Sequence[Any], seed: int
    ) -> DecisionRule:
        flagged, name = classes.index(self.label), quoted(self.label)

        def set_on(held_out: list[ScoredRows], fitted: ScoredRows) -> float:
            first, second = (
                self.threshold(
                    rows.scores[:, flagged], rows.weights, 1.0 * (rows.labels == flagged)
                )
                for rows in (ScoredRows.joined(held_out or [fitted]), fitted)
            )
            return self.stricter(first, second)

        def reached(alerts: Flags, rows: ScoredRows) -> str:
            own = rows.weights * (rows.labels == flagged)
            share, recall = (
                rows.weights @ alerts / rows.weights.sum(),
                own @ alerts / (own.sum() or 1),
            )
            return f"that flags {share:.1%} of all rows and finds {recall:.1%} of {name}"

        fitted, held_out, fitted_by_fold = evidence
        threshold = set_on(held_out, fitted)
        alerts = fitted.scores[:, flagged] >= threshold
        account = [
            f"{self.promise()}: "
            + (f"{name} where P({name}) >= {number(threshold)}." if alerts.any() else _NO_LEAF),
            f"On the training rows {reached(alerts, fitted)}.",
        ]
        if fitted_by_fold and alerts.any() and not alerts.all():
            # Each fold is judged by a threshold that the other folds set, in the same way.
            by_fold = [
                held_out[i].scores[:, flagged] >= set_on(held_out[:i] + held_out[i + 1 :], own)
                for i, own in enumerate(fitted_by_fold)
            ]
            words = reached(np.concatenate(by_fold), ScoredRows.joined(held_out))
            account.append(f"Cross-validated, on held-out rows, {words}.")
        return DecisionRule(costs.regret, flagged, threshold, tuple(account))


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
