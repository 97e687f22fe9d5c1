"""The protocol by which small trees are compared: 26 public sets, five folds, 16 leaves."""

import os
import warnings
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold, train_test_split

SHARED = Path(os.environ.get("SKEWTREE_SHARED", Path(__file__).parents[2] / "shared"))
MOST_ROWS = 10_000


def data_files(*folders):
    if not (SHARED / "data").is_dir():
        raise SystemExit(f"The public data sets are not in {SHARED}. Set SKEWTREE_SHARED.")
    paths = [path for folder in folders for path in (SHARED / "data" / folder).glob("*.csv*")]
    return {path.name.split(".")[0]: path for path in sorted(paths) if "_costs" not in path.name}


def read_set(path):
    table = pd.read_csv(path, keep_default_na=False, na_values=[""])
    return table.drop(columns="class"), np.unique(table["class"], return_inverse=True)[1]


def protocol_sets(folders=("paper", "imbalanced"), most_classes=np.inf):
    """Each set's name, features and coded labels, cut to at most 10,000 rows."""
    for name, path in data_files(*folders).items():
        X, y = read_set(path)
        if y.max() >= most_classes:
            continue
        if len(y) > MOST_ROWS:
            rows = np.arange(len(y))
            rows = np.sort(
                train_test_split(rows, train_size=MOST_ROWS, stratify=y, random_state=0)[0]
            )
            X, y = X.iloc[rows].reset_index(drop=True), y[rows]
        yield name, X, y


def folds(y, seed=0, n_folds=5):
    with warnings.catch_warnings(action="ignore"):  # some classes have fewer rows than folds
        return list(StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(y, y))


def hand_till(y, scores):
    pairs = []
    for a, b in permutations(np.unique(y), 2):
        own, others = scores[y == a, a], np.sort(scores[y == b, a])
        below = np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
        pairs.append(below.mean() / (2 * len(others)))
    return np.mean(pairs)


def fold_figures(model, X, y, train, test):
    """AUC on probabilities over the training shares, balanced error and the Brier score."""
    probabilities = np.zeros((len(test), y.max() + 1))
    with warnings.catch_warnings(action="ignore"):  # a fold may hold levels that are new
        probabilities[:, model.classes_] = model.predict_proba(X.iloc[test])
        predicted = model.predict(X.iloc[test])
    truth = y[test]
    scores = probabilities / np.maximum(np.bincount(y[train], minlength=y.max() + 1), 1)
    recalls = [np.mean(predicted[truth == label] == label) for label in np.unique(truth)]
    return {
        "auc": hand_till(truth, scores / scores.sum(axis=1, keepdims=True)),
        "balanced_error": 1 - np.mean(recalls),
        "brier": ((probabilities - np.eye(y.max() + 1)[truth]) ** 2).sum(axis=1).mean(),
    }
