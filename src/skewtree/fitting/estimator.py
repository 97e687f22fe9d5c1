"""The base classes of every estimator, whether it makes a tree, a rule set or only predictions.

An estimator encodes a table once, with `_prepare`. `_learn` then fits any subset of those rows, and
its result predicts any other subset. `fit` and all cross-validation go through these two methods.
"""

import inspect
from collections.abc import Mapping
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from skewtree.data.dask_tables import is_lazy
from skewtree.data.dataset import Dataset
from skewtree.data.schema import Schema
from skewtree.fitting.prepare import ClusterTable, Prepared, one_column, placed, prepare
from skewtree.fitting.targets import cost_weighted_accuracy, read_targets
from skewtree.growth.fit import RowPredictions
from skewtree.growth.settings import Settings, check_combination, parse_settings
from skewtree.parameters import checked
from skewtree.runtime.arrays import Array, Floats
from skewtree.runtime.errors import SkewtreeError, notify
from skewtree.runtime.extras import dask_backend
from skewtree.runtime.pickling import PickledByPublicName
from skewtree.runtime.threads import Threads
from skewtree.training.training_set import TrainingSet


class Fit(Protocol):
    """The result of `_learn`: a method fitted on some rows of an encoded table."""

    def predict_rows(self, training: TrainingSet, rows: Array) -> RowPredictions:
        """Predict any rows of that table."""


class Estimator(PickledByPublicName, BaseEstimator):
    """A subclass gives its registry name as `method=`. A user's subclass inherits that name."""

    n_jobs: int | None
    unseen: str
    _method: ClassVar[str]
    _parameter_names: ClassVar[tuple[str, ...]]
    #: Whether it reads training rows only in the ways that work on a Dask table.
    _fits_on_cluster = False

    def __init_subclass__(cls, method: str | None = None, **others: Any) -> None:
        super().__init_subclass__(**others)
        if method is not None:
            cls._method, cls._parameter_names = method, tuple(inspect.signature(cls).parameters)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _parameters(self) -> dict[str, Any]:
        """A validated value for every known parameter, with defaults for those that it lacks."""
        return checked({name: getattr(self, name) for name in self._parameter_names})

    def _parsed(self, given: Mapping[str, Any], has_row_costs: bool) -> Settings:
        settings = parse_settings(given, classifies=isinstance(self, Classifier))
        check_combination(settings, given, has_row_costs)
        return settings

    def _prepare(self, data: Dataset, threads: Threads) -> Prepared:
        """Validate the parameters, and encode and bin the table."""
        given = self._parameters()
        settings = self._parsed(given, data.row_costs is not None)
        if is_lazy(data.X):
            raise SkewtreeError(
                f"{type(self).__name__} cannot be fitted on a Dask table: it needs all its rows in "
                "memory. Compute the table, or a sample of it, first."
            )
        read = data.X.prepare if isinstance(data.X, ClusterTable) else prepare
        prepared = read(data, given, settings, threads)
        for notice in prepared.notices:
            notify(notice)
        return prepared

    def _settings(self, training: TrainingSet) -> Settings:
        """The settings for a table that another estimator prepared, or any subset of its rows."""
        settings = self._parsed(self._parameters(), training.row_costs is not None)
        return settings.for_table(training.classes, training.n_cases)

    def _learn(self, training: TrainingSet, settings: Settings, threads: Threads) -> Fit:
        """Fit these rows, and change nothing in the estimator."""
        raise NotImplementedError

    def _learn_every_size(self, training: TrainingSet, settings: Settings, threads: Threads) -> Fit:
        """`_learn`, with the models of other sizes if the method has them."""
        return self._learn(training, settings, threads)

    def _learn_whole(self, prepared: Prepared, threads: Threads) -> Any:
        """`_learn` on all the rows, plus anything that `fit` needs and a fold does not."""
        return self._learn(prepared.training, prepared.settings, threads)

    def _keep(self, data: Dataset, prepared: Prepared, fit: Any) -> None:
        """Store the result of `_learn_whole` in the fitted attributes."""
        raise NotImplementedError

    def _fit(self, data: Dataset) -> Self:
        shown = getattr(self, "progress", None)
        with (
            Threads(self.n_jobs) as threads,
            placed(data.X, self._fits_on_cluster, self.n_jobs, shown) as table,
        ):
            prepared = self._prepare(data._replace(X=table), threads)
            self._keep(data, prepared, self._learn_whole(prepared, threads))
        return self

    def _note_table(self, schema: Schema, classes: Array) -> None:
        """Set the fitted attributes that scikit-learn expects."""
        if len(classes):
            self.classes_ = classes
        self.n_features_in_ = len(schema.columns)
        if schema.named:
            self.feature_names_in_ = np.array(schema.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    @property
    def _predictor(self) -> Any:
        """The fitted `Model`, or a baseline's `BaselineModel`."""
        raise NotImplementedError

    def _result(self, attribute: str) -> Any:
        if (found := getattr(self, attribute, None)) is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit.")
        return found

    def predict(self, X: Any) -> Array:
        """Predict the class of each row by the decision rule, or a regressor's number.

        Parameters
        ----------
        X : table
            It needs only the columns that the model uses.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels have the type that they had in training. For a Dask table the result is lazy.

        Examples
        --------
        >>> tree = st.TreeClassifier(max_leaves=3).fit(X, y)
        >>> tree.predict(X.head(3)).tolist()
        ['bad', 'bad', 'good']
        """
        return self._predictor.predict(X, self.n_jobs)

    def describe(self) -> str:
        """The costs in words, the model, and why it stopped growing.

        Returns
        -------
        str

        Examples
        --------
        >>> tree = st.TreeClassifier(max_leaves=3).fit(X, y)
        >>> "Tree for class: 3 leaves, depth 2" in tree.describe()
        True
        """
        return self._predictor.describe()


class Classifier(ClassifierMixin, Estimator):
    """A method that decides among classes, by their costs."""

    def __init__(
        self,
        cost: Any,
        decision: Any,
        risk: Any,
        column_kinds: Mapping[Any, Any] | None,
        unseen: str,
        n_jobs: int | None,
        random_state: Any,
    ) -> None:
        self.cost = cost
        self.decision = decision
        self.risk = risk
        self.column_kinds = column_kinds
        self.unseen = unseen
        self.n_jobs = n_jobs
        self.random_state = random_state

    def predict_proba(self, X: Any) -> Floats:
        """Predict class probabilities. Costs affect the decisions, and not these.

        Parameters
        ----------
        X : table
            It needs only the columns that the model uses.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.

        Examples
        --------
        >>> tree = st.TreeClassifier(max_leaves=3).fit(X, y)
        >>> tree.predict_proba(X.head(2)).round(2).tolist()
        [[0.35, 0.65], [0.56, 0.44]]
        """
        return self._predictor.predict_proba(X, self.n_jobs)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        row_costs: Any = None,
        groups: Any = None,
        times: Any = None,
        counts: Any = None,
    ) -> Self:
        """Learn from a table. Rows are matched by position.

        Parameters
        ----------
        X : table
            With a Dask frame or array, the other arguments are Dask collections cut like it.
        y : one label per row
        sample_weight : one number per row, optional
            Only their ratios matter. A row of weight 0 is as if absent.
        row_costs : table with a column per class, optional
            What it costs to predict each class for each row. It replaces `cost`.
        groups : one value per row, optional
            Such as the patient of each visit. The fit holds a group's rows out together, and does
            not count them as independent evidence.
        times : one date or number per row, optional
            The fit tests itself on later rows, and allows for neighbours in time being alike.
        counts : one whole number per row, optional
            How many identical cases the row stands for. Weights and row costs are each case's.

        Returns
        -------
        self

        Examples
        --------
        >>> tree = st.TreeClassifier().fit(X, y, sample_weight=X["credit_amount"])
        >>> tree.classes_.tolist()
        ['bad', 'good']
        """
        return self._fit(Dataset(X, y, sample_weight, row_costs, groups, times, counts))

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, row_costs: Any = None, counts: Any = None
    ) -> float:
        """One minus the cost incurred, tests included, over the worst cost of mistakes.

        This is accuracy under equal costs and balanced accuracy under balanced ones, so a grid
        search that maximises it minimises your costs.

        Parameters
        ----------
        X, y, sample_weight, row_costs, counts
            As in `fit`.

        Returns
        -------
        float

        Examples
        --------
        >>> tree = st.TreeClassifier(max_leaves=3).fit(X, y)
        >>> round(tree.score(X, y), 2)
        0.68
        """
        model, data = self._predictor, Dataset(X, y, sample_weight, row_costs, counts=counts)
        if is_lazy(X):
            targets, predictions = dask_backend().tested_on_cluster(self, data, model.costs)
            return cost_weighted_accuracy(
                targets, np.array(targets.decisions)[predictions.predicted], predictions.test_costs
            )
        predicted, data = self.predict(X), data.aligned()._replace(y=one_column(y))
        targets = read_targets(data, len(predicted), model.classes.tolist(), model.costs)
        return cost_weighted_accuracy(
            targets, predicted, None if model.feature_costs is None else model.test_costs(X)
        )


class Regressor(RegressorMixin, Estimator):
    """A method that predicts a number."""

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        times: Any = None,
        counts: Any = None,
    ) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X : table
        y : one number per row
        sample_weight, groups, times, counts : optional
            As in `TreeClassifier.fit`.

        Returns
        -------
        self

        Examples
        --------
        >>> st.TreeRegressor(max_leaves=4).fit(X[["duration"]], X["credit_amount"]).get_n_leaves()
        4
        """
        return self._fit(Dataset(X, y, sample_weight, None, groups, times, counts))
