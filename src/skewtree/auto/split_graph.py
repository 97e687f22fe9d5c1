"""Every split that the student has tried, and the best tree of each size among them.

A node keeps all the splits tried in it, with their children, and the best loss that it can reach
with each number of leaves. So whatever is tried anywhere can only help.
"""

import copy
import dataclasses
import heapq
import weakref
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from skewtree.auto.binning import N_CODES
from skewtree.auto.features import Cut, Features
from skewtree.auto.kernels import (
    combine,
    divided,
    histogram_of,
    keeps_order,
    padded,
    scan,
    side_sums,
)
from skewtree.auto.objective import Objective
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.training.design_effect import Dependence

MOST_LEAVES = 256
#: A node remembers the best cuts of this many features.
_IDEAS = 12
#: Histograms are kept for reuse up to this many bytes.
_KEPT_BYTES = 1 << 27
#: The shorter side of a nominal split lists so many levels free of charge, and at most so many.
FREE_LEVELS, MOST_LEVELS = 3, 8


class NodePath(NamedTuple):
    """What a node inherits."""

    depth: int
    #: The columns tested on the way, and what they cost.
    paid: frozenset[int]
    spent: float
    #: The range that monotone constraints leave to the second class's share; negative if none.
    low: float
    high: float


@dataclasses.dataclass(eq=False, slots=True, weakref_slot=True)
class SearchNode:
    rows: Array
    #: The class masses, and then the number of real rows.
    sums: Floats
    #: A weak reference, so that a graph's memory is free for the next as soon as it is dropped.
    parent: SearchNode | None
    path: NodePath
    #: The best loss with 1, 2, ... leaves, and for each the option and its first child's leaves.
    losses: Floats
    choices: Integers
    options: dict[Cut, tuple[SearchNode, SearchNode]] = dataclasses.field(default_factory=dict)
    #: Cuts not yet tried, the most promising last, and how many features were scanned for them.
    #: Each is its merit, and the fields of its `Cut`.
    ideas: list[tuple[float, int, int]] = dataclasses.field(default_factory=list)
    scanned: int = 0
    histogram: Floats | None = None
    #: A sibling with fewer rows. The node's histogram is its parent's less that one's.
    smaller: SearchNode | None = None
    #: What the options that list many levels are charged for that.
    charges: dict[Cut, float] = dataclasses.field(default_factory=dict)


class Shape(NamedTuple):
    """One tree among a node's options."""

    node: SearchNode
    cut: Cut | None = None
    children: tuple[Shape, ...] = ()

    def walk(self) -> Iterator[Shape]:
        """Breadth first."""
        pending = [self]
        for shape in pending:
            yield shape
            pending += shape.children

    def is_pruning_of(self, other: Shape) -> bool:
        """Whether `other`, at the same node, has all of this tree's cuts."""
        if self.cut is None:
            return True
        return self.cut == other.cut and all(
            map(Shape.is_pruning_of, self.children, other.children, strict=True)
        )

    def cuts(self) -> tuple[Cut | None, ...]:
        return tuple(shape.cut for shape in self.walk())

    @property
    def n_leaves(self) -> int:
        return self.cuts().count(None)


def shape_of(node: SearchNode, leaves: int) -> Shape:
    """The best tree with exactly so many leaves."""
    if leaves == 1:
        return Shape(node)
    option, share = node.choices[leaves - 1].tolist()
    cut, (first, second) = list(node.options.items())[option]
    return Shape(node, cut, (shape_of(first, share), shape_of(second, leaves - share)))


def best_shape(node: SearchNode, most_leaves: int) -> Shape:
    return shape_of(node, int(node.losses[:most_leaves].argmin()) + 1)


class Limits(NamedTuple):
    leaves: int
    depth: int
    #: The fewest real rows in a leaf.
    rows: int
    #: That of the real rows. No leaf may rest on one group.
    dependence: Dependence | None = None
    #: The loss that is charged for each level that a split lists beyond the first few.
    level_price: float = 0.0


class SplitGraph:
    def __init__(
        self, features: Features, masses: Floats, n_real: int, objective: Objective, limits: Limits
    ) -> None:
        """`masses` has a row for each real row and then each synthetic one."""
        self.n_real = n_real
        self.features, self.objective, self.limits = features, objective, limits
        self.k, self.masses = masses.shape[1], padded(masses, np.arange(len(masses)) < n_real)
        #: A count of the steps taken, which stands in for a clock so that results repeat.
        self.work = 0.0
        #: Greedy growth passes over cuts that promise less.
        self.least_gain = 1e-5
        self._kept_bytes, self._unreached = 0, np.full(MOST_LEAVES, np.inf)
        self._scratch = (
            np.empty((self.k + 1, N_CODES)),
            np.empty(N_CODES + 1, dtype=np.int64),
            np.empty(max(N_CODES + 1, self.k)),
            np.empty((3, N_CODES), dtype=np.float32),
        )
        path = NodePath(0, frozenset(), 0.0, 0.0 if features.monotone_signs.any() else -1.0, 1.0)
        self.root = self._node(
            np.arange(len(masses), dtype=np.uint32), np.einsum("ij->j", self.masses), None, path
        )
        #: The share of the masses that the real rows hold.
        self.real_share = float(masses[:n_real].sum() / self.root.sums[: self.k].sum())

    def below(self, rows: Array, depth: int, paid: frozenset[int], leaves: int) -> SplitGraph:
        """A search that has tried nothing, for a subtree at a node with these rows and tests."""
        graph, prices = copy.copy(self), self.objective.feature_costs
        graph.limits = self.limits._replace(leaves=leaves, depth=max(self.limits.depth - depth, 0))
        spent = 0.0 if prices is None else prices.added(frozenset(), tuple(sorted(paid)))
        path = self.root.path._replace(paid=paid, spent=spent)
        sums = np.einsum("ij->j", self.masses.take(rows, axis=0))
        graph.root = graph._node(rows.astype(np.uint32), sums, None, path)
        return graph

    def _node(
        self, rows: Array, sums: Floats, parent: SearchNode | None, path: NodePath
    ) -> SearchNode:
        losses = self._unreached[: max(self.limits.leaves - path.depth, 1)].copy()
        losses[0] = self.objective.leaf(sums, path.spent)
        return SearchNode(
            rows, sums, parent, path, losses, np.zeros((len(losses), 2), dtype=np.int64)
        )

    def _histogram(self, node: SearchNode, keep: bool = True) -> Floats:
        """Most nodes are scanned once and never split. They need not `keep` a mere difference."""
        known, parent, smaller = node.histogram, node.parent, node.smaller
        if known is not None and len(known) == len(self.features):
            return known
        if known is not None:  # features were added since
            more = histogram_of(self.features.codes[len(known) :], node.rows, self.masses)
            self._charge_for_histogram(node, len(more))
            histogram = np.concatenate([known, more])
        elif smaller and parent and parent.histogram is not None:
            histogram = self._histogram(parent) - self._histogram(smaller)
            if not keep:
                return histogram
        else:
            histogram = histogram_of(self.features.codes, node.rows, self.masses)
        self._kept_bytes += histogram.nbytes - (0 if known is None else known.nbytes)
        node.histogram = histogram
        return histogram

    def _charge_for_histogram(self, node: SearchNode, n_features: int) -> None:
        self.work += len(node.rows) * n_features * self.masses.shape[1] / 4

    def _forget_histograms(self) -> None:
        """Once they take too much room. They are counted again if they are needed."""
        pending = [self.root] if self._kept_bytes > _KEPT_BYTES else []
        for node in pending:
            node.histogram, self._kept_bytes = None, 0
            pending += (child for children in node.options.values() for child in children)

    def prices(self, node: SearchNode) -> Floats:
        """What each feature would cost a row of this node."""
        feature_costs, paid = self.objective.feature_costs, node.path.paid
        if feature_costs is None:
            return np.zeros(len(self.features))
        own = feature_costs.after(paid)
        return np.append(
            own,
            [feature_costs.added(paid, each.columns) for each in self.features.sums[len(own) :]],
        )

    def ideas(self, node: SearchNode) -> list[tuple[float, int, int]]:
        features, path, masses = self.features, node.path, node.sums[: self.k]
        if node.scanned == len(features):
            return node.ideas
        if (
            node.sums[self.k] < 2 * self.limits.rows - 0.5
            or path.depth == self.limits.depth
            or len(node.losses) == 1
        ):
            return []
        new, node.scanned = slice(node.scanned, None), len(features)
        histogram = self._histogram(node, keep=False)[new]
        gains, masks = np.zeros(len(histogram)), np.zeros(len(histogram), dtype=np.int64)
        scan(
            histogram, node.sums, self.k, features.nominal[new], features.monotone_signs[new],
            path.low, path.high, self.limits.rows - 0.5, gains, masks, *self._scratch,
        )  # fmt: skip
        self.work += 40_000 + len(histogram) * self.k * 200
        merits = gains = gains / self.objective.entropy
        if self.objective.feature_costs is not None:
            # A test may serve several splits, so it is charged only in part. One that costs more
            # than all the node's mistakes can never pay.
            bills = self.prices(node)[new] * (masses @ self.objective.weight)
            gains = gains * (bills < self.objective.mistakes(masses))
            merits = gains * gains / (gains + bills / (2 * self.objective.cost) + 1e-12)
        best = merits.argsort(kind="stable")[-_IDEAS:]
        best = best[gains[best] > 1e-9]
        found = zip(
            merits[best].tolist(), (best + new.start).tolist(), masks[best].tolist(), strict=True
        )
        node.ideas = sorted([*node.ideas, *found])[-_IDEAS:]
        return node.ideas

    def _listed(self, node: SearchNode, cut: Cut) -> int:
        """The levels on a cut's shorter side among the node's real rows; 0 if surely few."""
        if (
            not self.features.nominal[cut.feature]
            or len(self.features.tables[cut.feature]) <= 2 * FREE_LEVELS + 2
        ):
            return 0
        present = self._histogram(node)[cut.feature, :, self.k] > 0.5
        levels = self.features.levels_by_code(cut.feature) * present
        second = int(levels @ cut.sides())
        return min(second, int(levels.sum()) - second)

    def shortened(self, node: SearchNode, cut: Cut, extra: Floats | None = None) -> Cut:
        """The cut, with only those levels on its shorter side that are worth listing.

        `extra` is what each code's rows would lose by going to the second child and not the first.
        """
        if self._listed(node, cut) <= FREE_LEVELS:
            return cut
        sums, sides = self._histogram(node)[cut.feature], cut.sides()
        if extra is None:
            children = np.array([sums[side, : self.k].sum(axis=0) for side in (~sides, sides)])
            first, second = self.objective.rates(children + 1e-9, np.zeros(2))
            extra = sums[:, : self.k] @ (second - first)
        levels = self.features.levels_by_code(cut.feature)
        may_list = (sums[:, self.k] > 0.5) & (levels == 1)
        ways = []
        for listed_side, gains in ((True, -extra), (False, extra)):
            best = np.argsort(-gains * may_list, kind="stable")[:MOST_LEVELS]
            prices = self.limits.level_price * (np.arange(len(best)) >= FREE_LEVELS)
            own = np.full(N_CODES, not listed_side)
            own[best[gains[best] * may_list[best] > prices]] = listed_side
            own[0] = extra[0] < 0
            count = max((own[1:] == listed_side).sum() - FREE_LEVELS, 0)
            ways.append((extra @ own + self.limits.level_price * count, Cut.of(cut.feature, own)))
        return min(ways)[1]

    def _children(self, node: SearchNode, cut: Cut) -> tuple[SearchNode, SearchNode] | None:
        """The children of a cut, made if new; None if it breaks a limit or a constraint."""
        if cut in node.options:
            return node.options[cut]
        if node.path.depth == self.limits.depth or len(node.losses) == 1:
            return None
        self._forget_histograms()
        histogram, features = self._histogram(node), self.features
        sums = np.empty((2, len(node.sums)))
        side_sums(histogram[cut.feature], cut.mask, node.sums, sums)
        if (
            min(sums.item(0, self.k), sums.item(1, self.k)) < self.limits.rows - 0.5
            or (paths := self._paths(node, cut, sums)) is None
        ):
            return None
        if (listed := self._listed(node, cut)) > MOST_LEVELS:
            return None
        rows = divided(features.codes[cut.feature], node.rows, cut.mask)
        if dependence := self.limits.dependence:
            real = (own[: own.searchsorted(len(dependence.units))] for own in rows)
            if any(map(dependence.rests_on_one_unit, real)):
                return None
        parent = weakref.proxy(node)
        children = [self._node(rows[side], sums[side], parent, paths[side]) for side in (0, 1)]
        small, large = children if len(rows[0]) <= len(rows[1]) else children[::-1]
        large.smaller = small
        self._charge_for_histogram(small, len(features))
        self.work += 30_000 + 2 * len(node.rows)
        node.options[cut] = children[0], children[1]
        if listed > FREE_LEVELS:
            node.charges[cut] = self.limits.level_price * (listed - FREE_LEVELS)
        return node.options[cut]

    def _paths(self, node: SearchNode, cut: Cut, sums: Floats) -> tuple[NodePath, NodePath] | None:
        path, feature_costs = (
            NodePath(node.path.depth + 1, *node.path[1:]),
            self.objective.feature_costs,
        )
        if feature_costs is not None:
            columns = self.features.sums[cut.feature].columns
            path = path._replace(
                paid=path.paid.union(columns),
                spent=path.spent + feature_costs.added(path.paid, columns),
            )
        if path.low < 0:
            return path, path
        sign = int(self.features.monotone_signs[cut.feature])
        if not keeps_order(sums[0, 0], sums[0, 1], node.sums, sign, path.low, path.high):
            return None
        middle = float(sum(each[1] / (each[0] + each[1] or 1) for each in sums) / 2)
        lower, upper = path._replace(high=middle), path._replace(low=middle)
        return (path, path) if sign == 0 else (lower, upper) if sign > 0 else (upper, lower)

    def _update(self, node: SearchNode) -> None:
        if node.options:
            node.losses[1:] = np.inf
        for choice, (cut, (first, second)) in enumerate(node.options.items()):
            charged = first.losses + node.charges[cut] if cut in node.charges else first.losses
            combine(charged, second.losses, choice, node.losses, node.choices)
        self.work += len(node.options) * (1000 + len(node.losses) ** 2 / 4)

    def reprice(self, objective: Objective) -> None:
        """Keep all that has been tried, and judge it by another objective."""
        self.objective, nodes = objective, [self.root]
        for node in nodes:
            nodes += (child for children in node.options.values() for child in children)
        for node in reversed(nodes):
            node.losses[0] = objective.leaf(node.sums, node.path.spent)
            self._update(node)

    def grow(self, node: SearchNode, leaves: int) -> None:
        """Grow best-first below a node in which nothing has been tried."""
        waiting: list[tuple[float, int, SearchNode]] = []
        turns, new = count(), [node]
        made: list[SearchNode] = []
        while len(made) + 1 < leaves:
            for each in new:
                ideas = (
                    self.ideas(each)
                    if not each.options and each.losses[0] > self.least_gain
                    else []
                )
                if ideas and ideas[-1][0] > self.least_gain:
                    heapq.heappush(waiting, (-ideas[-1][0], next(turns), each))
            if not waiting:
                break
            made.append(best := heapq.heappop(waiting)[2])
            cut = self.shortened(best, Cut(*best.ideas.pop()[1:]))
            new = list(self._children(best, cut) or ())
        for each in reversed(made):
            self._update(each)

    def attempt(self, node: SearchNode, cut: Cut, below: tuple[Shape, ...], leaves: int) -> None:
        """Try a cut with these subtrees under it, as far as they fit, or else with greedy ones."""
        self._graft(node, Shape(node, self.shortened(node, cut), below), leaves)
        above = node.parent
        while above:
            self._update(above)
            above = above.parent

    def _graft(self, node: SearchNode, shape: Shape | None, leaves: int) -> None:
        children = self._children(node, shape.cut) if shape and shape.cut else None
        if not shape or not children:
            self.grow(node, leaves)
            return
        for child, below in zip(children, shape.children or (None, None), strict=True):
            self._graft(child, below, 2 if below else leaves - 1)
        self._update(node)
