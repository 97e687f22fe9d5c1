"""Rules that turn a node's probabilities `q` into a label.

Each gives a *loss* matrix, and the label is the column that minimises `q @ loss`.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skewtree.costs.matrix import Costs
from skewtree.runtime.arrays import Array, Floats
from skewtree.runtime.strategy import Strategy, parse


class Evidence(NamedTuple):
    """Rows with their predicted probabilities, from which a decision rule is set."""

    probabilities: Floats
    labels: Array
    weights: Floats
    #: The weighted cost of giving each row each label.
    costs: Floats


@dataclasses.dataclass(frozen=True)
class Decision(Strategy):
    def loss(self, costs: Costs) -> Floats:
        """The rule that labels nodes while the tree grows, and after it unless it is fitted."""
        return costs.regret


@dataclasses.dataclass(frozen=True)
class MinCost(Decision):
    """The label with the lowest expected cost."""

    name = "min_cost"


@dataclasses.dataclass(frozen=True)
class MostLikely(Decision):
    """The class with the highest probability, whatever mistakes cost."""

    name = "most_likely"

    def loss(self, costs: Costs) -> Floats:
        return -np.eye(len(costs.matrix))


@dataclasses.dataclass(frozen=True)
class Theoretical(Decision):
    """The class furthest above its threshold, which is low where mistakes are dear."""

    name = "theoretical"

    def loss(self, costs: Costs) -> Floats:
        return -np.diag(costs.class_costs)


@dataclasses.dataclass(frozen=True)
class FittedDecision(Decision):
    """A rule whose thresholds are set from predictions."""

    @property
    def out_of_fold(self) -> bool:
        raise NotImplementedError

    def fit(self, evidence: Evidence, costs: Costs, classes: Sequence[Any], seed: int) -> Floats:
        """The loss matrix."""
        raise NotImplementedError


@dataclasses.dataclass(frozen=True)
class Tuned(FittedDecision):
    """The thresholds that cost least on out-of-fold predictions, or with `on="training"`."""

    name = "tuned"
    on: str = "folds"

    def __post_init__(self) -> None:
        self.require(self.on in ("folds", "training"), "write tuned or tuned:training")

    @property
    def out_of_fold(self) -> bool:
        return self.on == "folds"

    def fit(self, evidence: Evidence, costs: Costs, classes: Sequence[Any], seed: int) -> Floats:
        from skewtree.costs.thresholds import cheapest_thresholds

        return -np.diag(1 / cheapest_thresholds(evidence, costs.class_costs, seed))


DECISIONS = (MinCost, MostLikely, Theoretical, Tuned)


def parse_decision(spec: object) -> Decision:
    return parse(spec, DECISIONS, "decision")
