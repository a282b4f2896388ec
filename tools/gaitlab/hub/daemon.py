"""The running hub. One thread listens to the broker; another expires walks and pushes galleries."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from gaitlab.fleet.connection import Connection
from gaitlab.fleet.consent import set_terms
from gaitlab.fleet.household import Household
from gaitlab.fleet.overview import status
from gaitlab.fleet.recovery import connect
from gaitlab.fleet.rollout import Rollout
from gaitlab.fleet.site import Site
from gaitlab.hub.home_assistant import HouseholdPublisher
from gaitlab.hub.hub import Hub
from gaitlab.hub.intake import Intake
from gaitnode.errors import GaitError
from gaitnode.fleet.transfer import REPAIR_DELAY
from gaitnode.mqtt.handler import Handler, dispatch
from gaitnode.mqtt.link import Connected, Message
from gaitnode.mqtt.topics import ANY, node_of

log = logging.getLogger(__name__)

TICK = 0.25  # seconds between looks at the site's records, which other programs change
UPKEEP_INTERVAL = 60.0
RETRY_SECONDS = 2.0  # after a failure; a push must still reach the nodes soon after the broker is back
REPAIR_WAIT = 3 * REPAIR_DELAY  # for a node to put a lost gallery back on the broker
_STOP_SECONDS = 2.0  # for each thread. Work that takes longer is abandoned, which like a kill damages nothing


class Daemon:
    """Runs while it is entered. All that it knows is in the site's folder, so other code works on that, not on this."""

    def __init__(self, folder: Path) -> None:
        """Makes the site if there is none."""
        self._folder = Site.open(folder).folder
        self._lock = FileLock(folder / ".hub.lock")
        self._stop = threading.Event()
        self._problems: dict[str, list[str]] = {}  # by thread
        self._upkeep_at = -math.inf
        jobs = {"listener": self._listen, "keeper": self._keep}
        self._threads = [
            threading.Thread(target=self._repeat, args=(job,), name=name, daemon=True) for name, job in jobs.items()
        ]

    def __enter__(self) -> Self:
        try:
            self._lock.acquire(blocking=False)
        except Timeout as error:
            raise GaitError(f"a hub is already running for the site in {self._folder}") from error
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join(_STOP_SECONDS)
        self._lock.release()

    @property
    def problems(self) -> list[str]:
        """What is wrong now, in words."""
        return list(dict.fromkeys(problem for own in list(self._problems.values()) for problem in own))

    def _repeat(self, job: Callable[[Hub], None]) -> None:
        """No failure ends the hub: a disk can be emptied, and a broker can come back."""
        hub = None
        while not self._stop.is_set():
            try:
                hub = hub or Hub(Site(self._folder))
                hub.site.refresh()
                job(hub)
            except (GaitError, OSError) as error:
                self._report(str(error))
            except Exception:
                log.exception("unexpected error")
            else:
                self._stop.wait(TICK)
                continue
            self._stop.wait(RETRY_SECONDS)

    def _report(self, *found: str | None) -> None:
        problems = [problem for problem in found if problem]
        for problem in problems:
            if problem not in self.problems:
                log.warning("%s", problem)
        self._problems[threading.current_thread().name] = problems

    def _listen(self, hub: Hub) -> None:
        """Until the hub stops, or the site is given another broker."""
        site, broker = hub.site, hub.site.broker
        offline = Message(Household(broker).topics.availability, b"offline", retained=True)
        with connect(site, offline) as connection:
            household, link = HouseholdPublisher(connection, hub), connection.link
            handlers = [Intake(connection, hub, household.saw), household, _Repairer(connection)]
            news: Message | Connected | None = Connected()
            look_at = 0.0
            while not self._stop.is_set() and site.records.broker == broker:
                dispatch(news, handlers)
                self._report(link.problem, link.refusal, *(handler.problem() for handler in handlers))
                news = link.receive(TICK)
                if time.monotonic() >= look_at:
                    look_at = time.monotonic() + TICK
                    site.refresh()

    def _keep(self, hub: Hub) -> None:
        site = hub.site
        if time.monotonic() >= self._upkeep_at:
            self._upkeep_at = time.monotonic() + UPKEEP_INTERVAL  # first, so that its failure holds up no push
            hub.upkeep()
            set_terms(site)
        if site.records.broker and _unsent(site):
            with connect(site) as connection:
                _refuse_to_replace(connection)
                with site.locked():
                    if groups := _unsent(site):  # or it was another command's, which has now sent it
                        Rollout(connection)
                        log.info("pushed the gallery of %s", ", ".join(groups))
        self._report()


class _Repairer(Handler):
    """Has a gallery pushed again if the broker has lost it, and no node that is online holds it."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._site = connection, connection.site
        self._held: set[str] = set()
        self._due = math.inf

    def connected(self) -> None:
        self._held, self._due = set(), time.monotonic() + REPAIR_WAIT
        self._connection.link.subscribe([self._connection.group_topics(ANY).manifest])

    def heard(self, message: Message) -> None:
        with contextlib.suppress(IndexError):
            if message.topic == self._connection.group_topics(group := node_of(message.topic)).manifest:
                self._held.add(group)

    def tick(self) -> None:
        if time.monotonic() >= self._due and self._connection.link.connected:
            self._due = math.inf
            with self._site.locked() as records:
                for group in (lost := records.pushed.keys() - self._held):
                    self._site.note_pushed(group, unsent=True)
                if lost:
                    self._site.save()


def _unsent(site: Site) -> list[str]:
    return [group for group, pushed in site.records.pushed.items() if pushed.unsent]


def _refuse_to_replace(connection: Connection) -> None:
    """A group's first push would take the place of a gallery that was put on its nodes by hand."""
    pushed = connection.site.records.pushed
    first = [group for group in _unsent(connection.site) if not (pushed[group].sequence or pushed[group].source)]
    if first and (nodes := [row.node for row in status(connection) if row.group in first and row.people]):
        raise GaitError(
            f"the hub pushes nothing, since {', '.join(nodes)} would lose a gallery that was never pushed;"
            " run `gaitlab fleet push` with that file, which keeps what the hub has learnt"
        )
