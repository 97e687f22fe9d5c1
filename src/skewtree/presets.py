"""Published methods, each as a configured estimator. Any parameter can be overridden.

Examples
--------
>>> st.presets.c45(max_depth=2).fit(X, y).get_depth()
2
"""

import dataclasses
from typing import Any

from skewtree.costs.feature_costs import COMPETITION, parse_test_costs
from skewtree.estimators.trees import TreeClassifier
from skewtree.runtime.errors import SkewtreeError

__all__ = ["c45", "cart", "cc45", "hddt", "id3", "imbtree_auc", "imbtree_entropy"]

#: Turns off those of our defaults that the published methods do not have.
_AS_PUBLISHED = {"cost": "equal", "smoothing": 0, "max_leaves": None, "guard": False}
_IMBTREE = {"max_depth": 5, "min_samples_leaf": 5, "pruning": "leafcut"}
_C45 = {
    "gain_ratio": "quinlan",
    "nominal": "multiway:two",
    "min_samples_leaf": 2,
    "missing": "fractional",
}


def _preset(overrides: dict[str, Any], **settings: Any) -> TreeClassifier:
    if overrides.get("test_costs") is not None:  # a method that never pruned keeps its tests
        settings = {"pruning": ()} | settings
    return TreeClassifier(**{**_AS_PUBLISHED, **settings, **overrides})


def imbtree_entropy(**overrides: Any) -> TreeClassifier:
    """Gajowniczek and Ząbkowski's ImbTreeEntropy: every cut is ranked by its gain ratio.

    Parameters
    ----------
    **overrides
        Parameters of `TreeClassifier`, which replace those of the preset.

    Returns
    -------
    TreeClassifier
        Not yet fitted.

    Examples
    --------
    >>> st.presets.imbtree_entropy(criterion="renyi:2").fit(X, y).get_depth()
    5
    """
    return _preset(overrides, criterion="entropy", gain_ratio=True, **_IMBTREE)


def imbtree_auc(**overrides: Any) -> TreeClassifier:
    """Gajowniczek and Ząbkowski's ImbTreeAUC: each split raises the whole tree's AUC the most.

    Parameters
    ----------
    **overrides
        Parameters of `TreeClassifier`, which replace those of the preset.

    Returns
    -------
    TreeClassifier
        Not yet fitted.

    Examples
    --------
    >>> st.presets.imbtree_auc(max_depth=2).fit(X, y).get_depth()
    2
    """
    return _preset(overrides, criterion="auc_global", **_IMBTREE)


def id3(**overrides: Any) -> TreeClassifier:
    """Quinlan's ID3: information gain, a child for each level, no pruning.

    Parameters
    ----------
    **overrides
        Parameters of `TreeClassifier`, which replace those of the preset.

    Returns
    -------
    TreeClassifier
        Not yet fitted.

    Examples
    --------
    >>> st.presets.id3(max_depth=1).fit(X, y).get_n_leaves()
    4
    """
    return _preset(overrides, nominal="multiway", min_samples_leaf=1)


def c45(**overrides: Any) -> TreeClassifier:
    """Quinlan's C4.5, release 8.

    Parameters
    ----------
    **overrides
        Parameters of `TreeClassifier`, which replace those of the preset.

    Returns
    -------
    TreeClassifier
        Not yet fitted.

    Examples
    --------
    >>> st.presets.c45().fit(X, y).predict(X.head(2)).tolist()
    ['good', 'bad']
    """
    return _preset(overrides, pruning="error_based", **_C45)


def cart(**overrides: Any) -> TreeClassifier:
    """Breiman, Friedman, Olshen and Stone's CART. `criterion="twoing"` is its other form.

    Parameters
    ----------
    **overrides
        Parameters of `TreeClassifier`, which replace those of the preset.

    Returns
    -------
    TreeClassifier
        Not yet fitted.

    Examples
    --------
    >>> st.presets.cart(max_depth=3).fit(X, y).predict(X.head(2)).tolist()
    ['good', 'bad']
    """
    return _preset(
        overrides, criterion="gini", nominal="subset", min_samples_leaf=7,
        missing="surrogate", pruning="cost_complexity",
    )  # fmt: skip


def hddt(**overrides: Any) -> TreeClassifier:
    """The Hellinger distance tree: unpruned, with smoothed leaves.

    Parameters
    ----------
    **overrides
        Parameters of `TreeClassifier`, which replace those of the preset.

    Returns
    -------
    TreeClassifier
        Not yet fitted.

    Examples
    --------
    >>> st.presets.hddt(max_leaves=8).fit(X, y).get_n_leaves()
    8
    """
    return _preset(overrides, criterion="hellinger", min_samples_leaf=2, smoothing="auto")


def cc45(**overrides: Any) -> TreeClassifier:
    """CC-C4.5: C4.5 with split scores weighted by test cost, and pruning on total cost.

    It grows a tree for each of 17 exponents of the test cost, and keeps the cheapest. It needs
    `cost` and `test_costs`. If a `TestCosts` object names an exponent, that is used instead.

    Parameters
    ----------
    **overrides
        Parameters of `TreeClassifier`, which replace those of the preset.

    Returns
    -------
    TreeClassifier
        Not yet fitted.

    Examples
    --------
    >>> prices = {"cost": {"bad": {"good": 5}}, "test_costs": {"checking_status": 0.05}}
    >>> len(st.presets.cc45(max_depth=2, **prices).fit(X, y).competition())
    17
    """
    tests = parse_test_costs(overrides.get("test_costs"))
    if tests is None:
        raise SkewtreeError("cc45 needs test_costs, and cost in the same unit.")
    if tests.exponent is None:
        overrides["test_costs"] = dataclasses.replace(tests, exponent=COMPETITION)
    return _preset(overrides, pruning="total_cost", **_C45)
