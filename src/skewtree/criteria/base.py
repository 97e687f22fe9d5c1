"""What the search needs to know about a criterion."""

import ctypes
import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from skewtree.costs.matrix import Costs
from skewtree.runtime.arrays import Floats
from skewtree.runtime.compiling import compiled_formula
from skewtree.runtime.strategy import Strategy

#: A gain below this share of the criterion's scale is rounding noise.
NOISE = 1e-12


class CompiledCriterion(NamedTuple):
    """A criterion, compiled for a table's classes and costs."""

    #: A compiled `FORMULA`.
    formula: Any
    parameters: Floats
    #: False: the formula is an impurity of shares. True: it scores a split from its children's
    #: masses, the left child's and then the right's.
    direct: bool
    #: Whether bins can be ruled out: the score is convex in the left masses, or has a `bound`.
    convex: bool
    #: The largest gain that rounding could explain.
    noise: float
    #: For a direct score with more than two classes, a compiled bound between two cuts.
    bound: Any = None
    #: For a direct score, its form for any number of children, not yet compiled.
    multiway: Any = None


@dataclasses.dataclass(frozen=True)
class Criterion(Strategy):
    #: Under a leaf budget, splits are ranked by their node's mass times their gain to this power.
    priority_power: ClassVar[int] = 1
    #: Whether it reads class weights rather than masses, because it applies the costs itself.
    reads_weights: ClassVar[bool] = False

    def scorer(self, costs: Costs) -> CompiledCriterion:
        raise NotImplementedError

    def within_a_node(self) -> "Criterion":
        """The criterion that scores a node's cuts when it is the whole table."""
        return self


@dataclasses.dataclass(frozen=True)
class Impurity(Criterion):
    """A function of a node's class shares. A split gains by lowering its mean."""

    formula: ClassVar[Callable[[Floats, int, Floats], float]]

    def is_concave(self, n_classes: int) -> bool:
        return True

    def compiled(self) -> tuple[Any, Floats]:
        """The formula and its parameters."""
        parameters = [getattr(self, field.name) for field in dataclasses.fields(self)]
        return compiled_formula(type(self).formula), np.array(parameters, dtype=np.float64)

    def __call__(self, masses: Any) -> float:
        """The impurity of a node with these class masses."""
        shares = np.asarray(masses, dtype=np.float64) / np.sum(masses)
        return evaluate(*self.compiled(), shares, len(shares))

    def scorer(self, costs: Costs) -> CompiledCriterion:
        (formula, parameters), n_classes = self.compiled(), len(costs.matrix)
        scale = abs(evaluate(formula, parameters, np.full(n_classes, 1 / n_classes), n_classes))
        return CompiledCriterion(
            formula, parameters, False, self.is_concave(n_classes), NOISE * (scale or 1)
        )


_CALL = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p)


def evaluate(formula: Any, parameters: Floats, values: Floats, n_classes: int) -> float:
    """Call a compiled formula from Python."""
    return float(_CALL(formula.address)(values.ctypes.data, n_classes, parameters.ctypes.data))
