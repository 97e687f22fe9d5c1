import numpy as np
import pandas as pd
import pytest

import skewtree as st
from benchmarks.protocol import folds, protocol_sets
from benchmarks.rules import n_conditions
from skewtree.baselines import RX, TreeRules
from skewtree.rules.rx import clustered
from tests.shared import needs_shared
from tests.tables import credit


def two_pairs(seed, n_rows, noise=0.0):
    """(a and b) or (c and d), which a tree can say only by repeating a subtree."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.random((n_rows, 6)) < 0.4, columns=list("abcdef"))
    return X, ((X.a & X.b | X.c & X.d) ^ (random.random(n_rows) < noise)).to_numpy()


@pytest.mark.parametrize("kind", [TreeRules, RX])
@pytest.mark.parametrize("noise", [0, 0.05])
def test_the_two_true_rules_are_all_that_is_left(kind, noise):
    fitted = kind(cost="equal").fit(*two_pairs(0, 3000, noise))
    rules = fitted.rules()
    assert {frozenset(rule.split(" and ")) for rule in rules["rule"][rules["prediction"]]} == {
        frozenset({"a is true", "b is true"}),
        frozenset({"c is true", "d is true"}),
    }
    assert len(rules) == 3


def assert_shorter_and_no_dearer(tables):
    tree, shares, gaps = st.TreeClassifier(max_depth=8, max_leaves=None, guard=False), [], []
    for X, y in tables:
        (train, test), X = folds(y)[0], pd.DataFrame(X)
        models = [each.fit(X.iloc[train], y[train]) for each in (tree, TreeRules())]
        shares.append(n_conditions(models[1].model_) / n_conditions(models[0].model_))
        gaps.append(np.subtract(*(each.score(X.iloc[test], y[test]) for each in models)))
    assert np.mean(shares) <= 0.5 and np.mean(gaps) <= 0


def test_rules_are_shorter_than_their_tree_and_no_dearer():
    def table(seed):
        random = np.random.default_rng(seed)
        X = random.normal(size=(3000, 6))
        return X, ((X[:, 0] > 1) | (X[:, 1] > 0.5) & (X[:, 2] < 0)) ^ (random.random(3000) < 0.1)

    assert_shorter_and_no_dearer(map(table, range(3)))


@needs_shared
@pytest.mark.filterwarnings("ignore::skewtree.DataNotice")
def test_rules_are_shorter_and_no_dearer_on_public_tables():
    assert_shorter_and_no_dearer((X, y) for _, X, y in protocol_sets())


def test_a_higher_penalty_and_a_smaller_tree_give_fewer_conditions():
    sizes = [
        TreeRules(**given).fit(*credit()).model_.tree.n_conditions
        for given in ({}, {"penalty": 3}, {"tree": {"max_depth": 2}})
    ]
    assert sizes[0] > sizes[1] > sizes[2] > 0


def test_a_dear_class_keeps_its_rule():
    random = np.random.default_rng(0)
    X = random.random((2000, 2))
    y = (X[:, 0] > 0.9) & (random.random(2000) < 0.2)
    assert TreeRules(cost="equal").fit(X, y).predict([[0.95, 0.5]]) == [False]
    assert TreeRules(cost={True: {False: 30}}).fit(X, y).predict([[0.95, 0.5]]) == [True]


def test_rx_reports_how_faithful_it_is():
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 3))
    y = X[:, 0] + 0.3 * random.normal(size=1000) > 0.3
    rx = RX().fit(X[:700], y[:700])
    hidden = rx.network_.activations(
        st.baselines.NaiveBayes().fit(X[:700], y[:700]).scorer_.values(X)
    )
    theirs = rx.classes_[
        (rx.network_.probabilities(hidden) @ rx.model_.costs.matrix).argmin(axis=1)
    ]
    alike = theirs == rx.predict(X)
    assert rx.fidelity_ == pytest.approx(alike[:700].mean())
    assert 0.9 < rx.fidelity_ < 1
    assert rx.fidelity(X[700:]) == pytest.approx(alike[700:].mean())
    assert f"as the network does on {rx.fidelity_:.1%}" in rx.describe()


def test_clusters_are_no_wider_than_their_radius_allows():
    activations = np.tanh(np.random.default_rng(0).normal(size=500) * 2)
    clusters, means = clustered(activations, 0.25)
    groups = pd.Series(activations).groupby(clusters)
    assert len(means) == 4 and (groups.max() - groups.min()).max() <= 0.5
    assert means == pytest.approx(groups.mean().to_numpy())
