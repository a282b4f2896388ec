"""Floors under the figures in docs/accuracy.md, on a part of the real data."""

import csv
from collections import defaultdict

import numpy as np
import pytest

from benchmarks.scenes import mask_quality, tracking
from gaitlab.enrolment.enrol import Reading, read_clips
from gaitnode.gallery.gallery import Gallery
from gaitnode.gallery.matcher import Matcher


@pytest.fixture(scope="module")
def kth(data):
    """The walks of each role, from one clip a person."""
    rows = csv.DictReader((data / "kth/walks.csv").read_text().splitlines())
    roles = {
        (r["person"], data / "kth" / r["clip"]): r["role"] for r in rows if r["clip"].endswith(("-a.mp4", "d1-b.mp4"))
    }
    walks = defaultdict(list)
    for role, found in zip(roles.values(), read_clips(list(roles), {}, Reading()), strict=True):
        walks[role] += found.walks
    return walks


def matches(enrolled, probes):
    matcher = Matcher(Gallery(tuple(enrolled)))
    return [(probe.person, matcher.match(matcher.describe(probe.walk()), probe.walk().seconds)) for probe in probes]


@pytest.mark.parametrize(
    ("role", "walks", "floor"),
    [("same scene", 24, 1), ("diagonal", 17, 0.8), ("other clothes", 22, 0.75), ("indoors", 24, 0.7)],
)
def test_the_walker_ranks_first(kth, role, walks, floor):
    assert len(kth[role]) >= walks
    assert (
        np.mean([match.candidates[0].identity == person for person, match in matches(kth["enrol"], kth[role])]) >= floor
    )


def test_the_enrolled_are_named_and_strangers_hardly_ever(kth):
    people = sorted({walk.person for walk in kth["enrol"]})
    probes = [walk for role, walks in kth.items() if role != "enrol" for walk in walks]
    wrong = named = 0
    for half in (people[::2], people[1::2]):
        for person, match in matches([walk for walk in kth["enrol"] if walk.person in half], probes):
            named += match.accepted and match.candidates[0].identity == person
            wrong += match.accepted and match.candidates[0].identity != person
    assert named >= len(kth["same scene"])
    assert wrong <= 2


def test_tracks_in_a_crowd_do_not_mix_people(data):
    result = tracking(data)
    assert result.mixed <= 0.02 * result.walks
    assert result.people >= 15


def test_masks_beside_hard_shadows(data):
    assert mask_quality(data)[2] >= 0.95
