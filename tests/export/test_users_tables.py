"""On a table as its user holds it, an export gives the right answer or none."""

import datetime
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pymysql
import pytest
import sqlglot

import skewtree as st
from skewtree.export.connections import connected
from skewtree.export.dialects import DIALECTS
from tests.export.test_programs import module_of
from tests.export.written import WRITTEN, fitted, write
from tests.tables import column, plain

pytestmark = pytest.mark.filterwarnings("ignore::skewtree.runtime.errors.DataNotice")
RUNNABLE = ["sqlite", "duckdb", "postgresql", "mysql"]
every_database = pytest.mark.parametrize("dialect", RUNNABLE)


def quoted(cells):
    return [f"'{cell}'" if cell else "NULL" for cell in cells]


@every_database
@pytest.mark.parametrize("name", WRITTEN)
def test_a_column_of_text_as_the_training_file_spelt_it(scored, dialect, name):
    own = WRITTEN[name]
    unread = (dialect, name) == ("mysql", "zoned")
    expected = [None] * len(own.cells) if unread else own.classes
    assert scored(fitted(name), "VARCHAR(40)", quoted(own.cells)) == expected


@every_database
@pytest.mark.parametrize("name", WRITTEN)
def test_the_training_file_as_the_database_loads_it(connection, dialect, name, tmp_path):
    path = write(tmp_path / "rows.csv", WRITTEN[name].cells)
    check = fitted(name).check_export(path, "sql", dialect, connection=connection)
    assert check and check.n_rows == len(WRITTEN[name].cells), str(check)


@pytest.mark.parametrize("to", ["python", "onnx", *RUNNABLE])
def test_the_frame_that_was_read_from_it(request, to, tmp_path):
    server = request.getfixturevalue(to).connection if to in ("postgresql", "mysql") else None
    for name, own in WRITTEN.items():
        if (to, name) != ("mysql", "duration"):  # its TIME ends at 838 hours
            X = st.read_table(write(tmp_path / "rows.csv", own.cells), schema=fitted(name).schema)
            form = "sql" if to in RUNNABLE else to
            assert fitted(name).check_export(X, form, to, connection=server), name


@pytest.mark.parametrize("name", WRITTEN)
def test_the_module_reads_the_files_text(name):
    predict = module_of(fitted(name))["predict"]
    assert [predict({"x": cell}) for cell in WRITTEN[name].cells] == WRITTEN[name].classes


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_reading_parses(dialect):
    for name in WRITTEN:
        (query,) = sqlglot.parse(fitted(name).to_sql(dialect=dialect), DIALECTS[dialect].key)
        assert "x" in {each.name for each in query.find_all(sqlglot.exp.Column)}


TYPED = [
    *(
        (dialect, kind, name, literals, [0, 1])
        for name in ("yes_no", "t_f", "true_false", "zero_one")
        for dialect, kind, literals in [
            *((dialect, "BOOLEAN", ["FALSE", "TRUE"]) for dialect in RUNNABLE),
            *(
                ("postgresql", k, ["0", "1"])
                for k in ("smallint", "bigint", "numeric(2, 1)", "real")
            ),
            ("sqlite", "REAL", ["0", "1"]),
            ("mysql", "ENUM('0', '1')", ["'0'", "'1'"]),
            ("mysql", "ENUM('yes', 'no')", ["'no'", "'yes'"]),
            ("mysql", "BIT(1)", ["0", "1"]),
        ]
    ),
    ("mysql", "ENUM('11', '2')", "plain", ["'2'", "'11'"], [0, 1]),
    ("postgresql", "char(9)", "levels", ["'car'", "'new tv'"], [0, 1]),
    ("postgresql", "money", "dollars", ["999", "5680"], [0, 1]),
    *(
        (dialect, kind, name, literals, expected)
        for dialect in RUNNABLE
        for kind, name, literals, expected in [
            ("DECIMAL(9, 3)", "euros", ["4.500", "4500"], [0, 1]),
            ("DECIMAL(9, 3)", "percent", ["0.07", "0.12", "12"], [0, 1, None]),
            ("DECIMAL(9, 3)", "grouped", ["4500", "12250", "12.250"], [0, 1, None]),
            ("INT", "code", ["-998", "-999"], [0, 1]),
            ("INT", "zip_codes", ["7", "10", "11"], [0, 1, 0]),
            ("DATE", "day_first", ["'2024-04-08'", "'2024-08-04'", "NULL"], [0, 1, 1]),
            ("TIME", "clock", ["'09:59:00'", "'20:03:00'", "NULL"], [0, 1, 1]),
            ("TIME", "duration", ["'00:44:00'", "'00:44:01'"], [0, 1]),
            ("INT", "duration", ["2640"], [None]),
        ]
    ),
    *(
        (dialect, "INTERVAL", "days", quoted(["44 minutes", "2 days", "-1 day"]), [0, 1, 0])
        for dialect in ("duckdb", "postgresql")
    ),
    ("postgresql", "INTERVAL", "days", ["'1 month'"], [None]),
    ("postgresql", "timestamptz", "iso", ["'2024-01-02'"], [None]),
    ("postgresql", "timestamp", "zoned", ["'2024-01-02'"], [None]),
    ("duckdb", "TIMESTAMPTZ", "iso", ["'2024-01-02'"], [None]),
    ("mysql", "TIME", "plain", ["'00:00:10'"], [None]),
]


@pytest.mark.parametrize(("dialect", "kind", "name", "literals", "expected"), TYPED)
def test_a_databases_own_types(scored, kind, name, literals, expected):
    assert scored(fitted(name), kind, literals) == expected


OTHER_FORMS = {
    "plain": ["ten", "10 kg", "$10", "1,5", "2024-01-02"],
    "question_marks": ["unknown", "1-2"],
    "dollars": ["5,68", "$5.680,00", "¥5,680", "$", "0,500", "1234,567"],
    "euros": ["4.5", "1,234.5 €"],
    "percent": ["12", "0.12"],
    "true_false": ["maybe", "2"],
    "iso": ["04/08/2024", "20240102", "soon", "2024-01-02T10:00:00Z", "0000-00-00"],
    "day_first": ["04/25/2024", "04.08.2024", "45000"],
    "clock": ["noon", "20:61", "2003", "1-2:03"],
}


@every_database
@pytest.mark.parametrize("name", OTHER_FORMS)
def test_a_value_of_another_form_gets_no_answer(scored, name):
    for cell in OTHER_FORMS[name]:
        try:
            found = scored(fitted(name), "VARCHAR(40)", quoted([cell]))
        except (duckdb.ConversionException, psycopg.DataError, pymysql.OperationalError) as error:
            found = [None] if "syntax;" not in str(error) else error
        assert found == [None], cell


NEAR_MISSES = {
    "levels": ["NEW TV", "new_tv", "new  tv.", "new\ttv", "e\u0301", "É", "NA", "#N/A", "\xa0car"],
    "zip_codes": ["10", "0010", "10.0", "+10"],
    "yes_no_unknown": ["TRUE", " Y", "1", "Unknown"],
}


@every_database
@pytest.mark.parametrize("name", NEAR_MISSES)
def test_another_spelling_of_a_level_is_never_taken_for_a_new_level(scored, name, tmp_path):
    model, cells = fitted(name), [*NEAR_MISSES[name], "boat"]
    X = st.read_table(write(tmp_path / "rows.csv", cells), schema=model.schema)
    expected, found = model.predict(X).tolist(), scored(model, "VARCHAR(40)", quoted(cells))
    assert all(answer in (right, None) for answer, right in zip(found, expected, strict=True))
    assert found[-1] == expected[-1] == 0
    assert [module_of(model)["predict"]({"x": cell}) for cell in cells] == expected


@every_database
def test_levels_that_a_loader_took_for_numbers_or_times(scored):
    codes = plain().fit(column(["250.1", "250.1", "250.10"]), [0, 0, 1])
    assert scored(codes, "DOUBLE PRECISION", ["250.10"]) == [None]
    assert scored(codes, "VARCHAR(9)", ["'250.10'"]) == [1]
    rounded = plain().fit(column(["a", "a", "1.50"]), [0, 0, 1])
    assert scored(rounded, "DOUBLE PRECISION", ["1.50"]) == [None]


@pytest.mark.parametrize("dialect", ["postgresql"])
@pytest.mark.parametrize("levels", [["ab   ", "c    "], ["ab", "c"]])
def test_char_columns_with_or_without_their_padding(scored, levels):
    model = plain().fit(column([levels[0], levels[1], levels[1], None]), [1, 0, 0, 1])
    assert scored(model, "char(5)", ["'ab'", "'c'", "NULL"]) == [1, 0, 1]


@pytest.mark.parametrize("dialect", ["postgresql"])
def test_postgresqls_date_style_does_not_matter(scored):
    for style in ("SQL, MDY", "ISO, MDY"):
        dates = ["'2024-04-08'", "'2024-08-04'"]
        assert scored(fitted("day_first"), "date", dates, f"SET DateStyle = '{style}'") == [0, 1]


@pytest.mark.parametrize(
    ("dialect", "on_the_cut"), [("postgresql", 0), ("mysql", 0), ("duckdb", None)]
)
def test_a_32_bit_float_on_the_threshold(scored, on_the_cut):
    model = plain().fit(column([0.09, 0.11]), [0, 1])
    assert scored(model, "FLOAT4", ["0.09", "0.1", "0.11"]) == [0, on_the_cut, 1]
    assert scored(model, "DECIMAL(5, 2)", ["0.1", "0.11"]) == [0, 1]


@pytest.mark.parametrize("dialect", ["sqlite", "mysql"])
def test_an_empty_text_is_not_taken_for_a_new_level(scored):
    model = plain().fit(column(["a", "a", None]), [0, 0, 1])
    assert scored(model, "TEXT", ["'a'", "''", "NULL"]) == [0, None, 1]
    assert scored(fitted("levels"), "TEXT", ["''"]) == [1]


def test_names_that_differ_only_in_case():
    model = plain().fit(pd.DataFrame({"Age": [5, 5], "age": [1, 9]}), [0, 1])
    for dialect in ("duckdb", "sqlite", "mysql"):
        with pytest.raises(st.SkewtreeError, match="cannot tell the columns 'Age', 'age' apart"):
            model.to_sql(dialect=dialect)
    assert 't."age"' in model.to_sql(dialect="postgresql")


@every_database
def test_the_comment_says_what_a_column_must_hold_and_keeps_a_name_as_text(connection, dialect):
    assert "--   x: numbers, or text such as '1.234,5 €'" in fitted("euros").to_sql()
    X = pd.DataFrame({"a\nSELECT 1; --": [True, False]})
    assert plain().fit(X, [1, 0]).check_export(X, "sql", dialect, connection=connection)


def test_durations_in_the_module():
    waits = pd.Series(pd.to_timedelta([40, 48], "min")).astype("m8[ns]")
    predict = module_of(plain().fit(pd.DataFrame({"x": waits}), [0, 1]))["predict"]
    for given in (waits, waits.to_numpy(), waits.to_numpy().astype("m8[m]")):
        assert [predict({"x": wait}) for wait in given] == [0, 1]
    with pytest.raises(ValueError, match="cannot hold"):
        predict({"x": 2400})
    clock = module_of(fitted("clock"))["predict"]
    assert [clock({"x": datetime.time(hour)}) for hour in (9, 20)] == [0, 1]
    with pytest.raises(ValueError, match="cannot hold"):
        module_of(fitted("plain"))["predict"]({"x": waits.to_numpy()[0]})


@pytest.mark.parametrize("name", OTHER_FORMS)
def test_the_module_refuses_a_value_of_another_form(name):
    for cell in set(OTHER_FORMS[name]) - {"20240102"}:  # which is ISO 8601 to Python
        with pytest.raises(ValueError, match="cannot hold"):
            module_of(fitted(name))["predict"]({"x": cell})


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("code", np.array([-998.0, -999.0, np.nan]), [0, 1, 1]),
        ("own_word", np.array(["a", "unknown", "NA", "", "new"]), [0, 1, 1, 1, 0]),
        ("yes_no", np.array(["TRUE", "Y", "0"]), [1, 1, 0]),
        ("zip_codes", np.array(["7", "10"]), [0, 1]),
        ("clock", np.array([9 * 3600.0, 21 * 3600.0]), [0, 1]),
    ],
)
def test_the_graph_knows_codes_words_and_seconds(monkeypatch, name, given, expected):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    session = onnxruntime.InferenceSession(fitted(name).to_onnx())
    assert session.run(["prediction"], {"x": given})[0].tolist() == expected
    given = pd.to_timedelta(given, "s") if name == "clock" else given
    assert fitted(name).predict({"x": given}).tolist() == expected


def test_the_check_uses_duckdbs_own_guess_at_dates(command):
    fitted("month_first").save("model.json")
    write("rows.csv", ["4/8/2024", "8/4/2024"])
    run = command("export", "model.json", "--dialect", "duckdb", "--check", "rows.csv")
    assert (run.status, run.out) == (1, "")
    assert "loaded by read_csv: 'x' DATE" in run.err and "on 2 of 2 rows" in run.err


def test_the_check_counts_rows_without_an_answer(tmp_path):
    check = fitted("plain").check_export(write(tmp_path / "rows.csv", ["1", "NA"]))
    assert (check.differing, check.n_unanswered) == ((1,), 1)
    assert "as the shell's .import does" in str(check) and "no answer for 1" in str(check)


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_the_check_on_parquet_and_on_a_file_without_a_header(tmp_path, dialect):
    X = pd.DataFrame({"x": [1.0, 11.0, None]})
    X.to_parquet(path := tmp_path / "rows[1].parquet")
    check = fitted("plain").check_export(path, "sql", dialect)
    assert check and ("read_parquet" in check.checked) == (dialect == "duckdb")
    (path := tmp_path / "bare.csv").write_text("1,5\n1,9\n")
    assert plain().fit(np.array([[1, 5], [1, 9]]), [0, 1]).check_export(path, "sql", dialect)


@pytest.fixture
def url(request, dialect, tmp_path):
    """Of a database with the table `loans`."""
    if dialect in ("sqlite", "duckdb"):
        path = tmp_path / "own.db"
        opened = closing((sqlite3 if dialect == "sqlite" else duckdb).connect(path))
        with opened as own:
            own.execute("CREATE TABLE loans (x VARCHAR(20), prediction INT)")
            own.execute("INSERT INTO loans VALUES ('$5.10', 7), ('$5,680.00', 7), (NULL, 7)")
            own.commit()
        yield f"{dialect}:///{path}"
        return
    server = request.getfixturevalue(dialect)
    with server.connection.cursor() as own:
        own.execute("CREATE TABLE loans (x VARCHAR(20), prediction INT)")
        own.execute("INSERT INTO loans VALUES ('$5.10', 7), ('$5,680.00', 7), (NULL, 7)")
        yield server.url
        own.execute("DROP TABLE loans")


@every_database
def test_the_command_checks_the_users_own_table(command, url, dialect):
    fitted("dollars").save("model.json")
    words = ("export", "model.json", "--connect", url, "--table", "loans")
    run = command(*words, "--prefix", "new_", "--out", "score.sql")
    assert run.status == 0 and "on all 3 rows" in run.err and "loans" in run.err
    assert DIALECTS[dialect].title in Path("score.sql").read_text(encoding="utf-8")
    run = command(*words)  # its own `prediction` is in the way
    assert (run.status, run.out) == (2, "") and "could not run the check" in run.err
    assert "but --dialect is spark" in command(*words, "--dialect", "spark").err


@every_database
def test_that_connection_cannot_write(url):
    errors = (sqlite3.Error, duckdb.Error, psycopg.Error, pymysql.Error)
    with (
        closing(connected(url, read_only=True)) as own,
        pytest.raises(errors, match=r"(?i)read.?only"),
    ):
        own.cursor().execute("DELETE FROM loans")


def test_a_database_file_is_neither_made_nor_overwritten(command):
    fitted("plain").save("model.json")
    words = ("export", "model.json", "--connect", "sqlite:///own.db", "--table", "loans")
    assert "there is no file" in command(*words).err and not Path("own.db").exists()
    Path("own.db").touch()
    assert "is an input" in command(*words, "--to", "sql", "--out", "own.db").err


@pytest.mark.parametrize(
    ("dialect", "kind", "name", "literals"),
    [
        *((dialect, "TIME", "clock", ["'09:59:00'", "'20:03:00'"]) for dialect in RUNNABLE),
        *((dialect, "BOOLEAN", "yes_no", ["FALSE", "TRUE"]) for dialect in RUNNABLE),
        *((dialect, "DECIMAL(9, 2)", "code", ["-999", "1.5"]) for dialect in RUNNABLE),
        *((dialect, "DATE", "day_first", ["'2024-04-08'", "'2024-08-04'"]) for dialect in RUNNABLE),
        ("sqlite", "TEXT", "zoned", ["'2024-01-02 10:00:00'", "'2024-01-02T12:00:00+01:00'"]),
        ("duckdb", "TIMESTAMPTZ", "zoned", ["'2024-01-02 10:00:00Z'", "'2024-01-02 11:00:00Z'"]),
        ("postgresql", "timestamptz", "zoned", ["'2024-01-02 10:00Z'", "'2024-01-02 11:00Z'"]),
        ("mysql", "TIMESTAMP NULL", "zoned", ["'2024-01-02 10:00'", "'2024-01-02 11:00'"]),
        ("postgresql", "interval", "days", ["'44 minutes'", "'2 days'"]),
        ("mysql", "BIT(1)", "true_false", ["0", "1"]),
    ],
)
def test_checking_a_table_from_python(connection, dialect, kind, name, literals):
    session = connection if dialect == "duckdb" else connection.cursor()
    session.execute(f"CREATE TEMPORARY TABLE own (x {kind})")
    try:
        session.execute(f"INSERT INTO own VALUES (NULL), ({'), ('.join(literals)})")
        check = fitted(name).check_export(dialect=dialect, connection=connection, table="own")
    finally:
        session.execute("DROP TABLE own")
    assert check and check.n_rows == 3, str(check)
