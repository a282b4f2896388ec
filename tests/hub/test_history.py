import csv
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from gaitlab.database import DAY
from gaitlab.hub import history
from gaitnode.errors import GaitError
from tests.support.events import walk_event


def test_an_event_is_recorded_once_and_expires_when_the_settings_say(home):
    events = [walk_event("Alice"), walk_event(reason="too short")]
    assert [home.hub.record(event, camera="hall") for event in events * 2] == [True, True, False, False]
    with pytest.raises(GaitError, match="history_days"):
        home.hub.database.configure(history_days=0)
    home.hub.database.configure(history_days=30)
    for days, left in ((29, 2), (2, 0)):
        home.now += days * DAY
        home.hub.upkeep()
        assert len(home.history()) == left


def test_a_signed_event_replaces_a_forgery_but_not_the_other_way_round(home):
    true = walk_event("Alice")
    forged = msgspec.structs.replace(true, identity="Bob")
    assert home.hub.record(forged, camera="hall", signed=False)
    assert not list(history.entries(home.hub.database, signed=True))
    assert home.hub.record(true, camera="hall")
    assert not home.hub.record(forged, camera="hall", signed=False)
    assert home.history() == {true.id: "Alice"}


def test_queries_miss_and_repeat_nothing_from_page_to_page(home, monkeypatch):
    monkeypatch.setattr(history, "PAGE", 3)
    noon = datetime(2026, 5, 1, 12, tzinfo=UTC)
    events = [
        msgspec.structs.replace(walk_event(("Alice", "Bob")[n % 2], node=f"c{n % 3}"), time=noon + timedelta(n // 5))
        for n in range(20)
    ]
    for event in events:
        home.hub.record(event, camera=event.node)

    def found(**query):
        return [entry.id for entry in history.entries(home.hub.database, **query)]

    ids = [event.id for event in events]
    assert found() == ids
    assert found(newest_first=True, limit=8) == ids[::-1][:8]
    assert found(newest_first=True, until=noon) == ids[4::-1]
    assert found(since=noon + timedelta(1), until=noon + timedelta(2)) == ids[5:15]
    assert found(person="Alice", camera="c0") == ids[::6]


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", '=a","b'])
def test_a_name_stays_text_in_a_spreadsheet(home, name):
    home.hub.record(walk_event(name), camera="hall")
    (row,) = csv.DictReader(history.csv_lines(history.entries(home.hub.database)))
    assert row["identity"] == row["said"] == f"'{name}"
