"""Where a picture's nodes and labels go. The tree runs from left to right, a leaf to a line.

Each subtree has a horizontal band to itself, and a branch's label lies in that band to the left of
the subtree, so nothing can overlap.
"""

import heapq
from typing import TYPE_CHECKING, NamedTuple

from skewtree.export.lettering import shortened, text_width, wrapped
from skewtree.export.text import arrival
from skewtree.runtime.arrays import Floats
from skewtree.tree.regions import fork
from skewtree.tree.structure import Tree
from skewtree.tree.wording import subject_words

if TYPE_CHECKING:
    from skewtree.model.fitted import Model

SIZE, SMALL, LINE = 12.5, 10.5, 15
#: The room in which a branch bends, and that after its label.
BEND, GAP = 26, 12
_WIDEST, _THINNEST, _ROW, _ROOM, _MOST_LINES = 26, 1.5, 32, 150, 7


class Label(NamedTuple):
    """A name in bold, and lines of text of which the first follows the name if `inline`."""

    name: str
    lines: list[str]
    inline: bool

    @property
    def height(self) -> float:
        return LINE * (len(self.lines) + bool(self.name and not self.inline))

    @property
    def width(self) -> float:
        name, widths = text_width(self.name, SIZE, True), [text_width(t, SIZE) for t in self.lines]
        return name + 5 + widths[0] if self.inline else max(name, *widths)


class Layout(NamedTuple):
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
    model: "Model", children: dict[int, range], rows: Floats, notes: dict[int, str]
) -> Layout:
    """`notes` are the small texts under the branches that lead to inner nodes."""
    root, parent = next(iter(children)), model.tree.parent.tolist()
    thickness = {n: max(_WIDEST * rows[n] / (rows[root] or 1), _THINNEST) for n in children}
    labels: dict[int, Label] = {}
    x: dict[int, float] = {}
    for node in children:
        labels[node] = _label(model, node, _ROOM)
        needed = max(labels[node].width, text_width(notes.get(node, ""), SMALL)) + GAP
        x[node] = needed + (0 if node == root else x[parent[node]] + BEND)
    ends = [node for node, below in children.items() if not below]
    right = max(x[node] for node in ends)
    for node in ends if children[root] else ():  # a leaf's label may use all the room before it
        room = max(right - x[parent[node]] - BEND - GAP, labels[node].width)
        x[node], labels[node] = right, _label(model, node, room + 1e-6)

    # For each band: its height, its node's distance from its top, and its place in its parent's.
    height, above, offset = {}, {}, {}
    for node, below in reversed(children.items()):
        inside = middle = 0.0
        for child in below:
            offset[child], inside = inside, inside + height[child]
        if below:
            middle = sum(offset[child] + above[child] for child in (below[0], below[-1])) / 2
        above[node] = max(middle, labels[node].height + thickness[node] / 2 + 3, _ROW / 2)
        for child in below:
            offset[child] += above[node] - middle
        under = max(thickness[node] / 2 + (LINE if below else 2), inside - middle, 12)
        height[node] = above[node] + under
    top = {root: 0.0}
    for node in list(children)[1:]:
        top[node] = top[parent[node]] + offset[node]
    y = {node: top[node] + above[node] for node in children}
    return Layout(children, x, y, thickness, labels, height[root])


def _label(model: "Model", node: int, room: float) -> Label:
    tree, words = model.tree, arrival(model.tree, node, model.schema)
    if node == 0:
        return Label(words, [""], True)
    subject = fork(tree, tree.parent[node], model.schema).regions[0].subject
    name = subject_words(subject, model.schema)
    rest = words.removeprefix(f"{name} ")
    rest = f"≤{rest[2:]}" if rest.startswith("<=") else rest
    rest = rest.removesuffix(" *") + "*" * rest.endswith(" *")
    if (inline := Label(name, [rest], True)).width <= room:
        return inline
    if not isinstance(subject, int):
        return Label("", wrapped(f"{name} {rest}", SIZE, room, 4 * _MOST_LINES), False)
    lines = wrapped(rest, SIZE, room, _MOST_LINES)
    return Label(shortened(name, SIZE, max(room, 1.4 * _ROOM), True), lines, False)
