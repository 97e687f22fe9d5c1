import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_matrix
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

import skewtree as st
from skewtree.data.dataset import Dataset, RowRoles
from skewtree.evaluation.splitters import SplittableRows, make_splits, parse_scheme
from tests.shared import needs_shared, shared_table
from tests.tables import awkward_table, credit, plain


def pairs(cv, y, **roles):
    found = RowRoles.of(Dataset(None, y, **roles), len(y))
    rows = SplittableRows(y, [0, 1], found.groups, found.times)
    return [(a.positions, b.positions) for a, b in make_splits(parse_scheme(cv, rows), rows, 0)]


def test_the_cost_of_a_single_leaf():
    y = ["good"] * 72 + ["bad"] * 28
    result = st.cross_validate(plain(cost={"bad": {"good": 5}}), np.zeros((100, 1)), y, cv=4)
    assert (result["cost"], result["saving"], result["auc"]) == pytest.approx((0.72, 0, 0.5))
    assert (result["leaves"], result["classes_predicted"], result.constant) == (1, 1, "bad")
    assert result.summary().splitlines()[1].split()[:4] == ["cost", "per", "row", "0.720"]


@pytest.mark.parametrize("extras", [(), ("sample_weight",), ("sample_weight", "row_costs")])
def test_one_encoding_gives_what_refitting_gives(extras):
    X, y = awkward_table(0, 500, 3)
    given = {
        "sample_weight": np.arange(500) % 4,
        "row_costs": (1 - np.eye(3))[y] * (1 + y[:, None] % 2),
    }
    given = {name: given[name] for name in extras}
    tree = st.TreeClassifier(cost={0: {1: 4}})
    fast, slow = (
        st.cross_validate(e, X, y, **given)
        for e in (tree, make_pipeline(FunctionTransformer(), tree))
    )
    pd.testing.assert_frame_equal(fast.overall, slow.overall)
    assert fast.confusion.to_numpy().sum() == (given["sample_weight"].sum() if extras else 500)


def test_folds_agree_with_scikit_learn():
    X, y = awkward_table(1, 300, 2)
    X, model, folds = X.iloc[:, :2].fillna(0), KNeighborsClassifier(), KFold(5)
    result = st.cross_validate(model, X, y, cv=folds, n_jobs=2)
    for name, scoring in (("auc", "roc_auc"), ("accuracy", "accuracy")):
        scores = cross_val_score(model, X, y, cv=folds, scoring=scoring)
        assert result.overall.loc[name].tolist() == pytest.approx(
            [scores.mean(), scores.std(ddof=1)]
        )


@pytest.mark.parametrize(
    ("cv", "n_splits", "tested"),
    [(3, 3, 60), ("stratified:4", 4, 60), ("repeated:3,2", 6, 120), ("holdout:0.25", 1, 15),
     ("repeated_holdout:0.5,3", 3, 90), ("time:3", 3, 45), ("leave-one-out", 60, 60)],
)  # fmt: skip
def test_each_scheme(cv, n_splits, tested):
    X, y = np.arange(60.0)[:, None] % 3 + 0.5, (np.arange(60) % 3 == 0).astype(int)
    splits = pairs(cv, y)
    assert len(splits) == n_splits
    assert not any(set(train) & set(test) for train, test in splits)
    result = st.cross_validate(plain(), X, y, cv=cv)
    assert (result.confusion.to_numpy().sum(), result["accuracy"], result["auc"]) == (tested, 1, 1)
    assert result.overall.spread.drop("leaves").notna().all()


def test_groups_and_times_are_kept_apart():
    random = np.random.default_rng(0)
    y, keys = random.integers(0, 2, 200), random.integers(0, 30, 200)
    for train, test in pairs(4, y, groups=[f"g{key}" for key in keys]):
        assert not set(keys[train]) & set(keys[test])
    for train, test in pairs(4, y, times=pd.to_datetime(keys, unit="D")):
        assert keys[train].max() < keys[test].min()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": "holdout", "groups": np.arange(1000) % 9}, "would ignore the groups"),
        ({"cv": "grouped"}, "needs a group"),
        ({"groups": np.arange(1000) % 3}, "only 3 groups"),
        ({"times": ["May"] * 1000}, "dates or numbers"),
        ({"groups": [None] + ["a"] * 999}, "missing in row 0"),
        ({"cv": 2000}, "Cannot split 1,000 rows"),
        ({"cv": [([0, 1], [1, 2])]}, "both the training and the test"),
        ({"cv": "bootstrap"}, "not known"),
    ],
)
def test_bad_folds(options, message):
    with pytest.raises(st.SkewtreeError, match=message):
        st.cross_validate(DummyClassifier(), *credit(), **options)


def test_what_predicts_nothing_is_refused():
    with pytest.raises(st.SkewtreeError, match="not a scikit-learn classifier"):
        st.cross_validate(FunctionTransformer(), *credit())


@pytest.mark.parametrize(
    "wrap", [lambda tree: tree, lambda tree: make_pipeline(FunctionTransformer(), tree)]
)
@pytest.mark.parametrize("n_rare", [1, 2])
def test_a_class_with_fewer_rows_than_folds(n_rare, wrap):
    y = np.array(["a", "b"] * 30 + ["rare"] * n_rare)
    X = (y[:, None] == ["a", "rare"]) * 1.0
    with pytest.warns(st.DataNotice, match="fewer rows than there are folds: 'rare'"):
        result = st.cross_validate(wrap(plain(cost={"rare": {"a": 9, "b": 9}})), X, y)
    assert result.per_class.sensitivity.tolist() == [1, 1, n_rare - 1]
    assert result.overall.value.notna().all()


@needs_shared
@pytest.mark.parametrize("cv", [10, "holdout", "leave_one_out"])
@pytest.mark.filterwarnings("ignore::skewtree.DataNotice")
def test_ecoli(cv):
    result = st.cross_validate(st.presets.imbtree_entropy(), *shared_table("ecoli"), cv=cv)
    assert result["accuracy"] > 0.7
    assert result.overall.value.notna().all()


def test_tables_that_cannot_be_indexed_by_row():
    X, y = awkward_table(0, 200, 2)
    X, weights = X.iloc[:, :2].fillna(0), np.arange(200) % 3
    peer = DecisionTreeClassifier(max_depth=2, random_state=0)
    for model, table in ((plain(), X.to_dict("list")), (peer, coo_matrix(X))):
        found, expected = (
            st.cross_validate(model, t, y, sample_weight=weights) for t in (table, X)
        )
        assert found.confusion.equals(expected.confusion)
    with pytest.raises(st.SkewtreeError, match="table in memory, not str"):
        st.cross_validate(plain(), "loans.csv", y)


def test_leave_one_out_says_that_its_auc_is_too_low():
    X, y = np.zeros((20, 1)), np.arange(20) % 2
    alone, folds = (st.cross_validate(plain(), X, y, cv=cv) for cv in ("leave_one_out", 5))
    assert (alone["auc"], folds["auc"]) == (0, 0.5)
    assert "understates" in alone.summary(brief=True)
    assert "understates" not in folds.summary()
