"""Every method by the name that `compare` and the command line know it by."""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from skewtree import baselines, presets
from skewtree.estimators.automatic import AutoTreeClassifier
from skewtree.estimators.classifier import TreeClassifier
from skewtree.estimators.regressor import TreeRegressor
from skewtree.runtime.errors import SkewtreeError, listing, suggestion
from skewtree.runtime.words import typed

METHODS: dict[str, Callable[..., Any]] = {
    "auto": AutoTreeClassifier,
    "tree": TreeClassifier,
    "regression": TreeRegressor,
    **presets.PRESETS,
    "one_r": baselines.OneR,
    "prism": baselines.Prism,
    "tree_rules": baselines.TreeRules,
    "rx": baselines.RX,
    "oversampled": partial(baselines.ResampledTree, "over"),
    "undersampled": partial(baselines.ResampledTree, "under"),
    "smote": partial(baselines.ResampledTree, "smote"),
    "naive_bayes": baselines.NaiveBayes,
    "knn": baselines.NearestNeighbours,
    "centroid": partial(baselines.NearestCentroid, "mean"),
    "medoid": partial(baselines.NearestCentroid, "medoid"),
    "boundary": partial(baselines.Regression, "boundary"),
    "membership": partial(baselines.Regression, "membership"),
    "logistic": partial(baselines.Regression, "logistic"),
    "network": baselines.NeuralNetwork,
    "forest": baselines.RandomForest,
    "boosting": baselines.GradientBoosting,
}
#: Two trees, two rule sets, two simple models and two ceilings.
SHORT_LIST = (
    "auto",
    "tree",
    "tree_rules",
    "one_r",
    "naive_bayes",
    "logistic",
    "forest",
    "boosting",
)


#: All that can classify a table without further input.
EVERY_METHOD = tuple(name for name in METHODS if name not in ("regression", "cc45"))


def built(name: str, given: Mapping[str, Any], option: str) -> Any:
    """The estimator for a name such as `knn` or `tree:max_leaves=8,criterion=renyi:2`."""
    method, settings = method_named(name, option), _settings_in(name, option)
    if isinstance(method, partial) and method.func is baselines.Wrapped:
        known = set(method.args[0].get_params())
        method.args[0].set_params(**{key: settings.pop(key) for key in known & settings.keys()})
    else:
        known = parameters_of(method)
    inner = given.get("tree", {})
    settings = routed(method, {k: v for k, v in given.items() if k != "tree"} | inner | settings)
    for key in sorted(settings.keys() - parameters_of(method)):
        raise SkewtreeError(f"{option} {name!r} has no setting {key!r}.{suggestion(key, known)}")
    return method(**settings)


def _settings_in(name: str, option: str) -> dict[str, Any]:
    listed = name.partition(":")[2].strip()
    pairs = [part.partition("=") for part in re.split(r",\s*(?=[\w-]+=)", listed) if listed]
    if not all(equals for _, equals, _ in pairs):
        raise SkewtreeError(f"{option} {name!r} must give its settings as NAME=VALUE,NAME=VALUE.")
    return {key.strip().replace("-", "_"): typed(value.strip()) for key, _, value in pairs}


def method_named(name: str, option: str) -> Callable[..., Any]:
    """One of ours, or else a scikit-learn classifier by its class's name."""
    name = name.partition(":")[0].strip()
    if (own := name.lower().replace("-", "_")) in METHODS:
        return METHODS[own]
    from sklearn.utils import all_estimators

    theirs = dict(all_estimators("classifier"))
    if name not in theirs:
        raise SkewtreeError(
            f"{option} {name!r} is not known.{suggestion(name, [*METHODS, *theirs])} Choose from "
            f"{listing(METHODS, len(METHODS))}, or name a scikit-learn classifier, such as 'SVC'."
        )
    try:
        return partial(baselines.Wrapped, theirs[name]())
    except TypeError as error:
        raise SkewtreeError(f"{name} needs arguments, so it cannot be given by name.") from error


def parameters_of(method: Callable[..., Any]) -> set[str]:
    """A preset takes all of a tree's."""
    known = inspect.signature(method).parameters
    return parameters_of(TreeClassifier) if "overrides" in known else set(known)


def routed(method: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters, with those of a method's inner tree gathered under `tree`."""
    known = parameters_of(method)
    inner = (given.keys() - known) & parameters_of(TreeClassifier) if "tree" in known else set()
    own = {name: value for name, value in given.items() if name not in inner}
    return own | ({"tree": {name: given[name] for name in sorted(inner)}} if inner else {})
