"""Looking ahead from a node with no convincing cut, for two columns that matter only together.

Each column gives yes-or-no questions: is the value above the median, or is it this common level?
A pair interacts if the product of its centred answers has a different mean in each class.
"""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np
from numba import uint64

from skewtree.growth.significance import chi_square_neg_log_p
from skewtree.growth.subsample import Subsample, subsamples
from skewtree.growth.tasks import Task
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.jit import count_ones, inlined, kernel
from skewtree.search.binning import NOMINAL, ORDERED
from skewtree.search.row_store import Store
from skewtree.training.training_set import TrainingSet

#: The corrected p-value that a pair must reach. Only a strong interaction is worth two splits.
LOOK_AHEAD_LEVEL = 0.002
#: A class with fewer rows cannot make a pair that convincing.
_LEAST_CLASS_ROWS = 12
_MOST_CLASS_ROWS = 2000
#: The look-ahead takes time in the square of this.
_MOST_QUESTIONS = 600
#: Each answer to a question needs this share of the rows.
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
    samples = subsamples(training, task, store, nodes, _MOST_CLASS_ROWS, _LEAST_CLASS_ROWS)
    return {
        node: found
        for node, sample in zip(nodes, samples, strict=True)
        if sample and (found := _strongest_pair(sample, training))
    }


def interaction_half(part: TrainingSet, rows: Array, interaction: Interaction) -> Array:
    """The positions of those of a node's rows in which the first column should show its effect."""
    _, column, pivot = interaction
    values = part.table.columns[column][rows]
    yes = values == pivot if part.bins.kinds[column] == NOMINAL else values > pivot
    return part.positions(np.sort(rows[yes]))


class _Questions(NamedTuple):
    columns: Integers
    pivots: Floats
    #: A bit for each row that says yes. Each class starts a new word.
    answers: Array
    #: How many rows of each class say yes.
    counts: Integers
    shares: Floats


def _strongest_pair(sample: Subsample, training: TrainingSet) -> Interaction | None:
    bins, sizes = training.bins, np.bincount(sample.labels)
    sizes, room = sizes[sizes > 0], min(10 * len(bins.kinds), _MOST_QUESTIONS)
    questions = _Questions(
        np.empty(room, dtype=np.int64),
        np.empty(room),
        np.empty((room, len(sample.labels) // 64 + len(sizes)), dtype=np.uint64),
        np.empty((room, len(sizes)), dtype=np.int64),
        np.empty(room),
    )
    ranked = sample.values[bins.kinds == ORDERED]
    ranked.sort()
    by_level = np.zeros(bins.first_level[-1], dtype=np.int64)
    count = _ask(sample.values, ranked, bins.kinds, bins.first_level, by_level, sizes, questions)
    first, second = _best_pair(questions, count, sizes, training.column_effects)
    if first < 0:
        return None
    columns = questions.columns
    return Interaction(columns.item(first), columns.item(second), questions.pivots.item(second))


@inlined
def _median_pivot(ranked: Floats) -> float:
    """With ties, the median may belong better on the upper side."""
    known = len(ranked)
    while known and ranked[known - 1] != ranked[known - 1]:
        known -= 1
    median, below, above = ranked[known // 2], 0, 0
    for i in range(known):
        below, above = below + (ranked[i] < median), above + (ranked[i] > median)
    return np.nextafter(median, -np.inf) if below > above else median


@inlined
def _add_question(
    questions: _Questions, at: int, values: Floats, pivot: float, nominal: bool, sizes: Integers
) -> bool:
    """Write the answers to place `at`. Give whether enough rows are on each side."""
    start = word = total = 0
    for label in range(len(sizes)):
        stop, count = start + sizes[label], 0
        for first in range(start, stop, 64):
            bits, some = uint64(0), values[first : min(first + 64, stop)]
            for i in range(len(some)):
                bits |= uint64(some[i] == pivot if nominal else some[i] > pivot) << uint64(i)
            questions.answers[at, word] = bits
            word, count = word + 1, count + count_ones(bits)
        questions.counts[at, label] = count
        start, total = stop, total + count
    questions.pivots[at], questions.shares[at] = pivot, total / start
    return min(total, start - total) >= _LEAST_SHARE * start


@kernel
def _ask(
    values: Floats,
    ranked: Floats,
    kinds: Integers,
    first_level: Integers,
    by_level: Integers,
    sizes: Integers,
    questions: _Questions,
) -> int:
    """Fill in the questions, those on ordered columns first, and give their number."""
    count = place = 0
    for turn in range(2 * len(kinds)):
        nominal, column = turn >= len(kinds), turn % len(kinds)
        if kinds[column] != (NOMINAL if nominal else ORDERED):
            continue
        own, levels = values[column], by_level[first_level[column] : first_level[column + 1]]
        for i in range(len(own) if nominal else 0):
            if own[i] >= 0:
                levels[int(own[i])] += 1
        for level in range(len(levels) if nominal else 1):
            common = not nominal or levels[level] >= _LEAST_SHARE * len(own)
            if common and count < len(questions.columns):
                pivot = level if nominal else _median_pivot(ranked[place])
                questions.columns[count] = column
                count += _add_question(questions, count, own, pivot, nominal, sizes)
        place += not nominal
    return count


@inlined
def _product_statistic(questions: _Questions, a: int, b: int, sizes: Integers) -> float:
    """A chi-square for whether the product of two centred answers differs by class."""
    p, q = questions.shares[a], questions.shares[b]
    start = n_rows = all_both = 0
    spread = 0.0
    for label in range(len(sizes)):
        stop, both = start + (sizes[label] + 63) // 64, 0
        firsts, seconds = questions.answers[a, start:stop], questions.answers[b, start:stop]
        for word in range(len(firsts)):
            both += count_ones(firsts[word] & seconds[word])
        product = both - q * questions.counts[a, label] - p * questions.counts[b, label]
        spread += (product + sizes[label] * p * q) ** 2 / sizes[label]
        start, n_rows, all_both = stop, n_rows + sizes[label], all_both + both
    mean = all_both / n_rows - p * q
    variance = p * (1 - p) * q * (1 - q) + (1 - 2 * p) * (1 - 2 * q) * mean - mean * mean
    return (spread - n_rows * mean * mean) / max(variance, 1e-4)


@kernel
def _best_pair(
    questions: _Questions, count: int, sizes: Integers, effects: Floats
) -> tuple[int, int]:
    """The pair with the highest statistic, or -1 twice if that is not convincing."""
    columns, best, first, second = questions.columns, 0.0, -1, -1
    for a in range(count):
        for b in range(count):
            if columns[a] < columns[b]:
                # A pair keeps groups together only as far as both its columns do.
                effect = min(effects[columns[a]], effects[columns[b]])
                statistic = _product_statistic(questions, a, b, sizes) / effect
                if statistic > best:
                    best, first, second = statistic, a, b
    needed = log(max(count * (count - 1) / 2, 1) / LOOK_AHEAD_LEVEL)
    return (first, second) if chi_square_neg_log_p(best, len(sizes) - 1) >= needed else (-1, -1)
