"""The clauses that rule learners make, and the one-column views from which they make them."""

import numpy as np

from skewtree.data.schema import Column, Schema
from skewtree.growth.training import TrainingSet
from skewtree.runtime.arrays import Floats
from skewtree.tree.paths import Clause
from skewtree.tree.regions import Region, nothing


def values_in(training: TrainingSet, column: int) -> Floats:
    values = training.table.columns[column]
    return values if len(training.rows) == len(values) else values[training.rows]


def relative_masses(training: TrainingSet) -> Floats:
    """Each row's mass, as a multiple of the mean, and never quite 0."""
    masses = training.row_masses()
    return np.maximum(masses / (masses.mean() or 1), 1e-9)


def n_values(column: Column) -> int:
    """Of a column that has levels, or is true or false."""
    return len(column.levels) if column.has_levels else 2


def value_codes(values: Floats) -> Floats:
    """Levels from 1 up, and 0 for missing."""
    return np.fmax(values + 1, 0).astype(np.int64)


def value_clause(position: int, code: int, schema: Schema) -> Clause:
    """For one of the `value_codes`. Any kind of column can be missing."""
    if code == 0:
        return Clause(nothing(position, schema), True)
    if schema.columns[position].has_levels:
        return Clause(Region(position, levels=frozenset({code - 1})), False)
    return Clause(Region(position, *((None, 0.5) if code == 1 else (0.5, None))), False)


def range_clause(position: int, low: float | None, high: float | None, schema: Schema) -> Clause:
    """Above `low` and up to `high`. An ordinal column's bounds lie between its codes."""
    if not (column := schema.columns[position]).has_levels:
        return Clause(Region(position, low, high), False)
    first = 0 if low is None else int(low) + 1
    stop = len(column.levels) if high is None else int(high) + 1
    return Clause(Region(position, levels=frozenset(range(first, stop))), False)
