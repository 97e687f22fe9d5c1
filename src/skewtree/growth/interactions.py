"""Looking one split ahead, for pairs of columns that matter only together, as in XOR."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skewtree.growth.sampling import Thinned, thinned
from skewtree.growth.significance import chi_square_surprise
from skewtree.growth.tasks import Task
from skewtree.growth.training import TrainingSet
from skewtree.runtime.arrays import Array, Flags, Floats
from skewtree.runtime.threads import one_blas_thread
from skewtree.search.binning import NOMINAL, ORDERED
from skewtree.search.nodes import Store

#: Only a strong interaction is worth two splits: the chance of finding one in noise.
LEVEL = 0.002
#: A class with fewer rows cannot make a pair that convincing.
_LEAST_CLASS_ROWS = 12
_MOST_CLASS_ROWS = 2000
#: The screen takes time in the square of this.
_MOST_QUESTIONS = 600
_LEAST_SHARE = 0.1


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
    samples = thinned(training, task, store, nodes, _MOST_CLASS_ROWS, _LEAST_CLASS_ROWS)
    return {
        node: found
        for node, sample in zip(nodes, samples, strict=True)
        if sample and (found := _strongest_pair(sample, training))
    }


def telling_half(part: TrainingSet, rows: Array, interaction: Interaction) -> Array:
    """The positions of those of a node's rows in which the first column should show its effect."""
    _, column, pivot = interaction
    yes = _answers(part.table.columns[column][rows], pivot, part.bins.kinds[column] == NOMINAL)
    return part.positions(np.sort(rows[yes]))


def _strongest_pair(sample: Thinned, training: TrainingSet) -> Interaction | None:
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
    if chi_square_surprise(statistic.max(), len(sizes) - 1) < np.log(tries / LEVEL):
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
    """For each pair of lines, a chi-square for whether their product differs between classes."""
    n_rows, squares = centred.shape[1], centred * centred
    mean = centred @ centred.T / n_rows
    variance = squares @ squares.T / n_rows - mean * mean
    spread = np.zeros(mean.shape)
    for part in np.split(centred, np.cumsum(class_sizes[:-1]), axis=1):
        spread += part.shape[1] * (part @ part.T / part.shape[1] - mean) ** 2
    return spread / np.maximum(variance, 1e-4)
