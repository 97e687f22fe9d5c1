"""The SQL dialects, as templates for reading values exactly as the tree does.

sqlglot does the quoting.
"""

import dataclasses
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Literal

from sqlglot import exp

from skewtree.runtime.errors import SkewtreeError, listing, suggestion

_NO_NAN = "NULLIF({}, 'NaN')"
#: In a pattern: a set of characters, or a character that some kind of pattern gives a meaning.
_WILD = r"\[.+?\]|[*?%.$+(){}|]"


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


def _regex(patterns: Sequence[str]) -> str:
    """Without a backslash, whose meaning differs between databases."""

    def part(found: re.Match[str]) -> str:
        return {"*": ".*", "?": "."}.get(found[0], found[0] if found[0][1:] else f"[{found[0]}]")

    return "(?s)^(" + "|".join(re.sub(_WILD, part, each) for each in patterns) + ")$"


def _like(pattern: str) -> str:
    return re.sub(_WILD, lambda m: {"*": "%", "?": "_", "%": "[%]"}.get(m[0], m[0]), pattern)


@dataclasses.dataclass(frozen=True, kw_only=True)
class SqlDialect:
    """One database's syntax. In each template, `{}` is a column, an expression or a literal."""

    title: str
    #: sqlglot's name for it.
    key: str

    #: A column of any type as text, and whether its type is one of text.
    string: str
    is_text: str
    #: A text, and a literal, so that they are compared byte for byte whatever their collation.
    exact: str = "{}"
    level: str = "{}"
    #: A column of text with the spaces that its type pads it with, if `string` drops them.
    padded: str | None = None
    #: Whether a text fits a pattern, and the kind of pattern that this takes.
    fits: str
    patterns: Literal["regex", "glob", "like"] = "regex"
    #: Whether texts are joined by CONCAT, and not by ||.
    concat: bool = False
    #: Whether its loader makes an empty text, and not NULL, of an empty cell.
    loads_empty: bool = False
    #: Literals for false and true that a boolean column may hold, besides the words.
    bits: tuple[str, str] | None = None

    #: A column or a text as a 64-bit float, and such a float with NaN as NULL.
    double: str
    no_nan: str = "{}"
    #: Whether a column or a text is no number. None where `double` then raises an error.
    not_number: str | None = None
    #: Whether a column is of 32-bit floats, where `double` widens those and so changes 0.1.
    is_narrow: str | None = None

    #: A column of dates and a literal, without and with a time zone.
    dates: tuple[str, str] = ("{}", "{}")
    instants: tuple[str, str] = ("TIMESTAMP '{}'", "TIMESTAMPTZ '{}+00:00'")
    #: A column as text in which dates are ISO 8601. None if dates are read only from a date type.
    iso: str | None = None
    #: Whether that text has a zone for dates that have one. None if it may be left out for UTC.
    shows_zone: bool | None = True
    #: A duration or a time of day as seconds, from its text.
    seconds: str

    number: Callable[[float], str] = _with_exponent
    truths: tuple[str, str] = ("FALSE", "TRUE")
    #: Adjusts the string literal that sqlglot writes, given that literal and its text.
    amend: Callable[[str, str], str] = lambda literal, _: literal
    #: A pattern for characters that an identifier cannot hold.
    forbidden: str = r"\0"
    #: Whether quoted names that differ only in case are different columns.
    minds_case: bool = False
    #: Whether a query may have two columns of one name, of which the first is silently kept.
    hides_clashes: bool = False
    #: How a long expression gets a name that the output does not show. None repeats it instead.
    naming: Literal["subquery", "exclude"] | None = None

    def name(self, name: str) -> str:
        if not name or re.search(self.forbidden, name):
            raise SkewtreeError(f"{self.title} does not allow the name {name!r}. Rename it.")
        return exp.to_identifier(name, quoted=True).sql(self.key)

    def table(self, table: str | Sequence[str]) -> str:
        return ".".join(map(self.name, table.split(".") if isinstance(table, str) else table))

    def quoted(self, text: str) -> str:
        if "\0" in text:
            raise SkewtreeError(f"SQL cannot hold the NUL character in {text!r}. Remove it.")
        return self.amend(exp.Literal.string(text).sql(self.key), text)

    def joined(self, *texts: str) -> str:
        return f"CONCAT({', '.join(texts)})" if self.concat else f"({' || '.join(texts)})"

    def matches(self, text: str, patterns: Sequence[str]) -> str:
        """Whether a text fits any of some patterns, written with `*`, `?`, `[..]` and `[^..]`."""
        if self.patterns == "regex":
            patterns = [_regex(patterns)]
        elif self.patterns == "like":
            patterns = [*map(_like, patterns)]
        return any_of(self.fits.format(text, self.quoted(each)) for each in patterns)


def all_of(tests: Iterable[str]) -> str:
    first, *others = tests
    return f"({' AND '.join([first, *others])})" if others else first


def any_of(tests: Iterable[str]) -> str:
    first, *others = tests
    return f"({' OR '.join([first, *others])})" if others else first


def _cut_into_seconds(number: str, clock: str) -> str:
    """[D days ][-]H:MM[:SS.ffffff], given how to read a text's first number and find its clock."""
    hours = number.format(clock)
    minutes = number.format(f"SUBSTR({clock}, INSTR({clock}, ':') + 1, 2)")
    seconds = number.format(f"SUBSTR({clock}, INSTR({clock}, ':') + 4)")
    days = number.format("SUBSTR({0}, 1, INSTR({0}, ' day'))")
    return (
        f"(({days} * 864e8 + (1 - 2 * INSTR({clock}, '-'))"
        f" * (ABS({hours}) * 36e8 + {minutes} * 6e7 + ROUND({seconds} * 1e6))) / 1e6)"
    )


# SQLite's own date functions round to milliseconds, so the fraction is carried past them.
_SQLITE_DATE = (
    "(DATETIME(SUBSTR({0}, 1, 19) || LTRIM(SUBSTR({0}, 20), '.0123456789'))"
    " || SUBSTR(PRINTF('%.6f', CAST('0' || SUBSTR({0}, 20, 7) AS REAL)), 2))"
)
_BEFORE_COLON = "COALESCE(NULLIF(SUBSTRING_INDEX({}, ':', 1), ''), '0')"
_LAST_WORD = "SUBSTRING_INDEX({0}, ' ', -1)"
_MYSQL_TEXT = "CONVERT({} USING utf8mb4)"
# Arithmetic makes NULL of dates such as 0000-00-00.
_MYSQL_DATE = "(CAST({} AS DATETIME(6)) + INTERVAL 0 DAY)"
_POSTGRES_JSON = "TO_JSONB({})"

DIALECTS = {
    "sqlite": SqlDialect(
        title="SQLite",
        key="sqlite",
        string="CAST({} AS TEXT)",
        is_text="TYPEOF({}) = 'text'",
        exact="{} COLLATE BINARY",
        fits="{} GLOB {}",
        patterns="glob",
        loads_empty=True,
        double="CAST(NULLIF({}, '') AS REAL)",
        # A cast reads as much as it can. A comparison converts only text that is all a number.
        not_number="CAST({0} AS NUMERIC) <> NULLIF({0}, '')",
        dates=(_SQLITE_DATE, _SQLITE_DATE),
        instants=("'{}'", "'{}'"),
        iso="{}",
        shows_zone=None,
        seconds=_cut_into_seconds(
            "CAST({} AS REAL)", "LTRIM(SUBSTR({0}, INSTR({0}, 'day')), 'days +')"
        ),
        number=_sqlite_number,
        truths=("0", "1"),
        hides_clashes=True,
        naming="subquery",
    ),
    "duckdb": SqlDialect(
        title="DuckDB",
        key="duckdb",
        string="CAST({} AS VARCHAR)",
        is_text="REGEXP_MATCHES(TYPEOF({}), '^(VARCHAR|ENUM)')",
        exact="ENCODE({})",
        level="ENCODE({})",
        fits="REGEXP_MATCHES({}, {})",
        double="CAST({} AS DOUBLE)",
        no_nan=_NO_NAN,
        is_narrow="TYPEOF({}) = 'FLOAT'",
        dates=("CAST({} AS TIMESTAMP)", "CAST({} AS TIMESTAMPTZ)"),
        iso="CAST({} AS VARCHAR)",
        seconds="(EPOCH_US(CAST(REPLACE({}, '+', '') AS INTERVAL)) / 1e6)",
        hides_clashes=True,
        naming="exclude",
    ),
    "postgresql": SqlDialect(
        title="PostgreSQL",
        key="postgres",
        string='{}::text COLLATE "C"',
        is_text=f"JSONB_TYPEOF({_POSTGRES_JSON}) = 'string'",
        padded='CASE WHEN {0} IS NOT NULL THEN CONCAT({0}) COLLATE "C" END',
        fits="{} ~ {}",
        # Through text, a `real` 0.1 stays 0.1, as every client shows it.
        double="{}::text::float8",
        no_nan=_NO_NAN,
        dates=("{}::timestamp", "{}::timestamptz"),
        # Unlike a cast to text, JSON ignores the session's DateStyle.
        iso=f"({_POSTGRES_JSON} #>> ARRAY[]::text[])",
        seconds="EXTRACT(EPOCH FROM {}::interval)::float8",
        number="({!r})::float8".format,
        amend=_postgres_text,
        minds_case=True,
        naming="subquery",
    ),
    "mysql": SqlDialect(
        title="MySQL",
        key="mysql",
        string=_MYSQL_TEXT,
        is_text="CHARSET({}) <> 'binary'",
        exact="CAST({} AS BINARY)",
        fits="{} COLLATE utf8mb4_bin REGEXP {}",
        concat=True,
        loads_empty=True,
        bits=("X'00'", "X'01'"),
        # Through text, a FLOAT 0.1 stays 0.1, and an ENUM gives its value and not its position.
        double="(NULLIF(CONCAT({}), '') + 0e0)",
        not_number=f"{_MYSQL_TEXT} NOT REGEXP"
        " '^( *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *)?$'",
        dates=(_MYSQL_DATE, f"CONVERT_TZ({_MYSQL_DATE}, @@session.time_zone, '+00:00')"),
        instants=("TIMESTAMP '{}'", "TIMESTAMP '{}'"),
        iso=_MYSQL_TEXT,
        shows_zone=False,
        # TIME_TO_SEC stops at 838 hours.
        seconds=_cut_into_seconds(f"({_BEFORE_COLON} + 0e0)", _LAST_WORD),
        amend=_mysql_text,
    ),
    "sqlserver": SqlDialect(
        title="SQL Server",
        key="tsql",
        string="CAST({} AS NVARCHAR(MAX))",
        is_text="CAST(SQL_VARIANT_PROPERTY({}, 'BaseType') AS VARCHAR(30)) LIKE '%char'",
        # Even a binary collation ignores trailing spaces.
        exact="CAST({} AS VARBINARY(MAX))",
        level="CAST({} AS VARBINARY(MAX))",
        fits="{} COLLATE Latin1_General_BIN2 LIKE {}",
        patterns="like",
        concat=True,
        double="CAST({} AS FLOAT)",
        # A cast would make it 0.
        not_number="CAST({} AS NVARCHAR(MAX)) = ''",
        instants=("CAST('{}' AS DATETIME2)", "CAST('{}+00:00' AS DATETIMEOFFSET)"),
        seconds="(DATEDIFF_BIG(MICROSECOND, CAST('00:00' AS TIME), CAST({} AS TIME)) / 1e6)",
        truths=("CAST(0 AS BIT)", "CAST(1 AS BIT)"),
        # A backslash at the end of a line would join it to the next.
        amend=lambda literal, _: "N" + re.sub(r"\\(?=[\r\n])", r"\\' + N'", literal),
    ),
    "bigquery": SqlDialect(
        title="BigQuery",
        key="bigquery",
        string="CAST({} AS STRING)",
        is_text="TYPEOF({}) = 'STRING'",
        exact="COLLATE({}, '')",
        fits="REGEXP_CONTAINS({}, {})",
        double="CAST({} AS FLOAT64)",
        no_nan="IF(IS_NAN({0}), NULL, {0})",
        dates=("CAST({} AS DATETIME)", "{}"),
        instants=("DATETIME '{}'", "TIMESTAMP '{}+00:00'"),
        seconds="(TIME_DIFF(CAST({} AS TIME), TIME '00:00:00', MICROSECOND) / 1e6)",
        forbidden=r"[\0\n\r`\\]",
    ),
    "snowflake": SqlDialect(
        title="Snowflake",
        key="snowflake",
        string="CAST({} AS VARCHAR)",
        is_text="IS_VARCHAR(TO_VARIANT({}))",
        exact="COLLATE({}, 'utf8')",
        # Its patterns take their options apart.
        fits="REGEXP_LIKE(COLLATE({}, ''), REPLACE({}, '(?s)', ''), 's')",
        double="CAST({} AS DOUBLE)",
        no_nan="NULLIF({}, 'NaN'::DOUBLE)",
        instants=("'{}'::TIMESTAMP_NTZ", "'{} +00:00'::TIMESTAMP_TZ"),
        seconds="(DATEDIFF(MICROSECOND, '00:00'::TIME, CAST({} AS TIME))::DOUBLE / 1000000)",
        number="'{!r}'::DOUBLE".format,
        minds_case=True,
    ),
    "spark": SqlDialect(
        title="Spark",
        key="spark",
        string="CAST({} AS STRING)",
        is_text="TYPEOF({}) LIKE 'string%'",
        exact="CAST({} AS BINARY)",
        level="CAST({} AS BINARY)",
        fits="{} RLIKE {}",
        double="CAST({} AS DOUBLE)",
        no_nan="NANVL({}, NULL)",
        # Outside ANSI mode, a cast that fails gives NULL.
        not_number="({0} IS NOT NULL AND CAST({0} AS DOUBLE) IS NULL)",
        is_narrow="TYPEOF({}) = 'float'",
        dates=("CAST({} AS TIMESTAMP_NTZ)", "{}"),
        instants=("CAST('{}' AS TIMESTAMP_NTZ)", "CAST('{}+00:00' AS TIMESTAMP)"),
        seconds=_cut_into_seconds(f"CAST({_BEFORE_COLON} AS DOUBLE)", _LAST_WORD),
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
