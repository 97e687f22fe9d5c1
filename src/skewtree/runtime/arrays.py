"""Names for the array types that the package passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# float64 and int64. NumPy's stubs call a weighted `bincount` an integer array, so the checker is
# not told.
Floats = NDArray[Any]
Integers = NDArray[Any]
Flags = NDArray[np.bool_]
