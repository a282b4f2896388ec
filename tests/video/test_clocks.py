import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitnode.video.clocks import FileClock, LiveClock

stamps = st.none() | st.floats(-1e6, 1e6) | st.sampled_from([0.0, 0.04, 0.08])


def file_times(claimed):
    return list(map(FileClock().time, claimed))


def live_times(claimed, arrivals, fps=None):
    return list(map(LiveClock(fps).time, claimed, arrivals))


@given(st.lists(st.tuples(stamps, st.floats(0, 100)), min_size=1), st.none() | st.floats(1, 100))
def test_times_start_at_zero_and_rise_whatever_is_claimed(frames, fps):
    claimed, waits = zip(*frames, strict=True)
    for times in (file_times(claimed), live_times(claimed, np.cumsum(waits), fps)):
        assert times[0] == 0
        assert (np.diff(times) > 0).all()


@given(st.floats(-1e5, 1e5), st.lists(st.floats(0.002, 60), min_size=1))
def test_a_files_rising_timestamps_are_kept(start, steps):
    assert np.diff(file_times(start + np.cumsum([0, *steps]))) == pytest.approx(steps, abs=1e-6)


def test_repeated_timestamps_do_not_stretch_a_file():
    assert file_times([0, 0, 0.08, 0.08, 0.16])[-1] == pytest.approx(0.16)


def test_frames_without_timestamps_keep_the_nominal_pace_even_after_a_gap():
    assert file_times([0, 0.8, None, None, 0.92]) == pytest.approx([0, 0.8, 0.84, 0.88, 0.92])


def test_a_network_hiccup_does_not_disturb_a_cameras_timing():
    true = np.arange(1000) / 25
    arrivals = np.where((true > 19.5) & (true < 20.3), 20.3, true)
    assert live_times(true + 77, arrivals) == pytest.approx(true)


@pytest.mark.parametrize("jump", [-3600, 3600])
def test_a_jump_of_a_cameras_clock_is_bridged(jump):
    true = np.arange(100) / 25
    assert live_times(true + jump * (true > 2), true) == pytest.approx(true)


@pytest.mark.parametrize("pace", [0, 0.5, 2])
def test_timestamps_at_the_wrong_pace_give_way_to_arrival(pace):
    true = np.arange(1000) / 25
    assert np.diff(live_times(true * pace, true))[260:] == pytest.approx(0.04)


@pytest.mark.parametrize("fps", [None, 25])
def test_a_reconnection_leaves_the_real_gap_even_if_the_timestamps_carry_on(fps):
    clock = LiveClock(fps)
    clock.time(5.0, 100.0)
    clock.disconnect()
    assert clock.time(5.04, 100.5) == 0.5
