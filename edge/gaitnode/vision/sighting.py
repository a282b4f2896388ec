"""One person in one frame."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from gaitnode.arrays import Floats, Image
from gaitnode.refusal import Refusal
from gaitnode.video.frame import Frame
from gaitnode.vision.silhouette import Box

SMALLEST_HEIGHT = 32  # pixels; below this a silhouette has no legs to speak of
VAGUE = 0.45  # a vagueness beyond that of a person who is seen well
SIDE_MARGINS = 2.5  # many cameras leave a few dark columns at each side, behind which a walker is already cut

Region = tuple[float, float, float, float]  # left, top, right, bottom, as fractions of the picture


@dataclass(frozen=True, eq=False)
class Sighting:
    time: float
    box: Box  # in the frame's own pixels
    silhouette: Image  # (64, 64), aligned
    mask: Image  # 0..255, at any scale
    extent: tuple[float, float, float, float]  # what `mask` covers: left, top, width, height in pixels
    tones: Floats  # brightness from head to foot, against the scene's: tells people apart across a gap
    contrast: float  # mean difference from the background, in grey levels
    vagueness: float  # undecided pixels over the body's: about 0.25 for a person, twice that for a shadow or a car
    hollows: float  # see `hollows`
    fault: Refusal | None  # why the silhouette is of no use for recognition
    reflected: bool = False  # whether a reflection in the floor was found, and left out


class Velocity(NamedTuple):
    """Pixels a second."""

    across: float = 0.0
    down: float = 0.0

    def updated(self, before: Sighting, now: Sighting, memory: float) -> "Velocity":
        """With one more step, averaged over about `memory` seconds."""
        elapsed = now.time - before.time
        span = max(elapsed, memory)
        return Velocity(
            self.across + (now.box.x - before.box.x - self.across * elapsed) / span,
            self.down + (now.box.top - before.box.top - self.down * elapsed) / span,
        )

    def predict(self, sighting: Sighting, time: float) -> Box:
        (x, top, width, height), elapsed = sighting.box, time - sighting.time
        return Box(x + self.across * elapsed, top + self.down * elapsed, width, height)


class Segmenter(Protocol):
    @property
    def wanted_from(self) -> float:
        """The time before which it would skip any further frame."""

    def feed(self, frame: Frame) -> list["FrameSightings"]:
        """What became known with this frame. A segmenter may hold frames back, or skip them."""

    def flush(self) -> list["FrameSightings"]:
        """Give up the frames held back, and start afresh."""


@dataclass(frozen=True)
class FrameSightings:
    """Everyone in view at one moment."""

    time: float
    sightings: list[Sighting]
    disturbed: bool = False  # the whole picture changed, so no track carries over


def hollows(body: Image, clear: Image | bool = True) -> float:
    """How much `clear` background shows within a body's convex hull, as beside a neck, over the body's own area."""
    hull = cv2.fillConvexPoly(np.zeros_like(body), cv2.convexHull(cv2.findNonZero(body)), 1)
    beyond_ragged_edge = hull > cv2.dilate(body, np.ones((3, 3), np.uint8))
    return np.count_nonzero(beyond_ragged_edge & clear) / np.count_nonzero(body)


def placement_fault(box: Box, left: float, shape: tuple[int, ...], margin: float) -> Refusal | None:
    """Whether a body whose leftmost column is `left` is too small, or within `margin` pixels of the frame's edge."""
    beside = min(left, shape[1] - left - box.width) / SIDE_MARGINS
    if min(beside, box.top, shape[0] - box.top - box.height) < margin:
        return Refusal.CUT
    return Refusal.SMALL if box.height < SMALLEST_HEIGHT else None
