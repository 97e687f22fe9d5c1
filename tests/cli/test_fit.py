import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skewtree as st
from tests.tables import EXAMPLE, credit

FIT = ("fit", EXAMPLE, "--target", "class")


def test_the_main_job(command):
    fitted = command(*FIT, "--cost", "bad", "good", "5", "--out", "model.json")
    X, y = credit()
    tree = st.AutoTreeClassifier(cost={"bad": {"good": 5}}).fit(X, y)
    assert fitted.status == 0
    assert "Predicting good when the truth is bad costs 5." in fitted.out
    assert tree.to_text() in fitted.out
    assert f"{st.cross_validate(tree, X, y)['cost']:.3f}" in fitted.out
    assert "best constant decision (always bad)  0.700" in fitted.out
    assert command("show", "model.json").out.strip() in fitted.out

    scored = pd.read_csv(io.StringIO(command("predict", "model.json", EXAMPLE).out))
    assert scored.prediction.tolist() == tree.predict(X).tolist()
    assert scored.leaf.tolist() == tree.apply(X).tolist()
    assert np.allclose(scored[["p_bad", "p_good"]], tree.predict_proba(X))


def test_a_saved_model_is_resized(command):
    command(*FIT, "--cv", "none", "--out", "model.json")
    resized = command("resize", "model.json", "--leaves", "2", "--out", "small.json")
    assert resized.out.strip() == st.load("model.json").with_leaves(2).describe()
    assert st.load("small.json").get_n_leaves() == 2 < st.load("model.json").get_n_leaves()


def test_an_option_of_the_ordinary_tree_chooses_it(command):
    assert (
        st.TreeClassifier("gini").fit(*credit()).describe()
        in command(*FIT, "--criterion", "gini").out
    )
    assert (
        "cannot be used with --method auto" in command(*FIT, "--method", "auto", "--cp", "0.1").err
    )


def test_options_reach_the_estimator(command):
    command(
        *FIT, "--method", "imbtree-entropy", "--criterion", "renyi:2", "--no-gain-ratio",
        "--max-depth", "none", "--max-leaves", "6", "--pruning", "pessimistic:0.1",
        "--pruning", "leafcut", "--weight", "age", "--drop", "duration",
        "--kind", "num_dependents", "nominal", "--cv", "none", "--out", "m.json",
    )  # fmt: skip
    X, y = credit()
    tree = st.presets.imbtree_entropy(
        criterion="renyi:2", gain_ratio=False, max_depth=None, max_leaves=6,
        pruning=["pessimistic:0.1", "leafcut"], column_kinds={"num_dependents": "nominal"},
    ).fit(X.drop(columns=["age", "duration"]), y, X.age)  # fmt: skip
    assert st.load("m.json").describe() == tree.describe()
    assert st.load("m.json").recipe == tree.model_.recipe


def test_negative_labels_benefits_and_row_costs(command):
    y = np.arange(60) % 3 // 2 * 2 - 1
    pd.DataFrame({"x": y * 0.5, "y": y, "if_no": 4 * (y > 0), "if_yes": y < 0}).astype(
        {"if_yes": int}
    ).to_csv("t.csv", index=False)
    out = command("fit", "t.csv", "--target", "y", "--cost", "-1", "-1", "-2.5").out
    assert "Predicting -1 rightly earns 2.5." in out
    out = command(
        "fit", "t.csv", "--target", "y", "--row-cost", "-1", "if_no", "--row-cost", "1", "if_yes"
    ).out
    assert "Predicting -1 when the truth is 1 costs 4 on average." in out


def test_balanced_costs_speak_of_error_and_not_of_savings(command):
    out = command(*FIT).out
    assert "2.33 times as much" in out
    assert "balanced error" in out
    assert "saving " not in out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("fit", EXAMPLE, "--target", "klass"), "Did you mean 'class'"),
        (("fit", EXAMPLE), "--target"),
        (("fit", "absent.csv", "--target", "class"), "absent.csv"),
        (("fit", EXAMPLE, "--target", "credit_amount", "--cost", "1", "2", "3"), "continuous"),
        ((*FIT, "--cost", "awful", "good", "5"), "'awful', but the classes are 'bad', 'good'"),
        ((*FIT, "--cost", "bad", "good", "much"), "much"),
        ((*FIT, "--criterion", "renyi:-2"), "negative"),
        ((*FIT, "--max-leaves", "many"), "max_leaves"),
        ((*FIT, "--method", "c50"), "--method 'c50' is not known"),
        ((*FIT, "--cv", "1"), "at least 2 folds"),
        ((*FIT, "--weight", "purpose"), "must hold numbers"),
        ((*FIT, "--colour"), "--colour"),
        (("fit", "negative.csv", "--target", "y", "--weight", "w"), "Weights cannot be negative"),
        (("predict", "damaged.json", EXAMPLE), "damaged"),
        (("predict", EXAMPLE, EXAMPLE), "not a skewtree model"),
    ],
)
def test_bad_input_gets_one_message_and_loses_nothing(words, message, command):
    Path("kept").write_text("old")
    Path("damaged.json").write_text('{"format": "skewtree", "ver')
    Path("negative.csv").write_text("x,w,y\n1,1,a\n2,-1,b\n")
    run = command(*words, "--out", "kept")
    assert (run.status, run.out, Path("kept").read_text()) == (2, "", "old")
    assert run.err.count("Error: ") == 1
    assert message in run.err
    assert "Traceback" not in run.err
