"""People in camera frames: differencing says where to look, the refiner cuts them out and follows them."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from gaitnode.arrays import Image, as_image
from gaitnode.refusal import Refusal
from gaitnode.video.frame import Frame
from gaitnode.vision.background import Background, brightness, median
from gaitnode.vision.refiner import Refiner, glimpse
from gaitnode.vision.reflection import mirrors, without_reflection
from gaitnode.vision.sighting import VAGUE, FrameSightings, Region, Sighting, Velocity
from gaitnode.vision.silhouette import Box, apart, overlap

LARGEST_PICTURE = 1280 * 800  # pixels; larger frames are halved until they fit
LEARNING_SECONDS = 2.0  # frames are held back this long at the start, to learn the scene behind early walkers
HELD_PICTURE, HELD_BYTES = 320_000, 9_500_000  # pixels of each, and bytes of all
SURVEY_SECONDS = 0.19  # between looks at the whole picture
CALM_SECONDS = 0.27  # between frames touched at all, while nothing moves; a walker takes longer to come into view
FOLLOW_SECONDS = 0.03  # between cuts of one person
VELOCITY_SECONDS = 0.25
PATIENCE_SECONDS = 0.35  # for someone whom the refiner has lost
RESTING_REACH, RESTING_SECONDS = 0.06, 1.5  # body heights within which someone counts as standing, after so long
STIR_CHANGE, STIR_SHARE = 0.12, 0.015  # of the brightness, in this share of their surroundings: they move again
STATUE_SECONDS = 120.0  # whoever stands this long becomes background, as a coat on a hook should
NEW_DOUBT, FOLLOWED_DOUBT = 0.1, 0.6
SAME_BODY = 0.65  # a box that lies this far within another is part of that body
SUDDEN_GROWTH = 1.1  # from one frame to the next, as when a mask spills into a reflection
NEW_PER_SURVEY = 3
MOST_PEOPLE = 16


class _Followed:
    """Someone whom the refiner finds again in each frame, from where they were."""

    def __init__(self, sighting: Sighting) -> None:
        self.last = self.resting_since = sighting
        self.unchanged = False  # whether the last frame showed them just as before
        self._velocity = Velocity()
        self._mirror_due = sighting.time  # when to look for a reflection next
        self._still_view: Image | None = None  # their surroundings at the last cut, if they had all but stopped

    def expected(self, time: float) -> Box:
        """Only sideways: the head bobs faster than it can be predicted."""
        return self._velocity._replace(down=0).predict(self.last, time)

    def find(self, refiner: Refiner, picture: Image, background: Image, time: float) -> Sighting | None:
        before = self.last
        self.unchanged = self._still_view is not None and _looks_alike(self._still_view, glimpse(picture, before.box))
        if self.unchanged:
            self.last, self._velocity = replace(before, time=time), Velocity()
            return self.last
        sighting = refiner.find(picture, background, self.expected(time), time, FOLLOWED_DOUBT)
        if not sighting:
            return None
        if before.reflected or time >= self._mirror_due or sighting.box.height > SUDDEN_GROWTH * before.box.height:
            sighting = _whole(refiner, picture, background, sighting)
            sighting = without_reflection(
                refiner, picture, background, sighting, FOLLOWED_DOUBT, confirmed=before.reflected
            )
            self._mirror_due = time + SURVEY_SECONDS
        self.last, self._velocity = sighting, self._velocity.updated(before, sighting, VELOCITY_SECONDS)
        if apart(sighting.box, self.resting_since.box) > RESTING_REACH:
            self.resting_since = sighting
        resting = time - self.resting_since.time > RESTING_SECONDS
        self._still_view = glimpse(picture, sighting.box) if resting else None
        return sighting


class SceneSegmenter:
    def __init__(self, refiner: Refiner, ignore: Sequence[Region] = ()) -> None:
        self.refiner = refiner
        self._ignore = ignore
        self._held: list[Frame] = []
        self._background: Background | None = None
        self._followed: list[_Followed] = []
        self._columns = 0  # of the frames as they come
        self._size = (0, 0)  # width and height at which they are worked on
        self._surveyed = self._cut = -np.inf
        self._nothing_new = False  # at the last survey

    def feed(self, frame: Frame) -> list[FrameSightings]:
        self._columns = frame.luma.shape[1]
        if self._background is None:
            return self._hold(frame)
        return self._sightings_in(self._background, frame.time, frame.luma) if frame.time >= self.wanted_from else []

    def flush(self) -> list[FrameSightings]:
        seen_frames = []
        while self._held:
            seen_frames += self._release()
        self._background, self._followed = None, []
        return seen_frames

    @property
    def wanted_from(self) -> float:
        if self._background is None:
            return -np.inf
        if self._nothing_new and all(person.unchanged for person in self._followed):
            return self._cut + CALM_SECONDS
        return self._cut + (FOLLOW_SECONDS if self._followed else SURVEY_SECONDS)

    def _hold(self, frame: Frame) -> list[FrameSightings]:
        held = self._held
        spacing = max(FOLLOW_SECONDS, LEARNING_SECONDS * held[0].luma.size / HELD_BYTES) if held else 0
        if not held or frame.time - held[-1].time >= spacing:
            picture = _reduced(frame.luma, LARGEST_PICTURE)
            self._size = picture.shape[1], picture.shape[0]
            held.append(Frame(frame.time, _reduced(picture, HELD_PICTURE).copy()))
        return self._release() if frame.time - held[0].time >= LEARNING_SECONDS else []

    def _release(self) -> list[FrameSightings]:
        """Replay the held frames. If the whole picture changes among them, the rest stay held, as a new scene's."""
        held, seen_frames = self._held, []
        spread = {round(i * (len(held) - 1) / 8) for i in range(9)}
        empty_scene = self._restored(median([held[i].luma for i in spread]))
        self._background = Background(empty_scene, held[0].time, self._ignore)
        self._surveyed = self._cut = -np.inf
        while held and self._background:
            if (frame := held.pop(0)).time >= self.wanted_from:
                seen_frames += self._sightings_in(self._background, frame.time, self._restored(frame.luma))
        return seen_frames

    def _restored(self, picture: Image) -> Image:
        return as_image(cv2.resize(picture, self._size))

    def _sightings_in(self, background: Background, time: float, luma: Image) -> list[FrameSightings]:
        picture, behind = _reduced(luma, LARGEST_PICTURE), background.picture
        seen: list[_Followed] = []
        for person in sorted(self._followed, key=lambda person: -person.last.box.height):  # a body before its parts
            sighting = person.find(self.refiner, picture, behind, time)
            if sighting and _is_new(sighting.box, seen) and time - person.resting_since.time < STATUE_SECONDS:
                seen.append(person)
            elif sighting or time - person.last.time > PATIENCE_SECONDS:
                self._followed.remove(person)
        self._cut = time

        if time - self._surveyed >= SURVEY_SECONDS:
            self._surveyed = time
            regions = background.update(picture, time, [person.expected(time) for person in self._followed])
            if regions is None:
                self._background, self._followed = None, []
                return [FrameSightings(time, [], disturbed=True)]
            self._nothing_new = not regions
            for region in regions[: min(NEW_PER_SURVEY, MOST_PEOPLE - len(self._followed))]:
                if sighting := self.refiner.find(picture, behind, region, time, NEW_DOUBT):
                    sighting = without_reflection(self.refiner, picture, behind, sighting, NEW_DOUBT)
                    if _is_new(sighting.box, seen):
                        seen.append(_Followed(sighting))
                        self._followed.append(seen[-1])
        self._drop_reflections(seen, picture, behind)
        return [FrameSightings(time, [_zoomed(person.last, self._columns / picture.shape[1]) for person in seen])]

    def _drop_reflections(self, seen: list[_Followed], picture: Image, behind: Image) -> None:
        for person, other in itertools.permutations(seen, 2):
            if person in seen and other in seen and mirrors(picture, behind, other.last, person.last):
                person.last = replace(person.last, reflected=True)
                seen.remove(other)
                self._followed.remove(other)


def _whole(refiner: Refiner, picture: Image, background: Image, seen: Sighting) -> Sighting:
    """A crop of the legs alone never grows to take in a faint trunk, so a vague figure gets a taller crop on trial."""
    if seen.vagueness < VAGUE or seen.fault == Refusal.CUT:
        return seen
    x, top, width, height = seen.box
    taller = refiner.find(picture, background, Box(x, top - height / 2, width, 1.5 * height), seen.time, NEW_DOUBT)
    return taller if taller and taller.box.top < top - height / 4 and taller.vagueness < seen.vagueness else seen


def _reduced(luma: Image, most_pixels: int) -> Image:
    while luma.size > most_pixels:
        luma = as_image(cv2.resize(luma, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return luma


def _looks_alike(before: Image, now: Image) -> bool:
    changed = cv2.absdiff(before, now) > STIR_CHANGE * brightness(now)
    return bool(np.count_nonzero(changed) < STIR_SHARE * now.size)


def _is_new(box: Box, seen: list[_Followed]) -> bool:
    return all(overlap(box, other.last.box) < SAME_BODY for other in seen)


def _zoomed(sighting: Sighting, zoom: float) -> Sighting:
    if zoom == 1:
        return sighting
    left, top, width, height = (zoom * value for value in sighting.extent)
    return replace(sighting, box=Box(*(zoom * value for value in sighting.box)), extent=(left, top, width, height))
