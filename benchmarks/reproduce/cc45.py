"""The experiment of "Cost-sensitive C4.5 with post-pruning and competition", on its diabetes set.

Each trial draws a 60/40 split and a price from 1 to 10 for each test, and grows a tree for each
exponent, with and without pruning.
"""

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from benchmarks.protocol import data_files, read_set
from skewtree import TestCosts, presets
from skewtree.costs.feature_costs import COMPETITION

#: The paper gives error costs only for its worked example. Equal ones do not tilt our splits, as
#: no costs tilt its own. The classes are diabetes and healthy.
ERRORS = {
    "a missed case costs 50 and a false alarm 500": np.array([[0, 50], [500, 0]]),
    "any mistake costs 100": np.array([[0, 100], [100, 0]]),
}
#: The paper names these and gives no parameters.
PRICES = {
    "uniform": lambda random, n: random.integers(1, 11, n),
    "normal": lambda random, n: random.normal(5.5, 1.5, n).round().clip(1, 10),
    "Pareto": lambda random, n: np.floor(1 + random.pareto(2, n)).clip(1, 10),
}
PUBLISHED = {
    "uniform": {"reduction": 0.84, "best": 0.7},
    "normal": {"reduction": 0.81, "best": 0.8},
    "Pareto": {"reduction": 0.55, "best": 0.9},
}
PRUNINGS = {"unpruned": None, "pruned": "total_cost"}


def average_cost(model, X, y):
    return (model.costs.matrix[y, model.predict(X)] + model.test_costs(X)).mean()


def trial(X, y, errors, draw, seed):
    """A line per pruning and exponent: its tree's costs, and whether it won the competition."""
    prices = dict(zip(X, draw(np.random.default_rng(seed), X.shape[1]).tolist(), strict=True))
    X_train, X_test, y_train, y_test = train_test_split(X, y, train_size=0.6, random_state=seed)

    def fitted(pruning, exponent):
        # The paper labels a leaf with its most common class.
        return presets.cc45(
            cost=pd.DataFrame(errors), test_costs=TestCosts(prices, exponent=exponent),
            pruning=pruning, decision="most_likely", n_jobs=1,
        ).fit(X_train, y_train).model_  # fmt: skip

    for name, pruning in PRUNINGS.items():
        # The competition keeps only its winner, so each entrant is grown again to be tested.
        for entrant in fitted(pruning, COMPETITION).competition().itertuples():
            yield {
                "trial": seed,
                "pruning": name,
                "lambda": entrant.exponent,
                "leaves": entrant.leaves,
                "won": entrant.won,
                "training": entrant.cost,
                "test": average_cost(fitted(pruning, entrant.exponent), X_test, y_test),
            }


def with_wins(trees):
    """A tree wins a trial if none of its rivals is cheaper on the test rows, so ties all win."""
    least = trees.groupby(["trial", "pruning"])["test"].transform("min")
    return trees.assign(wins=np.isclose(trees["test"], least, rtol=1e-9, atol=0))


def per_lambda(trees):
    figures = {"wins": "sum", "training": "mean", "test": "mean", "leaves": "mean"}
    winners = trees[trees["won"]].assign(**{"lambda": "competition"})
    table = pd.concat([trees, winners]).groupby(["lambda", "pruning"], sort=False).agg(figures)
    return table.unstack(sort=False).swaplevel(axis=1)[list(PRUNINGS)]


def headlines(trees, published):
    costs = trees.pivot(index=["trial", "lambda"], columns="pruning", values=["training", "test"])
    before, after = (costs.xs(name, axis=1, level="pruning") for name in PRUNINGS)
    reduction = (1 - after / before).mean()
    best = trees[trees["won"]].groupby("pruning")["wins"].mean()
    return {
        "average reduction ratio, training rows": reduction["training"],
        "average reduction ratio, test rows": reduction["test"],
        "  the paper's": published["reduction"],
        "the winner is best on the test rows, unpruned": best["unpruned"],
        "the winner is best on the test rows, pruned": best["pruned"],
        "  the paper's, about": published["best"],
    }


def report(trials):
    X, y = read_set(data_files("costs")["pima_diabetes"])
    print(
        f"\nCC-C4.5: {trials} trials on pima_diabetes. Costs are per row, tests included.\n"
        "Wins are trials in which no other tree is cheaper on the test rows."
    )
    for words, errors in ERRORS.items():
        summary = {}
        for name, draw in PRICES.items():
            lines = [line for seed in range(trials) for line in trial(X, y, errors, draw, seed)]
            trees = with_wins(pd.DataFrame(lines))
            summary[name] = headlines(trees, PUBLISHED[name])
            print(f"\nPrices are {name}; {words}\n{per_lambda(trees).round(1).to_string()}")
        constant = errors[y].mean(axis=0).min()
        print(f"\nSummary: {words}, and the best constant decision {constant:.1f} a row")
        print(pd.DataFrame(summary).to_string(float_format="{:.0%}".format), flush=True)
