"""Running an export on a table, and comparing every row with `predict`."""

import dataclasses
import os
import sqlite3
import uuid
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from skewtree.data.conversion import as_levels
from skewtree.data.schema import UNSEEN, Column, spelling
from skewtree.data.sources import open_source
from skewtree.data.table import Table
from skewtree.export.dialects import DIALECTS, dialect_name
from skewtree.export.names import unique_names
from skewtree.export.onnx import graph_inputs
from skewtree.export.sql import holds_large_integers, output_columns
from skewtree.runtime.errors import SkewtreeError, counted, rows_named
from skewtree.runtime.extras import optional

if TYPE_CHECKING:
    from skewtree.model.fitted import Model

#: The column types of the databases that can be run here.
_KINDS = ("numeric", "integer", "boolean", "text", "date", "zoned")
_TYPES = {
    "sqlite": ("REAL", "INTEGER", "INTEGER", "TEXT", "TEXT", "TEXT"),
    "duckdb": ("DOUBLE", "BIGINT", "BOOLEAN", "VARCHAR", "TIMESTAMP", "TIMESTAMPTZ"),
    "postgresql": ("FLOAT8", "BIGINT", "BOOLEAN", "TEXT", "TIMESTAMP", "TIMESTAMPTZ"),
    "mysql": ("DOUBLE", "BIGINT", "BOOLEAN", "TEXT CHARSET utf8mb4", "DATETIME(6)", "DATETIME(6)"),
}
_BATCH = 500


@dataclasses.dataclass(frozen=True)
class Check:
    """It is true if no row differs in its prediction, its leaf or any bit of a probability."""

    n_rows: int
    #: The positions of the rows that differ.
    differing: tuple[int, ...]

    def __bool__(self) -> bool:
        return not self.differing

    def __str__(self) -> str:
        rows = counted(self.n_rows, "row")
        if self:
            return f"The export gives the same prediction, leaf and probabilities on all {rows}."
        where = rows_named(self.differing)
        return f"The export differs from predict on {len(self.differing):,} of {rows}: {where}."


def check_export(model: "Model", X: Any, to: str, dialect: str, connection: Any) -> Check:
    if to not in ("sql", "python", "onnx"):
        raise SkewtreeError(f"Only 'sql', 'python' and 'onnx' exports can be run, not {to!r}.")
    table = model.encode(X)
    if not table.n_rows:
        raise SkewtreeError("The table has no rows to check.")
    cells = _cells(model, X, table)
    if to == "sql":
        found = _run_sql(model, cells, table.n_rows, dialect_name(dialect), connection)
    elif to == "onnx":
        found = _run_onnx(model, cells, table)
    else:
        found = _run_python(model, cells, table.n_rows)
    expected = zip(
        *(each.tolist() for each in model.outputs(model.route(table)).values()), strict=True
    )
    pairs = enumerate(zip(expected, found, strict=True))
    return Check(table.n_rows, tuple(row for row, (ours, its) in pairs if ours != tuple(its)))


def _kind(column: Column) -> str:
    if column.has_levels:
        plain = "integer" if holds_large_integers(column) else "numeric"
        return {str: "text", bool: "boolean"}.get(type(column.levels[0]), plain)
    return "zoned" if column.zoned else column.kind


def _cells(model: "Model", X: Any, table: Table) -> dict[int, list[Any]]:
    """The used columns as an application would hold them: plain values, with None for missing."""
    source, cells = open_source(X), {}
    for i in model.tree.used_columns:
        column, values = model.schema.columns[i], table.columns[i]
        known, kind = np.nan_to_num(values, posinf=np.inf, neginf=-np.inf), _kind(column)
        if kind == "text":
            at = source.names.index(column.name) if source.names and model.schema.named else i
            raw = as_levels(source.column(at))
            plain = np.array([*map(spelling, raw.levels), None], dtype=object)[raw.values]
        elif column.has_levels:
            new = min(set(range(len(column.levels) + 1)) - set(column.levels))
            plain = np.array([*column.levels, new], dtype=object)[
                np.maximum(known, UNSEEN).astype(int)
            ]
        elif column.kind == "date":
            text = pd.Series(np.floor(known).astype(np.int64).astype("M8[us]").astype(str))
            text += [f"{round(part * 1000):03}" if part else "" for part in known % 1]
            plain = text.str.replace("T", " ") + "+00:00" * column.zoned
        else:
            plain = known.astype(bool) if kind == "boolean" else known
        cells[i] = np.where(np.isnan(values), None, np.asarray(plain, dtype=object)).tolist()  # type: ignore[call-overload]
    return cells


def _run_python(model: "Model", cells: dict[int, list[Any]], n_rows: int) -> list[Any]:
    module: dict[str, Any] = {}
    exec(model.to_python(), module)
    named = {model.schema.columns[i].name: values for i, values in cells.items()}
    scores = (module["score"]({n: v[row] for n, v in named.items()}) for row in range(n_rows))
    return [(s["prediction"], s["leaf"], *s["probabilities"].values()) for s in scores]


def _run_onnx(model: "Model", cells: dict[int, list[Any]], table: Table) -> list[Any]:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    session, feed = optional("onnxruntime", "onnx").InferenceSession(model.to_onnx()), {}
    for i, (name, missing) in graph_inputs(model).items():
        values = cells.get(i, [None] * table.n_rows)
        if missing is not None:
            feed[name] = np.array([missing if v is None else spelling(v) for v in values], object)
        else:
            dated = model.schema.columns[i].kind == "date"
            feed[name] = np.array(table.columns[i] if dated else values, dtype=float)
    predictions, leaves, *chances = session.run(None, feed)
    columns = [predictions, leaves, *(chances[0].T if chances else ())]
    return list(zip(*(column.tolist() for column in columns), strict=True))


def _run_sql(
    model: "Model", cells: dict[int, list[Any]], n_rows: int, dialect: str, connection: Any
) -> list[Any]:
    speech = DIALECTS[dialect]
    if dialect not in _TYPES:
        raise SkewtreeError(
            f"{speech.title} cannot be run from here. Check the same rules with the dialect "
            "'sqlite', and compare the query's output in your database with that of predict."
        )
    name = f"skewtree_check_{uuid.uuid4().hex[:8]}"
    query, outputs = model.to_sql(name, dialect), output_columns(model)
    (order,) = unique_names(["position"], [*model.schema.names, *outputs])
    types, columns = dict(zip(_KINDS, _TYPES[dialect], strict=True)), model.schema.columns
    declared = [f"{speech.name(columns[i].name)} {types[_kind(columns[i])]}" for i in cells]
    if dialect == "mysql":  # it has no type with a zone
        cells = {
            i: [v and v.removesuffix("+00:00") for v in values] if columns[i].zoned else values
            for i, values in cells.items()
        }
    rows = list(zip(range(n_rows), *cells.values(), strict=True))
    marks = f"({', '.join(['?' if dialect in ('sqlite', 'duckdb') else '%s'] * len(rows[0]))})"
    with ExitStack() as stack:
        connection = connection or stack.enter_context(closing(_in_memory(dialect)))
        cursor = stack.enter_context(closing(connection.cursor()))
        try:
            cursor.execute(
                f"CREATE TEMPORARY TABLE {name} ({', '.join([f'{order} BIGINT', *declared])})"
            )
            for start in range(0, n_rows, size := max(1, _BATCH // len(rows[0]))):
                batch = rows[start : start + size]
                values = [value for row in batch for value in row]
                cursor.execute(
                    f"INSERT INTO {name} VALUES {', '.join([marks] * len(batch))}", values
                )
            wanted = ", ".join(map(speech.name, outputs))
            cursor.execute(f"SELECT {wanted} FROM ({query}) AS checked ORDER BY {order}")
            found = list(cursor.fetchall())
            cursor.execute(f"DROP TABLE {name}")
        except Exception as error:  # each driver has its own classes
            raise SkewtreeError(f"{speech.title} could not run the check: {error}") from error
    return found


def _in_memory(dialect: str) -> Any:
    if dialect == "sqlite":
        return sqlite3.connect(":memory:")
    if dialect == "duckdb":
        return optional("duckdb", "databases").connect()
    raise SkewtreeError(
        f"Checking {DIALECTS[dialect].title} needs a server, in which a temporary table is made. "
        "Give --connect URL, or in Python an open `connection`."
    )
