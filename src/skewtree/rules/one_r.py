"""Holte's 1R: a rule for each value of the one column whose rules cost least."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from skewtree.rules.build import (
    FoundRules,
    by_class,
    check_count,
    label_costs,
    n_values,
    range_clause,
    value_clause,
    value_codes,
    values_in,
)
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.jit import kernel, step
from skewtree.runtime.threads import Threads
from skewtree.training.training_set import TrainingSet
from skewtree.tree.prediction import cheapest
from skewtree.tree.regions import Clause
from skewtree.tree.structure import TIE
from skewtree.tree.thresholds import cut_between

HOLTES_BUCKET = 6


class _Entry(NamedTuple):
    cost: float
    column: int
    #: Only the winner's are made.
    clauses: Callable[[], list[Clause]]


def one_rule(training: TrainingSet, min_bucket: int | None, threads: Threads) -> FoundRules:
    """Without `min_bucket`, a class needs the root of its rows in a bucket, or Holte's 6."""
    sizes = np.bincount(training.labels, minlength=len(training.classes))
    least = np.maximum(np.sqrt(sizes).astype(np.int64), HOLTES_BUCKET)
    least[:] = least if min_bucket is None else min_bucket
    columns = training.schema.usable
    numeric = {i for i in columns if training.schema.columns[i].kind in ("numeric", "date")}
    regrets = training.weighted_regrets() if numeric else np.empty(0)

    def entry(column: int) -> _Entry:
        if column in numeric:
            return _by_intervals(training, column, regrets, least)
        return _by_levels(training, column)

    entries = list(threads.each(entry, columns) if numeric else map(entry, columns))
    if not entries:
        return FoundRules([], {})
    lowest = min(each.cost for each in entries)
    winner = next(each for each in entries if each.cost <= lowest * (1 + TIE))
    clauses = winner.clauses()
    check_count(len(clauses), "Raise min_bucket.")
    return FoundRules([{winner.column: clause} for clause in clauses], {})


def _by_levels(training: TrainingSet, column: int) -> _Entry:
    codes, schema = value_codes(values_in(training, column)), training.schema
    costs = label_costs(training, codes, 1 + n_values(schema.columns[column]))

    def clauses() -> list[Clause]:
        """Those of one decision stand together, with missing last among them."""
        weights = by_class(training, codes, len(costs))
        order = np.lexsort((np.arange(len(costs)) == 0, cheapest(costs, weights)))
        return [value_clause(column, c, schema) for c in order.tolist() if weights[c].any()]

    return _Entry(float(costs.min(axis=1).sum()), column, clauses)


def _by_intervals(training: TrainingSet, column: int, regrets: Floats, least: Integers) -> _Entry:
    values, schema, k = values_in(training, column), training.schema, len(training.classes)
    lacking = np.isnan(values)
    order = np.argsort(values)[: len(values) - np.count_nonzero(lacking)]
    ranked, starts = values[order], np.empty(len(order), dtype=np.int64)
    labels = training.labels.astype(np.int64)
    n_buckets, cost = _buckets(ranked, order, labels, regrets, least, starts, np.empty((4, k)))

    def clauses() -> list[Clause]:
        kind = schema.columns[column]
        cuts = [cut_between(ranked[at - 1], ranked[at], kind) for at in starts[1:n_buckets]]
        ranges = [range_clause(column, *ends, schema) for ends in pairwise([None, *cuts, None])]
        return ranges[:n_buckets] + [value_clause(column, 0, schema)] * bool(lacking.any())

    return _Entry(cost + float(regrets[lacking].sum(axis=0).min()), column, clauses)


@step
def _first_cheapest(costs: Floats) -> int:
    best = 0
    for label in range(1, len(costs)):
        if costs[label] < costs[best] * (1 - TIE):
            best = label
    return best


@kernel
def _buckets(
    ranked: Floats,
    order: Integers,
    labels: Integers,
    regrets: Floats,
    least: Integers,
    starts: Integers,
    work: Floats,
) -> tuple[int, float]:
    """Where each interval starts, their number and their cost. Equal values stay together.

    A bucket is full once it has `least` rows of its cheapest label. It then takes values for as
    long as they favour that label, and joins the bucket before if that has the same.
    """
    costs, counts, value_costs, value_counts = work[0], work[1], work[2], work[3]
    n_buckets, at, previous, total = 0, 0, -1, 0.0
    while at < len(ranked):
        starts[n_buckets], label, is_full = at, 0, False
        for j in range(len(costs)):
            costs[j] = counts[j] = 0.0
        while at < len(ranked):
            for j in range(len(costs)):
                value_costs[j] = value_counts[j] = 0.0
            stop = at
            while stop < len(ranked) and ranked[stop] == ranked[at]:
                value_counts[labels[order[stop]]] += 1
                for j in range(len(costs)):
                    value_costs[j] += regrets[order[stop], j]
                stop += 1
            if is_full and value_costs[_first_cheapest(value_costs)] < value_costs[label] * (
                1 - TIE
            ):
                break
            for j in range(len(costs)):
                costs[j] += value_costs[j]
                counts[j] += value_counts[j]
            at, label = stop, label if is_full else _first_cheapest(costs)
            is_full = counts[label] >= least[label]
        n_buckets += label != previous
        previous, total = label, total + costs[label]
    return n_buckets, total
