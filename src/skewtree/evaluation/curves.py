"""Curves for one class against the rest, as tables."""

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve, roc_curve

from skewtree.evaluation.metrics import PooledPredictions
from skewtree.runtime.arrays import Floats
from skewtree.runtime.errors import SkewtreeError


def _scores(cells: PooledPredictions, label: int, as_probabilities: bool = False) -> Floats:
    if cells.scores is None or (as_probabilities and not cells.calibrated):
        raise SkewtreeError("This curve needs probabilities, and the model has no predict_proba.")
    if (cells.labels == label).all() or (cells.labels != label).all():
        raise SkewtreeError("A curve needs rows both of its class and of others.")
    return cells.scores[:, label]


def roc(cells: PooledPredictions, label: int) -> pd.DataFrame:
    scores = _scores(cells, label)
    false, true, thresholds = roc_curve(cells.labels == label, scores, sample_weight=cells.weights)
    return pd.DataFrame(
        {"threshold": thresholds, "false_positive_rate": false, "true_positive_rate": true}
    )


def precision_recall(cells: PooledPredictions, label: int) -> pd.DataFrame:
    precision, recall, thresholds = precision_recall_curve(
        cells.labels == label, _scores(cells, label), sample_weight=cells.weights
    )
    table = pd.DataFrame(
        {"threshold": thresholds, "recall": recall[:-1], "precision": precision[:-1]}
    )
    return table[::-1].reset_index(drop=True)


def calibration(cells: PooledPredictions, label: int, n_bins: int) -> pd.DataFrame:
    """Equal scores always share a bin, so a small tree's leaves are never torn apart."""
    scores, ranks, weights = _scores(cells, label, True), cells.ranks[label], cells.weights
    at_rank = np.bincount(ranks, weights) / weights.sum()
    bins = (n_bins * (1 - at_rank.cumsum() + at_rank / 2)).astype(int)[ranks]
    sums = pd.DataFrame(
        {
            "predicted": scores * weights,
            "observed": (cells.labels == label) * weights,
            "weight": weights,
        }
    )
    sums = sums.groupby(bins).sum().reset_index(drop=True)
    sums[["predicted", "observed"]] = sums[["predicted", "observed"]].div(sums["weight"], axis=0)
    return sums


def cost_by_threshold(cells: PooledPredictions, label: int) -> pd.DataFrame:
    """Rows below the threshold get the other label with the lowest expected cost."""
    scores, weights = _scores(cells, label, True), cells.weights / cells.weights.sum()
    assert cells.scores is not None
    expected = cells.scores @ cells.costs.matrix
    expected[:, label] = np.inf
    passed = cells.prices[np.arange(len(scores)), expected.argmin(axis=1)]
    ranks = cells.ranks[label]
    change = np.bincount(ranks, weights * (cells.prices[:, label] - passed))
    return pd.DataFrame(
        {
            "threshold": np.append(np.inf, np.unique(scores)[::-1]),
            "flagged": np.append(0, np.bincount(ranks, weights).cumsum()),
            "cost": weights @ passed + np.append(0, change.cumsum()),
        }
    )
