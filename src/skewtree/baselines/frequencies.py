"""What naive Bayes counts, in a form to which more rows can be added."""

import dataclasses
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from skewtree.data.schema import Schema
from skewtree.induction.clauses import n_values
from skewtree.runtime.arrays import Floats, Integers

#: Larger numbers count as this, so that their squares are finite.
_LARGEST = 1e120
#: No class's variance is less than this share of the column's.
_LEAST_VARIANCE = 1e-9


class Moments(NamedTuple):
    """By class: the weight that has a value, its mean, and its squared deviations."""

    weights: Floats
    means: Floats
    squares: Floats

    def plus(self, other: "Moments") -> "Moments":
        weights, gap = self.weights + other.weights, other.means - self.means
        share = _ratio(other.weights, weights)
        between = gap * gap * self.weights * share
        return Moments(weights, self.means + gap * share, self.squares + other.squares + between)


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros(np.shape(above)), where=below > 0)


def _numbers(values: Floats) -> tuple[Floats, Integers]:
    known = np.flatnonzero(np.isfinite(values))
    return values[known].clip(-_LARGEST, _LARGEST), known


@dataclasses.dataclass(frozen=True)
class Frequencies:
    smoothing: float
    n_rows: int
    class_weights: Floats
    #: By column. A table has a line per level and a column per class.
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
    ) -> "Frequencies":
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

    def after(self, earlier: "Frequencies", places: Integers) -> "Frequencies":
        """These and earlier rows together. `places` are the earlier classes among these.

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
        lines = 1 + sum(map(len, self.tables.values())) + 2 * len(self.moments)
        return lines * len(self.class_weights)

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
        """A row that no class can explain gets the classes' shares."""
        joint = self.log_joint(values)
        impossible = ~np.isfinite(joint.max(axis=1))
        joint[impossible] = self.log_joint(np.full((1, values.shape[1]), np.nan))
        return softmax(joint, axis=1)


def _log_shares(table: Floats, pseudo: float) -> Floats:
    """Levels without rows get 0, as does a last line, for missing values and unseen levels."""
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
