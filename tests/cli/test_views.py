import io
import sys
from pathlib import Path

import pandas as pd
import pytest

import skewtree as st
from tests.tables import EXAMPLE, credit, plain


@pytest.fixture
def model(command):
    words = ("--target", "class", "--cost", "bad", "good", "5", "--cv", "none", "--method", "tree")
    assert command("fit", EXAMPLE, *words, "--out", "model.json").status == 0
    return st.load("model.json")


def test_rules(command, model, monkeypatch):
    rules = model.rules()
    assert command("rules", "model.json").out == rules.to_csv(index=False, lineterminator="\n")
    assert command("rules", "model.json", EXAMPLE).out == command("rules", "model.json").out
    assert "confidence" not in command("rules", "model.json", EXAMPLE, "--unlabelled").out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert f"  if   {rules['rule'][0]}\n  then " in command("rules", "model.json").out
    assert "Leaves " in command("rules", "model.json", "--view", "decisions").out


def test_names_stay_text_in_spreadsheets(command):
    plain().fit({"=A1": [1, 2]}, ["=1+1", "b"]).save("model.json")
    command("rules", "model.json", "--out", "rules.xlsx")
    saved = pd.read_excel("rules.xlsx", engine="calamine")
    assert saved["prediction"].tolist() == ["=1+1", "b"] and saved["rule"][1] == "=A1 > 1.5"
    Path("rows.csv").write_text("=A1,other\n1,a\n2,b\n")
    for words in (("rules", "model.json"), ("explain", "model.json", "rows.csv")):
        cells = pd.read_csv(io.StringIO(command(*words).out), dtype=str).stack().dropna()
        assert cells.str.startswith("'=").any() and not cells.str.startswith("=").any()


def test_explain(command, model):
    command("explain", "model.json", EXAMPLE, "--keep", "age", "--top", "2", "--out", "why.parquet")
    saved, expected = pd.read_parquet("why.parquet"), model.explain(credit()[0], top=2)
    assert list(saved) == ["age", *expected]
    assert saved["other_if"].tolist() == expected["other_if"].tolist()


def test_draw(command, model):
    assert command("draw", "model.json").out == model.to_svg()
    command("draw", "model.json", EXAMPLE, "--view", "decisions", "--out", "tree.svg")
    assert Path("tree.svg").read_text(encoding="utf-8") == model.to_svg(view="decisions")
    assert "must end in .svg" in command("draw", "model.json", "--out", "tree.gif").err


def test_report(command, model):
    run = command("report", "model.json", EXAMPLE, "--refits", "2", "--out", "report.html")
    assert (run.status, run.err) == (0, "")
    assert Path("report.html").read_text(encoding="utf-8") == model.report(credit(), refits=2)


@pytest.mark.parametrize(("suffix", "form"), [("sql", "sql"), ("py", "python"), ("onnx", "onnx")])
def test_export_with_a_check(command, model, suffix, form):
    run = command("export", "model.json", "--out", f"tree.{suffix}", "--check", EXAMPLE)
    made = getattr(model, f"to_{form}")()
    assert Path(f"tree.{suffix}").read_bytes() == (made if form == "onnx" else made.encode())
    assert run.status == 0 and "on all 1,000 rows" in run.err


def test_a_failed_check_writes_nothing(command, model, monkeypatch):
    source = model.to_python().replace("value <= high", "value <= 2 * high")
    monkeypatch.setattr("skewtree.export.checking.tree_python", lambda *_: source)
    Path("tree.py").write_text("earlier")
    run = command("export", "model.json", "--out", "tree.py", "--check", EXAMPLE)
    assert run.status == 1 and "differs from predict" in run.err
    assert Path("tree.py").read_text() == "earlier"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--out", "tree.txt"], "Give --to"),
        (["--to", "dot", "--check", EXAMPLE], "can be run"),
        (["--dialect", "spark", "--check", EXAMPLE], "Spark cannot be run from here"),
        (["--connect", "x"], "only for checking SQL"),
    ],
)
def test_export_refusals(command, model, words, message):
    run = command("export", "model.json", *words)
    assert (run.status, run.out) == (2, "") and message in run.err


@pytest.mark.parametrize(
    "words", [["rules"], ["draw"], ["export"], ["report"], ["explain", EXAMPLE]]
)
def test_no_command_overwrites_its_input(command, model, words):
    run = command(words[0], "model.json", *words[1:], "--out", "model.json")
    assert "is an input of this command" in run.err
