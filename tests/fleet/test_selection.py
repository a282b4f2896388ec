"""Whose walks `learn` takes. Each letter of a story is a walk by that member of the cast; Alice is meant."""

from collections import Counter
from functools import cache

import msgspec
import numpy as np
import pytest

from gaitlab.fleet.selection import Selection
from gaitlab.synthetic.walkers import CAST, render
from gaitnode.gait.walk import Walk
from gaitnode.gallery.gallery import Enrolment, Gallery
from gaitnode.gallery.matcher import Matcher, described
from gaitnode.recognizer import Recognizer

NAMES = {name[0]: name for name in CAST}


@cache
def walk_of(initial, seed):
    """A small letter walks towards the camera, by the growth of its boxes."""
    matcher = Matcher(Gallery())
    tracks = Recognizer(matcher).ended_tracks(render([CAST[NAMES[initial.upper()]]], seed=seed))
    (walk,) = [ended.walk for ended in tracks if ended.assessment and not ended.assessment.flaw]
    if initial.islower():
        boxes = np.outer(np.linspace(0.8, 1.2, len(walk.times)), [0, 0, *walk.boxes[:, 2:].mean(axis=0)])
        walk = Walk(walk.silhouettes[1:], walk.times[1:], boxes[1:].astype(np.float32))
    return described(Enrolment.of("Alice", initial, "test", walk, camera="hall"), matcher.models.cues)


def learnt(story, enrolled="", *, camera="hall", wanted=3, sure=False):
    known = (msgspec.structs.replace(walk_of(initial, 9), person=NAMES[initial]) for initial in enrolled)
    selection, seen = Selection("Alice", camera, Gallery(tuple(known)), wanted, sure=sure), Counter()
    for initial in story:
        seen[initial] += 1
        selection.offer(walk_of(initial, seen[initial]))
        if selection.complete:
            break
    return "".join(walk.source for walk in selection.chosen())


@pytest.mark.parametrize(
    ("story", "taken"),
    [
        ("AAAA", "AAA"),
        ("AA", "AA"),
        ("A", "A"),
        ("CAAA", "AAA"),
        ("CCAAA", "AAA"),
        ("ACACA", "AAA"),
        ("CA", ""),
        ("CCA", ""),
        ("AcAA", "AAA"),
        ("cAA", "AA"),
        ("AaAa", "AAaa"),
    ],
)
def test_a_new_person_gets_only_their_own_walks_or_none(story, taken):
    assert learnt(story) == taken


@pytest.mark.parametrize(("story", "taken"), [("CCC", ""), ("ccc", ""), ("CACAA", "AAA"), ("A", "A")])
def test_a_camera_that_knows_the_person_takes_nobody_else(story, taken):
    assert learnt(story, enrolled="A") == taken


def test_an_owner_who_is_sure_can_add_a_look_that_the_camera_does_not_know():
    assert learnt("CCC", enrolled="A", sure=True) == "CCC"


def test_at_another_camera_the_person_need_not_be_recognised_but_a_lone_passer_by_is_not_taken():
    assert learnt("aaa", enrolled="A", camera="door") == "aaa"
    assert learnt("C", enrolled="A", camera="door") == ""


@pytest.mark.parametrize("sure", [False, True])
def test_someone_else_who_is_enrolled_is_never_taken(sure):
    assert learnt("BBB", enrolled="BC", sure=sure) == ""
    assert learnt("BABAA", enrolled="BC", sure=sure) == "AAA"
