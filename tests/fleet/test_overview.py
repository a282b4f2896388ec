from concurrent.futures import ThreadPoolExecutor

import msgspec

from gaitlab.fleet import overview
from gaitlab.fleet.console import Console
from gaitlab.fleet.display import show_walk
from tests.support.broker import PATIENCE, eventually
from tests.support.events import walk_event


def test_status_shows_every_node_and_treats_the_brokers_text_as_text(fleet, heard):
    fleet.add("off")
    with fleet.node("hall") as hall:
        hall.walk("Alice", seed=7)
        health = heard.first("gait/hall/health", lambda health: health["last_walk"])
        odd = {"reasons": {"rare": 1, "[red]x": 5}, "problems": ["\x1b[2Jgone"]}
        heard.publish("gait/loose/health", msgspec.json.encode(health | odd), retained=True)
        heard.publish("gait/off/health", b"\xff", retained=True)
        rows, table = fleet.status(), fleet.run("status")
    assert [(row["node"], row["online"], row["camera"], row["gallery"]) for row in rows.values()] == [
        ("hall", True, "ok", "none pushed"),
        ("loose", False, "ok", "unmanaged"),
        ("off", False, None, "none pushed"),
    ]
    assert (rows["hall"]["last_walk"], rows["loose"]["unclear_reason"]) == (health["last_walk"], "[red]x")
    assert "[red]x" in table
    assert "loose: ?[2Jgone" in table


def test_watch_skips_rubbish_and_believes_the_topic(fleet, heard, capsys):
    def walk_by():
        heard.publish("gait/door/walk", b"rubbish")
        heard.publish("gait/door/walk", msgspec.json.encode(walk_event("Zoë [b]", node="hall")))
        return first.done()

    with Console(fleet.site) as console, ThreadPoolExecutor() as pool:
        first = pool.submit(next, overview.walks(console, PATIENCE))
        eventually(walk_by)
    show_walk(first.result())
    assert "door  Zoë [b] (confidence 99%)" in capsys.readouterr().out
