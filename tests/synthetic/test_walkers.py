import cv2
import numpy as np
import pytest

from gaitlab.synthetic.figure import Figure
from gaitlab.synthetic.walkers import CAST, render, write_video
from gaitnode.video.files import read_frames

SMALL = (160, 120)


def pixels(*passes, **settings):
    return np.array([frame.luma for frame in render(passes, **settings)])


@pytest.mark.parametrize("name", CAST)
def test_each_walker_crosses_an_empty_room_in_one_piece(name):
    masks = pixels(CAST[name], masks=True)
    assert set(np.unique(masks[::10])) == {0, 255}
    assert not masks[:26].any()
    assert not masks[-26:].any()
    assert 3 < masks.any(axis=(1, 2)).sum() / 25 < 5.5
    whole = [mask for mask in masks if mask.any() and not mask[:, [0, -1]].any()]
    boxes = np.array([cv2.boundingRect(mask) for mask in whole])
    assert boxes[0, 0] < 20 < 220 < boxes[-1, 0]
    assert boxes[:, 3] / 240 == pytest.approx(0.6, abs=0.07)
    assert all(cv2.connectedComponents(mask)[0] == 2 for mask in whole[3:-3])


@pytest.mark.parametrize("name", CAST)
def test_the_legs_part_at_the_stated_cadence(name):
    masks = pixels(CAST[name], masks=True, size=(480, 120))[45:-45]
    spread = np.array([cv2.boundingRect(mask[88:])[2] for mask in masks])
    strongest = np.abs(np.fft.rfft(spread - spread.mean(), 1500)).argmax()  # 1,500 frames are a minute
    assert strongest == pytest.approx(CAST[name].cadence, rel=0.03)


@pytest.mark.parametrize("name", CAST)
def test_a_planted_foot_stays_put_on_the_floor(name):
    figure, stride = Figure(CAST[name]), 120 / CAST[name].cadence
    near_shoe = 6
    shoes = np.array([list(figure.shapes(share * stride))[near_shoe][0] for share in np.linspace(0.1, 0.4, 10)])
    assert np.ptp(shoes.real.max(axis=1)) < 0.02
    assert shoes.imag.min(axis=1) == pytest.approx(0, abs=0.01)


def test_the_seed_alone_decides_the_video():
    first = pixels(CAST["Alice"], size=SMALL, seed=1)
    assert np.array_equal(first, pixels(CAST["Alice"], size=SMALL, seed=1))
    assert not np.array_equal(first[0], first[1])
    assert not np.array_equal(*(pixels(CAST["Alice"], size=SMALL, seed=seed, masks=True)[60] for seed in (1, 2)))


def test_masks_match_the_video_and_heading_left_mirrors_them():
    video = pixels(CAST["Bob"], size=SMALL) < 120
    masks = pixels(CAST["Bob"], size=SMALL, masks=True) > 0
    left = pixels(CAST["Bob"], size=SMALL, masks=True, heading="left")[:, :, ::-1] > 0
    for other in (video, left):
        assert (other & masks).sum() / (other | masks).sum() > 0.85


@pytest.mark.parametrize(("name", "fps"), [("a.mp4", 30000 / 1001), ("a.mkv", 10), ("a.avi", 25)])
def test_a_written_video_reads_back(tmp_path, name, fps):
    frames = list(render([CAST["Dave"]], size=SMALL, fps=fps))
    write_video(tmp_path / name, frames)
    for written, read in zip(frames, read_frames(tmp_path / name), strict=True):
        assert read.time == pytest.approx(written.time, abs=1e-3)
        assert cv2.absdiff(read.luma, written.luma).mean() < 4
