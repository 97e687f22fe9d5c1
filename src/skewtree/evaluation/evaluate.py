"""`evaluate`: how a fitted model does on a test table."""

from typing import Any

import numpy as np
import pandas as pd

from skewtree.data.dask_tables import is_lazy
from skewtree.data.dataset import Dataset
from skewtree.evaluation.adapters import (
    classes_of,
    is_fitted,
    named_risk,
    own_model,
    predict_with,
)
from skewtree.evaluation.fold_runner import costs_for, count_rows, row_labels
from skewtree.evaluation.metrics import Predictions, cases_of, times_held_out
from skewtree.evaluation.results import BaseEvaluation, Evaluation, RegressionEvaluation
from skewtree.evaluation.review import Review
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
    against: Any = None,
    by: Any = None,
    reference: Any = None,
) -> BaseEvaluation:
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
    against : one decision per row, the name of such a column of `X`, or a fitted model, optional
        The present policy. The result then has `against` and `swaps`.
    by : one value per row, a name of `X`, a list of those, or a table, optional
        Columns that divide the rows into `segments`, each on its own. The model need not use them.
        Dates go by month, and more than 12 different numbers by fifths.
    reference : a segment, or a mapping from each column of `by` to one, optional
        The segment that the others are compared with; the largest by default.

    Returns
    -------
    Evaluation
        For a regressor, a `RegressionEvaluation`, which has no per-class metrics or curves. Their
        shared base type is `BaseEvaluation`.

    Examples
    --------
    >>> tree = st.TreeClassifier(cost={"bad": {"good": 5}}).fit(X[:700], y[:700])
    >>> result = st.evaluate(tree, X[700:], y[700:])
    >>> round(result["cost"], 2), round(result["constant_cost"], 2)
    (0.6, 0.69)
    """
    if not is_fitted(model):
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
        costs = costs_for(cost, classes, model)
    review = Review(against, by, reference)
    if is_lazy(X):
        review.refuse_dask()
        targets, predictions = dask_backend().tested_on_cluster(model, data, costs)
    else:
        targets = read_targets(
            data.aligned()._replace(y=one_column(y)), count_rows(X), classes, costs
        )
        predictions, index = (
            predict_with(model, X, np.arange(len(targets.labels)), targets),
            row_labels(X),
        )
    if new := targets.classes[len(classes) :]:
        notify(
            f"The model never saw the labels {listing(new)}, so their rows all count as mistakes."
        )
    asked = review.read(data, targets)
    if not targets.weights.all():
        predictions = predictions.take(targets.weights > 0)
    unit = "row" if data.counts is None else "case"
    size = counted(int(cases_of(targets, [predictions])[0].sum()), unit)
    result = scored(targets, [predictions], f"a test on {size}", cell_weights, 0, position, index)
    result._tree = own.tree if isinstance(own, FittedModel) else None
    return asked.add_to(result)


def scored(
    targets: Targets,
    parts: list[Predictions],
    method: str,
    cell_weights: Any = None,
    seed: int = 0,
    risk: int | None = None,
    index: pd.Index | None = None,
) -> BaseEvaluation:
    """Build an `Evaluation` from predictions, or a `RegressionEvaluation` for a numeric target."""
    if targets.values is None:
        return Evaluation(targets, parts, method, cell_weights, seed, risk, index)
    if cell_weights is not None:
        raise SkewtreeError("cell_weights cannot be used with a numeric target.")
    return RegressionEvaluation(targets, parts, method, seed, index)


def standard_errors(result: BaseEvaluation) -> pd.Series:
    """Bootstrap standard errors of the metrics that need no scores, over all held-out rows."""
    targets, parts = result._targets, result._parts
    rows, predicted = (np.concatenate([part[i] for part in parts]) for i in (0, 1))
    paid = [part.test_costs for part in parts if part.test_costs is not None]
    sizes, tests = cases_of(targets, parts)[0], np.concatenate(paid) if paid else None
    pooled = Predictions(rows, predicted, None, False, np.nan, tests, sizes)
    spreads = scored(targets, [pooled], result.method).overall["spread"]
    return spreads * np.sqrt(times_held_out(targets, parts) if targets.groups is None else 1)
