"""How well the camera sees a person who passes. docs/placement.md has the measurements behind the limits."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from gaitnode.cues.models import Models
from gaitnode.ended import EndedTrack
from gaitnode.event import WalkEvent
from gaitnode.gait.noticed import Oddity, noticed
from gaitnode.gait.quality import LEAST_TRAVEL
from gaitnode.gallery.matcher import Matcher
from gaitnode.recognizer import Recognizer
from gaitnode.refusal import REMEDIES
from gaitnode.video.frame import Frame
from gaitnode.vision.sighting import Region
from gaitnode.vision.silhouette import Box
from gaitnode.vision.track import Track

_EDGE = 0.02  # of a body's height: a box this near the top or bottom has lost something

Level = Literal["ok", "warn", "fail"]  # a warning costs names; a failure means that the node will not work


@dataclass(frozen=True)
class Finding:
    """One line of the check's report."""

    topic: str
    level: Level
    seen: str
    advice: str = ""  # shown unless all is well

    def __str__(self) -> str:
        line = f"{self.level:<5} {self.topic:<11} {self.seen}"
        return f"{line}\n{'':<18}{self.advice}" if self.advice and self.level != "ok" else line


class Limits(NamedTuple):
    least: float
    good: float

    def grade(self, value: float) -> Level:
        return "fail" if value < self.least else "warn" if value < self.good else "ok"


HEIGHT = Limits(40, 60)  # pixels
IN_VIEW = Limits(0.25, 0.6)  # share of the frames; whoever walks towards the camera is cut off in the end
STRIDES = Limits(0.85, 1.5)
FPS = Limits(5, 10)
CONTRAST = Limits(15, 30)  # grey levels
HEADROOM = Limits(0, 0.5)  # of one core; a second walker needs the other half

ADVICE = {
    Oddity.LEANING: "Level the camera if you can: the more it is tilted, the fewer walks get a name.",
    Oddity.HIDDEN_HEAD: "Aim where the whole body is seen: part of one gets fewer names, and shows no height.",
    Oddity.HIDDEN_FEET: "Aim where the whole body is seen: part of one gets fewer names, and shows no height.",
    Oddity.REFLECTED: "A rug would keep the feet's outline cleaner.",
}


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
    oddities: Sequence[Oddity] = ()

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
            yield _measure(ended, boxes[ended.track], rows, clocks, matcher.models)


def _measure(
    ended: EndedTrack, boxes: list[Box], rows: int, clocks: list[tuple[float, float]], models: Models
) -> Passage:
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
        oddities=noticed(walk, models.hidden_parts, reflected=track.reflected) if walk else (),
    )


def judge(passage: Passage) -> list[Finding]:
    return [
        Finding(
            "height",
            HEIGHT.grade(passage.height),
            f"the walker is {passage.height:.0f} pixels tall",
            f"Aim for {HEIGHT.good} or more: move closer, zoom in, or use a larger stream.",
        ),
        _in_view("head", passage.head_seen, "up"),
        _in_view("feet", passage.feet_seen, "down"),
        Finding(
            "strides",
            STRIDES.grade(passage.strides),
            f"{passage.strides:.1f} seen from head to feet" if passage.strides else "no whole stride was seen",
            f"Aim for {STRIDES.good} or more, of two steps each: move back, or look further along the path.",
        ),
        Finding(
            "frame rate",
            FPS.grade(passage.fps),
            f"{passage.fps:.0f} frames a second reach the recogniser",
            f"Aim for {FPS.good} or more: raise the camera's rate, or add light if it slows down in the dark.",
        ),
        Finding(
            "contrast",
            CONTRAST.grade(passage.contrast),
            f"the walker differs from the background by {passage.contrast:.0f} grey levels",
            f"Aim for {CONTRAST.good} or more: add light, or face a wall that is lighter or darker than clothes.",
        ),
        Finding(
            "CPU",
            HEADROOM.grade(1 - passage.load),
            f"following the walker took {passage.load:.0%} of one core",
            "The node drops frames when it runs short. Use a smaller stream, or a lower frame rate.",
        ),
        *(Finding("view", "warn", oddity, ADVICE[oddity]) for oddity in passage.oddities),
        _verdict(passage),
    ]


def _in_view(part: str, share: float, tilt: str) -> Finding:
    return Finding(part, IN_VIEW.grade(share), f"in view {share:.0%} of the time", f"Tilt {tilt}, or move back.")


def _verdict(passage: Passage) -> Finding:
    if not (event := passage.event):
        return Finding("verdict", "fail", "the node would not report this walk")
    return Finding("verdict", "ok" if passage.usable else "fail", event.summary(), REMEDIES.get(event.reason or "", ""))
