"""How large a fitted classifier is, in the unit that suits it."""

from typing import Any, NamedTuple

import numpy as np

from skewtree.baselines.frequencies import Frequencies
from skewtree.evaluation.learners import innermost, own_model
from skewtree.growth.learning import FitResult
from skewtree.model.fitted import FittedModel
from skewtree.tree.rule_list import RuleList


class Size(NamedTuple):
    amount: float = np.nan
    unit: str = ""


def size_of(fitted: Any) -> Size:
    """Of one of our fits, or of a fitted estimator."""
    own = fitted if isinstance(fitted, FitResult) else own_model(fitted)
    if isinstance(own, FitResult | FittedModel):
        return Size(len(own.tree.leaves), "rules" if isinstance(own.tree, RuleList) else "leaves")
    if own is not None and isinstance(own.chances, Frequencies):
        return Size(own.chances.n_parameters, "weights")
    inner = innermost(fitted)[0] if own is None else own.pipeline and own.pipeline[-1]
    if calibrated := getattr(inner, "calibrated_classifiers_", None):
        inner = calibrated[0].estimator
    members = getattr(inner, "estimators_", [inner])
    trees = members.ravel() if isinstance(members, np.ndarray) else members
    if all(hasattr(tree, "tree_") for tree in trees):
        return Size(sum(tree.get_n_leaves() for tree in trees), "leaves")
    if hasattr(inner, "n_trees_per_iteration_"):  # histogram boosting keeps its leaves private
        return Size(inner.n_iter_ * inner.n_trees_per_iteration_, "trees")
    if hasattr(inner, "n_samples_fit_") or hasattr(inner, "support_"):
        return Size(getattr(inner, "n_samples_fit_", None) or len(inner.support_), "rows")
    layers = [*getattr(inner, "coefs_", ()), *getattr(inner, "intercepts_", ())]
    names = ("coef_", "intercept_", "centroids_", "theta_", "var_")
    count = sum(np.size(each) for each in (*layers, *(getattr(inner, name, ()) for name in names)))
    return Size(count, "weights") if count else Size()
