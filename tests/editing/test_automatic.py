"""An automatic tree is regrown by the automatic method."""

import numpy as np
import pytest

import skewtree as st
from skewtree.editing import automatic
from tests.tables import awkward_table, credit

COST = {"bad": {"good": 5}}


@pytest.fixture(scope="module")
def tree():
    return st.AutoTreeClassifier(cost=COST).fit(*credit())


def test_regrowing_the_root_gives_the_fitted_tree(tree):
    editor = st.Editor(tree, *credit())
    editor.split(0, "age", 30)
    assert editor.regrow(0).to_text() == tree.to_text()
    assert editor.regrow(0, max_leaves=2).tree.splits == tree.with_leaves(2).model_.tree.splits


def test_a_saved_model_is_taught_again_and_gives_the_same_edit(tree, tmp_path, monkeypatch):
    tree.save(tmp_path / "model.json")
    again = st.Editor(st.load(tmp_path / "model.json"), *credit()).split(0, "duration", 12)
    monkeypatch.setattr(automatic, "taught", None)  # the estimator still has its teacher
    edited = st.Editor(tree, *credit()).split(0, "duration", 12)
    assert edited.to_text() == again.to_text()
    assert 2 < edited.get_n_leaves() < 12
    assert (edited.tree.agreed_labels[1:][edited.tree.n_children[1:] > 0] == -1).all()
    assert np.array_equal(edited.rules(*credit())["rows"], edited.rules()["rows"])


def test_regrowth_costs_less_on_new_rows_than_greedy_regrowth():
    gains = []
    for seed in range(4):
        X, y = awkward_table(seed, 4400, 2)
        rows, held_out = (X[:400], y[:400]), (X[400:], y[400:])
        editors = [
            st.Editor(method(), *rows, held_out=held_out)
            for method in (st.AutoTreeClassifier, st.TreeClassifier)
        ]
        auto, greedy = (each.cost(each.split(0, "tied", 5)).held_out for each in editors)
        gains.append(greedy - auto)
    assert np.mean(gains) > 0.005


def test_regrowth_keeps_to_the_budget_the_locks_and_the_constraints():
    X, y = credit()
    editor = st.Editor(
        st.AutoTreeClassifier(goal="ranking", risk="bad", monotone={"duration": 1}), X, y
    )
    editor.split(0, "checking_status")
    editor.lock(1)
    locked = editor.model.tree.splits[:2]
    model = editor.regrow(0, max_leaves=7)
    assert (model.get_n_leaves(), model.tree.splits[:2]) == (7, locked)
    chances = [model.predict_proba(X.assign(duration=m))[:, 0] for m in range(4, 73, 4)]
    assert np.diff(chances, axis=0).min() > -1e-12
