"""Baselines that give probabilities without a tree or rules, and decide as the trees do."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, NoReturn, Self, cast

import numpy as np

from skewtree.baselines.base import Alternative
from skewtree.costs.decisions import Evidence, FittedDecision, Rule
from skewtree.costs.matrix import Costs
from skewtree.costs.wording import cost_sentences
from skewtree.data.encoding import encode_for_predicting
from skewtree.data.lazy import is_lazy, map_rows
from skewtree.data.schema import Schema
from skewtree.growth.evidence import FOLDS
from skewtree.growth.settings import Settings
from skewtree.growth.training import Training
from skewtree.model.fitted import Model
from skewtree.model.summary import section
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.threads import Threads
from skewtree.tree.prediction import decide
from skewtree.tree.wording import printable

#: From encoded values, with a line per row, to a probability for each class. It can be pickled.
Chances = Callable[[Floats], Floats]


def table_values(X: Any, schema: Schema, strict: bool, owner: str) -> Floats:
    """A user's table as in training, with a line per row."""
    return encode_for_predicting(X, schema, schema.usable, strict, owner).by_row()


class NothingToShow(SkewtreeError, AttributeError):
    """Also an `AttributeError`, so that `hasattr(baseline, "feature_importances_")` is False."""


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Scorer:
    """A fitted baseline. It answers as a `Model` does, and refuses all that needs a tree."""

    name: str
    schema: Schema
    classes: Array
    costs: Costs
    rule: Rule
    strict: bool
    chances: Chances
    tariff = None

    def __getattr__(self, attribute: str) -> NoReturn:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        raise NothingToShow(
            f"{self.name} is a baseline to compare against. It has no tree or rules to show, "
            "save or export."
        )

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


class Sample(NamedTuple):
    """Training rows, whose classes are numbered without gaps."""

    schema: Schema
    values: Floats
    labels: Integers
    #: Their mean is 1.
    weights: Floats
    seed: int
    n_jobs: int

    @property
    def priors(self) -> Floats:
        return np.bincount(self.labels, self.weights) / len(self.labels)


@dataclasses.dataclass(frozen=True)
class _AmongAll:
    """The classes that training lacked get no probability."""

    inner: Chances
    present: Integers
    n_classes: int

    def __call__(self, values: Floats) -> Floats:
        found = np.zeros((len(values), self.n_classes))
        found[:, self.present] = self.inner(values)
        return found


def _constant(priors: Floats, values: Floats) -> Floats:
    return np.tile(priors, (len(values), 1))


class Baseline(Alternative):
    """With `row_costs`, new rows are decided by each class's average costs."""

    def _chances(self, sample: Sample) -> Chances:
        raise NotImplementedError

    def _chances_on(self, training: Training, seed: int, threads: Threads) -> Chances:
        present, labels = np.unique(training.labels, return_inverse=True)
        values, weights = training.table.by_row(training.rows), training.row_weights
        sample = Sample(
            training.schema, values, labels, weights / weights.mean(), seed, threads.count
        )
        can_learn = len(present) > 1 and training.schema.usable
        inner = self._chances(sample) if can_learn else partial(_constant, sample.priors)
        return _AmongAll(inner, present, len(training.classes))

    def _learned(
        self, training: Training, settings: Settings, threads: Threads
    ) -> tuple[Chances, Rule]:
        def learn(part: Training) -> Chances:
            return self._chances_on(part, settings.seed, threads)

        chances, decision = learn(training), settings.decision
        if not isinstance(decision, FittedDecision):
            return chances, decision.rule(training.costs)
        evidence = _evidence(training, chances, learn, decision.out_of_fold, settings.seed)
        return chances, decision.fit(evidence, training.costs, training.classes, settings.seed)

    def _fit(self, X: Any, y: Any, sample_weight: Any, row_costs: Any) -> Self:
        with Threads(self.n_jobs) as threads:
            training, settings, classes, *_ = self._prepare(X, y, sample_weight, row_costs, threads)
            chances, rule = self._learned(training, settings, threads)
        return self._hold(training.schema, classes, training.costs, rule, chances)

    def _hold(
        self, schema: Schema, classes: Array, costs: Costs, rule: Rule, chances: Chances
    ) -> Self:
        strict = self.unseen == "error"
        self.scorer_ = Scorer(type(self).__name__, schema, classes, costs, rule, strict, chances)
        self.classes_ = classes
        self._note_columns(schema)
        return self

    @property
    def _fitted(self) -> Model:
        return cast(Model, self.scorer_) if "scorer_" in vars(self) else super()._fitted


def _evidence(
    training: Training,
    chances: Chances,
    learn: Callable[[Training], Chances],
    out_of_fold: bool,
    seed: int,
) -> Evidence:
    values, weights = training.table.by_row(training.rows), training.row_weights
    fitted = chances(values)
    held_out, folds, by_fold = fitted.copy(), np.zeros(len(values), dtype=np.int64), []
    for fold, (kept, held) in enumerate(training.folds(FOLDS, seed) if out_of_fold else ()):
        everywhere = learn(training.subset(kept))(values)
        held_out[held], folds[held] = everywhere[held], fold
        by_fold.append(everywhere[kept])
    costs, supported = training.weighted_regrets(), np.ones(fitted.shape, dtype=bool)
    return Evidence(fitted, held_out, by_fold, supported, folds, training.labels, weights, costs)
