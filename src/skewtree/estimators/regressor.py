"""The regression tree."""

from collections.abc import Mapping
from typing import Any

from skewtree.data.dataset import Dataset
from skewtree.data.encoding import ColumnKinds
from skewtree.data.lazy import is_lazy
from skewtree.estimators.base import Regressor
from skewtree.estimators.modelling import ModelEstimator


class TreeRegressor(Regressor, ModelEstimator, method="regression"):
    """A small tree that predicts a number, by squared error, with exact splits.

    It takes the tables and the parameters of `TreeClassifier`, less those about classes and costs.
    `cp` is a share of the root's squared error, and `min_gain` a fall in variance. `pruning` may be
    "cost_complexity", "reduced_error", "chi_square" or "mdl". `score` is R squared.
    """

    _fits_on_cluster = True

    def __init__(
        self,
        *,
        max_leaves: int | str | None = "auto",
        guard: bool = True,
        max_depth: int | None = None,
        min_samples_leaf: int = 5,
        cp: float = 0.0,
        min_gain: float = 0.0,
        pruning: Any = None,
        smoothing: float | str = "auto",
        nominal: Any = "ordered",
        missing: str = "learn",
        max_split_columns: int = 1,
        monotone: Mapping[Any, int] | None = None,
        column_kinds: ColumnKinds | None = None,
        unseen: str = "default",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.max_leaves = max_leaves
        self.guard = guard
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.cp = cp
        self.min_gain = min_gain
        self.pruning = pruning
        self.smoothing = smoothing
        self.nominal = nominal
        self.missing = missing
        self.max_split_columns = max_split_columns
        self.monotone = monotone
        self.column_kinds = column_kinds
        self.unseen = unseen
        self.n_jobs = n_jobs
        self.random_state = random_state

    def score(self, X: Any, y: Any, sample_weight: Any = None, counts: Any = None) -> float:
        """R squared."""
        if counts is None and not is_lazy(X):
            Dataset(X, y, sample_weight).aligned()
            return float(super().score(X, y, sample_weight))
        from skewtree.evaluation.testing import evaluate

        return float(evaluate(self._fitted, X, y, sample_weight=sample_weight, counts=counts)["r2"])
