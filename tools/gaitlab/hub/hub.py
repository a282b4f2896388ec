"""The site's memory at work: it takes each walk once, learns from it, and lets old ones go. It needs no broker."""

import time
from collections.abc import Callable
from datetime import UTC, datetime

import msgspec

from gaitlab.database import DAY, Database, read_note, write_note
from gaitlab.fleet.site import Site
from gaitlab.hub import history
from gaitlab.hub.answers import Question
from gaitlab.hub.kept import Kept, KeptWalks
from gaitnode.config import DEFAULT_GROUP
from gaitnode.event import WalkEvent
from gaitnode.gallery.gallery import Enrolment

PUSH_INTERVAL = 3600  # seconds between the hub's own pushes, since nodes keep galleries on SD cards


class Hub:
    """Each method locks the site while it works, so any number of programs may share one. It is for one thread."""

    def __init__(self, site: Site, clock: Callable[[], float] = time.time) -> None:
        self.site, self.database, self.clock = site, Database(site.folder), clock

    def record(
        self,
        event: WalkEvent,
        walk: Enrolment | None = None,
        *,
        camera: str,
        group: str = DEFAULT_GROUP,
        signed: bool = True,
    ) -> bool:
        """Returns whether the event is new. `walk` holds its silhouettes; whose it says they are is ignored."""
        now = self.clock()
        if event.clock_synced is False:
            event = msgspec.structs.replace(event, time=datetime.fromtimestamp(now, UTC))
        with self.site.locked() as records, self.database.writing() as connection:
            if records.forgotten & set(map(self.site.mark, event.names)):  # from a node that had yet to hear of it
                return False
            is_new = history.add(connection, event, camera, group, now, signed=signed)
            if walk and signed and not event.reason and history.awaits_silhouettes(connection, event.id):
                kept = KeptWalks(connection)
                row = Kept(event.id, event.time.timestamp(), camera, group, kept.new_walker(), said=event.identity)
                kept.add(row, walk, now)
            return is_new

    def questions(self) -> list[Question]:
        """The groups that wait for an answer."""
        with self.database.reading() as connection:
            return [Question.about(walker) for walker in KeptWalks(connection).walkers(["open"])]

    def upkeep(self) -> None:
        """Deletes what has expired, and marks a gallery `unsent` when the hub's own additions to it are due."""
        now, settings = self.clock(), self.database.settings
        with self.site.locked(), self.database.writing() as connection:
            connection.execute("DELETE FROM kept WHERE arrived < ?", [now - settings.silhouette_days * DAY])
            connection.execute("DELETE FROM history WHERE arrived < ?", [now - settings.history_days * DAY])
            learnt = read_note(connection, "learnt", list[str])
            if learnt and abs(now - (read_note(connection, "pushed", float) or 0)) >= PUSH_INTERVAL:
                for group in learnt:
                    self.site.note_pushed(group, unsent=True)
                self.site.save()
                write_note(connection, "learnt", [])
                write_note(connection, "pushed", now)
