"""Each judged walk, on its way to the site's hub."""

import itertools
import time
from collections import deque
from collections.abc import Callable, Container
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from gaitnode.ended import EndedTrack
from gaitnode.event import WalkEvent
from gaitnode.fleet.messages import Report, SealedReport, Stored
from gaitnode.fleet.requests import sendable
from gaitnode.fleet.signing import Rejected, sealed, signed, verified
from gaitnode.fleet.store import Member
from gaitnode.fleet.sync import GallerySync
from gaitnode.fleet.terms import TermsSync
from gaitnode.gait.walk import Walk
from gaitnode.gallery.active import ActiveGallery
from gaitnode.mqtt.handler import Handler
from gaitnode.mqtt.link import Link, Message
from gaitnode.node.outbox import naming_only
from gaitnode.node.spool import Spool
from gaitnode.system import clock_synced

MOST_REPORTS = 1000
PATIENCE = 60.0  # seconds in memory alone, so that a hub's restart costs the SD card nothing
RETRY_SECONDS = 30.0
EXPIRY_INTERVAL = 60.0
_IN_FLIGHT = 4  # the rest of the link's window is left to walk events
_DAY = 86400


def after_erasure(report: Report, erased: int, people: Container[str]) -> Report | None:
    """What may be kept of a walk, if someone was forgotten at the sequence `erased` and `people` remain.

    An unnamed walk from before then may be theirs, so it loses its silhouettes.
    """
    if report.sequence >= erased:
        return report
    if not (event := naming_only(report.event, people)):
        return None
    return msgspec.structs.replace(report, event=event, walk=report.walk if event.identity else None)


class Reporter(Handler):
    """Sends each report until the hub says that it has stored it, and only while the site's terms allow."""

    def __init__(
        self,
        link: Link,
        member: Member,
        folder: Path,
        terms: TermsSync,
        sync: GallerySync,
        active: ActiveGallery,
        marked: Callable[[WalkEvent], WalkEvent],
    ) -> None:
        self.spool = Spool(folder, Report, MOST_REPORTS, PATIENCE)
        self._link, self._member, self._topics = link, member, member.topics
        self._terms, self._sync, self._active, self._marked = terms, sync, active, marked
        self._ended: deque[tuple[WalkEvent, Walk | None, int]] = deque(maxlen=MOST_REPORTS)
        self._made: dict[str, float] = {}  # by event, on the monotonic clock; known only for those of this run
        self._unanswered: set[str] = set()
        self._hub_away, self._applied = False, terms.terms
        self._retry_at = self._expire_at = 0.0

    def track_ended(self, ended: EndedTrack) -> None:
        """Called on a camera's thread, which is spared the packing and sealing."""
        if ended.event and self._terms.terms.agreed:
            judged = not ended.refusal and ended.event.verdict != "unclear"
            sequence = self._sync.taken.sequence if self._sync.taken else 0
            self._ended.append((self._marked(ended.event), ended.walk if judged else None, sequence))
            self._link.wake()

    def purge(self) -> None:
        people = set(self._active.matcher.people)
        self.spool.revise(lambda report: after_erasure(report, self._sync.erased, people))

    def connected(self) -> None:
        self._link.subscribe([self._topics.stored])
        self._unanswered.clear()

    def heard(self, message: Message) -> None:
        if message.topic != self._topics.stored:
            return
        try:
            ids = verified(self._member.site, message.topic, message.payload, Stored).ids
        except Rejected:
            return
        for number in [number for number, report in self.spool if report.event.id in ids]:
            self.spool.remove(number)
        self._unanswered = self._unanswered - ids if ids else set()
        self._hub_away = False

    def tick(self) -> None:
        while self._ended:
            ended = self._ended.popleft()
            if self._terms.terms.agreed:
                self._add(*ended)
        now = time.monotonic()
        if now >= self._expire_at or self._terms.terms != self._applied:
            self._expire_at, self._applied = now + EXPIRY_INTERVAL, self._terms.terms
            self.spool.revise(self._unexpired)
            self._made = {r.event.id: self._made[r.event.id] for _, r in self.spool if r.event.id in self._made}
        if self._unanswered and now >= self._retry_at:
            self._unanswered, self._hub_away = set(), True
        if not self._sync.in_doubt:
            self._send()
        self.spool.save()

    def problem(self) -> str | None:
        full = "the hub takes no walks, so the oldest are being dropped; start it, or turn silhouettes off"
        return self.spool.problem or (full if len(self.spool) >= MOST_REPORTS else None)

    def _add(self, event: WalkEvent, walk: Walk | None, sequence: int) -> None:
        matcher = self._active.matcher
        packed = sendable(walk, self._topics.node, matcher) if walk else None
        box = sealed(self._member.site, msgspec.msgpack.encode(packed)) if packed else None
        # A name may have been given early in the walk, by a gallery that has since been replaced.
        allowed = naming_only(msgspec.structs.replace(event, clock_synced=clock_synced()), matcher.people)
        if allowed and (report := after_erasure(Report(allowed, sequence, box), self._sync.erased, matcher.people)):
            self.spool.add(report)
            self._made[event.id] = time.monotonic()

    def _age(self, report: Report) -> float | None:
        made = self._made.get(report.event.id)
        return None if made is None else time.monotonic() - made

    def _unexpired(self, report: Report) -> Report | None:
        terms = self._terms.terms
        days = (self._age(report) or (datetime.now(UTC) - report.event.time).total_seconds()) / _DAY
        if not terms.agreed or days > terms.history_days:
            return None
        return msgspec.structs.replace(report, walk=None) if days > terms.silhouette_days else report

    def _send(self) -> None:
        """While the hub is away only the oldest goes out, to find out when it is back."""
        topic = self._topics.report
        for _, report in itertools.islice(self.spool, 1 if self._hub_away else _IN_FLIGHT):
            if report.event.id not in self._unanswered and self._link.connected:
                aged = msgspec.structs.replace(report, age=self._age(report))
                envelope = SealedReport(report.event.id, sealed(self._member.site, msgspec.msgpack.encode(aged)))
                if not self._link.publish(Message(topic, signed(self._member.key, topic, envelope))):
                    break
                self._retry_at = time.monotonic() + RETRY_SECONDS
                self._unanswered.add(report.event.id)
