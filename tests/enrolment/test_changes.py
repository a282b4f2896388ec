from dataclasses import replace

import msgspec
import pytest

from gaitlab.enrolment.changes import Change
from gaitnode.gallery.gallery import Enrolment, Gallery, Rows
from tests.support.figures import random_walk


def walk(name, seed, **origin):
    return Enrolment.of(name, f"{seed}.mp4", "masks", random_walk(seed, 3), **origin)


SITE = Gallery((walk("Alice", 1), walk("Alice", 2), walk("Bob", 3)))


@pytest.mark.parametrize(
    ("after", "lines"),
    [
        (SITE.adding([walk("Carol", 4)]), ["added Carol: 1 walk from 4.mp4"]),
        (SITE.adding([walk("Bob", 4)]), ["added to Bob: 1 walk from 4.mp4"]),
        (SITE.without("Alice"), ["removed Alice: 2 walks from 1.mp4, 2.mp4"]),
        (SITE.removing(SITE.walks[:1]), ["removed from Alice: 1 walk from 1.mp4"]),
        (SITE.renaming("Bob", "Robert"), ["renamed Bob to Robert"]),
        (SITE.adding([walk("Bob", 3, camera="hall")]), ["updated for Bob: 1 walk from 3.mp4"]),
        (replace(SITE, models={"parts.npz": b""}), ["changed to its own models: parts.npz"]),
        (
            SITE.without("Bob").renaming("Alice", "Bob"),
            ["renamed Alice to Bob", "removed Bob: 1 walk from 3.mp4"],
        ),
        (
            SITE.adding(walk("Bob", seed) for seed in range(10, 17)),
            ["added to Bob: 7 walks from 10.mp4, 11.mp4, 12.mp4, 13.mp4, 14.mp4 and 2 more"],
        ),
    ],
)
def test_a_change_says_who_and_what(after, lines):
    assert Change(SITE, after).lines() == lines


def test_caches_order_and_ids_given_apart_are_no_change():
    anew = [msgspec.structs.replace(w, person_id="", descriptors={"x": Rows.of(None)}) for w in SITE.walks[::-1]]
    assert Gallery(tuple(anew)).person_ids != SITE.person_ids
    assert not Change(SITE, Gallery(tuple(anew)))
