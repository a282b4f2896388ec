"""Measuring how well the camera sees each person who passes."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gaitnode.ended import EndedTrack
from gaitnode.event import WalkEvent
from gaitnode.gait.quality import LEAST_TRAVEL
from gaitnode.gallery.matcher import Matcher
from gaitnode.recognizer import Recognizer
from gaitnode.video.frame import Frame
from gaitnode.vision.sighting import Region
from gaitnode.vision.silhouette import Box
from gaitnode.vision.track import Track

_EDGE = 0.02  # of a body's height: a box this near the top or bottom has lost something


@dataclass(frozen=True)
class Passage:
    event: WalkEvent | None  # None if the node would report nothing
    height: float  # pixels
    head_seen: float  # share of the frames
    feet_seen: float
    strides: float  # of use for recognition
    contrast: float  # grey levels
    fps: float
    load: float  # share of one core, decoding included

    @property
    def usable(self) -> bool:
        return self.event is not None and self.event.verdict != "unclear"


def passages(frames: Iterable[Frame], matcher: Matcher, ignore: Sequence[Region] = ()) -> Iterator[Passage]:
    """Each as it ends. Keeps a few numbers for every frame, so this is for minutes and not for days."""
    boxes: dict[Track, list[Box]] = defaultdict(list)
    recognizer = Recognizer(matcher, ignore=ignore, on_sighting=lambda track, seen: boxes[track].append(seen.box))
    clocks: list[tuple[float, float]] = []  # each frame's time, and the CPU seconds used before it
    rows = 0

    def timed() -> Iterator[Frame]:
        nonlocal rows
        for frame in frames:
            clocks.append((frame.time, time.process_time()))
            rows = len(frame.luma)
            yield frame

    for ended in recognizer.ended_tracks(timed()):
        if ended.event or ended.track.travel >= LEAST_TRAVEL:
            yield _measure(ended, boxes[ended.track], rows, clocks)


def _measure(ended: EndedTrack, boxes: list[Box], rows: int, clocks: list[tuple[float, float]]) -> Passage:
    track, assessment = ended.track, ended.assessment
    _, tops, _, heights = np.transpose(boxes)
    walk, rhythm = (assessment.walk, assessment.rhythm) if assessment else (None, None)
    times, cpu = np.transpose([pair for pair in clocks if pair[0] >= track.first.time])
    return Passage(
        ended.event,
        height=float(np.median(heights)),
        head_seen=float(np.mean(tops > _EDGE * heights)),
        feet_seen=float(np.mean(rows - tops - heights > _EDGE * heights)),
        strides=walk.seconds / rhythm.period if walk and rhythm else 0.0,
        contrast=track.contrast,
        fps=float((len(times) - 1) / np.ptp(times)),
        # The last second or so, spent waiting for the track to come back, costs little and would flatter the node.
        load=float((time.process_time() - cpu[0]) / (track.last.time - track.first.time)),
    )
