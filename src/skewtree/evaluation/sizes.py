"""How large a fitted classifier is, in the unit that suits it."""

from typing import Any, NamedTuple

import numpy as np

from skewtree.baselines.bayes import NaiveBayes
from skewtree.evaluation.learners import innermost, own_model
from skewtree.model.fitted import Model


class Size(NamedTuple):
    amount: float = np.nan
    unit: str = ""


def size_of(model: Any) -> Size:
    if isinstance(own := own_model(model), Model):
        return Size(own.get_n_leaves(), "rules" if own.is_rule_set else "leaves")
    inner = innermost(model)[0]
    if isinstance(inner, NaiveBayes):
        return Size(inner.n_parameters_, "weights")
    inner = inner.pipeline_[-1] if hasattr(inner, "pipeline_") else inner
    if calibrated := getattr(inner, "calibrated_classifiers_", None):
        inner = calibrated[0].estimator
    members = getattr(inner, "estimators_", [inner])
    trees = members.ravel() if isinstance(members, np.ndarray) else members
    if all(hasattr(tree, "tree_") for tree in trees):
        return Size(sum(tree.get_n_leaves() for tree in trees), "leaves")
    if rounds := getattr(inner, "_predictors", None):  # histogram boosting shows no trees
        return Size(sum(tree.get_n_leaf_nodes() for each in rounds for tree in each), "leaves")
    if hasattr(inner, "n_samples_fit_") or hasattr(inner, "support_"):
        return Size(getattr(inner, "n_samples_fit_", None) or len(inner.support_), "rows")
    layers = [*getattr(inner, "coefs_", ()), *getattr(inner, "intercepts_", ())]
    names = ("coef_", "intercept_", "centroids_", "theta_", "var_")
    count = sum(np.size(each) for each in (*layers, *(getattr(inner, name, ()) for name in names)))
    return Size(count, "weights") if count else Size()
