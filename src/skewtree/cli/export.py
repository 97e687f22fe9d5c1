"""`skewtree export`."""

import sys
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote, urlsplit

import skewtree
from skewtree.cli.scoring import features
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
    dialect: str = "sqlite",
    table: str = "data",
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
        sqlite (the default), duckdb, postgresql, mysql, sqlserver, bigquery, snowflake or spark.
    table
        The table that the query reads, such as `risk.loans`; `data` by default.
    prefix
        Goes before the names of the query's new columns.
    check
        A table to run the export on. If any row differs from `predict`, nothing is written and the
        exit status is 1.
    connect
        The server for `--check`, such as `postgresql://me@host/db` or `mysql://me@host/db`. The
        rows are copied to a temporary table there.
    """
    check_output(out, model, check)
    form = to or (_FORMATS.get(out.suffix.lower()) if out else "sql")
    if form is None:
        raise SkewtreeError(f"Give --to, or end the name of {out} in one of {', '.join(_FORMATS)}.")
    if form == "onnx" and out is None and sys.stdout.isatty():
        raise SkewtreeError("ONNX is not text. Give --out a file to write it to.")
    if connect and not (check and form == "sql"):
        raise SkewtreeError("--connect is only for checking SQL, with --check DATA.")
    loaded = skewtree.load(model)
    made = (
        loaded.to_sql(table, dialect, prefix=prefix)
        if form == "sql"
        else getattr(loaded, f"to_{form}")()
    )
    if check:
        with closing(_connection(connect, dialect)) if connect else nullcontext() as connection:
            result = loaded.check_export(
                features(loaded, check, file), form, dialect, connection=connection
            )
        print(result, file=sys.stderr)
        if not result:
            return DIFFERS
    with replacing(out) if out else nullcontext(sys.stdout.buffer) as stream:
        stream.write(made.encode() if isinstance(made, str) else made)
    return 0


def _connection(url: str, dialect: str) -> Any:
    from skewtree.export.dialects import dialect_name
    from skewtree.runtime.extras import optional

    if (dialect := dialect_name(dialect)) not in ("postgresql", "mysql"):
        raise SkewtreeError("--connect needs --dialect postgresql or --dialect mysql.")
    driver = optional("pymysql" if dialect == "mysql" else "psycopg", "databases")
    try:
        if dialect == "postgresql":
            return driver.connect(url)
        parts = urlsplit(url)
        if not parts.hostname:
            raise ValueError("write it as mysql://USER@HOST:PORT/DATABASE")
        return driver.connect(
            host=parts.hostname,
            port=parts.port or 0,
            user=unquote(parts.username or ""),
            password=unquote(parts.password or ""),
            database=unquote(parts.path[1:]),
            read_default_file="~/.my.cnf",
        )
    except (driver.Error, ValueError) as error:
        raise SkewtreeError(f"Cannot reach the server that --connect names: {error}") from error
