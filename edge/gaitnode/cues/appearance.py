"""How a walk looks, clothes and view included: its mean silhouette (Han, Bhanu 2006).

It names nobody. It tells the fusion how much of a resemblance the same camera and like clothes would explain.
"""

from collections.abc import Callable

import cv2
import numpy as np

from gaitnode.arrays import Floats, Image
from gaitnode.cues.cue import Templates
from gaitnode.gait.rhythm import shrink
from gaitnode.gait.walk import Walk

APPEARANCE = "appearance"
COLUMNS = slice(4, 28)  # of a shrunk silhouette
ALIKE, UNLIKE = 80, 290  # differing pixels of a whole silhouette: one person's next pass, and a wholly other view


class Appearance:
    """Has the shape of a cue. Distances run from 0, for the same look, to 1."""

    tag = f"{APPEARANCE}:1"

    def describe(self, walk: Walk) -> Floats:
        mean: Floats = shrink(walk.facing_left)[..., COLUMNS].mean(0)
        return mean.reshape(1, -1)

    def fit(self, templates: Templates) -> Callable[[Floats], Floats]:
        rows, nearest = _as_bytes(templates.rows), templates.nearest()

        def measure(descriptor: Floats) -> Floats:
            sums, _ = cv2.batchDistance(rows, _as_bytes(descriptor), cv2.CV_32F, normType=cv2.NORM_L1, K=1)
            pixels = nearest(np.ravel(sums)) * 4 / 255
            return np.clip((pixels - ALIKE) / (UNLIKE - ALIKE), 0, 1)

        return measure


def _as_bytes(shares: Floats) -> Image:
    """Bytes are compared several times faster."""
    rounded: Image = np.rint(shares * 255).astype(np.uint8)
    return rounded
