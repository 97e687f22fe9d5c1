"""One growing tree: asking nodes for their splits, making them, and reading trees off the result.

A grower remembers every offer and every partition, so smaller trees of the same kind cost almost
nothing more. `orders` decides which nodes it is asked about.
"""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np

from skewtree.costs.decisions import MinCost, Rule
from skewtree.criteria.auc import WholeTreeAUC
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
from skewtree.search.sweep import Judge
from skewtree.tree.conditions import Split
from skewtree.tree.structure import TIE, Tree, breadth_first


class Grower:
    """Nodes are known by their number in the row store."""

    def __init__(self, training: Training, settings: Settings, threads: Threads) -> None:
        self.training, self.settings = training, settings
        costs = training.costs
        regrets = None if training.row_costs is None else training.regrets()
        ledger, self.layout = write_ledger(
            training.rows, training.labels, costs.class_costs, training.weights, regrets
        )
        searched = (self.layout.regrets if settings.avoids else None) or self.layout.masses
        width = searched.start + len(training.classes)
        self.store = RowStore(training.bins, ledger, self.layout, width, threads)
        self._guard = Guard(training, self.layout) if settings.guard else None
        self._groups = self._guard.groups if self._guard else np.zeros_like(training.bins.kinds)
        self._scorer = scorer = settings.criterion.scorer(costs)
        self._judge = Judge(
            scorer.formula.address,
            scorer.parameters.ctypes.data,
            scorer.direct,
            scorer.convex,
            scorer.noise,
            scorer.bound.address if scorer.bound else 0,
            settings.gain_ratio,
            settings.min_samples_leaf,
            self.layout.masses.units,
            settings.avoids,
            labelling_for(
                self.layout, settings.decision.rule(costs), settings.decision == MinCost()
            ),
            np.empty((0, 0)),
        )
        self._root_masses = self.masses([0])[0]
        self._root_mass = float(self._root_masses.sum()) or 1.0

        self.offers: dict[int, Offer] = {}
        #: Why a node offers no split: the name of a parameter, "pure" or "no_gain".
        self.stops: dict[int, str] = {}
        #: The best score of any cut in each node that was searched.
        self.best_scores: dict[int, float] = {}
        self.children: dict[int, range] = {}
        self.depths = [0]
        self._note_stops(range(1))

    def masses(self, nodes: Sequence[int]) -> Floats:
        return self.layout.masses.read(self.store.sums[nodes])

    def split(self, nodes: Sequence[int], to_search: bool = True) -> None:
        """Make the splits that these nodes offer."""
        made = self.store.split({node: self.offers[node].split for node in nodes}, to_search)
        child = made.start
        for node in nodes:
            self.children[node] = range(child, child := child + self.offers[node].split.n_branches)
            self.depths += [self.depths[node] + 1] * len(self.children[node])
        self._note_stops(made)

    def _note_stops(self, nodes: range) -> None:
        block, least = self.layout.counts, 2 * self.settings.min_samples_leaf
        first, last = block.start, block.start + len(block.units)
        for node, sums in zip(nodes, self.store.sums[nodes.start :].tolist(), strict=True):
            if sums[first:last].count(0) >= last - first - 1:
                self.stops[node] = "pure"
            elif sums[ROWS] < least:
                self.stops[node] = "min_samples_leaf"

    def examine(
        self, nodes: Sequence[int], parameters: Floats | None = None, floors: Floats | None = None
    ) -> None:
        """Give each node an offer or a reason to stop. `parameters` replace the criterion's.

        A high floor makes a node's search cheap. If no cut reaches it, the node is left undecided,
        with the floor as its best score.
        """
        floor_of = {} if floors is None else dict(zip(nodes, floors.tolist(), strict=True))
        for found in self.store.search(nodes, self._judge_by(parameters), self._groups, floors):
            if unsure := self._take_offers(found, floor_of):
                self.examine(unsure, parameters)

    def _judge_by(self, parameters: Floats | None) -> Judge:
        judge = self._judge
        if parameters is not None:
            judge = judge._replace(parameters=parameters.ctypes.data)
        if judge.avoid:
            parents = np.array(self.store.parents)
            judge = judge._replace(
                priors=self._label(self.store.sums, parents, self.settings).priors
            )
        return judge

    def _take_offers(self, found: Found, floors: dict[int, float]) -> list[int]:
        """Give the nodes where the guard might prefer a cut that the floor hid."""
        unsure = []
        sums, scores = self.store.sums[found.nodes], found.cuts["score"]
        merits = self._guard.merits(found, sums) if self._guard else scores
        columns = first_best(merits)
        chosen = np.arange(len(columns)), columns
        masses = self.layout.masses.read(sums)
        priorities = found.cuts["gain"][chosen]
        if not isinstance(self.settings.criterion, WholeTreeAUC):
            priorities = priorities * masses.sum(axis=1) / self._root_mass
        removes_enough = self._removes_enough(masses, found.lefts[chosen])
        lines = zip(
            found.nodes.tolist(), columns.tolist(), merits[chosen].tolist(),
            scores.max(axis=1).tolist(), priorities.tolist(), strict=True,
        )  # fmt: skip
        for line, (node, column, merit, best_score, priority) in enumerate(lines):
            self.best_scores[node] = best_score
            self.offers.pop(node, None)
            if floors and merit < floors[node]:
                self.best_scores[node] = floors[node]
                unsure += [node] if best_score >= floors[node] else []
            elif merit == 0:
                self.stops[node] = (
                    "guard" if best_score else "avoid" if self.settings.avoids else "no_gain"
                )
                if self._guard:
                    self._look_ahead(node)
            elif self.settings.min_gain and scores[line, column] <= self.settings.min_gain:
                self.stops[node] = "min_gain"
            elif not removes_enough[line]:
                self.stops[node] = "cp"
            else:
                split = split_at(found, line, column, self.training.schema, self.store.bins)
                self.offers[node] = Offer(split, priority)
        return unsure

    def _removes_enough(self, masses: Floats, lefts: Integers) -> list[bool]:
        """Whether each cut removes more than `cp` of the mass outside the root's heaviest class."""
        if not self.settings.cp:
            return [True] * len(masses)
        left = self.layout.masses.read(lefts)
        removed = left.max(axis=1) + (masses - left).max(axis=1) - masses.max(axis=1)
        needed = self.settings.cp * (self._root_mass - self._root_masses.max())
        return (removed > needed * (1 + TIE)).tolist()

    def _look_ahead(self, node: int) -> None:
        """Offer a split that is worthless alone, if it opens the way to a strong one."""
        settings, training = self.settings, self.training
        counts = np.sort(self.layout.counts.read(self.store.sums[node]))
        if settings.cp or settings.min_gain or settings.avoids or counts[-2] < LEAST_CLASS_ROWS:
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
        alone = dataclasses.replace(
            settings, guard=False, criterion=settings.criterion.within_a_node()
        )
        inner = Grower(half, alone, self.store.threads)
        inner.examine([] if inner.stops else [0])
        if offer := inner.offers.get(0):
            split = for_all_values(offer.split, training.table.columns[interaction.column][rows])
            self.offers[node] = Offer(
                split, offer.priority * inner._root_mass / self._root_mass, False
            )

    def _label(
        self, sums: Integers, parents: Integers, settings: Settings, rule: Rule | None = None
    ) -> Labelled:
        labelling = self._judge.labelling
        if rule is not None or settings.decision != self.settings.decision:
            by_row_costs = rule is None and settings.decision == MinCost()
            rule = rule or settings.decision.rule(self.training.costs)
            labelling = labelling_for(self.layout, rule, by_row_costs)
        return label_nodes(labelling, sums, parents, trust(self.layout, sums, settings.smoothing))

    def draft(self, split_nodes: Iterable[int], settings: Settings) -> Draft:
        """The tree in which just these nodes are split, smoothed and labelled by `settings`."""
        n_nodes = len(self.depths)
        splits: list[Split | None] = [None] * n_nodes
        first_child, gains = [0] * n_nodes, [0.0] * n_nodes
        for node in split_nodes:
            splits[node], gains[node], _ = self.offers[node]
            first_child[node] = self.children[node].start
        order = breadth_first(splits, first_child)
        origins = np.array(order)
        sums, layout = self.store.sums[origins], self.layout
        place = np.full(n_nodes + 1, -1)
        place[origins] = np.arange(len(origins))
        probabilities, labels, _ = self._label(
            sums, place[np.array(self.store.parents)[origins]], settings
        )
        weights = layout.weights.read(sums)
        tree = Tree(
            tuple(splits[node] for node in order),
            layout.counts.read(sums),
            weights,
            probabilities,
            labels,
            np.array(gains)[origins],
        )
        regrets = (
            layout.regrets.read(sums) if layout.regrets else weights @ self.training.costs.regret
        )
        return Draft(tree, layout.masses.read(sums), regrets, origins)

    def decided_by(self, draft: Draft, settings: Settings, rule: Rule) -> Draft:
        """The same tree under another decision rule."""
        labelled = self._label(self.store.sums[draft.origins], draft.tree.parent, settings, rule)
        return draft.relabelled(labelled.probabilities, labelled.labels)
