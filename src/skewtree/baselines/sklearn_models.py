"""Baselines that wrap scikit-learn's estimators, to take raw tables and decide by cost.

Each is a pipeline of a `DesignMatrix` and an estimator, with a function that reads probabilities
from it. Each imports its estimator only when fitted, so that the other baselines do not pay for it.
"""

import dataclasses
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances_chunked
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from skewtree.data.encoding import ColumnKinds
from skewtree.fitting.baseline import CALIBRATION_FOLDS, Baseline, BaselineRows, ProbabilityFunction
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.blas import one_blas_thread
from skewtree.runtime.errors import SkewtreeError, notify
from skewtree.runtime.options import whole
from skewtree.training.design_matrix import DesignMatrix
from skewtree.training.folds import deal_groups, folds_of

#: A medoid is sought among this many rows of a class at most.
_MOST_MEDOID_ROWS = 4000
#: Beyond this many rows, a network is trained in batches.
_MOST_FULL_BATCH_ROWS = 20_000


@dataclasses.dataclass(frozen=True)
class PipelineOutput:
    """A probability function: a fitted pipeline, and how to `read` its last step's output."""

    pipeline: Pipeline
    read: Callable[[Any, Floats], Floats]

    def __call__(self, values: Floats) -> Floats:
        return self.read(self.pipeline[-1], self.pipeline[0].transform(values))


def fitted(
    estimator: Any, sample: BaselineRows, target: Any = None, weights: Any = None
) -> Pipeline:
    """Fit a `DesignMatrix` and the estimator, by default to the sample's labels and weights."""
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
    """Least-squares class memberships, which sum to 1 but must be clipped to lie in 0 to 1."""
    found = estimator.predict(numbers).clip(1e-9, 1)
    return found / found.sum(axis=1, keepdims=True)


def nearness(estimator: Any, numbers: Floats) -> Floats:
    return -euclidean_distances(numbers, estimator.centroids_, squared=True)


@dataclasses.dataclass(frozen=True)
class Votes:
    """Probabilities as the weighted class shares among a row's neighbours."""

    labels: Integers
    weights: Floats

    def __call__(self, estimator: Any, numbers: Floats) -> Floats:
        near = estimator.kneighbors(numbers, return_distance=False)
        votes = np.zeros((len(near), self.labels.max() + 1))
        np.add.at(votes, (np.arange(len(near))[:, None], self.labels[near]), self.weights[near])
        return votes / votes.sum(axis=1, keepdims=True)


@dataclasses.dataclass(frozen=True)
class Tempered:
    """Temperature scaling: probabilities proportional to `priors * exp(sharpness * scores)`."""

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
    """Fit the sharpness of `Tempered` by maximum likelihood. It never reorders the scores."""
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


class Pipelined(Baseline):
    """A baseline that is fitted as a scikit-learn pipeline."""

    @property
    def pipeline_(self) -> Pipeline:
        """The fitted scikit-learn pipeline. It takes encoded columns, and classes as positions."""
        return self._predictor.pipeline


class Wrapped(Pipelined, method="wrapped"):
    """Any scikit-learn classifier, on raw tables and with decisions that follow the costs.

    Parameters
    ----------
    classifier : a scikit-learn classifier
        One without `predict_proba` gets probabilities by calibrating its scores.
    cost, decision, risk, column_kinds, unseen, n_jobs, random_state
        As in `TreeClassifier`.

    Examples
    --------
    >>> from sklearn.naive_bayes import BernoulliNB
    >>> st.baselines.Wrapped(BernoulliNB()).fit(X, y).predict_proba(X.head(3)).shape
    (3, 2)
    """

    def __init__(
        self,
        classifier: Any,
        *,
        cost: Any = "balanced",
        decision: Any = "min_cost",
        risk: Any = None,
        column_kinds: ColumnKinds | None = None,
        unseen: str = "default",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(cost, decision, risk, column_kinds, unseen, n_jobs, random_state)
        self.classifier = classifier

    def _fit_probabilities(self, sample: BaselineRows) -> ProbabilityFunction:
        from sklearn.calibration import CalibratedClassifierCV

        given = self.classifier
        if not isinstance(given, BaseEstimator) or not is_classifier(given):
            raise SkewtreeError(f"classifier must be a scikit-learn classifier, not {given!r}.")
        copy = clone(given)
        if copy.get_params().get("random_state", 0) is None:
            copy.set_params(random_state=sample.seed)
        has_scores = hasattr(copy, "decision_function") and not hasattr(copy, "predict_proba")
        if has_scores and (folds := _calibration_folds(sample)):
            copy = CalibratedClassifierCV(copy, cv=folds, ensemble=False)
        pipeline = fitted(copy, sample)
        if hasattr(copy, "predict_proba"):
            return PipelineOutput(pipeline, probabilities)
        return tempered(pipeline, margins, sample, np.ones(len(sample.priors)))


def _calibration_folds(sample: BaselineRows) -> Any:
    """For scikit-learn's `cv`, or None if some fold would be fitted without a class."""
    labels = sample.labels
    if sample.units is None:
        return CALIBRATION_FOLDS if np.bincount(labels).min() >= CALIBRATION_FOLDS else None
    folds = folds_of(deal_groups(labels, sample.units, CALIBRATION_FOLDS, sample.seed))
    pairs = [(train.positions, test.positions) for train, test in folds]
    return (
        pairs if all(len(set(labels[train])) == len(sample.priors) for train, _ in pairs) else None
    )


class NearestNeighbours(Pipelined, method="knn"):
    """The weighted shares of the classes among the k nearest training rows.

    Parameters
    ----------
    k : int or "auto", default="auto"
        "auto" is the square root of the rows, up to 100.
    cost, decision, risk, column_kinds, unseen, n_jobs, random_state
        As in `TreeClassifier`.

    Examples
    --------
    >>> st.baselines.NearestNeighbours(k=15).fit(X, y).score(X, y) > 0.6
    True
    """

    def __init__(
        self,
        k: int | str = "auto",
        *,
        cost: Any = "balanced",
        decision: Any = "min_cost",
        risk: Any = None,
        column_kinds: ColumnKinds | None = None,
        unseen: str = "default",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(cost, decision, risk, column_kinds, unseen, n_jobs, random_state)
        self.k = k

    def _fit_probabilities(self, sample: BaselineRows) -> ProbabilityFunction:
        from sklearn.neighbors import NearestNeighbors

        n_rows = len(sample.labels)
        if (k := self._parameters()["k"]) == "auto":
            k = min(round(n_rows**0.5), 100)
        search = NearestNeighbors(n_neighbors=min(k, n_rows), n_jobs=sample.n_jobs)
        pipeline = fitted(search, sample, weights=np.ones(n_rows))
        return PipelineOutput(pipeline, Votes(sample.labels, sample.weights))


class _Prototypes(BaseEstimator):
    """Class centroids or medoids. scikit-learn's `NearestCentroid` has no weights or medoids."""

    def __init__(self, centre: str) -> None:
        self.centre = centre

    def fit(self, X: Floats, y: Integers, sample_weight: Floats | None = None) -> Self:
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        classes = ((X[y == label], weights[y == label]) for label in range(y.max() + 1))
        self.centroids_ = np.array(
            [
                medoid(rows, own) if self.centre == "medoid" else np.average(rows, 0, own)
                for rows, own in classes
            ]
        )
        return self


class NearestCentroid(Pipelined, method="centroid"):
    """One point stands for each class. Under balanced costs, the nearest decides.

    Parameters
    ----------
    centre : "mean" or "medoid", default="mean"
        A medoid is the class's row with the least distance to its others.
    cost, decision, risk, column_kinds, unseen, n_jobs, random_state
        As in `TreeClassifier`.

    Examples
    --------
    >>> st.baselines.NearestCentroid().fit(X, y).score(X, y) > 0.6
    True
    """

    def __init__(
        self,
        centre: str = "mean",
        *,
        cost: Any = "balanced",
        decision: Any = "min_cost",
        risk: Any = None,
        column_kinds: ColumnKinds | None = None,
        unseen: str = "default",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(cost, decision, risk, column_kinds, unseen, n_jobs, random_state)
        self.centre = centre

    def _fit_probabilities(self, sample: BaselineRows) -> ProbabilityFunction:
        pipeline = fitted(_Prototypes(self._parameters()["centre"]), sample)
        return tempered(pipeline, nearness, sample, sample.priors)


class Regression(Pipelined, method="logistic"):
    """Classification by regression on the columns.

    Parameters
    ----------
    form : "logistic", "boundary" or "membership", default="logistic"
        "boundary" divides the classes by least squares, each counting the same. "membership" fits
        a linear function to each class's 0 or 1, and reads it as a probability.
    penalty : float, default=1
        The L2 penalty on the standardised columns' coefficients.
    cost, decision, risk, column_kinds, unseen, n_jobs, random_state
        As in `TreeClassifier`.

    Examples
    --------
    >>> st.baselines.Regression("logistic").fit(X, y).predict(X.head(2)).tolist()
    ['good', 'bad']
    """

    def __init__(
        self,
        form: str = "logistic",
        *,
        penalty: float = 1.0,
        cost: Any = "balanced",
        decision: Any = "min_cost",
        risk: Any = None,
        column_kinds: ColumnKinds | None = None,
        unseen: str = "default",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(cost, decision, risk, column_kinds, unseen, n_jobs, random_state)
        self.form = form
        self.penalty = penalty

    def _fit_probabilities(self, sample: BaselineRows) -> ProbabilityFunction:
        from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier

        given = self._parameters()
        form, penalty, priors = given["form"], max(given["penalty"], 1e-8), sample.priors
        if form == "membership":
            target = np.eye(len(priors))[sample.labels]
            return PipelineOutput(fitted(Ridge(penalty), sample, target), memberships)
        if form == "boundary":
            even = sample.weights / (len(priors) * priors[sample.labels])
            pipeline = fitted(RidgeClassifier(penalty), sample, weights=even)
            return tempered(pipeline, margins, sample, priors)
        # scikit-learn 1.10 replaced C by alpha, and the extra `resampling` still needs 1.9.
        logistic = LogisticRegression(max_iter=500)
        strength = {"alpha": penalty} if hasattr(logistic, "alpha") else {"C": 1 / penalty}
        with one_blas_thread():
            pipeline = fitted(logistic.set_params(**strength), sample)
        return PipelineOutput(pipeline, probabilities)


class NeuralNetwork(Pipelined, method="network"):
    """A network with one hidden layer of logistic units.

    Parameters
    ----------
    hidden_units : int, default=16
    decay : float, default=1
        The L2 penalty.
    max_iter : int, default=200
    cost, decision, risk, column_kinds, unseen, n_jobs, random_state
        As in `TreeClassifier`.

    Examples
    --------
    >>> st.baselines.NeuralNetwork(4, max_iter=30).fit(X, y).score(X, y) > 0.6
    True
    """

    def __init__(
        self,
        hidden_units: int = 16,
        *,
        decay: float = 1.0,
        max_iter: int = 200,
        cost: Any = "balanced",
        decision: Any = "min_cost",
        risk: Any = None,
        column_kinds: ColumnKinds | None = None,
        unseen: str = "default",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(cost, decision, risk, column_kinds, unseen, n_jobs, random_state)
        self.hidden_units = hidden_units
        self.decay = decay
        self.max_iter = max_iter

    @property
    def n_iter_(self) -> int:
        """The number of iterations that the solver ran."""
        return int(self.pipeline_[-1].n_iter_)

    def _fit_probabilities(self, sample: BaselineRows) -> ProbabilityFunction:
        from sklearn.neural_network import MLPClassifier

        given, n_rows = self._parameters(), len(sample.labels)
        network = MLPClassifier(
            (whole(given, "hidden_units", 1),),
            "logistic",
            solver="lbfgs",
            alpha=given["decay"],
            max_iter=given["max_iter"],
            random_state=sample.seed,
        )
        if n_rows > _MOST_FULL_BATCH_ROWS:  # each batch is charged the whole penalty
            alpha = network.alpha * 512 / n_rows
            network.set_params(solver="adam", batch_size=512, alpha=alpha, learning_rate_init=0.01)
        with one_blas_thread():
            return PipelineOutput(fitted(network, sample), probabilities)


class RandomForest(Pipelined, method="forest"):
    """A random forest, as an upper bound on what a small tree can be expected to reach.

    Parameters
    ----------
    n_trees : int, default=200
    min_samples_leaf : int, default=3
    cost, decision, risk, column_kinds, unseen, n_jobs, random_state
        As in `TreeClassifier`.

    Examples
    --------
    >>> st.baselines.RandomForest(n_trees=10).fit(X, y).score(X, y) > 0.7
    True
    """

    def __init__(
        self,
        n_trees: int = 200,
        *,
        min_samples_leaf: int = 3,
        cost: Any = "balanced",
        decision: Any = "min_cost",
        risk: Any = None,
        column_kinds: ColumnKinds | None = None,
        unseen: str = "default",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(cost, decision, risk, column_kinds, unseen, n_jobs, random_state)
        self.n_trees = n_trees
        self.min_samples_leaf = min_samples_leaf

    def _fit_probabilities(self, sample: BaselineRows) -> ProbabilityFunction:
        from sklearn.ensemble import RandomForestClassifier

        given = self._parameters()
        forest = RandomForestClassifier(
            given["n_trees"],
            criterion="entropy",
            min_samples_leaf=given["min_samples_leaf"],
            n_jobs=sample.n_jobs,
            random_state=sample.seed,
        )
        pipeline = fitted(forest, sample)
        forest.set_params(n_jobs=1)  # threads would add the votes up in the order that they finish
        return PipelineOutput(pipeline, probabilities)


class GradientBoosting(Pipelined, method="boosting"):
    """Histogram gradient boosting, as an upper bound on what a small tree can reach.

    Parameters
    ----------
    n_trees : int, default=150
        For each class, if there are more than two.
    learning_rate : float, default=0.05
    cost, decision, risk, column_kinds, unseen, n_jobs, random_state
        As in `TreeClassifier`.

    Examples
    --------
    >>> st.baselines.GradientBoosting(n_trees=10).fit(X, y).score(X, y) > 0.6
    True
    """

    def __init__(
        self,
        n_trees: int = 150,
        *,
        learning_rate: float = 0.05,
        cost: Any = "balanced",
        decision: Any = "min_cost",
        risk: Any = None,
        column_kinds: ColumnKinds | None = None,
        unseen: str = "default",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(cost, decision, risk, column_kinds, unseen, n_jobs, random_state)
        self.n_trees = n_trees
        self.learning_rate = learning_rate

    def _fit_probabilities(self, sample: BaselineRows) -> ProbabilityFunction:
        from sklearn.ensemble import HistGradientBoostingClassifier

        given, n_rows = self._parameters(), len(sample.labels)
        boosting = HistGradientBoostingClassifier(
            max_iter=given["n_trees"],
            learning_rate=given["learning_rate"],
            # Costs act on the probabilities, which large trees on few rows would make too sure.
            max_leaf_nodes=int(np.clip(n_rows**0.5 / 5, 4, 31)),
            min_samples_leaf=int(np.clip(n_rows / 20, 1, 20)),
            l2_regularization=5.0,
            max_features=0.5,
            early_stopping=False,
            random_state=sample.seed,
        )
        return PipelineOutput(fitted(boosting, sample), probabilities)
