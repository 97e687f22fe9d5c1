"""1R and PRISM against Weka's, rules against their tree, RX's fidelity, and all the baselines."""

import re
import sys
import warnings
from collections import Counter

import numpy as np
import pandas as pd

from benchmarks import peers
from benchmarks.protocol import data_files, folds, protocol_sets, read_set
from benchmarks.timing import machine, race, report
from skewtree import DataNotice, TreeClassifier, baselines, compare, evaluate
from skewtree.methods import EVERY_METHOD, METHODS
from skewtree.tree.regions import paths


def all_sets():
    for name, path in data_files("paper", "imbalanced", "costs").items():
        yield name, *read_set(path)


def as_nominal(X, y):
    """Each number as its quartile, or as itself where there are few."""
    columns = {}
    for name, values in X.items():
        if pd.api.types.is_numeric_dtype(values) and values.nunique() > 6:
            values = pd.qcut(values, 4, labels=False, duplicates="drop")
        columns[name] = values.map(str, na_action="ignore").astype("str")
    return peers.plainly_named(pd.DataFrame(columns), y)


def our_rules(estimator):
    """Each rule's conditions with its decision, in Weka's words."""
    frame = estimator.rules()[:-1]
    words = frame["rule"].str.replace(" is missing", " = ?").str.split(" and ")
    return dict(zip(map(frozenset, words), frame["prediction"], strict=True))


def one_r_verdict(X, y):
    out = peers.weka("rules.OneR", X, y)[0]
    column = re.search(r"^(x\d+):", out, re.MULTILINE)[1]
    theirs = {
        frozenset({f"{column} = {level}"}): label
        for level, label in re.findall(r"^\t(\S+)\t-> (c\d+)", out, re.MULTILINE)
    }
    fitted = baselines.OneR(cost="equal").fit(X, y)
    right = int(re.search(r"\((\d+)/\d+ instances correct", out)[1])
    if our_rules(fitted) == theirs:
        return "the same rules"
    return "a tie" if (fitted.predict(X) == y).sum() == right else "DIFFERENT"


def prism_verdict(X, y):
    """Rows that differ only in class give Weka a rule for each class, and us one for them all."""
    out, theirs = peers.weka("rules.Prism", X, y)[0], {}
    for conditions, label in re.findall(r"^If (.*?) then (c\d+)", out, re.MULTILINE | re.DOTALL):
        theirs.setdefault(frozenset(re.split(r"\s+and ", conditions.strip())), set()).add(label)
    ours = our_rules(baselines.Prism(cost="equal").fit(X, y))
    same = ours.keys() == theirs.keys() and all(ours[rule] in theirs[rule] for rule in ours)
    return "the same rules" if same else "DIFFERENT"


def agreement(most_rows=2000):
    verdicts = {"1R": Counter(), "PRISM": Counter()}
    for name, X, y in all_sets():
        rows = np.sort(np.random.default_rng(0).permutation(len(y))[:most_rows])
        X, y = as_nominal(X.iloc[rows].reset_index(drop=True), y[rows])
        # Weka's PRISM takes no missing values.
        found = one_r_verdict(X, y), prism_verdict(X.fillna("v999"), y)
        for method, verdict in zip(verdicts, found, strict=True):
            verdicts[method][verdict] += 1
            if verdict != "the same rules":
                print(f"{method} on {name}: {verdict}", flush=True)
    for method, counts in verdicts.items():
        print(f"{method} and Weka's: " + ", ".join(f"{v} on {n} sets" for v, n in counts.items()))


def nominal_workload(n_rows, noise):
    """10 columns of 4 levels. Three rules make the positives, and `noise` of the labels flip."""
    random = np.random.default_rng(0)
    codes = random.integers(0, 4, (n_rows, 10))
    y = (codes[:, 0] == 0) & (codes[:, 1] == 1) | (codes[:, 2:5] == 2).all(axis=1)
    y |= (codes[:, 5] < 2) & (codes[:, 6] == 3) & (codes[:, 7] == 0)
    y ^= random.random(n_rows) < noise
    return peers.plainly_named(pd.DataFrame(codes).astype("str"), y.astype(int))


def speed(n_rows=100_000):
    """Weka's time leaves out reading its file, in which it codes the levels."""
    for kind, theirs, noise in (
        (baselines.OneR, "rules.OneR", 0.01),
        (baselines.Prism, "rules.Prism", 0.0),
        (baselines.Prism, "rules.Prism", 0.01),
    ):
        X, y = nominal_workload(n_rows, noise)
        coded, estimator = (X.astype("category"), y.astype("category")), kind(cost="equal")
        times = race(
            {
                "skewtree": lambda rows=coded, fit=estimator.fit: fit(*rows),
                "skewtree from text": lambda rows=(X, y), fit=estimator.fit: fit(*rows),
            }
        )
        # A slow run is not repeated.
        times["Weka"] = peers.weka(theirs, X, y)[1]
        for _ in range(2 * (times["Weka"] < 10)):
            times["Weka"] = min(times["Weka"], peers.weka(theirs, X, y)[1])
        size = estimator.get_n_leaves()
        report(f"{kind.__name__}, {n_rows:,} rows, {noise:.0%} noise, {size:,} rules", times)


def n_conditions(model):
    """Over all its rules, with those on one column as one."""
    found = paths(model.tree, model.schema)
    return sum(len(found[leaf]) for leaf in model.tree.leaves)


def simplification():
    lines = {}
    for name, X, y in all_sets():
        figures = []
        for train, test in folds(y):
            line = {}
            for cost in ("balanced", "equal"):
                tree = TreeClassifier(max_depth=8, max_leaves=None, guard=False, cost=cost)
                for kind, model in {"tree": tree, "rules": baselines.TreeRules(cost=cost)}.items():
                    model.fit(X.iloc[train], y[train])
                    line[cost, kind, "conditions"] = n_conditions(model.model_)
                    line[cost, kind, "cost"] = 1 - _mean_right(model, X.iloc[test], y[test])
                line[cost, "tree", "splits"] = tree.get_n_leaves() - 1
            figures.append(line)
        lines[name] = pd.Series(pd.DataFrame(figures).mean().to_dict())
    for cost in ("balanced", "equal"):
        table = pd.DataFrame(lines).T[cost]
        tree, rules = table["tree"], table["rules"]
        print(f"\nWith {cost} costs\n{table.round(3).to_string()}")
        share = (rules.conditions / tree.conditions).mean()
        print(
            f"Over {len(table)} sets, the rules have {share:.1%} "
            f"of the tree's conditions ({rules.conditions.mean():.0f} against "
            f"{tree.conditions.mean():.0f}, on {tree.splits.mean():.0f} splits), and cost "
            f"{rules.cost.mean():.4f} against {tree.cost.mean():.4f}. They cost no more on "
            f"{(rules.cost <= tree.cost + 1e-12).sum()} sets."
        )


def _mean_right(model, X, y):
    right = model.predict(X) == y
    return pd.Series(right).groupby(y).mean().mean() if model.cost == "balanced" else right.mean()


def fidelity():
    lines = {}
    for name, X, y in all_sets():
        train, test = folds(y)[0]
        rx = baselines.RX().fit(X.iloc[train], y[train])
        lines[name] = {
            "rules": rx.get_n_leaves(),
            "training": rx.fidelity_,
            "held out": rx.fidelity(X.iloc[test]),
            "balanced error": evaluate(rx, X.iloc[test], y[test])["cost"],
        }
    table = pd.DataFrame(lines).T
    table.loc["mean"] = table.mean()
    print(f"RX's fidelity, with a fifth of the rows held out\n{table.round(3).to_string()}")


def ranking():
    """Every alternative with its defaults, beside the default tree, on the quality protocol."""
    methods = [name for name in EVERY_METHOD if name == "tree" or METHODS[name].kind != "tree"]
    tables = [
        compare(methods, X, y, cv=folds(y), progress=False).table for _, X, y in protocol_sets()
    ]
    lines = pd.concat(tables).groupby("method")
    means = lines[["cost", "auc", "size", "seconds"]].mean().assign(failed=lines["error"].count())
    print(f"Means over {len(tables)} sets\n{means.sort_values('cost').round(3).to_string()}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", DataNotice)  # a fold may hold levels that are new
    machine()
    for part in (agreement, speed, simplification, fidelity, ranking):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            if part in (agreement, speed):
                peers.require_peers()
            part()
