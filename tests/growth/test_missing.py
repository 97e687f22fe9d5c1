import numpy as np
import pandas as pd
import pytest

from skewtree import DataNotice, TreeClassifier, TreeRegressor
from skewtree.model.fitted_model import reach
from tests import naive
from tests.tables import awkward_table, column, plain


def best_on_known_rows(X, masses):
    """The column, its known rows and the left child among them."""
    found = []
    for name in X:
        known = X[name].notna().to_numpy() & masses.any(axis=1)
        own = masses[known]
        best = naive.best_split(
            X[[name]][known], own, naive.impurity_score("entropy", own, False), 1
        )
        found += [(best[0] * own.sum() / masses.sum(), name, known, best[2])] if best else []
    return max(found, key=lambda each: each[0])[1:]


@pytest.mark.parametrize("seed", range(4))
def test_fractional_rows(seed):
    X, y = awkward_table(seed, 250, 2, missing=0.2)
    leaves = [np.ones(250)]
    for _ in range(2):
        parents, leaves = leaves, []
        for parts in parents:
            _, known, left = best_on_known_rows(X, naive.class_masses(y, parts))
            for side in (left, ~left):
                child = parts * parts[known][side].sum() / parts[known].sum()
                child[known] = parts[known] * side
                leaves.append(child)
    counts = np.array([np.bincount(y, parts) for parts in leaves])
    tree = plain(cost="equal", missing="fractional", max_depth=2).fit(X, y)
    assert tree.model_.tree.counts[3:] == pytest.approx(counts)
    expected = np.transpose(leaves) @ (counts / counts.sum(axis=1, keepdims=True))
    assert tree.predict_proba(X) == pytest.approx(expected)
    assert tree.predict(X).tolist() == expected.argmax(axis=1).tolist()
    assert (tree.apply(X) - 3).tolist() == np.argmax(leaves, axis=0).tolist()


@pytest.mark.parametrize("seed", range(4))
def test_surrogates_are_the_cuts_that_agree_most(seed):
    X, y = awkward_table(seed, 300, 2, missing=0.15)
    random = np.random.default_rng(seed)
    for name in ("smooth", "tied"):
        X[f"near_{name}"] = -X[name].fillna(0) + random.normal(size=300)
    X["band"] = pd.cut(X.near_smooth, 5).cat.codes.map("cadbe".__getitem__)
    y, weights = (
        y ^ (X.smooth.fillna(0) > 0).to_numpy() * (random.random(300) < 0.9)
        | (X.near_smooth < -1).to_numpy(),
        random.lognormal(size=300),
    )
    fitted = plain(cost="equal", missing="surrogate", max_depth=1).fit(X, y, weights)
    split = fitted.model_.tree.splits[0]
    name, known, left = best_on_known_rows(X, naive.class_masses(y, weights))
    assert X.columns[split.columns[0]] == name

    agreements = {}
    for other in X.columns.drop(name):
        values, both = X[other][known], X[other][known].notna().to_numpy()
        side, own = left[both], weights[known][both]
        least = 1 if values.dtype == "str" else 2
        cuts = [
            cut
            for cut in naive.left_children(values[both], naive.class_masses(side, own))
            if least <= cut.sum() <= len(cut) - least
        ]
        agreements[other] = (
            max(max(own @ (cut == side), own @ (cut != side)) for cut in cuts) if cuts else 0
        )
    majority = max(weights[known] @ left, weights[known] @ ~left)
    expected = sorted(
        (n for n in agreements if agreements[n] > majority + 1e-9), key=agreements.get, reverse=True
    )[:5]
    assert [X.columns[s.condition.column] for s in split.surrogates] == expected

    blanked = X[known].assign(**dict.fromkeys(X.columns.drop(expected[:1])))
    present = blanked[expected[0]].notna().to_numpy()
    same = (fitted.apply(blanked) == fitted.apply(X[known])) & present
    assert weights[known] @ same == pytest.approx(agreements[expected[0]])
    assert (
        np.bincount(fitted.apply(X))[1:].tolist()
        == fitted.model_.tree.counts[1:].sum(axis=1).tolist()
    )


def test_surrogates_are_kept_even_if_training_lacked_nothing():
    X = pd.DataFrame({"a": np.arange(20), "b": -np.arange(20)})
    tree = plain(missing="surrogate").fit(X, X.a > 6)
    assert tree.predict(X.assign(a=None)).tolist() == (X.a > 6).tolist()
    assert "if missing, the first branch is: b > -6.5" in tree.to_text()


def test_the_most_common_value_stands_in():
    X, y = awkward_table(2, 400, 3)
    filled = X.fillna({name: X[name].mode()[(len(X[name].mode()) - 1) // 2] for name in X})
    tree, expected = plain(missing="most_common").fit(X, y), plain().fit(filled, y)
    assert tree.apply(X).tolist() == expected.apply(filled).tolist()
    assert plain(missing="most_common").fit(column([1, 1, 2, 3, 4]), [0, 0, 1, 1, 1]).predict(
        column([None])
    ) == [0]


def test_rows_with_missing_values_are_dropped():
    X, y = awkward_table(3, 400, 3)
    complete = X.notna().all(axis=1)
    with pytest.warns(DataNotice, match=f"leaves out {(~complete).sum()} rows of 400"):
        tree = plain(missing="drop").fit(X.assign(empty=np.nan), y)
    assert tree.describe() == plain().fit(X[complete], y[complete]).describe()


@pytest.mark.filterwarnings("ignore::skewtree.DataNotice")
@pytest.mark.parametrize("make", [TreeClassifier, TreeRegressor])
@pytest.mark.parametrize("pruning", [None, "reduced_error", "cost_complexity"])
@pytest.mark.parametrize("missing", ["learn", "surrogate", "fractional", "most_common"])
def test_a_nodes_weight_is_that_of_the_rows_routed_to_it(missing, pruning, make):
    X, y = awkward_table(4, 5000, 2, missing=0.2)
    model = make(missing=missing, pruning=pruning, max_leaves=30).fit(X, y).model_
    _, leaves, shares = reach(model, X).parts()
    routed = model.tree.summed_up(np.bincount(leaves, shares, len(model.tree)))
    assert routed == pytest.approx(model.tree.weights.sum(axis=1))
    assert 1 < model.get_n_leaves() <= 30


def test_rows_followed_in_batches_get_the_same_answers(monkeypatch):
    X, y = awkward_table(5, 600, 3, missing=0.2)
    model = plain(missing="fractional", max_leaves=60).fit(X, y).model_
    X = X.where(np.random.default_rng(0).random(X.shape) < 0.3)
    at_once = model.predict_proba(X), model.predict(X), model.apply(X)
    assert len(reach(model, X).parts()[0]) > 500 + 8 * len(X)
    monkeypatch.setattr("skewtree.tree.prediction._MOST_PARTS", 500)
    for before, after in zip(
        at_once, (model.predict_proba, model.predict, model.apply), strict=True
    ):
        assert np.array_equal(before, after(X))
