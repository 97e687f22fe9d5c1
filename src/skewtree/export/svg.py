"""A tree as SVG: branches as wide as their rows, ending in a table with a line for each leaf."""

import math
from typing import TYPE_CHECKING

from skewtree.explanation.merging import ends
from skewtree.explanation.tally import NodeCounts
from skewtree.export.documents import Picture
from skewtree.export.layout import BEND, PictureLayout, lay_out, unfolded
from skewtree.export.leaf_table import LeafTable
from skewtree.export.lettering import FONTS, LINE, SIZE, SMALL, text_width, wrapped
from skewtree.export.markup import INK, MUTED, box, note, tag, text, tooltip
from skewtree.export.palette import GREY, tint
from skewtree.export.text import footnotes, percent, row_count
from skewtree.model.fitted import size_words
from skewtree.runtime.errors import SkewtreeError, counted
from skewtree.runtime.parameters import limit, whole
from skewtree.tree.paths import paths
from skewtree.tree.wording import path_words

if TYPE_CHECKING:
    from skewtree.model.fitted import FittedModel

_MARGIN, _HEAD, _SPACE = 16, 28, 14


def tree_svg(
    model: "FittedModel", seen: NodeCounts, view: str, max_leaves: int | None, root: int
) -> Picture:
    tree, given = model.tree, {"max_leaves": max_leaves, "root": root}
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
    """Out of a fork, along the gutter, and round into the child's line."""
    x, turn = f"{(x0 + x1) / 2:.1f}", math.copysign(BEND / 2, y1 - y0)
    if abs(y1 - y0) <= BEND:
        return f"M{x0:.1f} {y0:.1f}C{x} {y0:.1f} {x} {y1:.1f} {x1:.1f} {y1:.1f}"
    return (
        f"M{x0:.1f} {y0:.1f}Q{x} {y0:.1f} {x} {y0 + turn:.1f}"
        f"V{y1 - turn:.1f}Q{x} {y1:.1f} {x1:.1f} {y1:.1f}"
    )


def _key(table: LeafTable, width: float, y: float) -> tuple[list[str], float]:
    """What the colours mean, and where that ends."""
    parts, x = [], 0.0
    key = [pair for pair in zip(table.names, table.colours, strict=False) if pair[1] != GREY]
    for name, colour in key + [("other classes", GREY)] * (len(key) < len(table.names)):
        if x + (room := text_width(name, SIZE) + 32) > width:
            x, y = 0, y + 20
        parts += [box(x, y - 4.5, 11, 11, colour, rx=2), text(name, x + 16, y)]
        x += room
    return parts, y + 4


def _notes(
    model: "FittedModel", seen: NodeCounts, layout: PictureLayout, table: LeafTable
) -> list[str]:
    shares = seen.counts is not None and len(table.names) == 2
    under = f"their number and share of {table.names[table.risk]}" if shares else "their number"
    notes = [f"A branch is as wide as its rows; under it is {under}."] * (len(layout.x) > 1)
    if any(model.tree.n_children[node] and not below for node, below in layout.children.items()):
        notes.append("A dashed box stands for several leaves.")
    if model.is_rule_set and (shown := len(layout.x) - 1) < model.get_n_leaves():
        notes.append(f"These are the first {shown:,} of {model.get_n_leaves():,} rules.")
    marked = any(label[-1][1].endswith("*") for label in layout.labels.values())
    return notes + footnotes(model.tree, marked)
