import numpy as np
import pytest
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier

import skewtree as st
from tests.tables import awkward_table, plain

X, Y = awkward_table(0, 400, 3)
GRIDS = [
    {
        "criterion": ["gini", "renyi:2"],
        "max_depth": [0, 2, None],
        "max_leaves": [3, 9, None],
        "min_samples_leaf": [1, 20],
    },
    {
        "pruning": [None, "leafcut", "avoid", "pessimistic:0.1"],
        "max_leaves": [4, 16],
        "smoothing": [0, 50],
    },
    {
        "decision": ["min_cost", "most_likely", "recall:0,0.8"],
        "max_depth": [1, 4],
        "guard": [False, True],
    },
    [{"criterion": ["auc_global", "auc_semi_global"], "max_leaves": [3, 8]}, {"cp": [0.01, 0.05]}],
]


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("cost", ["balanced", {0: {1: 5, 0: -1}}])
def test_derived_trees_score_as_separate_fits_do(grid, cost):
    tree, weights = plain(cost=cost), 1 + np.arange(400) % 3
    tuning = st.tune(tree, grid, X, Y, cv=3, outer=None, sample_weight=weights)
    assert tuning.table.cost.round(9).is_monotonic_increasing
    for line in tuning.table.to_dict("records"):
        point = {name: line[name] for name in tuning.table.columns[:-3] if line[name] == line[name]}
        alone = st.cross_validate(
            clone(tree).set_params(**point), X, Y, cv=3, sample_weight=weights
        )
        assert (line["cost"], line["spread"], line["leaves"]) == pytest.approx(
            (alone["cost"], alone.folds.cost.std(), alone["leaves"])
        )
    refitted = clone(tree).set_params(**tuning.best_params).fit(X, Y, weights)
    assert tuning.best_estimator.describe() == refitted.describe()


def test_the_estimate_does_not_come_from_the_folds_that_chose():
    grid = {
        "max_depth": [1, 2, 3, 4, 6],
        "min_samples_leaf": [1, 2, 4, 8, 16],
        "criterion": ["gini", "error"],
    }
    chose, reported = [], []
    for random in map(np.random.default_rng, range(8)):
        tuning = st.tune(
            plain(), grid, random.normal(size=(120, 5)), np.arange(120) % 2, cv=3, outer=3
        )
        chose.append(tuning.table.cost[0])
        reported.append(tuning.evaluation["cost"])
    assert np.mean(chose) < 0.46 < np.mean(reported)


def test_ties_go_to_the_smaller_tree():
    values = np.arange(90)[:, None] % 3
    y = np.where(values[:, 0] == 1, np.arange(90) % 5 > 0, values[:, 0] == 2)
    tuning = st.tune(plain(cost="equal"), {"max_leaves": [3, 2]}, values, y, outer=None)
    assert tuning.best_params == {"max_leaves": 2}


def test_any_classifier_and_any_figure(capsys):
    numbers = X.iloc[:, :2].fillna(0)
    tuning = st.tune(
        KNeighborsClassifier(), {"n_neighbors": [1, 25]}, numbers, Y, by="auc", progress=True
    )
    assert tuning.best_params == {"n_neighbors": 25}
    assert tuning.table.auc[0] == pytest.approx(
        st.cross_validate(KNeighborsClassifier(25), numbers, Y)["auc"]
    )
    assert "of the whole search" in tuning.summary()
    assert "Tuning" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({"depth": [1]}, {}, "no parameter 'depth'. Did you mean 'max_depth'"),
        ({"max_depth": 3}, {}, "lists of values"),
        ({"criterion": ["gini", "gino"]}, {}, "'gino' is not known"),
        ({"max_depth": [1]}, {"by": "f1"}, "not known"),
    ],
)
def test_bad_grids(grid, options, message):
    with pytest.raises(st.SkewtreeError, match=message):
        st.tune(plain(), grid, X, Y, **options)


def test_a_tuned_cost_keeps_its_column():
    table = st.tune(plain(), [{"max_depth": [1]}, {"cost": ["equal"]}], X, Y, outer=None).table
    assert table["cost"].dropna().tolist() == ["equal"]
    assert table["mean_cost"].notna().all()


def test_outer_pairs_name_the_users_rows_when_some_weigh_nothing():
    rows, weights = np.arange(400), np.arange(400) >= 50
    pairs = [(rows[:200], rows[200:300])]
    nested = st.tune(plain(), {"max_depth": [2]}, X, Y, outer=pairs, sample_weight=weights * 1.0)
    direct = st.evaluate(plain(max_depth=2).fit(X[50:200], Y[50:200]), X[200:300], Y[200:300])
    assert nested.evaluation.confusion.equals(direct.confusion)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outer": "bootstrap"}, "outer='bootstrap' is not known"),
        ({"groups": np.arange(400) % 5}, "Inside an outer fold: .* only 4 groups. Give cv fewer"),
    ],
)
def test_errors_say_which_folds_are_wrong(options, message):
    with pytest.raises(st.SkewtreeError, match=message):
        st.tune(plain(), {"max_depth": [1]}, X, Y, **options)
