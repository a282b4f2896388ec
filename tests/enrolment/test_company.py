"""Who else is in a clip is told by place and time. Here the follower is often the leader's double."""

import zipfile
from itertools import zip_longest

import cv2
import numpy as np
import pytest

from gaitlab.enrolment.enrol import Reading, enrol, read_clips
from gaitlab.synthetic.walkers import CAST, render, write_video
from gaitnode.errors import GaitError
from gaitnode.gallery.gallery import Gallery
from gaitnode.video.files import read_frames
from gaitnode.video.frame import Frame

FPS = 25


def saved(path, pictures):
    write_video(path, (Frame(index / FPS, picture) for index, picture in enumerate(pictures)))
    return path


def read(clip, *, masks=True):
    (found,) = read_clips([("Bob", clip)], {}, Reading(masks))
    return found


def bobs(*passes):
    """Silhouettes of Bob or his double for each (second of setting off, heading). Crossing takes about 3.5 s."""
    empty = np.zeros((240, 320), np.uint8)
    layers = [
        [empty] * round(start * FPS) + [frame.luma for frame in render([CAST["Bob"]], heading=heading, masks=True)]
        for start, heading in passes
    ]
    return [np.maximum.reduce(pictures) for pictures in zip_longest(*layers, fillvalue=empty)]


@pytest.mark.parametrize(
    ("passes", "walks", "second_person"),
    [
        ([(0, "right"), (1.7, "right")], 0, True),
        ([(0, "right"), (1.7, "right"), (9, "left")], 0, True),
        ([(0, "left"), (4, "left")], 1, True),
        ([(0, "right"), (7, "right"), (12, "left")], 1, True),
        ([(0, "right"), (4, "left"), (8, "right")], 3, False),
        ([(0, "right"), (14, "right")], 2, False),
    ],
    ids=["together", "one comes back", "just after", "before he could be back", "to and fro", "round the house"],
)
def test_no_walk_is_enrolled_once_a_second_person_has_shown(tmp_path, passes, walks, second_person):
    found = read(saved(tmp_path / "hall.mp4", bobs(*passes)))
    assert (len(found.trusted), found.second_person is not None) == (walks, second_person)


def test_passing_behind_a_pillar_makes_no_second_person(tmp_path):
    pictures = [frame.luma for frame in render([CAST["Bob"]], size=(900, 240), masks=True)]
    for picture in pictures:
        picture[:, 350:550] = 0
    found = read(saved(tmp_path / "hall.mp4", pictures))
    assert (len(found.walks), found.second_person) == (2, None)


@pytest.mark.parametrize(("width", "shown"), [(8, slice(0, None)), (30, slice(40, 55))], ids=["streak", "flicker"])
def test_noise_beside_the_walker_is_no_second_person(tmp_path, width, shown):
    pictures = [np.pad(picture, ((0, 160), (0, 0))) for picture in bobs((0, "right"))]
    for index, picture in enumerate(pictures[shown]):
        left = 20 + index * width // 5
        picture[260:390, left : left + width] = 255
    found = read(saved(tmp_path / "hall.mp4", pictures))
    assert (len(found.walks), found.second_person) == (1, None)


def test_ragged_streaks_in_real_masks_are_no_second_person(data, tmp_path):
    clips = "syj/90_2", "wl/90_1", "wl/90_2"
    with zipfile.ZipFile(data / "casia-a/frames.zip") as frames:
        frames.extractall(tmp_path, [name for name in frames.namelist() if name.startswith(clips)])
    assert [len(read(tmp_path / clip).walks) for clip in clips] == [1, 1, 1]


def test_a_follower_is_noticed_head_on(tmp_path):
    def nearing(picture, scale):
        x = np.nonzero(picture)[1].mean()
        return cv2.warpAffine(picture, np.array([[scale, 0, 160 - scale * x], [0, scale, 70 - scale * 70]]), (320, 300))

    whole = [picture for picture in bobs((0, "right")) if picture.any() and not picture[:, [0, -1]].any()]
    one = [nearing(picture, scale) for picture, scale in zip(whole, np.geomspace(0.6, 1.3, len(whole)), strict=True)]
    found = read(saved(tmp_path / "hall.mp4", one + [np.zeros_like(one[0])] * 2 * FPS + one))
    assert found.second_person == pytest.approx(len(one) / FPS + 2, abs=0.2)


def test_the_warning_says_when_the_second_person_appears(tmp_path, caplog):
    clip = saved(tmp_path / "hall.mp4", bobs((0, "right"), (5, "right")))
    enrol(Gallery(), [("Bob", clip)], Reading(masks=True))
    assert "hall.mp4 shows a second person at 6 s" in caplog.text


def followed(leader, follower, delay):
    """The first pass of one clip, with that of another pasted in `delay` seconds later, going the same way."""

    def first_pass(clip):
        pictures = np.array([frame.luma for frame in read_frames(clip)][: 4 * FPS])
        scene = np.median(pictures, axis=0).astype(np.uint8)
        bodies = [cv2.medianBlur(cv2.absdiff(picture, scene), 3) > 35 for picture in pictures]
        columns = [np.nonzero(body)[1].mean() for body in bodies if body.sum() > 600]
        way = np.s_[..., :: 1 if columns[-1] > columns[0] else -1]
        return pictures[way], np.array(bodies)[way], scene[way]

    ahead, _, scene = first_pass(leader)
    behind, bodies, _ = first_pass(follower)
    lag = round(delay * FPS)
    pictures = np.array([scene] * FPS + [*ahead] + [scene] * (lag + FPS))
    np.copyto(pictures[FPS + lag :][: len(behind)], behind, where=bodies)
    return pictures


@pytest.mark.parametrize(("delay", "walks"), [(1, 0), (3, 1), (5, 1)])
def test_a_real_follower_is_never_enrolled_whatever_they_look_like(data, tmp_path, monkeypatch, delay, walks):
    monkeypatch.setattr("gaitlab.enrolment.enrol.looks_like_another", lambda *_: False)
    pictures = followed(data / "kth/person02/d1-a.mp4", data / "kth/person03/d1-a.mp4", delay)
    found = read(saved(tmp_path / "hall.mp4", pictures), masks=False)
    assert (len(found.walks), found.second_person is not None) == (walks, True)


@pytest.mark.parametrize("clip", ["person02-followed-by-person03.mp4", "side-by-side.mp4"])
def test_two_people_in_view_together_enrol_nobody(data, clip):
    with pytest.raises(GaitError, match="no usable walk"):
        enrol(Gallery(), [("Bob", data / "faults" / clip)], Reading())


def test_one_of_a_pair_who_comes_back_alone_is_not_enrolled(data, tmp_path):
    clips = data / "faults/side-by-side.mp4", data / "kth/person02/d1-a.mp4"
    found = read(saved(tmp_path / "hall.mp4", [f.luma for clip in clips for f in read_frames(clip)]), masks=False)
    assert (found.walks, "may be the other person" in found.refused) == ([], True)
