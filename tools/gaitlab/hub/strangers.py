"""The site's one stranger event.

About one in twenty of a resident's walks looks like a stranger's, and a family makes dozens a day. So the more lately
the household was seen, the more such walks it takes.
"""

from datetime import datetime, timedelta
from typing import NamedTuple

from gaitnode.event import WalkEvent

VISIT = timedelta(minutes=5)  # walks this close together are weighed together, and give one event
WAIT = timedelta(seconds=30)  # for a lone walk, since the next camera may know the walker
ABOUT = timedelta(minutes=2)  # a resident who was seen this lately may be the walker
QUIET = timedelta(hours=2)  # with no resident seen for this long, one walk is enough


class Stranger(NamedTuple):
    last: WalkEvent
    walks: int


class StrangerWatch:
    def __init__(self) -> None:
        self._strange: list[WalkEvent] = []
        self._familiar: list[WalkEvent] = []  # named, or likely
        self._told = False  # of the visit under way

    def see(self, event: WalkEvent) -> None:
        if event.names or event.learning:
            self._familiar.append(event)
        elif event.stranger:
            self._strange.append(event)

    def due(self, now: datetime) -> Stranger | None:
        """Ask often. A walk that arrives later than a `VISIT` is history, and raises nothing."""
        self._strange = sorted((walk for walk in self._strange if now - walk.time < VISIT), key=lambda walk: walk.time)
        self._familiar = [walk for walk in self._familiar if now - walk.time < QUIET + VISIT]
        self._told &= bool(self._strange)
        if self._told or not self._strange or len(self._strange) < self._needed(now):
            return None
        self._told = True
        return Stranger(self._strange[-1], len(self._strange))

    def _needed(self, now: datetime) -> int:
        first, cameras = self._strange[0].time, {walk.node for walk in self._strange}
        if about := [walk for walk in self._familiar if walk.time > first - ABOUT]:
            return max(3, 1 + sum(walk.node in cameras for walk in about))
        if any(walk.time > first - QUIET for walk in self._familiar):
            return 2
        return 1 if now - first >= WAIT else 2
