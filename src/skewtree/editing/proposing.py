"""The candidate splits of one node: those that the search finds, and those that a person states."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from skewtree.editing.building import Builder
from skewtree.editing.candidate import Candidate
from skewtree.editing.gains import gain_of
from skewtree.editing.missing import no_rows, with_missing_routed
from skewtree.editing.outline import Outline, Path
from skewtree.editing.stating import split_stated, stated, usable_column
from skewtree.editing.surveying import AllSplitsFinder, RankedSplit
from skewtree.estimators.model import Model
from skewtree.growth.grower import Grower
from skewtree.runtime.arrays import Floats
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.threads import Threads
from skewtree.search.ledger import ROWS
from skewtree.tree.conditions import Split
from skewtree.tree.reach import as_reached
from skewtree.tree.wording import branch_words


class Proposer:
    """`regrow` is as in `Editor.split`, and `record` turns a preview into the edited model."""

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
