"""The candidate splits of one node: those that the search finds, and those that a person states."""

import heapq
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from skewtree.data.schema import Column, Schema
from skewtree.data.table import Table
from skewtree.editing.candidate import Candidate
from skewtree.editing.gains import gain_of, ranking
from skewtree.editing.outline import Outline, Path
from skewtree.editing.rebuild import Builder
from skewtree.editing.user_splits import (
    no_rows,
    split_stated,
    stated,
    usable_column,
    with_missing_routed,
)
from skewtree.estimators.model import Model
from skewtree.growth.column_selection import ColumnSelector
from skewtree.growth.grower import Grower
from skewtree.growth.node_splits import ordered_split, split_at
from skewtree.growth.split_finder import SplitCandidate, SplitFinder
from skewtree.runtime.arrays import Floats
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.threads import Threads
from skewtree.search.binning import ORDERED, bin_table
from skewtree.search.row_sums import ROWS
from skewtree.search.splitter import SearchRequest
from skewtree.tree.reach import as_reached
from skewtree.tree.structure import IsMissing, Split
from skewtree.tree.wording import branch_words


class RankedSplit(NamedTuple):
    """A split with the scores that it is ranked by."""

    split: Split
    gain: float
    #: The criterion's score, and the same after the guard and the test costs.
    score: float
    merit: float
    #: The values on either side of a threshold. NaN unless it is a threshold on one column.
    low: float = np.nan
    high: float = np.nan

    @property
    def rank(self) -> tuple[float, float, int, float]:
        """Growth's order: scores equal up to rounding tie, and the first column wins."""
        merit, score = (float(f"{-value:.9e}") for value in (self.merit, self.score))
        return merit, score, self.split.columns[0], np.nan_to_num(self.low, nan=np.inf)


class AllSplitsFinder(SplitFinder):
    """Ranks all the splits of one leaf, where `SplitFinder` finds only the best."""

    def __init__(self, grower: Grower, node: int) -> None:
        super().__init__(grower.searched, grower.settings, grower.task, grower.store)
        self.paths, self._node = grower.split_finder.paths, node
        self._ranking = ranking(grower, grower.first_leaves)  # the request holds its address
        self._selector = ColumnSelector(
            grower.searched, grower.settings, grower.task, grower.store, every_column=True
        )
        self._asked = self._request_for([node], self._ranking, None)._replace(
            groups=self._selector.groups
        )

    def by_column(self) -> list[RankedSplit]:
        """Each column's best split and the best oblique one, best first."""
        training, node = self._training, self._node
        found = next(self._store.search([node], self._asked))
        sums = self._store.sums[found.nodes]
        merits = self._selector.merits(found, sums, self._selector.scores(found, sums))[0]
        options = []
        for column in np.flatnonzero(found.cuts["score"][0] > 0).tolist():
            score, gain, low, high, _, _ = found.cuts.item(0, column)
            split = split_at(found, 0, column, training.schema, training.bins)
            merit = merits[column] * self._price_factor(node, [column])
            ends = (low, high) if training.bins.kinds[column] == ORDERED else ()
            options.append(RankedSplit(split, gain, score, merit, *ends))
        oblique: list[SplitCandidate | None] = [None]
        if self._oblique:
            self._try_directions([node], sums, oblique, self._asked)
        options += [RankedSplit(o.split, o.gain, o.score, o.merit) for o in oblique if o]
        return sorted(options, key=lambda option: option.rank)

    def overall(self) -> Iterator[RankedSplit]:
        """All splits, best first, including every threshold of the ordered columns.

        Once a threshold is yielded, its column's next best lies in the range to its left or right.
        """
        order, firsts = itertools.count(), self.by_column()
        waiting = [(o.rank, next(order), o, -np.inf, np.inf) for o in firsts]
        while waiting:
            _, _, option, least, most = heapq.heappop(waiting)
            yield option
            if option.low != option.low:
                continue
            rivals = [(least, most)]
            if option.split.orders_values:
                rivals = [(least, option.low), (option.high, most)]
                if option in firsts and (rival := self._by_presence(option)):
                    heapq.heappush(waiting, (rival.rank, next(order), rival, least, most))
            for ends in rivals:
                if rival := self._best_between(option, *ends):
                    heapq.heappush(waiting, (rival.rank, next(order), rival, *ends))

    def _best_between(self, like: RankedSplit, least: float, most: float) -> RankedSplit | None:
        """A column's best threshold within a range, found by clipping its values to that range."""
        training, split_params, column = (
            self._training,
            self._asked.split_params,
            like.split.columns[0],
        )
        values = training.table.columns[column]
        own = values[self._store.rows_of(self._node)]
        least, most = max(least, np.nanmin(own)), min(most, np.nanmax(own))
        if least == most:
            return None
        columns, sided = (
            [np.clip(values, least, most)],
            np.isnan(own).any() and not split_params.known_only,
        )
        if sided:
            columns = [np.where(np.isnan(values), end, columns[0]) for end in (least, most)]
        sign = split_params.monotone_signs[column] if len(split_params.monotone_signs) else 0
        side, (score, gain, low, high, _, _) = self._best_cut(columns, sign)
        if not score > 0:
            return None
        split = ordered_split(column, low, high, side if sided else None, training.schema)
        return RankedSplit(split, gain, score, like.merit * score / like.score, low, high)

    def _by_presence(self, like: RankedSplit) -> RankedSplit | None:
        """The split between the rows with a value in that column and those without."""
        if like.split.missing is None or self._asked.split_params.known_only:
            return None
        column = like.split.columns[0]
        _, (score, gain, *_) = self._best_cut(
            [np.isnan(self._training.table.columns[column]) * 1.0], 0
        )
        merit = like.merit * score / like.score
        return RankedSplit(Split(IsMissing(column)), gain, score, merit) if score > 0 else None

    def _best_cut(self, columns: list[Floats], sign: int) -> tuple[int, tuple[float, ...]]:
        """Search derived columns on the node's rows, for the best one's position and cut."""
        table, count, split_params = (
            Table(columns, len(columns[0])),
            len(columns),
            self._asked.split_params,
        )
        bins = bin_table(table, Schema((Column("", "numeric"),) * count), self._store.threads)
        if len(split_params.monotone_signs):
            split_params = split_params._replace(monotone_signs=np.full(count, sign))
        cuts = next(
            self._store.search([self._node], SearchRequest(split_params, np.arange(count)), bins)
        ).cuts
        best = int(cuts["score"][0].argmax())
        return best, cuts.item(0, best)


class Proposer:
    """Makes the `Candidate`s of one node.

    `regrow` is as in `Editor.split`, and `record` adds the edit to a preview's history.
    """

    def __init__(
        self,
        builder: Builder,
        model: Model,
        node: int,
        regrow: bool | Sequence[int],
        n_jobs: int | None,
        record: Callable[[Model, str, dict[str, Any]], Model],
    ) -> None:
        self._builder, self._model, self._node, self._regrow = builder, model, node, regrow
        self._n_jobs, self._record = n_jobs, record
        whole = Outline.of(model)
        self._path: Path = whole.paths[node]
        others = [] if isinstance(regrow, bool) else [whole.paths[other] for other in regrow]
        self._grow_below = [self._path, *others] if regrow is not False else []
        self._outline = whole.cut(others)
        self._bare = self._outline.cut([self._path])
        self._leaf = self._bare.numbers[self._path]

    def found(self, top: int | None, per_column: bool) -> list[Candidate]:
        """The best splits that the search finds."""
        with Threads(self._n_jobs) as threads:
            all_splits = AllSplitsFinder(self._builder.grower(self._bare, threads), self._leaf)
            options = all_splits.by_column() if per_column else all_splits.overall()
            return [self._of_option(option) for option in itertools.islice(options, top)]

    def current(self) -> Candidate:
        """The node's own split, which leads to the tree as it stands."""
        split = self._model.tree.splits[self._node]
        assert split is not None
        with Threads(self._n_jobs) as threads:
            return self._candidate(split, self._gain(split, threads), False, True)

    def own(self, column: Any, at: Any, missing: Any) -> Candidate:
        """The split that a user states, with the arguments of `Editor.split`."""
        training = self._builder.training
        with Threads(self._n_jobs) as threads:
            grower = self._builder.grower(self._bare, threads)
            if at is None and missing is None:
                return self._best_of(usable_column(column, training.schema), grower)
            rows = grower.store.rows_of(self._leaf)
            split = split_stated(column, at, missing, training.schema, training.table, rows)
            if (
                split.n_branches > 2
                and (scorer := grower.task.scorer).direct
                and not scorer.multiway
            ):
                raise SkewtreeError(
                    f"The criterion {self._builder.settings.criterion} takes only two-way splits."
                )
            split = self._routed(split, grower)
            if (gain := self._gain(split, threads)) == -float("inf"):
                raise no_rows()
            return self._candidate(split, gain, False, True)

    def _best_of(self, column: int, grower: Grower) -> Candidate:
        for option in AllSplitsFinder(grower, self._leaf).by_column():
            if option.split.columns == (column,):
                return self._of_option(option)
        name = self._builder.training.schema.columns[column].name
        raise SkewtreeError(f"No split of {name!r} gains anything in node {self._node}.")

    def _of_option(self, option: RankedSplit) -> Candidate:
        settings = self._builder.settings
        by_chance = settings.guard and not option.merit and settings.gain_ratio != "quinlan"
        return self._candidate(option.split, option.gain, by_chance, settings.missing == "learn")

    def _routed(self, split: Split, grower: Grower) -> Split:
        threads = grower.store.threads
        return with_missing_routed(split, grower, self._leaf, lambda s: self._gain(s, threads))

    def _made(self, split: Split, threads: Threads) -> tuple[Grower, int]:
        outline = self._bare.with_split(self._path, split, False)
        return self._builder.grower(outline, threads), outline.numbers[self._path]

    def _gain(self, split: Split, threads: Threads) -> float:
        """Minus infinity if a branch has no rows."""
        grower, node = self._made(split, threads)
        if not grower.store.sums[grower.children[node], ROWS].all():
            return -float("inf")
        leaves = [n for n in grower.first_leaves if n not in grower.children[node]]
        return gain_of(grower, node, [*leaves, node])

    def _candidate(self, split: Split, gain: float, by_chance: bool, routed: bool) -> Candidate:
        """Unless it is `routed`, the split does not yet say where missing values go."""
        builder, model, schema = self._builder, self._model, self._model.schema
        split = split if routed else Split(split.condition)
        arguments = stated(split, schema, builder.settings.missing == "learn")
        present = model.tree.splits[self._node]
        current = present is not None and arguments == stated(
            present, schema, builder.settings.missing == "learn"
        )
        arguments |= {} if self._regrow is True else {"regrow": self._regrow}
        reached = as_reached(split, model.tree, self._node, schema)
        branches = [branch_words(reached, branch, schema) for branch in range(split.n_branches)]

        def whole(threads: Threads) -> Split:
            return split if routed else self._routed(split, builder.grower(self._bare, threads))

        def preview() -> Model:
            with Threads(self._n_jobs) as threads:
                keeps = not self._grow_below and (
                    not present or present.n_branches == len(branches)
                )
                outline = self._outline.with_split(self._path, whole(threads), keeps)
                grow_below = [] if keeps else self._grow_below or [self._path]
                edited = builder.built(model, outline, threads, grow_below)
            words = f"by {branches[0]}" if len(branches) == 2 else f"into {'; '.join(branches)}"
            return self._record(edited, words, arguments)

        def weights() -> Floats:
            with Threads(self._n_jobs) as threads:
                grower, node = self._made(whole(threads), threads)
            return grower.task.layout.weights.read(grower.store.sums[grower.children[node]])

        return Candidate(
            self._node, branches, gain, by_chance, current, arguments, model, preview, weights
        )
