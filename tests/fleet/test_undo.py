"""No push loses what was learnt, and the owner's changes can be taken back."""

import shutil

import pytest

from gaitlab.enrolment import editing
from gaitlab.fleet import galleries
from gaitnode.errors import GaitError
from gaitnode.gallery import file


@pytest.fixture
def people(fleet):
    """Whom the running node `hall` holds."""
    with fleet.node("hall"):
        yield lambda: fleet.stored("hall").people


def test_a_push_keeps_learnt_people_unless_told_to_replace_them_and_says_what_it_does(fleet, people):
    fleet.learnt("Alice")
    fleet.run("push", fleet.gallery("Bob"))
    said = fleet.run("push", carol := fleet.gallery("Carol"))
    assert said.splitlines()[:3] == [
        "added Carol: 2 walks from stage",
        "removed Bob: 2 walks from stage",
        "kept for Alice: 2 walks learnt here and not in the file",
    ]
    assert people() == ["Alice", "Carol"]
    assert "removed Alice: 2 walks" in fleet.run("push", carol, "--replace")
    assert people() == ["Carol"]
    assert fleet.run("undo").splitlines() == ["added Alice: 2 walks from stage", "hall: confirmed"]
    assert people() == ["Alice", "Carol"]


def test_learnt_walks_outlive_their_file_but_not_the_owners_edits_of_it(fleet, people):
    fleet.run("push", path := fleet.gallery("Bob"))
    assert fleet.learnt("Alice") == path
    fleet.learnt("Carol")
    shutil.copy(path, edited := fleet.folder / "edited.gallery")
    fleet.run("push", fleet.gallery("Bob"))  # made afresh under the same name
    assert people() == ["Alice", "Bob", "Carol"]
    editing.change(edited, lambda gallery: gallery.without("Carol").renaming("Alice", "Ali"))
    fleet.run("push", edited)
    assert people() == ["Ali", "Bob"]


def test_undo_goes_back_a_change_at_a_time_in_the_file_too(fleet, people):
    fleet.run("push", path := fleet.gallery("Bob"))
    fleet.learnt("Alice")
    fleet.run("push", path)  # no change, and so no step
    fleet.run("push", fleet.gallery("Carol"))
    fleet.run("undo")
    assert people() == ["Alice", "Bob"]
    assert "removed Alice" in fleet.run("undo")
    assert people() == file.load(path).people == ["Bob"]
    assert fleet.learnt("Erin") == path
    fleet.run("undo")
    fleet.run("undo")
    assert people() == []
    with pytest.raises(GaitError, match="no change"):
        fleet.run("undo")


def test_learning_after_an_undo_does_not_push_the_undone_edit_again(fleet, people):
    fleet.run("push", path := fleet.gallery("Bob", "Carol"))
    editing.change(path, lambda gallery: gallery.without("Carol"))
    fleet.run("push", path)
    fleet.run("undo")
    fleet.learnt("Alice")
    assert people() == ["Alice", "Bob", "Carol"]


def test_undo_never_brings_back_someone_who_was_forgotten(fleet, people):
    fleet.run("push", path := fleet.gallery("Bob"))
    fleet.learnt("Carol")
    fleet.learnt("Alice")
    backup = shutil.copy(path, fleet.folder / "backup.gallery")
    fleet.run("forget", "Alice")
    fleet.run("push", backup, "--readmit", "Alice")
    fleet.run("undo")
    assert "left out Alice" in fleet.run("push", backup)
    with pytest.raises(GaitError, match="cannot be taken back"):
        fleet.run("undo")
    assert people() == ["Bob", "Carol"]
    fleet.run("undo")
    assert people() == ["Bob"]


def test_undo_reaches_every_group_that_a_push_changed(fleet, people):
    fleet.add("ward", "--group", "staff")
    with fleet.node("ward"):
        fleet.run("push", fleet.gallery("Alice"), "--group", "default")
        fleet.run("push", fleet.gallery("Bob"), "--group", "staff")
        assert "group staff: removed Bob" in fleet.run("push", fleet.gallery("Carol"))
        fleet.run("undo")
    assert (people(), fleet.stored("ward").people) == (["Alice"], ["Bob"])


def test_undo_without_the_broker_reaches_the_nodes_with_the_next_push(fleet, server):
    with fleet.node("hall"):
        fleet.run("push", first := fleet.gallery("Alice"))
        fleet.run("push", fleet.gallery("Bob"))
    server.stop()
    assert "removed Bob" in fleet.run("undo")
    server.start()
    with fleet.node("hall"):
        assert fleet.status()["hall"]["gallery"] == "behind"
        fleet.run("push")
        fleet.settles_on("hall", first)


@pytest.mark.parametrize("stored", [False, True])
def test_a_push_that_is_cut_short_is_still_sent_and_loses_no_step(fleet, monkeypatch, stored):
    def interrupted(*arguments, store=galleries.store):
        if stored:
            store(*arguments)
        raise KeyboardInterrupt

    for name in ("Alice", "Bob"):
        fleet.run("push", fleet.gallery(name))
    monkeypatch.setattr(galleries, "store", interrupted)
    assert fleet.attempt("push", fleet.gallery("Carol")).exit_code
    assert fleet.site.records.pushed["default"].unsent
    for name in ["Bob"] * stored + ["Alice"]:
        galleries.undo(fleet.site)
        assert fleet.site.gallery("default").people == [name]
