"""Summarising how the training rows were spread over some columns, for monitoring."""

from collections.abc import Iterable, Sequence

import numpy as np

from skewtree.data.segments import bands_of
from skewtree.model.format import MOST_EDGES, Distribution, Reference
from skewtree.runtime.arrays import Floats
from skewtree.search.binning import NOMINAL
from skewtree.training.training_set import TrainingSet
from skewtree.tree.structure import Tree

#: A level with less than this share of the weight, or fewer cases, is pooled with the other rare.
_LEAST_SHARE, _LEAST_CASES = 0.01, 20
_LARGEST = np.finfo(np.float64).max


def reference_for(
    training: TrainingSet, trees: Iterable[Tree], earlier: Reference | None = None
) -> Reference:
    """For the columns that any of the trees uses. `earlier` is one made from the same rows."""
    names = training.schema.names
    used = sorted({column for tree in trees for column in tree.used_columns})
    known = {each.column: each for each in earlier.columns} if earlier else {}
    if new := [column for column in used if names[column] not in known]:
        tallies = training.summed(_tallies, new, combine=_added)
        for column, tally in zip(new, tallies, strict=True):
            known[names[column]] = _distribution(training, column, tally)
    rows, clumping = (earlier.rows, earlier.clumping) if earlier else _independent_rows(training)
    return Reference(rows, clumping, [known[names[column]] for column in used])


def _independent_rows(training: TrainingSet) -> tuple[float, float]:
    """Kish's effective size, and what it is divided by if a group's rows may all be alike."""
    rows, clumping = float(training.n_cases), 1.0
    if training.weights is not None:
        weight, squares = training.summed(_weight_and_squares)
        rows = weight**2 / squares
    if training.groups is not None:
        sizes = np.bincount(training.groups, training.row_counts)
        clumping = sizes @ sizes / sizes.sum()
    return _rounded(rows), _rounded(clumping)


def _weight_and_squares(part: TrainingSet) -> Floats:
    return np.array([part.row_weights.sum(), part.row_weights**2 @ (1 / part.row_counts)])


def _tallies(part: TrainingSet, columns: Sequence[int]) -> list[Floats]:
    """For each column, the cases and the weight that are missing, and in each bin or level."""
    found, bins = [], part.bins
    rows = slice(None) if part.n_rows == part.table.n_rows else part.rows
    for column in columns:
        n_levels, n_bins = len(part.schema.columns[column].levels), bins.n_bins[column]
        codes = bins.codes[column][rows]
        if not n_bins or (n_levels and bins.kinds[column] != NOMINAL):
            values = part.table.columns[column][rows]
            codes = np.where(np.isnan(values), 0, values + 1 if n_levels else 1).astype(np.intp)
        size = 1 + (n_levels or max(n_bins, 1))
        cases = np.bincount(codes, part.counts, size)
        weights = cases if part.weights is None else np.bincount(codes, part.row_weights, size)
        found.append(np.array([cases, weights], dtype=np.float64))
    return found


def _added(parts: list[list[Floats]]) -> list[Floats]:
    return [np.sum(each, axis=0) for each in zip(*parts, strict=True)]


def _distribution(training: TrainingSet, position: int, tally: Floats) -> Distribution:
    column, cases, shares = (
        training.schema.columns[position],
        tally[0, 1:],
        tally[1] / tally[1].sum(),
    )
    missing, shares = shares[0], shares[1:]
    if column.has_levels:
        own = (shares >= _LEAST_SHARE) & (cases >= _LEAST_CASES)
        own |= (cases > 1) & (len(cases) <= MOST_EDGES + 1)
        # Good and Turing: new levels are as common as the levels that were seen just once.
        cells = [*shares[own], shares[~own & (cases > 1)].sum(), shares[cases == 1].sum(), missing]
        levels = [column.levels[level] for level in np.flatnonzero(own)]
        return Distribution(column.name, list(map(_rounded, cells)), levels=levels)
    filled = np.flatnonzero(shares)
    bands = bands_of(shares[filled], MOST_EDGES + 1)
    edges = training.bins.edges[position, filled[np.flatnonzero(np.diff(bands))]]
    cells = [*np.bincount(bands, shares[filled], 1), missing]
    edges = edges.clip(-_LARGEST, _LARGEST).tolist()
    return Distribution(column.name, list(map(_rounded, cells)), edges=edges)


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")
