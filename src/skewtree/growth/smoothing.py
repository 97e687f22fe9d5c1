"""How far each node believes the difference between its children and itself."""

import numpy as np

from skewtree.runtime.arrays import Floats, Integers
from skewtree.search.ledger import Layout

AUTO = 10.0
POWER = 1.0


def trust(layout: Layout, sums: Integers, strength: float | None) -> Floats:
    """`1 / (1 + strength / n)` for each line of `sums`, whose first is the root's."""
    if strength == 0:
        return np.ones(len(sums))
    weights = layout.weights.read(sums)
    effective_rows = weights.sum(axis=1) ** 2 / layout.squared_weights.read(sums).sum(axis=1)
    if strength is None:
        shares = weights[0][weights[0] > 0] / weights[0].sum()
        strength = AUTO * float(np.mean(1 / shares) / len(shares)) ** POWER
    return 1 / (1 + strength / effective_rows)
