"""The node's side of the broker. It has its own thread, so neither network nor disk can hold up a frame."""

import logging
import math
import threading
import time
from collections import deque
from typing import TYPE_CHECKING, Self

from gaitnode.config import Config
from gaitnode.ended import EndedTrack
from gaitnode.event import WalkEvent
from gaitnode.mqtt.broker import Broker
from gaitnode.mqtt.link import Connected, Link, Message
from gaitnode.mqtt.topics import NodeTopics
from gaitnode.node.active import ActiveGallery
from gaitnode.node.announcer import Announcer
from gaitnode.node.courier import Courier
from gaitnode.node.outbox import MOST_EVENTS, Outbox
from gaitnode.node.vitals import Vitals
from gaitnode.video.camera import Camera

if TYPE_CHECKING:
    from gaitnode.fleet.store import Store

log = logging.getLogger(__name__)

TICK = 0.5  # seconds between rounds when nothing happens
_LAST_WORDS = 0.5  # seconds to deliver what is left when stopping; the rest waits on disk


class Agent:
    def __init__(
        self, config: Config, broker: Broker, camera: Camera, active: ActiveGallery, store: "Store | None"
    ) -> None:
        """Without a `store` the node takes no galleries and no requests."""
        self._active = active
        self._topics = topics = NodeTopics(broker, config.id)
        farewell = Message(topics.availability, b"offline", retained=True)
        self._link = link = Link(broker, f"gaitnode/{broker.prefix}/{config.id}", farewell)
        self._outbox = Outbox(config.state / "outbox")
        self._courier = Courier(link, topics.walk, self._outbox)
        self._vitals = Vitals(link, topics.health, camera, active, self._outbox, config.secrets)
        self._announcer = Announcer(link, topics, active) if broker.discovery_prefix else None
        self._remote = None
        if store:  # only a node in a fleet pays for its cryptography
            from gaitnode.fleet.remote import Remote

            self._remote = Remote(link, store, active, self._purge)
        self._listeners: list[Remote | Announcer] = [part for part in (self._remote, self._announcer) if part]
        if store and store.manifest:  # a power cut may have come between storing a gallery and purging
            self._purge()
        self._reported: deque[WalkEvent] = deque(maxlen=MOST_EVENTS)
        self._stop_by = math.inf
        self._thread = threading.Thread(target=self._run, name="agent", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_by = time.monotonic() + _LAST_WORDS
        self._link.wake()
        self._thread.join()

    def track_ended(self, ended: EndedTrack) -> None:
        if self._remote and (learner := self._remote.learner):
            learner.observe(ended)

    def report(self, event: WalkEvent) -> None:
        self._reported.append(event)
        self._link.wake()

    def _run(self) -> None:
        with self._link:
            while True:
                stopping = self._stop_by < math.inf
                try:
                    self._round(self._link.receive(0.05 if stopping else TICK))
                except Exception:  # no single message may silence the node
                    log.exception("unexpected error")
                if stopping and (not self._outbox or self._link.problem or time.monotonic() > self._stop_by):
                    break
            self._outbox.save(everything=True)

    def _round(self, news: Message | Connected | None) -> None:
        if isinstance(news, Connected):
            self._link.publish(Message(self._topics.availability, b"online", retained=True))
            for listener in self._listeners:
                listener.connected()
            self._courier.connected()
            self._vitals.connected()
        elif news:
            for listener in self._listeners:
                listener.heard(news)
        while self._reported:
            event = self._reported.popleft()
            self._vitals.count(event)
            self._outbox.add(event)
        if self._remote:
            self._remote.tick()
        if not (self._remote and self._remote.sync.in_doubt):
            self._send_names()
        self._outbox.save()
        self._vitals.tick([self._link.problem, self._link.clash, self._remote.sync.problem if self._remote else None])

    def _send_names(self) -> None:
        sent = self._courier.deliver()
        if self._announcer:
            self._announcer.tick()
            for event in sent:
                self._announcer.saw(event)

    def _purge(self) -> None:
        self._outbox.keep_only(set(self._active.matcher.people))
        if self._announcer:
            self._announcer.announce()
