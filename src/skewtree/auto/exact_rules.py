"""Tables whose class follows a short rule exactly. An ensemble could only blur that rule."""

import dataclasses
import math

import numpy as np

from skewtree.auto.entropy import entropy_mass
from skewtree.growth.fit import learn
from skewtree.growth.settings import Settings
from skewtree.runtime.threads import Threads
from skewtree.training.training_set import TrainingSet
from skewtree.tree.structure import Levels, Tree

#: Among all the cuts that could be tried, the chance that one gains as much by luck.
_LEVEL = 0.001
_MOST_LEVELS = 8


def exact_rule(training: TrainingSet, settings: Settings, threads: Threads) -> list[Tree]:
    """The greedy trees of each size, if the largest is faultless and none of its splits is luck."""
    if training.feature_costs is not None or training.row_costs is not None:
        return []

    def grown(leaves: int | None) -> Tree:
        own = dataclasses.replace(settings.before_deciding(), max_leaves=leaves, guard=False)
        return learn(training, own, threads).tree

    tree = grown(settings.max_leaves)
    if len(tree) == 1 or ((tree.counts[tree.leaves] > 0).sum(axis=1) > 1).any():
        return []
    evidence = tree.saved(entropy_mass(tree.counts)) / training.design_effect
    for node in tree.bottom_up():
        split, tries = tree.splits[node], math.log(tree.counts[node].sum())
        assert split is not None
        if isinstance(split.condition, Levels):
            sizes = list(map(len, split.condition.groups))
            if training.schema.columns[split.columns[0]].kind == "nominal":
                tries = np.inf if min(sizes) > _MOST_LEVELS else sum(sizes) * math.log(2)
        searched = len(split.columns) * (tries + math.log(len(training.schema.usable)))
        if evidence[node] < searched - math.log(_LEVEL):
            return []
    return [*map(grown, range(1, len(tree.leaves))), tree]
