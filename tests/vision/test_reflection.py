from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from gaitlab.synthetic.walkers import CAST, render
from gaitnode.video.frame import Frame
from tests.support.watching import finding, tracks

SIZE, FLOOR = (240, 120), 103


def on_a_floor(walker, strength, *, fade=1000, gap=0, depth=90, roll=0):
    """The floor mirrors the walker, fading over `fade` rows, in a picture that has `depth` more rows beneath."""
    flip = np.array([[1, 0, 0], [0, -1, 2 * FLOOR + gap]], float)
    turn = cv2.getRotationMatrix2D((120, 100), roll, 1)
    gloss = strength * np.exp(-(np.arange(120 + depth)[:, None] - FLOOR).clip(0) / fade)
    for frame, mask in zip(*(render([walker], size=SIZE, fps=15, masks=m) for m in (False, True)), strict=True):
        luma = np.pad(frame.luma, ((0, depth), (0, 0)), constant_values=155).astype(np.float32)
        body = np.pad(mask.luma, ((0, depth), (0, 0))) / np.float32(255)
        cover, tones = (cv2.blur(cv2.warpAffine(x, flip, luma.shape[::-1]), (3, 3)) for x in (body, body * luma))
        mirrored = (luma + gloss * (1 - body) * (tones - cover * luma)).astype(np.uint8)
        yield Frame(frame.time, cv2.warpAffine(mirrored, turn, luma.shape[::-1], borderValue=155))


@cache
def on_a_matt_floor(roll):
    (track,) = tracks(on_a_floor(CAST["Bob"], 0, roll=roll))
    return track


@pytest.mark.parametrize(
    ("strength", "floor"),
    [(0.25, {}), (0.75, {}), (0.5, {"gap": 12}), (0.7, {"fade": 25}), (0.6, {"depth": 10}), (0.5, {"roll": 10})],
    ids=["faint", "strong", "apart from the feet", "fading", "cut by the edge", "rolled camera"],
)
def test_a_reflection_is_neither_part_of_the_walker_nor_company(strength, floor):
    (track,) = [t for t in tracks(on_a_floor(CAST["Bob"], strength, **floor)) if t.seconds > 0.2]
    walk, plain = track.walk(), on_a_matt_floor(floor.get("roll", 0)).walk()
    assert (finding(track).flaw, track.reflected, track.companions) == (None, True, set())
    assert walk.seconds > 0.85 * plain.seconds
    assert np.quantile(abs(walk.boxes[:, 3] / plain.boxes[plain.nearest(walk.times), 3] - 1), 0.95) < 0.06


def test_pale_trousers_are_no_reflection_of_a_dark_shirt():
    (track,) = tracks(on_a_floor(replace(CAST["Bob"], shirt=30, trousers=115), 0))
    assert not track.reflected
    assert np.median(track.walk().boxes[:, 3]) == pytest.approx(np.median(on_a_matt_floor(0).walk().boxes[:, 3]), abs=2)


def test_someone_who_keeps_step_nearer_the_camera_is_no_reflection():
    far, near = (render([replace(CAST["Bob"], shirt=tone, trousers=tone)], size=SIZE, fps=15) for tone in (30, 90))
    both = (Frame(a.time, np.vstack([a.luma[:108], b.luma[22:]])) for a, b in zip(far, near, strict=True))
    assert [round(track.seconds) for track in tracks(both) if track.seconds > 0.2] == [5, 5]
