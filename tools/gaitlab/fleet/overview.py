"""What the nodes are doing."""

import math
from collections.abc import Iterator
from datetime import datetime
from typing import Literal

import msgspec

from gaitlab.fleet.access import OPERATOR
from gaitlab.fleet.connection import Connection
from gaitlab.fleet.site import Pushed
from gaitnode.event import WalkEvent
from gaitnode.fleet.messages import Receipt
from gaitnode.mqtt.link import Message
from gaitnode.mqtt.topics import ANY, node_of
from gaitnode.mqtt.unsigned import decoded
from gaitnode.node.health import Health

GalleryState = Literal["current", "behind", "needs upgrading", "none pushed", "unmanaged"]
UPGRADE = "needs upgrading: its gaitnode is too old to take a new gallery, or to forget anyone"


class NodeStatus(msgspec.Struct, frozen=True):
    """For a node that is offline, the last that it said."""

    node: str
    group: str | None
    online: bool
    gallery: GalleryState
    camera: str | None = None
    fps: float | None = None
    last_walk: datetime | None = None
    unclear_reason: str | None = None  # the commonest
    people: int | None = None
    problems: list[str] = []


def status(connection: Connection) -> list[NodeStatus]:
    """The site's nodes, and any others that use its topics."""
    every = connection.topics(ANY)
    held: dict[str, bytes] = {}
    for topic in (every.availability, every.health):  # in turn, since a broker queues only so many
        held |= connection.retained([topic])
    receipts = connection.receipts()
    nodes = sorted({*connection.site.records.nodes, *receipts, *map(node_of, held)} - {OPERATOR})
    return [_status_of(connection, node, held, receipts.get(node)) for node in nodes]


def walks(connection: Connection, seconds: float = math.inf) -> Iterator[WalkEvent]:
    """Those from this call on. The node is taken from the topic, which the broker's access list vouches for."""
    connection.follow(connection.topics(ANY).walk)
    return (
        msgspec.structs.replace(event, node=node_of(news.topic))
        for news in connection.listen(seconds)
        if isinstance(news, Message) and (event := decoded(news.payload, WalkEvent))
    )


def _status_of(connection: Connection, node: str, held: dict[str, bytes], receipt: Receipt | None) -> NodeStatus:
    topics, record = connection.topics(node), connection.site.records.nodes.get(node)
    gallery = _gallery_state(connection.site.records.pushed.get(record.group), receipt) if record else "unmanaged"
    known = node, record.group if record else None, held.get(topics.availability) == b"online", gallery
    problems = [UPGRADE] if receipt and receipt.outdated else []
    if not (health := decoded(held.get(topics.health, b""), Health)):
        return NodeStatus(*known, problems=problems)
    reason = max(health.reasons, key=health.reasons.__getitem__, default=None)
    problems += health.problems
    return NodeStatus(*known, health.camera, health.fps, health.last_walk, reason, health.people, problems)


def _gallery_state(pushed: Pushed | None, receipt: Receipt | None) -> GalleryState:
    if not pushed:
        return "none pushed"
    if receipt and receipt.sequence == pushed.sequence and not pushed.unsent:
        return "current"
    return "needs upgrading" if receipt and receipt.outdated else "behind"
