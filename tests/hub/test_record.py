from gaitlab.database import DAY
from gaitlab.fleet.site import Site
from gaitlab.hub.history import entries
from gaitlab.hub.hub import Hub
from tests.support.events import walk_event


def test_an_event_is_recorded_once_until_it_expires_or_is_erased(tmp_path):
    site = Site.open(tmp_path)
    hub, events = Hub(site, lambda: 0), [walk_event("Alice"), walk_event("Bob", also=["Alice"])]
    assert [hub.record(event, camera="hall") for event in events * 2] == [True, True, False, False]
    assert hub.database.erase(["Alice"]) == 1
    assert b"Alice" not in hub.database.path.read_bytes()
    hub.upkeep()
    assert [entry.identity for entry in entries(hub.database)] == ["Bob"]
    Hub(site, lambda: 91 * DAY).upkeep()
    assert not list(entries(hub.database))
