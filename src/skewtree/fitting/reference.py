"""Summarising how the training rows were spread over some columns, for monitoring."""

from collections.abc import Iterable, Sequence

import numpy as np

from skewtree.data.schema import Column
from skewtree.data.segments import band_places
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
        by_column, columns = dict(zip(new, tallies, strict=True)), training.schema.columns
        made = [_of_levels(columns[c], by_column[c]) for c in new if columns[c].has_levels]
        ranged = {c: by_column[c] for c in new if not columns[c].has_levels}
        known |= {each.column: each for each in made + _of_ranges(training, ranged)}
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
        clumping = float(sizes @ sizes / sizes.sum())
    return _rounded(rows), _rounded(clumping)


def _weight_and_squares(part: TrainingSet) -> Floats:
    return np.array([part.row_weights.sum(), part.row_weights**2 @ (1 / part.row_counts)])


def _tallies(part: TrainingSet, columns: Sequence[int]) -> list[Floats]:
    """For each column, the cases and the weight that are missing, and in each bin or level."""
    found, bins = [], part.bins
    most_bins = max(int(bins.n_bins.max()), 1)
    rows = slice(None) if part.n_rows == part.table.n_rows else part.rows
    for column in columns:
        n_levels, n_bins = len(part.schema.columns[column].levels), bins.n_bins[column]
        codes = bins.codes[column][rows]
        if not n_bins or (n_levels and bins.kinds[column] != NOMINAL):
            values = part.table.columns[column][rows]
            codes = np.where(np.isnan(values), 0, values + 1 if n_levels else 1).astype(np.intp)
        size = 1 + (n_levels or most_bins)
        cases = np.bincount(codes, part.counts, size)
        weights = cases if part.weights is None else np.bincount(codes, part.row_weights, size)
        found.append(np.array([cases, weights], dtype=np.float64))
    return found


def _added(parts: list[list[Floats]]) -> list[Floats]:
    return [np.sum(each, axis=0) for each in zip(*parts, strict=True)]


def _of_levels(column: Column, tally: Floats) -> Distribution:
    (_, *cases), (missing, *shares) = tally[0].tolist(), (tally[1] / tally[1].sum()).tolist()
    levels, cells, rare, once = [], [], 0.0, 0.0
    for level, count, share in zip(column.levels, cases, shares, strict=False):
        is_common = share >= _LEAST_SHARE and count >= _LEAST_CASES
        if is_common or (count > 1 and len(cases) <= MOST_EDGES + 1):
            levels.append(level)
            cells.append(share)
        elif count > 1:
            rare += share
        else:  # Good and Turing: new levels are as common as the levels that were seen just once
            once += share
    cells += [rare, once, missing]
    return Distribution(column.name, list(map(_rounded, cells)), levels=levels)


def _of_ranges(training: TrainingSet, tallies: dict[int, Floats]) -> list[Distribution]:
    """Join each column's bins into a few ranges of about equal weight."""
    if not tallies:
        return []
    weights, count = np.array([tally[1] for tally in tallies.values()]), MOST_EDGES + 1
    shares, positions = weights / weights.sum(axis=1, keepdims=True), np.array(list(tallies))
    owners, filled = shares[:, 1:].nonzero()
    places = owners * count + band_places(shares[:, 1:], count)[owners, filled]
    bands = np.bincount(places, shares[owners, filled + 1], count * len(shares))
    tops = np.full(len(bands), -_LARGEST)
    np.maximum.at(tops, places, training.bins.edges[positions[owners], filled].clip(max=_LARGEST))
    fields = positions, shares[:, 0], bands.reshape(-1, count), tops.reshape(-1, count)
    found = []
    for position, missing, cells, edges in zip(*(each.tolist() for each in fields), strict=True):
        edges = [edge for edge, cell in zip(edges, cells, strict=True) if cell][:-1]
        cells = [*([_rounded(cell) for cell in cells if cell] or [0.0]), _rounded(missing)]
        found.append(Distribution(training.schema.columns[position].name, cells, edges=edges))
    return found


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")
