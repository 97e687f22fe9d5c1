"""A table made ready to be split, for cross-validation, tuning and comparison alike."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import _safe_indexing, indexable

from skewtree.costs.matrix import NO_COSTS, Costs, resolve_costs
from skewtree.data.lazy import is_lazy
from skewtree.data.target import encode_labels
from skewtree.estimators.base import BaseClassifier, BaseTree
from skewtree.estimators.preparation import one_column
from skewtree.evaluation.learners import (
    innermost,
)
from skewtree.evaluation.outcomes import Truth, read_truth
from skewtree.evaluation.splitting import (
    Pair,
    Rows,
    Scheme,
    describe_rows,
    make_splits,
    parse_scheme,
)
from skewtree.growth.training import Training
from skewtree.runtime.arrays import Flags
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.extras import optional
from skewtree.runtime.parameters import seed
from skewtree.runtime.threads import Threads


def costs_for(cost: Any, classes: list[Any]) -> Costs:
    if classes:
        return resolve_costs("balanced" if cost is None else cost, classes, np.ones(len(classes)))
    if cost is not None:
        raise SkewtreeError("cost cannot be used with a numeric target.")
    return NO_COSTS


class Study(NamedTuple):
    """A table without its rows of weight 0, and how it is to be split."""

    X: Any
    y: Any
    truth: Truth
    weighted: bool
    #: Which rows of the user's table these are.
    present: Flags
    rows: Rows
    scheme: Scheme
    splits: list[Pair]
    seed: int

    def training(self, estimator: BaseTree, threads: Threads) -> Training:
        weights = self.truth.weights if self.weighted else None
        return estimator._prepare(self.X, self.y, weights, self.truth.row_costs, threads).training


def plan(
    estimator: Any, X: Any, y: Any, cv: Any, groups: Any, times: Any,
    sample_weight: Any, row_costs: Any, cost: Any, random_state: Any,
) -> Study:  # fmt: skip
    if isinstance(estimator, type):
        raise SkewtreeError(f"Pass an estimator and not its class: {estimator.__name__}().")
    if not hasattr(estimator, "__sklearn_tags__") or not (
        is_classifier(estimator) or is_regressor(estimator)
    ):
        raise SkewtreeError(
            f"{type(estimator).__name__} is not a scikit-learn classifier or regressor."
        )
    if is_lazy(X):
        optional("distributed", "dask")
        from skewtree.cluster.farming import collected

        whole = collected(X, y, sample_weight, row_costs, groups=groups, times=times)
        X, y, sample_weight, row_costs = whole.X, whole.y, whole.sample_weight, whole.row_costs
        groups, times = whole.others.get("groups"), whole.others.get("times")
    # Folds take rows by position, which a mapping and some sparse formats cannot do.
    X = pd.DataFrame(X) if isinstance(X, dict) else indexable(X)[0] if issparse(X) else X
    n_rows, y, inner = count_rows(X), one_column(y), innermost(estimator)[0]
    classes = encode_labels(y, n_rows).classes.tolist() if is_classifier(estimator) else []
    cost = inner.cost if cost is None and isinstance(inner, BaseClassifier) else cost
    truth = read_truth(y, n_rows, classes, costs_for(cost, classes), sample_weight, row_costs)
    rows = describe_rows(truth.labels, classes, groups, times)
    present, number = truth.weights > 0, seed(random_state)
    scheme = parse_scheme(cv, rows).among(present)
    if not present.all():
        kept = np.flatnonzero(present)
        truth, X, y = truth.take(kept), _safe_indexing(X, kept), _safe_indexing(y, kept)
        rows = rows.take(kept)._replace(labels=truth.labels, classes=truth.classes)
    return Study(
        X,
        y,
        truth,
        sample_weight is not None,
        present,
        rows,
        scheme,
        make_splits(scheme, rows, number),
        number,
    )


def count_rows(X: Any) -> int:
    if isinstance(X, dict):
        return len(next(iter(X.values()), ()))
    if not hasattr(X, "shape") and not isinstance(X, list | tuple):
        raise SkewtreeError(f"X must be a table in memory, not {type(X).__name__}.")
    return int(X.shape[0] if hasattr(X, "shape") else len(X))
