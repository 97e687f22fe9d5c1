"""Fitting any estimator and getting its predictions, through scikit-learn's interface alone."""

import inspect
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from skewtree.costs import parse_decision
from skewtree.costs.actions import parse_actions, parse_capacity
from skewtree.costs.matrix import class_position, resolve_costs
from skewtree.data.changes import changes_gathered
from skewtree.data.dataset import Dataset
from skewtree.evaluation.metrics import Predictions
from skewtree.fitting.baseline import BaselineModel
from skewtree.fitting.estimator import Classifier, Estimator
from skewtree.fitting.targets import Targets
from skewtree.model.fitted_model import FittedModel
from skewtree.runtime.arrays import Integers
from skewtree.runtime.errors import SkewtreeError, notify
from skewtree.training.folds import Selection
from skewtree.training.training_set import fewer_copies


def take_rows(given: Any, rows: Integers) -> Any:
    """By position, from a frame or series of any library, an array, a sparse matrix or a list."""
    if isinstance(given, pd.DataFrame | pd.Series | pd.Index | pa.Array):
        return given.take(rows)
    if isinstance(given, list | tuple | range):
        return [given[row] for row in rows]
    wrapped = nw.from_native(given, pass_through=True, allow_series=True)
    return nw.to_native(wrapped[rows], pass_through=True)


def innermost(estimator: Any) -> tuple[Any, str]:
    """The classifier at the end of pipelines and searches, and the prefix of its parameters."""
    if isinstance(estimator, Pipeline):
        name, step = estimator.steps[-1]
        found, prefix = innermost(step)
        return found, f"{name}__{prefix}"
    if hasattr(estimator, "refit") and hasattr(estimator, "estimator"):
        return innermost(getattr(estimator, "best_estimator_", estimator.estimator))
    return estimator, ""


def own_model(estimator: Any) -> FittedModel | BaselineModel | None:
    """The skewtree model inside an estimator, pipeline or search, or None if it has none."""
    found = innermost(estimator)[0]
    found = found._predictor if isinstance(found, Estimator) else found
    return found if isinstance(found, FittedModel | BaselineModel) else None


def named_risk(estimator: Any, classes: list[Any], risk: Any = None) -> int | None:
    """The position of `risk`, or of the class that an estimator or a model names or flags."""
    inner, flagged = innermost(estimator)[0], -1
    if isinstance(inner, FittedModel):
        risk, flagged = (
            inner.recipe.parameters.get("risk") if risk is None else risk,
            inner.rule.flagged,
        )
    elif isinstance(inner, Classifier):
        risk = inner.risk if risk is None else risk
        flagged = parse_decision(inner.decision).flagged(classes)
    if risk is not None:
        return class_position(risk, classes, "risk")
    return None if flagged < 0 else flagged


def is_fitted(model: Any) -> bool:
    is_estimator = hasattr(model, "predict") and not isinstance(model, pd.Series | pd.DataFrame)
    has_learnt = is_estimator and (hasattr(model, "classes_") or hasattr(model, "n_features_in_"))
    return isinstance(model, FittedModel) or has_learnt


def actions_of(model: Any) -> tuple[str, ...]:
    """Of a model or an estimator. There are none if it predicts classes."""
    inner = innermost(model)[0]
    if isinstance(inner, FittedModel):
        return inner.costs.actions
    return parse_actions(getattr(inner, "actions", None)) if isinstance(inner, Classifier) else ()


def capacity_of(model: Any) -> dict[Any, float]:
    inner = innermost(model)[0]
    if isinstance(inner, FittedModel):
        return dict(inner.recipe.parameters.get("capacity") or {})
    return dict(
        parse_capacity(getattr(inner, "capacity", None) if isinstance(inner, Classifier) else None)
    )


def classes_of(model: Any) -> list[Any]:
    classes = model.classes if isinstance(model, FittedModel) else getattr(model, "classes_", ())
    return list(np.asarray(classes).tolist())


def predict_with(model: Any, X: Any, rows: Integers, targets: Targets) -> Predictions:
    """A fitted model's labels, scores and test costs for `X`, which holds `rows` of `targets`."""
    inner = innermost(model)[0]
    leaves = inner.get_n_leaves() if hasattr(inner, "get_n_leaves") else np.nan
    if targets.values is not None:
        return Predictions(rows, np.asarray(model.predict(X), dtype=float), None, False, leaves)
    predicted, scores = targets.positions(model.predict(X)), None
    calibrated = hasattr(model, "predict_proba")
    if calibrated or hasattr(model, "decision_function"):
        with changes_gathered():  # new levels have been counted once already
            given = np.asarray(model.predict_proba(X) if calibrated else model.decision_function(X))
        given = np.column_stack([-given, given]) if given.ndim == 1 else given
        if given.shape[1] != len(classes_of(model)):
            raise SkewtreeError("The model's decision_function must give one score for each class.")
        scores = np.full((len(rows), len(targets.classes)), 0.0 if calibrated else given.min() - 1)
        scores[:, targets.positions(classes_of(model), targets.classes)] = given
    own, paid = own_model(model), None
    if isinstance(own, FittedModel) and own.feature_costs is not None:
        with changes_gathered():
            paid = own.test_costs(_as_the_tree_sees(model, X))
    return Predictions(rows, predicted, scores, calibrated, leaves, paid)


def _as_the_tree_sees(model: Any, X: Any) -> Any:
    if isinstance(model, Pipeline):
        return _as_the_tree_sees(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    return _as_the_tree_sees(model.best_estimator_, X) if hasattr(model, "best_estimator_") else X


def fitted_on(estimator: Any, data: Dataset, targets: Targets, part: Selection) -> Any:
    """A clone of the estimator, fitted on some rows with whichever roles its `fit` accepts.

    One that takes no counts gets a row for each case.
    """
    copy, rows = clone(estimator), part.positions
    inner, prefix = innermost(copy)
    accepted = inspect.signature(inner.fit).parameters
    roles = {name: each[rows] for name, each in data.roles.items()}
    if part.counts is not None:
        roles["counts"] = part.counts
    if "counts" in roles and "counts" not in accepted:
        copies, weights = fewer_copies(roles.pop("counts"), roles.get("sample_weight"))
        roles |= {} if weights is None else {"sample_weight": weights}
        rows, roles = rows.repeat(copies), {n: each.repeat(copies, 0) for n, each in roles.items()}
    if "sample_weight" in roles and "sample_weight" not in accepted:
        notify(f"{type(inner).__name__} takes no weights, so they count only in the figures.")
    own = targets.take(rows)
    if own.row_costs is not None:
        roles["row_costs"] = own.row_costs
    if isinstance(inner, Classifier):
        _adapt_to_fold(inner, targets, np.unique(targets.labels[rows]))
    y = np.array(own.classes)[own.labels] if own.values is None else own.values
    given = {prefix + name: each for name, each in roles.items() if name in accepted}
    return copy.fit(take_rows(data.X, rows), y, **given)


def _adapt_to_fold(ours: Classifier, targets: Targets, present: Integers) -> None:
    """Adapt parameters to a fold, which has fewer rows for an alert budget and may lack a class."""
    n_cases = len(targets.labels) if targets.sizes is None else int(targets.sizes.sum())
    ours.decision = parse_decision(ours.decision).for_table(targets.classes, n_cases)
    if ours.risk is not None and class_position(ours.risk, targets.classes, "risk") not in present:
        ours.risk = None
    if not isinstance(ours.cost, str):
        actions, classes = actions_of(ours), [targets.classes[i] for i in present]
        matrix = resolve_costs(ours.cost, targets.classes, targets.weights, actions).matrix[present]
        ours.cost = pd.DataFrame(
            matrix if actions else matrix[:, present], classes, actions or classes
        )
