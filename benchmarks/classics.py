"""`c45` against J48 and `cart` against rpart: the same trees, and how much sooner."""

import sys
import time

import lightgbm
import numpy as np
from sklearn.datasets import make_regression

from benchmarks import peers
from benchmarks.protocol import data_files, read_set
from benchmarks.timing import machine, race, report, workload
from skewtree import TreeRegressor, presets


def agreement():
    paths = data_files("paper", "imbalanced", "costs")
    same = {"c45 and J48": 0, "cart and rpart": 0}
    for name, path in paths.items():
        X, y = peers.plainly_named(*read_set(path))
        c45 = peers.ours(presets.c45().fit(X, y).model_)
        cart = peers.ours(presets.cart(pruning=None, max_depth=4).fit(X, y).model_, labelled=False)
        differences = (
            peers.first_difference(c45, peers.j48(X, y)[0]),
            # A negative cp stops rpart from pruning as it grows.
            peers.first_difference(cart, peers.rpart(X, y, -1, 4, 0)[0], either_order=True),
        )
        for pair, difference in zip(same, differences, strict=True):
            same[pair] += difference is None
            if difference:
                print(f"{pair} differ on {name}: {difference}", flush=True)
    for pair, count in same.items():
        print(f"{pair}: the same tree on {count} of {len(paths)} sets ({count / len(paths):.0%})")


def timed(fit):
    fit()
    start = time.perf_counter()
    fit()
    return time.perf_counter() - start


def speed(n_rows=100_000):
    complete, y = peers.plainly_named(*workload(n_rows))
    gappy = complete.mask(np.random.default_rng(0).random(complete.shape) < 0.05)
    for title, X in (("complete", complete), ("5% missing", gappy)):
        times = {"skewtree": timed(lambda X=X: presets.c45().fit(X, y)), "J48": peers.j48(X, y)[1]}
        report(f"c45, {n_rows:,} rows, {title}", times)
        # rpart cannot grow deeper than 30.
        cart = presets.cart(max_depth=30)
        times = {
            "skewtree": timed(lambda X=X, cart=cart: cart.fit(X, y)),
            "rpart": peers.rpart(X, y, 0, 30, 10)[1],
        }
        report(f"cart with surrogates and 10-fold pruning, {n_rows:,} rows, {title}", times)


def regression(n_rows=100_000):
    X, y = make_regression(n_rows, 20, n_informative=10, noise=20, random_state=0)
    tree = TreeRegressor(guard=False, max_leaves=None, max_depth=8)
    options = {
        "objective": "l2",
        "num_leaves": 256,
        "max_depth": 8,
        "min_data_in_leaf": 5,
        "verbose": -1,
    }
    contenders = {
        "skewtree": lambda: tree.fit(X, y),
        "LightGBM": lambda: lightgbm.train(options, lightgbm.Dataset(X, y), 1),
    }
    report(f"TreeRegressor, {n_rows:,} rows, depth 8", race(contenders))


if __name__ == "__main__":
    peers.require_peers()
    machine()
    for part in (agreement, speed, regression):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
