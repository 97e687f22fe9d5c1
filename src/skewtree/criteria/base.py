"""What the split search needs to know about a criterion, built in or the user's own."""

import ctypes
import dataclasses
import functools
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numba
import numpy as np
from numba.core.errors import NumbaError

from skewtree.costs.matrix import Costs
from skewtree.runtime.arrays import Floats
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.jit import FORMULA, call_formula, compiled_formula, kernel
from skewtree.runtime.options import Strategy

#: A gain below this share of the criterion's scale is rounding noise.
NOISE = 1e-12
_CALL = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p)
_CHORDS = 6000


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
    """The base class of the values of the `criterion` parameter. `str` gives the short form.

    Examples
    --------
    >>> isinstance(st.criteria.Hellinger(), st.criteria.Criterion)
    True
    >>> str(st.criteria.Renyi(2))
    'renyi:2'
    """

    #: Under a leaf budget, splits are ranked by their node's mass times their gain to this power.
    priority_power: ClassVar[int] = 1
    #: Whether it reads class weights rather than masses, because it applies the costs itself.
    reads_weights: ClassVar[bool] = False

    def scorer(self, costs: Costs) -> CompiledCriterion:
        raise NotImplementedError

    def within_a_node(self) -> Criterion:
        """The criterion that scores a node's cuts when it is the whole table."""
        return self


@dataclasses.dataclass(frozen=True)
class Impurity(Criterion):
    """The base class of criteria that are functions of a node's class shares.

    A split gains by lowering the mean impurity. Call one with class masses to get its value.

    Examples
    --------
    >>> st.criteria.Gini()([1, 1])
    0.5
    """

    formula: ClassVar[Callable[[Floats, int, Floats], float]]

    def is_concave(self, n_classes: int) -> bool:
        return True

    def compiled(self) -> tuple[Any, Floats]:
        """The formula and its parameters."""
        parameters = [getattr(self, field.name) for field in dataclasses.fields(self)]
        return compiled_formula(type(self).formula), np.array(parameters, dtype=np.float64)

    def __call__(self, masses: Any) -> float:
        """The impurity of a node.

        Parameters
        ----------
        masses : array-like of shape (n_classes,)
            The mass of each class, on any scale.

        Returns
        -------
        float
        """
        shares = np.asarray(masses, dtype=np.float64) / np.sum(masses)
        return evaluate(*self.compiled(), shares, len(shares))

    def scorer(self, costs: Costs) -> CompiledCriterion:
        (formula, parameters), n_classes = self.compiled(), len(costs.matrix)
        scale = abs(evaluate(formula, parameters, np.full(n_classes, 1 / n_classes), n_classes))
        return CompiledCriterion(
            formula, parameters, False, self.is_concave(n_classes), NOISE * (scale or 1)
        )


def evaluate(formula: Any, parameters: Floats, values: Floats, n_classes: int) -> float:
    """Call a compiled formula from Python."""
    return float(_CALL(formula.address)(values.ctypes.data, n_classes, parameters.ctypes.data))


@dataclasses.dataclass(frozen=True)
class Custom(Impurity):
    """An impurity of your own.

    Parameters
    ----------
    function : callable
        Takes the mass shares of all classes, in sorted class order and with 0 for an absent
        class, and returns a number. numba must be able to compile it.
    concave : bool, optional
        A concave impurity lets the search skip most cuts. By default this is tested on
        thousands of chords. With False every cut is scored.

    Examples
    --------
    >>> def gini(shares):
    ...     return 1 - (shares * shares).sum()
    >>> st.criteria.Custom(gini)([3, 1])
    0.375
    """

    name = "custom"
    function: Callable[[Floats], float]
    concave: bool | None = None

    def __str__(self) -> str:
        return f"custom:{getattr(self.function, '__name__', 'function')}"

    def compiled(self) -> tuple[Any, Floats]:
        return _compiled(self.function), np.empty(0)

    def is_concave(self, n_classes: int) -> bool:
        found = _probe(self.function, n_classes)
        return found if self.concave is None else self.concave


@functools.lru_cache(maxsize=64)
def _compiled(function: Callable[[Floats], float]) -> Any:
    def formula(shares: Any, n_classes: int, _: Any) -> float:
        try:
            return float(jitted(numba.carray(shares, n_classes)))
        except Exception:  # a C pointer cannot carry an exception; the probe reports the NaN
            return np.nan

    try:
        plain = getattr(function, "py_func", function)
        jitted = numba.njit(error_model="numpy", boundscheck=True)(plain)
        return numba.cfunc(FORMULA)(formula)
    except (NumbaError, TypeError) as error:
        raise SkewtreeError(
            f"numba cannot compile the criterion {function!r}. It must be a plain function that "
            "takes one array of class shares and returns a number, using only math and NumPy. "
            f"numba says: {str(error).strip()[:400]}"
        ) from error


@kernel
def _evaluate_all(formula: int, points: Floats, values: Floats) -> None:
    for i in range(len(points)):
        values[i] = call_formula(formula, points[i].ctypes.data, points.shape[1], 0)


@functools.lru_cache(maxsize=64)
def _probe(function: Callable[[Floats], float], n_classes: int) -> bool:
    """Whether no chord, long or short, central or near a face, lies above the function."""
    random = np.random.default_rng(0)
    ends = random.random((2, _CHORDS, n_classes)) ** random.choice([1, 3, 12], (2, _CHORDS, 1))
    ends[(random.random(ends.shape) < 0.15) & (ends < ends.max(axis=2, keepdims=True))] = 0
    ends /= ends.sum(axis=2, keepdims=True)
    ends[0, :n_classes] = np.eye(n_classes)
    ends[1] = ends[0] + (ends[1] - ends[0]) * random.choice([1, 0.1, 0.01], (_CHORDS, 1))
    points = np.concatenate([*ends, ends.mean(axis=0)])
    values = np.empty(len(points))
    _evaluate_all(_compiled(function).address, points.copy(), values)
    for shares in points[~np.isfinite(values)][:1]:
        raise SkewtreeError(
            f"The criterion {Custom(function)} gives no finite number for the shares "
            f"{shares.round(4).tolist()}. An absent class has a share of 0: skip it with p[p > 0]."
        )
    first, second, middle = values.reshape(3, -1)
    return bool((middle >= (first + second) / 2 - 1e-12 * np.abs(values).max()).all())
