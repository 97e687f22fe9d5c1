"""One of our SVG pictures as a PNG."""

from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import resvg_py

#: Pixels to one of the picture's units, so that it is sharp on a slide.
_ZOOM = 2.0
#: A large tree is drawn smaller. The renderer holds four bytes for each pixel.
_MOST_PIXELS = 100_000_000


def svg_as_png(svg: str) -> bytes:
    """On a machine that has none of the picture's fonts, it takes the one in matplotlib."""
    size = ElementTree.fromstring(svg).attrib
    area = float(size["width"]) * float(size["height"])
    fonts = Path(matplotlib.get_data_path(), "fonts", "ttf")
    return resvg_py.svg_to_bytes(
        svg_string=svg,
        zoom=min(_ZOOM, (_MOST_PIXELS / area) ** 0.5),
        font_files=[str(fonts / name) for name in ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf")],
        sans_serif_family="DejaVu Sans",
    )
