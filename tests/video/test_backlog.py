import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gaitnode.video.backlog import MAX_BYTES, MAX_SECONDS, Backlog
from gaitnode.video.frame import Frame


def after_a_pause(count, fps, shape):
    backlog, luma = Backlog(), np.broadcast_to(np.uint8(0), shape)
    for index in range(count):
        backlog.put(Frame(index / fps, luma))
    return list(iter(lambda: backlog.get(0), None)), backlog.dropped


@given(st.integers(1, 200), st.floats(1, 120), st.sampled_from([(120, 160), (1080, 1920), (2160, 3840)]))
def test_the_newest_frames_are_kept_within_both_bounds(count, fps, shape):
    kept, dropped = after_a_pause(count, fps, shape)
    assert [frame.time for frame in kept] == [index / fps for index in range(dropped, count)]
    assert kept[-1].time - kept[0].time <= MAX_SECONDS
    assert sum(frame.luma.nbytes for frame in kept) <= MAX_BYTES


def test_half_a_second_of_1080p_is_absorbed():
    assert after_a_pause(15, 30, (1080, 1920))[1] == 0
