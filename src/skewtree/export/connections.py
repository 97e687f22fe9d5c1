"""Opening the databases that a query can be checked on."""

from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.extras import optional

_SCHEMES = {
    "sqlite": "sqlite",
    "duckdb": "duckdb",
    "postgresql": "postgresql",
    "postgres": "postgresql",
    "mysql": "mysql",
    "mariadb": "mysql",
}


def dialect_of(url: str, given: str | None = None) -> str:
    """The dialect of the database at a URL, which must be the one `given`, if any is."""
    from skewtree.export.dialects import dialect_name

    scheme, has_scheme, _ = url.partition("://")
    found = _SCHEMES.get(scheme) if has_scheme else "postgresql" if "=" in url else None
    if found is None:
        raise SkewtreeError(
            "Write --connect as postgresql://USER@HOST/DATABASE, mysql://USER@HOST/DATABASE, "
            "sqlite:///FILE or duckdb:///FILE."
        )
    if given and dialect_name(given) != found:
        raise SkewtreeError(f"--connect names a {found} database, but --dialect is {given}.")
    return found


def database_file(url: str) -> Path | None:
    """As in SQLAlchemy, `sqlite:///a.db` is relative and `sqlite:////tmp/a.db` is absolute."""
    scheme, _, rest = url.partition("://")
    return Path(rest.removeprefix("/")) if scheme in ("sqlite", "duckdb") else None


def in_memory(dialect: str) -> Any:
    return _driver(dialect).connect(":memory:")


def connected(url: str, *, read_only: bool) -> Any:
    """A database that is a file is always opened for reading only."""
    dialect, path = dialect_of(url), database_file(url)
    driver = _driver(dialect)
    try:
        if path is not None and not path.is_file():
            raise ValueError(f"there is no file {path}")
        if path is not None and dialect == "sqlite":
            return driver.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
        if path is not None:
            return driver.connect(path, read_only=True)
        if dialect == "postgresql":
            connection = driver.connect(url)
            connection.read_only = read_only or None
            return connection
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
            init_command="SET SESSION TRANSACTION READ ONLY" if read_only else None,
        )
    except (driver.Error, ValueError) as error:
        raise SkewtreeError(f"Cannot reach the database that --connect names: {error}") from error


def _driver(dialect: str) -> Any:
    if dialect == "sqlite":
        import sqlite3

        return sqlite3
    return optional(
        {"postgresql": "psycopg", "mysql": "pymysql"}.get(dialect, dialect), "databases"
    )
