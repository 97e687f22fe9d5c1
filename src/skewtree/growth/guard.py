"""The guard: significance tests that keep out splits which chance explains.

Each column's best cut is tested for a link between target and branch, on row counts and whatever
the criterion. Its p-value is multiplied by the tries that found it: the cuts or level groupings of
its column, and the number of columns. The logarithm of a column's tries is its *charge*.

A node with no convincing cut is left to `look_ahead`.
"""

from math import log, log1p
from typing import NamedTuple

import numpy as np

from skewtree.growth.significance import LinkTest, neg_log_p
from skewtree.runtime.arrays import Array, Flags, Floats, Integers
from skewtree.runtime.jit import cell, inlined, kernel
from skewtree.search.binning import MISSING, MOST_BINS, NOMINAL, ORDERED, Bins
from skewtree.search.row_sums import ROWS, SumLayout
from skewtree.search.scoring import SCORE_TIE
from skewtree.search.splitter import BestCuts
from skewtree.training.training_set import TrainingSet

#: The corrected p-value that the root's split must reach.
ROOT_LEVEL = 0.1
#: Below the root the table is known to hold a signal, and smoothing makes a weak split cheap.
LOWER_LEVEL = 0.5
#: A column with this many cuts counts as continuous.
MOST_CUTS = 32


class _Columns(NamedTuple):
    """What each column's charge depends on."""

    #: How many cuts an ordered column has, up to `MOST_CUTS`.
    n_cuts: Integers
    kinds: Integers
    first_level: Integers
    multiway: bool
    #: How many columns can be split.
    n_usable: int
    #: What a whole row adds to `ROWS`.
    row: int


class Guard:
    def __init__(self, training: TrainingSet, layout: SumLayout, multiway: bool) -> None:
        bins = training.bins
        n_cuts = _count_cuts(training) * (bins.kinds == ORDERED)
        count = int(np.count_nonzero(n_cuts + (bins.kinds == NOMINAL))) or 1
        self._columns = _Columns(n_cuts, bins.kinds, bins.first_level, multiway, count, layout.row)
        self._test = LinkTest.of(layout, training.targets is not None)
        self._scratch = self._test.scratch()
        #: These are all charged alike, so only the best of them need be found.
        self.continuous = n_cuts == MOST_CUTS

    def merits(
        self, found: BestCuts, sums: Integers, scores: Floats, rivals: Flags
    ) -> tuple[Floats, Floats]:
        """Each column's score times its credit, and its charge. Of `rivals`, one is tested."""
        merits, charges = np.zeros((2, *scores.shape))
        _test_cuts(
            self._test, self._columns, found, sums, scores, rivals, self._scratch, merits, charges
        )
        return merits, charges

    def credit(
        self, node: int, children: Integers, sums: Integers, charge: float, effect: float
    ) -> float:
        """The factor on one split's score. See `neg_log_p` for the arguments."""
        count, scratch = self._columns.n_usable, self._scratch
        return _credit_of_one(self._test, children, sums, effect, scratch, charge, count, node)

    def oblique_charge(self, sums: Integers, n_columns: int) -> float:
        """Each further column is one of many, with a coefficient that is as free as a cut."""
        tries = log(_continuous_tries(sums[ROWS] / self._columns.row))
        return tries + (n_columns - 1) * (tries / 2 + log(self._columns.n_usable))


@kernel
def _continuous_tries(n_rows: float) -> float:
    """Neighbouring cuts are so alike that all of them act like about this many separate tries."""
    return 10 * log(n_rows / 5 + 1)


@inlined
def _charge(columns: _Columns, column: int, cut: Array, n_rows: float) -> float:
    """The logarithm of the tries behind a column's best cut."""
    if columns.kinds[column] != NOMINAL:
        n_cuts = columns.n_cuts[column]
        tries = _continuous_tries(n_rows) if n_cuts == MOST_CUTS else n_cuts
        return log(max(min(tries, n_rows - 1) + (cut["missing"] >= 0), 1))
    free_levels = max(cut["tried"] - 1, 1)
    groupings = free_levels * log(2) + log1p(-(0.5 ** min(free_levels, 60)))
    # A multiway test's degrees of freedom pay for most of that, unless levels are thin.
    return max(groupings - (cut["tried"] - 2) / 2, 0.0) if columns.multiway else groupings


@inlined
def _credit(evidence: float, charge: float, n_columns: int, node: int) -> float:
    """`1 - ln(tries) / -ln(p)`, or 0 if the cut fails its test."""
    needed = charge + log(n_columns / (LOWER_LEVEL if node else ROOT_LEVEL))
    return 1 - charge / evidence if evidence > needed else 0.0


@kernel
def _credit_of_one(
    test: LinkTest,
    children: Integers,
    sums: Integers,
    effect: float,
    scratch: Floats,
    charge: float,
    n_columns: int,
    node: int,
) -> float:
    return _credit(neg_log_p(test, children, sums, effect, scratch), charge, n_columns, node)


@kernel
def _test_cuts(
    test: LinkTest,
    columns: _Columns,
    found: BestCuts,
    sums: Integers,
    scores: Floats,
    rivals: Flags,
    scratch: Floats,
    merits: Floats,
    charges: Floats,
) -> None:
    for i in range(len(scores)):
        enough, n_rows = 0.0, sums[i, ROWS] / columns.row
        for column in range(len(rivals)):
            enough = max(enough, scores[i, column] * rivals[column] * (1 - SCORE_TIE))
        for column in range(len(rivals)):
            if scores[i, column] <= 0 or (rivals[column] and scores[i, column] < enough):
                continue
            enough = np.inf if rivals[column] else enough
            children = found.children[i, column]
            if columns.multiway and columns.kinds[column] == NOMINAL:
                first, stop = columns.first_level[column], columns.first_level[column + 1]
                children = found.tables[i, first:stop]
            charge = charges[i, column] = _charge(columns, column, found.cuts[i, column], n_rows)
            evidence = neg_log_p(test, children, sums[i], 1.0, scratch)
            credit = _credit(evidence, charge, columns.n_usable, found.nodes[i])
            merits[i, column] = scores[i, column] * credit


def _count_cuts(training: TrainingSet) -> Integers:
    """How many cuts each column has, up to `MOST_CUTS`."""
    values = training.summed(_some_values, combine=_distinct)
    return np.minimum((values[:, 1:] > values[:, :-1]).sum(axis=1), MOST_CUTS)


def _some_values(part: TrainingSet) -> Floats:
    """For each ordered column, sorted: all its values, or more than `MOST_CUTS` of them."""
    found = np.full((len(part.bins.kinds), MOST_CUTS + 1), np.nan)
    _collect_values(part.bins, part.rows, np.empty(MOST_BINS + 1), found)
    found.sort()
    return found


@kernel
def _collect_values(bins: Bins, rows: Array, latest: Floats, found: Floats) -> None:
    """`latest` is scratch space for each bin's last value, which most rows repeat."""
    for column in range(len(found)):
        codes, values, count = bins.codes[column], found[column], 0
        for code in range(len(latest)):
            latest[code] = np.nan
        for i in range(len(rows) if bins.kinds[column] == ORDERED else 0):
            value, code = cell(bins.locations, column, rows[i]), codes[rows[i]]
            if value != latest[code] and code != MISSING:
                latest[code] = values[count] = value
                first = 0
                while values[first] != value:
                    first += 1
                if first < count:
                    values[count] = np.nan
                elif count == MOST_CUTS:
                    break
                else:
                    count += 1


def _distinct(parts: list[Floats]) -> Floats:
    values = np.sort(np.hstack(parts), axis=1)
    values[:, 1:][values[:, 1:] == values[:, :-1]] = np.nan
    return np.sort(values, axis=1)[:, : MOST_CUTS + 1]
