"""Costs that differ from row to row: a line per row, a column per predicted class."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from skewtree.costs.matrix import Costs, class_position
from skewtree.data.conversion import convert
from skewtree.data.schema import Column
from skewtree.data.sources import Source, as_array, open_source
from skewtree.data.target import finite_numbers, open_rows
from skewtree.runtime.arrays import Array, Floats
from skewtree.runtime.errors import SkewtreeError, listing, rows_named


def encode_row_costs(row_costs: Any, classes: Sequence[Any], labels: Array) -> Floats:
    """A frame or mapping with a column per class, or an array with them in sorted order."""
    source = _cost_source(row_costs, len(labels))
    names = source.names or [str(label) for label in classes]
    positions = [class_position(name, classes, "row_costs") for name in names]
    if source.shape[1] != len(classes) or len(set(positions)) != len(classes):
        raise SkewtreeError(
            f"row_costs needs one column for each class ({listing(classes)}), holding the cost of "
            f"predicting it, but has {source.shape[1]} columns."
        )
    costs = np.empty((len(labels), len(classes)))
    for i, position in enumerate(positions):
        name = f"row_costs[{names[i]!r}]"
        values = convert(source.column(i), Column(name, "numeric"))
        costs[:, position] = finite_numbers(values, name, len(labels))
    if (cheaper := (row_regret(costs, labels) < 0).any(axis=1)).any():
        raise SkewtreeError(
            "In row_costs a wrong answer is cheaper than the right one in "
            f"{rows_named(np.flatnonzero(cheaper))}. Each column is the cost of predicting that "
            f"class, in the order {listing(classes)} unless the columns are named."
        )
    return costs


def _cost_source(row_costs: Any, n_rows: int) -> Source:
    """A mapping's columns are matched by position, and a single number stands for every row."""
    if not isinstance(row_costs, Mapping):
        if len(getattr(row_costs, "shape", ())) != 2 and as_array(row_costs).ndim != 2:
            raise SkewtreeError(
                "row_costs must be a table with a column for each class, or a mapping from each "
                "class to the rows' costs of predicting it."
            )
        return open_source(row_costs)
    columns = [
        open_rows([costs] * n_rows if np.isscalar(costs) else costs, f"row_costs[{key!r}]", n_rows)
        for key, costs in row_costs.items()
    ]
    return Source((n_rows, len(columns)), list(map(str, row_costs)), columns.__getitem__)


def row_regret(row_costs: Floats, labels: Array) -> Floats:
    """What each prediction costs beyond the right one."""
    return row_costs - row_costs[np.arange(len(labels)), labels][:, None]


def average_costs(row_costs: Floats, labels: Array, weights: Floats) -> Costs:
    """The matrix that charges each class what its rows cost on average."""
    class_weights = np.bincount(labels, weights, row_costs.shape[1])
    return averaged(total_costs(row_costs, labels, weights), class_weights)


def total_costs(row_costs: Floats, labels: Array, weights: Floats) -> Floats:
    """By truth and prediction."""
    n_classes = row_costs.shape[1]
    return np.array([np.bincount(labels, weights * costs, n_classes) for costs in row_costs.T]).T


def averaged(totals: Floats, class_weights: Floats) -> Costs:
    return Costs("rows", totals / np.where(class_weights > 0, class_weights, 1)[:, None])
