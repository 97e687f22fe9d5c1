"""The named impurities, their valid parameters, and where each is concave."""

from dataclasses import dataclass
from math import inf

import numpy as np

from skewtree.costs.matrix import Costs
from skewtree.criteria import formulas
from skewtree.criteria.base import NOISE, CompiledCriterion, Criterion, Impurity
from skewtree.runtime.jit import compiled_formula


@dataclass(frozen=True)
class Entropy(Impurity):
    """Shannon's entropy, in bits.

    Examples
    --------
    >>> round(st.criteria.Entropy()([3, 1]), 3)
    0.811
    """

    name = "entropy"
    formula = formulas.entropy


@dataclass(frozen=True)
class Gini(Impurity):
    """The chance that two rows drawn from the node differ in class.

    Examples
    --------
    >>> round(st.criteria.Gini()([3, 1]), 3)
    0.375
    """

    name = "gini"
    formula = formulas.gini


@dataclass(frozen=True)
class SymmetricGini(Criterion):
    """CART's Gini with costs: a pair of classes counts by what confusing them costs, both ways.

    Examples
    --------
    >>> tree = st.TreeClassifier(criterion=st.criteria.SymmetricGini(), max_leaves=4)
    >>> tree.fit(X, y).get_n_leaves()
    4
    """

    name = "symmetric_gini"
    reads_weights = True

    def scorer(self, costs: Costs) -> CompiledCriterion:
        both_ways, k = costs.regret + costs.regret.T, len(costs.matrix)
        centring, scale = np.eye(k) - 1 / k, both_ways.max() or 1.0
        concave = np.linalg.eigvalsh(centring @ both_ways @ centring)[-1] <= NOISE * scale
        return CompiledCriterion(
            compiled_formula(formulas.symmetric_gini),
            both_ways,
            False,
            bool(concave),
            NOISE * scale,
        )


@dataclass(frozen=True)
class Error(Impurity):
    """The share outside the heaviest class.

    Examples
    --------
    >>> round(st.criteria.Error()([3, 1]), 3)
    0.25
    """

    name = "error"
    formula = formulas.error


@dataclass(frozen=True)
class DKM(Impurity):
    """Dietterich, Kearns and Mansour's impurity, which is little affected by class skew.

    Examples
    --------
    >>> round(st.criteria.DKM()([3, 1]), 3)
    0.866
    """

    name = "dkm"
    formula = formulas.dkm


@dataclass(frozen=True)
class Renyi(Impurity):
    """Renyi's entropy of order `q`: Hartley's at 0, Shannon's at 1, min-entropy at infinity.

    Parameters
    ----------
    q : float
        At least 0.

    Examples
    --------
    >>> round(st.criteria.Renyi(q=2)([3, 1]), 3)
    0.678
    """

    name = "renyi"
    formula = formulas.renyi
    q: float

    def __post_init__(self) -> None:
        self.require_numbers(self.q)
        self.require(self.q >= 0, "q cannot be negative")

    def is_concave(self, n_classes: int) -> bool:
        return self.q <= (2 if n_classes == 2 else 1)


@dataclass(frozen=True)
class Tsallis(Impurity):
    """Tsallis's entropy of order `q`: Shannon's at 1, Gini at 2.

    Parameters
    ----------
    q : float
        Finite, and at least 0.

    Examples
    --------
    >>> round(st.criteria.Tsallis(q=2)([3, 1]), 3)
    0.375
    """

    name = "tsallis"
    formula = formulas.tsallis
    q: float

    def __post_init__(self) -> None:
        self.require_numbers(self.q)
        self.require(0 <= self.q < inf, "q must be finite and not negative")


@dataclass(frozen=True)
class SharmaMittal(Impurity):
    """Renyi's entropy at `r = 1`, Tsallis's at `r = q`.

    Parameters
    ----------
    q : float
        The order, above 0.
    r : float
        The degree, from -100 to 100.

    Examples
    --------
    >>> round(st.criteria.SharmaMittal(q=2, r=3)([3, 1]), 3)
    0.305
    """

    name = "sharma_mittal"
    formula = formulas.sharma_mittal
    q: float
    r: float

    def __post_init__(self) -> None:
        self.require_numbers(self.q, self.r)
        self.require(self.q > 0, "q must be above 0")
        self.require(abs(self.r) <= 100, "r must lie between -100 and 100")

    def is_concave(self, n_classes: int) -> bool:
        return self.r >= 2 - 1 / self.q


@dataclass(frozen=True)
class SharmaTaneja(Impurity):
    """The entropy of type `(a, b)`: Shannon's at `a = b = 1`.

    Parameters
    ----------
    a, b : float
        The exponents, from 0 to 100.

    Examples
    --------
    >>> round(st.criteria.SharmaTaneja(a=0.5, b=2)([3, 1]), 3)
    0.811
    """

    name = "sharma_taneja"
    formula = formulas.sharma_taneja
    a: float
    b: float

    def __post_init__(self) -> None:
        self.require_numbers(self.a, self.b)
        self.require(0 <= self.a <= 100 and 0 <= self.b <= 100, "a and b must lie in 0 to 100")

    def is_concave(self, n_classes: int) -> bool:
        # At an exponent of 0 the formula counts classes, which is concave too.
        return min(self.a, self.b) <= 1 <= max(self.a, self.b)


@dataclass(frozen=True)
class Kapur(Impurity):
    """Kapur's entropy of order `a` and type `b`: Renyi's at `b = 1`.

    Parameters
    ----------
    a, b : float
        Both above 0, with a sum above 1.

    Examples
    --------
    >>> round(st.criteria.Kapur(a=2, b=1)([3, 1]), 3)
    0.47
    """

    name = "kapur"
    formula = formulas.kapur
    a: float
    b: float

    def __post_init__(self) -> None:
        self.require_numbers(self.a, self.b)
        valid = self.a > 0 and 0 < self.b < inf and self.a + self.b > 1
        self.require(valid, "a and b must be above 0, with a + b above 1")

    def is_concave(self, n_classes: int) -> bool:
        return self.b == 1 and Renyi(self.a).is_concave(n_classes)
