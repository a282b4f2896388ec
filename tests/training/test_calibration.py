from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitlab.evaluation.replay import Measured
from gaitlab.training.augment import vary
from gaitlab.training.fusion import fit_fusions
from gaitlab.training.trials import Trial
from gaitnode.cues.appearance import APPEARANCE
from gaitnode.gallery.fusion import ALL_CUES, Fusion, needed_score
from tests.support.figures import BODY


def trials(seed, count):
    """A telling cue and a useless one, for galleries of one and of eight."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        people, own = int(rng.choice([1, 8])), 0 if rng.random() < 0.4 else None
        telling = rng.normal(0, 0.1, people) - 0.4 * (np.arange(people) == own)
        distances = {"telling": np.exp(telling), "useless": np.exp(rng.normal(0, 0.1, people))}
        distances[APPEARANCE] = rng.random(people)
        yield Trial(str(number % 12), own, people, True, [Measured(2.0, distances)])


def test_cues_earn_their_weight_and_the_rate_holds_on_fresh_trials():
    fusion = Fusion.read(fit_fusions(list(trials(0, 4000)), ["useless", "telling"]))[ALL_CUES]
    assert fusion.leader == "telling"
    assert fusion.cues["useless"].relative == pytest.approx(0, abs=2.5)
    named = {True: [], False: []}
    for trial in trials(1, 3000):
        scores = fusion.scores(trial.looks[0][1], 2.0)
        needed = needed_score(scores, fusion.least_score(trial.people, 0.01), final=True)
        named[trial.own is not None].append(scores.max() >= needed)
    assert np.mean(named[False]) <= 0.01
    assert np.mean(named[True]) > 0.6


def test_strangers_who_differ_much_make_a_name_harder_to_get():
    fair = list(trials(0, 4000))
    nearest = sorted((t for t in fair if t.own is None), key=lambda t: t.looks[0].distances["telling"].min())[:200]
    all_one_walker = {id(trial) for trial in nearest}
    lopsided = [replace(t, walker="a look-alike") if id(t) in all_one_walker else t for t in fair]
    usual, wary = (Fusion.read(fit_fusions(played, ["telling"]))[ALL_CUES] for played in (fair, lopsided))
    assert wary.cues == usual.cues
    assert wary.least_score(8, 0.01) > usual.least_score(8, 0.01)


@given(st.integers(0, 10_000))
def test_a_varied_walk_is_still_silhouettes_and_leaves_its_source_alone(seed):
    frames = np.tile(BODY * np.uint8(255), (3, 1, 1))
    varied = vary(frames, np.random.default_rng(seed))
    assert (varied.shape, set(np.unique(varied))) == (frames.shape, {0, 255})
    assert (frames == BODY * 255).all()
