"""A grown tree, with what pruning needs to know about its nodes."""

import dataclasses
from typing import NamedTuple

import numpy as np

from skewtree.runtime.arrays import Flags, Floats, Integers
from skewtree.tree.structure import Tree


class Draft(NamedTuple):
    tree: Tree
    #: A line per node and a column per class.
    masses: Floats
    #: What each label would cost on a node's training rows, beyond the right answers.
    regrets: Floats
    #: Each node's number in the row store.
    origins: Integers

    @property
    def label_costs(self) -> Floats:
        """What each node's own label costs."""
        return self.regrets[np.arange(len(self.tree)), self.tree.labels]

    def collapsed(self, cut: Flags) -> "Draft":
        if not cut.any():
            return self
        tree, kept = self.tree.collapsed(cut)
        return Draft(tree, self.masses[kept], self.regrets[kept], self.origins[kept])

    def relabelled(self, probabilities: Floats, labels: Integers) -> "Draft":
        return self._replace(
            tree=dataclasses.replace(self.tree, values=probabilities, labels=labels)
        )
