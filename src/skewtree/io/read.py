"""Reading a table from a file: whole, or some rows at a time for a model to score."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import pandas as pd
import pyarrow as pa

from skewtree.data.read_options import Doubt, ReadOptions
from skewtree.data.schema import Column, Schema
from skewtree.data.sources import WRITTEN
from skewtree.data.text_cells import emptied, trimmed
from skewtree.data.words import Vocabulary, column_named, find_name
from skewtree.io.column_types import (
    ColumnReader,
    reader_for,
    reader_for_other,
    series,
    without_missing,
)
from skewtree.io.companions import data_file
from skewtree.io.formats import TextTable
from skewtree.io.grid import joined
from skewtree.io.parquet import Folder, Parquet, is_parquet
from skewtree.io.streams import open_bytes
from skewtree.io.table_bounds import BY_POSITION, idle_columns, without_sums
from skewtree.runtime.errors import SkewtreeError, counted, notify, noting
from skewtree.runtime.threads import Threads

_MOST_FAULTS = 5
_WORTH_THREADS = 10_000
TableFile = TextTable | Parquet | Folder


def read_table(
    path: str | os.PathLike[str] | Folder, *, schema: Schema | None = None, **options: Any
) -> pd.DataFrame:
    """A table file as a pandas frame, whose types carry each column's kind.

    CSV and other delimited text, xlsx, xls, Parquet, ARFF, KEEL and C4.5 files are told apart by
    their content, and may be gzipped. What is left out gets a notice. What can be read in two ways
    is an error that names the option to give. Rows are numbered from 1, as in a spreadsheet.

    Parameters
    ----------
    path : str or path
        `-` is standard input. A folder of Parquet files is one table.
    schema : Schema, optional
        A model's `schema`. Its columns are read as they were in training.
    sheet : str, int or a list of them, optional
        By name, or by number from 1. The rows of several sheets are joined.
    header : int or bool, optional
        The row that holds the names, True for the table's first row, or False if there is none.
    skip_rows : list of int, optional
        Rows to leave out.
    skip_uneven : bool, default=False
        Leave out rows that have too many or too few cells.
    keep_footer : bool, default=False
        Read the last rows as data even if they look like totals or notes.
    delimiter, encoding : str, optional
        By default they are detected.
    decimal : "." or ",", optional
        The decimal mark, where the numbers do not show it.
    date_order : "dmy" or "mdy", optional
        Whether the day or the month comes first, where the dates do not show it.
    first_year : int, optional
        A two-digit year is one of the hundred from this one.
    na : str, number, a list of them, or a mapping from columns to those, optional
        More words or codes that mean missing. "income=-999" is for that column only.
    not_na : str or list of str, optional
        Usual words for missing that are levels here.
    same_unit : list of str, optional
        Columns whose numbers are taken as they stand, whatever unit they or the model have.
    spellings : "merge" or "keep", optional
        Whether levels such as "Very Low" and "very_low" are one.
    kinds : mapping, optional
        By column: "numeric", "nominal", "ordinal", "boolean", "date", "ignore" (text as it
        stands), or a list of levels in order.
    columns, drop : list of str, optional
        The only columns to read, and columns not to read.
    optional_columns : list of str, optional
        More to read beside `columns`, if the file has them.

    Returns
    -------
    DataFrame
        Its `attrs` say how each column was written, and a model that is fitted on it remembers
        that. Where the file declares its target or weights, `attrs["target"]` and
        `attrs["weight"]` name them.

    Examples
    --------
    >>> st.read_table("examples/german_credit.csv", columns=["age", "class"]).shape
    (1000, 2)
    """
    given = ReadOptions(**options)
    with _opened(path, schema) as source:
        return _whole(source(given), schema, given)


def read_as_written(path: Path) -> pd.DataFrame:
    """A table whose every cell is text, so that a code such as 007 keeps its zeros."""
    plainly: dict[str, Any] = {"header": True, "keep_footer": True, "spellings": "keep"}
    names = read_table(path, **plainly).columns
    return read_table(path, kinds=dict.fromkeys(names, "nominal"), **plainly)


def read_despite_doubts(path: Path, **options: Any) -> tuple[pd.DataFrame, list[str]]:
    """A table, and the errors that `read_table` would raise. Each is met with its `Doubt.cure`."""
    doubts: list[str] = []
    with _opened(path, None) as source:
        while True:
            notices, given = list[str](), ReadOptions(**options)
            try:
                with noting(notices):
                    table = _whole(source(given), None, given)
                break
            except Doubt as doubt:
                doubts += str(doubt).split("\n")
                options |= doubt.cure
    for notice in notices:
        notify(notice)
    return table, doubts


def _whole(source: TableFile, schema: Schema | None, options: ReadOptions) -> pd.DataFrame:
    names = _as_in_training(source.names, schema)
    wanted = _wanted(names, options)
    if isinstance(source, TextTable):
        return _interpreted(source, names, wanted, schema, options)
    table = pa.concat_tables(source.tables([source.names[i] for i in wanted]))
    return _typed({names[i]: table[source.names[i]] for i in wanted}, len(table), names, options)


def _typed(
    columns: dict[str, Any], n_rows: int, names: list[str], options: ReadOptions
) -> pd.DataFrame:
    """Columns that have their own types, less any values that are given as missing."""
    own, written = options.by_column(names), []
    for name, values in columns.items() if options.na else ():
        if given := own(name).na:
            columns[name], column = without_missing(name, values, given)
            written.append(column)
    return _frame({name: series(values) for name, values in columns.items()}, n_rows, written)


def column_names(path: str | os.PathLike[str], schema: Schema, **options: Any) -> list[str]:
    """As the file spells them, reading only its top."""
    with _opened(path, schema) as source:
        return source(ReadOptions(**options)).names


class Chunk(NamedTuple):
    features: pd.DataFrame
    #: The columns to pass on, as the file has them.
    kept: pd.DataFrame


def read_chunks(
    path: str | os.PathLike[str] | Folder,
    schema: Schema,
    used: Sequence[int],
    keep: Sequence[str] = (),
    others: Sequence[Column] = (),
    needed: Sequence[str] = (),
    **options: Any,
) -> Iterator[Chunk]:
    """The `used` columns of a schema, some rows at a time, and at least once.

    Text is read twice. The first pass settles each column's notation and meets any fault, so the
    chunks hold what `read_table` would give wherever they are cut.

    Those of the `others` that the file has are typed and come with the kept columns. It must have
    the `needed` ones.
    """
    given = ReadOptions(**options)
    with _opened(path, schema) as opened:
        source = opened(given)
        names = _as_in_training(source.names, schema)
        columns = {_position(schema.names[i], names, "The model"): schema.columns[i] for i in used}
        kept = [_position(name, names, "--keep") for name in keep]
        further = {
            each: _position(each.name, names, "An option")
            for each in others
            if each.name in needed or find_name(each.name, names) is not None
        }

        def passed_on(texts: list[Any], typed: Any, n_rows: int) -> pd.DataFrame:
            arrays = map(pd.arrays.ArrowExtensionArray, texts)
            found = {names[i]: own for i, own in zip(kept, arrays, strict=True)}
            return _frame(found | dict(typed.items()), n_rows, [])

        if not isinstance(source, TextTable):
            for table in source.tables(
                [source.names[i] for i in {*columns, *kept, *further.values()} or {0}]
            ):
                features = {names[i]: table[source.names[i]] for i in columns}
                texts = [table[source.names[i]] for i in kept]
                typed: Any = {each.name: table[source.names[i]] for each, i in further.items()}
                typed = typed and _typed(typed, len(table), [*names, *typed], given)
                yield Chunk(
                    _typed(features, len(table), names, given), passed_on(texts, typed, len(table))
                )
            return
        own, marks = given.by_column(names), source.grid.marks_at
        readers = {i: reader_for(each, own(names[i]), marks(i)) for i, each in columns.items()}
        more: dict[str, tuple[int, Any]] = {}
        for table, rows, _ in source.cells():
            more = more or {
                each.name: (i, reader_for_other(each, table.column(i), own(names[i]), marks(i)))
                for each, i in further.items()
            }
            for i, reader in (*readers.items(), *more.values()):
                reader.read(table.column(i), rows)
        for _, reader in (*readers.items(), *more.values()):
            if notice := reader.settle():
                notify(notice)
        written = [reader.written(None) for reader in readers.values()]
        for table, rows, _ in source.cells():
            features = {
                names[i]: series(reader.without_codes(reader.read(table.column(i), rows)))
                for i, reader in readers.items()
            }
            texts = [emptied(trimmed(table[i]), [""]) for i in kept]
            typed = {
                name: series(reader.without_codes(reader.read(table.column(i), rows)))
                for name, (i, reader) in more.items()
            }
            yield Chunk(_frame(features, len(rows), written), passed_on(texts, typed, len(rows)))


@contextmanager
def _opened(
    path: str | os.PathLike[str] | Folder, schema: Schema | None
) -> Iterator[Callable[[ReadOptions], TableFile]]:
    """A function from options to the file's table. It can be called again, even for a pipe."""
    if isinstance(path, Folder):
        with reading(path.root):
            yield lambda _: path
        return
    with reading(file := data_file(Path(path))):
        if str(file) != "-" and file.is_dir():
            yield lambda _: Folder.found(file)
            return
        with open_bytes(file) as stream:
            expected, typed = schema.names if schema else [], is_parquet(stream)
            yield (
                lambda given: Parquet(stream) if typed else TextTable(stream, file, given, expected)
            )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Errors in the block name the path."""
    name = "standard input" if str(path) == "-" else path
    try:
        yield
    except OSError as error:
        raise SkewtreeError(f"Cannot read {name}: {error.strerror or error}.") from error
    except SkewtreeError as error:
        raise SkewtreeError(f"Cannot read {name}. {error}") from error.__cause__


def _as_in_training(names: list[str], schema: Schema | None) -> list[str]:
    """The file's names, with a model's spelling for those that differ from it only in case."""
    if schema is None:
        return names
    if not schema.named and len(names) == len(schema.names) and set(names) != set(schema.names):
        return schema.names
    if all(map(BY_POSITION.fullmatch, [*names, *schema.names])) and schema.names[-1] not in names:
        raise SkewtreeError(
            f"It has {counted(len(names), 'column')} and no header, but the model's run to "
            f"{schema.names[-1]}. Give it every column of the training table, in the same order."
        )
    found, known = Vocabulary(names), set(schema.names)
    renamed = {found.find(name): name for name in schema.names}
    return [name if name in known else renamed.get(name, name) for name in names]


def _position(name: str, names: list[str], asker: str) -> int:
    return names.index(column_named(name, names, asker))


def _wanted(names: list[str], options: ReadOptions) -> list[int]:
    wanted = set(range(len(names)))
    if options.columns is not None:
        wanted = {_position(name, names, "An option or the model") for name in options.columns}
        found = (find_name(name, names) for name in options.optional_columns)
        wanted |= {names.index(name) for name in found if name is not None}
    return sorted(wanted - {_position(name, names, "--drop (drop=)") for name in options.drop})


def _interpreted(
    sheet: TextTable,
    names: list[str],
    wanted: list[int],
    schema: Schema | None,
    options: ReadOptions,
) -> pd.DataFrame:
    cells = joined(list(sheet.cells()))
    grid, rows = sheet.grid, cells.rows
    remembered = {column.name: column for column in schema.columns} if schema else {}
    declared = dict(zip(names, grid.declared, strict=False))
    kinds = {column_named(n, names, "--kind (kinds=)"): k for n, k in options.kinds.items()}
    idle = {i for i, column in enumerate(grid.declared) if column.kind == "ignore"}
    if not declared:
        idle = idle_columns(cells, sheet.bounds)
    wanted = [i for i in wanted if i not in idle or names[i] in kinds or names[i] in remembered]
    texts = {names[i]: cells.table.column(i) for i in wanted}
    del cells  # so that each column's text is freed once it has been read

    own, places = options.by_column(names), {name: i for i, name in enumerate(names)}

    def read(name: str) -> tuple[Any, list[str], Column | None]:
        column = ColumnReader(name, texts.pop(name), rows, grid.marks_at(places[name]), own(name))
        try:
            if name in remembered and name not in kinds:
                values = column.as_known(remembered[name])
            elif name in declared and name not in kinds:
                values = column.as_declared(declared[name])
            else:
                values = column.as_kind(kinds.get(name))
        except SkewtreeError as fault:
            return fault, [], None
        return values, column.notices, column.written

    columns, faults, order, written = {}, {}, list(texts), []
    threads = Threads(None if len(rows) > _WORTH_THREADS else 1)
    results: Iterator[Any] = threads.each(read, order)
    for name, (values, notices, column) in zip(order, results, strict=True):
        columns[name] = values
        written += [column] if column else []
        for notice in notices:
            notify(notice)
        if isinstance(values, SkewtreeError):
            faults[name] = str(values)
    if shown := list(faults)[:_MOST_FAULTS]:
        raise Doubt(
            "\n".join(map(faults.__getitem__, shown)), kinds=kinds | dict.fromkeys(shown, "ignore")
        )
    table = _frame(columns, len(rows), written)
    if not (schema or options.keep_footer or grid.declared):
        table = without_sums(table)
    for role, holder in (("target", grid.target), ("weight", grid.weight)):
        if holder in table.columns:
            table.attrs[role] = holder
    return table


def _frame(columns: dict[str, Any], n_rows: int, written: list[Column]) -> pd.DataFrame:
    frame = pd.DataFrame(columns, index=pd.RangeIndex(n_rows), copy=False)
    if written:
        frame.attrs[WRITTEN] = msgspec.json.encode(written).decode()
    return frame
