"""How each database is made to read a value as the tree does. sqlglot does the quoting."""

import dataclasses
import re
from collections.abc import Callable
from decimal import Decimal

from sqlglot import exp

from skewtree.runtime.errors import SkewtreeError, listing, suggestion

_NO_NAN = "NULLIF({}, 'NaN')"


def _with_exponent(value: float) -> str:
    """Without an exponent, a literal is a decimal."""
    return repr(value) if "e" in repr(value) else f"{value!r}e0"


def _sqlite_number(value: float) -> str:
    """SQLite may misread a long decimal by one bit, but it divides integers exactly."""
    _, digits, exponent = Decimal(repr(value)).as_tuple()
    if len(digits) <= 15 and -4 <= int(exponent) <= 0:
        return repr(value)
    whole, below = value.as_integer_ratio()
    shift = max(abs(whole).bit_length() - 53, 0)
    sign, power = ("*", shift) if shift else ("/", below.bit_length() - 1)
    steps = (f" {sign} {2 ** min(power - done, 62)}" for done in range(0, power, 62))
    return f"(1.0 * {whole >> shift}{''.join(steps)} /* {value!r} */)"


def _mysql_text(literal: str, text: str) -> str:
    """What a backslash means depends on the server's mode, so none is written."""
    return f"_utf8mb4 X'{text.encode().hex()}'" if "\\" in literal else f"_utf8mb4{literal}"


def _postgres_text(literal: str, _: str) -> str:
    return "E" + literal.replace("\\", "\\\\") if "\\" in literal else literal


@dataclasses.dataclass(frozen=True)
class Dialect:
    """In each template, `{}` is a column or a literal."""

    title: str
    #: sqlglot's name for it.
    key: str
    #: A column as a 64-bit float, and such a float with NaN as NULL.
    double: str
    no_nan: str
    #: A column of true and false as 1 and 0.
    flag: str
    #: A column, and a literal, as text that is compared byte for byte whatever its collation.
    text: str
    level: str = "{}"
    #: A column of dates and a literal, without and with a time zone.
    dates: tuple[str, str] = ("{}", "{}")
    instants: tuple[str, str] = ("TIMESTAMP '{}'", "TIMESTAMPTZ '{}+00:00'")
    number: Callable[[float], str] = _with_exponent
    truths: tuple[str, str] = ("FALSE", "TRUE")
    #: Amends sqlglot's literal of a text.
    amend: Callable[[str, str], str] = lambda literal, _: literal
    #: What no name can hold.
    forbidden: str = r"\0"
    #: Whether a subquery may have two columns of one name, of which the first is silently read.
    hides_clashes: bool = False

    def name(self, name: str) -> str:
        if not name or re.search(self.forbidden, name):
            raise SkewtreeError(f"{self.title} does not allow the name {name!r}. Rename it.")
        return exp.to_identifier(name, quoted=True).sql(self.key)

    def string(self, text: str) -> str:
        if "\0" in text:
            raise SkewtreeError(f"SQL cannot hold the NUL character in {text!r}. Remove it.")
        return self.amend(exp.Literal.string(text).sql(self.key), text)


# SQLite's own date functions round to milliseconds, so the fraction is carried past them.
_SQLITE_DATE = (
    "(DATETIME(SUBSTR({0}, 1, 19) || LTRIM(SUBSTR({0}, 20), '.0123456789'))"
    " || SUBSTR(PRINTF('%.6f', CAST('0' || SUBSTR({0}, 20, 7) AS REAL)), 2))"
)

DIALECTS = {
    "sqlite": Dialect(
        "SQLite",
        "sqlite",
        double="CAST(NULLIF({}, '') AS REAL)",
        no_nan="{}",
        flag="(LOWER(NULLIF({}, '')) IN ('1', '1.0', 'true', 'yes'))",
        text="CAST({} AS TEXT) COLLATE BINARY",
        dates=(_SQLITE_DATE, _SQLITE_DATE),
        instants=("'{}'", "'{}'"),
        number=_sqlite_number,
        truths=("0", "1"),
        hides_clashes=True,
    ),
    "duckdb": Dialect(
        "DuckDB",
        "duckdb",
        double="CAST({} AS DOUBLE)",
        no_nan=_NO_NAN,
        flag="CAST(CAST({} AS BOOLEAN) AS INTEGER)",
        text="ENCODE(CAST({} AS VARCHAR))",
        level="ENCODE({})",
        hides_clashes=True,
    ),
    "postgresql": Dialect(
        "PostgreSQL",
        "postgres",
        double="{}::float8",
        no_nan=_NO_NAN,
        flag="{}::boolean::integer",
        text='{}::text COLLATE "C"',
        number="({!r})::float8".format,
        amend=_postgres_text,
    ),
    "mysql": Dialect(
        "MySQL",
        "mysql",
        double="({} + 0e0)",
        no_nan="{}",
        flag="({0} = 1 OR LOWER(CAST({0} AS CHAR)) IN ('true', 'yes'))",
        text="CAST(CONVERT({} USING utf8mb4) AS BINARY)",
        dates=("{}", "CONVERT_TZ({}, @@session.time_zone, '+00:00')"),
        instants=("TIMESTAMP '{}'", "TIMESTAMP '{}'"),
        amend=_mysql_text,
    ),
    "sqlserver": Dialect(
        "SQL Server",
        "tsql",
        double="CAST({} AS FLOAT)",
        no_nan="{}",
        flag="CAST({} AS INT)",
        # Even a binary collation ignores trailing spaces.
        text="CAST(CAST({} AS NVARCHAR(MAX)) AS VARBINARY(MAX))",
        level="CAST({} AS VARBINARY(MAX))",
        instants=("CAST('{}' AS DATETIME2)", "CAST('{}+00:00' AS DATETIMEOFFSET)"),
        truths=("CAST(0 AS BIT)", "CAST(1 AS BIT)"),
        # A backslash at the end of a line would join it to the next.
        amend=lambda literal, _: "N" + re.sub(r"\\(?=[\r\n])", r"\\' + N'", literal),
    ),
    "bigquery": Dialect(
        "BigQuery",
        "bigquery",
        double="CAST({} AS FLOAT64)",
        no_nan="IF(IS_NAN({0}), NULL, {0})",
        flag="CAST({} AS INT64)",
        text="COLLATE(CAST({} AS STRING), '')",
        dates=("CAST({} AS DATETIME)", "{}"),
        instants=("DATETIME '{}'", "TIMESTAMP '{}+00:00'"),
        forbidden=r"[\0\n\r`\\]",
    ),
    "snowflake": Dialect(
        "Snowflake",
        "snowflake",
        double="CAST({} AS DOUBLE)",
        no_nan="NULLIF({}, 'NaN'::DOUBLE)",
        flag="CAST(CAST({} AS BOOLEAN) AS INTEGER)",
        text="COLLATE(CAST({} AS VARCHAR), 'utf8')",
        instants=("'{}'::TIMESTAMP_NTZ", "'{} +00:00'::TIMESTAMP_TZ"),
        number="'{!r}'::DOUBLE".format,
    ),
    "spark": Dialect(
        "Spark",
        "spark",
        double="CAST({} AS DOUBLE)",
        no_nan="NANVL({}, NULL)",
        flag="CAST(CAST({} AS BOOLEAN) AS INT)",
        text="CAST(CAST({} AS STRING) AS BINARY)",
        level="CAST({} AS BINARY)",
        dates=("CAST({} AS TIMESTAMP_NTZ)", "{}"),
        instants=("CAST('{}' AS TIMESTAMP_NTZ)", "CAST('{}+00:00' AS TIMESTAMP)"),
        # Spark substitutes ${variables} before it parses, even within quotes.
        amend=lambda literal, _: literal.replace("${", "\\u0024{"),
        forbidden=r"\0|\$\{",
    ),
}
_ALIASES = {"postgres": "postgresql", "mariadb": "mysql", "tsql": "sqlserver", "mssql": "sqlserver"}


def dialect_name(given: str) -> str:
    name = re.sub(r"[ _-]", "", str(given).lower())
    if (name := _ALIASES.get(name, name)) not in DIALECTS:
        raise SkewtreeError(
            f"dialect={given!r} is not known.{suggestion(given, DIALECTS)} Choose from "
            f"{listing(DIALECTS)}."
        )
    return name
