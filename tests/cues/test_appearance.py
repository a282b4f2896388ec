import numpy as np
import pytest

from gaitnode.cues.appearance import Appearance
from gaitnode.cues.cue import Templates
from gaitnode.cues.embedding import LEAST_TRUST, snippets_of, trust_in
from gaitnode.gait.walk import Walk
from tests.support.figures import BODY
from tests.support.gaits import stick_walk


def test_another_pass_looks_alike_and_another_coat_or_view_does_not():
    appearance = Appearance()
    enrolled = [appearance.describe(stick_walk(**walk)).astype(np.float16) for walk in ({}, {}, {"frontal": True})]
    measure = appearance.fit(Templates.stack(enrolled, [0, 1, 1], 2))
    again, coat, head_on = (
        measure(appearance.describe(stick_walk(start=0.3, **walk))) for walk in ({}, {"girth": 14}, {"frontal": True})
    )
    assert again.tolist() == [0, 0]
    assert 0.2 < coat[0] <= 1
    assert head_on[0] > 0.2
    assert head_on[1] == 0  # one of their walks was like it


def test_only_the_strips_that_are_full_of_holes_lose_trust():
    whole = snippets_of(Walk.of(np.tile(BODY, (30, 1, 1))))
    eaten = whole.copy()
    eaten[..., 14:28:2, :] = 0
    assert trust_in(whole) == pytest.approx(1)
    assert trust_in(eaten)[4:6] == pytest.approx(LEAST_TRUST)
    assert trust_in(eaten)[11:] == pytest.approx(1)


def test_an_empty_strip_has_a_finite_trust():
    assert np.isfinite(trust_in(np.zeros((16, 3, 64, 40), np.uint8))).all()
