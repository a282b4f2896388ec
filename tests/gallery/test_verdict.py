from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gaitmodels
from gaitnode.cues.cue import IDENTITY_CUES
from gaitnode.cues.models import Models
from gaitnode.errors import GaitError
from gaitnode.gallery.verdict import ALL_CUES, CameraMoves, Match, read_calibration

TAGS = Models().tags
SHIPPED = read_calibration(gaitmodels.read("verdict.json"), ALL_CUES, TAGS)
SCORES = st.lists(st.floats(-8, 25), min_size=1, max_size=30)


def match(*scores, stature=None, **options):
    people = [f"person {number}" for number in range(len(scores))]
    return Match(people, np.array(scores, float), np.array(stature or [0.0] * len(scores)), SHIPPED, **options)


@given(SCORES, st.floats(0, 10))
def test_a_walk_is_at_most_one_of_named_likely_and_a_strangers(scores, less_on_this_camera):
    judged = match(*scores, alarm_scores=np.array(scores) - less_on_this_camera)
    assert judged.accepted + bool(judged.likely) + judged.stranger <= 1
    assert not judged.accepted or judged.confidence > 0.8
    assert not judged.likely or 0.5 < judged.likely.probability < 1


@given(SCORES)
def test_an_early_or_stricter_name_is_also_a_name_at_the_end(scores):
    usual = match(*scores)
    assert usual.accepted >= replace(usual, final=False).accepted
    assert usual.accepted >= replace(usual, false_name_rate=0.001).accepted


def test_a_name_takes_more_in_a_larger_gallery():
    least = [match(*[0] * size).least_score for size in (1, 2, 5, 10, 100, 2000)]
    assert least == sorted(least)
    assert least[-1] > least[0] + 5


def test_two_equally_good_candidates_get_no_name_and_neither_is_likely():
    twins = match(20, 20)
    assert (twins.accepted, twins.likely, twins.stranger) == (False, None, False)


def test_a_stranger_is_someone_against_whom_everyone_was_measured():
    assert match(-4, -5).stranger
    assert not match(-4, 0.5).stranger
    assert not match(-4, -np.inf).stranger
    assert not match().stranger
    assert [candidate.identity for candidate in match(-4, -np.inf).candidates] == ["person 0"]


def test_the_wrong_height_withholds_a_name_but_raises_no_alarm():
    score = match(0).least_score + 1
    assert match(score).accepted
    assert not match(score, stature=[-3.9]).accepted
    assert not match(0, stature=[-3.9]).stranger


def test_a_camera_is_taken_to_have_moved_only_once_two_people_have_the_wrong_height():
    sure, moves = match(0, 0).least_score + 1, CameraMoves()
    first, second = (match(*scores, stature=[-3.9, -3.9]) for scores in ((sure, -5), (-5, sure)))
    assert [moves.allowed_for(walk).accepted for walk in (first, first, first, second, first)] == [0, 0, 0, 1, 1]
    assert moves.allowed_for(match(sure, -5, stature=[0.5, -3.9])).accepted
    assert not moves.allowed_for(second).accepted


@pytest.mark.parametrize("cue", [ALL_CUES, *IDENTITY_CUES])
def test_no_shipped_limit_is_set_by_a_few_outliers(cue):
    """Two people whose masks break in the same way can score far above all other strangers."""
    calibration = read_calibration(gaitmodels.read("verdict.json"), cue, TAGS)
    assert 0 < calibration.name_limit < 4
    assert 1 <= calibration.limit_growth < 2.5


@pytest.mark.parametrize(
    ("content", "tags", "message"),
    [(b"{}", TAGS, "damaged"), (gaitmodels.read("verdict.json"), TAGS | {"parts": "refitted"}, "not calibrated")],
    ids=["damaged", "of other cues"],
)
def test_a_calibration_that_does_not_hold_is_refused(content, tags, message):
    with pytest.raises(GaitError, match=message):
        read_calibration(content, ALL_CUES, tags)
