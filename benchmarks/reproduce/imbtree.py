"""Gajowniczek and Ząbkowski's experiment: ten sets, ten folds, no costs and no weights."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.protocol import data_files, folds, read_set
from skewtree import evaluate, presets, tune
from skewtree.runtime.output import aligned

#: The paper gives no settings. These span its criteria and the sizes of its trees.
SIZES = {"max_depth": [2, 3, 5, 8, 12], "min_samples_leaf": [2, 10]}
CRITERIA = {
    "imbtree_entropy": [
        "entropy", "renyi:2", "tsallis:2", "sharma_mittal:0.5,2", "sharma_taneja:0.5,2",
        "kapur:0.5,2",
    ],
    "imbtree_auc": ["auc_local", "auc_semi_global", "auc_global"],
}  # fmt: skip
INNER_FOLDS = 5

OVERALL = {"accuracy": "accuracy", "auc": "AUC", "kappa": "kappa"}
TABLE_3 = {"leaves": "leaves", "classes": "classes"}
TABLE_A1 = {
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "precision": "pos. pred. value",
    "negative_predictive_value": "neg. pred. value",
    "prevalence": "prevalence",
    "detection_rate": "detection rate",
}


def published():
    """A line per set and method. The paper only plots accuracy, but Table A1 implies it."""
    table = pd.read_csv(Path(__file__).with_name("imbtree_published.csv"), comment="#")
    # Two classes are reported for the larger. More are averaged, so the prevalence is 1 / k.
    table["accuracy"] = np.where(
        table["prevalence"] > 0.5,
        table["detection_rate"] + table["specificity"] * (1 - table["prevalence"]),
        table["detection_rate"] * (1 / table["prevalence"]).round(),
    )
    return table.set_index(["set", "method"])


def fold_figures(preset, X, y, train, test):
    """Tune on the training rows alone, and measure the winner as the paper does."""
    grid = SIZES | {"criterion": CRITERIA[preset]}
    estimator = getattr(presets, preset)(n_jobs=1)
    tuning = tune(
        estimator, grid, X.iloc[train], y[train], cv=INNER_FOLDS, outer=None, progress=False
    )
    model = tuning.best_estimator.model_
    result = evaluate(model, X.iloc[test], y[test])
    rates = result.per_class[list(TABLE_A1)]
    rates = rates.loc[np.bincount(y).argmax()] if len(rates) == 2 else rates.mean()
    return {
        **{name: result[name] for name in (*OVERALL, "leaves")},
        "classes": len(np.unique(model.node_predictions[model.tree.leaves])),
        **rates,
    }


def cross_validated(preset, X, y, repeats):
    splits = [split for seed in range(repeats) for split in folds(y, seed, n_folds=10)]
    figures = pd.DataFrame([fold_figures(preset, X, y, *split) for split in splits])
    return pd.concat([figures.mean(), figures.std().add_suffix("_sd")])


def as_text(table, headers):
    def cell(line, name):
        form = ".1f" if name in TABLE_3 else ".3f"
        value, spread = line[name], line[f"{name}_sd"]
        if np.isnan(value):
            return "-"
        return f"{value:{form}}" + ("" if np.isnan(spread) else f" ± {spread:{form}}")

    lines = [[method, *(cell(line, name) for name in headers)] for method, line in table.iterrows()]
    return aligned([["", *headers.values()], *lines], left=range(len(headers) + 1))


def report(repeats):
    print(
        f"\nImbTree: {repeats} x 10-fold cross-validation, tuned inside each fold (mean ± sd).\n"
        "The first two lines of each table are ours, and the rest are the paper's. Its accuracy\n"
        "is derived from its Table A1, whose C5.0 and ctree lines appear to be swapped."
    )
    paths, theirs, tables = data_files("paper"), published(), []
    for name in theirs.index.unique("set"):
        X, y = read_set(paths[name])
        ours = pd.DataFrame({preset: cross_validated(preset, X, y, repeats) for preset in CRITERIA})
        tables.append(table := pd.concat([ours.T, theirs.loc[name]]))
        print(f"\n{name}: {len(y):,} rows, {y.max() + 1} classes")
        print(as_text(table, OVERALL | TABLE_3), as_text(table, TABLE_A1), sep="\n\n", flush=True)
    means = pd.concat(tables).groupby(level=0, sort=False).mean()
    means[means.filter(like="_sd").columns] = np.nan
    print(f"\nMean of the {len(tables)} sets\n{as_text(means, OVERALL | TABLE_3)}")
