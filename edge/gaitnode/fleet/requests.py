"""A node's answers to its site: receipts for galleries, replies to requests, and walks while someone is learnt."""

import logging
import math
import secrets
import time
from collections import deque

import msgspec
from nacl.signing import VerifyKey

from gaitnode.ended import EndedTrack
from gaitnode.event import WalkEvent
from gaitnode.fleet.messages import Learning, Observation, Receipt, Reply, Request
from gaitnode.fleet.signing import Rejected, sealed, signed, verified
from gaitnode.fleet.store import Member
from gaitnode.fleet.sync import GallerySync
from gaitnode.fleet.terms import TermsSync
from gaitnode.gait.walk import Walk
from gaitnode.gallery.active import ActiveGallery
from gaitnode.gallery.file import VERSION
from gaitnode.gallery.gallery import Enrolment
from gaitnode.gallery.matcher import Matcher
from gaitnode.mqtt.handler import Handler
from gaitnode.mqtt.link import Link, Message
from gaitnode.mqtt.topics import ANY

log = logging.getLogger(__name__)

AFTER_LEARNING = 10.0  # seconds that walks are still marked: the person is about, and their gallery on its way
_LARGEST_WALK = 80_000  # bytes; with its event and in base64 it still fits one message
_MOST_WAITING = 20  # walks; beyond this the oldest is dropped


def sendable(walk: Walk, node: str, matcher: Matcher) -> Enrolment | None:
    """None if it would not fit one message."""
    packed = Enrolment.of("unnamed", node, matcher.models.fingerprint("refiner"), walk)
    return packed if len(packed.silhouettes) + len(packed.track) <= _LARGEST_WALK else None


class _OpenRequest:
    """A `learn` request that is still being answered."""

    def __init__(self, transaction: str, learning: Learning) -> None:
        self.transaction, self.reader = transaction, VerifyKey(learning.reader)
        self.end = time.monotonic() + learning.seconds
        self.waiting: deque[Observation] = deque(maxlen=_MOST_WAITING)


class SiteRequests(Handler):
    """A request must quote the challenge in the last receipt. It is good once, so no request can be replayed."""

    def __init__(self, link: Link, member: Member, sync: GallerySync, terms: TermsSync, active: ActiveGallery) -> None:
        self._link, self._member, self._topics, self._sync, self._active = link, member, member.topics, sync, active
        self._terms = terms
        self._challenge = secrets.token_hex(16)
        self._published: Receipt | None = None
        self._learning: _OpenRequest | None = None
        self._marked_until = -math.inf

    def marked(self, event: WalkEvent) -> WalkEvent:
        """Someone who is being learnt is not known yet, and must not set off an alarm."""
        learning = time.monotonic() < self._marked_until
        return msgspec.structs.replace(event, learning=True, stranger=False) if learning else event

    def track_ended(self, ended: EndedTrack) -> None:
        """Called on a camera's thread."""
        if (learning := self._learning) and ended.assessment:
            learning.waiting.append(self._observation(ended))

    def connected(self) -> None:
        self._link.subscribe([self._topics.request(ANY)])
        self._challenge = secrets.token_hex(16)

    def heard(self, message: Message) -> None:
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
        self._published = None  # whoever quoted a stale challenge needs the receipt again

    def tick(self) -> None:
        if (receipt := self._receipt()) != self._published:
            self._published = receipt
            self._send(self._topics.receipt, receipt, retained=True)
        if learning := self._learning:
            while learning.waiting and self._link.connected:
                walk = sealed(learning.reader, msgspec.msgpack.encode(learning.waiting.popleft()))
                self._send(self._topics.response("learn"), Reply(learning.transaction, data={"walk": walk}))
            if time.monotonic() > learning.end:
                self._learning = None

    def _answer(self, verb: str, request: Request) -> Reply:
        if verb == "learn" and request.data:
            log.info("sending walks to the site for up to %d s", request.data.seconds)
            self._learning = _OpenRequest(request.transaction, request.data)
            self._marked_until = self._learning.end + AFTER_LEARNING
        elif verb == "stop":
            self._learning = None
            self._marked_until = min(self._marked_until, time.monotonic() + AFTER_LEARNING)
        else:
            return Reply(request.transaction, "error", error=f"this node does not understand that {verb} request")
        return Reply(request.transaction)

    def _observation(self, ended: EndedTrack) -> Observation:
        if ended.refusal or not ended.walk:
            return Observation(refusal=ended.refusal)
        walk = sendable(ended.walk, self._topics.node, self._active.matcher)
        return Observation(walk) if walk else Observation(refusal="too long to send")

    def _receipt(self) -> Receipt:
        taken = self._sync.taken
        sequence, gallery = (taken.sequence, taken.gallery) if taken else (0, None)
        refused, error = self._sync.refusal or (None, None)
        return Receipt(sequence, gallery, self._challenge, refused, error, VERSION, self._terms.terms.sequence)

    def _send(self, topic: str, message: msgspec.Struct, *, retained: bool = False) -> None:
        self._link.publish(Message(topic, signed(self._member.key, topic, message), retained))
