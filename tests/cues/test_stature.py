from dataclasses import replace

import cv2
import numpy as np
import pytest

from gaitlab.enrolment.enrol import Reading, tracks_in
from gaitlab.synthetic.walkers import CAST, render, write_video
from gaitnode import Matcher, Recognizer
from gaitnode.cues.models import Models
from gaitnode.cues.stature import CameraHeights
from gaitnode.gallery.gallery import Enrolment, Gallery
from gaitnode.video.frame import Frame
from tests.support.gaits import stick_walk

HORIZON, CAMERA_HEIGHT = 20, 2.4  # a row, and metres


def points(metres, *rows):
    return np.array([(100 + 30 * n, row, metres / CAMERA_HEIGHT * (row - HORIZON)) for n, row in enumerate(rows)])


HALLWAY = CameraHeights([points(metres, 120, 160, 200, 240) for metres in (1.6, 1.6, 1.8)], [0, 0, 1])


@pytest.mark.parametrize("rows", [(120, 160), (200, 240), (120, 160, 200, 240)])
def test_height_tells_people_apart_wherever_they_are_on_the_path(rows):
    short, tall = HALLWAY.evidence(points(1.61, *rows))
    assert short > 0
    assert tall < -3


def test_it_says_little_where_nobodys_feet_have_been():
    across = CameraHeights([points(1.6, 200, 200, 200)], [0])
    assert across.evidence(points(1.85, 200, 200, 200)) < -3
    assert abs(across.evidence(points(1.85, 240, 240, 240))) < 0.2


def test_walks_from_before_and_after_a_move_rule_nobody_out():
    zoomed = points(1.6, 200, 200, 200) * (1, 1, 1.2)
    assert CameraHeights([points(1.6, 200, 200, 200), zoomed], [0, 0]).evidence(zoomed) > -0.5


def test_silhouettes_without_a_picture_around_them_have_no_stature():
    assert Models().cues["stature"].describe(stick_walk()) is None


@pytest.fixture(scope="module")
def hall(tmp_path_factory):
    write_video(clip := tmp_path_factory.mktemp("hall") / "bob.mp4", render([CAST["Bob"]] * 2, masks=True))
    walks = [ended.walk for ended in tracks_in(clip, Models(), Reading(masks=True)) if ended.walk]
    return Matcher(Gallery(tuple(Enrolment.of("Bob", "bob.mp4", "masks", walk, camera="hall") for walk in walks)))


def stature(matcher, camera, height=1.0, move=((1, 0, 0), (0, 1, 0))):
    frames = render([replace(CAST["Bob"], height=CAST["Bob"].height * height)], seed=5, masks=True)
    moved = (Frame(frame.time, cv2.warpAffine(frame.luma, np.float32(move), (320, 240))) for frame in frames)
    (ended,) = (e for e in Recognizer(matcher, masks=True, camera=camera).ended_tracks(moved) if e.walk)
    return ended.match.stature.item()


def test_a_taller_double_is_held_against_on_the_enrolments_camera_alone(hall):
    assert stature(hall, "hall") > -0.5
    assert stature(hall, "hall", height=1.15) < -3
    assert stature(hall, "drive", height=1.15) == stature(hall, None, height=1.15) == 0


def test_a_running_node_notices_a_move_that_left_the_path_where_it_was(tmp_path):
    """It is handed its matcher anew with every frame."""
    enrolled = []
    for name in ("Alice", "Bob"):
        write_video(clip := tmp_path / f"{name}.mp4", render([CAST[name]] * 2, masks=True))
        walks = [ended.walk for ended in tracks_in(clip, Models(), Reading(masks=True)) if ended.walk]
        enrolled += [Enrolment.of(name, "", "masks", walk, camera="hall") for walk in walks]
    matcher, ended = Matcher(Gallery(tuple(enrolled))), []
    recognizer = Recognizer(matcher, masks=True, camera="hall", subscribers=[ended.append])
    taller = [replace(CAST[name], height=1.12 * CAST[name].height) for name in ("Alice", "Bob", "Alice")]
    for frame in render(taller, seed=5, masks=True):
        recognizer.use(matcher)
        recognizer.feed(frame)
    recognizer.finish()
    first, _, last = (track for track in ended if track.walk)
    assert first.match.stature[0] < -3
    assert (last.match.stature.any(), last.event.identity) == (False, "Alice")


@pytest.mark.parametrize("move", [((1, 0, 0), (0, 1, -25)), ((0.8, 0, 32), (0, 0.8, 24))], ids=["tilted", "zoomed"])
def test_it_abstains_after_the_camera_has_moved(hall, move):
    assert stature(hall, "hall", move=move) > -1
