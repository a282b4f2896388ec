from dataclasses import replace

import cv2
import numpy as np
import pytest

from gaitlab.synthetic.walkers import CAST, render
from gaitnode.gallery.gallery import Gallery
from gaitnode.gallery.matcher import Matcher
from gaitnode.node.view import judge, passages
from gaitnode.video.frame import Frame


def passage(change=lambda luma: luma, fps=12):
    frames = (Frame(frame.time, np.ascontiguousarray(change(frame.luma))) for frame in render([CAST["Bob"]], fps=fps))
    return max(passages(frames, Matcher(Gallery())), key=lambda passage: passage.height)


def complaints(passage):
    """The load depends on the machine, so it has a test of its own."""
    return {finding.topic: finding for finding in judge(replace(passage, load=0)) if finding.level != "ok"}


@pytest.fixture(scope="module")
def good():
    return passage()


def test_a_good_view_is_measured_and_passes(good):
    assert good.height == pytest.approx(0.6 * 240 * CAST["Bob"].height, rel=0.1)
    assert good.fps == pytest.approx(12)
    assert good.strides > 1.5
    assert not complaints(good)


@pytest.mark.parametrize(
    ("topic", "level", "advice", "change"),
    [
        ("feet", "fail", "Tilt down", lambda luma: luma[:185]),
        ("head", "fail", "Tilt up", lambda luma: luma[85:]),
        ("height", "warn", "move closer", lambda luma: cv2.resize(luma, (106, 80), interpolation=cv2.INTER_AREA)),
        ("height", "fail", "move closer", lambda luma: cv2.resize(luma, (64, 48), interpolation=cv2.INTER_AREA)),
        ("strides", "fail", "move back", lambda luma: luma[:, 100:220]),
        ("contrast", "warn", "add light", lambda luma: luma // 5 + 40),
    ],
)
def test_a_poor_view_is_told_what_to_change(topic, level, advice, change):
    finding = complaints(passage(change))[topic]
    assert finding.level == level
    assert advice in str(finding)


def test_a_slow_camera_is_told_so():
    assert "6 frames a second" in complaints(passage(fps=6))["frame rate"].seen


@pytest.mark.parametrize(("load", "level"), [(0.2, "ok"), (0.8, "warn"), (1.5, "fail")])
def test_the_load_is_graded(good, load, level):
    assert good.load > 0
    assert [finding.level for finding in judge(replace(good, load=load)) if finding.topic == "CPU"] == [level]
