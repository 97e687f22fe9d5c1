"""One class matters, in every view and in every constraint."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import skewtree as st
from tests.tables import EXAMPLE, credit, page_text

COST = {"bad": {"good": 5}}


def two_columns():
    X, y = credit()
    return X[["duration", "age"]], y


@pytest.mark.parametrize(
    ("parameters", "risk"),
    [
        ({"cost": COST}, "bad"),
        ({}, "bad"),
        ({"cost": {"good": {"bad": 3}}}, "good"),
        ({"cost": COST, "risk": "good"}, "good"),
        ({"decision": "recall:good,0.9"}, "good"),
    ],
)
def test_every_view_is_about_the_same_class(parameters, risk, tmp_path):
    X, y = credit()
    tree = st.TreeClassifier(**parameters).fit(X, y)
    tree.save(tmp_path / "model.json")
    model = st.load(tmp_path / "model.json")
    assert model.risk == risk and f"P({risk})" in model.to_text()
    assert set(model.explain(X[:5])["risk_of"]) == {risk}
    assert st.evaluate(model, X, y).positive == st.cross_validate(tree, X, y).positive == risk
    assert f"of “{risk}” rows are found" in page_text(model.report((X, y), refits=0))


@pytest.mark.parametrize(
    "make", [st.TreeClassifier, partial(st.AutoTreeClassifier, goal="ranking")]
)
def test_a_constraint_is_about_the_class_that_matters(make):
    X, y = two_columns()
    tree = make(cost=COST, risk="bad", monotone={"duration": 1}).fit(X, y)
    rising = tree.predict_proba(pd.DataFrame({"duration": range(4, 73), "age": 35}))[:, 0]
    assert (np.diff(rising) >= 0).all() and rising[-1] > rising[0] + 0.1
    assert "P(bad) may only rise as duration rises" in tree.describe()
    assert not tree.model_.notices


def test_the_same_constraint_can_be_put_for_either_class():
    X, y = two_columns()
    first, second = (
        st.TreeClassifier(cost=COST, risk=risk, monotone={"duration": sign}).fit(X, y)
        for risk, sign in (("bad", 1), ("good", -1))
    )
    assert first.predict_proba(X) == pytest.approx(second.predict_proba(X))


def test_a_constraint_that_the_rows_oppose_gets_a_notice():
    with pytest.warns(st.DataNotice, match=r"P\(good\) only rise as 'duration' rises, but"):
        st.TreeClassifier(risk="good", monotone={"duration": 1}).fit(*two_columns())


def test_no_program_flips_silently(command):
    X, y = two_columns()
    with pytest.raises(st.SkewtreeError, match=r"risk='bad'.*risk='good'"):
        st.TreeClassifier(cost=COST, monotone={"duration": 1}).fit(X, y)
    st.TreeClassifier(monotone={"duration": 1}).fit(X, y == "bad")  # both meanings agree
    words = "fit", EXAMPLE, "--target", "class", "--method", "tree", "--rising", "duration"
    assert "--risk" in command(*words).err
    assert "P(bad) may only rise" in command(*words, "--risk", "bad").out


def test_an_unknown_class_is_named():
    with pytest.raises(st.SkewtreeError, match=r"'awful'.*'bad'"):
        st.TreeClassifier(risk="awful").fit(*two_columns())
