import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel
from sklearn.dummy import DummyClassifier

import skewtree as st
from tests.tables import credit, visits

COST = {"bad": {"good": 500}, "good": {"bad": 100}}


def by_duration(X):
    return pd.Series(np.where(X["duration"] > 18, "bad", "good"), X.index)


def paid(truth, decided):
    return np.where(truth == decided, 0, np.where(truth == "bad", 500, 100))


@pytest.fixture(scope="module")
def tested():
    X, y = credit()
    return st.TreeClassifier(cost=COST).fit(X[:600], y[:600]), X[600:], y[600:]


def test_the_saving_is_paired_and_its_total_is_money(tested):
    tree, X, y = tested
    result = st.evaluate(tree, X, y, against=by_duration(X))
    ours, theirs = paid(y, tree.predict(X)), paid(y, by_duration(X))
    expected = [(theirs - ours).mean(), *ttest_rel(theirs, ours).confidence_interval()]
    assert result.against.loc["saving"].tolist() == pytest.approx(expected)
    assert result.against["value"]["total_saving"] == pytest.approx(theirs.sum() - ours.sum())
    assert result.against["value"]["cost"] == pytest.approx(result["cost"])
    assert result.predictions["present"].tolist() == by_duration(X).tolist()
    assert "Swap sets" in result.summary()
    assert json.loads(json.dumps(result.to_dict()))["swaps"][0]["changed"] is True


def test_swap_sets_are_the_cross_tabulation_with_outcomes(tested):
    tree, X, y = tested
    result = st.evaluate(tree, X.assign(now=by_duration(X)), y, against="now")
    rows = pd.DataFrame({"present": by_duration(X), "new": tree.predict(X), "bad": y == "bad"})
    expected, swaps = rows.groupby(["present", "new"])["bad"], result.swaps
    assert swaps["rows"].to_dict() == expected.size().to_dict()
    assert swaps["event_rate"].to_dict() == pytest.approx(expected.mean().to_dict())
    assert swaps["changed"].tolist() == [True, True, False, False]
    refused = swaps.loc["good", "bad"]
    assert refused["total_saving"] == pytest.approx(
        500 * refused["n_bad"] - 100 * refused["n_good"]
    )
    assert swaps["saving"].sum() == pytest.approx(result.against["value"]["saving"])


def test_another_model_is_its_decisions(tested):
    tree, X, y = tested
    other = st.TreeClassifier(max_leaves=2).fit(*(each[:600] for each in credit()))
    as_model, as_column = (st.evaluate(tree, X, y, against=a) for a in (other, other.predict(X)))
    pd.testing.assert_frame_equal(as_model.swaps, as_column.swaps)
    assert st.evaluate(tree, X, y, against=tree).against.loc["saving"].tolist() == [0, 0, 0]
    with pytest.warns(st.DataNotice, match="fitted on these very rows"):
        st.evaluate(tree, X, y, against=st.TreeClassifier(max_leaves=3).fit(X, y))


def test_an_estimator_is_fitted_on_the_same_folds():
    X, y = credit()
    tree, other = st.TreeClassifier(cost=COST), st.TreeClassifier(cost=COST, max_leaves=2)
    figures = st.cross_validate(tree, X, y, against=other).against["value"]
    assert figures["present_cost"] == pytest.approx(st.cross_validate(other, X, y)["cost"])
    always = st.cross_validate(tree, X, y, against=DummyClassifier(), cv=2).against["value"]
    assert always["present_cost"] == pytest.approx(150)


def test_a_named_column_of_decisions_is_kept_from_the_fits():
    X, y = credit()
    tree = st.TreeClassifier(cost=COST)
    result = st.cross_validate(tree, X.assign(now=y), y, against="now")
    assert result["cost"] == st.cross_validate(tree, X, y)["cost"]
    assert "The present policy does better." in result.summary()


def test_repeats_add_no_rows_and_no_certainty():
    X, y = credit()
    tree = st.TreeClassifier(cost=COST, max_leaves=2)
    once, thrice = (
        st.cross_validate(tree, X, y, cv=cv, against=by_duration(X)) for cv in (3, "repeated:3,3")
    )
    assert thrice.swaps["rows"].sum() == pytest.approx(1000)
    widths = [np.ptp(each.against.loc["saving"]) for each in (once, thrice)]
    assert widths[1] == pytest.approx(widths[0], rel=0.1)


def test_counts_are_rows_and_weights_are_only_ratios(tested):
    tree, X, y = tested
    counts = np.resize([0, 1, 3], len(X))
    rows = np.arange(len(X)).repeat(counts)
    whole = st.evaluate(tree, X.iloc[rows], y.iloc[rows], against=by_duration(X).iloc[rows])
    counted = st.evaluate(
        tree, X, y, counts=counts, sample_weight=[7] * 400, against=by_duration(X)
    )
    pd.testing.assert_frame_equal(counted.against, whole.against)
    pd.testing.assert_frame_equal(counted.swaps, whole.swaps)


def test_groups_widen_the_interval():
    X, y, patient = visits(0, signal=1.0)
    tree, always = st.TreeClassifier().fit(*visits(1, signal=1.0)[:2]), ["lives"] * len(y)
    plain, grouped = (st.evaluate(tree, X, y, groups=g, against=always) for g in (None, patient))
    assert np.ptp(grouped.against.loc["saving"]) > 1.5 * np.ptp(plain.against.loc["saving"])
    assert "total_saving" not in plain.against.index  # a balanced error is not money


def test_numbers_are_compared_by_squared_error():
    X = credit()[0]
    y = X.pop("credit_amount")
    result = st.cross_validate(st.TreeRegressor(), X, y, cv=2, against=150 * X["duration"])
    expected = ((y - 150 * X["duration"]) ** 2).mean()
    assert result.against["value"]["present_cost"] == pytest.approx(expected)
    assert "under the present policy" in result.summary()


@pytest.mark.parametrize(
    ("against", "message"),
    [
        (["accept"] * 400, "holds 'accept', but the model's decisions are 'bad', 'good'"),
        ([None, *["bad"] * 399], "no decision in row 0"),
        (["bad"] * 3, "400"),
        ("durations", "Did you mean 'duration'"),
        (st.TreeClassifier(), "needs a fitted model"),
        (pd.Series("bad", range(999, 599, -1)), "another order"),
    ],
)
def test_bad_policies(against, message, tested):
    with pytest.raises(st.SkewtreeError, match=message):
        st.evaluate(*tested, against=against)


def test_what_was_not_asked_says_how_to_ask(tested):
    for name, cure in (("against", "against="), ("swaps", "against="), ("segments", "by=")):
        with pytest.raises(st.SkewtreeError, match=cure):
            getattr(st.evaluate(*tested), name)
