"""Cutting one person out of a picture with the mask refiner network."""

from dataclasses import replace

import cv2
import numpy as np

from gaitnode.arrays import Image
from gaitnode.network import Network
from gaitnode.vision.sighting import Sighting, placement_fault
from gaitnode.vision.silhouette import Box, align

CROP_HEIGHT, CROP_WIDTH = 96, 64
PERSON_HEIGHT = 74  # in the crop, nominally
NOBODY, ONE, SEVERAL = range(3)
LEAST_AREA = 120  # crop pixels; a whole person has about 900
OFF_CENTRE = 0.13  # of a body's height: beyond this the crop is taken again


class Refiner:
    def __init__(self, network: Network) -> None:
        self._network = network

    def find(self, picture: Image, background: Image, guess: Box, time: float, doubt: float) -> Sighting | None:
        """The person near `guess`, unless the chance that nobody is there exceeds `doubt`."""
        for _ in range(4):
            sighting = self._cut(picture, background, guess, time, doubt)
            if sighting is None or sighting.fault == "cut by the edge":
                break
            box = sighting.box
            if (
                max(abs(box.x - guess.x), abs(box.top - guess.top), abs(box.height - guess.height))
                < OFF_CENTRE * box.height
            ):
                break
            guess = box
        return sighting

    def _cut(self, picture: Image, background: Image, guess: Box, time: float, doubt: float) -> Sighting | None:
        scale = guess.height / PERSON_HEIGHT
        left, top = guess.x - scale * CROP_WIDTH / 2, guess.top - scale * (CROP_HEIGHT - PERSON_HEIGHT) / 2
        crop, behind = _crop(picture, left, top, scale), _crop(background, left, top, scale)
        chances = self._network(np.array([[crop, behind]], np.float32))[0]
        heads, mask = chances[:3], (chances[3:].reshape(crop.shape) * 255).astype(np.uint8)
        if heads[NOBODY] > doubt or (mask := _main_body(mask)).sum() < 255 * LEAST_AREA:
            return None
        aligned = align(mask)
        x, y, width, height = aligned.box
        box = Box(left + x * scale, top + y * scale, width * scale, height * scale)
        solid = (mask > 127).view(np.uint8)
        fault = placement_fault(box, left + cv2.boundingRect(solid)[0] * scale, picture.shape, margin=0.75 * scale)
        bands = np.linspace(y, y + height, 5)[:-1].astype(int)
        tones = np.add.reduceat((crop * solid).sum(1), bands) / np.add.reduceat(solid.sum(1), bands).clip(1)
        sighting = Sighting(
            time,
            box,
            aligned.silhouette,
            mask,
            extent=(left, top, CROP_WIDTH * scale, CROP_HEIGHT * scale),
            tones=tones / (cv2.mean(background[::16, ::16])[0] + 25),
            contrast=cv2.mean(cv2.absdiff(crop, behind), solid)[0],
            fault=fault,
        )
        return replace(sighting, fault="people overlap") if heads[SEVERAL] > 0.5 and not fault else sighting


def _crop(picture: Image, left: float, top: float, scale: float) -> Image:
    """Black beyond the picture's edge. A large walker is sampled finer and averaged down, against aliasing."""
    fine = 2 if scale > 1.6 else 1
    step = scale / fine
    to_picture = np.array([[step, 0, left + (step - 1) / 2], [0, step, top + (step - 1) / 2]])
    crop = cv2.warpAffine(
        picture, to_picture, (CROP_WIDTH * fine, CROP_HEIGHT * fine), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    return cv2.resize(crop, (CROP_WIDTH, CROP_HEIGHT), interpolation=cv2.INTER_AREA)


def _main_body(mask: Image) -> Image:
    """Blank specks that are not joined, even faintly, to the body."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats((mask > 60).view(np.uint8))
    if count > 2:
        areas = stats[1:, cv2.CC_STAT_AREA]
        mask = mask * np.concatenate([[False], areas > 0.08 * areas.max()])[labels]
    return mask * np.uint8(mask.max() > 127)
