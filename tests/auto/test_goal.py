"""The default tree is the smallest policy that the evidence supports, and reads as one."""

import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import skewtree as st
from skewtree import AutoTreeClassifier
from skewtree.tree.structure import Levels, Threshold
from tests.tables import awkward_table, credit

COST = {"bad": {"good": 5}}


def logistic_labels(random, log_odds):
    return (random.logistic(size=len(log_odds)) < log_odds).to_numpy().astype(int)


def balances(n_rows=10_000):
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "balance": random.gamma(3, 280, n_rows).round(2),
            "income": random.normal(33_000, 13_000, n_rows).round(),
            "student": random.random(n_rows) < 0.3,
        }
    )
    return X, logistic_labels(random, (X.balance - 1900) / 180)


def test_a_policy_of_one_cut_is_two_leaves_at_a_round_number():
    X, y = balances()
    [split, *leaves] = AutoTreeClassifier(cost={1: {0: 10}}).fit(X, y).model_.tree.splits
    assert leaves == [None, None]
    assert split.condition in [Threshold(0, value) for value in (1400, 1450, 1500, 1550)]


def test_no_split_of_any_size_has_one_decision_throughout():
    tree = AutoTreeClassifier(cost=COST).fit(*credit()).model_
    assert 2 < tree.get_n_leaves() < 10
    for each in (tree.tree, *(other for other, _ in tree.other_sizes)):
        assert (each.agreed_labels[each.n_children > 0] == -1).all()
    assert AutoTreeClassifier(cost=COST, goal="ranking").fit(*credit()).get_n_leaves() > 12


@pytest.mark.parametrize(("n_rows", "marked"), [(2000, 4), (2000, 8), (20_000, 20)])
def test_one_clean_cut_that_marks_few_rows_is_found(n_rows, marked):
    X = np.random.default_rng(0).normal(size=(n_rows, 5))
    y = X[:, 2] >= np.sort(X[:, 2])[-marked]
    tree = AutoTreeClassifier().fit(X, y)
    assert (tree.get_n_leaves(), tree.score(X, y)) == (2, 1)


def test_a_split_names_only_levels_that_its_rows_have():
    random = np.random.default_rng(0)
    rate = random.uniform(5, 25, 4000)
    grade = np.array(list("CAEBGDF"))[((rate - 5) / 20 * 7).astype(int)]
    X = pd.DataFrame({"rate": rate, "grade": grade, "x": random.normal(size=4000)})
    y = logistic_labels(random, (X.rate - 18) / 4 + X.x + X.grade.isin(["A", "G"]))
    model, editor_rows = AutoTreeClassifier(goal="ranking").fit(X, y).model_, {}
    editor = st.Editor(model, X, y)
    for node, split in enumerate(model.tree.splits):
        if split and isinstance(split.condition, Levels):
            named = {model.schema.columns[1].levels[i] for g in split.condition.groups for i in g}
            editor_rows[node] = named <= set(grade[editor.rows(node)])
    assert editor_rows
    assert all(editor_rows.values())


def test_a_well_filled_leaf_has_a_probability_that_its_counts_support():
    X, y = awkward_table(3, 3000, 2)
    tree = AutoTreeClassifier(goal="ranking").fit(X, y).model_.tree
    rows, p = tree.counts.sum(axis=1), tree.values[:, 1]
    errors = (tree.counts[:, 1] - rows * p) / np.sqrt(rows * p * (1 - p))
    assert abs(errors[rows >= 50]).max() < 2.1


@pytest.mark.parametrize("n_levels", [50, 70])
def test_a_long_list_of_levels_is_printed_as_the_rest(n_levels):
    random = np.random.default_rng(0)
    state = random.integers(0, n_levels, 6000)
    X = pd.DataFrame({"state": [f"s{each}" for each in state], "x": random.normal(size=6000)})
    y = logistic_labels(random, X.x + 3 * (state < 5) + random.normal(0, 0.2, n_levels)[state] - 2)
    tree = AutoTreeClassifier().fit(X, y)
    for text in (tree.to_text(), "\n".join(tree.rules()["rule"])):
        assert "state not in {" in text
        assert max(each.count(",") for each in re.findall(r"\{.*?\}", text)) <= 8


def test_many_classes_get_a_tree_in_little_memory():
    random = np.random.default_rng(0)
    y = np.arange(2080) % 260
    X = random.normal(size=(260, 6))[y] + random.normal(0, 0.3, (2080, 6))
    tracemalloc.start()
    tree = AutoTreeClassifier().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert tree.score(X, y) > 0.3
    assert peak < 8e8


def test_monotone_constraints_with_row_costs_give_monotone_decisions():
    X, y = credit()
    amount, bad = X["credit_amount"], y == "bad"
    row_costs = {"bad": 0.1 * amount * ~bad, "good": 0.5 * amount * bad}
    tree = AutoTreeClassifier(risk="bad", monotone={"duration": 1}).fit(X, y, row_costs=row_costs)
    for leaves in tree.model_.tradeoff().leaves:
        model = tree.with_leaves(leaves)
        tables = [X.assign(duration=months) for months in range(4, 73, 4)]
        assert (
            np.diff([model.predict(each) == "bad" for each in tables] * np.ones(1), axis=0).min()
            >= 0
        )
        assert np.diff([model.predict_proba(each)[:, 0] for each in tables], axis=0).min() > -1e-12


def test_a_decision_against_a_leafs_counts_is_explained():
    found = 0
    for seed in range(6):
        model = (
            AutoTreeClassifier(cost="equal", goal="ranking")
            .fit(*awkward_table(seed, 150, 2))
            .model_
        )
        tree = model.tree
        against = [n for n in tree.leaves if tree.counts[n, tree.labels[n]] < tree.counts[n].max()]
        note = re.search(r"By its counts alone, (.*) would be decided otherwise", model.to_text())
        assert (list(map(int, re.findall(r"\d+", note[1]))) if note else []) == against
        found += len(against)
    assert found


def test_rules_spell_out_missing_values_only_where_training_had_them():
    X, y = credit()
    X["duration"] = X["duration"].mask(X.index % 9 == 0)
    rules = st.TreeClassifier(cost=COST, max_leaves=6).fit(X, y).rules()["rule"]
    with_missing = {
        c.strip("(").split()[0] for r in rules for c in r.split(" and ") if "missing" in c
    }
    assert with_missing == {"duration"}
    assert not rules.str.contains("unseen").any()
    assert rules.str.contains("*", regex=False).any()


@pytest.mark.parametrize("monotone", [None, {"x": 1}])
def test_smoothing_leaves_a_far_group_without_noise_at_its_own_value(monotone):
    x = np.arange(300.0)
    y = np.where(x < 12, 30, np.random.default_rng(0).normal(1000 + x, 100))
    tree = st.TreeRegressor(monotone=monotone).fit(pd.DataFrame({"x": x}), y)
    assert tree.predict(pd.DataFrame({"x": [5.0]})) == pytest.approx(30, abs=0.01)
