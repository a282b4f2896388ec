"""Enrolling again into a gallery that exists."""

from pathlib import Path

from gaitlab.enrolment.changes import Change
from gaitlab.enrolment.folders import renewed
from gaitnode.gallery.file import load
from gaitnode.gallery.gallery import Enrolment, Gallery
from tests.gallery.test_format_1 import THREE_PEOPLE
from tests.support.figures import random_walk


def walk(name, seed, source=None, **origin):
    return Enrolment.of(name, source or f"{seed}.mp4", "masks", random_walk(seed, 3), **origin)


def enrolled(gallery, *found, begun=None):
    return renewed(gallery, found, [(each.person, Path(each.source)) for each in found], begun or gallery)


def contents(gallery):
    return sorted((each.person, each.source) for each in gallery.walks)


FOUND = walk("Alice", 1), walk("Alice", 2), walk("Bob", 3)
SITE = enrolled(Gallery(), *FOUND)


def test_the_same_folders_change_nothing_not_even_the_camera():
    site = enrolled(Gallery(), walk("Alice", 1, camera="hall"))
    assert not Change(site, enrolled(site, walk("Alice", 1)))
    assert not Change(site, site.adding([walk("Alice", 1)]))


def test_added_and_learnt_walks_outlast_the_folders(caplog):
    site = SITE.adding([walk("Alice", 4), walk("Bob", 5, "hall", vouched_by="owner")])
    assert contents(enrolled(site, FOUND[0])) == [("Alice", "1.mp4"), ("Alice", "4.mp4"), ("Bob", "hall")]
    assert "Bob stays enrolled by 1 walk" in caplog.text


def test_a_person_goes_with_their_folder_and_comes_back_with_it():
    without = enrolled(SITE, *FOUND[:2])
    assert (without.people, enrolled(without, *FOUND).people) == (["Alice"], ["Alice", "Bob"])


def test_a_person_whose_clips_are_all_new_keeps_their_id():
    assert enrolled(SITE, *FOUND[:2], walk("Bob", 9)).person_ids == SITE.person_ids


def test_a_misfiled_clip_leaves_the_wrong_person_when_it_is_moved():
    for site in (SITE, SITE.removing(SITE.walks[1:2]), Gallery(FOUND)):
        after = enrolled(site, FOUND[0], walk("Bob", 2), FOUND[2])
        assert contents(after) == [("Alice", "1.mp4"), ("Bob", "2.mp4"), ("Bob", "3.mp4")]


def test_a_removed_walk_stays_out_until_it_is_added_again():
    site = SITE.removing(SITE.walks[1:2])
    assert not Change(site, enrolled(site, *FOUND))
    given_to_bob = site.adding([walk("Bob", 2)])
    assert not Change(given_to_bob, enrolled(given_to_bob, *FOUND))
    assert contents(enrolled(site.adding(FOUND[1:2]), *FOUND)) == contents(SITE)


def test_a_removed_walk_stays_out_whatever_becomes_of_its_person():
    site = SITE.removing(SITE.walks[1:])
    renamed_folder = enrolled(site, walk("Alicia", 1), walk("Alicia", 2))
    assert contents(renamed_folder) == [("Alicia", "1.mp4")]
    assert contents(enrolled(site.without("Alice"), *FOUND[:2])) == [("Alice", "1.mp4")]
    assert contents(enrolled(site, FOUND[2], walk("Bob", 4))) == [("Bob", "4.mp4")]  # it was his only walk


def test_a_removed_person_comes_back_with_their_folder():
    assert not Change(SITE, enrolled(SITE.without("Alice"), *FOUND))


def test_a_clip_that_was_moved_stays_when_its_first_folder_goes():
    site = enrolled(SITE.removing(SITE.walks[1:2]), FOUND[0], walk("Bob", 2))
    assert contents(enrolled(site, walk("Bob", 2))) == [("Bob", "2.mp4")]


def test_a_new_name_holds_whether_or_not_the_folder_follows():
    site = SITE.renaming("Bob", "Robert")
    for folder in ("Bob", "Robert"):
        assert not Change(site, enrolled(site, *FOUND[:2], walk(folder, 3)))


def test_a_newcomer_in_a_folder_with_someones_former_name_is_not_taken_for_them():
    after = enrolled(SITE.renaming("Bob", "Robert"), *FOUND[:2], walk("Robert", 3), walk("Bob", 8))
    assert contents(after)[2:] == [("Bob", "8.mp4"), ("Robert", "3.mp4")]


def test_edits_made_while_the_clips_were_read_hold():
    meanwhile = SITE.without("Bob").renaming("Alice", "Alicia").adding([walk("Carol", 4)])
    after = enrolled(meanwhile, walk("Alice", 7), FOUND[2], begun=SITE)
    assert contents(after) == [("Alicia", "7.mp4"), ("Carol", "4.mp4")]


def test_a_walk_of_format_1_gives_way_only_to_its_own_clip():
    old = load(THREE_PEOPLE)
    assert contents(enrolled(old, walk("Alice", 1))) == sorted([*contents(old), ("Alice", "1.mp4")])
    after = enrolled(old, new := walk("Alice", 1, "right.mp4"))
    assert ([each.id for each in after.walks_of("Alice")], after.person_ids) == ([new.id], old.person_ids)
