"""Baselines that give probabilities without a tree or rules, and decide as the trees do."""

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

#: From encoded values, with a line per row, to a probability for each class. It can be pickled.
ProbabilityFunction = Callable[[Floats], Floats]


#: A classifier that has only scores is calibrated on so many folds.
CALIBRATION_FOLDS = 3


def table_values(X: Any, schema: Schema, strict: bool, owner: str) -> Floats:
    """A user's table as in training, with a line per row."""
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
    chances: ProbabilityFunction
    #: The position of the class that the user gave as `risk`.
    named_risk: int | None = None
    feature_costs = None

    @property
    def pipeline(self) -> Any:
        """The scikit-learn pipeline behind it. It has none if there was nothing to learn."""
        return getattr(getattr(self.chances, "inner", None), "pipeline", None)

    def predict_rows(self, training: TrainingSet, rows: Array) -> RowPredictions:
        probabilities = self.chances(training.table.by_row(rows))
        return RowPredictions(decide(probabilities, self.rule), probabilities)

    def values(self, X: Any) -> Floats:
        return table_values(X, self.schema, self.strict, self.name)

    def predict_proba(self, X: Any, n_jobs: int | None = None) -> Floats:
        if is_lazy(X):
            return map_rows(X, self.predict_proba, self.classes.tolist())
        values = self.values(X)
        return self.chances(values) if len(values) else np.empty((0, len(self.classes)))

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
    """Training rows, whose classes are numbered without gaps."""

    schema: Schema
    values: Floats
    labels: Integers
    #: Their mean is 1.
    weights: Floats
    seed: int
    n_jobs: int
    #: Each row's group, or its period, which a method that holds rows out must keep together.
    units: Integers | None

    @property
    def priors(self) -> Floats:
        return np.bincount(self.labels, self.weights) / len(self.labels)


@dataclasses.dataclass(frozen=True)
class _AmongAll:
    """The classes that training lacked get no probability."""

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
    """With `row_costs`, new rows are decided by each class's average costs."""

    def _chances(self, sample: BaselineRows) -> ProbabilityFunction:
        raise NotImplementedError

    def _chances_on(
        self, training: TrainingSet, seed: int, threads: Threads
    ) -> ProbabilityFunction:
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
        inner = self._chances(sample) if can_learn else partial(_constant, sample.priors)
        return _AmongAll(inner, present, len(training.classes))

    def _learn(self, training: TrainingSet, settings: Settings, threads: Threads) -> BaselineModel:
        refit = partial(self._chances_on, seed=settings.seed, threads=threads)
        chances, costs = refit(training), training.costs
        rule = fit_decision(training, settings, chances, refit) or settings.decision.rule(costs)
        return self._scorer(training.schema, np.array(training.classes), costs, rule, chances)

    def _scorer(
        self,
        schema: Schema,
        classes: Array,
        costs: Costs,
        rule: DecisionRule,
        chances: ProbabilityFunction,
    ) -> BaselineModel:
        risk = None if self.risk is None else class_position(self.risk, classes.tolist(), "risk")
        strict = self.unseen == "error"
        return BaselineModel(
            type(self).__name__, schema, classes, costs, rule, strict, chances, risk
        )

    def _keep(self, data: Dataset, prepared: Prepared, fit: BaselineModel) -> None:
        self._hold(dataclasses.replace(fit, classes=prepared.classes))

    def _hold(self, scorer: BaselineModel) -> None:
        self.scorer_ = scorer
        self._note_table(scorer.schema, scorer.classes)

    @property
    def _predictor(self) -> BaselineModel:
        return self._result("scorer_")
