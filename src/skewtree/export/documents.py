"""Text that shows itself in a notebook, and can be saved."""

import html
import os

from skewtree.runtime.writing import replacing


class Document(str):
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as UTF-8. An existing file is replaced only by a complete one."""
        with replacing(path) as stream:
            stream.write(self.encode())

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} characters; save(path) writes it>"


class Picture(Document):
    """The text of an SVG file."""

    def _repr_svg_(self) -> str:
        return str(self)


class Page(Document):
    """The text of an HTML file."""

    def _repr_html_(self) -> str:
        """In a frame, so that its styles and the notebook's leave each other alone."""
        style = "width:100%;height:800px;border:0"
        return f'<iframe sandbox srcdoc="{html.escape(self)}" style="{style}"></iframe>'
