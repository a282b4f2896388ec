"""What the hub hears from the nodes: their reports, their plain walk events, and their receipts."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import msgspec

from gaitlab.fleet.connection import Connection
from gaitlab.fleet.consent import terms_messages
from gaitlab.fleet.erasure_report import note_confirmed
from gaitlab.hub.hub import Hub
from gaitnode.errors import GaitError
from gaitnode.event import WalkEvent
from gaitnode.fleet.messages import Receipt, Report, SealedReport, Stored, Terms
from gaitnode.fleet.signing import signed, unsealed
from gaitnode.gallery.gallery import Enrolment
from gaitnode.mqtt.handler import Handler
from gaitnode.mqtt.link import Message
from gaitnode.mqtt.topics import ANY, node_of
from gaitnode.mqtt.unsigned import decoded
from gaitnode.node.reports import after_erasure

log = logging.getLogger(__name__)

_LARGEST_EVENT = 8000  # bytes; anyone on the broker can send one
_EARLIEST = datetime(2020, 1, 1, tzinfo=UTC)  # any earlier time is from a clock that was never set


class Intake(Handler):
    """A report is acknowledged only once it is on disk. After any failure, its node sends it again."""

    def __init__(self, connection: Connection, hub: Hub, on_walk: Callable[[WalkEvent], None]) -> None:
        """`on_walk` is given each event that a node signed, once."""
        self._connection, self._site, self._hub, self._on_walk = connection, connection.site, hub, on_walk
        self._published: Terms | None = None
        self._reporting: set[str] = set()  # the nodes that know of the owner's agreement
        self._failure: str | None = None

    def connected(self) -> None:
        every = self._connection.topics(ANY)
        self._connection.link.subscribe([every.report, every.receipt, every.walk])
        self._published = None

    def heard(self, message: Message) -> None:
        if message.topic.count("/") < 2 or (node := node_of(message.topic)) not in self._site.records.nodes:
            return
        topics = self._connection.topics(node)
        try:
            if envelope := self._connection.signed_by(node, topics.report, message, SealedReport):
                self._take_report(node, envelope)
            elif receipt := self._connection.signed_by(node, topics.receipt, message, Receipt):
                self._take_receipt(node, receipt, retained=message.retained)
            elif message.topic == topics.walk and not message.retained:
                self._take_plain(node, message.payload)
        except (GaitError, OSError) as error:
            self._failure = f"cannot store walks, which wait on the nodes meanwhile: {error}"

    def tick(self) -> None:
        terms = self._site.records.terms
        if terms != self._published and all(map(self._connection.link.publish, terms_messages(self._site))):
            self._published = terms

    def problem(self) -> str | None:
        return self._failure

    def _take_report(self, node: str, envelope: SealedReport) -> None:
        self._site.refresh()
        try:
            event, walk = self._opened(node, envelope)
        except (GaitError, ValueError, OverflowError) as error:  # acknowledged too, or it would block those behind it
            log.warning("dropped a report from %s that cannot be read: %s", node, error)
            event = walk = None
        is_new = bool(event and self._hub.record(event, walk, camera=node, group=self._site.node(node).group))
        self._failure = None
        self._acknowledge(node, envelope.id)
        if event and is_new:
            self._on_walk(event)

    def _opened(self, node: str, envelope: SealedReport) -> tuple[WalkEvent | None, Enrolment | None]:
        """What may be kept of it. A node that was off may not yet know of an erasure, or of a withdrawal."""
        site, records = self._site, self._site.records
        report: Report | None = msgspec.msgpack.decode(unsealed(site.key, envelope.box), type=Report)
        if report and site.node(node).group in records.pushed:
            names = report.event.names | {candidate.identity for candidate in report.event.candidates}
            remaining = {name for name in names if site.mark(name) not in records.forgotten}
            report = after_erasure(report, records.erased, remaining)
        if not report:
            return None, None
        walk = None
        if report.walk and records.terms.agreed:
            walk = msgspec.msgpack.decode(unsealed(site.key, report.walk), type=Enrolment)
            walk.walk()  # raises if it is damaged
        return _placed(report.event, node, report.age), walk

    def _take_receipt(self, node: str, receipt: Receipt, *, retained: bool) -> None:
        terms = self._site.records.terms
        current = receipt.terms >= terms.sequence
        (self._reporting.add if current and terms.agreed else self._reporting.discard)(node)
        if not current:
            self._published = None  # the broker may have lost them, or the node's group is new
        if retained and terms.agreed:
            self._acknowledge(node)
        note_confirmed(self._site, {node: receipt.sequence})

    def _take_plain(self, node: str, payload: bytes) -> None:
        """For the history alone, and only from a node that sends no reports."""
        if (node in self._reporting and self._site.records.terms.agreed) or len(payload) > _LARGEST_EVENT:
            return
        if event := decoded(payload, WalkEvent):
            self._hub.record(_placed(event, node, None), camera=node, group=self._site.node(node).group, signed=False)
            self._failure = None

    def _acknowledge(self, node: str, *ids: str) -> None:
        topic = self._connection.topics(node).stored
        self._connection.link.publish(Message(topic, signed(self._site.key, topic, Stored(frozenset(ids)))))


def _placed(event: WalkEvent, node: str, age: float | None) -> WalkEvent:
    """At the node that sent it, and by the hub's clock where the node's need not be trusted."""
    now = datetime.now(UTC)
    if age is not None:
        return msgspec.structs.replace(event, node=node, time=now - timedelta(seconds=age), clock_synced=None)
    if event.time.tzinfo and event.time >= _EARLIEST:
        return msgspec.structs.replace(event, node=node, time=min(event.time, now))
    return msgspec.structs.replace(event, node=node, time=now, clock_synced=False)
