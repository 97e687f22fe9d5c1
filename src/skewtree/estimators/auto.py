"""The best small tree, with nothing to tune."""

import copy
from collections.abc import Mapping
from typing import Any, Self

import pandas as pd

from skewtree.auto.fit import MOST_COLUMNS, MOST_LEAVES, learn_automatically
from skewtree.auto.sample import sample_size
from skewtree.data.dataset import Dataset
from skewtree.data.encoding import ColumnKinds
from skewtree.estimators.base import ModelEstimator
from skewtree.fitting.estimator import Classifier
from skewtree.fitting.prepare import Prepared
from skewtree.growth.fit import FitResult
from skewtree.growth.settings import Settings
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.progress import Shown
from skewtree.runtime.threads import Threads
from skewtree.training.training_set import TrainingSet


class AutoTreeClassifier(Classifier, ModelEstimator, method="auto"):
    """The best tree that we can find within a number of leaves, for your costs.

    An ensemble is fitted first, and labels many synthetic rows with probabilities. A wide search
    then finds the tree of each size that fits those best. The result is an ordinary tree, whose
    counts are the real rows'. `tradeoff` shows every size, and `with_leaves` picks another.

    Parameters
    ----------
    max_leaves : int or "auto", default="auto"
        "auto" is 16, or the number of classes if more. Fewer are used where more do not help.
    leaves : int or None, default=None
        Take the best tree with at most so many leaves from that search, in place of the size that
        it would choose. `with_leaves` sets this, so that a refit gives the same tree.
    cost, decision, risk, max_depth, max_split_columns, test_costs, monotone
        As in `TreeClassifier`.
    column_kinds, unseen, n_jobs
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
        goal: str = "decisions",
        leaves: int | None = None,
        cost: Any = "balanced",
        decision: Any = "min_cost",
        risk: Any = None,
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
        super().__init__(cost, decision, risk, column_kinds, unseen, n_jobs, random_state)
        self.max_leaves = max_leaves
        self.goal = goal
        self.leaves = leaves
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_split_columns = max_split_columns
        self.test_costs = test_costs
        self.monotone = monotone
        self.progress = progress

    def _parsed(self, given: Mapping[str, Any], has_row_costs: bool) -> Settings:
        if given["max_leaves"] != "auto":
            _check_leaves(given["max_leaves"])
        return super()._parsed(given, has_row_costs)

    def _prepare(self, data: Dataset, threads: Threads) -> Prepared:
        prepared = super()._prepare(data, threads)
        if (columns := len(prepared.training.schema.columns)) > MOST_COLUMNS:
            raise SkewtreeError(
                f"The automatic method takes at most {MOST_COLUMNS:,} columns, not {columns:,}. "
                "Drop some, or use TreeClassifier, or --method tree."
            )
        return prepared

    def _learn(self, training: TrainingSet, settings: Settings, threads: Threads) -> FitResult:
        return learn_automatically(training, settings, threads)

    def _learn_whole(self, prepared: Prepared, threads: Threads) -> FitResult:
        training = prepared.training
        progress = (
            self.progress if type(training) is TrainingSet else False
        )  # a cluster shows its own
        return learn_automatically(training, prepared.settings, threads, True, progress)

    def _work(self, training: TrainingSet, settings: Settings) -> float:
        width = len(training.schema.usable) + 5 * len(training.classes)
        search = 1e8 * max(1, (settings.max_leaves or 1) / 16)
        return settings.n_trees * (search + 800 * sample_size(training) * width)

    def tradeoff(self) -> pd.DataFrame:
        """The cost and AUC of the best tree of each size, and which was chosen."""
        return self._fitted.tradeoff()

    def with_leaves(self, leaves: int) -> Self:
        """A copy whose tree is the best with at most so many leaves. Nothing is refitted."""
        other = copy.copy(self)
        other.model_, other.leaves = self._fitted.with_leaves(leaves), leaves
        return other


def _check_leaves(leaves: int | None) -> None:
    if leaves is None or leaves > MOST_LEAVES:
        raise SkewtreeError(
            f"The automatic method takes at most {MOST_LEAVES} leaves, not {leaves}. "
            "For larger trees use TreeClassifier, or --method tree."
        )
