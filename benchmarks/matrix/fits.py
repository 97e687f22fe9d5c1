"""The ways to fit. Each grows to the workload's depth, with no guard and no leaf budget."""

from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.matrix.rivals import LEAF
from skewtree import TreeClassifier, TreeRegressor


class Fit(NamedTuple):
    parameters: dict = {}  # noqa: RUF012
    #: The keywords of `rivals.fitters`, or None where no peer has the feature.
    peers: dict | None = None
    #: What a workload must have for the feature to matter.
    needs: str = ""
    #: "weights", "row_costs" or "numbers", as a workload has them, or "pandas" or "polars".
    given: str = ""
    #: Why it can take longer than five of our entropy trees.
    reason: str = ""


def own_entropy(p):
    total = 0.0
    for share in p:
        if share > 0:
            total -= share * np.log2(share)
    return total


_SORTS = "no bound rules out cuts, so every node sorts every column"
_PAIRS = "each cut is scored for every pair of classes"
FITS = {
    "entropy": Fit(peers={}),
    "entropy, from pandas": Fit(peers={}, given="pandas"),
    "entropy, from polars": Fit(peers={}, given="polars"),
    "gini": Fit({"criterion": "gini"}, peers={}),
    "a concave entropy": Fit(
        {"criterion": "tsallis:1.5"}, reason="each cut needs a power for each class"
    ),
    "an entropy that is not concave": Fit({"criterion": "renyi:3"}, reason=_SORTS),
    "a user's function": Fit({"criterion": own_entropy}),
    "hellinger": Fit({"criterion": "hellinger"}),
    "twoing": Fit({"criterion": "twoing"}),
    "auc_local": Fit({"criterion": "auc_local"}, reason=_PAIRS),
    "auc_semi_global": Fit({"criterion": "auc_semi_global"}, reason=_PAIRS),
    "auc_global": Fit(
        {"criterion": "auc_global"}, reason="each split changes the other leaves' scores"
    ),
    "gain ratio": Fit({"gain_ratio": True}, reason="its lopsided splits make a far deeper tree"),
    "C4.5's gain ratio": Fit(
        {"gain_ratio": "quinlan"}, reason="it counts each column's cuts, by sorting"
    ),
    "guard, 16 leaves": Fit({"guard": True, "max_leaves": "auto"}),
    "surrogates": Fit({"missing": "surrogate"}),
    "fractional rows": Fit(
        {"missing": "fractional"}, needs="has_missing", reason="a row is in every branch"
    ),
    "most common value": Fit({"missing": "most_common"}, peers={}, needs="has_missing"),
    "dropped rows": Fit({"missing": "drop"}, needs="has_complete_rows"),
    "level subsets": Fit({"nominal": "subset"}, needs="has_text"),
    "multiway": Fit(
        {"nominal": "multiway"}, needs="has_text", reason="it makes a leaf for each level"
    ),
    "leafcut": Fit({"pruning": "leafcut"}),
    "avoid": Fit({"pruning": "avoid"}, reason="a barred cut cannot rule out the others"),
    "pessimistic": Fit({"pruning": "pessimistic"}),
    "error_based": Fit(
        {"pruning": "error_based"}, reason="raising a subtree routes its rows again"
    ),
    "cost_complexity": Fit({"pruning": "cost_complexity:0.0001"}, peers={"pruned": True}),
    "the same, cross-validated": Fit({"pruning": "cost_complexity"}, reason="it grows 11 trees"),
    "reduced_error": Fit({"pruning": "reduced_error"}, peers={"pruned": True}),
    "chi_square": Fit({"pruning": "chi_square"}),
    "mdl": Fit({"pruning": "mdl"}),
    "total_cost": Fit(
        {"pruning": "total_cost", "cost": {1: {0: 100}}, "test_costs": {0: 0.1, 1: 0.2, 2: 0.4}}
    ),
    "weights": Fit(peers={"weighted": True}, given="weights"),
    "row costs": Fit(given="row_costs"),
    "regression": Fit(peers={"regression": True}, given="numbers"),
}


def estimator(load, kind=TreeClassifier, **parameters):
    usual = {"guard": False, "max_leaves": None, "max_depth": load.depth, "min_samples_leaf": LEAF}
    return kind(**usual | ({"cost": "equal"} if kind is TreeClassifier else {}) | parameters)


def ours(fit, load):
    if fit.given == "numbers":
        return lambda: estimator(load, TreeRegressor).fit(load.X, load.numbers)
    X = {"pandas": lambda: load.frame, "polars": lambda: pl.from_pandas(load.frame)}.get(
        fit.given, lambda: load.X
    )()
    weights = load.weights if fit.given == "weights" else None
    row_costs = load.row_costs if fit.given == "row_costs" else None
    return lambda: estimator(load, **fit.parameters).fit(X, load.y, weights, row_costs)
