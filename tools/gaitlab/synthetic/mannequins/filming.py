"""An invented walker's silhouettes, as some camera and segmenter would give them."""

from itertools import pairwise

import cv2
import numpy as np

from gaitlab.synthetic.mannequins.flesh import Outfit, pieces
from gaitlab.synthetic.mannequins.skeleton import PITCH, ROLL, YAW, Bone
from gaitlab.synthetic.mannequins.traits import on_the_day
from gaitnode.arrays import Floats, Image
from gaitnode.vision.silhouette import align

CANVAS, BODY = 104, 88  # pixels
SUBPIXEL_BITS = 4
HIGH_CAMERA_CHANCE = 0.35
OTHER_SIDE_CHANCE = 0.3  # walks to the right are mirrored, which swaps a person's left and right


def film(
    person: Floats,
    times: Floats,
    rng: np.random.Generator,
    conditions: np.random.Generator,
    outfit: Outfit | None = None,
) -> Image:
    """Aligned silhouettes (times, 64, 64), 0 or 255, of one walk to the left.

    The direction, camera and clothes are drawn from `conditions`, so that several people can share them.
    An `outfit` is worn in place of the drawn one.
    """
    traits = on_the_day(person, rng)
    solids = list(pieces(traits, outfit or Outfit.drawn(conditions), rng.random() + times * traits["cadence"] / 120))
    corners = np.rint(_projected(np.hstack(solids), times, conditions) * 2**SUBPIXEL_BITS).astype(np.int32)
    bounds = list(pairwise(np.cumsum([0] + [solid.shape[1] for solid in solids]).tolist()))
    masks = np.zeros((len(times), CANVAS, CANVAS), np.uint8)
    for mask, points in zip(masks, corners, strict=True):
        for first, last in bounds:
            cv2.fillConvexPoly(mask, cv2.convexHull(points[first:last]), 255, shift=SUBPIXEL_BITS)
    return np.array([align(mask).silhouette for mask in _roughened(masks, rng, conditions)]) * np.uint8(255)


def _projected(points: Floats, times: Floats, rng: np.random.Generator) -> Floats:
    """(times, points, 3) to pixels. Someone who crosses the picture turns, as the camera sees it."""
    bearing = np.clip(rng.uniform(-10, 190), 0, 180) + rng.normal(0, 3)
    bearings = bearing + (times - times.mean()) * rng.uniform(-5, 20) * np.sin(np.radians(bearing))
    elevation = rng.uniform(15, 45) if rng.random() < HIGH_CAMERA_CHANCE else rng.uniform(0, 15)
    distance = rng.uniform(2.5, 8)
    camera = Bone.upright(len(times)).turned(YAW, bearings).turned(PITCH, -elevation).turned(ROLL, rng.normal(0, 1))
    side = -1 if rng.random() < OTHER_SIDE_CHANCE else 1
    seen = points * (1, side, 1) @ camera.axes.swapaxes(1, 2)
    pixels: Floats = CANVAS / 2 + seen[..., 1:] * (BODY, -BODY) / (1 - seen[..., :1] / distance)
    return pixels


def _roughened(masks: Image, rng: np.random.Generator, conditions: np.random.Generator) -> Image:
    """Folds and a segmenter's noise fray the outline, and its threshold makes it fatter or thinner."""
    soft = cv2.GaussianBlur(masks.reshape(-1, CANVAS), (5, 5), conditions.uniform(0.9, 1.6))
    grain = rng.standard_normal((len(masks) * CANVAS // 4, CANVAS // 4), np.float32)
    gains = cv2.resize(grain, soft.shape[::-1]) * conditions.uniform(0.05, 0.3) + conditions.uniform(0.75, 1.4)
    return np.asarray(cv2.multiply(soft, np.maximum(gains, 0.55), dtype=cv2.CV_8U), np.uint8).reshape(masks.shape)
