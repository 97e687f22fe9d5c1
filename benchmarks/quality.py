"""The scoreboard of the tree and the scorecard: `make quality`, or name some of its parts."""

import importlib.util
import itertools
import sys
import warnings

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from benchmarks.guard import noise_table
from benchmarks.protocol import SHARED, data_files, fold_figures, folds, protocol_sets, read_set
from benchmarks.small_peers import FasterRisk, Figs, OptBinning, Rpart, TwoClassPeer
from benchmarks.timing import machine
from skewtree import (
    AutoTreeClassifier,
    ScorecardClassifier,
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


def scoreboard(learners, seed, sets=None):
    """A line per set, a column per learner and figure. A learner is `(make(budget), one-hot)`."""
    lines = []
    for name, X, y in sets or protocol_sets():
        budget, dummies = max(16, y.max() + 1), pd.get_dummies(X, dtype=float)
        for learner, (make, one_hot) in learners.items():
            for train, test in folds(y, seed):
                table = dummies.fillna(dummies.iloc[train].median()) if one_hot else X
                model = make(budget, y.max() + 1).fit(table.iloc[train], y[train])
                figures = fold_figures(model, table, y, train, test)
                lines.append({"set": name, "learner": learner, "size": size_of(model)} | figures)
    return pd.DataFrame(lines).groupby(["set", "learner"], sort=False).mean().unstack(sort=False)


def size_of(model):
    """In leaves, or for a sum of tests in questions."""
    if hasattr(model, "model_"):
        return model.model_.tree.size
    model = getattr(model, "best_estimator_", model)
    return (
        model.get_n_leaves() if hasattr(model, "get_n_leaves") else getattr(model, "size", np.nan)
    )


def boosted(**options):
    from lightgbm import LGBMClassifier

    return LGBMClassifier(
        n_estimators=150, learning_rate=0.05, num_leaves=15, verbose=-1, **options
    )


class Boosted(TwoClassPeer):
    def _fit(self, X, y):
        self._model, self.size = boosted(class_weight="balanced").fit(X.to_numpy(), y), np.nan

    def _chances(self, X):
        return self._model.predict_proba(X.to_numpy())[:, 1]


def two_class_sets():
    return protocol_sets(most_classes=2)


def show(title, table):
    print(
        f"\n{title}\n{pd.concat([table, table.mean().to_frame('mean').T]).round(4).to_string()}",
        flush=True,
    )


def sets(seed=0):
    learners = {
        "decisions": (lambda budget, k: AutoTreeClassifier(), False),
        "ranking": (lambda budget, k: AutoTreeClassifier(goal="ranking"), False),
    }
    board = scoreboard(learners, seed)[["auc", "balanced_error", "size"]]
    show(f"Fold seed {seed}", board)
    means = board.loc[[name for name, *_ in two_class_sets()]].mean().unstack(0)
    print(f"The sets of two classes alone\n{means.round(4)}")


def oblique():
    learner = (lambda budget, k: AutoTreeClassifier(goal="ranking", max_split_columns=3), False)
    show("Splits on three columns", scoreboard({"oblique": learner}, 0)[["auc", "balanced_error"]])


def cards(seed=0):
    learners = {
        f"card of {size}": (lambda *_, size=size: ScorecardClassifier(size), False)
        for size in (15, 7)
    }
    board = scoreboard(learners, seed, two_class_sets())
    show(f"Scorecards, fold seed {seed}", board[["auc", "balanced_error", "size"]])


def second_seed_cards():
    cards(seed=1)


def _card_peers():
    peers = {"FIGS": (lambda *_: Figs(), True), "optbinning": (lambda *_: OptBinning(), False)}
    return peers | {"LightGBM": (lambda *_: Boosted(), True)}


def card_peers():
    show(
        "The scorecard's peers",
        scoreboard(_card_peers(), 0, two_class_sets())[["auc", "balanced_error", "size"]],
    )


def faster_risk():
    """Its package pins old libraries, so it is installed by `pip install --no-deps fasterrisk`."""
    if importlib.util.find_spec("fasterrisk"):
        board = scoreboard({"FasterRisk": (lambda *_: FasterRisk(), True)}, 0, two_class_sets())
        show("FasterRisk", board[["auc", "balanced_error", "size"]])


def budgets():
    """LightGBM flags exactly the share of the held-out rows. Ours flag what they were set to."""
    lines = []
    for (name, X, y), share in itertools.product(two_class_sets(), (0.01, 0.05, 0.1)):
        rare, dummies = np.bincount(y).argmin(), pd.get_dummies(X, dtype=float).to_numpy()
        for train, test in folds(y):
            is_case, line = y[test] == rare, {"set": name, "share": share}
            scores = boosted().fit(dummies[train], y[train]).predict_proba(dummies[test])[:, rare]
            found = np.append(0, is_case[np.argsort(-scores, kind="stable")].cumsum())
            line["LightGBM"] = np.interp(share * len(test), np.arange(len(found)), found)
            for method, make in (("tree", AutoTreeClassifier), ("card", ScorecardClassifier)):
                model = make(decision=f"budget:{rare},{share}").fit(X.iloc[train], y[train])
                flagged, own = (model.predict(X.iloc[rows]) == rare for rows in (test, train))
                line |= {method: is_case @ (1.0 * flagged), f"{method} used": own.mean() / share}
                line |= {
                    f"{method} on new rows": flagged.mean() / share,
                    f"{method} size": size_of(model),
                }
            lines.append(line)
    means = pd.DataFrame(lines).groupby(["share", "set"], sort=False).mean()
    means[["tree", "card"]] = means[["tree", "card"]].div(means.pop("LightGBM"), axis=0)
    print(f"\nCases found, over LightGBM's, and the budget's use\n{means.round(2).to_string()}")
    print(means.groupby("share").mean().round(3).to_string())


def confirm():
    """The tables that no method was developed on. Run it only to report a finished method."""
    learners = {
        "decisions": (lambda *_: AutoTreeClassifier(), False),
        "ranking": (lambda *_: AutoTreeClassifier(goal="ranking"), False),
        "card": (lambda *_: ScorecardClassifier(), False),
        "tuned scikit-learn": (lambda *_: BalancedTunedTree(), True),
        **({"rpart": (lambda *_: Rpart(), True)} if Rpart.available else {}),
    }
    board = scoreboard(learners | _card_peers(), 0, protocol_sets(["confirm"]))
    show("Tables for confirming", board[["auc", "balanced_error", "size"]])


class BalancedTunedTree(TwoClassPeer):
    def _fit(self, X, y):
        self._model = tuned_tree(16, "roc_auc", "balanced").fit(X, y)
        self.size = size_of(self._model)

    def _chances(self, X):
        return self._model.predict_proba(X)[:, 1]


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
        "auto": (lambda budget, k: AutoTreeClassifier(cost="equal", goal="ranking"), False),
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
    print("\nPure noise, 20 columns, 200 seeds: the share of trees with one leaf")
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
            for random in map(np.random.default_rng, range(200))
        ]
        print(f"  {n_rows:>5} rows, classes {shares}: {np.mean(np.array(leaves) == 1):.3f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    machine()
    trees = (sets, second_seed, oblique, brier, test_costs, row_costs, noise)
    for part in (*trees, cards, second_seed_cards, card_peers, faster_risk, budgets, confirm):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
