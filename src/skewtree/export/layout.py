"""Where a picture's nodes and labels go. The tree runs from left to right, a leaf to a line.

Each subtree has a horizontal band to itself, and a branch's label lies in that band to the left of
the subtree, so nothing can overlap.
"""

import heapq
import re
from typing import TYPE_CHECKING, NamedTuple

from skewtree.export.lettering import LINE, SIZE, SMALL, shortened, text_width, wrapped
from skewtree.export.text import arrival
from skewtree.runtime.arrays import Floats
from skewtree.tree.regions import Subject, fork
from skewtree.tree.rule_list import RuleList
from skewtree.tree.structure import Tree
from skewtree.tree.wording import clause_words, subject_words

if TYPE_CHECKING:
    from skewtree.model.fitted import FittedModel

#: The room in which a branch bends, and that after its label.
BEND, GAP = 26, 12
_WIDEST, _THINNEST, _ROW = 26, 1.5, 32
#: Before the leaves, a label is stacked beyond the first width and wrapped beyond the second.
_INLINE, _ROOM, _MOST_LINES = 105, 155, 10
#: A rule list has one level, so its labels may be wide.
_RULE_ROOM = 480


#: Lines of text, each with a bold part and a plain part.
Label = list[tuple[str, str]]


def _width(label: Label) -> float:
    return max(text_width(bold, SIZE, True) + text_width(f" {rest}", SIZE) for bold, rest in label)


class PictureLayout(NamedTuple):
    #: The nodes shown, each after its parent, with the children shown.
    children: dict[int, range]
    x: dict[int, float]
    y: dict[int, float]
    thickness: dict[int, float]
    labels: dict[int, Label]
    height: float


def unfolded(
    tree: Tree, rows: Floats, final: list[bool], most: float, root: int
) -> dict[int, range]:
    """Open the nodes with the most rows first, while the lines are within the limit."""
    children, waiting, n_lines = {root: range(0)}, [(0.0, root)], 1
    while waiting:
        below = tree.children(node := heapq.heappop(waiting)[1])
        if not final[node] and (n_lines + len(below) - 1 <= most or node == root):
            children[node], n_lines = below, n_lines + len(below) - 1
            for child in below:
                children[child] = range(0)
                heapq.heappush(waiting, (-rows[child], child))
    return children


def lay_out(
    model: "FittedModel", children: dict[int, range], rows: Floats, captions: dict[int, str]
) -> PictureLayout:
    """`captions` are the small texts under the branches that lead to inner nodes."""
    root, parent = next(iter(children)), model.tree.parent.tolist()
    thickness = {n: max(_WIDEST * rows[n] / (rows[root] or 1), _THINNEST) for n in children}
    labels: dict[int, Label] = {}
    x: dict[int, float] = {}
    for node in children:
        labels[node] = _label(model, node, _INLINE)
        needed = max(_width(labels[node]), text_width(captions.get(node, ""), SMALL)) + GAP
        x[node] = needed + (0 if node == root else x[parent[node]] + BEND)
    ends = [node for node, below in children.items() if not below]
    right = max(x[node] for node in ends)
    for node in ends if children[root] else ():  # a leaf's label may use all the room before it
        room = right - x[parent[node]] - BEND - GAP
        if _width(wider := _label(model, node, room)) <= room:
            labels[node] = wider
        x[node] = right

    # For each band: its height, its node's distance from its top, and its place in its parent's.
    height: dict[int, float] = {}
    above: dict[int, float] = {}
    offset: dict[int, float] = {}
    for node, below in reversed(children.items()):
        inside = middle = 0.0
        for child in below:
            offset[child], inside = inside, inside + height[child]
        if below:
            middle = sum(offset[child] + above[child] for child in (below[0], below[-1])) / 2
        above[node] = max(middle, LINE * len(labels[node]) + thickness[node] / 2 + 3, _ROW / 2)
        for child in below:
            offset[child] += above[node] - middle
        under = max(thickness[node] / 2 + (LINE if below else 2), inside - middle, 12)
        height[node] = above[node] + under
    top = {root: 0.0}
    for node in list(children)[1:]:
        top[node] = top[parent[node]] + offset[node]
    y = {node: top[node] + above[node] for node in children}
    return PictureLayout(children, x, y, thickness, labels, height[root])


def _label(model: "FittedModel", node: int, room: float) -> Label:
    tree, words = model.tree, arrival(model.tree, node, model.schema)
    if isinstance(tree, RuleList) and tree.conditions[node]:
        return [
            line
            for subject, clause in tree.conditions[node].items()
            for line in _lines(model, subject, clause_words(clause, model.schema), _RULE_ROOM)
        ]
    if node == 0 or isinstance(tree, RuleList):
        return [(words, "")]
    subject = fork(tree, tree.parent[node], model.schema).regions[0].subject
    return _lines(model, subject, words, room)


def _lines(model: "FittedModel", subject: Subject, words: str, room: float) -> Label:
    name = subject_words(subject, model.schema)
    if interval := re.fullmatch(rf"(.+?) < {re.escape(name)} <= (.+)", words):
        words = f"{name} > {interval[1]} and ≤ {interval[2]}"
    rest = words.removeprefix(f"{name} ")
    rest = f"≤{rest[2:]}" if rest.startswith("<=") else rest
    rest = rest.removesuffix(" *") + "*" * rest.endswith(" *")
    if _width([(name, rest)]) <= room:
        return [(name, rest)]
    room = max(room, _ROOM)
    if not isinstance(subject, int):
        return [("", line) for line in wrapped(f"{name} {rest}", SIZE, room, 3 * _MOST_LINES)]
    lines = wrapped(rest, SIZE, room, _MOST_LINES)
    return [(shortened(name, SIZE, 1.5 * room, True), ""), *(("", line) for line in lines)]
