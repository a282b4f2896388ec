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
    def walk_cleared(self) -> str:
        return f"{self.walk}/cleared"

    @property
    def availability(self) -> str:
        return self.under("availability")

    @property
    def health(self) -> str:
        return self.under("health")

    @property
    def receipt(self) -> str:
        return self.under("receipt")

    @property
    def report(self) -> str:
        return self.under("report")

    @property
    def stored(self) -> str:
        return self.under("stored")

    def request(self, verb: str) -> str:
        return self.under(f"request/{verb}")

    def response(self, verb: str) -> str:
        return self.under(f"response/{verb}")

    @property
    def last_person(self) -> str:
        return self.under("last_person")

    def seen(self, key: str) -> str:
        return self.under(f"seen/{key}")

    @property
    def discovery(self) -> str:
        return f"{self.broker.discovery_prefix}/device/{self.node}/config"

    @property
    def home_assistant(self) -> str:
        """Where Home Assistant says that it has started."""
        return f"{self.broker.discovery_prefix}/status"


@dataclass(frozen=True)
class GroupTopics:
    broker: Broker
    group: str

    def under(self, tail: str) -> str:
        return f"{self.broker.prefix}/galleries/{self.group}/{tail}"

    @property
    def manifest(self) -> str:
        return self.under("manifest")

    def chunk(self, index: int) -> str:
        return self.under(f"chunk/{index}")

    @property
    def wanted(self) -> str:
        return self.under("wanted")

    @property
    def terms(self) -> str:
        return self.under("terms")


def node_of(topic: str) -> str:
    """For a topic directly under a node."""
    return topic.split("/")[-2]
