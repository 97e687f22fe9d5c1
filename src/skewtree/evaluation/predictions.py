"""What a model said about held-out rows, pooled so that figures do not loop over rows."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from skewtree.evaluation.outcomes import Truth
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.pooling import cells_of


class Predictions(NamedTuple):
    """One model's answers for some rows of a table."""

    rows: Integers
    #: Positions in the classes, or numbers.
    predicted: Array
    #: A column per class, or None if the model gives only labels.
    scores: Floats | None
    #: Whether the scores are probabilities, rather than only a ranking.
    calibrated: bool
    leaves: float = np.nan
    #: What each row paid for the tests on its path.
    test_costs: Floats | None = None

    def take(self, kept: Array) -> "Predictions":
        fields: Any = (each[kept] if isinstance(each, np.ndarray) else each for each in self)
        return Predictions(*fields)


class Cells:
    """The predictions of one or more models, with rows that are alike in every way as one cell."""

    def __init__(self, truth: Truth, parts: list[Predictions]) -> None:
        rows = np.concatenate([part.rows for part in parts])
        predicted = np.concatenate([part.predicted for part in parts])
        scores = _joined([part.scores for part in parts])
        # An error rate is in no currency, so the prices of tests cannot be added to it.
        priced = truth.costs.kind not in ("balanced", "equal")
        test_costs = _joined([part.test_costs for part in parts]) if priced else None
        sizes = None if truth.sizes is None else truth.sizes[rows]
        weights = truth.weights[rows] if sizes is None else truth.weights[rows] / sizes
        keys = [predicted, truth.labels[rows], weights]
        keys += [] if scores is None else list(scores.T)
        keys += [] if test_costs is None else [test_costs]
        keys += [] if truth.row_costs is None else list(truth.row_costs[rows].T)
        cell, example = cells_of(keys)

        self.n_classes, self.costs = len(truth.classes), truth.costs
        self.calibrated = all(part.calibrated for part in parts)
        self.sizes = np.bincount(cell, sizes).astype(np.int64, copy=False)
        self.labels, self.predicted = truth.labels[rows[example]], predicted[example]
        self.row_weights = weights[example]
        self.prices = truth.prices(rows[example])
        self.scores = None if scores is None else scores[example]
        self.test_costs = None if test_costs is None else test_costs[example]

    @property
    def weights(self) -> Floats:
        return self.sizes * self.row_weights

    @cached_property
    def ranks(self) -> list[Integers]:
        """For each class, each cell's place among the distinct scores, from the highest."""
        assert self.scores is not None
        return [np.unique(-column, return_inverse=True)[1] for column in self.scores.T]


def _joined(arrays: list[Floats | None]) -> Floats | None:
    present = [array for array in arrays if array is not None]
    return np.concatenate(present) if len(present) == len(arrays) else None
