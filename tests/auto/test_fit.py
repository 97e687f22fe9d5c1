import pickle

import numpy as np
import pandas as pd
import pytest

import skewtree as st
from skewtree import AutoTreeClassifier, TreeClassifier
from skewtree.auto import fit, sample
from skewtree.model.file import model_json
from skewtree.tree.structure import Levels, Linear
from tests.data.test_columns import every_kind
from tests.growth.test_guard import noise
from tests.tables import awkward_table, column, credit

X, Y = awkward_table(0, 500, 3)


@pytest.fixture(scope="module")
def fitted():
    return AutoTreeClassifier(10, goal="ranking").fit(X, Y)


def assert_counts_are_real(tree, X, y):
    counts = pd.crosstab(tree.apply(X), y)
    assert counts.index.tolist() == tree.model_.tree.leaves.tolist()
    assert np.array_equal(counts, tree.model_.tree.counts[counts.index])
    assert (tree.model_.tree.counts[counts.index, tree.model_.tree.labels[counts.index]] > 0).all()


@pytest.mark.parametrize(
    "options", [{}, {"max_split_columns": 3}, {"min_samples_leaf": 30, "max_depth": 3}]
)
def test_it_is_an_ordinary_tree_on_real_rows(options):
    X, y = every_kind()
    tree = AutoTreeClassifier(**options).fit(X, y)
    assert_counts_are_real(tree, X, y)
    assert 3 < tree.get_n_leaves() <= 16
    assert tree.get_depth() <= options.get("max_depth", 16)
    assert np.bincount(tree.apply(X))[tree.model_.tree.leaves].min() >= options.get(
        "min_samples_leaf", 1
    )
    assert tree.model_.tree.values[0] == pytest.approx(np.bincount(y) / len(y), abs=1e-9)
    assert tree.feature_importances_.sum() == pytest.approx(1)


def test_it_beats_greedy_growth_on_new_rows():
    gains = []
    for seed in range(3):
        X, y = awkward_table(seed, 5400, 3)
        auto, greedy = (
            st.evaluate(make.fit(X[:400], y[:400]), X[400:], y[400:])
            for make in (AutoTreeClassifier(goal="ranking"), TreeClassifier())
        )
        gains.append(
            [
                auto["auc"] - greedy["auc"],
                greedy["cost"] - auto["cost"],
                greedy["brier"] - auto["brier"],
            ]
        )
    assert (np.mean(gains, axis=0) > 0.005).all()


def test_the_same_input_gives_the_same_tree(fitted):
    again = AutoTreeClassifier(10, goal="ranking", n_jobs=1).fit(X, Y)
    assert model_json(again.model_) == model_json(fitted.model_)
    assert pickle.loads(pickle.dumps(fitted)).describe() == fitted.describe()


def test_another_size_needs_no_refitting(fitted, tmp_path):
    table = fitted.model_.tradeoff()
    assert table.leaves.tolist() == list(range(1, 11))
    assert table.leaves[table.chosen].tolist() == [fitted.get_n_leaves()]
    fitted.save(tmp_path / "model.json")
    for leaves, cost, auc, _ in table.itertuples(index=False):
        smaller = fitted.with_leaves(leaves)
        assert_counts_are_real(smaller, X, Y)
        result = st.evaluate(smaller, X, Y)
        assert (result["leaves"], result["cost"], result["auc"]) == pytest.approx(
            (leaves, cost, auc)
        )
        assert st.load(tmp_path / "model.json").with_leaves(leaves).describe() == smaller.describe()
    assert fitted.with_leaves(2).with_leaves(99).to_text() == fitted.with_leaves(10).to_text()


def test_noise_gives_one_leaf():
    randoms = map(np.random.default_rng, range(10))
    trees = [
        AutoTreeClassifier().fit(noise(random, 300), random.random(300) < 0.2) for random in randoms
    ]
    assert sum(tree.get_n_leaves() == 1 for tree in trees) >= 9
    assert "no link" in min(trees, key=AutoTreeClassifier.get_n_leaves).describe()


def test_a_sharp_rule_gets_its_few_leaves_and_its_threshold():
    X = noise(np.random.default_rng(0), 2000)
    y = (X.x3 > 0.7371) & X.of_4.isin(["1", "2"])
    tree = AutoTreeClassifier().fit(X, y)
    assert tree.get_n_leaves() == 3
    assert tree.score(X, y) == 1


@pytest.mark.parametrize("rule", ["stripes", "rare levels", "few rows"])
def test_an_exact_rule_is_kept_though_a_teacher_blurs_it(rule):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.random((200 if rule == "few rows" else 6000, 30))).add_prefix("x")
    y = (X.x0 * 13).astype(int) % 2 if rule == "stripes" else (X.x0 > 0.3) & (X.x1 < 0.4)
    if rule == "rare levels":
        X["level"] = (random.random(6000) ** 2 * 100).astype(int).astype(str)
        y = X.level.isin(["90", "93", "95", "97", "99"])
    assert AutoTreeClassifier().fit(X, y).model_.stops.keys() == {"pure"}


def test_a_noisy_table_is_spared_the_greedy_search(monkeypatch):
    monkeypatch.setattr(fit, "exact_rule", None)
    assert AutoTreeClassifier().fit(*credit()).get_n_leaves() > 1


def test_xor_is_found():
    X = noise(np.random.default_rng(1), 3000)
    y = (X.x1 > 0) ^ (X.x6 > 0)
    assert AutoTreeClassifier(4).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.95


def test_a_slanted_boundary_gets_one_oblique_split():
    X = np.random.default_rng(0).normal(size=(1000, 5))
    y = X[:, 0] - 2 * X[:, 3] > 1
    tree = AutoTreeClassifier(2, max_split_columns=2).fit(X, y)
    assert isinstance(tree.model_.tree.splits[0].condition, Linear)
    assert tree.score(X, y) > 0.97


def test_many_levels_stay_real():
    random = np.random.default_rng(0)
    shop = random.zipf(1.3, 3000) % 300
    X, y = (
        pd.DataFrame({"shop": shop.astype(str), "x": random.normal(size=3000)}),
        random.random(3000) < 0.1 + 0.6 * (shop % 2),
    )
    tree = AutoTreeClassifier(4).fit(X, y)
    assert isinstance(tree.model_.tree.splits[0].condition, Levels)
    assert_counts_are_real(tree, X, y)


def three_risks(n_rows=1500):
    """Risks of 2%, 20% and 70%: which boundary matters depends on the costs."""
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.integers(0, 3, n_rows), "amount": random.integers(0, 2, n_rows)})
    return X, (random.random(n_rows) < np.array([0.02, 0.2, 0.7])[X.x]).astype(int)


def test_it_minimises_the_users_costs():
    X, y = three_risks()
    grid = pd.DataFrame({"x": [0, 1, 2], "amount": 0})
    assert AutoTreeClassifier(2, cost="equal").fit(X, y).predict(grid).tolist() == [0, 0, 1]
    assert AutoTreeClassifier(2, cost={1: {0: 12}}).fit(X, y).predict(grid).tolist() == [0, 1, 1]
    assert AutoTreeClassifier(2, cost="equal").fit(X, y, 1 + 11 * y).predict(grid).tolist() == [
        0,
        1,
        1,
    ]
    row_costs = np.column_stack([y * np.where(X.amount, 500, 0.1), 1 - y])
    by_amount = AutoTreeClassifier(2).fit(X, y, row_costs=row_costs)
    assert by_amount.predict(X).tolist() == X.amount.tolist()
    assert by_amount.predict_proba(X)[:, 1] == pytest.approx(y.mean(), abs=0.04)


@pytest.mark.parametrize(("price", "leaves"), [(5, 2), (40, 1)])
def test_a_test_is_ordered_only_if_it_pays(price, leaves):
    X, y = three_risks()
    tree = AutoTreeClassifier(
        cost={0: {1: 100}, 1: {0: 100}}, test_costs={"x": price, "amount": 3}
    ).fit(X, y)
    assert len(set(tree.predict(X))) == leaves
    assert tree.model_.test_costs(X).max() == price * (leaves - 1)


@pytest.mark.parametrize("goal", ["decisions", "ranking"])
def test_monotone_constraints_hold_at_every_size(goal):
    X, y = awkward_table(6, 800, 2)
    y = y ^ (X.smooth.abs() > 1.3).to_numpy()
    tree = AutoTreeClassifier(goal=goal, monotone={"smooth": 1, "tied": -1}).fit(X, y)
    assert tree.get_n_leaves() > 2
    for leaves in tree.model_.tradeoff().leaves:
        for name, values in (("smooth", np.linspace(-3, 3, 25)), ("tied", range(12, -1, -1))):
            chances = [
                tree.with_leaves(leaves).predict_proba(X[:150].assign(**{name: v}))[:, 1]
                for v in values
            ]
            assert np.diff(chances, axis=0).min() > -1e-12


def test_a_policy_is_set_out_of_fold():
    X, y = three_risks(600)
    tree = AutoTreeClassifier(3, decision="recall:1,0.9").fit(X, y)
    assert tree.predict(pd.DataFrame({"x": [0, 1, 2], "amount": 0})).tolist() == [0, 1, 1]
    assert (tree.with_leaves(1).predict(X) == 1).all()
    for leaves in (2, 3):
        assert tree.with_leaves(leaves).predict(X)[y == 1].mean() >= 0.9


def test_a_large_table_is_sampled_but_counted_whole(monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 600)
    X, y = awkward_table(1, 6000, 2)
    y[:4] = 2
    tree = AutoTreeClassifier(6).fit(X, y, 1 + np.arange(6000) % 5)
    assert_counts_are_real(tree, X, y)
    assert tree.get_n_leaves() > 2


@pytest.mark.parametrize(
    "X",
    [
        column([0, 1]),
        column([1.0] * 40),
        column([None] * 40),
        column([-np.inf, 1e308, np.inf, np.nan] * 10),
    ],
)
def test_degenerate_tables(X):
    y = np.arange(len(X)) % 2
    assert_counts_are_real(AutoTreeClassifier(cost="equal").fit(X, y), X, y)


@pytest.mark.parametrize("leaves", [None, 1000])
def test_large_trees_are_left_to_the_ordinary_learner(leaves):
    with pytest.raises(st.SkewtreeError, match="at most 256 leaves"):
        AutoTreeClassifier(leaves).fit(X, Y)
