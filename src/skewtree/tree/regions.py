"""Conditions as sets of values: those of one split, of the path to a node, and of a rule list."""

import dataclasses
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skewtree.data.schema import UNSEEN, Schema
from skewtree.data.table import Table
from skewtree.runtime.arrays import Flags, Floats, Integers
from skewtree.tree.structure import TIE, Condition, IsMissing, Levels, Linear, Split, Tree

#: The coefficients and columns of a weighted sum.
Terms = tuple[tuple[float, int], ...]
#: What a condition reads: a column, or a weighted sum.
Subject = int | Terms
#: A scorecard's total, which is the subject of its leaves' conditions.
TOTAL: Subject = ()


class Region(NamedTuple):
    """Some of a subject's values, never the missing one."""

    subject: Subject
    #: Numbers above `low` and up to `high`. None is no bound, so that infinities are included.
    low: float | None = None
    high: float | None = None
    #: For a column with levels, their codes. `UNSEEN` stands for all that training never saw.
    levels: frozenset[int] | None = None

    @property
    def is_empty(self) -> bool:
        if self.levels is not None:
            return not self.levels
        return self.low is not None and self.high is not None and self.low >= self.high

    def within(self, other: Region) -> Region:
        if self.levels is not None and other.levels is not None:
            return self._replace(levels=self.levels & other.levels)
        lows, highs = (
            [bound for bound in pair if bound is not None]
            for pair in ((self.low, other.low), (self.high, other.high))
        )
        return self._replace(low=max(lows, default=None), high=min(highs, default=None))

    def joined(self, other: Region) -> Region | None:
        """The union of two disjoint regions, if that is a region too."""
        if self.levels is not None and other.levels is not None:
            return self._replace(levels=self.levels | other.levels)
        for first, second in ((self, other), (other, self)):
            if second.is_empty:
                return first
            if not first.is_empty and first.high is not None and first.high == second.low:
                return first._replace(high=second.high)
        return None

    def holds(self, table: Table) -> Flags:
        values = values_of(self.subject, table)
        if self.levels is not None:
            return np.isin(values, list(self.levels))
        inside = values == values if self.low is None else values > self.low
        return inside if self.high is None else inside & (values <= self.high)


def columns_of(subject: Subject) -> list[int]:
    return [subject] if isinstance(subject, int) else [column for _, column in subject]


def values_of(subject: Subject, table: Table) -> Floats:
    if isinstance(subject, int):
        return table.columns[subject]
    with np.errstate(all="ignore"):  # infinities that cancel give a missing sum
        return np.asarray(sum(factor * table.columns[column] for factor, column in subject))


def everything(subject: Subject, schema: Schema) -> Region:
    if isinstance(subject, int) and (column := schema.columns[subject]).has_levels:
        return Region(subject, levels=frozenset(range(int(UNSEEN), len(column.levels))))
    return Region(subject)


def nothing(subject: Subject, schema: Schema) -> Region:
    has_levels = isinstance(subject, int) and schema.columns[subject].has_levels
    return Region(subject, 0, 0, frozenset() if has_levels else None)


def is_everything(region: Region, schema: Schema) -> bool:
    if region.levels is None or not isinstance(region.subject, int):
        return region.low is None and region.high is None
    return len(region.levels) > len(schema.columns[region.subject].levels)


class Fork(NamedTuple):
    """A split with its default branches resolved, as views and exports need it."""

    #: By branch. Every value that is not missing lies in exactly one.
    regions: tuple[Region, ...]
    #: The surrogates: a row whose value is missing takes the branch of the first that holds.
    stand_ins: tuple[tuple[Region, int], ...]
    #: Its branch if none does. None spreads it over every branch.
    missing: int | None

    @property
    def cases(self) -> list[tuple[Region, int]]:
        """The regions to try in turn, each with its branch."""
        own = [(region, i) for i, region in enumerate(self.regions) if not region.is_empty]
        return [*own, *self.stand_ins]


def fork(tree: Tree, node: int, schema: Schema) -> Fork:
    split, heaviest = tree.splits[node], int(tree.heaviest_branch[node])
    assert split is not None
    regions = condition_regions(split.condition, schema)
    if isinstance(split.condition, IsMissing):
        return Fork(tuple(regions), (), 1)
    if (every := everything(regions[0].subject, schema).levels) is not None:
        others = (region.levels or () for i, region in enumerate(regions) if i != heaviest)
        regions[heaviest] = regions[heaviest]._replace(levels=every.difference(*others))
    missing = None if split.spread else heaviest if split.missing is None else split.missing
    return Fork(tuple(regions), tuple(_stand_ins(split, schema)), missing)


def _stand_ins(split: Split, schema: Schema) -> Iterator[tuple[Region, int]]:
    for surrogate in split.surrogates:
        for branch, region in enumerate(condition_regions(surrogate.condition, schema)):
            if not region.is_empty:
                yield region, branch ^ surrogate.flipped


def condition_regions(condition: Condition, schema: Schema) -> list[Region]:
    """The values that a condition names for each branch."""
    if isinstance(condition, Levels):
        return [Region(condition.column, levels=frozenset(group)) for group in condition.groups]
    if isinstance(condition, IsMissing):
        return [everything(condition.column, schema), nothing(condition.column, schema)]
    subject: Subject = (
        tuple(zip(condition.coefficients, condition.columns, strict=True))
        if isinstance(condition, Linear)
        else condition.column
    )
    return [Region(subject, high=condition.value), Region(subject, low=condition.value)]


class SurrogateRule(NamedTuple):
    """Whether surrogates send a row this way: by the first case that holds, or `otherwise`."""

    cases: tuple[tuple[Region, bool], ...]
    otherwise: bool

    def holds(self, table: Table) -> Flags:
        found = [region.holds(table) for region, _ in self.cases]
        return np.select(found, [passes for _, passes in self.cases], self.otherwise)


class Clause(NamedTuple):
    """The value lies in `region`; or it is missing, and `missing` and all surrogate rules hold."""

    region: Region
    missing: bool
    surrogate_rules: tuple[SurrogateRule, ...] = ()
    #: Whether only a fraction of a row with a missing value passes.
    in_part: bool = False

    @property
    def is_impossible(self) -> bool:
        return self.region.is_empty and not self.missing

    def within(self, other: Clause) -> Clause:
        region = self.region.within(other.region)
        if not (self.missing and other.missing):
            return Clause(region, False)
        return Clause(
            region,
            True,
            self.surrogate_rules + other.surrogate_rules,
            self.in_part or other.in_part,
        )

    def joined(self, other: Clause) -> Clause | None:
        """The union of two disjoint clauses, if that is a clause too."""
        region = self.region.joined(other.region)
        if region is None or (self.missing and other.missing):
            return None
        return (self if self.missing else other)._replace(region=region)

    def holds(self, table: Table) -> Flags:
        """The rows that pass whole."""
        inside = self.region.holds(table)
        if not self.missing or self.in_part:
            return inside
        lacking = np.isnan(values_of(self.region.subject, table))
        for surrogate_rule in self.surrogate_rules:
            lacking &= surrogate_rule.holds(table)
        return inside | lacking


#: Clauses that must all hold: one for each subject, in the order in which the tree first tests
#: them.
Conjunction = dict[Subject, Clause]


def narrowed(path: Conjunction, clause: Clause) -> Conjunction:
    """The path with one more clause, merged with any on the same subject."""
    earlier = path.get(subject := clause.region.subject)
    return path | {subject: earlier.within(clause) if earlier else clause}


def are_disjoint(first: Conjunction, second: Conjunction) -> bool:
    """Whether two clauses show that no row can follow both paths."""
    shared = (clause.within(second[s]) for s, clause in first.items() if s in second)
    return any(clause.is_impossible for clause in shared)


class OneLevel(Tree):
    """A root and its leaves, which are reached by their own `conditions` and not by a split."""

    conditions: tuple["Conjunction", ...]

    @cached_property
    def n_children(self) -> Integers:
        return (np.arange(len(self)) == 0) * (len(self) - 1)


@dataclasses.dataclass(frozen=True, eq=False)
class RuleList(OneLevel):
    """Node 0 is all rows, and leaf `i` is rule `i`. A row goes to the first rule that it meets.

    The last rule has no conditions, so it is the default. A rule's counts are those of the rows
    that it takes. No node has a `Split`.
    """

    #: By node. Their clauses have no surrogate rules, and take no fraction of a row.
    conditions: tuple["Conjunction", ...]
    #: By node, in shape (n_clauses, n_classes): the weights of all the training rows that meet a
    #: clause and the rule's clauses before it, whichever rule takes them.
    narrowing: tuple[Floats, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.conditions) != len(self) or self.conditions[0] or self.conditions[-1]:
            raise ValueError("the root and the default rule must have no conditions")

    @cached_property
    def used_columns(self) -> tuple[int, ...]:
        subjects = {subject for path in self.conditions for subject in path}
        return tuple(sorted({column for subject in subjects for column in columns_of(subject)}))

    @property
    def n_conditions(self) -> int:
        """An interval counts as one."""
        return sum(map(len, self.conditions))

    def is_overlapped(self, rule: int) -> bool:
        """Whether earlier rules take some of the training rows that meet this one."""
        met = self.narrowing[rule][-1] if self.conditions[rule] else self.weights[0]
        return bool(self.weights[rule].sum() < met.sum() * (1 - TIE))


def paths(tree: Tree, schema: Schema) -> list[Conjunction]:
    """A path for each node. In a rule list, a row takes the first of them that holds."""
    if isinstance(tree, OneLevel):
        return list(tree.conditions)
    found: list[Conjunction] = [{}]
    for node in np.flatnonzero(tree.n_children).tolist():
        found += [narrowed(found[node], each) for each in branch_clauses(tree, node, schema)]
    return found


def branch_clauses(tree: Tree, node: int, schema: Schema) -> Iterator[Clause]:
    """For each branch of a split, which of the node's rows take it."""
    regions, stand_ins, missing = fork(tree, node, schema)
    for branch, region in enumerate(regions):
        clause = Clause(region, missing in (branch, None), in_part=missing is None)
        if stand_ins:
            cases = tuple((where, taken == branch) for where, taken in stand_ins)
            clause = clause._replace(
                missing=True, surrogate_rules=(SurrogateRule(cases, clause.missing),)
            )
        yield clause
