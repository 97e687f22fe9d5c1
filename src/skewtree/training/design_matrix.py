"""Encoded columns as the finite, comparable numbers that other learners need."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from skewtree.data.schema import UNSEEN, Schema
from skewtree.runtime.arrays import Floats

MOST_LEVELS = 64
#: In standard deviations. It keeps any value within 32-bit floats, and its square too.
_FURTHEST = 1e6


class DesignMatrix(TransformerMixin, BaseEstimator):
    """Standardises numbers, dates and ordered levels, and gives each common level a 0/1 column.

    A missing number becomes the median, beside a 0/1 column that marks it if training had any. An
    infinite one becomes the furthest that training had.
    """

    def __init__(self, schema: Schema) -> None:
        self.schema = schema

    def fit(self, X: Floats, y: Any = None) -> Self:
        self.levels_: dict[int, Floats] = {}
        #: By column: the least, the median and the greatest value, and then the centre and scale.
        self.numbers_: dict[int, tuple[float, ...]] = {}
        self.marked_ = []
        for i, column in enumerate(self.schema.columns):
            known = X[np.isfinite(X[:, i]), i]
            if len(known) and np.isnan(X[:, i]).any():
                self.marked_.append(i)
            if len(known) and column.kind == "nominal":
                levels, counts = np.unique(known, return_counts=True)
                self.levels_[i] = np.sort(levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]])
            elif len(known):
                size = np.abs(known).max() or 1.0  # so that squares cannot overflow
                middle = float(np.quantile(known, 0.5, method="lower"))
                centre, scale = (known / size).mean() * size, (known / size).std() * size
                self.numbers_[i] = known.min(), middle, known.max(), centre, scale or size
        return self

    def transform(self, X: Floats) -> Floats:
        """Without any usable column, one of zeros."""
        parts: list[Floats] = []
        for i, (least, middle, greatest, centre, scale) in self.numbers_.items():
            values = np.nan_to_num(X[:, i], nan=middle, neginf=least, posinf=greatest)
            if self.schema.columns[i].has_levels:
                values[values == UNSEEN] = middle
            with np.errstate(over="ignore"):
                parts.append(np.clip((values - centre) / scale, -_FURTHEST, _FURTHEST))
        parts += [X[:, i, None] == levels for i, levels in self.levels_.items()]
        parts += [np.isnan(X[:, i]) for i in self.marked_]
        return np.column_stack(parts or [np.zeros(len(X))]).astype(np.float64, copy=False)
