"""Tables whose class follows a short rule exactly. An ensemble could only blur that rule."""

import dataclasses
import math
from itertools import compress

import numpy as np

from skewtree.auto.binning import N_CODES
from skewtree.auto.entropy import entropy_mass
from skewtree.auto.sizes import rows_worth
from skewtree.auto.teaching import Teaching
from skewtree.growth.fit import learn
from skewtree.growth.settings import Settings
from skewtree.runtime.threads import Threads
from skewtree.training.training_set import TrainingSet
from skewtree.tree.structure import Levels, Tree

#: Among all the cuts that could be tried, the chance that one gains as much by luck.
_LEVEL = 0.001
_MOST_LEVELS = 8
#: A teacher that learns an exact rule gets wrong at most about so many rows for each leaf. A small
#: rule is allowed as many as one of 16 leaves, since other columns mislead it just as much.
_ROWS_A_LEAF, _LEAST_LEAVES = 8, 16


def may_be_exact(teaching: Teaching | None, settings: Settings) -> bool:
    """False if the teacher does far worse than it would on any rule within the budget.

    That spares most tables the greedy search, which takes longer to compile than all the rest. The
    teacher may miss a rule across groups or periods, or one among levels that share a code.
    """
    if teaching is None or teaching.folds or settings.max_leaves is None:
        return True
    nominal, tables = teaching.output.coding
    if any(len(table) > N_CODES for table in compress(tables, nominal)):
        return True
    leaves = max(settings.max_leaves, _LEAST_LEAVES)
    # Each leaf's threshold may also fall inside a bin, and spoil that.
    excused = leaves * (1 / N_CODES + _ROWS_A_LEAF / rows_worth(teaching.sample, 1))
    return 1 - teaching.output.skill <= excused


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
