"""The guard: keeping out splits that chance explains, given how many were tried."""

import numpy as np
from scipy.special import chdtrc, gammaln, xlogy

from skewtree.growth.training import Training
from skewtree.runtime.arrays import Floats, Integers
from skewtree.search.binning import NOMINAL, ORDERED
from skewtree.search.ledger import ROWS
from skewtree.search.store import Found, RowStore

#: The chance that a table of pure noise is split at all.
ROOT_LEVEL = 0.1
#: Below the root a signal is known to exist, and smoothing makes a weak split cheap.
LOWER_LEVEL = 0.5
COLUMN_POWER = 0.0
DISCOUNT = 1.0
#: Neighbouring cuts are so alike that any number of them is worth about this many tries.
MOST_CUTS = 24
_SCREEN = 256


class Guard:
    def __init__(self, training: Training, store: RowStore) -> None:
        self._store = store
        kinds = training.bins.kinds
        self._nominal = kinds == NOMINAL
        self._cuts = np.where(kinds == ORDERED, _count_cuts(training), 0)
        self._n_columns = max(np.count_nonzero(self._cuts) + np.count_nonzero(self._nominal), 1)
        # Columns with many values are charged alike, so only the best of them need be found.
        self._many = self._cuts == MOST_CUTS
        self.groups = np.where(self._many, self._many.argmax(), np.arange(len(kinds)))

    def merits(self, found: Found, scores: Floats, extra_tries: float = 1) -> Floats:
        """The scores less the part that chance explains, or 0 for a cut that is not convincing."""
        lines, columns = np.nonzero(scores)
        sums = self._store.sums[found.nodes]
        cuts, left = found.cuts[lines, columns], found.lefts[lines, columns]
        layout = self._store.layout
        masses, rows = layout.masses.read(sums)[lines], layout.effective_rows(sums)[lines]
        share = layout.masses.read(left) / np.where(masses > 0, masses, 1)
        evidence = surprise(np.stack([share * rows, (1 - share) * rows], axis=1))

        ordered = np.minimum(self._cuts[columns], sums[lines, ROWS] - 1) + (cuts["missing"] >= 0)
        levels = np.maximum(cuts["levels"], 2) - 1
        groupings = levels * np.log(2) + np.log1p(-(0.5**levels))
        tries = np.where(self._nominal[columns], groupings, np.log(np.maximum(ordered, 1)))
        at_root = found.nodes[lines] == 0
        needed = np.where(at_root, self._n_columns / ROOT_LEVEL, self._n_columns**COLUMN_POWER / LOWER_LEVEL)
        convincing = evidence > tries + np.log(needed * extra_tries)
        merits = np.zeros_like(scores)
        kept = 1 - DISCOUNT * tries / np.maximum(evidence, 1e-9)
        merits[lines, columns] = np.where(convincing, scores[lines, columns] * kept, 0)
        return merits

    def contenders(self, scores: Floats, first_best: Integers) -> Floats:
        raise NotImplementedError


def surprise(tables: Floats) -> Floats:
    """`-ln p` of the likelihood-ratio test that class and branch are unrelated.

    `tables` has counts by table, branch and class.
    """
    branches, classes = tables.sum(axis=2), tables.sum(axis=1)
    total = classes.sum(axis=1)
    half = xlogy(tables, tables).sum(axis=(1, 2)) + xlogy(total, total)
    half -= xlogy(branches, branches).sum(axis=1) + xlogy(classes, classes).sum(axis=1)
    freedom = ((classes > 0).sum(axis=1) - 1) * ((branches > 0).sum(axis=1) - 1)
    return chi_square_surprise(2 * half, np.maximum(freedom, 1))


def chi_square_surprise(statistic: Floats, freedom: Integers | int) -> Floats:
    """`-ln p`, from the leading term of the tail where `p` itself underflows."""
    half = np.maximum(statistic / 2, 1e-300)
    p = chdtrc(freedom, 2 * half)
    tail = half - (freedom / 2 - 1) * np.log(half) + gammaln(freedom / 2)
    return np.where(p > 1e-290, -np.log(np.maximum(p, 1e-300)), tail)


def _count_cuts(training: Training) -> Integers:
    """How many cuts each column offers, up to `MOST_CUTS`."""
    import pandas as pd

    head = np.sort(training.table.take(training.rows[:_SCREEN]), axis=1)
    cuts: Integers = np.minimum((head[:, 1:] > head[:, :-1]).sum(axis=1), MOST_CUTS)
    if len(training.rows) > _SCREEN:
        for column in np.flatnonzero((cuts < MOST_CUTS) & (training.bins.kinds == ORDERED)):
            values = pd.unique(training.table.columns[column][training.rows])
            cuts[column] = min(max(np.count_nonzero(values == values) - 1, 0), MOST_CUTS)
    return cuts
