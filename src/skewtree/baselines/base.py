"""What the rule learners and the baselines share with the trees: tables, costs and decisions."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

from skewtree.costs.decisions import MinCost
from skewtree.estimators.automatic import AutoTreeClassifier
from skewtree.estimators.base import BaseClassifier
from skewtree.estimators.classifier import TreeClassifier
from skewtree.growth.settings import Settings, parse_settings
from skewtree.runtime.errors import SkewtreeError, listing
from skewtree.runtime.parameters import amount, refusal
from skewtree.runtime.threads import Threads

#: The parameters that mean what they do in `TreeClassifier`.
SHARED = ("cost", "decision", "column_kinds", "unseen", "n_jobs", "random_state")
_TREES: dict[Any, Any] = {kind.__name__: kind for kind in (TreeClassifier, AutoTreeClassifier)}


class Alternative(BaseClassifier):
    """A classifier whose table is read, checked and priced as a tree's is."""

    #: Its own parameters that a saved model records.
    _recorded: ClassVar[tuple[str, ...]] = ()

    def _take(self, arguments: Mapping[str, Any]) -> None:
        """Keep a constructor's `locals()` as they are, which scikit-learn requires."""
        self.__dict__.update({name: arguments[name] for name in self._get_param_names()})

    def _parameters(self) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name in SHARED}
        return vars(TreeClassifier()) | own

    def _fit(self, X: Any, y: Any, sample_weight: Any, row_costs: Any) -> Self:
        with Threads(self.n_jobs) as threads:
            prepared = self._prepare(X, y, sample_weight, row_costs, threads)
            learned = self._learner(prepared.training)(prepared.training, threads)
        return self._keep(prepared, learned, self._record(prepared.settings))

    def _share(self, name: str, most: float) -> float:
        if not 0 < (value := amount(vars(self), name)) <= most:
            raise refusal(vars(self), name, f"above 0 and at most {most}")
        return value

    def _record(self, settings: Settings) -> dict[str, Any]:
        own = {name: _plain(getattr(self, name)) for name in self._recorded}
        return own | {"decision": str(settings.decision), "seed": settings.seed}


def _plain(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else value


def tree_settings(**changes: Any) -> Settings:
    """For the trees that a method grows for its own use."""
    return parse_settings(vars(TreeClassifier(**changes)))[0]


class OnATree(Alternative):
    """A method with a `tree` parameter: an estimator, a mapping of its parameters, or None."""

    tree: Any
    #: The parameters of the tree that None stands for, and that a mapping changes.
    _usual: ClassVar[dict[str, Any]] = {}

    def _inner(self, seed: int) -> BaseClassifier:
        """The tree, of which only the way to grow counts."""
        tree, kind = self.tree, _TREES[TreeClassifier.__name__]
        if isinstance(tree, TreeClassifier | AutoTreeClassifier):
            kind, given = type(tree), tree.get_params(deep=False)
        elif tree is None or isinstance(tree, Mapping):
            given = dict(tree or {})
            named = given.pop("estimator", None)
            kind = _TREES.get(named, kind)
            given = given if named else self._usual | given
        else:
            raise SkewtreeError(
                "tree must be a TreeClassifier, an AutoTreeClassifier or a mapping of "
                f"TreeClassifier's parameters, not {tree!r}."
            )
        if unknown := given.keys() - _parameters_of(kind):
            raise SkewtreeError(f"tree names {listing(sorted(unknown))}, which a tree lacks.")
        for name in ("test_costs", "monotone"):
            if given.get(name) is not None:
                raise SkewtreeError(f"{type(self).__name__} cannot use a tree with {name}.")
        return kind(**given | {"decision": MinCost(), "random_state": seed})

    def _record(self, settings: Settings) -> dict[str, Any]:
        inner = self._inner(settings.seed)
        record = parse_settings(inner._parameters())[0].record()
        own = {name: record[name] for name in _parameters_of(type(inner)) if name in record}
        own["max_leaves"] = "auto" if own["max_leaves"] == 0 else own["max_leaves"]
        return super()._record(settings) | {"tree": {"estimator": type(inner).__name__} | own}


def _parameters_of(kind: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(kind).parameters)
