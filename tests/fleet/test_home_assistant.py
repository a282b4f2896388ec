import json
import re
from dataclasses import replace

import msgspec
from jinja2 import StrictUndefined, Template

from gaitnode.gallery import file
from gaitnode.gallery.gallery import LONGEST_NAME
from gaitnode.mqtt.broker import Broker
from gaitnode.mqtt.discovery import announcement, describe, person_key
from gaitnode.mqtt.link import LARGEST_PAYLOAD
from gaitnode.mqtt.topics import NodeTopics
from gaitnode.node.home_assistant import MOST_SENSORS
from tests.support.broker import retained
from tests.support.nodes import cast_gallery, staged_node
from tests.support.waiting import eventually

DISCOVERY = "homeassistant/device/hall/config"
NAME = "Zoë {{ 1 }} / + # 'O\"Neil'"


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
    discovery = describe(topics, (chr(0x1F600 + i) * LONGEST_NAME for i in range(MOST_SENSORS)))
    gone = [person_key(str(i)) for i in range(MOST_SENSORS)]
    assert max(len(message.payload) for message in announcement(topics, discovery, gone)) < LARGEST_PAYLOAD
