"""Naive Bayes for mixed columns."""

import dataclasses
from typing import Any, NamedTuple, Self, cast

import msgspec
import numpy as np
from scipy.special import softmax

from skewtree.costs import parse_decision
from skewtree.costs.decisions import FittedDecision
from skewtree.costs.matrix import resolve_costs
from skewtree.data.dataset import Dataset
from skewtree.data.encoding import ColumnKinds, encode_for_fitting, encode_for_predicting
from skewtree.data.schema import Column, Schema, spelling
from skewtree.data.sources import Source, open_source
from skewtree.data.target import encode_labels, encode_weights
from skewtree.fitting.baseline import Baseline, ProbabilityFunction
from skewtree.fitting.prepare import one_column
from skewtree.rules.build import n_values
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.errors import SkewtreeError, listing, notify
from skewtree.runtime.options import amount
from skewtree.runtime.threads import Threads
from skewtree.training.training_set import TrainingSet

#: Larger numbers are clipped to this, so that their squares are finite.
_LARGEST = 1e120
#: No class's variance is less than this share of the column's.
_LEAST_VARIANCE = 1e-9


class Moments(NamedTuple):
    """For one numeric column, by class: the total weight, the mean and the sum of squares."""

    weights: Floats
    means: Floats
    squares: Floats

    def plus(self, other: Moments) -> Moments:
        weights, gap = self.weights + other.weights, other.means - self.means
        share = _ratio(other.weights, weights)
        between = gap * gap * self.weights * share
        return Moments(weights, self.means + gap * share, self.squares + other.squares + between)


@dataclasses.dataclass(frozen=True)
class Frequencies:
    """The sufficient statistics of naive Bayes. Calling it gives class probabilities."""

    smoothing: float
    n_rows: int
    class_weights: Floats
    #: By column position. Each table has the shape (n_levels, n_classes).
    tables: dict[int, Floats]
    moments: dict[int, Moments]

    @classmethod
    def of(
        cls,
        schema: Schema,
        values: Floats,
        labels: Integers,
        weights: Floats,
        k: int,
        smoothing: float,
    ) -> Frequencies:
        tables, moments = {}, {}
        for i, column in enumerate(schema.columns):
            own, known = _numbers(values[:, i])
            classes, amounts = labels[known], weights[known]
            if column.kind in ("numeric", "date"):
                totals = np.bincount(classes, amounts, k)
                means = _ratio(np.bincount(classes, amounts * own, k), totals)
                squares = np.bincount(classes, amounts * (own - means[classes]) ** 2, k)
                moments[i] = Moments(totals, means, squares)
            elif column.kind != "ignore":
                cells = np.bincount(
                    own.astype(np.int64) * k + classes, amounts, n_values(column) * k
                )
                tables[i] = cells.reshape(-1, k).astype(np.float64)
        return cls(smoothing, len(labels), np.bincount(labels, weights, k), tables, moments)

    def after(self, earlier: Frequencies, places: Integers) -> Frequencies:
        """Merge with the statistics of earlier rows, whose classes are at `places` among these.

        Levels have only been appended since, and a column has changed kind only if it was empty.
        """
        spread = np.eye(len(self.class_weights))[places]
        tables, moments = dict(self.tables), dict(self.moments)
        for i in tables.keys() & earlier.tables.keys():
            room = (0, len(tables[i]) - len(earlier.tables[i])), (0, 0)
            tables[i] = tables[i] + np.pad(earlier.tables[i] @ spread, room)
        for i in moments.keys() & earlier.moments.keys():
            moments[i] = Moments(*(each @ spread for each in earlier.moments[i])).plus(moments[i])
        weights = self.class_weights + earlier.class_weights @ spread
        return Frequencies(self.smoothing, self.n_rows + earlier.n_rows, weights, tables, moments)

    @property
    def n_parameters(self) -> int:
        per_class = 1 + sum(map(len, self.tables.values())) + 2 * len(self.moments)
        return per_class * len(self.class_weights)

    def has_values(self, column: int) -> bool:
        if column in self.moments:
            return bool(self.moments[column].weights.any())
        return column in self.tables and bool(self.tables[column].any())

    def log_joint(self, values: Floats) -> Floats:
        """The logarithm of each class's share times the likelihood of the values that a row has."""
        # Smoothing is in rows of average weight, so that only the weights' ratios matter.
        pseudo = self.smoothing * self.class_weights.sum() / self.n_rows
        with np.errstate(divide="ignore", over="ignore"):
            found = np.tile(np.log(self.class_weights / self.class_weights.sum()), (len(values), 1))
            for i, table in self.tables.items():
                codes = np.nan_to_num(values[:, i], nan=-1).astype(np.int64)
                found += _log_shares(table, pseudo)[codes]
            for i, moments in self.moments.items():
                own, known = _numbers(values[:, i])
                means, variances = _normals(moments, pseudo)
                if variances.all():  # a constant column says nothing
                    squared = (own[:, None] - means) ** 2 / variances
                    found[known] -= (squared + np.log(2 * np.pi * variances)) / 2
        return found

    def __call__(self, values: Floats) -> Floats:
        """Class probabilities. A row that is impossible under every class gets the priors."""
        joint = self.log_joint(values)
        impossible = ~np.isfinite(joint.max(axis=1))
        joint[impossible] = self.log_joint(np.full((1, values.shape[1]), np.nan))
        return softmax(joint, axis=1)


class NaiveBayes(Baseline, method="naive_bayes"):
    """Naive Bayes, with level frequencies for categories and Gaussians for numbers and dates.

    Missing values, infinite ones and unseen levels are skipped.

    Parameters
    ----------
    smoothing : float, default=1
        Rows added to each level of each class, and rows of the pooled variance added to each
        class's own. 0 gives the plain frequencies.
    cost, decision, risk, column_kinds, unseen, n_jobs, random_state
        As in `TreeClassifier`.


    Examples
    --------
    >>> st.baselines.NaiveBayes().fit(X, y).predict(X.head(2)).tolist()
    ['good', 'bad']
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

    def _fit_on(self, training: TrainingSet, seed: int, threads: Threads) -> ProbabilityFunction:
        values, k = training.table.by_row(training.rows), len(training.classes)
        smoothing = amount(self._parameters(), "smoothing")
        counted = Frequencies.of(
            training.schema, values, training.labels, training.row_weights, k, smoothing
        )
        return dataclasses.replace(counted, n_rows=training.n_cases)

    @property
    def _frequencies(self) -> Frequencies:
        return cast(Frequencies, self._predictor.probability_function)

    @property
    def n_parameters_(self) -> int:
        """The number of class shares, level frequencies, means and variances."""
        return self._frequencies.n_parameters

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """The logarithm of P(class) times the likelihood of the values that each row has.

        Parameters
        ----------
        X : table

        Returns
        -------
        ndarray of shape (n_rows, n_classes)

        Examples
        --------
        >>> st.baselines.NaiveBayes().fit(X, y).predict_joint_log_proba(X.head(3)).shape
        (3, 2)
        """
        return self._frequencies.log_joint(self.scorer_.values(X))

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows to those already learned from. The result is that of one fit on them all.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`. Later rows may bring new levels and new classes.
        classes : list of labels, optional
            All the classes. Give them if `cost` names one that the first rows lack.

        Returns
        -------
        self

        Examples
        --------
        >>> bayes = st.baselines.NaiveBayes().partial_fit(X[:500], y[:500])
        >>> bayes.partial_fit(X[500:], y[500:]).predict(X.head(2)).tolist()
        ['good', 'bad']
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
        self._set_model(self._baseline_model(schema, every, costs, decision.rule(costs), counted))
        return self

    def _schema_with(self, source: Source) -> Schema:
        """The schema so far, with any new levels of these rows appended."""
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


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros(np.shape(above)), where=below > 0)


def _numbers(values: Floats) -> tuple[Floats, Integers]:
    known = np.flatnonzero(np.isfinite(values))
    return values[known].clip(-_LARGEST, _LARGEST), known


def _log_shares(table: Floats, pseudo: float) -> Floats:
    """Log P(level given class). It is 0 for empty levels, and in a last row for missing values.

    Unseen levels use that last row too.
    """
    seen, found = np.flatnonzero(table.any(axis=1)), np.zeros((len(table) + 1, table.shape[1]))
    counts = table[seen] + pseudo
    counts[:, ~counts.any(axis=0)] = 1  # a class that never has a value
    found[seen] = np.log(counts / counts.sum(axis=0))
    return found


def _normals(moments: Moments, pseudo: float) -> tuple[Floats, Floats]:
    """Variances are pulled towards the pooled one. A class without values gets the column's."""
    weights, means, squares = moments
    total = weights.sum() or 1
    mean, pooled = weights @ means / total, squares.sum() / total
    overall = pooled + weights @ (means - mean) ** 2 / total
    overall *= overall > (1e-13 * mean) ** 2  # less is rounding
    variances = np.maximum(
        _ratio(squares + pseudo * pooled, weights + pseudo), _LEAST_VARIANCE * overall
    )
    return np.where(weights > 0, means, mean), np.where(weights > 0, variances, overall) * (
        overall > 0
    )


def _widened(column: Column, source: Source, place: int) -> Column:
    """The column with the new levels in `source`. One that was all missing takes the new kind."""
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
