"""What the library can do, a user can do in the page, and with the same result."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import skewtree
from tests.tables import EXAMPLE, credit
from tests.workbench.browsing import rebuilt


def test_roles_row_costs_and_constraints_reach_the_fit_and_the_parts(screen, address, tmp_path):
    X, y = credit()
    rows, is_bad = np.arange(1000), y == "bad"
    table = X.join(y).assign(
        customer=[f"c{row // 4}" for row in rows],
        day=pd.Timestamp("2024") + pd.to_timedelta(rows // 10, "D"),
        cases=1 + rows % 3,
        refuse=X["credit_amount"] * 0.2 * ~is_bad,
        lend=X["credit_amount"] * is_bad,
    )
    table.to_csv(path := tmp_path / "loans.csv", index=False)
    screen.start(address, path, "class")
    screen.unfold("Groups, times and counts")
    screen.choose("Cases in each row", "cases")
    screen.sees(re.compile(r"learns from the other 1,(49|50)\d cases"))
    screen.step("Costs"), screen.tick("Costs in columns")
    screen.choose("Column with the cost of predicting bad", "refuse")
    screen.sees("choose the column with the cost of 'good'")
    screen.choose("Column with the cost of predicting good", "lend")
    screen.sees("Each row has its own costs")
    screen.unfold("monotone constraints")
    screen.choose("Constraint on duration", "may only rise")
    screen.fit()
    model, names = rebuilt(screen, tmp_path)
    assert model.recipe.roles.given == {
        "counts": "cases",
        "row_costs": {"bad": "refuse", "good": "lend"},
    }
    assert (model.risk, model.recipe.parameters["monotone"]) == ("bad", {"duration": 1})
    assert (names["training"] + names["held_out"]).tolist() == table["cases"].tolist()
    screen.press("Score this table")
    parts = pd.read_csv(screen.download("Download the scores", tmp_path))["part"]
    assert parts.str.extract(r"(\d) held-out")[0].fillna("0").astype(int).tolist() == [
        *names["held_out"]
    ]

    screen.step("Data"), screen.unfold("Groups, times and counts")
    screen.choose("Group of each row", "customer"), screen.choose("Time of each row", "day")
    screen.fit()
    model, names = rebuilt(screen, tmp_path)
    training, held_out = (table.iloc[names[part]] for part in ("training", "held_out"))
    assert (model.recipe.roles.groups, model.recipe.roles.times) == ("customer", "day")
    assert training["day"].max() < held_out["day"].min()
    assert set(training["customer"]).isdisjoint(held_out["customer"])
    screen.step("Results")
    screen.sees("later by day, each of a customer that began in it")


def test_a_size_is_picked_from_its_curve_and_a_rule_set_is_fitted(screen, address, tmp_path):
    page = screen.page
    shutil.copy(EXAMPLE, tmp_path)
    screen.start(address, EXAMPLE, "class")
    screen.price(5)
    screen.step("Fit"), screen.type("Most leaves", 5), screen.choose("Goal", "ranking")
    screen.fit()
    screen.press("Size"), screen.press("Draw the held-out curve")
    expect(page.locator(".sizes circle")).to_have_count(5)
    screen.press("Use 3 leaves")
    model, names = rebuilt(screen, tmp_path)
    assert model.get_n_leaves() == 3 and page.locator("#trees option").count() == 2
    fitted = skewtree.AutoTreeClassifier(5, goal="ranking", cost={"bad": {"good": 5}})
    expected = fitted.fit(**names["part"](names["training"])).tradeoff()["held_out_cost"]
    assert [size["held_out_cost"] for size in screen.tree["sizes"]] == pytest.approx(expected)

    screen.step("Fit"), screen.tick("Rule set")
    screen.fit()
    expect(page.locator("#rules tbody tr").last).to_contain_text("otherwise")
    page.reload()
    model, _ = rebuilt(screen, tmp_path)
    assert model.is_rule_set
    screen.tick("Add each row’s three main reasons"), screen.press("Score this table")
    scores = pd.read_csv(screen.download("Download the scores", tmp_path))
    explained = model.explain(credit()[0])
    assert scores["prediction"].tolist() == explained["prediction"].tolist()
    assert scores["reason_1"].dropna().tolist() == explained["reason_1"].dropna().tolist()
    screen.step("Results")
    screen.sees("Confusion matrix")
