"""What is done with a fitted tree, and whole commands. Each gives its contenders."""

import subprocess
import sys

import polars as pl
from sklearn import metrics
from sklearn.model_selection import GridSearchCV

import skewtree
from benchmarks.matrix.fits import estimator
from benchmarks.matrix.rivals import LEAF, categorical, fitters

_GRID = {"max_depth": [2, 4, 8], "min_samples_leaf": [LEAF, 20]}
_MOST_SEARCHED_CELLS = 250_000
_PEER_FIT = """
import sys, lightgbm, pandas
X = pandas.read_csv(sys.argv[1]); y = X.pop("y")
X = X.astype({name: "category" for name in X if X[name].dtype.kind not in "fi"})
options = {"num_leaves": 256, "max_depth": 8, "min_data_in_leaf": 5, "verbose": -1}
lightgbm.train(options, lightgbm.Dataset(X, y), 1).save_model(sys.argv[2])
"""
_PEER_PREDICT = """
import sys, lightgbm, pandas
X = pandas.read_csv(sys.argv[1]).drop(columns="y")
X = X.astype({name: "category" for name in X if X[name].dtype.kind not in "fi"})
pandas.Series(lightgbm.Booster(model_file=sys.argv[2]).predict(X)).to_csv(sys.argv[3])
"""


def _python(*words):
    return lambda: subprocess.run([sys.executable, *words], check=True, capture_output=True)


def uses(load, folder):
    """`(name, contenders)`, where ours is "skewtree"."""
    X, y, frame = load.X, load.y, load.frame
    tree = estimator(load).fit(X, y)
    named, polars = estimator(load).fit(frame, y), pl.from_pandas(frame)
    exact = fitters(load).get("scikit-learn", lambda: None)()
    # Regression gives them one tree with one number a leaf, however many classes there are.
    light, boosted = (fitters(load, regression=True)[name]() for name in ("LightGBM", "XGBoost"))

    def predictions(model, table):
        found = {"skewtree": lambda: model.predict(table)}
        if table is polars and load.has_text:
            return found
        found["XGBoost"] = lambda: boosted.inplace_predict(
            categorical(table), validate_features=False
        )
        if table is X:
            found["LightGBM"] = lambda: light.predict(categorical(X))
        return found | ({"scikit-learn": lambda: exact.predict(X)} if exact and table is X else {})

    yield "predict", predictions(tree, X)
    yield "predict, from pandas", predictions(named, frame)
    yield "predict, from polars", predictions(named, polars)
    yield "explain", {"skewtree": lambda: named.explain(frame)}

    def by_scikit_learn():
        predicted, chances = exact.predict(X), exact.predict_proba(X)
        chances = chances[:, 1] if load.n_classes == 2 else chances
        metrics.classification_report(y, predicted, zero_division=0)
        metrics.cohen_kappa_score(y, predicted)
        metrics.roc_auc_score(y, chances, multi_class="ovr")

    scoring = {"skewtree": lambda: skewtree.evaluate(tree, X, y)}
    yield "evaluate", scoring | ({"scikit-learn": by_scikit_learn} if exact else {})

    search = {"skewtree": lambda: skewtree.tune(tree, _GRID, X, y, outer=None, progress=False)}
    if exact and X.size <= _MOST_SEARCHED_CELLS:
        search["scikit-learn"] = lambda: GridSearchCV(exact, _GRID, n_jobs=2).fit(X, y)
    yield "tune", search

    named.save(model := folder / "model.json")
    boosted.save_model(theirs := folder / "theirs.json")
    yield (
        "load",
        {
            "skewtree": lambda: skewtree.load(model),
            "XGBoost": lambda: type(boosted)(model_file=theirs),
        },
    )
    yield "export SQL", {"skewtree": named.to_sql}
    yield "export Python", {"skewtree": named.to_python}


def commands(load, folder):
    data, model, theirs, out = (folder / n for n in ("t.csv", "m.json", "m.txt", "out.csv"))
    pl.from_pandas(load.frame.assign(y=load.y)).write_csv(data)
    options = f"--no-guard --costs equal --max-leaves none --max-depth {load.depth} --cv none"
    yield (
        "command: fit",
        {
            "skewtree": _python(
                "-m", "skewtree", "fit", data, "--target", "y", "--out", model, *options.split()
            ),
            "pandas and LightGBM": _python("-c", _PEER_FIT, data, theirs),
        },
    )
    yield (
        "command: predict",
        {
            "skewtree": _python("-m", "skewtree", "predict", model, data, "--out", out),
            "pandas and LightGBM": _python("-c", _PEER_PREDICT, data, theirs, out),
        },
    )
