import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import skewtree as st
from skewtree.model.file import model_json
from tests.data.test_columns import every_kind
from tests.tables import credit, plain
from tests.tree.handmade import ROWS, every_condition


@pytest.mark.parametrize(
    "labels", [["b", "a", "c"], [3, -1, 7], [0.0, 1.0, 2.0], [True, False, True]]
)
@pytest.mark.parametrize("max_leaves", [1, 40])
def test_a_saved_model_is_the_same_model(labels, max_leaves, tmp_path):
    X, y = every_kind()
    decision = st.costs.RecallFloor(labels[0], 0.8)
    tree = plain(max_leaves=max_leaves, smoothing=3, decision=decision).fit(
        X, np.array(labels)[y], X.index % 4 + 0.1
    )
    tree.save(tmp_path / "model.json")
    loaded = st.load(tmp_path / "model.json")
    assert loaded.predict_frame(X).equals(tree.model_.predict_frame(X))
    assert loaded.describe() == tree.describe()
    assert model_json(loaded) == (tmp_path / "model.json").read_bytes()


def test_every_kind_of_condition_is_saved(tmp_path):
    every_condition().save(tmp_path / "model.json")
    loaded = st.load(tmp_path / "model.json")
    assert loaded.tree.splits == every_condition().tree.splits
    assert loaded.apply(ROWS).tolist() == ROWS.leaf.tolist()


def test_awkward_names_are_saved_as_they_are(tmp_path):
    X = pd.DataFrame({'a,"b" [é]': ["a,a", "O'Brien"]})
    plain().fit(X, ["<x>", "=1"]).save(tmp_path / "model.json")
    condition = json.loads((tmp_path / "model.json").read_bytes())["nodes"][0]["split"]["condition"]
    assert condition == {"type": "levels", "column": X.columns[0], "groups": [["a,a"], ["O'Brien"]]}
    assert st.load(tmp_path / "model.json").predict(X).tolist() == ["<x>", "=1"]


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("version", 99, "version 99.*Upgrade"),
        ("format", "other", "not a skewtree model"),
        ("classes", ["yes", "no"], "sorted order"),
        ("nodes.4.weights", [1], "one number for each class"),
        ("nodes", [], "length >= 1"),
        ("surprise", 1, "unknown field"),
        ("nodes.1.split.children", [0, 1], "children of node 1"),
        ("nodes.3.split", None, "node 8 is not the child"),
        ("nodes.0.split.missing", 3, "branch that is not there"),
        ("nodes.0.split.condition.groups", [["p"], ["p"], ["r"]], "repeated levels"),
        ("nodes.1.split.condition.column", "z", "unknown column 'z'"),
        ("nodes.1.split.condition.column", "c", "does not suit"),
        ("nodes.1.split.condition.value", None, "Expected `float`"),
        ("nodes.4.decision", 2, "not a class"),
        ("nodes.4.values", [0.9, 0.9], "shares of 1"),
        ("nodes.4.counts", [-1, 0], ">= 0"),
    ],
)
def test_damage_is_named(path, value, message, tmp_path):
    part = document = json.loads(model_json(every_condition()))
    *steps, last = path.split(".")
    for step in steps:
        part = part[int(step) if step.isdigit() else step]
    part[last] = value
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(st.SkewtreeError, match=message):
        st.load(tmp_path / "model.json")


def test_a_truncated_or_absent_file(tmp_path):
    with pytest.raises(st.SkewtreeError, match="No such file"):
        st.load(tmp_path / "model.json")
    (tmp_path / "model.json").write_bytes(model_json(every_condition())[:-40])
    with pytest.raises(st.SkewtreeError, match=r"damaged.*truncated"):
        st.load(tmp_path / "model.json")


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "model.json").write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(st.SkewtreeError, match="No space left"):
        every_condition().save(tmp_path / "model.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_showing_a_model_imports_nothing_heavy(tmp_path):
    every_condition().save(tmp_path / "model.json")
    code = (
        "import sys; from skewtree.cli import main; main(['show', sys.argv[1]]);"
        "sys.exit(sorted({'numba', 'sklearn', 'pandas', 'scipy'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, tmp_path / "model.json"], capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("protocol", [0, pickle.HIGHEST_PROTOCOL])
def test_a_pickle_names_none_of_our_modules(protocol):
    X, y = credit()
    settings = {"pruning": [st.pruning.LeafCut()], "decision": st.costs.RecallFloor("bad", 0.8)}
    priced = {"test_costs": st.TestCosts({"age": 0.01}), "cost": {"bad": {"good": 5}}}
    for estimator in (
        st.TreeClassifier(st.criteria.Renyi(2), **settings),
        st.TreeClassifier(**priced),
        st.AutoTreeClassifier(3),
        st.baselines.TreeRules(),
    ):
        content = pickle.dumps(estimator.fit(X, y), protocol)
        assert b"skewtree." not in content
        again = pickle.loads(content)
        assert repr(again) == repr(estimator) and again.describe() == estimator.describe()
        assert (again.predict_proba(X) == estimator.predict_proba(X)).all()
