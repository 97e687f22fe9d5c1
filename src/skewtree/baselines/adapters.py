"""Fitted scikit-learn estimators as functions from encoded rows to probabilities."""

import dataclasses
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances_chunked
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from skewtree.baselines.scoring import BaselineRows
from skewtree.induction.design import DesignMatrix
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.errors import notify

#: A medoid is sought among this many rows of a class at most.
_MOST_MEDOID_ROWS = 4000


@dataclasses.dataclass(frozen=True)
class PipelineOutput:
    """A pipeline, and how probabilities are read from its last step for rows of numbers."""

    pipeline: Pipeline
    read: Callable[[Any, Floats], Floats]

    def __call__(self, values: Floats) -> Floats:
        return self.read(self.pipeline[-1], self.pipeline[0].transform(values))


def fitted(
    estimator: Any, sample: BaselineRows, target: Any = None, weights: Any = None
) -> Pipeline:
    """The estimator behind a `DesignMatrix`, fitted to the labels and weights unless others are given."""
    pipeline = Pipeline([("columns", DesignMatrix(sample.schema)), ("estimator", estimator)])
    weights, given = sample.weights if weights is None else weights, {}
    if np.ptp(weights) and has_fit_parameter(estimator, "sample_weight"):
        given["estimator__sample_weight"] = weights
    elif np.ptp(weights):
        notify(f"{type(estimator).__name__} takes no weights, so it is fitted without them.")
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return pipeline.fit(sample.values, sample.labels if target is None else target, **given)


def probabilities(estimator: Any, numbers: Floats) -> Floats:
    return np.asarray(estimator.predict_proba(numbers), dtype=np.float64)


def margins(estimator: Any, numbers: Floats) -> Floats:
    """A score for each class, from a classifier that has no probabilities."""
    if not hasattr(estimator, "decision_function"):
        return 1.0 * (estimator.predict(numbers)[:, None] == estimator.classes_)
    scores = estimator.decision_function(numbers)
    return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores


def memberships(estimator: Any, numbers: Floats) -> Floats:
    """Least squares makes them add up to 1, but not lie between 0 and 1."""
    found = estimator.predict(numbers).clip(1e-9, 1)
    return found / found.sum(axis=1, keepdims=True)


def nearness(estimator: Any, numbers: Floats) -> Floats:
    return -euclidean_distances(numbers, estimator.centroids_, squared=True)


@dataclasses.dataclass(frozen=True)
class Votes:
    """The neighbours' weighted shares."""

    labels: Integers
    weights: Floats

    def __call__(self, estimator: Any, numbers: Floats) -> Floats:
        near = estimator.kneighbors(numbers, return_distance=False)
        votes = np.zeros((len(near), self.labels.max() + 1))
        np.add.at(votes, (np.arange(len(near))[:, None], self.labels[near]), self.weights[near])
        return votes / votes.sum(axis=1, keepdims=True)


@dataclasses.dataclass(frozen=True)
class Tempered:
    """Scores as probabilities: `priors * exp(sharpness * scores)`, as shares of their sum."""

    scores: Callable[[Any, Floats], Floats]
    sharpness: float
    priors: Floats

    def __call__(self, estimator: Any, numbers: Floats) -> Floats:
        return softmax(self.sharpness * self.scores(estimator, numbers) + np.log(self.priors), 1)


def tempered(
    pipeline: Pipeline,
    scores: Callable[[Any, Floats], Floats],
    sample: BaselineRows,
    priors: Floats,
) -> PipelineOutput:
    """With the sharpness that makes the training labels likeliest. It never reorders classes."""
    own = PipelineOutput(pipeline, scores)(sample.values)
    scale, rows = np.median(np.ptp(own, axis=1)) or 1, np.arange(len(own))

    def loss(power: float) -> float:
        logs = log_softmax(np.exp(power) / scale * own + np.log(priors), axis=1)
        return float(-sample.weights @ logs[rows, sample.labels])

    power = minimize_scalar(loss, bounds=(-6, 3), method="bounded").x
    return PipelineOutput(pipeline, Tempered(scores, np.exp(power) / scale, priors))


def medoid(numbers: Floats, weights: Floats) -> Floats:
    """The row with the least weighted distance to the others."""
    some = slice(None, None, (len(numbers) - 1) // _MOST_MEDOID_ROWS + 1)
    numbers, weights = numbers[some], weights[some]
    sums = pairwise_distances_chunked(numbers, reduce_func=lambda part, _: part @ weights)
    return numbers[np.concatenate(list(sums)).argmin()]
