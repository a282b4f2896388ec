"""Cutting one person out of a picture with the mask refiner network."""

import cv2
import numpy as np

from gaitnode.arrays import Image, as_image
from gaitnode.network import Network
from gaitnode.refusal import Refusal
from gaitnode.vision.background import brightness
from gaitnode.vision.sighting import Sighting, hollows, placement_fault
from gaitnode.vision.silhouette import Box, align

CROP_HEIGHT, CROP_WIDTH = 96, 64
PERSON_HEIGHT = 74  # in the crop, nominally
NOBODY, ONE, SEVERAL = range(3)
LEAST_AREA = 120  # crop pixels; a whole person has about 900
HOPELESS_VAGUENESS = 1.3
CLEAR_CHANGE = 0.25  # of a body's contrast: where less has changed, the background shows
MOST_CROPS = 4  # a crop grows by under a third each time, so this reaches a whole body from its trunk
OFF_CENTRE = 0.13  # of a body's height: beyond this the crop is taken again


def glimpse(picture: Image, box: Box) -> Image:
    """A thumbnail of a box and its surroundings, for telling cheaply whether anything there has changed."""
    return _crop(picture, *_window(box), shrink=2)


class Refiner:
    def __init__(self, network: Network) -> None:
        self._network = network

    def find(
        self, picture: Image, background: Image, guess: Box, time: float, doubt: float, floor: float = np.inf
    ) -> Sighting | None:
        """The person near `guess` and above the row `floor`, unless the chance that nobody is there exceeds `doubt`."""
        for _ in range(MOST_CROPS):
            sighting = self._cut(picture, background, guess, time, doubt, floor)
            if sighting is None or sighting.fault == Refusal.CUT:
                break
            box = sighting.box
            if (
                max(abs(box.x - guess.x), abs(box.top - guess.top), abs(box.height - guess.height))
                < OFF_CENTRE * box.height
            ):
                break
            guess = box
        return sighting

    def _cut(
        self, picture: Image, background: Image, guess: Box, time: float, doubt: float, floor: float
    ) -> Sighting | None:
        left, top, scale = _window(guess)
        crop, behind = _crop(picture, left, top, scale), _crop(background, left, top, scale)
        beneath = round(min((floor - top) / scale, CROP_HEIGHT))
        crop[beneath:] = behind[beneath:]
        chances = self._network(np.array([[crop, behind]], np.float32))[0]
        if chances[NOBODY] > doubt:
            return None
        mask = _without_specks(as_image(cv2.convertScaleAbs(chances[3:].reshape(crop.shape), alpha=255)))
        solid = (mask > 127).view(np.uint8)
        area, undecided = cv2.countNonZero(solid), cv2.countNonZero(cv2.inRange(mask, (51,), (204,)))
        if area < LEAST_AREA or undecided > HOPELESS_VAGUENESS * area:
            return None
        aligned = align(mask)
        x, y, width, height = aligned.box
        box = Box(left + x * scale, top + y * scale, width * scale, height * scale)
        fault = placement_fault(box, left + cv2.boundingRect(solid)[0] * scale, picture.shape, margin=0.75 * scale)
        bands = [slice(int(y + height * band / 4), int(y + height * (band + 1) / 4) + 1) for band in range(4)]
        change = cv2.absdiff(crop, behind)
        contrast = cv2.mean(change, solid)[0]
        return Sighting(
            time,
            box,
            aligned.silhouette,
            mask,
            extent=(left, top, CROP_WIDTH * scale, CROP_HEIGHT * scale),
            tones=np.array([cv2.mean(crop[rows], solid[rows])[0] for rows in bands])
            / brightness(background[::16, ::16]),
            contrast=contrast,
            vagueness=undecided / area,
            hollows=hollows(solid, ((change < CLEAR_CHANGE * contrast) & (behind > 0)).view(np.uint8)),
            fault=fault or (Refusal.OVERLAP if chances[SEVERAL] > 0.5 else None),
        )


def _window(box: Box) -> tuple[float, float, float]:
    """The crop's left and top in the picture, and the picture's pixels to one of its own."""
    scale = box.height / PERSON_HEIGHT
    return box.x - scale * CROP_WIDTH / 2, box.top - scale * (CROP_HEIGHT - PERSON_HEIGHT) / 2, scale


def _crop(picture: Image, left: float, top: float, scale: float, shrink: int = 1) -> Image:
    """Black beyond the picture's edge. A large walker is sampled finer and averaged down, against aliasing."""
    fine = 2 if scale > 1.6 * shrink**2 else 1
    step = scale / fine
    to_picture = np.array([[step, 0, left + (step - 1) / 2], [0, step, top + (step - 1) / 2]])
    crop = cv2.warpAffine(
        picture, to_picture, (CROP_WIDTH * fine, CROP_HEIGHT * fine), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    return as_image(cv2.resize(crop, (CROP_WIDTH // shrink, CROP_HEIGHT // shrink), interpolation=cv2.INTER_AREA))


def _without_specks(mask: Image) -> Image:
    """Blank what is small and not joined, even faintly, to the body."""
    count, labels = cv2.connectedComponents((mask > 60).view(np.uint8))
    if count <= 2:
        return mask
    blobs = np.asarray(labels, np.int32)
    areas = np.bincount(blobs.ravel())
    areas[0] = 0
    cleaned: Image = mask * (areas > 0.08 * areas.max())[blobs]
    return cleaned
