"""The editor: a fitted tree, its table, and the changes that a person makes."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from numbers import Integral, Real
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd

from skewtree.costs.matrix import class_position
from skewtree.data.dataset import Dataset, RowRoles
from skewtree.editing.alignment import fitted_for_editing, prepared_for, within_table
from skewtree.editing.automatic import AutomaticGrowth
from skewtree.editing.candidate import Candidate
from skewtree.editing.candidates import Proposer
from skewtree.editing.card_edits import CardBuilder
from skewtree.editing.cost_meter import CostMeter
from skewtree.editing.distribution import distribution
from skewtree.editing.guide import Guide, Question
from skewtree.editing.outline import Mark, Outline, Path, is_within, paths_of
from skewtree.editing.rebuild import Builder
from skewtree.editing.user_splits import usable_column
from skewtree.estimators.model import Model
from skewtree.growth.grower import Grower
from skewtree.model.fitted_model import route
from skewtree.model.format import Edit
from skewtree.model.recipe import Roles
from skewtree.model.recorded_columns import with_recorded_roles
from skewtree.rules.build import by_class
from skewtree.runtime.arrays import Integers
from skewtree.runtime.errors import SkewtreeError, counted, listing, notify, noting
from skewtree.runtime.options import flag, limit
from skewtree.runtime.threads import Threads
from skewtree.tree.card import Scorecard
from skewtree.tree.structure import Tree
from skewtree.tree.wording import quoted

Regrow = bool | Sequence[int]


class Cost(NamedTuple):
    """The average cost of a row, as `evaluate` gives it."""

    training: float
    #: None without held-out rows.
    held_out: float | None


class Editor:
    """Changes a fitted tree, and recomputes its counts, probabilities, decisions and costs.

    Nodes go by the numbers that `to_text` prints, which an edit may change. Each edit returns the
    new `model`. One that is refused changes nothing.

    Parameters
    ----------
    tree : a Model, or a tree estimator
        An estimator that is not fitted yet is copied and fitted first.
    X, y, sample_weight, row_costs, groups, times, counts : the tree's training rows, as for `fit`
        Those that the fit had are found in `X` by their names, if they are not given. On other rows
        the whole tree is counted again, with a notice.
    held_out : (X, y), or that and more of the arguments of `fit`, optional
        Rows for `cost`. Once their metric has guided edits, it is optimistic.
    n_jobs : int, optional
        Threads; all cores by default.

    Examples
    --------
    >>> editor = st.Editor(st.TreeClassifier(max_leaves=3), X, y)
    >>> model = editor.split(0, "duration", at=24)
    >>> [edit.words for edit in model.edits]
    ['Split node 0 by duration <= 24.']
    """

    def __init__(
        self,
        tree: Any,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        row_costs: Any = None,
        groups: Any = None,
        times: Any = None,
        counts: Any = None,
        *,
        held_out: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_jobs = n_jobs
        data = Dataset(X, y, sample_weight, row_costs, groups, times, counts).aligned()
        tree = fitted_for_editing(tree, data)
        model = within_table(tree if isinstance(tree, Model) else tree.model_, X)
        data = with_recorded_roles(model, data)[0]
        if lacking := [
            r for r in ("groups", "times") if r in model.recipe.roles.given.keys() - data.roles
        ]:
            notify(
                f"The tree was fitted with {' and '.join(lacking)}, which are not given here. So "
                "edits take the rows as independent."
            )
        with Threads(n_jobs) as threads:
            with noting([]):  # the fit has already given these notices
                prepared = prepared_for(model, data, threads)
            self._training = prepared.training
            automatic, rows = None, (prepared.training, prepared.settings)
            # Saved edits of a format 1 tree name nodes that greedy growth made.
            if model.recipe.method in ("auto", "scorecard") and "roles" not in model.recipe.gaps:
                known = getattr(tree, "_teaching", None)
                automatic = AutomaticGrowth(*rows, n_jobs, known, model.is_scorecard)
            self._builder = Builder(*rows, model, Roles.of(data), automatic)
            self._cards = automatic and CardBuilder(*rows, Roles.of(data), automatic)
            self._models, self._place = [self._counted(model, threads)], 0
        if automatic and self.model is model and not model.recipe.edited:
            automatic.fitted = model
        self._positions = RowRoles.of(data, len(y)).present()
        self._held_out = None
        if held_out is not None:
            others = with_recorded_roles(model, Dataset.of(held_out, "held_out"))[0]
            self._held_out = CostMeter.of_rows(self.model, others)
        self._reached: tuple[Model, Integers] | None = None

    def _counted(self, model: Model, threads: Threads) -> Model:
        tree, training = model.tree, self._training
        if isinstance(tree, Scorecard):
            leaves = route(model, training.table).leaves
            counts, weights = (
                tree.summed_up(by_class(training, leaves, len(tree), each))
                for each in (False, True)
            )
        else:
            grower = self._builder.grower(Outline.of(model), threads)
            layout, sums = grower.task.layout, grower.store.sums
            counts, weights = layout.counts.read(sums), layout.weights.read(sums)
        same = np.allclose(counts, tree.counts) and np.allclose(weights, tree.weights, 1e-6, 0)
        if same and model.is_regression:
            same = _are_smoothed(tree, grower)
        if same and training.schema == model.schema:
            return model
        notify(
            "These are not the rows that the tree was fitted on, so it is counted again on them."
        )
        if self._cards and isinstance(tree, Scorecard):
            return self._cards.built(model, tree.items)
        return self._builder.built(model, Outline.of(model), threads, same_rows=False)

    def __repr__(self) -> str:
        return f"<Editor after {counted(len(self.edits), 'edit')}>\n{self.model.to_text()}"

    @property
    def model(self) -> Model:
        """The tree as it stands: an ordinary model, whose file keeps the locks and the edits."""
        return self._models[self._place]

    @property
    def edits(self) -> tuple[Edit, ...]:
        """The edits made here that have not been undone."""
        return self.model.edits[len(self._models[0].edits) :]

    @property
    def undone(self) -> tuple[Edit, ...]:
        """The edits that `redo` would bring back, in order."""
        return self._models[-1].edits[len(self.model.edits) :]

    def cost(self, model: Model | None = None) -> Cost:
        """The average cost per row of the tree, as `evaluate` gives it.

        Parameters
        ----------
        model : Model, optional
            A candidate's `preview`, to score in place of the current tree.

        Returns
        -------
        Cost
            On the `training` rows, and on the `held_out` rows or None without them.

        Examples
        --------
        >>> editor = st.Editor(st.TreeClassifier(max_leaves=3), X, y)
        >>> round(editor.cost().training, 2)
        0.32
        """
        return self._priced(lambda rows: rows.cost(model or self.model, self.n_jobs))

    def constant_cost(self) -> Cost:
        """The average cost per row of the best decision that is the same for every row.

        Returns
        -------
        Cost
            As in `cost`.

        Examples
        --------
        >>> editor = st.Editor(st.TreeClassifier(max_leaves=3), X, y)
        >>> round(editor.constant_cost().training, 2)
        0.5
        """
        return self._priced(CostMeter.constant_cost)

    def _priced(self, price: Callable[[CostMeter], float]) -> Cost:
        return Cost(price(self._own_rows), price(self._held_out) if self._held_out else None)

    @cached_property
    def _own_rows(self) -> CostMeter:
        return CostMeter.of_training(self._training)

    def rows(self, node: int) -> Integers:
        """The training rows that reach a node.

        Parameters
        ----------
        node : int
            Its number, as `to_text` prints it.

        Returns
        -------
        ndarray
            Positions in `X`. A row that is spread over several leaves counts where its largest
            share goes.

        Examples
        --------
        >>> editor = st.Editor(st.TreeClassifier(max_leaves=3), X, y)
        >>> len(editor.rows(0))
        1000
        """
        rows = self._rows(node)
        return rows if self._positions is None else self._positions[rows]

    def _rows(self, node: int) -> Integers:
        model, top = self.model, self._path(node)
        if self._reached is None or self._reached[0] is not model:
            self._reached = model, route(model, self._training.table, self.n_jobs).leaves
        within = np.array([is_within(path, top) for path in Outline.of(model).paths])
        counted_rows = self._builder.training.rows  # missing="drop" leaves some out
        return counted_rows[within[self._reached[1][counted_rows]]].astype(np.int64)

    def distribution(self, node: int, column: Any) -> pd.DataFrame:
        """The histogram of a node's rows along a column, by class.

        Parameters
        ----------
        node : int
            Its number, as `to_text` prints it.
        column : str

        Returns
        -------
        DataFrame
            One row per `level` or range. A range has its `low` and `high` values, and ends at
            `up_to`, a round value for a threshold. A last row without these counts the missing
            values. A regression tree has the `mean` in place of class counts.

        Examples
        --------
        >>> editor = st.Editor(st.TreeClassifier(max_leaves=3), X, y)
        >>> editor.distribution(0, "housing")
              level  rows  n_bad  n_good
        0  for free   108     44      64
        1       own   713    186     527
        2      rent   179     70     109
        """
        return distribution(
            self._training, self._rows(node), usable_column(column, self.model.schema)
        )

    def candidates(
        self, node: int, top: int | None = 5, per_column: bool = True, *, regrow: Regrow = True
    ) -> list[Candidate]:
        """A node's best splits, in the order in which growth prefers them.

        Parameters
        ----------
        node : int
        top : int or None, default=5
            The most to give. None gives every column's.
        per_column : bool, default=True
            False lets an ordered column offer several cuts.
        regrow : as in `split`

        Returns
        -------
        list of Candidate
            Each has its `branches` in words, its `gain`, and a `preview` of the resulting tree.

        Examples
        --------
        >>> editor = st.Editor(st.TreeClassifier(max_leaves=3), X, y)
        >>> [each.arguments["column"] for each in editor.candidates(0, top=2)]
        ['checking_status', 'savings_status']
        """
        given = {"top": top, "per_column": per_column}
        if not flag(given, "per_column") and top is None:
            raise SkewtreeError("per_column=False needs a number for top.")
        return self._proposer(node, regrow).found(limit(given, "top", 1), per_column)

    def propose(
        self, node: int, column: Any, at: Any = None, missing: Any = None, *, regrow: Regrow = True
    ) -> Candidate:
        """The candidate that `split` would apply, without applying it.

        Parameters
        ----------
        node, column, at, missing, regrow
            As in `split`.

        Returns
        -------
        Candidate

        Examples
        --------
        >>> editor = st.Editor(st.TreeClassifier(max_leaves=3), X, y)
        >>> editor.propose(0, "age", at=30).branches
        ['age <= 30', 'age > 30']
        """
        return self._proposer(node, regrow).own(column, at, missing)

    def apply(self, candidate: Candidate) -> Model:
        """Make a candidate's split. The tree becomes the candidate's `preview`.

        Parameters
        ----------
        candidate : Candidate
            From `candidates` or `propose`, with no edit since.

        Returns
        -------
        Model
            The edited tree.

        Examples
        --------
        >>> editor = st.Editor(st.TreeClassifier(max_leaves=3), X, y)
        >>> second_best = editor.candidates(0)[1]
        >>> editor.apply(second_best) is second_best.preview
        True
        """
        if not isinstance(candidate, Candidate) or candidate._base is not self.model:
            raise SkewtreeError(
                "That is not a candidate of the tree as it stands. List them again."
            )
        self._require_unlocked(candidate.node)
        return self._advance(candidate.preview)

    def split(
        self, node: int, column: Any, at: Any = None, missing: Any = None, *, regrow: Regrow = True
    ) -> Model:
        """Give a node a split of your own.

        Parameters
        ----------
        node : int
        column : a name, or a mapping from numeric columns to the coefficients of a sum
        at : optional
            The last number, date or ordinal level of the first branch. For a nominal column, the
            levels of the first branch, or a list of lists with those of every branch. By default,
            the column's best split.
        missing : int or "alone", optional
            The branch of missing values, by default the better one. "alone" splits the rows that
            have a value from those that do not.
        regrow : bool or list of nodes, default=True
            True grows the new branches within the leaf budget. False keeps the splits below, as
            far as rows still reach them, unless the number of branches changes. A list
            regrows below those other nodes too.

        Returns
        -------
        Model
            The edited tree.

        Examples
        --------
        >>> editor = st.Editor(st.TreeClassifier(max_leaves=3), X, y)
        >>> editor.split(0, "housing", at=["own"]).edits[-1].words
        'Split node 0 by housing = own.'
        """
        return self.apply(self.propose(node, column, at, missing, regrow=regrow))

    def collapse(self, node: int, *, regrow: Sequence[int] = ()) -> Model:
        """Make a node a leaf.

        Parameters
        ----------
        node : int
            Its number, as `to_text` prints it.
        regrow : list of nodes, optional
            Other nodes to grow again, which may use the part of the leaf budget that is set free.

        Returns
        -------
        Model
            The edited tree.

        Examples
        --------
        >>> editor = st.Editor(st.TreeClassifier(max_leaves=3), X, y)
        >>> editor.collapse(0).get_n_leaves()
        1
        """
        self._require_unlocked(node)
        if self.model.tree.splits[node] is None:
            raise SkewtreeError(f"Node {node} is a leaf already.")
        others = self._others(node, regrow)
        paths = [self._path(other) for other in others]
        edited = self._built(Outline.of(self.model).cut([self._path(node), *paths]), paths)
        arguments = {"regrow": others} if others else {}
        words = f"Made node {node} a leaf{_regrown(others)}.{_erased(self.model, edited)}"
        return self._advance(self._recorded(edited, "collapse", node, words, arguments))

    def regrow(self, node: int, max_leaves: int | None = None) -> Model:
        """Grow and prune below a node again, by the tree's own settings. Locked nodes stay.

        Parameters
        ----------
        node : int
            Its number, as `to_text` prints it.
        max_leaves : int, optional
            Replaces the leaf budget of the whole tree.

        Returns
        -------
        Model
            The edited tree.

        Examples
        --------
        >>> editor = st.Editor(st.TreeClassifier(max_leaves=3), X, y)
        >>> editor.regrow(0, max_leaves=5).get_n_leaves()
        5
        """
        path, budget = self._path(node), limit({"max_leaves": max_leaves}, "max_leaves", 1)
        edited = self._built(Outline.of(self.model).cut([path]), [path], budget)
        words = f"Regrew below node {node}"
        if budget:
            elsewhere = self.model.get_n_leaves() - len(Outline.of(self.model).leaves([path]))
            words += f", into at most {counted(max(budget - elsewhere, 1), 'leaf', 'leaves')}"
        arguments = {"max_leaves": budget} if budget else {}
        words += f".{_erased(self.model, edited)}"
        return self._advance(self._recorded(edited, "regrow", node, words, arguments))

    def lock(self, node: int) -> Model:
        """Keep a node's split or decision, and the splits that lead to it, until it is unlocked.

        Parameters
        ----------
        node : int
            Its number, as `to_text` prints it.

        Returns
        -------
        Model
            The edited tree.

        Examples
        --------
        >>> editor = st.Editor(st.TreeClassifier(max_leaves=3), X, y)
        >>> editor.lock(1).locked
        frozenset({1})
        """
        self._path(node)
        edited = dataclasses.replace(self.model, locked=self.model.locked | {int(node)})
        return self._advance(self._recorded(edited, "lock", node, f"Locked node {node}.", {}))

    def unlock(self, node: int) -> Model:
        """Remove a node's lock.

        Parameters
        ----------
        node : int
            Its number, as `to_text` prints it.

        Returns
        -------
        Model
            The edited tree.

        Examples
        --------
        >>> editor = st.Editor(st.TreeClassifier(max_leaves=3), X, y)
        >>> locked = editor.lock(1)
        >>> editor.unlock(1).locked
        frozenset()
        """
        self._path(node)
        if node not in self.model.locked:
            raise SkewtreeError(f"Node {node} is not locked.")
        edited = dataclasses.replace(self.model, locked=self.model.locked - {node})
        return self._advance(self._recorded(edited, "unlock", node, f"Unlocked node {node}.", {}))

    def override(self, node: int, decision: Any) -> Model:
        """Set a leaf's decision, whatever its probabilities are.

        Parameters
        ----------
        node : int
            Its number, as `to_text` prints it.
        decision : label or None
            None removes the override.

        Returns
        -------
        Model
            The edited tree.

        Examples
        --------
        >>> editor = st.Editor(st.TreeClassifier(max_leaves=3), X, y)
        >>> leaf = int(editor.model.apply(X)[0])
        >>> editor.override(leaf, "good").predict(X.head(1)).tolist()
        ['good']
        """
        self._require_unlocked(node)
        classes = self.model.decisions.tolist()
        if not classes:
            raise SkewtreeError("A regression tree predicts means, and has no decisions to set.")
        if self.model.tree.splits[node] is not None:
            raise SkewtreeError(f"Only a leaf has a decision, and node {node} is split.")
        place = None if decision is None else class_position(decision, classes, "The override")
        edited = self._built(Outline.of(self.model).marked(self._path(node), Mark(decision=place)))
        label = None if place is None else classes[place]
        words = (
            f"Left the decision of leaf {node} to its probabilities."
            if place is None
            else f"Set the decision of leaf {node} to {quoted(label)}."
        )
        return self._advance(self._recorded(edited, "override", node, words, {"decision": label}))

    def set_points(self, item: str | int, band: int, points: int) -> Model:
        """Change the points of a scorecard's band. Its table of totals is then made again.

        Parameters
        ----------
        item, band
            As `points` lists them: the item's name or its place, and the band's number in it.
        points : int

        Returns
        -------
        Model

        Examples
        --------
        >>> editor = st.Editor(st.ScorecardClassifier(3), X, y)
        >>> int(editor.set_points("checking_status", 1, 40).points()["points"][1])
        40
        """
        edited, place, words = self._card_builder.with_points(self.model, item, band, points)
        arguments = {"band": int(band), "points": int(points)}
        return self._advance(self._recorded(edited, "set_points", place, words, arguments))

    def move_cut(self, item: str | int, band: int, at: Any) -> Model:
        """Move the upper cut of a scorecard's band, which is the lower cut of the next.

        Parameters
        ----------
        item, band
            As in `set_points`.
        at : number or date
            The band's new highest value.

        Returns
        -------
        Model

        Examples
        --------
        >>> editor = st.Editor(st.ScorecardClassifier(1), X[["duration"]], y)
        >>> editor.move_cut("duration", 0, 24).points()["condition"][0]
        'duration <= 24'
        """
        edited, place, words = self._card_builder.with_cut(self.model, item, band, at)
        arguments = {"band": int(band), "at": float(at) if isinstance(at, Real) else str(at)}
        return self._advance(self._recorded(edited, "move_cut", place, words, arguments))

    @property
    def _card_builder(self) -> CardBuilder:
        if not (self._cards and self.model.is_scorecard):
            raise SkewtreeError("Only a scorecard has points and bands.")
        return self._cards

    def undo(self) -> Model:
        """Take back the last edit.

        Returns
        -------
        Model
            The tree before that edit.

        Examples
        --------
        >>> editor = st.Editor(st.TreeClassifier(max_leaves=3), X, y)
        >>> editor.collapse(0).get_n_leaves(), editor.undo().get_n_leaves()
        (1, 3)
        """
        if not self.edits:
            raise SkewtreeError("There is no edit to undo.")
        self._place -= 1
        return self.model

    def redo(self) -> Model:
        """Make the last undone edit again.

        Returns
        -------
        Model
            The edited tree.

        Examples
        --------
        >>> editor = st.Editor(st.TreeClassifier(max_leaves=3), X, y)
        >>> collapsed, restored = editor.collapse(0), editor.undo()
        >>> editor.redo() is collapsed
        True
        """
        if not self.undone:
            raise SkewtreeError("There is no edit to redo.")
        self._place += 1
        return self.model

    def replay(self, edits: Iterable[Edit]) -> Model:
        """Repeat a model's edits. The editor must start from the tree that they started from.

        Parameters
        ----------
        edits : iterable of Edit
            Such as `model.edits`.

        Returns
        -------
        Model
            The edited tree.

        Examples
        --------
        >>> tree = st.TreeClassifier(max_leaves=3).fit(X, y)
        >>> edited = st.Editor(tree, X, y).split(0, "age", at=30)
        >>> st.Editor(tree, X, y).replay(edited.edits).to_text() == edited.to_text()
        True
        """
        for edit in edits:
            getattr(self, edit.action)(edit.node, **edit.arguments)
        return self.model

    def guide(
        self,
        choose: Callable[[Question], Any],
        *,
        ambiguity: float | None = None,
        watch: Mapping[Any, float] | None = None,
        top: int = 5,
        per_column: bool = True,
    ) -> Model:
        """Go through the tree's growth, and let `choose` pick the split wherever it pauses.

        Parameters
        ----------
        choose : callable
            It gets a `Question`, and returns a candidate or its place in the list, None for the
            first, "leaf" to leave the node unsplit, or "finish" to be asked no more.
        ambiguity : float, optional
            Pause unless some candidate gives every child a margin above this between its two
            likeliest classes. At 1 it always pauses, which is the default without `watch`.
        watch : mapping from class to share, optional
            Pause where a node holds more than this share of all the rows of the class.
        top, per_column : as in `candidates`

        Returns
        -------
        Model
            The edited tree.

        Examples
        --------
        >>> editor = st.Editor(st.TreeClassifier(max_leaves=3), X, y)
        >>> editor.guide(lambda question: "leaf" if question.node else 0).get_n_leaves()
        2
        """
        guide = Guide(self, ambiguity=ambiguity, watch=watch, top=top, per_column=per_column)
        while guide.question:
            guide.answer(choose(guide.question))
        return self.model

    def _path(self, node: Any) -> Path:
        if self.model.is_scorecard:
            raise SkewtreeError("A scorecard has no splits. Edit it with set_points and move_cut.")
        count = len(self.model.tree)
        if not isinstance(node, Integral) or isinstance(node, bool) or not 0 <= int(node) < count:
            raise SkewtreeError(f"There is no node {node!r}. The tree's run from 0 to {count - 1}.")
        return Outline.of(self.model).paths[int(node)]

    def _require_unlocked(self, node: int) -> None:
        outline = Outline.of(self.model)
        if locks := [outline.numbers[path] for path in outline.locks(self._path(node))]:
            what = f"node {locks[0]}" if len(locks) == 1 else f"nodes {listing(locks)}"
            raise SkewtreeError(f"That would change the locked {what}. Unlock first.")

    def _others(self, node: int, regrow: Any) -> list[int]:
        if not isinstance(regrow, list | tuple | range | np.ndarray):
            raise SkewtreeError(f"regrow must list nodes, not {regrow!r}.")
        own = self._path(node)
        for other in regrow:
            if is_within(path := self._path(other), own) or is_within(own, path):
                raise SkewtreeError(f"regrow cannot name node {other}: it shares rows with {node}.")
        return [int(other) for other in regrow]

    def _proposer(self, node: int, regrow: Regrow) -> Proposer:
        self._require_unlocked(node)
        before = self.model
        regrow = regrow if isinstance(regrow, bool) else self._others(node, regrow) or True

        def record(edited: Model, branches: str, arguments: dict[str, Any]) -> Model:
            others = _regrown([] if isinstance(regrow, bool) else regrow)
            words = f"Split node {node} {branches}{others}.{_erased(before, edited)}"
            return self._recorded(edited, "split", node, words, arguments)

        return Proposer(self._builder, before, int(node), regrow, self.n_jobs, record)

    def _built(
        self, outline: Outline, grow_below: Sequence[Path] = (), max_leaves: int | None = None
    ) -> Model:
        with Threads(self.n_jobs) as threads:
            return self._builder.built(self.model, outline, threads, grow_below, max_leaves)

    @staticmethod
    def _recorded(
        model: Model, action: Any, node: int, words: str, arguments: dict[str, Any]
    ) -> Model:
        edit = Edit(action, int(node), words, arguments)
        recipe = msgspec.structs.replace(model.recipe, edited=True)
        return dataclasses.replace(model, edits=(*model.edits, edit), recipe=recipe)

    def _advance(self, model: Model) -> Model:
        self._place += 1
        self._models[self._place :] = [model]
        return model


def _are_smoothed(tree: Tree, grower: Grower) -> bool:
    """Whether each of a regression tree's values lies among the means on the way to its node."""
    unsmoothed = dataclasses.replace(grower.settings, smoothing=0.0)
    low = grower.unpruned_tree(grower.fixed, unsmoothed).tree.values[:, 0].copy()
    high, values = low.copy(), tree.values[:, 0]
    for node, parent in enumerate(tree.parent[1:].tolist(), 1):
        low[node], high[node] = min(low[node], low[parent]), max(high[node], high[parent])
    return bool(np.allclose(values.clip(low, high), values))


def _erased(before: Model, after: Model) -> str:
    """A sentence on the decisions set by hand that an edit did away with, or nothing."""
    old, new = paths_of(before.tree), paths_of(after.tree)
    kept = {new[leaf] for leaf in after.overridden}
    lost = sorted(leaf for leaf in before.overridden if old[leaf] not in kept)
    if not lost or len(after.overridden) >= len(before.overridden):
        return ""
    leaves = f"leaves {listing(lost)}" if lost[1:] else f"leaf {lost[0]}"
    return f" That removed the decision set for {leaves}."


def _regrown(others: Sequence[int]) -> str:
    return f", and regrew below {listing(others)}" if others else ""
