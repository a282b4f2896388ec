"""Telling a walker from their reflection in a glossy floor."""

from dataclasses import replace

import cv2
import numpy as np

from gaitnode.arrays import Floats, Image
from gaitnode.vision.refiner import Refiner
from gaitnode.vision.sighting import Sighting
from gaitnode.vision.silhouette import Box

LEAST_LIKENESS = 0.7  # correlation with the mirror image
LOOK_DOWN = 1.4  # body heights from the head: shins mirror each other, but the floor beneath them mirrors no trunk
SLIVER = 0.08  # body heights from the picture's side; less of a body is a bar, which mirrors itself anywhere
UPSIDE_DOWN = 1.5  # how much vaguer, or how much less like the walker, a figure gets by being upside down
SOLES = 0.08  # body heights by which feet may pass the floor's line

# A stretch of the picture is sampled upright for each roll that a camera may have, and tried against each floor.
_SIZE = 40  # rows, and columns, which are half as far apart
_ROLLS = np.radians(np.arange(-16, 17, 2))
_FLOORS = np.arange(0.3 * _SIZE, 0.8 * _SIZE, 0.5)
_ROWS = np.arange(_SIZE)
_MIRRORED = (2 * _FLOORS[:, None] - 1 - _ROWS).astype(int)  # (floors, rows)
_COMPARED = ((_MIRRORED >= 0) & (_MIRRORED < _ROWS)).astype(np.float32)
_MIRRORED = _MIRRORED.clip(0, _SIZE - 1)
_GRID = (_ROWS + 0.5 - _SIZE / 2) / 2 + 1j * (_ROWS[:, None] + 0.5 - _SIZE / 2)
_ROLLED = 2 * np.exp(1j * _ROLLS)[:, None, None] * _GRID + _SIZE * (1 + 1j)
_SAMPLES = np.ravel_multi_index((_ROLLED.imag.astype(int), _ROLLED.real.astype(int)), (2 * _SIZE,) * 2, mode="clip")


def without_reflection(
    refiner: Refiner, picture: Image, background: Image, seen: Sighting, doubt: float, *, confirmed: bool = False
) -> Sighting:
    """The sighting, cut again if it takes in the walker's reflection.

    The refiner leaves a reflection out of a crop that fits the walker, but takes both for one tall person in a crop
    that fits both. So symmetry proposes where the floor is, and the refiner confirms that the feet end there.
    Once that is `confirmed` for a walker, the refiner is shown nothing beneath the floor.
    """
    x, top, width, height = seen.box
    if not SLIVER * height < x < picture.shape[1] - SLIVER * height:
        return seen
    found = _floor(picture, background, x, top, min(top + LOOK_DOWN * height, len(picture)))
    if not found:
        return seen
    floor, slant = found
    walker: Sighting | None = seen
    if floor < top + (1 - SOLES / 2) * height:
        guess = Box(x + slant * (floor - top - height) / 2, top, width, floor - top)
        lowest = floor + SOLES / 2 * guess.height if confirmed else np.inf
        walker = refiner.find(picture, background, guess, seen.time, doubt, lowest)
    return replace(walker, reflected=True) if walker and _stands_on(walker.box, floor) else seen


def mirrors(picture: Image, background: Image, seen: Sighting, walker: Sighting) -> bool:
    """Whether `seen` is the walker's reflection, or a piece of it."""
    box, body = seen.box, walker.box
    drop = box.top + box.height / 2 - body.top - body.height / 2
    if not (body.height / 2 < drop < 2.5 * body.height and abs(box.x - body.x) < drop / 2):
        return False
    if _is_upright(seen, walker):
        return False
    bottom = max(box.top + box.height, body.top + 2 * body.height)
    x = body.x + (box.x - body.x) * (bottom - body.top - body.height) / 2 / drop
    found = _floor(picture, background, x, body.top, min(bottom, len(picture)))
    return found is not None and _stands_on(body, found[0])


def _is_upright(seen: Sighting, walker: Sighting) -> bool:
    """Someone who keeps step nearer the camera is nearly a mirror image, but the right way up."""
    upright, upturned = (np.count_nonzero(seen.silhouette != walker.silhouette[::way]) for way in (1, -1))
    return bool(UPSIDE_DOWN * upright < upturned) and seen.vagueness < UPSIDE_DOWN * walker.vagueness


def _stands_on(body: Box, floor: float) -> bool:
    return body.top + (1 - SOLES) * body.height < floor


def _floor(picture: Image, background: Image, x: float, top: float, bottom: float) -> tuple[float, float] | None:
    """The row below which a fainter mirror image lies, if any, and the columns that the mirroring shifts a row."""
    edges = _edges(picture, background, x, top, bottom)
    products = edges @ edges.transpose(0, 2, 1)
    energy = products[:, _ROWS, _ROWS]
    shared = np.einsum("afr,fr->af", products[:, _ROWS, _MIRRORED], _COMPARED)
    below, above = energy @ _COMPARED.T, np.einsum("afr,fr->af", energy[:, _MIRRORED], _COMPARED)
    likeness = shared / (np.sqrt(below * above) + 1) * (below < above)
    if likeness.max() < LEAST_LIKENESS:
        return None
    roll, floor = np.unravel_index(likeness.argmax(), likeness.shape)
    return float(top + (bottom - top) * _FLOORS[floor] / _SIZE), float(-np.tan(_ROLLS[roll]))


def _edges(picture: Image, background: Image, x: float, top: float, bottom: float) -> Floats:
    """The upright edges of what differs from the background: (rolls, rows, columns)."""
    step = (bottom - top) / _SIZE / 2
    to_picture = np.array([[step, 0, x - step * _SIZE], [0, step, top + (step - 1) / 2]])
    now, before = (
        cv2.warpAffine(each, to_picture, (2 * _SIZE, 2 * _SIZE), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        for each in (picture, background)
    )
    edges = cv2.Sobel(cv2.subtract(now, before, dtype=cv2.CV_32F), -1, 1, 0)
    return np.asarray(edges.take(_SAMPLES), np.float32)
