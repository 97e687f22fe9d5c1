import json
from pathlib import Path

import numpy as np
import pytest

import skewtree as st
from tests.tables import credit, page_text

COST = ("--cost", "bad", "good", "5")
MEANINGS = ("--against-as", "refuse", "bad", "--against-as", "accept", "good")
TREE = st.TreeClassifier(cost={"bad": {"good": 5}})


@pytest.fixture
def table(command):
    X, y = credit()
    now = np.where(X["duration"] > 18, "refuse", "accept")
    X.assign(now=now, outcome=y).to_csv("rows.csv", index=False)
    st.TreeClassifier(cost=TREE.cost).fit(X[:600], y[:600].rename("outcome")).save("model.json")
    return X, y, np.where(now == "refuse", "bad", "good")


def test_evaluate_against_a_column_by_segment_with_gains(table, command):
    X, y, now = table
    words = ("evaluate", "model.json", "rows.csv", "--against", "now")
    run = command(*words, *MEANINGS, "--by", "job", "--reference", "job", "skilled", "--gains")
    expected = st.evaluate(st.load("model.json"), X, y, against=now, by="job", reference="skilled")
    assert expected.summary() in run.out and f"KS is {expected.gains().ks:.3f}" in run.out
    printed = json.loads(command(*words, *MEANINGS, "--gains", "--json").out)
    assert printed["gini"] == expected.gains().gini and len(printed["swaps"]) == 4
    assert "--against-as VALUE DECISION" in command(*words).err


def test_against_a_model_that_uses_other_columns(table, command):
    X, y, _ = table
    old = st.TreeClassifier(guard=False, max_leaves=3).fit(X[["job", "age"]][:300], y[:300])
    old.save("old.json")
    run = command("evaluate", "model.json", "rows.csv", "--against", "old.json")
    assert run.out.strip() == st.evaluate(st.load("model.json"), X, y, against=old).summary()
    assert (
        "Cannot read the model"
        in command("evaluate", "model.json", "rows.csv", "--against", "no.json").err
    )


def test_cross_validate_learns_from_neither_the_decisions_nor_a_dropped_segment(table, command):
    X, y, now = table
    words = ("cross-validate", "rows.csv", "--target", "outcome", "--method", "tree", *COST)
    run = command(
        *words,
        "--against",
        "now",
        *MEANINGS,
        "--by",
        "checking_status",
        "--drop",
        "checking_status",
    )
    by = X.pop("checking_status")
    assert run.out.strip() == st.cross_validate(TREE, X, y, against=now, by=by).summary()


def test_the_report_takes_them(table, command):
    words = ("report", "model.json", "--out", "page.html", "--against", "now", *MEANINGS)
    assert command(*words, "--test", "rows.csv", "--by", "age").status == 0
    text = page_text(Path("page.html").read_text())
    assert "Saving over the present policy" in text and "Segments by age" in text
    assert "need a table" in command(*words).err
