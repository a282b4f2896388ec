import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitnode.refusal import Refusal
from gaitnode.video.frame import Frame
from gaitnode.vision.track import LONGEST_WALK
from gaitnode.vision.tracker import Tracker
from tests.support.figures import Script, sighting

BLANK = np.zeros((2, 2), np.uint8)


def walks(who, seconds, fps=25):
    tracker = Tracker(Script(who))
    tracks = {t for i in range(round(seconds * fps)) for t in tracker.feed(Frame(i / fps, BLANK))}
    tracks |= set(tracker.finish())
    assert all(track.ended for track in tracks)
    found = (track.walk() for track in sorted(tracks, key=lambda track: track.number))
    return [walk for walk in found if walk and walk.seconds > 0.5]


@given(st.integers(7, 60), st.floats(30, 150))
def test_one_walker_is_one_walk_at_any_frame_rate_and_pace(fps, speed):
    (walk,) = walks(lambda t: [sighting(t, speed * t)], 3, fps)
    assert walk.seconds > 2.5
    assert walk.speed == pytest.approx(speed / 100, rel=0.01)


def test_people_who_cross_keep_their_own_tracks_without_the_merged_frames():
    def who(t):
        a, b = 80 * t, 320 - 80 * t
        return [sighting(t, (a + b) / 2)] if abs(a - b) < 25 else [sighting(t, a), sighting(t, b)]

    right, left = walks(who, 4)
    assert right.boxes[:, 0] == pytest.approx(80 * right.times, abs=0.01)
    assert left.boxes[:, 0] == pytest.approx(320 - 80 * left.times, abs=0.01)
    assert min(right.seconds, left.seconds) > 3


def test_someone_else_coming_out_of_an_overlap_starts_a_new_walk():
    def who(t):
        return [sighting(t, 80 * t, tone=0.2 if t < 2.5 else 0.7, fault=Refusal.OVERLAP if 2 < t < 2.5 else None)]

    before, after = walks(who, 5)
    assert before.times[-1] <= 2 < 2.5 <= after.times[0]


def test_a_turn_ends_a_walk():
    assert [walk.direction for walk in walks(lambda t: [sighting(t, 240 - 80 * abs(t - 3))], 6)] == ["right", "left"]


def test_standing_is_no_part_of_a_walk():
    before, after = walks(lambda t: [sighting(t, 80 * (min(t, 2) + max(t - 12, 0)))], 14)
    assert before.times[-1] < 2.5
    assert after.times[0] > 11.5


def test_frames_cut_by_the_edge_and_height_spikes_are_left_out():
    def who(t):
        return [sighting(t, 80 * t, height=85 if t == 2 else 100, fault=Refusal.CUT if t < 1 else None)]

    (walk,) = walks(who, 3)
    assert walk.times[0] == 1
    assert set(walk.boxes[:, 3]) == {100}


def test_an_endless_walk_stays_bounded():
    (walk,) = walks(lambda t: [sighting(t, 80 * t)], 60)
    assert walk.seconds == pytest.approx(LONGEST_WALK, abs=0.1)


@pytest.mark.parametrize("fps", [7, 25])
def test_a_track_does_not_pass_to_a_close_follower_when_the_leader_leaves(fps):
    def who(t):
        places = (80 * t, 80 * t - 35)
        return [sighting(t, min(x, 215), fault=Refusal.CUT if x > 200 else None) for x in places if 0 <= x < 230]

    leader, follower = walks(who, 4, fps)
    assert leader.boxes[:, 0] == pytest.approx(80 * leader.times, abs=0.01)
    assert follower.boxes[:, 0] == pytest.approx(80 * follower.times - 35, abs=0.01)


@pytest.mark.parametrize("unseen", [0, 0.2, 0.6])
@pytest.mark.parametrize("behind", [22, 35, 50])
def test_a_track_does_not_pass_to_a_follower_who_shows_as_the_leader_vanishes(behind, unseen):
    def who(t):
        return [sighting(t, 80 * t)] if t < 2 else [sighting(t, 80 * t - behind, tone=0.75)] if t >= 2 + unseen else []

    leader, follower = walks(who, 4)
    assert leader.times[-1] < 2 <= follower.times[0]


def test_a_walk_goes_on_behind_a_pillar():
    (walk,) = walks(lambda t: [] if 2 < t < 2.7 else [sighting(t, 80 * t)], 4)
    assert walk.seconds == pytest.approx(3.2, abs=0.1)
