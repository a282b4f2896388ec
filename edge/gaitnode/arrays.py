"""Names for the array types that the stages pass to each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]


def as_image(result: NDArray[Any]) -> Image:
    """For what OpenCV returns, whose stubs do not say that bytes in give bytes out. It copies nothing."""
    return np.asarray(result, np.uint8)
