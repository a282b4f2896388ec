import errno
import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import msgspec
import pytest

from gaitlab.database import DAY, Database
from gaitlab.fleet import erasure, galleries
from gaitlab.fleet.site import Site
from gaitlab.hub.hub import Hub
from gaitnode.errors import GaitError
from gaitnode.gallery import file
from gaitnode.gallery.gallery import Gallery
from tests.support.events import walk_event
from tests.support.household import Home, drawn_walk


class Killed(BaseException):
    pass


@contextmanager
def failing_from(step, fault, monkeypatch):
    """Every write from this one on fails, to a file or to the database."""
    steps, replace, writing = count(), os.replace, Database.writing

    def write():
        if next(steps) >= step:
            raise fault

    @contextmanager
    def committing(database):
        with writing(database) as connection:
            yield connection
            write()

    with monkeypatch.context() as patch:
        patch.setattr(Database, "writing", committing)
        patch.setattr(Path, "replace", lambda *paths: write() or replace(*paths))
        yield


@pytest.mark.parametrize("fault", [Killed(), OSError(errno.ENOSPC, "No space left on device")])
def test_an_answer_that_is_cut_short_at_any_step_is_whole_or_never_given(home, tmp_path, monkeypatch, fault):
    walks = home.see("Alice", "Alice")
    group = home.group_of(walks[0])
    for step in count():
        copy, finished = Home(shutil.copytree(home.folder, tmp_path / str(step))), False
        with suppress(Killed, GaitError, OSError), failing_from(step, fault, monkeypatch):
            finished = bool(copy.hub.name(group, "Alice"))
        copy.restart()
        copy.hub.upkeep()
        given = step > 0
        assert copy.history() == dict.fromkeys(walks, "Alice" if given else None)
        assert len(copy.hub.gallery().walks) == 2 * given
        assert not given or copy.take_push()
        if finished:
            break
    assert step > 4


def test_a_full_database_refuses_a_walk_and_takes_it_later(home, monkeypatch):
    home.see("Alice")
    event, connect = walk_event(), sqlite3.connect

    def cramped(*arguments, **options):
        (connection := connect(*arguments, **options)).execute("PRAGMA max_page_count = 1")
        return connection

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", cramped)
        with pytest.raises(GaitError, match="disk is full"):
            home.hub.record(event, drawn_walk("Bob", 1), camera="hall")
    assert home.hub.record(event, drawn_walk("Bob", 1), camera="hall")
    assert len(home.hub.questions()) == 2


def test_several_programs_answer_and_record_at_once(home):
    groups = {name: home.group_of(home.see(name)[0]) for name in ("Alice", "Bob", "Carol")}
    event, walk = walk_event(), drawn_walk("Dave", 1)

    def work(name):
        hub = Hub(Site(home.folder))
        hub.name(groups[name], name)
        return hub.record(event, walk, camera="hall")

    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(work, groups)) == 1
    assert home.hub.gallery().people == list(groups)


def test_a_pushed_file_keeps_what_the_hub_learnt_and_a_rename_reaches_the_history(home, tmp_path):
    home.enrol("Alice", "Bob")
    home.hub.dismiss(home.group_of(home.see("Dave")[0]))
    learnt = home.hub.gallery()
    file.save(Gallery((learnt.walks_of("Alice")[0], drawn_walk("Carol", 1))).renaming("Alice", "Al"), tmp_path / "g")
    with (site := Site(home.folder)).locked():
        galleries.take_file(site, tmp_path / "g")
    home.take_push()
    home.hub.upkeep()
    assert home.hub.gallery().visitors == learnt.visitors
    assert home.take_push()
    assert {walk.id for walk in learnt.walks} < {walk.id for walk in home.hub.gallery().walks}
    assert set(home.history().values()) == {"Al", "Bob", None}


def test_forgetting_leaves_no_trace_in_the_folder_and_an_answer_readmits(home):
    home.enrol("Bob", "Alice")
    home.now += DAY
    home.see("Alice", "Bob")
    theirs = [drawn_walk("Alice", seed).silhouettes[20:60] for seed in (1, 2, 3)]
    erasure.forget_here(Site(home.folder), "Alice")
    assert not home.hub.record(walk_event("Alice"), drawn_walk("Alice", 4), camera="hall")
    home.hub.upkeep()
    content = b"".join(path.read_bytes() for path in home.folder.rglob("*") if path.is_file())
    assert not [trace for trace in (b"Alice", *theirs) if trace in content]
    assert list(home.history().values()) == ["Bob"] * 3
    assert home.enrol("Alice").named("Alice") == "Alice"


def test_a_released_site_opens_whole(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fleet/released/site", tmp_path / "site")
    (tmp_path / "site/pushed-default.format1").rename(tmp_path / "site/pushed-default.gallery")
    home = Home(tmp_path / "site")
    before, nodes = home.hub.gallery(), home.hub.site.records.nodes
    home.hub.upkeep()
    assert not home.take_push()
    after = home.enrol("Erin").hub.gallery()
    assert after.people == sorted([*before.people, "Erin"])
    assert after.keeping(lambda walk: walk.person != "Erin").id == before.id
    assert Site(home.folder).records.nodes == nodes


def test_damaged_silhouettes_cost_only_themselves(home):
    broken = msgspec.structs.replace(drawn_walk("Alice", 1), silhouettes=b"noise")
    assert home.hub.record(walk_event(), broken, camera="hall")
    assert not home.hub.questions()
