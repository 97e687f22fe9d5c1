"""Scoring a split's children, and checking them against the constraints."""

from math import log2
from typing import NamedTuple

import numpy as np
from numba import uint64

from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.jit import call_formula, float_at, inlined, step
from skewtree.search.leaf_values import Labelling, label_of
from skewtree.search.row_sums import MASSES

_TABULATED = 1 << 16
#: Kernels hold only its address, so it must outlive them. Were it made on first use, two threads
#: could each make one, and the one that was not kept would be freed under its search.
_LOGS = np.log2(np.maximum(np.arange(_TABULATED), 1))
#: Scores this close, relatively, are equal: the first column wins, then the lowest cut.
SCORE_TIE = 1e-10


class EntropyTable(NamedTuple):
    """Tabulated logarithms, for entropy on unweighted rows.

    A mass is then a count times its class's unit. Most of a fit's time goes into nodes whose counts
    are small, and there this is several times as quick as the general formula, which it equals.
    """

    #: The address of the table of logarithms, or 0 where the general formula is to be used.
    logs: int = 0
    #: Whether all classes have one unit, so that their total is a count too.
    even: bool = False
    #: For each class: one over its unit, and its unit's logarithm.
    units: Floats = np.empty((0, 2))


class SplitParams(NamedTuple):
    """The criterion and the constraints, as kernels take them."""

    #: The fields of `CompiledCriterion`, with its formulas and parameters as addresses.
    formula: int
    parameters: int
    direct: bool
    convex: bool
    noise: float
    bound: int
    multiway: int
    #: The unit of each channel that the formula reads.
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
    monotone_signs: Integers = np.empty(0, dtype=np.int64)
    limits: Floats = np.empty((0, 0))
    entropy_table: EntropyTable = EntropyTable()


def entropy_table_for(mass_units: Floats) -> EntropyTable:
    """Extreme units are left to the general formula: their logarithms would swamp a count's."""
    listed = mass_units.tolist()
    if any(unit and not 1e-9 < unit < 1e9 for unit in listed):
        return EntropyTable()
    units = np.array([(1 / unit, log2(unit)) if unit else (0.0, 0.0) for unit in listed])
    return EntropyTable(_LOGS.ctypes.data, len(set(listed)) == 1, units)


@inlined
def _log(entropy_table: EntropyTable, mass: float, j: int) -> float:
    count = np.int64(mass * entropy_table.units[j, 0] + 0.5)
    if count < _TABULATED:
        return float_at(entropy_table.logs + 8 * count) + entropy_table.units[j, 1]
    return log2(mass)


@inlined
def entropy_mass(
    entropy_table: EntropyTable, k: int, masses: Floats, index: int, first: int
) -> float:
    """Mass times entropy: `M log M - sum m log m`."""
    total = inner = 0.0
    for j in range(k):
        mass = masses[index, uint64(first + j)]
        total += mass
        inner += mass * _log(entropy_table, mass, j)
    if total <= 0:
        return 0.0
    return total * (_log(entropy_table, total, 0) if entropy_table.even else log2(total)) - inner


@step
def added_entropy(entropy_table: EntropyTable, mass: float, j: int, more: float) -> float:
    """What `m log m` rises by, in bits, when a mass in class `j`'s units gets `more`."""
    after = mass + more
    if entropy_table.even:
        return after * _log(entropy_table, after, j) - mass * _log(entropy_table, mass, j)
    return after * log2(after) - (mass * log2(mass) if mass > 0 else 0.0)


@inlined
def mass_of(split_params: SplitParams, sums: Integers) -> float:
    mass = 0.0
    for j in range(1 if split_params.regression else len(split_params.mass_units)):
        mass += sums[MASSES + j] * split_params.mass_units[j]
    return mass


@inlined
def impurity_mass(
    split_params: SplitParams, k: int, masses: Floats, index: int, first: int
) -> float:
    """Mass times impurity. It may overwrite the masses."""
    if split_params.entropy_table.logs:
        return entropy_mass(split_params.entropy_table, k, masses, index, first)
    total = 0.0
    for j in range(k):
        total += masses[index, first + j]
    if total <= 0:
        return 0.0
    for j in range(k):
        masses[index, first + j] /= total
    shares = masses.ctypes.data + index * masses.strides[0] + 8 * first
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
    """The gain of the two children in `masses[0]`, which it may overwrite."""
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
    index: int,
) -> float:
    """Write both children's masses to `masses[index]`; the left one is `sums[at] - held`.

    Returns what the gain is divided by: the split information for gain ratio, or else 1.
    """
    left_mass = right_mass = 0.0
    for j in range(k):
        left = sums[uint64(at), MASSES + j] - held[MASSES + j]
        masses[index, j] = left * split_params.mass_units[j]
        masses[index, k + j] = (total[MASSES + j] - left) * split_params.mass_units[j]
        left_mass += masses[index, j]
        right_mass += masses[index, k + j]
    if not split_params.ratio:
        return 1.0
    mass = left_mass + right_mass
    return information(left_mass, mass) + information(right_mass, mass)


@step
def allowed(
    split_params: SplitParams, node: int, sign: int, children: Integers, work: Floats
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
        if len(split_params.monotone_signs):
            first, second = children[child, at] * units[0], children[child, at + 1] * units[1]
            mean = second / (first if split_params.regression else first + second)
            if not split_params.limits[node, 0] <= mean <= split_params.limits[node, 1]:
                return False
            if child and sign * (mean - last_mean) < 0:
                return False
            last_mean = mean
    return differ
