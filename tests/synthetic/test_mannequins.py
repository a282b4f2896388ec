import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gaitlab.synthetic.mannequins.filming import film
from gaitlab.synthetic.mannequins.skeleton import ANKLE_HEIGHT, Skeleton
from gaitlab.synthetic.mannequins.traits import invent_people, on_the_day

SEEDS = st.integers(0, 2**32)


def skeleton(seed, strides):
    rng = np.random.default_rng(seed)
    traits = on_the_day(invent_people(1, rng)[0], rng)
    return Skeleton(traits, strides, (False, False)), traits


def filmed(seed):
    rng = np.random.default_rng(seed)
    return film(invent_people(1, rng)[0], np.arange(6) / 5, rng, rng)


@settings(max_examples=30)
@given(SEEDS)
def test_a_film_is_whole_aligned_silhouettes_that_move_and_follow_from_the_seed(seed):
    frames = filmed(seed)
    assert (frames.shape, set(np.unique(frames))) == ((6, 64, 64), {0, 255})
    assert frames[:, 2:-2].any(2).all()
    left, whole = (frames[..., :32] > 0).sum((1, 2)), (frames > 0).sum((1, 2))
    assert left / whole == pytest.approx(0.5, abs=0.1)
    assert (frames[0] != frames[1]).any()
    assert (frames == filmed(seed)).all()


@given(SEEDS)
def test_bones_keep_their_length_and_one_foot_stays_down(seed):
    body, traits = skeleton(seed, np.arange(20) / 20)
    for thigh, shank, _ in body.legs:
        assert np.linalg.norm(shank.origin - thigh.origin, axis=2) == pytest.approx(body.thigh_length)
    lowest = np.min([foot.origin[:, 0, 2] for _, _, foot in body.legs], axis=0)
    assert lowest == pytest.approx(ANKLE_HEIGHT - traits["legs"], abs=0.08)


@given(SEEDS)
def test_the_feet_take_turns_to_lead(seed):
    (*_, left), (*_, right) = skeleton(seed, np.array([0, 0.5, 1]))[0].legs
    assert np.sign(left.origin - right.origin)[:, 0, 0].tolist() == [1, -1, 1]
