"""How a node describes itself to Home Assistant. Names appear only as labels: never in a topic or a template."""

import hashlib
import re
import uuid
from collections.abc import Collection
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any, get_args

import msgspec

from gaitnode.event import Verdict
from gaitnode.mqtt.link import IN_FLIGHT, Message
from gaitnode.mqtt.topics import NodeTopics

Entity = dict[str, Any]

MOST_SENSORS = 100  # a larger gallery gets no sensor for each person: they would not fit in one message

_EVENT_FIELDS = (
    "id", "time", "identity", "confidence", "likely", "stranger", "learning", "reason", "action", "cadence",
    "direction", "clock_synced",
)  # fmt: skip
_CLEARED = "cleared"
_REMOVED_AT_ONCE = 10  # more would not fit beside a full set of sensors
# A repeated event renders as nothing, which Home Assistant ignores. It is always one of the last few.
_WALK_TEMPLATE = (
    "{% set recent = this.attributes.get('recent', []) if this is defined and this else [] %}"
    "{% if value_json.id not in recent %}{{ {'event_type': value_json.verdict, "
    + "".join(f"'{field}': value_json.{field}, " for field in _EVENT_FIELDS)
    + f"'recent': [value_json.id] + recent[:{IN_FLIGHT}]"
    + "} | tojson }}{% endif %}"
)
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


def describe(topics: NodeTopics, people: Collection[str], *, clearing: bool = False) -> Discovery:
    """While `clearing`, the walk event also takes a `blank_walk`."""
    entities: dict[str, Entity] = {
        "walk": {
            "platform": "event",
            "name": "Walk",
            "state_topic": f"{topics.walk}/#" if clearing else topics.walk,
            "event_types": [*get_args(Verdict), *([_CLEARED] if clearing else [])],
            "value_template": _WALK_TEMPLATE,
        },
        "last_person": {"name": "Last person", "state_topic": topics.last_person},
        "problem": _diagnostic(topics, "'ON' if value_json.problems else 'OFF'")
        | {"platform": "binary_sensor", "device_class": "problem"},
        **{field: _diagnostic(topics, f"value_json.{field}") | entity for field, entity in _DIAGNOSTICS.items()},
    }
    for name in people if len(people) <= MOST_SENSORS else ():
        key = person_key(name)
        entities[key] = {"name": f"{name} last seen", "device_class": "timestamp", "state_topic": topics.seen(key)}
    return Discovery(
        device={"identifiers": [_device(topics)], "name": topics.node, "model": "gaitnode", "sw_version": _version()},
        origin=origin(),
        availability_topic=topics.availability,
        components={key: _entity(topics, key, entity) for key, entity in entities.items()},
    )


def announcement(topics: NodeTopics, discovery: Discovery, gone: Collection[str]) -> list[Message]:
    """Publishes `discovery` less the people with the keys `gone`.

    Home Assistant removes an entity only when it is sent with nothing but its platform, and only if it has been
    announced since Home Assistant started. So each is announced once more first, without the name.
    """
    kept = {key: entity for key, entity in discovery.components.items() if key not in gone}
    steps, keys = [], sorted(gone)
    for start in range(0, len(keys), _REMOVED_AT_ONCE):
        batch = keys[start : start + _REMOVED_AT_ONCE]
        nameless = {key: _entity(topics, key, {"name": "Removed", "state_topic": topics.seen(key)}) for key in batch}
        steps.append(kept | nameless)
        steps.append(kept | {key: {"platform": "sensor"} for key in batch})
    payloads = (msgspec.json.encode(msgspec.structs.replace(discovery, components=step)) for step in (*steps, kept))
    return [
        *(Message(topics.discovery, payload, retained=True) for payload in payloads),
        *(Message(topics.seen(key), b"", retained=True) for key in gone),
    ]


def blank_walk(topics: NodeTopics) -> Message:
    """Only another event takes a name off the walk event. This one is no walk, so it keeps off their topic."""
    blank = {
        "verdict": _CLEARED,
        "id": uuid.uuid4().hex,
        "time": datetime.now(UTC),
        "stranger": False,
        "learning": False,
    }
    return Message(topics.walk_cleared, msgspec.json.encode(dict.fromkeys(_EVENT_FIELDS) | blank))


def origin() -> dict[str, str]:
    return {"name": "gaitnode", "sw_version": _version()}


def _device(topics: NodeTopics) -> str:
    return f"gaitnode_{topics.node}"


def _entity(topics: NodeTopics, key: str, settings: Entity) -> Entity:
    return {"platform": "sensor", "unique_id": f"{_device(topics)}_{key}"} | settings


def _diagnostic(topics: NodeTopics, value: str) -> Entity:
    return {"entity_category": "diagnostic", "state_topic": topics.health, "value_template": "{{ " + value + " }}"}


@cache
def _version() -> str:
    return version("gaitnode")
