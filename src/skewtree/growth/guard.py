"""The guard: keeping out splits that chance explains, given how many were tried.

Each column's best cut is tested for a link between target and branch, on row counts and whatever
the criterion. Its p-value is multiplied by the tries that found it: the cuts or level groupings
of its column, and the number of columns.
"""

import numpy as np

from skewtree.growth.training import TrainingSet
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.search.binning import NOMINAL, ORDERED

#: The corrected p-value that the root's split must reach.
ROOT_LEVEL = 0.1
#: Below the root the table is known to hold a signal, and smoothing makes a weak split cheap.
LOWER_LEVEL = 0.5
#: A column with this many cuts counts as continuous.
MOST_CUTS = 32
_SCREEN = 256


class Guard:
    def __init__(self, training: TrainingSet) -> None:
        kinds = training.bins.kinds
        self._nominal = kinds == NOMINAL
        self._cuts = np.where(kinds == ORDERED, _count_cuts(training), 0)
        self.n_columns = int(((self._cuts > 0) | self._nominal).sum()) or 1
        #: These are all charged alike, so only the best of them need be found.
        self.continuous = self._cuts == MOST_CUTS

    def charges(self, cuts: Array, columns: Integers, n_rows: Floats) -> Floats:
        """The logarithm of the tries behind each two-way cut."""
        ordered = np.where(self.continuous[columns], continuous_tries(n_rows), self._cuts[columns])
        ordered = np.minimum(ordered, n_rows - 1) + (cuts["missing"] >= 0)
        free_levels = np.maximum(cuts["tried"] - 1, 1)
        groupings = free_levels * np.log(2) + np.log1p(-(0.5 ** np.minimum(free_levels, 60)))
        return np.where(self._nominal[columns], groupings, np.log(np.maximum(ordered, 1)))

    def credit(self, evidence: Floats, charges: Floats, nodes: Integers) -> Floats:
        """The share of each score that chance does not explain, or 0 if it is not convincing."""
        level = np.where(nodes == 0, ROOT_LEVEL, LOWER_LEVEL)
        convincing = evidence > charges + np.log(self.n_columns / level)
        return (1 - charges / np.maximum(evidence, 1e-9)) * convincing


def continuous_tries(n_rows: Floats) -> Floats:
    """Neighbouring cuts are so alike that all of them act like about this many separate tries."""
    return 10 * np.log(n_rows / 5 + 1)


def _count_cuts(training: TrainingSet) -> Integers:
    """How many cuts each column offers, up to `MOST_CUTS`."""
    values = training.summed(_some_values, combine=_distinct)
    return np.minimum((values[:, 1:] > values[:, :-1]).sum(axis=1), MOST_CUTS)


def _some_values(part: TrainingSet) -> Floats:
    """An ascending line for each ordered column, with all its values or more than `MOST_CUTS`."""
    import pandas as pd

    head = np.sort(part.table.take(part.rows[:_SCREEN]), axis=1)
    if len(part.rows) > _SCREEN:
        few = (head[:, 1:] > head[:, :-1]).sum(axis=1) < MOST_CUTS
        whole = len(part.rows) == part.table.n_rows
        for column in np.flatnonzero(few & (part.bins.kinds == ORDERED)).tolist():
            values = part.table.columns[column]
            values = pd.unique(values if whole else values[part.rows])[:_SCREEN]
            head[column] = np.nan
            head[column, : len(values)] = np.sort(values)
    return head


def _distinct(parts: list[Floats]) -> Floats:
    values = np.sort(np.hstack(parts), axis=1)
    values[:, 1:][values[:, 1:] == values[:, :-1]] = np.nan
    return np.sort(values, axis=1)[:, : MOST_CUTS + 1]
