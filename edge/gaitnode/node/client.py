"""The node's side of the broker. It has its own thread, so neither network nor disk can hold up a frame."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Self

from gaitnode.config import Config
from gaitnode.ended import EndedTrack
from gaitnode.event import WalkEvent
from gaitnode.gallery.active import ActiveGallery
from gaitnode.mqtt.broker import Broker
from gaitnode.mqtt.handler import Handler, dispatch
from gaitnode.mqtt.link import Link, Message
from gaitnode.mqtt.topics import NodeTopics
from gaitnode.node.health import HealthPublisher
from gaitnode.node.home_assistant import HomeAssistantPublisher
from gaitnode.node.outbox import MOST_EVENTS, EventPublisher, Outbox
from gaitnode.video.camera import Camera

if TYPE_CHECKING:
    from gaitnode.fleet.store import Store
    from gaitnode.fleet.sync import GallerySync
    from gaitnode.node.reports import Reporter

log = logging.getLogger(__name__)

TICK = 0.5  # seconds between rounds when nothing happens
_FLUSH_SECONDS = 0.5  # to deliver what is left when stopping; the rest waits on disk


class BrokerClient(Handler):
    """Owns the link, and runs every handler on it. Other threads may call `report` and the `subscribers`."""

    def __init__(
        self, config: Config, broker: Broker, camera: Camera, active: ActiveGallery, store: "Store | None"
    ) -> None:
        """Without a `store` the node takes no galleries and no requests."""
        self.subscribers: list[Callable[[EndedTrack], None]] = []
        self._active = active
        self._marked: Callable[[WalkEvent], WalkEvent] = lambda event: event
        self._topics = topics = NodeTopics(broker, config.id)
        offline = Message(topics.availability, b"offline", retained=True)
        self._link = link = Link(broker, f"gaitnode/{broker.prefix}/{config.id}", offline)
        self._outbox = outbox = Outbox(config.state / "outbox")
        self._handlers: list[Handler] = [self]
        self._sync: GallerySync | None = None
        self._reporter: Reporter | None = None
        if store:
            self._sync, self._reporter = self._join_site(store, config.state)
        events = EventPublisher(link, topics.walk, outbox, self._in_doubt)
        self._home_assistant = None
        if broker.discovery_prefix:
            self._home_assistant = HomeAssistantPublisher(link, topics, active, config.state, self._in_doubt)
            self._handlers.append(self._home_assistant)
            events.on_sent = self._home_assistant.saw
        reports = self._reporter.spool if self._reporter else ()
        self._health = HealthPublisher(
            link, topics.health, camera, active, outbox, reports, self._problems, config.secrets
        )
        self._handlers += [events, self._health]
        if store and store.manifest:  # a power cut may have come between storing a gallery and purging
            self._purge()
        self._reported: deque[WalkEvent] = deque(maxlen=MOST_EVENTS)
        self._logged: list[str] = []
        self._stop_by = math.inf
        self._thread = threading.Thread(target=self._run, name="broker client", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_by = time.monotonic() + _FLUSH_SECONDS
        self._link.wake()
        self._thread.join()

    def report(self, event: WalkEvent) -> None:
        self._reported.append(self._marked(event))
        self._link.wake()

    def connected(self) -> None:
        self._link.publish(Message(self._topics.availability, b"online", retained=True))

    def tick(self) -> None:
        while self._reported:
            event = self._reported.popleft()
            self._health.count(event)
            self._outbox.add(event)
        problems = self._problems()
        for problem in problems:
            if problem not in self._logged:
                log.warning("%s", problem)
        self._logged = problems

    def _join_site(self, store: "Store", state: Path) -> tuple["GallerySync", "Reporter"]:
        from gaitnode.fleet.requests import SiteRequests  # only a node in a fleet pays for its cryptography
        from gaitnode.fleet.sync import GallerySync
        from gaitnode.fleet.terms import TermsSync
        from gaitnode.node.reports import Reporter

        link, member, active = self._link, store.member, self._active
        sync = GallerySync(link, store, active, self._purge)
        terms = TermsSync(link, member, state / "terms.json")
        requests = SiteRequests(link, member, sync, terms, active)
        reporter = Reporter(link, member, state / "reports", terms, sync, active, requests.marked)
        self._handlers += [*sync.handlers, terms, reporter, requests]  # a receipt comes after what it confirms
        self.subscribers += [requests.track_ended, reporter.track_ended]
        self._marked = requests.marked
        return sync, reporter

    def _run(self) -> None:
        with self._link:
            while True:
                stopping = self._stop_by < math.inf
                try:
                    dispatch(self._link.receive(0.05 if stopping else TICK), self._handlers)
                except Exception:  # no single message may silence the node
                    log.exception("unexpected error")
                if stopping and (not self._outbox or self._link.problem or time.monotonic() > self._stop_by):
                    break
            self._outbox.save(everything=True)
            if self._reporter:
                self._reporter.spool.save(everything=True)

    def _problems(self) -> list[str]:
        problems = (
            self._link.problem,
            self._link.clash,
            self._link.refusal,
            *(handler.problem() for handler in self._handlers),
        )
        return [problem for problem in dict.fromkeys(problems) if problem]

    def _in_doubt(self) -> bool:
        return self._sync is not None and self._sync.in_doubt

    def _purge(self) -> None:
        self._outbox.keep_only(set(self._active.matcher.people))
        if self._reporter:
            self._reporter.purge()
        if self._home_assistant:
            self._home_assistant.announce()
