"""How far each node believes the difference between its children and itself."""

import numpy as np

from skewtree.runtime.arrays import Floats, Integers
from skewtree.search.ledger import Layout


def trust(layout: Layout, sums: Integers, strength: float) -> Floats:
    """`1 / (1 + strength / n)` for each line of `sums`, with Kish's effective `n`."""
    if strength == 0:
        return np.ones(len(sums))
    weights = layout.weights.read(sums)
    effective_rows = weights.sum(axis=1) ** 2 / layout.squared_weights.read(sums).sum(axis=1)
    return 1 / (1 + strength / effective_rows)
