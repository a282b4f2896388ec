"""Cutting a mask to the field's standard silhouette."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from gaitnode.arrays import Image, as_image
from gaitnode.gait.walk import SIZE


class Box(NamedTuple):
    """Pixels. `x` is the column that halves the body's area: it holds steady while the limbs swing."""

    x: float
    top: float
    width: float
    height: float


@dataclass(frozen=True)
class Aligned:
    silhouette: Image  # (64, 64), 0 or 1
    box: Box


def align(mask: Image) -> Aligned:
    """Scale a mask (0..255, soft edges welcome, not empty) to full height and centre it on column 32."""
    solid = (mask > 127).view(np.uint8)
    _, top, width, height = cv2.boundingRect(solid)
    area = cv2.integral(solid)[-1]  # to the left of each column
    x = float(np.interp(area[-1] / 2, area, np.arange(len(area))))
    scale = height / SIZE
    if scale > 1.5:
        mask = as_image(cv2.blur(mask, (int(scale) | 1,) * 2))
    to_mask = np.array([[scale, 0, x - 0.5 - scale * SIZE / 2], [0, scale, top + (scale - 1) / 2]])
    scaled = cv2.warpAffine(mask, to_mask, (SIZE, SIZE), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return Aligned((scaled > 127).view(np.uint8), Box(x, top, width, height))


def overlap(a: Box, b: Box) -> float:
    """The share of the smaller box that lies in the other."""
    across = min(a.x + a.width / 2, b.x + b.width / 2) - max(a.x - a.width / 2, b.x - b.width / 2)
    down = min(a.top + a.height, b.top + b.height) - max(a.top, b.top)
    return max(across, 0) * max(down, 0) / min(a.width * a.height, b.width * b.height)


def apart(a: Box, b: Box) -> float:
    """The largest shift of middle, head or feet, in body heights."""
    return max(abs(a.x - b.x), abs(a.top - b.top), abs(a.top + a.height - b.top - b.height)) / max(a.height, b.height)
