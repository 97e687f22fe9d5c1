import numpy as np
import pandas as pd
import pytest

from skewtree import DataNotice, SkewtreeError, TreeClassifier
from tests.tables import column, plain

X, Y = column([1.0, 2.0, 3.0, 4.0]), ["a", "a", "b", "b"]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"criterion": "entropie"}, "Did you mean 'entropy'"),
        ({"criterion": "renyi"}, "write renyi:q"),
        ({"criterion": "renyi:x"}, "write renyi:q"),
        ({"criterion": "gini:2"}, "write gini"),
        ({"criterion": "renyi:nan"}, "with numbers"),
        ({"criterion": "renyi:-1"}, "negative"),
        ({"criterion": "sharma_mittal:0,2"}, "q must be above 0"),
        ({"criterion": "kapur:0.3,0.3"}, r"a \+ b above 1"),
        ({"criterion": 3}, "criterion=3 is not known"),
        ({"max_leaves": 0}, "max_leaves must be a whole number of at least 1"),
        ({"max_depth": 2.5}, "max_depth"),
        ({"min_samples_leaf": True}, "min_samples_leaf"),
        ({"cp": -1}, "cp must be"),
        ({"smoothing": "lots"}, "smoothing must be a number of at least 0 or 'auto'"),
        ({"guard": "yes"}, "guard must be True or False"),
        ({"pruning": ["leafcut", "pessimistic:0.9"]}, "cf must be"),
        ({"decision": "tuned:test"}, "folds or training"),
        ({"decision": "recall:c,0.9"}, "names the label 'c'"),
        ({"unseen": "ignore"}, "unseen must be one of"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"cost": np.ones((2, 2))}, "bare array"),
        ({"cost": "cheap"}, "'balanced', 'equal'"),
        ({"cost": {"a": 5}}, "must map predictions"),
        ({"cost": {"a": {"c": 5}}}, "label 'c', but the classes are 'a', 'b'"),
        ({"cost": {"a": {"b": np.nan}}}, "finite"),
        ({"cost": {"a": {"a": 2}}}, "truth is 'a', predicting 'b' costs 1, less than"),
        ({"cost": {"a": {"b": 0}, "b": {"a": 0}}}, "no mistake costs more"),
        ({"column_kinds": {"X": "numeric"}}, "Did you mean 'x'"),
        ({"column_kinds": {"x": "text"}}, "cannot have the kind 'text'"),
        ({"column_kinds": {"x": [1, 2, 3]}}, "leaves out 4"),
        ({"column_kinds": {"x": "date"}}, "must hold dates"),
    ],
)
def test_bad_parameters(parameters, message):
    with pytest.raises(SkewtreeError, match=message):
        plain(**parameters).fit(X, Y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sample_weight": [1, -1, 1, 1]}, "negative, but are in row 1"),
        ({"sample_weight": [1, 1, np.nan, 1]}, "missing .* in row 2"),
        ({"sample_weight": [0, 0, 0, 0]}, "Every weight is zero"),
        ({"sample_weight": [1, 2]}, "4 rows, but sample_weight has 2"),
        ({"y": [0, 0, "a", 0]}, r"mixes text, in row 2"),
        ({"y": ["a", None, "b", np.nan]}, "missing .* in rows 1, 3"),
        ({"y": pd.array([1, 2, None, 1], dtype="Int64")}, "missing .* in row 2"),
        ({"y": [0.5, 1.5, 2.5, 1]}, "continuous"),
        ({"y": [1, 2, np.inf, 1]}, "continuous"),
        ({"X": X[:0], "y": []}, "0 rows"),
        ({"X": X[[]]}, "0 feature"),
        ({"X": X[["x", "x"]]}, "these repeat: 'x'"),
        ({"X": [[1], [2, 3], [4], [5]]}, "same number of values"),
        ({"X": column([1, 2, "n/a", 4])}, "mixes numbers with text, such as 'n/a', in row 2"),
        ({"row_costs": np.ones((4, 3))}, "one column for each class"),
        ({"row_costs": {"a": [0, 0, 1, 1], "c": [1, 1, 0, 0]}}, "names the label 'c'"),
        ({"row_costs": {"a": [0, 0, 1, 1], "b": [1, 1, 0, 2]}}, "cheaper .* in row 3"),
    ],
)
def test_bad_tables(arguments, message):
    with pytest.raises(SkewtreeError, match=message):
        plain().fit(**{"X": X, "y": Y, **arguments})


def test_whole_numbers_that_hardly_repeat_are_a_continuous_target():
    with pytest.raises(SkewtreeError, match="continuous, with 200 different numbers"):
        TreeClassifier().fit(np.ones((200, 1)), np.arange(200) * 7)


def test_one_class_gives_a_leaf_and_a_notice():
    with pytest.warns(DataNotice, match="nothing to learn"):
        assert plain().fit(X, ["a"] * 4).predict(X).tolist() == ["a"] * 4


def test_a_failed_fit_leaves_the_earlier_model():
    tree = plain().fit(X, Y)
    with pytest.raises(SkewtreeError):
        tree.fit(X, [0.5] * 4)
    assert tree.predict(X).tolist() == Y


@pytest.mark.parametrize(
    "labels",
    [
        np.array([True, False, True, False]),
        np.array([0.0, 1.0, 1.0, 0.0]),
        np.array([-1, 7, 7, 2], dtype=np.int8),
        pd.Series(["z", "a", "z", "a"], dtype=pd.CategoricalDtype(["z", "q", "a"])),
    ],
)
def test_labels_come_back_in_their_own_type(labels):
    predicted = plain().fit(X, labels).predict(X)
    assert predicted.tolist() == labels.tolist()
    assert predicted.dtype == np.asarray(labels).dtype
