"""The workstation's connection to its site's broker."""

import contextlib
import logging
import secrets
import time
from collections.abc import Iterable, Iterator
from typing import Self, TypeVar

from nacl.signing import VerifyKey

from gaitlab.fleet.access import OPERATOR
from gaitlab.fleet.site import Site
from gaitnode.errors import GaitError
from gaitnode.fleet.messages import Learning, Receipt, Reply, Request
from gaitnode.fleet.signing import Rejected, signed, verified
from gaitnode.mqtt.link import Connected, Link, Message
from gaitnode.mqtt.topics import ANY, GroupTopics, NodeTopics, node_of

log = logging.getLogger(__name__)

T = TypeVar("T")

PATIENCE = 20.0  # seconds to wait for the broker, or for a node's answer
_RESEND = 2.0


class Connection:
    """Entering it connects, or says why it cannot. After that it rides out the broker's absences."""

    def __init__(self, site: Site, farewell: Message | None = None) -> None:
        self.site, self.broker = site, site.broker
        self.link = Link(self.broker, f"gaitlab-{secrets.token_hex(6)}", farewell)
        self._followed: set[str] = set()
        self._told: str | None = None

    def __enter__(self) -> Self:
        self.link.__enter__()
        try:
            self.link.await_connection(PATIENCE)
        except GaitError:
            self.link.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.link.__exit__()

    def topics(self, node: str) -> NodeTopics:
        return NodeTopics(self.broker, node)

    def group_topics(self, group: str) -> GroupTopics:
        return GroupTopics(self.broker, group)

    @property
    def records_topic(self) -> str:
        return self.topics(OPERATOR).under("records")

    def follow(self, *topics: str) -> None:
        self._followed.update(topics)
        self.link.subscribe(topics)

    def listen(self, seconds: float) -> Iterator[Message | Connected | None]:
        """Whatever comes within this time, and None several times a second."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            news = self.link.receive(min(left, 0.2))
            if isinstance(news, Connected):
                self.link.subscribe(self._followed)
            if self.link.problem != self._told and (problem := self.link.problem):
                log.warning("%s; trying again", problem)
            self._told = self.link.problem
            yield news

    def retained(self, topics: Iterable[str]) -> dict[str, bytes]:
        """MQTT does not mark the end of retained messages, so we send ourselves one to come after them."""
        echo, wanted = self.topics(OPERATOR).under(f"echo/{secrets.token_hex(6)}"), list(topics)
        self.link.subscribe([*wanted, echo])
        sent = self.link.publish(Message(echo, b"."))
        found: dict[str, bytes] = {}
        for news in self.listen(PATIENCE):
            if isinstance(news, Message) and news.topic == echo:
                self.link.unsubscribe({*wanted, echo} - self._followed)
                return found
            if isinstance(news, Message) and news.retained:
                found[news.topic] = news.payload
            if sent and sent.refusal:
                raise GaitError(sent.refusal)
        raise GaitError(f"the broker {self.broker.address} passes nothing on: check its access list")

    def send(self, messages: Iterable[Message]) -> None:
        for message in messages:
            delivered = self.link.publish(message)
            if not (delivered and any(delivered() or delivered.refusal for _ in self.listen(PATIENCE))):
                raise GaitError(f"lost the broker {self.broker.address}")
            if delivered.refusal:
                raise GaitError(delivered.refusal)

    def signed_by(self, node: str, topic: str, news: Message | Connected | None, kind: type[T]) -> T | None:
        """The message in `news`, if it is on `topic` and truly from this node."""
        if isinstance(news, Message) and news.topic == topic and (record := self.site.records.nodes.get(node)):
            with contextlib.suppress(Rejected):
                return verified(VerifyKey(record.key), topic, news.payload, kind)
        return None

    def receipts(self) -> dict[str, Receipt | None]:
        """The last of each node that has left one; None where it is not signed by a node of this site."""
        return {
            node_of(topic): self.signed_by(node_of(topic), topic, Message(topic, payload), Receipt)
            for topic, payload in self.retained([self.topics(ANY).receipt]).items()
        }

    def ask(self, node: str, verb: str, data: Learning | None = None, patience: float = PATIENCE) -> Reply:
        """A node that is sent a stale challenge publishes its receipt, which holds the current one."""
        topics, transaction = self.topics(node), secrets.token_hex(8)
        self.follow(topics.receipt, topics.response(verb))
        challenge, due = "", 0.0
        for news in self.listen(patience):
            reply = self.signed_by(node, topics.response(verb), news, Reply)
            if reply and reply.transaction == transaction:
                if reply.status == "error":
                    raise GaitError(f"{node}: {reply.error}")
                return reply
            receipt = self.signed_by(node, topics.receipt, news, Receipt)
            if receipt and receipt.challenge != challenge:
                challenge, due = receipt.challenge, 0.0
            if time.monotonic() >= due:
                request = signed(self.site.key, topics.request(verb), Request(transaction, challenge, data))
                self.link.publish(Message(topics.request(verb), request))
                due = time.monotonic() + _RESEND
        raise GaitError(f"{node} does not answer; `gaitlab fleet status` shows whether it is online")
