"""The one place where a method is fitted on a fold's training rows and asked about its test rows.

`cross_validate`, `tune`, `compare`, the estimate that `fit` prints and the report all come here, so
the same method, rows and seed give them the same figure.
"""

import dataclasses
import pickle
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from skewtree.estimators.base import Classifier, Estimator, Fit, Regressor
from skewtree.evaluation.learners import ask, fitted_on
from skewtree.evaluation.predictions import Predictions
from skewtree.evaluation.study import SplitPlan
from skewtree.evaluation.taking import take_rows
from skewtree.growth.folds import Fold
from skewtree.growth.learning import FitResult
from skewtree.growth.training import TrainingSet
from skewtree.parameters import PARAMETERS
from skewtree.runtime.arrays import Array
from skewtree.runtime.errors import noting
from skewtree.runtime.threads import Threads, one_blas_thread

_SHAPING = [name for name, parameter in PARAMETERS.items() if parameter.shapes_table]


class FoldResult(NamedTuple):
    predictions: Predictions
    #: A `Fit`, or another library's fitted estimator.
    fitted: Any


def is_ours(estimator: Any) -> bool:
    """Whether it keeps our contract. A subclass that fits or predicts in its own way may not."""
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
    """Our own methods share one encoded table. Others are given the rows as the user has them.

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
        key = pickle.dumps([getattr(estimator, name, None) for name in _SHAPING])
        with self._lock:
            if key not in self._trainings:
                training = estimator._prepare(self.split_plan.data, threads).training
                without: dict[str, Any] = dict.fromkeys(self.withheld)
                self._trainings[key] = dataclasses.replace(training, **without)
            return self._trainings[key]

    def run(self, estimator: Any, fold: Fold, threads: Threads) -> FoldResult:
        (rows, counts), data, truth = fold.test, self.split_plan.data, self.split_plan.truth
        if is_ours(estimator):
            training = self.training(estimator, threads)
            # Several BLAS threads round otherwise than one, and crawl on a busy machine.
            with one_blas_thread():
                settings = estimator._settings(training)
                fitted = estimator._learn(training.subset(fold.train), settings, threads)
                answers = predictions_of(fitted, training, rows)
        else:
            fitted = fitted_on(estimator, data, truth, fold.train)
            with noting([]):  # of levels that are new only to this fold
                answers = ask(fitted, take_rows(data.X, rows), rows, truth)
        return FoldResult(answers._replace(counts=counts), fitted)
