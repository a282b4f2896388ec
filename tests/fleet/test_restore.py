"""A site's folder comes back from a backup."""

import base64
import secrets
import shutil

import pytest
from nacl.signing import SigningKey

from gaitlab.fleet import recovery
from gaitlab.fleet.membership import MOST_NODES
from gaitlab.fleet.site import Node
from gaitnode.errors import GaitError
from gaitnode.fleet.signing import Rejected
from gaitnode.fleet.store import Member
from tests.support.broker import retained
from tests.support.fleet import traces_in
from tests.support.waiting import eventually

MANIFEST = "gait/galleries/default/manifest"


def back_up(fleet):
    """Returns what restores it."""
    site, backup = fleet.folder / "site", fleet.folder / "backup"
    shutil.copytree(site, backup)
    return lambda: (shutil.rmtree(site), shutil.move(backup, site))


def shut_out(config, server):
    member = Member.of(config)
    try:
        member.key_to(member.manifest_in(retained(server.url)[MANIFEST]))
    except Rejected:
        return True
    return False


def test_learn_needs_nothing_but_the_sites_folder(fleet):
    with fleet.node("hall"):
        fleet.run("push", path := fleet.gallery("Bob"))
        path.unlink()
        with pytest.raises(GaitError, match="no usable walk"):
            fleet.run("learn", "Alice", "--node", "hall", "--seconds", 1)
        assert fleet.learnt("Alice").parent == fleet.folder / "site"
        assert fleet.stored("hall").people == ["Alice", "Bob"]


@pytest.mark.parametrize("broker_forgets", [False, True])
def test_an_older_site_catches_up_before_it_pushes(fleet, server, broker_forgets):
    stolen = fleet.add("door")
    with fleet.node("hall"):
        fleet.push_unconfirmed(path := fleet.gallery("Alice", "Bob").rename(fleet.folder / "site.gallery"))
        old, restore = shutil.copy(path, fleet.folder / "old.gallery"), back_up(fleet)
        fleet.run("remove-node", "door")
        (fleet.folder / "door.toml").unlink()
        with fleet.node("door"):  # its replacement, under the same id
            fleet.run("forget", "Alice")
            fleet.learnt("Carol")
            logins = fleet.site.records.logins
            restore()
            if broker_forgets:
                server.stop()
                server.start()
                eventually(lambda: MANIFEST in retained(server.url))
            assert fleet.run("push", old).count("confirmed") == 2
            assert fleet.stored("door").people == ["Bob", "Carol"]
    assert shut_out(stolen, server)
    assert f"door:{logins['door']}" in (fleet.folder / "site/broker/passwords").read_text()
    assert not traces_in(fleet.folder / "site")


def test_a_backup_from_the_first_day_gets_back_its_nodes_and_people(fleet, caplog):
    restore = back_up(fleet)
    with fleet.node("hall"):
        fleet.learnt("Alice")
        fleet.learnt("Bob")
        restore()
        fleet.run("forget", "Alice")
        assert fleet.stored("hall").people == ["Bob"]
    assert "the node hall was added" in caplog.text


def test_a_node_removed_before_any_push_stays_removed(fleet):
    fleet.add("stolen")
    restore = back_up(fleet)
    fleet.run("remove-node", "stolen")
    restore()
    assert not fleet.status()
    assert "stolen" not in (fleet.folder / "site/broker/passwords").read_text()


def test_the_largest_site_catches_up_although_its_manifest_has_no_room_for_its_records(fleet):
    restore, site = back_up(fleet), fleet.site
    for name in (f"{number:064}" for number in range(MOST_NODES)):
        site.records.nodes[name] = Node("default", bytes(SigningKey.generate().verify_key))
        site.records.logins[name] = base64.b64encode(secrets.token_bytes(76)).decode()  # as long as a hash
    site.save()
    fleet.push_unconfirmed(fleet.gallery("Alice"))
    restore()
    assert len(fleet.status()) == MOST_NODES
    assert fleet.site.gallery("default").people == ["Alice"]


def test_what_is_done_to_the_older_site_without_the_broker_stays_done(fleet, server):
    stolen = fleet.add("door")
    with fleet.node("hall"):
        fleet.push_unconfirmed(fleet.gallery("Alice", "Bob"))
        restore = back_up(fleet)
        fleet.push_unconfirmed(fleet.gallery("Alice", "Bob", "Carol"))
        eventually(lambda: fleet.status()["hall"]["gallery"] == "current")
        restore()
        server.stop()
        assert fleet.attempt("forget", "Alice").exit_code
        assert fleet.attempt("remove-node", "door").exit_code
        fleet.add("gate")
        server.start()
        eventually(lambda: MANIFEST in retained(server.url))
        with fleet.node("gate"):
            fleet.run("push")
        assert fleet.stored("hall").people == fleet.stored("gate").people == ["Bob", "Carol"]
    assert shut_out(stolen, server)


def test_a_site_that_cannot_catch_up_changes_nothing_until_the_owner_says_so(fleet, server, monkeypatch):
    monkeypatch.setattr(recovery, "PATIENCE", 0.5)
    with fleet.node("hall"):
        fleet.run("push", old := fleet.gallery("Bob"))
        restore = back_up(fleet)
        fleet.run("push", fleet.gallery("Carol"))
    restore()
    server.publish(MANIFEST, b"")
    for command in (("push", old), ("learn", "Alice", "--node", "hall"), ("status",)):
        with pytest.raises(GaitError, match=r"older than its nodes.*fleet recover"):
            fleet.run(*command)
    assert MANIFEST not in retained(server.url)
    assert "could not find out who was forgotten" in fleet.run("recover")
    with fleet.node("hall"):
        fleet.run("push", old)
        fleet.settles_on("hall", old)
