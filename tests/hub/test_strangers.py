import random
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from gaitlab.hub.strangers import WAIT, StrangerWatch
from gaitnode.event import Likely
from tests.support.events import walk_event

START = datetime(2027, 1, 2, tzinfo=UTC)
KINDS = {
    "stranger": replace(walk_event(), stranger=True),
    "unknown": walk_event(),
    "alice": walk_event("Alice"),
    "likely": replace(walk_event(), likely=Likely("Alice", 0.7)),
}


def told(walks):
    """Each is its second, kind and camera. Returns the second of each stranger event, and its count of walks."""
    watch, events = StrangerWatch(), []
    seconds = [(second, replace(KINDS[kind], node=camera)) for second, kind, camera in walks]
    for second, walk in sorted([*seconds, *((s + WAIT.seconds, None) for s, _ in seconds)], key=lambda pair: pair[0]):
        now = START + timedelta(seconds=second)
        watch.due(now - timedelta(milliseconds=1))
        if walk:
            watch.see(replace(walk, time=now))
        if stranger := watch.due(now):
            events.append((second, stranger.walks))
    return events


@pytest.mark.parametrize(
    ("walks", "events"),
    [
        ([(0, "stranger", "drive")], [(30, 1)]),
        ([(0, "unknown", "drive"), (5, "unknown", "drive")], []),
        ([(0, "stranger", "drive"), (10, "alice", "hall")], []),
        ([(0, "stranger", "drive"), (10, "likely", "hall")], []),
        ([(0, "alice", "hall"), (1800, "stranger", "drive")], []),
        ([(0, "alice", "hall"), (1800, "stranger", "drive"), (1810, "stranger", "yard")], [(1810, 2)]),
        ([(0, "alice", "hall"), *((s, "stranger", "drive") for s in (10, 20, 30))], [(30, 3)]),
        ([*((s, "alice", "hall") for s in (0, 1, 2)), *((s, "stranger", "hall") for s in (10, 20, 30))], []),
        ([(s, "stranger", "drive") for s in (0, 10, 200, 400, 2000)], [(10, 2), (2030, 1)]),
    ],
)
def test_it_takes_more_walks_the_more_lately_a_resident_was_seen_and_tells_once_a_visit(walks, events):
    assert told(walks) == events


def test_walks_that_waited_on_a_node_raise_nothing():
    watch = StrangerWatch()
    for _ in range(3):
        watch.see(replace(KINDS["stranger"], time=START))
    assert not watch.due(START + timedelta(minutes=10))


def family(days, seed=0):
    """Thirty trips between 07:00 and 23:00, each past one to three cameras. One walk in twenty says `stranger`."""
    rng = random.Random(seed)
    for trip in (day * 86400 + rng.uniform(7, 23) * 3600 for day in range(days) for _ in range(30)):
        for step, camera in enumerate(rng.sample(["drive", "hall", "kitchen"], rng.randint(1, 3))):
            yield trip + 10 * step, rng.choices(["alice", "unknown", "stranger"], [75, 20, 5])[0], camera


def test_a_family_alone_seldom_raises_it():
    walks = list(family(days=365))
    assert sum(kind == "stranger" for _, kind, _ in walks) > 1000
    assert len(told(walks)) < 60
