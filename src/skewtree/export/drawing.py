"""Drawing primitives: text measurement and wrapping, SVG elements, and class colours."""

import unicodedata
from collections.abc import Iterator
from html import escape
from typing import Any

import numpy as np

from skewtree.model.fitted_model import FittedModel, risk_position

FONTS = "Helvetica, Arial, 'Liberation Sans', sans-serif"
SIZE, SMALL, LINE = 12.5, 11, 15
#: In ems, at or a little above Helvetica's widths.
_WIDTHS = {
    **dict.fromkeys("ijl'|", 0.25),
    **dict.fromkeys(" ftI.,:;!/\\[]", 0.29),
    **dict.fromkeys('r-(){}"*', 0.38),
    **dict.fromkeys("abcdeghknopqsuvxyz0123456789_", 0.56),
    **dict.fromkeys("=<>≤+", 0.6),
    **dict.fromkeys("mw%M", 0.89),
    **dict.fromkeys("W@…", 1.02),
}
_BOLD = 1.1
INK, MUTED = "#1d2733", "#5f6b78"
BLUE, VERMILION, GREY = "#0072B2", "#D55E00", "#9AA3AD"
#: From Okabe and Ito's palette and Paul Tol's muted one.
_COLOURS = (
    *(BLUE, "#E69F00", "#009E73", "#CC79A7", "#56B4E9", VERMILION, "#DDCC77", "#222222"),
    *("#332288", "#999933", "#882255", "#44AA99"),
)


def text_width(text: str, size: float, bold: bool = False) -> float:
    ems = (
        _WIDTHS.get(c) or (1.25 if unicodedata.east_asian_width(c) in "WF" else 0.78) for c in text
    )
    return sum(ems) * size * (_BOLD if bold else 1)


def shortened(text: str, size: float, room: float, bold: bool = False) -> str:
    """The text, or its two ends, which are what tell long names apart."""
    keep, shown = min(len(text), 200) // 2, text
    while keep and text_width(shown, size, bold) > room:
        shown, keep = f"{text[:keep]}…{text[-keep:]}", keep - 1
    return shown


def wrapped(text: str, size: float, room: float, most: int) -> list[str]:
    """At most `most` lines, broken after commas if possible, with … for any left out."""
    lines = [""]
    for piece in _pieces(text, size, room):
        if lines[-1] and text_width(lines[-1] + piece.rstrip(), size) > room:
            lines.append("")
        lines[-1] += piece
    if len(lines) > most:
        lines[most - 3 : -2] = ["…"]
    return [line.rstrip() for line in lines]


def _pieces(text: str, size: float, room: float) -> Iterator[str]:
    for item in text.replace(", ", ", \n").split("\n"):
        fits = text_width(item, size) <= room
        for word in [item] if fits else item.replace(" ", " \n").split("\n"):
            yield shortened(word, size, room + size)


def tag(name: str, content: str = "", **attributes: Any) -> str:
    listed = (
        f' {key.replace("_", "-")}="{round(value, 1) if isinstance(value, float) else value}"'
        for key, value in attributes.items()
    )
    return f"<{name}{''.join(listed)}>{content}</{name}>"


def text(words: str, x: float, y: float, bold: str = "", **attributes: Any) -> str:
    """A text element, with an optional `bold` part before the words."""
    parts = [bold and tag("tspan", escape(bold), font_weight="bold"), escape(words)]
    return tag("text", " ".join(filter(None, parts)), x=x, y=y, **attributes)


def note(words: str, x: float, y: float, **attributes: Any) -> str:
    return text(words, x, y, font_size=SMALL, fill=MUTED, **attributes)


def tooltip(words: str) -> str:
    return tag("title", escape(words))


def box(
    x: float, y: float, width: float, height: float, fill: str, tip: str = "", **more: Any
) -> str:
    """A rectangle whose left edge is at `x` and whose middle is at `y`."""
    place = {"x": x, "y": y - height / 2, "width": width, "height": height}
    return tag("rect", tip and tooltip(tip), **place, fill=fill, **more)


def class_colours(model: FittedModel) -> list[str]:
    """A colour per class. Of two, the risk class is warm. Of very many, the rarest share grey."""
    if len(model.classes) == 2:
        return [VERMILION if j == risk_position(model) else BLUE for j in range(2)]
    ranks = np.argsort(np.argsort(-model.tree.weights[0], kind="stable"))
    return [_COLOURS[rank] if rank < len(_COLOURS) else GREY for rank in ranks]


def tint(colour: str, strength: float) -> str:
    """The colour mixed with white, since transparency prints badly."""
    channels = (round(255 - strength * (255 - value)) for value in bytes.fromhex(colour[1:]))
    return f"#{bytes(channels).hex()}"


def decision_colours(model: FittedModel) -> list[str]:
    """A colour per decision. Of actions, the cheapest for the risk class is warm."""
    if not model.costs.actions:
        return class_colours(model)
    ranks = np.argsort(np.argsort(-model.costs.regret[risk_position(model)], kind="stable"))
    between = [colour for colour in _COLOURS if colour not in (BLUE, VERMILION)]
    return [
        BLUE if rank == 0 else VERMILION if rank == len(ranks) - 1 else between[(rank - 1) % 10]
        for rank in ranks
    ]
