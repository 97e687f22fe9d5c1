"""Oblique splits: finding directions on a few columns, which the ordinary search then cuts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from skewtree.data.table import Table
from skewtree.growth.subsample import Subsample, subsamples
from skewtree.growth.tasks import Task
from skewtree.runtime.arrays import Array, Floats
from skewtree.search.row_store import Store
from skewtree.search.splitter import BestCuts, SearchRequest
from skewtree.training.training_set import TrainingSet
from skewtree.tree.structure import Linear

#: Keeps a fit defined when columns are collinear or the classes separate.
_RIDGE = 1e-4
_NEWTON_STEPS = 5
_DIGITS = 2
DIRECTIONS = 4
#: Directions are fitted to at most this many rows of each class.
_MOST_CLASS_ROWS = 4000
#: Finding them takes time in the square of the columns.
MOST_COLUMNS = 500


class Direction(NamedTuple):
    #: Positions among the columns that were given.
    columns: tuple[int, ...]
    coefficients: tuple[float, ...]


def find_directions(
    values: Floats, masses: Floats, most_columns: int, most: int
) -> list[Direction]:
    """Up to `most` directions that separate the classes. `values` is (n_columns, n_rows).

    For a class against the rest, columns are chosen by forward selection on Fisher's discriminant,
    starting from the best pair, and their coefficients are fitted by logistic regression.
    """
    weights = masses.sum(axis=1)
    if not weights.any():
        return []
    shares, weights = masses / np.maximum(weights, 1e-300)[:, None], weights / weights.sum()
    standard, scales = _standardised(values, weights)
    covariance = (standard * weights) @ standard.T + _RIDGE * np.eye(len(scales))
    present = np.flatnonzero(weights @ shares > 0)
    targets = shares[:, present[:1] if len(present) == 2 else present]
    links = (standard * weights) @ targets
    spreads = np.maximum(weights @ targets**2 - (weights @ targets) ** 2, 1e-12)

    selections = [_forward_selection(covariance, link, most_columns) for link in links.T]
    best_first = sorted(range(len(selections)), key=lambda j: -selections[j][1] / spreads[j] ** 0.5)
    wanted = [(j, size) for j in best_first for size in range(len(selections[j][0]), 1, -1)]
    wanted.sort(key=lambda each: each[1] < len(selections[each[0]][0]) and each[0] != best_first[0])
    found = []
    for j, size in wanted[:most]:
        columns = selections[j][0][:size]
        found.append(
            _shortened(columns, _logistic(standard[columns], targets[:, j], weights), scales)
        )
    return [direction for direction in dict.fromkeys(found) if len(direction.columns) > 1]


def _standardised(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Missing values become the mean, and outliers are pulled in so that they cannot steer."""
    finite = np.isfinite(values)
    values, counted = np.where(finite, np.clip(values, -1e100, 1e100), 0), finite * weights
    totals = np.maximum(counted.sum(axis=1, keepdims=True), 1e-300)
    for _ in range(2):
        means = (values * counted).sum(axis=1, keepdims=True) / totals
        gaps = (values - means) * finite
        scales = np.sqrt((gaps * gaps * counted).sum(axis=1, keepdims=True) / totals)
        values = means + np.clip(gaps, -4 * scales, 4 * scales)
    scales = np.where(scales > 1e-12 * np.abs(means) + 1e-100, scales, np.inf)
    return np.clip(gaps / scales, -4, 4), scales[:, 0]


def _forward_selection(
    covariance: Floats, link: Floats, most_columns: int
) -> tuple[list[int], float]:
    """Columns in the order chosen, and the variance of the target that they explain."""
    variances = covariance.diagonal()
    # The first column is the better half of the best pair, which may be useless alone.
    left = link - covariance * (link / variances)[:, None]
    pairs = (link**2 / variances)[:, None] + left**2 / np.maximum(
        variances - covariance**2 / variances[:, None], _RIDGE
    )
    first, second = np.unravel_index(pairs.argmax(), pairs.shape)
    column = int(first if abs(link[first]) >= abs(link[second]) else second)
    chosen, explained = [], 0.0
    while True:
        chosen.append(column)
        explained += link[column] ** 2 / covariance[column, column]
        along = covariance[column] / covariance[column, column]
        link, covariance = (
            link - along * link[column],
            covariance - np.outer(along, covariance[column]),
        )
        gains = link**2 / np.maximum(covariance.diagonal(), _RIDGE)
        gains[chosen] = 0
        column = int(gains.argmax())
        if len(chosen) == most_columns or gains[column] <= 1e-3 * explained:
            return chosen, explained


def _logistic(standard: Floats, target: Floats, weights: Floats) -> Floats:
    design, coefficients = np.vstack([standard, np.ones(len(target))]), np.zeros(len(standard) + 1)
    for _ in range(_NEWTON_STEPS):
        probabilities = expit(coefficients @ design)
        curvature = (
            design * (weights * probabilities * (1 - probabilities))
        ) @ design.T + _RIDGE * np.eye(len(design))
        coefficients += np.linalg.solve(
            curvature, design @ (weights * (target - probabilities)) - _RIDGE * coefficients
        )
    return coefficients[:-1]


def _shortened(columns: list[int], effects: Floats, scales: Floats) -> Direction:
    """The column with the largest effect comes first, with the coefficient 1."""
    order = [
        i
        for i in np.argsort(-np.abs(effects), kind="stable")
        if abs(effects[i]) > 0.02 * np.abs(effects).max()
    ]
    raw = [effects[i] / scales[columns[i]] for i in order]
    return Direction(
        tuple(columns[i] for i in order),
        tuple(float(f"{each / raw[0]:.{_DIGITS}g}") for each in raw),
    )


def combinable_columns(training: TrainingSet) -> Array:
    numeric = np.array([column.kind == "numeric" for column in training.schema.columns])
    return np.flatnonzero(
        numeric if training.monotone_signs is None else numeric & (training.monotone_signs == 0)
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
        for sample in subsamples(training, task, store, nodes, _MOST_CLASS_ROWS)
    ]
    projected = training.per_part(_projected, directions, [store.rows_of(node) for node in nodes])
    free = split_params._replace(
        monotone_signs=np.zeros(
            DIRECTIONS if len(split_params.monotone_signs) else 0, dtype=np.int64
        )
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


def _directions_for(sample: Subsample, usable: Array, most_columns: int) -> list[Linear]:
    by_class = np.zeros((len(sample.labels), sample.labels.max() + 1))
    by_class[np.arange(len(by_class)), sample.labels] = sample.masses
    found = find_directions(sample.values[usable], by_class, most_columns, DIRECTIONS)
    return [
        Linear(tuple(usable[list(columns)].tolist()), factors, 0.0) for columns, factors in found
    ]
