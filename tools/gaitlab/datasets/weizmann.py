"""The Weizmann actions (Gorelick, Blank, Shechtman, Irani, Basri 2007), from their file of masks."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gaitnode.arrays import Image
from gaitnode.errors import GaitError
from gaitnode.gait.walk import RATE, Walk
from gaitnode.vision.silhouette import align


@dataclass(frozen=True, eq=False)
class Clip:
    person: str
    action: str  # bend, jack, jump, pjump, run, side, skip, walk, wave1 or wave2
    walk: Walk


def read_weizmann(path: Path) -> list[Clip]:
    """Read a MATLAB file that holds `original_masks`."""
    from scipy.io.matlab import MatReadError, loadmat  # here, so that only this reader needs the lab extra

    try:
        with path.open("rb") as file:
            masks = loadmat(file, variable_names=["original_masks"])["original_masks"][0, 0]
    except OSError as error:
        raise GaitError(f"cannot read {path}: {error.strerror or 'it is cut short'}") from error
    except (KeyError, IndexError, TypeError, ValueError, MatReadError, zlib.error) as error:
        raise GaitError(f"{path} is not the Weizmann file of masks: expected `original_masks` in it") from error
    return [_clip(name, np.moveaxis(masks[name], 2, 0)) for name in masks.dtype.names]


def _clip(name: str, masks: Image) -> Clip:
    person, action = name.split("_")
    seen = np.flatnonzero(masks.any((1, 2)))
    aligned = [align(np.ascontiguousarray(masks[index] > 0) * np.uint8(255)) for index in seen]
    walk = Walk(np.array([a.silhouette for a in aligned]), seen / RATE, np.array([a.box for a in aligned]))
    # A digit numbers a second take, except in the names of the one-handed and two-handed waves.
    return Clip(person, action if action.startswith("wave") else action.rstrip("12"), walk)
