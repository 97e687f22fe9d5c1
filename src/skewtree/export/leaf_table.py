"""The table in which a picture's branches end: a line for each leaf or folded node."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from skewtree.explanation.merging import ends, leaves_below
from skewtree.explanation.tally import NodeCounts
from skewtree.export.lettering import SIZE, shortened, text_width
from skewtree.export.markup import INK, MUTED, box, text
from skewtree.export.palette import BLUE, GREY, class_colours, tint
from skewtree.export.text import percent, row_count
from skewtree.model.fitted import risk_position, shown_risk
from skewtree.tree.rule_list import RuleList
from skewtree.tree.wording import quoted

if TYPE_CHECKING:
    from skewtree.model.fitted import FittedModel

#: A class that is present gets at least a sliver of its bar.
_BAR, _BAR_HEIGHT, _SLIVER = 110, 14, 3
_BASELINE, _LONGEST_NAME, _MOST_COUNT_COLUMNS = 4.5, 230, 3


class TableColumn(NamedTuple):
    title: str
    width: float
    #: Draws a node's cell from a point, or up to it if `flush_right`.
    draw: Callable[[int, float, float], str]
    flush_right: bool = False


class LeafTable:
    def __init__(self, model: "FittedModel", seen: NodeCounts, nodes: list[int]) -> None:
        self._tree, self._seen, self._nodes = model.tree, seen, nodes
        self._below, self._uniform = leaves_below(model), ends(model, "decisions")
        labels = map(quoted, model.classes.tolist())
        self.names = [shortened(label, SIZE, _LONGEST_NAME, True) for label in labels]
        self.colours, self.risk = class_colours(model), risk_position(model)
        self._shows_risk = shown_risk(model) is not None

    def colour(self, node: int) -> str:
        """That of the decision, if everything below has the same."""
        if not self._uniform[node]:
            return GREY
        return self.colours[self._tree.labels[self._below[node][0]]] if self.names else BLUE

    def columns(self) -> Iterator[TableColumn]:
        names, nodes, counts = self.names, self._nodes, self._seen.counts
        if names:
            yield self._badges("decision")
            title = f"P({names[self.risk]})" if self._shows_risk else "P(decision)"
            yield self._figures(title, map(self._chance, nodes))
            if counts is not None:
                yield TableColumn("classes", _BAR, self._class_bar)
        else:
            yield self._badges("prediction")
            yield TableColumn("", _BAR, self._value_bar)
        yield self._figures("rows", map(row_count, self._seen.rows[nodes]))
        if counts is not None and len(names) <= _MOST_COUNT_COLUMNS:
            for j, name in enumerate(names):
                yield self._figures(name, map(row_count, counts[nodes, j]))
        yield self._figures(
            "rule" if isinstance(self._tree, RuleList) else "node", map(self._number, nodes), MUTED
        )

    def _figures(self, title: str, figures: Iterable[str], colour: str = INK) -> TableColumn:
        words = dict(zip(self._nodes, figures, strict=True))

        def draw(node: int, x: float, y: float) -> str:
            return text(words[node], x, y + _BASELINE, text_anchor="end", fill=colour)

        return TableColumn(title, max(text_width(w, SIZE) for w in words.values()), draw, True)

    def _badges(self, title: str) -> TableColumn:
        width = max(text_width(self._answer(node), SIZE, True) for node in self._nodes) + 18

        def draw(node: int, x: float, y: float) -> str:
            colour, dashes = self.colour(node), "3 2" if self._below[node][1:] else "none"
            edge = {"rx": 5, "stroke": colour, "stroke_width": 1.3, "stroke_dasharray": dashes}
            words = text("", x + width / 2, y + _BASELINE, self._answer(node), text_anchor="middle")
            return box(x, y, width, 22, tint(colour, 0.16), "", **edge) + words

        return TableColumn(title, width, draw)

    def _answer(self, node: int) -> str:
        leaf, tree = self._below[node][0], self._tree
        if not self._uniform[node]:
            return "(varies)"
        return self.names[tree.labels[leaf]] if self.names else f"{tree.values[leaf, 0]:.6g}"

    def _chance(self, node: int) -> str:
        """A folded node's leaves keep their own probabilities, so it has a range."""
        leaves, tree = self._below[node], self._tree
        chances = tree.values[leaves, self.risk if self._shows_risk else tree.labels[leaves]]
        return "–".join(dict.fromkeys(map(percent, (chances.min(), chances.max()))))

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
