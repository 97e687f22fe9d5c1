"""A tree as SVG: branches as wide as their rows, ending in a table with a line for each leaf."""

import math
from collections.abc import Callable, Iterator
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from skewtree.explanation.merging import ends, leaves_below
from skewtree.explanation.tally import Tally, risk_class
from skewtree.export.documents import Picture
from skewtree.export.layout import BEND, LINE, SIZE, SMALL, lay_out, unfolded
from skewtree.export.lettering import FONTS, shortened, text_width, wrapped
from skewtree.export.palette import BLUE, GREY, class_colours, tint
from skewtree.export.text import footnotes, percent, row_count
from skewtree.runtime.errors import SkewtreeError, counted
from skewtree.runtime.parameters import limit, whole
from skewtree.tree.paths import paths
from skewtree.tree.wording import path_words, quoted

if TYPE_CHECKING:
    from skewtree.model.fitted import Model

_INK, _MUTED = "#1d2733", "#5f6b78"
_MARGIN, _HEAD, _SPACE, _LONGEST_NAME = 16, 24, 14, 170
#: A class that is present gets at least a sliver of its bar.
_BAR, _SLIVER = 110, 3
_MOST_COUNT_COLUMNS = 3


def tree_svg(model: "Model", seen: Tally, view: str, max_leaves: int | None, root: int) -> Picture:
    given = {"max_leaves": max_leaves, "root": root}
    if whole(given, "root", 0) >= len(model.tree):
        raise SkewtreeError(f"root must be a node from 0 to {len(model.tree) - 1}, not {root}.")
    most = limit(given, "max_leaves", 2) or math.inf
    shown = unfolded(model.tree, seen.rows, ends(model, view), most, int(root))
    return _Drawing(model, seen, shown).finished()


def _tag(name: str, content: str = "", **attributes: Any) -> str:
    values = (round(v, 1) if isinstance(v, float) else v for v in attributes.values())
    listed = (f' {k.replace("_", "-")}="{v}"' for k, v in zip(attributes, values, strict=True))
    return f"<{name}{''.join(listed)}>{content}</{name}>"


def _text(words: str, x: float, y: float, **attributes: Any) -> str:
    return _tag("text", escape(words), x=x, y=y, **attributes)


def _note(words: str, x: float, y: float, **attributes: Any) -> str:
    return _text(words, x, y, font_size=SMALL, fill=_MUTED, **attributes)


class _Drawing:
    def __init__(self, model: "Model", seen: Tally, children: dict[int, range]) -> None:
        self.model, self.tree, self.seen = model, model.tree, seen
        self.names = [
            shortened(quoted(c), SIZE, _LONGEST_NAME, True) for c in model.classes.tolist()
        ]
        self.colours, self.below, self.risk = (
            class_colours(model),
            leaves_below(model),
            risk_class(model),
        )
        self.uniform = ends(model, "decisions")
        self.notes = {node: self._summary(node) for node, below in children.items() if below}
        self.layout = lay_out(model, children, seen.rows, self.notes)
        self.ends = [node for node, below in children.items() if not below]

    def finished(self) -> Picture:
        layout, found = self.layout, paths(self.tree, self.model.schema)
        cells, x = dict.fromkeys(layout.children, ""), layout.x[self.ends[0]]
        head = []
        for title, width, draw in self._columns():
            width, flush_right = max(width, text_width(title, SMALL)), draw.__name__ == "figure"
            anchor = {"text_anchor": "end"} if flush_right else {}
            head.append(_note(title, x + width * flush_right, -6.0, **anchor))
            for node in self.ends:
                cells[node] += draw(node, x + width * flush_right, layout.y[node])
            x += width + _SPACE
        width = x - _SPACE
        nodes = [
            _tag(
                "g",
                _tag("title", escape(f"Node {node}: {path_words(found[node], self.model.schema)}"))
                + self._branch(node)
                + cells[node],
                data_node=node,
            )
            for node in reversed(layout.children)  # so that a fork covers the ends of its branches
        ]
        foot, y = self._foot(width, layout.height + 20)
        size = math.ceil(width + 2 * _MARGIN), math.ceil(y + _HEAD + _MARGIN)
        content = "\n".join(["", *head, *nodes, *foot, ""])
        return Picture(
            _tag(
                "svg",
                _tag("rect", width="100%", height="100%", fill="#fff")
                + _tag("g", content, transform=f"translate({_MARGIN} {_HEAD + 4})"),
                xmlns="http://www.w3.org/2000/svg",
                viewBox=f"0 0 {size[0]} {size[1]}",
                width=size[0],
                height=size[1],
                font_family=FONTS,
                font_size=SIZE,
                fill=_INK,
                role="img",
                aria_label=f"A decision tree with {counted(len(self.tree.leaves), 'leaf', 'leaves')}",
            )
            + "\n"
        )

    def _colour(self, node: int) -> str:
        if self.model.is_regression:
            return GREY if self.tree.n_children[node] else BLUE
        return self.colours[self.tree.labels[self.below[node][0]]] if self.uniform[node] else GREY

    def _summary(self, node: int) -> str:
        rows, counts = self.seen.rows[node], self.seen.counts
        if counts is None or len(self.names) != 2 or not rows:
            return f"{row_count(rows)} rows"
        share = percent(counts[node, self.risk] / rows)
        return f"{row_count(rows)} rows, {share} {self.names[self.risk]}"

    def _branch(self, node: int) -> str:
        layout, parent = self.layout, int(self.tree.parent[node])
        x, y, thick, left = layout.x[node], layout.y[node], layout.thickness[node], 0.0
        course = f"M0 {y:.1f}"
        if parent in layout.children:
            # Branches leave a fork side by side, as in a flow diagram.
            widths = [layout.thickness[child] for child in layout.children[parent]]
            before = sum(widths[: node - layout.children[parent][0]]) + thick / 2
            start = layout.y[parent] + (before / sum(widths) - 0.5) * layout.thickness[parent]
            fork, left = layout.x[parent], layout.x[parent] + BEND
            course = _bend(fork, start, left, y)
        colour = tint(self._colour(node), 0.5)
        parts = [
            _tag(
                "path", d=f"{course}H{x:.1f}", fill="none", stroke=colour, stroke_width=float(thick)
            )
        ]
        name, lines, inline = layout.labels[node]
        bold, texts = _tag("tspan", escape(name), font_weight="bold"), list(map(escape, lines))
        texts = [f"{bold} {texts[0]}"] if inline else [bold] * bool(name) + texts
        for up, words in enumerate(reversed(texts)):
            parts.append(_tag("text", words, x=left + 2, y=y - thick / 2 - 4.5 - up * LINE))
        if node in self.notes:
            tall = max(thick, 5.0) + 3
            parts.append(_note(self.notes[node], left + 2, y + thick / 2 + 11.5))
            parts.append(
                _tag("rect", x=x - 2, y=y - tall / 2, width=4, height=tall, rx=1, fill=_MUTED)
            )
        return "".join(parts)

    def _columns(self) -> Iterator[tuple[str, float, Callable[[int, float, float], str]]]:
        """The table's titles and widths, and what draws each cell."""
        seen, names, tree = self.seen, self.names, self.tree

        def figures(title: str, words: Callable[[int], str], **style: Any) -> Any:
            def figure(node: int, x: float, y: float) -> str:
                return _text(words(node), x, y + 4.5, text_anchor="end", **style)

            return title, max(text_width(words(node), SIZE) for node in self.ends), figure

        widest = max(text_width(self._answer(node), SIZE, True) for node in self.ends) + 22

        def badge(node: int, x: float, y: float) -> str:
            colour, dashes = self._colour(node), "3 2" if tree.n_children[node] else "none"
            box = _tag(
                "rect", x=x, y=y - 11, width=widest, height=22, rx=5,
                fill=tint(colour, 0.16), stroke=colour, stroke_width=1.3, stroke_dasharray=dashes,
            )  # fmt: skip
            centred = {"text_anchor": "middle", "font_weight": "bold"}
            return box + _text(self._answer(node), x + widest / 2, y + 4.5, **centred)

        yield "decision" if names else "prediction", widest, badge
        if names:
            yield figures(
                f"P({names[self.risk]})" if len(names) == 2 else "P(decision)", self._chance
            )
        if not names or seen.counts is not None:
            yield "classes" if names else "", _BAR, self._class_bar if names else self._value_bar
        yield figures("rows", lambda node: row_count(seen.rows[node]))
        if (counts := seen.counts) is not None and len(names) <= _MOST_COUNT_COLUMNS:
            for j, name in enumerate(names):
                yield figures(name, lambda node, j=j: row_count(counts[node, j]))  # type: ignore[misc]
        yield figures("node", self._number, fill=_MUTED)

    def _answer(self, node: int) -> str:
        leaf = self.below[node][0]
        if not self.uniform[node]:
            return "varies"
        return (
            self.names[self.tree.labels[leaf]] if self.names else f"{self.tree.values[leaf, 0]:.6g}"
        )

    def _chance(self, node: int) -> str:
        """A folded node's leaves keep their own probabilities, so it has a range."""
        leaves = self.below[node]
        chances = self.tree.values[
            leaves, self.risk if len(self.names) == 2 else self.tree.labels[leaves]
        ]
        return "–".join(dict.fromkeys(map(percent, (chances.min(), chances.max()))))

    def _number(self, node: int) -> str:
        return f"{node} ({len(self.below[node])} leaves)" if self.below[node][1:] else str(node)

    def _class_bar(self, node: int, x: float, y: float) -> str:
        assert self.seen.counts is not None
        parts = [_tag("rect", x=x, y=y - 7, width=_BAR, height=14, fill="#edf0f3")]
        counts, rows = self.seen.counts[node], self.seen.rows[node]
        present = sorted(np.flatnonzero(counts), key=lambda j: len(counts) == 2 and j != self.risk)
        shares = counts[present] / (rows or 1)
        widths = np.maximum(shares * _BAR, _SLIVER)
        for j, width in zip(
            present, widths * shares.sum() * _BAR / (widths.sum() or 1), strict=True
        ):
            tip = _tag("title", escape(f"{row_count(counts[j])} {self.names[j]}"))
            parts.append(
                _tag("rect", tip, x=x, y=y - 7, width=width, height=14, fill=self.colours[j])
            )
            x += width
        return "".join(parts)

    def _value_bar(self, node: int, x: float, y: float) -> str:
        values = self.tree.values[:, 0]
        low, high = min(values.min(), 0), max(values.max(), 0)
        start, stop = sorted(_BAR * (v - low) / (high - low or 1) for v in (0, values[node]))
        return _tag(
            "rect", x=x + start, y=y - 7, width=stop - start, height=14, fill=self._colour(node)
        )

    def _foot(self, width: float, y: float) -> tuple[list[str], float]:
        """The key to the colours and the footnotes, and where they end."""
        parts, x = [], 0.0
        key = [(n, c) for n, c in zip(self.names, self.colours, strict=False) if c != GREY]
        for name, colour in key + [("other classes", GREY)] * (len(key) < len(self.names)):
            if x + (room := text_width(name, SIZE) + 32) > width:
                x, y = 0.0, y + 20
            parts.append(_tag("rect", x=x, y=y - 10, width=11, height=11, rx=2, fill=colour))
            parts.append(_text(name, x + 16, y))
            x += room
        marked = any(label.lines[-1].endswith("*") for label in self.layout.labels.values())
        notes = ["A branch is as wide as its share of the rows.", *footnotes(self.tree, marked)]
        if any(self.tree.n_children[self.ends]):
            notes.append("A dashed box stands for several leaves.")
        y += 4
        for line in wrapped(" ".join(notes), SMALL, width - SMALL, 20):
            parts.append(_note(line, 0.0, y := y + LINE))
        return parts, y


def _bend(x0: float, y0: float, x1: float, y1: float) -> str:
    """Out of a fork, along the gutter, and round into the child's line."""
    middle, turn = (x0 + x1) / 2, math.copysign(min(BEND / 2, abs(y1 - y0) / 2), y1 - y0)
    return (
        f"M{x0:.1f} {y0:.1f}Q{middle:.1f} {y0:.1f} {middle:.1f} {y0 + turn:.1f}"
        f"V{y1 - turn:.1f}Q{middle:.1f} {y1:.1f} {x1:.1f} {y1:.1f}"
        if abs(y1 - y0) > BEND
        else f"M{x0:.1f} {y0:.1f}C{middle:.1f} {y0:.1f} {middle:.1f} {y1:.1f} {x1:.1f} {y1:.1f}"
    )
