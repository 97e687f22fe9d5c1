"""Entropy where every row counts one, so that a logarithm is a look-up.

A mass is then a count times its class's unit. Most of a fit's time goes into nodes whose counts
are small, and there this is several times as quick as the general formula, which it equals.
"""

from math import log2
from typing import NamedTuple

import numpy as np
from numba import uint64

from skewtree.runtime.arrays import Floats
from skewtree.runtime.compiling import float_at, inlined, step

_TABULATED = 1 << 16
#: Kernels hold only its address, so it must outlive them. Were it made on first use, two threads
#: could each make one, and the one that was not kept would be freed under its search.
_LOGS = np.log2(np.maximum(np.arange(_TABULATED), 1))


class EntropyTable(NamedTuple):
    #: The address of the table of logarithms, or 0 where the general formula is to be used.
    logs: int = 0
    #: Whether all classes have one unit, so that their total is a count too.
    even: bool = False
    #: A line per class: one over its unit, and its unit's logarithm.
    units: Floats = np.empty((0, 2))


def counting_for(mass_units: Floats) -> EntropyTable:
    """Extreme units are left to the general formula: their logarithms would swamp a count's."""
    listed = mass_units.tolist()
    if any(unit and not 1e-9 < unit < 1e9 for unit in listed):
        return EntropyTable()
    units = np.array([(1 / unit, log2(unit)) if unit else (0.0, 0.0) for unit in listed])
    return EntropyTable(_LOGS.ctypes.data, len(set(listed)) == 1, units)


@inlined
def _log(counting: EntropyTable, mass: float, j: int) -> float:
    count = np.int64(mass * counting.units[j, 0] + 0.5)
    if count < _TABULATED:
        return float_at(counting.logs + 8 * count) + counting.units[j, 1]
    return log2(mass)


@inlined
def entropy_mass(counting: EntropyTable, k: int, masses: Floats, line: int, first: int) -> float:
    """Mass times entropy: `M log M - sum m log m`."""
    total = inner = 0.0
    for j in range(k):
        mass = masses[line, uint64(first + j)]
        total += mass
        inner += mass * _log(counting, mass, j)
    if total <= 0:
        return 0.0
    return total * (_log(counting, total, 0) if counting.even else log2(total)) - inner


@step
def added_entropy(counting: EntropyTable, mass: float, j: int, more: float) -> float:
    """What `m log m` rises by, in bits, when a mass in class `j`'s units gets `more`."""
    after = mass + more
    if counting.even:
        return after * _log(counting, after, j) - mass * _log(counting, mass, j)
    return after * log2(after) - (mass * log2(mass) if mass > 0 else 0.0)
