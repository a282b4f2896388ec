"""Every topic, spelt once."""

import re
from dataclasses import dataclass

from gaitnode.errors import GaitError
from gaitnode.mqtt.broker import Broker

ANY = "+"


def checked_id(value: str, what: str) -> str:
    """Ids become parts of topics, file names and logins. Home Assistant allows only these characters."""
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value) or value == "galleries":
        raise GaitError(f"{value!r} cannot be {what}: use up to 64 of a-z, A-Z, 0-9, _ and -, other than 'galleries'")
    return value


@dataclass(frozen=True)
class NodeTopics:
    broker: Broker
    node: str

    def under(self, tail: str) -> str:
        return f"{self.broker.prefix}/{self.node}/{tail}"

    @property
    def walk(self) -> str:
        return self.under("walk")

    @property
    def availability(self) -> str:
        return self.under("availability")

    @property
    def health(self) -> str:
        return self.under("health")
