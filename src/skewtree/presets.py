"""Published methods, each as a configured estimator. Any parameter can be overridden."""

from collections.abc import Callable
from typing import Any

from skewtree.estimators.classifier import TreeClassifier

#: The sources know nothing of our defaults.
_AS_PUBLISHED = {"cost": "equal", "smoothing": 0, "max_leaves": None, "guard": False}
_IMBTREE = {"max_depth": 5, "min_samples_leaf": 5, "pruning": "leafcut"}


def _preset(overrides: dict[str, Any], **settings: Any) -> TreeClassifier:
    return TreeClassifier(**{**_AS_PUBLISHED, **settings, **overrides})


def imbtree_entropy(**overrides: Any) -> TreeClassifier:
    """Gajowniczek and Ząbkowski's ImbTreeEntropy: every cut is ranked by its gain ratio."""
    return _preset(overrides, criterion="entropy", gain_ratio=True, **_IMBTREE)


def imbtree_auc(**overrides: Any) -> TreeClassifier:
    """Their ImbTreeAUC: each round makes the split that raises the whole tree's AUC most."""
    return _preset(overrides, criterion="auc_global", **_IMBTREE)


PRESETS: dict[str, Callable[..., Any]] = {
    preset.__name__: preset for preset in (imbtree_entropy, imbtree_auc)
}
