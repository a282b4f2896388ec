"""The empty scene, learnt while people walk through it."""

from collections.abc import Sequence

import cv2
import numpy as np

from gaitnode.arrays import Floats, Image, as_image
from gaitnode.vision.sighting import Region
from gaitnode.vision.silhouette import Box

SMALL_PIXELS = 160 * 120  # motion is found at this size, whatever the camera's
LEAST_CHANGE = 0.05  # of the scene's brightness
NOISE_FACTOR = 4.0
NOISE_SECONDS = 4.0
QUIET_SECONDS = 3.0  # between updates while nothing new shows
SETTLE_SECONDS = 0.8  # a change that holds still this long, and is no person, becomes background
DISTURBED_SHARE = 0.4  # of the picture
DISTURBED_GAIN = 1.35
SHORTEST_REGION = 9  # small-frame pixels
BRIGHTNESS_FLOOR = 25  # grey levels; without it, noise in a dark scene would be a large share of its brightness
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_UPRIGHT = np.ones((7, 3), np.uint8)
_HALO = np.ones((7, 7), np.uint8)


class Background:
    """Keeps the latest clean view of every pixel, which follows drift and light without blurring.

    Differencing against it finds what is new. Differencing against the previous frame tells what still
    moves from what has come to rest, such as a moved chair, or the place where someone stood at the start.
    """

    def __init__(self, picture: Image, time: float, ignore: Sequence[Region] = ()) -> None:
        self.picture = picture
        rows, columns = self.picture.shape
        self._scale = max(1.0, (rows * columns / SMALL_PIXELS) ** 0.5)
        self._size = (max(1, round(columns / self._scale)), max(1, round(rows / self._scale)))
        self._small = self._previous = self._shrunk(self.picture)
        self._time, self._least = time, 0.0  # of the last update, and the grey levels that then counted as a change
        self._noise: Floats = np.zeros(self._small.shape, np.float32)
        self._rest: Floats = np.zeros(self._small.shape, np.float32)  # seconds since each pixel last moved
        self._watched = np.full(self._small.shape, 255, np.uint8)
        width, height = self._size
        for left, top, right, bottom in ignore:
            self._watched[round(top * height) : round(bottom * height), round(left * width) : round(right * width)] = 0

    def update(self, picture: Image, time: float, people: Sequence[Box]) -> list[Box] | None:
        """Learn from a picture, except where `people` are. Returns where else one might be, or None if all changed."""
        small, elapsed = self._shrunk(picture), time - self._time
        heeded = self._watched & ~self._occupied(people) if people else self._watched
        if elapsed < QUIET_SECONDS and cv2.norm(small, self._small, cv2.NORM_INF, heeded) < self._least:
            return []
        occupied, self._least = self._occupied(people), LEAST_CHANGE * brightness(small, self._watched)
        if not self._follow_exposure(small):
            return None
        limit = np.maximum(self._noise * NOISE_FACTOR, self._least)
        # Comparing with each pixel's neighbourhood forgives a camera that sways or drifts.
        darkest, brightest = cv2.erode(self._small, _NEIGHBOURS), cv2.dilate(self._small, _NEIGHBOURS)
        change = cv2.max(cv2.subtract(small, brightest), cv2.subtract(darkest, small)).astype(np.float32)
        changed = (change > limit).view(np.uint8) & self._watched
        moving = cv2.dilate((cv2.absdiff(small, self._previous) > limit).view(np.uint8), _NEIGHBOURS)
        self._rest = (self._rest + elapsed) * (moving == 0)
        self._previous, self._time = small, time

        unexplained = changed & ~occupied
        if cv2.countNonZero(unexplained) > DISTURBED_SHARE * small.size:
            return None
        cv2.accumulateWeighted(np.minimum(change, limit), self._noise, min(1, elapsed / NOISE_SECONDS), ~occupied)
        restless = changed * (self._rest < SETTLE_SECONDS)
        self._learn(picture, small, keep=as_image(cv2.dilate(restless, _HALO)) | occupied)
        return self._regions(unexplained) if cv2.countNonZero(unexplained) else []

    def _shrunk(self, picture: Image) -> Image:
        width, height = self._size
        if self._scale > 2:  # sampling first keeps the cost flat, whatever the camera's size
            picture = as_image(cv2.resize(picture, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR))
        small = cv2.resize(picture, self._size, interpolation=cv2.INTER_AREA)
        return as_image(cv2.GaussianBlur(small, (3, 3), 0))  # against sensor noise

    def _follow_exposure(self, small: Image) -> bool:
        ratios = (small[::6, ::6] + np.float32(1)) / (self._small[::6, ::6] + np.float32(1))
        watched = np.sort(ratios[self._watched[::6, ::6] > 0])
        gain = float(watched[len(watched) // 2]) if len(watched) else 1.0
        if abs(gain - 1) > 0.01:
            self._small, self._previous, self.picture = (
                as_image(cv2.convertScaleAbs(old, alpha=gain)) for old in (self._small, self._previous, self.picture)
            )
        return 1 / DISTURBED_GAIN < gain < DISTURBED_GAIN

    def _occupied(self, people: Sequence[Box]) -> Image:
        occupied = np.zeros_like(self._small)
        for box in people:
            x, top, width, height = (value / self._scale for value in box)
            reach, margin = width / 2 + 0.15 * height, 0.1 * height
            cv2.rectangle(
                occupied, (int(x - reach), int(top - margin)), (int(x + reach), int(top + height + margin)), 255, -1
            )
        return occupied

    def _learn(self, picture: Image, small: Image, keep: Image) -> None:
        left, top, width, height = cv2.boundingRect(keep)
        if width:
            small, picture = as_image(cv2.copyTo(self._small, keep, small.copy())), picture.copy()
            down, across = np.divide(picture.shape, keep.shape)
            patch = np.s_[
                int(top * down) : int((top + height) * down), int(left * across) : int((left + width) * across)
            ]
            old = self.picture[patch]
            kept = cv2.resize(
                keep[top : top + height, left : left + width], old.shape[::-1], interpolation=cv2.INTER_NEAREST
            )
            cv2.copyTo(old, kept, picture[patch])
        self._small, self.picture = small, picture

    def _regions(self, unexplained: Image) -> list[Box]:
        """A rough box around the tallest part of each new blob, tallest first: shadows make blobs wide, not tall."""
        count, labels, stats, _ = cv2.connectedComponentsWithStats(
            cv2.morphologyEx(unexplained, cv2.MORPH_CLOSE, _UPRIGHT)
        )
        boxes = []
        for label in np.flatnonzero(stats[1:count, cv2.CC_STAT_HEIGHT] >= SHORTEST_REGION) + 1:
            left, top, width, height, _ = stats[label]
            blob = labels[top : top + height, left : left + width] == label
            depth = blob.sum(0)
            peak, reach = int(depth.argmax()), max(2, int(height) // 6)
            columns = slice(max(0, peak - reach), peak + reach + 1)
            rows = np.flatnonzero(blob[:, columns].any(1))
            x = left + np.average(np.arange(width)[columns], weights=depth[columns]) + 0.5
            tall = rows[-1] - rows[0] + 3
            if tall >= SHORTEST_REGION and depth[peak] > 0.3 * tall:
                boxes.append(Box(*(float(v) * self._scale for v in (x, top + rows[0] - 1, 0.3 * tall, tall))))
        return sorted(boxes, key=lambda box: -box.height)


def brightness(picture: Image, where: Image | None = None) -> float:
    """The grey level against which differences in a picture are judged."""
    return cv2.mean(picture, where)[0] + BRIGHTNESS_FLOOR


def median(pictures: Sequence[Image]) -> Image:
    """The scene without those who cross it. A sorting network of whole pictures is far faster than sorting pixels."""
    ranked = list(pictures)
    for sweep in range(len(ranked)):
        for i in range(sweep % 2, len(ranked) - 1, 2):
            ranked[i], ranked[i + 1] = np.minimum(ranked[i], ranked[i + 1]), np.maximum(ranked[i], ranked[i + 1])
    return ranked[len(ranked) // 2]
