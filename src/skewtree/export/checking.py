"""Running an export on a table, and comparing every row with `predict`."""

import dataclasses
import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

import numpy as np
import pandas as pd

from skewtree.data.changes import one_notice_of_changes
from skewtree.data.schema import Column, spelling
from skewtree.data.table import Table
from skewtree.explanation.reason_lists import ReasonLists
from skewtree.explanation.reasons import reason_columns
from skewtree.export.connections import in_memory
from skewtree.export.dialects import DIALECTS, dialect_name
from skewtree.export.excel_check import run_workbook
from skewtree.export.loading import TYPES, load
from skewtree.export.onnx import graph_inputs, tree_onnx
from skewtree.export.outputs import reason_names
from skewtree.export.pmml_check import run_pmml
from skewtree.export.python import tree_python
from skewtree.export.samples import CheckSample, sample_of
from skewtree.export.spellings import notation_of
from skewtree.export.sql import output_columns, tree_sql
from skewtree.model.fitted_model import FittedModel, encode_table, prediction_columns, route
from skewtree.runtime.errors import SkewtreeError, counted, listing, rows_named
from skewtree.runtime.extras import optional

_ROWS_AT_A_TIME = 100_000
_RUNNABLE = ("sql", "python", "onnx", "excel", "pmml")


@dataclasses.dataclass(frozen=True)
class Check:
    """The result of `check_export`. True if no row differs in prediction, leaf or probability.

    Probabilities must agree to the bit, or in a workbook to its 15 digits.
    """

    n_rows: int
    #: The positions of the rows that differ.
    differing: tuple[int, ...]
    #: What was run, and on what.
    checked: str = ""
    #: How many of those rows got no prediction, because the export could not read a value.
    n_unanswered: int = 0

    def __bool__(self) -> bool:
        return not self.differing

    def __str__(self) -> str:
        rows = counted(self.n_rows, "row")
        conclusion = f"The export gives the same prediction, leaf and probabilities on all {rows}."
        if not self:
            where = rows_named(self.differing)
            conclusion = (
                f"The export differs from predict on {len(self.differing):,} of {rows}: {where}."
            )
        if self.n_unanswered:
            conclusion += (
                f" It gives no answer for {self.n_unanswered:,} of them, which hold a value in a "
                "form that it does not read. The export's top says what each column must hold."
            )
        return f"{self.checked}\n{conclusion}".lstrip()


def check_export(
    model: FittedModel,
    X: Any,
    to: str,
    dialect: str,
    connection: Any,
    prefix: str,
    options: Any,
    lists: ReasonLists | None = None,
) -> Check:
    """Check an export on a table in memory, or on a file that is read with these `options`."""
    if to not in _RUNNABLE:
        raise SkewtreeError(f"Only {listing(_RUNNABLE)} exports can be run, not {to!r}.")
    sample = sample_of(model, X, options)
    table = encode_table(model, sample.X)
    if not table.n_rows:
        raise SkewtreeError("The table has no rows to check.")
    if to == "sql":
        found, checked = _run_sql(model, sample, _runnable(dialect), connection, prefix, lists)
    elif to == "python":
        found, checked = _run_python(model, sample, table, lists)
    elif to == "excel":
        found, checked = run_workbook(model, sample, table)
    elif to == "pmml":  # its reasons are ranked in PMML's own way, and compared as it is run
        (found, checked), lists = run_pmml(model, sample, table, lists), None
    else:
        found, checked = _run_onnx(model, sample, table)
    if len(found) != table.n_rows:
        raise SkewtreeError(
            f"{checked} That gave {counted(len(found), 'row')}, where predict reads "
            f"{table.n_rows:,}. Remove what is no row of the table, such as titles and totals."
        )
    return _compared(model, [(table, found)], checked, lists)


def check_table(
    model: FittedModel,
    to: str,
    dialect: str,
    connection: Any,
    table: str | Sequence[str],
    prefix: str,
    lists: ReasonLists | None = None,
) -> Check:
    """Check SQL on a table in the database. One SELECT gives each row's inputs and outputs."""
    if to != "sql" or connection is None:
        raise SkewtreeError("A `table` is for checking SQL, and needs an open `connection`.")
    syntax, schema = DIALECTS[dialect := _runnable(dialect)], model.schema
    columns = {i: schema.columns[i] for i in model.tree.used_columns}
    outputs = [*map(syntax.name, _compared_columns(model, prefix, lists))]
    wanted = ", ".join([*outputs, *(_fetched(each, dialect) for each in columns.values())])

    def parts(fetch: Callable[[int], Any]) -> Iterator[tuple[Table, list[Any]]]:
        while rows := fetch(_ROWS_AT_A_TIME):
            values = dict(zip(columns, list(zip(*rows, strict=True))[len(outputs) :], strict=True))
            given = range(len(schema.columns)) if not schema.named else columns
            frame = pd.DataFrame(
                {
                    schema.names[i]: _series(values.get(i, ()), schema.columns[i], dialect)
                    for i in given
                },
                index=range(len(rows)),
            )
            yield encode_table(model, frame), [row[: len(outputs)] for row in rows]

    query, name = tree_sql(model, table, dialect, prefix, lists), syntax.table(table)
    checked = f"Ran the query on {name} in {syntax.title}, and predict on that table's values."
    with _reported(syntax.title), closing(connection.cursor()) as cursor, one_notice_of_changes():
        # A cursor of DuckDB's is another session, which sees no temporary table or frame.
        session = connection if dialect == "duckdb" else cursor
        session.execute(f"SELECT {wanted} FROM ({query}) AS checked")
        result = _compared(model, parts(session.fetchmany), checked, lists)
    if not result.n_rows:
        raise SkewtreeError(f"The table {name} has no rows to check.")
    return result


def _fetched(column: Column, dialect: str) -> str:
    """A column for `predict`, in a form whose time zone every driver keeps."""
    syntax = DIALECTS[dialect]
    name = syntax.name(column.name)
    if column.zoned and dialect == "mysql":
        return f"CONCAT({syntax.dates[True].format(name)}, 'Z')"
    return syntax.string.format(name) if column.zoned and dialect == "duckdb" else name


def _series(values: Sequence[Any], column: Column, dialect: str) -> pd.Series:
    def plain(value: Any) -> Any:
        if value in (b"\0", b"\1"):  # MySQL's BIT
            return value[0]
        if column.zoned and dialect == "sqlite" and isinstance(value, str):
            with suppress(ValueError):  # its own dates are in UTC, without saying so
                return pd.to_datetime(value, utc=True, format="ISO8601")
        return value

    return pd.Series([*map(plain, values)], dtype=object)


def _compared_columns(model: FittedModel, prefix: str, lists: ReasonLists | None) -> list[str]:
    """A query's outputs, without the key of its reasons."""
    return output_columns(model, prefix, lists)[: -1 if reason_names(lists) else None]


def _compared(
    model: FittedModel,
    parts: Iterable[tuple[Table, list[Any]]],
    checked: str,
    lists: ReasonLists | None = None,
) -> Check:
    n_rows, n_unanswered, differing = 0, 0, []
    for table, found in parts:
        outputs = list(prediction_columns(model, reached := route(model, table)).values())
        reasons = reason_columns(lists, table, reached.leaves) if lists else {}
        outputs += (reasons[name].to_numpy(object, na_value=None) for name in reason_names(lists))
        expected = zip(*(each.tolist() for each in outputs), strict=True)
        pairs = enumerate(zip(expected, found, strict=True), n_rows)
        differing += [row for row, (ours, its) in pairs if ours != tuple(its)]
        n_unanswered += sum(row[0] is None for row in found)
        n_rows += len(found)
    return Check(n_rows, tuple(differing), checked, n_unanswered)


def _run_python(
    model: FittedModel, sample: CheckSample, table: Table, lists: ReasonLists | None
) -> tuple[list[Any], str]:
    module: dict[str, Any] = {}
    exec(tree_python(model, lists), module)
    cells = sample.delimited.cells if sample.delimited else sample.cells
    named = {model.schema.names[i]: own.values for i, own in cells.items()}

    def scored(row: int) -> tuple[Any, ...]:
        try:
            score = module["score"]({name: values[row] for name, values in named.items()})
        except ValueError:
            return (None,)
        found = [score["prediction"], score["leaf"], *score["probabilities"].values()]
        found += [score["total"]] if model.is_scorecard else []
        for name in reason_names(lists):
            field, rank = name.split("_")
            found += score[f"{field}s"][int(rank) - 1 : int(rank)] or [None]
        return tuple(found)

    given = "text, with None for an empty cell" if sample.delimited else "values"
    return [*map(scored, range(table.n_rows))], f"Ran the module on {sample.name}'s {given}."


def _run_onnx(model: FittedModel, sample: CheckSample, table: Table) -> tuple[list[Any], str]:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    session, feed = optional("onnxruntime", "onnx").InferenceSession(tree_onnx(model)), {}
    for i, (name, missing) in graph_inputs(model).items():
        column, cells = model.schema.columns[i], sample.cells.get(i)
        values = cells.values if cells else [None] * table.n_rows
        if missing is not None:
            feed[name] = np.array([missing if v is None else spelling(v) for v in values], object)
        elif cells is None or cells.form in ("number", "integer", "boolean"):
            feed[name] = np.array(values, dtype=float)
        elif column.has_levels:  # numbers that came as text: any other number is a new level
            new = max([0, *map(float, column.levels), *notation_of(column).codes]) * 2 + 1
            codes = np.nan_to_num(table.columns[i], nan=-2).astype(int)
            feed[name] = np.array([*column.levels, np.nan, new], dtype=float)[codes]
        else:
            feed[name] = np.array(table.columns[i], dtype=float)
    columns = [column for each in session.run(None, feed) for column in np.atleast_2d(each.T)]
    found = list(zip(*(column.tolist() for column in columns), strict=True))
    return found, f"Ran the graph on {sample.name}'s values, as skewtree read them."


def _run_sql(
    model: FittedModel,
    sample: CheckSample,
    dialect: str,
    connection: Any,
    prefix: str,
    lists: ReasonLists | None,
) -> tuple[list[Any], str]:
    syntax, name = DIALECTS[dialect], f"skewtree_check_{uuid.uuid4().hex[:8]}"
    query = tree_sql(model, name, dialect, prefix, lists)
    outputs = _compared_columns(model, prefix, lists)
    order = f"{name}_row"
    columns = {i: model.schema.columns[i] for i in model.tree.used_columns}
    if connection is None and dialect not in ("sqlite", "duckdb"):
        raise SkewtreeError(
            f"Checking {syntax.title} needs a server, in which a temporary table is made. "
            "Give --connect URL, or in Python an open `connection`."
        )
    with ExitStack() as stack:
        connection = connection or stack.enter_context(closing(in_memory(dialect)))
        cursor = stack.enter_context(closing(connection.cursor()))
        stack.enter_context(_reported(syntax.title))
        how = load(cursor, dialect, name, order, sample, columns)
        wanted = ", ".join(map(syntax.name, outputs))
        cursor.execute(f"SELECT {wanted} FROM ({query}) AS checked ORDER BY {order}")
        found = list(cursor.fetchall())
        cursor.execute(f"DROP TABLE {name}")
    return found, f"Ran the query in {syntax.title} on {sample.name}, loaded {how}."


def _runnable(dialect: str) -> str:
    if (dialect := dialect_name(dialect)) not in TYPES:
        raise SkewtreeError(
            f"{DIALECTS[dialect].title} cannot be run from here. Check the same rules with the "
            "dialect 'sqlite', and compare the query's output in your database with predict's."
        )
    return dialect


@contextmanager
def _reported(database: str) -> Iterator[None]:
    try:
        yield
    except SkewtreeError:
        raise
    except Exception as error:  # each driver has its own classes
        raise SkewtreeError(f"{database} could not run the check: {error}") from error
