import stat
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import msgspec
import pytest

from gaitlab.fleet import rollout
from gaitlab.fleet.connection import Connection
from gaitnode.errors import GaitError
from gaitnode.gallery import file
from tests.support.broker import certificate, retained
from tests.support.fleet import Fleet
from tests.support.nodes import staged_node
from tests.support.waiting import PATIENCE, eventually


def test_a_push_switches_running_nodes_and_an_older_file_rolls_back(fleet, heard):
    old, new = fleet.gallery("Bob"), fleet.gallery("Alice", "Bob", padding=2_500_000)
    with fleet.node("hall") as hall, fleet.node("door"):
        assert sorted(fleet.run("push", old).splitlines()) == [
            "added Bob: 2 walks from stage",
            "changed to its own models: padding",
            "door: confirmed",
            "hall: confirmed",
        ]
        fleet.run("push", new)
        hall.walk("Alice", seed=7)
        event = heard.first("gait/hall/walk")
        assert (event["identity"], event["gallery"]) == ("Alice", file.load(new).id)
        fleet.run("push", old)
        fleet.settles_on("hall", old)
        assert heard.payloads("gait/hall/availability") == [b"online"]
    assert len(list((fleet.folder / "hall/galleries").iterdir())) == 2
    on_the_wire = b"".join(heard.payloads("gait/galleries/#"))
    assert b"Alice" not in on_the_wire
    assert file.load(new).walks[0].silhouettes[:20] not in on_the_wire


def test_a_group_gets_its_own_gallery_and_a_plain_push_reaches_all(fleet):
    fleet.add("ward", "--group", "staff")
    everyone, staff = fleet.gallery("Alice", "Bob"), fleet.gallery("Bob")
    with fleet.node("hall"), fleet.node("ward"):
        assert fleet.run("push", everyone).count("confirmed") == 2
        assert fleet.run("push", staff, "--group", "staff") == "removed Alice: 2 walks from stage\nward: confirmed\n"
        fleet.settles_on("hall", everyone)
        fleet.settles_on("ward", staff)
    with pytest.raises(GaitError, match=r"'stuff'.*default, staff"):
        fleet.run("push", staff, "--group", "stuff")


def test_nodes_that_were_off_or_are_added_later_catch_up(fleet):
    fleet.add("hall")
    gallery = fleet.gallery("Alice")
    with pytest.raises(GaitError, match="yet to confirm: hall"):
        fleet.run("push", gallery, "--timeout", 1)
    assert (fleet.status()["hall"]["gallery"], fleet.status()["hall"]["online"]) == ("behind", False)
    with fleet.node("hall"), fleet.node("door"):
        fleet.settles_on("hall", gallery)
        fleet.settles_on("door", gallery)


def test_two_pushes_at_once_leave_the_later_one_everywhere(fleet):
    def push(gallery):
        with Connection(fleet.site) as connection:
            return {result.state for result in rollout.push(connection, gallery).results(PATIENCE)}

    galleries = [fleet.gallery("Alice", padding=900_000), fleet.gallery("Bob")]
    with fleet.node("hall"), fleet.node("door"), ThreadPoolExecutor() as pool:
        states = dict(zip(galleries, pool.map(push, galleries), strict=True))
        later = fleet.site.records.pushed["default"].source
        assert states[later] == {"confirmed"}
        assert set.union(*states.values()) <= {"confirmed", "superseded"}
        fleet.settles_on("hall", later)
        fleet.settles_on("door", later)


def test_a_node_that_cannot_store_a_push_uses_it_and_does_not_confirm(fleet, heard):
    (fleet.folder / "hall").touch()
    gallery = fleet.gallery("Alice")
    with fleet.node("hall"):
        result = fleet.attempt("push", gallery)
        heard.first("gait/hall/health", lambda health: health["people"] == 1 and health["problems"])
    assert result.exit_code
    assert "hall: failed (it is in use, but cannot be stored" in result.stdout


def test_a_node_without_keys_takes_nothing(fleet, heard):
    with staged_node(msgspec.structs.replace(fleet.add("hall"), fleet=None)):
        heard.first("gait/hall/health")
        fleet.push_unconfirmed(fleet.gallery("Alice"))
        with Connection(fleet.site) as connection, pytest.raises(GaitError, match="does not answer"):
            connection.ask("hall", "stop", patience=0.5)
    assert {health["people"] for health in heard.json("gait/hall/health")} == {0}


def test_a_smaller_gallery_leaves_no_chunk_of_a_larger(fleet, server):
    with fleet.node("hall"):
        fleet.run("push", fleet.gallery("Alice", padding=900_000))
        fleet.run("push", fleet.gallery(padding=1))
    eventually(lambda: sum("/chunk/" in topic for topic in retained(server.url)) == 1)


def test_secrets_are_private_and_never_overwritten(fleet, server):
    fleet.add("hall")
    for secret in ("hall.toml", "site/site.json", "site/home-assistant.txt", "site/broker/passwords"):
        assert stat.S_IMODE((fleet.folder / secret).stat().st_mode) == 0o600
    assert msgspec.json.encode(fleet.site.records.secret).decode() not in (fleet.folder / "hall.toml").read_text()
    for arguments, cause in [
        (("init", "--broker", server.url), "already holds a site"),
        (("add-node", "hall", "-o", fleet.folder / "new.toml"), "is taken"),
        (("add-node", "door", "-o", fleet.folder / "hall.toml"), "exists"),
        (("add-node", "door", "-o", fleet.folder / "no/door.toml"), "cannot write"),
        (("add-node", "a/+"), "cannot be a node's id"),
        (("remove-node", "door"), "no node 'door'"),
        (("push", fleet.folder / "hall.toml"), "not a gallery"),
    ]:
        with pytest.raises(GaitError, match=cause):
            fleet.run(*arguments)
    server.stop()
    with pytest.raises(GaitError, match="unreachable"):
        fleet.run("status")


@pytest.mark.parametrize(("old", "new"), [(b'"secret": "', b'"secret": "AAAA'), (b"gaitlab", b"\xff"), (b"{", b"")])
def test_damaged_records_are_named(fleet, old, new):
    records = fleet.folder / "site/site.json"
    records.write_bytes(records.read_bytes().replace(old, new))
    with pytest.raises(GaitError, match=r"site\.json is damaged"):
        fleet.run("status")


def test_an_authority_that_has_moved_is_named_and_no_node_is_added(tmp_path):
    authority, _ = certificate(tmp_path, "authority")
    fleet = Fleet(tmp_path, "mqtts://127.0.0.1", "--ca-file", authority)
    authority.unlink()
    with pytest.raises(FileNotFoundError, match=r"authority\.crt"):
        fleet.add("hall")
    assert not fleet.site.records.nodes


def test_descriptors_from_older_models_are_derived_once_before_the_push(fleet):
    gallery = file.load(path := fleet.gallery("Alice"))
    stale = tuple(msgspec.structs.replace(walk, descriptors={}) for walk in gallery.walks)
    file.save(replace(gallery, walks=stale), path)
    with fleet.node("hall"):
        fleet.run("push", path)
    assert fleet.stored("hall").walks[0].descriptors.keys() == gallery.walks[0].descriptors.keys()


def test_a_removal_without_the_broker_is_finished_by_running_it_again(fleet, server):
    fleet.add("stolen")
    server.stop()
    attempt = fleet.attempt("remove-node", "stolen")
    assert attempt.exit_code
    assert "run the command again" in attempt.stdout
    assert "stolen" not in (fleet.folder / "site/broker/passwords").read_text()
    server.start()
    fleet.run("remove-node", "stolen")
