"""Other clothes, cameras and segmenters, imitated on one walk's silhouettes."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

Frames = NDArray[np.uint8]  # (frames, 64, 64), 0 or 255
Change = Callable[[Frames, np.random.Generator], Frames]


def vary(frames: Frames, rng: np.random.Generator) -> Frames:
    """Apply one random set of changes to all the frames."""
    changes = (jacket, 0.25), (long_hem, 0.1), (luggage, 0.08), (camera, 0.4), (outline, 0.3)
    return spoil(_by_chance(frames, rng, *changes), rng)


def spoil(frames: Frames, rng: np.random.Generator) -> Frames:
    """Only the faults of a segmenter."""
    return _by_chance(frames, rng, (damage, 0.12), (camouflage, 0.18))


def _by_chance(frames: Frames, rng: np.random.Generator, *changes: tuple[Change, float]) -> Frames:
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
    """Hang a coat or skirt from the hips: it hides the gap between the thighs."""
    rows = slice(rng.integers(24, 32), rng.integers(38, 52))
    band = np.maximum.accumulate(frames[:, rows], axis=1) if rng.random() < 0.3 else frames[:, rows]
    dressed = frames.copy()
    dressed[:, rows] = np.maximum.accumulate(band, axis=2) & np.maximum.accumulate(band[..., ::-1], axis=2)[..., ::-1]
    return dressed


def luggage(frames: Frames, rng: np.random.Generator) -> Frames:
    centre = (32 + int(rng.integers(-8, 9)), int(rng.integers(16, 40)))
    axes = (int(rng.integers(3, 7)), int(rng.integers(4, 10)))
    bag = np.zeros(frames.shape[1:], np.uint8)
    cv2.ellipse(bag, centre, axes, rng.uniform(-20, 20), 0, 360, 255, -1)
    return frames | bag


def camera(frames: Frames, rng: np.random.Generator) -> Frames:
    """Lean, stretch and foreshorten, as another mounting or lens does."""
    y, x = np.mgrid[-1:1:64j, -1:1:64j]
    lean, roll, stretch, keystone, pitch = rng.normal(0, (0.04, 0.06, 0.05, 0.05, 0.03))
    top, bottom = rng.normal(0, 0.015, 2)
    columns = x * (1 + stretch + keystone * y) + lean * y
    rows = y + roll * x + pitch * (1 - y * y) + top * (1 - y) / 2 + bottom * (1 + y) / 2
    grid = (np.dstack([columns, rows]) * 31.5 + 31.5).astype(np.float32)
    moved: Frames = np.stack([cv2.remap(frame, grid, None, cv2.INTER_LINEAR) > 127 for frame in frames]) * np.uint8(255)
    return moved


def outline(frames: Frames, rng: np.random.Generator) -> Frames:
    """Round the outline off, thinner or fatter, as a small or blurred picture does."""
    blurred = cv2.GaussianBlur(frames.reshape(-1, 64), (5, 5), rng.uniform(0.7, 1.3), sigmaY=0.7)
    return (blurred.reshape(frames.shape) > rng.uniform(60, 190)) * np.uint8(255)


def damage(frames: Frames, rng: np.random.Generator) -> Frames:
    """Lose a patch that matches the background, or gain a shadow at the feet."""
    damaged = frames.copy()
    hit = rng.random(len(frames)) < rng.uniform(0.4, 1.5)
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
    top, bottom = (
        (rng.integers(30, 42), rng.integers(54, 63))
        if rng.random() < 0.5
        else (rng.integers(7, 14), rng.integers(18, 36))
    )
    coarse = rng.standard_normal((len(frames) * rng.integers(10, 24), rng.integers(8, 20)), np.float32)
    noise = cv2.resize(coarse, (64, len(frames) * 64)).reshape(frames.shape)
    holes = noise > rng.normal(rng.uniform(-0.3, 0.8), 0.4, (len(frames), 1, 1))
    eaten = frames.copy()
    eaten[:, top:bottom] *= ~holes[:, top:bottom]
    return eaten
