"""A saved model's figures come from the columns and the size that it really had."""

import numpy as np
import pandas as pd
import pytest

import skewtree as st
from skewtree.evaluation.validate import NotRepeatable
from tests.tables import credit

COST = {"bad": {"good": 5}}


@pytest.fixture(scope="module")
def rows():
    X, y = credit()
    return X[["checking_status", "duration", "credit_amount"]].head(400), y.head(400)


def test_a_computed_series_is_not_mistaken_for_the_column_whose_name_it_kept(rows):
    X, y = rows
    amount = X["credit_amount"]
    for roles in (
        {"sample_weight": np.log(amount)},
        {"sample_weight": y.map({"bad": 2, "good": 1}).astype(float)},
        {"groups": amount % 50},
        {"row_costs": {"good": amount.where(y == "bad", 0), "bad": amount.where(y == "good", 0)}},
    ):
        model = st.TreeClassifier().fit(X, y, **roles).model_
        with pytest.raises(NotRepeatable, match="which the table lacks"):
            st.cross_validate(model, X.join(y), y)
    model = st.TreeClassifier().fit(X, y, sample_weight=amount).model_
    assert model.recipe.roles.sample_weight == "credit_amount"


def test_evaluate_finds_a_models_columns_as_the_command_does(rows):
    X, y = rows
    counts = pd.Series(np.where(y == "bad", 3, 1), name="n")
    model = st.TreeClassifier(cost=COST).fit(X, y, counts=counts).model_
    found = st.evaluate(model, X.join(counts), y)
    assert found["cost"] == st.evaluate(model, X, y, counts=counts)["cost"]
    assert found["cost"] != st.evaluate(model, X, y)["cost"]


def test_prices_that_are_asked_for_replace_the_recorded_row_costs(rows, command):
    X, y = rows
    table = X.assign(accept=9.0 * (y == "bad"), refuse=1.0 * (y == "good"))
    row_costs = {"good": table["accept"], "bad": table["refuse"]}
    model = st.TreeClassifier().fit(X, y, row_costs=row_costs).model_
    errors = (model.predict(X) != y).mean()
    assert st.evaluate(model, table, y, cost="equal")["cost"] == pytest.approx(errors)
    model.save("model.json")
    table.join(y).to_csv("table.csv", index=False)
    run = command("evaluate", "model.json", "table.csv", "--costs", "equal")
    assert f"{errors:.3f}" in run.out.splitlines()[1] and not run.err


def test_a_tuned_size_that_is_then_set_by_hand_is_judged_at_that_size(rows):
    tuned = st.tune(st.AutoTreeClassifier(cost=COST), {"leaves": [1, 2]}, *rows, cv=2, outer=2)
    resized = tuned.best_estimator.model_.with_leaves(6)
    direct = st.AutoTreeClassifier(cost=COST, leaves=6)
    figures = [st.cross_validate(each, *rows, cv=2)["auc"] for each in (resized, direct)]
    assert figures[0] == figures[1]
