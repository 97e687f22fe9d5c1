"""An ordered rule list, held as a tree of one level so that every view of a tree can read it."""

import dataclasses
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from skewtree.runtime.arrays import Floats, Integers
from skewtree.tree.regions import columns_of
from skewtree.tree.structure import TIE, Tree

if TYPE_CHECKING:
    from skewtree.tree.paths import Path


@dataclasses.dataclass(frozen=True, eq=False)
class RuleList(Tree):
    """Node 0 is all rows, and leaf `i` is rule `i`. A row goes to the first rule that it meets.

    The last rule has no conditions, so it is the default. A rule's counts are those of the rows
    that it takes. No node has a `Split`.
    """

    #: By node. Their clauses have no provisos, and take no row in part.
    conditions: tuple["Path", ...]
    #: By node, a line per clause: the class weights of all the training rows that meet it and the
    #: rule's clauses before it, whichever rule takes them.
    narrowing: tuple[Floats, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.conditions) != len(self) or self.conditions[0] or self.conditions[-1]:
            raise ValueError("the root and the default rule must have no conditions")

    @cached_property
    def n_children(self) -> Integers:
        return (np.arange(len(self)) == 0) * (len(self) - 1)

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
