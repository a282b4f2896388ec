from dataclasses import replace

import numpy as np
import pytest

from gaitlab.evaluation.replay import Described, Look, TrialGallery, early_looks
from gaitlab.synthetic.walkers import CAST, render
from gaitnode.cues.appearance import APPEARANCE
from gaitnode.cues.models import Models
from gaitnode.gallery.file import load
from gaitnode.gallery.matcher import Matcher, cached_signature, signature
from gaitnode.recognizer import Recognizer

MODELS = Models()


@pytest.fixture(scope="module")
def trial_gallery(site_gallery):
    walks = load(site_gallery).walks
    return TrialGallery(MODELS, [Described(w.person, Look(0, cached_signature(w, MODELS.cues))) for w in walks])


def watch(matcher, name):
    """A node's event for one walk, and that walk as evaluation describes it."""
    outcomes = []
    recognizer = Recognizer(matcher, masks=True, subscribers=[outcomes.append])
    for frame in render([CAST[name]], seed=9, masks=True):
        recognizer.feed(frame)
    recognizer.finish()
    ((event, walk),) = [(outcome.event, outcome.assessment.walk) for outcome in outcomes if outcome.event]
    return event, Described(name, Look(walk.seconds, signature(walk, MODELS.cues)), early_looks(walk, MODELS.cues))


@pytest.mark.parametrize("name", ["Bob", "Erin"])
@pytest.mark.parametrize("cue", [None, "parts"])
def test_a_replayed_walk_is_judged_as_the_node_judges_it(site_gallery, trial_gallery, name, cue):
    event, walk = watch(Matcher(load(site_gallery), cue=cue), name)
    (visit,) = trial_gallery.visit(walk, [cue or "all"]).values()
    decision = visit.decision()
    assert (decision.best, decision.named) == (event.candidates[0].identity, event.verdict == "known")
    assert visit.rank == {"Bob": 1, "Erin": np.inf}[name]
    if not decision.named:
        assert visit.scores[-1].max() == pytest.approx(event.candidates[0].score, abs=0.01)


def test_an_early_name_is_final_and_an_unsteady_walk_gets_none(site_gallery, trial_gallery):
    _, bob = watch(Matcher(load(site_gallery)), "Bob")
    fading = trial_gallery.visit(replace(bob, whole=Look(3, {APPEARANCE: bob.whole.signature[APPEARANCE]})))["all"]
    assert (fading.best, fading.rank, fading.decision()[:2]) == (None, np.inf, ("Bob", True))
    assert not trial_gallery.visit(replace(bob, early=(), steady=False))["all"].decision().named
