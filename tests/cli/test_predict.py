import io
import sys

import pandas as pd
import pytest

import skewtree as st
from skewtree.io import delimited, parquet
from tests.io.samples import cells, loans, saved, text, typed, workbook

TABLE = loans(300).assign(ref=[f"{n:05}" for n in range(300)])
TABLE["class"] = TABLE["class"].where(TABLE.opened < "2024-07-06", "late")


@pytest.fixture
def model(command, tmp_path):
    saved(tmp_path, text(cells(TABLE)), "train.csv")
    options = ["--target", "class", "--method", "tree", "--cv", "none", "--out", "m"]
    assert command("fit", "train.csv", *options).status == 0
    return st.load("m")


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 200)
    monkeypatch.setattr(parquet, "ROWS_AT_A_TIME", 7)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize(
    "content",
    [text(cells(TABLE)), workbook(data=typed(TABLE)), TABLE.to_parquet()],
    ids=["csv", "xlsx", "parquet"],
)
def test_every_format_in_and_out(command, model, tmp_path, small_chunks, content, suffix):
    new = saved(tmp_path, content, "new")
    assert command("predict", "m", new, "--keep", "REF", "--out", f"out.{suffix}") == (0, "", "")
    expected = TABLE[["ref"]].join(model.predict_frame(TABLE))
    found = st.read_table(f"out.{suffix}", kinds={"ref": "ignore"})
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-15)


def test_a_late_row_settles_the_notation_of_early_chunks(command, model, tmp_path, small_chunks):
    table = TABLE.sort_values("opened", key=lambda days: days.dt.day)
    content = text(cells(table, opened="{:%m/%d/%Y}".format))
    out = command("predict", "m", saved(tmp_path, content)).out
    assert out == model.predict_frame(table).to_csv(index=False, lineterminator="\n")


def test_output_and_notices_do_not_depend_on_the_chunks(command, model, tmp_path, monkeypatch):
    table = TABLE.assign(town=[f"town {n % 9}" if n % 3 else "KÖLN" for n in range(300)])
    rows = cells(table, amount=lambda value: str(value).replace(".", ","))
    rows = [["Loans"], *rows[:90], [], *rows[90:], [], ["Total", "5"]]
    new, runs = saved(tmp_path, text(rows, delimiter=";")), set()
    for size in (1, 700, 10**6):
        monkeypatch.setattr(delimited, "BLOCK", size)
        runs.add(command("predict", "m", new, "--keep", "ref"))
    (run,) = runs
    assert len(run.out.splitlines()) == 301 and run.err.count("200 rows in column 'town'") == 1


def test_a_bad_last_row_leaves_no_output(command, model, tmp_path, small_chunks):
    rows = cells(TABLE)
    rows[-1][1] = "much"
    new = saved(tmp_path, text(rows))
    for destination in ([], ["--out", "out.csv"]):
        run = command("predict", "m", new, *destination)
        assert (run.status, run.out) == (2, "") and "row 301 has 'much'" in run.err
    assert not list(tmp_path.glob("*out*"))


@pytest.mark.parametrize(
    ("content", "n_rows"),
    [
        ("OPENED,Town,amount,visits\n,Köln,,oops\n", 1),
        ("opened,town,amount,id\n,,,7\n", 1),
        ("opened,town,amount\n", 0),
    ],
)
def test_tiny_tables_with_only_the_used_columns(command, model, tmp_path, content, n_rows):
    run = command("predict", "m", saved(tmp_path, content))
    assert (run.status, run.err, len(run.out.splitlines())) == (0, "", n_rows + 1)


def test_standard_input(command, model, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text(cells(TABLE)).encode())))
    assert command("predict", "m", "-") == command("predict", "m", "train.csv")


def test_absent_and_clashing_columns(command, model, tmp_path):
    new = saved(tmp_path, text(cells(TABLE.rename(columns={"amount": "amuont"}))))
    assert "Did you mean 'amuont'" in command("predict", "m", new).err
    new = saved(tmp_path, text(cells(TABLE.assign(leaf=1))))
    assert "clash" in command("predict", "m", new, "--keep", "leaf").err


def test_columns_without_names_cannot_shift(command, tmp_path):
    rows = [[label, n, 99 - n] for n, label in enumerate(["a"] * 20 + ["b"] * 20, 5)]
    command("fit", saved(tmp_path, text(rows)), "--target", "column_1", "--out", "m")
    run = command("predict", "m", saved(tmp_path, text([row[1:] for row in rows])))
    assert run.status == 2 and "every column of the training table" in run.err


def test_a_single_leaf_and_a_model_fitted_on_an_array(command, tmp_path):
    X = TABLE[["amount", "visits"]]
    for new in (saved(tmp_path, text(cells(X))), saved(tmp_path, X.to_parquet(), "new.parquet")):
        for features, depth in ((X, 0), (X.to_numpy(), 2)):
            tree = st.TreeClassifier(max_leaves=depth + 1).fit(features, TABLE["class"])
            tree.save("m")
            found = pd.read_csv(io.StringIO(command("predict", "m", new).out))
            assert found.leaf.tolist() == tree.apply(features).tolist()
