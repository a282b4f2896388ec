import base64
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

import msgspec
import numpy as np
import pytest
from nacl.signing import SigningKey

from gaitlab.fleet.connection import Connection
from gaitlab.synthetic.walkers import CAST, render
from gaitnode import recognizer
from gaitnode.errors import GaitError
from gaitnode.event import WalkEvent
from gaitnode.fleet import requests
from gaitnode.fleet.messages import Learning, Reply
from gaitnode.fleet.signing import signed
from gaitnode.gallery import file
from gaitnode.video.frame import Frame
from tests.support.nodes import staged_node
from tests.support.waiting import PATIENCE, eventually

RESPONSE = "gait/hall/response/learn"
UNLIKE_ALICE = replace(CAST["Carol"], lean=14)  # and unlike Bob


def in_company():
    """Two people who walk one behind the other."""
    ahead, behind = (list(render([CAST[name]], size=(480, 240))) for name in ("Alice", "Erin"))
    ahead, behind = ahead + ahead[-1:] * 90, behind[:1] * 45 + behind + behind[-1:] * 90
    return [Frame(i / 25, np.minimum(a.luma, b.luma)) for i, (a, b) in enumerate(zip(ahead, behind, strict=False))]


def test_learn_takes_only_the_right_walks_then_pushes(fleet, heard, monkeypatch):
    monkeypatch.setattr(requests, "AFTER_LEARNING", 0.5)
    gallery, began = fleet.gallery("Bob"), datetime.now(UTC)
    with fleet.node("hall") as hall, ThreadPoolExecutor() as pool:
        fleet.run("push", gallery)
        learning = pool.submit(fleet.run, "learn", "Alice", "--node", "hall", "--walks", 2, "--seconds", PATIENCE)
        transaction = heard.first(RESPONSE)["transaction"]
        heard.publish(RESPONSE, signed(SigningKey.generate(), RESPONSE, Reply(transaction, data={"walk": b"x"})))
        hall.walk("Bob", seed=1)
        hall.show(in_company())
        hall.walk("Alice", seed=2)
        heard.publish(RESPONSE, eventually(lambda: heard.payloads(RESPONSE)[5:])[0])
        hall.show(render([UNLIKE_ALICE]))
        hall.walk("Alice", seed=4)
        assert learning.result().splitlines()[1:] == [
            "refused: this is Bob's walk",
            "refused: more than one person in view",
            "refused: more than one person in view",
            "accepted: walk 1 of 2",
            "held: this does not look like the person of the earlier walks",
            "accepted: walk 2 of 2",
            f"Added 2 of Alice's walks to {gallery}.",
            "added Alice: 2 walks from hall",
            "hall: confirmed",
        ]
        assert file.load(gallery).people == ["Alice", "Bob"]
        learnt = fleet.stored("hall").walks_of("Alice")
        assert {(walk.camera, walk.vouched_by) for walk in learnt} == {("hall", "owner")}
        assert all(began <= walk.time <= datetime.now(UTC) for walk in learnt)
        assert {(event["learning"], event["stranger"]) for event in heard.json("gait/hall/walk")} == {(True, False)}
        uploads = len(heard.payloads(RESPONSE))
        time.sleep(requests.AFTER_LEARNING)
        hall.walk("Alice", seed=5)
        assert not heard.first("gait/hall/walk", lambda event: event["identity"] == "Alice")["learning"]
    assert len(heard.payloads(RESPONSE)) == uploads
    assert not any(b"unnamed" in base64.b64decode(reply["data"].get("walk", "")) for reply in heard.json(RESPONSE))


def test_a_visitor_is_not_learnt_as_someone_whom_the_camera_knows_unless_the_owner_is_sure(fleet, heard):
    def learn(*options):
        answered = len(heard.payloads(RESPONSE))
        learning = pool.submit(
            fleet.run, "learn", "Alice", "--node", "hall", "--walks", 1, "--seconds", PATIENCE, *options
        )
        eventually(lambda: heard.payloads(RESPONSE)[answered:])
        hall.show(render([UNLIKE_ALICE]))
        if not options:
            hall.walk("Alice", seed=4)
        return learning.result()

    with fleet.node("hall") as hall, ThreadPoolExecutor() as pool:
        fleet.learnt("Alice")
        assert "refused: this does not look like Alice as this camera knows them; --sure takes it" in learn()
        assert "refused" not in learn("--sure")
        assert len(fleet.stored("hall").walks_of("Alice")) == 4


def test_a_stranger_sets_off_no_alarm_while_the_node_learns(fleet, heard, monkeypatch):
    monkeypatch.setattr(recognizer, "WalkEvent", lambda **fields: WalkEvent(**fields | {"stranger": True}))
    with fleet.node("hall") as hall, Connection(fleet.site) as connection:
        hall.walk("Alice", seed=2)
        heard.first("gait/hall/walk")
        connection.ask("hall", "learn", Learning(60, bytes(SigningKey.generate().verify_key)))
        hall.walk("Alice", seed=2)
        events = eventually(lambda: heard.json("gait/hall/walk")[1:] and heard.json("gait/hall/walk"))
    assert [(event["learning"], event["stranger"]) for event in events] == [(False, True), (True, False)]


def test_learn_with_nobody_walking_changes_nothing(fleet):
    with fleet.node("hall"), pytest.raises(GaitError, match="no usable walk"):
        fleet.run("learn", "Alice", "--node", "hall", "--seconds", 1)
    assert not fleet.site.records.pushed


def test_a_gallery_that_cannot_be_written_is_refused_before_anyone_walks(fleet):
    fleet.add("hall")
    with pytest.raises(GaitError, match="a folder that exists"):
        fleet.run("learn", "Alice", "--node", "hall", "--gallery", fleet.folder / "absent/site.gallery")


def test_learn_does_not_replace_a_gallery_that_was_put_on_the_node_by_hand(fleet, heard):
    with staged_node(msgspec.structs.replace(fleet.add("hall"), gallery=fleet.gallery("Bob"))):
        heard.first("gait/hall/health")
        with pytest.raises(GaitError, match="--gallery"):
            fleet.run("learn", "Alice", "--node", "hall", "--seconds", 1)
