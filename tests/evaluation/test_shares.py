import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitlab.evaluation.shares import share_of


@given(st.lists(st.tuples(st.sampled_from("abcde"), st.booleans()), min_size=1))
def test_an_interval_holds_its_share_and_never_claims_certainty(trials):
    share = share_of(trials)
    assert (share.count, share.total) == (sum(outcome for _, outcome in trials), len(trials))
    assert 0 <= share.low <= share.percent <= share.high <= 100
    assert share.low < share.high


def test_no_trials_give_no_figure():
    assert share_of([]) is None


def test_no_errors_give_wilsons_bound():
    assert share_of((str(person), False) for person in range(20)).high == pytest.approx(16.1, abs=0.05)


def test_intervals_cover_the_truth_although_some_people_fail_far_more_than_others():
    rng = np.random.default_rng(0)
    sites = (rng.random((30, 20)) < rng.beta(0.3, 0.7, (30, 1)) for _ in range(60))
    shares = [share_of((str(person), hit) for (person, _), hit in np.ndenumerate(site)) for site in sites]
    assert np.mean([share.low <= 30 <= share.high for share in shares]) > 0.85  # Wilson's alone: about a half
