"""The scoreboard of the automatic method: `make quality`, or name some of its parts."""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from benchmarks.guard import noise_table
from benchmarks.protocol import SHARED, data_files, fold_figures, folds, protocol_sets, read_set
from benchmarks.timing import machine, seconds, workload
from skewtree import (
    AutoTreeClassifier,
    TestCosts,
    TreeClassifier,
    cross_validate,
    presets,
    read_table,
)


def tuned_tree(budget, scoring, class_weight=None):
    """scikit-learn's tree under an 18-point, 3-fold grid search."""
    grid = {
        "criterion": ["gini", "entropy"],
        "max_leaf_nodes": [budget // 4, budget // 2, budget],
        "min_samples_leaf": [1, 5, 20],
    }
    return GridSearchCV(
        DecisionTreeClassifier(class_weight=class_weight, random_state=0),
        grid,
        cv=3,
        scoring=scoring,
    )


def scoreboard(learners, seed):
    """A line per set, a column per learner and figure. A learner is `(make(budget), one-hot)`."""
    lines = []
    for name, X, y in protocol_sets():
        budget, dummies = max(16, y.max() + 1), pd.get_dummies(X, dtype=float)
        for learner, (make, one_hot) in learners.items():
            for train, test in folds(y, seed):
                table = dummies.fillna(dummies.iloc[train].median()) if one_hot else X
                model = make(budget, y.max() + 1).fit(table.iloc[train], y[train])
                leaves = getattr(model, "get_n_leaves", lambda: np.nan)()
                lines.append(
                    {"set": name, "learner": learner, "leaves": leaves}
                    | fold_figures(model, table, y, train, test)
                )
    return pd.DataFrame(lines).groupby(["set", "learner"], sort=False).mean().unstack(sort=False)


def show(title, table):
    print(
        f"\n{title}\n{pd.concat([table, table.mean().to_frame('mean').T]).round(4).to_string()}",
        flush=True,
    )


def sets(seed=0):
    board = scoreboard(
        {
            "auto": (lambda budget, k: AutoTreeClassifier(), False),
            "half": (lambda budget, k: AutoTreeClassifier(max(budget // 2, k)), False),
            "oblique": (lambda budget, k: AutoTreeClassifier(max_split_columns=3), False),
        },
        seed,
    )
    anchors = pd.read_csv(SHARED / "anchors" / "quality.csv").pivot(
        index="set", columns="learner", values="auc"
    )
    board["auc", "tuned scikit-learn"] = anchors["sklearn_tuned"]
    show(f"Fold seed {seed}", board[["auc", "balanced_error", "leaves"]])
    lead = board["auc", "auto"] - board["auc", "tuned scikit-learn"]
    print(
        f"The least lead over the tuned scikit-learn tree is {lead.min():+.3f}, on {lead.idxmin()}."
    )


def second_seed():
    sets(seed=1)


class ShrunkTree:
    """imodels' HSTree. Its cross-validation fails on a tiny class, where the shrinkage is 10."""

    def __init__(self, budget):
        self.budget = budget

    def fit(self, X, y):
        from imodels import HSTreeClassifier, HSTreeClassifierCV

        tree = DecisionTreeClassifier(max_leaf_nodes=self.budget, random_state=0)
        try:
            return HSTreeClassifierCV(tree).fit(X, y)
        except ValueError:
            return HSTreeClassifier(tree, reg_param=10).fit(X, y)


def brier():
    learners = {
        "auto": (lambda budget, k: AutoTreeClassifier(cost="equal"), False),
        "TreeClassifier": (lambda budget, k: TreeClassifier(cost="equal"), False),
        "tuned scikit-learn": (
            lambda budget, k: tuned_tree(budget, "accuracy" if k > 2 else "neg_brier_score"),
            True,
        ),
        "HSTree": (lambda budget, k: ShrunkTree(budget), True),
    }
    show("Brier score, summed over classes, under equal costs", scoreboard(learners, 0)["brier"])


def test_costs():
    ratios = {}
    for name, path in data_files("costs").items():
        if (prices := path.with_name(f"{name}.test_costs.csv")).exists():
            (X, y), tests = read_set(path), TestCosts.from_table(read_table(prices))
            for times in (1, 3, 10):
                cost = pd.DataFrame(times * sum(tests.prices.values()) * (1 - np.eye(y.max() + 1)))
                ours, theirs = (
                    cross_validate(make(cost=cost, test_costs=tests), X, y, cv="repeated:5,2")[
                        "cost"
                    ]
                    for make in (AutoTreeClassifier, presets.cc45)
                )
                ratios[name, f"errors at {times}x"] = ours / theirs
    show("Held-out total cost, over cc45's", pd.Series(ratios).unstack(sort=False))
    print(f"The mean of them all is {np.mean(list(ratios.values())):.3f}.")


def row_costs():
    from empulse.models import CSTreeClassifier

    X, y = read_set(data_files("costs")["tv_churn"])
    churned, outcomes = y == 0, pd.read_csv(SHARED / "data" / "costs" / "tv_churn.row_costs.csv")
    tp, fp, fn, tn = (
        outcomes[name].to_numpy()
        for name in ("true_positive", "false_positive", "false_negative", "true_negative")
    )
    prices, lines = np.column_stack([np.where(churned, fn, tn), np.where(churned, tp, fp)]), []
    for train, test in folds(y) + folds(y, 1):
        given = {
            "tp_cost": tp[train],
            "fp_cost": fp[train],
            "fn_cost": fn[train],
            "tn_cost": tn[train],
        }
        for leaves in (4, 8, 16):
            models = {
                "auto": AutoTreeClassifier(leaves).fit(
                    X.iloc[train], churned[train], row_costs=prices[train]
                )
            }
            for criterion in ("cost", "gini", "entropy"):
                peer = CSTreeClassifier(criterion=criterion, max_leaf_nodes=leaves, random_state=0)
                models[f"empulse {criterion}"] = peer.fit(
                    X.iloc[train], churned[train].astype(int), **given
                )
            costs = {
                name: prices[test, model.predict(X.iloc[test]).astype(int)].mean()
                for name, model in models.items()
            }
            lines.append({"leaves": leaves, **costs, "constant": prices[test].mean(axis=0).min()})
    show("Held-out cost per customer on tv_churn", pd.DataFrame(lines).groupby("leaves").mean())


def noise():
    print("\nPure noise, 20 columns, 20 seeds: the share of trees with one leaf")
    for n_rows, shares in [
        (200, [0.5, 0.5]),
        (1000, [0.5, 0.5]),
        (1000, [0.97, 0.03]),
        (1000, [0.2] * 5),
    ]:
        leaves = [
            AutoTreeClassifier()
            .fit(noise_table(random, n_rows), random.choice(len(shares), n_rows, p=shares))
            .get_n_leaves()
            for random in map(np.random.default_rng, range(20))
        ]
        print(f"  {n_rows:>5} rows, classes {shares}: {np.mean(np.array(leaves) == 1):.2f}")


def timed(estimator, X, y):
    start = time.perf_counter()
    estimator.fit(X, y)
    return time.perf_counter() - start


def speed():
    print("\nSeconds a fit, on 20 columns")
    AutoTreeClassifier().fit(*workload(500))
    search = tuned_tree(16, "roc_auc", "balanced").set_params(n_jobs=2)
    for n_rows in (1000, 10_000, 100_000, 1_000_000):
        X, y = workload(n_rows)
        line = f"  {n_rows:>9,} rows: {seconds(timed(AutoTreeClassifier(progress=False), X, y))}"
        if n_rows == 100_000:
            grid = timed(search, X, y)
        if n_rows >= 100_000:
            line += f"; the grid search on two cores {seconds(grid * n_rows / 100_000)}"
            line += ", extrapolated in proportion" * (n_rows > 100_000)
        print(line, flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    machine()
    for part in (sets, second_seed, brier, test_costs, row_costs, noise, speed):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
