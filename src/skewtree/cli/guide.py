"""Guided growth in a terminal: `skewtree fit --interactive`."""

import dataclasses
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from cyclopts import Group, Parameter

import skewtree
from skewtree.cli.tables import LabelledTable
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.options import typed
from skewtree.runtime.output import aligned
from skewtree.tree.wording import quoted

if TYPE_CHECKING:
    from skewtree import Editor, Guide, Model
    from skewtree.editing.guide import Question

_SWITCH = Parameter(negative=())
_HELP = """\
  Enter             take the first candidate
  2                 take that one
  show 2            print the finished tree that it leads to
  split age 30      a split of your own; for a nominal column, the levels of one branch
  leaf              leave this node unsplit
  back              take back the last answer
  finish            let growth decide the rest
Put quotes around names with spaces. The first letters of a command are enough."""


@Parameter(name="*", group=Group("Guided growth", sort_key=5))
@dataclasses.dataclass(kw_only=True)
class GuideOptions:
    """
    Parameters
    ----------
    interactive
        Pause at splits, and ask which to make. The default method is then `tree`.
    ambiguity
        Pause only if no candidate gives every branch a margin above this between its two likeliest
        classes. At 1, the default without --watch, it always pauses.
    watch
        `CLASS SHARE`: pause where a node holds more than this share of the class's rows.
    top
        How many candidates to offer; 5 by default.
    overall
        Offer the best cuts even if they share a column.
    """

    interactive: Annotated[bool, _SWITCH] = False
    ambiguity: float | None = None
    watch: Annotated[list[tuple[str, float]] | None, Parameter(allow_leading_hyphen=True)] = None
    top: int = 5
    overall: Annotated[bool, _SWITCH] = False

    def checked(self, data: Path) -> Self:
        if not self.interactive and self != GuideOptions():
            raise SkewtreeError("--ambiguity, --watch, --top and --overall need --interactive.")
        if self.interactive and str(data) == "-":
            raise SkewtreeError("--interactive reads answers from standard input. Name a file.")
        return self


def guided(estimator: Any, rows: LabelledTable, options: GuideOptions) -> "Model | None":
    """The tree that the answers lead to, or None if that is the estimator's own."""
    editor = skewtree.Editor(estimator, rows.X, rows.y, **rows.roles, n_jobs=estimator.n_jobs)
    guide = skewtree.Guide(
        editor,
        ambiguity=options.ambiguity,
        watch=dict(options.watch or ()),
        top=options.top,
        per_column=not options.overall,
    )
    _say(_HELP if guide.question else "Growth found no place to pause.")
    shown = None
    while question := guide.question:
        if question is not shown:
            _say(f"\n{_question_text(question, editor)}")
        shown = question
        print("> ", end="", file=sys.stderr, flush=True)
        try:
            _obey(sys.stdin.readline() or "finish", guide, question)
        except SkewtreeError as error:
            _say(str(error))
    _say("")
    return editor.model if editor.edits else None


def _say(text: str) -> None:
    print(text, file=sys.stderr)


def _question_text(question: "Question", editor: "Editor") -> str:
    from skewtree.costs.matrix import amount
    from skewtree.explanation.text import row_count

    model = question.model
    counts = model.tree.counts[question.node]
    classes = [f"{row_count(n)} {quoted(c)}" for n, c in zip(counts, model.classes, strict=False)]
    lines = [["", "gain", "leaves", "training cost", "first branch"]]
    for place, each in enumerate(question.candidates, 1):
        numbers = (each.gain, each.preview.get_n_leaves(), editor.cost(each.preview).training)
        words = each.branches[0] + "  (could be chance)" * each.by_chance
        lines.append([str(place), *map(amount, numbers), words])
    return (
        f"Node {question.node}: {question.rule}\n"
        f"{', '.join([f'{row_count(counts.sum())} rows', *classes])}. {question.reason}\n"
        f"{aligned(lines, (4,))}"
    )


def _obey(line: str, guide: "Guide", question: "Question") -> None:
    try:
        word, *rest = shlex.split(line) or ["1"]
    except ValueError as error:
        raise SkewtreeError("A quote is not closed.") from error
    meant = [c for c in ("show", "split", "leaf", "back", "finish") if c.startswith(word.lower())]
    match meant, rest:
        case [], [] if word.isdecimal():
            guide.answer(_numbered(word, question))
        case ["show"], [] | [_]:
            _say(_numbered((rest or ["1"])[0], question).preview.to_text())
        case ["split"], [column, *values]:
            guide.answer(question.propose(*_stated(column, values, question.model)))
        case ["back"], []:
            guide.back()
        case ["leaf" | "finish" as command], []:
            guide.answer(command)
        case _:
            _say(_HELP)


def _numbered(word: str, question: "Question") -> Any:
    count = len(question.candidates)
    if not (word.isdecimal() and 1 <= int(word) <= count):
        raise SkewtreeError(f"The candidates are numbered 1 to {count}.")
    return question.candidates[int(word) - 1]


def _stated(name: str, values: list[str], model: "Model") -> tuple[str, Any]:
    from skewtree.data.words import column_named

    name = column_named(name, model.schema.names, "split")
    kind = model.schema.columns[model.schema.names.index(name)].kind
    if kind == "nominal" or not values:
        return name, values or None
    return name, typed(values[0]) if kind == "numeric" and not values[1:] else " ".join(values)
