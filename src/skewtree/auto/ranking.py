"""A last choice among trees of nearly equal loss, by how well their leaves rank the rows.

AUC is not a sum over leaves, so the search cannot minimise it. But the graph holds many trees that
the search can hardly tell apart, and each can be scored whole from its leaves' masses.
"""

from collections.abc import Iterator

import numpy as np

from skewtree.auto.graph import Shape, SplitGraph, shape_of
from skewtree.runtime.arrays import Floats

_PASSES = 3
_RIVALS = 30
#: The search's own loss, and with it the user's cost, keeps this much say.
_LOSS_SAY = 0.4


def best_ranking(graph: SplitGraph, leaves: int) -> Shape:
    """Replace one subtree at a time by another of its size, while that lowers the score."""
    best = shape_of(graph.root, leaves)
    score = _score(graph, best)
    for _ in range(_PASSES):
        before = score
        paths: list[tuple[int, ...]] = [()]
        for path in paths:
            for other in _rivals(_at(best, path)):
                candidate = _replaced(best, path, other)
                if (own := _score(graph, candidate)) < score:
                    best, score = candidate, own
            paths += [
                (*path, side) for side, child in enumerate(_at(best, path).children) if child.cut
            ]
        if score == before:
            break
    return best


def _at(shape: Shape, path: tuple[int, ...]) -> Shape:
    return _at(shape.children[path[0]], path[1:]) if path else shape


def _replaced(shape: Shape, path: tuple[int, ...], new: Shape) -> Shape:
    if not path:
        return new
    children = list(shape.children)
    children[path[0]] = _replaced(children[path[0]], path[1:], new)
    return shape._replace(children=tuple(children))


def _rivals(shape: Shape) -> Iterator[Shape]:
    node, leaves = shape.node, shape.n_leaves
    found = [
        (first.losses[share - 1] + second.losses[leaves - share - 1], share, cut)
        for cut, (first, second) in node.options.items()
        for share in range(1, leaves)
    ]
    for loss, share, cut in sorted(found)[:_RIVALS]:
        if loss < np.inf:
            first, second = node.options[cut]
            yield Shape(node, cut, (shape_of(first, share), shape_of(second, leaves - share)))


def _score(graph: SplitGraph, shape: Shape) -> float:
    leaves = [each.node for each in shape.walk() if each.cut is None]
    masses = np.array([leaf.sums[: graph.k] for leaf in leaves])
    return float(sum(leaf.losses[0] for leaf in leaves) * _LOSS_SAY - 2 * soft_auc(masses))


def soft_auc(masses: Floats) -> float:
    """Hand and Till's AUC of leaves with these class masses, with the classes weighted equally."""
    shares = masses / masses.sum(axis=0)
    rest = (shares.sum(axis=1, keepdims=True) - shares) / (shares.shape[1] - 1)
    order = (shares / (shares + rest + 1e-300)).argsort(axis=0), np.arange(shares.shape[1])
    return float(
        (shares[order] * (rest[order].cumsum(axis=0) - rest[order] / 2)).sum() / shares.shape[1]
    )
