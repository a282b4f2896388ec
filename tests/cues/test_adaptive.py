import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from gaitlab.training.adaptive import fit_adaptive
from gaitnode.errors import GaitError

TRUNK, SHINS = 0, 1
OWN, OWN_IN_A_COAT, STRANGER = [0.4, 0.6], [0.85, 0.6], [1.0, 1.0]


@pytest.fixture(scope="module")
def adaptive():
    """A trunk that tells people apart well unless a coat hides it, and shins that always do so fairly."""
    typical = np.repeat([OWN, OWN_IN_A_COAT, STRANGER, STRANGER], 500, axis=0).T
    distances = typical * np.random.default_rng(0).lognormal(0, 0.12, typical.shape)
    same_clothes = np.array([np.repeat([True, False, True, False], 500), np.full(2000, True)])
    return fit_adaptive(distances, np.repeat([True, False], 1000), same_clothes)


@pytest.mark.parametrize("strangers", [0, 1, 50])
def test_weight_leaves_the_part_whose_clothes_changed(adaptive, strangers):
    usual, coat = (np.array([own] + [STRANGER] * strangers).T for own in (OWN, OWN_IN_A_COAT))
    assert adaptive.weights(adaptive.same_clothes(usual))[TRUNK] > 0.7
    assert adaptive.weights(adaptive.same_clothes(coat))[SHINS] > 0.8
    assert adaptive.combine(coat)[0] < 0.7


def test_a_stranger_is_at_one_even_from_a_gallery_of_one(adaptive):
    assert adaptive.combine(np.array([STRANGER]).T) == pytest.approx([1], abs=0.02)


@given(arrays(float, st.tuples(st.just(2), st.integers(1, 6)), elements=st.floats(0, 50)))
def test_weights_sum_to_one_and_ignore_people_without_templates(adaptive, distances):
    weights = adaptive.weights(adaptive.same_clothes(distances))
    assert weights.sum() == pytest.approx(1)
    assert weights.min() > 0
    combined = adaptive.combine(np.column_stack([[np.nan, np.nan], distances]))
    assert np.isnan(combined[0])
    assert np.allclose(combined[1:], adaptive.combine(distances))


def test_fitting_needs_strangers():
    with pytest.raises(GaitError, match="two people"):
        fit_adaptive(np.ones((2, 4)), np.full(4, True), np.full(4, True))
