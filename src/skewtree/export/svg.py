"""A tree as SVG: branches as wide as their rows, ending in a table with one row per leaf.

`tree_svg` chooses the nodes to show, lays them out, and draws the branches and the `LeafTable`.
Each subtree has a horizontal band to itself, and a branch's label lies in that band to the left of
the subtree, so nothing can overlap.
"""

import heapq
import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from skewtree.explanation.merging import ends, leaves_below
from skewtree.explanation.node_counts import NodeCounts
from skewtree.explanation.text import against_the_counts, arrival, footnotes, percent, row_count
from skewtree.export.card_svg import card_svg
from skewtree.export.documents import Picture
from skewtree.export.drawing import (
    BLUE,
    FONTS,
    GREY,
    INK,
    LINE,
    MUTED,
    SIZE,
    SMALL,
    box,
    class_colours,
    decision_colours,
    note,
    shortened,
    tag,
    text,
    text_width,
    tint,
    tooltip,
    wrapped,
)
from skewtree.model.fitted_model import FittedModel, risk_position, shown_risk, size_words
from skewtree.runtime.arrays import Floats
from skewtree.runtime.errors import SkewtreeError, counted
from skewtree.runtime.options import limit, whole
from skewtree.tree.regions import RuleList, Subject, fork, paths
from skewtree.tree.structure import Tree
from skewtree.tree.wording import clause_parts, path_words, quoted, subject_words

#: The room in which a branch bends, and that after its label.
BEND, GAP = 26, 12
_WIDEST, _THINNEST, _ROW = 26, 1.5, 32
#: Before the leaves, a label is stacked beyond the first width and wrapped beyond the second.
_INLINE, _ROOM, _MOST_LINES = 105, 155, 10
#: A rule list has one level, so its labels may be wide.
_RULE_ROOM = 480


#: Lines of text, each with a bold part and a plain part.
Label = list[tuple[str, str]]
#: A class that is present gets at least a sliver of its bar.
_BAR, _BAR_HEIGHT, _SLIVER = 110, 14, 3
_BASELINE, _LONGEST_NAME, _MOST_COUNT_COLUMNS = 4.5, 230, 3
_MARGIN, _HEAD, _SPACE = 16, 28, 14


class PictureLayout(NamedTuple):
    #: The nodes shown, each after its parent, with the children shown.
    children: dict[int, range]
    x: dict[int, float]
    y: dict[int, float]
    thickness: dict[int, float]
    labels: dict[int, Label]
    height: float


class TableColumn(NamedTuple):
    title: str
    width: float
    #: Draws a node's cell from a point, or up to it if `flush_right`.
    draw: Callable[[int, float, float], str]
    flush_right: bool = False


def tree_svg(
    model: FittedModel, seen: NodeCounts, view: str, max_leaves: int | None, root: int
) -> Picture:
    tree, given = model.tree, {"max_leaves": max_leaves, "root": root}
    if model.is_scorecard:
        if root or view != "leaves":
            raise SkewtreeError("A scorecard has no branches to fold or to start from.")
        return card_svg(model, seen)
    if (root := whole(given, "root", 0)) >= len(tree):
        raise SkewtreeError(f"root must be a node from 0 to {len(tree) - 1}, not {root}.")
    most = limit(given, "max_leaves", 2) or math.inf
    if model.is_rule_set and (root or view != "leaves"):
        raise SkewtreeError("A rule set has no branches to fold or to start from.")
    children = unfolded(tree, seen.rows, ends(model, view), most, root)
    if model.is_rule_set and len(tree.leaves) > most:
        children = {0: range(1, int(most) + 1)} | dict.fromkeys(range(1, int(most) + 1), range(0))
    lines = [node for node, below in children.items() if not below]
    table = LeafTable(model, seen, lines)
    captions = {node: _caption(node, seen, table) for node, below in children.items() if below}
    layout, found = lay_out(model, children, seen.rows, captions), paths(tree, model.schema)

    drawn = {
        node: tooltip(f"Node {node}: {path_words(found[node], model.schema, node > 0)}")
        + _branch(layout, node, int(tree.parent[node]), table.colour(node), captions.get(node))
        for node in reversed(children)  # so that a fork covers the ends of its branches
    }
    parts, x = [], layout.x[lines[0]]
    for title, width, draw, flush_right in table.columns():
        width = max(width, text_width(title, SMALL))
        at = x + width * flush_right
        parts.append(note(title, at, -6, text_anchor="end" if flush_right else "start"))
        for node in lines:
            drawn[node] += draw(node, at, layout.y[node])
        x += width + _SPACE
    parts += [tag("g", content, data_node=node) for node, content in drawn.items()]

    width = x - _SPACE
    key, y = _key(table, width, layout.height + 22)
    notes = [f"Node {root} takes the rows where {path_words(found[root], model.schema)}."] * bool(
        root
    )
    for line in wrapped(
        " ".join(notes + _notes(model, seen, layout, table)), SMALL, width - SMALL, 20
    ):
        key.append(note(line, 0, y := y + LINE))
    size = math.ceil(width + 2 * _MARGIN), math.ceil(y + _HEAD + _MARGIN)
    content = "\n".join(["", *parts, *key, ""])
    svg = tag(
        "svg",
        tag("rect", width="100%", height="100%", fill="#fff")
        + tag("g", content, transform=f"translate({_MARGIN} {_HEAD})"),
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {size[0]} {size[1]}",
        width=size[0],
        height=size[1],
        font_family=FONTS,
        font_size=SIZE,
        fill=INK,
        aria_label=f"A rule set with {size_words(model)}"
        if model.is_rule_set
        else f"A decision tree with {counted(len(tree.leaves), 'leaf', 'leaves')}",
    )
    return Picture(f"{svg}\n")


def _width(label: Label) -> float:
    return max(text_width(bold, SIZE, True) + text_width(f" {rest}", SIZE) for bold, rest in label)


def unfolded(
    tree: Tree, rows: Floats, final: list[bool], most: float, root: int
) -> dict[int, range]:
    """The nodes to show, with their children. The largest expand first, up to `most` leaves."""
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
    model: FittedModel, children: dict[int, range], rows: Floats, captions: dict[int, str]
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


def _label(model: FittedModel, node: int, room: float) -> Label:
    tree, words = model.tree, arrival(model.tree, node, model.schema)
    if isinstance(tree, RuleList) and tree.conditions[node]:
        return [
            line
            for subject, clause in tree.conditions[node].items()
            for line in _lines(
                model, subject, "".join(clause_parts(clause, model.schema)), _RULE_ROOM
            )
        ]
    if node == 0 or isinstance(tree, RuleList):
        return [(words, "")]
    subject = fork(tree, tree.parent[node], model.schema).regions[0].subject
    return _lines(model, subject, words, room)


def _lines(model: FittedModel, subject: Subject, words: str, room: float) -> Label:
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


class LeafTable:
    """The table to the right of the tree, with one row per leaf or folded subtree."""

    def __init__(self, model: FittedModel, seen: NodeCounts, nodes: list[int]) -> None:
        self._tree, self._seen, self._nodes = model.tree, seen, nodes
        self._below, self._uniform = leaves_below(model), ends(model, "decisions")
        labels = map(quoted, model.classes.tolist())
        self.names = [shortened(label, SIZE, _LONGEST_NAME, True) for label in labels]
        self.colours, self.risk = class_colours(model), risk_position(model)
        decisions = map(quoted, model.decisions.tolist())
        self._decisions = [shortened(each, SIZE, _LONGEST_NAME, True) for each in decisions]
        self._decision_colours = decision_colours(model)
        #: For each node, the class whose probability is shown if none stands out.
        self._own_class = model.tree.values.argmax(1) if model.costs.actions else model.tree.labels
        self._shows_risk = shown_risk(model) is not None

    def colour(self, node: int) -> str:
        """The colour of the node's decision, or grey if the leaves below it differ."""
        if not self._uniform[node]:
            return GREY
        return (
            self._decision_colours[self._tree.labels[self._below[node][0]]] if self.names else BLUE
        )

    def columns(self) -> Iterator[TableColumn]:
        names, nodes, counts = self.names, self._nodes, self._seen.counts
        if names:
            yield self._badges("decision")
            title = f"P({names[self.risk]})" if self._shows_risk else "P(decision)"
            yield self._number_column(title, map(self._probability, nodes))
            if counts is not None:
                yield TableColumn("classes", _BAR, self._class_bar)
        else:
            yield self._badges("prediction")
            yield TableColumn("", _BAR, self._value_bar)
        yield self._number_column("rows", map(row_count, self._seen.rows[nodes]))
        if counts is not None and len(names) <= _MOST_COUNT_COLUMNS:
            for j, name in enumerate(names):
                yield self._number_column(name, map(row_count, counts[nodes, j]))
        yield self._number_column(
            "rule" if isinstance(self._tree, RuleList) else "node", map(self._number, nodes), MUTED
        )

    def _number_column(self, title: str, numbers: Iterable[str], colour: str = INK) -> TableColumn:
        words = dict(zip(self._nodes, numbers, strict=True))

        def draw(node: int, x: float, y: float) -> str:
            return text(words[node], x, y + _BASELINE, text_anchor="end", fill=colour)

        return TableColumn(title, max(text_width(w, SIZE) for w in words.values()), draw, True)

    def _badges(self, title: str) -> TableColumn:
        width = max(text_width(self._prediction(node), SIZE, True) for node in self._nodes) + 18

        def draw(node: int, x: float, y: float) -> str:
            colour, dashes = self.colour(node), "3 2" if self._below[node][1:] else "none"
            edge = {"rx": 5, "stroke": colour, "stroke_width": 1.3, "stroke_dasharray": dashes}
            words = text(
                "", x + width / 2, y + _BASELINE, self._prediction(node), text_anchor="middle"
            )
            return box(x, y, width, 22, tint(colour, 0.16), "", **edge) + words

        return TableColumn(title, width, draw)

    def _prediction(self, node: int) -> str:
        leaf, tree = self._below[node][0], self._tree
        if not self._uniform[node]:
            return "(varies)"
        return self._decisions[tree.labels[leaf]] if self.names else f"{tree.values[leaf, 0]:.6g}"

    def _probability(self, node: int) -> str:
        """A folded node's leaves keep their own probabilities, so it has a range."""
        leaves, tree = self._below[node], self._tree
        probabilities = tree.values[
            leaves, self.risk if self._shows_risk else self._own_class[leaves]
        ]
        return "–".join(dict.fromkeys(map(percent, (probabilities.min(), probabilities.max()))))

    def _number(self, node: int) -> str:
        return f"({len(self._below[node])} leaves) {node}" if self._below[node][1:] else str(node)

    def _class_bar(self, node: int, x: float, y: float) -> str:
        assert self._seen.counts is not None
        parts, counts = [box(x, y, _BAR, _BAR_HEIGHT, tint(GREY, 0.2))], self._seen.counts[node]
        present = sorted(np.flatnonzero(counts), key=lambda j: len(counts) == 2 and j != self.risk)
        shares = counts[present] / (self._seen.rows[node] or 1)
        widths = np.maximum(shares * _BAR, _SLIVER)
        widths *= shares.sum() * _BAR / (widths.sum() or 1)
        for j, width in zip(present, widths, strict=True):
            tip = f"{row_count(counts[j])} {self.names[j]}"
            parts.append(box(x, y, width, _BAR_HEIGHT, self.colours[j], tip))
            x += width
        return "".join(parts)

    def _value_bar(self, node: int, x: float, y: float) -> str:
        values = self._tree.values[:, 0]
        low, high = min(values.min(), 0), max(values.max(), 0)
        start, stop = sorted(_BAR * (v - low) / (high - low or 1) for v in (0, values[node]))
        return box(x + start, y, stop - start, _BAR_HEIGHT, self.colour(node))


def _caption(node: int, seen: NodeCounts, table: LeafTable) -> str:
    rows = seen.rows[node]
    if seen.counts is None or len(table.names) != 2 or not rows:
        return row_count(rows)
    return f"{row_count(rows)} · {percent(seen.counts[node, table.risk] / rows)}"


def _branch(layout: PictureLayout, node: int, parent: int, colour: str, caption: str | None) -> str:
    x, y, thick, left = layout.x[node], layout.y[node], layout.thickness[node], 0.0
    course = f"M0 {y:.1f}"
    if parent in layout.children:
        # Branches leave a fork side by side, as in a flow diagram.
        widths = [layout.thickness[child] for child in layout.children[parent]]
        before = sum(widths[: node - layout.children[parent][0]]) + thick / 2
        start = layout.y[parent] + (before / sum(widths) - 0.5) * layout.thickness[parent]
        left = layout.x[parent] + BEND
        course = _bend(layout.x[parent], start, left, y)
    stroke = {"fill": "none", "stroke": tint(colour, 0.6), "stroke_width": thick}
    parts = [tag("path", "", d=f"{course}H{x:.1f}", **stroke)]
    for up, (bold, words) in enumerate(reversed(layout.labels[node])):
        parts.append(text(words, left + 2, y - thick / 2 - 4.5 - up * LINE, bold))
    if caption:
        parts.append(note(caption, left + 2, y + thick / 2 + 11.5))
        parts.append(box(x - 2, y, 4, max(thick, 5) + 3, MUTED, rx=1))
    return "".join(parts)


def _bend(x0: float, y0: float, x1: float, y1: float) -> str:
    """The SVG path of a branch: out of a fork, along the gutter, and into the child's row."""
    x, turn = f"{(x0 + x1) / 2:.1f}", math.copysign(BEND / 2, y1 - y0)
    if abs(y1 - y0) <= BEND:
        return f"M{x0:.1f} {y0:.1f}C{x} {y0:.1f} {x} {y1:.1f} {x1:.1f} {y1:.1f}"
    return (
        f"M{x0:.1f} {y0:.1f}Q{x} {y0:.1f} {x} {y0 + turn:.1f}"
        f"V{y1 - turn:.1f}Q{x} {y1:.1f} {x1:.1f} {y1:.1f}"
    )


def _key(table: LeafTable, width: float, y: float) -> tuple[list[str], float]:
    """The legend of class colours, and the y coordinate at which it ends."""
    parts, x = [], 0.0
    key = [pair for pair in zip(table.names, table.colours, strict=False) if pair[1] != GREY]
    for name, colour in key + [("other classes", GREY)] * (len(key) < len(table.names)):
        if x + (room := text_width(name, SIZE) + 32) > width:
            x, y = 0, y + 20
        parts += [box(x, y - 4.5, 11, 11, colour, rx=2), text(name, x + 16, y)]
        x += room
    return parts, y + 4


def _notes(
    model: FittedModel, seen: NodeCounts, layout: PictureLayout, table: LeafTable
) -> list[str]:
    shares = seen.counts is not None and len(table.names) == 2
    under = f"their number and share of {table.names[table.risk]}" if shares else "their number"
    notes = [f"A branch is as wide as its rows; under it is {under}."] * (len(layout.x) > 1)
    if any(model.tree.n_children[node] and not below for node, below in layout.children.items()):
        notes.append("A dashed box stands for several leaves.")
    if model.is_rule_set and (shown := len(layout.x) - 1) < model.get_n_leaves():
        notes.append(f"These are the first {shown:,} of {model.get_n_leaves():,} rules.")
    marked = any(line[1].endswith("*") for label in layout.labels.values() for line in label)
    return notes + footnotes(model.tree, marked) + against_the_counts(model)
