"""A model reads the next file, or frame, as it read the first."""

import csv
import datetime
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter

import skewtree as st
from skewtree.io.read import read_chunks
from skewtree.model.fitted_model import encode_table
from tests.tables import EXAMPLE, credit, page_text, plain

pytestmark = pytest.mark.filterwarnings("ignore::skewtree.DataNotice")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, delimiter="\t", **columns):
    with open(name, "w", newline="", encoding="utf-8") as stream:  # noqa: PTH123
        csv.writer(stream, delimiter=delimiter).writerows(
            [columns, *zip(*columns.values(), strict=True)]
        )
    return name


def fitted(low, high, **options):
    """A saved and loaded tree that says "high" for the cells in `high`."""
    cells, labels = [*low, *high] * 10, (["low"] * len(low) + ["high"] * len(high)) * 10
    table = st.read_table(saved("train.tsv", x=cells, y=labels), **options)
    plain().fit(table[["x"]], table["y"]).save("model.json")
    return st.load("model.json")


def values(model, cells, delimiter="\t", **others):
    """The cells as the model holds them: the same from a file, in chunks and as text in a frame."""
    path = saved("new.csv", delimiter, x=cells, **others or {"id": range(len(cells))})
    (chunk,) = read_chunks(path, model.schema, [0])
    frames = [st.read_table(path, schema=model.schema), chunk.features]
    frames += [pd.DataFrame({"x": cells}), pl.DataFrame({"x": cells})]
    first, *rest = (encode_table(model, frame).columns[0] for frame in frames)
    assert all(np.array_equal(first, each, equal_nan=True) for each in rest)
    return [None if value != value else value for value in first.tolist()]


def day(text):
    return pd.Timestamp(text).value / 1000


def test_the_decimal_mark_is_remembered(command):
    saved("t.tsv", x=["950", "4.500"] * 30, y=["no", "yes"] * 30)
    command("fit", "t.tsv", "--target", "y", "--decimal", ",", "--method", "tree", "--out", "m")
    assert command("predict", "m", "t.tsv").out.count("\nyes,") == 30


@pytest.mark.parametrize(
    ("training", "cells", "expected"),
    [
        (["950,25", "4.500,50"], ["4.500"], [4500]),
        (["950,25", "4.500,50"], ["4,500"], [4.5]),
        (["950,25", "4.500,50"], ["4.500", "4.5"], [4.5, 4.5]),
        (["950,25", "4.500,50"], ["1,234.5"], [1234.5]),
        (["950.25", "4,500.50"], ["4,500"], [4500]),
        (["950.25", "4,500.50"], ["4.500"], [4.5]),
        (["950.25", "4,500.50"], ["4.500", "4,5"], [4500, 4.5]),
        (["$950", "$4,500"], ["4,500", "USD 12"], [4500, 12]),
        (["12%", "30%"], ["12,5 %"], [0.125]),
        (["0", "1"], ["TRUE", "no", "1"], [1, 0, 1]),
        (["true", "false"], ["Y", "f", "0"], [1, 0, 0]),
        (["13/01/1950", "25/12/1970"], ["03/11/1955"], [day("1955-11-03")]),
        (["01/13/1950", "12/25/1970"], ["03/11/1955"], [day("1955-03-11")]),
        (["13/01/1950", "25/12/1970"], ["03/11/55"], [day("1955-11-03")]),
        (
            ["13/01/1950", "25/12/1970"],
            ["03/11/1955", "03/13/1955"],
            [day("1955-03-11"), day("1955-03-13")],
        ),
        (["16-Mar-60", "16-Mar-79"], ["16-Mar-45"], [day("1945-03-16")]),
        (["08:15", "20:03"], ["8:03 PM", "00:00:30"], [72180, 30]),
        (["no", "yes"], ["TRUE", "false", "1", "N"], [1, 0, 1, 0]),
        (["007", "010"], ["7", "10", "8"], [0, 1, -1]),
        (["high", "very low"], [" Very_Low", "?", "other"], [1, None, -1]),
    ],
)
@pytest.mark.parametrize("others", [{}, {"unused": "1.2"}, {"unused": "1,2"}], ids=str)
def test_what_is_ambiguous_is_settled_and_what_is_plain_is_read(training, cells, expected, others):
    model = fitted(training[:1], training[1:])
    others = {name: [cell] * len(cells) for name, cell in others.items()}
    assert values(model, cells, **others) == values(model, cells, ";", **others) == expected


def test_what_training_could_not_settle_is_asked():
    for training, cell, option in (
        (["950", "4500"], "4.500", "--decimal"),
        (["1950-01-13", "1970-12-25"], "03/11/1955", "--date-order"),
    ):
        with pytest.raises(st.SkewtreeError, match=option):
            values(fitted(training[:1], training[1:]), [cell], unused=["1.2"])


def test_words_for_missing_and_spellings_are_remembered():
    model = fitted(["red", "Red", "red", "unknown"], ["blue"], na="unknown")
    assert values(model, ["unknown", "Red", "blue"]) == [None, 1, 0]
    assert values(fitted(["red"], ["blue"], spellings="keep"), ["Red", "red"]) == [-1, 1]
    assert values(fitted(["DE", "NA"], ["FR"], na="NA"), ["NA"]) == [None]
    assert values(fitted(["DE", "NA"], ["FR"], not_na="NA"), ["NA"]) == [2]


@pytest.mark.parametrize("na", [{"x": -999}, {"X": ["-999"]}, "x=-999", -999], ids=str)
def test_a_special_code_is_missing_everywhere(na):
    model = fitted(["1", "2"], ["8", "9", "-999"], na=na)
    assert values(model, ["-999", "-999.0", "3"]) == [None, None, 3]
    for table in (pd.DataFrame({"x": [-999, 1]}), np.array([[-999.0], [1]])):
        assert model.predict(table).tolist() == ["high", "low"]


def test_a_code_is_for_its_own_column_in_any_format(command):
    table = pd.DataFrame({"a": [-999, 1, 2, 9] * 10, "b": -999, "c": ["?!", "u", "u", "v"] * 10})
    table["seen"] = pd.to_datetime(["2099-12-31", "2020-01-01"] * 20)
    table.to_parquet("t.parquet"), table.to_csv("t.csv", index=False)
    for path in ("t.parquet", "t.csv"):
        read = st.read_table(path, na={"a": -999, "c": "?!", "seen": "2099-12-31"})
        assert read.isna().sum().tolist() == [10, 0, 10, 20]
        model = plain().fit(read[["a"]], table["a"].abs() > 5).model_
        assert model.predict(table[:2]).tolist() == [True, False]
    assert "'incme', which the table lacks" in command("inspect", "t.csv", "--na", "incme=-9").err


def test_refits_and_edits_read_a_frame_as_the_model_does():
    X, y = credit()
    X["age"] = X["age"].where(X.index % 3 > 0, -999)
    X["credit_amount"] = X["credit_amount"].map("${:,}.00".format)
    X.assign(y=y).to_csv("t.csv", index=False)
    read = st.read_table("t.csv", na={"age": -999}).drop(columns="y")
    model = st.TreeClassifier().fit(read, y).model_
    assert st.cross_validate(model, X, y)["cost"] == st.cross_validate(model, read, y)["cost"]
    assert (
        st.Editor(model, X, y)
        .distribution(0, "age")
        .equals(st.Editor(model, read, y).distribution(0, "age"))
    )
    assert "does not reproduce" not in page_text(model.report((X, y), refits=0))


@pytest.mark.parametrize(
    ("training", "cell", "words"),
    [
        (["12%", "30%"], "12", "held percentages in training, but holds bare numbers"),
        (["12", "30"], "12%", "held bare numbers in training, but holds percentages"),
        (["$12", "$30"], "¥12", r"held numbers in \$ in training, but holds numbers in ¥"),
        (["08:15", "20:03"], "1200", "held times of day in training, but holds bare numbers"),
    ],
)
def test_a_change_of_unit_is_an_error(training, cell, words):
    model, path = fitted(training[:1], training[1:]), saved("new.tsv", x=[cell], id=[1])
    for read in (
        lambda: st.read_table(path, schema=model.schema),
        lambda: list(read_chunks(path, model.schema, [0])),
        lambda: model.predict(st.read_table(path)),
        lambda: model.predict(pd.read_csv(path, sep="\t")),
    ):
        with pytest.raises(st.SkewtreeError, match=words):
            read()


def test_a_user_can_vouch_for_a_unit():
    model = fitted(["12%"], ["30%"])
    table = st.read_table(
        saved("new.tsv", x=[0.12, 0.3], id="ab"), schema=model.schema, same_unit="x"
    )
    assert model.predict(table).tolist() == model.predict({"x": [0.12, 0.3]}).tolist()
    assert model.predict(table).tolist() == ["low", "high"]


def test_a_change_of_type_is_an_error():
    waits = pd.DataFrame({"x": pd.to_timedelta([1, 60], unit="D")})
    timed = plain().fit(waits, ["low", "high"])
    assert "x <= 30 days" in timed.to_text() or "x <= 34 days" in timed.to_text()
    assert timed.predict({"x": ["2 days 01:00:00", "2000:00:00"]}).tolist() == ["low", "high"]
    for model, x in (
        (timed, [1, 60]),
        (plain().fit({"x": [1, 60]}, [0, 1]), waits["x"]),
        (fitted(["12"], ["30"]), [True, False]),
        (fitted(["red"], ["blue"]), [0, 1]),
        (fitted(["red"], ["blue"]), ["0", "1"]),
    ):
        with pytest.raises(st.SkewtreeError, match="Column 'x'"):
            model.predict(pd.DataFrame({"x": x}))


def test_a_workbooks_own_numbers_are_never_ambiguous():
    with xlsxwriter.Workbook("new.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["x", 0.125, 4.125])
    for training in (["950,25", "4.500,50"], ["12,5%", "500%"]):
        model = fitted(training[:1], training[1:])
        table = st.read_table("new.xlsx", schema=model.schema)
        assert encode_table(model, table).columns[0].tolist() == [0.125, 4.125]


def test_truth_values_of_any_type_find_yes_and_no():
    tree = plain().fit({"x": ["no", "yes"]}, ["low", "high"])
    for x in ([False, True], [0, 1], [0.0, 1.0], ["F", "t"]):
        assert tree.predict({"x": x}).tolist() == ["low", "high"]
    assert plain().fit({"x": ["007", "010"]}, [1, 2]).predict({"x": [10, 7]}).tolist() == [2, 1]
    letters = plain().fit({"x": list("nyg")}, [0, 1, 2]).model_  # brown, yellow and green
    assert encode_table(letters, {"x": ["t"]}).columns[0].tolist() == [-1]


def test_a_column_that_arrives_empty_gets_a_notice(command, recwarn):
    X, y = credit()
    tree = st.TreeClassifier().fit(X, y)
    with pytest.warns(st.DataNotice, match="'checking_status' is missing in 1,000 of 1,000 rows"):
        tree.predict(X.assign(checking_status=None))
    tree.save("m.json")
    table = pd.read_csv(EXAMPLE)
    table.loc[:299, "checking_status"] = None
    table.to_csv("t.csv", index=False)
    assert "missing in 300 of 1,000 rows, against 0%" in command("predict", "m.json", "t.csv").err
    st.TreeClassifier().fit(table.drop(columns="class"), y).save("m.json")
    assert "missing in" not in command("predict", "m.json", "t.csv").err


def test_so_does_one_of_an_array():
    X = np.random.default_rng(0).normal(size=(5000, 2))
    tree = st.TreeClassifier().fit(X, X[:, 1] > 0)
    X[::4, 1] = np.nan
    with pytest.warns(st.DataNotice, match="'x1' is missing in 1,250 of 5,000 rows"):
        tree.predict(X)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_dates_and_times_as_text_are_ordered(frame):
    days = pd.date_range("2024-01-01", periods=200, freq="1447min")
    y = np.arange(200) > 120
    for x, words in (
        (days.strftime("%Y-%m-%d"), "x <= 2024-0"),
        (days.strftime("%Y-%m-%dT%H:%M:%SZ"), "UTC"),
        (days.strftime("%H:%M"), "x <= 14:0"),
        (days.time, "x <= 14:0"),
    ):
        X = frame({"x": list(x), "other": [1.0] * 200})
        tree = st.TreeClassifier().fit(X, y)
        assert tree.get_n_leaves() == 2 and words in tree.to_text() and (tree.predict(X) == y).all()


def test_a_time_of_day_can_be_given_as_a_threshold():
    X = pd.DataFrame({"x": [datetime.time(hour) for hour in range(24)]})
    editor = st.Editor(plain(max_leaves=1), X, np.arange(24) > 11)
    for at in ("17:30", datetime.time(17, 30), datetime.timedelta(hours=17.5), 63_000):
        assert "x <= 17:30" in editor.split(0, "x", at).to_text()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_long_decimal_codes_stay_apart(frame):
    X = frame({"x": [Decimal(2**60 + i) for i in range(2)]})
    assert plain(column_kinds={"x": "nominal"}).fit(X, [0, 1]).predict(X).tolist() == [0, 1]


@pytest.mark.parametrize("flaw", [np.nan, 3.0])
def test_an_id_with_a_blank_or_a_repeat_is_still_left_out(flaw):
    X = pd.DataFrame({"number": np.arange(1000.0), "x": np.arange(1000) % 2.0})
    X.loc[7, "number"] = flaw
    for table in (X, X.to_numpy(), X.astype("Int64")):
        assert st.TreeClassifier().fit(table, np.arange(1000) < 500).get_n_leaves() == 1


def test_a_year_is_no_id():
    X = pd.DataFrame({"year": np.arange(1975, 2020), "x": 1.0})
    assert st.TreeClassifier().fit(X, X["year"] > 2000).get_n_leaves() == 2


def test_one_row_can_be_a_mapping():
    tree = plain().fit({"x": [0.0, 1.0]}, ["low", "high"])
    assert tree.predict({"x": 0.9, "note": "new"}).tolist() == ["high"]
    with pytest.raises(st.SkewtreeError, match="not a table"):
        tree.predict({"x": [1, 2], "z": [1]})


def test_the_notation_passes_through_pandas():
    saved("t.tsv", x=["950,25", "4.500,50"] * 5, y=[0, 1] * 5)
    table = pd.concat([st.read_table("t.tsv")] * 2).sample(frac=1, random_state=0)
    table.to_parquet(stream := io.BytesIO())
    table = pd.read_parquet(stream)
    assert values(plain().fit(table.drop(columns="y"), table["y"]).model_, ["4.500"]) == [4500]
