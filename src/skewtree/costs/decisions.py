"""Rules that turn a node's probabilities into a label."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from skewtree.costs.matrix import Costs
from skewtree.runtime.arrays import Array, Floats
from skewtree.runtime.strategy import Strategy


class DecisionRule(NamedTuple):
    """The label of probabilities `q` is the column that minimises `q @ loss`.

    A policy also has a `flagged` class, which is the label exactly when its probability is at
    least `threshold`.
    """

    loss: Floats
    flagged: int = -1
    threshold: float = 0.0
    #: What the rule was set to do and what it does, in sentences.
    account: tuple[str, ...] = ()


class ScoredRows(NamedTuple):
    """Some training rows, with one model's probabilities for them."""

    scores: Floats
    #: Whether the leaf behind each row's scores had rows of each class.
    supported: Array
    labels: Array
    weights: Floats
    #: The weighted cost of giving each row each label.
    costs: Floats

    @classmethod
    def joined(cls, parts: Sequence["ScoredRows"]) -> "ScoredRows":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class OutOfFoldPredictions(NamedTuple):
    """The predictions from which a decision rule is set."""

    #: The model's own, for all the training rows.
    fitted: ScoredRows
    #: For each fold, those of a model that did not see the rows. Without folds, just `fitted`.
    held_out: list[ScoredRows]
    #: Those of each fold's model for its own training rows, if the folds can judge the rule.
    fitted_by_fold: list[ScoredRows]


@dataclasses.dataclass(frozen=True)
class Decision(Strategy):
    def rule(self, costs: Costs) -> DecisionRule:
        """The rule that labels nodes while the tree grows, and after it unless it is fitted."""
        return DecisionRule(costs.regret)

    def flagged(self, classes: Sequence[Any]) -> int:
        """The position of the class that it is there to find, or -1."""
        return -1

    def for_table(self, classes: Sequence[Any], n_rows: int) -> Self:
        """The same decision, checked against the table and made to suit any part of it."""
        return self


@dataclasses.dataclass(frozen=True)
class MinCost(Decision):
    """The label with the lowest expected cost."""

    name = "min_cost"


@dataclasses.dataclass(frozen=True)
class MostLikely(Decision):
    """The class with the highest probability, whatever mistakes cost."""

    name = "most_likely"

    def rule(self, costs: Costs) -> DecisionRule:
        return DecisionRule(-np.eye(len(costs.matrix)))


@dataclasses.dataclass(frozen=True)
class Theoretical(Decision):
    """The class furthest above its threshold, which is low where mistakes are dear."""

    name = "theoretical"

    def rule(self, costs: Costs) -> DecisionRule:
        return DecisionRule(-np.diag(costs.class_costs))


@dataclasses.dataclass(frozen=True)
class FittedDecision(Decision):
    """A rule that is set from predictions. Its last field, `on`, is "folds" or "training"."""

    def __post_init__(self) -> None:
        self.require(vars(self)["on"] in ("folds", "training"), "`on` is folds or training")

    @property
    def out_of_fold(self) -> bool:
        return bool(vars(self)["on"] == "folds")

    def fit(
        self, evidence: OutOfFoldPredictions, costs: Costs, classes: Sequence[Any], seed: int
    ) -> DecisionRule:
        raise NotImplementedError
