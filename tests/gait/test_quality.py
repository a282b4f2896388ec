from dataclasses import replace

import cv2
import numpy as np
import pytest

from gaitlab.synthetic.walkers import CAST, render
from gaitnode.gait.quality import Assessment, assess
from gaitnode.gait.walk import RATE
from gaitnode.refusal import Refusal
from gaitnode.video.files import read_frames
from gaitnode.video.frame import Frame
from gaitnode.vision.masks import MaskSegmenter
from gaitnode.vision.track import Track
from tests.support.figures import sighting
from tests.support.gaits import stick_walk
from tests.support.watching import reported

STRIDING = stick_walk(strides=3).silhouettes
GLIDING = STRIDING[:1].repeat(len(STRIDING), 0)
NO_TRUNK = STRIDING * (abs(np.arange(64) - 20) > 8)[:, None]
WITH_A_STICK = STRIDING | ((np.arange(64) == 12) & (np.arange(64)[:, None] > 32))


class Walking:
    """Stands in for the action dictionary, which has never seen a stick figure."""

    def classify(self, _walk):
        return "walk"


def outcome(bodies=STRIDING, *, seconds=3, speed=70, **seen):
    """What becomes of someone 100 pixels tall: the flaw that their event reports, or ("no event", why)."""
    times = np.arange(round(seconds * RATE) + 1) / RATE
    first, *rest = (sighting(t, speed * t, body=body, **seen) for t, body in zip(times, bodies, strict=False))
    track = Track(1, first)
    for each in rest:
        track.add(each)
    found = assess(track, track.walk(), Walking())
    return found.flaw if isinstance(found, Assessment) else ("no event", found)


@pytest.mark.parametrize(
    ("passer", "expected"),
    [
        pytest.param({}, None, id="walker"),
        pytest.param({"speed": 0}, None, id="treadmill"),
        pytest.param({"bodies": WITH_A_STICK}, None, id="walking stick"),
        pytest.param({"vagueness": 0.55}, None, id="faint walker"),
        pytest.param({"vagueness": 0.8}, Refusal.BROKEN, id="hardly visible walker"),
        pytest.param({"bodies": NO_TRUNK}, Refusal.BROKEN, id="shirt like the wall"),
        pytest.param({"bodies": GLIDING}, Refusal.NO_STRIDE, id="gliding"),
        pytest.param({"fault": Refusal.CUT}, Refusal.CUT, id="cut walker"),
    ],
)
def test_a_person_gives_an_event(passer, expected):
    assert outcome(**passer) == expected


@pytest.mark.parametrize(
    ("passer", "why"),
    [
        pytest.param({"seconds": 0.6}, Refusal.BRIEF, id="glimpse"),
        pytest.param({"fault": Refusal.SMALL, "vagueness": 0.6}, Refusal.SMALL, id="far away"),
        pytest.param({"bodies": GLIDING, "speed": 8}, Refusal.STAYED, id="swaying"),
        pytest.param({"fault": Refusal.CUT, "speed": 18}, Refusal.CUT, id="stirring at the edge"),
        pytest.param({"bodies": GLIDING, "vagueness": 0.55}, Refusal.VAGUE, id="shadow"),
        pytest.param({"speed": 0, "vagueness": 0.55}, Refusal.VAGUE, id="branch in the wind"),
        pytest.param({"bodies": GLIDING, "hollows": 0}, Refusal.SHAPELESS, id="box"),
    ],
)
def test_a_thing_or_a_glimpse_gives_no_event_but_leaves_a_reason(passer, why):
    assert outcome(**passer) == ("no event", why)


def car(start, end, *, paint, length=130):
    """From above, driving between two (column, row) places."""
    body = np.full((length * 2 // 5, length), paint, np.uint8)
    body[5:-5, 30:48] = body[5:-5, 92:104] = 35
    if start[0] == end[0]:
        body = body.T
    corners = cv2.GaussianBlur(np.pad(np.full_like(body, 255), 10), (0, 0), 6)[10:-10, 10:-10] > 140
    drive = cv2.resize(np.random.default_rng(0).normal(130, 6, (20, 27)), (240, 180)).astype(np.uint8)
    for index, place in enumerate([start] * 22 + list(np.linspace(start, end, 45))):
        move = np.column_stack([np.eye(2), np.subtract(place, np.divide(body.shape[::-1], 2))])
        picture, cover = (cv2.warpAffine(each, move, (240, 180)) for each in (body, corners.view(np.uint8)))
        yield Frame(index / 10, np.where(cover, picture, drive))


@pytest.mark.parametrize("paint", [60, 220])
@pytest.mark.parametrize("way", [((0, -70), (0, 250)), ((235, 250), (235, -70)), ((310, 170), (-70, 170))])
def test_a_car_along_the_edge_gives_no_event(way, paint):
    assert reported(car(*way, paint=paint)) == []


def test_slow_real_cars_in_a_corner_give_no_event(data):
    frames = (f for f in read_frames(data / "no-people/highway.mp4") if 21 < f.time < 30)
    assert reported(Frame(2 * f.time, f.luma[20:193, 11:187].copy()) for f in frames) == []


@pytest.mark.parametrize("part", [np.s_[:55], np.s_[55:]], ids=["head and trunk", "legs"])
def test_half_a_person_still_gives_an_event(part):
    frames = render([CAST["Bob"]], size=(160, 120), fps=10)
    assert reported(Frame(frame.time, frame.luma[part].copy()) for frame in frames) == [Refusal.CUT]


def together(first, second, *, behind, lag, masks=False):
    """The second keeps the first's pace, `behind` pixels back and `lag` frames late in the stride."""
    one, other = (
        [frame.luma for frame in render([walker], size=(240, 120), fps=15, masks=masks)]
        for walker in (
            first,
            replace(second, cadence=first.cadence, stride=first.stride, legs=first.legs, height=first.height),
        )
    )
    for index, (a, b) in enumerate(zip(one[lag:], other, strict=False)):
        moved = cv2.warpAffine(b, np.array([[1.0, 0, -behind], [0, 1, 0]]), (240, 120), borderValue=0 if masks else 255)
        yield Frame(index / 15, np.maximum(a, moved) if masks else np.where(moved < 100, moved, a))


@pytest.mark.parametrize("masks", [False, True])
def test_two_who_walk_abreast_are_not_one_walker(masks):
    frames = together(CAST["Bob"], CAST["Dave"], behind=-9, lag=4, masks=masks)
    assert reported(frames, MaskSegmenter() if masks else None) == [Refusal.OVERLAP]


def test_a_real_pair_is_not_one_walker_at_any_moment(data):
    frames = list(read_frames(data / "faults/side-by-side.mp4"))
    for end in (2.6, 3, 5):
        assert reported(frame for frame in frames if frame.time < end) == [Refusal.OVERLAP]
