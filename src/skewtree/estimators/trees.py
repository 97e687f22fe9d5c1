"""The greedy trees: `TreeClassifier` and `TreeRegressor`."""

from collections.abc import Mapping, Sequence
from typing import Any

from skewtree.data.dask_tables import is_lazy
from skewtree.data.dataset import Dataset
from skewtree.data.encoding import ColumnKinds
from skewtree.estimators.base import ModelEstimator
from skewtree.fitting.estimator import Classifier, Regressor


class TreeClassifier(Classifier, ModelEstimator, method="tree"):
    """A small decision tree for rare classes and unequal costs, with exact splits.

    Tables may be NumPy arrays or pandas, polars or Arrow frames, or Dask ones, with numbers, text,
    ordered categories, booleans, dates and missing values as they are.

    Parameters
    ----------
    criterion : str, Criterion or callable, default="entropy"
        "entropy", "gini", "error", "dkm", "renyi:q", "tsallis:q", "sharma_mittal:q,r",
        "sharma_taneja:a,b", "kapur:a,b", "symmetric_gini", "hellinger", "twoing", a
        function from class shares to an impurity, or "auc_local",
        "auc_semi_global" or "auc_global", each with an optional ":by_size" or
        ":by_cost".
    gain_ratio : bool or "quinlan", default=False
        Rank cuts by their gain over the entropy of the children's sizes. "quinlan" is C4.5's way:
        each column's cut by gain, and then the column by that ratio.
    cost : "balanced", "equal", mapping or DataFrame, default="balanced"
        `cost[truth][prediction]`. Unlisted errors cost 1, and benefits are negative. "balanced"
        makes each class count the same in total.
    decision : str or Decision, default="min_cost"
        "min_cost", "most_likely", "theoretical", "tuned", a recall floor such as
        "recall:bad,0.9", or an alert budget such as "budget:bad,100". The last three are set out
        of fold; with "training" as a last argument they are set on the training rows.
    risk : label or None, default=None
        The class that matters: the one that the text, the picture, reasons, curves and `monotone`
        are about. None is the class that the decision flags, or else the dearest to miss.
    actions : sequence of str or None, default=None
        What to decide among, if not the classes. `cost[truth][action]` or `row_costs` must then
        price every one, and `predict` returns an action.
    capacity : mapping or None, default=None
        By action or class, the largest share of the rows that may get it.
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
        "leafcut", "avoid", "pessimistic:cf", "error_based:cf", "cost_complexity" or
        "cost_complexity:alpha", "reduced_error", "chi_square:alpha", "mdl" or "total_cost".
        "chi_square:alpha,stop" and "mdl:stop" stop growth instead. With `test_costs`, None is
        "total_cost", which drops the tests that do not pay.
    smoothing : float or "auto", default="auto"
        How strongly, in rows, probabilities are shrunk towards a node's ancestors.
    nominal : str or Grouping, default="ordered"
        "ordered", "subset" (every two-way partition) or "multiway" (a child for each level).
    missing : str, default="learn"
        "learn" (the better branch), "surrogate", "fractional", "most_common" or "drop".
    max_split_columns : int, default=1
        More allows oblique splits on that many numeric columns.
    test_costs : mapping, TestCosts, DataFrame or None, default=None
        What each column costs to measure, in the unit of `cost`.
    monotone : mapping or None, default=None
        By column, 1 if the probability of the `risk` class may only rise with it, and -1 if it may
        only fall. There must be two classes, and if the first matters, `risk` must say so.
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

    Examples
    --------
    >>> tree = st.TreeClassifier(cost={"bad": {"good": 5}}, max_leaves=4).fit(X, y)
    >>> tree.predict(X.head(3)).tolist()
    ['bad', 'bad', 'good']
    >>> tree.get_n_leaves()
    4
    """

    _fits_on_cluster = True

    def __init__(
        self,
        criterion: Any = "entropy",
        *,
        gain_ratio: bool | str = False,
        cost: Any = "balanced",
        decision: Any = "min_cost",
        risk: Any = None,
        actions: Sequence[str] | None = None,
        capacity: Mapping[Any, float] | None = None,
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
        test_costs: Any = None,
        monotone: Mapping[Any, int] | None = None,
        column_kinds: ColumnKinds | None = None,
        unseen: str = "default",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(cost, decision, risk, column_kinds, unseen, n_jobs, random_state)
        self.criterion = criterion
        self.actions = actions
        self.capacity = capacity
        self.gain_ratio = gain_ratio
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
        self.test_costs = test_costs
        self.monotone = monotone


class TreeRegressor(Regressor, ModelEstimator, method="regression"):
    """A small tree that predicts a number, by squared error, with exact splits.

    It takes the same tables as `TreeClassifier`, and has the same attributes except `classes_`.

    Parameters
    ----------
    cp : float, default=0
        A split must remove more than this share of the root's squared error.
    min_gain : float, default=0
        A split must lower the variance by more than this.
    pruning : str, Pruning, a sequence of them, or None, default=None
        "cost_complexity", "reduced_error", "chi_square" or "mdl".
    monotone : mapping or None, default=None
        By column, 1 if the prediction may only rise with it, and -1 if it may only fall.
    max_leaves, guard, max_depth, min_samples_leaf, smoothing, nominal, missing
        As in `TreeClassifier`.
    max_split_columns, column_kinds, unseen, n_jobs, random_state
        As in `TreeClassifier`.

    Examples
    --------
    >>> tree = st.TreeRegressor(max_leaves=4).fit(X[["duration", "job"]], X["credit_amount"])
    >>> tree.predict(X.head(2)).round().tolist()
    [2182.0, 7996.0]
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
        """The coefficient of determination, R squared, on a table.

        Parameters
        ----------
        X, y, sample_weight, counts
            As in `fit`.

        Returns
        -------
        float

        Examples
        --------
        >>> tree = st.TreeRegressor(max_leaves=4).fit(X[["duration"]], X["credit_amount"])
        >>> round(tree.score(X, X["credit_amount"]), 2)
        0.39
        """
        if counts is None and not is_lazy(X):
            Dataset(X, y, sample_weight).aligned()
            return float(super().score(X, y, sample_weight))
        from skewtree.evaluation.evaluate import evaluate

        return float(evaluate(self._fitted, X, y, sample_weight=sample_weight, counts=counts)["r2"])
