"""Comparing the columns' best cuts: by score, by C4.5's gain ratio, and after the guard."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from skewtree.growth.guard import Guard
from skewtree.growth.node_splits import split_at
from skewtree.growth.settings import Settings
from skewtree.growth.tasks import Task
from skewtree.runtime.arrays import Array, Flags, Floats, Integers
from skewtree.search.binning import NOMINAL, ORDERED
from skewtree.search.categorical import Multiway
from skewtree.search.row_store import Store
from skewtree.search.row_sums import ROWS
from skewtree.search.splitter import BestCuts
from skewtree.training.training_set import TrainingSet
from skewtree.tree.routing import SplitRouter
from skewtree.tree.structure import Split

#: C4.5 takes a gain this close to the average as reaching it.
_NEARLY = 1e-3
#: It leaves a column out of that average if it has more levels than this share of the rows.
_MANY_LEVELS = 0.3


class Branches(NamedTuple):
    """Cuts with equally many children: their indices in `BestCuts`, and the children's sums."""

    indices: Integers
    columns: Integers
    children: Integers


class ColumnSelector:
    def __init__(
        self,
        training: TrainingSet,
        settings: Settings,
        task: Task,
        store: Store,
        every_column: bool = False,
    ) -> None:
        """With `every_column`, each has its best cut found and tested, even if it cannot win."""
        self._task, self._bins, self._quinlan = (
            task,
            training.bins,
            settings.gain_ratio == "quinlan",
        )
        kinds, self._levels = training.bins.kinds, np.diff(training.bins.first_level)
        multiway = isinstance(settings.nominal, Multiway)
        self._multiway = (kinds == NOMINAL) & multiway
        self._training, self._store, self._n_rows = training, store, training.n_cases
        self._every_column = every_column or training.feature_costs is not None
        self.guard = Guard(training, task.layout, multiway) if settings.guard else None
        #: Where scores are compared as they are, only the best of such columns need be found.
        self._rivals = self.guard.continuous if self.guard else np.ones(len(kinds), dtype=bool)
        if every_column or self._quinlan or (self.guard and training.dependence):
            self._rivals = np.zeros(len(kinds), dtype=bool)
        elif training.feature_costs is not None:
            self._rivals = self._rivals & (training.feature_costs.prices == 0)
        self.groups = np.where(self._rivals, self._rivals.argmax(), np.arange(len(kinds)))

    def children(self, found: BestCuts, index: int, column: int) -> Integers:
        if not self._multiway[column]:
            return found.children[index, column]
        table = found.tables[
            index, self._bins.first_level[column] : self._bins.first_level[column + 1]
        ]
        return table[table[:, ROWS] > 0]

    def _branches(self, found: BestCuts, marked: Flags) -> Iterator[Branches]:
        indices, columns = np.nonzero(marked)
        if not self._multiway.any():
            yield Branches(indices, columns, found.children[indices, columns])
            return
        widths = np.where(self._multiway[columns], self._levels[columns], 0)
        for width in np.unique(widths).tolist():
            some, own = indices[widths == width], columns[widths == width]
            places = self._bins.first_level[own, None] + np.arange(width)
            yield Branches(
                some,
                own,
                found.tables[some[:, None], places] if width else found.children[some, own],
            )

    def scores(self, found: BestCuts, sums: Integers) -> Floats:
        """Each column's score, or 0 where it has no cut."""
        return self._quinlans_ratios(found, sums) if self._quinlan else found.cuts["score"].copy()

    def merits(self, found: BestCuts, sums: Integers, scores: Floats) -> Floats:
        """The scores times the guard's credit, which is 0 for a cut that fails its test."""
        if self.guard is None:
            return scores
        merits, charged = self.guard.merits(found, sums, scores, self._rivals)
        for index in range(len(merits)) if self._training.dependence else ():
            self._allow_for_dependence(
                found, index, sums, scores[index], charged[index], merits[index]
            )
        return merits

    def _allow_for_dependence(
        self,
        found: BestCuts,
        index: int,
        sums: Integers,
        scores: Floats,
        charges: Floats,
        merits: Floats,
    ) -> None:
        """Test a node's cuts again with design effects. `merits` only fall, so skip losers."""
        training, node, best = self._training, int(found.nodes[index]), 0.0
        for column in np.argsort(-merits, kind="stable").tolist():
            if merits[column] == 0 or (merits[column] < 0.99 * best and not self._every_column):
                break
            split = split_at(found, index, column, training.schema, training.bins)
            children = self.children(found, index, column)
            credit = self.credit(node, split, children, sums[index], charges[column])
            merits[column] = scores[column] * credit
            best = max(best, merits[column])

    def credit(
        self, node: int, split: Split, children: Integers, sums: Integers, charge: float
    ) -> float:
        """The guard's credit for one split. It gives none if a side is just one group."""
        assert self.guard is not None
        effect = 1.0
        if dependence := self._training.dependence:
            sides = self._sides(node, split)
            if len(sides) == 2 and any(map(dependence.rests_on_one_unit, sides)):
                return 0.0
            effect = dependence.of_split(sides)
        return self.guard.credit(node, children, sums, charge, effect)

    def design_effect(self, node: int, split: Split) -> float:
        """How many of a node's rows are worth one independent row, in testing this split."""
        dependence = self._training.dependence
        return dependence.of_split(self._sides(node, split)) if dependence else 1.0

    def _sides(self, node: int, split: Split) -> list[Array]:
        """The positions of each child's rows."""
        training, rows = self._training, self._store.rows_of(node)
        branches, positions = (
            SplitRouter(split).branches(training.table, rows),
            training.positions(rows),
        )
        return [positions[branches == branch] for branch in range(split.n_branches)]

    def _quinlans_ratios(self, found: BestCuts, sums: Integers) -> Floats:
        """The ratios of the columns whose gain, less a charge for its cuts, is at least average."""
        tried, ordered = found.cuts["tried"], self._bins.kinds == ORDERED
        n_rows = sums[:, ROWS, None] / self._task.layout.row
        gains = found.cuts["gain"] - ordered * np.log2(np.maximum(tried, 1)) / n_rows
        # A nominal column that could be split counts towards the average even with no gain.
        valid = np.where(self._multiway, tried >= 2, gains > 1e-6)
        many = self._levels - 1 >= _MANY_LEVELS * self._n_rows
        averaged = valid & (~many | many.all())
        average = (gains * averaged).sum(axis=1) / np.maximum(averaged.sum(axis=1), 1)
        eligible = (
            valid
            & (gains > 0)
            & (gains >= average[:, None] - _NEARLY)
            & averaged.any(axis=1, keepdims=True)
        )
        ratios = np.zeros(gains.shape)
        for indices, columns, children in self._branches(found, eligible):
            shares = self._task.mass(children) / self._task.mass(sums[indices])[:, None]
            information = entr(shares).sum(axis=1) + entr(np.maximum(1 - shares.sum(axis=1), 0))
            ratios[indices, columns] = gains[indices, columns] * np.log(2) / information
        return ratios
