"""The guard: significance tests that keep out splits which chance explains, and its look-ahead.

Each column's best cut is tested for a link between target and branch, on row counts and whatever
the criterion. Its p-value is multiplied by the tries that found it: the cuts or level groupings of
its column, and the number of columns. The logarithm of a column's tries is its *charge*.

A node with no convincing cut looks ahead: it tests pairs of yes-or-no questions for an interaction.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skewtree.growth.significance import chi_square_neg_log_p
from skewtree.growth.subsample import Subsample, subsamples
from skewtree.growth.tasks import Task
from skewtree.runtime.arrays import Array, Flags, Floats, Integers
from skewtree.runtime.threads import one_blas_thread
from skewtree.search.binning import NOMINAL, ORDERED
from skewtree.search.row_store import Store
from skewtree.training.training_set import TrainingSet

#: The corrected p-value that the root's split must reach.
ROOT_LEVEL = 0.1
#: Below the root the table is known to hold a signal, and smoothing makes a weak split cheap.
LOWER_LEVEL = 0.5
#: A column with this many cuts counts as continuous.
MOST_CUTS = 32
_SCREEN = 256
#: The look-ahead's corrected level. Only a strong interaction is worth two splits.
LOOK_AHEAD_LEVEL = 0.002
#: A class with fewer rows cannot make a pair that convincing.
_LEAST_CLASS_ROWS = 12
_MOST_CLASS_ROWS = 2000
#: The look-ahead takes time in the square of this.
_MOST_QUESTIONS = 600
_LEAST_SHARE = 0.1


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

    def credit(self, neg_log_p: Floats, charges: Floats, nodes: Integers) -> Floats:
        """The factor on each score, `1 - ln(tries) / -ln(p)`, or 0 if the cut fails its test."""
        level = np.where(nodes == 0, ROOT_LEVEL, LOWER_LEVEL)
        convincing = neg_log_p > charges + np.log(self.n_columns / level)
        return (1 - charges / np.maximum(neg_log_p, 1e-9)) * convincing


def continuous_tries(n_rows: Floats) -> Floats:
    """Neighbouring cuts are so alike that all of them act like about this many separate tries."""
    return 10 * np.log(n_rows / 5 + 1)


def _count_cuts(training: TrainingSet) -> Integers:
    """How many cuts each column has, up to `MOST_CUTS`."""
    values = training.summed(_some_values, combine=_distinct)
    return np.minimum((values[:, 1:] > values[:, :-1]).sum(axis=1), MOST_CUTS)


def _some_values(part: TrainingSet) -> Floats:
    """For each ordered column, sorted: all its values, or more than `MOST_CUTS` of them."""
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


class Interaction(NamedTuple):
    #: The column to split first.
    column: int
    #: It should show its effect in the rows that say yes to this question on another column.
    other: int
    pivot: float


def find_interactions(
    training: TrainingSet, task: Task, store: Store, nodes: Sequence[int]
) -> dict[int, Interaction]:
    """Each node's strongest pair of yes-or-no questions on two columns, if it is convincing."""
    if nodes and task.layout.row == 1:  # whole rows: the sums show which nodes have too few
        counts = task.layout.counts.read(store.sums[list(nodes)]).tolist()
        seconds = (sorted(own)[-2] if training.classes[1:] else own[0] / 2 for own in counts)
        nodes = [node for node, n in zip(nodes, seconds, strict=True) if n >= _LEAST_CLASS_ROWS]
    if not nodes or len(training.bins.kinds) > _MOST_QUESTIONS:
        return {}
    samples = subsamples(training, task, store, nodes, _MOST_CLASS_ROWS, _LEAST_CLASS_ROWS)
    return {
        node: found
        for node, sample in zip(nodes, samples, strict=True)
        if sample and (found := _strongest_pair(sample, training))
    }


def interaction_half(part: TrainingSet, rows: Array, interaction: Interaction) -> Array:
    """The positions of those of a node's rows in which the first column should show its effect."""
    _, column, pivot = interaction
    yes = _answers(part.table.columns[column][rows], pivot, part.bins.kinds[column] == NOMINAL)
    return part.positions(np.sort(rows[yes]))


def _strongest_pair(sample: Subsample, training: TrainingSet) -> Interaction | None:
    values, sizes = sample.values, [size for size in np.bincount(sample.labels).tolist() if size]
    columns, pivots = _questions(values, training.bins.kinds)
    nominal = training.bins.kinds[columns] == NOMINAL
    answers = _answers(values[columns], pivots[:, None], nominal[:, None]).astype(np.float32)
    shares = answers.mean(axis=1)
    usable = np.flatnonzero(np.minimum(shares, 1 - shares) >= _LEAST_SHARE)[:_MOST_QUESTIONS]
    if len(usable) < 2:
        return None

    statistic = _product_statistic(answers[usable] - shares[usable, None], sizes)
    statistic[columns[usable, None] >= columns[usable]] = 0
    if training.dependence:  # a pair keeps groups together only as far as both its columns do
        effects = training.column_effects[columns[usable]]
        statistic /= np.minimum.outer(effects, effects)
    first, second = usable[list(np.unravel_index(statistic.argmax(), statistic.shape))]
    tries = len(usable) * (len(usable) - 1) / 2
    if chi_square_neg_log_p(statistic.max(), len(sizes) - 1) < np.log(tries / LOOK_AHEAD_LEVEL):
        return None
    return Interaction(int(columns[first]), int(columns[second]), float(pivots[second]))


def _questions(values: Floats, kinds: Array) -> tuple[Array, Floats]:
    """Columns and pivots: is the value above the median, or is it this common level?"""
    ordered = np.flatnonzero(kinds == ORDERED)
    ranked = np.sort(values[ordered], axis=1)
    known = (ranked == ranked).sum(axis=1)
    medians = ranked[np.arange(len(ordered)), known // 2]
    # With ties, the median may belong better on the upper side.
    below, above = (ranked < medians[:, None]).sum(axis=1), (ranked > medians[:, None]).sum(axis=1)
    columns, pivots = [ordered], [np.where(below > above, np.nextafter(medians, -np.inf), medians)]
    for column in np.flatnonzero(kinds == NOMINAL):
        counts = np.bincount(values[column][values[column] >= 0].astype(np.int64))
        pivots.append(np.flatnonzero(counts >= _LEAST_SHARE * values.shape[1]))
        columns.append(np.full(len(pivots[-1]), column))
    return np.concatenate(columns), np.concatenate(pivots)


def _answers(values: Floats, pivots: Floats | float, nominal: Flags) -> Flags:
    return np.where(nominal, values == pivots, values > pivots)


@one_blas_thread()
def _product_statistic(centred: Array, class_sizes: list[int]) -> Floats:
    """For each pair of questions, a chi-square for whether their product differs by class."""
    n_rows, squares = centred.shape[1], centred * centred
    mean = centred @ centred.T / n_rows
    variance = squares @ squares.T / n_rows - mean * mean
    spread = np.zeros(mean.shape)
    for part in np.split(centred, np.cumsum(class_sizes[:-1]), axis=1):
        spread += part.shape[1] * (part @ part.T / part.shape[1] - mean) ** 2
    return spread / np.maximum(variance, 1e-4)
