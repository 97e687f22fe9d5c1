"""The registry of methods, by the names that the command line, workbench and model file use.

An estimator is looked up by its public name only when one is made. So `--help` can read this table
without importing scikit-learn, and low packages can use it without importing high ones.
"""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import partial
from operator import attrgetter
from typing import Any, Literal, NamedTuple, get_args

import skewtree
from skewtree.runtime.errors import SkewtreeError, listing, suggestion
from skewtree.runtime.options import typed

#: A "tree" or a "card" can be edited. Only a "baseline" cannot be saved and exported.
Kind = Literal["tree", "card", "rules", "resampled", "baseline"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class Method(NamedTuple):
    """One entry of the registry."""

    name: str
    title: str
    kind: Kind
    #: The public name, under `skewtree`, of the class or preset that makes its estimator.
    maker: str
    #: The first argument to pass to `maker`, if the method's name implies one.
    variant: Any = None
    #: Whether it can classify a table with no further input, and so is included in `all`.
    general: bool = True

    @property
    def constructor(self) -> Callable[..., Any]:
        make = attrgetter(self.maker)(skewtree)
        return make if self.variant is None else partial(make, self.variant)

    @property
    def parameters(self) -> set[str]:
        """The names of its parameters. A preset takes all those of `TreeClassifier`."""
        known = inspect.signature(self.constructor).parameters
        return METHODS["tree"].parameters if "overrides" in known else set(known)

    def routed(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The parameters, with those of the method's inner tree gathered under `tree`."""
        known = self.parameters
        inner = (given.keys() - known) & METHODS["tree"].parameters if "tree" in known else set()
        own = {name: value for name, value in given.items() if name not in inner}
        return own | ({"tree": {name: given[name] for name in sorted(inner)}} if inner else {})


_TABLE = (
    Method("auto", "Automatic", "tree", "AutoTreeClassifier"),
    Method("scorecard", "Scorecard", "card", "ScorecardClassifier"),
    Method("tree", "Greedy tree", "tree", "TreeClassifier"),
    Method("imbtree_entropy", "ImbTreeEntropy", "tree", "presets.imbtree_entropy"),
    Method("imbtree_auc", "ImbTreeAUC", "tree", "presets.imbtree_auc"),
    Method("id3", "ID3", "tree", "presets.id3"),
    Method("c45", "C4.5", "tree", "presets.c45"),
    Method("cart", "CART", "tree", "presets.cart"),
    Method("hddt", "Hellinger tree", "tree", "presets.hddt"),
    Method("cc45", "CC-C4.5, for priced tests", "tree", "presets.cc45", general=False),
    Method("regression", "Regression tree", "tree", "TreeRegressor", general=False),
    Method("one_r", "1R", "rules", "baselines.OneR"),
    Method("prism", "PRISM", "rules", "baselines.Prism"),
    Method("tree_rules", "A tree's rules", "rules", "baselines.TreeRules"),
    Method("rx", "RX", "rules", "baselines.RX"),
    Method("resampled", "Resampled tree", "resampled", "baselines.ResampledTree", general=False),
    Method("oversampled", "Oversampled tree", "resampled", "baselines.ResampledTree", "over"),
    Method("undersampled", "Undersampled tree", "resampled", "baselines.ResampledTree", "under"),
    Method("smote", "SMOTE tree", "resampled", "baselines.ResampledTree", "smote"),
    Method("naive_bayes", "Naive Bayes", "baseline", "baselines.NaiveBayes"),
    Method("knn", "Nearest neighbours", "baseline", "baselines.NearestNeighbours"),
    Method("centroid", "Nearest centroid", "baseline", "baselines.NearestCentroid", "mean"),
    Method("medoid", "Nearest medoid", "baseline", "baselines.NearestCentroid", "medoid"),
    Method("boundary", "Least-squares boundary", "baseline", "baselines.Regression", "boundary"),
    Method("membership", "Linear membership", "baseline", "baselines.Regression", "membership"),
    Method("logistic", "Logistic regression", "baseline", "baselines.Regression", "logistic"),
    Method("network", "Neural network", "baseline", "baselines.NeuralNetwork"),
    Method("forest", "Random forest", "baseline", "baselines.RandomForest"),
    Method("boosting", "Gradient boosting", "baseline", "baselines.GradientBoosting"),
)
METHODS = {method.name: method for method in _TABLE}
EVERY_METHOD = tuple(method.name for method in _TABLE if method.general)
#: What `compare` runs by default: two trees, a card, and two each of rule sets, simple models and
#: ensembles.
SHORT_LIST = (
    *("auto", "scorecard", "tree", "tree_rules", "one_r"),
    *("naive_bayes", "logistic", "forest", "boosting"),
)


def names_of(kind: Kind) -> list[str]:
    return [method.name for method in _TABLE if method.kind == kind]


def method_named(name: str, option: str) -> Method:
    """A registered method, or else the scikit-learn classifier of that name, as a baseline."""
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
        return Method(name, name, "baseline", "baselines.Wrapped", theirs[name]())
    except TypeError as error:
        raise SkewtreeError(f"{name} needs arguments, so it cannot be given by name.") from error


def built(name: str, given: Mapping[str, Any], option: str) -> Any:
    """The estimator for a name such as `knn` or `tree:max_leaves=8,criterion=renyi:2`."""
    method, settings = method_named(name, option), _settings_in(name, option)
    known = method.parameters
    if method.name not in METHODS:  # its settings are the wrapped classifier's
        known = set(method.variant.get_params())
        method.variant.set_params(**{key: settings.pop(key) for key in known & settings.keys()})
    inner = given.get("tree", {})
    settings = method.routed({k: v for k, v in given.items() if k != "tree"} | inner | settings)
    for key in sorted(settings.keys() - method.parameters):
        raise SkewtreeError(f"{option} {name!r} has no setting {key!r}.{suggestion(key, known)}")
    return method.constructor(**settings)


def _settings_in(name: str, option: str) -> dict[str, Any]:
    listed = name.partition(":")[2].strip()
    pairs = [part.partition("=") for part in re.split(r",\s*(?=[\w-]+=)", listed) if listed]
    if not all(equals for _, equals, _ in pairs):
        raise SkewtreeError(f"{option} {name!r} must give its settings as NAME=VALUE,NAME=VALUE.")
    return {key.strip().replace("-", "_"): typed(value.strip()) for key, _, value in pairs}
