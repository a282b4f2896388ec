"""Walk events that the broker has not taken yet, and their delivery."""

import itertools
import logging
import re
import time
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from gaitnode.event import WalkEvent
from gaitnode.mqtt.handler import Handler
from gaitnode.mqtt.link import IN_FLIGHT, Delivered, Link, Message
from gaitnode.storage import write_atomically

log = logging.getLogger(__name__)

MOST_EVENTS = 2000  # beyond this the oldest is dropped, and counted
_PATIENCE = 1.0  # seconds; an event that is acknowledged sooner never touches the disk
_RETRY_SECONDS = 30.0
_AFTER_REFUSAL = 3.0  # seconds until the next try
_OWN_FILE = re.compile(r"\d{12}\.json|\..*\.part")  # the state folder may be one that holds other things


@dataclass
class _Entry:
    event: WalkEvent
    save_at: float | None  # None once it is on disk


class Outbox:
    """Oldest first, one file each. If the disk fails they wait in memory."""

    def __init__(self, folder: Path, capacity: int = MOST_EVENTS) -> None:
        self.lost = 0
        self.problem: str | None = None
        self._folder, self._capacity = folder, capacity
        self._entries: dict[int, _Entry] = {}
        self._people: Container[str] | None = None
        for file in sorted(file for file in folder.glob("*") if _OWN_FILE.fullmatch(file.name)):
            try:
                self._entries[int(file.stem)] = _Entry(msgspec.json.decode(file.read_bytes(), type=WalkEvent), None)
            except (OSError, ValueError):  # damaged, or a draft that a power cut left
                self.lost += 1
                self._delete(file)
        self._numbers = itertools.count(max(self._entries, default=0) + 1)

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[tuple[int, WalkEvent]]:
        return ((number, entry.event) for number, entry in self._entries.items())

    def add(self, event: WalkEvent) -> None:
        if allowed := self._allowed(event):
            self._entries[next(self._numbers)] = _Entry(allowed, time.monotonic() + _PATIENCE)
        if len(self) > self._capacity:
            self.lost += 1
            self.remove(next(iter(self._entries)))

    def remove(self, number: int) -> None:
        if (entry := self._entries.pop(number, None)) and entry.save_at is None:
            self._delete(self._file(number))
        if not self._entries:
            self.problem = None

    def keep_only(self, people: Container[str]) -> None:
        """Erase everyone else from the events that wait, and from any still on their way here."""
        self._people = people
        for number, entry in list(self._entries.items()):
            allowed = self._allowed(entry.event)
            if allowed is None:
                self.remove(number)
            elif allowed != entry.event:
                self._delete(self._file(number))
                self._entries[number] = _Entry(allowed, 0.0)
        self.save()

    def save(self, *, everything: bool = False) -> None:
        """Write the events that have waited a while."""
        now = time.monotonic()
        for number, entry in self._entries.items():
            if entry.save_at is None or (entry.save_at > now and not everything):
                continue
            try:
                self._folder.mkdir(0o700, parents=True, exist_ok=True)
                write_atomically(self._file(number), msgspec.json.encode(entry.event))
                entry.save_at = self.problem = None
            except OSError as error:
                entry.save_at = now + _RETRY_SECONDS
                self.problem = f"cannot keep unsent events in {self._folder}: {error.strerror}"

    def _allowed(self, event: WalkEvent) -> WalkEvent | None:
        if self._people is None:
            return event
        if event.identity and event.identity not in self._people:
            return None
        candidates = tuple(candidate for candidate in event.candidates if candidate.identity in self._people)
        likely = event.likely if event.likely and event.likely.identity in self._people else None
        return msgspec.structs.replace(event, likely=likely, candidates=candidates)

    def _file(self, number: int) -> Path:
        return self._folder / f"{number:012}.json"

    def _delete(self, file: Path) -> None:
        try:
            file.unlink(missing_ok=True)
        except OSError as error:
            log.warning("cannot delete events from %s: %s", self._folder, error.strerror)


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
