"""Measuring and wrapping text for a picture, without a font to ask."""

import unicodedata
from collections.abc import Iterator

FONTS = "Helvetica, Arial, 'Liberation Sans', sans-serif"
SIZE, SMALL, LINE = 12.5, 10.5, 15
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
