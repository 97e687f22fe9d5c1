"""Every figure, from pooled predictions and a weight for each cell.

A figure that is undefined, such as the precision of a class that is never predicted, is NaN.
scikit-learn's metrics are the tests' reference; they cannot take the weights and absent classes
of a resample, and would sort the scores again for each.
"""

from typing import NamedTuple

import numpy as np

from skewtree.costs.matrix import balanced
from skewtree.evaluation.predictions import PooledPredictions
from skewtree.runtime.arrays import Floats


class MetricContext(NamedTuple):
    """What all folds and resamples of one evaluation are measured against."""

    #: The best constant decision.
    constant: int
    #: The class that matters most.
    positive: int
    cell_weights: Floats


class Metrics(NamedTuple):
    overall: dict[str, float]
    per_class: dict[str, Floats]
    confusion: Floats


def measure(cells: PooledPredictions, weights: Floats, frame: MetricContext) -> Metrics:
    k = cells.n_classes
    confusion = np.bincount(cells.labels * k + cells.predicted, weights, k * k).reshape(k, k)
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = confusion / confusion.sum()
        per_class = _per_class(shares)
        overall = _costs(cells, weights, shares, frame) | _agreement(shares, frame)
        overall |= _ranking(cells, weights, per_class, frame)
    overall["classes_predicted"] = float(np.count_nonzero(confusion.sum(axis=0)))
    return Metrics({name: float(value) for name, value in overall.items()}, per_class, confusion)


def _mean(values: Floats) -> float:
    """The mean of those values that are defined."""
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else np.nan


def _costs(
    cells: PooledPredictions, weights: Floats, shares: Floats, frame: MetricContext
) -> dict[str, float]:
    prices, each = cells.prices, weights / weights.sum()
    if cells.costs.kind == "balanced":
        prices = balanced(shares.sum(axis=1)).matrix[cells.labels]
    cost = each @ prices[np.arange(len(prices)), cells.predicted]
    figures = {"cost": cost}
    if cells.test_costs is not None:
        tests = each @ cells.test_costs
        figures = {"cost": cost + tests, "test_cost": tests, "misclassification_cost": cost}
    constant = each @ prices[:, frame.constant]
    return figures | {"constant_cost": constant, "saving": constant - figures["cost"]}


def _agreement(shares: Floats, frame: MetricContext) -> dict[str, float]:
    actual, weighted = shares.sum(axis=1), shares * frame.cell_weights
    chance = actual @ shares.sum(axis=0)
    return {
        "accuracy": shares.trace(),
        "balanced_accuracy": _mean(shares.diagonal() / actual),
        "weighted_accuracy": weighted.trace() / weighted.sum(),
        "kappa": (shares.trace() - chance) / (1 - chance),
    }


def _per_class(shares: Floats) -> dict[str, Floats]:
    hit, actual, called = shares.diagonal(), shares.sum(axis=1), shares.sum(axis=0)
    others = 1 - np.eye(len(shares))
    rightly_passed = ((others @ shares) * others).sum(axis=1)
    return {
        "sensitivity": hit / actual,
        "specificity": rightly_passed / (others @ actual),
        "precision": hit / called,
        "negative_predictive_value": rightly_passed / (others @ called),
        "f_measure": 2 * hit / (actual + called),
        "prevalence": actual,
        "detection_rate": hit.copy(),
    }


def _ranking(
    cells: PooledPredictions, weights: Floats, per_class: dict[str, Floats], frame: MetricContext
) -> dict[str, float]:
    """The figures that need scores. Each class's average precision joins `per_class`."""
    k = cells.n_classes
    class_weights = np.bincount(cells.labels, weights, k)
    wins, precision, brier = np.full((k, k), np.nan), np.full(k, np.nan), np.nan
    if cells.scores is not None:
        for j, ranks in enumerate(cells.ranks):
            own = np.bincount(ranks, weights * (cells.labels == j))
            found, every = own.cumsum(), np.bincount(ranks, weights).cumsum()
            beaten_by = (found - own / 2)[ranks] * weights
            wins[j] = np.bincount(cells.labels, beaten_by, k) / (class_weights[j] * class_weights)
            precision[j] = own @ np.where(own > 0, found / every, 0) / class_weights[j]
        if cells.calibrated:
            errors = ((cells.scores - np.eye(k)[cells.labels]) ** 2).sum(axis=1)
            brier = weights @ errors / weights.sum() / (2 if k == 2 else 1)
    per_class["average_precision"] = precision
    np.fill_diagonal(wins, np.nan)
    defined, stakes = ~np.isnan(wins), class_weights[:, None] * cells.costs.regret

    def auc(pair_weights: Floats) -> float:
        return float(wins[defined] @ pair_weights[defined] / pair_weights[defined].sum())

    return {
        "auc": auc(np.ones((k, k))),
        "auc_by_size": auc(np.outer(class_weights, class_weights)),
        "auc_by_cost": auc(stakes + stakes.T),
        "average_precision": precision[frame.positive] if k == 2 else _mean(precision),
        "brier": brier,
    }
