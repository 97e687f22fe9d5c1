"""Oblique splits: each node's directions become columns, which the ordinary search then cuts."""

from collections.abc import Sequence

import numpy as np

from skewtree.data.table import Table
from skewtree.growth.directions import find_directions
from skewtree.growth.sampling import Thinned, thinned
from skewtree.growth.tasks import Task
from skewtree.growth.training import TrainingSet
from skewtree.runtime.arrays import Array
from skewtree.search.nodes import Store
from skewtree.search.searcher import BestCuts, SearchRequest
from skewtree.tree.conditions import Linear

DIRECTIONS = 4
#: Directions are fitted to at most this many rows of each class.
_MOST_CLASS_ROWS = 4000
#: Finding them takes time in the square of the columns.
MOST_COLUMNS = 500


def combinable_columns(training: TrainingSet) -> Array:
    numeric = np.array([column.kind == "numeric" for column in training.schema.columns])
    return np.flatnonzero(
        numeric if training.directions is None else numeric & (training.directions == 0)
    )


def search_directions(
    nodes: Sequence[int],
    store: Store,
    training: TrainingSet,
    task: Task,
    request: SearchRequest,
    most_columns: int,
) -> tuple[list[list[Linear]], BestCuts]:
    """Each node's directions, whose thresholds are yet to be set, and the best cut along each."""
    usable, split_params = combinable_columns(training), request.split_params
    directions = [
        _directions_for(sample, usable, most_columns) if sample else []
        for sample in thinned(training, task, store, nodes, _MOST_CLASS_ROWS)
    ]
    projected = training.per_part(_projected, directions, [store.rows_of(node) for node in nodes])
    free = split_params._replace(
        directions=np.zeros(DIRECTIONS if len(split_params.directions) else 0, dtype=np.int64)
    )
    columns = training.other_columns(projected, DIRECTIONS)
    batches = list(store.search(nodes, SearchRequest(free, np.arange(DIRECTIONS)), columns))
    return directions, BestCuts(*map(np.concatenate, zip(*batches, strict=True)))


def _projected(part: TrainingSet, directions: list[list[Linear]], rows: list[Array]) -> Table:
    table = part.table
    projections = np.zeros((DIRECTIONS, table.n_rows))
    for linears, own in zip(directions, rows, strict=True):
        for projection, linear in zip(projections, linears, strict=False):
            with np.errstate(all="ignore"):  # in the order, and with the overflows, of routing
                for column, factor in zip(linear.columns, linear.coefficients, strict=True):
                    projection[own] += factor * table.columns[column][own]
    return Table(projections, table.n_rows)


def _directions_for(sample: Thinned, usable: Array, most_columns: int) -> list[Linear]:
    by_class = np.zeros((len(sample.labels), sample.labels.max() + 1))
    by_class[np.arange(len(by_class)), sample.labels] = sample.masses
    found = find_directions(sample.values[usable], by_class, most_columns, DIRECTIONS)
    return [
        Linear(tuple(usable[list(columns)].tolist()), factors, 0.0) for columns, factors in found
    ]
