"""One method on one fold, as a task that gives its predictions and size, or its failure."""

import warnings
from time import perf_counter
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline

from skewtree.baselines.naive_bayes import Frequencies
from skewtree.data.encoding import encode_for_fitting
from skewtree.data.sources import open_source
from skewtree.evaluation.adapters import innermost, own_model
from skewtree.evaluation.executors import Died
from skewtree.evaluation.fold_runner import FoldRunner
from skewtree.evaluation.metrics import Predictions
from skewtree.fitting.baseline import table_values
from skewtree.fitting.estimator import Estimator
from skewtree.growth.fit import FitResult
from skewtree.model.fitted_model import FittedModel
from skewtree.runtime.arrays import Floats
from skewtree.runtime.errors import SkewtreeError, noting
from skewtree.runtime.threads import Threads
from skewtree.training.design_matrix import DesignMatrix
from skewtree.training.folds import Fold
from skewtree.tree.regions import RuleList


class Size(NamedTuple):
    amount: float = np.nan
    unit: str = ""


def size_of(fitted: Any) -> Size:
    """The size of a fitted model, in leaves, rules, trees, stored rows or weights."""
    own = fitted if isinstance(fitted, FitResult) else own_model(fitted)
    if isinstance(own, FitResult | FittedModel):
        return Size(
            own.tree.size, "rules" if isinstance(own.tree, RuleList) else own.tree.SIZE_NAME
        )
    if own is not None and isinstance(own.probability_function, Frequencies):
        return Size(own.probability_function.n_parameters, "weights")
    inner = innermost(fitted)[0] if own is None else own.pipeline and own.pipeline[-1]
    if calibrated := getattr(inner, "calibrated_classifiers_", None):
        inner = calibrated[0].estimator
    members = getattr(inner, "estimators_", [inner])
    trees = members.ravel() if isinstance(members, np.ndarray) else members
    if all(hasattr(tree, "tree_") for tree in trees):
        return Size(sum(tree.get_n_leaves() for tree in trees), "leaves")
    if hasattr(inner, "n_trees_per_iteration_"):  # histogram boosting keeps its leaves private
        return Size(inner.n_iter_ * inner.n_trees_per_iteration_, "trees")
    if hasattr(inner, "n_samples_fit_") or hasattr(inner, "support_"):
        return Size(getattr(inner, "n_samples_fit_", None) or len(inner.support_), "rows")
    layers = [*getattr(inner, "coefs_", ()), *getattr(inner, "intercepts_", ())]
    names = ("coef_", "intercept_", "centroids_", "theta_", "var_")
    count = sum(np.size(each) for each in (*layers, *(getattr(inner, name, ()) for name in names)))
    return Size(count, "weights") if count else Size()


class FoldTask(NamedTuple):
    method: str
    estimator: Any
    fold: Fold


class FoldOutcome(NamedTuple):
    #: None if it failed, and then `error` says why.
    predictions: Predictions | None
    error: str = ""
    size: Size = Size()
    seconds: float = np.nan
    notices: tuple[str, ...] = ()
    #: Whether the estimator refused the raw table, and was given a numeric design matrix.
    encoded: bool = False


class _AsNumbers(TransformerMixin, BaseEstimator):
    def fit(self, X: Any, y: Any = None) -> Self:
        schema, table, _ = encode_for_fitting(open_source(X), None, True)
        self.design_ = DesignMatrix(schema).fit(table.by_row())
        return self

    def transform(self, X: Any) -> Floats:
        return self.design_.transform(table_values(X, self.design_.schema, False, "the model"))


def run_fold_task(runner: FoldRunner, task: FoldTask, threads: Threads) -> FoldOutcome:
    """Run one fold. Another library's estimator that refuses the table is retried on numbers."""
    notices: list[str] = []
    with warnings.catch_warnings(record=True, action="always") as caught, noting(notices):
        try:
            try:
                outcome = _attempt(runner, task.estimator, task.fold, threads)
            except ValueError, TypeError:
                if isinstance(innermost(task.estimator)[0], Estimator):
                    raise
                numbers = Pipeline([("numbers", _AsNumbers()), ("given", task.estimator)])
                outcome = _attempt(runner, numbers, task.fold, threads)._replace(encoded=True)
        except Exception as error:  # whatever it is, the other methods go on
            return failed(task, error)
    notices += (f"{task.method}: {cause(each.message)}" for each in caught)
    return outcome._replace(notices=tuple(dict.fromkeys(notices)))


def _attempt(runner: FoldRunner, estimator: Any, fold: Fold, threads: Threads) -> FoldOutcome:
    start = perf_counter()
    predictions, fitted = runner.run(estimator, fold, threads)
    seconds = perf_counter() - start
    if predictions.scores is not None and np.isnan(predictions.scores).any():
        raise SkewtreeError("Some of its scores are NaN.")
    return FoldOutcome(predictions, size=size_of(fitted), seconds=seconds)


def failed(_: FoldTask, error: Exception) -> FoldOutcome:
    died = "Its process died: it crashed, or ran out of memory."
    return FoldOutcome(None, died if isinstance(error, Died) else cause(error))


def _first_line(message: object) -> str:
    return str(message).strip().partition("\n")[0]


def cause(error: Any) -> str:
    kind = "" if isinstance(error, SkewtreeError) else f"{type(error).__name__}: "
    return (kind + _first_line(error)).removesuffix(": ")
