"""From a learner's conditions to a rule list with counts, probabilities and decisions."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from skewtree.costs.decisions import Decision, FittedDecision, MinCost
from skewtree.data.schema import Column, Schema
from skewtree.growth.fit import FitResult, fit_decision
from skewtree.growth.settings import Settings
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.threads import Threads
from skewtree.training.training_set import TrainingSet
from skewtree.tree.prediction import cheapest, decide
from skewtree.tree.regions import Clause, Conjunction, Region, RuleList, nothing
from skewtree.tree.rule_matching import Matcher
from skewtree.tree.structure import DecisionRule

MOST_RULES = 100_000
_HALVINGS = 40


class FoundRules(NamedTuple):
    #: In order, without the default.
    rules: list[Conjunction]
    findings: dict[str, list[dict[str, float]]]


def learn_rules(
    training: TrainingSet,
    find: Callable[[TrainingSet], FoundRules],
    settings: Settings,
    threads: Threads,
    found: FoundRules | None = None,
) -> FitResult:
    """Of the settings, only the decision, the smoothing and the seed count.

    `find` gets a row for each case. `found` is what it gives for them all, if that is known.
    """

    def finished(
        part: TrainingSet, rules: list[Conjunction], rule: DecisionRule | None
    ) -> RuleList:
        return rule_list(part, rules, settings.smoothing, settings.decision, rule, threads)

    def refit(part: TrainingSet) -> RuleList:
        return finished(part, find(part.expanded()).rules, None)

    found = found or find(training.expanded())
    tree = finished(training, found.rules, None)
    if rule := fit_decision(training, settings, tree, refit):
        tree = finished(training, found.rules, rule)
    rule = rule or settings.decision.rule(training.costs)
    return FitResult(tree, rule, training.costs, {}, found.findings, np.arange(len(tree)))


def check_count(n_rules: int, cure: str) -> None:
    if n_rules > MOST_RULES:
        raise SkewtreeError(f"This needs more than the limit of {MOST_RULES:,} rules. {cure}")


def _weights(training: TrainingSet) -> Floats | None:
    """None where every row weighs 1, which is quicker to count."""
    return None if training.weights is None and training.counts is None else training.row_weights


def by_class(
    training: TrainingSet, groups: Integers, n_groups: int, weighted: bool = True
) -> Floats:
    """Shape (n_groups, n_classes): the weights of each group of rows, or its cases."""
    k, weights = len(training.classes), _weights(training) if weighted else training.counts
    sums = np.bincount(groups * k + training.labels, weights, n_groups * k)
    return sums.reshape(n_groups, k).astype(np.float64)


def label_costs(training: TrainingSet, groups: Integers, n_groups: int) -> Floats:
    """Shape (n_groups, n_classes): what each label would cost a group, beyond the right ones."""
    if training.row_costs is None:
        return by_class(training, groups, n_groups) @ training.costs.regret
    costs = training.weighted_regrets().T
    return np.column_stack([np.bincount(groups, each, n_groups) for each in costs])


def rule_list(
    training: TrainingSet,
    rules: Sequence[Conjunction],
    smoothing: float,
    decision: Decision,
    fitted: DecisionRule | None,
    threads: Threads,
) -> RuleList:
    """The rules and a default, labelled by the `fitted` rule, or else by the decision."""
    matcher, k, n_nodes = Matcher(rules), len(training.classes), len(rules) + 2
    nodes = 1 + matcher.first_met(training.table, training.rows, threads.count)
    met = matcher.narrowing(training.table, training.rows, training.labels, _weights(training), k)
    counts, weights = (by_class(training, nodes, n_nodes, weighted) for weighted in (False, True))
    costs = label_costs(training, nodes, n_nodes)
    for sums in (counts, weights, costs):
        sums[0] = sums.sum(axis=0)

    # A rule that takes no training row goes by those that meet it, or else by all.
    described = weights.copy()
    squares = np.bincount(nodes, training.row_weights**2 / training.row_counts, n_nodes)
    squares[0] = squares.sum()
    for node in np.flatnonzero(squares == 0).tolist():
        is_met = node <= len(rules) and met[node - 1][-1].any()
        described[node] = met[node - 1][-1] if is_met else weights[0]
        costs[node] = described[node] @ training.costs.regret
        squares[node] = described[node].sum() * squares[0] / weights[0].sum()
    totals = described.sum(axis=1, keepdims=True)
    shares, effective_rows = described / totals, totals**2 / squares[:, None]
    pull = smoothing / (effective_rows + smoothing) * (shares[0] - shares)

    rule = fitted or decision.rule(training.costs)
    if isinstance(decision, FittedDecision):  # its thresholds are set on smoothed probabilities
        values = shares + pull
        labels = decide(values if rule.flagged >= 0 else values * (shares > 0), rule)
    elif training.row_costs is not None and decision == MinCost():
        values, labels = shares + pull, cheapest(costs, shares)
    else:
        labels = decide(shares, rule)
        values = _smoothed(shares, pull, labels, rule)
    none = np.empty((0, k))
    return RuleList(
        (None,) * n_nodes, counts, weights, values, labels, np.zeros(n_nodes),
        conditions=({}, *rules, {}), narrowing=(none, *met, none),
    )  # fmt: skip


def _smoothed(shares: Floats, pull: Floats, labels: Integers, rule: DecisionRule) -> Floats:
    """A rule's smoothing is halved for as long as it would change the rule's decision."""
    for _ in range(_HALVINGS):
        if not (changed := decide(shares + pull, rule) != labels).any():
            return shares + pull
        pull[changed] /= 2
    return shares + pull * ~changed[:, None]


def values_in(training: TrainingSet, column: int) -> Floats:
    values = training.table.columns[column]
    return values if len(training.rows) == len(values) else values[training.rows]


def relative_masses(training: TrainingSet) -> Floats:
    """Each row's mass, as a multiple of the mean, and never quite 0."""
    masses = training.row_masses()
    return np.maximum(masses / (masses.mean() or 1), 1e-9)


def n_values(column: Column) -> int:
    """Of a column that has levels, or is true or false."""
    return len(column.levels) if column.has_levels else 2


def value_codes(values: Floats) -> Floats:
    """Levels from 1 up, and 0 for missing."""
    return np.fmax(values + 1, 0).astype(np.int64)


def value_clause(position: int, code: int, schema: Schema) -> Clause:
    """For one of the `value_codes`. Any kind of column can be missing."""
    if code == 0:
        return Clause(nothing(position, schema), True)
    if schema.columns[position].has_levels:
        return Clause(Region(position, levels=frozenset({code - 1})), False)
    return Clause(Region(position, *((None, 0.5) if code == 1 else (0.5, None))), False)


def range_clause(position: int, low: float | None, high: float | None, schema: Schema) -> Clause:
    """Above `low` and up to `high`. An ordinal column's bounds lie between its codes."""
    if not (column := schema.columns[position]).has_levels:
        return Clause(Region(position, low, high), False)
    first = 0 if low is None else int(low) + 1
    stop = len(column.levels) if high is None else int(high) + 1
    return Clause(Region(position, levels=frozenset(range(first, stop))), False)
