"""Imitated cameras for the calibration.

Many have an oddity that the network never met in training. The verdict must be safe on real cameras that nobody
thought of, and only such oddities show what that takes. So none of them may be moved into `augment`.
"""

from typing import Literal

import cv2
import numpy as np

from gaitlab.training import augment
from gaitlab.training.augment import Frames, X, Y, realigned, warped
from gaitnode.gait.walk import RATE, SIZE, Walk

Kind = Literal["recorded", "ordinary", "awkward", "strange"]
SECONDS_IN_VIEW = (1.2, 4.5)


def filmed(walk: Walk, kind: Kind, seed: int, rng: np.random.Generator) -> Walk:
    """The walk as the camera of this kind and seed shows it. `rng` gives what differs from one pass to the next."""
    camera = np.random.default_rng(seed)
    count = round(RATE * np.exp(camera.uniform(*np.log(SECONDS_IN_VIEW))) * rng.uniform(0.85, 1.15))
    start = rng.integers(max(len(walk.times) - count, 0) + 1)
    frames = walk.silhouettes[start : start + count] * np.uint8(255)
    if kind != "recorded":
        frames = augment.by_chance(
            frames, rng, (_another_path, 0.6), (augment.damage, 0.05), (augment.camouflage, 0.05)
        )
        frames = augment.by_chance(frames, camera, (augment.lens, 0.8))
        if oddities := {"awkward": _AWKWARD, "strange": _STRANGE}.get(kind):
            frames = oddities[seed % len(oddities)](frames, camera)
        frames = augment.by_chance(frames, camera, (augment.outline, 0.7))
    return Walk.of(frames // 255)


def _another_path(frames: Frames, rng: np.random.Generator) -> Frames:
    """Outside a studio, nobody passes twice on the very same line."""
    lean, slope, stretch = rng.normal(0, (0.02, 0.03, 0.015))
    return warped(frames, X * (1 + stretch) + lean * Y, Y + slope * X)


def _tilted(frames: Frames, rng: np.random.Generator) -> Frames:
    turn = cv2.getRotationMatrix2D((40, 40), rng.uniform(5, 20) * rng.choice([-1, 1]), 1)
    padded = np.pad(frames, ((0, 0), (8, 8), (8, 8)))
    return realigned(np.array([cv2.warpAffine(frame, turn, (80, 80)) > 127 for frame in padded]) * np.uint8(255))


def _behind_a_table(frames: Frames, rng: np.random.Generator) -> Frames:
    return realigned(frames[:, : rng.integers(42, 60)])


def _under_a_lintel(frames: Frames, rng: np.random.Generator) -> Frames:
    return realigned(frames[:, rng.integers(4, 22) :])


def _squeezed(frames: Frames, rng: np.random.Generator) -> Frames:
    """A stream with the wrong aspect ratio."""
    return warped(frames, X * rng.uniform(1.15, 1.45) ** rng.choice([-1, 1]), Y)


def _bent(frames: Frames, rng: np.random.Generator) -> Frames:
    """A fisheye lens, or uneven glass."""
    across, down = (cv2.resize(rng.normal(0, 0.07, (4, 4)), (SIZE, SIZE), interpolation=cv2.INTER_CUBIC) for _ in "xy")
    return realigned(warped(frames, X + across, Y + down))


def _coarse(frames: Frames, rng: np.random.Generator) -> Frames:
    """A walker who is far away or out of focus."""
    spread, level = rng.uniform(1.5, 2.5), rng.uniform(50, 140)
    return realigned(np.array([cv2.GaussianBlur(frame, (0, 0), spread) > level for frame in frames]) * np.uint8(255))


def _shadowed(frames: Frames, rng: np.random.Generator) -> Frames:
    """A shadow on the wall just behind, up to some height."""
    shadow = np.roll(frames, rng.integers(3, 9) * rng.choice([-1, 1]), axis=2)
    shadow[:, : rng.integers(0, 45)] = 0
    return realigned(frames | shadow)


def _ghosted(frames: Frames, rng: np.random.Generator) -> Frames:
    """Noise reduction leaves limbs where they were a moment ago."""
    return frames | np.roll(frames, (rng.integers(2, 5), rng.integers(0, 3)), axis=(0, 2))


def _mirrored(frames: Frames, rng: np.random.Generator) -> Frames:
    """Much of the legs' reflection."""
    return realigned(np.concatenate([frames, frames[:, : -rng.integers(8, 24) : -1]], axis=1))


def _fenced(frames: Frames, rng: np.random.Generator) -> Frames:
    """Upright bars, which the walker passes."""
    spacing, width, top = rng.integers((8, 2, 0), (16, 4, 36))
    bars = (np.arange(SIZE) - 2 * np.arange(len(frames))[:, None, None]) % spacing < width
    fenced: Frames = frames * ~(bars & (np.arange(SIZE)[:, None] >= top))
    return fenced


_AWKWARD = (_tilted, _behind_a_table, _under_a_lintel, augment.from_above, augment.long_hem, augment.smear)
_STRANGE = (_squeezed, _bent, _coarse, _shadowed, _ghosted, _mirrored, _fenced)
