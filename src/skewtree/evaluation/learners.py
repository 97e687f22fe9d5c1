"""Any estimator, fitted on some rows of a table and asked about others."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from skewtree.baselines.scoring import Baseline, Scorer
from skewtree.costs.matrix import resolve_costs
from skewtree.data.unseen import unseen_gathered
from skewtree.estimators.base import BaseClassifier, BaseTree
from skewtree.evaluation.outcomes import Truth
from skewtree.evaluation.predictions import Predictions
from skewtree.growth.learning import Learned
from skewtree.growth.training import Training
from skewtree.model.fitted import Model
from skewtree.runtime.arrays import Integers
from skewtree.runtime.errors import DataNotice, SkewtreeError, notify
from skewtree.runtime.threads import Threads
from skewtree.tree.prediction import decide, reach
from skewtree.tree.routing import Router

#: Takes training rows and test rows.
Learner = Callable[[Integers, Integers], Predictions]


def innermost(estimator: Any) -> tuple[Any, str]:
    """The classifier at the end of pipelines and searches, and the prefix of its parameters."""
    if isinstance(estimator, Pipeline):
        name, step = estimator.steps[-1]
        found, prefix = innermost(step)
        return found, f"{name}__{prefix}"
    if hasattr(estimator, "refit") and hasattr(estimator, "estimator"):
        return innermost(getattr(estimator, "best_estimator_", estimator.estimator))
    return estimator, ""


def own_model(estimator: Any) -> Model | Scorer | None:
    found = innermost(estimator)[0]
    found = getattr(found, "scorer_" if isinstance(found, Baseline) else "model_", found)
    return found if isinstance(found, Model | Scorer) else None


def classes_of(model: Any) -> list[Any]:
    classes = model.classes if isinstance(model, Model) else getattr(model, "classes_", ())
    return list(np.asarray(classes).tolist())


def ask(model: Any, X: Any, rows: Integers, truth: Truth) -> Predictions:
    """A fitted model's answers for `X`, which holds these rows of the truth."""
    inner = innermost(model)[0]
    has_leaves = hasattr(inner, "get_n_leaves") and not isinstance(inner, Baseline)
    leaves = inner.get_n_leaves() if has_leaves else np.nan
    if truth.targets is not None:
        return Predictions(rows, np.asarray(model.predict(X), dtype=float), None, False, leaves)
    predicted, scores = truth.positions(model.predict(X)), None
    calibrated = hasattr(model, "predict_proba")
    if calibrated or hasattr(model, "decision_function"):
        with unseen_gathered():  # new levels have been counted once already
            given = np.asarray(model.predict_proba(X) if calibrated else model.decision_function(X))
        given = np.column_stack([-given, given]) if given.ndim == 1 else given
        if given.shape[1] != len(classes_of(model)):
            raise SkewtreeError("The model's decision_function must give one score for each class.")
        scores = np.full((len(rows), len(truth.classes)), 0.0 if calibrated else given.min() - 1)
        scores[:, truth.positions(classes_of(model))] = given
    own, paid = own_model(model), None
    if isinstance(own, Model) and own.tariff is not None:
        with unseen_gathered():
            paid = own.test_costs(_as_the_tree_sees(model, X))
    return Predictions(rows, predicted, scores, calibrated, leaves, paid)


def _as_the_tree_sees(model: Any, X: Any) -> Any:
    if isinstance(model, Pipeline):
        return _as_the_tree_sees(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    return _as_the_tree_sees(model.best_estimator_, X) if hasattr(model, "best_estimator_") else X


def fitted_on(estimator: Any, X: Any, y: Any, truth: Truth, weighted: bool) -> Any:
    """A fitted copy of the estimator, given the weights and row costs if it takes them."""
    inner, prefix = innermost(estimator)
    accepted = inspect.signature(inner.fit).parameters
    extras = {"sample_weight": truth.weights if weighted else None, "row_costs": truth.row_costs}
    given = {
        prefix + name: each
        for name, each in extras.items()
        if each is not None and name in accepted
    }
    return clone(estimator).fit(X, y, **given)


def any_learner(estimator: Any, X: Any, truth: Truth, weighted: bool) -> Learner:
    """Refit a copy of the estimator for each split."""
    inner = innermost(estimator)[0]
    if weighted and not has_fit_parameter(inner, "sample_weight"):
        notify(f"{type(inner).__name__} takes no weights, so they count only in the figures.")

    def learner(train: Integers, test: Integers) -> Predictions:
        return answers_for(fitted_on_rows(estimator, X, truth, weighted, train), X, truth, test)

    return learner


def fitted_on_rows(estimator: Any, X: Any, truth: Truth, weighted: bool, rows: Integers) -> Any:
    copy, part = clone(estimator), truth.take(rows)
    tree = innermost(copy)[0]
    if isinstance(tree, BaseClassifier) and not isinstance(tree.cost, str):
        # A split may lack a class that the costs name.
        matrix = resolve_costs(tree.cost, truth.classes, truth.weights).matrix
        present = np.ix_(*[np.unique(truth.labels[rows])] * 2)
        tree.cost = pd.DataFrame(matrix[present], part.classes, part.classes)
    y = np.array(part.classes)[part.labels] if part.targets is None else part.targets
    return fitted_on(copy, _safe_indexing(X, rows), y, part, weighted)


def answers_for(model: Any, X: Any, truth: Truth, rows: Integers) -> Predictions:
    with warnings.catch_warnings(action="ignore", category=DataNotice):  # levels new to a fold
        return ask(model, _safe_indexing(X, rows), rows, truth)


def tree_predictions(learned: Learned, training: Training, rows: Integers) -> Predictions:
    """A tree's answers for rows of the table that it was grown from."""
    tree = learned.tree
    reached, leaves = reach(Router(tree), training.table, rows=rows), len(tree.leaves)
    if training.targets is not None:
        return Predictions(rows, reached.mean_of(tree.values[:, 0]), None, False, leaves)
    paid = None if training.tariff is None else reached.mean_of(training.tariff.path_costs(tree))
    return Predictions(
        rows, reached.labels(tree, learned.rule), reached.mean_of(tree.values), True, leaves, paid
    )


def tree_learner(estimator: BaseTree, training: Training, threads: Threads) -> Learner:
    """Grow each split's tree from one encoded table."""
    if isinstance(estimator, Baseline):
        return _baseline_learner(estimator, training, threads)
    grow = estimator._learner(training)

    def learner(train: Integers, test: Integers) -> Predictions:
        return tree_predictions(grow(training.subset(train), threads), training, test)

    return learner


def _baseline_learner(estimator: Baseline, training: Training, threads: Threads) -> Learner:
    settings = estimator._settings(training)

    def learner(train: Integers, test: Integers) -> Predictions:
        chances, rule = estimator._learned(training.subset(train), settings, threads)
        scores = chances(training.table.by_row(test))
        return Predictions(test, decide(scores, rule), scores, True)

    return learner
