"""Parquet files, and a folder of them as one table. Columns keep their types."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple, Self
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet

from skewtree.data.schema import check_columns, check_unpacked
from skewtree.io.companions import files_within
from skewtree.io.streams import first_bytes, size_of
from skewtree.runtime.errors import SkewtreeError, listing

ROWS_AT_A_TIME = 2**16
_SUFFIXES = (".parquet", ".parq", ".pq")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
#: A piece has about this many cells at most, unless one row group has more.
_PIECE_CELLS = 8_000_000
#: Smaller tables are cut into about this many pieces, for the workers to share.
_LEAST_PIECES = 32


def is_parquet(stream: IO[bytes]) -> bool:
    return first_bytes(stream, 5) == b"PAR1\x15"


class Parquet:
    def __init__(self, stream: IO[bytes]) -> None:
        packed = size_of(stream)
        with _damage_reported():
            self._file = pyarrow.parquet.ParquetFile(
                stream,
                pre_buffer=False,
                buffer_size=2**20,
                coerce_int96_timestamp_unit="us",  # nanoseconds reach only from 1677 to 2262
            )
            facts, names = self._file.metadata, self._file.schema_arrow.names
            groups = [facts.row_group(i) for i in range(facts.num_row_groups)]
        check_columns(len(names))
        # A run of equal values is stored once, so each cell counts for a byte at least.
        sizes = (max(group.total_byte_size, group.num_rows * len(names)) for group in groups)
        check_unpacked(sum(sizes), packed)
        if len(set(names)) < len(names):
            raise SkewtreeError("The names of its columns repeat. Give each its own.")
        self.schema, self.group_sizes = self._file.schema_arrow, [g.num_rows for g in groups]
        self.names = [name for name in names if not re.fullmatch(r"__index_level_\d+__", name)]

    def tables(self, names: Sequence[str], groups: Sequence[int] = ()) -> Iterator[pa.Table]:
        """These columns, some rows at a time. There is always one table, if only an empty one.

        With `groups`, only those row groups are read.
        """
        with _damage_reported():
            if not self._file.metadata.num_rows:
                yield self._file.schema_arrow.empty_table().select(names)
            for group in groups or range(self._file.num_row_groups):
                for batch in self._file.iter_batches(ROWS_AT_A_TIME, [group], names, False):
                    batch.validate(full=True)
                    yield pa.Table.from_batches([batch]).select(names)


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise SkewtreeError(f"The Parquet file is damaged or cut short: {error}") from error


class _Group(NamedTuple):
    """A row group. `file` is relative to the folder."""

    file: str
    number: int
    first_row: int
    n_rows: int


class Folder:
    """Some row groups of files with the same columns. It holds none open, and can be pickled."""

    def __init__(self, root: Path, schema: pa.Schema, groups: Sequence[_Group]) -> None:
        self.root, self._schema, self._groups = root, schema, groups
        self.names: list[str] = schema.names

    @classmethod
    def found(cls, path: Path) -> Self:
        """The files in and below a folder, in natural order, or else the one file at `path`."""
        root = (path if path.is_dir() else path.parent).resolve()
        listed = files_within(path) if path.is_dir() else [path]
        files = [file for file in listed if file.suffix.lower() in _SUFFIXES or _is_parquet(file)]
        if not files:
            raise SkewtreeError(
                "It is a folder with no Parquet files."
                if path.is_dir()
                else "Workers read only Parquet. Write it as that, or leave out --scheduler."
            )
        names = [file.relative_to(path if path.is_dir() else path.parent) for file in files]
        schemas, groups = {}, []
        for name in sorted((name.as_posix() for name in names), key=_natural):
            with _opened(root, name) as file:
                own, first = [file.schema.field(column) for column in file.names], 0
                keys = [(key, _key_type(value)) for key, value in _keys(name).items()]
                schemas[name] = pa.schema(own + [key for key in keys if key[0] not in file.names])
                for number, n_rows in enumerate(file.group_sizes):
                    groups.append(_Group(name, number, first, n_rows))
                    first += n_rows
        return cls(root, _common_schema(schemas), [group for group in groups if group.n_rows])

    @property
    def origin(self) -> str:
        """Where it starts, for messages that count rows from there."""
        file, _, first_row, _ = self._groups[0] if self._groups else _Group(str(self.root), 0, 0, 0)
        start = f"the rows from {first_row:,} on of {file}" if first_row else file
        return start + (
            " and the next files" if self._groups and self._groups[-1].file != file else ""
        )

    def without_rows(self) -> Folder:
        return Folder(self.root, self._schema, [])

    def pieces(self) -> list[Folder]:
        """Consecutive parts, of which there is at least one."""
        n_rows = sum(group.n_rows for group in self._groups)
        most = min(_PIECE_CELLS / max(len(self.names), 1), n_rows / _LEAST_PIECES)
        pieces: list[list[_Group]] = [[]]
        size = 0
        for group in self._groups:
            if size and size + group.n_rows > most:
                pieces.append([])
                size = 0
            pieces[-1].append(group)
            size += group.n_rows
        return [Folder(self.root, self._schema, groups) for groups in pieces]

    def tables(self, names: Sequence[str]) -> Iterator[pa.Table]:
        """As `Parquet.tables`."""
        schema = pa.schema([self._schema.field(name) for name in names])
        if not self._groups:
            yield schema.empty_table()
        by_file: dict[str, list[int]] = {}
        for group in self._groups:
            by_file.setdefault(group.file, []).append(group.number)
        for name, numbers in by_file.items():
            with _opened(self.root, name) as file:
                stored = [column for column in names if column in file.names] or file.names[:1]
                for table in file.tables(stored, numbers):
                    yield _completed(table, schema, _keys(name))


def _is_parquet(file: Path) -> bool:
    with file.open("rb") as stream:
        return is_parquet(stream)


def _natural(name: str) -> list[Any]:
    """So that part.2 comes before part.10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]


@contextmanager
def _opened(root: Path, name: str) -> Iterator[Parquet]:
    try:
        with (root / name).open("rb") as stream:
            yield Parquet(stream)
    except OSError as error:
        raise SkewtreeError(
            f"{name}: {error.strerror or error}. On a cluster, every worker needs it at that path."
        ) from error
    except SkewtreeError as error:
        raise SkewtreeError(f"{name}: {error}") from error.__cause__


def _keys(name: str) -> dict[str, str | None]:
    """The columns that a file's path gives, as in `year=2024/part.0.parquet`."""
    pairs = (part.split("=", 1) for part in name.split("/")[:-1] if "=" in part)
    return {unquote(key): None if value == _NO_VALUE else unquote(value) for key, value in pairs}


def _key_type(value: str | None) -> pa.DataType:
    if value is None:
        return pa.null()
    return pa.int64() if re.fullmatch(r"0|-?[1-9]\d{0,17}", value) else pa.string()


def _common_schema(schemas: dict[str, pa.Schema]) -> pa.Schema:
    (first, wanted), fields = next(iter(schemas.items())), []
    for name, schema in schemas.items():
        if odd := sorted(set(schema.names) ^ set(wanted.names)):
            raise SkewtreeError(
                f"Its files have different columns: only one of {first} and {name} has "
                f"{listing(odd)}. Give them all the same."
            )
    for column in wanted.names:
        types = {schema.field(column).type: name for name, schema in schemas.items()}
        from_path = column in _keys(first) and pa.string() in types
        fields.append((column, pa.string() if from_path else _common_type(column, types)))
    return pa.schema(fields)


def _common_type(column: str, types: dict[pa.DataType, str]) -> pa.DataType:
    def unified(kinds: Any) -> pa.DataType:
        schemas = [pa.schema([(column, kind)]) for kind in kinds]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type

    for kinds in (
        types,
        [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in types],
    ):
        try:
            return unified(kinds)
        except pa.ArrowException:
            continue
    found = " and ".join(f"{kind} in {name}" for kind, name in types.items())
    raise SkewtreeError(f"Column {column!r} is {found}. Give it one type.")


def _completed(table: pa.Table, schema: pa.Schema, keys: dict[str, str | None]) -> pa.Table:
    """With the columns from its path, and with the types that all the files share."""
    columns = [
        table[name] if name in table.column_names else pa.repeat(pa.scalar(keys[name]), len(table))
        for name in schema.names
    ]
    try:
        return pa.table(columns, schema.names).cast(schema)
    except pa.ArrowException as error:
        raise SkewtreeError(
            f"A column does not fit the type that other files give it: {error}"
        ) from error
