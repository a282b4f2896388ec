import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gaitmodels
from gaitnode.cues.appearance import APPEARANCE
from gaitnode.gallery.fusion import ALL_CUES, Fusion, confidence, needed_score

FUSIONS = Fusion.read(gaitmodels.read("fusion.json"))
DISTANCES = st.lists(st.floats(0.3, 1.5), min_size=1, max_size=30).map(np.array)
SECONDS = st.floats(0.8, 9)


def scores(distances, seconds, name=ALL_CUES, appearance=0.5):
    fusion = FUSIONS[name]
    by_cue = {cue: distances * weights.usual for cue, weights in fusion.cues.items()}
    return fusion.scores(by_cue | {APPEARANCE: np.full(len(distances), appearance)}, seconds)


@given(DISTANCES, SECONDS, st.sampled_from(list(FUSIONS)), st.floats(0, 1))
def test_a_nearer_person_never_scores_lower(distances, seconds, name, appearance):
    assert (np.diff(scores(np.sort(distances), seconds, name, appearance)) <= 1e-9).all()


def test_a_resemblance_counts_for_more_where_the_look_does_not_explain_it():
    alike, unlike = (scores(np.array([0.65, 1, 1]), 2, appearance=appearance) for appearance in (0, 1))
    assert unlike[0] > alike[0] + 1


def test_an_unlike_look_earns_nothing_without_other_people_to_compare_with():
    assert scores(np.array([0.65]), 2, appearance=1) == scores(np.array([0.65]), 2, appearance=0)


@given(st.integers(1, 30), SECONDS, st.sampled_from(list(FUSIONS)))
def test_an_unlike_look_alone_gives_no_name(people, seconds, name):
    assert scores(np.ones(people), seconds, name, appearance=1).max() < FUSIONS[name].least_score(people, 0.01)


@given(DISTANCES, SECONDS)
def test_the_order_of_people_does_not_matter(distances, seconds):
    assert scores(distances[::-1], seconds)[::-1] == pytest.approx(scores(distances, seconds))


@given(DISTANCES, SECONDS)
def test_a_name_is_only_given_with_high_confidence(distances, seconds):
    each = scores(distances, seconds)
    least = FUSIONS[ALL_CUES].least_score(len(each), 0.01)
    assert 0 <= confidence(each) <= 1
    assert each.max() < needed_score(each, least, final=True) or confidence(each) > 0.8


def test_a_name_takes_more_with_more_people_a_stricter_rate_or_an_early_look():
    least = FUSIONS[ALL_CUES].least_score
    assert least(1, 0.01) < least(1000, 0.01) < least(1000, 0.001)
    assert needed_score(np.array([9.0]), 3, final=True) < needed_score(np.array([9.0]), 3, final=False)


def test_two_equally_good_candidates_get_no_name():
    assert needed_score(np.array([20.0, 20.0]), 3, final=True) > 20


def test_someone_whom_no_cue_could_measure_is_no_candidate():
    each = scores(np.array([0.5, np.nan, 1.0]), 2)
    assert each[1] == -np.inf
    assert np.isfinite(each[[0, 2]]).all()
