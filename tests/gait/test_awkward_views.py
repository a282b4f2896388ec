import cv2
import numpy as np
import pytest

from gaitlab.synthetic.walkers import CAST, render, write_video
from gaitnode import Matcher, Recognizer, load
from gaitnode.cues.models import Models
from gaitnode.gait.noticed import Oddity, noticed
from gaitnode.gait.upright import lean_of, upright
from gaitnode.gait.walk import Walk
from gaitnode.node.view import judge, passages
from gaitnode.video.frame import Frame
from tests.support.gaits import stick_walk
from tests.support.site import command

MODELS = Models()


def tilted(degrees):
    turn = cv2.getRotationMatrix2D((160, 120), degrees, 0.9)
    return lambda luma: cv2.warpAffine(luma, turn, (320, 240), borderMode=cv2.BORDER_REPLICATE)


def covered(rows):
    def cover(luma):
        luma[rows] = 130
        return luma

    return cover


TABLE, LINTEL = covered(slice(176, None)), covered(slice(88))  # of Bob, who spans rows 60 to 206, a fifth each


def filmed(change, name="Bob"):
    return (Frame(frame.time, change(frame.luma)) for frame in render([CAST[name]], seed=4))


@pytest.mark.parametrize(
    ("change", "oddities"),
    [
        (lambda luma: luma, []),
        (tilted(12), [Oddity.LEANING]),
        (tilted(-12), [Oddity.LEANING]),
        (TABLE, [Oddity.HIDDEN_FEET]),
        (LINTEL, [Oddity.HIDDEN_HEAD]),
    ],
    ids=["plain", "tilted back", "tilted forward", "table", "lintel"],
)
def test_an_awkward_view_is_noticed_and_its_walker_still_comes_first(site_gallery, change, oddities):
    (ended,) = (ended for ended in Recognizer(Matcher(load(site_gallery))).ended_tracks(filmed(change)) if ended.event)
    assert noticed(ended.walk, MODELS.hidden_parts, reflected=ended.track.reflected) == oddities
    assert (ended.event.action, ended.event.candidates[0].identity) == ("walk", "Bob")
    assert sum(MODELS.hidden_parts(ended.walk.facing_left)) == pytest.approx(
        0.2 * (change in (TABLE, LINTEL)), abs=0.07
    )


def test_check_and_enroll_say_what_they_noticed(site_gallery, tmp_path):
    (passage,) = passages(filmed(TABLE), Matcher(load(site_gallery)))
    assert [finding.seen for finding in judge(passage) if finding.topic == "view"] == [Oddity.HIDDEN_FEET]
    (tmp_path / "people/Bob").mkdir(parents=True)
    write_video(tmp_path / "people/Bob/a.mp4", filmed(tilted(12)))
    assert Oddity.LEANING in command("gaitlab", "enroll", tmp_path / "people", "-o", tmp_path / "a.gallery").stderr


@pytest.mark.parametrize(("speed", "climb", "turned"), [(-1, 0, False), (-1, 0.17, True), (1, 0, True), (0, 0.3, True)])
def test_leaning_forward_on_a_level_path_is_posture(speed, climb, turned):
    walk = stick_walk()
    boxes = walk.boxes + np.outer(walk.times, [64 * speed, 64 * climb, 0, 0]) + (200, 50, 0, 0)
    assert bool(Walk(upright(walk.silhouettes, -10), walk.times, boxes).lean) == turned


def test_a_slight_lean_is_kept():
    silhouettes = stick_walk().silhouettes
    assert upright(silhouettes, 3.5) is silhouettes


@pytest.mark.parametrize("lean", [-15, 9, 20])
def test_turning_there_and_back_gives_the_same_figure_at_full_height(lean):
    silhouettes = stick_walk().silhouettes
    leaning = upright(silhouettes, -lean)
    assert lean_of(leaning) - lean_of(silhouettes) == pytest.approx(lean, rel=0.2)
    back = upright(leaning, lean)
    assert back[:, [1, -2]].any(2).all()
    assert np.mean(back != silhouettes) < 0.03
