"""Reading a table from a file: whole, or some rows at a time for a model to score."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from skewtree.data.files.body import idle_columns, without_sums
from skewtree.data.files.cells import emptied, joined, trimmed
from skewtree.data.files.companions import data_file
from skewtree.data.files.folder import Folder
from skewtree.data.files.formats import Sheet
from skewtree.data.files.header import BY_POSITION
from skewtree.data.files.meaning import WholeColumn, reader_for, series
from skewtree.data.files.opening import open_bytes
from skewtree.data.files.options import ReadOptions
from skewtree.data.files.parquet import Parquet, is_parquet
from skewtree.data.files.words import Vocabulary, column_named, find_name
from skewtree.data.schema import Schema
from skewtree.runtime.errors import SkewtreeError, counted, notify
from skewtree.runtime.threads import Threads

_MOST_FAULTS = 5
_WORTH_THREADS = 10_000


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
    keep_footer : bool, default=False
        Read the last rows as data even if they look like totals or notes.
    delimiter, encoding : str, optional
    decimal : "." or ",", optional
    date_order : "dmy" or "mdy", optional
    na, not_na : str or list of str, optional
        More words that mean missing, and usual ones that are levels here.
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
        Where the file declares its target, `attrs["target"]` names it.
    """
    given = ReadOptions(**options)
    with _opened(path, given, schema) as source:
        names = _as_in_training(source.names, schema)
        wanted = _wanted(names, given)
        if isinstance(source, Sheet):
            return _interpreted(source, names, wanted, schema, given)
        table = pa.concat_tables(source.tables([source.names[i] for i in wanted]))
        return _frame({names[i]: series(table[source.names[i]]) for i in wanted}, len(table))


def column_names(path: str | os.PathLike[str], schema: Schema, **options: Any) -> list[str]:
    """As the file spells them, reading only its top."""
    with _opened(path, ReadOptions(**options), schema) as source:
        return source.names


class Chunk(NamedTuple):
    features: pd.DataFrame
    #: The columns to pass on, as the file has them.
    kept: pd.DataFrame


def read_chunks(
    path: str | os.PathLike[str] | Folder,
    schema: Schema,
    used: Sequence[int],
    keep: Sequence[str] = (),
    **options: Any,
) -> Iterator[Chunk]:
    """The `used` columns of a schema, some rows at a time, and at least once.

    Text is read twice. The first pass settles each column's notation and meets any fault, so the
    chunks hold what `read_table` would give wherever they are cut.
    """
    given = ReadOptions(**options)
    with _opened(path, given, schema) as source:
        names = _as_in_training(source.names, schema)
        columns = {_position(schema.names[i], names, "The model"): schema.columns[i] for i in used}
        kept = [_position(name, names, "--keep") for name in keep]

        def chunk(features: dict[int, Any], others: list[Any], n_rows: int) -> Chunk:
            arrays = map(pd.arrays.ArrowExtensionArray, others)
            return Chunk(
                _frame({names[i]: series(values) for i, values in features.items()}, n_rows),
                _frame({names[i]: values for i, values in zip(kept, arrays, strict=True)}, n_rows),
            )

        if not isinstance(source, Sheet):
            for table in source.tables([source.names[i] for i in {*columns, *kept} or {0}]):
                features = {i: table[source.names[i]] for i in columns}
                yield chunk(features, [table[source.names[i]] for i in kept], len(table))
            return
        readers = {i: reader_for(column, source.grid, given) for i, column in columns.items()}
        for table, rows, _ in source.cells():
            for i, reader in readers.items():
                reader.read(table.column(i), rows)
        for reader in readers.values():
            if notice := reader.settle():
                notify(notice)
        for table, rows, _ in source.cells():
            features = {i: reader.read(table.column(i), rows) for i, reader in readers.items()}
            yield chunk(features, [emptied(trimmed(table[i]), [""]) for i in kept], len(rows))


@contextmanager
def _opened(
    path: str | os.PathLike[str] | Folder, options: ReadOptions, schema: Schema | None
) -> Iterator[Sheet | Parquet | Folder]:
    if isinstance(path, Folder):
        with reading(path.root):
            yield path
        return
    with reading(path := data_file(Path(path))):
        if str(path) != "-" and path.is_dir():
            yield Folder.found(path)
            return
        with open_bytes(path) as stream:
            expected = schema.names if schema else []
            yield Parquet(stream) if is_parquet(stream) else Sheet(stream, path, options, expected)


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
    sheet: Sheet, names: list[str], wanted: list[int], schema: Schema | None, options: ReadOptions
) -> pd.DataFrame:
    cells = joined(list(sheet.cells()))
    grid, rows = sheet.grid, cells.rows
    remembered = {column.name: column for column in schema.columns} if schema else {}
    declared = dict(zip(names, grid.declared, strict=False))
    kinds = {column_named(n, names, "--kind (kinds=)"): k for n, k in options.kinds.items()}
    idle = {i for i, column in enumerate(grid.declared) if column.kind == "ignore"}
    if not declared:
        idle = idle_columns(cells, sheet.layout)
    wanted = [i for i in wanted if i not in idle or names[i] in kinds or names[i] in remembered]
    texts = {names[i]: cells.table.column(i) for i in wanted}
    del cells  # so that each column's text is freed once it has been read

    def read(name: str) -> tuple[Any, list[str]]:
        column = WholeColumn(name, texts.pop(name), rows, grid, options)
        try:
            if name in remembered and name not in kinds:
                return column.as_known(remembered[name]), column.notices
            if name in declared and name not in kinds:
                return column.as_declared(declared[name]), column.notices
            return column.as_kind(kinds.get(name)), column.notices
        except SkewtreeError as fault:
            return fault, []

    columns, faults, order = {}, [], list(texts)
    threads = Threads(None if len(rows) > _WORTH_THREADS else 1)
    results: Iterator[Any] = threads.each(read, order)
    for name, (values, notices) in zip(order, results, strict=True):
        columns[name] = values
        for notice in notices:
            notify(notice)
        if isinstance(values, SkewtreeError):
            faults.append(str(values))
    if faults:
        raise SkewtreeError("\n".join(faults[:_MOST_FAULTS]))
    table = _frame(columns, len(rows))
    if not (schema or options.keep_footer or grid.declared):
        table = without_sums(table)
    if grid.target in table.columns:
        table.attrs["target"] = grid.target
    return table


def _frame(columns: dict[str, Any], n_rows: int) -> pd.DataFrame:
    return pd.DataFrame(columns, index=pd.RangeIndex(n_rows), copy=False)
