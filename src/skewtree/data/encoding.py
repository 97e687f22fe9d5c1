"""A user's table to encoded columns: inferring a schema to fit, or following one to predict."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, get_args

import numpy as np
from msgspec.structs import replace

from skewtree.data.changes import Changes, check_meaning
from skewtree.data.conversion import (
    as_levels,
    check_nothing_merged,
    convert,
    levels_present,
    respelled,
)
from skewtree.data.inference import (
    column_for,
    identifier_notice,
    is_identifier,
    may_number_rows,
    wants_levels,
)
from skewtree.data.schema import UNSEEN, Column, Kind, Level, Schema
from skewtree.data.sources import RawColumn, Source, open_source
from skewtree.data.table import Table, blank
from skewtree.data.units import TIMES
from skewtree.runtime.arrays import Array, Floats
from skewtree.runtime.errors import SkewtreeError, listing, suggestion
from skewtree.runtime.threads import Threads

#: A kind, or the levels of an ordinal column in their order, by column name or position.
#: A refit gives its model's own columns.
ColumnKinds = Mapping[Any, str | Sequence[Level] | Column]
#: A shorter column's time goes into Python, which threads cannot share.
_LEAST_SHARED = 10_000


class Encoded(NamedTuple):
    schema: Schema
    table: Table
    notices: list[str]


def encode_for_fitting(
    source: Source,
    kinds: ColumnKinds | None,
    skip_identifiers: bool,
    rows: Array | None = None,
    n_jobs: int | None = 1,
) -> Encoded:
    """Infer each column's meaning and encode it. `rows` keeps only those rows."""
    check_shape(source.shape)
    n_columns = source.shape[1]
    names = source.names or [f"x{i}" for i in range(n_columns)]
    given = kinds_by_position(kinds, names)
    skip_identifiers = skip_identifiers and n_columns > 1
    if rows is not None:
        source = only_rows(source, rows)

    # A float matrix is used as it stands; only the columns that might be special are opened.
    values: Any = [None] * n_columns
    special: Sequence[int] = range(n_columns)
    if source.matrix is not None:
        values = np.require(source.matrix, np.float64, "A").T
        suspects = np.flatnonzero(may_number_rows(source.matrix)) if skip_identifiers else ()
        special = sorted({*given, *suspects})
        values = list(values) if special else values
    columns = [Column(name, "numeric") for name in names]
    unused, notices = blank(source.shape[0]), []

    def encoded(i: int) -> tuple[Column, Floats]:
        if not (isinstance(kind := given.get(i), str) and kind == "ignore"):
            raw = source.column(i)
            if isinstance(known := (kinds or {}).get(names[i]), Column):
                return _encoded_again(raw, known)
            if not (kind is None and skip_identifiers and is_identifier(raw, names[i])):
                raw = as_levels(raw) if wants_levels(kind) else raw
                column = column_for(raw, names[i], kind)
                return column, encoded_as(raw, column)
        return Column(names[i], "ignore"), unused

    for i, (columns[i], values[i]) in _by_column(encoded, special, source.shape[0], n_jobs):
        if columns[i].kind == "ignore" and i not in given:
            notices.append(identifier_notice(names[i]))
    schema = Schema(tuple(columns), named=source.names is not None)
    return Encoded(schema, Table(values, source.shape[0]), notices)


def _encoded_again(raw: RawColumn, column: Column) -> tuple[Column, Floats]:
    """Training values, read as a model's column reads them. A nominal one takes their levels."""
    if column.kind == "nominal":
        raw = respelled(as_levels(raw), column)
        column = replace(column, levels=column_for(raw, column.name, "nominal").levels)
    check_meaning(raw, values := encoded_as(raw, column), column)
    return column, values


def check_shape(shape: tuple[int, int]) -> None:
    if 0 in shape:
        what = "0 rows" if shape[0] == 0 else "0 feature(s)"
        raise SkewtreeError(
            f"The table has {what} (shape={shape}) while a minimum of 1 is required."
        )


def encode_for_predicting(
    table: Any,
    schema: Schema,
    used: Collection[int],
    strict: bool,
    owner: str,
    n_jobs: int | None = 1,
) -> Table:
    """Encode the `used` columns as in training. `strict` refuses levels that are new."""
    source = open_source(table)
    n_rows = source.shape[0]
    positions = _positions(source, schema, used, owner)
    plain = source.matrix is not None and all(_is_plain(schema.columns[i]) for i in used)
    changes = Changes()
    if plain and positions is None:
        matrix = np.require(source.matrix, np.float64, "A").T
        if n_rows > 1:
            changes.count_missing(schema, list(used), matrix)
            changes.report(strict)
        return Table(matrix, n_rows)
    values = [blank(n_rows)] * len(schema.columns)

    def encoded(i: int) -> tuple[Floats, int, list[Any]]:
        raw, column = source.column(i if positions is None else positions[i]), schema.columns[i]
        check_meaning(raw, found := convert(raw, column), column)
        if column.has_levels and (new := found == UNSEEN).any():
            return found, int(new.sum()), _levels_at(raw, new)
        return found, 0, []

    for i, (values[i], n_new, levels) in _by_column(encoded, list(used), n_rows, n_jobs):
        if n_new:
            changes.add_unseen(schema.columns[i].name, n_new, levels)
    changes.count_missing(schema, list(used), values)
    changes.report(strict)
    return Table(values, n_rows)


def _is_plain(column: Column) -> bool:
    """Whether floats can be used as they stand."""
    has_codes = column.notation and column.notation.codes
    return column.kind == "numeric" and column.unit not in ("%", *TIMES) and not has_codes


def _by_column[Result](
    work: Callable[[int], Result], columns: Sequence[int], n_rows: int, n_jobs: int | None
) -> Iterator[tuple[int, Result]]:
    """On threads, once the first columns have shown that the work is worth them."""
    start, done = time.perf_counter(), 0
    while done < len(columns):
        yield columns[done], work(columns[done])
        done += 1
        each = (time.perf_counter() - start) / done
        if n_rows >= _LEAST_SHARED and each > 2e-4 and each * (len(columns) - done) > 2e-3:
            yield from zip(columns[done:], Threads(n_jobs).each(work, columns[done:]), strict=True)
            return


def _levels_at(raw: RawColumn, rows: Array) -> list[Any]:
    levels = as_levels(raw)
    return levels_present(levels._replace(values=levels.values[rows]))


def _positions(
    source: Source, schema: Schema, used: Collection[int], owner: str
) -> dict[int, int] | None:
    """Where the source holds each used column, or None if it holds all in the schema's order."""
    if source.names is not None and schema.named:
        if source.names == schema.names:
            return None
        found = {name: i for i, name in enumerate(source.names)}
        absent = [name for i in used if (name := schema.columns[i].name) not in found]
        if absent:
            raise SkewtreeError(
                f"The table lacks columns that the tree uses: {listing(absent)}."
                f"{suggestion(absent[0], set(found) - set(schema.names))}"
            )
        return {i: found[schema.columns[i].name] for i in used}
    if source.shape[1] != len(schema.columns):
        raise SkewtreeError(
            f"X has {source.shape[1]} features, but {owner} is expecting {len(schema.columns)} "
            "features as input. Without names, columns are matched by position."
        )
    return None


def only_rows(source: Source, rows: Array) -> Source:
    def column(i: int) -> RawColumn:
        raw = source.column(i)
        missing = None if raw.missing is None else raw.missing[rows]
        return raw._replace(values=raw.values[rows], missing=missing)

    matrix = None if source.matrix is None else source.matrix[rows]
    return Source((len(rows), source.shape[1]), source.names, column, matrix)


def column_position(key: object, names: Sequence[str], option: str) -> int:
    """The column that a key of `option` means: a name, or else a position."""
    if str(key) in names:
        return names.index(str(key))
    if isinstance(key, int | np.integer) and 0 <= key < len(names):
        return int(key)
    raise SkewtreeError(
        f"{option} names the column {key!r}, which the table lacks.{suggestion(key, names)} "
        f"Its columns are {listing(names)}."
    )


def kinds_by_position(kinds: ColumnKinds | None, names: list[str]) -> dict[int, Any]:
    if kinds is None:
        return {}
    if not isinstance(kinds, Mapping):
        raise SkewtreeError(f"column_kinds must map column names to kinds, not {kinds!r}.")
    kinds = {
        key: _kind_of(kind) if isinstance(kind, Column) else kind for key, kind in kinds.items()
    }
    for key, kind in kinds.items():
        if not (kind in get_args(Kind) if isinstance(kind, str) else isinstance(kind, Sequence)):
            raise SkewtreeError(
                f"Column {key!r} cannot have the kind {kind!r}. Choose from "
                f"{listing(get_args(Kind))}, or list its levels in order."
            )
    return {column_position(key, names, "column_kinds"): kind for key, kind in kinds.items()}


def _kind_of(column: Column) -> Any:
    return list(column.levels) if column.kind == "ordinal" else column.kind


def encoded_as(raw: RawColumn, column: Column) -> Floats:
    """Encode training values. Unlike in prediction, none may be unseen or merge with another."""
    values = convert(raw, column)
    if column.kind == "ordinal" and (stray := values == UNSEEN).any():
        raise SkewtreeError(
            f"The order given for column {column.name!r} leaves out "
            f"{listing(_levels_at(raw, stray))}."
        )
    check_nothing_merged(raw, values, column.name)
    return values
