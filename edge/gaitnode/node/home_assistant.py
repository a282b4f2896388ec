"""Keeps Home Assistant's picture of the node in step with its gallery."""

import math
import random
import time
from collections.abc import Callable
from datetime import datetime

from gaitnode.event import WalkEvent
from gaitnode.gallery.active import ActiveGallery
from gaitnode.mqtt.discovery import Discovery, announcement, describe, person_key
from gaitnode.mqtt.handler import Handler
from gaitnode.mqtt.link import Link, Message
from gaitnode.mqtt.topics import NodeTopics
from gaitnode.mqtt.unsigned import decoded

MOST_SENSORS = 100  # a larger gallery gets no sensor for each person: they would not fit in one message


class HomeAssistantPublisher(Handler):
    """It reads back its own retained messages, to clear those about people who left while it was off."""

    def __init__(self, link: Link, topics: NodeTopics, active: ActiveGallery, paused: Callable[[], bool]) -> None:
        self._link, self._topics, self._active, self._paused = link, topics, active, paused
        self._announced: set[str] = set()
        self._seen: dict[str, datetime] = {}
        self._last = ""
        self._due = math.inf

    def connected(self) -> None:
        self._link.subscribe([self._topics.discovery, self._topics.last_person, self._topics.home_assistant])
        self._due = 0.0

    def heard(self, message: Message) -> None:
        if message.topic == self._topics.home_assistant and message.payload == b"online" and not message.retained:
            self._due = min(self._due, time.monotonic() + random.uniform(0, 2))
        elif message.retained and message.topic == self._topics.last_person:
            self._last = self._last or message.payload.decode(errors="replace")
            if self._last not in self._active.matcher.people:
                self._due = 0.0
        elif message.retained and message.topic == self._topics.discovery:
            before = decoded(message.payload, Discovery)
            if before and before.people - self._announced:
                self._announced |= before.people
                self._due = 0.0

    def saw(self, event: WalkEvent) -> None:
        if event.identity in self._active.matcher.people and event.identity:
            self._last, self._seen[event.identity] = event.identity, event.time
            self._send_last()
            self._send_seen(event.identity)

    def tick(self) -> None:
        if time.monotonic() >= self._due and not self._paused():
            self.announce()

    def announce(self) -> None:
        people = self._active.matcher.people
        discovery = describe(self._topics, people if len(people) <= MOST_SENSORS else ())
        messages = announcement(self._topics, discovery, self._announced - discovery.people)
        if all(self._link.publish(message) for message in messages):
            self._announced = discovery.people
        self._due = math.inf
        self._seen = {name: when for name, when in self._seen.items() if name in people}
        for name in self._seen:
            self._send_seen(name)
        if self._last:
            self._last = self._last if self._last in people else ""
            self._send_last()

    def _send_last(self) -> None:
        self._link.publish(Message(self._topics.last_person, self._last.encode(), retained=True))

    def _send_seen(self, name: str) -> None:
        if (key := person_key(name)) in self._announced:
            self._link.publish(Message(self._topics.seen(key), self._seen[name].isoformat().encode(), retained=True))
