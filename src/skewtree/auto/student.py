"""The search for the trees that fit the teacher's soft labels best.

It goes round the best tree so far. At each node it tries the next most promising feature, the
splits of the node's children, and the cut that best suits the subtrees as they stand.
"""

from collections.abc import Iterator

import numpy as np

from skewtree.auto.graph import SearchNode, SplitGraph, best_shape
from skewtree.auto.refitting import refit, sharpen

_ROUNDS = 12


def search(graph: SplitGraph, effort: float) -> Iterator[None]:
    """Yields after each round. `effort` bounds `SplitGraph.work`, but for a last sharpening."""
    root, budget = graph.root, graph.limits.leaves
    graph.grow(root, 2 * budget)
    best, last = np.minimum.accumulate(root.losses), max(budget // 4, 1)
    graph.least_gain = max((best[-1 - last] - best[-1]) / last / 5, graph.least_gain)
    directed: set[SearchNode] = set()
    refitted: set[object] = set()
    for turn in range(_ROUNDS):
        # Every third round goes to a tree of half the size, so that smaller trees are good too.
        for node, room in _top_down(root, max(budget // 2, 2) if turn % 3 == 1 else budget):
            if graph.work > effort:
                break
            graph.forget_histograms()
            if (
                graph.features.oblique
                and room > 1
                and node not in directed
                and node.losses[0] > 4 * graph.least_gain
            ):
                directed.add(node)
                graph.features.add_directions(node.rows, graph.masses[node.rows, : graph.k], 2)
                graph.work += 1.5e6
            if (room > 1 or not node.options) and (ideas := graph.ideas(node)):
                graph.attempt(node, ideas.pop()[1], (), room + 2)
            for child in best_shape(node, room).children:
                if child.cut and child.cut not in node.options:
                    graph.attempt(node, child.cut, (), room + 2)
            shape = best_shape(node, room)
            if shape.cut and room > 2 and (node, shape.cuts()) not in refitted:
                refitted.add((node, shape.cuts()))
                refit(graph, shape)
        yield
    for leaves in sorted({min(size, budget) for size in (2, 3, 4, 8, budget)}):
        for node, room in _top_down(root, leaves):
            if (shape := best_shape(node, room)).cut:
                sharpen(graph, shape)


def _top_down(root: SearchNode, leaves: int) -> Iterator[tuple[SearchNode, int]]:
    """The nodes of the best tree, each with its leaves, as the best tree has them by then."""
    pending = [(root, leaves)]
    for node, room in pending:
        yield node, room
        pending += [(child.node, child.n_leaves) for child in best_shape(node, room).children]
