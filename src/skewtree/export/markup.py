"""SVG elements. Words are escaped here; attribute values are only ever numbers or our own text."""

from html import escape
from typing import Any

from skewtree.export.lettering import SMALL

INK, MUTED = "#1d2733", "#5f6b78"


def tag(name: str, content: str = "", **attributes: Any) -> str:
    listed = (
        f' {key.replace("_", "-")}="{round(value, 1) if isinstance(value, float) else value}"'
        for key, value in attributes.items()
    )
    return f"<{name}{''.join(listed)}>{content}</{name}>"


def text(words: str, x: float, y: float, bold: str = "", **attributes: Any) -> str:
    """`bold` goes before the words."""
    parts = [bold and tag("tspan", escape(bold), font_weight="bold"), escape(words)]
    return tag("text", " ".join(filter(None, parts)), x=x, y=y, **attributes)


def note(words: str, x: float, y: float, **attributes: Any) -> str:
    return text(words, x, y, font_size=SMALL, fill=MUTED, **attributes)


def tooltip(words: str) -> str:
    return tag("title", escape(words))


def box(
    x: float, y: float, width: float, height: float, fill: str, tip: str = "", **more: Any
) -> str:
    """`y` is its middle."""
    place = {"x": x, "y": y - height / 2, "width": width, "height": height}
    return tag("rect", tip and tooltip(tip), **place, fill=fill, **more)
