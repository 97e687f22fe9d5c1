import io
from pathlib import Path

import pandas as pd
import pytest

import skewtree as st
from tests.tables import EXAMPLE, credit

FIT = ("fit", EXAMPLE, "--cv", "2", "--out", "model.json", "--target")


@pytest.mark.parametrize("method", ["imbtree_auc", "id3", "c45", "cart", "hddt"])
def test_each_method(method, command):
    assert (
        getattr(st.presets, method)().fit(*credit()).describe()
        in command(*FIT, "class", "--method", method).out
    )


def test_regression(command):
    fitted = command(
        *FIT,
        "credit_amount",
        "--method",
        "regression",
        "--rising",
        "duration",
        "--max-split-columns",
        "2",
    )
    assert "mean squared error" in fitted.out
    table = pd.read_csv(EXAMPLE)
    tree = st.TreeRegressor(monotone={"duration": 1}, max_split_columns=2).fit(
        table.drop(columns="credit_amount"), table.credit_amount
    )
    scored = pd.read_csv(io.StringIO(command("predict", "model.json", EXAMPLE).out))
    assert scored.prediction.to_numpy() == pytest.approx(tree.predict(table))
    assert "R squared" in command("evaluate", "model.json", EXAMPLE).out
    assert (
        "Winner"
        in command(
            "tune", EXAMPLE, "--target", "age", "--method", "regression", "--outer", "none"
        ).out
    )
    refused = command(*FIT, "age", "--method", "regression", "--criterion", "gini")
    assert "--criterion cannot be used with --method regression" in refused.err


def test_test_costs(command):
    Path("tests.csv").write_text("feature,cost\nchecking_status,2\nduration,1\npurpose,900\n")
    prices = (
        "--cost",
        "bad",
        "good",
        "500",
        "--cost",
        "good",
        "bad",
        "100",
        "--test-costs",
        "tests.csv",
    )
    fitted = command(
        *FIT,
        "class",
        "--method",
        "cc45",
        *prices,
        "--exponent",
        "-1",
        "--exponent",
        "0",
        "--max-depth",
        "1",
    )
    assert "of tests" in fitted.out
    assert st.load("model.json").competition().exponent.tolist() == [-1, 0]
    Path("partly.csv").write_text("age,checking_status\n30,\n40,<0\n")
    advice = pd.read_csv(io.StringIO(command("next-test", "model.json", "partly.csv").out))
    assert advice.test.fillna("").tolist() == ["checking_status", ""]
    assert advice.cost.tolist() == [2, 0]
    assert "needs test_costs" in command(*FIT, "class", "--method", "cc45").err


def test_a_baseline_is_refused_an_output_before_it_is_fitted(command, monkeypatch):
    monkeypatch.setattr(st.baselines.NaiveBayes, "fit", lambda *_: pytest.fail("It was fitted."))
    refused = command(*FIT, "class", "--method", "naive_bayes")
    assert refused.status == 2
    assert "leave out --out" in refused.err
    assert not Path("model.json").exists()
