"""EigenGait: who is walking, from how each pose differs from the others (BenAbdelkader, Cutler, Davis 2002)."""

import numpy as np

from gaitnode.arrays import Floats
from gaitnode.cues.projected import ProjectedCue
from gaitnode.gait.fitted import Constants
from gaitnode.gait.rhythm import Rhythm, self_similarity, shrink
from gaitnode.gait.walk import RATE

PHASES = 12  # poses a stride
BANDS = 8  # each is split into a front and a back half, which makes 16 cells
SHARPNESS = 25  # of the window that gathers frames into a pose: it spans about one phase


class EigenGait(ProjectedCue):
    """`constants` is the content of `eigengait.npz`."""

    def __init__(self, constants: bytes) -> None:
        super().__init__(Constants("eigengait", constants), similarity_units)


def similarity_units(rhythm: Rhythm) -> Floats:
    """One stride-by-stride unit of self-similarity for each cell of the body, flattened (16 * 36,).

    A unit starts at a legs-apart pose and has a fixed size, so neither the first frame nor the cadence matters.
    """
    poses = _poses(rhythm)
    height, width = poses.shape[1] // BANDS, poses.shape[2] // 2
    cells = poses.reshape(PHASES, BANDS, height, 2, width).transpose(1, 3, 0, 2, 4)
    units = np.array([self_similarity(cell) for cell in cells.reshape(2 * BANDS, PHASES, -1)])
    # Nothing says which foot leads, so average the units that start on either, and keep each value once.
    step = PHASES // 2
    units += np.roll(units, (step, step), axis=(1, 2))
    first, second = np.triu_indices(PHASES, 1)
    distinct = (first < step) & ((second < step) | (second - step >= first))
    return np.sqrt(units[:, first[distinct], second[distinct]] / 2).ravel()


def _poses(rhythm: Rhythm) -> Floats:
    """The mean shrunk silhouette at each phase of the stride (12, 32, 32)."""
    strides = (np.arange(len(rhythm.frames)) / RATE - rhythm.phase) / rhythm.period
    offsets = strides - np.arange(PHASES)[:, None] / PHASES
    windows = np.exp(SHARPNESS * (np.cos(2 * np.pi * offsets) - 1)).astype(np.float32)
    return np.tensordot(windows / windows.sum(1, keepdims=True), shrink(rhythm.frames), 1)
