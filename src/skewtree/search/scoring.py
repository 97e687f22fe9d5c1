"""How children are scored, and which children are allowed."""

from math import log2
from typing import NamedTuple

import numpy as np
from numba import uint64

from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.compiling import call_formula, inlined, step
from skewtree.search.counted import EntropyTable, entropy_mass
from skewtree.search.labelling import Labelling, label_of
from skewtree.search.ledger import MASSES

#: Scores this close, relatively, are equal: the first column wins, then the lowest cut.
SCORE_TIE = 1e-10


class SplitParams(NamedTuple):
    """The criterion and the constraints, as kernels take them."""

    #: `Scorer`, with its formulas and parameters as addresses.
    formula: int
    parameters: int
    direct: bool
    convex: bool
    noise: float
    bound: int
    multiway: int
    #: What the channels that the formula reads are worth.
    mass_units: Floats
    #: The fewest rows in a child, in the units of `ROWS`.
    least_rows: int
    labelling: Labelling
    #: Whether the channels are a weight, a sum and a sum of squares, rather than class masses.
    regression: bool = False
    ratio: bool = False
    #: Whether a column is scored on the rows that have a value, times their share of the mass.
    known_only: bool = False
    #: An ordered column's children also need this share of the rows, up to a cap.
    least_share: float = 0.0
    least_cap: int = 0
    #: Whether to count the cuts that leave enough rows on both sides, as C4.5 does.
    counts_cuts: bool = False
    #: Whether children must get different labels, and if so the priors of the nodes searched.
    avoid: bool = False
    priors: Floats = np.empty((0, 0))
    #: With monotone constraints, each column's sign and the range that each node's means keep to.
    directions: Integers = np.empty(0, dtype=np.int64)
    limits: Floats = np.empty((0, 0))
    counting: EntropyTable = EntropyTable()


@inlined
def mass_of(split_params: SplitParams, sums: Integers) -> float:
    mass = 0.0
    for j in range(1 if split_params.regression else len(split_params.mass_units)):
        mass += sums[MASSES + j] * split_params.mass_units[j]
    return mass


@inlined
def impurity_mass(
    split_params: SplitParams, k: int, masses: Floats, line: int, first: int
) -> float:
    """Mass times impurity. It may spoil the masses."""
    if split_params.counting.logs:
        return entropy_mass(split_params.counting, k, masses, line, first)
    total = 0.0
    for j in range(k):
        total += masses[line, first + j]
    if total <= 0:
        return 0.0
    for j in range(k):
        masses[line, first + j] /= total
    shares = masses.ctypes.data + line * masses.strides[0] + 8 * first
    return total * call_formula(split_params.formula, shares, k, split_params.parameters)


@inlined
def node_impurity(
    split_params: SplitParams, k: int, total: Integers, masses: Floats
) -> tuple[float, float]:
    """A node's mass times its impurity, and its mass."""
    mass = 0.0
    for j in range(k):
        masses[0, j] = total[MASSES + j] * split_params.mass_units[j]
        mass += masses[0, j]
    return 0.0 if split_params.direct else impurity_mass(split_params, k, masses, 0, 0), mass


@inlined
def gain_of(
    split_params: SplitParams, k: int, masses: Floats, impurity: float, mass: float
) -> float:
    """The gain of the two children in `masses[0]`, which it uses up."""
    if split_params.direct:
        return call_formula(split_params.formula, masses.ctypes.data, k, split_params.parameters)
    after = impurity_mass(split_params, k, masses, 0, 0) + impurity_mass(
        split_params, k, masses, 0, k
    )
    return (impurity - after) / mass


@step
def information(part: float, whole: float) -> float:
    """One child's term in the entropy of the children's sizes."""
    return -part / whole * log2(part / whole) if part > 0 else 0.0


@inlined
def read_cut(
    split_params: SplitParams,
    k: int,
    sums: Integers,
    at: int,
    held: Integers,
    total: Integers,
    masses: Floats,
    line: int,
) -> float:
    """Put the masses of the cut `sums[at] - held` in `masses[line]`; give its gain's divisor."""
    left_mass = right_mass = 0.0
    for j in range(k):
        left = sums[uint64(at), MASSES + j] - held[MASSES + j]
        masses[line, j] = left * split_params.mass_units[j]
        masses[line, k + j] = (total[MASSES + j] - left) * split_params.mass_units[j]
        left_mass += masses[line, j]
        right_mass += masses[line, k + j]
    if not split_params.ratio:
        return 1.0
    mass = left_mass + right_mass
    return information(left_mass, mass) + information(right_mass, mass)


@step
def allowed(
    split_params: SplitParams, node: int, direction: int, children: Integers, work: Floats
) -> bool:
    """Whether children with these sums meet `avoid` and the monotone constraints."""
    differ, first_label, last_mean = not split_params.avoid, 0, 0.0
    at, units = split_params.labelling.weights_at, split_params.labelling.weight_units
    for child in range(len(children)):
        if not differ:
            label = label_of(
                split_params.labelling, children[child], split_params.priors[node], work
            )
            first_label = label if child == 0 else first_label
            differ = label != first_label
        if len(split_params.directions):
            first, second = children[child, at] * units[0], children[child, at + 1] * units[1]
            mean = second / (first if split_params.regression else first + second)
            if not split_params.limits[node, 0] <= mean <= split_params.limits[node, 1]:
                return False
            if child and direction * (mean - last_mean) < 0:
                return False
            last_mean = mean
    return differ
