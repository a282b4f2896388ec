import json
import tempfile
from pathlib import Path

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from gaitnode.config import Config
from gaitnode.event import Likely
from gaitnode.mqtt.broker import Broker
from gaitnode.node.outbox import Outbox
from tests.support.broker import Listener, Mosquitto
from tests.support.events import walk_event
from tests.support.nodes import staged_node
from tests.support.waiting import eventually

QUEUED_BY_0_1 = (
    b'{"id":"0b6f","node":"hall","source":"picamera","time":"2027-01-02T09:00:04.120000Z","start":1.2,"end":4.0,'
    b'"verdict":"known","identity":"Alice","confidence":0.99,"reason":null,"action":"walk","cadence":112,'
    b'"direction":"towards","candidates":[{"identity":"Alice","score":9.1}],"gallery":"3fa81c20","clock_synced":true}'
)


def waiting(outbox):
    return [event for _, event in outbox]


@given(st.lists(st.sampled_from(["add", "add", "deliver", "restart"]), max_size=15))
def test_every_event_is_delivered_in_order_or_counted_as_lost(steps):
    with tempfile.TemporaryDirectory() as folder:
        outbox, expected, lost = Outbox(Path(folder), capacity=3), [], 0
        for step in steps:
            if step == "add":
                expected.append(walk_event())
                outbox.add(expected[-1])
                expected, lost = expected[-3:], lost + (len(expected) > 3)
            elif step == "deliver" and expected:
                outbox.remove(next(iter(outbox))[0])
                del expected[0]
            elif step == "restart":
                outbox.save(everything=True)
                outbox, lost = Outbox(Path(folder), capacity=3), 0
            assert (waiting(outbox), outbox.lost) == (expected, lost)


def test_a_damaged_event_is_counted_and_the_rest_kept(tmp_path):
    outbox, events = Outbox(tmp_path), [walk_event(), walk_event()]
    for event in events:
        outbox.add(event)
    outbox.save(everything=True)
    min(tmp_path.iterdir()).write_bytes(b'{"id')
    outbox = Outbox(tmp_path)
    assert (waiting(outbox), outbox.lost) == (events[1:], 1)


def test_a_draft_is_counted_and_deleted_but_other_peoples_files_are_left(tmp_path):
    for name in ("letter.txt", "1.json", ".000000000001.json.abc.part"):
        (tmp_path / name).touch()
    assert Outbox(tmp_path).lost == 1
    assert {path.name for path in tmp_path.iterdir()} == {"letter.txt", "1.json"}


def test_events_wait_in_memory_when_the_disk_fails(tmp_path):
    (tmp_path / "state").touch()
    outbox = Outbox(tmp_path / "state" / "outbox")
    outbox.add(event := walk_event())
    outbox.save(everything=True)
    assert waiting(outbox) == [event]
    assert "cannot keep unsent events" in outbox.problem


def test_a_forgotten_person_leaves_events_present_and_future(tmp_path):
    outbox = Outbox(tmp_path)
    outbox.add(walk_event("Alice"))
    outbox.add(walk_event("Bob", also=["Alice"]))
    outbox.add(msgspec.structs.replace(walk_event(), likely=Likely("Alice", 0.8)))
    outbox.save(everything=True)
    outbox.keep_only({"Bob"})
    outbox.add(walk_event("Alice"))
    assert [event.identity for event in waiting(outbox)] == ["Bob", None]
    assert [b"Alice" in kept.read_bytes() for kept in tmp_path.iterdir()] == [False, False]


def test_an_event_that_version_0_1_queued_is_sent(tmp_path, server):
    (tmp_path / "outbox").mkdir()
    (tmp_path / "outbox/000000000001.json").write_bytes(QUEUED_BY_0_1)
    with Listener(server.url) as heard, staged_node(Config("hall", tmp_path, broker=Broker(server.url))):
        sent = heard.first("gait/hall/walk")
    assert sent.items() >= (json.loads(QUEUED_BY_0_1) | {"likely": None, "stranger": False}).items()


def test_events_that_the_broker_denies_are_kept_and_reported_until_it_allows_them(tmp_path, monkeypatch):
    monkeypatch.setattr("gaitnode.node.outbox._AFTER_REFUSAL", 0.1)
    rules = "topic read #\ntopic write gait/hall/health\ntopic write gait/tests/#\n"
    (tmp_path / "acl").write_text(rules)
    outbox, events = Outbox(tmp_path / "outbox"), [walk_event() for _ in range(12)]
    for event in events:
        outbox.add(event)
    outbox.save(everything=True)
    with (
        Mosquitto(tmp_path, f"allow_anonymous true\nacl_file {tmp_path}/acl") as server,
        Listener(server.url) as heard,
        staged_node(Config("hall", tmp_path, broker=Broker(server.url))),
    ):
        health = heard.first("gait/hall/health", lambda health: "gait/hall/walk (Not authorized)" in str(health))
        assert (health["queued_events"], waiting(Outbox(tmp_path / "outbox"))) == (12, events)
        (tmp_path / "acl").write_text("topic readwrite #\n")
        server.reload()
        eventually(lambda: not list((tmp_path / "outbox").iterdir()))
        eventually(lambda: not heard.json("gait/hall/health")[-1]["problems"])
        eventually(lambda: heard.payloads("gait/hall/availability") and heard.payloads("homeassistant/device/#"))
        eventually(lambda: list(dict.fromkeys(e["id"] for e in heard.json("gait/hall/walk"))) == [e.id for e in events])
