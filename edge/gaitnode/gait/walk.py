"""One person's aligned silhouettes over time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np

from gaitnode.arrays import Floats, Image, Integers
from gaitnode.gait.upright import lean_of, upright

SIZE = 64  # an aligned silhouette's rows and columns
RATE = 25.0  # frames a second after resampling
LONGEST_GAP = 0.3  # seconds without a silhouette that resampling still bridges
SIDEWAYS_SPEED = 0.08  # body heights a second across the picture; about 6 degrees off head-on
LEVEL = 0.03  # body heights a second by which the feet may drift up or down the picture on a level path

Direction = Literal["left", "right", "towards", "away"]


@dataclass(frozen=True, eq=False)
class Walk:
    """Silhouettes as they were seen. Cues read the resampled, left-facing `frames`."""

    silhouettes: Image  # (n, 64, 64), 0 or 1: full height, with the median column at 32
    times: Floats  # (n,) seconds, rising
    boxes: Floats  # (n, 4) pixels: median column, top, width, height

    @classmethod
    def of(cls, silhouettes: Image, rate: float = RATE) -> Self:
        """Evenly timed silhouettes that already face left and have lost their boxes, as in gait data sets."""
        count = len(silhouettes)
        return cls(silhouettes, np.arange(count) / rate, np.tile(np.array([0, 0, SIZE, SIZE], np.float32), (count, 1)))

    @property
    def seconds(self) -> float:
        """Time in view, gaps left out."""
        steps = np.diff(self.times)
        return float(steps[steps <= LONGEST_GAP].sum())

    @cached_property
    def speed(self) -> float:
        """Body heights a second across the picture, positive to the right."""
        travel = np.diff(self.boxes[:, 0]) / self.boxes[1:, 3]
        return float(travel.sum() / max(self.times[-1] - self.times[0], 1 / RATE))

    @property
    def direction(self) -> Direction:
        growth = np.log(self.boxes[-3:, 3].mean() / self.boxes[:3, 3].mean())
        if abs(self.speed) > 3 * SIDEWAYS_SPEED or abs(growth) < 0.05:
            return "right" if self.speed > 0 else "left"
        return "towards" if growth > 0 else "away"

    @property
    def side(self) -> str:
        """What the camera sees of the walker. Left and right are one, since cues mirror them."""
        return "side" if self.direction in ("left", "right") else self.direction

    @cached_property
    def lean(self) -> float:
        """Degrees by which the camera tilts the walker, positive if the head is to the left of the feet.

        A camera tilts the path too. On a level one, whoever leans forward is running or stooping, and this is 0.
        """
        lean, (_, tops, _, heights) = lean_of(self.silhouettes), self.boxes.T
        if not tops.any() or len(tops) < 2:  # cropped silhouettes have no path
            return lean
        climb = np.polyfit(self.times - self.times[0], (tops + heights) / heights.mean(), 1)[0]
        level = abs(climb) < LEVEL + abs(self.speed * np.radians(lean)) / 3
        backwards = abs(self.speed) > SIDEWAYS_SPEED and lean * self.speed > 0
        return 0.0 if level and not backwards else lean

    @cached_property
    def facing_left(self) -> Image:
        """All the silhouettes, upright, and mirrored about column 32 if the walker heads right."""
        silhouettes = upright(self.silhouettes, self.lean)
        return np.roll(silhouettes[..., ::-1], 1, axis=2) if self.speed > SIDEWAYS_SPEED else silhouettes

    def nearest(self, times: Floats) -> Integers:
        """The index of the silhouette closest to each time."""
        return np.searchsorted((self.times[1:] + self.times[:-1]) / 2, times)

    @cached_property
    def resampled(self) -> Integers:
        """Indices that play the longest unbroken stretch at `RATE`."""
        stretches = np.split(self.times, np.flatnonzero(np.diff(self.times) > LONGEST_GAP) + 1)
        longest = max(stretches, key=np.ptp)
        return self.nearest(longest[0] + np.arange(round(np.ptp(longest) * RATE) + 1) / RATE)

    @cached_property
    def frames(self) -> Image:
        """(t, 64, 64), 0 or 1: the longest unbroken stretch at `RATE`, facing left."""
        return self.facing_left[self.resampled]

    def first(self, seconds: float) -> Self:
        """The walk as it stood when it had been in view for that long."""
        steps = np.diff(self.times)
        count = 2 + int(np.searchsorted(np.cumsum(steps * (steps <= LONGEST_GAP)), seconds - 1e-4))
        return type(self)(self.silhouettes[:count], self.times[:count], self.boxes[:count])
