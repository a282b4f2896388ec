"""Keeps Home Assistant's picture of the node in step with its gallery."""

import contextlib
import logging
import math
import random
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import msgspec

from gaitnode.event import WalkEvent
from gaitnode.gallery.active import ActiveGallery
from gaitnode.mqtt.discovery import Discovery, announcement, blank_walk, describe, person_key
from gaitnode.mqtt.handler import Handler
from gaitnode.mqtt.link import Link, Message
from gaitnode.mqtt.topics import NodeTopics
from gaitnode.mqtt.unsigned import decoded
from gaitnode.storage import write_atomically

log = logging.getLogger(__name__)

SETTLING = 3.0  # seconds that Home Assistant gets to follow a changed description
_FILE = "home-assistant.json"
_WALK = "walk"  # stands among the sensors' keys for the walk event, once that may name someone who has left


class HomeAssistantPublisher(Handler):
    """Nothing tells it whether Home Assistant heard a removal, but Home Assistant does say when it has connected.

    So it remembers each removal, on disk too, and repeats it until it has made it once just after such a message. It
    also reads back its own retained messages, to clear those about people who left while it was off.
    """

    def __init__(
        self, link: Link, topics: NodeTopics, active: ActiveGallery, state: Path, paused: Callable[[], bool]
    ) -> None:
        self._link, self._topics, self._active, self._paused = link, topics, active, paused
        self._file = state / _FILE
        self._saved: set[str] = set()
        with contextlib.suppress(OSError):
            self._saved = decoded(self._file.read_bytes(), set[str]) or set()
        self._people = set(active.matcher.people)
        self._shown = self._saved | describe(topics, self._people).people  # the keys of what Home Assistant may show
        self._seen: dict[str, datetime] = {}
        self._last = ""
        self._walker: set[str] | None = None  # the names in the last event, if we know them
        self._greeted = False  # Home Assistant has just connected
        self._due = self._clear_at = math.inf

    def connected(self) -> None:
        self._link.subscribe([self._topics.discovery, self._topics.last_person, self._topics.home_assistant])
        self._due, self._greeted = 0.0, False

    def heard(self, message: Message) -> None:
        if message.topic == self._topics.home_assistant and not message.retained:
            self._greeted = message.payload == b"online"
            if self._greeted:
                self._due, self._walker = min(self._due, time.monotonic() + random.uniform(0, 2)), None
        elif message.retained and message.topic == self._topics.last_person:
            self._last = self._last or message.payload.decode(errors="replace")
            if self._last not in self._active.matcher.people:
                self._due = 0.0
        elif message.retained and message.topic == self._topics.discovery:
            before = decoded(message.payload, Discovery)
            if before and before.people - self._shown:
                self._shown |= before.people
                self._due = 0.0

    def saw(self, event: WalkEvent) -> None:
        self._walker = event.names
        if event.identity in self._active.matcher.people and event.identity:
            self._last, self._seen[event.identity] = event.identity, event.time
            self._send_last()
            self._send_seen(event.identity)

    def tick(self) -> None:
        now = time.monotonic()
        if now >= self._due and not self._paused():
            self.announce()
        elif now >= self._clear_at and self._due == math.inf:
            self._clear()

    def announce(self) -> None:
        people = set(self._active.matcher.people)
        sensors = describe(self._topics, people).people
        self._remember(self._shown | sensors | ({_WALK} if self._people - people else set()))
        self._people, gone = people, self._shown - sensors
        clearing = bool(gone) and (self._greeted or not self._walker_is_enrolled())
        self._publish(announcement(self._topics, describe(self._topics, people, clearing=clearing), gone - {_WALK}))
        self._due, self._clear_at = math.inf, time.monotonic() + SETTLING if clearing else math.inf
        self._greeted &= clearing
        self._seen = {name: when for name, when in self._seen.items() if name in people}
        for name in self._seen:
            self._send_seen(name)
        if self._last:
            self._last = self._last if self._last in people else ""
            self._send_last()

    def _clear(self) -> None:
        """Ends a removal. Home Assistant may have missed the clearing of the last person too."""
        discovery = describe(self._topics, self._people)
        blank = [] if self._walker_is_enrolled() else [blank_walk(self._topics)]
        self._send_last()
        if self._publish([*blank, *announcement(self._topics, discovery, ())]):
            self._walker = set() if blank else self._walker
            if self._greeted:
                self._remember(discovery.people)
        self._clear_at, self._greeted = math.inf, False

    def _walker_is_enrolled(self) -> bool:
        return self._walker is not None and self._walker <= self._people

    def _remember(self, shown: set[str]) -> None:
        self._shown = shown
        if shown != self._saved:
            try:
                self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
                write_atomically(self._file, msgspec.json.encode(shown))
                self._saved = set(shown)
            except OSError as error:
                log.warning("cannot write %s: %s", self._file, error.strerror)

    def _publish(self, messages: list[Message]) -> bool:
        return all(self._link.publish(message) for message in messages)

    def _send_last(self) -> None:
        self._link.publish(Message(self._topics.last_person, self._last.encode(), retained=True))

    def _send_seen(self, name: str) -> None:
        if (key := person_key(name)) in self._shown:
            self._link.publish(Message(self._topics.seen(key), self._seen[name].isoformat().encode(), retained=True))
