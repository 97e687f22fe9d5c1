"""What every tree estimator does once it is fitted."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from skewtree.data.lazy import is_lazy
from skewtree.data.schema import Schema
from skewtree.estimators.preparation import Elsewhere, Prepared, one_column, placed, prepare
from skewtree.evaluation.outcomes import cost_weighted_accuracy, read_truth
from skewtree.growth.combinations import check_combination
from skewtree.growth.learning import Learned, learn
from skewtree.growth.settings import Settings, parse_settings
from skewtree.growth.training import Training
from skewtree.model.fitted import Model
from skewtree.model.next_test import NextTest
from skewtree.model.views import Views
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.errors import SkewtreeError, notify
from skewtree.runtime.threads import Threads


class BaseTree(Views, BaseEstimator):
    n_jobs: int | None
    unseen: str
    #: Whether it reads training rows only in the ways that work on a Dask table.
    _fits_on_cluster = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _parameters(self) -> dict[str, Any]:
        """The parameters by which a tree is grown."""
        return self.__dict__

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, row_costs: Any, threads: Threads
    ) -> Prepared:
        given = self._parameters()
        settings, test_costs = parse_settings(given)
        check_combination(settings, given, row_costs is not None)
        if is_lazy(X) and not self._fits_on_cluster:
            raise SkewtreeError(
                f"{type(self).__name__} cannot be fitted on a Dask table: it needs all its rows in "
                "memory. Compute the table, or a sample of it, first."
            )
        read = X.prepare if isinstance(X, Elsewhere) else partial(prepare, X)
        prepared = read(y, sample_weight, row_costs, given, settings, test_costs, threads)
        for notice in prepared.notices:
            notify(notice)
        return prepared

    def _settings(self, training: Training) -> Settings:
        given = self._parameters()
        settings = parse_settings(given)[0]
        check_combination(settings, given, training.row_costs is not None)
        return settings.for_table(training.classes, training.n_rows)

    def _learner(self, training: Training) -> Callable[[Training, Threads], Learned]:
        """What grows this estimator's tree on any part of these rows."""
        settings = self._settings(training)
        return lambda part, threads: learn(part, settings, threads)

    def _fit(self, X: Any, y: Any, sample_weight: Any, row_costs: Any) -> Self:
        with Threads(self.n_jobs) as threads, placed(X, self.n_jobs) as table:
            prepared = self._prepare(table, y, sample_weight, row_costs, threads)
            learned = learn(prepared.training, prepared.settings, threads)
        return self._keep(prepared, learned, prepared.settings.record())

    def _keep(self, prepared: Prepared, learned: Learned, record: dict[str, Any]) -> Self:
        training = prepared.training
        if training.directions is not None:
            signs = zip(training.schema.names, training.directions.tolist(), strict=True)
            record = record | {"monotone": {name: sign for name, sign in signs if sign}}
        self.model_ = Model(
            tree=learned.tree,
            schema=training.schema,
            classes=prepared.classes,
            target=prepared.target,
            costs=learned.costs,
            rule=learned.rule,
            strict=self.unseen == "error",
            parameters={"estimator": type(self).__name__} | record,
            stops=learned.stops,
            notices=tuple(prepared.notices),
            tariff=training.tariff,
            findings=learned.findings,
            other_sizes=learned.other_sizes,
        )
        if training.classes:
            self.classes_ = prepared.classes
        self._note_columns(training.schema)
        return self

    def _note_columns(self, schema: Schema) -> None:
        self.n_features_in_ = len(schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if schema.named:
            self.feature_names_in_ = np.array(schema.names, dtype=object)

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
        """The decision for each row, in the labels' own type, or a regressor's number."""
        return self._fitted.predict(X, self.n_jobs)

    def apply(self, X: Any) -> Integers:
        """The number of the leaf that each row reaches, as `to_text` prints it."""
        return self._fitted.apply(X, self.n_jobs)

    def get_n_leaves(self) -> int:
        return self._fitted.get_n_leaves()

    def get_depth(self) -> int:
        return self._fitted.get_depth()

    def pruning_path(self) -> pd.DataFrame:
        """With cost-complexity pruning: every subtree's alpha, leaves and cost."""
        return self._fitted.pruning_path()

    def competition(self) -> pd.DataFrame:
        """With test costs: each exponent's cost before and after pruning, and which won."""
        return self._fitted.competition()

    def next_test(self, row: Any, unavailable: Any = ()) -> NextTest:
        """Which test to order next for a partly filled row. See `Model.next_test`."""
        return self._fitted.next_test(row, unavailable)

    def to_text(self) -> str:
        """The tree, with each node's training counts, probabilities and decision."""
        return self._fitted.to_text()

    def describe(self) -> str:
        """The costs in words, the tree, and why it stopped growing."""
        return self._fitted.describe()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `skewtree.load`."""
        self._fitted.save(path)


class BaseClassifier(ClassifierMixin, BaseTree):
    cost: Any

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class in `classes_`. Costs do not tilt them."""
        return self._fitted.predict_proba(X, self.n_jobs)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, row_costs: Any = None) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X : table
            With a Dask frame or array, the other arguments are Dask collections cut like it.
        y : one label per row
        sample_weight : one number per row, optional
            Only their ratios matter. A row of weight 0 is as if absent.
        row_costs : table with a column per class, optional
            What it costs to predict each class for each row. It replaces `cost`.
        """
        return self._fit(X, y, sample_weight, row_costs)

    def score(self, X: Any, y: Any, sample_weight: Any = None, row_costs: Any = None) -> float:
        """One minus the cost incurred, tests included, over the worst cost of mistakes.

        This is accuracy under equal costs and balanced accuracy under balanced ones, so a grid
        search that maximises it minimises your costs.
        """
        model = self._fitted
        if is_lazy(X):
            from skewtree.evaluation.validation import model_on_cluster

            truth, answers = model_on_cluster(self, X, y, sample_weight, row_costs, model.costs)
            return cost_weighted_accuracy(
                truth, model.classes[answers.predicted], answers.test_costs
            )
        predicted = self.predict(X)
        truth = read_truth(
            one_column(y),
            len(predicted),
            model.classes.tolist(),
            model.costs,
            sample_weight,
            row_costs,
        )
        return cost_weighted_accuracy(
            truth, predicted, None if model.tariff is None else model.test_costs(X)
        )
