"""Rendering the package's HTML templates, and plots for them."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import jinja2
import matplotlib
from matplotlib.figure import Figure

import skewtree
from skewtree.export.documents import Page

#: One plot fits a phone, and two fit across a printed page. An inch is 96 CSS pixels.
_WIDTH, _HEIGHT, _INCH = 336, 288, 96
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("skewtree", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


class Plot(NamedTuple):
    """A separate image, so that no text of the user's can act as markup."""

    title: str
    #: In base64.
    svg: str
    width: int = _WIDTH
    height: int = _HEIGHT


def rendered(template: str, **values: Any) -> Page:
    return Page(_TEMPLATES.get_template(template).render(version=skewtree.__version__, **values))


def plot(draw: Callable[..., object], *arguments: Any) -> Plot:
    """What `draw(axes, *arguments)` draws, the same every time."""
    style = {"svg.hashsalt": "skewtree", "font.size": 9, "axes.titlesize": 10.5}
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the tables have the words
        figure = Figure((_WIDTH / _INCH, _HEIGHT / _INCH), layout="constrained")
        draw(axes := figure.subplots(), *arguments)
        metadata = {"Date": None, "Creator": None}
        figure.savefig(stream := io.BytesIO(), format="svg", metadata=metadata)
    return Plot(axes.get_title("left"), base64.b64encode(stream.getvalue()).decode())
