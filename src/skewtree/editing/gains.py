"""What a given split gains under the tree's criterion."""

from collections.abc import Sequence

import numpy as np

from skewtree.criteria.auc import WholeTreeAUC, ranking_of
from skewtree.criteria.base import evaluate
from skewtree.growth.grower import Grower
from skewtree.runtime.arrays import Floats
from skewtree.runtime.jit import compiled_formula


def ranking(grower: Grower, leaves: Sequence[int]) -> Floats | None:
    """For a whole-tree criterion, the parameters that score a split among these leaves."""
    criterion = grower.settings.criterion
    if not isinstance(criterion, WholeTreeAUC):
        return None
    rates = criterion.rates(grower.training.costs, grower.masses([0])[0])
    return ranking_of(grower.masses(leaves), rates)


def gain_of(grower: Grower, node: int, leaves: Sequence[int]) -> float:
    """The criterion's gain on a split node's own rows, or its rise among `leaves`."""
    scorer, whole_tree = grower.task.scorer, ranking(grower, leaves)
    masses = grower.task.scored.read(grower.store.sums[grower.children[node]])
    parameters, k = scorer.parameters if whole_tree is None else whole_tree, masses.shape[1]
    if not scorer.direct:
        parts = np.vstack([masses.sum(axis=0), masses])
        sizes = parts.sum(axis=1)
        own, *below = (
            size * evaluate(scorer.formula, parameters, part / size, k) if size else 0.0
            for part, size in zip(parts, sizes, strict=True)
        )
        return float((own - sum(below)) / (sizes[0] or 1))
    if len(masses) == 2:
        return evaluate(scorer.formula, parameters, masses.ravel(), k)
    return evaluate(
        compiled_formula(scorer.multiway), parameters, np.append(len(masses), masses), k
    )


def added_by(grower: Grower, node: int) -> float:
    """What a split adds to the whole tree's score, had the tree been grown breadth first."""
    criterion, task, sums = grower.settings.criterion, grower.task, grower.store.sums
    if isinstance(criterion, WholeTreeAUC):
        made = range(grower.children[node].start)
        return max(
            gain_of(grower, node, [n for n in made if n >= node or n not in grower.children]), 0
        )
    share = float(task.mass(sums[node])) / grower.split_finder.root_mass
    return share * max(gain_of(grower, node, ()), 0) ** criterion.priority_power
