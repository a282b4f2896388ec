import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitlab.training.augment import vary
from gaitlab.training.cameras import filmed
from gaitlab.training.trials import Trials
from gaitlab.training.verdict import fit_verdict
from gaitnode.cues.conditions import CONDITIONS
from gaitnode.gallery.comparison import Comparer, EnrolledWalk
from gaitnode.gallery.verdict import ALL_CUES, Match, read_calibration
from tests.support.figures import BODY
from tests.support.gaits import stick_walk


class Nearest:
    def fit(self, templates):
        return lambda probe: templates.nearest()(np.linalg.norm(templates.rows - probe, axis=1) / 4)


def trials(seed, galleries):
    """A telling cue and a useless one, for galleries of one and of five among ten walkers."""
    rng = np.random.default_rng(seed)

    def seen(gait):
        cues = {"telling": gait + rng.normal(0, 0.3, (1, 8)), "useless": rng.normal(0, 1, (1, 8))}
        return cues | {CONDITIONS: np.array([[*rng.normal(0, 0.15, 16), 1, 0, 0]])}

    for size in (1, 5) * (galleries // 2):
        gaits, names = rng.normal(0, 1, (10, 1, 8)), list("abcdefghij")
        walks = [EnrolledWalk(person, None, seen(gaits[person])) for person in range(size)]
        comparer = Comparer({"telling": Nearest(), "useless": Nearest()}, np.eye(16), walks)
        rows = [comparer.compare(seen(gait), 2.0) for gait in gaits]
        terms = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        yield Trials(comparer, terms, np.arange(10), names, names[:size], [True] * 10)


def test_cues_earn_their_weight_and_the_rates_hold_on_fresh_trials():
    calibration = read_calibration(fit_verdict(list(trials(0, 400)), ["useless", "telling"], {}), ALL_CUES, {})
    assert "useless closeness alone" not in calibration.weights
    assert calibration.weights["useless lead"] < 1.5 < calibration.weights["telling closeness alone"]
    enrolled, strangers = [], []
    for played in trials(1, 300):
        rows = (calibration.scores(played.terms, for_alarm=for_alarm) for for_alarm in (False, True))
        for walker, scores, alarm_scores in zip(played.walkers, *rows, strict=True):
            options = {"alarm_scores": alarm_scores, "peers": played.comparer.peers_of_best(scores)}
            match = Match(played.people, scores, np.zeros(len(scores)), calibration, **options)
            (enrolled if walker in played.people else strangers).append((match.accepted, match.stranger))
    (named, false_alarms), (false_names, alarms) = np.mean(enrolled, 0), np.mean(strangers, 0)
    assert false_names <= 0.015
    assert false_alarms <= 0.07
    assert min(named, alarms) > 0.7


@given(st.integers(0, 10_000))
def test_a_varied_walk_is_still_silhouettes_and_leaves_its_source_alone(seed):
    frames = np.tile(BODY * np.uint8(255), (3, 1, 1))
    varied = vary(frames, np.random.default_rng(seed))
    assert (varied.shape, set(np.unique(varied))) == (frames.shape, {0, 255})
    assert (frames == BODY * 255).all()


@given(st.integers(0, 10_000))
def test_one_seed_gives_any_walk_the_same_oddities(seed):
    after = []
    for count in (3, 7):
        vary(np.tile(BODY * np.uint8(255), (count, 1, 1)), rng := np.random.default_rng(seed))
        after.append(rng.random())
    assert after[0] == after[1]


@pytest.mark.parametrize("kind", ["ordinary", "awkward", "strange"])
def test_every_imitated_camera_changes_a_walk_and_leaves_a_body(kind):
    walk = stick_walk()
    for seed in range(7):
        seen = filmed(walk, kind, seed, np.random.default_rng(0)).silhouettes.mean(0)
        assert 0.4 < seen.sum() / walk.silhouettes.mean(0).sum() < 3
        assert (seen != walk.silhouettes.mean(0)).any()
