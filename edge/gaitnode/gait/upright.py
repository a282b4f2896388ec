"""Setting the silhouettes of a tilted camera upright."""

import cv2
import numpy as np

from gaitnode.arrays import Image

OWN_LEAN, CAMERA_LEAN = 4.0, 7.0  # degrees: up to the first it is posture and is kept; from the second, all is removed


def lean_of(silhouettes: Image) -> float:
    """Degrees by which the line through the middle of each row leans, on average; positive if the head is left."""
    area = silhouettes.sum(0, dtype=np.float32)
    rows = np.flatnonzero(area.any(1))
    middles = area[rows] @ np.arange(area.shape[1]) / area[rows].sum(1)
    return float(np.degrees(np.arctan(np.polyfit(rows, middles, 1)[0]))) if len(rows) > 1 else 0.0


def upright(silhouettes: Image, lean: float) -> Image:
    """Aligned silhouettes (n, 64, 64), turned back and aligned again."""
    angle = np.radians(lean * np.interp(abs(lean), (OWN_LEAN, CAMERA_LEAN), (0, 1)))
    if not angle:
        return silhouettes
    size = silhouettes.shape[1]
    axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])  # columns: across and down
    turned = np.zeros_like(silhouettes)
    for silhouette, result in zip(silhouettes, turned, strict=True):
        if (points := cv2.findNonZero(silhouette)) is not None:
            across, down = (points.reshape(-1, 2) @ axes).T
            scale = (np.ptp(down) + 1) / size
            corner = np.median(across) - scale * (size - 1) / 2, down.min() + (scale - 1) / 2
            source = np.column_stack([scale * axes, axes @ corner])
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            result[:] = cv2.warpAffine(silhouette * np.uint8(255), source, (size, size), flags=flags) > 127
    return turned
