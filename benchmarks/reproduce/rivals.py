"""The ImbTree paper's Table A2: nearest neighbours and a neural network, on its ten sets."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.utils.parallel import Parallel, delayed

from benchmarks.protocol import data_files, folds, read_set
from benchmarks.reproduce.imbtree import OVERALL, as_text
from skewtree import baselines, evaluate, tune

#: The paper names the settings that it tuned, but not their values.
SEARCHES = {
    "knn": (baselines.NearestNeighbours, {"k": [1, 3, 5, 9, 15, 25, 41]}),
    "network": (
        baselines.NeuralNetwork,
        {"hidden_units": [4, 12], "decay": [0.03, 0.5], "max_iter": [50, 200]},
    ),
}
INNER_FOLDS = 3


def fold_figures(method, X, y, train, test):
    """Tune by accuracy on the training rows alone."""
    kind, grid = SEARCHES[method]
    estimator, rows = kind(cost="equal", n_jobs=1), (X.iloc[train], y[train])
    winner = tune(estimator, grid, *rows, cv=INNER_FOLDS, outer=None, progress=False).best_estimator
    result = evaluate(winner, X.iloc[test], y[test])
    return {name: result[name] for name in OVERALL}


def cross_validated(method, X, y, repeats):
    splits = [split for seed in range(repeats) for split in folds(y, seed, n_folds=10)]
    figures = pd.DataFrame(Parallel(-1)(delayed(fold_figures)(method, X, y, *s) for s in splits))
    return pd.concat([figures.mean(), figures.std().add_suffix("_sd")])


def report(repeats):
    print(
        f"\nTable A2: {repeats} x 10-fold cross-validation, tuned inside each fold (mean ± sd).\n"
        "knn and network are ours, and KNN and NNET are the paper's."
    )
    published = pd.read_csv(Path(__file__).with_name("rivals_published.csv"), comment="#")
    paths, theirs, tables = data_files("paper"), published.set_index(["set", "method"]), []
    for name in theirs.index.unique("set"):
        X, y = read_set(paths[name])
        ours = pd.DataFrame({method: cross_validated(method, X, y, repeats) for method in SEARCHES})
        tables.append(pd.concat([ours.T, theirs.loc[name]]).loc[["knn", "KNN", "network", "NNET"]])
        print(f"\n{name}\n{as_text(tables[-1], OVERALL)}", flush=True)
    means = pd.concat(tables).groupby(level=0, sort=False).mean()
    means[means.filter(like="_sd").columns] = np.nan
    print(f"\nMean of the {len(tables)} sets\n{as_text(means, OVERALL)}")
