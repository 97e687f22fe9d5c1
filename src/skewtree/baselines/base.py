"""The base class of methods that grow an inner tree: `TreeRules` and `ResampledTree`."""

from collections.abc import Mapping
from typing import Any, ClassVar

from skewtree.estimators.auto import AutoTreeClassifier
from skewtree.estimators.base import ModelEstimator
from skewtree.estimators.trees import TreeClassifier
from skewtree.fitting.estimator import Classifier
from skewtree.growth.settings import Settings
from skewtree.methods import METHODS
from skewtree.runtime.errors import SkewtreeError, listing

#: These belong to the outer method. The inner tree's values for them are ignored.
_OF_THE_METHOD = ("decision", "risk", "random_state", "monotone")


class OnATree(Classifier, ModelEstimator):
    """A method with a `tree` parameter: an estimator, a mapping of its parameters, or None.

    A mapping with a `method`, as a recipe holds, is that method with exactly those parameters.
    """

    tree: Any
    #: The inner tree's parameters when `tree` is None. A mapping without `method` overrides them.
    _usual: ClassVar[dict[str, Any]] = {}

    def _inner(self, seed: int) -> TreeClassifier | AutoTreeClassifier:
        tree = self.tree
        if isinstance(tree, TreeClassifier | AutoTreeClassifier):
            name, given = tree._method, {n: getattr(tree, n) for n in tree._parameter_names}
        elif tree is None or (isinstance(tree, Mapping) and "method" not in tree):
            name, given = "tree", self._usual | dict(tree or {})
        elif isinstance(tree, Mapping) and tree["method"] in ("tree", "auto"):
            name, given = tree["method"], {n: tree[n] for n in tree if n != "method"}
        else:
            raise SkewtreeError(
                "tree must be a TreeClassifier, an AutoTreeClassifier or a mapping of "
                f"TreeClassifier's parameters, not {tree!r}."
            )
        if unknown := given.keys() - METHODS[name].parameters:
            raise SkewtreeError(f"tree names {listing(sorted(unknown))}, which a tree lacks.")
        for option in ("test_costs", "monotone", "actions", "capacity"):
            if given.get(option) is not None:
                raise SkewtreeError(f"{type(self).__name__} cannot use a tree with {option}.")
        own = {key: value for key, value in given.items() if key not in _OF_THE_METHOD}
        return METHODS[name].constructor(**own, random_state=seed)

    def _recorded(self, settings: Settings) -> dict[str, Any]:
        inner = self._inner(settings.seed)
        own = inner._recorded(inner._parsed(inner._parameters(), False))
        tree = {name: value for name, value in own.items() if name not in _OF_THE_METHOD}
        return super()._recorded(settings) | {"tree": {"method": inner._method} | tree}
