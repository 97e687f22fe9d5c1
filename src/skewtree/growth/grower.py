"""Growing a tree, a level at a time.

A split depends only on its own node's rows, so best-first growth need not go leaf by leaf. Each
round splits the newest leaves that best-first order would reach if nothing better turned up
below; a last replay keeps the splits that it does reach. That gives the best-first tree with one
search and one partition per level.
"""

import dataclasses
import heapq
from collections.abc import Iterable, Sequence

import numpy as np

from skewtree.costs.decisions import MinCost, Rule
from skewtree.growth.guard import Guard
from skewtree.growth.interactions import LEAST_CLASS_ROWS, find_interaction, for_all_values
from skewtree.growth.offers import Offer, first_best, split_at
from skewtree.growth.settings import Settings
from skewtree.growth.smoothing import trust
from skewtree.growth.training import Training
from skewtree.pruning.draft import Draft
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.threads import Threads
from skewtree.search.labelling import Labelled, label_nodes, labelling_for
from skewtree.search.ledger import ROWS, write_ledger
from skewtree.search.store import Found, RowStore
from skewtree.search.sweep import SCORE_TIE, Judge
from skewtree.tree.conditions import Split
from skewtree.tree.structure import TIE, Tree, breadth_first


class Grower:
    """Grows one tree. Nodes are known by their number in the row store."""

    def __init__(self, training: Training, settings: Settings, threads: Threads) -> None:
        self.training, self.settings = training, settings
        costs = training.costs
        regrets = None if training.row_costs is None else training.regrets()
        ledger, self.layout = write_ledger(
            training.rows, training.labels, costs.class_costs, training.weights, regrets
        )
        self._labelling = labelling_for(
            self.layout, settings.decision.rule(costs), settings.decision == MinCost()
        )
        searched = (self.layout.regrets if settings.avoids else None) or self.layout.masses
        width = searched.start + len(training.classes)
        self.store = RowStore(training.bins, ledger, self.layout, width, threads)
        self._scorer = settings.criterion.scorer(len(training.classes))
        self._guard = Guard(training, self.layout) if settings.guard else None
        self._groups = self._guard.groups if self._guard else np.zeros_like(training.bins.kinds)

        self.offers: dict[int, Offer] = {}
        self.first_child: dict[int, int] = {}
        #: Why a node offers no split: the name of a parameter, "pure" or "no_gain".
        self.stops: dict[int, str] = {}

    def grow(self, most_leaves: int | None) -> Draft:
        newest: Sequence[int] = [0]
        depth, deepest = 0, self.settings.max_depth
        while newest:
            if depth == deepest:
                self._stop(self._splittable(newest), "max_depth")
            else:
                self._make_offers(self._splittable(newest))
            reached = self._best_first(most_leaves)
            chosen = {node: self.offers[node].split for node in newest if node in reached}
            self.store.release([node for node in newest if node not in chosen])
            depth += 1
            newest = self._split(chosen, depth != deepest) if chosen else ()
        return self.draft(self._fruitful(self._best_first(most_leaves)))

    def _fruitful(self, nodes: Iterable[int]) -> set[int]:
        """These nodes, less the look-ahead splits that no convincing split follows."""
        kept: set[int] = set()
        needed: set[int] = set()
        for node in sorted(nodes, reverse=True):
            if self.offers[node].convincing or node in needed:
                kept.add(node)
                needed.add(self.store.parents[node])
        return kept

    def _split(self, splits: dict[int, Split], to_search: bool) -> range:
        children = self.store.split(splits, to_search)
        child = children.start
        for node, split in splits.items():
            self.first_child[node] = child
            child += split.n_branches
        return children

    def _stop(self, nodes: Iterable[int], reason: str) -> None:
        self.stops.update(dict.fromkeys(nodes, reason))

    def _splittable(self, nodes: Sequence[int]) -> list[int]:
        sums, block = self.store.sums[nodes[0] : nodes[-1] + 1], self.layout.counts
        mixed = (sums[:, block.start : block.start + len(block.units)] > 0).sum(axis=1) > 1
        large = sums[:, ROWS] >= 2 * self.settings.min_samples_leaf
        splittable = []
        for node, is_mixed, is_large in zip(nodes, mixed.tolist(), large.tolist(), strict=True):
            if is_mixed and is_large:
                splittable.append(node)
            else:
                self.stops[node] = "min_samples_leaf" if is_mixed else "pure"
        return splittable

    def _judge(self) -> Judge:
        scorer, settings = self._scorer, self.settings
        priors = np.empty((0, 0))
        if settings.avoids:
            priors = self._label(self.store.sums, np.array(self.store.parents)).priors
        return Judge(
            scorer.formula.address,
            scorer.parameters.ctypes.data,
            scorer.direct,
            scorer.convex,
            scorer.noise,
            settings.gain_ratio,
            settings.min_samples_leaf,
            self.layout.masses.units,
            settings.avoids,
            self._labelling,
            priors,
        )

    def _make_offers(self, nodes: list[int]) -> None:
        for found in self.store.search(nodes, self._judge(), self._groups):
            sums = self.store.sums[found.nodes]
            merits = self._guard.merits(found, sums) if self._guard else found.cuts["score"]
            columns = first_best(merits)
            lines = np.arange(len(columns))
            masses = self.layout.masses.read(sums)
            best = found.cuts[lines, columns]
            priorities = (best["gain"] * masses.sum(axis=1)).tolist()
            reasons = self._objections(found, columns, merits[lines, columns], masses)
            for line, node in enumerate(found.nodes.tolist()):
                if reasons[line]:
                    self.stops[node] = reasons[line]
                    if self._guard and reasons[line] in ("guard", "no_gain"):
                        self._look_ahead(node)
                    continue
                split = split_at(
                    found, line, int(columns[line]), self.training.schema, self.store.bins
                )
                self.offers[node] = Offer(split, priorities[line])

    def _look_ahead(self, node: int) -> None:
        """Offer a split that is worthless alone, if it opens the way to a strong one."""
        settings, training = self.settings, self.training
        counts = np.sort(self.layout.counts.read(self.store.sums[node]))
        if settings.cp or settings.min_gain or counts[-2] < LEAST_CLASS_ROWS:
            return
        rows, labels = self.store.rows_of(node)
        interaction = find_interaction(training, rows, labels)
        if interaction is None:
            return
        # The pair's first column shows where to cut it in the half that the second picks out.
        half = training.subset(np.searchsorted(training.rows, rows[interaction.half]))
        kinds = half.bins.kinds * (np.arange(len(half.bins.kinds)) == interaction.column)
        half = dataclasses.replace(
            half, bins=half.bins._replace(kinds=kinds), prices=training.fixed_costs
        )
        inner = Grower(half, dataclasses.replace(settings, guard=False), self.store.threads)
        inner._make_offers(inner._splittable([0]))
        if 0 in inner.offers:
            values = training.table.columns[interaction.column][rows]
            split = for_all_values(inner.offers[0].split, values)
            self.offers[node] = Offer(split, inner.offers[0].priority, convincing=False)

    def _objections(
        self, found: Found, columns: Integers, merits: Floats, masses: Floats
    ) -> list[str]:
        """Why each node's best cut is not offered, or "" if it is."""
        settings, lines = self.settings, np.arange(len(columns))
        reasons = np.full(len(columns), "", dtype=object)
        if settings.cp:
            left = self.layout.masses.read(found.lefts[lines, columns])
            root = self.layout.masses.read(self.store.sums[0])
            saved = left.max(axis=1) + (masses - left).max(axis=1) - masses.max(axis=1)
            reasons[saved <= settings.cp * (root.sum() - root.max()) * (1 + TIE)] = "cp"
        if settings.min_gain:
            reasons[found.cuts["score"][lines, columns] <= settings.min_gain] = "min_gain"
        for line in np.flatnonzero(merits == 0).tolist():
            guarded = found.cuts["score"][line].any()
            reasons[line] = "guard" if guarded else "avoid" if settings.avoids else "no_gain"
        return reasons.tolist()

    def _best_first(self, most_leaves: int | None) -> "set[int] | dict[int, Offer]":
        """The nodes that best-first growth splits, as far as offers are known."""
        if most_leaves is None:
            return self.offers
        reached, leaves = set(), 1
        waiting = [(-self.offers[0].priority, 0)] if 0 in self.offers else []
        while waiting and leaves < most_leaves:
            node = _pop_first_best(waiting)
            n_branches = self.offers[node].split.n_branches
            if leaves + n_branches - 1 > most_leaves:
                continue
            reached.add(node)
            leaves += n_branches - 1
            first = self.first_child.get(node)
            for child in range(first, first + n_branches) if first else ():
                if child in self.offers:
                    heapq.heappush(waiting, (-self.offers[child].priority, child))
        return reached

    def _label(self, sums: Integers, parents: Integers, rule: Rule | None = None) -> Labelled:
        labelling = self._labelling if rule is None else labelling_for(self.layout, rule, False)
        return label_nodes(
            labelling, sums, parents, trust(self.layout, sums, self.settings.smoothing)
        )

    def draft(self, split_nodes: Iterable[int]) -> Draft:
        """The tree in which just these nodes are split."""
        n_nodes = len(self.store.parents)
        splits: list[Split | None] = [None] * n_nodes
        first_child, gains = [0] * n_nodes, np.zeros(n_nodes)
        for node in split_nodes:
            splits[node], gains[node], _ = self.offers[node]
            first_child[node] = self.first_child[node]
        order = breadth_first(splits, first_child)
        origins = np.array(order)
        sums, layout = self.store.sums[origins], self.layout
        place = np.full(n_nodes + 1, -1)
        place[origins] = np.arange(len(origins))
        probabilities, labels, _ = self._label(sums, place[np.array(self.store.parents)[origins]])
        masses, weights = layout.masses.read(sums), layout.weights.read(sums)
        tree = Tree(
            tuple(splits[node] for node in order),
            layout.counts.read(sums),
            weights,
            probabilities,
            labels,
            gains[origins] / (masses[0].sum() or 1),
        )
        regrets = (
            layout.regrets.read(sums) if layout.regrets else weights @ self.training.costs.regret
        )
        return Draft(tree, masses, regrets, origins)

    def decided_by(self, draft: Draft, rule: Rule) -> Draft:
        """The same tree under another decision rule."""
        labelled = self._label(self.store.sums[draft.origins], draft.tree.parent, rule)
        return draft.relabelled(labelled.probabilities, labelled.labels)


def _pop_first_best(waiting: list[tuple[float, int]]) -> int:
    """Of the nodes whose priorities tie with the best, take the shallowest, then the leftmost."""
    tied = [heapq.heappop(waiting)]
    while (
        waiting and waiting[0][0] <= tied[0][0] * (1 - SCORE_TIE) and waiting[0][0] != tied[-1][0]
    ):
        tied.append(heapq.heappop(waiting))
    first = min(tied, key=lambda entry: entry[1])
    for entry in tied:
        if entry is not first:
            heapq.heappush(waiting, entry)
    return first[1]
