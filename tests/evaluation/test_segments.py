import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from fairlearn import metrics as fair
from scipy.stats import binomtest
from sklearn.metrics import zero_one_loss

import skewtree as st
from skewtree.evaluation.held_out import Estimate
from tests.tables import credit


@pytest.fixture(scope="module")
def tested():
    X, y = credit()
    status = X.pop("personal_status")
    tree = st.TreeClassifier(cost={"bad": {"good": 5}}).fit(X[:500], y[:500])
    return tree, X[500:], y[500:], status[500:]


@pytest.mark.parametrize("weighted", [False, True])
def test_the_figures_are_fairlearns(weighted, tested):
    tree, X, y, status = tested
    weights = X["age"].to_numpy() if weighted else np.ones(len(y))
    found = st.evaluate(tree, X, y, by=status, sample_weight=weights).segments
    measures = {
        "rate_bad": fair.selection_rate,
        "false_positive_rate": fair.false_positive_rate,
        "false_negative_rate": fair.false_negative_rate,
        "error_rate": zero_one_loss,
    }
    truth, said = 1 * (y == "bad"), 1 * (tree.predict(X) == "bad")
    expected = fair.MetricFrame(
        metrics=measures,
        y_true=truth,
        y_pred=said,
        sensitive_features=status,
        sample_params={name: {"sample_weight": weights} for name in measures},
    ).by_group
    assert found.index.tolist() == expected.index.tolist()
    assert found[list(measures)].to_numpy() == pytest.approx(expected.to_numpy())
    parity = fair.demographic_parity_ratio(
        truth, said, sensitive_features=status, sample_weight=weights
    )
    assert found["ratio_bad"].min() / found["ratio_bad"].max() == pytest.approx(parity)


def test_cost_calibration_and_intervals(tested):
    tree, X, y, status = tested
    found = st.evaluate(tree, X, y, by=status).segments.loc["male single"]
    own = (status == "male single").to_numpy()
    assert found["reference"] and found["rows"] == own.sum()
    assert found["cost"] == pytest.approx(st.evaluate(tree, X[own], y[own])["cost"])
    gap = (y[own] == "bad").mean() - tree.predict_proba(X[own])[:, 0].mean()
    assert found["calibration_gap"] == pytest.approx(gap)
    test = binomtest(int((tree.predict(X[own]) == "bad").sum()), int(own.sum()))
    ends = [found["rate_bad_low"], found["rate_bad_high"]]
    assert ends == pytest.approx(test.proportion_ci(method="wilson"))


@pytest.mark.parametrize(("rate", "size"), [(0.05, 40), (0.3, 25), (0.6, 300)])
def test_the_ratios_interval_covers_it(rate, size):
    def estimate(k, n):
        return k / n, *binomtest(k, n).proportion_ci(method="wilson")

    random, covered = np.random.default_rng(0), []
    for own, other in random.binomial([size, 200], [rate, 0.4], (600, 2)):
        ratios = Estimate(*np.transpose([estimate(own, size), estimate(other, 200)])).over(1)
        covered.append(ratios.low[0] <= rate / 0.4 <= ratios.high[0])
    assert 0.925 < np.mean(covered) < 0.985


def test_small_segments_are_marked_and_the_reference_can_be_named(tested):
    tree, X, y, _ = tested
    by = ["few"] * 20 + [None] * 80 + ["many"] * 400
    result = st.evaluate(tree, X, y, by=by, reference="(missing)")
    found = result.segments
    assert found["too_small"].to_dict() == {"few": True, "many": False, "(missing)": False}
    assert found["ratio_bad"].tolist() == pytest.approx(
        found["rate_bad"] / found["rate_bad"].iloc[2]
    )
    assert "few †" in result.summary() and "Too small to judge" in result.summary()
    assert json.loads(json.dumps(result.to_dict()))["segments"]["segment"]["few"]["rows"] == 20


def test_several_columns_in_every_form(tested):
    tree, X, y, status = tested
    table = X.assign(personal_status=status)
    names = ["personal_status", "age"]
    expected = st.evaluate(tree, table, y, by=names).segments
    assert expected["rows"].groupby("column").sum().tolist() == [500, 500]
    assert expected.loc["age"].index[0] == "19 to 25" and len(expected.loc["age"]) == 5
    frame = table[names]
    for by in (frame, [status, "age"], dict(frame.items()), pl.DataFrame(frame.to_dict("list"))):
        pd.testing.assert_frame_equal(st.evaluate(tree, X, y, by=by).segments, expected)


def test_out_of_fold_decisions_are_divided_even_with_absent_rows():
    X, y = credit()
    weights = np.resize([1, 1, 0], 1000)
    result = st.cross_validate(st.TreeClassifier(), X, y, cv=3, by="housing", sample_weight=weights)
    expected = (result.predictions["prediction"] == "bad").groupby(X["housing"]).mean()
    assert result.segments["rate_bad"].to_dict() == pytest.approx(expected.to_dict())


def test_a_numeric_target():
    X = credit()[0]
    y = X.pop("credit_amount")
    result = st.evaluate(st.TreeRegressor().fit(X, y), X, y, by="job")
    assert result.segments["mean"].tolist() == pytest.approx(y.groupby(X["job"]).mean())
    assert "Errors by job" in result.summary()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "Housing"}, "Did you mean 'housing'"),
        ({"by": np.zeros(7)}, "500"),
        ({"by": "housing", "reference": "owned"}, "Did you mean 'own'"),
        ({"by": ["housing", "job"], "reference": "own"}, "must map a column"),
        ({"reference": "own"}, "needs by"),
        ({"by": []}, "names no column"),
    ],
)
def test_bad_segments(options, message, tested):
    with pytest.raises(st.SkewtreeError, match=message):
        st.evaluate(*tested[:3], **options)
