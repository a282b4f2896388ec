"""Keeps Home Assistant's picture of the household in step with the hub's history."""

import contextlib
import time
from datetime import UTC, datetime

import msgspec

from gaitlab.database import write_note
from gaitlab.fleet.connection import Connection
from gaitlab.fleet.galleries import without_forgotten
from gaitlab.fleet.household import Household, Review
from gaitlab.fleet.site import Records
from gaitlab.hub import history
from gaitlab.hub.hub import Hub
from gaitlab.hub.presence import WALKS, Sighted, whereabouts
from gaitlab.hub.strangers import StrangerWatch
from gaitnode.errors import GaitError
from gaitnode.event import WalkEvent
from gaitnode.mqtt.discovery import person_key
from gaitnode.mqtt.handler import Handler
from gaitnode.mqtt.link import Message
from gaitnode.node.home_assistant import SETTLING

READ_INTERVAL = 30.0  # seconds; sooner after a walk or a change to the site
_SHOW_INTERVAL = 1.0
_NOTE = "home assistant"


class HouseholdPublisher(Handler):
    """It works out what the broker should retain, and sends what differs. So a restart loses nothing.

    Like a node, it remembers each removal and repeats it when Home Assistant next connects, in case that was away.
    """

    def __init__(self, connection: Connection, hub: Hub) -> None:
        self._link, self._hub, self._site = connection.link, hub, hub.site
        self._household, self._announcing = Household(connection.broker), bool(connection.broker.discovery_prefix)
        self._strangers = StrangerWatch()
        self._read_for: Records | None = None
        self._people: dict[str, list[Sighted]] = {}  # with their last walks
        self._review = Review()
        self._shown: set[str] = set()  # the keys of those whom Home Assistant may show
        self._removed: set[str] = set()  # those of them that were taken off the broker in this session
        self._greeted = False  # Home Assistant has just connected
        self._retained: dict[str, bytes] = {}
        self._read_at = self._show_at = 0.0
        self._failure: str | None = None

    def saw(self, event: WalkEvent) -> None:
        """The hub knows more than the node did: the walker's other walks, and the owner's answers about them."""
        self._strangers.see(msgspec.structs.replace(event, stranger=self._hub.is_stranger(event.id)))
        self._read_at = 0.0

    def connected(self) -> None:
        self._retained, self._removed, self._greeted, self._show_at = {}, set(), False, 0.0
        self._link.subscribe([self._household.topics.home_assistant] if self._announcing else [])

    def heard(self, message: Message) -> None:
        if message.topic == self._household.topics.home_assistant and not message.retained:
            self._removed, self._greeted = set(), message.payload == b"online"
            self._show_at = time.monotonic() + SETTLING

    def tick(self) -> None:
        if not self._link.connected or time.monotonic() < self._show_at:
            return
        self._show_at, now = time.monotonic() + _SHOW_INTERVAL, datetime.now(UTC)
        self._tell_of_strangers(now)
        try:
            if self._announcing and (time.monotonic() >= self._read_at or self._site.records != self._read_for):
                self._read()
            self._failure = None
        except GaitError as error:
            self._failure = f"cannot tell who is home: {error}"
        state = b"offline" if self._failure else b"online"
        self._retain(Message(self._household.topics.availability, state, retained=True))
        if self._announcing and not self._failure:
            self._show(now)
            self._remove()

    def problem(self) -> str | None:
        return self._failure

    def _read(self) -> None:
        site, database = self._site, self._hub.database
        if not self._read_for:
            self._shown |= database.note(_NOTE, set[str]) or set()
        names = set(self._people)
        if (records := site.records) != self._read_for:
            names = {name for group in records.pushed for name in without_forgotten(site, site.gallery(group)).people}
        self._people = {name: self._last_walks(name) for name in sorted(names)}
        self._review = self._newest_question()
        self._read_for, self._read_at = records, time.monotonic() + READ_INTERVAL
        self._remember(self._shown | set(map(person_key, names)))

    def _last_walks(self, name: str) -> list[Sighted]:
        walks = history.entries(self._hub.database, person=name, signed=True, newest_first=True, limit=WALKS)
        return [Sighted(walk.time, self._site.place(walk.camera), walk.direction) for walk in walks]

    def _newest_question(self) -> Review:
        questions = self._hub.questions()
        if not (asked := max((each for each in questions if each.guess), key=lambda each: each.last, default=None)):
            return Review(len(questions))
        return Review(len(questions), asked.id, asked.guess, self._site.place(asked.cameras[-1]).room, asked.last)

    def _show(self, now: datetime) -> None:
        household = self._household
        self._retain(household.site_device())
        self._retain(Message(household.review, msgspec.json.encode(self._review), retained=True))
        for name, walks in self._people.items():
            where = whereabouts(walks, now)
            self._removed.discard(key := person_key(name))
            self._retain(household.person_device(key, name))
            self._retain(Message(household.topics.seen(key), msgspec.json.encode(where), retained=True))

    def _remove(self) -> None:
        people = set(map(person_key, self._people))
        for key in self._shown - people - self._removed:
            if all(map(self._retain, self._household.removal(key))):
                self._removed.add(key)
        if self._greeted:
            self._remember(self._shown - self._removed)
            self._greeted = self._shown != people

    def _tell_of_strangers(self, now: datetime) -> None:
        if stranger := self._strangers.due(now):
            last = stranger.last
            room = self._site.place(last.node).room
            event = {"event_type": "stranger", "id": last.id, "time": last.time, "camera": last.node, "room": room}
            self._link.publish(
                Message(self._household.stranger, msgspec.json.encode(event | {"walks": stranger.walks}))
            )

    def _retain(self, message: Message) -> bool:
        """What the link cannot take now is still different at the next round."""
        if self._retained.get(message.topic) != message.payload and self._link.publish(message):
            self._retained[message.topic] = message.payload
        return self._retained.get(message.topic) == message.payload

    def _remember(self, shown: set[str]) -> None:
        if shown != self._shown:
            self._shown = shown
            with contextlib.suppress(GaitError), self._hub.database.writing() as connection:  # presence needs no disk
                write_note(connection, _NOTE, shown)
