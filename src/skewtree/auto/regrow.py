"""Growing an edited tree further by the automatic method, from the teacher that it has."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skewtree.auto.kernels import combine
from skewtree.auto.split_graph import MOST_LEAVES, SplitGraph, shape_of
from skewtree.auto.splits import SplitMaker, gains_and_heaviest
from skewtree.auto.teaching import (
    ROUNDING_PRICE,
    Teaching,
    search_rounds,
    tree_graph,
)
from skewtree.growth.settings import Settings
from skewtree.runtime.arrays import Floats
from skewtree.training.training_set import TrainingSet
from skewtree.tree.routing import Router
from skewtree.tree.structure import Split, Tree

#: The steps of search for an edit at the root. A person is waiting, so it is less than a fit's.
_EFFORT = 2e7


class Subtree(NamedTuple):
    """Nodes in breadth-first order."""

    splits: list[Split | None]
    gains: Floats
    heaviest: list[int]


def regrown(
    tree: Tree,
    frontier: Sequence[int],
    most_leaves: int,
    teaching: Teaching,
    training: TrainingSet,
    settings: Settings,
) -> list[Subtree]:
    """The best subtree for each of these leaves, with `most_leaves` in the whole tree."""
    whole, price = tree_graph(teaching, training, settings)
    reached = Router(tree).descend(teaching.soft_labels(len(training.classes)).table)
    spare, graphs = max(min(most_leaves, MOST_LEAVES) - len(tree.leaves), 0), []
    for leaf in frontier:
        rows = np.flatnonzero(reached == leaf)
        graph = whole.below(rows, int(tree.depth[leaf]), _tested(tree, leaf), spare + 1)
        effort = _EFFORT * max(len(rows) / len(reached), 1 / len(frontier))
        for _ in search_rounds(graph, settings, price, effort) if len(rows) else ():
            pass
        graphs.append(graph)
    subtrees = []
    # A tree that was resized has the size that a person asked for, and no price on its leaves.
    sizes = _shared_out(graphs, spare, price * (settings.leaves is None))
    for graph, size in zip(graphs, sizes, strict=True):
        top = shape_of(graph.root, size)
        splits, shapes = SplitMaker(graph, training.schema, ROUNDING_PRICE * price).splits(top)
        subtrees.append(Subtree(splits, *gains_and_heaviest(splits, shapes, graph)))
    return subtrees


def _tested(tree: Tree, node: int) -> frozenset[int]:
    """The columns on the way to a node."""
    split = tree.splits[parent] if (parent := int(tree.parent[node])) >= 0 else None
    return _tested(tree, parent).union(split.columns) if split else frozenset()


def _shared_out(graphs: list[SplitGraph], spare: int, price: float) -> list[int]:
    """Each graph's number of leaves, so that together they add at most `spare` and lose least."""
    best, choices = np.zeros(1), []
    for graph in graphs:
        # `combine` counts a leaf for the join, which is not wanted here.
        losses, own = np.full(spare + 2, np.inf), np.zeros((spare + 2, 2), dtype=np.int64)
        combine(graph.root.losses, best, 0, losses, own)
        best = losses[1:]
        choices.append(own[1:, 1])
    added, sizes = int(np.argmin(best + price * np.arange(len(best)))), []
    for own in reversed(choices):
        sizes.append(int(own[added]))
        added -= sizes[-1] - 1
    return sizes[::-1]
