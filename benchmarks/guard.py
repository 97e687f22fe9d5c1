"""What the guard keeps out, and what it lets through: `python -m benchmarks.guard`."""

import warnings

import numpy as np
import pandas as pd

from benchmarks.protocol import fold_figures, folds, protocol_sets
from skewtree import TreeClassifier

SEEDS = 100


def noise_table(random, n_rows):
    X = pd.DataFrame(random.normal(size=(n_rows, 17))).add_prefix("x")
    for levels in (2, 10, 100):
        X[f"levels_{levels}"] = random.integers(0, levels, n_rows).astype(str)
    return X


def on_noise():
    print("Pure noise, 20 columns: share of trees with at most 2 leaves")
    for n_rows, shares in [
        (200, [0.5, 0.5]), (1000, [0.7, 0.3]), (1000, [0.98, 0.02]),
        (1000, [0.2] * 5), (20_000, [0.5, 0.5]), (20_000, [0.995, 0.005]),
    ]:  # fmt: skip
        leaves = []
        for random in map(np.random.default_rng, range(SEEDS)):
            y = random.choice(len(shares), n_rows, p=shares)
            leaves.append(TreeClassifier().fit(noise_table(random, n_rows), y).get_n_leaves())
        print(f"  {n_rows:>6} rows, classes {shares}: {np.mean(np.array(leaves) <= 2):.2f}")


def on_xor():
    print(
        "XOR of two columns among 20, 5% of labels flipped: held-out accuracy (best 0.95), leaves"
    )
    for n_rows in (300, 1000, 20_000):
        found = []
        for random in map(np.random.default_rng, range(SEEDS // 5)):
            X = noise_table(random, n_rows + 2000)
            y = (X.x3 > 0) ^ (X.x9 > 0) ^ (random.random(len(X)) < 0.05)
            tree = TreeClassifier().fit(X[:n_rows], y[:n_rows])
            found.append((np.mean(tree.predict(X[n_rows:]) == y[n_rows:]), tree.get_n_leaves()))
        accuracy, leaves = np.mean(found, axis=0)
        print(f"  {n_rows:>6} rows: {accuracy:.3f}, {leaves:.1f}")


def mean_auc(sets, levels=None, seed=0, **parameters):
    by_set = []
    for _, X, y in sets:
        if levels:
            drawn = np.random.default_rng(seed).permutation(len(y))
            drawn = (
                drawn
                if levels == "all"
                else np.random.default_rng(seed).integers(0, levels, len(y))
            )
            X = X.assign(noise=drawn.astype(str))
        fitted = [(TreeClassifier(**parameters).fit(X.iloc[a], y[a]), a, b) for a, b in folds(y)]
        by_set.append(np.mean([fold_figures(tree, X, y, a, b)["auc"] for tree, a, b in fitted]))
    return np.mean(by_set)


def on_real_tables():
    sets = list(protocol_sets())
    print("Mean AUC on the protocol's sets, and its change with one noise column (3 seeds)")
    for guard in (True, False):
        base = mean_auc(sets, guard=guard)
        changes = {
            levels: np.mean([mean_auc(sets, levels, seed, guard=guard) for seed in range(3)]) - base
            for levels in (10, 100, 1000, "all")
        }
        shown = ", ".join(f"{levels} levels {change:+.4f}" for levels, change in changes.items())
        print(f"  guard={guard}: {base:.4f}; {shown}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    on_noise()
    on_xor()
    on_real_tables()
