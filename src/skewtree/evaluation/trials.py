"""One method on one split, as a task that any process can run, and the one place that runs them."""

import pickle
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from time import perf_counter
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed

from skewtree.baselines.scoring import table_values
from skewtree.data.encoding import encode_for_fitting
from skewtree.data.sources import open_source
from skewtree.estimators.base import BaseTree
from skewtree.evaluation.learners import answers_for, fitted_on_rows, innermost
from skewtree.evaluation.outcomes import Truth
from skewtree.evaluation.predictions import Predictions
from skewtree.evaluation.sizes import Size, size_of
from skewtree.evaluation.splitting import Pair
from skewtree.induction.design import Design
from skewtree.runtime.arrays import Floats
from skewtree.runtime.errors import DataNotice, SkewtreeError

_DIED = "Its process died: it crashed, or ran out of memory."


class Trial(NamedTuple):
    method: str
    fold: int
    estimator: Any
    X: Any
    truth: Truth
    weighted: bool
    split: Pair


class Outcome(NamedTuple):
    method: str
    fold: int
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
        self.design_ = Design(schema).fit(table.by_row())
        return self

    def transform(self, X: Any) -> Floats:
        return self.design_.transform(table_values(X, self.design_.schema, False, "the model"))


def run_trial(trial: Trial) -> Outcome:
    """It never raises. Another library's estimator that refuses the table gets it as numbers."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            try:
                outcome = _attempt(trial, trial.estimator)
            except (ValueError, TypeError):
                if isinstance(innermost(trial.estimator)[0], BaseTree):
                    raise
                numbers = Pipeline([("numbers", _AsNumbers()), ("given", trial.estimator)])
                outcome = _attempt(trial, numbers)._replace(encoded=True)
        except Exception as error:  # whatever it is, the other methods go on
            return Outcome(trial.method, trial.fold, None, cause(error))
    notices = (
        _first_line(each.message)
        if each.category is DataNotice
        else f"{trial.method}: {cause(each.message)}"
        for each in caught
    )
    return outcome._replace(notices=tuple(dict.fromkeys(notices)))


def _attempt(trial: Trial, estimator: Any) -> Outcome:
    (train, test), start = trial.split, perf_counter()
    model = fitted_on_rows(estimator, trial.X, trial.truth, trial.weighted, train)
    answers = answers_for(model, trial.X, trial.truth, test)
    seconds = perf_counter() - start
    if answers.scores is not None and np.isnan(answers.scores).any():
        raise SkewtreeError("Some of its scores are NaN.")
    return Outcome(trial.method, trial.fold, answers, size=size_of(model), seconds=seconds)


def _first_line(message: object) -> str:
    return str(message).strip().partition("\n")[0]


def cause(error: Any) -> str:
    kind = "" if isinstance(error, SkewtreeError) else f"{type(error).__name__}: "
    return (kind + _first_line(error)).removesuffix(": ")


def run_trials(trials: Sequence[Trial], processes: int) -> Iterator[Outcome]:
    """Every trial's outcome, as each ends.

    A method can take its process down, or fail to reach one. The trials that were lost with it are
    then run again a method at a time, so that only its own fail.
    """
    waiting = {(trial.method, trial.fold): trial for trial in trials}
    for method in (None, *dict.fromkeys(trial.method for trial in trials)):
        batch = [trial for trial in waiting.values() if method in (None, trial.method)]
        try:
            for outcome in _mapped(batch, processes) if batch else ():
                del waiting[outcome.method, outcome.fold]
                yield outcome
        except (BrokenExecutor, pickle.PicklingError) as error:
            lost = [key for key in waiting if key[0] == method]
            if isinstance(error, pickle.PicklingError):
                yield from (run_trial(waiting.pop(key)) for key in lost)
            else:
                yield from (Outcome(*waiting.pop(key)[:2], None, _DIED) for key in lost)


def _mapped(trials: Sequence[Trial], processes: int) -> Iterator[Outcome]:
    pool = Parallel(processes, return_as="generator_unordered", batch_size=1)
    return pool(delayed(run_trial)(trial) for trial in trials)


def run_trials_on(client: Any, trials: Sequence[Trial]) -> Iterator[Outcome]:
    """The same on a Dask cluster. The trials' one table goes to each worker once."""
    from distributed import KilledWorker

    from skewtree.cluster.farming import farmed

    def failed(item: tuple[str, int, Any], error: Exception) -> Outcome:
        return Outcome(*item[:2], None, _DIED if isinstance(error, KilledWorker) else cause(error))

    by_fold = {trial.fold: trial._replace(estimator=None) for trial in trials}
    # One at a time in a process: warnings are caught for all its threads at once.
    return farmed(client, _on_a_worker, by_fold, [trial[:3] for trial in trials], True, failed)


def _on_a_worker(by_fold: dict[int, Trial], item: tuple[str, int, Any]) -> Outcome:
    method, fold, estimator = item
    return run_trial(by_fold[fold]._replace(method=method, estimator=estimator))
