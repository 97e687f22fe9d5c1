import json
from pathlib import Path

import pandas as pd
import pytest

import skewtree as st
from tests.tables import EXAMPLE, credit

TABLE = (EXAMPLE, "--target", "class", "--method", "tree", "--cost", "bad", "good", "5")
TREE = st.TreeClassifier(cost={"bad": {"good": 5}})


def test_evaluate_uses_the_models_target_and_costs(command):
    command("fit", *TABLE, "--out", "model.json")
    run = command("evaluate", "model.json", EXAMPLE, "--curves", "curves.png")
    assert run.out.strip() == st.evaluate(st.load("model.json"), *credit()).summary()
    assert Path("curves.png").read_bytes().startswith(b"\x89PNG")
    assert "balanced error" in command("evaluate", "model.json", EXAMPLE, "--costs", "balanced").out


def test_cross_validate_by_groups_as_json(command):
    run = command(
        "cross-validate",
        *TABLE,
        "--group",
        "age",
        "--cv",
        "4",
        "--json",
        "--cell-weight",
        "bad",
        "bad",
        "3",
    )
    X, y = credit()
    expected = st.cross_validate(
        TREE, X.drop(columns="age"), y, cv=4, groups=X.age, cell_weights={"bad": {"bad": 3}}
    )
    assert json.loads(run.out) == expected.to_dict()


def test_tune_saves_the_winner_and_the_table(command):
    grid = ("--grid", "max-depth=1", "3", "none", "criterion=gini", "sharma_mittal:0.5,2")
    run = command("tune", *TABLE, *grid, "--out", "model.json", "--results", "table.csv")
    expected = st.tune(
        TREE, {"max_depth": [1, 3, None], "criterion": ["gini", "sharma_mittal:0.5,2"]}, *credit()
    )
    assert expected.summary() in run.out
    assert st.load("model.json").describe() == expected.best_estimator.describe()
    assert pd.read_csv("table.csv").cost.tolist() == pytest.approx(expected.table.cost)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("tune", *TABLE, "--grid", "3"), "NAME=VALUE"),
        (("cross-validate", *TABLE, "--curves", "c.gif"), ".png"),
        (("cross-validate", *TABLE, "--time", "purpose"), "dates or numbers"),
    ],
)
def test_bad_options(words, message, command):
    run = command(*words)
    assert run.status == 2
    assert message in run.err


@pytest.mark.parametrize(
    "words",
    [("--method", "c45"), ("--method", "hddt"), ("--gain-ratio",), ("--nominal", "multiway")],
)
def test_the_default_grid_suits_the_method(words, command):
    run = command("tune", EXAMPLE, "--target", "class", *words, "--cv", "2", "--outer", "none")
    assert run.status == 0
    assert "Winner: max_leaves=" in run.out


def test_positive_needs_curves(command):
    run = command("cross-validate", *TABLE, "--positive", "good")
    assert run.status == 2
    assert "needs --curves" in run.err
