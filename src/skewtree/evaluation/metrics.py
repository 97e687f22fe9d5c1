"""Held-out predictions, and the metrics that are computed from them.

A metric that is undefined, such as the precision of a class that is never predicted, is NaN.
scikit-learn's metrics are the tests' reference; they cannot take the weights and absent classes
of a resample, and would sort the scores again for each.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skewtree.costs.matrix import balanced
from skewtree.data.schema import spelling
from skewtree.fitting.targets import Targets
from skewtree.runtime.arrays import Array, Floats, Integers, cells_of


class Predictions(NamedTuple):
    """One model's predictions for some rows of a table."""

    rows: Integers
    #: Positions in the classes, or numbers.
    predicted: Array
    #: A column per class, or None if the model gives only labels.
    scores: Floats | None
    #: Whether the scores are probabilities, rather than only a ranking.
    calibrated: bool
    leaves: float = np.nan
    #: What each row paid for the tests on its path.
    test_costs: Floats | None = None
    #: How many of each row's cases were predicted. None is all of them.
    counts: Integers | None = None

    def take(self, kept: Array) -> Predictions:
        fields: Any = (each[kept] if isinstance(each, np.ndarray) else each for each in self)
        return Predictions(*fields)


class PooledPredictions:
    """The predictions of one or more models, with identical rows merged into weighted cells."""

    def __init__(self, targets: Targets, parts: list[Predictions]) -> None:
        rows = np.concatenate([part.rows for part in parts])
        predicted = np.concatenate([part.predicted for part in parts])
        scores = _joined([part.scores for part in parts])
        # An error rate is in no currency, so the prices of tests cannot be added to it.
        priced = targets.costs.kind not in ("balanced", "equal")
        test_costs = _joined([part.test_costs for part in parts]) if priced else None
        sizes, weights = cases_of(targets, parts)
        keys = [predicted, targets.labels[rows], weights]
        keys += [] if scores is None else list(scores.T)
        keys += [] if test_costs is None else [test_costs]
        keys += [] if targets.row_costs is None else list(targets.row_costs[rows].T)
        cell, example = cells_of(keys)

        self.n_classes, self.costs = len(targets.classes), targets.costs
        self.calibrated = all(part.calibrated for part in parts)
        self.sizes = np.bincount(cell, sizes).astype(np.int64, copy=False)
        self.labels, self.predicted = targets.labels[rows[example]], predicted[example]
        self.row_weights = weights[example]
        self.prices = targets.prices(rows[example])
        self.scores = None if scores is None else scores[example]
        self.test_costs = None if test_costs is None else test_costs[example]

        self._by_row = None if targets.groups is None else (cell, sizes, targets.groups[rows])

    def resampled(self, random: np.random.Generator) -> Array:
        """Each cell's cases in a bootstrap sample, of whole groups if there are any."""
        if self._by_row is None:
            return bootstrap_sizes(self.sizes, None, random)
        cell, sizes, groups = self._by_row
        return np.bincount(cell, bootstrap_sizes(sizes, groups, random))

    @property
    def weights(self) -> Floats:
        return self.sizes * self.row_weights

    @cached_property
    def ranks(self) -> list[Integers]:
        """For each class, each cell's place among the distinct scores, from the highest."""
        assert self.scores is not None
        return [np.unique(-column, return_inverse=True)[1] for column in self.scores.T]


def cases_of(targets: Targets, parts: list[Predictions]) -> tuple[Array, Floats]:
    """For each row of each part in turn: its number of cases, and the weight of one."""
    sizes, weights = zip(*(targets.cases(part.rows, part.counts) for part in parts), strict=True)
    return np.concatenate(sizes), np.concatenate(weights)


def times_held_out(targets: Targets, parts: list[Predictions]) -> float:
    """Repeated folds test a case several times, which does not make the sample larger."""
    tested = np.flatnonzero(np.bincount(np.concatenate([part.rows for part in parts])))
    return max(float(cases_of(targets, parts)[0].sum() / targets.cases(tested)[0].sum()), 1)


def bootstrap_sizes(sizes: Array, groups: Array | None, random: np.random.Generator) -> Array:
    """Each row's number of cases in a bootstrap sample of cases, or of whole groups."""
    if groups is None and sizes.sum() == len(sizes):  # one case per row, which is quicker
        return np.bincount(random.integers(0, len(sizes), len(sizes)), minlength=len(sizes))
    if groups is None:
        return random.multinomial(sizes.sum(), sizes / sizes.sum())
    present = np.flatnonzero(np.bincount(groups))
    drawn = np.bincount(random.choice(present, len(present)), minlength=present[-1] + 1)
    return sizes * drawn[groups]


def prediction_frame(targets: Targets, parts: list[Predictions], index: pd.Index) -> pd.DataFrame:
    """See `BaseEvaluation.predictions`. `index` has a label for each row of `targets`."""
    rows = np.concatenate([part.rows for part in parts])
    predicted = np.concatenate([part.predicted for part in parts])
    columns = {"fold": np.arange(len(parts)).repeat([len(part.rows) for part in parts])}
    if targets.sizes is not None:
        columns["count"] = cases_of(targets, parts)[0]
    if targets.values is not None:
        columns |= {"truth": targets.values[rows], "prediction": predicted}
    else:
        classes, decisions = (
            pd.Index(each).to_numpy() for each in (targets.classes, targets.decisions)
        )
        columns |= {"truth": classes[targets.labels[rows]], "prediction": decisions[predicted]}
    if (scores := _joined([part.scores for part in parts])) is not None:
        prefix = "p" if all(part.calibrated for part in parts) else "score"
        columns |= {
            f"{prefix}_{spelling(c)}": own for c, own in zip(targets.classes, scores.T, strict=True)
        }
    return pd.DataFrame(columns, index[rows]).iloc[np.argsort(rows, kind="stable")]


def _joined(arrays: list[Floats | None]) -> Floats | None:
    present = [array for array in arrays if array is not None]
    return np.concatenate(present) if len(present) == len(arrays) else None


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


def measure(pooled: PooledPredictions, weights: Floats, context: MetricContext) -> Metrics:
    """Compute every classification metric, with these weights for the cells."""
    k, n = pooled.n_classes, pooled.prices.shape[1]
    confusion = np.bincount(pooled.labels * n + pooled.predicted, weights, k * n).reshape(k, n)
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = confusion / confusion.sum()
        # An action is neither right nor wrong, so the metrics of labels are undefined for it.
        of_labels = np.full((k, k), np.nan) if pooled.costs.actions else shares
        per_class = _per_class(of_labels) | {"prevalence": shares.sum(axis=1)}
        overall = _costs(pooled, weights, shares, context) | _agreement(of_labels, context)
        overall |= _ranking(pooled, weights, per_class, context)
    overall["classes_predicted"] = float(np.count_nonzero(confusion.sum(axis=0)))
    return Metrics({name: float(value) for name, value in overall.items()}, per_class, confusion)


def _mean(values: Floats) -> float:
    """The mean of those values that are defined."""
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else np.nan


def _costs(
    pooled: PooledPredictions, weights: Floats, shares: Floats, context: MetricContext
) -> dict[str, float]:
    prices, each = pooled.prices, weights / weights.sum()
    if pooled.costs.kind == "balanced":
        prices = balanced(shares.sum(axis=1)).matrix[pooled.labels]
    cost = each @ prices[np.arange(len(prices)), pooled.predicted]
    metrics = {"cost": cost}
    if pooled.test_costs is not None:
        tests = each @ pooled.test_costs
        metrics = {"cost": cost + tests, "test_cost": tests, "misclassification_cost": cost}
    constant = each @ prices[:, context.constant]
    return metrics | {"constant_cost": constant, "saving": constant - metrics["cost"]}


def _agreement(shares: Floats, context: MetricContext) -> dict[str, float]:
    actual, weighted = shares.sum(axis=1), shares * context.cell_weights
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
    pooled: PooledPredictions, weights: Floats, per_class: dict[str, Floats], context: MetricContext
) -> dict[str, float]:
    """The metrics that need scores. Each class's average precision is added to `per_class`."""
    k = pooled.n_classes
    class_weights = np.bincount(pooled.labels, weights, k)
    wins, precision, brier = np.full((k, k), np.nan), np.full(k, np.nan), np.nan
    if pooled.scores is not None:
        for j, ranks in enumerate(pooled.ranks):
            own = np.bincount(ranks, weights * (pooled.labels == j))
            found, every = own.cumsum(), np.bincount(ranks, weights).cumsum()
            beaten_by = (found - own / 2)[ranks] * weights
            wins[j] = np.bincount(pooled.labels, beaten_by, k) / (class_weights[j] * class_weights)
            precision[j] = own @ np.where(own > 0, found / every, 0) / class_weights[j]
        if pooled.calibrated:
            errors = ((pooled.scores - np.eye(k)[pooled.labels]) ** 2).sum(axis=1)
            brier = weights @ errors / weights.sum() / (2 if k == 2 else 1)
    per_class["average_precision"] = precision
    np.fill_diagonal(wins, np.nan)
    defined, stakes = ~np.isnan(wins), class_weights[:, None] * pooled.costs.by_classes().regret

    def auc(pair_weights: Floats) -> float:
        return float(wins[defined] @ pair_weights[defined] / pair_weights[defined].sum())

    return {
        "auc": auc(np.ones((k, k))),
        "auc_by_size": auc(np.outer(class_weights, class_weights)),
        "auc_by_cost": auc(stakes + stakes.T),
        "average_precision": precision[context.positive] if k == 2 else _mean(precision),
        "brier": brier,
    }
