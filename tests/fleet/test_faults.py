"""After each fault, the node runs on a whole gallery and answers the next valid request."""

import errno
import signal
import subprocess
import sys
import threading
from datetime import datetime
from functools import partial
from unittest.mock import Mock

import msgspec
import pytest
from nacl.signing import SigningKey

from gaitlab.fleet.connection import Connection
from gaitlab.fleet.rollout import make_release
from gaitnode import recognizer
from gaitnode.errors import GaitError
from gaitnode.fleet import sync
from gaitnode.fleet.messages import Learning, Receipt, Request
from gaitnode.fleet.signing import signed
from gaitnode.gallery import file
from gaitnode.gallery.gallery import Gallery
from tests.support.broker import Listener, retained
from tests.support.nodes import staged_node
from tests.support.waiting import PATIENCE, eventually, free_port

MANIFEST, CHUNKS = "gait/galleries/default/manifest", "gait/galleries/default/chunk"
INTRUDER = SigningKey(bytes(32))


def test_a_peer_restores_the_gallery_that_the_broker_lost(fleet, server):
    fleet.add("door")
    old, new = fleet.gallery("Alice", padding=400_000), fleet.gallery("Bob")
    with fleet.node("hall"):
        with fleet.node("door"):
            fleet.run("push", old)
        fleet.push_unconfirmed(new)
        fleet.settles_on("hall", new)
    server.stop()
    with fleet.node("door"):  # before the broker, and with only the old gallery to offer
        server.start()
        eventually(lambda: MANIFEST in retained(server.url))
        with fleet.node("hall"):
            fleet.settles_on("door", new)
            fleet.settles_on("hall", new)


def test_a_running_node_restores_its_state_after_a_restart_of_the_broker(fleet, server, monkeypatch):
    monkeypatch.setattr(sync, "MANIFEST_WAIT", 0.5)
    gallery = fleet.gallery("Alice")
    with fleet.node("hall"):
        fleet.run("push", gallery)
        before = retained(server.url)
        server.stop()
        server.start()
        eventually(lambda: retained(server.url).keys() == before.keys())
        fleet.settles_on("hall", gallery)


DYING_NODE = """
import os, pkgutil, signal, sys
from gaitnode.cli import main
owner, _, name = sys.argv.pop(1).rpartition(".")
setattr(pkgutil.resolve_name(owner), name, lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL))
main()
"""


@pytest.mark.parametrize(
    ("step", "survivor"),
    [
        ("gaitnode.fleet.release.Download.take", "Alice"),
        ("gaitnode.fleet.release.Download.release", "Alice"),
        ("os.fsync", "Alice"),
        ("pathlib.Path.unlink", "Bob"),  # renamed, but neither synced nor tidied
        ("gaitnode.fleet.sync.GallerySync._conclude", "Bob"),
    ],
)
def test_a_node_killed_during_a_push_has_the_old_gallery_or_the_new(fleet, step, survivor):
    new = fleet.gallery("Bob")
    with fleet.node("hall"):
        fleet.run("push", fleet.gallery("Alice"))
    fleet.push_unconfirmed(new)
    flags = ["--config", fleet.folder / "hall.toml", "--state-dir", fleet.folder / "hall"]
    flags += ["--source", f"rtsp://127.0.0.1:{free_port()}/absent"]
    died = subprocess.run([sys.executable, "-c", DYING_NODE, step, "run", *flags], timeout=PATIENCE, check=False)
    assert died.returncode == -signal.SIGKILL
    assert fleet.status()["hall"]["gallery"] == "behind"
    assert fleet.stored("hall").people == [survivor]
    with fleet.node("hall"):
        fleet.settles_on("hall", new)
    assert not list(fleet.folder.glob("hall/galleries/.*"))


def test_a_damaged_file_falls_back_says_so_and_is_fetched_again(fleet, server):
    new = fleet.gallery("Bob")
    with fleet.node("hall"):
        fleet.run("push", fleet.gallery("Alice"))
        fleet.run("push", new)
    newest = max(fleet.folder.glob("hall/galleries/*"))
    newest.write_bytes(newest.read_bytes()[:-1])
    assert fleet.stored("hall").people == ["Alice"]
    with Listener(server.url) as heard, fleet.node("hall"):
        heard.first("gait/hall/health", lambda health: "fell back" in str(health["problems"]))
        eventually(lambda: not heard.json("gait/hall/health")[-1]["problems"])
        fleet.settles_on("hall", new)


@pytest.mark.parametrize("chunk", [b"", b"damaged", bytes(125_000)], ids=["missing", "damaged", "oversized"])
def test_a_bad_chunk_is_published_again_by_a_peer(fleet, heard, server, chunk):
    fleet.add("door")
    gallery = fleet.gallery("Alice")
    with fleet.node("hall"):
        fleet.push_unconfirmed(gallery)
        fleet.settles_on("hall", gallery)
        server.publish(f"{CHUNKS}/1", chunk)
        with fleet.node("door"):
            fleet.settles_on("door", gallery)
    assert heard.payloads("gait/galleries/default/wanted")


def test_forged_damaged_and_replayed_galleries_change_nothing_and_are_mended(fleet, heard, server):
    new = fleet.gallery("Bob")
    with fleet.node("hall"):
        fleet.run("push", fleet.gallery("Alice"))
        old = {topic: payload for topic, payload in retained(server.url).items() if "/galleries/" in topic}
        fleet.run("push", new)
    genuine = retained(server.url)[MANIFEST]
    impostor = fleet.site
    impostor.key = INTRUDER
    forged = make_release(impostor, "default", "forged", fleet.gallery("Alice").read_bytes())
    for topic, payload in old.items():
        heard.publish(topic, payload, retained=True)
    with fleet.node("hall"):  # what it must refuse is on its disk, not only in its memory
        eventually(lambda: retained(server.url)[MANIFEST] == genuine)
        for index in range(forged.manifest.span):
            heard.publish(f"{CHUNKS}/{index}", forged.chunk(index), retained=True)
        for payload in (b"", b"\xff", genuine[:-9], genuine.replace(b'"sequence":', b'"sequence":9'), forged.signed):
            heard.publish(MANIFEST, payload, retained=True)
        eventually(lambda: retained(server.url).get(MANIFEST) == genuine)
        fleet.settles_on("hall", new)


def test_a_gallery_over_the_limit_is_refused_from_its_manifest(fleet, heard):
    gallery = fleet.gallery("Alice")
    with fleet.node("hall"):
        fleet.run("push", gallery)
        site = fleet.site
        manifest = msgspec.structs.replace(make_release(site, "default", "huge", b"").manifest, size=2**30)
        site.save()
        heard.publish(MANIFEST, signed(site.key, MANIFEST, manifest), retained=True)
        assert "128 MiB" in heard.first("gait/hall/receipt", lambda receipt: receipt["refused"])["error"]
        fleet.run("push", gallery)
        fleet.settles_on("hall", gallery)


@pytest.mark.parametrize("model", ["refiner.onnx", "actions.npz", "verdict.json"])
def test_a_gallery_that_cannot_be_used_is_never_stored(fleet, model):
    good, bad = fleet.gallery("Alice"), fleet.folder / "bad.gallery"
    file.save(Gallery(models={model: b"not a model"}), bad)
    with fleet.node("hall"):
        fleet.run("push", good)
        assert "hall: failed (" in fleet.attempt("push", bad).stdout
        assert fleet.stored("hall").people == ["Alice"]
        fleet.run("push", good)


def test_on_a_full_disk_the_old_gallery_stays_whole_and_the_new_one_names_people(fleet, heard, monkeypatch):
    def no_room_for_the_node(descriptor):
        if threading.current_thread() is not threading.main_thread():
            raise OSError(errno.ENOSPC, "No space left on device")

    new = fleet.gallery("Alice", "Bob")
    with fleet.node("hall") as hall:
        fleet.run("push", fleet.gallery("Bob"))
        with monkeypatch.context() as full:
            full.setattr("os.fsync", no_room_for_the_node)
            assert "No space left" in fleet.attempt("push", new).stdout
            assert len(list(fleet.folder.glob("hall/galleries/*"))) == 1
            assert fleet.stored("hall").people == ["Bob"]
            hall.walk("Alice", seed=7)
            assert heard.first("gait/hall/walk")["identity"] == "Alice"
            heard.first("gait/hall/health", lambda health: "No space left" in str(health["problems"]))
        fleet.run("push", new)
        fleet.settles_on("hall", new)


def test_no_jump_of_the_clock_holds_up_a_push_or_a_name(fleet, heard, monkeypatch):
    old, new = fleet.gallery("Bob"), fleet.gallery("Alice", "Bob")
    with fleet.node("hall") as hall:
        for now, gallery in [(4e9, old), (1e6, new)]:
            monkeypatch.setattr("time.time", lambda now=now: now)
            monkeypatch.setattr(recognizer, "datetime", Mock(now=partial(datetime.fromtimestamp, now)))
            fleet.run("push", gallery)
        hall.walk("Alice", seed=7)
        event = heard.first("gait/hall/walk")
        assert (event["identity"], event["time"][:4]) == ("Alice", "1970")
        fleet.settles_on("hall", new)


def test_a_node_says_when_nobody_has_the_chunk_that_it_needs(fleet, heard, server):
    fleet.add("hall")
    fleet.push_unconfirmed(gallery := fleet.gallery("Alice"))
    server.publish(f"{CHUNKS}/1", b"")
    with fleet.node("hall"):
        heard.first("gait/hall/health", lambda health: "push again" in str(health["problems"]))
        fleet.run("push", gallery)
        eventually(lambda: not heard.json("gait/hall/health")[-1]["problems"])


def test_forged_replayed_and_misdirected_requests_get_no_answer(fleet, heard):
    topic = "gait/hall/request/learn"
    learning = Learning(60, bytes(INTRUDER.verify_key))
    with fleet.node("hall"), Connection(fleet.site) as connection:
        connection.ask("hall", "learn", learning)
        connection.ask("hall", "stop")
        replay = eventually(lambda: heard.payloads(topic))[-1]
        heard.first("gait/hall/response/stop")
        challenge = msgspec.json.decode(retained(fleet.site.records.broker)["gait/hall/receipt"])["challenge"]
        request = Request("intruder", challenge, learning)
        for_another = signed(fleet.site.key, "gait/door/request/learn", request)
        answered = len(heard.payloads("gait/hall/response/learn"))
        for payload in (replay, signed(INTRUDER, topic, request), for_another, msgspec.json.encode(request), b""):
            heard.publish(topic, payload)
        with pytest.raises(GaitError, match="does not understand"):
            connection.ask("hall", "dance")
        heard.first("gait/hall/response/dance")
    assert len(heard.payloads("gait/hall/response/learn")) == answered


def test_nobody_else_can_confirm_for_a_node(fleet, heard):
    fleet.add("hall")
    other = SigningKey(fleet.add("door").fleet.node_key)
    gallery = fleet.gallery("Alice")
    receipt = Receipt(2**40, file.load(gallery).id, "")
    heard.publish("gait/hall/receipt", signed(other, "gait/hall/receipt", receipt), retained=True)
    assert "hall: no answer" in fleet.attempt("push", gallery, "--timeout", 1).stdout


def test_two_nodes_with_one_id_are_reported_and_the_one_left_carries_on(fleet, heard):
    gallery = fleet.gallery("Alice")
    with fleet.node("hall"):
        with staged_node(msgspec.structs.replace(fleet.config("hall"), state_dir=fleet.folder / "twin")):
            heard.first("gait/hall/health", lambda health: "same id" in str(health["problems"]))
        fleet.run("push", gallery)
        fleet.settles_on("hall", gallery)
