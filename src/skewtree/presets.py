"""Published methods, each as a configured estimator. Any parameter can be overridden."""

import dataclasses
from typing import Any

from skewtree.costs.feature_costs import COMPETITION, parse_test_costs
from skewtree.estimators.trees import TreeClassifier
from skewtree.runtime.errors import SkewtreeError

#: The sources know nothing of our defaults.
_AS_PUBLISHED = {"cost": "equal", "smoothing": 0, "max_leaves": None, "guard": False}
_IMBTREE = {"max_depth": 5, "min_samples_leaf": 5, "pruning": "leafcut"}
_C45 = {
    "gain_ratio": "quinlan",
    "nominal": "multiway:two",
    "min_samples_leaf": 2,
    "missing": "fractional",
}


def _preset(overrides: dict[str, Any], **settings: Any) -> TreeClassifier:
    return TreeClassifier(**{**_AS_PUBLISHED, **settings, **overrides})


def imbtree_entropy(**overrides: Any) -> TreeClassifier:
    """Gajowniczek and Ząbkowski's ImbTreeEntropy: every cut is ranked by its gain ratio."""
    return _preset(overrides, criterion="entropy", gain_ratio=True, **_IMBTREE)


def imbtree_auc(**overrides: Any) -> TreeClassifier:
    """Their ImbTreeAUC: each round makes the split that raises the whole tree's AUC most."""
    return _preset(overrides, criterion="auc_global", **_IMBTREE)


def id3(**overrides: Any) -> TreeClassifier:
    """Quinlan's ID3: information gain, a child for each level, no pruning."""
    return _preset(overrides, nominal="multiway", min_samples_leaf=1)


def c45(**overrides: Any) -> TreeClassifier:
    """Quinlan's C4.5, release 8."""
    return _preset(overrides, pruning="error_based", **_C45)


def cart(**overrides: Any) -> TreeClassifier:
    """Breiman, Friedman, Olshen and Stone's CART. `criterion="twoing"` is its other form."""
    return _preset(
        overrides, criterion="gini", nominal="subset", min_samples_leaf=7,
        missing="surrogate", pruning="cost_complexity",
    )  # fmt: skip


def hddt(**overrides: Any) -> TreeClassifier:
    """The Hellinger distance tree: unpruned, with smoothed leaves."""
    return _preset(overrides, criterion="hellinger", min_samples_leaf=2, smoothing="auto")


def cc45(**overrides: Any) -> TreeClassifier:
    """CC-C4.5: C4.5's splits weighted by test cost, pruned on total cost, the cheapest of 17.

    It needs `cost` and `test_costs`. A `TestCosts` object keeps an exponent that it names.
    """
    tests = parse_test_costs(overrides.get("test_costs"))
    if tests is None:
        raise SkewtreeError("cc45 needs test_costs, and cost in the same unit.")
    if tests.exponent is None:
        overrides["test_costs"] = dataclasses.replace(tests, exponent=COMPETITION)
    return _preset(overrides, pruning="total_cost", **_C45)
