"""Where a track was in every frame, including those that the segmenter skipped."""

import zlib
from bisect import bisect_right
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from gaitnode.arrays import Image
from gaitnode.gait.walk import LONGEST_GAP
from gaitnode.refusal import Refusal
from gaitnode.vision.sighting import Sighting
from gaitnode.vision.silhouette import Box


@dataclass(frozen=True)
class Cutout:
    """One person's pixels in one frame."""

    mask: Image  # 0 or 255, cropped to the body
    left: int
    top: int
    fault: Refusal | None

    @property
    def window(self) -> tuple[slice, slice]:
        """The rows and columns of the frame that `mask` covers."""
        return slice(self.top, self.top + self.mask.shape[0]), slice(self.left, self.left + self.mask.shape[1])


class _Mark(NamedTuple):
    """What is kept of a sighting: a long video has too many to keep whole."""

    time: float
    box: Box
    extent: tuple[float, float, float, float]
    fault: Refusal | None
    columns: int
    packed: bytes


class Trail:
    def __init__(self) -> None:
        self._marks: list[_Mark] = []

    @property
    def start(self) -> float:
        return self._marks[0].time

    @property
    def end(self) -> float:
        return self._marks[-1].time

    def add(self, sighting: Sighting) -> None:
        mask = sighting.mask
        packed = zlib.compress(mask.tobytes(), 1)
        self._marks.append(_Mark(sighting.time, sighting.box, sighting.extent, sighting.fault, mask.shape[1], packed))

    def cutout(self, time: float, shape: tuple[int, ...]) -> Cutout | None:
        """In a frame of this shape, from `start` to just past `end`. None while the person was lost."""
        index = bisect_right(self._marks, time, key=lambda mark: mark.time)
        latest = self._marks[index - 1]
        if time == latest.time or len(self._marks) == 1:
            return _placed(latest, 0, 0, latest.fault, shape)
        before, after = self._marks[index - 1 : index + 1] if time < self.end else self._marks[-2:]
        if after.time - before.time > LONGEST_GAP:
            return None
        nearest = min(before, after, key=lambda mark: abs(mark.time - time))
        across, down = np.subtract(after.box[:2], before.box[:2]) * (time - nearest.time) / (after.time - before.time)
        fault = Refusal.OVERLAP if Refusal.OVERLAP in (before.fault, after.fault) else nearest.fault
        return _placed(nearest, across, down, fault, shape)


def _placed(mark: _Mark, across: float, down: float, fault: Refusal | None, shape: tuple[int, ...]) -> Cutout | None:
    mask = np.frombuffer(zlib.decompress(mark.packed), np.uint8).reshape(-1, mark.columns)
    corner, size = np.add(mark.extent[:2], (across, down)), np.array(mark.extent[2:])
    first, last = np.floor(corner).clip(0), np.minimum(np.ceil(corner + size), shape[::-1])
    if (last <= first).any():
        return None
    # An extent runs between the edges of pixels, whereas a warp maps their centres.
    step = mask.shape[::-1] / size
    to_mask = np.column_stack([np.diag(step), (first + 0.5 - corner) * step - 0.5])
    window = (last - first).astype(int).tolist()
    soft = cv2.warpAffine(mask, to_mask, window, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    x, y, width, height = cv2.boundingRect(solid := (soft > 127) * np.uint8(255))
    return Cutout(solid[y : y + height, x : x + width], int(first[0]) + x, int(first[1]) + y, fault) if width else None
