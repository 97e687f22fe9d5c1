"""One method of a comparison on one fold, as a task that reports a failure and does not raise."""

import warnings
from time import perf_counter
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline

from skewtree.baselines.scoring import table_values
from skewtree.data.encoding import encode_for_fitting
from skewtree.data.sources import open_source
from skewtree.estimators.base import Estimator
from skewtree.evaluation.executors import Died
from skewtree.evaluation.learners import innermost
from skewtree.evaluation.predictions import Predictions
from skewtree.evaluation.runner import FoldRunner
from skewtree.evaluation.sizes import Size, size_of
from skewtree.growth.folds import Fold
from skewtree.induction.design import DesignMatrix
from skewtree.runtime.arrays import Floats
from skewtree.runtime.errors import SkewtreeError, noting
from skewtree.runtime.threads import Threads


class FoldTask(NamedTuple):
    method: str
    estimator: Any
    fold: Fold


class FoldOutcome(NamedTuple):
    #: None if it failed, and then `error` says why.
    answers: Predictions | None
    error: str = ""
    size: Size = Size()
    seconds: float = np.nan
    notices: tuple[str, ...] = ()
    #: Whether the columns had to be made numbers for it.
    encoded: bool = False


class _AsNumbers(TransformerMixin, BaseEstimator):
    def fit(self, X: Any, y: Any = None) -> Self:
        schema, table, _ = encode_for_fitting(open_source(X), None, True)
        self.design_ = DesignMatrix(schema).fit(table.by_row())
        return self

    def transform(self, X: Any) -> Floats:
        return self.design_.transform(table_values(X, self.design_.schema, False, "the model"))


def run_fold_task(runner: FoldRunner, trial: FoldTask, threads: Threads) -> FoldOutcome:
    """Another library's estimator that refuses the table gets it as numbers."""
    notices: list[str] = []
    with warnings.catch_warnings(record=True, action="always") as caught, noting(notices):
        try:
            try:
                outcome = _attempt(runner, trial.estimator, trial.fold, threads)
            except (ValueError, TypeError):
                if isinstance(innermost(trial.estimator)[0], Estimator):
                    raise
                numbers = Pipeline([("numbers", _AsNumbers()), ("given", trial.estimator)])
                outcome = _attempt(runner, numbers, trial.fold, threads)._replace(encoded=True)
        except Exception as error:  # whatever it is, the other methods go on
            return failed(trial, error)
    notices += (f"{trial.method}: {cause(each.message)}" for each in caught)
    return outcome._replace(notices=tuple(dict.fromkeys(notices)))


def _attempt(runner: FoldRunner, estimator: Any, fold: Fold, threads: Threads) -> FoldOutcome:
    start = perf_counter()
    answers, fitted = runner.run(estimator, fold, threads)
    seconds = perf_counter() - start
    if answers.scores is not None and np.isnan(answers.scores).any():
        raise SkewtreeError("Some of its scores are NaN.")
    return FoldOutcome(answers, size=size_of(fitted), seconds=seconds)


def failed(_: FoldTask, error: Exception) -> FoldOutcome:
    died = "Its process died: it crashed, or ran out of memory."
    return FoldOutcome(None, died if isinstance(error, Died) else cause(error))


def _first_line(message: object) -> str:
    return str(message).strip().partition("\n")[0]


def cause(error: Any) -> str:
    kind = "" if isinstance(error, SkewtreeError) else f"{type(error).__name__}: "
    return (kind + _first_line(error)).removesuffix(": ")
