"""`Targets`: the true labels or values that predictions are scored against."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from skewtree.costs.matrix import Costs, average_costs, balanced, encode_row_costs, require_prices
from skewtree.data.dataset import Dataset, RowRoles
from skewtree.data.schema import spelling
from skewtree.data.target import Labels, encode_labels, encode_numbers
from skewtree.runtime.arrays import Array, Floats
from skewtree.runtime.errors import SkewtreeError, listing


class Targets(NamedTuple):
    """The true outcome, weight and misclassification costs of each row of a table."""

    #: The model's classes, then any that only these rows have.
    classes: list[Any]
    labels: Array
    weights: Floats
    costs: Costs
    row_costs: Floats | None
    #: The true numbers, for regression, which has no classes.
    values: Floats | None = None
    #: Where a row stands for several cases: their number, and the variance of their values.
    sizes: Array | None = None
    scatter: Floats | None = None
    #: Codes for the rows that a bootstrap must draw together.
    groups: Array | None = None

    @property
    def decisions(self) -> list[Any]:
        """What a prediction can be, in the order of `prices`: the actions, or else the classes."""
        return list(self.costs.actions) or self.classes

    def cases(self, rows: Array, counts: Array | None = None) -> tuple[Array, Floats]:
        """Each row's number of cases, or `counts` of them if given, and the weight of one case."""
        if self.sizes is None:
            return np.ones(len(rows), dtype=np.int64), self.weights[rows]
        return self.sizes[rows] if counts is None else counts, self.weights[rows] / self.sizes[rows]

    def prices(self, rows: Array | slice = slice(None)) -> Floats:
        """The cost of predicting each class for each row, of shape (n_rows, n_classes)."""
        return (
            self.costs.matrix[self.labels[rows]] if self.row_costs is None else self.row_costs[rows]
        )

    def take(self, rows: Array) -> Targets:
        """These rows, without the classes that none of them has."""
        names = ("labels", "weights", "row_costs", "values", "sizes", "scatter", "groups")
        fields = {n: each[rows] for n in names if (each := getattr(self, n)) is not None}
        taken = self._replace(**fields)
        if self.values is not None:
            return taken
        present, labels = np.unique(taken.labels, return_inverse=True)
        decided = slice(None) if self.costs.actions else present
        return taken._replace(
            classes=[self.classes[i] for i in present],
            labels=labels,
            costs=dataclasses.replace(self.costs, matrix=self.costs.matrix[present][:, decided]),
            row_costs=None if taken.row_costs is None else taken.row_costs[:, decided],
        )

    def positions(self, predicted: Any, among: list[Any] | None = None) -> Array:
        """Predicted labels as positions in `decisions`, or `among` the classes."""
        listed = list(known := among or self.decisions)
        positions = label_positions(encode_labels(predicted, len(predicted), np.inf), listed)
        if len(listed) > len(known):
            noun = "action" if self.costs.actions else "class"
            raise SkewtreeError(
                f"The model predicts {listing(listed[len(known) :])}, which is no {noun}."
            )
        return positions


def label_positions(labels: Labels, classes: list[Any]) -> Array:
    """Codes in `classes`, to which labels that it lacks are appended."""
    known = {spelling(label): i for i, label in enumerate(classes)}
    places = []
    for label in labels.classes.tolist():
        place = classes.index(label) if label in classes else known.get(spelling(label))
        if place is None:
            place = len(classes)
            classes.append(label)
        places.append(place)
    return np.array(places, dtype=np.int64)[labels.codes]


def read_targets(data: Dataset, n_rows: int, model_classes: list[Any], costs: Costs) -> Targets:
    """Encode a dataset's target, weights and costs against a model's classes.

    A class that the model never saw is always missed, at the cost of an unlisted error.
    """
    if n_rows == 0:
        raise SkewtreeError("There are no rows to score.")
    roles, y, row_costs = RowRoles.of(data, n_rows), data.y, data.row_costs
    roles.present()  # raises if every row has a weight or count of 0
    weights = np.ones(n_rows) if roles.weights is None else roles.weights
    weights = weights if roles.counts is None else weights * roles.counts
    classes, known = list(model_classes), len(model_classes)
    if not classes:
        if row_costs is not None:
            raise SkewtreeError("row_costs cannot be used with a numeric target.")
        labels, values = np.zeros(n_rows, dtype=np.int64), encode_numbers(y, n_rows)
        return Targets([], labels, weights, costs, None, values, roles.counts, None, roles.groups)
    labels = label_positions(encode_labels(y, n_rows), classes)
    if labels.min() >= known and len(classes) > known + 1:
        raise SkewtreeError(
            f"None of the labels {listing(classes[known:])} is a class of the model, which knows "
            f"{listing(classes[:known])}."
        )
    require_prices(costs, row_costs)
    limited = costs.limited
    if row_costs is not None:
        row_costs = encode_row_costs(row_costs, classes, labels, costs.actions)
        costs = average_costs(row_costs, labels, weights, len(classes), costs.actions)
    elif costs.actions:
        if new := classes[known:]:
            raise SkewtreeError(f"The actions have no prices for the class {listing(new)}.")
        costs = dataclasses.replace(costs, kind="matrix")
    elif costs.kind == "balanced":
        costs = balanced(np.bincount(labels, weights, len(classes)))
    else:
        matrix = 1 - np.eye(len(classes))
        matrix[:known, :known] = costs.matrix
        costs = Costs("equal" if costs.kind == "equal" else "matrix", matrix)
    costs = dataclasses.replace(costs, limited=limited)
    return Targets(
        classes, labels, weights, costs, row_costs, None, roles.counts, None, roles.groups
    )


def cost_weighted_accuracy(targets: Targets, predicted: Array, test_costs: Floats | None) -> float:
    """One minus the cost incurred over the worst possible, each less that of correct labels."""
    prices, rows = targets.prices(), np.arange(len(predicted))
    right = prices.min(axis=1)
    incurred = targets.weights @ (prices[rows, targets.positions(predicted)] - right)
    incurred += 0 if test_costs is None else targets.weights @ test_costs
    worst = targets.weights @ (prices.max(axis=1) - right)
    return float(1 - incurred / worst) if worst > 0 else 1.0
