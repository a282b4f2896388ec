import json
import re
from dataclasses import replace

import msgspec
import pytest
from jinja2 import StrictUndefined, Template

from gaitnode.event import Likely
from gaitnode.gallery import file
from gaitnode.gallery.gallery import LONGEST_NAME
from gaitnode.mqtt.broker import Broker
from gaitnode.mqtt.discovery import MOST_SENSORS, announcement, describe, person_key
from gaitnode.mqtt.link import IN_FLIGHT, LARGEST_PAYLOAD, Message
from gaitnode.mqtt.topics import NodeTopics
from gaitnode.node import home_assistant
from gaitnode.node.outbox import Outbox
from tests.support.broker import Listener, retained
from tests.support.events import walk_event
from tests.support.home_assistant import HomeAssistant
from tests.support.nodes import cast_gallery, staged_node
from tests.support.waiting import eventually

DISCOVERY = "homeassistant/device/hall/config"
NAME = "Zoë {{ 1 }} / + # 'O\"Neil'"
TOPICS = NodeTopics(Broker("mqtt://broker.example"), "hall")
GUESS = msgspec.structs.replace(walk_event(), likely=Likely("Bob", 0.8))


@pytest.fixture(autouse=True)
def _quick_settling(monkeypatch):
    monkeypatch.setattr(home_assistant, "SETTLING", 0.1)


def shown(*events):
    walks = [Message(TOPICS.walk, msgspec.json.encode(event)) for event in events]
    return HomeAssistant().hear([*announcement(TOPICS, describe(TOPICS, []), ()), *walks]).walks


def queue(fleet, *events):
    outbox = Outbox(fleet.folder / "hall/outbox")
    for event in events:
        outbox.add(event)
    outbox.save(everything=True)


def test_a_guess_and_a_stranger_are_attributes_of_an_unknown_walk():
    guess, stranger = shown(GUESS, msgspec.structs.replace(walk_event(), stranger=True))
    assert (guess["event_type"], guess["identity"], guess["stranger"]) == ("unknown", None, False)
    assert guess["likely"] == {"identity": "Bob", "probability": 0.8}
    assert (stranger["event_type"], stranger["likely"], stranger["stranger"]) == ("unknown", None, True)


@pytest.mark.parametrize("repeated", [1, 2, IN_FLIGHT])
def test_events_that_a_node_sends_again_fire_once(repeated):
    events = [walk_event("Alice") for _ in range(IN_FLIGHT + 2)]
    sent = [*events[:-1], *events[-1 - repeated :]]
    assert [walk["id"] for walk in shown(*sent)] == [event.id for event in events]


@pytest.mark.parametrize("last", [walk_event("Bob"), GUESS, walk_event("Alice")])
def test_the_walk_event_loses_a_forgotten_name_and_no_walk_is_made_up(last, fleet, heard):
    with fleet.node("hall"):
        fleet.run("push", fleet.gallery("Alice", "Bob"))
    queue(fleet, last)
    with fleet.node("hall"):
        eventually(lambda: heard.payloads("gait/hall/walk"))
        assert HomeAssistant().hear(heard.messages).shows("Bob")
        fleet.run("forget", "Bob")
        eventually(lambda: not HomeAssistant().hear(heard.messages[:]).shows("Bob"))
        eventually(lambda: heard.json(DISCOVERY)[-1]["components"]["walk"]["state_topic"] == "gait/hall/walk")
    assert len(heard.payloads("gait/hall/walk")) == 1
    assert HomeAssistant().hear(heard.messages).shows("Alice")
    assert bool(heard.payloads("gait/hall/walk/cleared")) == ("Bob" in last.names)


@pytest.mark.parametrize("greets", [True, False], ids=["back while the node runs", "back while the node is off"])
def test_home_assistant_forgets_someone_who_was_forgotten_while_it_was_down(greets, fleet, server):
    home = HomeAssistant()
    with Listener(server.url) as before, fleet.node("hall") as hall:
        fleet.run("push", fleet.gallery("Alice", "Bob"))
        hall.walk("Bob", seed=7)
        eventually(lambda: before.payloads("gait/hall/seen/+"))
        home.hear(before.messages[:]).restart()
        fleet.run("forget", "Bob")
        eventually(lambda: before.payloads("gait/hall/walk/cleared"))
    remembered = fleet.folder / "hall/home-assistant.json"
    with Listener(server.url) as after, fleet.node("hall"):
        eventually(lambda: after.payloads("gait/hall/walk/cleared"))
        if greets:
            after.messages.clear()
            after.publish("homeassistant/status", b"online")
            eventually(lambda: after.payloads("gait/hall/walk/cleared"))
        eventually(lambda: after.payloads("gait/hall/last_person") == [b""])
        eventually(lambda: (person_key("Bob") in remembered.read_text()) != greets)
    assert home.shows("Bob")
    assert not home.hear(after.messages).shows("Bob")
    assert person_key("Bob") not in home.registry
    assert home.shows("Alice")


def test_every_entity_gets_its_state_whatever_a_person_is_called(fleet, heard):
    gallery = cast_gallery("Alice")
    walks = tuple(msgspec.structs.replace(walk, person=NAME) for walk in gallery.walks)
    file.save(replace(gallery, walks=walks), fleet.folder / "odd.gallery")
    with fleet.node("hall") as hall:
        fleet.run("push", fleet.folder / "odd.gallery")
        hall.walk("Alice", seed=7)
        eventually(lambda: heard.payloads("gait/hall/seen/+"))
        sent = len(heard.payloads(DISCOVERY))
        heard.publish("homeassistant/status", b"online")
        config = eventually(lambda: heard.json(DISCOVERY)[sent:])[-1]
    states = {}
    for key, entity in config["components"].items():
        assert re.fullmatch(r"\w+", entity["unique_id"], re.ASCII)
        states[key] = heard.payloads(entity["state_topic"])[-1].decode()
        if template := entity.get("value_template"):
            states[key] = Template(template, undefined=StrictUndefined).render(value_json=json.loads(states[key]))
    walk = json.loads(states["walk"])
    assert (walk["event_type"], walk["identity"]) == ("known", NAME)
    assert (states["last_person"], states["camera"], states["people"], states["problem"]) == (NAME, "ok", "1", "OFF")
    assert states[person_key(NAME)][:19] == walk["time"][:19]
    assert config["device"]["identifiers"]
    assert config["origin"]["name"]


def test_a_node_clears_people_who_left_its_gallery_while_it_was_off(fleet, server):
    config = msgspec.structs.replace(fleet.add("hall"), fleet=None, gallery=fleet.gallery("Alice"))
    with staged_node(config) as hall:
        hall.walk("Alice", seed=7)
        eventually(lambda: f"gait/hall/seen/{person_key('Alice')}" in retained(server.url))
    with staged_node(msgspec.structs.replace(config, gallery=None)):
        eventually(lambda: not re.search(f"Alice|{person_key('Alice')}", repr(retained(server.url))))


def test_the_largest_announcement_fits_one_message():
    topics = NodeTopics(Broker("mqtt://broker.example"), "n" * 64)
    discovery = describe(topics, [chr(0x1F600 + i) * LONGEST_NAME for i in range(MOST_SENSORS)])
    gone = [person_key(str(i)) for i in range(3 * MOST_SENSORS)]
    assert max(len(message.payload) for message in announcement(topics, discovery, gone)) < LARGEST_PAYLOAD
