"""Oblique splits: each node's directions become columns, which the ordinary search then cuts."""

from collections.abc import Sequence

import numpy as np

from skewtree.data.table import Table
from skewtree.growth.directions import find_directions
from skewtree.growth.tasks import Task
from skewtree.growth.training import Training
from skewtree.runtime.arrays import Array
from skewtree.search.binning import unbinned
from skewtree.search.searcher import Found, Request
from skewtree.search.store import RowStore
from skewtree.tree.conditions import Linear

DIRECTIONS = 4
#: Directions are fitted to at most this many rows of each class.
_MOST_CLASS_ROWS = 4000
#: Finding them takes time in the square of the columns.
MOST_COLUMNS = 500


def combinable_columns(training: Training) -> Array:
    numeric = np.array([column.kind == "numeric" for column in training.schema.columns])
    return np.flatnonzero(
        numeric if training.directions is None else numeric & (training.directions == 0)
    )


def search_directions(
    nodes: Sequence[int],
    store: RowStore,
    training: Training,
    task: Task,
    request: Request,
    most_columns: int,
) -> tuple[list[list[Linear]], Found]:
    """Each node's directions, whose thresholds are yet to be set, and the best cut along each."""
    usable, table = combinable_columns(training), training.table
    projections = np.zeros((DIRECTIONS, table.n_rows))
    directions = []
    for node in nodes:
        rows = store.rows_of(node)
        directions.append(_directions_for(rows, usable, training, task, most_columns))
        for projection, linear in zip(projections, directions[-1], strict=False):
            with np.errstate(all="ignore"):  # in the order, and with the overflows, of routing
                for column, factor in zip(linear.columns, linear.coefficients, strict=True):
                    projection[rows] += factor * table.columns[column][rows]
    projected, judge = Table(projections, table.n_rows), request.judge
    free = judge._replace(
        directions=np.zeros(DIRECTIONS if len(judge.directions) else 0, dtype=np.int64)
    )
    batches = list(store.search(nodes, Request(free, np.arange(DIRECTIONS)), unbinned(projected)))
    return directions, Found(*map(np.concatenate, zip(*batches, strict=True)))


def _directions_for(
    rows: Array, usable: Array, training: Training, task: Task, most_columns: int
) -> list[Linear]:
    labels, masses = task.contrasts(training.positions(rows))
    picked, by_class = [], []
    for label in np.flatnonzero(np.bincount(labels)).tolist():
        members = np.flatnonzero(labels == label)
        picked.append(members[:: len(members) // _MOST_CLASS_ROWS + 1])
        by_class.append(np.zeros((len(picked[-1]), labels.max() + 1)))
        by_class[-1][:, label] = masses[picked[-1]] * len(members) / len(picked[-1])
    values = training.table.take(rows[np.concatenate(picked)])[usable]
    found = find_directions(values, np.concatenate(by_class), most_columns, DIRECTIONS)
    return [
        Linear(tuple(usable[list(columns)].tolist()), factors, 0.0) for columns, factors in found
    ]
