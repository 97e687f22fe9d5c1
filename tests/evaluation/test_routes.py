"""Five routes lead to a held-out figure. They all give the same one, and it is honest."""

import re
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as some
from sklearn.base import clone

import skewtree as st
from skewtree.methods import METHODS
from tests.shared import SHARED, needs_shared
from tests.tables import EXAMPLE, credit, page_text, plain, visits

pytestmark = pytest.mark.filterwarnings("ignore::skewtree.DataNotice")

COST, PRICED = {"bad": {"good": 5}}, ("--cost", "bad", "good", 5)
MODELS = ["tree", "cart", "c45", "imbtree_auc", "one_r", "tree_rules", "undersampled", "auto"]
DECISIONS = ["min_cost", "most_likely", "tuned", "recall:bad,0.8", "budget:bad,60"]
#: The folds, and the columns that have a role.
SCHEMES = [
    ("3", {}),
    ("repeated:2,2", {"sample_weight": "weight"}),
    ("holdout:0.3", {}),
    ("3", {"groups": "customer"}),
    ("2", {"times": "month"}),
    ("3", {"counts": "cases"}),
    ("2", {"groups": "customer", "counts": "cases", "sample_weight": "weight"}),
]
OPTIONS = {"sample_weight": "--weight", "groups": "--group", "times": "--time", "counts": "--count"}


def loans(seed, n_rows=240, shuffled=False):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "debt": random.normal(size=n_rows).round(2),
            "age": random.integers(20, 70, n_rows),
            "purpose": random.choice(["car", "home", "study"], n_rows),
            "weight": random.choice([0.5, 1, 3], n_rows),
            "customer": random.integers(0, n_rows // 3, n_rows),
            "month": random.integers(0, 12, n_rows),
            "cases": random.integers(1, 3, n_rows),
        }
    )
    bad = table.debt + (table.purpose == "car") + random.logistic(size=n_rows) > 1.5
    labels = np.where(bad, "bad", "good")
    return table.assign(label=random.permutation(labels) if shuffled else labels)


def parts(table, roles):
    X, y = table[["debt", "age", "purpose"]], table["label"]
    return X, y, {role: table[name] for role, name in roles.items()}


def reported_cost(page):
    return re.search(r"it costs (\S+) a row", page_text(page))[1]


def is_printed_as(value, text):
    return abs(value - float(text)) <= 0.501 * 10.0 ** -len(text.partition(".")[2])


@settings(max_examples=16, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    some.sampled_from(MODELS[:-1]),
    some.sampled_from(DECISIONS),
    some.sampled_from(SCHEMES),
    some.integers(0, 99),
)
@example("auto", "min_cost", SCHEMES[-1], 1)
@example("auto", "budget:bad,60", SCHEMES[2], 2)
def test_all_five_routes_agree(command, method, decision, scheme, seed):
    (cv, roles), table = scheme, loans(seed)
    X, y, given = parts(table, roles)
    estimator = METHODS[method].constructor(cost=COST, decision=decision, random_state=seed)
    common = given | {"cv": cv, "random_state": seed}
    cost = st.cross_validate(estimator, X, y, **common)["cost"]

    tuned = st.tune(estimator, {"decision": [decision]}, X, y, outer=None, **common)
    assert tuned.table["cost"][0] == pytest.approx(cost, abs=1e-9)
    compared = st.compare({"it": estimator}, X, y, n_jobs=1, **common)
    assert compared.table["cost"][0] == pytest.approx(cost, abs=1e-9)

    table[[*X, "label", *roles.values()]].to_csv("loans.csv", index=False)
    options = [word for role, name in roles.items() for word in (OPTIONS[role], name)]
    options += ["--method", method, "--decision", decision, "--cv", cv, "--seed", seed, *PRICED]
    fitted = command("fit", "loans.csv", "--target", "label", *options, "--out", "model.json")
    assert is_printed_as(cost, re.search(r"cost per row +(\S+)", fitted.out)[1])
    # The saved model knows its folds, its seed and its columns' roles.
    model, rows = st.load("model.json"), (table.drop(columns="label"), y)
    assert st.cross_validate(model, *rows)["cost"] == pytest.approx(cost, abs=1e-9)
    page = model.report(rows, refits=0)
    assert is_printed_as(cost, reported_cost(page))


@pytest.mark.parametrize("scheme", [SCHEMES[i] for i in (0, 1, 3, 4)], ids=str)
@pytest.mark.parametrize("decision", ["min_cost", "tuned", "recall:bad,0.8"])
@pytest.mark.parametrize("method", ["tree", "cart", "tree_rules", "oversampled", "naive_bayes"])
def test_nothing_beats_chance_on_shuffled_labels(method, decision, scheme):
    cv, roles = scheme
    estimator, results = METHODS[method].constructor(cost="balanced", decision=decision), []
    for seed in range(4):
        X, y, given = parts(loans(seed, shuffled=True), roles)
        results.append(st.cross_validate(estimator, X, y, cv=cv, **given))
    # Each mean has a standard error of about 0.025.
    assert np.mean([result["cost"] for result in results]) > 0.43
    assert np.mean([result["auc"] for result in results]) < 0.57


def test_neither_does_the_automatic_method_nor_the_winner_of_a_search():
    X, y, _ = parts(loans(0, 600, shuffled=True), {})
    assert st.cross_validate(st.AutoTreeClassifier(), X, y, cv=3)["cost"] > 0.46
    grid = {"max_leaves": list(range(2, 40)), "criterion": ["gini", "entropy", "dkm"]}
    tuning = st.tune(plain(), grid, X, y, cv=3, outer=3)
    assert tuning.evaluation["cost"] > max(0.46, tuning.table["cost"][0])


def test_no_rule_is_held_out_right_on_coin_flips():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(4000, 6)), random.integers(0, 2, 4000)
    tree = st.presets.cart(pruning=None, max_leaves=12).fit(X[:500], y[:500])
    alone = tree.report((X[:500], y[:500]), refits=0)
    assert ">Held out<" not in alone and "Only a test table can judge a rule" in alone
    tested = tree.report((X[:500], y[:500]), (X[500:], y[500:]), refits=0)
    lows = [
        float(low)
        for low in re.findall(
            r"([\d.]+)% to [\d.]+%", page_text(tested).split("Gains")[0].split("The rules")[1]
        )
    ]
    assert len(lows) == 12 and max(lows) <= 51


def test_a_resized_tree_is_judged_at_its_size(tmp_path):
    X, y = credit()
    whole = st.AutoTreeClassifier(cost=COST).fit(X, y)
    small = whole.with_leaves(2)
    small.save(tmp_path / "small.json")
    result = st.cross_validate(small, X, y)
    assert result.folds["leaves"].tolist() == [2] * 5 and 0.57 < result["cost"] < 0.65
    assert clone(small).fit(X, y).to_text() == small.to_text()
    for model in (st.load(tmp_path / "small.json"), whole.model_.with_leaves(2)):
        assert is_printed_as(result["cost"], reported_cost(model.report((X, y), refits=0)))


def test_a_tuned_models_report_repeats_the_search(tmp_path):
    X, y = credit()
    tuning = st.tune(plain(cost=COST), {"max_leaves": [2, 5, 30], "cp": [0, 0.01]}, X, y, cv=3)
    tuning.best_estimator.save(tmp_path / "best.json")
    page = st.load(tmp_path / "best.json").report((X, y), refits=0)
    assert is_printed_as(tuning.evaluation["cost"], reported_cost(page))
    assert "of the whole search" in page


def test_a_search_that_cannot_be_repeated_gives_no_figure():
    X, y = credit()
    rows = np.arange(len(y))
    pairs = [(rows[:700], rows[700:])]
    tuning = st.tune(plain(), {"max_leaves": [2, 5]}, X, y, cv=pairs, outer=None)
    text = page_text(tuning.best_estimator.report((X, y), refits=0))
    assert "it could not be cross-validated" in text and "chose the model's settings" in text


def test_a_budget_in_rows_is_one_figure():
    X, y = credit()
    tree = st.TreeClassifier(cost=COST, decision="budget:bad,300")
    result = st.cross_validate(tree, X, y)
    assert st.compare([tree], X, y, n_jobs=1).table["cost"][0] == result["cost"]
    assert (result.predictions["prediction"] == "bad").mean() < 0.33


@pytest.mark.filterwarnings("ignore:Creating legend")  # Matplotlib reads the clock to say so
def test_the_report_does_not_depend_on_the_clock(monkeypatch):
    X, y = credit()
    tree = st.TreeClassifier(cost=COST).fit(X, y)
    idle, hours = tree.report((X, y)), iter(range(0, 10**12, 3600))
    for clock in ("monotonic", "perf_counter", "process_time"):
        monkeypatch.setattr(time, clock, lambda: next(hours))
    assert tree.report((X, y)) == idle and "5-fold" in idle


def test_out_of_fold_predictions_give_the_figures():
    X, y = credit()
    X.index = y.index = X.index * 2 + 7
    result = st.cross_validate(st.TreeClassifier(cost=COST), X, y)
    found = result.predictions
    assert list(found) == ["fold", "truth", "prediction", "p_bad", "p_good"]
    assert found.index.equals(X.index) and (found["truth"] == y).all()
    wrong = found["prediction"] != y
    assert (wrong * np.where(y == "bad", 5, 1)).mean() == pytest.approx(result["cost"])
    held = found["fold"] == 2
    refitted = st.TreeClassifier(cost=COST).fit(X[~held], y[~held])
    assert refitted.predict_proba(X[held]) == pytest.approx(found[held].iloc[:, -2:].to_numpy())


def test_a_model_uses_its_recorded_groups_or_says_that_they_are_lacking():
    X, y, patient = visits(0)
    model = plain(max_leaves=40).fit(X, y, groups=patient).model_
    honest = st.cross_validate(model, X, y, groups=patient)["auc"]
    assert honest < 0.6 < 0.75 < st.cross_validate(plain(max_leaves=40), X, y)["auc"]
    assert st.cross_validate(model, X.assign(patient=patient), y)["auc"] == honest
    with pytest.raises(st.SkewtreeError, match=r"groups \(--group\) from 'patient'"):
        st.cross_validate(model, X, y)
    text = page_text(model.report((X, y)))
    assert "it could not be cross-validated" in text and "from 'patient'" in text


def test_a_report_uses_recorded_row_costs(command):
    table = pd.read_csv(EXAMPLE)
    bad = table["class"] == "bad"
    table.assign(loss=table.credit_amount * bad, profit=300 * ~bad).to_csv("t.csv", index=False)
    prices = "--row-cost", "good", "loss", "--row-cost", "bad", "profit"
    fitted = command("fit", "t.csv", "--target", "class", "--method", "tree", *prices, "--out", "m")
    assert command("report", "m", "t.csv", "--refits", 0, "--out", "page.html").status == 0
    shown = reported_cost(Path("page.html").read_text("utf-8"))
    assert is_printed_as(float(re.search(r"cost per row +(\S+)", fitted.out)[1]), shown)


@needs_shared
def test_liver_visits_keep_patients_together_everywhere(command):
    table = pd.read_csv(SHARED / "data" / "structured" / "liver_visits.csv")
    table[["id", "age", "sex", "stage", "class"]].to_csv("visits.csv", index=False)
    words = "fit", "visits.csv", "--target", "class", "--group", "id", "--method", "tree"
    auc = re.search(r"AUC +(\S+)", command(*words, "--out", "model.json").out)[1]
    assert command("report", "model.json", "visits.csv", "--out", "page.html").status == 0
    assert f"AUC {auc}" in page_text(Path("page.html").read_text("utf-8")) and float(auc) < 0.7
    floored = command(*words, "--decision", "recall:dies,0.9").out
    assert float(re.search(r"recall of dies +(\S+)", floored)[1]) > 0.88
