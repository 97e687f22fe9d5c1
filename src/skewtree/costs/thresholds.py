"""Tuned thresholds: the `t` under which `argmax q / t` costs least on given predictions."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from skewtree.costs.decisions import DecisionRule, FittedDecision, OutOfFoldPredictions, ScoredRows
from skewtree.costs.matrix import Costs
from skewtree.runtime.arrays import Floats
from skewtree.tree.structure import TIE
from skewtree.tree.wording import quoted

#: Thresholds are sought within this factor, in logarithms, of the theoretical ones.
_REACH = 7.0


@dataclasses.dataclass(frozen=True)
class Tuned(FittedDecision):
    """The thresholds that cost least on out-of-fold predictions, or with `on="training"`."""

    name = "tuned"
    on: str = "folds"

    def fit(
        self, evidence: OutOfFoldPredictions, costs: Costs, classes: Sequence[Any], seed: int
    ) -> DecisionRule:
        # No threshold can give a leaf a class that it lacks, so such a class scores 0.
        rows = ScoredRows.joined(evidence.held_out)
        scores = rows.scores * rows.supported
        scores /= scores.sum(axis=1, keepdims=True)
        thresholds = cheapest_thresholds(scores, rows.costs, costs.class_costs, seed)
        listed = ", ".join(f"{quoted(c)} {t:.4g}" for c, t in zip(classes, thresholds, strict=True))
        source = "out of fold" if self.out_of_fold else "on the training rows"
        account = f"The class furthest above its threshold, tuned {source}: {listed}."
        return DecisionRule(-np.diag(1 / thresholds), account=(account,))


def cheapest_thresholds(
    scores: Floats, row_costs: Floats, class_costs: Floats, seed: int
) -> Floats:
    """Exact for two classes, annealed for more. Ties stay near the theoretical thresholds."""
    # A tree gives few different predictions, so rows are pooled by prediction first.
    probabilities, pool = np.unique(scores, axis=0, return_inverse=True)
    costs = np.array([np.bincount(pool.ravel(), column) for column in row_costs.T]).T
    start = 1 / np.maximum(class_costs, 1e-9 * (class_costs.max() or 1.0))
    start /= start.sum()
    if len(start) == 1:
        return start
    if len(start) == 2:
        first = _best_cut(probabilities[:, 0], costs, start[0])
        return np.array([first, 1 - first])
    return _annealed(probabilities, costs, start, seed)


def _best_cut(first_class: Floats, costs: Floats, start: float) -> float:
    """Pools are in ascending order; those above the cut get the first class."""
    edges = np.concatenate(([0.0], first_class, [1.0]))
    low, high = edges[:-1], edges[1:]
    extra = np.concatenate(([0.0], np.cumsum(costs[:, 1] - costs[:, 0])))
    extra[high - low <= 4 * TIE * high] = np.inf  # no threshold separates these
    cuts = np.where(
        (low < start * (1 - 4 * TIE)) & (start * (1 + 4 * TIE) < high), start, (low + high) / 2
    )
    cheapest = cuts[extra <= extra.min() + TIE * np.abs(costs).sum()]
    return float(cheapest[np.argmin(np.abs(cheapest - start))])


def _annealed(probabilities: Floats, costs: Floats, start: Floats, seed: int) -> Floats:
    from scipy.optimize import dual_annealing

    pools = np.arange(len(costs))
    scale = np.ptp(costs, axis=1).sum() or 1.0
    tilted = probabilities / start

    def cost(shift: Floats) -> float:
        labels = (tilted * np.exp(-shift)).argmax(axis=1)
        return float(costs[pools, labels].sum() / scale + TIE * (shift @ shift))

    bounds = [(-_REACH, _REACH)] * len(start)
    found = dual_annealing(
        cost, bounds, x0=np.zeros(len(start)), maxfun=4000, no_local_search=True, rng=seed
    )
    thresholds = start * np.exp(found.x)
    return thresholds / thresholds.sum()
