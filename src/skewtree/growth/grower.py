"""One growing tree: its nodes' best splits, those that were made, and trees read off the result.

A grower remembers every search and every partition, so smaller trees of the same kind cost almost
nothing more. `expansion` decides which nodes it searches and splits.
"""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from skewtree.growth.look_ahead import Interaction, find_interactions, interaction_half
from skewtree.growth.missing import Filling, with_surrogates
from skewtree.growth.node_splits import NodeSplit, completed
from skewtree.growth.settings import Settings
from skewtree.growth.split_finder import SplitFinder
from skewtree.growth.tasks import task_for
from skewtree.pruning.base import UnprunedTree
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.threads import Threads
from skewtree.search.row_sums import ROWS
from skewtree.training.training_set import TrainingSet
from skewtree.tree.structure import DecisionRule, Split, Tree, breadth_first


class Scaffold(NamedTuple):
    """A tree that growth starts from and pruning leaves alone. See `Grower.follow`."""

    splits: Sequence[Split | None]
    gains: Floats
    heaviest: Sequence[int]
    #: The leaves that may grow.
    frontier: Sequence[int]


class Grower:
    """Nodes are known by their number in the row store."""

    def __init__(
        self,
        training: TrainingSet,
        settings: Settings,
        threads: Threads,
        scaffold: Scaffold | None = None,
    ) -> None:
        self.training, self.settings, self.scaffold = training, settings, scaffold
        self._filling = Filling(training, threads) if settings.missing == "most_common" else None
        self.searched = self._filling.training if self._filling else training
        self.task = task = task_for(self.searched, settings)
        self.store = self.searched.store(task.row_sums, task.layout, task.width, threads)
        self.split_finder = SplitFinder(self.searched, settings, task, self.store)

        self.node_splits: dict[int, NodeSplit] = {}
        #: Why a node has no split: the name of a parameter or rule, "pure" or "no_gain".
        self.stops: dict[int, str] = {}
        #: The best score of any cut in each node that was searched.
        self.best_scores: dict[int, float] = {}
        self.children: dict[int, range] = {}
        self.depths = [0]
        self._note_stops(range(1))
        if scaffold:
            self.follow(*scaffold[:3])
        #: The nodes that were split, and the leaves that there were, before growth.
        self.fixed = set(self.children)
        self.first_leaves = [node for node in range(len(self.depths)) if node not in self.fixed]

    @classmethod
    def from_splits(
        cls,
        splits: Sequence[Split | None],
        gains: Floats,
        heaviest: Sequence[int] | Integers,
        training: TrainingSet,
        settings: Settings,
        threads: Threads,
    ) -> Grower:
        """A grower that has made another tree's splits on these rows, and searches for none."""
        grower = cls(training, dataclasses.replace(settings, guard=False), threads)
        grower.follow(splits, gains, list(map(int, heaviest)))
        return grower

    def frontier(self, max_depth: int) -> list[int]:
        """The leaves that growth starts from."""
        nodes = self.scaffold.frontier if self.scaffold else [0]
        return [node for node in nodes if self.depths[node] < max_depth]

    def masses(self, nodes: Sequence[int]) -> Floats:
        return self.task.layout.masses.read(self.store.sums[nodes])

    def find_splits(
        self, nodes: Sequence[int], parameters: Floats | None = None, floors: Floats | None = None
    ) -> None:
        """Give each node a split or a reason to stop. `parameters` replace the criterion's.

        A node with no cut that reaches its floor is left undecided, with that as its best score.
        """
        results, interactions = self.split_finder.find_splits(nodes, parameters, floors), {}
        if self.settings.looks_ahead and self.searched.monotone_signs is None:
            stuck = [each.node for each in results if each.reason in ("guard", "no_gain")]
            interactions = find_interactions(self.searched, self.task, self.store, stuck)
        for node, best_score, node_split, reason in results:
            self.best_scores[node] = best_score
            self.node_splits.pop(node, None)
            if reason:
                self.stops[node] = reason
            if node in interactions:
                node_split = self._look_ahead(node, interactions[node])
            if node_split:
                self.node_splits[node] = (
                    node_split if self.settings.missing == "learn" else self._routed(node_split)
                )

    def _routed(self, node_split: NodeSplit) -> NodeSplit:
        """The split, saying where missing values go."""
        if self._filling:
            return node_split._replace(split=self._filling.routed(node_split.split))
        if self.settings.missing == "drop":
            return node_split
        return node_split._replace(
            split=Split(node_split.split.condition, spread=self.settings.missing == "fractional")
        )

    def split(self, nodes: Sequence[int], to_search: bool = True) -> None:
        """Make these nodes' splits. `to_search` prepares the children's histograms."""
        self.find_surrogates([node for node in nodes if self.node_splits[node].lacks_values])
        made = self.store.split({node: self.node_splits[node].split for node in nodes}, to_search)
        child = made.start
        for node in nodes:
            self.children[node] = range(
                child, child := child + self.node_splits[node].split.n_branches
            )
            self.depths += [self.depths[node] + 1] * len(self.children[node])
            if self.training.feature_costs is not None or self.training.monotone_signs is not None:
                self._pass_down(node)
        self._note_stops(made)

    def find_surrogates(self, nodes: Sequence[int]) -> None:
        """Add surrogates. Unless training rows need them, this waits until the tree is pruned."""
        if self.settings.missing == "surrogate":
            nodes = [node for node in nodes if self.node_splits[node].split.missing is None]
            splits, rows = (
                [self.node_splits[n].split for n in nodes],
                [self.store.rows_of(n) for n in nodes],
            )
            for node, split in zip(
                nodes, with_surrogates(splits, rows, self.training, self.store.threads), strict=True
            ):
                self.node_splits[node] = self.node_splits[node]._replace(split=split)

    def _pass_down(self, node: int) -> None:
        paths, split, children = (
            self.split_finder.paths,
            self.node_splits[node].split,
            self.children[node],
        )
        paths.paid |= dict.fromkeys(children, paths.paid[node].union(split.columns))
        paths.limits |= dict.fromkeys(children, paths.limits[node])
        monotone_signs = self.training.monotone_signs
        if (
            monotone_signs is not None
            and (sign := monotone_signs[split.columns[0]])
            and split.orders_values
        ):
            # All means on one side stay below the middle, and all on the other above it.
            (low, high), middle = (
                paths.limits[node],
                float(self.task.mean(self.store.sums[children]).mean()),
            )
            paths.limits |= dict(
                zip(children[::sign], [(low, middle), (middle, high)], strict=True)
            )

    def _note_stops(self, nodes: range) -> None:
        least, is_pure = 2 * self.split_finder.least_rows, self.task.is_pure
        for node, sums in zip(nodes, self.store.sums[nodes.start :].tolist(), strict=True):
            if is_pure(sums):
                self.stops[node] = "pure"
            elif sums[ROWS] < least:
                self.stops[node] = "min_samples_leaf"

    def _look_ahead(self, node: int, interaction: Interaction) -> NodeSplit | None:
        """A split that is worthless alone, if it opens the way to a strong one."""
        training, rows = self.searched, self.store.rows_of(node)
        # The pair's first column shows where to cut it in the half that the second picks out.
        half = training.with_fixed_costs().subset(
            training.per_part(interaction_half, rows, interaction)
        )
        inner = Grower(
            half.only_column(interaction.column), self.settings.for_one_cut(), self.store.threads
        )
        inner.find_splits([] if inner.stops else [0])
        if (node_split := inner.node_splits.get(0)) is None:
            return None
        share = inner.split_finder.root_mass / self.split_finder.root_mass
        [split] = completed([node_split.split], [0], training, [rows])
        if self.settings.missing in ("surrogate", "fractional") and not split.orders_values:
            return None
        return NodeSplit(
            split,
            node_split.gain * share,
            node_split.priority * share,
            False,
            split.missing is not None,
        )

    def follow(
        self, splits: Sequence[Split | None], gains: Floats, heaviest: Sequence[int]
    ) -> None:
        """Make another tree's splits, given in breadth-first order, on these rows.

        A row for which a split has no branch takes the one that was heaviest in that tree.
        """
        level = range(1)
        while nodes := [node for node in level if splits[node] is not None]:
            made = completed(
                list(filter(None, splits[level.start : level.stop])),
                [heaviest[node] for node in nodes],
                self.searched,
                [self.store.rows_of(node) for node in nodes],
            )
            for node, split in zip(nodes, made, strict=True):
                split = self._filling.routed(split) if self._filling else split
                self.node_splits[node] = NodeSplit(split, float(gains[node]), 0.0)
            self.split(nodes, to_search=False)
            level = range(level.stop, len(self.depths))

    def unpruned_tree(
        self, split_nodes: Iterable[int], settings: Settings, rule: DecisionRule | None = None
    ) -> UnprunedTree:
        """The tree in which just these nodes are split, labelled by `rule` or by `settings`."""
        n_nodes = len(self.depths)
        splits: list[Split | None] = [None] * n_nodes
        first_child, gains = [0] * n_nodes, [0.0] * n_nodes
        for node in split_nodes:
            splits[node], gains[node] = self.node_splits[node][:2]
            first_child[node] = self.children[node].start
        order = breadth_first(splits, first_child)
        origins, place = np.array(order), np.full(n_nodes + 1, -1)
        place[origins] = np.arange(len(origins))
        sums, layout = self.store.sums[origins], self.task.layout
        parents, filled = place[np.array(self.store.parents)[origins]], sums[:, ROWS] > 0
        described = sums.copy()
        for node in np.flatnonzero(~filled).tolist():  # a scaffold's node, on only some of its rows
            described[node] = described[parents[node]]
        values, labels, masses, label_costs = self.task.describe(described, parents, settings, rule)
        tree = Tree(
            tuple(splits[node] for node in order),
            layout.counts.read(sums),
            layout.weights.read(sums),
            values,
            labels,
            np.array(gains)[origins],
        )
        reasons = np.array(
            ["" if splits[n] else self._why_unsplit(n, settings) for n in order], dtype=object
        )
        fixed = np.array([node in self.fixed for node in order])
        return UnprunedTree(
            tree, masses * filled[:, None], label_costs * filled, reasons, origins, fixed, self
        )

    def _why_unsplit(self, node: int, settings: Settings) -> str:
        reason = self.stops.get(node, "max_leaves")
        if self.depths[node] == settings.max_depth and reason not in ("pure", "min_samples_leaf"):
            return "max_depth"
        return (
            "max_leaves"
            if node in self.node_splits and self.node_splits[node].convincing
            else reason
        )
