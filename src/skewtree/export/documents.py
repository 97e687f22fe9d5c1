"""SVG and HTML documents that display in a notebook, and saving them and matplotlib figures."""

import html
import os
from pathlib import Path
from typing import Any

from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.output import replacing


class Document(str):
    """The text of a file, as a string with a `save` method."""

    #: The endings of the file names that it can be saved under.
    suffixes: tuple[str, ...]

    @classmethod
    def checked_suffix(cls, path: str | os.PathLike[str]) -> str:
        """The path's extension, if this document can be saved so. A pipe's name may have none."""
        if (suffix := Path(path).suffix.lower()) not in ("", *cls.suffixes):
            raise SkewtreeError(
                f"Cannot write {path}: its name must end in {' or '.join(cls.suffixes)}."
            )
        return suffix

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it in the format that the name asks for. A file is replaced only when complete."""
        content = self._content(self.checked_suffix(path))
        with replacing(path) as stream:
            stream.write(content)

    def _content(self, suffix: str) -> bytes:
        return self.encode()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} characters; save(path) writes it>"


class Picture(Document):
    """The text of an SVG file, which can also be saved as PNG."""

    suffixes = (".svg", ".png")

    def _content(self, suffix: str) -> bytes:
        if suffix != ".png":
            return super()._content(suffix)
        from skewtree.export.png import svg_as_png

        return svg_as_png(self)

    def _repr_svg_(self) -> str:
        return str(self)


class Page(Document):
    """The text of an HTML file."""

    suffixes = (".html", ".htm")

    def _repr_html_(self) -> str:
        """In a frame, so that its styles and the notebook's leave each other alone."""
        style = "width:100%;height:800px;border:0"
        return f'<iframe sandbox srcdoc="{html.escape(self)}" style="{style}"></iframe>'


def picture_format(path: str | os.PathLike[str]) -> str | None:
    """The format that a file's name asks for, if it is that of a picture."""
    suffix = Path(path).suffix.lower()[1:]
    return suffix if suffix in ("png", "svg", "pdf") else None


def save_figure(figure: Any, path: str | os.PathLike[str]) -> None:
    with replacing(path) as stream:
        figure.savefig(stream, format=picture_format(path), dpi=150)
