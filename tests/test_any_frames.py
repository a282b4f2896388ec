"""Whatever legal frames come, the recognizer carries on and its events keep their promises."""

import math

import cv2
import msgspec
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gaitlab.synthetic.walkers import CAST, render
from gaitnode.event import WalkEvent
from gaitnode.gallery.file import load
from gaitnode.gallery.matcher import Matcher
from gaitnode.recognizer import Recognizer
from gaitnode.video.frame import Frame

SHAPES = [(120, 160), (120, 160), (120, 160), (160, 90), (60, 900), (1, 1), (2, 3), (1, 70_000), (900, 2), (33, 17)]
CONTENTS = {
    "walk": lambda luma, rng: luma,
    "mirrored": lambda luma, rng: luma[:, ::-1],
    "upside down": lambda luma, rng: luma[::-1],
    "black": lambda luma, rng: np.zeros_like(luma),
    "white": lambda luma, rng: np.full_like(luma, 255),
    "noise": lambda luma, rng: rng.integers(0, 256, luma.shape, np.uint8),
    "dotted": lambda luma, rng: luma * (rng.random(luma.shape) < 0.7),
}
shots = st.tuples(
    st.sampled_from(SHAPES),
    st.sampled_from(list(CONTENTS)),
    st.sampled_from([0.08, 0.08, 0.08, 1e-9, 0.01, 0.29, 0.9]),  # seconds between frames
    st.sampled_from([0, 0, -0.08, -50, 5, 1.8e9]),  # the clock's jump before the shot
    st.integers(1, 50),  # frames
)


@pytest.fixture(scope="module")
def matcher(site_gallery):
    return Matcher(load(site_gallery))


@pytest.fixture(scope="module", params=[False, True], ids=["video", "masks"])
def walk(request):
    frames = render([CAST["Bob"]], size=(160, 120), fps=12.5, masks=request.param)
    return request.param, [frame.luma for frame in frames][12:]


def frames_of(pictures, script):
    rng, time = np.random.default_rng(0), 0.0
    for shape, content, step, jump, count in script:
        time += jump
        for picture in pictures[:count]:
            time += step
            yield Frame(time, CONTENTS[content](cv2.resize(picture, shape[::-1]), rng))


@given(script=st.lists(shots, min_size=1, max_size=3))
@example(script=[((120, 160), "walk", 0.08, 1.8e9, 50)])
def test_events_keep_their_promises(matcher, walk, script):
    masks, pictures = walk
    recognizer, frames = Recognizer(matcher, masks=masks), list(frames_of(pictures, script))
    events = [event for frame in frames for event in recognizer.feed(frame)] + recognizer.finish()
    assert recognizer.finish() == []
    times = [round(frame.time, 2) for frame in frames]
    for event in events:
        assert msgspec.json.decode(msgspec.json.encode(event), type=WalkEvent) == event
        assert event.start <= event.end
        assert {event.start, event.end} <= set(times)
        assert (event.verdict == "known") == (event.identity is not None) == (event.confidence is not None)
        assert (event.verdict == "unclear") == (event.reason is not None)
        assert event.identity in (None, "Bob")
        scores = [candidate.score for candidate in event.candidates]
        assert scores == sorted(scores, reverse=True)
        assert all(map(math.isfinite, scores))
