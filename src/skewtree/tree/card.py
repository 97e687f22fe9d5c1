"""A scorecard: points that add up to a total, as a tree whose leaves are ranges of the total."""

import dataclasses
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from skewtree.data.schema import Schema
from skewtree.runtime.arrays import Floats, Integers
from skewtree.tree.regions import (
    TOTAL,
    Clause,
    Conjunction,
    OneLevel,
    Region,
    columns_of,
    is_everything,
)


class Band(NamedTuple):
    """A line of the card: the rows that meet its `conditions` get its `points`."""

    conditions: Conjunction
    points: int


class Item(NamedTuple):
    """One column's bands, which cover all its values, or a single band on two columns.

    No row meets two bands of an item. A row that meets none gets no points for it.
    """

    bands: tuple[Band, ...]
    #: The training rows and their weight, by band and class. The last line is for no band.
    counts: Floats
    weights: Floats

    @property
    def columns(self) -> list[int]:
        return [column for subject in self.bands[0].conditions for column in columns_of(subject)]

    @property
    def points(self) -> Integers:
        """By band, and last 0 for no band."""
        return np.array([*(band.points for band in self.bands), 0])

    @property
    def possible(self) -> slice:
        """The places in `points` that a row can have."""
        return slice(None if len(self.columns) > 1 else -1)

    @property
    def mean_points(self) -> float:
        """Over the training rows."""
        weights = self.weights.sum(axis=1)
        return float(self.points @ weights / (weights.sum() or 1))


@dataclasses.dataclass(frozen=True, eq=False)
class Scorecard(OneLevel):
    """A row's total is `base` plus its points. Leaf `i + 1` takes the totals up to `edges[i]`."""

    base: int
    items: tuple[Item, ...]
    #: Ascending. The last leaf takes the totals above them all.
    edges: tuple[int, ...]
    #: How many yes-or-no tests make up the bands.
    n_questions: int

    SIZE_NAME = "questions"

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.edges) != len(self) - 2 or list(self.edges) != sorted(set(self.edges)):
            raise ValueError("the edges must ascend, with one between each two leaves")

    @property
    def size(self) -> int:
        return self.n_questions

    @cached_property
    def used_columns(self) -> tuple[int, ...]:
        return tuple(sorted({column for item in self.items for column in item.columns}))

    @cached_property
    def conditions(self) -> tuple[Conjunction, ...]:  # type: ignore[override]
        ends = [None, *self.edges, None]
        ranges = (Region(TOTAL, low, high) for low, high in pairwise(ends))
        return ({}, *({TOTAL: Clause(each, False)} if self.edges else {} for each in ranges))

    @property
    def higher_class(self) -> int:
        """The class that grows more likely as the total rises."""
        return int(self.values[-1, 1] >= self.values[1, 1])


def total_range(base: int, items: tuple[Item, ...]) -> tuple[int, int]:
    """No total is below the first or above the second."""
    points = [item.points[item.possible] for item in items]
    return base + int(sum(map(min, points))), base + int(sum(map(max, points)))


def are_apart_and_whole(bands: tuple[Band, ...], schema: Schema) -> bool:
    """Whether these can be an item's bands. A column's give each of its values exactly one."""
    if len(bands[0].conditions) > 1:
        return len(bands) == 1
    clauses = [clause for band in bands for clause in band.conditions.values()]
    joined: Clause | None = clauses[0]
    for clause in clauses[1:]:
        is_apart = joined is not None and joined.within(clause).is_impossible
        joined = joined.joined(clause) if joined and is_apart else None
    return joined is not None and joined.missing and is_everything(joined.region, schema)
