"""A table made ready to be split, for cross-validation, tuning and comparison alike."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import indexable

from skewtree.costs.matrix import NO_COSTS, Costs, resolve_costs
from skewtree.data.dataset import Dataset, RowRoles
from skewtree.data.lazy import is_lazy
from skewtree.data.target import encode_labels
from skewtree.estimators.base import Classifier
from skewtree.estimators.preparation import one_column
from skewtree.evaluation.learners import innermost
from skewtree.evaluation.outcomes import Targets, read_targets
from skewtree.evaluation.splitting import (
    Scheme,
    SplittableRows,
    make_splits,
    parse_scheme,
)
from skewtree.evaluation.taking import take_rows
from skewtree.growth.folds import Fold
from skewtree.runtime.arrays import Flags
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.extras import dask_backend
from skewtree.runtime.parameters import seed


def costs_for(cost: Any, classes: list[Any]) -> Costs:
    if classes:
        return resolve_costs("balanced" if cost is None else cost, classes, np.ones(len(classes)))
    if cost is not None:
        raise SkewtreeError("cost cannot be used with a numeric target.")
    return NO_COSTS


class SplitPlan(NamedTuple):
    """A table without its rows of weight or count 0, and how it is to be split."""

    #: `X` and `y` as they were given, and the roles as arrays.
    data: Dataset
    truth: Targets
    #: Which rows of the user's table these are, and their labels there.
    present: Flags
    labels: pd.Index
    rows: SplittableRows
    scheme: Scheme
    splits: list[Fold]
    seed: int


def in_memory(data: Dataset) -> Dataset:
    """A Dask table is collected. Folds take rows by position, which not every table can do."""
    if is_lazy(data.X):
        return dask_backend().collected(data)
    X = data.aligned().X
    X = pd.DataFrame(X) if isinstance(X, dict) else indexable(X)[0] if issparse(X) else X
    return data._replace(X=X)


def plan(estimator: Any, data: Dataset, cv: Any, cost: Any, random_state: Any) -> SplitPlan:
    """The estimator gives only the kind of target, and the costs if `cost` is None."""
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
    truth = read_targets(data._replace(y=y), n_rows, classes, costs_for(cost, classes))
    roles, present, labels = RowRoles.of(data, n_rows), truth.weights > 0, row_labels(X)
    if (kept := roles.present()) is not None:
        truth, X, y = truth.take(kept), take_rows(X, kept), take_rows(y, kept)
        labels = labels[kept]
    weights, counts, groups, times = roles.take(kept)
    rows, number = (
        SplittableRows(truth.labels, truth.classes, groups, times, counts),
        seed(random_state),
    )
    scheme = parse_scheme(cv, rows).among(present)
    data = Dataset(X, y, weights, truth.row_costs, groups, times, counts)
    return SplitPlan(
        data, truth, present, labels, rows, scheme, make_splits(scheme, rows, number), number
    )


def row_labels(X: Any) -> pd.Index:
    return X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(count_rows(X))


def count_rows(X: Any) -> int:
    if isinstance(X, dict):
        return len(next(iter(X.values()), ()))
    if not hasattr(X, "shape") and not isinstance(X, list | tuple):
        raise SkewtreeError(f"X must be a table in memory, not {type(X).__name__}.")
    return int(X.shape[0] if hasattr(X, "shape") else len(X))
