"""The tree on the screen: its editor, its guide, and the candidates that have been looked at."""

import hashlib
from collections import OrderedDict
from typing import Any

import msgspec

import skewtree
from skewtree.data.dataset import Dataset
from skewtree.editing.candidate import Candidate
from skewtree.editing.cost_meter import CostMeter
from skewtree.editing.editor import Cost
from skewtree.editing.guide import Question
from skewtree.editing.outline import Path, paths_of
from skewtree.estimators.model import Model
from skewtree.model.format import Edit
from skewtree.runtime.errors import SkewtreeError, noting
from skewtree.tree.regions import OneLevel
from skewtree.workbench.problems import renumbered
from skewtree.workbench.project_table import ProjectTable
from skewtree.workbench.records import Attempt, Steps

MOST_LEAVES = 5000
_REMEMBERED = 64


class Stated(msgspec.Struct, forbid_unknown_fields=True):
    """The arguments of `Editor.split`."""

    column: str | dict[str, float]
    at: Any = None
    missing: int | str | None = None
    regrow: bool | list[int] = True


class OpenTree:
    """One tree being viewed or edited. `table` is read with that tree's own setup, or is None."""

    def __init__(self, attempt: Attempt, fitted: Any, table: ProjectTable | None) -> None:
        """`fitted` is a model, or an estimator, which may still have its teacher."""
        first: Model = getattr(fitted, "model_", fitted)
        if first.get_n_leaves() > MOST_LEAVES:
            raise SkewtreeError(
                f"The tree has {first.get_n_leaves():,} leaves, and the workbench shows up to "
                f"{MOST_LEAVES:,}. Limit its leaves or its depth."
            )
        self.attempt, self.table, self.fitted, self.first = attempt, table, fitted, first
        rows = table.parts["training"].positions if table and attempt.method else None
        self.notices = [renumbered(notice, rows) for notice in first.notices]
        self._editor: skewtree.Editor | None = None
        self.guide: skewtree.Guide | None = None
        self._candidates: OrderedDict[tuple[Model, int, bytes], Candidate] = OrderedDict()
        #: The node of each edit, which later edits may have given another number.
        self.edited: list[Path] = []
        #: With the tree and with the best constant. None unless it `is_counted`.
        self.cost: Cost | None = None
        self.constant_cost: Cost | None = None
        with noting(self.notices):
            if table and attempt.editable:
                self._take_up(table)
            elif table and attempt.method:
                self._measure(table)

    def _take_up(self, table: ProjectTable) -> None:
        attempt = self.attempt
        held_out = tuple(self.rows("held_out")) if table.has("held_out") else None
        self._editor = skewtree.Editor(self.fitted, *self.rows("training"), held_out=held_out)
        for edit in attempt.edits:
            self.edited.append(_place(self.model, edit))
            self._editor.replay([edit])
        for _ in attempt.edits[attempt.n_done :]:
            self._editor.undo()
        if attempt.steps is not None:
            self.guide = self._guide(attempt.steps)
            if not self.guide.question:
                self.notices.append("Growth found no place to pause, so the tree is finished.")
        self.constant_cost = self._editor.constant_cost()
        self._note()

    def _measure(self, table: ProjectTable) -> None:
        """The costs of a model that has no editor."""
        parts = [part for part in Cost._fields if table.has(part)]
        meters = [CostMeter.of_rows(self.model, self.rows(part)) for part in parts]
        lacking = [None] * (len(Cost._fields) - len(parts))
        self.cost = Cost._make([*(each.cost(self.model, None) for each in meters), *lacking])
        self.constant_cost = Cost._make([*(each.constant_cost() for each in meters), *lacking])
        self.attempt.held_out_cost = self.cost.held_out

    def _guide(self, steps: Steps) -> "skewtree.Guide":
        assert self.attempt.method and self.attempt.method.guiding
        options = msgspec.structs.asdict(self.attempt.method.guiding)
        return skewtree.Guide(self.editor, **options, steps=steps)

    def rows(self, part: str) -> Dataset:
        """A part of the table, with the roles that this model can use."""
        assert self.table is not None
        rows = self.table.rows(part)
        return rows._replace(row_costs=None) if self.first.is_regression else rows

    @property
    def is_counted(self) -> bool:
        """Whether its counts are those of the table's training part."""
        return self.cost is not None

    @property
    def editor(self) -> "skewtree.Editor":
        if self._editor is None:
            raise SkewtreeError(
                "A rule set cannot be edited."
                if self.first.is_rule_set
                else "This is a saved model. To change it, edit it on a table."
            )
        return self._editor

    @property
    def model(self) -> Model:
        return self._editor.model if self._editor else self.first

    @property
    def question(self) -> Question | None:
        return self.guide.question if self.guide else None

    @property
    def digest(self) -> str:
        """A hash that differs between trees with different splits, values or decisions."""
        tree = self.model.tree
        content = msgspec.json.encode(tree.splits) + tree.labels.tobytes() + tree.values.tobytes()
        if isinstance(tree, OneLevel):  # which has no splits
            content += self.model.to_text().encode()
        return hashlib.sha256(content).hexdigest()[:16]

    @property
    def test_entry(self) -> str:
        """What `Saved.tested` holds once this tree has been put to its final test."""
        return self.digest + self.attempt.test_rows

    @property
    def can_undo(self) -> bool:
        if self.guide:
            return any(asked for _, asked, _ in self.guide.steps)
        return self.attempt.n_done > 0 or self.attempt.last_steps is not None

    @property
    def revision(self) -> str:
        """A version string. A page's node numbers are valid only if it has seen this revision."""
        steps = len(self.guide.steps) if self.guide else ""
        return f"{self.attempt.number}-{self.digest}-{len(self.model.edits)}-{steps}"

    def candidates(self, node: int, top: int, per_column: bool) -> list[Candidate]:
        question = self.question
        if question and question.node == node:
            found = question.candidates
        else:
            found = self.editor.candidates(node, top, per_column)
        return [self._remembered(node, Stated(**each.arguments), each) for each in found]

    def candidate(self, node: int, stated: Stated) -> Candidate:
        if known := self._candidates.get(self._key(node, stated)):
            return known
        if question := self._asked_at(node):
            found = question.propose(stated.column, stated.at, stated.missing)
        else:
            found = self.editor.propose(node, **msgspec.structs.asdict(stated))
        self._remembered(node, Stated(**found.arguments), found)
        return self._remembered(node, stated, found)

    def _key(self, node: int, stated: Stated) -> tuple[Model, int, bytes]:
        return self.model, node, msgspec.json.encode(stated)

    def _remembered(self, node: int, stated: Stated, candidate: Candidate) -> Candidate:
        self._candidates[self._key(node, stated)] = candidate
        while len(self._candidates) > _REMEMBERED:
            self._candidates.popitem(last=False)
        return candidate

    def _asked_at(self, node: int | None) -> Question | None:
        question = self.question
        if question and node not in (None, question.node):
            raise SkewtreeError(
                f"Growth is waiting at node {question.node}. Answer there, or finish first."
            )
        return question

    def edit(self, action: str, node: int | None, arguments: dict[str, Any]) -> None:
        question, before, n_done = self._asked_at(node), self.model, self.attempt.n_done
        chosen: Any = None
        if action == "split" and node is not None:
            chosen = self.candidate(node, msgspec.convert(arguments, Stated))
        if self.guide and question:
            self._answer(self.guide, action, chosen)
        elif chosen:
            self.editor.apply(chosen)
        elif action == "undo" and (steps := self._steps_just_ended()) is not None:
            self.guide, self.attempt.last_steps = self._guide(steps), None
            if not self.guide.question:  # it ended with an answer, and not with "Finish"
                self.guide.back()
        elif action in ("undo", "redo"):
            getattr(self.editor, action)()
        elif action in ("collapse", "lock", "unlock"):
            getattr(self.editor, action)(node)
        elif action == "regrow" and node is not None:
            self.editor.regrow(node, arguments.get("max_leaves"))
        elif action == "override" and node is not None:
            self.editor.override(node, arguments.get("decision"))
        elif action == "set_points" and node is not None:
            self.editor.set_points(node, arguments.get("band", -1), arguments.get("points", ""))
        elif action == "move_cut" and node is not None:
            self.editor.move_cut(node, arguments.get("band", -1), arguments.get("at"))
        else:
            raise SkewtreeError(f"There is no edit called {action!r}.")
        if action != "redo" and len(self.editor.edits) > n_done:
            self.edited[n_done:] = [_place(before, self.editor.edits[-1])]
        self._candidates.clear()
        self._note()

    def _steps_just_ended(self) -> Steps | None:
        """Those of the guided growth, if it has ended and no later edit stands."""
        steps = self.attempt.last_steps
        is_last = steps is not None and sum(edited for *_, edited in steps) == self.attempt.n_done
        return steps if is_last else None

    def _answer(self, guide: "skewtree.Guide", action: str, chosen: Candidate | None) -> None:
        answers = {"split": chosen, "accept": None, "collapse": "leaf", "finish": "finish"}
        if action == "undo":
            guide.back()
        elif action in answers:
            guide.answer(answers[action])
            self.attempt.last_steps = None if guide.question else guide.steps
        else:
            raise SkewtreeError("Finish the guided growth first.")

    def _note(self) -> None:
        """Bring the attempt's record up to date."""
        attempt, editor = self.attempt, self.editor
        attempt.edits, attempt.n_done = [*editor.edits, *editor.undone], len(editor.edits)
        self.guide = self.guide if self.question else None
        attempt.steps = self.guide.steps if self.guide else None
        self.cost = editor.cost()
        attempt.leaves, attempt.held_out_cost = self.model.tree.size, self.cost.held_out


def _place(before: Model, edit: Edit) -> Path:
    """A card's edits name items, and not nodes."""
    return () if before.is_scorecard else paths_of(before.tree)[edit.node]
