import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitlab.datasets.casia import CALIBRATION, read_casia
from gaitnode.gait.rhythm import rhythm_of
from gaitnode.gait.walk import Walk
from tests.support.gaits import stick_walk


def test_ten_steps_in_six_seconds_are_a_hundred_a_minute():
    assert rhythm_of(stick_walk(period=1.2, strides=5)).cadence == pytest.approx(100, abs=1)


@given(
    period=st.floats(0.8, 2.5),
    strides=st.floats(1.2, 3),
    start=st.floats(0, 1),
    fps=st.sampled_from([10, 25, 30]),
    frontal=st.booleans(),
)
def test_the_stride_is_neither_halved_nor_doubled(period, strides, start, fps, frontal):
    rhythm = rhythm_of(stick_walk(period, strides, fps, start, frontal=frontal))
    assert rhythm.period == pytest.approx(period, rel=0.12)
    assert 0.3 < rhythm.strength <= 1


@given(period=st.floats(0.8, 2.5), start=st.floats(0, 1))
def test_one_stride_is_enough(period, start):
    assert rhythm_of(stick_walk(period, 1, start=start)).period == pytest.approx(period, rel=0.12)


@pytest.mark.parametrize("start", [0, 0.1, 0.2, 0.3, 0.4])
def test_the_phase_finds_the_legs_apart(start):
    rhythm = rhythm_of(stick_walk(start=start))
    assert abs(np.sin(2 * np.pi * (rhythm.phase / rhythm.period + start))) > 0.85


@pytest.mark.parametrize("strides", [0, 0.2, 0.6])
def test_less_than_a_stride_has_no_rhythm(strides):
    assert rhythm_of(stick_walk(strides=strides)) is None


def test_what_does_not_repeat_has_no_rhythm():
    still = stick_walk().frames[:1].repeat(60, 0)
    growing = np.arange(64) < np.linspace(5, 60, 60)[:, None, None]
    noise = np.random.default_rng(0).random(still.shape) < 0.3
    for frames in (still, still * 0, growing.repeat(64, 1), noise):
        assert rhythm_of(Walk.of(frames.astype(np.uint8))) is None


def test_a_long_pause_is_passed_over():
    frames = stick_walk(strides=5).frames
    paused = np.concatenate([frames[:1].repeat(200, 0), frames, frames[-1:].repeat(200, 0)])
    assert rhythm_of(Walk.of(paused)).period == pytest.approx(1.1, rel=0.03)


def test_every_view_of_a_real_walk_has_the_same_cadence(data):
    recordings = [r for r in read_casia(data / "casia-b", CALIBRATION) if r.take in ("nm-01", "cl-01")]
    rhythms = {recording: rhythm_of(recording.walk()) for recording in recordings}
    side = {(r.person, r.take): rhythm.cadence for r, rhythm in rhythms.items() if r.view == 90}
    agree = [bool(rhythm) and abs(rhythm.cadence / side[r.person, r.take] - 1) < 0.15 for r, rhythm in rhythms.items()]
    assert np.mean(agree) > 0.95
