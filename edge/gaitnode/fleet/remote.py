"""A node's dealings with its site: receipts for galleries, and answers to requests."""

import logging
import secrets
from collections.abc import Callable

import msgspec

from gaitnode.fleet.lesson import Learner
from gaitnode.fleet.messages import Receipt, Reply, Request
from gaitnode.fleet.signing import Rejected, signed, verified
from gaitnode.fleet.store import Store
from gaitnode.fleet.sync import Sync
from gaitnode.mqtt.link import Link, Message
from gaitnode.mqtt.topics import ANY
from gaitnode.node.active import ActiveGallery

log = logging.getLogger(__name__)


class Remote:
    """A request must quote the challenge in the last receipt. It is good once, so no request can be replayed."""

    def __init__(self, link: Link, store: Store, active: ActiveGallery, purge: Callable[[], None]) -> None:
        """`purge` erases whoever is not in the active gallery. It runs before a push is confirmed."""
        self.sync = Sync(link, store, active, self._on_push)
        self.learner: Learner | None = None
        self._link, self._store, self._active, self._purge = link, store, active, purge
        self._member, self._topics = store.member, store.member.topics
        self._challenge = secrets.token_hex(16)
        self._taken = store.manifest  # the store itself runs ahead of the purge

    def connected(self) -> None:
        self._link.subscribe([self._topics.request(ANY)])
        self.sync.connected()
        self._challenge = secrets.token_hex(16)
        self._send_receipt()

    def heard(self, message: Message) -> None:
        self.sync.heard(message)
        verb = message.topic.rpartition("/")[2]
        if message.topic != self._topics.request(verb) or message.retained:
            return
        try:
            request = verified(self._member.site, message.topic, message.payload, Request)
        except Rejected as error:
            log.warning("ignored a request: %s", error)
            return
        if request.challenge == self._challenge:
            self._challenge = secrets.token_hex(16)
            self._send(self._topics.response(verb), self._answer(verb, request))
        self._send_receipt()

    def tick(self) -> None:
        self.sync.tick()
        if self.learner and self._link.connected:
            for reply in self.learner.replies():
                self._send(self._topics.response("learn"), reply)
        if self.learner and self.learner.over:
            self.learner = None

    def _answer(self, verb: str, request: Request) -> Reply:
        if verb == "learn" and request.data:
            log.info("sending walks to the site for up to %d s", request.data.seconds)
            self.learner = Learner(self._topics.node, request.transaction, request.data, self._active)
        elif verb == "stop":
            self.learner = None
        else:
            return Reply(request.transaction, "error", error=f"this node does not understand that {verb} request")
        return Reply(request.transaction)

    def _on_push(self) -> None:
        self._purge()
        self._taken = self._store.manifest
        self._send_receipt()

    def _send_receipt(self) -> None:
        sequence, gallery = (self._taken.sequence, self._taken.gallery) if self._taken else (0, None)
        refused, error = self.sync.refusal or (None, None)
        self._send(self._topics.receipt, Receipt(sequence, gallery, self._challenge, refused, error), retained=True)

    def _send(self, topic: str, message: msgspec.Struct, *, retained: bool = False) -> None:
        self._link.publish(Message(topic, signed(self._member.key, topic, message), retained))
