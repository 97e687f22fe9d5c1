"""One tree beside scikit-learn, YDF, XGBoost and LightGBM: `make bench`."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import xgboost
import ydf
from sklearn.tree import DecisionTreeClassifier

from benchmarks.timing import machine, race, repeated, report, seconds, workload
from skewtree import TreeClassifier

DEPTH, LEAF = 8, 5
EXAMPLE = Path(__file__).parents[1] / "examples" / "german_credit.csv"


def ours(criterion="entropy"):
    return TreeClassifier(
        criterion,
        cost="equal",
        guard=False,
        max_leaves=None,
        max_depth=DEPTH,
        min_samples_leaf=LEAF,
    )


def own_entropy(p):
    total = 0.0
    for share in p:
        if share > 0:
            total -= share * np.log2(share)
    return total


def learners(X, y):
    """From an array to a model, binning included."""
    columns = {f"x{i}": np.ascontiguousarray(values) for i, values in enumerate(X.T)}
    frames = pd.DataFrame(columns), pl.DataFrame(columns)
    boosted = {"objective": "l2", "num_leaves": 2**DEPTH, "max_depth": DEPTH, "verbose": -1}
    return {
        "skewtree": lambda: ours().fit(X, y),
        "skewtree from pandas": lambda: ours().fit(frames[0], y),
        "skewtree from polars": lambda: ours().fit(frames[1], y),
        "skewtree, a user's entropy": lambda: ours(own_entropy).fit(X, y),
        "skewtree, defaults": lambda: TreeClassifier().fit(X, y),
        "scikit-learn": lambda: DecisionTreeClassifier(
            criterion="entropy", max_depth=DEPTH, min_samples_leaf=LEAF, random_state=0
        ).fit(X, y),
        # YDF counts the root as depth 1.
        "YDF": lambda: ydf.CartLearner(
            label="y", max_depth=DEPTH + 1, min_examples=LEAF, validation_ratio=0.0
        ).train({**columns, "y": y}, verbose=0),
        "XGBoost": lambda: xgboost.train(
            {"max_depth": DEPTH, "min_child_weight": LEAF}, xgboost.QuantileDMatrix(X, y), 1
        ),
        "LightGBM": lambda: lightgbm.train(
            boosted | {"min_data_in_leaf": LEAF}, lightgbm.Dataset(X, y), 1
        ),
    }


def remembering(learners, models):
    return {
        name: lambda name=name, fit=fit: models.update({name: fit()})
        for name, fit in learners.items()
    }


def fit_and_predict():
    models = {}
    for n_rows in (1000, 100_000, 1_000_000):
        X, y = workload(n_rows)
        times = race(remembering(learners(X, y), models), rounds=40 if n_rows == 1000 else 5)
        report(f"fit, {n_rows:,} rows", times)
        leaves = [models[name].get_n_leaves() for name in ("skewtree", "scikit-learn")]
        print("    leaves: skewtree {}, scikit-learn {}".format(*leaves))
    predictors = {name: models[name].predict for name in ("skewtree", "scikit-learn", "LightGBM")}
    predictors["XGBoost"] = models["XGBoost"].inplace_predict
    bulk = {name: lambda predict=predict: predict(X) for name, predict in predictors.items()}
    report("predict, 1,000,000 rows", race(bulk), against="scikit-learn")
    single = {
        name: repeated(lambda p=predict: p(X[:1]), 1000) for name, predict in predictors.items()
    }
    report("predict, one row", race(single), against="scikit-learn", per=1000)
    return X, y


def memory(X, y):
    """Kernels allocate nothing, so NumPy's traced allocations are all there is."""
    for name, table in (("NumPy", X), ("pandas", pd.DataFrame(X)), ("polars", pl.DataFrame(X))):
        tracemalloc.start()
        ours().fit(table, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"peak memory beyond a {name} input of {X.nbytes / 1e6:.0f} MB: {peak / X.nbytes:.0%}"
        )


def commands():
    """Each method starts with no compiled code, as after installing."""
    for method in ("auto", "tree"):
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder) / "model.json"
            fit = ["fit", EXAMPLE, "--target", "class", "--cost", "bad", "good", "5"]
            fit += ["--method", method, "--out", model]
            for title, words in [
                (f"fit --method {method}, first run, with compilation", fit),
                ("the same, afterwards", fit),
                ("predict", ["predict", model, EXAMPLE]),
                ("show", ["show", model]),
            ]:
                start = time.perf_counter()
                subprocess.run(
                    [sys.executable, "-m", "skewtree", *words],
                    env=os.environ | {"NUMBA_CACHE_DIR": folder},
                    check=True,
                    capture_output=True,
                )
                print(f"command {title}: {seconds(time.perf_counter() - start)}")


if __name__ == "__main__":
    machine()
    memory(*fit_and_predict())
    commands()
