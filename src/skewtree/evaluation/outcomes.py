"""Held-out rows with what each label would cost them."""

from typing import Any, NamedTuple

import numpy as np

from skewtree.costs.matrix import Costs, balanced
from skewtree.costs.rows import encode_row_costs
from skewtree.data.schema import spelling
from skewtree.data.target import Labels, encode_labels, encode_weights
from skewtree.runtime.arrays import Array, Floats
from skewtree.runtime.errors import SkewtreeError, listing


class Truth(NamedTuple):
    #: The model's classes, then any that only these rows have.
    classes: list[Any]
    labels: Array
    weights: Floats
    #: A line per row: the cost of predicting each class.
    prices: Floats

    def positions(self, predicted: Any) -> Array:
        return _positions(encode_labels(predicted, len(self.labels)), self.classes)


def _positions(labels: Labels, classes: list[Any]) -> Array:
    """Codes in `classes`, to which labels that it lacks are appended."""
    known = {spelling(label): i for i, label in enumerate(classes)}
    places = []
    for label in labels.classes.tolist():
        place = classes.index(label) if label in classes else known.get(spelling(label))
        if place is None:
            place = len(classes)
            classes.append(label)
        places.append(place)
    return np.array(places)[labels.codes]


def read_truth(
    y: Any, n_rows: int, model_classes: Array, costs: Costs, sample_weight: Any, row_costs: Any
) -> Truth:
    if n_rows == 0:
        raise SkewtreeError("There are no rows to score.")
    classes, known = model_classes.tolist(), len(model_classes)
    labels = _positions(encode_labels(y, n_rows), classes)
    if known > 1 and labels.min() >= known and n_rows > 1 and len(classes) > known + 1:
        raise SkewtreeError(
            f"None of the labels {listing(classes[known:])} is a class of the model, which knows "
            f"{listing(classes[:known])}."
        )
    weights = encode_weights(sample_weight, n_rows)
    weights = np.ones(n_rows) if weights is None else weights
    if row_costs is not None:
        return Truth(classes, labels, weights, encode_row_costs(row_costs, classes, labels))
    matrix = 1 - np.eye(len(classes))
    matrix[:known, :known] = costs.matrix
    if costs.kind == "balanced":
        matrix = balanced(np.bincount(labels, weights, len(classes))).matrix
    return Truth(classes, labels, weights, matrix[labels])


def cost_weighted_accuracy(
    predicted: Array, y: Any, classes: Array, costs: Costs, sample_weight: Any, row_costs: Any
) -> float:
    truth = read_truth(y, len(predicted), classes, costs, sample_weight, row_costs)
    rows = np.arange(len(predicted))
    right = truth.prices[rows, truth.labels]
    incurred = truth.weights @ (truth.prices[rows, truth.positions(predicted)] - right)
    worst = truth.weights @ (truth.prices.max(axis=1) - right)
    return float(1 - incurred / worst) if worst > 0 else 1.0
