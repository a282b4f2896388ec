"""The conditions of a walk: its view, camera and clothes, as its mean silhouette shows them (Han, Bhanu 2006).

They name nobody. They tell the verdict whom a person may be compared with, and how much of a resemblance the
conditions alone would explain.
"""

from typing import NamedTuple, Self

import numpy as np

from gaitnode.arrays import Floats, Image
from gaitnode.gait.fitted import Constants
from gaitnode.gait.hidden import HiddenParts, in_place
from gaitnode.gait.walk import SIZE, Walk

CONDITIONS = "conditions"
BLOCK = 4  # pixels
COLUMNS = slice(8, 56)


class Conditions(NamedTuple):
    """Of one walk, or with a leading axis of many."""

    place: Floats  # (..., size): two people under the same conditions are about 1 apart
    oddness: Floats  # (...): the distance to the nearest ordinary view and dress, by the rows that are visible
    hidden: Floats  # (..., 2): the shares of the height that are out of sight at the head and the legs

    @classmethod
    def read(cls, rows: Floats) -> Self:
        return cls(rows[..., :-3], rows[..., -3], rows[..., -2:])


class ConditionsCue:
    """`constants` is the content of `conditions.npz`."""

    may_abstain = False

    def __init__(self, constants: bytes, hidden_parts: HiddenParts) -> None:
        saved = Constants(CONDITIONS, constants)
        self._axes, self._ordinary, self._hidden_parts = saved["axes"], saved["ordinary"], hidden_parts
        self.tag = f"{saved.tag}+{hidden_parts.tag}"
        self.width: int = self._axes.shape[1] + 3

    def describe(self, walk: Walk) -> Floats:
        """One row, which `Conditions.read` takes apart."""
        hidden = self._hidden_parts(walk.facing_left)
        shape = coarse_shape(in_place(walk.facing_left, hidden))
        differences = (shape - self._ordinary) * shape.any(1, keepdims=True)
        oddness = np.linalg.norm(differences.reshape(len(differences), -1) @ self._axes, axis=1).min()
        return np.array([[*shape.ravel() @ self._axes, oddness, *hidden]], np.float32)


def coarse_shape(silhouettes: Image) -> Floats:
    """Silhouettes (n, 64, 64) to their mean (16, 12)."""
    mean: Floats = silhouettes[..., COLUMNS].mean(0, dtype=np.float32)
    blocks: Floats = mean.reshape(SIZE // BLOCK, BLOCK, -1, BLOCK).mean((1, 3))
    return blocks
