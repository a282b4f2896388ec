import json
import shutil

import pytest
from msgspec.structs import replace

from gaitlab.enrolment import editing
from gaitnode.errors import GaitError
from gaitnode.gallery import file
from gaitnode.gallery.gallery import Gallery
from gaitnode.mqtt.discovery import person_key
from gaitnode.node.outbox import Outbox
from tests.support.broker import Listener, retained
from tests.support.events import walk_event
from tests.support.fleet import traces_in
from tests.support.nodes import cast_gallery
from tests.support.waiting import eventually

ALICE = person_key("Alice")


def traces_on(server):
    return [topic for topic, payload in retained(server.url).items() if ALICE in topic or b"Alice" in payload]


def test_a_forgotten_person_is_gone_everywhere_and_no_rollback_brings_them_back(fleet, heard, server):
    gallery = fleet.gallery("Alice", "Bob").rename(fleet.folder / "all.gallery")
    backup = fleet.gallery("Alice", "Bob")
    with fleet.node("hall") as hall:
        fleet.run("push", gallery)
        fleet.run("push", gallery)
        hall.walk("Alice", seed=7)
        eventually(lambda: len(traces_on(server)) == 3)
        said = fleet.run("forget", "Alice", "--gallery", gallery)
        assert "hall: confirmed" in said
        assert "Home Assistant's history" in said
        assert file.load(gallery).people == ["Bob"]
        assert not traces_on(server) + traces_in(fleet.folder / "hall") + traces_in(fleet.folder / "site")
        assert {"platform": "sensor"} in [c["components"].get(ALICE) for c in heard.json("homeassistant/device/#")]

        fleet.run("push", backup)
        assert fleet.stored("hall").people == ["Bob"]
        hall.walk("Alice", seed=8)
        assert "Alice" not in json.dumps(eventually(lambda: heard.json("gait/hall/walk")[1:]))
        fleet.run("push", backup, "--readmit", "Alice")
        assert fleet.stored("hall").people == ["Alice", "Bob"]


def test_a_node_that_was_off_forgets_before_it_sends_what_it_had_queued(fleet, server):
    gallery = fleet.gallery("Alice", "Bob")
    with fleet.node("hall") as hall:
        fleet.run("push", gallery)
        hall.walk("Alice", seed=7)
        eventually(lambda: len(traces_on(server)) == 3)
    outbox = Outbox(fleet.folder / "hall/outbox")
    outbox.add(walk_event("Alice"))
    outbox.add(bobs := walk_event("Bob", also=["Alice"]))
    outbox.save(everything=True)
    with pytest.raises(GaitError, match="yet to confirm: hall"):
        fleet.run("forget", "Alice", "--timeout", 1)
    assert not traces_on(server)
    with Listener(server.url) as heard, fleet.node("hall"):
        assert heard.first("gait/hall/walk")["id"] == bobs.id
        fleet.settles_on("hall", gallery)
    assert not [message for message in heard.messages if b"Alice" in message.payload]
    assert not traces_in(fleet.folder / "hall")


def test_someone_who_is_only_in_the_previous_gallery_can_be_forgotten(fleet):
    with fleet.node("hall"):
        fleet.run("push", fleet.gallery("Alice"))
        fleet.run("push", fleet.gallery("Bob"))
        assert traces_in(fleet.folder / "hall")
        with pytest.raises(GaitError, match="spelling"):
            fleet.run("forget", "Alise")
        fleet.run("forget", "Alice")
        assert not traces_in(fleet.folder / "hall")


def test_without_the_broker_the_workstation_still_forgets(fleet, server):
    gallery = fleet.gallery("Alice", "Bob")
    server.stop()
    with pytest.raises(GaitError, match="unreachable"):
        fleet.run("forget", "Alice", "--gallery", gallery)
    assert file.load(gallery).people == ["Bob"]
    server.start()
    fleet.run("forget", "Alice")


def test_a_gallery_that_the_site_keeps_but_no_longer_pushes_is_erased_too(fleet):
    fleet.run("push", fleet.gallery("Alice").rename(fleet.folder / "site/learnt.gallery"))
    fleet.run("push", fleet.gallery("Bob"))
    fleet.run("forget", "Alice")
    assert not traces_in(fleet.folder / "site")


def test_forgetting_reaches_what_killed_writes_left_and_what_undo_keeps(fleet):
    with fleet.node("hall"):
        fleet.run("push", first := fleet.gallery("Bob"))
        fleet.learnt("Alice")
        fleet.run("push", fleet.gallery("Carol"))
        whole = first.read_bytes()
        drafts = [
            "site/.pushed-default.gallery",
            "site/.learnt-staff.gallery",
            f".{first.name}",
            "hall/galleries/.9.push",
        ]
        for draft in drafts:
            (fleet.folder / f"{draft}.k1ll3d_0.part").write_bytes(whole[:-100] if "staff" in draft else whole)
        fleet.run("forget", "Alice")
        assert not traces_in(fleet.folder)


def test_a_person_is_forgotten_under_an_earlier_name_too(fleet):
    with fleet.node("hall"):
        fleet.run("push", path := fleet.gallery("Alice", "Bob"))
        backup = shutil.copy(path, fleet.folder / "backup.gallery")
        editing.change(path, lambda gallery: gallery.renaming("Alice", "Ali"))
        fleet.run("forget", "Ali")
        assert fleet.stored("hall").people == ["Bob"]
        assert "left out Alice, who was forgotten" in fleet.run("push", backup)
        assert not traces_in(fleet.folder / "site") + traces_in(fleet.folder / "hall")


def test_a_damaged_file_is_named_and_spares_nothing_else(fleet):
    with fleet.node("hall"):
        fleet.run("push", path := fleet.gallery("Alice", "Bob"))
        path.write_bytes(path.read_bytes()[:-1])
        attempt = fleet.attempt("forget", "Alice")
        assert fleet.stored("hall").people == ["Bob"]
    assert "may still hold Alice" in str(attempt.exception)
    assert path.name in attempt.stderr
    with pytest.raises(GaitError, match=r"cannot read.*mistyped"):
        fleet.run("forget", "Alice", "--gallery", fleet.folder / "mistyped.gallery")


def test_rubbish_on_the_broker_does_not_stop_an_erasure(fleet, server):
    fleet.add("hall")
    server.publish("homeassistant/device/hall/config", b'{"x":' + b"[" * 100_000)
    assert "No node had to" in fleet.run("forget", "Alice", "--gallery", fleet.gallery("Alice"))


def renamed(path, *pairs):
    for pair in pairs:
        editing.change(path, lambda gallery, pair=pair: gallery.renaming(*pair))
    return path


def test_a_former_name_forgets_nobody_and_is_barred_with_the_present_one(fleet):
    fleet.run("push", path := renamed(fleet.gallery("Alice", "Bob"), ("Bob", "Robert")))
    with pytest.raises(GaitError, match="Bob is now called Robert"):
        fleet.run("forget", "Bob")
    fleet.run("forget", "Robert")
    assert file.load(path).people == ["Alice"]
    with_another_id = Gallery(tuple(replace(walk, person="Bob", person_id="") for walk in cast_gallery("Carol").walks))
    file.save(with_another_id, path)
    assert "left out Bob" in fleet.run("push", path)


def test_a_name_that_changed_hands_since_the_push_erases_nobody_until_the_next(fleet):
    fleet.run("push", path := fleet.gallery("Alice", "Bob"))
    renamed(path, ("Bob", "Robert"), ("Alice", "Bob"))
    with pytest.raises(GaitError, match="nothing was erased; push"):
        fleet.run("forget", "Bob")
    fleet.run("push", path)
    fleet.run("forget", "Bob")
    assert file.load(path).people == fleet.site.gallery("default").people == ["Robert"]
