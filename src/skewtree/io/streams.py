"""A path or standard input as bytes that can be read more than once, and those bytes as text."""

import gzip
import io
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import chardet

from skewtree.data.read_options import option
from skewtree.data.schema import LONGEST_LINE, check_unpacked
from skewtree.runtime.errors import SkewtreeError, notify

#: With more code pages to choose from, tables in the commonest one are often misjudged.
_LIKELY = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_BLOCK = 2**16
_IN_MEMORY = 16 * 2**20


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Pipes and gzipped files are copied to a nameless temporary file."""
    with ExitStack() as stack:
        stream: IO[bytes] = sys.stdin.buffer
        if str(path) != "-":
            stream = stack.enter_context(path.open("rb"))
        if stream is sys.stdin.buffer or not stream.seekable():
            copy = stack.enter_context(tempfile.SpooledTemporaryFile(_IN_MEMORY))
            shutil.copyfileobj(stream, copy)
            stream = copy
        if first_bytes(stream, 2) == b"\x1f\x8b":
            copy = stack.enter_context(tempfile.SpooledTemporaryFile(_IN_MEMORY))
            _unpack(stream, copy)
            stream = copy
        yield stream


def first_bytes(stream: IO[bytes], count: int) -> bytes:
    stream.seek(0)
    start = stream.read(count)
    stream.seek(0)
    return start


def size_of(stream: IO[bytes]) -> int:
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    return size


def _unpack(stream: IO[bytes], copy: IO[bytes]) -> None:
    try:
        with gzip.GzipFile(fileobj=stream, mode="rb") as unpacked:
            while block := unpacked.read(2**20):
                check_unpacked(copy.tell() + len(block), stream.tell())
                copy.write(block)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise SkewtreeError(f"The gzip file is damaged or cut short: {error}.") from error


class _Borrowing(io.TextIOWrapper):
    def close(self) -> None:
        """The stream is left to its owner, who may read it again."""


class Text:
    """Decoded text, in which every line ends in a line feed."""

    def __init__(self, stream: IO[bytes], encoding: str | None) -> None:
        self._encoding = encoding or _encoding_of(stream)
        self._text = _Borrowing(stream, self._encoding)
        self.rewind()

    def rewind(self) -> None:
        self._text.seek(0)
        if self._decoded(self._text.read, 1) != "\ufeff":
            self._text.seek(0)

    def __iter__(self) -> Text:
        return self

    def __next__(self) -> str:
        if line := self.block(0):
            return line
        raise StopIteration

    def block(self, size: int) -> str:
        """About this many characters, up to the end of a line."""
        start = self._decoded(self._text.read, size) if size else ""
        end = self._decoded(self._text.readline, LONGEST_LINE)
        if len(end) == LONGEST_LINE:
            raise SkewtreeError(
                f"A line is longer than the limit of {LONGEST_LINE:,} characters. Is it a table?"
            )
        return start + end

    def _decoded(self, read: Callable[[int], str], size: int) -> str:
        try:
            return read(size)
        except UnicodeError as error:
            raise SkewtreeError(
                f"The text is not all {self._encoding} ({error}). Name its encoding, as in "
                f"{option('encoding', 'cp1252')}."
            ) from error


def _encoding_of(stream: IO[bytes]) -> str:
    start = first_bytes(stream, _BLOCK)
    blocks = iter(partial(stream.read, _BLOCK), b"")
    sample = next((block + stream.read(_BLOCK) for block in blocks if not block.isascii()), start)
    found = chardet.detect(sample, include_encodings=_LIKELY, no_match_encoding=None)["encoding"]
    if found is None:
        raise SkewtreeError(
            "The file is not text, xlsx, xls or Parquet. Save the table in one of those forms, or "
            f"name its encoding, as in {option('encoding', 'utf-16')}."
        )
    if found.lower().startswith("utf"):
        return found
    if sample.isascii():  # any of the rest would do, and this one decodes fastest
        return "utf-8"
    notify(
        f"The text is read as {found}. If letters look wrong, name its encoding, as in "
        f"{option('encoding', 'cp1250')}."
    )
    return found
