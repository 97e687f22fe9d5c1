"""The orders in which a tree grows: best first, depth first, or by the whole tree's AUC."""

import heapq
from collections.abc import Collection

import numpy as np

from skewtree.criteria.auc import GlobalAUC, WholeTreeAUC, ranking_of
from skewtree.criteria.auc_drift import most_added, most_drift
from skewtree.growth.grower import Grower
from skewtree.runtime.arrays import Floats
from skewtree.runtime.blas import one_blas_thread
from skewtree.search.scoring import SCORE_TIE

#: Depth-first growth under a budget passes over splits that add less AUC than this for each leaf
#: of the budget. They could hardly survive the cut back, and there would be no end to them.
_NEGLIGIBLE = 5e-4
#: A leaf is searched again for cuts with this share of its last score. Scores mostly fall, and one
#: that is known to have fallen is spared the next few rounds.
_FLOOR_SHARE = 0.85


def grow(grower: Grower, budget: int | None, max_depth: int) -> set[int]:
    """Grow, and give the nodes that are split. Depth-first growth may exceed the leaf budget."""
    criterion = grower.settings.criterion
    if not isinstance(criterion, WholeTreeAUC):
        nodes: Collection[int] = _level_by_level(grower, budget, max_depth)
    else:
        order = _best_leaf_first if isinstance(criterion, GlobalAUC) else _depth_first
        with one_blas_thread():  # whose idle threads would spin beside the search's
            nodes = order(grower, criterion, budget, max_depth)
    return _fruitful(grower, nodes) | grower.fixed


def _fruitful(grower: Grower, nodes: Collection[int]) -> set[int]:
    """These nodes, less the look-ahead splits that no convincing split follows."""
    kept = set(nodes)
    for node in sorted((n for n in nodes if not grower.node_splits[n].convincing), reverse=True):
        if kept.isdisjoint(grower.children[node]):
            kept.remove(node)
    return kept


def _level_by_level(grower: Grower, budget: int | None, max_depth: int) -> list[int]:
    """Best-first growth, for splits that depend only on their own node's rows.

    It need not go leaf by leaf. Each round splits the newest leaves that best-first order would
    reach if nothing better turned up below, and a last replay keeps those that it does reach.
    """
    node_splits, stops, children = grower.node_splits, grower.stops, grower.children
    level, split = grower.frontier(max_depth), []
    reached = _best_first(grower, budget, max_depth) if budget else node_splits
    while level:
        if new := [node for node in level if node not in node_splits and node not in stops]:
            grower.find_splits(new)
            reached = _best_first(grower, budget, max_depth) if budget else node_splits
        grower.store.release([node for node in level if node not in reached])
        level = [node for node in level if node in reached]
        deeper = [node for node in level if grower.depths[node] + 1 < max_depth]
        if new := [node for node in level if node not in children]:
            grower.split(new, to_search=bool(deeper))
        split += level
        level = [child for node in deeper for child in children[node]]
    return [node for node in split if node in reached]


def _best_first(grower: Grower, budget: int, max_depth: int) -> set[int]:
    """The nodes that best-first growth splits, as far as their splits are known.

    Of nodes that tie, the shallowest goes first, then the leftmost.
    """
    node_splits, reached, leaves = grower.node_splits, set(), len(grower.first_leaves)
    waiting: list[tuple[float, int, tuple[int, ...]]] = sorted(
        (-node_splits[node].priority, grower.depths[node], (node,))
        for node in grower.frontier(max_depth)
        if node in node_splits
    )
    while waiting and leaves < budget:
        entry = heapq.heappop(waiting)
        if waiting and entry[0] < waiting[0][0] <= entry[0] * (1 - SCORE_TIE):
            tied = [entry, *(e for e in waiting if e[0] <= entry[0] * (1 - SCORE_TIE))]
            waiting.append(entry)
            waiting.remove(entry := min(tied, key=lambda each: each[1:]))
            heapq.heapify(waiting)
        _, depth, path = entry
        node = path[-1]
        added = node_splits[node].split.n_branches - 1
        if leaves + added <= budget:
            reached.add(node)
            leaves += added
            for child in grower.children.get(node, ()) if depth + 1 < max_depth else ():
                if child in node_splits:
                    heapq.heappush(
                        waiting, (-node_splits[child].priority, depth + 1, (*path, child))
                    )
    return reached


class _Leaves:
    """The current leaves, which a whole-tree criterion scores a cut against."""

    def __init__(self, grower: Grower, criterion: WholeTreeAUC) -> None:
        self._grower, self.nodes = grower, list(grower.first_leaves)
        self.rates = criterion.rates(grower.training.costs, grower.masses([0])[0])

    def ranking(self) -> Floats:
        return ranking_of(self._grower.masses(self.nodes), self.rates)

    def first(self, max_depth: int) -> list[int]:
        """The leaves that could be split at the start. A tree that has been grown is finished."""
        grower = self._grower
        fresh = len(grower.children) == len(grower.fixed)
        return [node for node in grower.frontier(max_depth) if fresh and node not in grower.stops]

    def split(self, node: int, max_depth: int) -> list[int]:
        """Split a leaf, and give those of its children that could be split in turn."""
        grower = self._grower
        deeper = grower.depths[node] + 1 < max_depth
        grower.split([node], to_search=deeper)
        self.nodes.remove(node)
        self.nodes += grower.children[node]
        return [child for child in grower.children[node] if deeper and child not in grower.stops]


def _depth_first(
    grower: Grower, criterion: WholeTreeAUC, budget: int | None, max_depth: int
) -> Collection[int]:
    max_depth = min(max_depth, budget - 1) if budget else max_depth
    leaves = _Leaves(grower, criterion)
    pending = leaves.first(max_depth)[::-1]
    while pending:
        grower.find_splits([node := pending.pop()], leaves.ranking())
        if node in grower.node_splits and grower.node_splits[node].priority > _NEGLIGIBLE / (
            budget or np.inf
        ):
            pending += reversed(leaves.split(node, max_depth))
        else:
            grower.store.release([node])
    return grower.children


def _best_leaf_first(
    grower: Grower, criterion: WholeTreeAUC, budget: int | None, max_depth: int
) -> Collection[int]:
    leaves, room = _Leaves(grower, criterion), budget or np.inf
    contest = _Contest(grower, leaves.first(max_depth), leaves.rates)
    while len(leaves.nodes) < room and (node := contest.winner(leaves.ranking())) is not None:
        if len(leaves.nodes) + grower.node_splits[node].split.n_branches - 1 <= room:
            new = leaves.split(node, max_depth)
            contest.allow_for(grower.children[node])
            contest.new = new
    return grower.children


class _Contest:
    """Finds the leaf with the best split, when every split changes the scores of the others.

    It changes them by a bounded amount. So each leaf keeps an upper bound on its score, its
    ceiling, and is searched again only when that reaches the best known score.
    """

    def __init__(self, grower: Grower, new: list[int], rates: Floats) -> None:
        self._grower, self.new, self._rates = grower, new, rates
        self._ceilings: dict[int, float] = {}
        #: How many nodes the tree had when each leaf was last searched.
        self._searched_at: dict[int, int] = {}
        #: Leaves with a look-ahead split, which are not searched again.
        self._standing: list[int] = []

    def winner(self, ranking: Floats) -> int | None:
        """The leaf to split next, which is then no longer a candidate."""
        scores, node_splits = self._grower.best_scores, self._grower.node_splits
        # The likeliest go first, in growing batches, as each better score rules out more leaves.
        stale = sorted(self._ceilings, key=lambda node: scores[node])
        current, batch, closely = list(self._standing), stale[-1:] + self.new, True
        stale, self.new = stale[:-1], []
        while batch:
            current += self._searched(batch, ranking, self._floors(batch, self._best(current)))
            enough = self._best(current) * (1 - 4 * SCORE_TIE)
            stale = [node for node in stale if self._ceilings[node] >= enough]
            if closely and stale:
                stale, closely = self._rivals(stale, enough), False
            stale, batch = stale[: -2 * len(batch)], stale[-2 * len(batch) :]
        if not current:
            return None
        enough = self._best(current) * (1 - SCORE_TIE)
        winner = min(node for node in current if node_splits[node].priority >= enough)
        self._ceilings.pop(winner, None)
        self._standing = [node for node in self._standing if node != winner]
        return winner

    def _best(self, nodes: list[int]) -> float:
        return max((self._grower.node_splits[node].priority for node in nodes), default=0.0)

    def _floors(self, nodes: list[int], best: float) -> Floats | None:
        if not best:
            return None
        last = np.array([self._grower.best_scores.get(node, best / 2) for node in nodes])
        return np.minimum(last, best) * _FLOOR_SHARE

    def _rivals(self, nodes: list[int], enough: float) -> list[int]:
        """Those of the nodes whose ceiling reaches `enough`, also when it is worked out closely."""
        grower, ceilings = self._grower, self._ceilings
        if nodes := [node for node in nodes if ceilings[node] >= enough]:
            masses = grower.masses(range(n_nodes := len(grower.depths)))
            first_child = np.full(n_nodes, n_nodes)
            first_child[list(grower.children)] = [each.start for each in grower.children.values()]
            since = np.array([self._searched_at[node] for node in nodes])
            drifts = most_drift(masses, first_child, self._rates, np.array(nodes), since)
            for node, drift in zip(nodes, drifts.tolist(), strict=True):
                ceilings[node] = min(ceilings[node], grower.best_scores[node] + drift)
        return [node for node in nodes if ceilings[node] >= enough]

    def _searched(
        self, nodes: list[int], ranking: Floats, floors: Floats | None = None
    ) -> list[int]:
        """Search the nodes; give those with a split. One that the guard stops is out for good."""
        grower = self._grower
        grower.find_splits(nodes, ranking, floors)
        for node in nodes:
            self._searched_at[node] = len(grower.depths)
            self._ceilings[node], node_split = (
                grower.best_scores[node],
                grower.node_splits.get(node),
            )
            if node_split and not node_split.convincing:
                self._standing.append(node)
            if node in self._standing or (not node_split and grower.stops.get(node) == "guard"):
                del self._ceilings[node]
        return [node for node in nodes if node in grower.node_splits]

    def allow_for(self, children: range) -> None:
        """Raise the ceilings by what a split into these children could add."""
        masses = self._grower.masses
        added = most_added(masses(list(self._ceilings)), masses(children), self._rates)
        for node, more in zip(self._ceilings, added.tolist(), strict=True):
            self._ceilings[node] += more
