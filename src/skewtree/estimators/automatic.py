"""The best small tree, with nothing to tune."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, Self

import pandas as pd

from skewtree.auto.learning import MOST_COLUMNS, MOST_LEAVES, learn_automatically
from skewtree.data.encoding import ColumnKinds
from skewtree.estimators.base import BaseClassifier
from skewtree.estimators.classifier import TreeClassifier
from skewtree.estimators.preparation import Prepared, placed
from skewtree.growth.learning import Learned
from skewtree.growth.training import Training
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.parameters import is_word, limit
from skewtree.runtime.progress import Shown
from skewtree.runtime.threads import Threads

_RECORDED = ("decision", "max_leaves", "max_depth", "min_samples_leaf", "max_split_columns", "seed")


class AutoTreeClassifier(BaseClassifier):
    """The best tree that we can find within a number of leaves, for your costs.

    An ensemble is fitted first, and labels many synthetic rows with probabilities. A wide search
    then finds the tree of each size that fits those best. The result is an ordinary tree, whose
    counts are the real rows'. `tradeoff` shows every size, and `with_leaves` picks another.

    Parameters
    ----------
    max_leaves : int or "auto", default="auto"
        "auto" is 16, or the number of classes if more. Fewer are used where more do not help.
    cost, decision, max_depth, max_split_columns, test_costs, monotone, column_kinds, unseen, n_jobs
        As in `TreeClassifier`.
    min_samples_leaf : int, default=1
        The fewest real rows in a leaf.
    random_state : int, RandomState or None, default=0
    progress : bool, callable or None, default=None
        None shows a bar for a long fit, in a terminal or a notebook. A function is told the share
        that is done.
    """

    _fits_on_cluster = True

    def __init__(
        self,
        max_leaves: int | str = "auto",
        *,
        cost: Any = "balanced",
        decision: Any = "min_cost",
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        max_split_columns: int = 1,
        test_costs: Any = None,
        monotone: Mapping[Any, int] | None = None,
        column_kinds: ColumnKinds | None = None,
        unseen: str = "default",
        n_jobs: int | None = None,
        random_state: Any = 0,
        progress: Shown = None,
    ) -> None:
        self.max_leaves = max_leaves
        self.cost = cost
        self.decision = decision
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_split_columns = max_split_columns
        self.test_costs = test_costs
        self.monotone = monotone
        self.column_kinds = column_kinds
        self.unseen = unseen
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def _parameters(self) -> dict[str, Any]:
        """What it does not set is as in an ordinary tree."""
        return vars(TreeClassifier()) | vars(self)

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, row_costs: Any, threads: Threads
    ) -> Prepared:
        if self.monotone and row_costs is not None:
            raise SkewtreeError(
                "monotone cannot be used with row_costs here. TreeClassifier takes both."
            )
        if not is_word(self.max_leaves, "auto"):
            _check_leaves(limit(vars(self), "max_leaves", 1))
        prepared = super()._prepare(X, y, sample_weight, row_costs, threads)
        _check_leaves(prepared.settings.max_leaves)
        if (columns := len(prepared.training.schema.columns)) > MOST_COLUMNS:
            raise SkewtreeError(
                f"The automatic method takes at most {MOST_COLUMNS:,} columns, not {columns:,}. "
                "Drop some, or use TreeClassifier, or --method tree."
            )
        return prepared

    def _learner(self, training: Training) -> Callable[[Training, Threads], Learned]:
        settings = self._settings(training)
        return lambda part, threads: learn_automatically(part, settings, threads)

    def _fit(self, X: Any, y: Any, sample_weight: Any, row_costs: Any) -> Self:
        with Threads(self.n_jobs) as threads, placed(X, self.n_jobs, self.progress) as table:
            prepared = self._prepare(table, y, sample_weight, row_costs, threads)
            progress = self.progress if table is X else False  # a cluster shows its own
            learned = learn_automatically(
                prepared.training, prepared.settings, threads, True, progress
            )
        record = prepared.settings.record()
        return self._keep(prepared, learned, {name: record[name] for name in _RECORDED})

    def tradeoff(self) -> pd.DataFrame:
        """The cost and AUC of the best tree of each size, and which was chosen."""
        return self._fitted.tradeoff()

    def with_leaves(self, leaves: int) -> Self:
        """A copy whose tree is the best with at most so many leaves. Nothing is refitted."""
        other = copy.copy(self)
        other.model_ = self._fitted.with_leaves(leaves)
        return other


def _check_leaves(leaves: int | None) -> None:
    if leaves is None or leaves > MOST_LEAVES:
        raise SkewtreeError(
            f"The automatic method takes at most {MOST_LEAVES} leaves, not {leaves}. "
            "For larger trees use TreeClassifier, or --method tree."
        )
