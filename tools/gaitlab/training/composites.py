"""Training crops for the refiner: silhouettes, dressed and lit at random, pasted on empty scenes."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitlab.training.augment import long_hem
from gaitnode.vision.refiner import CROP_HEIGHT, CROP_WIDTH, NOBODY, ONE, PERSON_HEIGHT, SEVERAL

Picture = NDArray[np.float32]  # (96, 64)
HEIGHT, WIDTH = CROP_HEIGHT, CROP_WIDTH
_Y, _X = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)


@dataclass(frozen=True)
class Cutout:
    cover: Picture  # 0..1
    tones: Picture
    top: float
    feet: float


class Composer:
    """Draws (crop, mask, head count) examples.

    `poses` are groups of packed aligned silhouettes. `scenes` are stacks of frames without people;
    whatever moves between two frames of a stack (cars, leaves) teaches what is not a person.
    """

    def __init__(
        self, poses: Sequence[NDArray[np.uint8]], scenes: Sequence[NDArray[np.uint8]], rng: np.random.Generator
    ) -> None:
        self.poses, self.scenes, self.rng = poses, scenes, rng

    def example(self) -> tuple[NDArray[np.float32], Picture, int]:
        rng = self.rng
        count = NOBODY if self._chance(0.15) else ONE
        frame, background = (
            self._real_scene(lively=not count) if self._chance(0.55 if count else 0.75) else self._drawn_scene()
        )
        height, x, y = self._placement()
        walker = self._figure(frame, height, x, y)
        if self._chance(0.1 if count else 0.3):  # someone was learnt into the background
            ghost = self._figure(frame, height, x + rng.choice([-1, 1]) * rng.uniform(8, 30) if count else x, y)
            faded = (
                ghost.cover
                if self._chance(0.5)
                else cv2.blur(ghost.cover, (int(rng.integers(3, 25)), 1)) * rng.uniform(0.2, 1)
            )
            background = _paste(background, walker.tones, faded)
        if self._chance(0.08 if count else 0.3):
            frame = _paste(frame, self._tones(frame, 0, HEIGHT), self._blob())
        frame = self._shade(frame, walker, alone=not count)
        mask = walker.cover * count
        frame = _paste(frame, walker.tones, mask)
        if count and self._chance(0.22):
            frame, mask, count = self._with_company(frame, walker, x, y)
        crop = self._photograph(frame, background)
        if self._chance(0.15):
            outside = self._beyond_the_edge()
            crop[:, outside] = 0
            seen = mask * ~outside
            mask, count = (seen, count) if seen.sum() > 0.2 * mask.sum() else (seen * 0, NOBODY)
        return crop, mask, count

    def _chance(self, share: float) -> bool:
        return self.rng.random() < share

    def _placement(self) -> tuple[float, float, float]:
        """Height and centre: close to nominal while tracking, rough when a track is born."""
        rng = self.rng
        if self._chance(0.75):
            return PERSON_HEIGHT * rng.normal(1, 0.04), rng.normal(WIDTH / 2, 2.5), rng.normal(HEIGHT / 2, 2)
        if self._chance(0.25):  # born on one part of a body: the mask must reach the border, so that the crop grows
            height = rng.uniform(105, 220)
            return height, rng.normal(WIDTH / 2, 0.06 * height), HEIGHT / 2 + rng.uniform(-0.35, 0.35) * height
        return rng.uniform(45, 105), rng.normal(WIDTH / 2, 6), rng.normal(HEIGHT / 2, 9)

    def _noise(self, grain_x: float, grain_y: float) -> Picture:
        coarse = self.rng.standard_normal((int(HEIGHT / grain_y) + 2, int(WIDTH / grain_x) + 2), np.float32)
        return np.asarray(cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC), np.float32)

    def _real_scene(self, *, lively: bool) -> tuple[Picture, Picture]:
        rng = self.rng
        stack = self.scenes[int(rng.integers(len(self.scenes)))]
        now = rng.integers(len(stack))
        then = rng.integers(len(stack)) if lively or self._chance(0.25) else now
        height = int(stack.shape[1] * rng.uniform(0.15, 1))
        width = min(height * WIDTH // HEIGHT, stack.shape[2])
        top, left = rng.integers(stack.shape[1] - height + 1), rng.integers(stack.shape[2] - width + 1)
        gain, lift, side = rng.uniform(0.4, 1.1), rng.uniform(0, 50), rng.choice([-1, 1])
        frame, background = (
            cv2.resize(stack[i, top : top + height, left : left + width], (WIDTH, HEIGHT))[:, ::side].astype(np.float32)
            * gain
            + lift
            for i in (now, then)
        )
        return frame, background

    def _drawn_scene(self) -> tuple[Picture, Picture]:
        """Ground of some grain, often with a wall, a skirting board or a door frame."""
        rng = self.rng
        scene = rng.uniform(40, 220) + self._noise(60, 60) * rng.uniform(0, 25)
        for _ in range(rng.integers(3)):
            scene += self._noise(rng.uniform(1, 8), rng.uniform(1, 3)) * rng.uniform(0, 10)
        for _ in range(rng.integers(4)):
            across = (
                _Y + rng.normal(0, 0.1) * _X - rng.uniform(0, HEIGHT)
                if self._chance(0.7)
                else _X - rng.uniform(0, WIDTH)
            )
            scene *= np.where(
                (across > 0) & (across < rng.choice([2, 4, 200, 200])),
                np.float32(rng.uniform(0.45, 1.3)),
                np.float32(1),
            )
        return scene.clip(5, 255), scene.clip(5, 255)

    def _blob(self) -> Picture:
        rng = self.rng
        if self._chance(0.5):
            return (self._noise(rng.uniform(5, 30), rng.uniform(5, 30)) > rng.uniform(0.8, 1.6)).astype(np.float32)
        x, y, reach_x, reach_y = rng.uniform((0, 0, 2, 2), (WIDTH, HEIGHT, 30, 40))
        return np.asarray((abs(_X - x) < reach_x) & (abs(_Y - y) < reach_y), np.float32)

    def _figure(self, scene: Picture, height: float, x: float, y: float) -> Cutout:
        rng = self.rng
        group = self.poses[int(rng.integers(len(self.poses)))]
        pose = np.unpackbits(group[rng.integers(len(group))], axis=1) * np.uint8(255)
        # The training masks have holes in the trunk and head that real people lack.
        for rows, reach in ((slice(2, 12), 3), (slice(12, 34), 5)):
            pose[rows] = cv2.morphologyEx(pose, cv2.MORPH_CLOSE, np.ones((reach, 3), np.uint8))[rows]
        if self._chance(0.12):
            pose = long_hem(pose[None], rng)[0]
        scale = height / 64
        across, lean = scale * rng.uniform(0.85, 1.15) * rng.choice([-1, 1]), rng.normal(0, 0.05)
        warp = np.array([[across, lean, x - 32 * across - 32 * lean], [0, scale, y - 32 * scale]])
        soft = cv2.GaussianBlur(cv2.warpAffine(pose, warp, (WIDTH, HEIGHT)).astype(np.float32), (0, 0), 0.9 * scale)
        cover = ((soft - rng.uniform(115, 185)) / 70 + 0.5).clip(0, 1).astype(np.float32)
        return Cutout(cover, self._tones(scene, y - height / 2, height, cover), y - height / 2, y + height / 2)

    def _tones(self, scene: Picture, top: float, height: float, cover: Picture | None = None) -> Picture:
        """Hair, face, top, trousers and shoes, some of them close to the scene's tone, with folds and patches."""
        rng = self.rng
        seams = np.array(
            [rng.uniform(0.03, 0.1), rng.uniform(0.12, 0.17), rng.uniform(0.42, 0.72), rng.uniform(0.9, 0.97)]
        )
        behind = scene[
            np.clip(top + height * np.array([0.04, 0.11, 0.3, 0.75, 0.97]), 0, HEIGHT - 1).astype(int), 20:44
        ].mean(1)
        kind = rng.random(5)
        tones = np.select(
            [kind < 0.3, kind < 0.65],
            [behind * rng.normal(1, 0.12, 5), behind * rng.uniform(0.1, 0.7, 5)],
            rng.uniform(10, 250, 5),
        )
        if self._chance(0.15):
            tones[2:] = tones[2]
        picture = tones.astype(np.float32)[np.searchsorted(top + height * seams, _Y + 2 * self._noise(8, 30))]
        if self._chance(0.5):  # arms, straps, an open jacket
            picture[self._noise(rng.uniform(3, 8), rng.uniform(6, 25)) > rng.uniform(0.7, 1.8)] = rng.uniform(10, 220)
        picture *= (
            1
            + self._noise(rng.uniform(2, 5), rng.uniform(2, 12)) * rng.uniform(0.02, 0.16)
            + self._noise(15, 25) * 0.08
        )
        if cover is not None:  # a body is round: one flank catches the light
            rounded = cv2.blur(cover, (7, 7))
            picture *= (
                1
                + (np.roll(rounded, 2, 1) - np.roll(rounded, -2, 1)) * rng.normal(0, 0.4)
                + (1 - rounded) * rng.normal(-0.1, 0.2)
            )
        return np.asarray(picture.clip(0, 255), np.float32)

    def _shade(self, frame: Picture, walker: Cutout, *, alone: bool) -> Picture:
        rng = self.rng

        def cast(picture: Picture, lean: float, squash: float) -> Picture:
            sole = walker.feet - 2
            warp = np.array([[1, lean, -lean * sole], [0, squash, sole * (1 - squash)]])
            return np.asarray(cv2.warpAffine(picture, warp, (WIDTH, HEIGHT)), np.float32)

        shadows = []
        if self._chance(0.5):  # on the ground
            shadow = cast(walker.cover, rng.uniform(-2, 2), rng.choice([-1, 1]) * rng.uniform(0.06, 0.5))
            shadows.append(
                (
                    cv2.dilate(shadow, np.ones((int(rng.integers(1, 5)), 3), np.uint8)),
                    rng.uniform(0.4, 2),
                    rng.uniform(0.15, 0.8),
                )
            )
        if self._chance(0.35):  # on a wall
            size, aside = rng.uniform(0.75, 1.15), rng.normal(0, 5) if alone else rng.uniform(-28, 28)
            warp = np.array([[size, 0, aside + 32 * (1 - size)], [0, size, rng.uniform(-8, 8) + 60 * (1 - size)]])
            shadows.append(
                (cv2.warpAffine(walker.cover, warp, (WIDTH, HEIGHT)), 0.8 + rng.exponential(1.5), rng.uniform(0.1, 0.5))
            )
        if self._chance(0.4):  # under the feet
            shadows.append(
                (np.roll(walker.cover * (walker.feet - 7 < _Y), 2, 0), rng.uniform(1.5, 4), rng.uniform(0.2, 0.8))
            )
        for shape, softness, depth in shadows:
            frame = frame * (1 - depth * cv2.GaussianBlur(shape, (0, 0), softness))
        if self._chance(0.12):  # a polished floor
            frame = _paste(
                frame, cast(walker.tones, 0, -1), cv2.blur(cast(walker.cover, 0, -1), (3, 5)) * rng.uniform(0.1, 0.5)
            )
        return frame

    def _with_company(self, frame: Picture, walker: Cutout, x: float, y: float) -> tuple[Picture, Picture, int]:
        rng = self.rng
        height = (walker.feet - walker.top) * rng.uniform(0.8, 1.2)
        x += (
            np.sign(x - WIDTH / 2 + rng.normal(0, 1)) * rng.uniform(5, 38)
            if abs(x - WIDTH / 2) > 4
            else rng.choice([-1, 1]) * rng.uniform(5, 38)
        )
        other = self._figure(frame, height, x, y + rng.normal(0, 14))
        shown = other.cover if other.feet > walker.feet else other.cover * (1 - walker.cover)
        overlap = (cv2.dilate(other.cover, np.ones((3, 3), np.uint8)) * walker.cover).sum() / (walker.cover.sum() + 1)
        return _paste(frame, other.tones, shown), walker.cover, SEVERAL if overlap > 0.04 else ONE

    def _photograph(self, frame: Picture, background: Picture) -> NDArray[np.float32]:
        """Drift, exposure, a small or soft or sharpened picture, noise and compression."""
        rng = self.rng
        drift = np.eye(2, 3) + rng.normal(0, (0.004, 0.004, 1), (2, 3)) * rng.choice([0, 0.3, 1, 2])
        drifted = cv2.warpAffine(background, drift, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)
        background = drifted.astype(np.float32) * (rng.normal(1, 0.035) + self._noise(50, 50) * rng.uniform(0, 0.03))
        scale = rng.uniform(0.35, 1) if self._chance(0.35) else 1
        gain = rng.uniform(0.15, 0.6) if self._chance(0.15) else 1
        pair = cv2.resize(
            np.hstack([frame, background]), (2 * int(WIDTH * scale), int(HEIGHT * scale)), interpolation=cv2.INTER_AREA
        )
        pair = cv2.GaussianBlur(pair, (0, 0), rng.uniform(0.3, 1), sigmaY=rng.uniform(0.3, 0.7)) * gain
        if self._chance(0.3):
            pair += (pair - cv2.GaussianBlur(pair, (0, 0), 1.2)) * rng.uniform(0.3, 1.2)
        pair += rng.standard_normal(pair.shape, np.float32) * min(rng.exponential(2), 8)
        photo = pair.clip(0, 255).astype(np.uint8)
        if self._chance(0.4):
            photo = np.asarray(
                cv2.imdecode(cv2.imencode(".jpg", photo, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 90))])[1], 0)
            )
        return np.stack([cv2.resize(half, (WIDTH, HEIGHT)) for half in np.hsplit(photo, 2)]).astype(np.float32)

    def _beyond_the_edge(self) -> NDArray[np.bool_]:
        rng = self.rng
        sides = (
            rng.uniform(0, 36) > _X,
            rng.uniform(28, WIDTH) < _X,
            rng.uniform(0, 30) > _Y,
            rng.uniform(66, HEIGHT) < _Y,
        )
        return np.asarray(sides[int(rng.integers(4))])


def _paste(under: Picture, over: Picture, cover: Picture) -> Picture:
    return np.asarray(under + (over - under) * cover, np.float32)
