"""How the hub describes each person, and the site, to Home Assistant.

All is on topics that every access list for gaitnode lets the workstation write and Home Assistant read.
"""

from dataclasses import dataclass
from datetime import datetime

import msgspec

from gaitlab.fleet.access import OPERATOR
from gaitnode.mqtt.broker import Broker
from gaitnode.mqtt.discovery import Entity, origin
from gaitnode.mqtt.link import Message
from gaitnode.mqtt.topics import NodeTopics

_PERSON: dict[str, Entity] = {
    "presence": {
        "platform": "device_tracker",
        "name": None,
        "value_template": "{{ {'home': 'home', 'away': 'not_home'}.get(value_json.state) }}",
    },
    "room": {"name": "Room", "icon": "mdi:floor-plan", "value_template": "{{ value_json.room }}"},
    "last_seen": {"name": "Last seen", "device_class": "timestamp", "value_template": "{{ value_json.last_seen }}"},
}


class Review(msgspec.Struct, frozen=True):
    """How many groups of walks wait for the owner, and the newest that the hub has a guess for."""

    waiting: int = 0
    group: str | None = None
    guess: str | None = None
    room: str | None = None
    time: datetime | None = None  # of its last walk


@dataclass(frozen=True)
class Household:
    """A person's `key` is their `person_key`."""

    broker: Broker

    @property
    def topics(self) -> NodeTopics:
        return NodeTopics(self.broker, OPERATOR)

    @property
    def stranger(self) -> str:
        return self.topics.seen("stranger")

    @property
    def review(self) -> str:
        return self.topics.seen("review")

    def discovery(self, key: str) -> str:
        return NodeTopics(self.broker, self._device(key)).discovery

    def site_device(self) -> Message:
        entities: dict[str, Entity] = {
            "stranger": {
                "platform": "event",
                "name": "Stranger",
                "event_types": ["stranger"],
                "state_topic": self.stranger,
            },
            "review": {
                "name": "To review",
                "state_topic": self.review,
                "value_template": "{{ value_json.waiting }}",
                "json_attributes_topic": self.review,
            },
        }
        return self._described("hub", "Gait hub", "hub", entities)

    def person_device(self, key: str, name: str) -> Message:
        entities = {part: entity | {"state_topic": self.topics.seen(key)} for part, entity in _PERSON.items()}
        entities["presence"]["json_attributes_topic"] = self.topics.seen(key)
        return self._described(key, name, "person", entities)

    def removal(self, key: str) -> list[Message]:
        """Home Assistant removes only what was announced since it started, so that comes first, without the name."""
        cleared = (Message(topic, b"", retained=True) for topic in (self.discovery(key), self.topics.seen(key)))
        return [self.person_device(key, "Removed"), *cleared]

    def _device(self, key: str) -> str:
        """Two sites on one broker have different prefixes."""
        return "_".join([OPERATOR, "".join(c if c.isascii() and c.isalnum() else "-" for c in self.broker.prefix), key])

    def _described(self, key: str, name: str, model: str, entities: dict[str, Entity]) -> Message:
        device = self._device(key)
        description = {
            "device": {"identifiers": [device], "name": name, "manufacturer": "gaitnode", "model": model},
            "origin": origin(),
            "availability_topic": self.topics.availability,
            "components": {
                part: {"platform": "sensor", "unique_id": f"{device}_{part}"} | entity
                for part, entity in entities.items()
            },
        }
        return Message(self.discovery(key), msgspec.json.encode(description), retained=True)
