"""Names for the array types that the package passes around, and cutting work into batches."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# float64 and int64. NumPy's stubs call a weighted `bincount` an integer array, so the checker is
# not told.
Floats = NDArray[Any]
Integers = NDArray[Any]
Flags = NDArray[np.bool_]


def batches(sizes: Floats, room: float) -> list[tuple[int, int]]:
    """Where runs of items start and stop. Apart from its first item, a run fits in the room."""
    turns = sizes.cumsum() // room
    starts = (turns[1:] != turns[:-1]).nonzero()[0] + 1
    return list(pairwise([0, *starts.tolist(), len(sizes)])) if len(sizes) else []
