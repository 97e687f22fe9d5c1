import itertools
import re

import numpy as np
import pandas as pd
import pytest

from skewtree import TreeClassifier, cross_validate
from skewtree.costs import RecallFloor
from skewtree.costs.decisions import cheapest_thresholds
from tests.shared import needs_shared, shared_table
from tests.tables import awkward_table, column, credit, plain


def one_leaf(y, **parameters):
    return plain(**parameters).fit(np.zeros((len(y), 1)), y)


def test_costs_decide_but_do_not_tilt():
    tree = one_leaf(["good"] * 9 + ["bad"], cost={"bad": {"good": 20}})
    assert tree.predict_proba([[0]]).tolist() == [[0.1, 0.9]]
    assert tree.predict([[0]]) == ["bad"]
    assert tree.to_text().splitlines()[1].split()[:6] == ["0", "10", "1", "9", "0.100", "bad"]


@pytest.mark.parametrize("cost", ["balanced", {0: {1: 30}, 2: {0: 0.1, 2: -4}}])
def test_probabilities_are_the_leaves_weighted_frequencies(cost):
    X, y = awkward_table(0, 400, 3)
    weights = np.random.default_rng(0).random(400)
    tree = plain(cost=cost).fit(X, y, weights)
    expected = pd.crosstab(tree.apply(X), y, weights, aggfunc="sum", normalize="index")
    assert tree.predict_proba(X) == pytest.approx(expected.loc[tree.apply(X)].to_numpy())


def test_a_labelled_matrix_in_any_order():
    X, y = credit()
    frame = pd.DataFrame([[0, 5], [1, -1]], ["bad", "good"], ["bad", "good"])
    mapping = {"GOOD": {"good": -1}, "bad": {"good": 5}}
    forms = (frame, frame[::-1], frame.iloc[:, ::-1], mapping)
    assert len({TreeClassifier(cost=cost).fit(X, y).describe() for cost in forms}) == 1


def test_each_rule_on_three_classes():
    y, cost = list("aaaaaabbbc"), {"c": {"a": 20, "b": 20}}
    assert one_leaf(y, cost=cost).predict([[0]]) == ["c"]
    assert one_leaf(y, cost=cost, decision="most_likely").predict([[0]]) == ["a"]
    # Only calling c an a is dear, so b is the cheapest answer; the thresholds cannot see that.
    assert one_leaf(y, cost={"c": {"a": 20}}).predict([[0]]) == ["b"]
    assert one_leaf(y, cost={"c": {"a": 20}}, decision="theoretical").predict([[0]]) == ["c"]


@pytest.mark.parametrize(("loss", "decision"), [(100, "bad"), (5, "good")])
def test_row_costs_give_the_cheapest_label_over_the_rows(loss, decision):
    row_costs = {"good": [0] * 9 + [loss], "bad": [1] * 9 + [0]}
    tree = plain().fit(np.zeros((10, 1)), ["good"] * 9 + ["bad"], row_costs=row_costs)
    assert tree.predict([[0]]) == [decision]
    assert tree.predict_proba([[0]]).tolist() == [[0.1, 0.9]]


def test_row_costs_that_follow_a_matrix_give_its_tree():
    X, y = awkward_table(1, 500, 3)
    matrix = np.array([[0, 1, 4], [2, -1, 2], [9, 3, 0]])
    by_matrix = TreeClassifier(cost=pd.DataFrame(matrix), smoothing=0, pruning="avoid").fit(X, y)
    by_rows = TreeClassifier(smoothing=0, pruning="avoid").fit(X, y, row_costs=matrix[y])
    assert by_rows.to_text() == by_matrix.to_text()


@pytest.mark.parametrize("common", ["a", "z"])
def test_a_tie_goes_to_the_common_class(common):
    for ratio in range(2, 501):
        tree = TreeClassifier().fit(np.zeros((ratio + 1, 1)), ["m"] + [common] * ratio)
        assert tree.predict([[0]]) == [common]


def test_smoothing_follows_its_formula():
    X, y = awkward_table(2, 400, 2)
    tree = plain(smoothing=25, cost="equal", min_samples_leaf=20).fit(X, y).model_.tree
    n = tree.counts.sum(axis=1, keepdims=True)
    p, expected = tree.counts / n, tree.counts / n
    for node, parent in list(enumerate(tree.parent))[1:]:
        expected[node] = expected[parent] + (p[node] - p[parent]) / (1 + 25 / n[parent])
    assert tree.values == pytest.approx(expected)


def assert_labels_are_present(fitted):
    tree = fitted.model_.tree
    assert (tree.counts[np.arange(len(tree)), tree.labels] > 0).all()
    assert tree.values.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("decision", ["min_cost", "theoretical", "tuned"])
def test_smoothing_never_elects_an_absent_class(decision):
    X, y = awkward_table(3, 300, 6)
    assert_labels_are_present(plain(smoothing=500, max_leaves=60, decision=decision).fit(X, y))


@needs_shared
@pytest.mark.parametrize("guard", [True, False])
def test_no_leaf_of_abalone19_has_an_absent_label(guard):
    assert_labels_are_present(TreeClassifier(guard=guard).fit(*shared_table("abalone19")))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_tuned_thresholds_are_the_cheapest(n_classes):
    random = np.random.default_rng(n_classes)
    scores = random.dirichlet(np.ones(n_classes), 12)
    costs = random.random(scores.shape) - scores ** [2, 1, 0.5][:n_classes]

    def cost(thresholds):
        return costs[np.arange(12), (scores / thresholds).argmax(axis=1)].sum()

    grid = itertools.product(np.exp(np.linspace(-6, 6, 150)), repeat=n_classes - 1)
    best = min(cost([1, *others]) for others in grid)
    assert cost(cheapest_thresholds(scores, costs, np.ones(n_classes), 0)) <= best + 1e-12


def test_tuning_out_of_fold_distrusts_an_overgrown_tree():
    X, y = credit()
    options = {"cost": {"bad": {"good": 5}}, "guard": False, "max_leaves": 80}
    trees = [
        TreeClassifier(decision=d, **options) for d in ("tuned", "tuned:training", "most_likely")
    ]
    costs = [cross_validate(tree, X, y)["cost"] for tree in trees]
    assert costs == sorted(costs)
    on_training = [tree.fit(X, y).score(X, y) for tree in trees]
    assert on_training[1] == max(on_training)


@pytest.mark.parametrize(
    ("decision", "flags"),
    [
        ("recall:1,0.9,training", [1, 1, 0]),
        (RecallFloor(1, 0.91, on="training"), [1, 1, 1]),
        ("budget:1,10,training", [1, 0, 0]),
        ("budget:1,0.67,training", [1, 1, 0]),
        ("budget:1,9,training", [0, 0, 0]),
    ],
)
def test_policies_on_the_training_rows(decision, flags):
    y = [int(row < positives) for positives in (6, 3, 1) for row in range(10)]
    tree = plain(decision=decision).fit(column(np.arange(30) // 10), y)
    assert tree.predict(column([0, 1, 2])).tolist() == flags


def test_a_budget_is_stored_as_a_share_and_kept():
    X, y = awkward_table(4, 4000, 3)
    tree = TreeClassifier(decision="budget:2,400", max_leaves=60)
    assert 0.07 < cross_validate(tree, X, y).confusion[2].sum() / 4000 < 0.11
    assert tree.fit(X, y).model_.recipe.parameters["decision"] == "budget:2,0.1"
    assert (tree.predict(X) == 2).sum() <= 400
    assert set(tree.predict(X)) == {0, 1, 2}
    assert "on held-out rows" in tree.describe()


@needs_shared
@pytest.mark.parametrize("name", ["mammography", "oil_spill"])
def test_a_recall_floor_holds_on_new_rows(name):
    X, y = shared_table(name)
    rare = y.value_counts().index[-1]
    recalls = [
        cross_validate(
            TreeClassifier(decision=RecallFloor(rare, 0.9, on)), X, y, cv="repeated"
        ).per_class.sensitivity[rare]
        for on in ("folds", "training")
    ]
    assert recalls[0] > 0.87
    assert recalls[0] > recalls[1]


def test_a_budget_reports_what_it_reaches_on_new_rows():
    X, y = credit()
    tree = TreeClassifier(decision="budget:bad,0.15", missing="most_common")  # whole leaves
    said = re.search(r"held-out rows, .* finds (.+)% of bad", tree.fit(X, y).describe())[1]
    reached = cross_validate(tree, X, y, cv="repeated:5,3").per_class.sensitivity["bad"]
    assert float(said) / 100 == pytest.approx(reached, abs=0.05)
