"""The best small tree, with nothing to tune."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from skewtree.auto.fit import learn_automatically
from skewtree.auto.sizes import tradeoff_lines
from skewtree.auto.split_graph import MOST_LEAVES
from skewtree.data.encoding import ColumnKinds
from skewtree.estimators.taught import TaughtClassifier
from skewtree.fitting.prepare import Prepared
from skewtree.growth.fit import FitResult
from skewtree.growth.settings import Settings
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.progress import Shown
from skewtree.runtime.threads import Threads
from skewtree.training.training_set import TrainingSet


class AutoTreeClassifier(TaughtClassifier, method="auto"):
    """The smallest tree that the evidence supports, for your costs.

    An ensemble is fitted first, and labels many synthetic rows with probabilities. A wide search
    then finds the tree of each size that fits those best. The result is an ordinary tree, whose
    counts are the real rows'. `tradeoff` shows every size, and `with_leaves` picks another.

    Parameters
    ----------
    max_leaves : int or "auto", default="auto"
        "auto" is 16, or the number of classes if more. Fewer are used where more do not help.
    goal : "decisions" or "ranking", default="decisions"
        "decisions" gives the smallest tree whose cost is as good as any within `max_leaves`, and
        no split in it has one decision throughout. "ranking" spends leaves on graded probabilities.
    leaves : int or None, default=None
        Take the best tree with at most so many leaves from that search, in place of the size that
        it would choose. `with_leaves` sets this, so that a refit gives the same tree.
    cost, decision, risk, max_depth, max_split_columns, test_costs, monotone
        As in `TreeClassifier`.
    actions, capacity, column_kinds, unseen, n_jobs
        As in `TreeClassifier`.
    min_samples_leaf : int, default=1
        The fewest real rows in a leaf.
    random_state : int, RandomState or None, default=0
    progress : bool, callable or None, default=None
        None shows a bar for a long fit, in a terminal or a notebook. A function is told the share
        that is done.

    Attributes
    ----------
    model_, classes_, feature_importances_, n_features_in_, feature_names_in_
        As in `TreeClassifier`.

    Examples
    --------
    >>> tree = st.AutoTreeClassifier(cost={"bad": {"good": 5}}).fit(X, y)
    >>> tree.get_n_leaves() < 10
    True
    """

    def __init__(
        self,
        max_leaves: int | str = "auto",
        *,
        goal: str = "decisions",
        leaves: int | None = None,
        cost: Any = "balanced",
        decision: Any = "min_cost",
        risk: Any = None,
        actions: Sequence[str] | None = None,
        capacity: Mapping[Any, float] | None = None,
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
        self.actions = actions
        self.capacity = capacity
        self.test_costs = test_costs
        self.monotone = monotone
        self.progress = progress

    def _parsed(self, given: Mapping[str, Any], has_row_costs: bool) -> Settings:
        if given["max_leaves"] != "auto":
            _check_leaves(given["max_leaves"])
        return super()._parsed(given, has_row_costs)

    def _learn(self, training: TrainingSet, settings: Settings, threads: Threads) -> FitResult:
        return learn_automatically(training, settings, threads)

    def _learn_every_size(
        self, training: TrainingSet, settings: Settings, threads: Threads
    ) -> FitResult:
        return learn_automatically(training, settings, threads, every_size=True)

    def _learn_whole(self, prepared: Prepared, threads: Threads) -> FitResult:
        training = prepared.training
        is_here = type(training) is TrainingSet  # a cluster shows its own progress
        fit = learn_automatically(
            training, prepared.settings, threads, True, self.progress if is_here else False
        )
        return fit._replace(findings={"tradeoff": tradeoff_lines(fit, training)})

    def with_leaves(self, leaves: int) -> Self:
        """A copy whose tree is the best with at most so many leaves. Nothing is refitted.

        Parameters
        ----------
        leaves : int

        Returns
        -------
        AutoTreeClassifier

        Examples
        --------
        >>> st.AutoTreeClassifier().fit(X, y).with_leaves(2).get_n_leaves()
        2
        """
        return self._resized(self._fitted.with_leaves(leaves), leaves=leaves)


def _check_leaves(leaves: int | None) -> None:
    if leaves is None or leaves > MOST_LEAVES:
        raise SkewtreeError(
            f"The automatic method takes at most {MOST_LEAVES} leaves, not {leaves}. "
            "For larger trees use TreeClassifier, or --method tree."
        )
