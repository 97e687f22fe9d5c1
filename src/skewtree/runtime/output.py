"""Output: aligned text tables, and files that are either complete or untouched."""

import os
import shutil
import uuid
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from skewtree.runtime.errors import SkewtreeError


def aligned(lines: Sequence[Sequence[str]], left: Container[int] = (0,), indent: int = 2) -> str:
    """Columns two spaces apart, flush right except those numbered in `left`."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, cells)) for cells in zip(*lines, strict=True)]

    def padded(column: int, text: str) -> str:
        gap = " " * (widths[column] - cell_len(text))
        return text + gap if column in left else gap + text

    rows = ("  ".join(padded(*each) for each in enumerate(line)) for line in lines)
    return "\n".join((" " * indent + row).rstrip() for row in rows)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream whose contents take the place of `path` only once the block has finished."""
    given = Path(path)
    target = given.resolve()
    temporary = target.with_name(f".{target.name[:64]}.{uuid.uuid4().hex[:8]}.part")
    try:
        if given.exists() and not given.is_file():  # a pipe or a device cannot be replaced
            with given.open("wb") as stream:
                yield stream
            return
        try:
            with temporary.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, temporary)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise SkewtreeError(f"Cannot write {path}: {error.strerror or error}.") from error
