"""A node's place in its site: its keys, and the topics that they are good for."""

from typing import Self

from nacl.signing import SigningKey, VerifyKey

from gaitnode.config import Config, FleetSettings
from gaitnode.fleet.messages import Manifest
from gaitnode.fleet.signing import Rejected, unsealed, verified
from gaitnode.mqtt.broker import Broker
from gaitnode.mqtt.topics import GroupTopics, NodeTopics


class Member:
    def __init__(self, node: str, broker: Broker, fleet: FleetSettings) -> None:
        self.topics, self.group = NodeTopics(broker, node), GroupTopics(broker, fleet.group)
        self.key, self.site = SigningKey(fleet.node_key), VerifyKey(fleet.site_key)

    @classmethod
    def of(cls, config: Config) -> Self | None:
        """None for a node without keys, which takes no remote commands."""
        return cls(config.id, config.broker, config.fleet) if config.broker and config.fleet else None

    def manifest_in(self, signed: bytes) -> Manifest:
        return verified(self.site, self.group.manifest, signed, Manifest)

    def key_to(self, manifest: Manifest) -> bytes:
        if self.topics.node not in manifest.keys:
            raise Rejected("it was not made for this node; push again")
        return unsealed(self.key, manifest.keys[self.topics.node])
