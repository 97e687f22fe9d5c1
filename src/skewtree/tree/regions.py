"""Where each value goes: `routing`'s rules, restated as sets of values for rules and exports."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skewtree.data.schema import UNSEEN, Schema
from skewtree.data.table import Table
from skewtree.runtime.arrays import Flags, Floats
from skewtree.tree.conditions import Condition, IsMissing, Levels, Linear, Split
from skewtree.tree.structure import Tree

#: The coefficients and columns of a weighted sum.
Terms = tuple[tuple[float, int], ...]
#: What a condition reads: a column, or a weighted sum.
Subject = int | Terms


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

    def within(self, other: "Region") -> "Region":
        if self.levels is not None and other.levels is not None:
            return self._replace(levels=self.levels & other.levels)
        lows, highs = (
            [bound for bound in pair if bound is not None]
            for pair in ((self.low, other.low), (self.high, other.high))
        )
        return self._replace(low=max(lows, default=None), high=min(highs, default=None))

    def joined(self, other: "Region") -> "Region | None":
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
    """A split with nothing left implicit."""

    #: By branch. Every value that is not missing lies in exactly one.
    regions: tuple[Region, ...]
    #: A row whose value is missing takes the branch of the first of these that holds,
    stand_ins: tuple[tuple[Region, int], ...]
    #: or else this one. None spreads it over every branch.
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
