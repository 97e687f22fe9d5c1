"""Trees that pay for their tests."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import skewtree as st
from skewtree.costs.feature_costs import by_position
from skewtree.data.schema import Column
from skewtree.pruning import TotalCost
from skewtree.pruning.base import UnprunedTree
from skewtree.pruning.rules import total_costs
from skewtree.tree.structure import Split, Threshold
from tests import naive
from tests.shared import SHARED, needs_shared, shared_table
from tests.tables import awkward_table, plain
from tests.tree.handmade import model_of

PRICES = {"smooth": 8.0, "tied": 2.0, "spike": 30.0, "colour": 4.0, "size": 0.0, "flag": 2.0}
COST = {0: {1: 200}, 1: {0: 300}}


def test_a_group_is_one_name():
    with pytest.raises(st.SkewtreeError, match="one name"):
        st.TestCosts({"a": 1}, groups={"a": ["blood"]})


def test_the_pruning_table_of_cc45():
    names = ["a2", "a5", "a7"]
    a2, a5, a7 = (Split(Threshold(column, 0.5)) for column in range(3))
    counts = [[15, 9], [13, 2], [2, 7], [9, 0], [4, 2], [2, 0], [0, 7], [4, 0], [0, 2]]
    tree = model_of(
        [Column(n, "numeric") for n in names], [a2, a5, a7, None, a2, *[None] * 4], counts
    ).tree
    label_costs = (tree.weights @ [[0, 500], [50, 0]])[np.arange(9), tree.labels]
    unpruned = UnprunedTree(
        tree,
        tree.weights,
        label_costs,
        np.full(9, "", dtype=object),
        np.arange(9),
        np.zeros(9, bool),
        None,
    )
    context = SimpleNamespace(
        training=SimpleNamespace(
            feature_costs=by_position(st.TestCosts({"a2": 1, "a5": 7, "a7": 8}), names)
        )
    )
    as_leaf, rows = total_costs(unpruned, context), tree.counts.sum(axis=1)
    kept = tree.summed_up(as_leaf * (tree.n_children == 0))
    assert (kept / rows)[[4, 1, 2, 0]] == pytest.approx([8, 8, 9, 8.375])
    assert (as_leaf / rows)[[4, 1, 2, 0]] == pytest.approx([24.67, 7.67, 112.1, 18.75], abs=0.02)
    assert TotalCost().prune(unpruned, context).tree.splits == (a2, None, a7, None, None)


@pytest.mark.parametrize("exponent", [0, -0.5, -1, -3])
@pytest.mark.parametrize("criterion", ["entropy", "gini"])
def test_scores_are_weighted_by_price_and_a_column_is_paid_for_once(criterion, exponent):
    X, y = awkward_table(3, 300, 2)
    masses = naive.class_masses(y, np.where(y, 3, 2))
    tests = st.TestCosts(PRICES, {"smooth": "blood", "colour": "blood"}, {"smooth": 3.0}, exponent)
    fitted = plain(criterion=criterion, cost=COST, test_costs=tests, max_depth=3).fit(X, y)
    tree, leaves = fitted.model_.tree, fitted.apply(X)

    def check(node, paid):
        below = tree.summed_up(np.eye(len(tree)))[node] > 0
        rows, merits = below[leaves], {}
        for name in X:
            found = naive.best_split(
                X[[name]][rows],
                masses[rows],
                naive.impurity_score(criterion, masses[rows], False),
                1,
            )
            price = (
                0 if name in paid else 3 if name == "smooth" and "colour" in paid else PRICES[name]
            )
            merits[name] = found[0] * max(price / 2, 1) ** exponent if found else 0
        name = X.columns[tree.splits[node].columns[0]]
        assert merits[name] == pytest.approx(max(merits.values()))
        for child in filter(tree.splits.__getitem__, tree.children(node)):
            check(child, paid | {name})

    check(0, set())


def test_the_currency_does_not_change_the_tree():
    X, y = awkward_table(1, 500, 2)

    def fitted(rate):
        cost = {0: {1: 200 * rate}, 1: {0: 300 * rate}}
        return st.presets.cc45(
            cost=cost, test_costs={name: price * rate for name, price in PRICES.items()}
        ).fit(X, y)

    assert fitted(1).to_text() == fitted(0.001).to_text()


def test_the_competition_keeps_the_cheapest_and_evaluation_agrees():
    X, y = awkward_table(2, 600, 2)
    tree = st.presets.cc45(cost=COST, test_costs=PRICES).fit(X, y)
    table = tree.competition()
    assert table.exponent.tolist() == np.arange(-4, 0.1, 0.25).tolist()
    assert table.cost[table.won].tolist() == [table.cost.min()]
    assert table.cost.nunique() > 1
    assert table.reduction_ratio.to_numpy() == pytest.approx(1 - table.cost / table.cost_unpruned)
    assert (table.reduction_ratio >= 0).all()
    assert "Competition" in tree.describe()

    whole = st.presets.cc45(cost=COST, test_costs=PRICES, missing="learn").fit(X, y)
    result = st.evaluate(whole, X, y)
    assert result["cost"] == pytest.approx(whole.competition().cost.min())
    assert result["cost"] == pytest.approx(result["test_cost"] + result["misclassification_cost"])
    assert "of tests" in st.cross_validate(whole, X, y, cv=2).summary()
    assert whole.score(X, y) == pytest.approx(1 - result["cost"] / np.where(y, 300, 200).mean())


@pytest.mark.parametrize(
    "options",
    [
        {"criterion": "auc_global"},
        {"criterion": "hellinger"},
        {"max_split_columns": 2},
        {"guard": True},
    ],
)
def test_any_criterion_avoids_a_dear_test(options):
    X, y = awkward_table(2, 600, 2)
    dear = X.columns[
        plain(cost=COST, max_leaves=4, **options).fit(X, y).feature_importances_.argmax()
    ]
    tree = plain(
        cost=COST, max_leaves=4, test_costs=dict.fromkeys(X, 1) | {dear: 1e6}, **options
    ).fit(X, y)
    assert tree.get_n_leaves() > 1
    assert tree.model_.test_costs(X).max() < 1e6


def test_which_test_to_order_next():
    X = pd.DataFrame({"a": [0, 0, 1, 1, 0, 0], "b": [0, 1, 0, 1, 0, 1], "c": 0})
    tests = st.TestCosts({"a": 1, "b": 10, "c": 2}, {"b": "blood", "c": "blood"}, {"b": 4})
    tree = plain(cost={0: {1: 50}, 1: {0: 50}}, test_costs=tests).fit(X, X.a & X.b)
    assert tree.next_test({})[:3] == ("a", 1, 0)
    assert tree.next_test({"a": 1, "b": None})[:3] == ("b", 10, 2)
    assert tree.next_test({"a": 1, "c": 0})[:3] == ("b", 4, 2)
    assert tree.next_test({"a": 0}) == (None, 0, 1, 0)
    assert tree.next_test({"b": 1}, unavailable="a") == (None, 0, 1, 0)
    assert tree.next_test(X.iloc[3]) == (None, 0, 4, 1)
    assert tree.model_.test_costs(X).tolist() == [1, 1, 11, 11, 1, 1]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: {"smooth": -1}, "at least 0"),
        (lambda: {"smoth": 1}, "Did you mean 'smooth'"),
        (lambda: st.TestCosts({"smooth": 1}, discounted={"smooth": 2}), "above its full price"),
        (lambda: st.TestCosts({"smooth": 1}, exponent=1), "exponent"),
        (lambda: pd.DataFrame({"name": ["smooth"]}), "needs the columns 'feature', 'cost'"),
        (lambda: "costs.csv", "read_table"),
    ],
)
def test_bad_prices(make, message):
    with pytest.raises(st.SkewtreeError, match=message):
        plain(cost=COST, test_costs=make()).fit(*awkward_table(0, 50, 2))


@needs_shared
def test_turneys_price_files():
    tests = st.TestCosts.from_table(
        st.read_table(SHARED / "data/costs/heart_cleveland.test_costs.csv")
    )
    assert (tests.prices["thal"], tests.groups["thal"], tests.discounted["thal"]) == (102.9, "B", 1)
    cost = {"healthy": {"disease": 600}, "disease": {"healthy": 600}}
    assert (
        st.cross_validate(
            st.presets.cc45(cost=cost, test_costs=tests), *shared_table("heart_cleveland")
        )["saving"]
        > 50
    )


@pytest.mark.parametrize(
    ("cost", "figure"), [("balanced", "balanced_accuracy"), ("equal", "accuracy")]
)
def test_prices_are_not_added_to_an_error_rate(cost, figure):
    X, y = awkward_table(0, 300, 2)
    tree = plain(cost=COST, test_costs=PRICES, max_leaves=6).fit(X, y)
    for result in (st.evaluate(tree, X, y, cost=cost), st.cross_validate(tree, X, y, cost=cost)):
        assert result["cost"] == pytest.approx(1 - result[figure])


def test_a_discount_needs_a_group():
    with pytest.raises(st.SkewtreeError, match="'a' has a discounted price but no group"):
        st.TestCosts({"a": 2}, discounted={"a": 1})


def test_prices_may_be_a_series():
    X, y = awkward_table(0, 200, 2)
    trees = [plain(cost=COST, test_costs=p).fit(X, y) for p in (PRICES, pd.Series(PRICES))]
    assert trees[0].describe() == trees[1].describe()


def test_the_next_test_of_a_tree_without_column_names():
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1], [0, 0], [0, 1]])
    tree = plain(cost={0: {1: 50}, 1: {0: 50}}, test_costs={0: 1, 1: 10}).fit(X, X.all(axis=1) * 1)
    assert tree.next_test({})[:2] == ("x0", 1)
    assert tree.next_test({0: 1})[:2] == tree.next_test({"x0": 1})[:2] == ("x1", 10)
    with pytest.raises(st.SkewtreeError, match="one row as a mapping"):
        tree.next_test(X[0])
