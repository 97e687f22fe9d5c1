"""A row with a count is so many cases, as if the table had been written out."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

import skewtree as st
from skewtree.methods import METHODS
from tests.tables import awkward_table, page_text

pytestmark = pytest.mark.filterwarnings("ignore::skewtree.DataNotice")

SETTINGS = [
    {},
    {"guard": False, "max_leaves": 30, "min_samples_leaf": 12},
    {"criterion": "gini", "nominal": "subset", "cp": 0.01},
    {"criterion": "hellinger", "smoothing": 0},
    {"criterion": "auc_global", "max_leaves": 6},
    {"gain_ratio": "quinlan", "nominal": "multiway", "pruning": "error_based", "guard": False},
    {"missing": "surrogate"},
    {"missing": "fractional", "pruning": "pessimistic"},
    {"missing": "most_common", "pruning": "mdl"},
    {"missing": "drop", "pruning": "chi_square"},
    {"max_split_columns": 2},
    {"decision": "recall:1,0.8,training"},
    {"decision": "budget:1,90,training"},
    {"monotone": {"smooth": 1}, "risk": 1},
]


def counted_table(seed, n_rows=150):
    X, y = awkward_table(seed, n_rows, 2)
    counts = np.random.default_rng(seed).choice([0, 1, 2, 3, 20], n_rows)
    return X, y, counts, np.repeat(np.arange(n_rows), counts)


def channels():
    """8 rows for 10,000 cases: 40% are bad on the web, and 0.4% in a branch."""
    X = pd.DataFrame({"channel": ["web"] * 4 + ["branch"] * 4, "region": list("nnss") * 2})
    return X, pd.Series(["bad", "good"] * 4), np.array([1000, 1500] * 2 + [10, 2490] * 2)


@pytest.mark.parametrize("parameters", SETTINGS, ids=str)
@settings(max_examples=4, derandomize=True, deadline=None)
@given(some.integers(0, 999), some.booleans())
def test_the_tree_is_the_expanded_tables(parameters, seed, weighted):
    X, y, counts, rows = counted_table(seed)
    weights = np.random.default_rng(0).choice([0.5, 1, 2], len(y)) if weighted else None
    ours = st.TreeClassifier(**parameters).fit(X, y, weights, counts=counts)
    whole = st.TreeClassifier(**parameters).fit(
        X.iloc[rows], y[rows], weights[rows] if weighted else None
    )
    assert ours.to_text() == whole.to_text()
    assert ours.predict_proba(X) == pytest.approx(whole.predict_proba(X))


@pytest.mark.parametrize("seed", range(3))
def test_so_is_a_regression_tree(seed):
    X, y, counts, rows = counted_table(seed)
    y = y + np.random.default_rng(seed).normal(size=len(y)).round(1)
    ours = st.TreeRegressor().fit(X, y, counts=counts)
    assert ours.to_text() == st.TreeRegressor().fit(X.iloc[rows], y[rows]).to_text()


@pytest.mark.parametrize("method", ["one_r", "prism", "tree_rules", "naive_bayes", "logistic"])
def test_other_methods_decide_as_on_the_expanded_table(method):
    X, y, counts, rows = counted_table(1)
    make = METHODS[method].constructor
    ours, whole = make().fit(X, y, counts=counts), make().fit(X.iloc[rows], y[rows])
    assert ours.predict_proba(X) == pytest.approx(whole.predict_proba(X), abs=1e-4)


@pytest.mark.parametrize("make", [st.TreeClassifier, st.AutoTreeClassifier, st.presets.cart])
@pytest.mark.parametrize("scale", [1, 10**9])
def test_a_few_rows_can_hold_much_evidence(make, scale, tmp_path):
    X, y, counts = channels()
    tree = make(cost="balanced").fit(X, y, counts=counts * scale)
    assert tree.predict(X).tolist() == ["bad"] * 4 + ["good"] * 4
    assert tree.predict_proba(X)[[0, 4], 0] == pytest.approx([0.4, 0.004], abs=0.003)
    tree.save(tmp_path / "model.json")
    assert st.load(tmp_path / "model.json").tree.counts[0].sum() == 10_000 * scale


@pytest.mark.parametrize("make", [st.TreeClassifier, st.AutoTreeClassifier])
def test_counts_given_as_weights_are_pointed_out(make):
    X, y, counts = channels()
    with pytest.warns(st.DataNotice, match=r"give them as counts \(--count\)"):
        assert make().fit(X, y, sample_weight=counts).get_n_leaves() == 1


def test_the_automatic_method_is_as_good_as_on_the_expanded_table():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(0, 4, (26_000, 4)), columns=list("abcd"))
    y = (X.a > 1) * 1.5 + X.b * X.c / 4 + random.logistic(size=len(X)) > 3
    cells = X[:6000].assign(y=y[:6000]).value_counts().reset_index()
    ours = st.AutoTreeClassifier(goal="ranking").fit(
        cells[list(X)], cells["y"], counts=cells["count"]
    )
    whole = st.AutoTreeClassifier(goal="ranking").fit(X[:6000], y[:6000])
    first, second = (st.evaluate(tree, X[6000:], y[6000:]) for tree in (ours, whole))
    assert first["cost"] < second["cost"] + 0.005 and first["auc"] > second["auc"] - 0.005


def test_folds_divide_the_cases():
    X, y, counts = channels()
    tree, rows = st.TreeClassifier(), np.repeat(np.arange(8), counts)
    result = st.cross_validate(tree, X, y, counts=counts)
    whole = st.cross_validate(tree, X.iloc[rows], y.iloc[rows])
    assert result["cost"] == pytest.approx(whole["cost"])
    assert result.confusion.equals(whole.confusion)
    held = result.predictions
    assert held.groupby(level=0)["count"].sum().tolist() == counts.tolist()
    assert held.groupby("fold")["count"].sum().tolist() == [2000] * 5


def test_every_view_counts_cases():
    X, y, counts = channels()
    tree, rows = st.TreeClassifier().fit(X, y, counts=counts), np.repeat(np.arange(8), counts)
    ours, whole = st.evaluate(tree, X, y, counts=counts), st.evaluate(tree, X.iloc[rows], y[rows])
    assert ours.overall["value"].to_dict() == pytest.approx(whole.overall["value"].to_dict())
    assert ours.overall["spread"]["cost"] == pytest.approx(whole.overall["spread"]["cost"], rel=0.3)
    assert tree.score(X, y, counts=counts) == pytest.approx(tree.score(X.iloc[rows], y[rows]))
    assert tree.rules()["rows"].tolist() == [5000, 5000]
    text = page_text(tree.report((X, y), counts=counts, refits=5))
    assert "fitted on 10,000" in text and "Same first split 5 of 5" in text
    editor = st.Editor(tree, X, y, counts=counts)
    editor.collapse(0)
    assert editor.model.tree.counts.tolist() == [[2020, 7980]]


def test_the_commands_remember_the_column(command):
    X, y, counts = channels()
    X.assign(outcome=y, n=counts).to_csv("cells.csv", index=False)
    fitted = command("fit", "cells.csv", "--target", "outcome", "--count", "n", "--out", "m.json")
    assert "channel" in fitted.out and st.load("m.json").schema.names == list(X)
    assert st.load("m.json").rules(X.assign(n=counts), y)["rows"].sum() == 10_000
    assert "10,000 cases" in command("evaluate", "m.json", "cells.csv").out
    assert "5000" in command("rules", "m.json", "cells.csv").out.replace(",", "")


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        ([1.5] * 8, "whole numbers"),
        ([-1] + [2] * 7, "whole numbers"),
        ([0] * 8, "add up to 0"),
        ([1e15] * 8, "There must be 1 to"),
        ([1] * 7, "7"),
        ([np.nan] + [1] * 7, "counts"),
    ],
)
def test_bad_counts(counts, words):
    X, y, _ = channels()
    with pytest.raises(st.SkewtreeError, match=words):
        st.TreeClassifier().fit(X, y, counts=counts)


def test_a_method_that_must_expand_the_table_weighs_the_cases_past_a_limit():
    X, y, counts = channels()
    bayes = st.baselines.NaiveBayes().fit(X, y, counts=counts * 10**6)
    assert bayes.predict_proba(X)[[0, 4], 0] == pytest.approx([0.4, 0.004], abs=0.001)
