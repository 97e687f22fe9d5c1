"""The manager's page, the sections for a review, and the record from which a report is repeated."""

import re

import numpy as np
import polars as pl
import pytest

import skewtree as st
from tests.export.test_pmml import PRICES
from tests.tables import column, credit, page_text, plain

COST = {"bad": {"good": 5}}


def first_page(page):
    return page_text(page[page.index("<header") : page.index("</header>")])


def test_the_first_page_has_the_policy_its_saving_and_its_limits():
    X = column(np.repeat([1, 2, 3], [100, 300, 600]))
    y = np.repeat(["bad", "good"] * 3, [60, 40, 90, 210, 50, 550])
    by = np.where(X["x"] == 1, "north", "south")
    page = plain(cost=COST).fit(X, y).report((X, y), refits=1, against=["good"] * 1000, by=by)
    text = first_page(page)
    assert "It looks at x." in text and "good if x > 2.5" in text
    assert "40% 38%" in text and "60% 8.3%" in text
    assert "Saving over the present policy 500" in text  # 150 bad rows at 5, less 250 good at 1
    assert "It misses 25% of the “bad” rows, and decides “bad” for 31% of the others." in text
    assert "between 33% of “south” and 100% of “north”" in text
    whole = page_text(page)
    assert "good bad 400 40% 38% 33% to 42% 500" in whole  # the swap set
    assert "x <= 1.5 bad 60% 260 100" in whole
    assert all(title in whole for title in ("Gains", "KS is", "Segments by segment"))


def test_a_rule_list_whose_order_matters_is_not_summed_up_out_of_order():
    X, y = credit()
    text = first_page(st.baselines.Prism(20).fit(X, y).report())
    assert ("otherwise" in text) == (" if " in text)


def test_a_scorecard_with_actions():
    X, y = credit()
    card = st.ScorecardClassifier(6, cost=PRICES, actions=[*PRICES["bad"]]).fit(X[:700], y[:700])
    test, now = (X[700:], y[700:]), np.where(X["duration"][700:] > 24, "decline", "approve")
    page = card.report((X[:700], y[:700]), test, refits=1, against=now, by="housing")
    text, decided = page_text(page), card.predict(test[0])
    assert "A scorecard for “class”" in text and " tree" not in text.split("The policy")[1]
    assert re.search(r"refer if the total is \d+ to \d+", first_page(page))
    assert (
        "What each action costs truth \\ action approve refer decline "
        "bad 5 0.6 0 good 0 0.3 1 approve is" in text
    )
    assert "Truth against action" in text and not re.search(r"\bnan\b", text)
    result = st.evaluate(card, *test, against=now, by="housing")
    assert (
        result.swaps["rows"]["approve", "refer"]
        == ((now == "approve") & (decided == "refer")).sum()
    )
    own = (test[0]["housing"] == "own").to_numpy()
    missed = (decided[own & (test[1] == "bad")] == "approve").mean()
    assert result.segments["false_negative_rate"]["own"] == pytest.approx(missed)
    assert result.gains()["cost"].sum() == pytest.approx(300 * result["cost"])
    assert result.gains()["totals"].iloc[0].endswith("or more")


def test_the_fingerprint_follows_the_values_and_not_their_form(tmp_path):
    X, y = credit()
    tree = st.TreeClassifier(cost=COST, max_leaves=3, random_state=4).fit(X, y)

    def fingerprint(X, y):
        text = page_text(tree.report((X, y), refits=0, cv=2))
        assert "stratified 2-fold cross-validation, with seed 4" in text and "max_leaves=3" in text
        return re.search(r"1,000 rows, 20 columns and the target; fingerprint (\w+)", text)[1]

    same = fingerprint(X, y)
    assert fingerprint(pl.DataFrame(X.to_dict("list"))[:, ::-1], y.tolist()) == same
    assert fingerprint(X[::-1], y[::-1]) != same
    assert fingerprint(X.assign(age=X["age"] + (X.index == 7)), y) != same


def test_a_bad_segment_is_not_blamed_on_the_refit():
    X, y = credit()
    tree = st.TreeClassifier().fit(X, y)
    with pytest.raises(st.SkewtreeError, match=r"^by names the column 'region'"):
        tree.report((X, y), by="region")
    with pytest.raises(st.SkewtreeError, match="need a table"):
        tree.report(by="job")
