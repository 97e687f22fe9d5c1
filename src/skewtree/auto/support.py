"""Keeping stated probabilities to what the rows counted beside them can bear out."""

from math import log

import numpy as np

from skewtree.runtime.arrays import Floats
from skewtree.runtime.jit import inlined, kernel

_HALVINGS = 12


def supported(values: Floats, weights: Floats, n_rows: Floats, deviance: Floats | float) -> Floats:
    """Each line of probabilities, moved towards its own shares until its counts support them.

    A line's class `weights` are worth `n_rows` independent rows. They support a probability whose
    binomial deviance from its class's share is at most `deviance`.
    """
    shares = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    moves, limits = np.zeros(len(values)), deviance / np.maximum(2 * n_rows, 1e-9)
    _least_moves(np.ascontiguousarray(values), np.ascontiguousarray(shares), limits, moves)
    return values + moves[:, None] * (shares - values)


@inlined
def _relative_entropy(share: float, chance: float) -> float:
    return share * log(share / max(chance, 1e-300)) if share > 0 else 0.0


@kernel
def _least_moves(values: Floats, shares: Floats, limits: Floats, moves: Floats) -> None:
    """How far each line must go, from 0 to 1, for no class's divergence to pass its limit."""
    for line in range(len(values)):
        low, high, tried = 0.0, 1.0, 0.0
        for _ in range(_HALVINGS + 1):
            is_off = False
            for j in range(values.shape[1]):
                share = shares[line, j]
                chance = values[line, j] + tried * (share - values[line, j])
                gap = _relative_entropy(share, chance) + _relative_entropy(1 - share, 1 - chance)
                is_off |= gap > limits[line]
            low, high = (tried, high) if is_off else (low, tried)
            if high == 0:
                break
            tried = (low + high) / 2
        moves[line] = high
