"""What is true of the rows that reach each node, with the conditions on one subject merged."""

from typing import NamedTuple

import numpy as np

from skewtree.data.schema import Schema
from skewtree.data.table import Table
from skewtree.runtime.arrays import Flags
from skewtree.tree.regions import Region, Subject, fork, values_of
from skewtree.tree.rule_list import RuleList
from skewtree.tree.structure import Tree


class Proviso(NamedTuple):
    """Whether surrogates let a row by: as the first region that holds says, or else `otherwise`."""

    cases: tuple[tuple[Region, bool], ...]
    otherwise: bool

    def holds(self, table: Table) -> Flags:
        found = [region.holds(table) for region, _ in self.cases]
        return np.select(found, [passes for _, passes in self.cases], self.otherwise)


class Clause(NamedTuple):
    """The value lies in `region`; or it is missing, `missing` is set and every proviso holds."""

    region: Region
    missing: bool
    provisos: tuple[Proviso, ...] = ()
    #: Whether a row with a missing value comes only in part.
    in_part: bool = False

    @property
    def is_impossible(self) -> bool:
        return self.region.is_empty and not self.missing

    def within(self, other: "Clause") -> "Clause":
        region = self.region.within(other.region)
        if not (self.missing and other.missing):
            return Clause(region, False)
        return Clause(region, True, self.provisos + other.provisos, self.in_part or other.in_part)

    def joined(self, other: "Clause") -> "Clause | None":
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
        for proviso in self.provisos:
            lacking &= proviso.holds(table)
        return inside | lacking


#: A clause for each subject, in the order in which the tree first asks about them.
Path = dict[Subject, Clause]


def narrowed(path: Path, clause: Clause) -> Path:
    """The path with one more clause, merged with any on the same subject."""
    earlier = path.get(subject := clause.region.subject)
    return path | {subject: earlier.within(clause) if earlier else clause}


def are_disjoint(first: Path, second: Path) -> bool:
    """Whether two clauses show that no row can follow both paths."""
    shared = (clause.within(second[s]) for s, clause in first.items() if s in second)
    return any(clause.is_impossible for clause in shared)


def paths(tree: Tree, schema: Schema) -> list[Path]:
    """A path for each node. In a rule list, a row takes the first of them that holds."""
    if isinstance(tree, RuleList):
        return list(tree.conditions)
    found: list[Path] = [{}]
    for node in np.flatnonzero(tree.n_children).tolist():
        regions, stand_ins, missing = fork(tree, node, schema)
        for branch, region in enumerate(regions):
            clause = Clause(region, missing in (branch, None), in_part=missing is None)
            if stand_ins:
                cases = tuple((where, taken == branch) for where, taken in stand_ins)
                clause = clause._replace(missing=True, provisos=(Proviso(cases, clause.missing),))
            found.append(narrowed(found[node], clause))
    return found
