"""`evaluate`: how a fitted model does on a test table."""

from typing import Any

import numpy as np
import pandas as pd

from skewtree.data.dask_tables import is_lazy
from skewtree.data.dataset import Dataset
from skewtree.evaluation.adapters import ask, classes_of, named_risk, own_model
from skewtree.evaluation.fold_runner import costs_for, count_rows, row_labels
from skewtree.evaluation.metrics import Predictions, cases_of
from skewtree.evaluation.results import BaseEvaluation, Evaluation, RegressionEvaluation
from skewtree.fitting.prepare import one_column
from skewtree.fitting.targets import Targets, read_targets
from skewtree.model.fitted_model import FittedModel, risk_position
from skewtree.model.recorded_columns import with_recorded_roles
from skewtree.runtime.errors import SkewtreeError, counted, listing, notify
from skewtree.runtime.extras import dask_backend


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    row_costs: Any = None,
    counts: Any = None,
    groups: Any = None,
    cost: Any = None,
    risk: Any = None,
    cell_weights: Any = None,
) -> Any:
    """Score a fitted model on a test table, as an `Evaluation`. It is never refitted.

    Parameters
    ----------
    model : a `Model`, or any fitted scikit-learn classifier or regressor
    X, y : the test rows, in memory or as Dask collections
    sample_weight, row_costs, counts : as in `TreeClassifier.fit`
    groups : one value per row, optional
        The standard errors then come from resampling whole groups. For a `Model`, any of these four
        that its fit had is taken from the column of `X` with its name, if it is not given.
    cost : as in `TreeClassifier`, optional
        By default the model's own costs, or "balanced" if it has none.
    risk : label, optional
        The class that matters. By default it is the model's, or the dearest to miss.
    cell_weights : mapping, optional
        `cell_weights[truth][prediction]`, for the cell-weighted accuracy. Unlisted cells weigh 1.
    """
    if not isinstance(model, FittedModel) and not (
        hasattr(model, "classes_") or hasattr(model, "n_features_in_")
    ):
        raise SkewtreeError(
            f"evaluate needs a fitted model, and {type(model).__name__} is not one."
        )
    classes, own = classes_of(model), own_model(model)
    position = named_risk(model, classes, risk)
    data, index = Dataset(X, y, sample_weight, row_costs, groups, counts=counts), None
    if isinstance(model, FittedModel):
        data = with_recorded_roles(model, data)[0]._replace(times=None)
        if cost is not None:  # which recorded row costs would overrule
            data = data._replace(row_costs=row_costs)
    if cost is None and own is not None:
        costs = own.costs
        if costs.kind == "rows" and data.row_costs is None:
            notify("The model was fitted on per-row costs. Without them, class averages are used.")
        if position is None and classes and isinstance(own, FittedModel):
            position = risk_position(own)  # balanced costs would go by the test table's classes
    else:
        costs = costs_for(cost, classes)
    if is_lazy(X):
        truth, answers = dask_backend().tested_on_cluster(model, data, costs)
    else:
        truth = read_targets(
            data.aligned()._replace(y=one_column(y)), count_rows(X), classes, costs
        )
        answers, index = ask(model, X, np.arange(len(truth.labels)), truth), row_labels(X)
    if new := truth.classes[len(classes) :]:
        notify(
            f"The model never saw the labels {listing(new)}, so their rows all count as mistakes."
        )
    if not truth.weights.all():
        answers = answers.take(truth.weights > 0)
    unit = "row" if data.counts is None else "case"
    size = counted(int(cases_of(truth, [answers])[0].sum()), unit)
    return scored(truth, [answers], f"a test on {size}", cell_weights, 0, position, index)


def scored(
    truth: Targets,
    parts: list[Predictions],
    method: str,
    cell_weights: Any = None,
    seed: int = 0,
    risk: int | None = None,
    index: pd.Index | None = None,
) -> Any:
    """An `Evaluation`, or that of a regressor."""
    if truth.targets is None:
        return Evaluation(truth, parts, method, cell_weights, seed, risk, index)
    if cell_weights is not None:
        raise SkewtreeError("cell_weights cannot be used with a numeric target.")
    return RegressionEvaluation(truth, parts, method, seed, index)


def standard_errors(result: BaseEvaluation) -> pd.Series:
    """Of the figures that need no scores, from a bootstrap of all the held-out rows together."""
    truth, parts = result._truth, result._parts
    rows, predicted = (np.concatenate([part[i] for part in parts]) for i in (0, 1))
    paid = [part.test_costs for part in parts if part.test_costs is not None]
    sizes, tests = cases_of(truth, parts)[0], np.concatenate(paid) if paid else None
    pooled = Predictions(rows, predicted, None, False, np.nan, tests, sizes)
    # Repeated folds test a case several times, which tells no more about other cases.
    repeats = max(sizes.sum() / truth.cases(np.unique(rows))[0].sum(), 1)
    spreads = scored(truth, [pooled], result.method).overall["spread"]
    return spreads * np.sqrt(repeats if truth.groups is None else 1)
