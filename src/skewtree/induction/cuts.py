"""The few places at which PRISM may cut an ordered column."""

import dataclasses

import numpy as np

from skewtree.growth.learning import learn
from skewtree.growth.settings import Settings
from skewtree.growth.training import TrainingSet
from skewtree.induction.clauses import values_in
from skewtree.runtime.arrays import Floats
from skewtree.runtime.threads import Threads
from skewtree.tree.conditions import Threshold
from skewtree.tree.thresholds import cut_between


def candidate_cuts(training: TrainingSet, position: int, n_bins: int, settings: Settings) -> Floats:
    """Quantiles of the mass, and the cuts of a guarded tree on this column alone, ascending.

    With every cut on offer, the purest condition would always be some sliver at one end.
    """
    values, column = values_in(training, position), training.schema.columns[position]
    if column.has_levels:
        return np.arange(len(column.levels) - 1) + 0.5
    known = ~np.isnan(values)
    distinct, place = np.unique(values[known], return_inverse=True)
    gaps = np.arange(len(distinct) - 1)
    if len(distinct) > n_bins:
        running = np.bincount(place, training.row_masses()[known]).cumsum()
        quantiles = np.searchsorted(running, running[-1] * np.arange(1, n_bins) / n_bins)
        sharp = np.searchsorted(distinct, _tree_cuts(training, position, n_bins, settings), "right")
        gaps = np.unique(np.minimum([*quantiles, *(sharp - 1)], len(distinct) - 2))
    return np.array([cut_between(distinct[i], distinct[i + 1], column) for i in gaps.tolist()])


def _tree_cuts(
    training: TrainingSet, position: int, n_leaves: int, settings: Settings
) -> list[float]:
    alone = training.only_column(position)
    tree = learn(alone, dataclasses.replace(settings, max_leaves=n_leaves), Threads()).tree
    conditions = (split.condition for split in filter(None, tree.splits))
    return [each.value for each in conditions if isinstance(each, Threshold)]
