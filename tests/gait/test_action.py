from typing import get_args

import numpy as np
import pytest

import gaitmodels
from gaitlab.datasets.casia import CALIBRATION, read_casia
from gaitlab.datasets.weizmann import read_weizmann
from gaitlab.training.actions import distort, fit_actions
from gaitnode.errors import GaitError
from gaitnode.gait.action import Actions, Dictionary, Metric, vote
from gaitnode.gait.metrics import from_log_vectors, riemannian
from gaitnode.gait.segments import segment_vectors
from gaitnode.gait.walk import Walk
from gaitnode.video.files import read_frames
from tests.support.gaits import stick_walk
from tests.support.watching import tracks


@pytest.fixture(scope="module")
def actions():
    return Actions(gaitmodels.read("actions.npz"))


def hopping(girth):
    """One pose throughout: only the boxes show the action."""
    walk = Walk.of(stick_walk(frontal=True, girth=girth).frames[:1].repeat(40, 0))
    walk.boxes[:, 1] = 8 * np.sin(walk.times * 12)
    return walk


@pytest.mark.parametrize("metric", get_args(Metric))
def test_a_dictionary_from_ones_own_clips(metric):
    labelled = [("walk", stick_walk(girth=girth)) for girth in (6, 10)] + [("hop", hopping(girth)) for girth in (6, 10)]
    own = Actions(fit_actions(labelled), metric)
    assert [own.classify(stick_walk(girth=8, start=0.3)), own.classify(hopping(8))] == ["walk", "hop"]


@pytest.mark.parametrize("names", [[], ["walk"], ["hop", "skip"]])
def test_a_dictionary_needs_walking_and_something_else(names):
    with pytest.raises(GaitError, match='"walk"'):
        fit_actions([(name, stick_walk()) for name in names])


def test_less_than_a_segment_has_no_action(actions):
    assert actions.classify(stick_walk(strides=0.5)) is None


def test_segments_ignore_the_cameras_zoom_and_steady_travel():
    walk = stick_walk()
    moved = Walk(walk.silhouettes, walk.times, 3 * walk.boxes + np.outer(walk.times, [-80, 20, 0, 0]))
    assert np.allclose(segment_vectors(moved), segment_vectors(walk), atol=0.1)


def test_pruning_keeps_the_riemannian_search_exact():
    entries, queries = np.split(np.random.default_rng(0).normal(0, 0.3, (210, 91)), [200])
    found, _ = Dictionary(entries, np.arange(200), np.eye(91), "riemannian").nearest(queries)
    assert list(found) == [riemannian(query, from_log_vectors(entries)).argmin() for query in from_log_vectors(queries)]


def test_the_majority_wins_and_distance_breaks_ties():
    assert vote(np.array([2, 2, 1]), np.array([9, 9, 0.1])) == 2
    assert vote(np.array([3, 1]), np.array([1, 2.0])) == 3


def test_the_actions_of_someone_who_is_not_in_the_dictionary_are_known_from_video(data):
    clips = read_weizmann(data / "weizmann/original_masks.mat")
    others = Actions(fit_actions([(clip.action, clip.walk) for clip in clips if clip.person != "ido"]))
    for action in ("walk", "run", "jump"):
        track = max(tracks(read_frames(data / f"weizmann/ido_{action}.mp4")), key=lambda track: track.seconds)
        assert others.classify(track.walk()) == action


def test_real_walkers_walk_whatever_the_view_clothes_pace_or_camera(actions, data):
    rng = np.random.default_rng(1)
    walks = [r.walk() for r in read_casia(data / "casia-b", CALIBRATION)[::5] if len(r.packed) > 30]
    found = [actions.classify(distort(walk.first(1.5), rng, rng.choice([1, 2]))) for walk in walks]
    assert found.count("walk") > 0.99 * len(found)
