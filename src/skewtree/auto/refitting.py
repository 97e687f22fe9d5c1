"""Choosing one node's cut again, with the subtrees below it held as they are."""

import numpy as np

from skewtree.auto.cuts import divided, histogram_of
from skewtree.auto.features import BITS, Cut
from skewtree.auto.graph import SearchNode, Shape, SplitGraph
from skewtree.auto.lanes import padded
from skewtree.runtime.arrays import Array, Floats


def preferences(graph: SplitGraph, shape: Shape) -> Floats:
    """How much more each of a node's rows would lose in its second subtree than in its first."""
    rows = shape.node.rows
    first, second = (_rates(graph, child, rows) for child in shape.children)
    graph.work += len(rows) * (30 + 6 * graph.k) + 100_000
    return np.einsum("ij,ij->i", second - first, graph.masses[rows, : graph.k])


def _rates(graph: SplitGraph, top: Shape, rows: Array) -> Floats:
    leaves: list[SearchNode] = []
    places, pending = np.empty(len(graph.masses), dtype=np.int64), [(top, rows)]
    for shape, own in pending:
        if shape.cut is None:
            places[own] = len(leaves)
            leaves.append(shape.node)
        else:
            pending += zip(
                shape.children,
                divided(graph.features.codes[shape.cut.feature], own, shape.cut.mask),
                strict=True,
            )
    masses = np.array([leaf.sums[: graph.k] for leaf in leaves]) + 1e-9
    return graph.objective.rates(masses, np.array([leaf.path.spent for leaf in leaves]))[
        places[rows]
    ]


def refit(graph: SplitGraph, shape: Shape) -> None:
    """Try the cut, on any feature, that best sends each row to the subtree that it prefers."""
    node, features, extra = shape.node, graph.features, preferences(graph, shape)
    assert shape.cut is not None
    if features.oblique:
        features.add_directions(
            node.rows, np.column_stack([np.maximum(extra, 0), np.maximum(-extra, 0)]), 1
        )
        graph.work += 1e6
    sums = histogram_of(features.codes, node.rows, padded(extra), by_position=True)[:, :, 0]
    graph.work += len(node.rows) * len(features)
    # The second subtree takes the codes above an edge or those below it, and missing values if
    # they prefer it. Of a nominal feature it takes the levels that do.
    above = sums[:, :0:-1].cumsum(axis=1)[:, ::-1]
    ways = np.stack([above, above[:, :1] - above], axis=1) + np.minimum(sums[:, :1, None], 0)
    prices = graph.prices(node) * graph.objective.price_loss(node.sums[: graph.k])
    best = (
        np.where(features.nominal, np.minimum(sums, 0).sum(axis=1), ways.min(axis=(1, 2))) + prices
    )
    feature = int(best.argmin())
    if (
        best[feature]
        >= sums[shape.cut.feature][shape.cut.sides()].sum() + prices[shape.cut.feature] - 1e-6
    ):
        return
    sides, below = sums[feature] < 0, shape.children
    if not features.nominal[feature]:
        flipped, edge = np.unravel_index(ways[feature].argmin(), ways[feature].shape)
        sides = np.append(sides[0] != flipped and sums[feature, 0] != 0, BITS[1:] > edge)
        below = below[::-1] if flipped else below
    graph.attempt(node, Cut.of(feature, sides), below, 2)


def sharpen(graph: SplitGraph, shape: Shape) -> None:
    """Try moving a threshold off its edge, to the best place in the two bins beside it."""
    node, features, cut = shape.node, graph.features, shape.cut
    assert cut is not None
    if features.nominal[cut.feature]:
        return
    sides, direction = cut.sides(), features.sums[cut.feature]
    edge = int(np.count_nonzero(~sides[1:]))
    codes = features.codes[cut.feature, node.rows]
    near = np.flatnonzero((codes > 0) & ((codes == edge) | (codes == edge + 1)))
    real = features.line(direction, node.rows[near[graph.masses[node.rows[near], graph.k] > 0]])
    if len(distinct := np.unique(real[np.isfinite(real)])) < 3:
        return
    extra, places = preferences(graph, shape)[near], distinct[:-1] / 2 + distinct[1:] / 2
    beyond = np.bincount(
        np.searchsorted(places, features.line(direction, node.rows[near])), extra, len(distinct)
    )
    losses = beyond[:0:-1].cumsum()[::-1]
    if losses.min() < extra @ sides[codes[near]] - graph.least_gain / 4:
        feature = features.add(direction, places[losses.argmin(), None])
        graph.attempt(node, Cut.of(feature, np.append(sides[0], BITS[1:] > 1)), shape.children, 2)
