"""The running hub, with a real broker."""

import json
import signal
import sqlite3
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from msgspec.structs import replace
from typer.testing import CliRunner

from gaitlab.cli import app
from gaitlab.fleet import galleries
from gaitlab.fleet.site import Site
from gaitlab.hub import daemon, home_assistant
from gaitlab.hub.daemon import Daemon
from gaitlab.hub.hub import Hub
from gaitnode.errors import GaitError
from gaitnode.mqtt.discovery import person_key
from tests.support.broker import Listener, Mosquitto, retained
from tests.support.events import walk_event
from tests.support.fleet import Fleet, traces_in
from tests.support.hubs import hub_process, recorded, report, with_silhouettes
from tests.support.nodes import cast_gallery, staged_node
from tests.support.waiting import eventually

ALICE = f"gait/gaitlab/seen/{person_key('Alice')}"


@pytest.fixture(autouse=True)
def _quick_hub(monkeypatch):
    monkeypatch.setattr(daemon, "TICK", 0.05)
    monkeypatch.setattr(daemon, "RETRY_SECONDS", 0.2)
    monkeypatch.setattr(home_assistant, "_SHOW_INTERVAL", 0.05)
    monkeypatch.setattr(home_assistant, "SETTLING", 0)


@pytest.fixture
def hall(fleet):
    """A node's config, in a site whose owner has agreed, and whose gallery of Alice and Bob is yet to be pushed."""
    fleet.run("silhouettes", "on")
    config = fleet.add("hall")
    enrol(fleet, "Alice", "Bob")
    return config


def enrol(fleet, *people):
    """As an answer does, with no word to the broker."""
    with (site := fleet.site).locked():
        galleries.take_file(site, fleet.gallery(*people, padding=0).replace(fleet.folder / "site.gallery"))


@contextmanager
def running(fleet, heard):
    before = heard.payloads("gait/gaitlab/availability").count(b"online")
    with Daemon(fleet.folder / "site") as hub:
        eventually(lambda: heard.payloads("gait/gaitlab/availability").count(b"online") > before)
        yield hub


def acknowledged(heard, event):
    return sum(event.id in stored["ids"] for stored in heard.json("gait/hall/stored"))


def deliver(heard, config, event, *arguments, **options):
    before = acknowledged(heard, event)
    heard.publish(*report(config, event, *arguments, **options))
    eventually(lambda: acknowledged(heard, event) > before)


def test_walks_made_while_the_hub_is_killed_arrive_once_and_it_stops_cleanly(fleet, hall, heard):
    with fleet.node("hall") as camera:
        with hub_process(fleet.folder / "site"):
            heard.first("gait/hall/receipt", lambda receipt: receipt["sequence"] and receipt["terms"])
            with pytest.raises(GaitError, match="already running"), Daemon(fleet.folder / "site"):
                pass
        eventually(lambda: heard.payloads("gait/gaitlab/availability")[-1] == b"offline")
        camera.walk("Alice", seed=7)
        event = heard.first("gait/hall/report")
        with hub_process(fleet.folder / "site") as hub:
            assert heard.first(ALICE, lambda where: where["state"])["room"] == "hall"
            hub.send_signal(signal.SIGTERM)
            assert (hub.wait(), "Traceback" in hub.stderr.read()) == (0, False)
    assert [(walk.id, walk.identity) for walk in recorded(fleet)] == [(event["id"], "Alice")]
    assert with_silhouettes(fleet) == {event["id"]}
    assert not list(fleet.folder.glob("hall/reports/*"))
    assert list(fleet.status()) == ["hall"]


def test_an_answer_on_the_command_line_reaches_the_node_and_home_assistant(fleet, hall, heard):
    with running(fleet, heard), fleet.node("hall"):
        heard.first("gait/hall/health", lambda health: health["people"] == 2)
        deliver(heard, hall, event := walk_event(), cast_gallery("Erin").walks[0])
        heard.first("gait/gaitlab/seen/review", lambda review: review["waiting"] == 1)
        (question,) = Hub(fleet.site).questions()
        done = CliRunner().invoke(app, ["review", "name", question.id, "Erin", "--site", str(fleet.folder / "site")])
        assert (done.exception, question.walks) == (None, [event.id])
        heard.first("gait/hall/health", lambda health: health["people"] == 3)
        heard.first(f"gait/gaitlab/seen/{person_key('Erin')}", lambda where: where["state"] == "home")
        eventually(lambda: heard.json("gait/gaitlab/seen/review")[-1]["waiting"] == 0)


def test_it_makes_a_site_and_takes_up_a_broker_that_is_given_later(tmp_path, server, heard):
    with Daemon(tmp_path / "site") as hub:
        eventually(lambda: "fleet init" in str(hub.problems))
        key = Site(tmp_path / "site").key
        assert Fleet(tmp_path, server.url).site.key == key
        eventually(lambda: heard.payloads("gait/gaitlab/availability") == [b"online"] and not hub.problems)


def test_only_what_a_node_signed_moves_anyone_and_a_plain_event_is_history_alone(fleet, hall, heard):
    other, walk = fleet.add("yard"), cast_gallery("Alice").walks[0]
    with running(fleet, heard):
        heard.publish("gait/hall/report", report(other, walk_event("Alice"), walk)[1])
        heard.publish("gait/hall/walk", msgspec.json.encode(plain := walk_event("Alice")))
        heard.publish("gait/hall/walk", msgspec.json.encode(replace(bobs := walk_event("Bob"), identity="Alice")))
        heard.publish("gait/unmanaged/walk", msgspec.json.encode(walk_event("Alice")))
        for _ in range(2):
            deliver(heard, hall, replace(bobs, node="yard"))
        heard.first(f"gait/gaitlab/seen/{person_key('Bob')}", lambda where: where["state"] == "home")
    assert [(w.id, w.identity, w.camera) for w in recorded(fleet)] == [
        (plain.id, "Alice", "hall"),
        (bobs.id, "Bob", "hall"),
    ]
    assert {where["state"] for where in heard.json(ALICE)} == {None}
    assert not with_silhouettes(fleet)


def test_a_full_disk_acknowledges_nothing_and_the_hub_goes_on(fleet, hall, heard, monkeypatch):
    def cramped(*arguments, connect=sqlite3.connect, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 1")  # no more than it has
        return connection

    event, walk = walk_event(), cast_gallery("Carol").walks[0]
    with running(fleet, heard) as hub:
        with monkeypatch.context() as patch:
            patch.setattr(sqlite3, "connect", cramped)
            heard.publish(*report(hall, event, walk))
            eventually(lambda: "disk is full" in str(hub.problems))
        assert not acknowledged(heard, event)
        deliver(heard, hall, event, walk)
        eventually(lambda: not hub.problems)
    assert with_silhouettes(fleet) == {event.id}


def test_an_unset_clock_and_a_damaged_walk_hold_nothing_up(fleet, hall, heard):
    early = replace(walk_event(), time=datetime(1970, 1, 2, tzinfo=UTC), clock_synced=False)
    with running(fleet, heard):
        deliver(heard, hall, walk_event(), replace(cast_gallery("Carol").walks[0], silhouettes=b"x"))
        deliver(heard, hall, early, age=3600)
    (walk,) = recorded(fleet)
    assert timedelta(minutes=60) <= datetime.now(UTC) - walk.time < timedelta(minutes=62)


def test_after_a_restart_of_the_broker_a_node_that_was_off_gets_everything(fleet, hall, server, monkeypatch):
    monkeypatch.setattr(daemon, "REPAIR_WAIT", 0.3)
    with Daemon(fleet.folder / "site"):
        eventually(lambda: not fleet.site.records.pushed["default"].unsent)
        server.stop()
        server.start()
        with Listener(server.url) as listener, fleet.node("hall"):
            listener.first("gait/hall/receipt", lambda receipt: receipt["sequence"] and receipt["terms"])
            listener.first(ALICE)
            enrol(fleet, "Carol")
            listener.first("gait/hall/health", lambda health: health["people"] == 1)


def test_it_does_not_replace_a_gallery_that_was_put_on_the_node_by_hand(fleet, heard):
    with staged_node(replace(fleet.add("hall"), gallery=fleet.gallery("Bob"))):
        heard.first("gait/hall/health")
        with (site := fleet.site).locked():
            galleries.store(site, "default", cast_gallery("Alice"))
            site.note_pushed("default", unsent=True)
            site.save()
        with running(fleet, heard) as hub:
            eventually(lambda: "hall would lose a gallery" in str(hub.problems))
    assert not heard.payloads("gait/galleries/#")


def test_forgetting_reaches_the_history_late_reports_and_home_assistant_and_is_reported(fleet, hall, heard, server):
    walk = cast_gallery("Carol").walks[0]
    with running(fleet, heard):
        deliver(heard, hall, walk_event("Alice"), cast_gallery("Alice").walks[0])
        deliver(heard, hall, bobs := walk_event("Bob", also=["Alice"]))
        heard.first(ALICE, lambda where: where["state"])
    assert "hall: no answer" in fleet.attempt("forget", "Alice", "--timeout", 1).stdout
    assert not any(b"Alice" in payload or topic == ALICE for topic, payload in retained(server.url).items())
    (saved,) = fleet.folder.glob(f"site/erasures/{datetime.now(UTC):%Y}-*.json")
    assert json.loads(saved.read_text()).items() >= {"walks_erased": 1, "unconfirmed": ["hall"]}.items()
    with running(fleet, heard):
        deliver(heard, hall, walk_event("Alice"), walk, sequence=1)
        deliver(heard, hall, unnamed := walk_event(also=["Alice"]), walk, sequence=1)
        with fleet.node("hall"):
            eventually(lambda: list(json.loads(saved.read_text())["confirmed"]) == ["hall"])
        removals = heard.payloads("homeassistant/device/#").count(b"")
        heard.publish("homeassistant/status", b"online")
        eventually(lambda: heard.payloads("homeassistant/device/#").count(b"") > removals)
    assert [entry.id for entry in recorded(fleet)] == [bobs.id, unnamed.id]
    assert not with_silhouettes(fleet)
    assert not traces_in(fleet.folder / "site")


def test_presence_and_strangers_reach_home_assistant_through_the_sites_own_access_list(tmp_path):
    files = tmp_path / "site/broker"
    server = Mosquitto(tmp_path, f"password_file {files}/passwords\nacl_file {files}/acl")
    own = Fleet(tmp_path, server.url)
    own.run("silhouettes", "on")
    hall = own.add("hall")
    enrol(own, "Alice")
    own.run("camera", "hall", "--room", "Porch", "--leaving", "away")
    assert "room Porch, towards means arriving, away means" in own.run("camera", "hall", "--arriving", "towards")
    with pytest.raises(GaitError, match="both arriving and leaving"):
        own.run("camera", "hall", "--leaving", "towards")
    username, password = (line.split()[1] for line in (tmp_path / "site/home-assistant.txt").read_text().splitlines())
    login = replace(hall.broker, username=username, password=password)
    with server, Listener(login) as home, Listener(hall.broker) as node, running(own, home):
        node.first("gait/galleries/default/terms")
        deliver(node, hall, replace(walk_event("Alice"), direction="away"), age=600)
        home.first(ALICE, lambda where: where["state"] == "away")
        for _ in range(2):
            deliver(node, hall, replace(walk_event(), stranger=True))
        assert home.first("gait/gaitlab/seen/stranger").items() >= {"room": "Porch", "walks": 2}.items()
        deliver(node, hall, replace(walk_event("Alice"), direction="towards"))
        assert home.first(ALICE, lambda where: where["arrived"])["room"] == "Porch"
        assert {each["device"]["name"] for each in home.json("homeassistant/device/#")} == {"Alice", "Gait hub"}
