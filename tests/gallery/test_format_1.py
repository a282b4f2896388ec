"""The files in `released` were written by gaitnode 0.1.0, from drawn walkers.

Alice came from a video, Bob from a folder of frames, and Zoë (walked by Carol) as if learnt from the node `hall`.
"""

from pathlib import Path

import msgspec
import pytest

from gaitnode.gallery import file
from gaitnode.gallery.gallery import Enrolment
from gaitnode.gallery.matcher import Matcher
from tests.support.figures import random_walk

THREE_PEOPLE = Path(__file__).with_name("released") / "three-people.format1"
OWN_MODELS = THREE_PEOPLE.with_name("own-models.format1")


@pytest.mark.parametrize(("path", "id_when_written"), [(THREE_PEOPLE, "f8a4bcda"), (OWN_MODELS, "8a77af2d")])
def test_it_opens_whole_and_keeps_its_id_when_saved_again(path, id_when_written):
    stored = msgspec.msgpack.decode(path.read_bytes()[42:])
    gallery = file.load(path)
    again = file.decode(file.encode(gallery), "it")
    assert again == gallery
    assert (again.id, again.models) == (id_when_written, stored["models"])
    for walk, old in zip(again.walks, stored["walks"], strict=True):
        assert old.items() <= msgspec.msgpack.decode(msgspec.msgpack.encode(walk)).items()


def test_its_people_are_still_told_apart():
    gallery = file.load(THREE_PEOPLE)
    matcher, walks = Matcher(gallery), [walk.walk() for walk in gallery.walks]
    best = [matcher.match(matcher.describe(walk), walk.seconds).candidates[0].identity for walk in walks]
    assert best == ["Alice", "Bob", "Zoë"]


def test_a_learnt_walk_knows_its_camera_and_a_videos_does_not():
    alice, _, zoe = file.load(THREE_PEOPLE).walks
    assert (alice.camera, alice.vouched_by, alice.time) == (None, "clip", None)
    assert (zoe.camera, zoe.vouched_by, zoe.time) == ("hall", "owner", None)


def test_ids_are_the_same_in_every_copy_and_on_every_machine():
    for path in (THREE_PEOPLE, OWN_MODELS):
        (alice,) = file.load(path).walks_of("Alice")
        assert (alice.person_id, alice.id) == ("3bc51062973c", "22014bbb4626")


def test_a_new_walk_joins_a_person_of_the_old_file():
    gallery = file.load(THREE_PEOPLE).adding([Enrolment.of("Alice", "b.mp4", "masks", random_walk(1))])
    assert {walk.person_id for walk in gallery.walks_of("Alice")} == {"3bc51062973c"}
