from datetime import UTC, datetime, timedelta

import pytest

from gaitlab.fleet.site import Place
from gaitlab.hub.presence import Sighted, whereabouts

NOW = datetime(2027, 1, 2, 18, tzinfo=UTC)
DOOR, KITCHEN = Place("Door", arriving="towards", leaving="away"), Place("Kitchen")
WAYS = {"in": (DOOR, "towards"), "out": (DOOR, "away"), "past": (DOOR, "left"), "cook": (KITCHEN, "away")}


def after(*walks):
    """Each is a way, and how many minutes ago; oldest first."""
    return whereabouts([Sighted(NOW - timedelta(minutes=ago), *WAYS[way]) for way, ago in reversed(walks)], NOW)


@pytest.mark.parametrize(
    ("walk", "state", "room"),
    [
        (("cook", 1), "home", "Kitchen"),
        (("cook", 9 * 60), "home", None),
        (("cook", 24 * 60), None, None),
        (("in", 1), "home", "Door"),
        (("past", 5), "home", "Door"),
        (("out", 1), "home", "Door"),
        (("out", 5), "away", None),
        (("out", 14 * 24 * 60), "away", None),
        (("out", 60 * 24 * 60), None, None),
    ],
)
def test_the_room_and_then_the_state_lapse(walk, state, room):
    where = after(walk)
    assert (where.state, where.room, where.last_seen) == (state, room, NOW - timedelta(minutes=walk[1]))


@pytest.mark.parametrize(
    ("walks", "minutes_ago"),
    [
        ([("out", 500), ("in", 2), ("cook", 1)], 2),
        ([("cook", 500), ("in", 2)], 2),  # going out was missed
        ([("out", 500), ("cook", 2)], 2),  # coming in was missed
        ([("out", 500), ("in", 60), ("out", 3), ("in", 2)], 60),  # the bins
        ([("out", 500), ("in", 3), ("in", 2)], 3),  # two cameras at the door
        ([("cook", 500), ("cook", 2)], None),  # getting up
        ([("out", 500), ("out", 1)], None),
        ([("in", 500), ("out", 10)], None),
    ],
)
def test_an_arrival_ends_an_absence(walks, minutes_ago):
    assert after(*walks).arrived == (minutes_ago and NOW - timedelta(minutes=minutes_ago))
