"""People in camera frames: differencing says where to look, the refiner cuts them out and follows them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from gaitnode.arrays import Image
from gaitnode.video.frame import Frame
from gaitnode.vision.background import Background
from gaitnode.vision.refiner import Refiner
from gaitnode.vision.sighting import Glance, Region, Sighting
from gaitnode.vision.silhouette import Box, overlap

LARGEST_PICTURE = 1280 * 800  # pixels; larger frames are halved until they fit
LEARNING_SECONDS = 2.0  # frames are held back this long at the start, to learn the scene behind early walkers
HELD_BYTES = 16_000_000
SURVEY_SECONDS = 0.19  # between looks at the whole picture; with nobody in view, no other frame is touched
FOLLOW_SECONDS = 0.03  # between cuts of one person
PATIENCE_SECONDS = 0.35
STATUE_SECONDS = 120.0  # whoever stands this long becomes background, as a coat on a hook should
NEW_DOUBT, FOLLOWED_DOUBT = 0.1, 0.6
NEW_PER_SURVEY = 3
MOST_PEOPLE = 16


@dataclass(eq=False)
class _Followed:
    box: Box
    time: float
    rest_x: float
    rest_time: float
    velocity: float = 0.0  # pixels a second, to the right

    def expected(self, time: float) -> Box:
        return self.box._replace(x=self.box.x + self.velocity * (time - self.time))

    def move(self, box: Box, time: float) -> None:
        elapsed = time - self.time
        self.velocity += ((box.x - self.box.x) / elapsed - self.velocity) * min(1, elapsed / 0.25)
        self.box, self.time = box, time
        if abs(box.x - self.rest_x) > 0.2 * box.height:
            self.rest_x, self.rest_time = box.x, time


class SceneSegmenter:
    def __init__(self, refiner: Refiner, ignore: Sequence[Region] = ()) -> None:
        self.refiner = refiner
        self._ignore = ignore
        self._held: list[Frame] = []
        self._background: Background | None = None
        self._followed: list[_Followed] = []
        self._columns = 0  # of the frames as they come
        self._surveyed = self._cut = -np.inf

    def feed(self, frame: Frame) -> list[Glance]:
        self._columns = frame.luma.shape[1]
        return self._take(frame)

    def _take(self, frame: Frame) -> list[Glance]:
        if self._background is None:
            return self._hold(frame)
        return self._glance(self._background, frame.time, frame.luma) if self._due(frame.time) else []

    def flush(self) -> list[Glance]:
        glances = self._release() if self._held else []
        self._held, self._background, self._followed = [], None, []
        return glances

    def _due(self, time: float) -> bool:
        return time - self._cut >= (FOLLOW_SECONDS if self._followed else SURVEY_SECONDS)

    def _hold(self, frame: Frame) -> list[Glance]:
        spacing = max(FOLLOW_SECONDS, LEARNING_SECONDS * min(frame.luma.size, LARGEST_PICTURE) / HELD_BYTES)
        if not self._held or frame.time - self._held[-1].time >= spacing:
            self._held.append(Frame(frame.time, _reduced(frame.luma).copy()))
        return self._release() if frame.time - self._held[0].time >= LEARNING_SECONDS else []

    def _release(self) -> list[Glance]:
        held, self._held = self._held, []
        spread = np.unique(np.linspace(0, len(held) - 1, 9).round().astype(int))
        self._background = Background([held[i].luma for i in spread], held[0].time, self._ignore)
        self._surveyed = self._cut = -np.inf
        return [glance for frame in held for glance in self._take(frame)]

    def _glance(self, background: Background, time: float, luma: Image) -> list[Glance]:
        picture = _reduced(luma)
        sightings: list[Sighting] = []
        for person in sorted(self._followed, key=lambda person: -person.box.height):  # a body before its parts
            sighting = self.refiner.find(picture, background.picture, person.expected(time), time, FOLLOWED_DOUBT)
            if sighting and _is_new(sighting.box, sightings) and time - person.rest_time < STATUE_SECONDS:
                person.move(sighting.box, time)
                sightings.append(sighting)
            elif sighting or time - person.time > PATIENCE_SECONDS:
                self._followed.remove(person)
        self._cut = time

        if time - self._surveyed >= SURVEY_SECONDS:
            self._surveyed, behind = time, background.picture
            regions = background.update(picture, time, [person.expected(time) for person in self._followed])
            if regions is None:
                self._background, self._followed = None, []
                return [Glance(time, [], disturbed=True)]
            for region in regions[: min(NEW_PER_SURVEY, MOST_PEOPLE - len(self._followed))]:
                sighting = self.refiner.find(picture, behind, region, time, NEW_DOUBT)
                if sighting and _is_new(sighting.box, sightings):
                    self._followed.append(_Followed(sighting.box, time, sighting.box.x, time))
                    sightings.append(sighting)
        return [Glance(time, [_zoomed(sighting, self._columns / picture.shape[1]) for sighting in sightings])]


def _reduced(luma: Image) -> Image:
    while luma.size > LARGEST_PICTURE:
        luma = cv2.resize(luma, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return luma


def _is_new(box: Box, sightings: list[Sighting]) -> bool:
    return all(overlap(box, other.box) < 0.65 for other in sightings)


def _zoomed(sighting: Sighting, zoom: float) -> Sighting:
    left, top, width, height = (zoom * value for value in sighting.extent)
    return replace(sighting, box=Box(*(zoom * value for value in sighting.box)), extent=(left, top, width, height))
