import numpy as np

from gaitnode.video.freeze import FreezeWatch


def reconnections(level_at, seconds):
    """The seconds at which the watch reconnects, given the picture's grey level from the time and the tries so far."""
    watch, tries = FreezeWatch(), []
    for now in range(seconds):
        watch.see(np.full((2, 2), level_at(now, len(tries)) % 256, np.uint8), now)
        if watch.try_reconnecting():
            tries.append(now)
    return tries


def test_a_changing_picture_is_left_alone():
    assert reconnections(lambda now, _: now // 5, 100) == []


def test_a_still_scene_is_tried_ever_more_rarely():
    assert reconnections(lambda *_: 0, 3600) == [11, 67, 403, 2419]


def test_passers_by_in_a_still_scene_do_not_start_the_tries_again():
    assert reconnections(lambda now, _: now // 30, 3600) == [11]


def test_a_camera_that_reconnecting_cures_is_always_reconnected_promptly():
    assert reconnections(lambda _, tries: tries, 40) == [11, 23, 35]
