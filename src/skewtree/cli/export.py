"""`skewtree export`."""

import sys
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Literal

import skewtree
from skewtree.cli.tables import FileOptions, check_output
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.writing import replacing

_FORMATS = {".sql": "sql", ".py": "python", ".onnx": "onnx", ".dot": "dot", ".gv": "dot"}
DIFFERS = 1


def export(
    model: Path,
    /,
    *,
    to: Literal["sql", "python", "onnx", "dot"] | None = None,
    out: Path | None = None,
    dialect: str | None = None,
    table: str | None = None,
    prefix: str = "",
    check: Path | None = None,
    connect: str | None = None,
    file: FileOptions | None = None,
) -> int:
    """Write a model as SQL, Python, ONNX or Graphviz DOT: exactly, or not at all.

    Parameters
    ----------
    model
        A file that `fit --out` wrote.
    to
        By default the format that the name of `--out` ends in, or else SQL.
    out
        Where to write; standard output by default.
    dialect
        sqlite, duckdb, postgresql, mysql, sqlserver, bigquery, snowflake or spark. By default that
        of `--connect`, or else sqlite.
    table
        The table that the query reads, such as `risk.loans`; `data` by default.
    prefix
        Goes before the names of the query's new columns.
    check
        A file to run the export on, loaded as a user of the database would. If any row differs from
        `predict`, nothing is written and the exit status is 1.
    connect
        A database: `postgresql://me@host/db`, `mysql://me@host/db`, `sqlite:///loans.db` or
        `duckdb:///loans.duckdb`. The query is checked on its `--table`, which is only read. With
        `--check`, it is checked on that file in a temporary table instead.
    """
    from skewtree.export.connections import connected, database_file, dialect_of

    check_output(out, model, check, database_file(connect) if connect else None)
    form = to or (_FORMATS.get(out.suffix.lower()) if out else "sql")
    if form is None:
        raise SkewtreeError(f"Give --to, or end the name of {out} in one of {', '.join(_FORMATS)}.")
    if form == "onnx" and out is None and sys.stdout.isatty():
        raise SkewtreeError("ONNX is not text. Give --out a file to write it to.")
    if connect and not (form == "sql" and (check or table)):
        raise SkewtreeError("--connect is only for checking SQL, on --table NAME or --check DATA.")
    dialect = dialect_of(connect, dialect) if connect else dialect or "sqlite"
    loaded = skewtree.load(model)
    made = (
        loaded.to_sql(table or "data", dialect, prefix=prefix)
        if form == "sql"
        else getattr(loaded, f"to_{form}")()
    )
    if check or connect:
        options = (file or FileOptions()).given() if check else {"table": table}
        opened = closing(connected(connect, read_only=not check)) if connect else nullcontext()
        with opened as connection:
            result = loaded.check_export(
                check, form, dialect, connection=connection, prefix=prefix, **options
            )
        print(result, file=sys.stderr)
        if not result:
            return DIFFERS
    with replacing(out) if out else nullcontext(sys.stdout.buffer) as stream:
        stream.write(made.encode() if isinstance(made, str) else made)
    return 0
