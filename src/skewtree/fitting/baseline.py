"""The base class of baselines: classifiers with probabilities but no tree or rules.

They use the same costs and decision rules as the trees.
"""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skewtree.costs.matrix import Costs, class_position, cost_sentences
from skewtree.data.dask_tables import is_lazy, map_rows
from skewtree.data.dataset import Dataset
from skewtree.data.encoding import encode_for_predicting
from skewtree.data.schema import Schema
from skewtree.explanation.summary import section
from skewtree.fitting.estimator import Classifier
from skewtree.fitting.prepare import Prepared
from skewtree.growth.fit import RowPredictions, fit_decision
from skewtree.growth.settings import Settings
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.threads import Threads
from skewtree.training.folds import periods
from skewtree.training.training_set import TrainingSet
from skewtree.tree.prediction import decide
from skewtree.tree.structure import DecisionRule
from skewtree.tree.wording import printable

#: Maps encoded values of shape (n_rows, n_columns) to class probabilities. It can be pickled.
ProbabilityFunction = Callable[[Floats], Floats]


#: A classifier that gives scores but no probabilities is calibrated on this many folds.
CALIBRATION_FOLDS = 3


def table_values(X: Any, schema: Schema, strict: bool, owner: str) -> Floats:
    """Encode a user's table by a training schema, as an array of shape (n_rows, n_columns)."""
    return encode_for_predicting(X, schema, schema.usable, strict, owner).by_row()


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class BaselineModel:
    """A fitted baseline. It predicts as a `Model` does, but has nothing to show, save or export."""

    name: str
    schema: Schema
    classes: Array
    costs: Costs
    rule: DecisionRule
    strict: bool
    probability_function: ProbabilityFunction
    #: The position of the class that the user gave as `risk`.
    named_risk: int | None = None
    feature_costs = None

    @property
    def pipeline(self) -> Any:
        """The scikit-learn pipeline behind it. It has none if there was nothing to learn."""
        return getattr(getattr(self.probability_function, "inner", None), "pipeline", None)

    def predict_rows(self, training: TrainingSet, rows: Array) -> RowPredictions:
        probabilities = self.probability_function(training.table.by_row(rows))
        return RowPredictions(decide(probabilities, self.rule), probabilities)

    def values(self, X: Any) -> Floats:
        return table_values(X, self.schema, self.strict, self.name)

    def predict_proba(self, X: Any, n_jobs: int | None = None) -> Floats:
        if is_lazy(X):
            return map_rows(X, self.predict_proba, self.classes.tolist())
        values = self.values(X)
        return (
            self.probability_function(values) if len(values) else np.empty((0, len(self.classes)))
        )

    def predict(self, X: Any, n_jobs: int | None = None) -> Array:
        if is_lazy(X):
            return map_rows(X, self.predict, "prediction")
        return self.classes[decide(self.predict_proba(X), self.rule)]

    def describe(self) -> str:
        parts = [
            section("Costs", cost_sentences(self.costs, self.classes.tolist())),
            section("Decision", [printable(line) for line in self.rule.account]),
            f"{self.name}: a baseline, with no tree or rules to show.",
        ]
        return "\n\n".join(filter(None, parts))


class BaselineRows(NamedTuple):
    """The training rows of a baseline, with labels renumbered to skip absent classes."""

    schema: Schema
    values: Floats
    labels: Integers
    #: Scaled to a mean of 1.
    weights: Floats
    seed: int
    n_jobs: int
    #: Each row's group, or its period, which a method that holds rows out must keep together.
    units: Integers | None

    @property
    def priors(self) -> Floats:
        return np.bincount(self.labels, self.weights) / len(self.labels)


@dataclasses.dataclass(frozen=True)
class _OverAllClasses:
    """Widens a probability function to all classes. Those absent from training get 0."""

    inner: ProbabilityFunction
    present: Integers
    n_classes: int

    def __call__(self, values: Floats) -> Floats:
        found = np.zeros((len(values), self.n_classes))
        found[:, self.present] = self.inner(values)
        return found


def _constant(priors: Floats, values: Floats) -> Floats:
    return np.tile(priors, (len(values), 1))


class Baseline(Classifier):
    """A subclass implements `_fit_probabilities`, and this class adds the decision rule.

    With `row_costs`, new rows are decided by each class's average costs.
    """

    def _fit_probabilities(self, sample: BaselineRows) -> ProbabilityFunction:
        raise NotImplementedError

    def _fit_on(self, training: TrainingSet, seed: int, threads: Threads) -> ProbabilityFunction:
        training = training.expanded()
        present, labels = np.unique(training.labels, return_inverse=True)
        values, weights = training.table.by_row(training.rows), training.row_weights
        units = training.groups
        if units is None and training.times is not None:
            units = periods(training.times, CALIBRATION_FOLDS)
        sample = BaselineRows(
            training.schema, values, labels, weights / weights.mean(), seed, threads.count, units
        )
        can_learn = len(present) > 1 and training.schema.usable
        inner = self._fit_probabilities(sample) if can_learn else partial(_constant, sample.priors)
        return _OverAllClasses(inner, present, len(training.classes))

    def _learn(self, training: TrainingSet, settings: Settings, threads: Threads) -> BaselineModel:
        refit = partial(self._fit_on, seed=settings.seed, threads=threads)
        probability_function, costs = refit(training), training.costs
        rule = fit_decision(
            training, settings, probability_function, refit
        ) or settings.decision.rule(costs)
        return self._baseline_model(
            training.schema, np.array(training.classes), costs, rule, probability_function
        )

    def _baseline_model(
        self,
        schema: Schema,
        classes: Array,
        costs: Costs,
        rule: DecisionRule,
        probability_function: ProbabilityFunction,
    ) -> BaselineModel:
        risk = None if self.risk is None else class_position(self.risk, classes.tolist(), "risk")
        strict = self.unseen == "error"
        return BaselineModel(
            type(self).__name__, schema, classes, costs, rule, strict, probability_function, risk
        )

    def _keep(self, data: Dataset, prepared: Prepared, fit: BaselineModel) -> None:
        self._set_model(dataclasses.replace(fit, classes=prepared.classes))

    def _set_model(self, model: BaselineModel) -> None:
        self.scorer_ = model
        self._note_table(model.schema, model.classes)

    @property
    def _predictor(self) -> BaselineModel:
        return self._result("scorer_")
