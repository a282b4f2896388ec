"""How a node describes itself to Home Assistant. Names appear only as labels: never in a topic or a template."""

import hashlib
import re
from collections.abc import Collection, Iterable
from functools import cache
from importlib.metadata import version
from typing import Any, get_args

import msgspec

from gaitnode.event import Verdict
from gaitnode.mqtt.link import Message
from gaitnode.mqtt.topics import NodeTopics

Entity = dict[str, Any]

_EVENT_FIELDS = ("id", "time", "identity", "confidence", "reason", "action", "cadence", "direction", "clock_synced")
_DIAGNOSTICS: dict[str, Entity] = {
    "camera": {"name": "Camera"},
    "fps": {"name": "Frame rate", "unit_of_measurement": "fps", "state_class": "measurement"},
    "dropped_frames": {"name": "Dropped frames", "state_class": "total_increasing"},
    "gallery": {"name": "Gallery"},
    "people": {"name": "People enrolled"},
    "lost_events": {"name": "Lost events", "state_class": "total_increasing"},
}


class Discovery(msgspec.Struct, frozen=True):
    device: dict[str, Any]
    origin: dict[str, str]
    availability_topic: str
    components: dict[str, Entity]

    @property
    def people(self) -> set[str]:
        """The keys of the people who have a sensor."""
        return {key for key in self.components if re.fullmatch(r"person_[0-9a-f]{12}", key)}


def person_key(name: str) -> str:
    return f"person_{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def describe(topics: NodeTopics, people: Iterable[str]) -> Discovery:
    attributes = ", ".join(f"'{field}': value_json.{field}" for field in _EVENT_FIELDS)
    entities: dict[str, Entity] = {
        "walk": {
            "platform": "event",
            "name": "Walk",
            "state_topic": topics.walk,
            "event_types": get_args(Verdict),
            "value_template": "{{ {'event_type': value_json.verdict, " + attributes + "} | tojson }}",
        },
        "last_person": {"name": "Last person", "state_topic": topics.last_person},
        "problem": _diagnostic(topics, "'ON' if value_json.problems else 'OFF'")
        | {"platform": "binary_sensor", "device_class": "problem"},
        **{field: _diagnostic(topics, f"value_json.{field}") | entity for field, entity in _DIAGNOSTICS.items()},
    }
    for name in people:
        key = person_key(name)
        entities[key] = {"name": f"{name} last seen", "device_class": "timestamp", "state_topic": topics.seen(key)}
    device = f"gaitnode_{topics.node}"
    return Discovery(
        device={"identifiers": [device], "name": topics.node, "model": "gaitnode", "sw_version": _version()},
        origin={"name": "gaitnode", "sw_version": _version()},
        availability_topic=topics.availability,
        components={key: {"platform": "sensor", "unique_id": f"{device}_{key}"} | e for key, e in entities.items()},
    )


def announcement(topics: NodeTopics, discovery: Discovery, gone: Collection[str]) -> list[Message]:
    """Publishes `discovery` less the people with the keys `gone`.

    Home Assistant removes an entity only when it is first sent with nothing but its platform.
    """
    kept = {key: entity for key, entity in discovery.components.items() if key not in gone}
    steps = [kept | {key: {"platform": "sensor"} for key in gone}, kept] if gone else [kept]
    payloads = (msgspec.json.encode(msgspec.structs.replace(discovery, components=step)) for step in steps)
    return [
        *(Message(topics.discovery, payload, retained=True) for payload in payloads),
        *(Message(topics.seen(key), b"", retained=True) for key in gone),
    ]


def _diagnostic(topics: NodeTopics, value: str) -> Entity:
    return {"entity_category": "diagnostic", "state_topic": topics.health, "value_template": "{{ " + value + " }}"}


@cache
def _version() -> str:
    return version("gaitnode")
