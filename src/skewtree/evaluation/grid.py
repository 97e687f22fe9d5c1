"""The held-out figure of every point of a grid of trees, on one split of an encoded table."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from skewtree.costs.decisions import FittedDecision
from skewtree.costs.matrix import balanced
from skewtree.criteria.auc import WholeTreeAUC
from skewtree.evaluation.outcomes import Targets
from skewtree.growth.folds import Selection
from skewtree.growth.grower import Grower
from skewtree.growth.learning import learn_with
from skewtree.growth.orders import grow
from skewtree.growth.settings import Settings
from skewtree.growth.training import TrainingSet
from skewtree.pruning.draft import UnprunedTree
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.threads import Threads
from skewtree.tree.routing import Router


def is_summable(settings: Settings, training: TrainingSet) -> bool:
    """Whether the tree is a top part of its grower's, and its cost a sum over its leaves."""
    whole_rows = settings.missing in ("learn", "most_common") and training.feature_costs is None
    return whole_rows and all(rule.only_cuts for rule in settings.pruning)


def families(grid: Sequence[Settings], training: TrainingSet) -> list[list[int]]:
    """The points that can share one grower, each family with its largest tree first."""
    found: dict[object, list[int]] = defaultdict(list)
    for point, settings in enumerate(grid):
        # A whole-tree score depends on every other split, so such trees share nothing.
        shares = is_summable(settings, training) and not isinstance(
            settings.criterion, WholeTreeAUC
        )
        found[settings.of_the_search() if shares else point].append(point)
    return [
        sorted(points, key=lambda p: (-(grid[p].max_leaves or np.inf), -grid[p].max_depth))
        for points in found.values()
    ]


def held_out_prices(truth: Targets, parts: Sequence[Selection]) -> list[Floats]:
    """For each part, what each label of each row adds to the average cost of all the parts."""
    rows = np.concatenate([part.positions for part in parts])
    weights = np.concatenate([np.multiply(*truth.cases(*part)) for part in parts])
    prices = truth.prices(rows)
    if truth.costs.kind == "balanced":
        class_weights = np.bincount(truth.labels[rows], weights, len(truth.classes))
        prices = balanced(class_weights).matrix[truth.labels[rows]]
    ends = np.cumsum([len(part.positions) for part in parts])
    return np.split(prices * (weights / weights.sum())[:, None], ends[:-1])


def family_costs(
    training: TrainingSet,
    family: Sequence[Settings],
    rows: Integers,
    prices: Floats,
    threads: Threads,
) -> Floats:
    """A line per tree: its cost on the held-out `rows` under each set of prices, and its leaves.

    `prices` go by row, label and set.
    The rows are routed once, through the union of the trees. Each cost is then a sum over nodes.
    """
    grower, first = Grower(training, family[0], threads), family[0]
    shapes = [
        grow(grower, each.max_leaves, each.max_depth)
        if _is_a_plain_part(each, first)
        else learn_with(grower, each)
        for each in family
    ]
    union = grower.draft(grower.children, first)
    costs = _node_costs(union, training, rows, prices)
    own = costs[np.arange(len(costs)), union.tree.labels]
    saved = np.column_stack([union.tree.saved(each) for each in own.T])
    place = np.empty(len(grower.depths), dtype=np.int64)
    place[union.origins] = np.arange(len(own))
    figures = []
    for shape in shapes:
        if isinstance(shape, set):
            leaves = 1 + sum(len(grower.children[node]) - 1 for node in shape)
            figures.append([*(own[0] - saved[place[sorted(shape)]].sum(axis=0)), leaves])
        else:
            ends = shape.tree.leaves
            paid = costs[place[shape.origins[ends]], shape.tree.labels[ends]]
            figures.append([*paid.sum(axis=0), len(ends)])
    return np.array(figures)


def _is_a_plain_part(settings: Settings, largest: Settings) -> bool:
    """Whether the tree is just a top part of the union, with the same labels."""
    alike = (settings.decision, settings.smoothing) == (largest.decision, largest.smoothing)
    worked_on = settings.prunes or isinstance(settings.decision, FittedDecision)
    return alike and not worked_on and not isinstance(settings.criterion, WholeTreeAUC)


def _node_costs(
    union: UnprunedTree, training: TrainingSet, rows: Integers, prices: Floats
) -> Floats:
    tree = union.tree
    costs = np.zeros((len(tree), *prices.shape[1:]))
    np.add.at(costs, Router(tree).descend(training.table, rows=rows), prices)
    return tree.summed_up(costs)
