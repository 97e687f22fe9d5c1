"""A scorecard as SVG: its points on the left, and its table of totals on the right."""

import math

from skewtree.data.schema import Schema
from skewtree.explanation.card import (
    adding_words,
    card_of,
    cut_off_words,
    item_name,
    short_band_words,
    shown_bands,
    total_words,
)
from skewtree.explanation.node_counts import NodeCounts
from skewtree.explanation.text import percent, row_count
from skewtree.export.documents import Picture
from skewtree.export.drawing import (
    FONTS,
    GREY,
    INK,
    SIZE,
    box,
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
from skewtree.model.fitted_model import FittedModel, risk_position, size_words
from skewtree.tree.card import Band
from skewtree.tree.wording import printable, quoted

_LINE, _BASELINE, _MARGIN, _GAP, _BAR = 19, 4.5, 16, 14, 80
_NAME_ROOM, _BAND_ROOM = 170, 270


def card_svg(model: FittedModel, seen: NodeCounts) -> Picture:
    points, left, bottom = _points(model)
    table, right, lowest = _table(model, seen, left + 3 * _GAP if points else 0)
    footer = f"{adding_words(card_of(model))} {cut_off_words(model)}"
    width, y = max(right, 300), max(bottom, lowest) + _LINE / 2
    notes = [text(line, 0, y := y + _LINE) for line in wrapped(footer, SIZE, width, 20)]
    size = math.ceil(width + 2 * _MARGIN), math.ceil(y + 2 * _MARGIN + _LINE)
    content = tag(
        "g",
        "\n".join(["", *points, *table, *notes, ""]),
        transform=f"translate({_MARGIN} {_MARGIN + _LINE / 2})",
    )
    return Picture(
        tag(
            "svg",
            tooltip(f"A scorecard: {size_words(model)}")
            + tag("rect", width="100%", height="100%", fill="white")
            + content,
            xmlns="http://www.w3.org/2000/svg",
            width=size[0],
            height=size[1],
            viewBox=f"0 0 {size[0]} {size[1]}",
            role="img",
            font_family=FONTS,
            font_size=SIZE,
            fill=INK,
        )
    )


def _words(band: Band, schema: Schema) -> str:
    has_levels = any(clause.region.levels for clause in band.conditions.values())
    words = short_band_words(band, schema)
    return words if has_levels else words.replace("<= ", "≤ ")


def _points(model: FittedModel) -> tuple[list[str], float, float]:
    """The elements, and how far right and down they go."""
    card, schema = card_of(model), model.schema
    if not card.items:
        return [], 0, 0
    names = [
        shortened(printable(item_name(item, schema)), SIZE, _NAME_ROOM, True)
        if len(item.columns) == 1
        else "both of"
        for item in card.items
    ]
    words = [
        [wrapped(_words(band, schema), SIZE, _BAND_ROOM, 12) for band in shown_bands(item)[0]]
        for item in card.items
    ]
    at_band = max(90, *(text_width(name, SIZE, True) for name in names)) + _GAP
    widest = max(text_width(line, SIZE) for item in words for band in item for line in band)
    at_points = at_band + widest + _GAP + 30
    most = max(int(abs(item.points).max()) for item in card.items) or 1
    parts, y = [note("points", at_points, 0, text_anchor="end")], 0.0
    for item, name, own in zip(card.items, names, words, strict=True):
        parts.append(box(0, y + 6, at_points + 8 + _BAR, 1, tint(GREY, 0.4)))
        parts.append(text("", 0, (y := y + 3) + _LINE, name))
        top, aside = y, shown_bands(item)[1]
        for band, lines in zip(item.bands, own, strict=False):
            parts.append(text("", at_points, y + _LINE, str(band.points), text_anchor="end"))
            length, fill = (
                _BAR * abs(band.points) / most,
                tint(INK, 0.55 if band.points > 0 else 0.2),
            )
            parts.append(box(at_points + 8, y + _LINE - _BASELINE, length, 9, fill))
            parts += [text(line, at_band, y := y + _LINE) for line in lines]
        if aside:
            parts.append(note(aside, 0, top + 2 * _LINE))
            y = max(y, top + 2 * _LINE)
    return parts, at_points + 8 + _BAR, y


def _table(model: FittedModel, seen: NodeCounts, left: float) -> tuple[list[str], float, float]:
    card, risk, colours = card_of(model), risk_position(model), decision_colours(model)
    leaves, name = card.leaves.tolist(), shortened(quoted(model.risk), SIZE, 90)
    columns = {
        "total": [total_words(card, leaf) for leaf in leaves],
        "rows": [row_count(seen.rows[leaf]) for leaf in leaves],
        f"{name} ": [] if seen.counts is None else [*map(row_count, seen.counts[leaves, risk])],
        f"P({name})": [percent(card.values[leaf, risk]) for leaf in leaves],
    }
    cells, x = [], left
    for title, own in ((title, own) for title, own in columns.items() if own):
        x += max(text_width(each, SIZE) for each in [title, *own]) + _GAP
        cells.append(note(title.strip(), x, 0, text_anchor="end"))
        cells += [text(each, x, 3 + _LINE * n, text_anchor="end") for n, each in enumerate(own, 1)]
    decisions = [
        shortened(quoted(model.node_predictions[leaf]), SIZE, 150, True) for leaf in leaves
    ]
    at = x + _BAR + 2 * _GAP
    right = at + max(text_width(each, SIZE, True) for each in ["decision", *decisions]) + _GAP
    parts, top = [note("decision", at, 0)], card.values[leaves, risk].max() or 1
    for leaf, decision in zip(leaves, decisions, strict=True):
        y, colour = 3 + _LINE * leaf, colours[card.labels[leaf]]
        line = box(left, y - _BASELINE, right - left, _LINE - 1, tint(colour, 0.12))
        line += box(x + 8, y - _BASELINE, _BAR * card.values[leaf, risk] / top, 9, colour)
        parts.append(tag("g", line + text("", at, y, decision), data_node=leaf))
    return [*parts, *cells], right, 3 + _LINE * len(leaves)
