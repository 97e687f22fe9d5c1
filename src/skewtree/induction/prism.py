"""Cendrowska's PRISM: cover each class in turn with rules that are as pure as can be."""

from functools import cache, reduce

import numpy as np

from skewtree.growth.settings import Settings
from skewtree.growth.training import TrainingSet
from skewtree.induction.clauses import (
    n_values,
    range_clause,
    value_clause,
    value_codes,
    values_in,
)
from skewtree.induction.covering import coded, cover_for, next_rule
from skewtree.induction.cuts import candidate_cuts
from skewtree.induction.finishing import FoundRules, check_count
from skewtree.runtime.threads import Threads, give_up_if_abandoned
from skewtree.tree.matching import Matcher
from skewtree.tree.paths import Clause, Path, narrowed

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
) -> list[list[Path]]:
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

    found: list[list[Path]] = [[] for _ in training.classes]

    def cover_class(label: int) -> None:
        cover = cover_for(table, masses, training.labels == label)
        while n_conditions := next_rule(table, cover, least):
            clauses = (clause(*line) for line in cover.conditions[:n_conditions].tolist())
            found[label].append(reduce(narrowed, clauses, {}))
            check_count(sum(map(len, found)), _CURE)
            give_up_if_abandoned()

    list(threads.each(cover_class, range(len(found))))
    return found


def _surest_first(training: TrainingSet, by_class: list[list[Path]]) -> list[Path]:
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
    distinct: dict[frozenset[Clause], Path] = {}
    for place in np.argsort(-sureness.round(12), kind="stable").tolist():
        distinct.setdefault(frozenset(rules[place].values()), rules[place])
    return list(distinct.values())
