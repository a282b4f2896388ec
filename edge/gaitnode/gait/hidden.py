"""Noticing a hidden head or hidden legs, and giving what is left of the body its place."""

from typing import NamedTuple

import cv2
import numpy as np

from gaitnode.arrays import Floats, Image
from gaitnode.gait.fitted import Constants
from gaitnode.gait.rhythm import shrink
from gaitnode.gait.walk import SIZE

LEAST_HIDDEN = 0.07  # of the body's height: less cannot be told from another build, and the network is used to it
MOST_HIDDEN = 0.6  # at both ends together
LAYERS = 3


class Hidden(NamedTuple):
    """The shares of the body's height that are out of sight."""

    head: float = 0.0
    legs: float = 0.0


class HiddenParts:
    """A small perceptron on the mean silhouette. `constants` is the content of `hidden.npz`."""

    def __init__(self, constants: bytes) -> None:
        saved = Constants("hidden", constants)
        self.tag = saved.tag
        self._layers = [(saved[f"weights {n}"], saved[f"biases {n}"]) for n in range(LAYERS)]

    def __call__(self, silhouettes: Image) -> Hidden:
        values = mean_shape(silhouettes)
        for weights, biases in self._layers:
            values = np.maximum(weights @ values + biases, 0)
        shares = values * (values >= LEAST_HIDDEN)
        return Hidden(*(shares / max(1, shares.sum() / MOST_HIDDEN)).tolist())


def mean_shape(silhouettes: Image) -> Floats:
    """Silhouettes (n, 64, 64) to the share of the time that each 2 x 2 block is body (1024,)."""
    mean: Floats = shrink(silhouettes).mean(0).ravel()
    return mean


def in_place(silhouettes: Image, hidden: Hidden) -> Image:
    """Silhouettes (..., 64, 64) that were scaled to full height, shrunk back, with the hidden rows left empty."""
    if not any(hidden):
        return silhouettes
    scale = 1 - sum(hidden)
    move = np.array([[scale, 0, (1 - scale) * (SIZE - 1) / 2], [0, scale, hidden.head * SIZE + (scale - 1) / 2]])
    frames = silhouettes.reshape(-1, SIZE, SIZE) * np.uint8(255)
    moved = np.array([cv2.warpAffine(frame, move, (SIZE, SIZE)) > 127 for frame in frames])
    return moved.view(np.uint8).reshape(silhouettes.shape)
