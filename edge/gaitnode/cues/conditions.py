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
ROWS = 16
COLUMNS = slice(8, 56)
_ROW_MIDDLES = (np.arange(ROWS) + 0.5) / ROWS


class Conditions(NamedTuple):
    """Of one walk, or with a leading axis of many."""

    shape: Floats  # (..., 16 * columns): the mean silhouette
    oddness: Floats  # (...): the distance to the nearest ordinary view and dress
    hidden: Floats  # (..., 2): the shares of the height that are out of sight at the head and the legs

    @classmethod
    def read(cls, rows: Floats) -> Self:
        rows = rows.astype(np.float32)
        return cls(rows[..., :-3], rows[..., -3], rows[..., -2:])


class ConditionsCue:
    """`constants` is the content of `conditions.npz`."""

    may_abstain = False

    def __init__(self, constants: bytes, hidden_parts: HiddenParts) -> None:
        saved = Constants(CONDITIONS, constants)
        self.axes: Floats = saved["axes"]  # on these, two people under the same conditions are about 1 apart
        self.tag, self.width = f"{saved.tag}+{hidden_parts.tag}", len(self.axes) + 3
        self._ordinary, self._hidden_parts = saved["ordinary"].reshape(-1, len(self.axes)), hidden_parts

    def describe(self, walk: Walk) -> Floats:
        """One row, which `Conditions.read` takes apart."""
        hidden = self._hidden_parts(walk.facing_left)
        shape = coarse_shape(in_place(walk.facing_left, hidden)).ravel()
        oddness = visible_change(shape - self._ordinary, np.array([hidden]), self.axes).min()
        return np.array([[*shape, oddness, *hidden]], np.float32)


def coarse_shape(silhouettes: Image) -> Floats:
    """Silhouettes (n, 64, 64) to their mean (16, 12)."""
    mean: Floats = silhouettes[..., COLUMNS].mean(0, dtype=np.float32)
    blocks: Floats = mean.reshape(ROWS, SIZE // ROWS, -1, SIZE // ROWS).mean((1, 3))
    return blocks


def visible_change(differences: Floats, hidden: Floats, axes: Floats) -> Floats:
    """Differences of shapes (n, size) to distances (n,), from the rows that are not `hidden` (n, 2), scaled up."""
    visible = (hidden[:, :1] < _ROW_MIDDLES) & (1 - hidden[:, 1:] > _ROW_MIDDLES)
    seen = differences * np.repeat(visible, differences.shape[1] // ROWS, axis=1)
    distances: Floats = np.linalg.norm(seen @ axes, axis=1) / np.sqrt(np.maximum(visible.mean(1), 1 / ROWS))
    return distances
