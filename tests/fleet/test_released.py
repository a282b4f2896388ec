"""What the last release left on disk, and nodes that still run it.

`released/` was written by that release, with keys that serve nothing else: drawn walkers Bob and Erin were pushed to
the node `hall`, Erin was forgotten, and Alice was learnt there. The gallery file outside the site's folder is gone.
"""

import json
import re
import shutil
import subprocess
import tarfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from gaitnode.errors import GaitError
from tests.support.fleet import Fleet
from tests.support.needs import missing, program
from tests.support.nodes import node_process
from tests.support.waiting import eventually

RELEASE = "506f7f2"


@pytest.fixture
def upgraded(tmp_path, server):
    """That site and node, with only their broker's address changed."""
    shutil.copytree(Path(__file__).with_name("released"), tmp_path, dirs_exist_ok=True)
    (tmp_path / "site/pushed-default.format1").rename(tmp_path / "site/pushed-default.gallery")
    for path in (tmp_path / "site/site.json", tmp_path / "hall.toml"):
        path.write_text(re.sub(r"mqtt://[\d.:]+", server.url, path.read_text()))
    return Fleet(tmp_path)


@pytest.fixture(scope="session")
def old_source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    command = [program("git"), "archive", "-o", folder / "source.tar", RELEASE, "edge", "models"]
    if subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, check=False).returncode:
        missing(f"the commit {RELEASE} in the repository's history")
    with tarfile.open(folder / "source.tar") as archive:
        archive.extractall(folder, filter="data")
    return f"{folder / 'edge'}:{folder / 'models'}"


@contextmanager
def old_node(fleet, source):
    flags = ["--config", fleet.folder / "hall.toml", "--state-dir", fleet.folder / "hall"]
    with node_process(*flags, PYTHONPATH=source, PATH=""):  # with no camera program, it runs without a camera
        eventually(lambda: (row := fleet.status()["hall"])["people"] and row["gallery"] == "current")
        yield


def test_a_site_and_a_node_open_whole_and_agree(upgraded, heard):
    held = upgraded.stored("hall")
    assert held == upgraded.site.gallery("default")
    assert [(walk.person, walk.camera, walk.vouched_by) for walk in held.walks] == [
        ("Bob", None, "clip"),
        *[("Alice", "hall", "owner")] * 2,
    ]
    with upgraded.node("hall") as hall:
        hall.walk("Alice", seed=7)
        event = heard.first("gait/hall/walk")
        assert (event["identity"], event["gallery"]) == ("Alice", heard.first("gait/hall/receipt")["gallery"])
        assert upgraded.status()["hall"]["gallery"] == "current"
        upgraded.learnt("Carol")
        assert upgraded.stored("hall").people == ["Alice", "Bob", "Carol"]
        assert "left out Erin, who was forgotten" in upgraded.run("push", upgraded.gallery("Erin"))
        assert upgraded.stored("hall").people == ["Alice", "Carol"]
        upgraded.run("undo")
        upgraded.run("undo")
        assert upgraded.stored("hall").id == held.id


def test_an_old_node_keeps_its_gallery_and_is_named_until_it_is_upgraded(upgraded, old_source):
    with old_node(upgraded, old_source):
        assert "hall: needs upgrading" in upgraded.run("status")
        assert "hall: needs upgrading (it sends no silhouettes" in upgraded.run("silhouettes", "on")
        with pytest.raises(GaitError, match="hall needs upgrading"):
            upgraded.run("learn", "Carol", "--node", "hall")
        assert "hall: needs upgrading" in upgraded.attempt("push", upgraded.gallery("Bob", "Carol")).stdout
        with pytest.raises(GaitError, match=r"have not forgotten Alice.*: hall"):
            upgraded.run("forget", "Alice")
        row = upgraded.status()["hall"]
        assert (row["online"], row["gallery"], row["people"]) == (True, "needs upgrading", 2)
    assert upgraded.stored("hall").people == ["Alice", "Bob"]
    assert "needs upgrading before it can catch up" in upgraded.attempt("push", "--timeout", 1).stdout
    with upgraded.node("hall"):
        eventually(lambda: upgraded.status()["hall"]["gallery"] == "current")
        assert upgraded.stored("hall").people == ["Bob", "Carol"]
    assert not any(b"Alice" in path.read_bytes() for path in upgraded.folder.glob("hall/galleries/*"))


def test_a_backup_older_than_an_old_push_drops_the_nodes_that_this_left_out_and_stops(upgraded):
    path = upgraded.folder / "site/site.json"
    records = json.loads(path.read_text())
    records["pushed"]["default"]["sequence"] -= 1
    records["nodes"]["stolen"], records["logins"]["stolen"] = records["nodes"]["hall"], "$7$"
    path.write_text(json.dumps(records))
    with upgraded.node("hall"):
        eventually(lambda: upgraded.attempt("status").exit_code and "stolen" not in upgraded.site.records.nodes)
        with pytest.raises(GaitError, match="older than its nodes"):
            upgraded.run("push")
        upgraded.run("recover")
        assert upgraded.run("push") == "hall: confirmed\n"
