"""Workbooks, calculated by LibreOffice. Each start of it takes some seconds, so there are few."""

import io
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skewtree as st
from skewtree.export.excel import workbook
from skewtree.export.excel_check import calculated
from tests.export.awkward import grown
from tests.export.test_pmml import PRICES, with_gaps_and_new_levels
from tests.export.written import all_in_one
from tests.required import lacking
from tests.tables import awkward_table, column, credit, plain
from tests.tree.handmade import ROWS, every_condition

pytestmark = pytest.mark.filterwarnings("ignore::skewtree.runtime.errors.DataNotice")
FORMULA = '=HYPERLINK("x")&*'


@pytest.fixture
def _libreoffice():
    if not shutil.which("soffice"):
        lacking("LibreOffice is not installed")


needs_libreoffice = pytest.mark.usefixtures("_libreoffice")


def rule_set():
    X, y = awkward_table(0, 200, 3)
    return st.baselines.TreeRules().fit(X, y).model_, X


@needs_libreoffice
@pytest.mark.parametrize(
    "made",
    [lambda: all_in_one(("zoned",)), rule_set],
    ids=["every_kind_of_column", "rule_set"],
)
def test_a_workbook_agrees_with_predict(made):
    model, X = made()
    assert model.check_export(X, "excel").differing == ()


@needs_libreoffice
def test_every_kind_of_condition_and_no_answer_for_a_sum_that_is_on_its_cut():
    result = every_condition().check_export(ROWS, "excel")
    assert 2 * ROWS["a"][5] - 0.5 * ROWS["b"][5] == 1
    assert (result.differing, result.n_unanswered) == ((5,), 1)


@needs_libreoffice
def test_the_command_checks_a_scorecard_with_actions(command):
    card = st.ScorecardClassifier(8, cost=PRICES, actions=["approve", "refer", "decline"])
    card.fit(*credit()).save("model.json")
    with_gaps_and_new_levels().to_csv("rows.csv", index=False)
    run = command(
        "export", "model.json", "--out", "model.xlsx", "--rows", "20", "--check", "rows.csv"
    )
    assert run.status == 0 and "on all 300 rows" in run.err
    assert Path("model.xlsx").read_bytes() == card.to_excel(20)
    points = st.read_table("model.xlsx", sheet="Card", keep_footer=True)["points"]
    assert points.tolist() == [card.model_.tree.base, *card.points()["points"]]


@needs_libreoffice
def test_pasted_cells_are_read_as_predict_reads_them_or_get_a_note(tmp_path):
    levels, labels = ["car", "c*", FORMULA, "1-2"], ["=1+1", "no"]
    rows = [(level, n, labels[n > 5 and level != "car"]) for level in levels for n in (1, 9)]
    pd.DataFrame(rows, columns=[FORMULA, "n", "y"]).to_csv(tmp_path / "rows.csv", index=False)
    X = st.read_table(tmp_path / "rows.csv")
    model = plain().fit(X, X.pop("y")).model_
    readable = [
        ("car", 9),
        (" car ", 9),
        ("c*", 9),
        (FORMULA, 9),
        ("cat", 9),
        ("?", 9),
        ("c*", "NA"),
        ("c*", None),
    ]
    others = [("CAR", 9), (45324, 9), ("c*", "nine"), (None, None), ("car", 1)]
    cells, numbers = zip(*readable, *others, strict=True)
    sheets = calculated(workbook(model, 12, {"n": numbers, "more": [None] * 13, FORMULA: cells}))
    header, *lines = sheets["Scores"]
    same = pd.DataFrame(
        {
            FORMULA: ["car", "car", "c*", FORMULA, "cat", None, "c*", "c*"],
            "n": [9] * 6 + [np.nan] * 2,
        }
    )
    assert [line[1] for line in lines] == [*model.predict(same), "", "", "", ""]
    assert [line[2] for line in lines[:8]] == model.apply(same).tolist()
    assert [line[5] for line in lines[8:]] == [f"Cannot read {FORMULA}"] * 2 + ["Cannot read n", ""]
    assert header[5].startswith("DATA HAS MORE ROWS") and header[6] == FORMULA


def test_no_formula_holds_a_users_text_and_the_file_is_the_same_each_time():
    model = plain().fit(pd.DataFrame({FORMULA: ["=zebra", "b"]}), ["@yak", "no"]).model_
    assert model.to_excel(3) == model.to_excel(3)
    with zipfile.ZipFile(io.BytesIO(model.to_excel(3))) as book:
        text = "".join(book.read(name).decode() for name in book.namelist() if "sheets/" in name)
    formulas = re.findall("<f>(.*?)</f>", text)
    assert formulas and not re.search("zebra|yak|HYPERLINK", "".join(formulas))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1 + 2**-52, 1 + 2**-51], "15 digits"),
        (["", "a"], "has the level ''"),
        (pd.to_datetime(["2024-01-01", "2024-02-01"], utc=True), "no time zones"),
        (pd.to_datetime(["1850-01-01", "1860-02-01"]), "before March 1900"),
    ],
)
def test_what_a_sheet_cannot_hold_is_refused(values, message):
    with pytest.raises(st.SkewtreeError, match=message):
        plain().fit(column(values), [0, 1]).to_excel()


def test_other_refusals():
    with pytest.raises(st.SkewtreeError, match="spread over several leaves"):
        grown("fractional", 0)[0].to_excel()
    with pytest.raises(st.SkewtreeError, match="rows must be"):
        every_condition().to_excel(0)
