"""Every method keeps one contract, and takes its parameters from one table."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_predict

import skewtree as st
from skewtree.costs import RecallFloor
from skewtree.fitting.estimator import Estimator
from skewtree.fitting.refit import estimator_of
from skewtree.methods import EVERY_METHOD, METHODS
from skewtree.parameters import PARAMETERS
from tests.tables import EXAMPLE, credit

COST = {"bad": {"good": 5}}


def small():
    X, y = credit()
    return X[["duration", "age", "checking_status"]][:200], y[:200]


def test_the_table_has_every_parameter_and_no_other():
    classes = {type(METHODS[name].constructor()) for name in [*EVERY_METHOD, "regression"]}
    taken = {name for each in classes for name in each().get_params()}
    assert taken | {"classifier"} == set(PARAMETERS)  # which `Wrapped` takes
    own = st.TreeClassifier().get_params()
    assert own == {name: PARAMETERS[name].usual for name in own}


@pytest.mark.parametrize("name", EVERY_METHOD)
def test_only_a_model_can_be_saved_and_its_recipe_makes_it_again(name, tmp_path):
    X, y = small()
    estimator = METHODS[name].constructor(cost=COST, random_state=3).fit(X, y)
    assert isinstance(estimator, Estimator)
    offered = {hasattr(estimator, each) for each in ("to_sql", "save", "rules", "report")}
    assert offered == {METHODS[name].kind != "baseline"}
    if offered == {True}:
        estimator.save(tmp_path / "model.json")
        again = estimator_of(st.load(tmp_path / "model.json")).fit(X, y)
        assert again.to_text() == estimator.to_text()


class Ours(st.TreeClassifier):
    def __init__(self, leaves=4):
        super().__init__(max_leaves=leaves)
        self.leaves = leaves


def test_a_subclass_can_be_edited_saved_and_reported(tmp_path):
    X, y = credit()
    Ours().fit(X, y).save(tmp_path / "model.json")
    for tree in (Ours().fit(X, y), st.load(tmp_path / "model.json")):
        assert "5-fold" in tree.report((X, y), refits=0)
        editor = st.Editor(tree, X, y)
        editor.collapse(0)
        assert editor.model.get_n_leaves() == 1


def test_a_label_with_a_comma_can_have_a_floor_and_be_edited():
    X, y = credit()
    y = y.replace({"bad": "late, unpaid"})
    tree = st.TreeClassifier(decision=RecallFloor("late, unpaid", 0.8)).fit(X, y)
    editor = st.Editor(tree, X, y)
    editor.split(0, "age", 30)
    assert (editor.model.predict(X)[y != "good"] != "good").mean() >= 0.8


def test_rows_in_another_order_are_refused():
    X, y = credit()
    tree, shuffled = st.TreeClassifier().fit(X, y), X.sort_values("age")
    in_order = y[shuffled.index]
    calls = [
        lambda: st.TreeClassifier().fit(shuffled, y),
        lambda: st.AutoTreeClassifier().fit(shuffled, in_order, sample_weight=X["age"]),
        lambda: st.TreeRegressor().fit(shuffled, X["duration"]),
        lambda: st.baselines.NaiveBayes().fit(shuffled, y),
        lambda: st.TreeClassifier().fit(X, y, groups=shuffled["age"]),
        lambda: st.TreeClassifier().fit(X, y, row_costs={"bad": X.age, "good": shuffled.age}),
        lambda: st.evaluate(tree, shuffled, y),
        lambda: st.cross_validate(tree, shuffled, y),
        lambda: st.tune(tree, {"max_leaves": [2]}, shuffled, y),
        lambda: st.compare([tree], shuffled, y),
        lambda: st.Editor(tree, shuffled, y),
        lambda: tree.score(shuffled, y),
        lambda: tree.rules(shuffled, y),
        lambda: tree.to_svg(shuffled, y),
        lambda: tree.report((shuffled, y)),
    ]
    for call in calls:
        with pytest.raises(st.SkewtreeError, match="same index labels in another order"):
            call()
    assert st.TreeClassifier().fit(shuffled, in_order).to_text() == tree.to_text()
    assert st.TreeClassifier().fit(X, y.set_axis(y.index + 5000)).to_text() == tree.to_text()


def test_scikit_learns_recoding_of_labels_is_explained():
    with pytest.raises(st.SkewtreeError, match=r"scikit-learn.*cross_validate"):
        cross_val_predict(st.TreeClassifier(cost=COST), *credit(), method="predict_proba")


def test_threaded_tuning_leaves_the_warning_filters_alone():
    before = list(warnings.filters)
    st.tune(st.baselines.NeuralNetwork(), {"random_state": range(4)}, *small(), cv=2, outer=None)
    assert warnings.filters == before


def test_tune_with_no_grid_searches_criteria(command):
    run = command("tune", EXAMPLE, "--target", "class", "--outer", "none")
    assert "criterion=" in run.out and "max_leaves=" in run.out


@pytest.mark.parametrize("make", [st.TreeClassifier, st.AutoTreeClassifier, st.baselines.OneR])
def test_a_column_that_is_filled_only_after_the_outcome_is_named(make):
    X, y = credit()
    reasons = np.random.default_rng(0).choice(["price", "moved", "service"], len(y))
    X["reason"] = pd.Series(reasons).where(y == "bad")
    with pytest.warns(st.DataNotice, match="Possible leak: 'reason'"):
        assert "Possible leak" in " ".join(make().fit(X, y).model_.notices)
    assert not make().fit(X.drop(columns="reason"), y).model_.notices
