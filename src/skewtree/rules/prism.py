"""Cendrowska's PRISM: cover each class in turn with rules that are as pure as can be.

Each column's values are a run of codes, with missing first, so a condition is a range of codes.
Masses are integers, so the uncovered rows' histogram is kept by subtraction, and equal ratios tie.
"""

import dataclasses
from functools import cache, reduce
from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from skewtree.growth.fit import learn
from skewtree.growth.settings import Settings
from skewtree.rules.build import (
    FoundRules,
    check_count,
    n_values,
    range_clause,
    value_clause,
    value_codes,
    values_in,
)
from skewtree.runtime.arrays import Array, Flags, Floats, Integers
from skewtree.runtime.jit import inlined, kernel, step
from skewtree.runtime.threads import Threads, give_up_if_abandoned
from skewtree.training.training_set import TrainingSet
from skewtree.tree.regions import Clause, Conjunction, narrowed
from skewtree.tree.rule_matching import Matcher
from skewtree.tree.structure import Threshold
from skewtree.tree.thresholds import cut_between

#: What a histogram holds for each code.
_MASS, _OWN_MASS, _OWN_ROWS, _ROWS = range(4)
#: The heaviest row's mass. Sums of 2**31 such rows are still exact as floats.
_UNIT = 2**21
_CURE = "PRISM makes a rule for every exception, so raise min_samples_leaf."


def prism(
    training: TrainingSet, least: int, n_bins: int, settings: Settings, threads: Threads
) -> FoundRules:
    """`settings` are those of the trees that propose cuts."""
    return FoundRules(
        _surest_first(training, covers(training, least, n_bins, settings, threads)), {}
    )


def covers(
    training: TrainingSet, least: int, n_bins: int, settings: Settings, threads: Threads
) -> list[list[Conjunction]]:
    """For each class, its rules in the order in which they were found."""
    schema, positions = training.schema, training.schema.usable
    if not positions or len(np.unique(training.labels)) < 2:
        return []
    cuts = {
        position: candidate_cuts(training, position, n_bins, settings)
        for position in positions
        if schema.columns[position].kind not in ("nominal", "boolean")
    }
    codes, sizes = [], []
    for position in positions:
        values = values_in(training, position)
        if position in cuts:
            values = np.where(np.isnan(values), np.nan, np.searchsorted(cuts[position], values))
        codes.append(value_codes(values))
        sizes.append(
            len(cuts[position]) + 2 if position in cuts else n_values(schema.columns[position]) + 1
        )
    table = coded(codes, sizes, [position in cuts for position in positions])
    masses = training.row_masses()
    masses = np.maximum(np.rint(masses * (_UNIT / (masses.max() or 1))), 1).astype(np.int64)

    @cache
    def clause(column: int, first: int, last: int) -> Clause:
        position, start = positions[column], int(table.first_code[column])
        if position not in cuts or first == start:
            return value_clause(position, first - start, schema)
        edges = [None, *cuts[position].tolist(), None]
        return range_clause(position, edges[first - start - 1], edges[last - start], schema)

    found: list[list[Conjunction]] = [[] for _ in training.classes]

    def cover_class(label: int) -> None:
        cover = cover_for(table, masses, training.labels == label)
        while n_conditions := next_rule(table, cover, least):
            clauses = (clause(*condition) for condition in cover.conditions[:n_conditions].tolist())
            found[label].append(reduce(narrowed, clauses, {}))
            check_count(sum(map(len, found)), _CURE)
            give_up_if_abandoned()

    list(threads.each(cover_class, range(len(found))))
    return found


def _surest_first(training: TrainingSet, by_class: list[list[Conjunction]]) -> list[Conjunction]:
    """By Laplace's estimate of each rule's precision, on masses.

    Rows that differ only in class give each class the same rule, which is kept once.
    """
    rules, k = [rule for own in by_class for rule in own], len(training.classes)
    if not rules:
        return []
    labels = np.repeat(np.arange(k), [len(own) for own in by_class])
    met = Matcher(rules).narrowing(
        training.table, training.rows, training.labels, training.weights, k
    )
    masses = np.array([each[-1] for each in met]) * training.costs.class_costs
    row = training.row_masses().mean() or 1
    sureness = (masses[np.arange(len(rules)), labels] + row) / (masses.sum(axis=1) + k * row)
    distinct: dict[frozenset[Clause], Conjunction] = {}
    for place in np.argsort(-sureness.round(12), kind="stable").tolist():
        distinct.setdefault(frozenset(rules[place].values()), rules[place])
    return list(distinct.values())


def candidate_cuts(training: TrainingSet, position: int, n_bins: int, settings: Settings) -> Floats:
    """Quantiles of the mass, and the cuts of a guarded tree on this column alone, ascending.

    If every cut were allowed, the purest condition would always be some sliver at one end.
    """
    values, column = values_in(training, position), training.schema.columns[position]
    if column.has_levels:
        return np.arange(len(column.levels) - 1) + 0.5
    known = ~np.isnan(values)
    distinct, place = np.unique(values[known], return_inverse=True)
    gaps = np.arange(len(distinct) - 1)
    if len(distinct) > n_bins:
        running = np.bincount(place, training.row_masses()[known]).cumsum()
        quantiles = np.searchsorted(running, running[-1] * np.arange(1, n_bins) / n_bins)
        sharp = np.searchsorted(distinct, _tree_cuts(training, position, n_bins, settings), "right")
        gaps = np.unique(np.minimum([*quantiles, *(sharp - 1)], len(distinct) - 2))
    return np.array([cut_between(distinct[i], distinct[i + 1], column) for i in gaps.tolist()])


def _tree_cuts(
    training: TrainingSet, position: int, n_leaves: int, settings: Settings
) -> list[float]:
    alone = training.only_column(position)
    tree = learn(alone, dataclasses.replace(settings, max_leaves=n_leaves), Threads()).tree
    conditions = (split.condition for split in filter(None, tree.splits))
    return [each.value for each in conditions if isinstance(each, Threshold)]


class Coded(NamedTuple):
    #: Shape (n_rows, n_columns), and where each column's codes start.
    codes: Array
    first_code: Integers
    #: Whether a column is asked about by ranges of codes, rather than by single ones.
    ordered: Flags
    #: The rows of every code in turn, and where each code's start.
    rows_by_code: Array
    first_row: Integers


def coded(columns: list[Integers], sizes: list[int], ordered: list[bool]) -> Coded:
    """From each column's codes, which count from 0 up to its size."""
    first_code = np.cumsum([0, *sizes])
    codes = np.empty((len(columns[0]), len(columns)), dtype=np.uint32)
    by_code, counts = np.empty(codes.shape[::-1], dtype=np.uint32), []
    for i, (own, size) in enumerate(zip(columns, sizes, strict=True)):
        codes[:, i] = own + first_code[i]
        by_code[i] = np.argsort(own.astype(np.min_scalar_type(size)), kind="stable")
        counts.append(np.bincount(own, minlength=size))
    first_row = np.concatenate([[0], *counts]).cumsum()
    return Coded(codes, first_code, np.array(ordered), by_code.ravel(), first_row)


class Cover(NamedTuple):
    """The state of one class's covering."""

    #: For each row, what it adds to a histogram. Its `_ROWS` is 0 once it is covered.
    amounts: Integers
    #: The histogram of the rows that are not covered.
    top: Integers
    #: Scratch: the growing rule's histogram and rows, and the columns that it is done with.
    histogram: Integers
    rows: Array
    spent: Flags
    #: The rule: for each condition, its column and its first and last code.
    conditions: Integers


def cover_for(table: Coded, masses: Integers, own: Flags) -> Cover:
    (n_rows, n_columns), n_codes = table.codes.shape, table.first_code[-1]
    cover = Cover(
        np.column_stack([masses, masses * own, own, np.ones(n_rows, dtype=np.int64)]),
        np.zeros((n_codes, 4), dtype=np.int64),
        np.empty((n_codes, 4), dtype=np.int64),
        np.arange(n_rows, dtype=np.uint32),
        np.empty(n_columns, dtype=np.bool_),
        np.empty((n_codes, 3), dtype=np.int64),
    )
    _add_rows(table, cover.amounts, cover.rows, 1, cover.top)
    return cover


@kernel
def _add_rows(table: Coded, amounts: Integers, rows: Array, sign: int, histogram: Integers) -> None:
    for row in rows:
        mass, own_mass = sign * amounts[row, _MASS], sign * amounts[row, _OWN_MASS]
        own = sign * amounts[row, _OWN_ROWS]
        for column in range(table.codes.shape[1]):
            code = table.codes[row, uint64(column)]
            histogram[code, _MASS] += mass
            histogram[code, _OWN_MASS] += own_mass
            histogram[code, _OWN_ROWS] += own
            histogram[code, _ROWS] += sign


class _Choice(NamedTuple):
    precision: float
    own_mass: int
    column: int
    first: int
    last: int


@inlined
def _better(best: _Choice, mass: int, own_mass: int, column: int, first: int, last: int) -> _Choice:
    precision = own_mass / mass
    if precision > best.precision or (precision == best.precision and own_mass > best.own_mass):
        return _Choice(precision, own_mass, column, first, last)
    return best


@step
def _best(table: Coded, histogram: Integers, spent: Flags, least: int, n_rows: int) -> _Choice:
    """The most precise condition, then the widest, then the first. Its column is -1 if none.

    As published, a nominal condition need not exclude any of the `n_rows`. Others must.
    """
    best = _Choice(0.0, 0, -1, 0, 0)
    for column in range(len(spent)):
        if spent[column]:
            continue
        start, stop = table.first_code[column], table.first_code[column + 1]
        most = n_rows - (table.ordered[column] or least > 1)
        for code in range(start, start + 1 if table.ordered[column] else stop):
            if histogram[code, _OWN_ROWS] >= least and histogram[code, _ROWS] <= most:
                best = _better(
                    best, histogram[code, _MASS], histogram[code, _OWN_MASS], column, code, code
                )
        for falling in range(2 * table.ordered[column]):
            mass = own_mass = own_rows = rows = 0
            for taken in range(1, stop - start):
                code = stop - taken if falling else start + taken
                mass, own_mass = (
                    mass + histogram[code, _MASS],
                    own_mass + histogram[code, _OWN_MASS],
                )
                own_rows, rows = (
                    own_rows + histogram[code, _OWN_ROWS],
                    rows + histogram[code, _ROWS],
                )
                if own_rows >= least and rows <= most:
                    first, last = (code, stop - 1) if falling else (start + 1, code)
                    best = _better(best, mass, own_mass, column, first, last)
    return best


@kernel
def next_rule(table: Coded, cover: Cover, least: int) -> int:
    """Grow a rule with at least `least` rows of the class, and cover its rows.

    Gives its number of conditions, which is 0 when there is no such rule.
    """
    amounts, rows, histogram, n_conditions, n_rows = cover.amounts, cover.rows, cover.top, 0, 0
    for column in range(len(cover.spent)):
        cover.spent[column] = False
    for code in range(table.first_code[1]):
        n_rows += histogram[code, _ROWS]
    while True:
        precision, _, column, first, last = _best(table, histogram, cover.spent, least, n_rows)
        if column < 0:
            break
        condition = cover.conditions[n_conditions]
        condition[0], condition[1], condition[2] = column, first, last
        cover.spent[column] = not table.ordered[column]
        kept = uint64(0)
        if n_conditions == 0:
            for row in table.rows_by_code[table.first_row[first] : table.first_row[last + 1]]:
                rows[kept] = row
                kept += uint64(amounts[row, _ROWS])
        else:
            for row in rows[:n_rows]:
                rows[kept] = row
                code = table.codes[row, uint64(column)]
                kept += uint64((first <= code) & (code <= last))
        n_rows, n_conditions = int64(kept), n_conditions + 1
        if precision == 1:
            break
        histogram = cover.histogram
        for code in range(len(histogram)):
            for part in range(4):
                histogram[code, part] = 0
        _add_rows(table, amounts, rows[:n_rows], 1, histogram)
    if n_conditions:
        _add_rows(table, amounts, rows[:n_rows], -1, cover.top)
        for row in rows[:n_rows]:
            amounts[row, _ROWS] = 0
    return n_conditions
