"""The query on tables as databases really hold them, rather than as the check would load them."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest

import skewtree as st
from tests.tables import EXAMPLE, column, credit, plain

pytestmark = pytest.mark.filterwarnings("ignore:Levels that training never saw")


BLIND = (
    "CREATE COLLATION IF NOT EXISTS blind "
    "(provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
)


@pytest.mark.parametrize(
    ("dialect", "kind", "setup"),
    [
        ("sqlite", "TEXT COLLATE NOCASE", ()),
        ("sqlite", "TEXT COLLATE RTRIM", ()),
        ("duckdb", "VARCHAR COLLATE NOCASE.NOACCENT", ()),
        ("postgresql", "TEXT COLLATE blind", (BLIND,)),
        ("mysql", "VARCHAR(9) COLLATE utf8mb4_general_ci", ()),
        ("mysql", "VARCHAR(9) COLLATE latin1_swedish_ci", ()),
    ],
)
def test_collations_do_not_merge_levels(scored, kind, setup):
    model = plain().fit(column(["e", "é", "z", "z", "z"]), [1, 2, 0, 0, 0])
    words = ["e", "E", "e ", "é", "É", "z"]
    expected = model.predict(column(words)).tolist()
    assert (
        scored(model, kind, [f"'{word}'" for word in words], *setup)
        == expected
        == [1, 0, 0, 2, 0, 0]
    )


@pytest.mark.parametrize(
    ("dialect", "mode", "reset"),
    [
        ("mysql", "SET sql_mode = 'NO_BACKSLASH_ESCAPES'", "SET sql_mode = DEFAULT"),
        (
            "postgresql",
            "SET standard_conforming_strings = off",
            "RESET standard_conforming_strings",
        ),
    ],
)
def test_backslashes_stay_text_in_either_mode(scored, dialect, mode, reset):
    backslash = "CHAR(92)" if dialect == "mysql" else "CHR(92)"
    model = plain().fit(column(["\\'", "z", "z"]), [1, 0, 0])
    for statement in (mode, reset):
        assert scored(model, "TEXT", [f"CONCAT({backslash}, '''')", "'z'"], statement) == [1, 0]


@pytest.mark.parametrize(
    ("dialect", "literal"), [("duckdb", "'NaN'"), ("postgresql", "'NaN'"), ("sqlite", "''")]
)
def test_nan_and_empty_cells_are_missing(scored, literal):
    model = plain().fit(column([-9, -8, -2, -1, np.nan]), [1, 1, 0, 0, 1])
    assert scored(model, "DOUBLE PRECISION", [literal, "NULL", "-1"]) == [1, 1, 0]


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgresql", "mysql"])
def test_booleans_held_as_words(scored):
    model = plain().fit(column([True, False, False]), [1, 0, 0])
    assert scored(model, "TEXT", ["'true'", "'Yes'", "'no'", "'1'", "NULL"]) == [1, 1, 0, 1, 0]
    assert scored(model, "TEXT", ["'T'", "' n'", "'maybe'", "'2'"]) == [1, 0, None, None]


@pytest.mark.parametrize("dialect", ["sqlite"])
def test_sqlite_reads_any_iso_date(scored):
    model = plain().fit(column(pd.to_datetime(["2024-01-01", "2024-01-03"], utc=True)), [0, 1])
    dates = {
        "2024-01-02": 0,
        "2024-01-02T00:00:00Z": 0,
        "2024-01-02 00:00:00.000001": 1,
        "2024-01-02T01:00+02:00": 0,
        "2024-01-01 23:59:59.9999999": 0,
        "2024-01-01T23:00:00.5-01:00": 1,
    }
    assert scored(model, "TEXT", [f"'{date}'" for date in dates]) == list(dates.values())


@pytest.mark.parametrize("dialect", ["mysql"])
def test_mysql_timestamps_in_another_zone(scored):
    model = plain().fit(column(pd.to_datetime(["2024-01-01", "2024-01-03"], utc=True)), [0, 1])
    local = ["'2024-01-02 05:00:00'", "'2024-01-02 05:00:01'"]
    assert scored(model, "TIMESTAMP NULL", local, "SET time_zone = '+05:00'") == [0, 1]
    assert scored(model, "TIMESTAMP NULL", local, "SET time_zone = DEFAULT") == [1, 1]


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgresql", "mysql"])
def test_a_strict_model_gives_no_answer_for_a_new_level(scored):
    model = plain(unseen="error").fit(column(["a", "b", "b"]), [1, 0, 0])
    assert scored(model, "TEXT", ["'a'", "'z'", "NULL"]) == [1, None, 0]


@pytest.mark.parametrize("driver", [sqlite3, duckdb])
@pytest.mark.parametrize("name", ["leaf", "prediction", "P_1"])
def test_a_table_that_was_scored_before_is_not_misread(driver, name):
    model, dialect = plain().fit(column([0, 1]), [0, 1]), driver.__name__.removesuffix("3")
    with closing(driver.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE data AS SELECT 1 AS x, 1 AS {name}")
        with pytest.raises(driver.Error, match=r"(?i)ambiguous"):
            connection.execute(f"CREATE TABLE scores AS {model.to_sql(dialect=dialect)}")
        cursor = connection.execute(model.to_sql(dialect=dialect, prefix="new_"))
        names = [entry[0] for entry in cursor.description]
        assert names == ["x", name, "new_leaf", "new_prediction", "new_p_0", "new_p_1"]
        assert cursor.fetchall() == [(1, 1, 2, 1, 0.0, 1.0)]


def test_a_column_that_the_table_lacks_is_an_error_and_not_a_string():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE data AS SELECT 1 AS other")
        with pytest.raises(sqlite3.Error, match="no such column"):
            connection.execute(plain().fit(column([0, 1]), [0, 1]).to_sql())


def test_an_unknown_dialect():
    with pytest.raises(st.SkewtreeError, match="Did you mean 'snowflake'"):
        plain().fit(column([0, 1]), [0, 1]).to_sql(dialect="snowflak")


@pytest.mark.parametrize("dialect", ["postgresql", "mysql"])
def test_the_command_checks_on_a_server(command, request, dialect):
    st.TreeClassifier().fit(*credit()).save("model.json")
    words = ("export", "model.json", "--dialect", dialect, "--check", EXAMPLE)
    assert "--connect" in command(*words).err
    run = command(*words, "--connect", request.getfixturevalue(dialect).url)
    assert run.status == 0 and "all 1,000 rows" in run.err and "SELECT" in run.out


@pytest.mark.parametrize(
    "words", ["'export', path", "'export', path, '--to', 'python'", "'draw', path"]
)
def test_exporting_imports_nothing_heavy(tmp_path, words):
    st.TreeClassifier().fit(*credit()).save(tmp_path / "model.json")
    script = (
        "import sys; from skewtree.cli import main; path = sys.argv[1];"
        f"assert main([{words}]) == 0;"
        "assert not {'pandas', 'sklearn', 'numba'} & set(sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", script, tmp_path / "model.json"], check=True, capture_output=True
    )
