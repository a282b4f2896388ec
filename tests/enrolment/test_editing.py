import signal
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from gaitlab.cli import gallery as commands
from gaitlab.enrolment.editing import KEPT_VERSIONS, change, erase, holds, last_change, locked, undo
from gaitlab.fleet.galleries import take_file
from gaitlab.fleet.site import Site
from gaitnode.errors import GaitError
from gaitnode.gallery.file import load, save
from gaitnode.gallery.gallery import Enrolment, Gallery
from tests.support.figures import random_walk


def walk(name, seed, **origin):
    return Enrolment.of(name, "clip", "masks", random_walk(seed, 3), **origin)


def adding(*walks):
    return lambda gallery: gallery.adding(walks)


def all_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


ALICE, BOB, CAROL = walk("Alice", 1), walk("Bobby", 2), walk("Carol", 3)


@pytest.fixture
def path(tmp_path):
    save(Gallery((ALICE, BOB)), tmp_path / "site [1].gallery")
    return tmp_path / "site [1].gallery"


def test_a_link_shares_the_lock_of_its_target(tmp_path):
    (tmp_path / "link").symlink_to("site.gallery")
    with locked(tmp_path / "link"):
        assert [path.name for path in tmp_path.glob("*.lock")] == [".site.gallery.lock"]


def test_a_lock_that_cannot_be_made_names_the_gallery(tmp_path):
    with pytest.raises(GaitError, match=r"cannot change .*site\.gallery"), locked(tmp_path / "gone/site.gallery"):
        pass


@given(st.lists(st.tuples(st.sampled_from(["add", "remove", "rename", "models"]), st.sampled_from("ABC")), max_size=6))
def test_any_changes_are_taken_back_one_by_one(tmp_path_factory, steps):
    path, earlier = tmp_path_factory.mktemp("undo") / "site.gallery", []
    for seed, (kind, name) in enumerate(steps):
        edit = {
            "add": adding(walk(name, seed)),
            "remove": lambda gallery, name=name: gallery.without(name),
            "rename": lambda gallery, name=name, seed=seed: gallery.renaming(name, f"Number {seed}"),
            "models": lambda gallery, name=name: replace(gallery, models={name: b""}),
        }[kind]
        if done := change(path, edit, create=True):
            earlier.append(done.before)
    for gallery in reversed(earlier):
        undo(path)
        assert load(path) == gallery
    assert last_change(path) is None
    with pytest.raises(GaitError, match="no change"):
        undo(path)


def test_what_followed_the_owners_change_goes_with_it_and_stays_out_of_a_push(path):
    change(path, adding(CAROL))
    change(path, adding(guess := walk("Carol", 4, vouched_by="hub")), undoable=False)
    assert undo(path).lines() == ["removed Carol: 2 walks from clip"]
    assert list(load(path).removed) == [guess.id]


def test_only_the_latest_versions_are_kept_and_only_for_the_owner(path):
    for seed in range(KEPT_VERSIONS + 2):
        change(path, adding(walk("Carol", 10 + seed)))
    assert not any(kept.stat().st_mode & 0o077 for kept in path.parent.rglob("*") if kept.suffix != ".lock")
    while last_change(path):
        undo(path)
    assert len(load(path).walks_of("Carol")) == 2


def test_a_damaged_file_is_not_edited_but_undo_mends_it(path):
    change(path, adding(CAROL))
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(GaitError, match="damaged"):
        change(path, adding(CAROL), create=True)
    assert undo(path).after.people == load(path).people == ["Alice", "Bobby"]


def test_a_gallery_of_a_later_format_is_never_taken_for_damaged(path):
    path.write_bytes(later := path.read_bytes().replace(b"GAITNODE\0\2", b"GAITNODE\0\3"))
    with pytest.raises(GaitError, match="newer gaitnode"):
        change(path, adding(CAROL), mend=True)
    assert path.read_bytes() == later


def test_erasure_reaches_former_names_and_misfiled_walks_and_is_never_undone(path):
    stray = walk("Alice", 9)
    change(path, adding(stray))
    change(path, lambda gallery: gallery.removing(gallery.walks[-1:]).adding([walk("Bobby", 9)]))
    change(path, adding(CAROL))
    change(path, lambda gallery: gallery.renaming("Bobby", "Robert"))
    assert erase(path, "Robert")
    left = all_bytes(path.parent)
    assert not any(trace in left for trace in (b"Bobby", b"Robert", BOB.silhouettes, stray.silhouettes))
    assert undo(path).lines() == ["removed Carol: 1 walk from clip"]
    assert (load(path).people, last_change(path)) == (["Alice"], None)


def test_erasing_a_name_spares_whoever_bore_it_by_mistake(path):
    change(path, adding(CAROL))
    change(path, lambda gallery: gallery.renaming("Alice", "Dan").renaming("Bobby", "Alice"))
    erase(path, "Alice")
    assert b"Alice" not in all_bytes(path.parent)
    assert [(walk.person, walk.id) for walk in undo(path).after.walks] == [("Dan", ALICE.id)]


def test_a_former_name_is_not_reported_as_erased_while_its_bearer_stays(path):
    change(path, lambda gallery: gallery.renaming("Bobby", "Robert"))
    with pytest.raises(GaitError, match="Bobby is now called Robert"):
        commands.erase(path, "Bobby")
    change(path, lambda gallery: gallery.without("Robert"))
    commands.erase(path, "Bobby")
    assert BOB.silhouettes not in all_bytes(path.parent)


@pytest.mark.parametrize("file_is_gone", [False, True])
def test_erasure_reaches_someone_who_is_only_in_a_kept_version(path, file_is_gone):
    change(path, lambda gallery: gallery.without("Bobby"))
    if file_is_gone:
        path.unlink()
    assert (holds(path, "Bobby"), erase(path, "Bobby"), holds(path, "Bobby")) == (True, True, False)
    assert not any(trace in all_bytes(path.parent) for trace in (BOB.silhouettes, BOB.id.encode()))
    assert path.exists() != file_is_gone


@pytest.mark.parametrize("writes_before", [0, 1])
def test_erasure_reaches_what_a_killed_write_left(path, writes_before):
    program = f"""
import os, pathlib, sys
from gaitlab.enrolment.editing import change
signals, rename = iter([0] * {writes_before} + [9]), pathlib.Path.replace
pathlib.Path.replace = lambda *paths: os.kill(os.getpid(), next(signals)) or rename(*paths)
change(pathlib.Path(sys.argv[1]), lambda gallery: gallery.without("Alice"))
"""
    assert subprocess.run([sys.executable, "-c", program, path], check=False).returncode == -signal.SIGKILL
    (draft,) = path.parent.rglob("*.part")
    assert BOB.silhouettes in draft.read_bytes()
    erase(path, "Bobby")
    assert BOB.silhouettes not in all_bytes(path.parent)
    assert load(path).people == ["Alice"]


@pytest.mark.parametrize("steps", [["remove"], ["erase"], ["remove", "erase"]], ids="-".join)
def test_no_push_keeps_the_learnt_walks_of_someone_who_was_taken_out_of_the_file(site_gallery, tmp_path, steps):
    site, path, gallery = Site.open(tmp_path / "site"), tmp_path / "site.gallery", load(site_gallery)
    learnt, guessed = gallery.walks_of("Bob")
    save(gallery.keeping(lambda walk: walk != guessed).adding([structs.replace(learnt, vouched_by="owner")]), path)
    take_file(site, path)
    change(site.copy_for("default"), adding(structs.replace(guessed, vouched_by="hub")), undoable=False)
    for step in steps:
        getattr(commands, step)(path, "Bob")
    take_file(site, path)
    assert site.gallery("default").people == ["Alice", "Carol"]
