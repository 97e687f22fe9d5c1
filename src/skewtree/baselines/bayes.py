"""Naive Bayes for mixed columns."""

import dataclasses
from typing import Any, Self, cast

import msgspec
import numpy as np

from skewtree.baselines.frequencies import Frequencies
from skewtree.baselines.scoring import Baseline, ProbabilityFunction
from skewtree.costs import parse_decision
from skewtree.costs.decisions import FittedDecision
from skewtree.costs.matrix import resolve_costs
from skewtree.data.dataset import Dataset
from skewtree.data.encoding import ColumnKinds, encode_for_fitting, encode_for_predicting
from skewtree.data.schema import Column, Schema, spelling
from skewtree.data.sources import Source, open_source
from skewtree.data.target import encode_labels, encode_weights
from skewtree.estimators.preparation import one_column
from skewtree.growth.training import TrainingSet
from skewtree.runtime.arrays import Array, Floats
from skewtree.runtime.errors import SkewtreeError, listing, notify
from skewtree.runtime.parameters import amount
from skewtree.runtime.threads import Threads


class NaiveBayes(Baseline, method="naive_bayes"):
    """Level frequencies for categories, and a normal curve for numbers and dates, by class.

    Missing values, infinite ones and unseen levels are skipped.

    Parameters
    ----------
    smoothing : float, default=1
        Rows added to each level of each class, and rows of the pooled variance added to each
        class's own. 0 gives the plain frequencies.
    cost, decision, risk, column_kinds, unseen, n_jobs, random_state
        As in `TreeClassifier`.
    """

    def __init__(
        self,
        smoothing: float = 1.0,
        *,
        cost: Any = "balanced",
        decision: Any = "min_cost",
        risk: Any = None,
        column_kinds: ColumnKinds | None = None,
        unseen: str = "default",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(cost, decision, risk, column_kinds, unseen, n_jobs, random_state)
        self.smoothing = smoothing

    def _chances_on(
        self, training: TrainingSet, seed: int, threads: Threads
    ) -> ProbabilityFunction:
        values, k = training.table.by_row(training.rows), len(training.classes)
        smoothing = amount(self._parameters(), "smoothing")
        counted = Frequencies.of(
            training.schema, values, training.labels, training.row_weights, k, smoothing
        )
        return dataclasses.replace(counted, n_rows=training.n_cases)

    @property
    def _frequencies(self) -> Frequencies:
        return cast(Frequencies, self._predictor.chances)

    @property
    def n_parameters_(self) -> int:
        """The number of class shares, level frequencies, means and variances."""
        return self._frequencies.n_parameters

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """The logarithm of P(class) times the P(value | class) of each value that a row has."""
        return self._frequencies.log_joint(self.scorer_.values(X))

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows to those already learned from. The result is that of one fit on them all.

        Later rows may bring new levels and new classes. Give `classes` if `cost` names one that
        the first rows lack.
        """
        given, earlier = self._parameters(), getattr(self, "scorer_", None)
        decision = parse_decision(given["decision"])
        if isinstance(decision, FittedDecision) or (earlier and earlier.costs.kind == "rows"):
            what = f"decision='{decision}'" if isinstance(decision, FittedDecision) else "row_costs"
            raise SkewtreeError(
                f"partial_fit cannot be used with {what}: that needs all rows at once."
            )
        source = open_source(Dataset(X, y, sample_weight).aligned().X)
        schema, n_rows = self._schema_with(source), source.shape[0]
        table = encode_for_predicting(X, schema, schema.usable, True, type(self).__name__)
        labels, weights = (
            encode_labels(one_column(y), n_rows),
            encode_weights(sample_weight, n_rows),
        )
        every = _all_classes(labels.classes, classes, earlier and earlier.classes)
        weights = np.ones(n_rows) if weights is None else weights
        kept = np.flatnonzero(weights)
        counted = Frequencies.of(
            schema,
            table.take(kept).T,
            np.searchsorted(every, labels.classes)[labels.codes[kept]],
            weights[kept],
            len(every),
            amount(given, "smoothing"),
        )
        if earlier:
            counted = counted.after(self._frequencies, np.searchsorted(every, earlier.classes))
        costs = resolve_costs(self.cost, every.tolist(), counted.class_weights)
        self._hold(self._scorer(schema, every, costs, decision.rule(costs), counted))
        return self

    def _schema_with(self, source: Source) -> Schema:
        """The columns so far, with these rows' new levels after their own."""
        if not hasattr(self, "scorer_") or 0 in source.shape:
            schema, _, notices = encode_for_fitting(source, self.column_kinds, True)
            for notice in notices:
                notify(notice)
            return schema
        schema, columns = self.scorer_.schema, []
        names = source.names if source.names and schema.named else schema.names[: source.shape[1]]
        for i, column in enumerate(schema.columns):
            is_empty = column.kind == "numeric" and not self._frequencies.has_values(i)
            if column.name in names and (column.has_levels or is_empty):
                column = _widened(column, source, names.index(column.name))
            columns.append(column)
        return Schema(tuple(columns), schema.named)


def _widened(column: Column, source: Source, place: int) -> Column:
    """A column that has had no value yet takes the kind of its first."""
    alone = Source((source.shape[0], 1), [column.name], lambda _: source.column(place))
    kinds = {column.name: "nominal"} if column.has_levels else None
    (found,) = encode_for_fitting(alone, kinds, False).schema.columns
    if not column.levels:
        return found
    known = set(map(spelling, column.levels))
    levels = (*column.levels, *(level for level in found.levels if spelling(level) not in known))
    if any(isinstance(level, str) for level in levels):
        levels = tuple(map(spelling, levels))
    return msgspec.structs.replace(column, levels=levels)


def _all_classes(own: Array, given: Any, earlier: Array | None) -> Array:
    parts = [own, *([] if earlier is None else [earlier])]
    if given is not None:
        parts.append(encode_labels(listed := list(given) * 2, len(listed)).classes)
        if strays := [label for label in own.tolist() if label not in parts[-1].tolist()]:
            raise SkewtreeError(f"y has the labels {listing(strays)}, which classes leaves out.")
    if len({part.dtype == object for part in parts}) > 1:
        raise SkewtreeError("The labels must be all text or all numbers, in every call.")
    return np.unique(np.concatenate(parts))
