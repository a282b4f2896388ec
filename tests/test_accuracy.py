"""Floors under the figures in the README and docs/accuracy.md. Each leaves room for a few walks, and no more."""

import numpy as np
import pytest

from benchmarks.accuracy import AWKWARD_CAMERAS, awkward, more_scenes, one_indoors, ordinary, read_listed
from benchmarks.scenes import mask_quality, tracking


@pytest.fixture(scope="module")
def kth(data):
    return read_listed(data / "kth/walks.csv")


@pytest.fixture(scope="module")
def kth_rates(kth):
    return ordinary(kth)


@pytest.mark.parametrize(
    ("role", "first", "named"),
    [("same scene", 100, 95), ("diagonal", 82, 5), ("other clothes", 79, 2), ("indoors", 83, 6)],
)
def test_kths_walkers_come_first_and_are_named(kth_rates, role, first, named):
    assert kth_rates[role]["rank-1"] >= first
    assert kth_rates[role]["named"] >= named
    assert kth_rates[role]["false alarms"] <= 5


def test_guesses_and_alarms_are_of_use_and_wrong_names_rare(kth_rates):
    rates = kth_rates["all"]
    assert rates["guessed"] >= 70
    assert rates["alarms"] >= 19
    assert rates["strangers"] <= 1
    assert rates["confused"] == 0


def test_someone_enrolled_in_another_room_lends_their_name_to_few(kth):
    rates = one_indoors(kth)
    assert rates["own"] >= 90
    assert rates["lent"] <= 0.8


def test_enrolling_more_scenes_costs_no_names(kth):
    assert np.mean([rates["three scenes"] - rates["one scene"] for rates in more_scenes(kth).values()]) >= -1


def test_awkward_cameras_lend_no_names(data, kth):
    cameras = [awkward(kth, read_listed(data / "kth/walks.csv", change)) for change in AWKWARD_CAMERAS.values()]
    mean = {key: np.mean([rates[key] for rates in cameras]) for key in cameras[0]}
    assert max(rates["lent"] for rates in cameras) <= 3
    assert max(mean["lent"], mean["strangers"]) <= 1
    assert mean["named"] >= 88
    assert mean["across"] >= 96
    assert mean["own"] >= 78


@pytest.mark.parametrize(
    ("listing", "first", "named", "strangers"),
    [
        ("casia-a/walks.csv", 68, 18, 0.5),
        ("casia-a/walks-hallway.csv", 92, 62, 2.5),
        ("casia-c/walks.csv", 95, 84, 1.5),
    ],
)
def test_silhouettes_of_other_cameras(data, listing, first, named, strangers):
    rates = ordinary(read_listed(data / listing))["all"]
    assert rates["rank-1"] >= first
    assert rates["named"] >= named
    assert rates["strangers"] <= strangers
    assert rates["confused"] == 0


def test_tracks_in_a_crowd_do_not_mix_people(data):
    result = tracking(data)
    assert result.mixed <= 0.02 * result.walks
    assert result.people >= 15


def test_masks_beside_hard_shadows(data):
    assert mask_quality(data)[2] >= 0.95
