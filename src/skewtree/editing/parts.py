"""Setting rows aside: some to watch while editing, and some for one last test."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skewtree.data.conversion import as_levels
from skewtree.data.sources import open_vector
from skewtree.runtime.arrays import Integers
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.parameters import amount, seed


class Parts(NamedTuple):
    """Positions of rows, ascending."""

    training: Integers
    held_out: Integers
    test: Integers


def split_rows(y: Any, held_out: float = 0.25, test: float = 0.0, random_state: Any = 0) -> Parts:
    """Divide rows at random, with each class in the same shares, and some of each for training.

    A numeric target is divided evenly along its values. Rows without a target are in no part.
    """
    given = {"held_out": held_out, "test": test}
    shares = [amount(given, name) for name in given]
    if sum(shares) >= 1:
        raise SkewtreeError("held_out and test are shares, and must leave some rows for training.")
    raw = as_levels(open_vector(y, "y"))
    random = np.random.default_rng(seed(random_state))
    rows = random.permutation(np.flatnonzero(raw.values >= 0))
    strata = raw.values[rows]
    if len(raw.levels) > 50 and not any(isinstance(level, str) for level in raw.levels):
        strata = pd.qcut(np.array(raw.levels)[strata], 10, labels=False, duplicates="drop")
    rows = rows[np.argsort(strata, kind="stable")]
    sizes = np.bincount(strata)
    # Each row's place within its class, from 0 to 1. The last is always for training.
    places = (np.arange(len(rows)) - (sizes.cumsum() - sizes).repeat(sizes) + 0.5) / sizes.repeat(
        sizes
    )
    part = np.searchsorted([shares[1], sum(shares)], places, side="right")
    part[sizes.cumsum()[sizes > 0] - 1] = 2
    return Parts(*(np.sort(rows[part == number]) for number in (2, 1, 0)))
