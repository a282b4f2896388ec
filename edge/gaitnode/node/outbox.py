"""Walk events that the broker has not taken yet, and their delivery."""

import itertools
import time
from collections.abc import Callable, Container
from functools import partial
from pathlib import Path

import msgspec

from gaitnode.event import WalkEvent
from gaitnode.mqtt.handler import Handler
from gaitnode.mqtt.link import IN_FLIGHT, Delivered, Link, Message
from gaitnode.node.spool import Spool

MOST_EVENTS = 2000
_PATIENCE = 1.0  # seconds; an event that is acknowledged sooner never touches the disk
_AFTER_REFUSAL = 3.0  # seconds until the next try


def naming_only(event: WalkEvent, people: Container[str]) -> WalkEvent | None:
    """Without a word of anyone else. None if it is the walk of someone else."""
    if event.identity and event.identity not in people:
        return None
    candidates = tuple(candidate for candidate in event.candidates if candidate.identity in people)
    likely = event.likely if event.likely and event.likely.identity in people else None
    return msgspec.structs.replace(event, likely=likely, candidates=candidates)


class Outbox(Spool[WalkEvent]):
    def __init__(self, folder: Path, capacity: int = MOST_EVENTS) -> None:
        super().__init__(folder, WalkEvent, capacity, _PATIENCE)
        self._allowed: Callable[[WalkEvent], WalkEvent | None] = lambda event: event

    def add(self, item: WalkEvent) -> None:
        if allowed := self._allowed(item):
            super().add(allowed)

    def keep_only(self, people: Container[str]) -> None:
        """Erase everyone else from the events that wait, and from any still on their way here."""
        self._allowed = partial(naming_only, people=people)
        self.revise(self._allowed)


class EventPublisher(Handler):
    """Delivers the outbox's events, in order and at least once, except while `paused`."""

    def __init__(self, link: Link, topic: str, outbox: Outbox, paused: Callable[[], bool]) -> None:
        self.on_sent: Callable[[WalkEvent], None] | None = None
        self._link, self._topic, self._outbox, self._paused = link, topic, outbox, paused
        self._sent: dict[int, Delivered] = {}
        self._refusal: str | None = None
        self._next_try = 0.0

    def connected(self) -> None:
        self._settle()
        self._sent.clear()
        self._next_try = 0.0

    def tick(self) -> None:
        self._settle()
        if not self._paused() and time.monotonic() >= self._next_try:
            self._send()
        self._outbox.save()

    def problem(self) -> str | None:
        return self._outbox.problem or (self._refusal if self._outbox else None)

    def _send(self) -> None:
        for number, event in itertools.islice(self._outbox, 1 if self._refusal else IN_FLIGHT):
            if number not in self._sent:
                if not (delivered := self._link.publish(Message(self._topic, msgspec.json.encode(event)))):
                    break
                self._sent[number] = delivered
                if self.on_sent:
                    self.on_sent(event)

    def _settle(self) -> None:
        for number, delivered in list(self._sent.items()):
            if delivered():
                self._outbox.remove(number)
            elif delivered.refusal:
                self._next_try = time.monotonic() + _AFTER_REFUSAL
            else:
                continue
            self._refusal = self._sent.pop(number).refusal
