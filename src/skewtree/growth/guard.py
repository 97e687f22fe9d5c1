"""The guard: keeping out splits that chance explains, given how many were tried.

Each column's best cut is tested for a link between class and branch, on row counts and whatever
the criterion. Its p-value is multiplied by the tries that found it: the cuts or level groupings
of its column, and the number of columns.
"""

import numpy as np

from skewtree.growth.offers import first_best
from skewtree.growth.significance import surprise
from skewtree.growth.training import Training
from skewtree.runtime.arrays import Floats, Integers
from skewtree.search.binning import NOMINAL, ORDERED
from skewtree.search.ledger import ROWS, Layout
from skewtree.search.store import Found

#: The corrected p-value that the root's split must reach.
ROOT_LEVEL = 0.1
#: Below the root the table is known to hold a signal, and smoothing makes a weak split cheap.
LOWER_LEVEL = 0.5
#: A column with this many cuts counts as continuous.
MOST_CUTS = 32
_SCREEN = 256


class Guard:
    def __init__(self, training: Training, layout: Layout) -> None:
        self._layout = layout
        kinds = training.bins.kinds
        self._nominal = kinds == NOMINAL
        self._cuts = np.where(kinds == ORDERED, _count_cuts(training), 0)
        self._n_columns = max(np.count_nonzero(self._cuts) + np.count_nonzero(self._nominal), 1)
        # Columns with many values are charged alike, so only the best of them is tested.
        self._many = self._cuts == MOST_CUTS
        self.groups = np.where(self._many, self._many.argmax(), np.arange(len(kinds)))

    def merits(self, found: Found, sums: Integers) -> Floats:
        """Each column's score less the share that chance explains, or 0 if it is not convincing."""
        scores = found.cuts["score"]
        tested = (scores > 0) & ~self._many
        best = np.arange(len(scores)), first_best(scores * self._many)
        tested[best] = scores[best] > 0
        lines, columns = np.nonzero(tested)
        cuts, layout = found.cuts[lines, columns], self._layout

        masses, rows = layout.masses.read(sums)[lines], layout.effective_rows(sums)[lines]
        share = layout.masses.read(found.lefts[lines, columns]) / np.maximum(masses, 1e-300)
        evidence = surprise(np.stack([share * rows, (1 - share) * rows], axis=1))

        # Neighbouring cuts are so alike that n of them act like about 10 ln(n / 5) separate tries.
        n_rows = sums[lines, ROWS]
        ordered = np.where(self._many[columns], 10 * np.log(n_rows / 5 + 1), self._cuts[columns])
        ordered = np.minimum(ordered, n_rows - 1) + (cuts["missing"] >= 0)
        free_levels = np.maximum(cuts["levels"] - 1, 1)
        groupings = free_levels * np.log(2) + np.log1p(-(0.5 ** np.minimum(free_levels, 60)))
        charge = np.where(self._nominal[columns], groupings, np.log(np.maximum(ordered, 1)))
        level = np.where(found.nodes[lines] == 0, ROOT_LEVEL, LOWER_LEVEL)
        convincing = evidence > charge + np.log(self._n_columns / level)

        merits = np.zeros(scores.shape)
        merits[lines, columns] = (
            cuts["score"] * (1 - charge / np.maximum(evidence, 1e-9)) * convincing
        )
        return merits


def _count_cuts(training: Training) -> Integers:
    """How many cuts each column offers, up to `MOST_CUTS`."""
    import pandas as pd

    head = np.sort(training.table.take(training.rows[:_SCREEN]), axis=1)
    cuts: Integers = np.minimum((head[:, 1:] > head[:, :-1]).sum(axis=1), MOST_CUTS)
    if len(training.rows) > _SCREEN:
        whole = len(training.rows) == training.table.n_rows
        for column in np.flatnonzero(
            (cuts < MOST_CUTS) & (training.bins.kinds == ORDERED)
        ).tolist():
            values = training.table.columns[column]
            values = pd.unique(values if whole else values[training.rows])
            cuts[column] = min(max(int((values == values).sum()) - 1, 0), MOST_CUTS)
    return cuts
