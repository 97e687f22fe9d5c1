"""The class that matters: the one that probabilities, curves, colours and constraints are about."""

import numpy as np

from skewtree.costs.matrix import Costs
from skewtree.runtime.arrays import Floats


def risk_class(costs: Costs, class_weights: Floats, named: int | None, flagged: int = -1) -> int:
    """The class that the user `named`, or that a policy `flagged`, or else the dearest to miss.

    Of classes that cost the same it is the rarest, and then the last.
    """
    if named is not None or flagged >= 0:
        return flagged if named is None else named
    later = -np.arange(len(class_weights))
    return int(np.lexsort((later, class_weights, -costs.class_costs, class_weights == 0))[0])
