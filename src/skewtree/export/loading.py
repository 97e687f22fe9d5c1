"""Loading rows into a temporary table, as a user of that database would."""

import datetime
import glob
import re
from typing import Any, get_args

from skewtree.data.read_options import ReadOptions
from skewtree.data.schema import CLOCK, DURATION, Column
from skewtree.export.dialects import DIALECTS
from skewtree.export.samples import CheckSample, Form, SampleColumn
from skewtree.export.spellings import notation_of

#: The databases that can be run here, with their type for each `Form`.
_TYPE_NAMES = {
    "sqlite": "REAL,INTEGER,INTEGER,TEXT,TEXT,TEXT,TEXT,TEXT",
    "duckdb": "DOUBLE,BIGINT,BOOLEAN,VARCHAR,TIMESTAMP,TIMESTAMPTZ,INTERVAL,TIME",
    "postgresql": "FLOAT8,BIGINT,BOOLEAN,TEXT,TIMESTAMP,TIMESTAMPTZ,INTERVAL,TIME",
    "mysql": "DOUBLE,BIGINT,BOOLEAN,TEXT CHARSET utf8mb4,DATETIME(6),DATETIME(6),TIME(6),TIME(6)",
}
TYPES = {
    dialect: dict(zip(get_args(Form), names.split(","), strict=True))
    for dialect, names in _TYPE_NAMES.items()
}
_DAY = r"\d{4}-\d\d-\d\d"
_CLOCK = r"([01]?\d|2[0-3]):\d\d(:\d\d(\.\d{1,6})?)?"
#: What a server's loader takes for each type.
_ACCEPTED: dict[Form, str] = {
    "integer": r"[-+]?\d{1,18}",
    "number": r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?",
    "boolean": r"(?i)true|false|yes|no|[tfyn01]",
    "date": rf"{_DAY}([T ]{_CLOCK})?",
    "zoned": rf"{_DAY}[T ]{_CLOCK}(Z| UTC|[-+][\d:]+)",
    "clock": _CLOCK,
    "duration": r"-?([1-7]?\d?\d):\d\d(:\d\d(\.\d{1,6})?)?",
}
_VALUES_A_STATEMENT = 500


def load(
    cursor: Any,
    dialect: str,
    table: str,
    order: str,
    sample: CheckSample,
    columns: dict[int, Column],
) -> str:
    """Create and fill `table`, with row positions in the column `order`. Returns how, in words."""
    if dialect == "duckdb" and (sample.delimited or sample.is_parquet):
        return _by_duckdb(cursor, table, order, sample, [each.name for each in columns.values()])
    cells, how = sample.cells, "with the values and types that skewtree read"
    if sample.delimited and dialect == "sqlite":
        cells, how = sample.delimited.cells, "as text, as the shell's .import does"
    elif sample.delimited:
        how = "by the server from the file's text, into the plainest types that take it"
        cells = {
            i: _declared(own, columns[i], dialect) for i, own in sample.delimited.cells.items()
        }
        if dialect == "mysql":  # it takes no zone in a text, so a user must convert those first
            cells |= {i: sample.cells[i] for i in cells if columns[i].zoned}
    if sample.delimited and DIALECTS[dialect].loads_empty:
        cells = {
            i: own._replace(values=[v or "" for v in own.values]) if own.form == "text" else own
            for i, own in cells.items()
        }
    types = {own.name: TYPES[dialect][own.form] for own in cells.values()}
    declared = [f"{DIALECTS[dialect].name(name)} {kind}" for name, kind in types.items()]
    cursor.execute(f"CREATE TEMPORARY TABLE {table} ({', '.join([f'{order} BIGINT', *declared])})")
    values = [_parameters(own, dialect) for own in cells.values()]
    rows = list(zip(range(sample.n_rows), *values, strict=True))
    marks = f"({', '.join(['?' if dialect in ('sqlite', 'duckdb') else '%s'] * len(rows[0]))})"
    for start in range(0, len(rows), size := max(1, _VALUES_A_STATEMENT // len(rows[0]))):
        batch = rows[start : start + size]
        flat = [value for row in batch for value in row]
        cursor.execute(f"INSERT INTO {table} VALUES {', '.join([marks] * len(batch))}", flat)
    return how + _type_words(types)


def _by_duckdb(cursor: Any, table: str, order: str, sample: CheckSample, used: list[str]) -> str:
    assert sample.path is not None
    path = glob.escape(str(sample.path.resolve()))
    given: dict[str, Any] = {}
    if sample.delimited:
        if sample.delimited.names:
            given = {"header": sample.delimited.has_header, "names": sample.delimited.names}
        if delimiter := ReadOptions(**sample.options).delimiter:
            given["delim"] = delimiter
    elif sample.path.is_dir():
        path += "/**/*.parquet"
    loader = "read_parquet" if sample.is_parquet else "read_csv"
    cursor.execute(
        f"CREATE TEMPORARY TABLE {table} AS SELECT ROW_NUMBER() OVER () AS {order}, * "
        f"FROM {loader}(?{''.join(f', {name} = ?' for name in given)})",
        [path, *given.values()],
    )
    described = cursor.execute(f"DESCRIBE {table}").fetchall()
    return f"by {loader}" + _type_words(
        {name: kind for name, kind, *_ in described if name in used}
    )


def _type_words(types: dict[str, str]) -> str:
    listed = ", ".join(f"{name!r} {kind.partition(' CHARSET')[0]}" for name, kind in types.items())
    return f": {listed}" if listed else ""


def _declared(cells: SampleColumn, column: Column, dialect: str) -> SampleColumn:
    """Give text cells the SQL type of their column's kind, if the loader would accept them all."""
    forms: list[Form] = []
    if column.kind == "date":
        forms = ["zoned" if column.zoned else "date"]
    elif column.unit in (DURATION, CLOCK):
        forms = ["clock", "duration"] if column.unit == CLOCK else ["duration"]
    elif column.kind == "boolean" or column.truth_levels:
        forms = ["integer", "boolean"] if dialect == "postgresql" else ["integer"]
    elif not any(isinstance(level, str) for level in column.levels):
        forms = ["integer"] if notation_of(column).decimal == "," else ["integer", "number"]
    texts = {text.strip() for text in cells.values if text is not None}
    fitting = (f for f in forms if all(re.fullmatch(_ACCEPTED[f], text) for text in texts))
    return cells._replace(form=next(fitting, "text"))


def _parameters(cells: SampleColumn, dialect: str) -> list[Any]:
    if cells.form == "zoned" and dialect == "mysql":  # it has no type with a zone
        return [value and value.removesuffix("+00:00") for value in cells.values]
    return [_time(v) if isinstance(v, datetime.timedelta) else v for v in cells.values]


def _time(span: datetime.timedelta) -> str:
    minutes, rest = divmod(abs(span), datetime.timedelta(minutes=1))
    sign = "-" if span.days < 0 else ""
    return f"{sign}{minutes // 60}:{minutes % 60:02}:{rest.seconds:02}.{rest.microseconds:06}"
