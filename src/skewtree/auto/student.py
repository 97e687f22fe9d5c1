"""The student: the search for the trees that fit the teacher's probabilities best.

It goes round the best tree so far. At each node it tries the next most promising feature, the
splits of the node's children, and the cut that best suits the subtrees as they stand.

AUC is not a sum over leaves, so the search cannot minimise it. But the graph holds many trees that
the search can hardly tell apart, and each can be scored whole from its leaves' masses.
"""

from collections.abc import Iterator

import numpy as np

from skewtree.auto.features import BITS, Cut
from skewtree.auto.kernels import add_losses, divided, histogram_of, padded
from skewtree.auto.split_graph import SearchNode, Shape, SplitGraph, best_shape, shape_of
from skewtree.runtime.arrays import Array, Floats


def preferences(graph: SplitGraph, shape: Shape, rows: Array | None = None) -> Floats:
    """How much more each of a node's rows would lose in its second subtree than in its first."""
    rows = shape.node.rows if rows is None else rows
    leaves: list[tuple[SearchNode, Array, int]] = []
    pending = [(shape.children[0], rows, -1), (shape.children[1], rows, 1)]
    for each, own, sign in pending:
        if each.cut is None:
            leaves.append((each.node, own, sign))
        else:
            first, second = divided(graph.features.codes[each.cut.feature], own, each.cut.mask)
            pending += (each.children[0], first, sign), (each.children[1], second, sign)
    masses = np.array([leaf.sums for leaf, _, _ in leaves])[:, : graph.k] + 1e-9
    rates = graph.objective.rates(masses, np.array([leaf.path.spent for leaf, _, _ in leaves]))
    extra = np.zeros(len(graph.masses))
    for (_, own, sign), line in zip(leaves, rates, strict=True):
        add_losses(own, graph.masses, line * sign, extra)
    graph.work += len(rows) * (30 + 6 * graph.k) + 100_000
    return extra.take(rows)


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
    graph.attempt(node, graph.shortened(node, Cut.of(feature, sides), sums[feature]), below, 2)


def sharpen(graph: SplitGraph, shape: Shape) -> None:
    """Try moving a threshold off its edge, to the best place in the two bins beside it."""
    node, features, cut = shape.node, graph.features, shape.cut
    assert cut is not None
    if features.nominal[cut.feature]:
        return
    sides, direction = cut.sides(), features.sums[cut.feature]
    edge = int(np.count_nonzero(~sides[1:]))
    codes = features.codes[cut.feature].take(node.rows)
    near = np.flatnonzero((codes > 0) & ((codes == edge) | (codes == edge + 1)))
    real = features.line(direction, node.rows[near[graph.masses[node.rows[near], graph.k] > 0]])
    if len(distinct := np.unique(real[np.isfinite(real)])) < 3:
        return
    extra, places = preferences(graph, shape, node.rows[near]), distinct[:-1] / 2 + distinct[1:] / 2
    beyond = np.bincount(
        np.searchsorted(places, features.line(direction, node.rows[near])), extra, len(distinct)
    )
    losses = beyond[:0:-1].cumsum()[::-1]
    if losses.min() < extra @ sides[codes[near]] - graph.least_gain / 4:
        feature = features.add(direction, places[losses.argmin(), None])
        graph.attempt(node, Cut.of(feature, np.append(sides[0], BITS[1:] > 1)), shape.children, 2)


ROUNDS = 12
#: The rounds that a search for decisions spends on cost alone, and the share of entropy in those.
_COST_ROUNDS, _TIE_BREAK = 6, 0.02


class Search:
    """`effort` bounds `SplitGraph.work`, but for a last sharpening."""

    def __init__(self, graph: SplitGraph, effort: float) -> None:
        self.graph, self._effort, self._budget = graph, effort, graph.limits.leaves
        self._directed: set[SearchNode] = set()
        self._refitted: set[object] = set()
        graph.grow(graph.root, 2 * self._budget)
        best, last = np.minimum.accumulate(graph.root.losses), max(self._budget // 4, 1)
        if len(best) > last:
            graph.least_gain = max((best[-1 - last] - best[-1]) / last / 5, graph.least_gain)

    def for_ranking(self) -> Iterator[None]:
        """Yields after each round."""
        yield from self._rounds(ROUNDS, self._effort)
        self._sharpen({2, 3, 4, 8, self._budget})

    def for_decisions(self, leaf_price: float) -> Iterator[None]:
        """Cost alone is flat wherever a split changes no decision, so entropy leads at first.

        The later rounds go by cost, and to trees near the size that is best at `leaf_price`.
        """
        graph = self.graph
        yield from self._rounds(ROUNDS - _COST_ROUNDS, self._effort / 2)
        graph.reprice(graph.objective.with_entropy(_TIE_BREAK))
        self._refitted.clear()
        for turn in range(_COST_ROUNDS):
            self._round(best_size(graph, leaf_price) + (2, 4, 0)[turn % 3], self._effort, 2)
            yield
        self._sharpen({2, 3, best_size(graph, leaf_price)})

    def _rounds(self, count: int, effort: float) -> Iterator[None]:
        for turn in range(count):
            # Every third round goes to a tree of half the size, so that smaller trees are good too.
            self._round(max(self._budget // 2, 2) if turn % 3 == 1 else self._budget, effort, 3)
            yield

    def _round(self, leaves: int, effort: float, least_refitted: int) -> None:
        graph = self.graph
        for node, room in _top_down(graph.root, min(leaves, self._budget)):
            if graph.work > effort:
                break
            if (
                graph.features.oblique
                and room > 1
                and node not in self._directed
                and node.losses[0] > 4 * graph.least_gain
            ):
                self._directed.add(node)
                graph.features.add_directions(node.rows, graph.masses[node.rows, : graph.k], 2)
                graph.work += 1.5e6
            if (room > 1 or not node.options) and (ideas := graph.ideas(node)):
                graph.attempt(node, Cut(*ideas.pop()[1:]), (), room + 2)
            for child in best_shape(node, room).children:
                if child.cut and child.cut not in node.options:
                    graph.attempt(node, child.cut, (), room + 2)
            shape = best_shape(node, room)
            if shape.cut and room >= least_refitted and (node, shape.cuts()) not in self._refitted:
                self._refitted.add((node, shape.cuts()))
                refit(graph, shape)

    def _sharpen(self, sizes: set[int]) -> None:
        for leaves in sorted({min(size, self._budget) for size in sizes}):
            for node, room in _top_down(self.graph.root, leaves):
                if (shape := best_shape(node, room)).cut:
                    sharpen(self.graph, shape)


def best_size(graph: SplitGraph, leaf_price: float) -> int:
    losses = graph.root.losses
    return int(np.argmin(losses + leaf_price * np.arange(len(losses)))) + 1


def _top_down(root: SearchNode, leaves: int) -> Iterator[tuple[SearchNode, int]]:
    """The nodes of the best tree, each with its leaves, as the best tree has them by then."""
    pending = [(root, leaves)]
    for node, room in pending:
        yield node, room
        pending += [(child.node, child.n_leaves) for child in best_shape(node, room).children]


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
        (
            first.losses[share - 1] + second.losses[leaves - share - 1] + node.charges.get(cut, 0),
            share,
            cut,
        )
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
    charged = sum(each.node.charges.get(each.cut, 0) for each in shape.walk() if each.cut)
    return float(
        (charged + sum(leaf.losses[0] for leaf in leaves)) * _LOSS_SAY - 2 * soft_auc(masses)
    )


def soft_auc(masses: Floats) -> float:
    """Hand and Till's AUC of leaves with these class masses, with the classes weighted equally."""
    shares = masses / masses.sum(axis=0)
    rest = (shares.sum(axis=1, keepdims=True) - shares) / (shares.shape[1] - 1)
    order = (shares / (shares + rest + 1e-300)).argsort(axis=0), np.arange(shares.shape[1])
    return float(
        (shares[order] * (rest[order].cumsum(axis=0) - rest[order] / 2)).sum() / shares.shape[1]
    )
