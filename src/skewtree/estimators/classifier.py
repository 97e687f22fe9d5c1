"""The cost-sensitive classification tree."""

import os
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from skewtree.data.encoding import ColumnKinds
from skewtree.estimators.preparation import Prepared, one_column, prepare
from skewtree.evaluation.outcomes import cost_weighted_accuracy, read_truth
from skewtree.growth.learning import Learned, learn
from skewtree.growth.settings import Settings, flag, parse_settings
from skewtree.growth.training import Training
from skewtree.model.fitted import Model
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.errors import notify
from skewtree.runtime.threads import Threads


class TreeClassifier(ClassifierMixin, BaseEstimator):
    """A small decision tree for rare classes and unequal costs, with exact splits.

    Tables may be NumPy arrays or pandas, polars or Arrow frames, with numbers, text, ordered
    categories, booleans, dates and missing values as they are.

    Parameters
    ----------
    criterion : str, Criterion or callable, default="entropy"
        "entropy", "gini", "error", "dkm", "renyi:q", "tsallis:q", "sharma_mittal:q,r",
        "sharma_taneja:a,b", "kapur:a,b", a function from class shares to an impurity, or
        "auc_local", "auc_semi_global" or "auc_global", each with an optional ":by_size" or
        ":by_cost".
    gain_ratio : bool, default=False
        Rank cuts by their gain over the entropy of the children's sizes.
    cost : "balanced", "equal", mapping or DataFrame, default="balanced"
        `cost[truth][prediction]`. Unlisted errors cost 1, and benefits are negative. "balanced"
        makes each class count the same in total.
    decision : str or Decision, default="min_cost"
        "min_cost", "most_likely", "theoretical", "tuned", a recall floor such as
        "recall:bad,0.9", or an alert budget such as "budget:bad,100". The last three are set out
        of fold; with "training" as a last argument they are set on the training rows.
    max_leaves : int, "auto" or None, default="auto"
        "auto" is 16, or the number of classes if that is more.
    guard : bool, default=True
        Keep out splits that chance explains, and columns that look like IDs.
    max_depth : int or None, default=None
    min_samples_leaf : int, default=5
        The fewest rows in a leaf, whatever their weights.
    cp : float, default=0
        A split must remove more than this share of the root's misclassified mass.
    min_gain : float, default=0
        A split's score must be above this.
    pruning : str, Pruning, a sequence of them, or None, default=None
        "leafcut", "avoid" or "pessimistic:cf".
    smoothing : float or "auto", default="auto"
        How strongly, in rows, probabilities are shrunk towards a node's ancestors.
    column_kinds : mapping or None, default=None
        By column: "numeric", "nominal", "ordinal", "boolean", "date", "ignore", or a list of
        levels in order.
    unseen : "default" or "error", default="default"
        A new level follows the branch with the most weight, with a notice, or is an error.
    n_jobs : int or None, default=None
        Threads; None is all cores. The tree does not depend on it.
    random_state : int, RandomState or None, default=0
        Seeds the folds of decisions and pruning rules that use them.

    Attributes
    ----------
    model_ : Model
        The fitted model, as `skewtree.load` returns it.
    classes_ : ndarray
    feature_importances_ : ndarray
    n_features_in_ : int
    feature_names_in_ : ndarray
        Only if the table had column names.
    """

    def __init__(
        self,
        criterion: Any = "entropy",
        *,
        gain_ratio: bool = False,
        cost: Any = "balanced",
        decision: Any = "min_cost",
        max_leaves: int | str | None = "auto",
        guard: bool = True,
        max_depth: int | None = None,
        min_samples_leaf: int = 5,
        cp: float = 0.0,
        min_gain: float = 0.0,
        pruning: Any = None,
        smoothing: float | str = "auto",
        column_kinds: ColumnKinds | None = None,
        unseen: str = "default",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.criterion = criterion
        self.gain_ratio = gain_ratio
        self.cost = cost
        self.decision = decision
        self.max_leaves = max_leaves
        self.guard = guard
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.cp = cp
        self.min_gain = min_gain
        self.pruning = pruning
        self.smoothing = smoothing
        self.column_kinds = column_kinds
        self.unseen = unseen
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, row_costs: Any = None) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X : table
        y : one label per row
        sample_weight : one number per row, optional
            Only their ratios matter. A row of weight 0 is as if absent.
        row_costs : table with a column per class, optional
            What it costs to predict each class for each row. It replaces `cost`.
        """
        with Threads(self.n_jobs) as threads:
            prepared = self._prepare(X, y, sample_weight, row_costs, threads)
            training, classes = prepared.training, prepared.classes
            settings = self._settings(training)
            tree, rule, stops, _ = learn(training, settings, threads)
        record = {"estimator": type(self).__name__} | settings.record()
        self.model_ = Model(
            tree, training.schema, classes, prepared.target, training.costs, rule,
            self.unseen == "error", record, stops, tuple(prepared.notices),
        )  # fmt: skip
        self.classes_ = classes
        self.n_features_in_ = len(training.schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if training.schema.named:
            self.feature_names_in_ = np.array(training.schema.names, dtype=object)
        return self

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, row_costs: Any, threads: Threads
    ) -> Prepared:
        prepared = prepare(
            X, y, sample_weight, row_costs, cost=self.cost, column_kinds=self.column_kinds,
            skip_identifiers=flag(vars(self), "guard"), threads=threads,
        )  # fmt: skip
        for notice in prepared.notices:
            notify(notice)
        return prepared

    def _settings(self, training: Training) -> Settings:
        return parse_settings(vars(self), training.classes, len(training.rows))

    def _learner(self, training: Training) -> Callable[[Training, Threads], Learned]:
        """What grows this estimator's tree on any part of these rows."""
        settings = self._settings(training)
        return lambda part, threads: learn(part, settings, threads)

    @property
    def _fitted(self) -> Model:
        try:
            return self.model_
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet: call fit."
            ) from None

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the criterion's total gain."""
        return self._fitted.feature_importances

    def predict(self, X: Any) -> Array:
        """The decision for each row, in the labels' own type."""
        return self._fitted.predict(X, self.n_jobs)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class in `classes_`. Costs do not tilt them."""
        return self._fitted.predict_proba(X, self.n_jobs)

    def apply(self, X: Any) -> Integers:
        """The number of the leaf that each row reaches, as `to_text` prints it."""
        return self._fitted.apply(X, self.n_jobs)

    def score(self, X: Any, y: Any, sample_weight: Any = None, row_costs: Any = None) -> float:
        """One minus the cost incurred over the worst cost possible.

        This is accuracy under equal costs and balanced accuracy under balanced ones, so a grid
        search that maximises it minimises your costs.
        """
        predicted, costs = self.predict(X), self._fitted.costs
        truth = read_truth(
            one_column(y), len(predicted), self.classes_.tolist(), costs, sample_weight, row_costs
        )
        return cost_weighted_accuracy(truth, predicted)

    def get_n_leaves(self) -> int:
        return self._fitted.get_n_leaves()

    def get_depth(self) -> int:
        return self._fitted.get_depth()

    def to_text(self) -> str:
        """The tree, with each node's training counts, probabilities and decision."""
        return self._fitted.to_text()

    def describe(self) -> str:
        """The costs in words, the tree, and why it stopped growing."""
        return self._fitted.describe()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `skewtree.load`."""
        self._fitted.save(path)
