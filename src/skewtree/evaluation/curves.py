"""Curves for one class against the rest, as tables."""

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve, roc_curve

from skewtree.evaluation.metrics import PooledPredictions
from skewtree.runtime.arrays import Floats
from skewtree.runtime.errors import SkewtreeError


def _scores(pooled: PooledPredictions, label: int, as_probabilities: bool = False) -> Floats:
    if pooled.scores is None or (as_probabilities and not pooled.calibrated):
        raise SkewtreeError("This curve needs probabilities, and the model has no predict_proba.")
    if (pooled.labels == label).all() or (pooled.labels != label).all():
        raise SkewtreeError("A curve needs rows both of its class and of others.")
    return pooled.scores[:, label]


def roc(pooled: PooledPredictions, label: int) -> pd.DataFrame:
    scores = _scores(pooled, label)
    false, true, thresholds = roc_curve(
        pooled.labels == label, scores, sample_weight=pooled.weights
    )
    return pd.DataFrame(
        {"threshold": thresholds, "false_positive_rate": false, "true_positive_rate": true}
    )


def precision_recall(pooled: PooledPredictions, label: int) -> pd.DataFrame:
    precision, recall, thresholds = precision_recall_curve(
        pooled.labels == label, _scores(pooled, label), sample_weight=pooled.weights
    )
    table = pd.DataFrame(
        {"threshold": thresholds, "recall": recall[:-1], "precision": precision[:-1]}
    )
    return table[::-1].reset_index(drop=True)


def calibration(pooled: PooledPredictions, label: int, n_bins: int) -> pd.DataFrame:
    """A calibration curve. Equal scores share a bin, so a leaf's rows are never divided."""
    scores, ranks, weights = _scores(pooled, label, True), pooled.ranks[label], pooled.weights
    at_rank = np.bincount(ranks, weights) / weights.sum()
    bins = (n_bins * (1 - at_rank.cumsum() + at_rank / 2)).astype(int)[ranks]
    sums = pd.DataFrame(
        {
            "predicted": scores * weights,
            "observed": (pooled.labels == label) * weights,
            "weight": weights,
        }
    )
    sums = sums.groupby(bins).sum().reset_index(drop=True)
    sums[["predicted", "observed"]] = sums[["predicted", "observed"]].div(sums["weight"], axis=0)
    return sums


def cost_by_threshold(pooled: PooledPredictions, label: int) -> pd.DataFrame:
    """Rows below the threshold get the other label with the lowest expected cost."""
    scores, weights = _scores(pooled, label, True), pooled.weights / pooled.weights.sum()
    assert pooled.scores is not None
    expected = pooled.scores @ pooled.costs.matrix
    ranks = pooled.ranks[label]
    if pooled.costs.actions:  # rows at or above it get the action that suits the class best
        label = int(pooled.costs.matrix[label].argmin())
    expected[:, label] = np.inf
    passed = pooled.prices[np.arange(len(scores)), expected.argmin(axis=1)]
    change = np.bincount(ranks, weights * (pooled.prices[:, label] - passed))
    return pd.DataFrame(
        {
            "threshold": np.append(np.inf, np.unique(scores)[::-1]),
            "flagged": np.append(0, np.bincount(ranks, weights).cumsum()),
            "cost": weights @ passed + np.append(0, change.cumsum()),
        }
    )
