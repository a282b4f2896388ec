"""Other clothes, cameras and segmenters, imitated on one walk's silhouettes.

A change draws the same numbers whoever it is applied to. So one seed gives many people the very same oddity.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitnode.arrays import Floats
from gaitnode.vision.silhouette import align

Frames = NDArray[np.uint8]  # (frames, 64, 64), 0 or 255
Change = Callable[[Frames, np.random.Generator], Frames]

PLAIN_CHANCE = 0.12
Y, X = np.mgrid[-1:1:64j, -1:1:64j]


def vary(frames: Frames, rng: np.random.Generator) -> Frames:
    """Random clothes, camera and segmenter, for a recorded walk."""
    if rng.random() < PLAIN_CHANCE:
        return frames
    optics = (lens, 0.45), (from_above, 0.1), (outline, 0.3)
    return spoil(by_chance(frames, rng, *CLOTHES, *optics), rng)


def spoil(frames: Frames, rng: np.random.Generator) -> Frames:
    """Only the faults of a scene and a segmenter."""
    faults = (smear, 0.06), (damage, 0.1), (camouflage, 0.14), (rail, 0.04)
    return by_chance(frames, rng, *faults, (reflection, 0.05), (trimmed, 0.06), (hidden, 0.13))


def by_chance(frames: Frames, rng: np.random.Generator, *changes: tuple[Change, float]) -> Frames:
    for change, chance in changes:
        if rng.random() < chance:
            frames = change(frames, rng)
    return frames


def jacket(frames: Frames, rng: np.random.Generator) -> Frames:
    """Thicken the trunk, by more on one side, tapering in from the shoulders."""
    top, bottom = rng.integers(7, 13), rng.integers(30, 44)
    dressed = frames.copy()
    for side in (-1, 1):
        for reach in range(1, rng.integers(1, 4) + 1):
            rows = slice(top + rng.integers(0, 3 * reach), bottom - rng.integers(0, 2 * reach))
            dressed[:, rows] |= np.roll(frames[:, rows], side * reach, axis=2)
    return dressed


def long_hem(frames: Frames, rng: np.random.Generator) -> Frames:
    """Hang a coat or skirt from the chest or hips, as far as the calves: it hides the gap between the legs."""
    rows = slice(rng.integers(18, 32), rng.integers(38, 56))
    band = np.maximum.accumulate(frames[:, rows], axis=1) if rng.random() < 0.5 else frames[:, rows]
    dressed = frames.copy()
    dressed[:, rows] = np.maximum.accumulate(band, axis=2) & np.maximum.accumulate(band[..., ::-1], axis=2)[..., ::-1]
    return dressed


def luggage(frames: Frames, rng: np.random.Generator) -> Frames:
    centre = (32 + int(rng.integers(-8, 9)), int(rng.integers(16, 40)))
    return frames | _ellipse(centre, (int(rng.integers(3, 7)), int(rng.integers(4, 10))), rng)


def headwear(frames: Frames, rng: np.random.Generator) -> Frames:
    """A hat or a hood."""
    centre = (31 + int(rng.integers(-1, 3)), int(rng.integers(2, 7)))
    return frames | _ellipse(centre, (int(rng.integers(4, 7)), centre[1]), rng)


CLOTHES = (jacket, 0.22), (long_hem, 0.16), (luggage, 0.06), (headwear, 0.04)


def lens(frames: Frames, rng: np.random.Generator) -> Frames:
    """Lean, stretch and foreshorten, as another mounting or lens does. A node sets stronger leans upright."""
    lean, roll, stretch, keystone, pitch = rng.normal(0, (0.045, 0.07, 0.05, 0.05, 0.03))
    top, bottom = rng.normal(0, 0.015, 2)
    rows = Y + roll * X + pitch * (1 - Y * Y) + top * (1 - Y) / 2 + bottom * (1 + Y) / 2
    return warped(frames, X * (1 + stretch + keystone * Y) + lean * Y, rows)


def from_above(frames: Frames, rng: np.random.Generator) -> Frames:
    """Roughly a view from up to 45 degrees above: a squat body, a large head, and feet on a sloping line."""
    elevation = np.radians(rng.uniform(10, 45))
    nearness, slope = np.sin(elevation) * rng.uniform((0.08, -0.4), (0.25, 0.4))
    rows = (Y + nearness) / (1 + nearness * Y) - 2 * nearness * (1 - Y * Y) + slope * X * (1 + Y) / 2
    return realigned(warped(frames, X * np.cos(elevation) ** 0.7 * (1 + nearness * Y), rows))


def outline(frames: Frames, rng: np.random.Generator) -> Frames:
    """Round the outline off, thinner or fatter, as a small or blurred picture does."""
    blurred = cv2.GaussianBlur(frames.reshape(-1, 64), (5, 5), rng.uniform(0.7, 1.3), sigmaY=0.7)
    return (blurred.reshape(frames.shape) > rng.uniform(60, 190)) * np.uint8(255)


def smear(frames: Frames, rng: np.random.Generator) -> Frames:
    """Blur along the walk, and most at the feet, as a slow shutter does at night."""
    rows = frames.reshape(-1, 64)
    body, feet = (cv2.blur(rows, (width, 1)).reshape(frames.shape) for width in (3, 2 * int(rng.integers(2, 5)) + 1))
    lowness = Y.clip(0).astype(np.float32)
    smeared: Frames = (body * (1 - lowness) + feet * lowness > rng.uniform(70, 180)) * np.uint8(255)
    return smeared


def damage(frames: Frames, rng: np.random.Generator) -> Frames:
    """Lose a patch that matches the background, or gain a shadow at the feet."""
    damaged = frames.copy()
    hit = _own(rng).random(len(frames)) < rng.uniform(0.4, 1.5)
    if rng.random() < 0.3:
        rows = slice(rng.integers(60, 63), 64)
        for _ in range(rng.integers(2, 9)):
            damaged[hit, rows] |= np.roll(damaged[hit, rows], rng.choice([-2, -1, 1, 2]), axis=2)
    else:
        top, left = rng.integers(0, 56), rng.integers(16, 40)
        damaged[hit, top : top + rng.integers(4, 14), left : left + rng.integers(4, 16)] = 0
    return damaged


def camouflage(frames: Frames, rng: np.random.Generator) -> Frames:
    """Eat flickering holes into a garment that matches the background. Unlearnt, it makes its wearers look alike."""
    top, bottom = rng.integers((30, 54), (42, 63)) if rng.random() < 0.5 else rng.integers((7, 18), (14, 36))
    coarse = _own(rng).standard_normal((len(frames) * rng.integers(10, 24), rng.integers(8, 20)), np.float32)
    noise = cv2.resize(coarse, (64, len(frames) * 64)).reshape(frames.shape)
    holes = noise > _own(rng).normal(rng.uniform(-0.3, 0.8), 0.4, (len(frames), 1, 1))
    eaten = frames.copy()
    eaten[:, top:bottom] *= ~holes[:, top:bottom]
    return eaten


def rail(frames: Frames, rng: np.random.Generator) -> Frames:
    """A banister or a fence's bars in front of the walker."""
    behind = frames.copy()
    for top in rng.integers(14, 58, rng.integers(1, 4)):
        behind[:, top : top + rng.integers(1, 6)] = 0
    return behind


def reflection(frames: Frames, rng: np.random.Generator) -> Frames:
    """What is left in the mask of the feet's reflection in the floor."""
    return realigned(np.concatenate([frames, frames[:, : -1 - rng.integers(1, 7) : -1]], axis=1))


def trimmed(frames: Frames, rng: np.random.Generator) -> Frames:
    """Lose too little of the head or feet for a node to notice."""
    rows = rng.integers(1, 5)
    return realigned(frames[:, rows:] if rng.random() < 0.4 else frames[:, :-rows])


def hidden(frames: Frames, rng: np.random.Generator) -> Frames:
    """Lose the head and chest, or the legs. A node gives the rest its place again, though never quite exactly."""
    head, error = rng.random() < 0.5, rng.normal(0, 0.025)
    seen = frames.copy()
    seen[:, slice(rng.integers(4, 30)) if head else slice(rng.integers(36, 60), 64)] = 0
    centred = np.array([np.roll(frame, 32 - _median_column(frame), axis=1) for frame in seen])
    return warped(centred, X * (1 + error), Y + error * (Y - 1 if head else Y + 1))


def warped(frames: Frames, columns: Floats, rows: Floats) -> Frames:
    """Each pixel is read from that column and row, which run from -1 to 1."""
    grid = (np.dstack([columns, rows]) * 31.5 + 31.5).astype(np.float32)
    moved: Frames = np.stack([cv2.remap(frame, grid, None, cv2.INTER_LINEAR) > 127 for frame in frames]) * np.uint8(255)
    return moved


def realigned(masks: Frames) -> Frames:
    """Masks of any size, as a node would cut them."""
    blank = np.zeros((64, 64), np.uint8)
    return np.array([align(mask).silhouette if mask.any() else blank for mask in masks]) * np.uint8(255)


def _ellipse(centre: tuple[int, int], axes: tuple[int, int], rng: np.random.Generator) -> Frames:
    shape = np.zeros((64, 64), np.uint8)
    cv2.ellipse(shape, centre, axes, rng.uniform(-20, 20), 0, 360, 255, -1)
    return shape


def _median_column(frame: Frames) -> int:
    area = frame.sum(0).cumsum()
    return round(float(np.interp(area[-1] / 2, area, np.arange(1, 65))))


def _own(rng: np.random.Generator) -> np.random.Generator:
    """For draws whose number depends on the walk's length, which would shift all that follow."""
    return np.random.default_rng(rng.integers(2**32))
