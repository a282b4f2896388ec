from dataclasses import replace

import pytest

from gaitlab.enrolment.enrol import Reading, enrol
from gaitlab.evaluation.replay import Probe
from gaitnode import Matcher, Recognizer, load, read_frames
from gaitnode.gallery.gallery import Enrolment, Gallery


@pytest.fixture(scope="module")
def kth_gallery(data):
    clips = [(f"person0{number}", data / f"kth/person0{number}/d1-a.mp4") for number in (1, 2, 3, 4)]
    return enrol(Gallery(), clips, Reading(camera="field"))


@pytest.mark.parametrize(("cue", "camera"), [(None, None), (None, "field"), ("parts", None)])
def test_evaluation_says_of_real_walks_what_a_node_says(data, kth_gallery, cue, camera):
    matcher, outcomes = Matcher(kth_gallery, cue=cue), set()
    for clip in ("person01/d1-b", "person02/d3-a", "person03/d4-a", "person04/d1-b", "person06/d1-b", "person09/d1-b"):
        tracks = Recognizer(matcher, camera=camera).ended_tracks(read_frames(data / f"kth/{clip}.mp4"))
        for ended in (ended for ended in tracks if not ended.refusal):
            enrolment = Enrolment.of(clip, clip, "", ended.walk, camera=camera)
            trial, event = Probe.as_on_a_node(enrolment, matcher.models).past(matcher), ended.event
            match = trial.naming() or trial.whole
            assert (trial.name(), trial.alarm, match.final) == (event.identity, event.stranger, ended.match.final)
            assert trial.guess == (event.identity or (event.likely and event.likely.identity))
            assert match.scores == pytest.approx(ended.match.scores, abs=0.2)  # a stored walk is rounded
            outcomes.add((event.verdict, match.final))
    assert {("known", False), ("unknown", True)} <= outcomes


def test_a_walk_without_a_steady_stride_gets_no_name_but_keeps_an_early_one(site_gallery):
    gallery = load(site_gallery)
    matcher = Matcher(gallery)
    bob = replace(Probe.as_on_a_node(gallery.walks_of("Bob")[0], matcher.models), steady=False)
    assert bob.past(matcher).name() == "Bob"
    assert replace(bob, attempts=bob.attempts[-1:]).past(matcher).name() is None
