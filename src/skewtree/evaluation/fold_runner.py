"""Planning folds, and the one place where a method is fitted and tested on a fold.

`cross_validate`, `tune`, `compare`, the estimate that `fit` prints and the report all use
`FoldRunner`, so the same method, rows and seed give them the same metrics.
"""

import dataclasses
import pickle
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import indexable

from skewtree.costs.matrix import NO_COSTS, Costs, resolve_costs
from skewtree.data.dask_tables import is_lazy
from skewtree.data.dataset import Dataset, RowRoles
from skewtree.data.target import encode_labels
from skewtree.evaluation.adapters import (
    actions_of,
    capacity_of,
    fitted_on,
    innermost,
    predict_with,
    take_rows,
)
from skewtree.evaluation.metrics import Predictions
from skewtree.evaluation.splitters import Scheme, SplittableRows, make_splits, parse_scheme
from skewtree.fitting.estimator import Classifier, Estimator, Fit, Regressor
from skewtree.fitting.prepare import one_column
from skewtree.fitting.targets import Targets, read_targets
from skewtree.growth.fit import FitResult
from skewtree.parameters import PARAMETERS
from skewtree.runtime.arrays import Array, Flags
from skewtree.runtime.blas import one_blas_thread
from skewtree.runtime.errors import SkewtreeError, noting
from skewtree.runtime.extras import dask_backend
from skewtree.runtime.options import seed
from skewtree.runtime.threads import Threads
from skewtree.training.folds import Fold
from skewtree.training.training_set import TrainingSet

_SHAPING = [name for name, parameter in PARAMETERS.items() if parameter.shapes_table]


def costs_for(cost: Any, classes: list[Any], model: Any = None) -> Costs:
    """With the actions and the capacity of a model or an estimator."""
    if classes:
        given, ones = "balanced" if cost is None else cost, np.ones(len(classes))
        costs = resolve_costs(given, classes, ones, actions_of(model))
        return costs.within(capacity_of(model), classes)
    if cost is not None:
        raise SkewtreeError("cost cannot be used with a numeric target.")
    return NO_COSTS


class SplitPlan(NamedTuple):
    """A table without its rows of weight or count 0, and how it is to be split."""

    #: `X` and `y` as they were given, and the roles as arrays.
    data: Dataset
    targets: Targets
    #: Which rows of the user's table were kept, and their index labels in it.
    present: Flags
    labels: pd.Index
    rows: SplittableRows
    scheme: Scheme
    splits: list[Fold]
    seed: int


def in_memory(data: Dataset) -> Dataset:
    """Collect a Dask table, and convert tables that cannot be indexed by row position."""
    if is_lazy(data.X):
        return dask_backend().collected(data)
    X = data.aligned().X
    X = pd.DataFrame(X) if isinstance(X, dict) else indexable(X)[0] if issparse(X) else X
    return data._replace(X=X)


def plan(estimator: Any, data: Dataset, cv: Any, cost: Any, random_state: Any) -> SplitPlan:
    """Make the folds. The estimator gives only the kind of target, and the default `cost`."""
    if isinstance(estimator, type):
        raise SkewtreeError(f"Pass an estimator and not its class: {estimator.__name__}().")
    if not hasattr(estimator, "__sklearn_tags__") or not (
        is_classifier(estimator) or is_regressor(estimator)
    ):
        raise SkewtreeError(
            f"{type(estimator).__name__} is not a scikit-learn classifier or regressor."
        )
    data = in_memory(data)
    X, n_rows, y, inner = data.X, count_rows(data.X), one_column(data.y), innermost(estimator)[0]
    classes = encode_labels(y, n_rows).classes.tolist() if is_classifier(estimator) else []
    cost = inner.cost if cost is None and isinstance(inner, Classifier) else cost
    targets = read_targets(data._replace(y=y), n_rows, classes, costs_for(cost, classes, inner))
    roles, present, labels = RowRoles.of(data, n_rows), targets.weights > 0, row_labels(X)
    if (kept := roles.present()) is not None:
        targets, X, y = targets.take(kept), take_rows(X, kept), take_rows(y, kept)
        labels = labels[kept]
    weights, counts, groups, times = roles.take(kept)
    rows, number = (
        SplittableRows(targets.labels, targets.classes, groups, times, counts),
        seed(random_state),
    )
    scheme = parse_scheme(cv, rows).among(present)
    data = Dataset(X, y, weights, targets.row_costs, groups, times, counts)
    return SplitPlan(
        data, targets, present, labels, rows, scheme, make_splits(scheme, rows, number), number
    )


def row_labels(X: Any) -> pd.Index:
    return X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(count_rows(X))


def count_rows(X: Any) -> int:
    if isinstance(X, dict):
        return len(next(iter(X.values()), ()))
    if not hasattr(X, "shape") and not isinstance(X, list | tuple):
        raise SkewtreeError(f"X must be a table in memory, not {type(X).__name__}.")
    return int(X.shape[0] if hasattr(X, "shape") else len(X))


class FoldResult(NamedTuple):
    predictions: Predictions
    #: A `Fit`, or another library's fitted estimator.
    fitted: Any


def is_ours(estimator: Any) -> bool:
    """Whether it is our estimator, with neither `fit` nor `predict` overridden."""
    kind: Any = type(estimator)
    return (
        isinstance(estimator, Estimator)
        and kind.fit in (Classifier.fit, Regressor.fit)
        and kind.predict is Estimator.predict
    )


def predictions_of(fit: Fit, training: TrainingSet, rows: Array) -> Predictions:
    predicted, scores, paid = fit.predict_rows(training, rows)
    leaves = len(fit.tree.leaves) if isinstance(fit, FitResult) else float("nan")
    return Predictions(rows, predicted, scores, scores is not None, leaves, paid)


class FoldRunner:
    """Runs folds. Our estimators share one encoded table, and others get the user's own rows.

    The `withheld` roles, of "groups" and "times", shape the folds but do not reach our fits.
    """

    def __init__(self, split_plan: SplitPlan, withheld: Sequence[str] = ()) -> None:
        self.split_plan, self.withheld = split_plan, withheld
        self._trainings: dict[bytes, TrainingSet] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker encodes the table for itself, and is sent the folds that it is to run."""
        return FoldRunner, (self.split_plan._replace(splits=[]), self.withheld)

    def training(self, estimator: Estimator, threads: Threads) -> TrainingSet:
        """The encoded table, cached by the parameters that affect encoding."""
        key = pickle.dumps([getattr(estimator, name, None) for name in _SHAPING])
        with self._lock:
            if key not in self._trainings:
                training = estimator._prepare(self.split_plan.data, threads).training
                without: dict[str, Any] = dict.fromkeys(self.withheld)
                self._trainings[key] = dataclasses.replace(training, **without)
            return self._trainings[key]

    def run(
        self, estimator: Any, fold: Fold, threads: Threads, every_size: bool = False
    ) -> FoldResult:
        """Fit on the fold's training rows, and predict its test rows."""
        (rows, counts), data, targets = fold.test, self.split_plan.data, self.split_plan.targets
        if is_ours(estimator):
            training = self.training(estimator, threads)
            # Multithreaded BLAS rounds differently, and is very slow on a busy machine.
            with one_blas_thread():
                settings = estimator._settings(training)
                learn = estimator._learn_every_size if every_size else estimator._learn
                fitted = learn(training.subset(fold.train), settings, threads)
                predictions = predictions_of(fitted, training, rows)
        else:
            fitted = fitted_on(estimator, data, targets, fold.train)
            with noting([]):  # drops notices of levels that are new only to this fold
                predictions = predict_with(fitted, take_rows(data.X, rows), rows, targets)
        return FoldResult(predictions._replace(counts=counts), fitted)
