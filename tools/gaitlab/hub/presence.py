"""Where each person is, from the last walks that have their name. A guess (`likely`) moves nobody."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import zip_longest
from typing import Literal, NamedTuple

import msgspec

from gaitlab.fleet.site import Place
from gaitnode.gait.walk import Direction

IN_ROOM = timedelta(minutes=15)  # cameras see people pass, not stay
GONE_AFTER = timedelta(minutes=3)  # so that a trip to the bins is no absence
AT_HOME = timedelta(hours=18)  # longer than a night; after that they have more likely left unseen
AWAY = timedelta(days=30)
WALKS = 20  # of each person's are read, to find their arrival


class Sighted(NamedTuple):
    time: datetime
    place: Place
    direction: Direction | None

    @property
    def leaving(self) -> bool:
        return self.direction is not None and self.direction == self.place.leaving

    @property
    def arriving(self) -> bool:
        return self.direction is not None and self.direction == self.place.arriving


class Whereabouts(msgspec.Struct, frozen=True):
    """None is "not known"."""

    state: Literal["home", "away"] | None = None
    room: str | None = None
    last_seen: datetime | None = None
    arrived: datetime | None = None


def whereabouts(walks: Sequence[Sighted], now: datetime) -> Whereabouts:
    """`walks` are one person's, newest first."""
    if not walks:
        return Whereabouts()
    last, since = walks[0], now - walks[0].time
    if last.leaving and since >= GONE_AFTER:
        return Whereabouts("away" if since < AWAY else None, None, last.time)
    if since >= AT_HOME:
        return Whereabouts(last_seen=last.time)
    pairs = zip_longest(walks[: WALKS - 1], walks[1:WALKS])
    arrived = next((walk.time for walk, before in pairs if _is_arrival(walk, before)), None)
    return Whereabouts("home", last.place.room if since < IN_ROOM else None, last.time, arrived)


def _is_arrival(walk: Sighted, before: Sighted | None) -> bool:
    """Cameras miss walks, so either end of an absence is enough to tell of it."""
    if walk.leaving or not before:
        return walk.arriving
    gap = walk.time - before.time
    return gap >= GONE_AFTER if before.leaving else walk.arriving and gap >= IN_ROOM
