"""Guided growth: visiting a tree's splits in the order of growth, and pausing at some to ask.

The tree is complete at every step. The splits that have been visited stay, and whenever the user
departs from growth's own choice, the rest is grown again. So a user who always takes the first
candidate gets the fitted tree.
"""

import dataclasses
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from skewtree.costs.matrix import class_position
from skewtree.criteria.auc import GlobalAUC, SemiGlobalAUC
from skewtree.editing.candidate import Candidate
from skewtree.editing.gains import gain_of
from skewtree.editing.outline import Outline, Path
from skewtree.estimators.model import Model
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.options import flag, whole
from skewtree.runtime.threads import Threads
from skewtree.tree.regions import paths
from skewtree.tree.wording import path_words, quoted

if TYPE_CHECKING:
    from skewtree.editing.editor import Editor

LEAF, FINISH = "leaf", "finish"


@dataclasses.dataclass(frozen=True, eq=False)
class Question:
    """A node at which growth has paused.

    Attributes
    ----------
    node : int
        Its number in `model`, which is the tree that the first candidate leads to.
    rule : str
        What is true of its rows.
    reason : str
        Why growth paused.
    candidates : list of Candidate
        Growth's own choice, and then the best others.
    propose : callable
        Makes a candidate from `column`, `at` and `missing`, as `Editor.propose` does.
    """

    node: int
    rule: str
    reason: str
    candidates: list[Candidate]
    model: Model = dataclasses.field(repr=False)
    propose: Callable[..., Candidate] = dataclasses.field(repr=False)


class Guide:
    """`Editor.guide` one step at a time: read `question`, and call `answer`.

    Parameters
    ----------
    editor : Editor
        The answers become its edits.
    ambiguity, watch, top, per_column
        As in `Editor.guide`.
    steps : list, optional
        The `steps` of another guide, to resume it. The editor must have the same edits.

    Attributes
    ----------
    question : Question or None
        The node at which growth has paused, with its `candidates`. None at the end.
    steps : list
        The nodes that have been visited.

    Examples
    --------
    >>> guide = st.Guide(st.Editor(st.TreeClassifier(max_leaves=3), X, y))
    >>> guide.question.node, len(guide.question.candidates)
    (0, 5)
    """

    def __init__(
        self,
        editor: "Editor",
        *,
        ambiguity: float | None = None,
        watch: Mapping[Any, float] | None = None,
        top: int = 5,
        per_column: bool = True,
        steps: Any = (),
    ) -> None:
        if editor.model.is_scorecard:
            raise SkewtreeError("A scorecard has no growth to guide. Edit its points and cuts.")
        self._editor, given = editor, {"top": top, "per_column": per_column}
        self._top, self._per_column = whole(given, "top", 1), flag(given, "per_column")
        classes = editor.model.classes.tolist()
        if not isinstance(watch, Mapping | None):
            raise SkewtreeError(f"watch must map classes to shares, not {watch!r}.")
        if not classes and (watch or ambiguity not in (None, 1)):
            raise SkewtreeError("A regression tree has no classes, so it can only always pause.")
        self._watched = {
            class_position(label, classes, "watch"): _share(share, f"watch[{label!r}]")
            for label, share in (watch or {}).items()
        }
        ambiguity = 1 if ambiguity is None and not watch else ambiguity
        self._ambiguity = None if ambiguity is None else _share(ambiguity, "ambiguity")
        #: The visited nodes in order: each one's path, whether it paused, and whether it was
        #: edited.
        self.steps = [(tuple(path), asked, edited) for path, asked, edited in steps]
        self.question: Question | None = self._next()

    def answer(self, choice: Any) -> None:
        """Answer the open question, and go on to the next.

        Parameters
        ----------
        choice : Candidate, int, None, "leaf" or "finish"
            As `choose` returns in `Editor.guide`. If it is refused, the question stays open.

        Examples
        --------
        >>> guide = st.Guide(st.Editor(st.TreeClassifier(max_leaves=3), X, y))
        >>> guide.answer("finish")
        >>> guide.question is None
        True
        """
        question, editor = self.question, self._editor
        if question is None or question.model is not editor.model:
            raise SkewtreeError("That question is no longer open.")
        if isinstance(choice, str) and choice == FINISH:
            self.question = None
            return
        path, count = Outline.of(editor.model).paths[question.node], len(question.candidates)
        if choice is None or (isinstance(choice, Integral) and 0 <= int(choice) < count):
            choice = question.candidates[int(choice or 0)]
        if isinstance(choice, str) and choice == LEAF:
            editor.collapse(question.node, regrow=self._others(path))
        elif not isinstance(choice, Candidate):
            raise SkewtreeError(
                f"Choose a candidate, its place from 0 to {count - 1}, {LEAF!r} or {FINISH!r}, "
                f"not {choice!r}."
            )
        elif choice is not question.candidates[0]:
            editor.apply(choice)
        self.steps.append((path, True, editor.model is not question.model))
        self.question = self._next()

    def back(self) -> None:
        """Take back the last answer.

        Examples
        --------
        >>> guide = st.Guide(st.Editor(st.TreeClassifier(max_leaves=3), X, y))
        >>> guide.answer(1)
        >>> guide.back()
        >>> guide.question.node
        0
        """
        if not any(asked for _, asked, _ in self.steps):
            raise SkewtreeError("There is no answer to take back.")
        while not (step := self.steps.pop())[1]:
            pass
        if step[2]:
            self._editor.undo()
        self.question = self._next()

    def _open(self, outline: Outline) -> list[Path]:
        settled = {path for path, _, _ in self.steps}
        return [p for p in outline.paths if p not in settled and (not p or p[:-1] in settled)]

    def _others(self, path: Path) -> list[int]:
        """The other open nodes, to regrow. None in an automatic tree, which beats greedy growth."""
        outline, is_automatic = Outline.of(self._editor.model), self._editor._builder.is_automatic
        return [outline.numbers[p] for p in self._open(outline) if p != path and not is_automatic]

    def _next(self) -> Question | None:
        outline = Outline.of(self._editor.model)
        while waiting := [path for path in self._open(outline) if outline.marks[path].split]:
            path = self._first_grown(outline, waiting)
            if not outline.locks(path) and (question := self._ask(outline.numbers[path], path)):
                return question
            self.steps.append((path, False, False))
        return None

    def _first_grown(self, outline: Outline, waiting: list[Path]) -> Path:
        builder = self._editor._builder
        if isinstance(builder.settings.criterion, SemiGlobalAUC):
            return min(waiting)
        if not isinstance(builder.settings.criterion, GlobalAUC):
            return max(waiting, key=lambda path: outline.marks[path].gain)
        ends = outline.cut(self._open(outline)).leaves()
        with Threads(self._editor.n_jobs) as threads:
            grower, leaves = builder.grower(outline, threads), [outline.numbers[p] for p in ends]
            return max(waiting, key=lambda path: gain_of(grower, outline.numbers[path], leaves))

    def _ask(self, node: int, path: Path) -> Question | None:
        model, reason = self._editor.model, self._watching(node)
        if not reason and self._ambiguity is None:
            return None
        proposer = self._editor._proposer(node, self._others(path))
        found = proposer.found(self._top, self._per_column)
        own = next((each for each in found if each.current), None) or proposer.current()
        own = dataclasses.replace(own, _preview=lambda: model)
        candidates = [own, *(each for each in found if not each.current)][: self._top]
        if not (reason := reason or self._doubting(candidates)):
            return None

        def propose(column: Any, at: Any = None, missing: Any = None) -> Candidate:
            return proposer.own(column, at, missing)

        rule = path_words(paths(model.tree, model.schema)[node], model.schema)
        return Question(node, rule, reason, candidates, model, propose)

    def _watching(self, node: int) -> str:
        model = self._editor.model
        for place, limit in self._watched.items():
            if (share := model.tree.counts[node, place] / model.tree.counts[0, place]) > limit:
                return f"It holds {share:.0%} of all rows of {quoted(model.classes[place])}."
        return ""

    def _doubting(self, candidates: list[Candidate]) -> str:
        assert self._ambiguity is not None
        if self._ambiguity == 1:
            return "Growth pauses at every split."
        if any(_least_margin(each) > self._ambiguity for each in candidates):
            return ""
        return (
            f"No candidate gives every branch a margin above {self._ambiguity:g} between its two "
            "likeliest classes."
        )


def _least_margin(candidate: Candidate) -> float:
    shares = np.sort(candidate.weights / candidate.weights.sum(axis=1, keepdims=True))
    return float((shares[:, -1] - shares[:, -2]).min())


def _share(value: Any, name: str) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise SkewtreeError(f"{name} must be a number from 0 to 1, not {value!r}.")
    return float(value)
