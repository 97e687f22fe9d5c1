"""Rows of one group, or close in time, are not independent evidence."""

import numpy as np
import pandas as pd
import pytest

import skewtree as st
from tests.shared import SHARED, needs_shared
from tests.tables import page_text, plain, visits

FITS = {
    "the guard": st.TreeClassifier,
    "the teacher": st.AutoTreeClassifier,
    "cost-complexity": lambda: plain(max_leaves=None, pruning="cost_complexity"),
    "chi-square": lambda: plain(max_leaves=None, pruning="chi_square:0.001"),
}


def drifting(seed=0, n_rows=3000, steady=0.0):
    """The rate of late rows wanders from week to week. Only `load` means the same throughout."""
    random = np.random.default_rng(seed)
    day, load = np.sort(random.integers(0, 360, n_rows)), random.normal(size=n_rows)
    lean = 1.5 * random.normal(size=18)[day // 20] + steady * load
    X = pd.DataFrame({"day": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"), "load": load})
    return X, np.where(lean + random.logistic(size=n_rows) > 1, "late", "ok")


@pytest.mark.parametrize("make", FITS.values(), ids=FITS)
def test_a_tree_does_not_learn_one_patients_age(make):
    tables = [visits(seed) for seed in range(3, 6)]
    assert min(make().fit(X, y).get_n_leaves() for X, y, _ in tables) > 4
    assert np.median([make().fit(X, y, groups=g).get_n_leaves() for X, y, g in tables]) <= 2


@pytest.mark.parametrize("make", [st.TreeClassifier, st.AutoTreeClassifier])
def test_it_still_learns_what_holds_for_new_patients(make):
    X, y, patient = visits(2, signal=1.5)
    tree = make().fit(X, y, groups=patient)
    assert tree.feature_importances_[2] > 0.8
    assert st.evaluate(tree, *visits(3, 1000, signal=1.5)[:2])["cost"] < 0.26


def test_groups_of_one_row_change_nothing():
    X, y, _ = visits(2, 600, each=1, signal=1.5)
    grouped = st.TreeClassifier().fit(X, y, groups=np.arange(600))
    assert grouped.to_text() == st.TreeClassifier().fit(X, y).to_text()


def test_a_recall_floor_holds_for_new_patients():
    X, y, patient = visits(4, 200, signal=1)
    new, truth, _ = visits(5, 2000, signal=1)

    def recall(**roles):
        tree = plain(max_leaves=40, decision="recall:dies,0.9").fit(X, y, **roles)
        return (tree.predict(new[truth == "dies"]) == "dies").mean()

    assert recall() < 0.85 and recall(groups=patient) > 0.87


def test_how_groups_are_spelt_does_not_matter():
    X, y, patient = visits(2, signal=1.5)
    named = patient.map("p{:03}".format)
    figures = {
        st.cross_validate(st.presets.cart(), X, y, groups=groups)["cost"]
        for groups in (patient, named, named.astype("category"), named.tolist())
    }
    assert len(figures) == 1


def test_with_times_a_passing_spell_is_not_learned():
    X, y = drifting()
    for make in (st.TreeClassifier, st.AutoTreeClassifier):
        assert make().fit(X, y).feature_importances_[0] > 0.9
        assert make().fit(X, y, times=X["day"]).get_n_leaves() <= 3


def test_a_tree_that_splits_on_a_date_is_judged_on_later_rows():
    X, y = drifting()
    tree = st.TreeClassifier().fit(X, y)
    result = st.cross_validate(tree, X, y)
    assert result["cost"] < 0.35 and result.later["day"]["cost"] > 0.42
    for text in (str(result), page_text(tree.report((X, y), refits=0))):
        assert "splits on a date (day)" in text and "expect no more than that" in text
    assert st.cross_validate(tree, X, y, times=X["day"]).later == {}
    assert st.cross_validate(tree, X[["load"]], y).later == {}


def test_a_date_that_keeps_its_meaning_is_cleared():
    X, y = drifting(steady=8)
    X["opened"] = pd.Timestamp("2010-01-01") + pd.to_timedelta(np.arange(len(y)) % 900, "D")
    y = np.where(X["opened"] < "2010-03-01", "late", y)
    result = st.cross_validate(st.TreeClassifier(), X.drop(columns="day"), y)
    assert list(result.later) == ["opened"] and "saving carries over" in str(result)


@needs_shared
def test_flights_do_not_promise_this_summers_storms(command):
    table = pd.read_csv(SHARED / "data" / "structured" / "flights.csv.gz")
    table[table["date"] < "2013-07"].to_csv("half.csv", index=False)
    words = "--target", "class", "--cost", "late", "ok", 8, "--method", "tree"
    assert "expect no more than that" in command("fit", "half.csv", *words).out


@pytest.mark.parametrize(
    ("roles", "words"),
    [
        ({"groups": [1, 2]}, "groups"),
        ({"groups": [None] + [1] * 959}, "groups is missing in row"),
        ({"times": ["soon"] * 960}, "times must be dates or numbers"),
    ],
)
def test_bad_roles(roles, words):
    with pytest.raises(st.SkewtreeError, match=words):
        st.TreeClassifier().fit(*visits(0)[:2], **roles)


@pytest.mark.filterwarnings("ignore::skewtree.DataNotice")
@pytest.mark.parametrize("make", [*FITS.values(), lambda: st.TreeClassifier(decision="tuned")])
@pytest.mark.parametrize("role", ["groups", "times"])
def test_a_single_group_or_time_gives_a_tree_or_a_clear_error(make, role):
    X, y, _ = visits(0, 30, signal=2)
    try:
        assert make().fit(X, y, **{role: np.zeros(len(y))}).get_n_leaves() >= 1
    except st.SkewtreeError as error:
        assert role[:-1] in str(error)
