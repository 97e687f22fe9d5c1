"""What the library can do, a user can do in the page, and with the same result."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import skewtree
from tests.tables import EXAMPLE, credit
from tests.workbench.browsing import on_screen, rebuilt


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


def test_a_scorecard_is_fitted_resized_and_edited(screen, address, tmp_path):
    page = screen.page
    shutil.copy(EXAMPLE, tmp_path)
    screen.start(address, EXAMPLE, "class")
    screen.price(5)
    screen.step("Fit"), screen.tick("Scorecard")
    screen.type("Most questions", 6), screen.type("Base score", 600)
    screen.fit()
    screen.press("Use 4 questions")
    first = on_screen(screen)
    assert first[2] == 4
    cut, points = page.get_by_label("Cut of").first, page.get_by_label("Points of")
    name = cut.get_attribute("aria-label").split()[2]
    at = float(cut.input_value().replace(",", ".")) + 1
    for box, text in ((points.nth(0), "77"), (points.nth(1), "-3"), (cut, f"{at:g}")):
        screen.enter(box, text)  # with no wait between them
    assert len(screen.tree["edits"]) == 3 and on_screen(screen) != first
    page.reload()
    screen.press("Undo"), screen.press("Redo")
    model, _ = rebuilt(screen, tmp_path)
    listed = pd.read_csv(screen.download("Download points.csv", tmp_path))
    assert listed["points"].tolist() == model.points()["points"].tolist()
    assert listed["points"][:2].tolist() == [77, -3]
    assert any(listed["condition"].str.startswith(f"{name} <= {at:g}"))
    screen.tick("The exports also give")
    (codes := tmp_path / "codes.csv").write_text(
        "column,code,wording\nchecking_status,007,Account\n"
    )
    screen.give("Choose a table of reason codes", codes)
    screen.sees("1 line from codes.csv")
    with pytest.warns(skewtree.DataNotice, match="have no code"):
        module = model.to_python(reasons=3, codes={"checking_status": ("007", "Account")})
    assert screen.download("Download score.py", tmp_path).read_text() == module
    screen.tick("Add each row’s three main reasons"), screen.press("Score this table")
    assert ",007," in screen.download("Download the scores", tmp_path).read_text()
    assert "held-out part" in screen.download("Download report.html", tmp_path).read_text()
    screen.step("Results"), screen.press("Gains")
    expect(page.locator("#gains tbody tr").first).to_contain_text("or less")


def test_a_committee_gets_gains_segments_the_present_policy_and_monitoring(
    screen, address, tmp_path
):
    page, (X, y) = screen.page, credit()
    today = np.where(X["duration"] > 24, "decline", "approve")
    (table := X.join(y).assign(today=today)).to_csv(path := tmp_path / "loans.csv", index=False)
    screen.start(address, path, "class")
    screen.choose("Kind of today", "Do not use")
    screen.price(5)
    screen.step("Fit"), screen.tick("By a method")
    screen.fit()
    other, _ = rebuilt(screen, tmp_path)
    screen.step("Fit"), screen.type("Most leaves", 2)
    screen.fit()
    model, names = rebuilt(screen, tmp_path)
    rows = names["part"](names["held_out"])

    def cells(name):
        expect(page.locator(f"#{name} table").first).to_be_visible()
        return page.locator(f"#{name} tbody").first.inner_text().split()

    screen.step("Results"), screen.press("Gains")
    gains = skewtree.evaluate(model, **rows).gains()
    screen.sees(f"KS is {gains.ks:.3f} and Gini is {gains.gini:.3f}")
    screen.press("Against the present policy")
    screen.choose("Present policy", "Model 1. Greedy tree")
    saving = skewtree.evaluate(model, **rows, against=other).against["value"]["saving"]
    screen.sees(f"a saving of {saving:z.3f}")
    screen.choose("Present policy", "Column today")
    screen.choose("“approve” stands for", "good"), screen.choose("“decline” stands for", "bad")
    present = rows["X"]["today"].map({"approve": "good", "decline": "bad"})
    result = skewtree.evaluate(model, **rows, against=present, by="housing")
    screen.sees(f"a saving of {result.against['value']['saving']:z.2f}")
    assert {str(n) for n in result.swaps["rows"]} <= set(cells("against"))
    screen.press("Segments")
    screen.choose("Divide the rows by", "housing"), screen.choose("Reference segment", "rent")
    screen.sees("rent (reference)")
    assert {str(n) for n in result.segments["rows"]} <= set(cells("segments"))

    screen.step("Use")
    report = screen.download("Download report.html", tmp_path).read_text()
    assert "rent (reference)" in report and "under the present policy" in report
    assert "On rows that it has not seen" not in report
    days = pd.Timestamp("2024") + pd.to_timedelta(np.arange(1000) // 11, "D")
    shifted = X["checking_status"].mask(days.month == 3, "<0")
    table.assign(day=days, checking_status=shifted).to_csv(new := tmp_path / "new.csv", index=False)
    screen.give("Choose a file to monitor", new)
    screen.choose("Periods by", "day")
    expect(page.locator("#monitoring tbody tr")).to_have_count(3)
    screen.sees("Alarm in 1 of 3 periods"), screen.sees("checking_status shifted in 2024-03")
    assert "checking_status" in screen.download("Download the page", tmp_path).read_text()


def test_actions_within_a_capacity_and_their_queue(screen, address, tmp_path):
    prices = {
        "bad": {"approve": 5, "refer": 0.6, "decline": 0},
        "good": {"approve": 0, "refer": 0.3, "decline": 1},
    }
    shutil.copy(EXAMPLE, tmp_path)
    screen.start(address, EXAMPLE, "class")
    screen.price(5)
    screen.type("Actions", "approve, refer, decline")
    screen.sees("type every cost of 'approve', 'refer', 'decline'")
    for truth, own in prices.items():
        for action, price in own.items():
            screen.type(f"Cost of {action} when the truth is {truth}", price)
    screen.sees("refer is cheapest where P(bad) is between")
    screen.unfold("Capacity"), screen.type("Most % of rows for refer", 20)
    screen.fit()
    model, names = rebuilt(screen, tmp_path)
    assert model.decisions.tolist() == [*prices["bad"]]
    assert 0 < (model.predict(names["part"](names["training"])["X"]) == "refer").mean() <= 0.2

    screen.step("Tree")
    screen.type("Go to node", leaf := int(model.tree.leaves[0]))
    screen.choose("Decision", "Always decline")
    expect(screen.node(leaf)).to_contain_text("decline ✎")
    model, _ = rebuilt(screen, tmp_path)
    screen.press("Score this table")
    screen.type("Length of a work queue", 25), screen.choose("Amount at stake", "credit_amount")
    X = credit()[0]
    queue = model.queue(X, 25, amount=X["credit_amount"])
    screen.sees(f"{queue['saving'].iloc[0]:.4f}".rstrip("0").rstrip("."))
    scores = pd.read_csv(screen.download("Download the scores", tmp_path))
    assert scores["row"].tolist() == queue["row"].tolist()
    screen.step("Results")
    expect(screen.page.locator("#confusion td:not(.quiet)")).to_have_count(1 + 2 * 3)
    expect(screen.page.locator(".curves")).to_be_visible()
    screen.press("Gains"), screen.sees("deciding decline in place of approve")
    screen.step("Costs"), screen.type("Actions", "")
    expect(screen.labelled("Cost of predicting good when the truth is bad")).to_have_value("5")
