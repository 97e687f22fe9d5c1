"""A tree's leaves as rules, less the conditions and rules that do not lower the estimated cost.

Estimates are pessimistic, so that a rule on few rows must save more to be kept.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from skewtree.data.schema import UNSEEN
from skewtree.pruning.error_based import ErrorBased
from skewtree.rules.build import FoundRules
from skewtree.runtime.arrays import Flags, Floats, Integers
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.threads import give_up_if_abandoned
from skewtree.training.training_set import TrainingSet
from skewtree.tree.regions import Clause, Conjunction, narrowed, paths, values_of
from skewtree.tree.structure import TIE, Tree

#: Only the labels with the most rules are tried as the default's.
_DEFAULTS_TRIED = 3
#: A condition must save this many mistakes, times the root of the rows, as chance savings grow.
_CHARGE = 0.025
MOST_LEAVES = 2_000


class SimplifyParams(NamedTuple):
    #: The level of the upper bound on a rule's errors, and a factor on each condition's charge.
    confidence: float
    penalty: float


def tree_rules(training: TrainingSet, tree: Tree, params: SimplifyParams) -> FoundRules:
    if len(tree.leaves) > MOST_LEAVES:
        raise SkewtreeError(
            f"The tree has {len(tree.leaves):,} leaves, and at most {MOST_LEAVES:,} can be "
            "simplified. Give it a max_leaves or a max_depth."
        )
    simplifier = Simplifier(training, training.weighted_regrets(), params)
    found, leaves = paths(tree, training.schema), tree.leaves.tolist()
    rules = simplifier.simplified(
        (steps_to(leaf, tree, found), int(tree.labels[leaf])) for leaf in leaves
    )
    sizes = {"leaves": len(leaves), "conditions": sum(len(found[leaf]) for leaf in leaves)}
    return FoundRules(rules, {"simplification": [dict(sizes)]})


def steps_to(leaf: int, tree: Tree, found: Sequence[Conjunction]) -> list[Clause]:
    """The clauses on the way to a leaf, with the looser ones that later splits tightened."""
    nodes = [leaf]
    while nodes[-1]:
        nodes.append(int(tree.parent[nodes[-1]]))
    return [clause for node in reversed(nodes) for clause in found[node].values()]


def _tightest(clauses: Sequence[Clause]) -> list[int]:
    """The places of the clauses that no other implies."""

    def implies(first: Clause, second: Clause) -> bool:
        alike = first is not second and first.region.subject == second.region.subject
        return alike and first.within(second) == first

    return [i for i, own in enumerate(clauses) if not any(implies(c, own) for c in clauses)]


class RuleCandidate(NamedTuple):
    #: An interval is two clauses here, so that either end can go.
    clauses: tuple[Clause, ...]
    label: int


class Simplifier:
    """`costs` are the weighted costs of giving each training row each label."""

    def __init__(self, training: TrainingSet, costs: Floats, params: SimplifyParams) -> None:
        self._table, self._schema, self.rows = training.table, training.schema, training.rows
        self._bound = ErrorBased(params.confidence)
        effect = training.design_effect  # so many rows are worth one independent row
        self.charge = params.penalty * _CHARGE * (len(costs) * effect) ** 0.5
        stakes = costs.max(axis=1)
        scale = stakes.mean() or 1
        #: For each row: its stake (its highest cost), the square of that, and the cost of each
        #: label.
        self._amounts = np.column_stack(
            [stakes / scale, effect * (stakes / scale) ** 2, costs / scale]
        )
        self._mistakes = costs.sum(axis=0) / scale / np.maximum((costs > 0).sum(axis=0), 1)
        self._has_gaps = cache(lambda s: bool(np.isnan(values_of(s, self._table)[self.rows]).any()))
        self._flags: dict[Clause, Flags] = {}

    def simplified(self, labelled: Iterable[tuple[Sequence[Clause], int]]) -> list[Conjunction]:
        """An ordered list. The rows that it leaves are for a default."""
        rates: dict[frozenset[Clause], tuple[float, RuleCandidate]] = {}
        for clauses, label in labelled:
            ends = dict.fromkeys(end for each in dict.fromkeys(clauses) for end in self._ends(each))
            rate, general = self._generalised(RuleCandidate(tuple(ends), label))
            if general.clauses:
                rates.setdefault(frozenset(general.clauses), (rate, general))
            give_up_if_abandoned()
        rules = [rule for _, rule in sorted(rates.values(), key=lambda pair: round(pair[0], 12))]
        if not rules:
            return []
        counts = np.bincount([rule.label for rule in rules], minlength=self._amounts.shape[1] - 2)
        defaults = np.argsort(-counts, kind="stable")[:_DEFAULTS_TRIED].tolist()
        best = min((_List(self, rules, label).pruned() for label in defaults), key=_List.merit)
        return [reduce(narrowed, rule.clauses, {}) for rule in best.rules[:-1]]

    def _ends(self, clause: Clause) -> Iterator[Clause]:
        """A clause in its plainest form, and an interval as two.

        A tree must send every value somewhere, but a rule can leave a row to later ones. So a
        missing value passes only if training had some and they passed whole, and an unseen level
        only if the levels that fail are the shorter list.
        """
        region, missing = (
            clause.region,
            clause.missing and not (clause.surrogate_rules or clause.in_part),
        )
        missing = missing and self._has_gaps(region.subject)
        if region.levels is not None and isinstance(region.subject, int):
            known = region.levels - {int(UNSEEN)}
            if 2 * len(known) <= len(self._schema.columns[region.subject].levels):
                region = region._replace(levels=known)
        if region.low is None or region.high is None or region.is_empty:
            yield Clause(region, missing)
        else:
            yield Clause(region._replace(high=None), missing)
            yield Clause(region._replace(low=None), missing)

    def holds(self, clause: Clause) -> Flags:
        if clause not in self._flags:
            self._flags[clause] = clause.holds(self._table)[self.rows]
        return self._flags[clause]

    def sums(self, rows: Integers, groups: Integers, n_groups: int) -> Floats:
        columns = self._amounts[rows].T
        return np.column_stack([np.bincount(groups, each, n_groups) for each in columns])

    def estimates(self, sums: Floats, labels: Integers | int) -> Floats:
        """C4.5's upper bound on each group's errors, in its effective rows, as a cost.

        The errors that it adds cost at least the label's usual mistake. Otherwise a few cheap rows
        without a costly one among them would look safe.
        """
        stakes, squares = sums[:, 0], sums[:, 1]
        filled = (stakes > TIE) & (squares > TIE**2)
        unit = np.divide(squares, stakes, out=np.ones(len(sums)), where=filled)
        errors = np.maximum(sums[np.arange(len(sums)), 2 + labels], 0) / unit
        added = self._bound.estimate(errors, np.maximum(stakes / unit, 1)) - errors
        return (errors * unit + added * np.maximum(unit, self._mistakes[labels])) * filled

    def misses(self, clauses: Sequence[Clause]) -> tuple[Integers, Integers]:
        """The rows that fail at most one clause, and which: the number after the last if none."""
        failed = np.zeros(len(self.rows), dtype=np.uint16)
        for clause in clauses:
            failed += ~self.holds(clause)
        rows = np.flatnonzero(failed <= 1)
        which = np.full(len(rows), len(clauses))
        for place, clause in enumerate(clauses):
            which[~self.holds(clause)[rows]] = place
        return rows, which

    def _generalised(self, rule: RuleCandidate) -> tuple[float, RuleCandidate]:
        """Drop clauses, the least useful first, while the estimated rate of cost does not rise.

        One that a tighter clause implies waits, to take that one's place.
        """
        clauses = list(rule.clauses)
        while True:
            sums = self.sums(*self.misses(clauses), len(clauses) + 1)
            sums[:-1] += sums[-1]
            stakes = sums[:, 0]
            rates = np.divide(
                self.estimates(sums, rule.label), stakes, out=np.ones(len(sums)), where=stakes > 0
            )
            active = _tightest(clauses)
            if not active or rates[active].min() > rates[-1] * (1 + TIE):
                return float(rates[-1]), RuleCandidate(
                    tuple(clauses[i] for i in active), rule.label
                )
            del clauses[active[int(rates[active].argmin())]]


class _List:
    """Ordered rules and a default, with the rows that each takes."""

    def __init__(self, simplifier: Simplifier, rules: list[RuleCandidate], default: int) -> None:
        self._simplifier, self.rules = simplifier, [*rules, RuleCandidate((), default)]
        rows = np.arange(len(simplifier.rows))
        self._owners = self._first_met(rows, 0)
        self._sums = simplifier.sums(rows, self._owners, len(self.rules))

    def _first_met(self, rows: Integers, start: int) -> Integers:
        owners, waiting = np.empty(len(rows), dtype=np.int64), np.arange(len(rows))
        for place in range(start, len(self.rules)):
            if not len(waiting):
                break
            met, left = np.ones(len(waiting), dtype=bool), rows[waiting]
            for clause in self.rules[place].clauses:
                met &= self._simplifier.holds(clause)[left]
            owners[waiting[met]], waiting = place, waiting[~met]
        return owners

    def _cost(self, sums: Floats) -> float:
        labels = np.array([rule.label for rule in self.rules])
        return float(self._simplifier.estimates(sums, labels).sum())

    def merit(self) -> tuple[float, int]:
        """Lower is better."""
        return round(self._cost(self._sums), 9), sum(len(rule.clauses) for rule in self.rules)

    def _moved_if_no_dearer(self, rows: Integers, owners: Integers, saved: int) -> bool:
        simplifier, count = self._simplifier, len(self.rules)
        sums = self._sums - simplifier.sums(rows, self._owners[rows], count)
        sums += simplifier.sums(rows, owners, count)
        if self._cost(sums) > self._cost(self._sums) * (1 + TIE) + simplifier.charge * saved:
            return False
        self._sums, self._owners[rows] = sums, owners
        return True

    def _drop_rule(self, place: int) -> bool:
        rows = np.flatnonzero(self._owners == place)
        saved = len(self.rules[place].clauses)
        if not self._moved_if_no_dearer(rows, self._first_met(rows, place + 1), saved):
            return False
        del self.rules[place]
        self._sums = np.delete(self._sums, place, axis=0)
        self._owners -= self._owners > place
        return True

    def _drop_clause(self, place: int) -> bool:
        """One that earlier rules have made needless, or nearly so."""
        clauses, label = self.rules[place]
        rows, which = self._simplifier.misses(clauses)
        for i in reversed(range(len(clauses) if clauses[1:] else 0)):
            gained = rows[(which == i) & (self._owners[rows] > place)]
            if self._moved_if_no_dearer(gained, np.full(len(gained), place), 1):
                self.rules[place] = RuleCandidate(clauses[:i] + clauses[i + 1 :], label)
                return True
        return False

    def pruned(self) -> _List:
        """The least sure rules are tried first. Clauses are tried once no rule can go."""
        while self._any(self._drop_rule) or self._any(self._drop_clause):
            give_up_if_abandoned()
        return self

    def _any(self, drop: Callable[[int], bool]) -> bool:
        return sum(drop(place) for place in reversed(range(len(self.rules) - 1))) > 0
