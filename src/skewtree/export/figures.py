"""Saving a matplotlib figure."""

import os
from pathlib import Path
from typing import Any

from skewtree.runtime.writing import replacing


def picture_format(path: str | os.PathLike[str]) -> str | None:
    """The format that a file's name asks for, if it is that of a picture."""
    suffix = Path(path).suffix.lower()[1:]
    return suffix if suffix in ("png", "svg", "pdf") else None


def save_figure(figure: Any, path: str | os.PathLike[str]) -> None:
    with replacing(path) as stream:
        figure.savefig(stream, format=picture_format(path), dpi=150)
