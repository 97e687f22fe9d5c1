"""Every kernel on small inputs, with numba's bounds checks on. `make bounds` runs these.

Reads through a raw address, such as those of a table's cells, have no bounds to check.
"""

import importlib
import re
from functools import cache
from pathlib import Path

import numba
import numpy as np
import pytest
from sklearn.base import clone

import skewtree as st
from skewtree.baselines import OneR, Prism
from skewtree.cluster import refine, row_store
from skewtree.runtime.jit import inlined, kernel, step
from tests.cluster.frames import same_model
from tests.tables import awkward_table, plain

pytestmark = pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="run by `make bounds`")

ESTIMATORS = {
    "default": st.TreeClassifier(),
    "full": plain(max_leaves=None),
    "subset": plain(nominal="subset", pruning="avoid"),
    "multiway": plain(nominal="multiway", missing="fractional", gain_ratio="quinlan"),
    "surrogate": plain(missing="surrogate", criterion="hellinger"),
    "oblique": plain(max_split_columns=2, criterion="auc_global"),
    "guarded oblique": st.TreeClassifier(max_split_columns=2),
    "custom": plain(criterion=lambda shares: 1 - (shares * shares).sum()),
    "auto": st.AutoTreeClassifier(),
    "one_r": OneR(),
    "prism": Prism(),
}


@cache
def accuracy(name, n_classes):
    """Balanced, on training rows that are enough for a histogram to be kept."""
    X, y = awkward_table(0, 400 if name == "auto" else 4500, n_classes)
    weights = None if n_classes == 2 else np.random.default_rng(0).lognormal(size=len(y))
    right = clone(ESTIMATORS[name]).fit(X, y, sample_weight=weights).predict(X) == y
    return np.mean([right[y == label].mean() for label in range(n_classes)])


@cache
def monotone_steps(kind):
    """How the probability moves along the constrained column."""
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 2))
    model = kind(monotone={0: 1}, risk=1).fit(X, 1 * (X.sum(axis=1) > random.normal(size=600)))
    grid = np.column_stack([np.linspace(-3, 3, 2500), np.zeros(2500)])
    return np.diff(model.predict_proba(grid)[:, 1])


@cache
def leaves_with_groups():
    """Each row comes three times, so that the guard tests each split with a design effect."""
    X, y = awkward_table(0, 600, 2)
    rows = np.arange(600).repeat(3)
    return st.TreeClassifier().fit(X.iloc[rows], y[rows], groups=rows).get_n_leaves()


@cache
def monitored_rows():
    """With weights, periods, missing values and a new level."""
    X, y = awkward_table(0, 600, 2)
    tree, X = plain().fit(X, y), X.assign(colour=X["colour"].replace("a", "new"))
    return st.monitor(tree, X, y, "size", sample_weight=1 + y).table["rows"].sum()


@cache
def leaves_on_dask():
    X, y = awkward_table(0, 1500, 2)
    with pytest.MonkeyPatch.context() as patch:  # the worker is a thread of this process
        patch.setattr(row_store, "_FEW_ROWS", 40)
        patch.setattr(refine, "_TRIP_NUMBERS", 256)
        patch.setattr(refine, "_CELL_ROWS", 2)
        return same_model(plain(max_leaves=6), X, y).get_n_leaves()


@pytest.mark.parametrize("callee", [step, inlined])
def test_a_read_out_of_bounds_is_caught(callee):
    names = {"read": callee(lambda values, i: values[i])}
    exec("def run(values, i): return read(values, i)", names)  # from text, so that none is cached
    run, values = kernel(names["run"]), np.arange(4.0)[:3]
    assert run(values, 2) == 2
    with pytest.raises(IndexError):
        run(values, 3)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_classifiers(name, n_classes):
    assert accuracy(name, n_classes) > 1 / n_classes


@pytest.mark.parametrize("kind", [st.TreeClassifier, st.AutoTreeClassifier, st.ScorecardClassifier])
def test_monotone_constraints(kind):
    assert monotone_steps(kind).min() >= 0 < monotone_steps(kind).max()


def test_regression():
    X, y = awkward_table(0, 4500, 5)
    assert st.TreeRegressor(nominal="subset").fit(X, 1.0 * y).score(X, y) > 0


def test_groups():
    assert leaves_with_groups() > 1


def test_dask():
    assert leaves_on_dask() == 6


def test_monitoring():
    assert monitored_rows() == 600


def test_these_reach_every_kernel():
    monitored_rows()
    leaves_with_groups()
    for name in ESTIMATORS:
        accuracy(name, 2)
    monotone_steps(st.AutoTreeClassifier)
    monotone_steps(st.ScorecardClassifier)
    leaves_on_dask()
    package = Path(st.__file__).parent
    kernels = [
        (".".join(path.relative_to(package.parent).with_suffix("").parts), name)
        for path in package.rglob("*.py")
        for name in re.findall(r"^@kernel\ndef (\w+)", path.read_text("utf-8"), re.MULTILINE)
    ]
    assert len(kernels) > 20
    unused = [
        (module, name)
        for module, name in kernels
        if not getattr(importlib.import_module(module), name).signatures
    ]
    assert unused == []
